//! The members' names and details. A frozen view has a clone of its own.

use super::groups::{Groups, Transfer};
use crate::board::effect::{Details, FrozenRow};
use crate::index::{Checked, Column, Id, Names, Shared, ensure, heap_fields};

#[derive(Clone, Default)]
struct Columns {
    meta: Column<Shared<u8>>,
    versions: Column<u64>,
    hidden: Column<bool>,
    groups: Groups,
}

heap_fields!(Columns: meta, versions, hidden, groups);

#[derive(Clone, Default)]
pub struct MemberTable {
    names: Names,
    details: Option<Box<Columns>>,
}

heap_fields!(MemberTable: names, details);

impl MemberTable {
    #[inline(always)]
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Adds a member that is not there.
    pub fn add(&mut self, member: &[u8]) -> Id {
        self.names.add(member)
    }

    /// See [`Names::add_unindexed`].
    pub fn add_unindexed(&mut self, member: &[u8]) -> Result<Id, &'static str> {
        self.names.add_unindexed(member)
    }

    pub fn index_all(&mut self) -> bool {
        self.names.index_all()
    }

    /// Everything that the member has.
    pub fn details_of(&self, id: Id) -> Details<'_> {
        let version = Some(self.version(id)).filter(|&version| version > 0);
        Details { meta: self.meta(id), version, groups: self.groups().values(id).collect() }
    }

    pub fn frozen_row(&self, id: Id, hidden: bool) -> FrozenRow<'_> {
        FrozenRow { member: self.names.get(id), hidden, details: self.details_of(id) }
    }

    pub fn meta(&self, id: Id) -> Option<&[u8]> {
        self.details.as_ref()?.meta.get(id).map(|meta| &**meta)
    }

    pub fn set_meta(&mut self, id: Id, meta: Option<&[u8]>) {
        if self.meta(id) != meta {
            self.set_meta_block(id, meta.map(Shared::copy_of).unwrap_or_default());
        }
    }

    /// The block with the member's metadata, if that is `meta`, for another table to share.
    pub fn meta_block(&self, member: &[u8], meta: &[u8]) -> Option<Shared<u8>> {
        self.details.as_ref()?.meta.get(self.names.find(member)?).filter(|block| block[..] == *meta).cloned()
    }

    pub fn set_meta_block(&mut self, id: Id, block: Shared<u8>) {
        self.details.get_or_insert_default().meta.set(id, block);
    }

    #[inline]
    pub fn version(&self, id: Id) -> u64 {
        self.details.as_ref().map_or(0, |details| details.versions.value(id))
    }

    pub fn set_version(&mut self, id: Id, version: u64) {
        if self.version(id) != version {
            self.details.get_or_insert_default().versions.set(id, version);
        }
    }

    #[inline]
    pub fn is_hidden(&self, id: Id) -> bool {
        self.details.as_ref().is_some_and(|details| details.hidden.value(id))
    }

    pub fn set_hidden(&mut self, id: Id, hidden: bool) {
        if self.is_hidden(id) != hidden {
            self.details.get_or_insert_default().hidden.set(id, hidden);
        }
    }

    pub fn hidden_from(&self, from: Id) -> impl Iterator<Item = Id> {
        self.details.iter().flat_map(move |details| details.hidden.ids_from(from))
    }

    #[inline(always)]
    pub fn groups(&self) -> &Groups {
        static NONE: Groups = Groups::NONE;
        self.details.as_ref().map_or(&NONE, |details| &details.groups)
    }

    /// See [`Groups::set`].
    pub fn set_group(&mut self, group: (usize, &[u8]), id: Id, follow: impl FnOnce(&Transfer)) {
        if self.details.is_some() || !group.1.is_empty() {
            self.details.get_or_insert_default().groups.set(group, &self.names, id, follow);
        }
    }

    /// For the table of a frozen view. The groups may have members that it lacks.
    pub fn set_groups(&mut self, groups: Groups) {
        self.details.get_or_insert_default().groups = groups;
    }

    /// Whether any member may have metadata, a version, a group or the hidden mark.
    #[inline]
    pub fn may_have_details(&self) -> bool {
        self.details.is_some()
    }

    /// Whether the member has metadata, a version or a group.
    pub fn has_details(&self, id: Id) -> bool {
        self.meta(id).is_some() || self.version(id) > 0 || self.groups().numbers(id).next().is_some()
    }

    /// The ids that may have another name or other details in `other`, and the groups whose numbers stand
    /// for another value there. No block that the two share is read.
    pub fn differences(&self, other: &Self) -> (Vec<Id>, Vec<(usize, u32)>) {
        let none = Columns::default();
        let [ours, theirs] = [self, other].map(|table| table.details.as_deref().unwrap_or(&none));
        let mut ids = Vec::from_iter(self.names.differences(&other.names));
        ids.extend(ours.meta.differences(&theirs.meta).chain(ours.versions.differences(&theirs.versions)));
        let groups = ours.groups.differences(&theirs.groups, &mut ids);
        (ids, groups)
    }

    /// Frees the id of a member that has no details and no rows.
    pub fn release(&mut self, id: Id) {
        self.names.remove(id);
        if self.names.len() == 0 {
            self.details = None;
        }
    }

    pub fn free_effort(&self) -> usize {
        self.names.len() / 16 + self.details.as_ref().map_or(0, |details| details.meta.len())
    }

    pub fn check(&self) -> Checked {
        self.names.check()?;
        let Some(details) = &self.details else { return Ok(()) };
        let mut ids = details.meta.ids_from(0).chain(details.versions.ids_from(0)).chain(self.hidden_from(0));
        ensure(ids.all(|id| self.names.holds(id)), "details have no member")?;
        details.groups.check()
    }
}
