//! The rows of a reply, held by column so that a page is a few flat copies.

use smallvec::SmallVec;

use super::{Ranked, Ranks, Shape};
use crate::board::{Quoted, Result, Ties, fail};
use crate::index::Id;

/// A usual page or nearby window needs no allocation.
pub(super) const INLINE: usize = 20;

pub struct Rows<'a> {
    shape: Shape,
    /// Each row's id, then its key.
    words: SmallVec<[u64; 3 * INLINE]>,
    members: SmallVec<[&'a [u8]; INLINE]>,
    /// Each row's shard and its index in the merged order; empty for a run read from one ranking.
    origins: SmallVec<[(usize, usize); 2]>,
    /// The index of such a run's first row.
    start: usize,
}

/// As `SmallVec::from_elem`, which fills a short one item by item.
#[inline(always)]
fn blank<T: Copy, const N: usize>(item: T, len: usize) -> SmallVec<[T; N]> {
    if len <= N { SmallVec::from_buf_and_len([item; N], len) } else { SmallVec::from_elem(item, len) }
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn new(shape: Shape) -> Self {
        Self { shape, words: SmallVec::new(), members: SmallVec::new(), origins: SmallVec::new(), start: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.members.len()
    }

    #[inline(always)]
    fn columns(&self) -> usize {
        self.shape.key_words + 1
    }

    #[inline(always)]
    pub fn id(&self, row: usize) -> Id {
        self.words[row * self.columns()] as Id
    }

    #[inline(always)]
    pub fn key(&self, row: usize) -> &[u64] {
        &self.words[row * self.columns() + 1..][..self.shape.key_words]
    }

    #[inline(always)]
    pub fn member(&self, row: usize) -> &'a [u8] {
        self.members[row]
    }

    /// Each row's member and score.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (&'a [u8], &[u64])> {
        let (words, columns, score_words) = (&self.words[..], self.columns(), self.shape.score_words);
        self.members.iter().enumerate().map(move |(row, member)| (*member, &words[row * columns + 1..][..score_words]))
    }

    pub fn shard(&self, row: usize) -> usize {
        self.origins.get(row).map_or(0, |origin| origin.0)
    }

    #[inline(always)]
    pub fn index(&self, row: usize) -> usize {
        self.origins.get(row).map_or(self.start + row, |origin| origin.1)
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.words.clear();
        self.members.clear();
        self.origins.clear();
    }

    pub(super) fn reserve(&mut self, rows: usize) {
        self.words.reserve(rows * self.columns());
        self.members.reserve(rows);
        self.origins.reserve(rows);
    }

    #[inline(always)]
    pub fn push(&mut self, shard: usize, index: usize, id: Id, key: &[u64], member: &'a [u8]) {
        self.words.push(id.into());
        key.iter().for_each(|&word| self.words.push(word));
        self.members.push(member);
        self.origins.push((shard, index));
    }

    /// Appends a row of `other`, with the index given.
    #[inline]
    pub fn push_from(&mut self, other: &Self, row: usize, shard: usize, index: usize) {
        self.push(shard, index, other.id(row), other.key(row), other.member(row));
    }

    /// Replaces the rows with `count` of `ranked`, from `start` on.
    #[inline]
    pub(super) fn read(&mut self, ranked: &impl Ranked<'a>, start: usize, count: usize) {
        self.origins.clear();
        self.start = start;
        self.words = blank(0, count * self.columns());
        self.members = blank(&[][..], count);
        ranked.read(start, &mut self.words, &mut self.members);
    }

    /// The rows at these places, in that order.
    pub fn select(&self, rows: impl Iterator<Item = usize>) -> Self {
        let mut selected = Self::new(self.shape);
        rows.for_each(|row| selected.push_from(self, row, self.shard(row), self.index(row)));
        selected
    }

    /// Best first, each row once.
    pub fn sorted(&self) -> Self {
        let mut order: Vec<_> = (0..self.len()).collect();
        order.sort_unstable_by_key(|&row| self.index(row));
        order.dedup_by_key(|row| self.index(*row));
        self.select(order.into_iter())
    }

    pub fn refuse_repeats(&self) -> Result<()> {
        let mut seen = foldhash::HashSet::with_capacity_and_hasher(self.len(), Default::default());
        match self.members.iter().find(|&&member| !seen.insert(member)) {
            Some(member) => {
                fail!("member {} is in two of the keys; RANK.TOPSHARDS with BEST keeps its best row", Quoted(member))
            }
            None => Ok(()),
        }
    }

    /// The ranks of the rows among themselves.
    pub fn relative_ranks(&self, ties: Ties) -> Ranks {
        self.number(ties, |row| row, |_| 1)
    }

    /// `search` gives the rank of a row that does not follow from the one before it.
    #[inline(always)]
    pub(super) fn number(&self, ties: Ties, index: impl Fn(usize) -> usize, search: impl Fn(usize) -> usize) -> Ranks {
        let score = |row| &self.key(row)[..self.shape.score_words];
        let mut all: Ranks = blank(0, self.len());
        let ranks = &mut all[..];
        for row in 0..ranks.len() {
            ranks[row] = match ties {
                Ties::Unique => index(row) + 1,
                _ if row > 0 && score(row) == score(row - 1) => ranks[row - 1],
                _ if row == 0 || index(row) != index(row - 1) + 1 => search(row),
                Ties::Shared => index(row) + 1,
                Ties::Dense => ranks[row - 1] + 1,
            };
        }
        all
    }
}
