//! A branch: its children, how many rows lie under each, and the keys that separate them.

use std::hint::select_unpredictable;

use super::BRANCH_CHILDREN;
use super::node::{Link, Node};
use crate::index::{Key, Shared, heap_fields, prefetch};

/// Children come in eight runs of eight. Rows are counted up to each run, and within a run up to each
/// child, so a rank is two reads and a write is two short vector additions.
const RUN: usize = 8;
/// Where the runs begin: with the reference count in front, at a cache line. Each then fills one.
const RUNS_AT: usize = 14;

/// The rows before each run; then for each run its children, and the rows before each within the run.
/// Slots past the last child count as children without rows.
type Links = [u32; RUNS_AT + 2 * RUN * RUN];

#[inline(always)]
fn child_at(slot: usize) -> usize {
    RUNS_AT + slot / RUN % RUN * 2 * RUN + slot % RUN
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Branch {
    links: Shared<u32>,
    /// Separators by column: every child's first word, then every child's second, and so on. Past the
    /// last child, first words are the highest there is. Apart from the counts, which every write
    /// changes, so that a snapshot keeps sharing them.
    keys: Shared<u64>,
    pub(super) parent: u32,
    pub(super) slot: u8,
    len: u8,
    /// Whether its children are leaves.
    pub(super) is_lowest: bool,
}

heap_fields!(Branch: links, keys);

/// A child taken out of a branch, or about to go into one.
pub(super) struct Child {
    pub(super) node: Node,
    pub(super) rows: u32,
    pub(super) separator: Key,
}

/// Adds `change` to those of a run's totals that lie behind `place`.
#[inline(always)]
fn add_behind(totals: &mut [u32], place: usize, change: i32) {
    const MASKS: [u32; 2 * RUN] = [0, 0, 0, 0, 0, 0, 0, 0, !0, !0, !0, !0, !0, !0, !0, !0];
    let masks = &MASKS[RUN - 1 - place % RUN..][..RUN];
    let totals: &mut [u32; RUN] = totals.first_chunk_mut().expect("a run");
    // A mask is minus one, so a change of one either way takes a single instruction.
    *totals = std::array::from_fn(|at| totals[at].wrapping_sub(masks[at].wrapping_mul(change as u32)));
}

/// The last of a run's totals that is at most `rows`.
#[inline(always)]
fn last_within(totals: &[u32], rows: u32) -> usize {
    [4, 2, 1].into_iter().fold(0, |at, step| select_unpredictable(totals[at + step] <= rows, at + step, at))
}

impl Branch {
    pub(super) fn new(width: usize, parent: Link, is_lowest: bool) -> Self {
        let mut branch = Self { parent: parent.encode(), is_lowest, ..Self::default() };
        branch.links.resize(size_of::<Links>() / size_of::<u32>());
        branch.keys.resize(width * BRANCH_CHILDREN);
        branch.keys.edit()[..BRANCH_CHILDREN].fill(u64::MAX);
        branch
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    fn links(&self) -> &Links {
        self.links.first_chunk().expect("a branch in use")
    }

    #[inline(always)]
    fn links_mut(&mut self) -> &mut Links {
        self.links.edit().first_chunk_mut().expect("a branch in use")
    }

    #[inline(always)]
    pub(super) fn child(&self, slot: usize) -> Node {
        Node(self.links()[child_at(slot)])
    }

    /// The rows under the children before `slot`.
    #[inline(always)]
    pub(super) fn rows_before(&self, slot: usize) -> u32 {
        self.links()[slot / RUN % RUN] + self.links()[child_at(slot) + RUN]
    }

    /// The child that holds the row at `index` under this branch.
    #[inline(always)]
    pub(super) fn slot_of_row(&self, index: u32) -> usize {
        let (links, run) = (self.links(), last_within(self.links(), index));
        run * RUN + last_within(&links[child_at(run * RUN) + RUN..], index - links[run])
    }

    /// One word of every separator.
    #[inline(always)]
    pub(super) fn column(&self, word: usize) -> &[u64] {
        &self.keys[word * BRANCH_CHILDREN..][..self.len()]
    }

    /// The last child whose separator's first word is at most `word`, or else the first.
    #[inline(always)]
    pub(super) fn last_up_to(&self, word: u64) -> usize {
        let words: &[u64; BRANCH_CHILDREN] = self.keys.first_chunk().expect("a branch in use");
        let step = |at: usize, step: usize| select_unpredictable(words[at + step] <= word, at + step, at);
        [31, 16, 8, 4, 2, 1].into_iter().fold(0, step).min(self.len() - 1)
    }

    #[inline(always)]
    pub(super) fn prefetch_links(&self) {
        (0..7).for_each(|line| prefetch(self.links.as_ptr().wrapping_add(16 * line)));
    }

    /// Fetches what `rows_before` reads.
    #[inline(always)]
    pub(super) fn prefetch_counts(&self, slot: usize) {
        [0, child_at(slot)].into_iter().for_each(|at| prefetch(self.links.as_ptr().wrapping_add(at)));
    }

    /// Fetches what a search by so many words reads first.
    #[inline(always)]
    pub(super) fn prefetch(&self, words: usize) {
        let column = |at: usize| (0..6).for_each(|line| prefetch(self.keys.as_ptr().wrapping_add(at + 8 * line)));
        column(0);
        if words > 1 {
            column(BRANCH_CHILDREN);
        }
        self.prefetch_links();
    }

    /// Adds `change` to the rows under the child at `slot`.
    #[inline(always)]
    pub(super) fn recount(&mut self, slot: usize, change: i32) {
        let links = self.links_mut();
        add_behind(links, slot / RUN, change);
        add_behind(&mut links[child_at(slot / RUN * RUN) + RUN..], slot, change);
    }

    /// Counts one more row under the child at `slot`. Returns that child, and the rows before it.
    #[inline(always)]
    pub(super) fn enter(&mut self, slot: usize) -> (Node, u32) {
        let entered = (self.child(slot), self.rows_before(slot));
        self.recount(slot, 1);
        entered
    }

    pub(super) fn get(&self, slot: usize) -> Child {
        Child {
            node: self.child(slot),
            rows: self.rows_before(slot + 1) - self.rows_before(slot),
            separator: self.keys.iter().skip(slot).step_by(BRANCH_CHILDREN).copied().collect(),
        }
    }

    /// Lets `change` rearrange each child and the rows before it, as flat lists.
    fn relink(&mut self, change: impl FnOnce(&mut [u32], &mut [u32])) {
        let mut children: [u32; RUN * RUN] = std::array::from_fn(|slot| self.child(slot).0);
        let mut before: [u32; RUN * RUN] = std::array::from_fn(|slot| self.rows_before(slot));
        change(&mut children, &mut before);
        let links = self.links_mut();
        for (run, (children, before)) in children.chunks(RUN).zip(before.chunks(RUN)).enumerate() {
            links[run] = before[0];
            let (own, within) = links[child_at(run * RUN)..].split_at_mut(RUN);
            own.copy_from_slice(children);
            within.iter_mut().zip(before).for_each(|(to, rows)| *to = rows - before[0]);
        }
    }

    pub(super) fn insert(&mut self, slot: usize, child: &Child) {
        let len = self.len();
        self.relink(|children, before| {
            children.copy_within(slot..len, slot + 1);
            children[slot] = child.node.0;
            before.copy_within(slot..len, slot + 1);
        });
        for (column, &word) in self.keys.edit().chunks_mut(BRANCH_CHILDREN).zip(&child.separator) {
            column.copy_within(slot..len, slot + 1);
            column[slot] = word;
        }
        self.len += 1;
        self.recount(slot, child.rows as i32);
    }

    pub(super) fn remove(&mut self, slot: usize) -> Child {
        let (child, len) = (self.get(slot), self.len());
        self.recount(slot, -(child.rows as i32));
        self.relink(|children, before| {
            children.copy_within(slot + 1..len, slot);
            before.copy_within(slot + 1..=len, slot);
        });
        for column in self.keys.edit().chunks_mut(BRANCH_CHILDREN) {
            column.copy_within(slot + 1..len, slot);
            column[len - 1] = u64::MAX;
        }
        self.len -= 1;
        child
    }
}
