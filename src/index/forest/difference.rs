//! Telling where a forest may differ from a clone, without reading the leaves that they still share.

use std::ops::Range;

use super::Forest;
use super::node::{Link, Node};
use crate::index::Id;

/// Runs of rows, each a tree and indexes in it, in order.
pub type Runs = Vec<(u32, Range<usize>)>;

impl Forest {
    /// Whether no leaf has been written in either since one was cloned from the other.
    pub fn shares_leaves(&self, other: &Self) -> bool {
        self.leaves.differences(&other.leaves).next().is_none()
    }

    /// Whether it has cut-off leaves, and by a sample none of `others` shares a quarter of them.
    pub fn owns_cut<'a>(&self, mut others: impl Iterator<Item = &'a Self>) -> bool {
        let leaves = (0..self.leaves.end()).step_by(self.leaves.end() as usize / 64 + 1);
        let is_cut = |&leaf: &u32| self.leaves.at(leaf).len() > 0 && self.tree_above(Node::of_leaf(leaf)).is_none();
        let cut: Vec<_> = leaves.filter(is_cut).collect();
        let shared = |other| cut.iter().filter(|&&leaf| self.shares_rows(other, leaf)).count();
        !cut.is_empty() && others.all(|other| shared(other) * 4 < cut.len())
    }

    /// Whether at least so many of its leaves, cut off or not, are not shared with `other`.
    pub fn has_own_leaves(&self, other: &Self, count: usize) -> bool {
        let is_own =
            |&leaf: &u32| self.leaves.get(leaf).is_some_and(|rows| rows.len() > 0) && !self.shares_rows(other, leaf);
        self.leaves.differences(&other.leaves).filter(is_own).take(count).count() == count
    }

    fn shares_rows(&self, other: &Self, leaf: u32) -> bool {
        self.leaves.get(leaf).zip(other.leaves.get(leaf)).is_some_and(|(ours, theirs)| ours.shares_rows(theirs))
    }

    /// Some rows of each of two tracked forests, such that the rest are the same ids with the same keys in
    /// the same trees, and include none of the `suspects`.
    pub fn differences(&self, other: &Self, suspects: impl FnOnce() -> Vec<Id>) -> [Runs; 2] {
        let is_moved = |node: Node| self.tree_above(node) != other.tree_above(node);
        let may_differ = |&leaf: &u32| !self.shares_rows(other, leaf) || is_moved(Node::of_leaf(leaf));
        let mut leaves: Vec<_> = self.leaves.differences(&other.leaves).filter(may_differ).collect();
        // A cut takes whole branches, and leaves no mark on their leaves.
        let branches = self.upper.as_ref().map_or(0, |upper| upper.branches.end());
        for branch in (0..branches).filter(|&index| is_moved(Node::of_branch(index))).map(|index| self.branch(index)) {
            leaves.extend((0..branch.len()).filter_map(|slot| branch.child(slot).leaf()));
        }
        leaves.sort_unstable();
        leaves.dedup();
        if leaves.iter().filter_map(|&leaf| self.run_of(leaf)).map(|run| run.1.len()).sum::<usize>() < self.total() {
            leaves.extend(suspects().into_iter().filter_map(|id| self.leaf_of(id)));
            leaves.sort_unstable();
            leaves.dedup();
        }
        [self, other].map(|forest| {
            let mut runs: Runs = leaves.iter().filter_map(|&leaf| forest.run_of(leaf)).collect();
            runs.sort_unstable_by_key(|run| (run.0, run.1.start));
            runs
        })
    }

    /// `None` for a node that is free or cut off.
    fn tree_above(&self, mut node: Node) -> Option<u32> {
        let entries = match node.leaf() {
            Some(leaf) => self.leaves.get(leaf)?.len(),
            None => self.upper.as_ref()?.branches.get(node.index())?.len(),
        };
        loop {
            match (entries > 0).then(|| self.parent(node))? {
                Link::Branch(index) => node = Node::of_branch(index),
                Link::Root(tree) => return Some(tree),
                Link::Cut(_) => return None,
            }
        }
    }

    fn run_of(&self, leaf: u32) -> Option<(u32, Range<usize>)> {
        let (tree, rows) = (self.tree_above(Node::of_leaf(leaf))?, self.leaves.at(leaf));
        let start = self.locate(rows.id(0))?.index;
        Some((tree, start..start + rows.len()))
    }
}
