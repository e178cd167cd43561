//! The rows around one row, the anchor, ranked on the whole board in a single round.
//!
//! The anchor was read in an earlier round and its member may have moved since. It is shown
//! where it was, and its newer row is left out of the rows and the counts.

use super::merge::{Merge, Numbering, place_command, position, sort, standing, top_command};
use super::{Query, Row, Ties};
use crate::{Result, reply};
use redis::Cmd;

/// One shard's rows before the anchor.
struct Ahead {
    count: u64,
    /// The last few of them, best first, with the shard's own ranks.
    rows: Vec<Row>,
}

impl Ahead {
    /// How many of the shard's rows are before `first` and have its score.
    ///
    /// They end at the shard's last row before `first`, and that row's shared rank tells where
    /// they begin. So shared ranks need no third round, however long the run of ties is.
    fn tied_before(&self, first: &Row) -> u64 {
        let earlier = self.rows.partition_point(|row| row.position < first.position);
        match self.rows[..earlier].last() {
            Some(last) if standing(last) == standing(first) => {
                let later = (self.rows.len() - earlier) as u64;
                (self.count + 1).saturating_sub(later + last.rank)
            }
            _ => 0,
        }
    }
}

impl Merge<'_> {
    /// A member's row in its own shard.
    pub async fn locate(&mut self, member: &[u8]) -> Result<Option<Row>> {
        self.refuse_dense()?;
        let home = self.board.shard_of(member);
        let mut replies = self
            .round(|shard, key, query| {
                // The others are asked too, so that all have a say in what a relative view name means.
                let count = || query.scope(redis::cmd("RANK.COUNT").arg(key));
                match shard == home {
                    true => vec![get_command(key, member, query)],
                    false => Vec::from_iter(query.view.as_deref().is_some_and(super::views::is_relative).then(count)),
                }
            })
            .await?;
        replies.retain(|(shard, _)| *shard == home);
        let row = reply::optional(replies.remove(0).1.take()?, |row| self.query.read_row(row))?;
        row.iter().try_for_each(|row| self.check_formula(row))?;
        Ok(row)
    }

    pub async fn window(&mut self, anchor: Row, above: usize, below: usize) -> Result<Vec<Row>> {
        let home = self.board.shard_of(&anchor.member);
        let shared = self.ties == Ties::Shared;
        let replies = self
            .round(|shard, key, query| {
                // One spare row for `tied_before`, and one in case the anchor's newer row is among them.
                let spare = |wanted: usize| wanted.saturating_add(usize::from(shard == home));
                let side = |word, count| top_command(key, count, Some((word, position(&anchor))), query);
                let mut commands = vec![
                    place_command(key, &anchor, query),
                    side("BEFORE", spare(above).saturating_add(usize::from(shared))),
                    side("AFTER", spare(below)),
                ];
                commands.extend((shard == home).then(|| get_command(key, &anchor.member, query)));
                commands
            })
            .await?;

        let (mut shards, mut after, mut newer) = (Vec::new(), Vec::new(), None);
        for (shard, mut replies) in replies {
            shards.push(Ahead {
                count: reply::parse::<u64>(replies.take()?)?.saturating_sub(1),
                rows: self.read_rows(shard, replies.take()?)?,
            });
            after.extend(self.read_rows(shard, replies.take()?)?);
            if shard == home {
                newer = reply::optional(replies.take()?, |row| self.query.read_row(row))?;
            }
        }
        Ok(assemble(self.ties, anchor, newer, &shards, after, (above, below)))
    }
}

fn get_command(key: &str, member: &[u8], query: &Query) -> Cmd {
    query.finish(redis::cmd("RANK.GET").arg(key).arg(member))
}

fn assemble(
    ties: Ties,
    anchor: Row,
    newer: Option<Row>,
    shards: &[Ahead],
    mut after: Vec<Row>,
    (above, below): (usize, usize),
) -> Vec<Row> {
    let other = |row: &Row| row.member != anchor.member;
    let mut rows: Vec<Row> = shards.iter().flat_map(|shard| &shard.rows).filter(|row| other(row)).cloned().collect();
    sort(&mut rows);
    rows.drain(..rows.len().saturating_sub(above));
    after.retain(other);
    sort(&mut after);
    after.truncate(below);

    let rose = newer.filter(|newer| newer.position < anchor.position);
    let ahead: u64 = shards.iter().map(|shard| shard.count).sum();
    let rows_before = ahead.saturating_sub(u64::from(rose.is_some()) + rows.len() as u64);
    let first = rows.first().unwrap_or(&anchor);
    let tied: u64 = shards.iter().map(|shard| shard.tied_before(first)).sum();
    let newer_is_tied = rose.is_some_and(|row| row.position < first.position && standing(&row) == standing(first));
    let better = rows_before.saturating_sub(tied.saturating_sub(newer_is_tied.into()));
    let mut numbering = Numbering::resume(ties, rows_before, better + 1, standing(first));

    rows.push(anchor);
    rows.extend(after);
    rows.iter_mut().for_each(|row| numbering.assign(row));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(rank: u64, member: &str, score: u8, time: u8) -> Row {
        Row {
            rank,
            member: member.into(),
            score: vec![score.to_string()],
            position: Some(format!("p0000{:016x}{time:016x}", 9 - score)),
            ..Row::default()
        }
    }

    fn ranks(rows: &[Row]) -> Vec<(u64, &[u8])> {
        rows.iter().map(|row| (row.rank, &row.member[..])).collect()
    }

    #[test]
    fn a_member_that_rose_between_the_rounds_is_not_counted_ahead_of_itself() {
        let newer = row(2, "me", 7, 2);
        let home = Ahead { count: 3, rows: vec![row(1, "a", 9, 0), newer.clone(), row(2, "c", 7, 3)] };
        let other = Ahead { count: 1, rows: vec![row(1, "b", 7, 1)] };
        let shards = [home, other];
        let window = |ties| {
            let after = vec![row(2, "d", 5, 5)];
            assemble(ties, row(4, "me", 5, 4), Some(newer.clone()), &shards, after, (1, 1))
        };
        assert_eq!(ranks(&window(Ties::Unique)), [(3, &b"c"[..]), (4, b"me"), (5, b"d")]);
        assert_eq!(ranks(&window(Ties::Shared)), [(2, &b"c"[..]), (4, b"me"), (4, b"d")]);
    }

    #[test]
    fn a_member_that_fell_between_the_rounds_comes_once() {
        let newer = row(1, "me", 4, 1);
        let shards = [Ahead { count: 0, rows: Vec::new() }];
        let after = vec![newer.clone(), row(2, "a", 3, 0)];
        let rows = assemble(Ties::Unique, row(1, "me", 5, 0), Some(newer), &shards, after, (1, 1));
        assert_eq!(ranks(&rows), [(1, &b"me"[..]), (2, b"a")]);
    }
}
