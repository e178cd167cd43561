//! Counted B+trees, many in one arena.
//!
//! Invariants, which `check` verifies:
//!
//! 1. A tree's rows are in the order of their keys. The caller orders equal keys, through [`Tie`].
//! 2. A tree's leaves are equally deep, and no node in a tree is empty.
//! 3. A branch knows how many rows lie under each child.
//! 4. A child's separator is at least every key before it and at most every key under it. The first
//!    child's is unused. Separators hold no id, so they outlive the row that they came from. A *clean* one
//!    ends in 0, and no key before it has its other words. So a tie on those, such as a score, begins there.
//! 5. Every node links to its parent and knows its slot there, and in a tracked forest every row's id to its leaf. A rank is
//!    therefore a walk up with no comparisons.
//! 6. Nodes that `truncate` cut off lead up to [`Link::Cut`] until `sweep` frees them. Their rows
//!    count as absent, and their ids may already live elsewhere.
//! 7. A forest that has only ever needed leaf 0, in tree 0, has no [`Upper`]. An id is then found by
//!    searching that leaf.
//!
//! Links are indexes, not pointers, so they survive the copying of a shared block.

mod branch;
mod check;
mod difference;
mod fetch;
mod insert;
mod node;
mod remove;
mod search;
#[cfg(test)]
mod tests;

use branch::Branch;
pub use difference::Runs;
pub use fetch::{Leaf, Place};
use node::{Hook, Link, Node, Root, Slab};

use super::packed::Packed;
use super::paged::Paged;
use super::{Column, Id, Names, heap_fields};

/// A leaf splits when it reaches this many rows, or in an untracked forest half as many.
const LEAF_ROWS: usize = 128;
/// A branch splits when it reaches this many children.
const BRANCH_CHILDREN: usize = 63;

#[cfg(test)]
thread_local! {
    /// How many rows this thread has iterated over, by which tests count work.
    pub static ROWS_READ: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
    /// How often it has looked for an id in a forest.
    pub static SEARCHES: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// A place between two rows.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    /// A key, or its first words.
    pub words: &'a [u64],
    pub tie: Tie<'a>,
}

/// Where a probe lies among the rows that match its words.
#[derive(Clone, Copy)]
pub enum Tie<'a> {
    First,
    Last,
    /// Just before the row of this name, or where it would be. Needs a whole key.
    Text(&'a Names, &'a [u8]),
    /// The same for the name of an id, which is then read only if keys tie.
    Name(&'a Names, Id),
}

impl Tie<'_> {
    #[inline(always)]
    fn follows(&self, row: impl FnOnce() -> Id) -> bool {
        match self {
            Self::First => false,
            Self::Last => true,
            Self::Text(names, name) => names.get(row()) < *name,
            Self::Name(names, id) => names.get(row()) < names.get(*id),
        }
    }
}

/// The leaf of an id.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    id: Id,
    leaf: u32,
    rows: &'a Packed,
}

/// Where a row is. Valid until the forest changes.
#[derive(Clone, Copy)]
pub struct Spot {
    pub tree: u32,
    /// How many rows of the tree come before it.
    pub index: usize,
    leaf: u32,
    row: usize,
    /// The leaf of the same tree to which the row will probably move, if fetching ahead has found one.
    next: Node,
}

impl Spot {
    #[inline(always)]
    fn new(tree: u32, index: usize, leaf: u32, row: usize) -> Self {
        Self { tree, index, leaf, row, next: Node::NONE }
    }
}

/// All that leads to the leaves.
#[derive(Clone, Default)]
struct Upper {
    roots: Paged<Root>,
    branches: Slab<Branch>,
    /// Each id's leaf, plus one.
    homes: Column<u32>,
    /// The top of the stack of cut-off nodes, which is threaded through their links.
    cut: Node,
}

heap_fields!(Upper: roots, branches, homes);

#[derive(Clone)]
pub struct Forest {
    leaves: Slab<Packed>,
    upper: Option<Box<Upper>>,
    /// In all trees together.
    rows: u32,
    /// At least the last word of every key that it has held.
    latest: u64,
    width: u8,
    tracked: bool,
}

heap_fields!(Forest: leaves, upper);

impl Forest {
    /// A forest with keys of `width` words, in which an id stands at most once and can be located.
    pub fn tracked(width: usize) -> Self {
        Self { leaves: Slab::default(), upper: None, rows: 0, latest: 0, width: width as u8, tracked: true }
    }

    /// A forest of keys alone.
    pub fn untracked(width: usize) -> Self {
        Self { tracked: false, ..Self::tracked(width) }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        usize::from(self.width)
    }

    #[inline(always)]
    pub fn len(&self, tree: u32) -> usize {
        self.root(tree).len as usize
    }

    /// Untracked keys pack badly, and a leaf is fetched whole.
    #[inline(always)]
    fn leaf_rows(&self) -> usize {
        LEAF_ROWS >> u8::from(!self.tracked)
    }

