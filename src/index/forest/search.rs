//! Finding rows: by id, by index and by key.

use std::cmp::Ordering;

use super::branch::Branch;
use super::node::{Hook, Link, Node};
use super::{Forest, Home, LEAF_ROWS, Probe, Spot, Tie};
use crate::index::bisect::{equal_range, partition};
use crate::index::packed::Packed;
use crate::index::{Id, Key, KeyRoom, Need, prefetch};

impl Probe<'_> {
    /// How many rows of the leaf come before it.
    #[inline(always)]
    pub(super) fn row_in(&self, leaf: &Packed) -> usize {
        match *self {
            Self { words: &[word], tie: Tie::Last } => leaf.rows_up_to(word),
            _ => self.row_by_words(leaf),
        }
    }

    #[inline(never)]
    fn row_by_words(&self, leaf: &Packed) -> usize {
        // A new time mostly comes after all others of its score, and a long tie ends a leaf.
        let is_before = |last| leaf.compare(last, self.words).then(self.tie.order()).is_lt();
        if leaf.len().checked_sub(1).is_none_or(is_before) {
            return leaf.len();
        }
        let (from, to) = leaf.equal_range(self.words);
        if from == to { from } else { self.tie.row_among(leaf, from, to) }
    }
}

impl Tie<'_> {
    #[inline(never)]
    fn row_among(&self, leaf: &Packed, from: usize, to: usize) -> usize {
        match self {
            Self::First => from,
            Self::Last => to,
            _ => partition(from, to, |row| self.follows(|| leaf.id(row))),
        }
    }

    /// How a row that matches the probe's words compares with it, as far as that is known without the row.
    #[inline(always)]
    fn order(&self) -> Ordering {
        if matches!(self, Self::Last) { Ordering::Less } else { Ordering::Equal }
    }
}

impl Home<'_> {
    /// Starts fetching the rows.
    #[inline(always)]
    pub fn fetched(self) -> Self {
        self.rows.prefetch(Need::Now);
        self
    }
}

impl Forest {
    /// Starts fetching what `home` will read first.
    #[inline(always)]
    pub fn prefetch(&self, id: Id) {
        if let Some(upper) = &self.upper {
            upper.homes.prefetch(id);
        }
    }

    #[inline(always)]
    pub(super) fn leaf_of(&self, id: Id) -> Option<u32> {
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

    /// Starts fetching the id's leaf, and the counts above it.
    #[inline(always)]
    pub fn prefetch_row(&self, id: Id, need: Need) {
        let Some(leaf) = self.leaf_of(id).map(|leaf| self.leaves.at(leaf)) else { return };
        leaf.prefetch(need);
        if let Hook { link: Link::Branch(index), slot } = Hook::of_leaf(leaf) {
            self.branch(index).prefetch_counts(slot);
        }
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
        Some(Spot { tree, index: before + row, leaf, row })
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
                return Spot { tree, index, leaf, row: rest as usize };
            }
            let branch = self.branch(node.index());
            branch.prefetch_links();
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
        let spot = Spot { tree, index: self.rows_before(Hook::of_leaf(rows)).0 + row, leaf, row };
        match row < rows.len() {
            true if rows.compare(row, words).is_eq() => Ok(spot),
            // Past its leaf's end, it can only be the first of the next.
            false if self.matches(tree, spot.index, words) => Ok(self.spot_at(tree, spot.index)),
            _ => Err(Some(spot)),
        }
    }

    /// Whether the row's leaf begins with `words`, so that the start of their tie may lie further up.
    #[inline(always)]
    pub fn is_in_long_tie(&self, spot: Spot, words: &[u64]) -> bool {
        self.leaves.at(spot.leaf).compare(0, words).is_eq()
    }

    /// As `count_before` the first row that begins with `words`, given one that does. Most ties are short,
    /// so the answer is mostly in that row's leaf.
    pub fn count_before_tie(&self, spot: Spot, words: &[u64]) -> usize {
        let rows = self.leaves.at(spot.leaf);
        if self.is_in_long_tie(spot, words) {
            self.count_before(spot.tree, Probe { words, tie: Tie::First })
        } else if rows.compare(spot.row - 1, words).is_lt() {
            spot.index
        } else {
            spot.index - (spot.row - rows.equal_range(words).0)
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
            leaf.prefetch(Need::Now);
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
        if self.len(tree) == 0 {
            return 0;
        }
        let leaf = self.leaves.at(self.descend(tree, probe));
        leaf.prefetch(Need::Now);
        self.rows_before(Hook::of_leaf(leaf)).0 + probe.row_in(leaf)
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
                branch.prefetch(probe.words.len());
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
        let slot = branch.last_up_to(probe.words[0]);
        // That separator's first word is not above the probe's, so one word that is below settles it.
        let own =
            |word: usize| probe.words.get(word).map_or(probe.tie.order(), |own| branch.column(word)[slot].cmp(own));
        if (probe.words.len() == 1 && own(1).is_lt()) || slot == 0 || own(0).is_lt() || own(1).is_lt() {
            slot
        } else {
            self.choose_among_equals(branch, probe)
        }
    }

    #[inline(never)]
    fn choose_among_equals(&self, branch: &Branch, probe: Probe) -> usize {
        let (from, to) = equal_range(1, branch.len(), probe.words, |index| {
            let column = branch.column(index);
            move |slot| column[slot]
        });
        let end = match probe.tie {
            Tie::First => from,
            Tie::Last => to,
            Tie::Text(..) | Tie::Name(..) => partition(from, to, |slot| self.starts_before(branch.child(slot), probe)),
        };
        end - 1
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
