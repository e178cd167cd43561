//! Frozen views.
//!
//! One starts as a clone of the board's member table and of a ranking, so it shares all their memory.
//! Where most of that table is not in the view, it is rebuilt in steps with only its own members.

use std::collections::VecDeque;

use super::ranking::{HIDDEN, RANKED, Ranking};
use crate::board::effect::{Details, FrozenRow, Label};
use crate::board::members::{Deadlines, MemberTable};
use crate::board::settings::limits;
use crate::index::{Column, Id, Key, discard, heap_fields};

/// Rows in one step of background work.
pub const STEP_ROWS: usize = 48;

/// Rows, with the members that they refer to.
#[derive(Clone)]
pub struct Contents {
    pub table: MemberTable,
    pub ranking: Ranking,
}

heap_fields!(Contents: table, ranking);

impl Contents {
    pub fn new(ranking: Ranking) -> Self {
        Self { table: MemberTable::default(), ranking }
    }

    /// Removes a member's row. Returns the tree that it was in. The table stays as it is, and so
    /// stays shared.
    pub fn remove(&mut self, member: &[u8]) -> Option<u32> {
        self.ranking.remove(&self.table, self.table.names().find(member)?)
    }

    fn set_details(&mut self, id: Id, details: &Details) {
        if !self.table.may_have_details() && *details == Details::default() {
            return;
        }
        self.table.set_meta(id, details.meta);
        self.table.set_version(id, details.version.unwrap_or(0));
        for dimension in 0..limits::GROUPS {
            let group = details.groups.iter().find(|group| usize::from(group.0) == dimension);
            let value = group.map_or(&[][..], |group| group.1);
            self.table.set_group((dimension, value), id, |names, old, new| {
                self.ranking.regroup(names, dimension, id, old, new)
            });
        }
    }

    /// Adds or replaces rows, each with its key.
    pub fn put_rows(&mut self, rows: &[FrozenRow], keys: Vec<Key>) {
        let mut placed = Vec::with_capacity(rows.len());
        for (row, key) in rows.iter().zip(keys) {
            let id = self.table.names().find(row.member).unwrap_or_else(|| self.table.add(row.member));
            self.set_details(id, &row.details);
            placed.push((if row.hidden { HIDDEN } else { RANKED }, id, key));
        }
        self.ranking.extend(&self.table, &placed);
    }
}

/// Members whose deadlines came before the view was frozen, but that were still waiting their turn to be removed.
/// They leave a second copy in steps. Whatever was done to the view meanwhile is then done to that copy, which
/// takes its place: only then is it known who is in the top.
#[derive(Clone)]
struct Overdue {
    view: Frozen,
    deadlines: Deadlines,
    /// The first so many deadlines are still to do.
    left: usize,
    later: VecDeque<Later>,
    /// The members that `later` purges.
    purged: Column<bool>,
}

heap_fields!(Overdue: view, purged);

#[derive(Clone)]
enum Later {
    Complete { top: Option<u64> },
    Purge(Id),
}

impl Overdue {
    fn find(&self, member: &[u8]) -> Option<Id> {
        let Contents { table, ranking } = &self.view.contents;
        table.names().find(member).filter(|&id| ranking.holds(id) && !self.purged.value(id))
    }

    /// Does one thing. False if none is left.
    fn advance(&mut self) -> bool {
        let Contents { table, ranking } = &mut self.view.contents;
        if self.left > 0 {
            self.left -= 1;
            ranking.remove(table, self.deadlines.id_at(self.left));
            return true;
        }
        match self.later.pop_front() {
            Some(Later::Complete { top }) => self.view.complete(None, 0, top),
            Some(Later::Purge(id)) => {
                let member = table.names().get(id).to_vec();
                self.view.purge(&member);
            }
            None => return false,
        }
        true
    }
}

#[derive(Clone)]
pub struct Frozen {
    contents: Contents,
    label: Label,
    /// The ranked rows before any cut.
    total: u64,
    overdue: Option<Box<Overdue>>,
    /// The first rows of the contents, on their way to replacing them.
    rebuilt: Option<Box<Contents>>,
}

heap_fields!(Frozen: contents, overdue, rebuilt);

