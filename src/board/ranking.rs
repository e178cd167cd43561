//! The rows of one view: in the whole board, and in each group.

use super::ladder::Ladder;
use super::{Roster, Settings, Ties};
use crate::index::{Checked, Column, Forest, Id, Key, Names, Probe, Spot, Tie, ensure, heap_fields};

/// The two trees of the main ladder.
pub(super) const RANKED: u32 = 0;
pub(super) const HIDDEN: u32 = 1;

/// The best row that a cut removed.
#[derive(Clone)]
struct Threshold {
    key: Key,
    name: Vec<u8>,
}

/// A tree for each group of one dimension.
///
/// Cutting the view takes a tail off every group, which is too many trees to visit at once. So a
/// cut is only noted here. Reads stop at it, and it is carried out on a group before the group's
/// next change, or else by `tidy`.
#[derive(Clone)]
struct Grouping {
    ladder: Ladder,
    cuts: Vec<Threshold>,
    /// How many of the cuts each group has had.
    cuts_done: Column<u32>,
    /// Groups below this have had them all.
    tidied: u32,
}

heap_fields!(Grouping: ladder, cuts_done);

impl Grouping {
    fn pending(&self, group: u32) -> &[Threshold] {
        if self.cuts.is_empty() { &[] } else { &self.cuts[self.cuts_done.value(group) as usize..] }
    }

    fn len(&self, names: &Names, group: u32) -> usize {
        let strictest = self.pending(group).iter().min_by_key(|cut| (&cut.key, &cut.name));
        strictest.map_or(self.ladder.rows.len(group), |cut| {
            self.ladder.rows.count_before(group, Probe { words: &cut.key, tie: Tie::Text(names, &cut.name) })
        })
    }

    /// The ladder, with `group` ready to be changed.
    fn settled(&mut self, names: &Names, group: u32) -> &mut Ladder {
        if !self.pending(group).is_empty() {
            self.ladder.truncate(group, self.len(names, group));
            self.cuts_done.set(group, self.cuts.len() as u32);
        }
        &mut self.ladder
    }

    fn put(&mut self, names: &Names, group: u32, id: Id, key: &[u64]) {
        let ladder = self.settled(names, group);
        ladder.put(names, group, id, key, ladder.rows.locate(id));
    }

    fn remove(&mut self, names: &Names, group: u32, id: Id) {
        let ladder = self.settled(names, group);
        if let Some(spot) = ladder.rows.locate(id) {
            ladder.remove(spot);
        }
    }

    fn tidy(&mut self, names: &Names) -> bool {
        if self.cuts.is_empty() {
            return self.ladder.sweep();
        }
        if self.tidied < self.ladder.rows.trees_end() {
            self.settled(names, self.tidied);
            self.tidied += 1;
        } else {
            (self.cuts, self.cuts_done) = Default::default();
        }
        true
    }
}

#[derive(Clone)]
pub(super) struct Ranking {
    main: Ladder,
    /// By dimension, as far as any has been used. Hidden members are in none.
    groupings: Vec<Grouping>,
}

heap_fields!(Ranking: main, groupings);

impl Ranking {
    pub(super) fn new(settings: &Settings) -> Self {
        let dense_words = (settings.ties == Ties::Dense).then(|| settings.schema.score_words());
        Self { main: Ladder::new(settings.schema.key_words(), dense_words), groupings: Vec::new() }
    }

    #[inline(always)]
    pub(super) fn main(&self) -> &Ladder {
        &self.main
    }

    /// Every row, in the trees [`RANKED`] and [`HIDDEN`].
    #[inline(always)]
    pub(super) fn rows(&self) -> &Forest {
        &self.main.rows
    }

