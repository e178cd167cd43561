//! Frozen views.
//!
//! One starts as a clone of the board's roster and of a ranking, so it shares all their memory.
//! Where most of that roster is not in the view, it is rebuilt in steps with only its own members.

use serde_bytes::Bytes;

use super::effect::{Details, Few, FrozenRow, Label, Score};
use super::ranking::{HIDDEN, RANKED};
use super::{Ranking, Roster, Settings, limits};
use crate::index::{Forest, Id, Key, Probe, Tie, discard, heap_fields};
use crate::score::Schema;

/// Rows in one step of background work.
pub(super) const STEP_ROWS: usize = 48;

#[derive(Clone)]
pub(super) struct Table {
    pub(super) roster: Roster,
    pub(super) ranking: Ranking,
}

heap_fields!(Table: roster, ranking);

impl Score {
    pub(super) fn of_key(schema: &Schema, key: &[u64]) -> Self {
        Self { values: Few(schema.values(key)), time: schema.time(key).unwrap_or(0) }
    }
}

impl Roster {
    /// Everything that the member has.
    pub(super) fn details_of(&self, id: Id) -> Details<'_> {
        let group = |(dimension, _)| (dimension as u8, Bytes::new(self.group_value(dimension, id)));
        Details {
            meta: self.meta(id).map(Bytes::new),
            version: Some(self.version(id)).filter(|&version| version > 0),
            groups: self.groups(id).map(group).collect(),
        }
    }

    pub(super) fn frozen_row(&self, schema: &Schema, tree: u32, id: Id, key: &[u64]) -> FrozenRow<'_> {
        FrozenRow {
            member: Bytes::new(self.names.get(id)),
            score: Score::of_key(schema, key),
            hidden: tree == HIDDEN,
            details: self.details_of(id),
        }
    }
}

impl Table {
    pub(super) fn new(settings: &Settings) -> Self {
        Self { roster: Roster::default(), ranking: Ranking::new(settings) }
    }

    /// Removes a member's row. Returns the tree that it was in. The roster stays as it is, and so
    /// stays shared.
    pub(super) fn remove(&mut self, member: &[u8]) -> Option<u32> {
        self.ranking.remove(&self.roster, self.roster.names.find(member)?)
    }

    fn set_details(&mut self, id: Id, details: &Details) {
        if !self.roster.may_have_details() && *details == Details::default() {
            return;
        }
        self.roster.set_meta(id, details.meta.map(|meta| &**meta));
        self.roster.set_version(id, details.version.unwrap_or(0));
        for dimension in 0..limits::GROUPS {
            let group = details.groups.iter().find(|group| usize::from(group.0) == dimension);
            let value = group.map_or(&[][..], |group| group.1);
            self.roster.set_group((dimension, value), id, std::iter::once(&mut self.ranking));
        }
    }

    /// Adds or replaces rows, each with its key.
    pub(super) fn put_rows(&mut self, rows: &[FrozenRow], keys: Vec<Key>) {
        let mut placed = Vec::with_capacity(rows.len());
        for (row, key) in rows.iter().zip(keys) {
            let id = self.roster.names.intern(row.member);
            self.set_details(id, &row.details);
            placed.push((if row.hidden { HIDDEN } else { RANKED }, id, key));
        }
        self.ranking.extend(&self.roster, &placed);
    }
}

/// Members whose deadlines came before the view was frozen, but that were still waiting their turn
/// to be removed. They leave the copy in steps too, and only then can it be cut.
#[derive(Clone)]
pub(super) struct Overdue {
    deadlines: Forest,
    /// The first so many deadlines are still to do.
    left: usize,
    top: Option<u64>,
}

#[derive(Clone)]
pub(super) struct Frozen {
    pub(super) table: Table,
    pub(super) label: Label,
    /// The ranked rows before any cut.
    pub(super) total: u64,
    pub(super) overdue: Option<Box<Overdue>>,
    /// The first rows of the table, on their way to replacing it.
    pub(super) rebuilt: Option<Box<Table>>,
}

heap_fields!(Frozen: table, rebuilt);

