//! Adding rows, and splitting the nodes that fill up.

use super::branch::{Branch, Child, Separator};
use super::node::{Hook, Link, Node, Root};
use super::{BRANCH_CHILDREN, Forest, Probe, Spot, Tie};
use crate::index::packed::Packed;
use crate::index::{Id, trickle};

impl Forest {
    /// Rows in a leaf that is built whole. The slack spares the first inserts a split.
    fn built_rows(&self) -> usize {
        self.leaf_rows() * 3 / 4
    }

    /// Adds a row whose key is the probe's words.
    #[inline(never)]
    pub fn insert(&mut self, tree: u32, id: Id, probe: Probe) -> Spot {
        if self.len(tree) == 0 {
            self.plant(tree);
        }
        self.recount_tree(tree, 1);
        let place = self.enter_from_root(tree, self.simplify(probe));
        self.put_in(tree, place, id, probe, None)
    }

    /// Moves `id`'s row from `spot` to `probe` in the same tree of a tracked forest.
    #[inline(never)]
    pub fn relocate_row(&mut self, spot: Spot, id: Id, probe: Probe) -> Spot {
        let rows = self.leaves.at(spot.leaf);
        if rows.surrounds(probe.words[0]) && rows.admits(id, probe.words) {
            return self.move_in_leaf(spot, id, probe);
        }
        let ((is_thin, from), simple) = (self.take_out(spot), self.simplify(probe));
        let place = self.cross_to_next(spot, from, simple).unwrap_or_else(|| {
            self.recount_branches(from, -1);
            self.enter_from_root(spot.tree, simple)
        });
        let new = self.put_in(spot.tree, place, id, probe, Some(spot.leaf));
        if is_thin && self.rebalance(Node::of_leaf(spot.leaf)) { self.spot_at(new.tree, new.index) } else { new }
    }

    /// A short move, as most are in a small group, changes no count.
    #[inline(never)]
    fn move_in_leaf(&mut self, spot: Spot, id: Id, probe: Probe) -> Spot {
        let before = self.simplify(probe).row_in(self.leaves.at(spot.leaf));
        let row = before - usize::from(before > spot.row);
        trickle::release();
        self.note_key(probe.words);
        self.leaves.edit(spot.leaf).shift(spot.row, row, id, probe.words);
        Spot::new(spot.tree, spot.index - spot.row + row, spot.leaf, row)
    }

    /// Counts one more row on the way to the probe's leaf. Returns that leaf, and the rows before it.
    #[inline(always)]
    fn enter_from_root(&mut self, tree: u32, probe: Probe) -> (u32, usize) {
        let (mut node, mut before) = (self.root(tree).node, 0);
        while node.is_branch() {
            let branch = self.branch_mut(node.index());
            let (child, rows) = match probe.slot_in(branch) {
                Ok(slot) => branch.enter(slot),
                Err(last) => self.enter_among_equals(node.index(), probe, last),
            };
            (node, before) = (child, before + rows as usize);
        }
        (node.index(), before)
    }

    /// The same without a search, if the spot's next leaf proves right. The count moves over from the spot's
    /// own leaf, and nothing changes above the branch where their ways meet.
    #[inline(always)]
    fn cross_to_next(&mut self, spot: Spot, mut from: Hook, probe: Probe) -> Option<(u32, usize)> {
        let leaf = spot.next.known_leaf()?;
        let (mut to, mut before) = (Hook::of_leaf(self.leaves.at(leaf)), spot.index - spot.row);
        if !matches!(to.link, Link::Branch(index) if probe.is_within(self.branch(index), to.slot)) {
            return None;
        }
        while let (Link::Branch(old), Link::Branch(new)) = (from.link, to.link) {
            let branch = self.branch_mut(old);
            before -= branch.rows_before(from.slot) as usize;
            branch.recount(from.slot, -1);
            from = Hook::of_branch(branch);
            let branch = self.branch_mut(new);
            before += branch.enter(to.slot).1 as usize;
            to = Hook::of_branch(branch);
            if old == new {
                return Some((leaf, before));
            }
        }
        unreachable!("the next leaf is in another tree")
    }

    /// Adds a row that has been counted, and that has just left the leaf `from`, if any.
    #[inline(always)]
    fn put_in(&mut self, tree: u32, (leaf, before): (u32, usize), id: Id, probe: Probe, from: Option<u32>) -> Spot {
        match (self.homes_mut(), from) {
            (Some(homes), None) => _ = homes.set(id, leaf + 1),
            (Some(homes), Some(from)) if from != leaf => homes.update(id, leaf + 1),
            _ => {}
        }
        let row = self.simplify(probe).row_in(self.leaves.at(leaf));
        trickle::release();
        let spot = Spot::new(tree, before + row, leaf, row);
        if self.put_at(leaf, row, id, probe.words) { self.spot_at(tree, spot.index) } else { spot }
    }

    #[inline(never)]
    fn enter_among_equals(&mut self, index: u32, probe: Probe, last: usize) -> (Node, u32) {
        let slot = self.choose_among_equals(self.branch(index), probe, last);
        self.branch_mut(index).enter(slot)
    }

