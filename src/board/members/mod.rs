//! What a board knows of its members, apart from their rows.

mod deadlines;
mod expiring;
mod groups;
mod table;

pub use deadlines::Deadlines;
pub use expiring::{Entry, ExpiringMap, Fingerprint, Slot, Topic};
pub use groups::{Groups, Transfer};
pub use table::MemberTable;

use crate::index::{Checked, Id, Names, discard, ensure, heap_fields};

/// One for each topic.
#[derive(Clone, Default)]
struct Maps([ExpiringMap; 3]);

heap_fields!(Maps: 0);

#[derive(Clone, Default)]
pub struct Members {
    table: MemberTable,
    deadlines: Deadlines,
    maps: Option<Box<Maps>>,
}

heap_fields!(Members: table, deadlines, maps);

impl Members {
    #[inline(always)]
    pub fn table(&self) -> &MemberTable {
        &self.table
    }

    #[inline(always)]
    pub fn table_mut(&mut self) -> &mut MemberTable {
        &mut self.table
    }

    #[inline(always)]
    pub fn names(&self) -> &Names {
        self.table.names()
    }

    #[inline(always)]
    pub fn deadlines(&self) -> &Deadlines {
        &self.deadlines
    }

    pub fn set_deadline(&mut self, id: Id, deadline: Option<i64>) {
        self.deadlines.set(id, deadline);
    }

    /// Whether any member may have something that stays when it has no row.
    pub fn may_outlast_rows(&self) -> bool {
        self.table.may_have_details() || self.deadlines.first().is_some()
    }

    #[inline(always)]
    pub fn map(&self, topic: Topic) -> Option<&ExpiringMap> {
        Some(&self.maps.as_ref()?.0[topic as usize])
    }

    #[inline(always)]
    pub fn maps(&self) -> impl Iterator<Item = (Topic, &ExpiringMap)> {
        Topic::ALL.into_iter().zip(self.maps.as_ref().map_or(&[][..], |maps| &maps.0))
    }

    pub fn map_mut(&mut self, topic: Topic) -> &mut ExpiringMap {
        &mut self.maps.get_or_insert_default().0[topic as usize]
    }

    fn maps_mut(&mut self) -> impl Iterator<Item = &mut ExpiringMap> {
        self.maps.iter_mut().flat_map(|maps| &mut maps.0)
    }

    fn remembered(&self) -> usize {
        self.maps().map(|(_, map)| map.len()).sum()
    }

    pub fn forget_all(&mut self) {
        discard(self.remembered(), self.maps.take());
    }

    pub fn forget_member(&mut self, member: &[u8]) {
        self.maps_mut().for_each(|map| map.purge(member));
    }

    /// One small step of freeing forgotten entries. False if there is nothing left to do.
    pub fn tidy(&mut self) -> bool {
        self.maps_mut().any(ExpiringMap::tidy)
    }

    pub fn free_effort(&self) -> usize {
        self.table.free_effort() + self.remembered() / 32
    }

    pub fn check(&self) -> Checked {
        self.table.check()?;
        ensure(self.table.groups().ids().all(|id| self.names().holds(id)), "a group has a member that has gone")?;
        self.deadlines.check(self.names())?;
        self.maps().try_for_each(|(_, map)| map.check())
    }
}
