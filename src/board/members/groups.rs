//! Who is in which group.

use crate::index::{Burst, Checked, Column, Id, Names, ensure, heap_fields};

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

/// As many dimensions as have been used.
#[derive(Clone, Default)]
pub struct Groups(Vec<Dimension>);

heap_fields!(Groups: 0);

impl Groups {
    pub(super) const NONE: Self = Self(Vec::new());

    /// What `prefetch` will read.
    #[inline(always)]
    pub fn prefetch_block(&self, id: Id, burst: &mut Burst) {
        self.0.iter().for_each(|dimension| dimension.of.prefetch_block(id, burst));
    }

    /// The member's groups.
    #[inline(always)]
    pub fn prefetch(&self, id: Id, burst: &mut Burst) {
        self.0.iter().for_each(|dimension| dimension.of.prefetch(id, burst));
    }

    /// The number of the member's group in one dimension.
    #[inline]
    pub fn number(&self, dimension: usize, id: Id) -> Option<u32> {
        self.0.get(dimension)?.of.value(id).checked_sub(1)
    }

    /// Each dimension in which the member has a group, and that group's number.
    #[inline]
    pub fn numbers(&self, id: Id) -> impl Iterator<Item = (usize, u32)> {
        (0..self.0.len()).filter_map(move |dimension| Some((dimension, self.number(dimension, id)?)))
    }

    /// The member's group in one dimension. Empty for none.
    pub fn value(&self, dimension: usize, id: Id) -> &[u8] {
        self.number(dimension, id).map_or(&[], |group| self.0[dimension].values.get(group))
    }

    /// Each dimension in which the member has a group, and that group's value.
    pub fn values(&self, id: Id) -> impl Iterator<Item = (u8, &[u8])> {
        self.numbers(id).map(|(dimension, group)| (dimension as u8, self.0[dimension].values.get(group)))
    }

    /// The values of one dimension, by their numbers. `None` while no member has had one.
    pub fn names(&self, dimension: usize) -> Option<&Names> {
        self.0.get(dimension).map(|dimension| &dimension.values)
    }

    /// Moves one of `members` to the group `value`, or with an empty one to none. `follow` is told while
    /// both its old and its new group exist.
    pub fn set(&mut self, (dimension, value): (usize, &[u8]), members: &Names, id: Id, follow: impl FnOnce(&Transfer)) {
        if self.value(dimension, id) == value {
            return;
        }
        let old = self.number(dimension, id);
        if self.0.len() <= dimension {
            self.0.reserve_exact(dimension + 1 - self.0.len());
            self.0.resize_with(dimension + 1, Dimension::default);
        }
        let Dimension { values, sizes, of } = &mut self.0[dimension];
        let new = (!value.is_empty()).then(|| values.intern(value));
        follow(&Transfer { members, id, dimension, groups: values, old, new });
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

    /// Adds the ids that may have other groups in `other`. Returns the groups whose numbers stand for another
    /// value there.
    pub(super) fn differences(&self, other: &Self, ids: &mut Vec<Id>) -> Vec<(usize, u32)> {
        let (empty, mut groups) = (Dimension::default(), Vec::new());
        for dimension in 0..self.0.len().max(other.0.len()) {
            let [ours, theirs] = [self, other].map(|groups| groups.0.get(dimension).unwrap_or(&empty));
            ids.extend(ours.of.differences(&theirs.of));
            groups.extend(ours.values.differences(&theirs.values).map(|group| (dimension, group)));
        }
        groups
    }

    /// Each member, once for each of its groups.
    pub(super) fn ids(&self) -> impl Iterator<Item = Id> {
        self.0.iter().flat_map(|dimension| dimension.of.ids_from(0))
    }

    pub fn check(&self) -> Checked {
        self.0.iter().try_for_each(|Dimension { values, sizes, of }| {
            values.check()?;
            let mut counted = Column::<u32>::default();
            for group in of.ids_from(0).map(|id| of.value(id) - 1) {
                ensure(values.holds(group), "a member is in a group that has gone")?;
                counted.set(group, counted.value(group) + 1);
            }
            let agrees = |group| sizes.get(group).is_some() && sizes.get(group) == counted.get(group);
            ensure(values.ids().all(agrees), "a group's size is wrong")
        })
    }
}
