//! Adding rows, and splitting the nodes that fill up.

use super::node::{Branch, Child, Link, Node, Root};
use super::{BRANCH_CHILDREN, Forest, LEAF_ROWS, Probe};
use crate::index::packed::Packed;
use crate::index::{Id, Key};

/// Rows in a leaf that is built whole. The slack spares the first inserts a split.
const BUILT_ROWS: usize = LEAF_ROWS * 3 / 4;

impl Forest {
    /// Adds a row whose key is the probe's words. Returns its index.
    #[inline]
    pub fn insert(&mut self, tree: u32, id: Id, probe: Probe) -> usize {
        if self.len(tree) == 0 {
            self.plant(tree);
        }
        let spot = self.descend(tree, probe);
        let leaf = self.leaves.edit(spot.leaf);
        leaf.insert(spot.row, id, probe.words);
        let full = leaf.len() >= LEAF_ROWS;
        if self.tracked {
            self.homes.set(id, spot.leaf + 1);
        }
        self.recount(Node::of_leaf(spot.leaf), 1);
        if full {
            // Rows that keep arriving at a leaf's end never fill the half that is left behind.
            let keep = if spot.row + 1 == LEAF_ROWS { LEAF_ROWS * 7 / 8 } else { LEAF_ROWS / 2 };
            self.split_leaf(spot.leaf, keep);
        }
        spot.index
    }

    /// Adds rows, given as `read` gives them, that belong after all of the tree's, in order.
    pub fn append(&mut self, tree: u32, words: &[u64]) {
        let columns = self.width() + 1;
        for words in words.chunks(BUILT_ROWS * columns) {
            let leaf = match self.len(tree).checked_sub(1) {
                None => self.plant(tree),
                Some(last) => {
                    let (left, leaf) = (self.spot_at(tree, last).leaf, self.leaves.add(Packed::default()));
                    let separator = Key::from_slice(&words[1..columns]);
                    self.attach(Node::of_leaf(left), Child { node: Node::of_leaf(leaf), rows: 0, separator });
                    leaf
                }
            };
            self.leaves.edit(leaf).pack(words, columns);
            self.rehome(words, leaf);
            self.recount(Node::of_leaf(leaf), (words.len() / columns) as i32);
        }
    }

    fn plant(&mut self, tree: u32) -> u32 {
        let leaf = self.leaves.add(Packed::default());
        self.leaves.edit(leaf).parent = Link::Root(tree).encode();
        *self.roots.edit(tree) = Root { node: Node::of_leaf(leaf), len: 0 };
        leaf
    }

    /// Moves the rows after the first `keep` to a new leaf just behind.
    pub(super) fn split_leaf(&mut self, leaf: u32, keep: usize) {
        let columns = self.width() + 1;
        let words = self.leaves.at(leaf).unpack();
        let (kept, moved) = words.split_at(keep * columns);
        self.leaves.edit(leaf).pack(kept, columns);
        let new = self.leaves.add(Packed::default());
        self.leaves.edit(new).pack(moved, columns);
        self.rehome(moved, new);
        let (rows, separator) = ((moved.len() / columns) as u32, Key::from_slice(&moved[1..columns]));
        self.attach(Node::of_leaf(leaf), Child { node: Node::of_leaf(new), rows, separator });
    }

    /// Hangs `child` just behind `left`, whose count still includes the child's rows.
    fn attach(&mut self, left: Node, child: Child) {
        let index = match self.parent(left) {
            Link::Branch(index) => index,
            Link::Root(tree) => self.grow(tree, &child.separator),
            Link::Cut(_) => unreachable!("a cut-off node is never split"),
        };
        let branch = self.branches.edit(index);
        let slot = branch.slot_of(left);
        branch.recount(slot, -(child.rows as i32));
        branch.insert(slot + 1, &child);
        let (len, at_end) = (branch.len(), slot + 2 == branch.len());
        self.set_parent(child.node, Link::Branch(index));
        if len == BRANCH_CHILDREN {
            self.split_branch(index, if at_end { len * 3 / 4 } else { len / 2 });
        }
    }

    /// Puts a new branch above the root.
    fn grow(&mut self, tree: u32, any_key: &Key) -> u32 {
        let root = self.root(tree);
        let mut branch = Branch::new(self.width(), Link::Root(tree));
        branch.insert(0, &Child { node: root.node, rows: root.len, separator: any_key.clone() });
        let index = self.branches.add(branch);
        self.set_parent(root.node, Link::Branch(index));
        self.roots.edit(tree).node = Node::of_branch(index);
        index
    }

    fn split_branch(&mut self, index: u32, keep: usize) {
        let new = self.branches.add(Branch::new(self.width(), Link::Branch(0)));
        let separator = self.branches.at(index).get(keep).separator;
        self.move_children(index, keep, new);
        let branch = self.branches.at(new);
        let child = Child { node: Node::of_branch(new), rows: branch.rows_before(branch.len()), separator };
        self.attach(Node::of_branch(index), child);
    }

    /// Moves the children of `from`, from `slot` on, to the end of `to`.
    pub(super) fn move_children(&mut self, from: u32, slot: usize, to: u32) {
        while slot < self.branches.at(from).len() {
            let child = self.branches.edit(from).remove(slot);
            let branch = self.branches.edit(to);
            branch.insert(branch.len(), &child);
            self.set_parent(child.node, Link::Branch(to));
        }
    }
}
