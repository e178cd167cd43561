//! Adding rows, and splitting the nodes that fill up.

use super::node::{Branch, Child, Hook, Link, Node, Root};
use super::{BRANCH_CHILDREN, Forest, LEAF_ROWS, Probe, Spot};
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
        let leaf = self.descend(tree, probe);
        let (row, is_full, hook) = self.put_in(leaf, id, probe);
        let before = self.recount_from(hook, 1);
        if is_full {
            self.split_full(leaf, row);
        }
        before + row
    }

    /// Moves `id`'s row from `spot` to `probe` in the same tree. Returns its new index.
    #[inline]
    pub fn relocate_row(&mut self, spot: Spot, id: Id, probe: Probe) -> usize {
        // Found first, so that the new leaf is on its way into the cache while the row leaves the old.
        let leaf = self.descend(spot.tree, probe);
        if leaf == spot.leaf {
            let rows = self.leaves.edit(leaf);
            rows.remove(spot.row);
            let row = probe.row_in(rows);
            rows.insert(row, id, probe.words);
            return spot.index - spot.row + row;
        }
        let (is_thin, from) = self.take_out(spot);
        let (row, is_full, to) = self.put_in(leaf, id, probe);
        let before = self.transfer(from, to);
        if is_full {
            self.split_full(leaf, row);
        }
        if is_thin {
            self.rebalance(Node::of_leaf(spot.leaf));
        }
        before + row
    }

    /// Adds a row without counting it. Returns its place, whether the leaf is now full, and where that hangs.
    #[inline]
    fn put_in(&mut self, leaf: u32, id: Id, probe: Probe) -> (usize, bool, Hook) {
        if self.tracked {
            self.homes.set(id, leaf + 1);
        }
        let rows = self.leaves.edit(leaf);
        let row = probe.row_in(rows);
        rows.insert(row, id, probe.words);
        (row, rows.len() >= LEAF_ROWS, Hook::of_leaf(rows))
    }

    fn split_full(&mut self, leaf: u32, new_row: usize) {
        // Rows that keep arriving at a leaf's end never fill the half that is left behind.
        self.split_leaf(leaf, if new_row + 1 == LEAF_ROWS { LEAF_ROWS * 7 / 8 } else { LEAF_ROWS / 2 });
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
        let slot = self.slot(left);
        let branch = self.branches.edit(index);
        branch.recount(slot, -(child.rows as i32));
        branch.insert(slot + 1, &child);
        let (len, at_end) = (branch.len(), slot + 2 == branch.len());
        self.adopt(index, slot + 1);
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
        self.adopt(index, 0);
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
        let first = self.branches.at(to).len();
        while slot < self.branches.at(from).len() {
            let child = self.branches.edit(from).remove(slot);
            let branch = self.branches.edit(to);
            branch.insert(branch.len(), &child);
        }
        self.adopt(to, first);
    }
}
