//! Finding rows: by id, by index and by key.

use std::cmp::Ordering;

use super::branch::Branch;
use super::node::{Hook, Link, Node};
use super::{Forest, Home, LEAF_ROWS, Probe, Spot, Tie};
use crate::index::bisect::partition;
use crate::index::packed::{Packed, Ties};
use crate::index::{Id, Key, KeyRoom, Need, prefetch};

impl Probe<'_> {
    /// How many rows of the leaf come before it.
    #[inline(never)]
    pub(super) fn row_in(&self, leaf: &Packed) -> usize {
        let ties = match self.tie {
            Tie::First => Ties::None,
            Tie::Last => Ties::All,
            Tie::Text(..) | Tie::Name(..) => Ties::Some,
        };
        leaf.count_before(self.words, ties, |id| self.tie.follows(|| id))
    }

    /// Its child in a branch; or else, where that takes more than words, the last that it may be.
    #[inline(always)]
    pub(super) fn slot_in(&self, branch: &Branch) -> Result<usize, usize> {
        let slot = branch.last_up_to(self.words);
        if slot == 0 || self.is_past(branch, slot) { Ok(slot) } else { Err(slot) }
    }

    /// Whether the separators on both sides of a child show that it lies there.
    #[inline(always)]
    pub(super) fn is_within(&self, branch: &Branch, slot: usize) -> bool {
        slot > 0
            && slot + 1 < branch.len()
            && self.is_past(branch, slot)
            && branch.compare(slot + 1, self.words).is_gt()
    }

    #[inline(always)]
    fn is_past(&self, branch: &Branch, slot: usize) -> bool {
        let order = branch.compare(slot, self.words);
        order.is_lt() || (order.is_eq() && matches!(self.tie, Tie::Last))
    }
}

impl Home<'_> {
    /// Starts fetching the rows.
    #[inline(always)]
    pub fn fetched(self) -> Self {
        self.rows.lines().fetch(Need::Now);
        self
    }
}

impl Forest {
    /// Starts fetching what `home` will read first.
    #[inline(always)]
    pub fn fetch_home(&self, id: Id) {
        self.upper.iter().for_each(|upper| upper.homes.fetch(id));
    }

    #[inline(always)]
    pub(super) fn leaf_of(&self, id: Id) -> Option<u32> {
        #[cold]
        #[inline(never)]
        fn in_only_leaf(forest: &Forest, id: Id) -> Option<u32> {
            (forest.tracked && forest.rows > 0 && forest.leaves.at(0).position_of(id).is_some()).then_some(0)
        }
        #[cfg(test)]
        super::SEARCHES.set(super::SEARCHES.get() + 1);
        match &self.upper {
            Some(upper) => Some(upper.homes.get(id)? - 1),
            None => in_only_leaf(self, id),
        }
    }

