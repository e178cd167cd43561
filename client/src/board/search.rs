//! Reads that pick rows by name, score or chance.

use super::merge::{Merge, Numbering};
use super::{Board, Query, Row, totals};
use crate::reply::{self, Items};
use crate::{Error, Result};
use redis::ToRedisArgs;
use std::collections::HashSet;

/// How far a [`Board::scan`] has come. The default is the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    shard: usize,
    at: u64,
}

impl Board {
    /// The rows of those members that are present, best first, each once.
    pub async fn among(&self, members: &[impl AsRef<[u8]>], query: &Query) -> Result<Vec<Row>> {
        self.pick(members.iter().map(AsRef::as_ref).collect(), false, query).await
    }

    /// As [`among`](Self::among), but the rows are ranked among themselves.
    pub async fn among_relative(&self, members: &[impl AsRef<[u8]>], query: &Query) -> Result<Vec<Row>> {
        self.pick(members.iter().map(AsRef::as_ref).collect(), true, query).await
    }

    async fn pick(&self, members: Vec<&[u8]>, relative: bool, query: &Query) -> Result<Vec<Row>> {
        if self.keys.len() == 1 && !members.is_empty() {
            return self
                .rows_alone("RANK.AMONG", (members.len(), &members, relative.then_some("RELATIVE")), query)
                .await;
        }
        let mut merge = Merge::new(self, query);
        if let Some(mut rows) = self.summed(query).await? {
            let wanted = HashSet::<&[u8]>::from_iter(members);
            rows.retain(|row| wanted.contains(&row.member[..]));
            if relative {
                // Groups that tie have one rank already.
                let ranks: Vec<_> = rows.iter().map(|row| row.rank).collect();
                rows.iter_mut().for_each(|row| row.rank = ranks.partition_point(|&rank| rank < row.rank) as u64 + 1);
            }
            return Ok(rows);
        }
        let mut rows = merge.among(&members).await?;
        if relative {
            let mut numbering = Numbering::from_top(merge.ties);
            rows.iter_mut().for_each(|row| numbering.assign(row));
        } else {
            merge.rank_each(&mut rows).await?;
        }
        merge.finish(rows, false).await
    }

    /// How many scores have their first value within bounds such as `5`, `(5` or `-inf`.
    pub async fn count_between(&self, min: &str, max: &str, query: &Query) -> Result<u64> {
        let command = |key: &str, query: &Query| query.scope(redis::cmd("RANK.COUNT").arg(key).arg(min).arg(max));
        let counts = Merge::new(self, query).numbers(command).await?;
        match self.summed(query).await? {
            Some(groups) => Ok(totals::within(groups, min, max)?.len() as u64),
            None => Ok(counts.iter().sum()),
        }
    }

    /// Up to `count` of those rows, best first, after the best `offset` of them. Over shards,
    /// `offset + count` must be within the server's `rank.max-rows`.
    pub async fn by_score(&self, min: &str, max: &str, offset: usize, count: usize, query: &Query) -> Result<Vec<Row>> {
        if self.keys.len() == 1 {
            return self.rows_alone("RANK.BYSCORE", (min, max, "LIMIT", offset, count), query).await;
        }
        if let Some(groups) = self.summed(query).await? {
            self.ask_shard(0, query.scope(redis::cmd("RANK.COUNT").arg(&self.keys[0]).arg(min).arg(max)), query)
                .await?;
            return Ok(totals::within(groups, min, max)?.into_iter().skip(offset).take(count).collect());
        }
        let (mut merge, limit) = (Merge::new(self, query), ("LIMIT", 0, offset.saturating_add(count)));
        let command = |_, key: &str, query: &Query| {
            vec![query.finish(redis::cmd("RANK.BYSCORE").arg(key).arg(min).arg(max).arg(limit))]
        };
        let mut rows: Vec<_> = merge.gather(command).await?.into_iter().skip(offset).take(count).collect();
        merge.rank_run(&mut rows).await?;
        merge.finish(rows, true).await
    }

