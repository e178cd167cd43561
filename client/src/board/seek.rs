//! Finding the row at a depth of the whole board without fetching the rows above it.
//!
//! Each shard has a range of its own offsets in which the row may still be. A step samples one
//! row from each range, takes their weighted median and asks every shard how many rows are
//! before it, which cuts all the ranges on one side.

use super::Row;
use super::merge::{Merge, place_command};
use crate::Result;
use std::ops::Range;

/// Hashing makes shards alike, so sampling at the target's share of each range lands close.
/// After this many steps the middle is sampled instead, which always cuts a quarter.
const GUESSES: u32 = 6;

impl Merge<'_> {
    /// A row at most `slack` rows before the one at `offset`, and how many before it is.
    pub async fn seek(&mut self, offset: u64, slack: u64) -> Result<Option<(Row, usize)>> {
        let mut ranges: Vec<_> = self.counts().await?.into_iter().map(|count| 0..count).collect();
        if offset >= ranges.iter().map(width).sum() {
            return Ok(None);
        }
        let aim = offset - slack / 2;
        let mut nearest = None;
        for step in 0.. {
            let passed: u64 = ranges.iter().map(|range| range.start).sum();
            let left: u64 = ranges.iter().map(width).sum();
            let share = match step {
                ..GUESSES => aim.saturating_sub(passed) as f64 / left.max(1) as f64,
                _ => 0.5,
            };
            // Only writes between the steps can use up the ranges; the last pivot is then as
            // near as can be told.
            let Some((pivot, sampled_at)) = self.pivot(&ranges, share).await? else {
                break;
            };
            let places = self.numbers(|key, query| place_command(key, &pivot, query)).await?;
            let ahead: u64 = places.iter().map(|place| place.saturating_sub(1)).sum();
            if ahead <= offset && offset - ahead <= slack {
                return Ok(Some((pivot, (offset - ahead) as usize)));
            }
            let home = self.board.shard_of(&pivot.member);
            narrow(&mut ranges, &places, (home, sampled_at), ahead < offset);
            nearest = Some((pivot, 0));
        }
        Ok(nearest)
    }

    /// The median of the samples, each weighing as much as its range, and its offset in its shard.
    async fn pivot(&mut self, ranges: &[Range<u64>], share: f64) -> Result<Option<(Row, u64)>> {
        let offset_in = |range: &Range<u64>| {
            let step = (width(range) as f64 * share) as u64;
            range.start + step.min(width(range) - 1)
        };
        let replies = self
            .round(|shard, key, query| {
                let range = Some(&ranges[shard]).filter(|range| !range.is_empty());
                let sample =
                    |range| query.finish(redis::cmd("RANK.TOP").arg(key).arg(1).arg("OFFSET").arg(offset_in(range)));
                range.map(sample).into_iter().collect()
            })
            .await?;
        let mut samples = Vec::new();
        for (shard, mut replies) in replies {
            let row = self.read_rows(shard, replies.take()?)?.pop();
            samples.extend(row.map(|row| (row, &ranges[shard])));
        }
        samples.sort_by(|a, b| a.0.position.cmp(&b.0.position));
        let total: u64 = samples.iter().map(|(_, range)| width(range)).sum();
        let mut passed = 0;
        let median = samples.into_iter().find(|(_, range)| {
            passed += width(range);
            passed * 2 >= total
        });
        Ok(median.map(|(row, range)| (row, offset_in(range))))
    }
}

fn width(range: &Range<u64>) -> u64 {
    range.end.saturating_sub(range.start)
}

/// Cuts each range at the pivot. Its own shard is cut at the offset that was sampled, so every
/// step makes progress even if the member has moved since.
fn narrow(ranges: &mut [Range<u64>], places: &[u64], (home, sampled_at): (usize, u64), too_high: bool) {
    for (shard, (range, place)) in ranges.iter_mut().zip(places).enumerate() {
        let cut = match shard == home {
            true => sampled_at + u64::from(too_high),
            false => place.saturating_sub(1).clamp(range.start, range.end),
        };
        if too_high {
            range.start = cut;
        } else {
            range.end = cut;
        }
    }
}
