//! A branch: its children, how many rows lie under each, and the keys that separate them.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::BRANCH_CHILDREN;
use super::node::{Link, Node};
use crate::index::prefetch::Lines;
use crate::index::{Burst, Key, Shared, heap_fields};

/// Children come in eight runs of eight. Rows are counted up to each run, and within a run up to each
/// child, so a rank is two reads and a write is two short vector additions.
const RUN: usize = 8;
/// Where the runs begin: with the reference count in front, at a cache line. Each then fills one.
const RUNS_AT: usize = 14;

/// A branch with up to so many children is searched, and fetched, only that far.
const FEW_CHILDREN: usize = 16;
/// Where two words have a bit for each child, which is set if its separator is clean.
const CLEAN_AT: usize = RUN;

/// The rows before each run, and the clean bits; then for each run its children, and the rows before each within the run.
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
    /// last child, they are the highest there is. Apart from the counts, which every write
    /// changes, so that a snapshot keeps sharing them.
    keys: Shared<u64>,
    pub(super) parent: u32,
    pub(super) slot: u8,
    len: u8,
    /// Whether its children are leaves.
    pub(super) is_lowest: bool,
    /// Whether two separators have the same first word, so that a search should read the second too.
    has_ties: bool,
}

heap_fields!(Branch: links, keys);

/// A child taken out of a branch, or about to go into one.
pub(super) struct Child {
    pub(super) node: Node,
    pub(super) rows: u32,
    pub(super) separator: Separator,
}

/// See invariant 4 of the forest.
#[derive(Clone)]
pub(super) struct Separator {
    pub(super) key: Key,
    pub(super) is_clean: bool,
}

impl Separator {
    /// For two keys in a row.
    pub(super) fn between(before: &[u64], after: &[u64]) -> Self {
        let (mut key, last) = (Key::from_slice(after), after.len() - 1);
        let is_clean = before[..last] != after[..last];
        if is_clean {
            key[last] = 0;
        }
        Self { key, is_clean }
    }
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
        branch.keys.edit().fill(u64::MAX);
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

    #[inline(always)]
    fn column(&self, word: usize) -> &[u64; BRANCH_CHILDREN] {
        self.keys[..(word + 1) * BRANCH_CHILDREN].last_chunk().expect("a column")
    }

    #[inline(always)]
    fn clean_bits(&self) -> u64 {
        u64::from(self.links()[CLEAN_AT]) | u64::from(self.links()[CLEAN_AT + 1]) << 32
    }

    fn set_clean_bits(&mut self, bits: u64) {
        self.links_mut()[CLEAN_AT..][..2].copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
    }

    #[inline(always)]
    pub(super) fn is_clean(&self, slot: usize) -> bool {
        self.clean_bits() >> slot & 1 == 1
    }

    /// The last child up to `slot` whose separator is clean, or else the first.
    #[inline(always)]
    pub(super) fn last_clean(&self, slot: usize) -> usize {
        (self.clean_bits() & u64::MAX >> (63 - slot) | 1).ilog2() as usize
    }

    /// Whether the child is the first of several leaves that a tie runs through.
    pub(super) fn opens_long_tie(&self, slot: usize) -> bool {
        self.is_lowest && self.is_clean(slot) && slot + 1 < self.len() && !self.is_clean(slot + 1)
    }

    /// Compares as many words of a child's separator as `words` has.
    #[inline(always)]
    pub(super) fn compare(&self, slot: usize, words: &[u64]) -> Ordering {
        for (index, word) in words.iter().enumerate() {
            let own = self.keys[index * BRANCH_CHILDREN + slot];
            if own != *word {
                return own.cmp(word);
            }
        }
        Ordering::Equal
    }

    /// The last child whose separator is not above `words`, or else the first. It goes by the first word or
    /// two only, so the true one may come earlier.
    #[inline(always)]
    pub(super) fn last_up_to(&self, words: &[u64]) -> usize {
        self.last_where(words, |separator, own| separator <= own)
    }