    /// The rank that a score would get now: one value for each of the schema's [`inputs`](crate::Schema::inputs).
    pub async fn place(&self, values: impl IntoIterator<Item = impl ToString>, query: &Query) -> Result<u64> {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        let merge = Merge::new(self, query);
        if self.keys.len() > 1 {
            merge.refuse_dense()?;
        }
        let ties = merge.ties.as_str();
        Self::sum_places(merge, (values, "TIES", ties)).await
    }

    /// 1 plus the number of rows before a [`Row::position`].
    pub async fn place_of(&self, position: &str, query: &Query) -> Result<u64> {
        Self::sum_places(Merge::new(self, query), ("POSITION", position)).await
    }

    async fn sum_places(mut merge: Merge<'_>, args: impl ToRedisArgs) -> Result<u64> {
        let places = merge.numbers(|key, query| query.scope(redis::cmd("RANK.PLACE").arg(key).arg(&args))).await?;
        Ok(places.iter().map(|place| place.saturating_sub(1)).sum::<u64>() + 1)
    }

    /// Up to `count` distinct rows, picked at random.
    pub async fn sample(&self, count: usize, query: &Query) -> Result<Vec<Row>> {
        if self.keys.len() == 1 {
            return self.rows_alone("RANK.SAMPLE", count, query).await;
        }
        let mut merge = Merge::new(self, query);
        // This has a server refuse too large a count before we spend time on it.
        let probe = redis::cmd("RANK.BYSCORE").arg(&self.keys[0]).arg(("+inf", "+inf", "LIMIT", 0, count)).take();
        self.ask_shard(0, probe, query).await?;
        let mut left = merge.counts().await?;
        let (mut shares, everyone) = (vec![0_usize; left.len()], left.iter().sum::<u64>());
        for remaining in (1..=everyone).rev().take(count) {
            let (mut pick, mut shard) = (fastrand::u64(..remaining), 0);
            while pick >= left[shard] {
                pick -= left[shard];
                shard += 1;
            }
            left[shard] -= 1;
            shares[shard] += 1;
        }
        let command = |shard: usize, key: &str, query: &Query| {
            let sample = || query.finish(redis::cmd("RANK.SAMPLE").arg(key).arg(shares[shard]));
            Vec::from_iter((shares[shard] > 0).then(sample))
        };
        let mut rows = merge.gather(command).await?;
        fastrand::shuffle(&mut rows);
        merge.rank_each(&mut rows).await?;
        merge.finish(rows, false).await
    }

    /// About `count` rows in no order, and the cursor to go on from unless they are the last. A member
    /// that is there throughout comes at least once, however it moves. A cursor belongs to one
    /// server, so a scan reads the primaries, and should start again after a failover.
    pub async fn scan(&self, cursor: Cursor, count: usize, query: &Query) -> Result<(Option<Cursor>, Vec<Row>)> {
        if self.keys.len() == 1 {
            return self.scan_shard(cursor, ("COUNT", count), query).await;
        }
        let mut merge = Merge::new(self, query);
        let (next, mut rows) = self.scan_shard(cursor, ("COUNT", count), &merge.query).await?;
        merge.rank_each(&mut rows).await?;
        Ok((next, merge.finish(rows, false).await?))
    }

    /// As [`scan`](Self::scan), for the hidden members, whose rank is 0.
    pub async fn scan_hidden(&self, cursor: Cursor, count: usize, query: &Query) -> Result<(Option<Cursor>, Vec<Row>)> {
        self.scan_shard(cursor, ("COUNT", count, "HIDDEN"), query).await
    }

    async fn scan_shard(
        &self,
        cursor: Cursor,
        args: impl ToRedisArgs,
        query: &Query,
    ) -> Result<(Option<Cursor>, Vec<Row>)> {
        let Cursor { shard, at } = cursor;
        let key = self.keys.get(shard).ok_or_else(|| Error::Invalid("the cursor is of another board".into()))?;
        let command = query.finish(redis::cmd("RANK.SCAN").arg(key).arg(at).arg(args));
        let mut reply = Items::new(self.ask_shard(shard, command, &Query::new()).await?)?;
        let next = match reply::parse(reply.take()?)? {
            0 => (shard + 1 < self.keys.len()).then_some(Cursor { shard: shard + 1, at: 0 }),
            at => Some(Cursor { shard, at }),
        };
        Ok((next, query.read_rows(reply.take()?)?))
    }
}
