//! The rows of one view: in the whole board, and in each group.

use std::sync::Arc;

use super::groups::{GroupRows, Threshold};
use super::ordered::OrderedRows;
use crate::board::members::MemberTable;
use crate::board::settings::{Settings, Ties};
use crate::index::{Checked, Forest, Id, Key, Names, Place, Probe, Spot, Tie, ensure, heap_fields};
use crate::score::Schema;

/// The two trees of the main forest.
pub const RANKED: u32 = 0;
pub const HIDDEN: u32 = 1;

/// By dimension, as far as any has been used. Hidden members are in none.
#[derive(Clone, Default)]
struct Groupings(Vec<GroupRows>);

heap_fields!(Groupings: 0);

#[derive(Clone)]
pub struct Ranking {
    /// What its keys mean. It keeps this for life, whatever becomes of the board's.
    schema: Arc<Schema>,
    main: OrderedRows,
    groupings: Option<Box<Groupings>>,
}

heap_fields!(Ranking: main, groupings);

impl Ranking {
    pub fn new(settings: &Settings) -> Self {
        let schema = settings.schema.clone();
        let main = OrderedRows::new(schema.key_words(), (settings.ties == Ties::Dense).then(|| schema.score_words()));
        Self { schema, main, groupings: None }
    }

    /// An empty one with the same schema.
    pub fn blank(&self) -> Self {
        Self { schema: self.schema.clone(), main: self.main.blank(), groupings: None }
    }

    #[inline(always)]
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    #[inline(always)]
    pub(super) fn main(&self) -> &OrderedRows {
        &self.main
    }

    #[inline(always)]
    fn groupings(&self) -> &[GroupRows] {
        self.groupings.as_ref().map_or(&[], |groupings| &groupings.0)
    }

    fn groupings_mut(&mut self) -> &mut [GroupRows] {
        self.groupings.as_mut().map_or(&mut [], |groupings| &mut groupings.0)
    }

    /// Every forest in which a member can have a row.
    #[inline(always)]
    pub fn each_forest<'a>(&'a self, visit: &impl Fn(&'a Forest)) {
        visit(self.rows());
        for grouping in self.groupings() {
            visit(grouping.ordered().rows());
        }
    }