    /// The same, but put right where a single separator has the first word, as is common with several fields.
    #[inline(always)]
    pub(super) fn likely_slot(&self, words: &[u64]) -> usize {
        let slot = self.last_up_to(words);
        slot - usize::from(words.len() > 1 && slot > 0 && self.compare(slot, words).is_gt())
    }

    /// The same for a separator that is below them. The true one may come later.
    #[inline(always)]
    pub(super) fn last_below(&self, words: &[u64]) -> usize {
        self.last_where(words, |separator, own| separator < own)
    }

    #[inline(always)]
    fn last_where(&self, words: &[u64], holds: impl Fn(u128, u128) -> bool) -> usize {
        let (firsts, pair) = (self.column(0), |high: u64, low: u64| u128::from(high) << 64 | u128::from(low));
        match *words {
            [first, second, ..] if self.has_ties => {
                let seconds = self.column(1);
                self.bisect(|slot| holds(pair(firsts[slot], seconds[slot]), pair(first, second)))
            }
            _ => self.bisect(|slot| holds(firsts[slot].into(), words[0].into())),
        }
    }

    #[inline(always)]
    fn bisect(&self, holds: impl Fn(usize) -> bool) -> usize {
        let step = |at: usize, step: usize| select_unpredictable(holds(at + step), at + step, at);
        let at = if self.len() > FEW_CHILDREN { step(step(0, 31), 16) } else { 0 };
        step(step(step(step(at, 8), 4), 2), 1).min(self.len() - 1)
    }

    /// As much of a column as a search reads.
    #[inline(always)]
    fn column_lines(&self, word: usize) -> Lines {
        let words =
            if self.len() > FEW_CHILDREN { (self.len() + RUN).clamp(48, BRANCH_CHILDREN) } else { FEW_CHILDREN };
        Lines::new(self.keys.as_ptr().wrapping_add(word * BRANCH_CHILDREN), 8 * words - 1)
    }

    #[inline(always)]
    pub(super) fn link_lines(&self) -> Lines {
        Lines::new(self.links.as_ptr(), 4 * child_at(self.len()))
    }

    /// What a search by so many words reads.
    #[inline(always)]
    pub(super) fn search_lines(&self, words: usize, mut visit: impl FnMut(Lines)) {
        visit(self.column_lines(0));
        if words > 1 && self.has_ties {
            visit(self.column_lines(1));
        }
        visit(self.link_lines());
    }

    /// What `rows_before` reads.
    #[inline(always)]
    pub(super) fn prefetch_counts(&self, slot: usize, burst: &mut Burst) {
        [0, child_at(slot)].into_iter().for_each(|at| burst.line(self.links.as_ptr().wrapping_add(at)));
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
        let key = self.keys.iter().skip(slot).step_by(BRANCH_CHILDREN).copied().collect();
        Child {
            node: self.child(slot),
            rows: self.rows_before(slot + 1) - self.rows_before(slot),
            separator: Separator { key, is_clean: self.is_clean(slot) },
        }
    }

    fn note_ties(&mut self) {
        self.has_ties = self.column(0)[..self.len()].windows(2).skip(1).any(|pair| pair[0] == pair[1]);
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
        for (column, &word) in self.keys.edit().chunks_mut(BRANCH_CHILDREN).zip(&child.separator.key) {
            column.copy_within(slot..len, slot + 1);
            column[slot] = word;
        }
        let (bits, below) = (self.clean_bits(), (1 << slot) - 1);
        self.set_clean_bits(bits & below | u64::from(child.separator.is_clean) << slot | (bits & !below) << 1);
        self.len += 1;
        self.note_ties();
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
        let (bits, below) = (self.clean_bits(), (1 << slot) - 1);
        self.set_clean_bits(bits & below | bits >> 1 & !below);
        self.len -= 1;
        self.note_ties();
        child
    }
}