impl Frozen {
    pub fn new(contents: Contents, label: Label) -> Self {
        Self { total: contents.ranking.len() as u64, contents, label, overdue: None, rebuilt: None }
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

    /// Whether its rows are still to change, as overdue members leave.
    pub fn is_unfinished(&self) -> bool {
        self.overdue.is_some()
    }

    /// A copy that `complete` or `restore` is still to be called on.
    pub fn copy(&self, label: Label) -> Self {
        Self { overdue: self.overdue.clone(), ..Self::new(self.contents.clone(), label) }
    }

    /// For a view that is being loaded.
    pub fn restore(&mut self, total: u64) {
        self.finish();
        self.total = total;
    }

    /// Leaves out the members due by `at`, then cuts the view to its `top`.
    pub fn complete(&mut self, deadlines: Option<&Deadlines>, at: i64, top: Option<u64>) {
        if let Some((deadlines, left @ 1..)) = deadlines.map(|deadlines| (deadlines, deadlines.count_due(at))) {
            let (view, deadlines, (later, purged)) = (self.clone(), deadlines.clone(), Default::default());
            self.overdue = Some(Box::new(Overdue { view, deadlines, left, later, purged }));
        }
        self.total = self.contents.ranking.len() as u64;
        top.into_iter().for_each(|top| self.contents.ranking.cut_to_top(self.contents.table.names(), top));
        if let Some(overdue) = &mut self.overdue {
            overdue.later.push_back(Later::Complete { top });
            self.remove_overdue();
        }
    }

    /// One step.
    fn remove_overdue(&mut self) {
        // A few more than a step of rows, so that a backlog of one step is also cut at once.
        if let Some(mut done) = self.overdue.take_if(|overdue| !(0..STEP_ROWS + 2).all(|_| overdue.advance())) {
            std::mem::swap(&mut self.contents, &mut done.view.contents);
            self.total = done.view.total;
            discard(self.contents.table.names().len(), done);
        }
    }

    /// Does at once whatever still changes the view's rows.
    pub fn finish(&mut self) {
        while self.overdue.is_some() {
            self.remove_overdue();
        }
    }

    pub fn edit(&mut self) -> &mut Contents {
        self.finish();
        if let Some(rebuilt) = self.rebuilt.take() {
            discard(rebuilt.table.names().len(), rebuilt);
        }
        &mut self.contents
    }

    pub fn holds(&self, member: &[u8]) -> bool {
        self.contents.table.names().find(member).is_some_and(|id| self.contents.ranking.holds(id))
            || self.overdue.as_ref().is_some_and(|overdue| overdue.find(member).is_some())
    }

    pub fn purge(&mut self, member: &[u8]) {
        if let Some(overdue) = &mut self.overdue
            && let Some(id) = overdue.find(member)
        {
            overdue.purged.set(id, true);
            overdue.later.push_back(Later::Purge(id));
        }
        if self.contents.remove(member) == Some(RANKED) {
            self.total = self.total.saturating_sub(1);
        }
        if let Some(rebuilt) = &mut self.rebuilt {
            rebuilt.remove(member);
        }
    }

    /// One small step towards the view's final form. False once it has it.
    pub fn tidy(&mut self) -> bool {
        if self.overdue.is_some() {
            self.remove_overdue();
        } else if self.contents.ranking.rows().total() * 2 < self.contents.table.names().len() {
            self.rebuild();
        } else {
            return self.contents.ranking.tidy(self.contents.table.names());
        }
        true
    }

    fn rebuild(&mut self) {
        let rebuilt = self.rebuilt.get_or_insert_with(|| Box::new(Contents::new(self.contents.ranking.blank())));
        let (source, done) = (self.contents.ranking.rows(), rebuilt.ranking.rows());
        if let Some(tree) = [RANKED, HIDDEN].into_iter().find(|&tree| done.len(tree) < source.len(tree)) {
            let next = source.iter_from(tree, done.len(tree)).take(STEP_ROWS);
            let row = |(id, key): (Id, Key)| (self.contents.table.frozen_row(id, tree == HIDDEN), key);
            let (rows, keys): (Vec<_>, Vec<_>) = next.map(row).unzip();
            rebuilt.put_rows(&rows, keys);
        } else if let Some(rebuilt) = self.rebuilt.take() {
            let old = std::mem::replace(&mut self.contents, *rebuilt);
            discard(old.table.names().len(), old);
        }
    }
}
