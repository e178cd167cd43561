//! Finding rows: by id, by index and by key.

use super::node::{Branch, Link, Node};
use super::{Forest, Probe, Spot, Tie};
use crate::index::{Id, Key};

/// The first index in `from..to` that is not `before`, without a branch that depends on the data.
#[inline(always)]
fn partition(mut from: usize, to: usize, before: impl Fn(usize) -> bool) -> usize {
    let mut len = to - from;
    while len > 1 {
        let half = len / 2;
        from = std::hint::select_unpredictable(before(from + half - 1), from + half, from);
        len -= half;
    }
    from + usize::from(len == 1 && before(from))
}

/// The part of the sorted, non-empty range `from..to` whose `value` is `word`.
#[inline(always)]
pub(in crate::index) fn narrow(from: usize, to: usize, word: u64, value: impl Fn(usize) -> u64) -> (usize, usize) {
    // Whole scores tie in long runs, and new times land at a run's end.
    let (first, last) = (value(from), value(to - 1));
    if last < word {
        return (to, to);
    }
    let start = if first >= word { from } else { partition(from, to, |at| value(at) < word) };
    if last == word {
        (start, to)
    } else if value(start) != word {
        (start, start)
    } else {
        (start, partition(start, to, |at| value(at) <= word))
    }
}

impl Forest {
    /// Starts fetching what `locate` will read first.
    #[inline(always)]
    pub fn prefetch(&self, id: Id) {
        self.homes.prefetch(id);
    }

    #[inline]
    pub fn locate(&self, id: Id) -> Option<Spot> {
        let leaf = self.homes.get(id)? - 1;
        let rows = self.leaves.at(leaf);
        rows.prefetch();
        let (mut node, mut link, mut before) = (Node::of_leaf(leaf), Link::decode(rows.parent), 0);
        while let Link::Branch(index) = link {
            let branch = self.branches.at(index);
            branch.prefetch_links();
            before += branch.rows_before(branch.slot_of(node));
            (node, link) = (Node::of_branch(index), Link::decode(branch.parent));
        }
        let Link::Root(tree) = link else { return None };
        let row = rows.position_of(id).expect("a row in its home leaf");
        Some(Spot { tree, index: before as usize + row, leaf, row })
    }

    /// The tree that holds `id`, found without reading its leaf.
    pub fn tree_of(&self, id: Id) -> Option<u32> {
        let mut node = Node::of_leaf(self.homes.get(id)? - 1);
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
        self.homes.ids_from(from)
    }

    /// The row at `index`, which must be within the tree.
    #[inline]
    pub fn spot_at(&self, tree: u32, index: usize) -> Spot {
        let (mut node, mut rest) = (self.root(tree).node, index as u32);
        loop {
            if let Some(leaf) = node.leaf() {
                return Spot { tree, index, leaf, row: rest as usize };
            }
            let branch = self.branches.at(node.index());
            branch.prefetch_links();
            let totals = branch.totals();
            let slot = partition(0, totals.len(), |slot| totals[slot] <= rest);
            rest -= branch.rows_before(slot);
            node = branch.child(slot);
        }
    }

    #[inline(always)]
    pub fn key(&self, spot: Spot) -> Key {
        self.leaves.at(spot.leaf).key(spot.row)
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
            leaf.prefetch();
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
            let within_leaf = next.filter(|spot| spot.row < self.leaves.at(spot.leaf).len());
            let spot = within_leaf.unwrap_or_else(|| self.spot_at(tree, index));
            next = Some(Spot { row: spot.row + 1, ..spot });
            (self.id(spot), self.key(spot))
        })
    }

    /// How many rows of the tree come before `probe`.
    pub fn count_before(&self, tree: u32, probe: Probe) -> usize {
        if self.len(tree) == 0 { 0 } else { self.descend(tree, probe).index }
    }

    /// Where a row at `probe` would go in a tree that is not empty. It may be a leaf's end.
    #[inline]
    pub(super) fn descend(&self, tree: u32, probe: Probe) -> Spot {
        let (mut node, mut before) = (self.root(tree).node, 0);
        loop {
            if let Some(leaf) = node.leaf() {
                let rows = self.leaves.at(leaf);
                rows.prefetch();
                let (from, to) = rows.equal_range(probe.words);
                let row = partition(from, to, |row| probe.tie.follows(|| rows.id(row)));
                return Spot { tree, index: before as usize + row, leaf, row };
            }
            let branch = self.branches.at(node.index());
            branch.prefetch_links();
            let slot = self.choose_child(branch, probe);
            before += branch.rows_before(slot);
            node = branch.child(slot);
        }
    }

    #[inline(always)]
    fn choose_child(&self, branch: &Branch, probe: Probe) -> usize {
        let (mut from, mut to) = (1, branch.len());
        for (index, &word) in probe.words.iter().enumerate() {
            if from == to {
                break;
            }
            let column = branch.column(index);
            (from, to) = narrow(from, to, word, |slot| column[slot]);
        }
        let end = match probe.tie {
            Tie::First => from,
            Tie::Last => to,
            Tie::Text(..) | Tie::Name(..) => partition(from, to, |slot| self.starts_before(branch.child(slot), probe)),
        };
        end - 1
    }

    /// Settles a tie with a separator by the first row under it.
    fn starts_before(&self, mut node: Node, probe: Probe) -> bool {
        while node.leaf().is_none() {
            node = self.branches.at(node.index()).child(0);
        }
        let rows = self.leaves.at(node.index());
        rows.compare(0, probe.words).is_eq() && probe.tie.follows(|| rows.id(0))
    }
}