    /// A probe for the same place that may have a word less. A last word above all so far, as a new time
    /// is, only says to go behind the rows that match the others.
    #[inline(always)]
    fn simplify<'a>(&self, probe: Probe<'a>) -> Probe<'a> {
        match probe.words {
            [words @ .., last] if !words.is_empty() && *last > self.latest => Probe { words, tie: Tie::Last },
            _ => probe,
        }
    }

    /// The rows of all trees.
    pub fn total(&self) -> usize {
        self.rows as usize
    }

    /// One past the highest tree that can have rows.
    pub fn trees_end(&self) -> u32 {
        self.upper.as_ref().map_or(1, |upper| upper.roots.end())
    }

    #[inline(always)]
    fn root(&self, tree: u32) -> Root {
        match &self.upper {
            Some(upper) => upper.roots.get(tree).copied().unwrap_or_default(),
            None if tree == 0 && self.leaves.end() > 0 => Root { node: Node::of_leaf(0), len: self.rows },
            None => Root::default(),
        }
    }

    #[inline(always)]
    fn branch(&self, index: u32) -> &Branch {
        self.upper.as_ref().expect("a forest with branches").branches.at(index)
    }

    #[inline(always)]
    fn branch_mut(&mut self, index: u32) -> &mut Branch {
        self.upper.as_mut().expect("a forest with branches").branches.edit(index)
    }

    /// Builds it if need be, from a leaf whose rows are all counted.
    fn upper_mut(&mut self) -> &mut Upper {
        if self.upper.is_none() {
            let root = self.root(0);
            *self.upper.insert(Box::default()).roots.edit(0) = root;
            self.rehome(&self.leaves.at(0).unpack(), 0);
        }
        self.upper.as_mut().expect("just built")
    }

    /// The column from ids to leaves, if the forest keeps one.
    #[inline(always)]
    fn homes_mut(&mut self) -> Option<&mut Column<u32>> {
        self.upper.as_mut().filter(|_| self.tracked).map(|upper| &mut upper.homes)
    }

    /// An empty one of the same kind.
    pub fn blank(&self) -> Self {
        Self { tracked: self.tracked, ..Self::tracked(self.width()) }
    }

    #[inline(always)]
    fn hook(&self, node: Node) -> Hook {
        match node.leaf() {
            Some(leaf) => Hook::of_leaf(self.leaves.at(leaf)),
            None => Hook::of_branch(self.branch(node.index())),
        }
    }

    #[inline(always)]
    fn parent(&self, node: Node) -> Link {
        self.hook(node).link
    }

    /// Which child of its parent the node is.
    fn slot(&self, node: Node) -> usize {
        self.hook(node).slot
    }

    fn hang(&mut self, node: Node, link: Link, slot: usize) {
        let (parent, own_slot) = match node.leaf() {
            Some(leaf) => {
                let leaf = self.leaves.edit(leaf);
                (&mut leaf.parent, &mut leaf.slot)
            }
            None => {
                let branch = self.branch_mut(node.index());
                (&mut branch.parent, &mut branch.slot)
            }
        };
        (*parent, *own_slot) = (link.encode(), slot as u8);
    }

    /// Links a branch's children to it, from `slot` on, after they have moved.
    fn adopt(&mut self, index: u32, slot: usize) {
        for slot in slot..self.branch(index).len() {
            self.hang(self.branch(index).child(slot), Link::Branch(index), slot);
        }
    }

    /// Adds `change` to the row count of everything above `node`.
    fn recount(&mut self, node: Node, change: i32) {
        if let Link::Root(tree) = self.recount_branches(self.hook(node), change) {
            self.recount_tree(tree, change);
        }
    }

    /// Adds `change` to the row count of the branches from `hook` up. Returns what they hang from.
    #[inline(always)]
    fn recount_branches(&mut self, mut hook: Hook, change: i32) -> Link {
        while let Link::Branch(index) = hook.link {
            let branch = self.branch_mut(index);
            branch.recount(hook.slot, change);
            hook = Hook::of_branch(branch);
        }
        hook.link
    }

    #[inline(always)]
    fn recount_tree(&mut self, tree: u32, change: i32) {
        if let Some(upper) = &mut self.upper {
            let root = upper.roots.edit(tree);
            root.len = root.len.wrapping_add_signed(change);
        }
        self.rows = self.rows.wrapping_add_signed(change);
    }

    /// Points the ids of unpacked rows at `leaf`.
    fn rehome(&mut self, words: &[u64], leaf: u32) {
        let ids = words.iter().step_by(self.width() + 1).map(|&id| id as Id);
        if let Some(homes) = self.homes_mut() {
            ids.clone().for_each(|id| homes.fetch(id));
            ids.for_each(|id| _ = homes.set(id, leaf + 1));
        }
    }
}