    /// Goes a step further, and starts fetching the leaf's entry.
    #[inline(always)]
    pub fn home(&self, id: Id) -> Option<Home<'_>> {
        let leaf = self.leaf_of(id)?;
        let rows = self.leaves.at(leaf);
        prefetch(rows);
        Some(Home { id, leaf, rows })
    }

    #[inline(always)]
    pub fn locate(&self, id: Id) -> Option<Spot> {
        self.locate_at(id, None)
    }

    /// Reads the key of an id's row, and returns the row's number in its leaf, for [`Forest::locate_at`].
    /// It spares the walk to the root, so it may find a row that was cut off.
    #[inline(always)]
    pub fn peek(&self, id: Id, key: &mut KeyRoom) -> Option<u8> {
        let rows = self.leaves.at(self.leaf_of(id)?);
        let row = rows.position_of(id)?;
        key.clear();
        rows.words(row).for_each(|word| key.push(word));
        Some(row as u8)
    }

    /// As `locate`, but quicker if the row is still where `peek` saw it.
    #[inline(always)]
    pub fn locate_at(&self, id: Id, seen: Option<u8>) -> Option<Spot> {
        self.spot_in(self.home(id)?, seen)
    }

    /// The spot of the home's id, and the first word of its key.
    #[inline(always)]
    pub fn first_word_in(&self, home: Home) -> Option<(Spot, u64)> {
        self.spot_in(home, None).map(|spot| (spot, home.rows.word(spot.row, 0)))
    }

    #[inline(always)]
    fn spot_in(&self, Home { id, leaf, rows }: Home, seen: Option<u8>) -> Option<Spot> {
        let (before, Link::Root(tree)) = self.rows_before(Hook::of_leaf(rows)) else { return None };
        let row = match seen.map(usize::from) {
            Some(row) if row < rows.len() && rows.id(row) == id => row,
            _ => rows.position_of(id).expect("a row in its home leaf"),
        };
        Some(Spot::new(tree, before + row, leaf, row))
    }

    /// The tree that holds `id`, found without reading its leaf.
    pub fn tree_of(&self, id: Id) -> Option<u32> {
        let mut node = Node::of_leaf(self.leaf_of(id)?);
        loop {
            match self.parent(node) {
                Link::Branch(index) => node = Node::of_branch(index),
                Link::Root(tree) => return Some(tree),
                Link::Cut(_) => return None,
            }
        }
    }

    /// Ids ascending from `from`: all that are in a tree, and some that were cut off.
    pub fn ids_from(&self, from: Id) -> impl Iterator<Item = Id> {
        let only_leaf = self.iter(0).take(if self.upper.is_none() && self.tracked { LEAF_ROWS } else { 0 });
        let mut few: Vec<_> = only_leaf.map(|row| row.0).filter(|&id| id >= from).collect();
        few.sort_unstable();
        self.upper.iter().flat_map(move |upper| upper.homes.ids_from(from)).chain(few)
    }

    /// The row at `index`, which must be within the tree.
    #[inline]
    pub fn spot_at(&self, tree: u32, index: usize) -> Spot {
        let (mut node, mut rest) = (self.root(tree).node, index as u32);
        loop {
            if let Some(leaf) = node.leaf() {
                return Spot::new(tree, index, leaf, rest as usize);
            }
            let branch = self.branch(node.index());
            branch.link_lines().fetch(Need::Soon);
            let slot = branch.slot_of_row(rest);
            rest -= branch.rows_before(slot);
            node = branch.child(slot);
        }
    }

    #[inline(always)]
    pub fn key(&self, spot: Spot) -> Key {
        self.leaves.at(spot.leaf).key(spot.row)
    }

    #[inline(always)]
    pub fn read_key(&self, spot: Spot, key: &mut KeyRoom) {
        key.clear();
        self.leaves.at(spot.leaf).words(spot.row).for_each(|word| key.push(word));
    }

    /// The first row whose key begins with `words`; or else, unless the tree is empty, the place for one.
    pub fn seek(&self, tree: u32, words: &[u64]) -> Result<Spot, Option<Spot>> {
        let probe = Probe { words, tie: Tie::First };
        let leaf = (self.len(tree) > 0).then(|| self.descend(tree, probe)).ok_or(None)?;
        let (rows, row) = (self.leaves.at(leaf), probe.row_in(self.leaves.at(leaf)));
        let spot = Spot::new(tree, self.rows_before(Hook::of_leaf(rows)).0 + row, leaf, row);
        match row < rows.len() {
            true if rows.compare(row, words).is_eq() => Ok(spot),
            // Past its leaf's end, it can only be the first of the next.
            false if self.matches(tree, spot.index, words) => Ok(self.spot_at(tree, spot.index)),
            _ => Err(Some(spot)),
        }
    }

    /// As `count_before` the first row that begins with `words`, given one that does. The answer is mostly in
    /// that row's leaf, or else in the branch above.
    pub fn count_before_tie(&self, spot: Spot, words: &[u64]) -> usize {
        let (rows, probe) = (self.leaves.at(spot.leaf), Probe { words, tie: Tie::First });
        let (leaf_start, row) = (spot.index - spot.row, probe.row_in(rows));
        let (0, Hook { link: Link::Branch(index), slot }) = (row, Hook::of_leaf(rows)) else { return leaf_start + row };
        let branch = self.branch(index);
        let (branch_start, clean) = (leaf_start - branch.rows_before(slot) as usize, branch.last_clean(slot));
        if clean > 0 && self.opens_tie(branch, clean, probe) && (clean == slot || branch.compare(clean, words).is_eq())
        {
            return branch_start + branch.rows_before(clean) as usize;
        }
        match self.choose_child(branch, probe) {
            0 => self.count_before(spot.tree, probe),
            first if first == slot => leaf_start,
            first => branch_start + self.count_from(branch, first, probe),
        }
    }

    pub fn id(&self, spot: Spot) -> Id {
        self.leaves.at(spot.leaf).id(spot.row)
    }

    /// Whether the tree has a row at `index`, with a key that begins with `words`.
    pub fn matches(&self, tree: u32, index: usize, words: &[u64]) -> bool {
        index < self.len(tree) && {
            let spot = self.spot_at(tree, index);
            self.leaves.at(spot.leaf).compare(spot.row, words).is_eq()
        }
    }

    /// Fills `into` with the id and then the key of each row from `index` on. The tree must have them.
    #[inline]
    pub fn read(&self, tree: u32, mut index: usize, mut into: &mut [u64]) {
        while !into.is_empty() {
            let spot = self.spot_at(tree, index);
            let leaf = self.leaves.at(spot.leaf);
            leaf.lines().fetch(Need::Now);
            let rows = leaf.len() - spot.row;
            let (filled, rest) = into.split_at_mut(into.len().min(rows * (self.width() + 1)));
            leaf.read(spot.row, filled);
            (index, into) = (index + rows, rest);
        }
    }

    /// The ids and keys of a tree, in order.
    pub fn iter(&self, tree: u32) -> impl Iterator<Item = (Id, Key)> {
        self.iter_from(tree, 0)
    }

    pub fn iter_from(&self, tree: u32, from: usize) -> impl Iterator<Item = (Id, Key)> {
        let mut next: Option<Spot> = None;
        (from..self.len(tree)).map(move |index| {
            #[cfg(test)]
            super::ROWS_READ.set(super::ROWS_READ.get() + 1);
            let within_leaf = next.filter(|spot| spot.row < self.leaves.at(spot.leaf).len());
            let spot = within_leaf.unwrap_or_else(|| self.spot_at(tree, index));
            next = Some(Spot { row: spot.row + 1, ..spot });
            (self.id(spot), self.key(spot))
        })
    }

    /// How many rows of the tree come before `probe`.
    pub fn count_before(&self, tree: u32, probe: Probe) -> usize {
        if self.len(tree) == 0 { 0 } else { self.count_under(self.root(tree).node, probe) }
    }

    fn count_under(&self, node: Node, probe: Probe) -> usize {
        if let Some(leaf) = node.leaf().map(|leaf| self.leaves.at(leaf)) {
            leaf.lines().fetch(Need::Now);
            return probe.row_in(leaf);
        }
        let branch = self.branch(node.index());
        if branch.is_lowest {
            branch.search_lines(probe.words.len(), |lines| lines.fetch(Need::Soon));
        }
        self.count_from(branch, self.choose_child(branch, probe), probe)
    }

    /// The same under a branch, given the probe's child.
    #[inline(always)]
    fn count_from(&self, branch: &Branch, slot: usize, probe: Probe) -> usize {
        let is_at_start = matches!(probe.tie, Tie::First)
            && slot > 0
            && self.opens_tie(branch, slot, probe)
            && branch.compare(slot, probe.words).is_eq();
        branch.rows_before(slot) as usize + if is_at_start { 0 } else { self.count_under(branch.child(slot), probe) }
    }

    /// For a separator that matches the probe: whether no row before it does.
    #[inline(always)]
    fn opens_tie(&self, branch: &Branch, slot: usize, probe: Probe) -> bool {
        probe.words.len() + 1 >= self.width() && branch.is_clean(slot)
    }

    /// The leaf in which `probe` lies, in a tree that is not empty.
    #[inline(always)]
    fn descend(&self, tree: u32, probe: Probe) -> u32 {
        let mut node = self.root(tree).node;
        loop {
            if let Some(leaf) = node.leaf() {
                return leaf;
            }
            let branch = self.branch(node.index());
            if branch.is_lowest {
                branch.search_lines(probe.words.len(), |lines| lines.fetch(Need::Soon));
            }
            node = branch.child(self.choose_child(branch, probe));
        }
    }

    /// How many rows come before the node at `hook`, and what its tree hangs from.
    #[inline(always)]
    fn rows_before(&self, mut hook: Hook) -> (usize, Link) {
        let mut before = 0;
        while let Link::Branch(index) = hook.link {
            let branch = self.branch(index);
            before += branch.rows_before(hook.slot);
            hook = Hook::of_branch(branch);
        }
        (before as usize, hook.link)
    }

    #[inline(always)]
    pub(super) fn choose_child(&self, branch: &Branch, probe: Probe) -> usize {
        probe.slot_in(branch).unwrap_or_else(|last| self.choose_among_equals(branch, probe, last))
    }

    #[inline(never)]
    pub(super) fn choose_among_equals(&self, branch: &Branch, probe: Probe, last: usize) -> usize {
        let is_before = |slot| match (branch.compare(slot, probe.words), probe.tie) {
            (order @ (Ordering::Less | Ordering::Greater), _) => order.is_lt(),
            (_, Tie::Last) => true,
            _ if self.opens_tie(branch, slot, probe) => true,
            (_, Tie::First) => false,
            _ => self.starts_before(branch.child(slot), probe),
        };
        partition(branch.last_below(probe.words) + 1, last + 1, is_before) - 1
    }

    /// Settles a tie with a separator by the first row under it. A leaf that a move has just emptied still
    /// shows the row that left, which keeps its place among the others.
    #[inline(never)]
    fn starts_before(&self, mut node: Node, probe: Probe) -> bool {
        while node.leaf().is_none() {
            node = self.branch(node.index()).child(0);
        }
        let rows = self.leaves.at(node.index());
        rows.compare(0, probe.words).is_eq() && probe.tie.follows(|| rows.id(0))
    }
}
