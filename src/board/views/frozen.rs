//! Frozen views.
//!
//! One starts as a clone of the board's member table and of a ranking, so it shares all their memory.
//! Where most of that table is not in the view, it is rebuilt in steps with only its own members.
//! The rows that a cut took stay while another view shares them, as freeing them would only copy blocks.

use super::OpenView;
use super::contents::{Contents, Correction, Row};
use super::overdue::Overdue;
use super::ranking::{RANKED, Ranking};
use super::rebuild::Rebuild;
use crate::board::effect::{FrozenRow, Label};
use crate::board::members::Deadlines;
use crate::index::{Copies, Id, Key, Shared, discard, heap_fields};

/// Rows in one step of background work.
pub const STEP_ROWS: usize = 48;

/// A cut that keeps less than one member in so many is rebuilt as soon as its own leaves take what a copy would.
pub const SMALL_CUT: usize = 16;

#[derive(Clone)]
pub struct Frozen {
    pub(super) contents: Contents,
    label: Label,
    /// The ranked rows before any cut.
    total: u64,
    /// Whether it was frozen with a `TOP`, even one that cut nobody.
    is_cut: bool,
    /// The board's count of corrections when it last had one.
    pub(super) revision: u64,
    overdue: Option<Box<Overdue>>,
    /// On its way to replacing the contents.
    rebuilt: Option<Box<Rebuild>>,
    /// For a view that was loaded: where to look next for an id without a row. Such a view shares what
    /// the save chose for it, and is rebuilt only if it is a small cut that has been left behind.
    spare: Option<Id>,
    /// Whether the rows that a cut took were found to be its own, and so worth freeing.
    owns_cut: bool,
    /// Whether its table may have names and metadata that no other view shares, and that must go with their rows.
    is_amended: bool,
}

heap_fields!(Frozen: contents, overdue, rebuilt);

