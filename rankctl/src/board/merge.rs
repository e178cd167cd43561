//! One read over many shards: its rounds, which all see the same view, and the numbering of rows.

use super::views::{is_relative, name_command, read_name};
use super::{Board, Extra, Query, Row, Ties};
use crate::reply::{self, Items};
use crate::{Error, Result};
use redis::{Cmd, Value};

pub struct Merge<'a> {
    pub board: &'a Board,
    /// What the shards are asked: the caller's query, with positions.
    pub query: Query,
    pub ties: Ties,
    wants_positions: bool,
}

impl<'a> Merge<'a> {
    pub fn new(board: &'a Board, query: &Query) -> Self {
        let ties = query.ties.unwrap_or(board.schema.ties);
        let mut asked = query.clone().with(Extra::Position).ties(ties);
        asked.view = asked.view.or_else(|| board.default_period());
        Self { board, query: asked, ties, wants_positions: query.extras.contains(&Extra::Position) }
    }

    /// One round over the shards for which `build` has commands, with the shard of each reply.
    ///
    /// A relative view name is replaced by its date in the first round, at no extra round: each
    /// shard says what the name meant before and after its commands. Only if they disagree, at
    /// the turn of a period, is the round repeated with the earliest date, which all have reached.
    pub fn round(&mut self, build: impl Fn(usize, &str, &Query) -> Vec<Cmd>) -> Result<Vec<(usize, Items)>> {
        let relative = self.query.view.clone().filter(|view| is_relative(view));
        let mut requests = Vec::new();
        for (shard, key) in self.board.keys.iter().enumerate() {
            let mut commands = build(shard, key, &self.query);
            if commands.is_empty() {
                continue;
            }
            if let Some(view) = &relative {
                commands.insert(0, name_command(key, view));
                commands.push(name_command(key, view));
            }
            requests.push((shard, commands));
        }
        let shards: Vec<_> = requests.iter().map(|(shard, _)| *shard).collect();
        let mut replies = self.board.round(requests)?;
        if relative.is_some() && !replies.is_empty() {
            let mut names = std::collections::BTreeSet::new();
            for replies in &mut replies {
                names.insert(read_name(replies.take()?)?);
                names.insert(read_name(replies.take_last()?)?);
            }
            self.query.view = names.pop_first();
            if !names.is_empty() {
                return self.round(build);
            }
        }
        Ok(shards.into_iter().zip(replies).collect())
    }

    /// One number from each shard.
    pub fn numbers(&mut self, command: impl Fn(&str, &Query) -> Cmd) -> Result<Vec<u64>> {
        let replies = self.round(|_, key, query| vec![command(key, query)])?;
        replies.into_iter().map(|(_, mut r)| reply::parse(r.take()?)).collect()
    }

    pub fn counts(&mut self) -> Result<Vec<u64>> {
        self.numbers(|key, query| query.scope(redis::cmd("RANK.COUNT").arg(key)))
    }

    pub fn top(&mut self, count: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for (shard, mut replies) in self.round(|_, key, query| vec![top_command(key, count, None, query)])? {
            rows.extend(self.read_rows(shard, replies.take()?)?);
        }
        sort(&mut rows);
        rows.truncate(count);
        let mut numbering = Numbering::from_top(self.ties);
        rows.iter_mut().for_each(|row| numbering.assign(row));
        Ok(rows)
    }

    /// Reads a shard's rows, and refuses a member that was written under another shard count.
    pub fn read_rows(&self, shard: usize, value: Value) -> Result<Vec<Row>> {
        let rows = self.query.read_rows(value)?;
        let board = self.board;
        match rows.iter().find(|row| board.shard_of(&row.member) != shard) {
            None => Ok(rows),
            Some(row) => Err(Error::ShardMismatch(format!(
                "member '{}' is in '{}', but with {} shards belongs in '{}'",
                row.member.escape_ascii(),
                board.keys[shard],
                board.keys.len(),
                board.keys[board.shard_of(&row.member)],
            ))),
        }
    }

    /// Takes away what only the merge needed.
    pub fn tidy(&self, mut row: Row) -> Row {
        row.position.take_if(|_| !self.wants_positions);
        row
    }
}

/// `RANK.TOP`, from the top or on one side (`BEFORE`, `AFTER`) of a position.
pub fn top_command(key: &str, count: usize, side: Option<(&str, &str)>, query: &Query) -> Cmd {
    query.finish(redis::cmd("RANK.TOP").arg(key).arg(count).arg(side))
}

/// Asks for 1 plus the number of rows before `row`.
pub fn place_command(key: &str, row: &Row, query: &Query) -> Cmd {
    query.scope(redis::cmd("RANK.PLACE").arg(key).arg("POSITION").arg(position(row)))
}

pub fn position(row: &Row) -> &str {
    row.position.as_deref().unwrap_or_default()
}

/// The standard sort finds the shards' sorted runs and merges them.
pub fn sort(rows: &mut [Row]) {
    rows.sort_by(|a, b| a.position.cmp(&b.position));
}

/// Gives consecutive rows their ranks.
pub struct Numbering {
    ties: Ties,
    rows_before: u64,
    rank: u64,
    score: Vec<String>,
}

impl Numbering {
    pub fn from_top(ties: Ties) -> Self {
        Self::resume(ties, 0, 0, &[])
    }

    /// Starts after `rows_before` rows, where a row with `score` would share `rank`.
    pub fn resume(ties: Ties, rows_before: u64, rank: u64, score: &[String]) -> Self {
        Self { ties, rows_before, rank, score: score.to_vec() }
    }

    pub fn assign(&mut self, row: &mut Row) {
        self.rows_before += 1;
        if self.ties == Ties::Unique {
            self.rank = self.rows_before;
        } else if row.score != self.score {
            self.score.clone_from(&row.score);
            self.rank = match self.ties {
                Ties::Dense => self.rank + 1,
                _ => self.rows_before,
            };
        }
        row.rank = self.rank;
    }
}
