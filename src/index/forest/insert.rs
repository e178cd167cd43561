//! Adding rows, and splitting the nodes that fill up.

use super::branch::{Branch, Child};
use super::node::{Hook, Link, Node, Root};
use super::{BRANCH_CHILDREN, Forest, LEAF_ROWS, Probe, Spot, Tie};
use crate::index::packed::Packed;
use crate::index::{Id, Key, prefetch};

/// Rows in a leaf that is built whole. The slack spares the first inserts a split.
const BUILT_ROWS: usize = LEAF_ROWS * 3 / 4;

impl Forest {
    /// Adds a row whose key is the probe's words. Returns its index.
    #[inline(never)]
    pub fn insert(&mut self, tree: u32, id: Id, probe: Probe) -> usize {
        // The usual key, one field and a time, is compiled apart so that the loops over columns unroll.
        match <&[u64; 2]>::try_from(probe.words) {
            Ok(words) => self.add_row(tree, id, Probe { words, ..probe }),
            Err(_) => self.add_row(tree, id, probe),
        }
    }

    #[inline(always)]
    fn add_row(&mut self, tree: u32, id: Id, probe: Probe) -> usize {
        if self.len(tree) == 0 {
            self.plant(tree);
        }
        let leaf = self.descend(tree, probe);
        let rows = self.leaves.at(leaf);
        rows.prefetch();
        let before = self.recount_from(Hook::of_leaf(rows), 1);
        if self.tracked {
            self.homes.set(id, leaf + 1);
        }
        let (row, is_full) = self.put_in(leaf, id, probe);
        if is_full {
            self.split_full(leaf, row);
        }
        before + row
    }

    /// Moves `id`'s row from `spot` to `probe` in the same tree of a tracked forest. Returns its new index.
    #[inline(always)]
    pub fn relocate_row(&mut self, spot: Spot, id: Id, probe: Probe) -> usize {
        // As in `insert`, but as two functions, which keeps the usual one compact.
        #[inline(never)]
        fn usual(forest: &mut Forest, spot: Spot, id: Id, words: &[u64; 2], tie: Tie) -> usize {
            forest.move_row(spot, id, Probe { words, tie })
        }
        #[inline(never)]
        fn any(forest: &mut Forest, spot: Spot, id: Id, probe: Probe) -> usize {
            forest.move_row(spot, id, probe)
        }
        match probe.words.try_into() {
            Ok(words) => usual(self, spot, id, words, probe.tie),
            Err(_) => any(self, spot, id, probe),
        }
    }

    #[inline(always)]
    fn move_row(&mut self, spot: Spot, id: Id, probe: Probe) -> usize {
        // The new leaf's entry, and then its rows, are on their way into the cache while other work is done.
        let leaf = self.descend(spot.tree, probe);
        prefetch(self.leaves.at(leaf));
        let (is_thin, from) = self.take_out(spot);
        let mut before = spot.index - spot.row;
        if leaf != spot.leaf {
            self.homes.update(id, leaf + 1);
            let rows = self.leaves.at(leaf);
            rows.prefetch();
            before = self.transfer(from, Hook::of_leaf(rows));
        }
        let (row, is_full) = self.put_in(leaf, id, probe);
        if is_full {
            self.split_full(leaf, row);
        }
        if is_thin && leaf != spot.leaf {
            self.rebalance(Node::of_leaf(spot.leaf));
        }
        before + row
    }

    /// Adds a row without counting it. Returns its place, and whether the leaf is now full.
    #[inline(always)]
    fn put_in(&mut self, leaf: u32, id: Id, probe: Probe) -> (usize, bool) {
        let rows = self.leaves.edit(leaf);
        let row = probe.row_in(rows);
        rows.insert(row, id, probe.words);
        (row, rows.len() >= LEAF_ROWS)
    }

    #[inline(never)]
    fn split_full(&mut self, leaf: u32, new_row: usize) {
        let rows = self.leaves.at(leaf);
        let ties = |row: usize| row < LEAF_ROWS && rows.word(row, 0) == rows.word(new_row, 0);
        let keep = if new_row + 1 == LEAF_ROWS {
            // Rows that keep arriving at a leaf's end never fill the part that is left behind.
            LEAF_ROWS * 7 / 8
        } else if new_row >= LEAF_ROWS / 4 && ties(new_row - LEAF_ROWS / 8) && !ties(new_row + 1) {
            // A long tie grows at its end, which then is the end of a leaf too.
            new_row + 1
        } else {
            LEAF_ROWS / 2
        };
        self.split_leaf(leaf, keep);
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
