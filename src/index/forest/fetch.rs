//! Fetching rows, and the places of keys, ahead.
//!
//! Each step here starts one cache miss of a chain, so that other chains, or other work, can share the wait.
//! The forest may change between two steps, which then only fetch in vain. But such a place must not go to
//! [`Spot::head_for`].

use std::num::NonZeroU32;

use super::branch::Branch;
use super::node::{Hook, Link, Node};
use super::{Forest, Probe, Spot, Tie};
use crate::index::packed::Packed;
use crate::index::{Burst, Id, WARM_LINES};

/// The table of leaves is the largest.
const WARM_LEAF_LINES: usize = 2 * WARM_LINES;

/// The leaf that an id had when it was looked for. The default is none.
#[derive(Clone, Copy, Default)]
pub struct Leaf(Option<NonZeroU32>);

/// How far the way to a key has been fetched. It ends in three misses: the lowest branch, the leaf's entry,
/// and its rows.
#[derive(Clone, Copy)]
pub struct Place {
    tree: u32,
    pub(super) node: Node,
    /// The key's first words, which nearly always tell the leaf.
    words: [u64; 2],
    len: u8,
}

impl Spot {
    /// Spares the row's move a search. The place must be of the spot's forest, which has not changed since.
    #[inline(always)]
    pub fn head_for(&mut self, place: Place) {
        self.next = if place.tree == self.tree { place.node } else { Node::NONE };
    }
}

/// The way from an id to its row, in the order of the steps.
impl Forest {
    /// Where the id's home is kept.
    #[inline(always)]
    pub fn prefetch_block(&self, id: Id, burst: &mut Burst) {
        self.upper.iter().for_each(|upper| upper.homes.prefetch_block(id, burst));
    }

    #[inline(always)]
    pub fn prefetch_home(&self, id: Id, burst: &mut Burst) {
        self.upper.iter().for_each(|upper| upper.homes.prefetch(id, burst));
    }

    #[inline(always)]
    fn entry(&self, leaf: Leaf) -> Option<&Packed> {
        self.leaves.get(leaf.0?.get() - 1)
    }

    #[inline(always)]
    fn branch_above(&self, hook: Hook) -> Option<&Branch> {
        let Link::Branch(index) = hook.link else { return None };
        self.upper.as_ref()?.branches.get(index)
    }

    /// Its leaf's entry.
    #[inline(always)]
    pub fn prefetch_leaf(&self, id: Id, burst: &mut Burst) -> Leaf {
        let leaf = Leaf(self.upper.as_ref().and_then(|upper| NonZeroU32::new(upper.homes.value(id))));
        self.entry(leaf).into_iter().for_each(|entry| burst.item(entry));
        leaf
    }

    #[inline(always)]
    pub fn prefetch_rows(&self, leaf: Leaf, burst: &mut Burst) {
        if let Some(entry) = self.entry(leaf) {
            burst.run(entry.lines());
            burst.came_from(entry, WARM_LEAF_LINES);
        }
    }

    /// The entry of the branch above.
    #[inline(always)]
    pub fn prefetch_parent(&self, leaf: Leaf, burst: &mut Burst) {
        let parent = self.entry(leaf).and_then(|entry| self.branch_above(Hook::of_leaf(entry)));
        parent.into_iter().for_each(|parent| burst.item(parent));
    }

    /// The counts above it. In one of many small trees the root is cold too, and the search for a new place will read it.
    #[inline(always)]
    pub fn prefetch_counts(&self, leaf: Leaf, burst: &mut Burst) {
        let Some(hook) = self.entry(leaf).map(Hook::of_leaf) else { return };
        let Some((upper, parent)) = self.upper.as_ref().zip(self.branch_above(hook)) else { return };
        parent.prefetch_counts(hook.slot, burst);
        let top = self.branch_above(Hook::of_branch(parent)).unwrap_or(parent);
        if let Link::Root(tree @ 1..) = Hook::of_branch(top).link {
            upper.roots.prefetch(tree, burst);
            if !top.is_lowest {
                top.search_lines(self.width(), |lines| burst.run(lines));
            }
        }
    }
}

/// The way to a key's place.
impl Forest {
    /// The first step.
    #[inline(never)]
    pub fn approach(&self, tree: u32, words: &[u64], burst: &mut Burst) -> Place {
        let probe = Probe { words, tie: Tie::Last };
        let probe = if words.len() == self.width() { self.simplify(probe) } else { probe };
        let mut node = self.root(tree).node;
        while node.is_branch() {
            let branch = self.branch(node.index());
            if branch.is_lowest {
                branch.search_lines(probe.words.len(), |lines| burst.run(lines));
                burst.came_from(branch, WARM_LINES);
                break;
            }
            node = branch.child(branch.likely_slot(probe.words));
        }
        let len = probe.words.len().min(2);
        Place { tree, node, words: [probe.words[0], probe.words[len - 1]], len: len as u8 }
    }

    /// The second.
    #[inline(always)]
    pub fn choose_leaf(&self, place: &mut Place, burst: &mut Burst) {
        let Some(upper) = self.upper.as_ref().filter(|_| place.node.is_branch()) else { return };
        let Some(branch) = upper.branches.get(place.node.index()).filter(|branch| branch.is_lowest) else { return };
        let words = &place.words[..usize::from(place.len).min(self.width())];
        place.node = branch.child(branch.likely_slot(words));
        self.leaves.prefetch(place.node.index(), burst);
    }

    /// The third.
    #[inline(always)]
    pub fn fetch_leaf(&self, place: Place, burst: &mut Burst) {
        if let Some(leaf) = place.node.known_leaf().and_then(|leaf| self.leaves.get(leaf)) {
            burst.run(leaf.lines());
            burst.came_from(leaf, WARM_LEAF_LINES);
        }
    }
}
