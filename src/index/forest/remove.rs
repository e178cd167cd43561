//! Removing rows, one at a time or a whole tail at once, and merging the nodes that thin out.

use super::branch::Child;
use super::node::{Hook, Link, Node, Root};
use super::{BRANCH_CHILDREN, Forest, Spot};
use crate::index::{discard, trickle};

impl Forest {
    /// A node that is less than a third full joins a neighbour, if an eighth is then still free and no
    /// long tie loses the start of its leaf.
    #[inline(always)]
    fn limits(&self, node: Node) -> (usize, usize) {
        let room = if node.is_branch() { BRANCH_CHILDREN + 1 } else { self.leaf_rows() };
        (room / 3, room * 7 / 8)
    }

    pub fn remove(&mut self, spot: Spot) {
        let id = self.id(spot);
        if let Some(homes) = self.homes_mut() {
            homes.set(id, 0);
        }
        trickle::release();
        let (is_thin, hook) = self.take_out(spot);
        self.recount_branches(hook, -1);
        self.recount_tree(spot.tree, -1);
        if is_thin && !self.reset_if_empty() {
            self.rebalance(Node::of_leaf(spot.leaf));
        }
    }

    /// Removes a row without counting that. Returns whether its leaf is now thin, and where that hangs.
    #[inline(always)]
    pub(super) fn take_out(&mut self, spot: Spot) -> (bool, Hook) {
        let (thin, leaf) = (self.limits(Node::of_leaf(spot.leaf)).0, self.leaves.edit(spot.leaf));
        leaf.remove(spot.row);
        (leaf.len() < thin, Hook::of_leaf(leaf))
    }

    /// Returns whether it was.
    fn reset_if_empty(&mut self) -> bool {
        let is_empty = self.rows == 0 && !self.needs_sweep();
        if is_empty {
            // The slabs are still as long as they ever were.
            discard(self.leaves.end() as usize, std::mem::replace(self, self.blank()));
        }
        is_empty
    }

    fn entries(&self, node: Node) -> usize {
        match node.leaf() {
            Some(leaf) => self.leaves.at(leaf).len(),
            None => self.branch(node.index()).len(),
        }
    }

    fn free(&mut self, node: Node) {
        match node.leaf() {
            Some(leaf) => drop(self.leaves.take(leaf)),
            None => drop(self.upper_mut().branches.take(node.index())),
        }
    }

    /// Drops or merges `node` if it is thin, and then its ancestors in turn. Returns whether it did.
    pub(super) fn rebalance(&mut self, first: Node) -> bool {
        let mut node = first;
        while let Link::Branch(parent) = self.parent(node) {
            let (entries, branch) = (self.entries(node), self.branch(parent));
            let (slot, (thin, merged)) = (self.slot(node), self.limits(node));
            let fits = |other: usize| {
                other < branch.len()
                    && !branch.opens_long_tie(slot.max(other))
                    && entries + self.entries(branch.child(other)) <= merged
            };
            if entries == 0 {
                self.branch_mut(parent).remove(slot);
                self.adopt(parent, slot);
                self.free(node);
            } else if entries < thin && slot > 0 && fits(slot - 1) {
                self.merge(parent, slot - 1);
            } else if entries < thin && fits(slot + 1) {
                self.merge(parent, slot);
            } else {
                return node != first;
            }
            node = Node::of_branch(parent);
        }
        if let Link::Root(tree) = self.parent(node) {
            self.lower_root(tree);
        }
        node != first
    }

    /// Moves everything in the child behind `slot` into the child at `slot`.
    fn merge(&mut self, parent: u32, slot: usize) {
        let branch = self.branch_mut(parent);
        let (left, right) = (branch.child(slot), branch.remove(slot + 1));
        branch.recount(slot, right.rows as i32);
        self.adopt(parent, slot + 1);
        if let Some(leaf) = left.leaf() {
            let (moved, mut words) = (self.leaves.at(right.node.index()).unpack(), self.leaves.at(leaf).unpack());
            words.extend_from_slice(&moved);
            let columns = self.width() + 1;
            self.leaves.edit(leaf).pack(&words, columns);
            self.rehome(&moved, leaf);
        } else {
            // The first child's own separator was unused, and may be stale.
            let from = self.branch_mut(right.node.index());
            let first = Child { separator: right.separator, ..from.remove(0) };
            from.insert(0, &first);
            self.move_children(right.node.index(), 0, left.index());
        }
        self.free(right.node);
    }

    /// Removes a root that is empty or has one child.
    fn lower_root(&mut self, tree: u32) {
        let mut node = self.root(tree).node;
        while node.leaf().is_none() && self.entries(node) == 1 {
            node = self.upper_mut().branches.take(node.index()).child(0);
            self.hang(node, Link::Root(tree), 0);
            self.upper_mut().roots.edit(tree).node = node;
        }
        if self.entries(node) == 0 {
            self.free(node);
            *self.upper_mut().roots.edit(tree) = Root::default();
        }
    }

    /// Cuts a tree to its first `keep` rows in logarithmic time, leaving the rest to `sweep`.
    pub fn truncate(&mut self, tree: u32, keep: usize) {
        let root = self.root(tree);
        if keep >= root.len as usize {
            return;
        }
        if self.upper.is_none() {
            self.leaves.edit(0).split_off(keep);
            self.rows = keep as u32;
            self.reset_if_empty();
            return;
        }
        if keep == 0 {
            self.rows -= root.len;
            *self.upper_mut().roots.edit(tree) = Root::default();
            return self.push_cut(root.node);
        }
        let last = self.spot_at(tree, keep - 1);
        if last.row + 1 < self.leaves.at(last.leaf).len() {
            self.split_leaf(last.leaf, last.row + 1);
        }
        let mut node = Node::of_leaf(last.leaf);
        while let Link::Branch(index) = self.parent(node) {
            let slot = self.slot(node);
            for behind in (slot + 1..self.branch(index).len()).rev() {
                let child = self.branch_mut(index).remove(behind);
                self.recount(Node::of_branch(index), -(child.rows as i32));
                self.push_cut(child.node);
            }
            node = Node::of_branch(index);
        }
        self.lower_root(tree);
    }

    fn push_cut(&mut self, node: Node) {
        let next = std::mem::replace(&mut self.upper_mut().cut, node);
        self.hang(node, Link::Cut(next), 0);
    }

    pub fn needs_sweep(&self) -> bool {
        self.upper.as_ref().is_some_and(|upper| upper.cut != Node::NONE)
    }

    /// Frees one cut-off node.
    pub fn sweep(&mut self) {
        let node = self.upper.as_ref().map_or(Node::NONE, |upper| upper.cut);
        let Some(Link::Cut(next)) = self.needs_sweep().then(|| self.parent(node)) else { return };
        self.upper_mut().cut = next;
        if let Some(leaf) = node.leaf() {
            let (rows, homes) = (self.leaves.take(leaf), &mut self.upper_mut().homes);
            let ids = (0..rows.len()).map(|row| rows.id(row));
            ids.clone().for_each(|id| homes.fetch(id));
            for id in ids {
                if homes.value(id) == leaf + 1 {
                    homes.set(id, 0);
                }
            }
        } else {
            let branch = self.upper_mut().branches.take(node.index());
            (0..branch.len()).for_each(|slot| self.push_cut(branch.child(slot)));
        }
        self.reset_if_empty();
    }
}