impl Frozen {
    pub fn new(contents: Contents, label: Label) -> Self {
        let total = contents.ranking.len() as u64;
        Self {
            total,
            contents,
            label,
            is_cut: false,
            revision: 0,
            overdue: None,
            rebuilt: None,
            spare: None,
            owns_cut: false,
            is_amended: false,
        }
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    pub fn label(&self) -> Label {
        self.label
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    /// Format 1 does not say, but its totals tell of every cut that took someone.
    pub fn is_cut(&self) -> bool {
        self.is_cut || self.total > self.contents.ranking.len() as u64
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether its rows are still to change, as overdue members leave.
    pub fn is_unfinished(&self) -> bool {
        self.overdue.is_some()
    }

    /// A copy that `complete` or `restore` is still to be called on.
    pub fn copy(&self, label: Label) -> Self {
        Self {
            overdue: self.overdue.clone(),
            spare: self.spare,
            is_cut: self.is_cut(),
            ..Self::new(self.contents.clone(), label)
        }
    }

    /// For a view that is being loaded.
    pub fn restore(&mut self, total: u64, is_cut: bool) {
        self.finish();
        (self.total, self.is_cut, self.spare) = (total, is_cut, self.spare.or(Some(0)));
    }

    /// For a view that is being loaded. See [`Ranking::set_formula`].
    pub fn set_formula(&mut self, empty: Ranking) {
        self.finish();
        self.drop_rebuild();
        self.contents.ranking.set_formula(empty);
    }

    fn drop_rebuild(&mut self) {
        if let Some(rebuilt) = self.rebuilt.take() {
            discard(rebuilt.contents.table.names().len(), rebuilt);
        }
    }

    /// Leaves out the members due by `at`, then cuts the view to its `top`.
    pub fn complete(&mut self, deadlines: Option<&Deadlines>, at: i64, top: Option<u64>) {
        self.spare = self.spare.filter(|_| top.is_none());
        self.is_cut |= top.is_some();
        if let Some((deadlines, left @ 1..)) = deadlines.map(|deadlines| (deadlines, deadlines.count_due(at))) {
            self.overdue = Some(Box::new(Overdue::new(self.clone(), deadlines.clone(), at, left)));
        }
        self.total = self.contents.ranking.len() as u64;
        top.into_iter().for_each(|top| self.contents.ranking.cut_to_top(self.contents.table.names(), top));
        if let Some(overdue) = &mut self.overdue {
            overdue.complete_later(top);
            self.remove_overdue();
        }
    }

    /// One step.
    pub fn remove_overdue(&mut self) {
        // A few more than a step of rows, so that a backlog of one step is also cut at once.
        if let Some(mut done) = self.overdue.take_if(|overdue| !(0..STEP_ROWS + 2).all(|_| overdue.advance())) {
            std::mem::swap(&mut self.contents, &mut done.view.contents);
            self.total = done.view.total;
            discard(self.contents.table.names().len(), done);
        }
    }

    /// Does at once whatever still changes the view's rows.
    fn finish(&mut self) {
        while self.overdue.is_some() {
            self.remove_overdue();
        }
    }

    /// Takes members out, then puts rows in as [`Contents::put_rows`] does.
    pub(super) fn load_rows(
        &mut self,
        gone: &[&[u8]],
        rows: &[FrozenRow],
        keys: Vec<Key>,
        block_of: impl FnMut(&[u8], &[u8]) -> Option<Shared<u8>>,
    ) {
        self.finish();
        self.drop_rebuild();
        gone.iter().for_each(|member| _ = self.contents.remove(member));
        self.make_room(rows);
        self.contents.put_rows(rows, keys, block_of);
    }

    /// Each loaded view starts from the table of another, which must not gather the members of them all.
    /// So where most of a table is not in the view, new members take the place of some that are not.
    fn make_room(&mut self, rows: &[FrozenRow]) {
        let (Contents { table, ranking }, total) = (&self.contents, self.total as usize);
        let names = table.names();
        // Rows that are still to come may need a table of about the view's size before any cut.
        if names.len() <= ranking.rows().total() * 2 || (total / 2..=total.saturating_mul(2)).contains(&names.len()) {
            return;
        }
        let (from, new) = (self.spare.unwrap_or(0), rows.iter().filter(|row| names.find(row.member).is_none()).count());
        let ids = names.ids_from(from).chain(names.ids().take_while(|&id| id < from));
        for id in ids.filter(|&id| !ranking.holds(id)).take(new).collect::<Vec<_>>() {
            self.contents.forget(id);
            self.spare = Some(id + 1);
        }
    }

    /// Whether it shows a row of the member, or may still come to.
    pub fn holds(&self, member: &[u8]) -> bool {
        self.contents.holds(member) || self.may_admit(member) || self.awaits(member)
    }

    /// Whether the member's row is not shown, but may still move up into its top.
    pub fn may_admit(&self, member: &[u8]) -> bool {
        self.overdue.as_ref().is_some_and(|overdue| overdue.row(member).is_some() && !self.contents.holds(member))
    }

    /// Whether the member's row depends on a rename of such a row, and so is not known yet.
    pub fn awaits(&self, member: &[u8]) -> bool {
        self.overdue.as_ref().is_some_and(|overdue| overdue.awaits(member))
    }

    /// The member's row, unless that is about to leave as overdue.
    pub fn row(&self, member: &[u8]) -> Option<Row> {
        self.contents.row(member).filter(|_| self.overdue.as_ref().is_none_or(|overdue| !overdue.drops(member)))
    }

    /// The same, or a row that may still move up into its top.
    pub fn possible_row(&self, member: &[u8]) -> Option<Row> {
        self.row(member).or_else(|| self.overdue.as_ref()?.row(member))
    }

    pub fn correct(&mut self, member: &[u8], correction: &Correction) {
        let is_in_doubt =
            correction.members(member).any(|member| self.may_admit(member)) && self.possible_row(member).is_some();
        if let Some(overdue) = &mut self.overdue {
            // Rows that were going to leave must not be taken for rows that stay.
            for member in correction.members(member).filter(|member| overdue.drops(member)) {
                self.total = self.total.saturating_sub(u64::from(self.contents.remove(member) == Some(RANKED)));
            }
            overdue.correct_later(member, correction, is_in_doubt);
        }
        let before = self.contents.ranking.len() as u64;
        self.is_amended |= matches!(correction, Correction::Put(_));
        match correction {
            Correction::Remove if self.is_amended => self.contents.forget_row(member),
            _ => self.contents.correct(member, correction),
        }
        self.total = (self.total + self.contents.ranking.len() as u64).saturating_sub(before).min(i64::MAX as u64);
        if let Some(rebuilt) = &mut self.rebuilt {
            correction.members(member).for_each(|member| rebuilt.follow(&self.contents, member));
        }
    }

    /// Makes a change, after which the view still shares with those changed before it what it did.
    pub(super) fn change_sharing(&mut self, copies: &mut Copies, change: impl FnOnce(&mut Self)) {
        let before = self.contents.clone();
        change(self);
        copies.share(&mut self.contents, &before);
    }

    /// Gives up the blocks that only it has for equal ones of `twin`.
    pub(super) fn share_with(&mut self, twin: &Self) {
        Copies::default().share(&mut self.contents.ranking, &twin.contents.ranking);
    }

    /// Whether it still has the rows that a cut took.
    pub fn keeps_cut(&self) -> bool {
        self.contents.ranking.rows().needs_sweep()
    }

    pub(super) fn is_small(&self) -> bool {
        self.contents.ranking.rows().total() * SMALL_CUT < self.contents.table.names().len()
    }

    /// Whether its table is to give way to one with only its own members.
    pub fn needs_rebuild(&self) -> bool {
        let (rows, names) = (self.contents.ranking.rows().total(), self.contents.table.names().len());
        if self.spare.is_some() {
            return self.owns_cut && self.is_small();
        }
        // A row with a name of its own takes up to about four times the memory of one without.
        let is_sparse = if self.owns_cut { rows * 4 < names } else { self.is_small() && !self.keeps_cut() };
        is_sparse || rows.max(self.total as usize) * 2 < names
    }

    /// Whether its next step depends on what the board's other views hold.
    pub(super) fn is_undecided(&self) -> bool {
        let keeps_cut = !self.owns_cut && self.keeps_cut();
        !self.is_unfinished() && self.rebuilt.is_none() && (keeps_cut || self.needs_rebuild())
    }

    /// Settles whether to free the rows that a cut took, and what a rebuild starts from.
    pub(super) fn decide<'a>(&mut self, open: &'a [OpenView], others: impl Iterator<Item = &'a Self> + Clone) {
        self.owns_cut |= !self.needs_rebuild() && self.is_left_behind(open, others.clone());
        if self.needs_rebuild() {
            let fits = |other: &&Self| !other.needs_rebuild() && Rebuild::fits(&self.contents, &other.contents);
            let nearest = others.filter(fits).min_by_key(|other| other.label.to.abs_diff(self.label.to));
            self.rebuilt = Some(Box::new(Rebuild::new(&self.contents, nearest.map(Self::contents))));
        }
    }

    /// One small step towards the view's final form. False once it has it.
    pub(super) fn tidy(&mut self) -> bool {
        if self.overdue.is_some() {
            self.remove_overdue();
        } else if self.rebuilt.is_none() {
            return self.owns_cut && self.contents.ranking.tidy(self.contents.table.names());
        } else if let Some(rebuilt) = self.rebuilt.take_if(|rebuilt| !rebuilt.step(&self.contents)) {
            let old = std::mem::replace(&mut self.contents, rebuilt.contents);
            discard(old.table.names().len(), old);
        }
        true
    }
}
