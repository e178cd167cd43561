//! Reading one view, or many as one. A single view is the case of one shard.

mod best;
pub mod json;
mod per_shard;
mod rows;
mod select;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

pub use per_shard::PerShard;
pub use rows::Rows;
use smallvec::SmallVec;

use crate::board::{Quoted, RankedRows, Result, Ties, fail};
use crate::index::{Id, Key, Probe, Tie};

/// Where to look among the rows whose keys begin with given words.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    First,
    Last,
    /// Just before this member's row, or where it would be.
    Member(&'a [u8]),
}

/// Rows in rank order, whose members' bytes live for `'a`.
pub trait Ranked<'a> {
    fn len(&self) -> usize;

    /// The member's id, index and key.
    fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)>;

    /// Fills `words` with the id and key, and `members` with the name, of each row from `index` on.
    fn read(&self, index: usize, words: &mut [u64], members: &mut [&'a [u8]]);

    fn count_before(&self, words: &[u64], place: Place) -> usize;

    /// How many distinct scores are better. Only asked of a board that keeps dense ranks.
    fn scores_before(&self, score: &[u64]) -> usize;
}

impl<'a> Ranked<'a> for RankedRows<'a> {
    #[inline(always)]
    fn len(&self) -> usize {
        RankedRows::len(self)
    }

    #[inline(always)]
    fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)> {
        RankedRows::find(self, member)
    }

    #[inline]
    fn read(&self, index: usize, words: &mut [u64], members: &mut [&'a [u8]]) {
        RankedRows::read(self, index, words);
        let columns = self.key_words() + 1;
        let words = &*words;
        self.names.get_many((0..members.len()).map(move |row| words[row * columns] as Id), members);
    }

    fn count_before(&self, words: &[u64], place: Place) -> usize {
        let tie = match place {
            Place::First => Tie::First,
            Place::Last => Tie::Last,
            Place::Member(member) => Tie::Text(self.names, member),
        };
        RankedRows::count_before(self, Probe { words, tie })
    }

    fn scores_before(&self, score: &[u64]) -> usize {
        RankedRows::scores_before(self, score)
    }
}

/// A key and a member.
type Row<'a> = (&'a [u64], &'a [u8]);

/// What the shards' rows have in common.
#[derive(Clone, Copy)]
pub struct Shape {
    pub score_words: usize,
    pub key_words: usize,
    /// Equal keys go by member descending, as in a sorted set read in reverse.
    pub members_descend: bool,
}

impl Shape {
    #[inline(always)]
    fn compare(self, a: Row, b: Row) -> Ordering {
        #[cfg(test)]
        tests::COMPARISONS.set(tests::COMPARISONS.get() + 1);
        a.0.cmp(b.0).then_with(|| if self.members_descend { b.1.cmp(a.1) } else { a.1.cmp(b.1) })
    }
}

pub struct Merged<S> {
    pub shards: PerShard<S>,
    pub shape: Shape,
}

pub type Ranks = SmallVec<[usize; rows::INLINE]>;

impl<'a, S: Ranked<'a>> Merged<S> {
    #[inline]
    pub fn len(&self) -> usize {
        self.shards.iter().map(S::len).sum()
    }

    pub fn count_before(&self, words: &[u64], place: Place) -> usize {
        self.shards.iter().map(|shard| shard.count_before(words, place)).sum()
    }

    /// Appends the member's row, and returns its index. A member in two shards is an error.
    #[inline(always)]
    pub fn find(&self, member: &'a [u8], rows: &mut Rows<'a>) -> Result<Option<usize>> {
        let mut found =
            self.shards.iter().enumerate().filter_map(|(shard, ranked)| Some((shard, ranked.find(member)?)));
        let Some((shard, (id, mut index, key))) = found.next() else { return Ok(None) };
        if self.shards.len() > 1 {
            if found.next().is_some() {
                fail!("member {} is in two of the keys; shards must hold different members", Quoted(member));
            }
            index = self.count_before(&key, Place::Member(member));
        }
        rows.push(shard, index, id, &key, member);
        Ok(Some(index))
    }

    /// Fills `rows`, which are empty, with up to `count` from the index `start` on.
    #[inline]
    pub fn read(&self, start: usize, count: usize, rows: &mut Rows<'a>) {
        let count = count.min(self.len().saturating_sub(start));
        match &self.shards[..] {
            _ if count == 0 => {}
            [only] => rows.read(only, start, count),
            _ => self.merge_from(start, count, rows),
        }
    }

    /// How many ranks one shard puts before a row.
    #[inline(always)]
    fn ahead(&self, shard: &S, (key, member): Row, ties: Ties) -> usize {
        let score = &key[..self.shape.score_words];
        match ties {
            Ties::Unique => shard.count_before(key, Place::Member(member)),
            Ties::Shared => shard.count_before(score, Place::First),
            Ties::Dense => shard.scores_before(score),
        }
    }

    /// The rank of a row that has, or would have, this key and member.
    pub fn rank_of(&self, key: &[u64], member: &[u8], ties: Ties) -> usize {
        1 + self.shards.iter().map(|shard| self.ahead(shard, (key, member), ties)).sum::<usize>()
    }

    /// Gives each row its rank, as `rank_of` does. A shard that has nothing between two of the rows is
    /// not asked about those between them, so a run of M rows takes O(K + M log K) searches, not K M.
    pub fn rank_all(&self, rows: &mut [(Row, &mut Option<usize>)], ties: Ties) {
        let Some(last) = rows.len().checked_sub(1) else { return };
        rows.sort_unstable_by(|a, b| self.shape.compare(a.0, b.0));
        // How far each rank is from the one before it.
        let (mut steps, mut spans) = (vec![0; rows.len()], Vec::new());
        for shard in self.shards.iter().filter(|shard| shard.len() > 0) {
            let probe = |at: usize| (at, self.ahead(shard, rows[at].0, ties));
            let first = probe(0);
            steps[0] += first.1;
            spans.extend((last > 0).then(|| (first, probe(last))));
            while let Some((from, to)) = spans.pop() {
                if from.0 + 1 == to.0 {
                    steps[to.0] += to.1 - from.1;
                } else if from.1 < to.1 {
                    let middle = probe(from.0.midpoint(to.0));
                    spans.extend([(middle, to), (from, middle)]);
                }
            }
        }
        rows.iter_mut().zip(steps).fold(1, |rank, (row, step)| *row.1.insert(rank + step));
    }

    /// The rank of each row. Consecutive rows need one search between them.
    #[inline(always)]
    pub fn ranks(&self, rows: &Rows, ties: Ties) -> Ranks {
        rows.number(ties, |row| rows.index(row), |row| self.rank_of(rows.key(row), rows.member(row), ties))
    }
}