    /// Every place that `put` would give a ranked row with this key.
    #[inline(always)]
    pub fn each_place<'a>(&'a self, table: &MemberTable, id: Id, key: &'a [u64], mut visit: impl FnMut(Place<'a>)) {
        let probe = Probe { words: key, tie: Tie::Last };
        visit(self.rows().approach(RANKED, probe));
        for (dimension, grouping) in self.groupings().iter().enumerate() {
            table
                .group(dimension, id)
                .into_iter()
                .for_each(|group| visit(grouping.ordered().rows().approach(group, probe)));
        }
    }

    /// The rank of the ranked row at `spot`, whose key is `key`.
    #[inline(always)]
    pub fn rank_at(&self, ties: Ties, spot: impl FnOnce() -> Spot, index: usize, key: &[u64]) -> usize {
        1 + match ties {
            Ties::Unique => index,
            Ties::Shared => self.rows().count_before_tie(spot(), &key[..self.schema.score_words()]),
            Ties::Dense => self.main.scores_before(RANKED, key),
        }
    }

    /// Every row, in the trees [`RANKED`] and [`HIDDEN`].
    #[inline(always)]
    pub fn rows(&self) -> &Forest {
        self.main.rows()
    }

    /// The rows that have a rank.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows().len(RANKED)
    }

    /// The ranked rows in order, and then the hidden ones.
    pub fn iter(&self) -> impl Iterator<Item = (Id, Key)> {
        [RANKED, HIDDEN].into_iter().flat_map(|tree| self.rows().iter(tree))
    }

    pub fn holds(&self, id: Id) -> bool {
        self.rows().tree_of(id).is_some()
    }

    /// The rows in which `group` is a tree, and how many of that tree's rows count.
    pub(super) fn group(&self, names: &Names, dimension: usize, group: u32) -> Option<(&OrderedRows, usize)> {
        self.groupings().get(dimension).map(|grouping| (grouping.ordered(), grouping.len(names, group)))
    }

    /// The ranked members of a group, and perhaps some that were cut off.
    pub fn ids_in_group(&self, dimension: usize, group: u32) -> impl Iterator<Item = Id> {
        let grouping = self.groupings().get(dimension).into_iter();
        grouping.flat_map(move |grouping| grouping.ordered().rows().iter(group)).map(|row| row.0)
    }

    fn grouping(&mut self, dimension: usize) -> &mut GroupRows {
        let groupings = &mut self.groupings.get_or_insert_default().0;
        while groupings.len() <= dimension {
            groupings.reserve_exact(1);
            groupings.push(GroupRows::new(self.main.blank()));
        }
        &mut groupings[dimension]
    }

    /// Gives `id` a row in `tree`, in place of its row at `old`. Returns the new index.
    #[inline(always)]
    pub fn put(&mut self, table: &MemberTable, tree: u32, id: Id, key: &[u64], old: Option<Spot>) -> usize {
        if table.may_have_details() {
            self.place_in_groups(table, id, (tree == RANKED).then_some(key));
        }
        self.main.put(table.names(), tree, id, key, old)
    }

    #[inline(never)]
    fn place_in_groups(&mut self, table: &MemberTable, id: Id, key: Option<&[u64]>) {
        for (dimension, group) in table.groups(id) {
            match key {
                Some(key) => self.grouping(dimension).put(table.names(), group, id, key),
                None => self.regroup(table.names(), dimension, id, Some(group), None),
            }
        }
    }

    /// As `put` for each row, but much faster for new rows that come in rank order.
    pub fn extend(&mut self, table: &MemberTable, rows: &[(u32, Id, Key)]) {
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
                before.cmp(key).then_with(|| table.names().get(*before_id).cmp(table.names().get(*id))).is_lt()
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
        if table.may_have_details() {
            appended.iter().for_each(|(_, id, key)| self.place_in_groups(table, *id, Some(key)));
        }
        for (tree, id, key) in rest {
            let old = self.rows().locate(*id);
            // Writing a row as it is would copy blocks that other views share.
            if old.is_none_or(|old| old.tree != *tree || self.rows().key(old) != *key) {
                self.put(table, *tree, *id, key, old);
            }
        }
    }

    /// Removes the member's row. Returns the tree that it was in.
    pub fn remove(&mut self, table: &MemberTable, id: Id) -> Option<u32> {
        let spot = self.rows().locate(id)?;
        self.place_in_groups(table, id, None);
        self.main.remove(spot);
        Some(spot.tree)
    }

    /// Follows a member from one group to another. Even a member that is not in the view may still
    /// be in the old group's tree, behind a cut, and must leave it before its id can be freed.
    pub fn regroup(&mut self, names: &Names, dimension: usize, id: Id, old: Option<u32>, new: Option<u32>) {
        if let (Some(grouping), Some(old)) = (self.groupings_mut().get_mut(dimension), old) {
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
    pub fn cut(&mut self, names: &Names, keep: usize) {
        if keep >= self.len() {
            return;
        }
        let spot = self.rows().spot_at(RANKED, keep);
        let threshold = Threshold { key: self.rows().key(spot), name: names.get(self.rows().id(spot)).to_vec() };
        self.groupings_mut().iter_mut().for_each(|grouping| grouping.cut(names, threshold.clone()));
        self.main.truncate(RANKED, keep);
    }

    /// As `cut`, for a view that is being frozen: hidden rows go too.
    pub fn cut_to_top(&mut self, names: &Names, top: u64) {
        self.cut(names, top.try_into().unwrap_or(usize::MAX));
        self.main.truncate(HIDDEN, 0);
    }

    /// One small step of freeing what was cut. False if there is nothing left to do.
    pub fn tidy(&mut self, names: &Names) -> bool {
        self.sweep() || self.cut_groups(names)
    }

    /// Frees one cut-off node. False if there is none.
    pub fn sweep(&mut self) -> bool {
        self.main.sweep() || self.groupings_mut().iter_mut().any(GroupRows::sweep)
    }

    /// Carries the cuts out on a few more groups. False if none waits.
    pub fn cut_groups(&mut self, names: &Names) -> bool {
        self.groupings_mut().iter_mut().any(|grouping| grouping.pass(names))
    }

    #[cfg(test)]
    pub fn cuts_waiting(&self) -> usize {
        self.groupings().iter().map(GroupRows::cuts_waiting).sum()
    }

    pub fn check(&self, table: &MemberTable) -> Checked {
        self.main.check(table.names())?;
        for (_, key) in self.iter() {
            let values: Vec<_> = self.schema.values(&key).collect();
            let again = self.schema.key(&values, self.schema.time(&key).unwrap_or(0));
            ensure(self.schema.holds(&values) && again == Some(key), "a key does not follow from its values")?;
        }
        let mut grouped = 0;
        for (id, key) in self.rows().iter(RANKED) {
            for (dimension, group) in table.groups(id) {
                let (ordered, len) = self.group(table.names(), dimension, group).ok_or("a group has no rows")?;
                let spot = ordered.rows().locate(id).filter(|spot| spot.tree == group && spot.index < len);
                ensure(spot.is_some_and(|spot| ordered.rows().key(spot) == key), "a row is missing from its group")?;
                grouped += 1;
            }
        }
        let mut in_groups = 0;
        for grouping in self.groupings() {
            grouping.ordered().check(table.names())?;
            let groups = 0..grouping.ordered().rows().trees_end();
            in_groups += groups.map(|group| grouping.len(table.names(), group)).sum::<usize>();
        }
        ensure(grouped == in_groups, "a group has a row that the view lacks")
    }
}
