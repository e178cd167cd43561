//! The members' names and details. A frozen view has a clone of its own.

use crate::board::effect::{Details, FrozenRow};
use crate::index::{Checked, Column, Id, Names, Shared, ensure, heap_fields};

/// One `GROUP`: its values, numbered, and who is in which.
#[derive(Clone, Default)]
struct Dimension {
    values: Names,
    /// How many members each value has.
    sizes: Column<u32>,
    /// Each member's value, plus one.
    of: Column<u32>,
}

heap_fields!(Dimension: values, sizes, of);

/// A member on its way from one group to another, which go by their numbers in `groups`.
pub struct Transfer<'a> {
    pub members: &'a Names,
    pub id: Id,
    pub dimension: usize,
    pub groups: &'a Names,
    pub old: Option<u32>,
    pub new: Option<u32>,
}

#[derive(Clone, Default)]
struct Columns {
    meta: Column<Shared<u8>>,
    versions: Column<u64>,
    hidden: Column<bool>,
    dimensions: Vec<Dimension>,
}

heap_fields!(Columns: meta, versions, hidden, dimensions);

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
        let group = |(dimension, _)| (dimension as u8, self.group_value(dimension, id));
        let version = Some(self.version(id)).filter(|&version| version > 0);
        Details { meta: self.meta(id), version, groups: self.groups(id).map(group).collect() }
    }

    pub fn frozen_row(&self, id: Id, hidden: bool) -> FrozenRow<'_> {
        FrozenRow { member: self.names.get(id), hidden, details: self.details_of(id) }
    }

    /// Starts fetching the member's groups.
    #[inline(always)]
    pub fn prefetch_groups(&self, id: Id) {
        self.dimensions().iter().for_each(|dimension| dimension.of.prefetch(id));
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
    fn dimensions(&self) -> &[Dimension] {
        self.details.as_ref().map_or(&[], |details| &details.dimensions)
    }

    /// The number of the member's group in one dimension.
    pub fn group(&self, dimension: usize, id: Id) -> Option<u32> {
        self.dimensions().get(dimension)?.of.value(id).checked_sub(1)
    }

    /// Each dimension in which the member has a group, and that group's number.
    #[inline]
    pub fn groups(&self, id: Id) -> impl Iterator<Item = (usize, u32)> {
        (0..self.dimensions().len()).filter_map(move |dimension| Some((dimension, self.group(dimension, id)?)))
    }

    /// The values of one dimension, by their numbers. `None` while no member has had one.
    pub fn group_names(&self, dimension: usize) -> Option<&Names> {
        self.dimensions().get(dimension).map(|dimension| &dimension.values)
    }

    pub fn find_group(&self, dimension: usize, value: &[u8]) -> Option<u32> {
        self.dimensions().get(dimension)?.values.find(value)
    }

    /// The member's group in one dimension. Empty for none.
    pub fn group_value(&self, dimension: usize, id: Id) -> &[u8] {
        self.group(dimension, id).map_or(&[], |group| self.dimensions()[dimension].values.get(group))
    }

    /// Moves the member to the group `value`, or with an empty one to none. `follow` is told while
    /// both its old and its new group exist.
    pub fn set_group(&mut self, (dimension, value): (usize, &[u8]), id: Id, follow: impl FnOnce(&Transfer)) {
        if self.group_value(dimension, id) == value {
            return;
        }
        let old = self.group(dimension, id);
        let dimensions = &mut self.details.get_or_insert_default().dimensions;
        if dimensions.len() <= dimension {
            dimensions.reserve_exact(dimension + 1 - dimensions.len());
            dimensions.resize_with(dimension + 1, Dimension::default);
        }
        let Dimension { values, sizes, of } = &mut dimensions[dimension];
        let new = (!value.is_empty()).then(|| values.intern(value));
        follow(&Transfer { members: &self.names, id, dimension, groups: values, old, new });
        of.set(id, new.map_or(0, |new| new + 1));
        if let Some(new) = new {
            sizes.set(new, sizes.value(new) + 1);
        }
        if let Some(old) = old
            && sizes.set(old, sizes.value(old) - 1) == 1
        {
            values.remove(old);
        }
    }

    /// Whether any member may have metadata, a version, a group or the hidden mark.
    #[inline]
    pub fn may_have_details(&self) -> bool {
        self.details.is_some()
    }

    /// Whether the member has metadata, a version or a group.
    pub fn has_details(&self, id: Id) -> bool {
        self.meta(id).is_some() || self.version(id) > 0 || self.groups(id).next().is_some()
    }

    /// The ids that may have another name or other details in `other`, and the groups whose numbers stand
    /// for another value there. No block that the two share is read.
    pub fn differences(&self, other: &Self) -> (Vec<Id>, Vec<(usize, u32)>) {
        let (none, empty) = (Columns::default(), Dimension::default());
        let [ours, theirs] = [self, other].map(|table| table.details.as_deref().unwrap_or(&none));
        let (mut ids, mut groups) = (Vec::from_iter(self.names.differences(&other.names)), Vec::new());
        ids.extend(ours.meta.differences(&theirs.meta).chain(ours.versions.differences(&theirs.versions)));
        for dimension in 0..ours.dimensions.len().max(theirs.dimensions.len()) {
            let [ours, theirs] = [ours, theirs].map(|columns| columns.dimensions.get(dimension).unwrap_or(&empty));
            ids.extend(ours.of.differences(&theirs.of));
            groups.extend(ours.values.differences(&theirs.values).map(|group| (dimension, group)));
        }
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
        for Dimension { values, sizes, of } in &details.dimensions {
            values.check()?;
            let mut counted = Column::<u32>::default();
            for id in of.ids_from(0) {
                let group = of.value(id) - 1;
                ensure(self.names.holds(id) && values.holds(group), "a group link is stale")?;
                counted.set(group, counted.value(group) + 1);
            }
            let agrees = |group| sizes.get(group).is_some() && sizes.get(group) == counted.get(group);
            ensure(values.ids().all(agrees), "a group's size is wrong")?;
        }
        Ok(())
    }
}
