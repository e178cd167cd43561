//! Adding rows, and splitting the nodes that fill up.

use super::branch::{Branch, Child};
use super::node::{Link, Node, Root};
use super::{BRANCH_CHILDREN, Forest, LEAF_ROWS, Probe, Spot, Tie};
use crate::index::packed::Packed;
use crate::index::{Id, Key};

/// Rows in a leaf that is built whole. The slack spares the first inserts a split.
const BUILT_ROWS: usize = LEAF_ROWS * 3 / 4;

impl Forest {
    /// Adds a row whose key is the probe's words. Returns its index.
    #[inline(never)]
    pub fn insert(&mut self, tree: u32, id: Id, probe: Probe) -> usize {
        if self.len(tree) == 0 {
            self.plant(tree);
        }
        let is_latest = self.note_key(probe.words);
        let (leaf, before) = self.enter(tree, probe, is_latest);
        self.leaves.at(leaf).prefetch();
        self.recount_tree(tree, 1);
        if let Some(homes) = self.homes_mut() {
            homes.set(id, leaf + 1);
        }
        before + self.put_in(leaf, id, probe, is_latest)
    }

    /// Gives a row a key that leaves it in its place: one whose first two words, which no other row has, stay.
    pub fn overwrite(&mut self, spot: Spot, words: &[u64]) {
        // The key of a leaf's first or last row could cross a separator.
        let rows = self.leaves.edit(spot.leaf);
        if !((1..rows.len() - 1).contains(&spot.row) && rows.overwrite(spot.row, words)) {
            let id = self.id(spot);
            self.remove(spot);
            self.insert(spot.tree, id, Probe { words, tie: Tie::First });
        }
    }

    /// Moves `id`'s row from `spot` to `probe` in the same tree of a tracked forest. Returns its new index.
    #[inline(never)]
    pub fn relocate_row(&mut self, spot: Spot, id: Id, probe: Probe) -> usize {
        let (is_latest, (is_thin, from)) = (self.note_key(probe.words), self.take_out(spot));
        self.recount_branches(from, -1);
        let (leaf, before) = self.enter(spot.tree, probe, is_latest);
        if let Some(homes) = self.homes_mut().filter(|_| leaf != spot.leaf) {
            homes.update(id, leaf + 1);
        }
        let row = self.put_in(leaf, id, probe, is_latest);
        if is_thin && leaf != spot.leaf {
            self.rebalance(Node::of_leaf(spot.leaf));
        }
        before + row
    }

    /// Whether the key's second word is above all so far, as a new time is. Its first word then places it.
    #[inline(always)]
    fn note_key(&mut self, key: &[u64]) -> bool {
        let is_latest = key.get(1).is_some_and(|&word| word > self.latest);
        if is_latest {
            self.latest = key[1];
        }
        is_latest
    }

    /// Goes down to the leaf in which `probe` lies, and counts one more row in the branches on the way.
    /// Returns that leaf, and the rows before it.
    #[inline(always)]
    fn enter(&mut self, tree: u32, probe: Probe, is_latest: bool) -> (u32, usize) {
        let (mut node, mut before) = (self.root(tree).node, 0);
        while node.is_branch() {
            let slot = (!is_latest).then(|| self.choose_child(self.branch(node.index()), probe));
            let branch = self.branch_mut(node.index());
            let (child, rows) = branch.enter(slot.unwrap_or_else(|| branch.last_up_to(probe.words[0])));
            (node, before) = (child, before + rows as usize);
        }
        (node.index(), before)
    }

    /// Adds a row that has been counted. Returns its place in the leaf, which may then have been split.
    #[inline(always)]
    fn put_in(&mut self, leaf: u32, id: Id, probe: Probe, is_latest: bool) -> usize {
        let rows = self.leaves.edit(leaf);
        let row = if is_latest { rows.rows_up_to(probe.words[0]) } else { probe.row_in(rows) };
        rows.insert(row, id, probe.words);
        if rows.len() >= LEAF_ROWS {
            self.split_full(leaf, row);
        }
        row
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
                    self.upper_mut();
                    let (left, leaf) = (self.spot_at(tree, last).leaf, self.leaves.add(Packed::default()));
                    let separator = Key::from_slice(&words[1..columns]);
                    self.attach(Node::of_leaf(left), Child { node: Node::of_leaf(leaf), rows: 0, separator });
                    leaf
                }
            };
            self.leaves.edit(leaf).pack(words, columns);
            words.chunks(columns).for_each(|row| _ = self.note_key(&row[1..]));
            self.rehome(words, leaf);
            self.recount(Node::of_leaf(leaf), (words.len() / columns) as i32);
        }
    }

    fn plant(&mut self, tree: u32) -> u32 {
        if tree != 0 {
            self.upper_mut();
        }
        let leaf = self.leaves.add(Packed::default());
        self.leaves.edit(leaf).parent = Link::Root(tree).encode();
        if let Some(upper) = &mut self.upper {
            *upper.roots.edit(tree) = Root { node: Node::of_leaf(leaf), len: 0 };
        }
        leaf
    }

    /// Moves the rows after the first `keep` to a new leaf just behind.
    pub(super) fn split_leaf(&mut self, leaf: u32, keep: usize) {
        self.upper_mut();
        let columns = self.width() + 1;
        let kept = self.leaves.edit(leaf);
        let moved = kept.split_off(keep);
        // With only a few rows gone, no column is likely to have become narrower.
        if keep < BUILT_ROWS {
            kept.pack(&kept.unpack(), columns);
        }
        let new = self.leaves.add(Packed::default());
        self.leaves.edit(new).pack(&moved, columns);
        self.rehome(&moved, new);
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
        let branch = self.branch_mut(index);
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
        let index = self.upper_mut().branches.add(branch);
        self.adopt(index, 0);
        self.upper_mut().roots.edit(tree).node = Node::of_branch(index);
        index
    }

    fn split_branch(&mut self, index: u32, keep: usize) {
        let branch = Branch::new(self.width(), Link::Branch(0));
        let new = self.upper_mut().branches.add(branch);
        let separator = self.branch(index).get(keep).separator;
        self.move_children(index, keep, new);
        let branch = self.branch(new);
        let child = Child { node: Node::of_branch(new), rows: branch.rows_before(branch.len()), separator };
        self.attach(Node::of_branch(index), child);
    }

    /// Moves the children of `from`, from `slot` on, to the end of `to`.
    pub(super) fn move_children(&mut self, from: u32, slot: usize, to: u32) {
        let first = self.branch(to).len();
        while slot < self.branch(from).len() {
            let child = self.branch_mut(from).remove(slot);
            let branch = self.branch_mut(to);
            branch.insert(branch.len(), &child);
        }
        self.adopt(to, first);
    }
}
