//! The rows of one view: in the whole board, and in each group.

use std::sync::Arc;

use super::groups::{GroupRows, Threshold};
use super::ordered::OrderedRows;
use super::totals::Totals;
use crate::board::members::{Groups, MemberTable, Transfer};
use crate::board::settings::{Formula, Settings, Ties, limits};
use crate::index::{Burst, Checked, Forest, Id, Key, Names, Place, Spot, discard, ensure, heap_fields};
use crate::score::Schema;

/// The two trees of the main forest.
pub const RANKED: u32 = 0;
pub const HIDDEN: u32 = 1;

/// The groups' rows by dimension, as far as any has been used, and their totals. Hidden members are in none.
#[derive(Clone, Default)]
struct Groupings {
    rows: Vec<GroupRows>,
    totals: Vec<Totals>,
    /// A period that has ended keeps its members' groups apart from the board's. What they say of a member
    /// without a row means nothing.
    pinned: Option<Box<Groups>>,
}

heap_fields!(Groupings: rows, totals, pinned);

impl Groupings {
    fn follow(&mut self, schema: &Schema, main: &OrderedRows, transfer: &Transfer) {
        let &Transfer { members, id, dimension, groups, old, new } = transfer;
        old.zip(self.rows.get_mut(dimension)).into_iter().for_each(|(old, rows)| rows.remove(members, old, id));
        let totals = self.totals.iter_mut().find(|totals| totals.dimension == dimension);
        if new.is_none() && totals.is_none() {
            return;
        }
        let Some(spot) = main.rows().locate(id).filter(|spot| spot.tree == RANKED) else { return };
        let key = main.rows().key(spot);
        new.into_iter().for_each(|new| rows_of(&mut self.rows, main, dimension).put(members, new, id, &key));
        if let Some(totals) = totals {
            old.into_iter().for_each(|old| totals.change(schema, groups, old, Some(&key), None));
            new.into_iter().for_each(|new| totals.change(schema, groups, new, None, Some(&key)));
        }
    }
}

