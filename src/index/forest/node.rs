//! The links between nodes, and the slabs that hold them.

use super::branch::Branch;
use crate::index::heap::Item;
use crate::index::packed::Packed;
use crate::index::paged::Paged;
use crate::index::{Burst, Heap, heap_fields};

/// A leaf or a branch: its index plus one, shifted past a bit that is set for a branch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Node(pub(super) u32);

impl Node {
    pub(super) const NONE: Self = Self(0);

    #[inline(always)]
    pub(super) fn of_leaf(index: u32) -> Self {
        Self((index + 1) << 1)
    }

    #[inline(always)]
    pub(super) fn of_branch(index: u32) -> Self {
        Self((index + 1) << 1 | 1)
    }

    #[inline(always)]
    pub(super) fn index(self) -> u32 {
        (self.0 >> 1) - 1
    }

    #[inline(always)]
    pub(super) fn is_branch(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    pub(super) fn leaf(self) -> Option<u32> {
        (self.0 & 1 == 0).then(|| self.index())
    }

    /// The same for one that may be `NONE`.
    #[inline(always)]
    pub(super) fn known_leaf(self) -> Option<u32> {
        Some(self).filter(|&node| node != Self::NONE)?.leaf()
    }
}

/// What is above a node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Branch(u32),
    Root(u32),
    /// Cut off, and on the stack above this node.
    Cut(Node),
}

impl Link {
    #[inline(always)]
    pub(super) fn encode(self) -> u32 {
        match self {
            Self::Branch(index) => index,
            Self::Root(tree) => 1 << 30 | tree,
            Self::Cut(next) => 1 << 31 | next.0,
        }
    }

    #[inline(always)]
    pub(super) fn decode(bits: u32) -> Self {
        match bits >> 30 {
            0 => Self::Branch(bits),
            1 => Self::Root(bits ^ 1 << 30),
            _ => Self::Cut(Node(bits ^ 1 << 31)),
        }
    }
}

/// Where a node hangs.
#[derive(Clone, Copy)]
pub(super) struct Hook {
    pub(super) link: Link,
    pub(super) slot: usize,
}

impl Hook {
    #[inline(always)]
    pub(super) fn of_leaf(leaf: &Packed) -> Self {
        Self { link: Link::decode(leaf.parent), slot: leaf.slot.into() }
    }

    #[inline(always)]
    pub(super) fn of_branch(branch: &Branch) -> Self {
        Self { link: Link::decode(branch.parent), slot: branch.slot.into() }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Root {
    pub(super) node: Node,
    pub(super) len: u32,
}

impl Heap for Root {
    const FLAT: bool = true;
}

/// A node whose parent link, while its entry is free, threads the free list.
pub(super) trait Entry: Clone + Item {
    fn link(&mut self) -> &mut u32;
}

impl Entry for Packed {
    fn link(&mut self) -> &mut u32 {
        &mut self.parent
    }
}

impl Entry for Branch {
    fn link(&mut self) -> &mut u32 {
        &mut self.parent
    }
}

#[derive(Clone, Default)]
pub(super) struct Slab<T> {
    entries: Paged<T>,
    end: u32,
    /// The first free entry, plus one.
    free: u32,
}

heap_fields!(Slab<Packed>: entries);
heap_fields!(Slab<Branch>: entries);

impl<T: Entry> Slab<T> {
    #[inline(always)]
    pub(super) fn at(&self, index: u32) -> &T {
        self.entries.at(index)
    }

    #[inline(always)]
    pub(super) fn edit(&mut self, index: u32) -> &mut T {
        self.entries.edit(index)
    }

    #[inline(always)]
    pub(super) fn get(&self, index: u32) -> Option<&T> {
        self.entries.get(index)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, index: u32, burst: &mut Burst) {
        self.entries.prefetch(index, burst);
    }

    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> {
        self.entries.differences(&other.entries)
    }

    /// How many entries it has had in use at once.
    pub(super) fn end(&self) -> u32 {
        self.end
    }

    pub(super) fn add(&mut self, value: T) -> u32 {
        let index = self.free.checked_sub(1).unwrap_or(self.end);
        self.free = *std::mem::replace(self.entries.edit(index), value).link();
        self.end = self.end.max(index + 1);
        index
    }

    pub(super) fn take(&mut self, index: u32) -> T {
        let entry = self.entries.edit(index);
        let value = std::mem::take(entry);
        *entry.link() = std::mem::replace(&mut self.free, index + 1);
        value
    }
}