impl Frozen {
    pub(super) fn new(table: Table, label: Label) -> Self {
        Self { total: table.ranking.len() as u64, table, label, overdue: None, rebuilt: None }
    }

    /// Leaves out the members due by `at`, then cuts the view to its `top`.
    pub(super) fn complete(&mut self, deadlines: Option<&Forest>, at: i64, top: Option<u64>) {
        if let Some(inherited) = &mut self.overdue {
            inherited.top = top;
            return;
        }
        let probe = Probe { words: &[at.max(0) as u64], tie: Tie::Last };
        match deadlines.map(|deadlines| (deadlines, deadlines.count_before(0, probe))) {
            Some((deadlines, left @ 1..)) => {
                self.overdue = Some(Box::new(Overdue { deadlines: deadlines.clone(), left, top }));
                self.remove_overdue();
            }
            _ => top.into_iter().for_each(|top| self.table.ranking.cut_to_top(&self.table.roster.names, top)),
        }
    }

    /// The cut that reads must still make for themselves.
    pub(super) fn pending_top(&self) -> Option<u64> {
        self.overdue.as_ref()?.top
    }

    /// One step. After the last, returns what was kept for the purpose.
    fn remove_overdue(&mut self) -> Option<Box<Overdue>> {
        let overdue = self.overdue.as_mut()?;
        for index in (0..overdue.left).rev().take(STEP_ROWS) {
            let id = overdue.deadlines.id(overdue.deadlines.spot_at(0, index));
            self.table.ranking.remove(&self.table.roster, id);
            overdue.left = index;
        }
        self.total = self.table.ranking.len() as u64;
        let done = self.overdue.take_if(|overdue| overdue.left == 0)?;
        self.complete(None, 0, done.top);
        Some(done)
    }

    /// Does at once whatever still changes the view's rows.
    pub(super) fn finish(&mut self) {
        while self.overdue.is_some() {
            self.remove_overdue();
        }
    }

    pub(super) fn edit(&mut self) -> &mut Table {
        self.finish();
        if let Some(rebuilt) = self.rebuilt.take() {
            discard(rebuilt.roster.names.len(), rebuilt);
        }
        &mut self.table
    }

    pub(super) fn holds(&self, member: &[u8]) -> bool {
        self.table.roster.names.find(member).is_some_and(|id| self.table.ranking.holds(id))
    }

    pub(super) fn purge(&mut self, member: &[u8]) {
        // Purged before the cut, the member would let another into the top.
        if self.pending_top().is_some() && self.holds(member) {
            self.finish();
        }
        if self.table.remove(member) == Some(RANKED) {
            self.total = self.total.saturating_sub(1);
        }
        if let Some(rebuilt) = &mut self.rebuilt {
            rebuilt.remove(member);
        }
    }

    /// One small step towards the view's final form. False once it has it.
    pub(super) fn tidy(&mut self, settings: &Settings) -> bool {
        if self.overdue.is_some() {
            if let Some(done) = self.remove_overdue() {
                discard(done.deadlines.total(), done);
            }
        } else if self.table.ranking.rows().total() * 2 < self.table.roster.names.len() {
            self.rebuild(settings);
        } else {
            return self.table.ranking.tidy(&self.table.roster.names);
        }
        true
    }

    fn rebuild(&mut self, settings: &Settings) {
        let rebuilt = self.rebuilt.get_or_insert_with(|| Box::new(Table::new(settings)));
        let (source, done) = (self.table.ranking.rows(), rebuilt.ranking.rows());
        if let Some(tree) = [RANKED, HIDDEN].into_iter().find(|&tree| done.len(tree) < source.len(tree)) {
            let next = source.iter_from(tree, done.len(tree)).take(STEP_ROWS);
            let row = |(id, key): (Id, Key)| (self.table.roster.frozen_row(&settings.schema, tree, id, &key), key);
            let (rows, keys): (Vec<_>, Vec<_>) = next.map(row).unzip();
            rebuilt.put_rows(&rows, keys);
        } else if let Some(rebuilt) = self.rebuilt.take() {
            let old = std::mem::replace(&mut self.table, *rebuilt);
            discard(old.roster.names.len(), old);
        }
    }
}