    /// The rows that have a rank.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.rows().len(RANKED)
    }

    pub(super) fn holds(&self, id: Id) -> bool {
        self.rows().tree_of(id).is_some()
    }

    /// The ladder in which `group` is a tree, and how many of that tree's rows count.
    pub(super) fn group(&self, names: &Names, dimension: usize, group: u32) -> Option<(&Ladder, usize)> {
        self.groupings.get(dimension).map(|grouping| (&grouping.ladder, grouping.len(names, group)))
    }

    fn grouping(&mut self, dimension: usize) -> &mut Grouping {
        while self.groupings.len() <= dimension {
            self.groupings.reserve_exact(1);
            let ladder = self.main.blank();
            self.groupings.push(Grouping { ladder, cuts: Vec::new(), cuts_done: Column::default(), tidied: 0 });
        }
        &mut self.groupings[dimension]
    }

    /// Gives `id` a row in `tree`, in place of its row at `old`. Returns the new index.
    #[inline(always)]
    pub(super) fn put(&mut self, roster: &Roster, tree: u32, id: Id, key: &[u64], old: Option<Spot>) -> usize {
        if roster.may_have_details() {
            self.place_in_groups(roster, id, (tree == RANKED).then_some(key));
        }
        self.main.put(&roster.names, tree, id, key, old)
    }

    /// As `put`, for a ranked row that stays so on a plain board. `meanwhile` runs during a cache miss.
    #[inline(always)]
    pub(super) fn shift(&mut self, roster: &Roster, id: Id, key: &[u64; 2], old: Spot, meanwhile: &dyn Fn()) -> usize {
        if roster.may_have_details() {
            self.place_in_groups(roster, id, Some(key));
        }
        self.main.rows.relocate_usual_row(old, id, key, Tie::Name(&roster.names, id), meanwhile)
    }

    #[inline(never)]
    fn place_in_groups(&mut self, roster: &Roster, id: Id, key: Option<&[u64]>) {
        self.groupings.iter().for_each(|grouping| grouping.ladder.rows.prefetch(id));
        for (dimension, group) in roster.groups(id) {
            match key {
                Some(key) => self.grouping(dimension).put(&roster.names, group, id, key),
                None => self.regroup(&roster.names, dimension, id, Some(group), None),
            }
        }
    }

    /// As `put` for each row, but much faster for new rows that come in rank order.
    pub(super) fn extend(&mut self, roster: &Roster, rows: &[(u32, Id, Key)]) {
        let columns = self.rows().width() + 1;
        let mut run: Vec<u64> = Vec::with_capacity(rows.len() * columns);
        let last = self.len().checked_sub(1).map(|last| self.rows().spot_at(RANKED, last));
        let last = last.map(|spot| (RANKED, self.rows().id(spot), self.rows().key(spot)));
        // New members get rising ids, which cannot repeat.
        let may_repeat = !rows.is_sorted_by(|a, b| a.1 < b.1);
        let mut seen =
            foldhash::HashSet::with_capacity_and_hasher(if may_repeat { rows.len() } else { 0 }, Default::default());
        let mut previous = last.as_ref();
        for row @ (tree, id, key) in rows {
            let follows = previous.is_none_or(|(_, before_id, before)| {
                before.cmp(key).then_with(|| roster.names.get(*before_id).cmp(roster.names.get(*id))).is_lt()
            });
            if *tree != RANKED || !follows || self.holds(*id) || (may_repeat && !seen.insert(*id)) {
                break;
            }
            run.push(u64::from(*id));
            run.extend(key.iter().copied());
            previous = Some(row);
        }
        self.main.append(RANKED, &run);
        let (appended, rest) = rows.split_at(run.len() / columns);
        if roster.may_have_details() {
            appended.iter().for_each(|(_, id, key)| self.place_in_groups(roster, *id, Some(key)));
        }
        for (tree, id, key) in rest {
            self.put(roster, *tree, *id, key, self.rows().locate(*id));
        }
    }

    /// Removes the member's row. Returns the tree that it was in.
    pub(super) fn remove(&mut self, roster: &Roster, id: Id) -> Option<u32> {
        let spot = self.rows().locate(id)?;
        self.place_in_groups(roster, id, None);
        self.main.remove(spot);
        Some(spot.tree)
    }

    /// Follows a member from one group to another. Even a member that is not in the view may still
    /// be in the old group's tree, behind a cut, and must leave it before its id can be freed.
    pub(super) fn regroup(&mut self, names: &Names, dimension: usize, id: Id, old: Option<u32>, new: Option<u32>) {
        if let (Some(grouping), Some(old)) = (self.groupings.get_mut(dimension), old) {
            grouping.remove(names, old, id);
        }
        if let Some(new) = new
            && let Some(spot) = self.rows().locate(id).filter(|spot| spot.tree == RANKED)
        {
            let key = self.rows().key(spot);
            self.grouping(dimension).put(names, new, id, &key);
        }
    }

    /// Keeps the best `keep` ranked rows, in logarithmic time. `tidy` frees the rest.
    pub(super) fn cut(&mut self, names: &Names, keep: usize) {
        if keep >= self.len() {
            return;
        }
        let spot = self.rows().spot_at(RANKED, keep);
        let threshold = Threshold { key: self.rows().key(spot), name: names.get(self.rows().id(spot)).to_vec() };
        for grouping in &mut self.groupings {
            grouping.cuts.push(threshold.clone());
            grouping.tidied = 0;
        }
        self.main.truncate(RANKED, keep);
    }

    /// As `cut`, for a view that is being frozen: hidden rows go too.
    pub(super) fn cut_to_top(&mut self, names: &Names, top: u64) {
        self.cut(names, top.try_into().unwrap_or(usize::MAX));
        self.main.truncate(HIDDEN, 0);
    }

    /// One small step of freeing what was cut. False if there is nothing left to do.
    pub(super) fn tidy(&mut self, names: &Names) -> bool {
        self.groupings.iter_mut().any(|grouping| grouping.tidy(names)) || self.main.sweep()
    }

    pub(super) fn check(&self, roster: &Roster) -> Checked {
        self.main.check(&roster.names)?;
        let mut grouped = 0;
        for (id, key) in self.rows().iter(RANKED) {
            for (dimension, group) in roster.groups(id) {
                let (ladder, len) = self.group(&roster.names, dimension, group).ok_or("a group has no ladder")?;
                let spot = ladder.rows.locate(id).filter(|spot| spot.tree == group && spot.index < len);
                ensure(spot.is_some_and(|spot| ladder.rows.key(spot) == key), "a row is missing from its group")?;
                grouped += 1;
            }
        }
        let mut in_groups = 0;
        for grouping in &self.groupings {
            grouping.ladder.check(&roster.names)?;
            let groups = 0..grouping.ladder.rows.trees_end();
            in_groups += groups.map(|group| grouping.len(&roster.names, group)).sum::<usize>();
        }
        ensure(grouped == in_groups, "a group has a row that the view lacks")
    }
}
