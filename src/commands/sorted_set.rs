//! A plain sorted set as a ranking.

use lazy_static::lazy_static;

use crate::board::{Result, fail};
use crate::host::SortedSet;
use crate::index::{Id, Key};
use crate::query::{Place, Ranked};
use crate::score::{Field, Kind, Schema, TieBreak};

pub fn schema() -> &'static Schema {
    lazy_static! {
        static ref SCHEMA: Schema =
            Schema::new(vec![Field::new(b"score", Kind::Float)], &[], TieBreak::Member).expect("a valid schema");
    }
    &SCHEMA
}

pub fn succeeded(set: &SortedSet) -> Result<()> {
    if set.has_failed() {
        fail!("the server refused ZREVRANGE, ZREVRANK, ZSCORE or ZCOUNT, which reading a sorted set needs");
    }
    Ok(())
}

fn key(score: f64) -> Key {
    schema().key(&[Kind::float_value(score)], 0).expect("no total to overflow")
}

impl<'a> Ranked<'a> for SortedSet<'a> {
    fn len(&self) -> usize {
        self.len
    }

    fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)> {
        self.index_and_score(member).map(|(index, score)| (0, index, key(score)))
    }

    fn read(&self, index: usize, words: &mut [u64], members: &mut [&'a [u8]]) {
        for (row, (member, score)) in self.range(index, members.len()).enumerate() {
            (members[row], words[2 * row + 1]) = (member, key(score)[0]);
        }
    }

    fn count_before(&self, words: &[u64], place: Place) -> usize {
        let score = f64::from_bits(schema().value(words, 0) as u64);
        // Negative zero stands for "just below zero" here, but is zero to the server.
        let is_below_zero = score == 0.0 && score.is_sign_negative();
        let Place::Member(member) = place else {
            return self.count_above(score, matches!(place, Place::Last) || is_below_zero);
        };
        let (mut from, mut to) = (self.count_above(score, false), self.count_above(score, true));
        while from < to {
            let middle = from.midpoint(to);
            if self.range(middle, 1).any(|found| found.0 > member) { from = middle + 1 } else { to = middle }
        }
        from
    }

    fn scores_before(&self, _score: &[u64]) -> usize {
        unreachable!("dense ranks are refused on a sorted set")
    }
}
