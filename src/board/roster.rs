//! The members, and what belongs to a member rather than to its row in a view.

use super::ranking::Ranking;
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

#[derive(Clone, Default)]
struct Details {
    meta: Column<Shared<u8>>,
    versions: Column<u64>,
    hidden: Column<bool>,
    dimensions: Vec<Dimension>,
}

heap_fields!(Details: meta, versions, hidden, dimensions);

#[derive(Clone, Default)]
pub(super) struct Roster {
    pub(super) names: Names,
    details: Option<Box<Details>>,
}

heap_fields!(Roster: names, details);

impl Roster {
    pub(super) fn meta(&self, id: Id) -> Option<&[u8]> {
        self.details.as_ref()?.meta.get(id).map(|meta| &**meta)
    }

    pub(super) fn set_meta(&mut self, id: Id, meta: Option<&[u8]>) {
        if self.meta(id) != meta {
            self.details.get_or_insert_default().meta.set(id, meta.map(Shared::copy_of).unwrap_or_default());
        }
    }

    #[inline]
    pub(super) fn version(&self, id: Id) -> u64 {
        self.details.as_ref().map_or(0, |details| details.versions.value(id))
    }

    pub(super) fn set_version(&mut self, id: Id, version: u64) {
        if self.version(id) != version {
            self.details.get_or_insert_default().versions.set(id, version);
        }
    }

    #[inline]
    pub(super) fn is_hidden(&self, id: Id) -> bool {
        self.details.as_ref().is_some_and(|details| details.hidden.value(id))
    }

    pub(super) fn set_hidden(&mut self, id: Id, hidden: bool) {
        if self.is_hidden(id) != hidden {
            self.details.get_or_insert_default().hidden.set(id, hidden);
        }
    }

    pub(super) fn hidden_from(&self, from: Id) -> impl Iterator<Item = Id> {
        self.details.iter().flat_map(move |details| details.hidden.ids_from(from))
    }

    #[inline(always)]
    fn dimensions(&self) -> &[Dimension] {
        self.details.as_ref().map_or(&[], |details| &details.dimensions)
    }

    /// The number of the member's group in one dimension.
    pub(super) fn group(&self, dimension: usize, id: Id) -> Option<u32> {
        self.dimensions().get(dimension)?.of.value(id).checked_sub(1)
    }

    /// Each dimension in which the member has a group, and that group's number.
    #[inline]
    pub(super) fn groups(&self, id: Id) -> impl Iterator<Item = (usize, u32)> {
        (0..self.dimensions().len()).filter_map(move |dimension| Some((dimension, self.group(dimension, id)?)))
    }

    pub(super) fn find_group(&self, dimension: usize, value: &[u8]) -> Option<u32> {
        self.dimensions().get(dimension)?.values.find(value)
    }

    /// The member's group in one dimension. Empty for none.
    pub(super) fn group_value(&self, dimension: usize, id: Id) -> &[u8] {
        self.group(dimension, id).map_or(&[], |group| self.dimensions()[dimension].values.get(group))
    }

    /// Moves the member to the group `value`, or with an empty one to none, in all of `rankings`.
    pub(super) fn set_group<'a>(
        &mut self,
        (dimension, value): (usize, &[u8]),
        id: Id,
        rankings: impl Iterator<Item = &'a mut Ranking>,
    ) {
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
        rankings.for_each(|ranking| ranking.regroup(&self.names, dimension, id, old, new));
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
    pub(super) fn may_have_details(&self) -> bool {
        self.details.is_some()
    }

    /// Whether the member has metadata, a version or a group.
    pub(super) fn has_details(&self, id: Id) -> bool {
        self.meta(id).is_some() || self.version(id) > 0 || self.groups(id).next().is_some()
    }

    /// Frees the id of a member that has no details and no rows.
    pub(super) fn release(&mut self, id: Id) {
        self.names.remove(id);
        if self.names.len() == 0 {
            self.details = None;
        }
    }

    pub(super) fn free_effort(&self) -> usize {
        self.names.len() / 16 + self.details.as_ref().map_or(0, |details| details.meta.len())
    }

    pub(super) fn check(&self) -> Checked {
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