fn rows_of<'a>(all: &'a mut Vec<GroupRows>, main: &OrderedRows, dimension: usize) -> &'a mut GroupRows {
    while all.len() <= dimension {
        all.reserve_exact(1);
        all.push(GroupRows::new(main.blank()));
    }
    &mut all[dimension]
}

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
        Self::empty(schema, main, settings.totals)
    }

    fn empty(schema: Arc<Schema>, main: OrderedRows, totals: u8) -> Self {
        let dimensions = (0..limits::GROUPS).filter(|dimension| totals >> dimension & 1 == 1);
        let totals: Vec<_> = dimensions.map(|dimension| Totals::new(dimension, &schema)).collect();
        let groupings = (!totals.is_empty()).then(|| Box::new(Groupings { totals, ..Groupings::default() }));
        Self { groupings, schema, main }
    }

    /// An empty one of a board, under another formula than the board's own.
    pub fn with_formula(settings: &Settings, formula: &Formula) -> Result<Self, &'static str> {
        ensure(settings.admits_totals(formula.totals), "a view has totals that its board cannot")?;
        let schema = settings.schema.with_weights(&formula.weights, formula.is_changed)?;
        let schema = if schema == *settings.schema { settings.schema.clone() } else { Arc::new(schema) };
        Ok(Self::empty(schema, Self::new(settings).main, formula.totals))
    }

    /// An empty one with the same formula.
    pub fn blank(&self) -> Self {
        Self::empty(self.schema.clone(), self.main.blank(), self.totals_bits())
    }

    pub fn formula(&self) -> Formula {
        let (weights, is_changed) = (self.schema.weights().collect(), self.schema.is_reweighted());
        Formula { weights, is_changed, totals: self.totals_bits() }
    }

    /// Takes the formula of `empty`. Its rows stay if they can as they are, and otherwise go.
    pub fn set_formula(&mut self, empty: Self) {
        if self.schema == empty.schema && empty.totals_bits() & !self.totals_bits() == 0 {
            self.retain_totals(empty.totals_bits());
        } else {
            discard(self.rows().total(), std::mem::replace(self, empty));
        }
    }

    fn all_totals(&self) -> &[Totals] {
        self.groupings.as_ref().map_or(&[], |groupings| &groupings.totals)
    }

    pub(super) fn totals_bits(&self) -> u8 {
        self.all_totals().iter().map(|totals| 1 << totals.dimension).sum()
    }

    pub(super) fn totals(&self, dimension: usize) -> Option<&Totals> {
        self.all_totals().iter().find(|totals| totals.dimension == dimension)
    }

    pub fn retain_totals(&mut self, bits: u8) {
        let all = self.groupings.iter_mut().map(|groupings| &mut groupings.totals);
        let gone = all.flat_map(|all| all.extract_if(.., |totals| bits >> totals.dimension & 1 == 0));
        gone.for_each(|totals| discard(totals.ordered().rows().total(), totals));
    }

    #[inline(always)]
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn shared_schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    #[inline(always)]
    pub(super) fn main(&self) -> &OrderedRows {
        &self.main
    }

    #[inline(always)]
    fn groupings(&self) -> &[GroupRows] {
        self.groupings.as_ref().map_or(&[], |groupings| &groupings.rows)
    }

    fn groupings_mut(&mut self) -> &mut [GroupRows] {
        self.groupings.as_mut().map_or(&mut [], |groupings| &mut groupings.rows)
    }

    /// The forests of the groups, by dimension.
    #[inline(always)]
    pub fn group_forests(&self) -> impl Iterator<Item = &Forest> {
        self.groupings().iter().map(|grouping| grouping.ordered().rows())
    }

    /// The main forest has number 0, and then come those of the groups.
    #[inline(always)]
    pub fn forest(&self, number: usize) -> Option<&Forest> {
        let Some(dimension) = number.checked_sub(1) else { return Some(self.rows()) };
        self.groupings().get(dimension).map(|grouping| grouping.ordered().rows())
    }

    /// Approaches every place that `put` would give a ranked row with this key. Each comes with its forest's number.
    #[inline(always)]
    pub fn each_place(
        &self,
        table: &MemberTable,
        id: Id,
        key: &[u64],
        burst: &mut Burst,
        mut visit: impl FnMut(usize, Place),
    ) {
        visit(0, self.rows().approach(RANKED, key, burst));
        for (dimension, grouping) in self.groupings().iter().enumerate() {
            if let Some(group) = self.groups(table).number(dimension, id) {
                visit(1 + dimension, grouping.ordered().rows().approach(group, key, burst));
            }
        }
    }

    /// The rank of the ranked row at `spot`, whose key is `key`.
    #[inline(always)]
    pub fn rank_at(&self, ties: Ties, spot: Spot, key: &[u64]) -> usize {
        1 + match ties {
            Ties::Unique => spot.index,
            Ties::Shared => self.rows().count_before_tie(spot, &key[..self.schema.score_words()]),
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

    pub fn pinned(&self) -> Option<&Groups> {
        self.groupings.as_ref()?.pinned.as_deref()
    }

    /// The groups that its rows are in.
    #[inline(always)]
    pub fn groups<'a>(&'a self, table: &'a MemberTable) -> &'a Groups {
        self.pinned().unwrap_or(table.groups())
    }

    /// From now on its rows change groups only by `set_pinned`.
    pub fn pin(&mut self, table: &MemberTable) {
        self.groupings.get_or_insert_default().pinned.get_or_insert_with(|| Box::new(table.groups().clone()));
    }

    /// For a frozen view, whose own table is to have them.
    pub(super) fn unpin(&mut self) -> Option<Groups> {
        self.groupings.as_mut()?.pinned.take().map(|groups| *groups)
    }

    /// Moves a member to another group here alone.
    pub fn set_pinned(&mut self, names: &Names, id: Id, group: (usize, &[u8])) {
        let Some(groupings) = self.groupings.as_deref_mut() else { return };
        let Some(mut pinned) = groupings.pinned.take() else { return };
        pinned.set(group, names, id, |transfer| groupings.follow(&self.schema, &self.main, transfer));
        groupings.pinned = Some(pinned);
    }

    /// For a member without a row, whose id is about to be freed. See [`Ranking::regroup`].
    pub(super) fn release(&mut self, table: &MemberTable, id: Id) {
        if self.pinned().is_some() {
            self.place_in_groups(table, id, None, None);
        }
    }

    /// Gives `id` a row in `tree`, in place of its row at `old`.
    #[inline(always)]
    pub fn put(&mut self, table: &MemberTable, tree: u32, id: Id, key: &[u64], old: Option<Spot>) -> Spot {
        if table.may_have_details() || self.groupings.is_some() {
            if old.is_none() {
                self.take_present_groups(table, id);
            }
            self.place_in_groups(table, id, old, (tree == RANKED).then_some(key));
        }
        self.main.put(table.names(), tree, id, key, old)
    }

    /// `old` is the member's row, which has not moved yet. `key` is its new one, if that is ranked.
    #[inline(never)]
    fn place_in_groups(&mut self, table: &MemberTable, id: Id, old: Option<Spot>, key: Option<&[u64]>) {
        if self.groupings.is_none() && table.groups().numbers(id).next().is_none() {
            return;
        }
        let Groupings { rows, totals, pinned } = &mut **self.groupings.get_or_insert_default();
        let groups = pinned.as_deref().unwrap_or(table.groups());
        for (dimension, group) in groups.numbers(id) {
            match key {
                Some(key) => rows_of(rows, &self.main, dimension).put(table.names(), group, id, key),
                None => rows.get_mut(dimension).into_iter().for_each(|rows| rows.remove(table.names(), group, id)),
            }
        }
        let old = old.filter(|old| old.tree == RANKED && !totals.is_empty()).map(|old| self.main.rows().key(old));
        for totals in totals.iter_mut().filter(|_| old.is_some() || key.is_some()) {
            if let Some((group, names)) = groups.number(totals.dimension, id).zip(groups.names(totals.dimension)) {
                totals.change(&self.schema, names, group, old.as_deref(), key);
            }
        }
    }

    /// For a member that is about to get a row.
    fn take_present_groups(&mut self, table: &MemberTable, id: Id) {
        for dimension in 0..self.pinned().map_or(0, |_| limits::GROUPS) {
            self.set_pinned(table.names(), id, (dimension, table.groups().value(dimension, id)));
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
        let (appended, rest) = rows.split_at(run.len() / columns);
        if table.may_have_details() || self.groupings.is_some() {
            for (_, id, key) in appended {
                self.take_present_groups(table, *id);
                self.place_in_groups(table, *id, None, Some(key));
            }
        }
        self.main.append(RANKED, &run);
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
        self.place_in_groups(table, id, Some(spot), None);
        self.main.remove(spot);
        Some(spot.tree)
    }

    /// Follows a member from one group to another. Even a member that is not in the view may still
    /// be in the old group's tree, behind a cut, and must leave it before its id can be freed.
    pub fn regroup(&mut self, transfer: &Transfer) {
        if self.pinned().is_none() && (self.groupings.is_some() || self.holds(transfer.id)) {
            self.groupings.get_or_insert_default().follow(&self.schema, &self.main, transfer);
        }
    }

    /// Keeps the best `keep` ranked rows, in logarithmic time, and no totals. `tidy` frees the rest.
    pub fn cut(&mut self, names: &Names, keep: usize) {
        if keep >= self.len() {
            return;
        }
        self.retain_totals(0);
        let spot = self.rows().spot_at(RANKED, keep);
        let threshold = Threshold { key: self.rows().key(spot), name: names.get(self.rows().id(spot)).to_vec() };
        self.groupings_mut().iter_mut().for_each(|grouping| grouping.cut(names, threshold.clone()));
        self.main.truncate(RANKED, keep);
    }

    /// As `cut`, for a view that is being frozen: hidden rows go too.
    pub fn cut_to_top(&mut self, names: &Names, top: u64) {
        self.cut(names, top.try_into().unwrap_or(usize::MAX));
        self.main.truncate(HIDDEN, 0);
        self.retain_totals(0);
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
            let again = self.schema.clamped_key(&values, self.schema.time(&key).unwrap_or(0));
            ensure(self.schema.holds(&values) && again == key, "a key does not follow from its values")?;
        }
        let (groups, mut grouped) = (self.groups(table), 0);
        self.pinned().map_or(Ok(()), Groups::check)?;
        for (id, key) in self.rows().iter(RANKED) {
            for (dimension, group) in groups.numbers(id) {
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
        ensure(grouped == in_groups, "a group has a row that the view lacks")?;
        self.all_totals().iter().try_for_each(|totals| {
            let (mut again, none) = (Totals::new(totals.dimension, &self.schema), Names::default());
            let names = groups.names(totals.dimension).unwrap_or(&none);
            for (id, key) in self.rows().iter(RANKED) {
                let group = groups.number(totals.dimension, id);
                group.into_iter().for_each(|group| again.change(&self.schema, names, group, None, Some(&key)));
            }
            totals.ordered().check(names)?;
            ensure(totals.iter().eq(again.iter()), "a group's total is wrong")
        })
    }
}
