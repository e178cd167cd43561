//! What a frozen view holds, and the changes to single rows there.

use super::ranking::{HIDDEN, RANKED, Ranking};
use crate::board::effect::{Details, FrozenRow};
use crate::board::members::MemberTable;
use crate::board::settings::limits;
use crate::index::{Id, Key, Shared, heap_fields};

/// A row of a frozen view, on its own.
#[derive(Clone, Default, PartialEq)]
pub struct Row {
    pub key: Key,
    pub hidden: bool,
    meta: Option<Vec<u8>>,
    version: Option<u64>,
    groups: [Vec<u8>; limits::GROUPS],
}

impl Row {
    pub fn new(key: Key, hidden: bool, details: &Details) -> Self {
        let mut row = Self { key, hidden, ..Self::default() };
        row.update(details);
        row
    }

    /// Changes what is given, and leaves the rest.
    pub fn update(&mut self, details: &Details) {
        self.meta = details.meta.map(<[u8]>::to_vec).or(self.meta.take());
        self.version = details.version.filter(|&version| version > 0).or(self.version);
        details.groups.iter().for_each(|&(dimension, value)| self.groups[usize::from(dimension)] = value.to_vec());
    }

    /// All that it has.
    pub fn details(&self) -> Details<'_> {
        let groups = (0..).zip(&self.groups).filter(|group| !group.1.is_empty());
        let groups = groups.map(|(dimension, value)| (dimension, &value[..])).collect();
        Details { meta: self.meta.as_deref(), version: self.version, groups }
    }

    pub fn of<'a>(&'a self, member: &'a [u8]) -> FrozenRow<'a> {
        FrozenRow { member, hidden: self.hidden, details: self.details() }
    }
}

/// What becomes of one member's row.
#[derive(Clone)]
pub enum Correction {
    Put(Box<Row>),
    Remove,
    Hide(bool),
    /// Where the other member has a row too, that one's details win, and it gets the `joined` key.
    Rename {
        to: Vec<u8>,
        joined: Option<Key>,
    },
}

impl Correction {
    /// The members whose rows it may change.
    pub(super) fn members<'a>(&'a self, member: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        [member].into_iter().chain(if let Self::Rename { to, .. } = self { Some(&to[..]) } else { None })
    }
}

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

    pub fn holds(&self, member: &[u8]) -> bool {
        self.table.names().find(member).is_some_and(|id| self.ranking.holds(id))
    }

    pub(super) fn row(&self, member: &[u8]) -> Option<Row> {
        let (id, rows) = (self.table.names().find(member)?, self.ranking.rows());
        rows.locate(id).map(|spot| Row::new(rows.key(spot), spot.tree == HIDDEN, &self.table.details_of(id)))
    }

    pub(super) fn set_row(&mut self, member: &[u8], row: Option<&Row>) {
        match row {
            Some(row) => self.put_rows(&[row.of(member)], vec![row.key.clone()], |_, _| None),
            None => _ = self.remove(member),
        }
    }

    pub(super) fn correct(&mut self, member: &[u8], correction: &Correction) {
        match correction {
            Correction::Put(row) => self.set_row(member, Some(row)),
            Correction::Remove => self.set_row(member, None),
            &Correction::Hide(hidden) => {
                self.set_row(member, self.row(member).map(|row| Row { hidden, ..row }).as_ref())
            }
            Correction::Rename { to, joined } => {
                let Some(mut row) = self.row(member) else { return };
                if let Some(other) = self.row(to) {
                    row.update(&other.details());
                    (row.hidden, row.key) = (row.hidden || other.hidden, joined.clone().unwrap_or(other.key));
                }
                // Without a copy of its own, the metadata stays shared with the other views.
                let block = row.meta.as_ref().and_then(|meta| self.table.meta_block(member, meta));
                // In this order the table changes as the board's own does, and the two can go on sharing.
                self.put_rows(&[row.of(to)], vec![row.key.clone()], |_, _| block.clone());
                self.forget_row(member);
            }
        }
    }

    /// Removes a member that has a row, from the table too.
    pub(super) fn forget_row(&mut self, member: &[u8]) {
        if let Some(id) = self.table.names().find(member).filter(|&id| self.ranking.holds(id)) {
            self.forget(id);
        }
    }

    /// Removes a member from the table too.
    pub(super) fn forget(&mut self, id: Id) {
        self.ranking.remove(&self.table, id);
        self.set_details(id, &Details::default(), |_| None);
        self.table.set_hidden(id, false);
        self.table.release(id);
    }

    fn set_details(&mut self, id: Id, details: &Details, block_of: impl FnOnce(&[u8]) -> Option<Shared<u8>>) {
        if !self.table.may_have_details() && *details == Details::default() {
            return;
        }
        match details.meta.filter(|&meta| self.table.meta(id) != Some(meta)).and_then(block_of) {
            Some(block) => self.table.set_meta_block(id, block),
            None => self.table.set_meta(id, details.meta),
        }
        self.table.set_version(id, details.version.unwrap_or(0));
        for dimension in 0..limits::GROUPS {
            let group = details.groups.iter().find(|group| usize::from(group.0) == dimension);
            let value = group.map_or(&[][..], |group| group.1);
            self.table.set_group((dimension, value), id, |transfer| self.ranking.regroup(transfer));
        }
    }

    /// Adds or replaces rows, each with its key. `block_of` may have a member's metadata already.
    pub(super) fn put_rows(
        &mut self,
        rows: &[FrozenRow],
        keys: Vec<Key>,
        mut block_of: impl FnMut(&[u8], &[u8]) -> Option<Shared<u8>>,
    ) {
        let mut placed = Vec::with_capacity(rows.len());
        for (row, key) in rows.iter().zip(keys) {
            let id = self.table.names().find(row.member).unwrap_or_else(|| self.table.add(row.member));
            self.set_details(id, &row.details, |meta| block_of(row.member, meta));
            placed.push((if row.hidden { HIDDEN } else { RANKED }, id, key));
        }
        self.ranking.extend(&self.table, &placed);
    }
}
