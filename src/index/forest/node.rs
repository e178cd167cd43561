//! Branches, the links between nodes, and the slabs that hold them.

use super::BRANCH_CHILDREN;
use crate::index::packed::Packed;
use crate::index::paged::Paged;
use crate::index::{Heap, Shared, heap_fields, prefetch};

/// A leaf or a branch: its index plus one, shifted past a bit that is set for a branch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Node(u32);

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
    pub(super) fn leaf(self) -> Option<u32> {
        (self.0 & 1 == 0).then(|| self.index())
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

#[derive(Clone, Copy, Default)]
pub(super) struct Root {
    pub(super) node: Node,
    pub(super) len: u32,
}

impl Heap for Root {
    const FLAT: bool = true;
}

#[derive(Clone, Default)]
pub(super) struct Branch {
    /// The children, then for each the number of rows under it and under those before it. Running
    /// totals make a rank one read; the price is a short vector add on a write.
    links: Shared<u32>,
    /// Separators by column: every child's first word, then every child's second, and so on.
    /// Apart from the counts, which every write changes, so that a snapshot keeps sharing them.
    keys: Shared<u64>,
    pub(super) parent: u32,
    pub(super) slot: u8,
    len: u8,
}

heap_fields!(Branch: links, keys);

/// A child taken out of a branch, or about to go into one.
pub(super) struct Child {
    pub(super) node: Node,
    pub(super) rows: u32,
    pub(super) separator: crate::index::Key,
}

impl Branch {
    pub(super) fn new(width: usize, parent: Link) -> Self {
        let mut branch = Self { parent: parent.encode(), ..Self::default() };
        branch.links.resize(2 * BRANCH_CHILDREN);
        branch.keys.resize(width * BRANCH_CHILDREN);
        branch
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(super) fn child(&self, slot: usize) -> Node {
        Node(self.links[slot])
    }

    #[inline(always)]
    pub(super) fn totals(&self) -> &[u32] {
        &self.links[BRANCH_CHILDREN..][..self.len()]
    }

    /// The rows under the children before `slot`.
    #[inline(always)]
    pub(super) fn rows_before(&self, slot: usize) -> u32 {
        if slot == 0 { 0 } else { self.links[BRANCH_CHILDREN + slot - 1] }
    }

    /// One word of every separator.
    #[inline(always)]
    pub(super) fn column(&self, word: usize) -> &[u64] {
        &self.keys[word * BRANCH_CHILDREN..][..self.len()]
    }

    #[inline(always)]
    pub(super) fn prefetch_links(&self) {
        for at in (0..2 * BRANCH_CHILDREN).step_by(16) {
            prefetch(self.links.as_ptr().wrapping_add(at));
        }
    }

    /// Fetches what a search by key reads first.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        (0..self.len()).step_by(8).for_each(|slot| prefetch(self.keys.as_ptr().wrapping_add(slot)));
        self.prefetch_links();
    }

    #[inline(always)]
    pub(super) fn recount(&mut self, slot: usize, change: i32) {
        // Whole runs of sixteen and a mask compile to a few vector instructions. Totals past the last
        // child mean nothing.
        const FROM: [u32; 128] = {
            let (mut masks, mut at) = ([0; 128], 64);
            while at < 128 {
                masks[at] = u32::MAX;
                at += 1;
            }
            masks
        };
        let runs = (slot + 1) / 16..=self.len() / 16;
        let totals = self.links.edit()[BRANCH_CHILDREN - 1..][..64].as_chunks_mut::<16>().0;
        let masks = FROM[63 - slot..][..64].as_chunks::<16>().0;
        for (totals, masks) in totals[runs.clone()].iter_mut().zip(&masks[runs]) {
            *totals = std::array::from_fn(|at| totals[at].wrapping_add(change as u32 & masks[at]));
        }
    }

    pub(super) fn get(&self, slot: usize) -> Child {
        Child {
            node: self.child(slot),
            rows: self.rows_before(slot + 1) - self.rows_before(slot),
            separator: self.keys.iter().skip(slot).step_by(BRANCH_CHILDREN).copied().collect(),
        }
    }

    pub(super) fn insert(&mut self, slot: usize, child: &Child) {
        fn put<T: Copy>(column: &mut [T], slot: usize, len: usize, value: T) {
            column.copy_within(slot..len, slot + 1);
            column[slot] = value;
        }
        let (len, before) = (self.len(), self.rows_before(slot));
        let (children, totals) = self.links.edit().split_at_mut(BRANCH_CHILDREN);
        put(children, slot, len, child.node.0);
        put(totals, slot, len, before);
        for (column, &word) in self.keys.edit().chunks_mut(BRANCH_CHILDREN).zip(&child.separator) {
            put(column, slot, len, word);
        }
        self.len += 1;
        self.recount(slot, child.rows as i32);
    }

    pub(super) fn remove(&mut self, slot: usize) -> Child {
        let (child, len) = (self.get(slot), self.len());
        self.recount(slot, -(child.rows as i32));
        for column in self.links.edit().chunks_mut(BRANCH_CHILDREN) {
            column.copy_within(slot + 1..len, slot);
        }
        for column in self.keys.edit().chunks_mut(BRANCH_CHILDREN) {
            column.copy_within(slot + 1..len, slot);
        }
        self.len -= 1;
        child
    }
}

/// A node whose parent link, while its entry is free, threads the free list.
pub(super) trait Entry: Clone + Default {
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