    /// Adds a row that has been counted. Returns whether its leaf was then split.
    #[inline(always)]
    fn put_at(&mut self, leaf: u32, row: usize, id: Id, key: &[u64]) -> bool {
        self.note_key(key);
        let (room, rows) = (self.leaf_rows(), self.leaves.edit(leaf));
        rows.insert(row, id, key);
        let is_full = rows.len() >= room;
        if is_full {
            self.split_full(leaf, row);
        }
        is_full
    }

    #[inline(always)]
    fn note_key(&mut self, key: &[u64]) {
        self.latest = self.latest.max(key[key.len() - 1]);
    }

    /// In an untracked forest whose keys differ in their first words, adds or replaces a row, given what
    /// [`Forest::seek`] made of those words.
    pub fn upsert(&mut self, tree: u32, found: Result<Spot, Option<Spot>>, key: &[u64]) {
        // At a leaf's ends, the rest of the key could cross a separator.
        let is_inner =
            |forest: &Self, spot: Spot, last| (1..forest.leaves.at(spot.leaf).len() - last).contains(&spot.row);
        match found {
            Err(Some(spot)) if is_inner(self, spot, 0) => {
                self.recount(Node::of_leaf(spot.leaf), 1);
                self.put_at(spot.leaf, spot.row, 0, key);
                return;
            }
            Ok(spot) if is_inner(self, spot, 1) && self.leaves.edit(spot.leaf).overwrite(spot.row, key) => {
                return self.note_key(key);
            }
            Ok(spot) => self.remove(spot),
            Err(_) => {}
        }
        self.insert(tree, 0, Probe { words: key, tie: Tie::First });
    }

    #[inline(never)]
    fn split_full(&mut self, leaf: u32, new_row: usize) {
        let (room, rows) = (self.leaf_rows(), self.leaves.at(leaf));
        let tie_of = |row: usize| {
            let key = rows.key(row);
            let words = &key[..key.len().max(2) - 1];
            [Tie::First, Tie::Last].map(|tie| Probe { words, tie }.row_in(rows))
        };
        let [from, to] = tie_of(new_row);
        let wanted = if new_row + 1 == room {
            // Rows that keep arriving at a leaf's end never fill the part that is left behind.
            room * 7 / 8
        } else if new_row >= room / 4 && to == new_row + 1 && to - from > room / 8 {
            // A long tie grows at its end, which then is the end of a leaf too.
            to
        } else {
            room / 2
        };
        // Between two ties the separator is clean. Going back to one moves at most half the rows, since after a
        // snapshot each of those copies a block of homes.
        let keep = match tie_of(wanted) {
            [from, to] if from < wanted && to <= room * 7 / 8 => to,
            [from, _] if from >= room / 2 && self.width() > 1 => from,
            _ => wanted,
        };
        self.split_leaf(leaf, keep);
    }

    /// How many of these rows to build the next leaf of. It ends between two ties if it is then a quarter full.
    fn rows_to_build(&self, words: &[u64]) -> usize {
        let (columns, full) = (self.width() + 1, self.built_rows());
        let tie = |row: usize| words[row * columns + 1..].iter().take(self.width() - 1);
        match words.len() / columns {
            rows if rows <= full => rows,
            _ => (self.leaf_rows() / 4..=full).rfind(|&row| tie(row - 1).ne(tie(row))).unwrap_or(full),
        }
    }

    /// Adds rows, given as `read` gives them, that belong after all of the tree's, in order.
    pub fn append(&mut self, tree: u32, mut rest: &[u64]) {
        let columns = self.width() + 1;
        while !rest.is_empty() {
            let words = rest.split_off(..self.rows_to_build(rest) * columns).expect("whole rows");
            let leaf = match self.len(tree).checked_sub(1) {
                None => self.plant(tree),
                Some(last) => {
                    self.upper_mut();
                    let (left, leaf) = (self.spot_at(tree, last), self.leaves.add(Packed::default()));
                    let separator = Separator::between(&self.key(left), &words[1..columns]);
                    self.attach(Node::of_leaf(left.leaf), Child { node: Node::of_leaf(leaf), rows: 0, separator });
                    leaf
                }
            };
            self.leaves.edit(leaf).pack(words, columns);
            words.chunks(columns).for_each(|row| self.note_key(&row[1..]));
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
        let (columns, built_rows) = (self.width() + 1, self.built_rows());
        let kept = self.leaves.edit(leaf);
        let moved = kept.split_off(keep);
        let separator = Separator::between(&kept.key(keep - 1), &moved[1..columns]);
        // With only a few rows gone, no column is likely to have become narrower.
        if keep < built_rows {
            kept.pack(&kept.unpack(), columns);
        }
        let new = self.leaves.add(Packed::default());
        self.leaves.edit(new).pack(&moved, columns);
        self.rehome(&moved, new);
        let rows = (moved.len() / columns) as u32;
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
    fn grow(&mut self, tree: u32, any: &Separator) -> u32 {
        let root = self.root(tree);
        let mut branch = Branch::new(self.width(), Link::Root(tree), !root.node.is_branch());
        branch.insert(0, &Child { node: root.node, rows: root.len, separator: any.clone() });
        let index = self.upper_mut().branches.add(branch);
        self.adopt(index, 0);
        self.upper_mut().roots.edit(tree).node = Node::of_branch(index);
        index
    }

    fn split_branch(&mut self, index: u32, keep: usize) {
        let branch = Branch::new(self.width(), Link::Branch(0), self.branch(index).is_lowest);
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
