//! One read over many shards: its rounds, which all see the same view, and the numbering of rows.

use super::views::{is_relative, name_command, read_name};
use super::{Board, Extra, Query, Row, Ties};
use crate::reply::{self, Items};
use crate::{Error, Result};
use redis::{Cmd, Value};
use std::sync::OnceLock;

/// How the module's refusal of a position begins. Ours are its own, so they are from other weights.
const FOREIGN_POSITION: &str = "position ";

pub struct Merge<'a> {
    pub board: &'a Board,
    /// What the shards are asked: the caller's query, with positions.
    pub query: Query,
    pub ties: Ties,
    pub wants_positions: bool,
    /// How the first position seen ends, which stands for the weights if they were ever changed.
    formula: OnceLock<String>,
}

impl<'a> Merge<'a> {
    pub fn new(board: &'a Board, query: &Query) -> Self {
        let ties = query.ties.unwrap_or(board.schema.ties);
        let mut asked = query.clone().with(Extra::Position).ties(ties);
        asked.view = asked.view.or_else(|| board.default_view());
        Self {
            board,
            query: asked,
            ties,
            wants_positions: query.extras.contains(&Extra::Position),
            formula: OnceLock::new(),
        }
    }

    /// One round over the shards for which `build` has commands, with the shard of each reply.
    ///
    /// A relative view name is replaced by its date in the first round, at no extra round: each
    /// shard says what the name meant before and after its commands. Only if they disagree, at
    /// the turn of a period, is the round repeated with the earliest date, which all have reached.
    pub async fn round(&mut self, build: impl Fn(usize, &str, &Query) -> Vec<Cmd>) -> Result<Vec<(usize, Items)>> {
        loop {
            if let Some(replies) = self.try_round(&build).await? {
                return Ok(replies);
            }
        }
    }

    async fn try_round(
        &mut self,
        build: &impl Fn(usize, &str, &Query) -> Vec<Cmd>,
    ) -> Result<Option<Vec<(usize, Items)>>> {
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
        let mut replies = self.board.round(requests, self.query.from_replicas).await?;
        if replies.iter().any(|replies| replies.has_error(FOREIGN_POSITION)) {
            return Err(self.mixed_weights());
        }
        if relative.is_some() && !replies.is_empty() {
            let mut names = std::collections::BTreeSet::new();
            for replies in &mut replies {
                names.insert(read_name(replies.take()?)?);
                names.insert(read_name(replies.take_last()?)?);
            }
            self.query.view = names.pop_first();
            if !names.is_empty() {
                return Ok(None);
            }
        }
        Ok(Some(shards.into_iter().zip(replies).collect()))
    }

    /// One number from each shard.
    pub async fn numbers(&mut self, command: impl Fn(&str, &Query) -> Cmd) -> Result<Vec<u64>> {
        let replies = self.round(|_, key, query| vec![command(key, query)]).await?;
        replies.into_iter().map(|(_, mut r)| reply::parse(r.take()?)).collect()
    }

    pub async fn counts(&mut self) -> Result<Vec<u64>> {
        self.numbers(|key, query| query.scope(redis::cmd("RANK.COUNT").arg(key))).await
    }

    pub async fn top(&mut self, count: usize) -> Result<Vec<Row>> {
        let mut rows = self.gather(|_, key, query| vec![top_command(key, count, None, query)]).await?;
        rows.truncate(count);
        let mut numbering = Numbering::from_top(self.ties);
        rows.iter_mut().for_each(|row| numbering.assign(row));
        Ok(rows)
    }

    /// Reads a shard's rows, and refuses a member that was written under another shard count.
    pub fn read_rows(&self, shard: usize, value: Value) -> Result<Vec<Row>> {
        let rows = self.query.read_rows(value)?;
        rows.first().map(|row| self.check_formula(row)).transpose()?;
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

    /// Refuses a row whose position does not compare with those seen so far.
    pub fn check_formula(&self, row: &Row) -> Result<()> {
        let own = position(row).split_once('.').map_or("", |(_, formula)| formula);
        if self.formula.get_or_init(|| own.into()) == own { Ok(()) } else { Err(self.mixed_weights()) }
    }

    fn mixed_weights(&self) -> Error {
        Error::ShardMismatch(format!(
            "the view of '{}' has other weights in some shards, or they changed during the read; \
             try again once every shard has finished the same RANK.ALTER",
            self.board.name
        ))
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

/// The start of a position, up to the tie time: five characters, and sixteen for each value.
///
/// Rows tie if this is equal. Their printed scores cannot tell, since fading values are rounded
/// and change from one command to the next.
pub fn standing(row: &Row) -> &str {
    let position = position(row);
    position.get(..5 + 16 * row.score.len()).unwrap_or(position)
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
    standing: String,
}

impl Numbering {
    pub fn from_top(ties: Ties) -> Self {
        Self::resume(ties, 0, 0, "")
    }

    /// Starts after `rows_before` rows, where a row with this `standing` would share `rank`.
    pub fn resume(ties: Ties, rows_before: u64, rank: u64, standing: &str) -> Self {
        Self { ties, rows_before, rank, standing: standing.into() }
    }

    pub fn assign(&mut self, row: &mut Row) {
        self.rows_before += 1;
        if self.ties == Ties::Unique {
            self.rank = self.rows_before;
        } else if standing(row) != self.standing {
            standing(row).clone_into(&mut self.standing);
            self.rank = match self.ties {
                Ties::Dense => self.rank + 1,
                _ => self.rows_before,
            };
        }
        row.rank = self.rank;
    }
}
