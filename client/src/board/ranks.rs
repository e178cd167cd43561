//! Ranks on the whole board for rows that one shard gave, and the extras that depend on them.

use super::merge::{Merge, Numbering, place_command, position, sort, standing, top_command};
use super::views::{View, name_command};
use super::{Extra, Query, Row, Ties};
use crate::reply::{self, Items};
use crate::{Error, Result};
use std::collections::HashMap;

/// Rows placed in one round: about a millisecond of each shard's time.
const SLICE: usize = 250;

/// How many rows of the whole board come before a row, and how many of those have a better score.
#[derive(Clone, Copy, Default)]
struct Place {
    before: u64,
    better: u64,
}

/// As `WITHPERCENT` prints it, for a shared rank.
pub fn percent(rank: u64, everyone: u64) -> String {
    let hundredths = (u128::from(rank) * 10_000).div_ceil(everyone.max(rank).max(1).into());
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

impl Merge<'_> {
    pub fn refuse_dense(&self) -> Result<()> {
        let why = "dense ranks cannot be added across shards: ask for shared or unique ties";
        if self.ties == Ties::Dense { Err(Error::Invalid(why.into())) } else { Ok(()) }
    }

    /// Ranks rows from anywhere in the ranking.
    pub async fn rank_each(&mut self, rows: &mut [Row]) -> Result<()> {
        self.refuse_dense()?;
        let places = self.places(rows, self.ties == Ties::Shared).await?;
        rows.iter_mut().zip(places).for_each(|(row, place)| row.rank = place.better + 1);
        Ok(())
    }

    /// Ranks rows that follow one another, for which the place of the first is enough.
    pub async fn rank_run(&mut self, rows: &mut [Row]) -> Result<()> {
        self.refuse_dense()?;
        self.number_run(rows, self.ties).await
    }

    async fn number_run(&mut self, rows: &mut [Row], ties: Ties) -> Result<()> {
        if let Some(Place { before, better }) =
            self.places(&rows[..rows.len().min(1)], ties == Ties::Shared).await?.pop()
        {
            let mut numbering = Numbering::resume(ties, before, better + 1, standing(&rows[0]));
            rows.iter_mut().for_each(|row| numbering.assign(row));
        }
        Ok(())
    }

    /// Without `shared`, every row before counts as better.
    async fn places(&mut self, rows: &[Row], shared: bool) -> Result<Vec<Place>> {
        let mut places = vec![Place::default(); rows.len()];
        for (rows, places) in rows.chunks(SLICE).zip(places.chunks_mut(SLICE)) {
            let commands = |_, key: &str, query: &Query| {
                let (bare, mut commands) = (query.bare().ties(Ties::Shared), Vec::new());
                for row in rows {
                    commands.push(place_command(key, row, query));
                    // If the shard's last row before ours ties with it, its shared rank tells where the ties begin.
                    commands.extend(shared.then(|| top_command(key, 1, Some(("BEFORE", position(row))), &bare)));
                }
                commands
            };
            let bare = self.query.bare();
            for (_, mut replies) in self.round(commands).await? {
                for (row, place) in rows.iter().zip(places.iter_mut()) {
                    let before = reply::parse::<u64>(replies.take()?)?.saturating_sub(1);
                    let last = if shared { bare.read_rows(replies.take()?)?.pop() } else { None };
                    let tied = last.filter(|last| standing(last) == standing(row));
                    place.before += before;
                    place.better += tied.map_or(before, |last| last.rank.saturating_sub(1));
                }
            }
        }
        Ok(places)
    }

    /// The rows of those members that are present, best first, with their shards' own ranks.
    pub async fn among(&mut self, members: &[&[u8]]) -> Result<Vec<Row>> {
        let shares = self.board.share_out(members.iter());
        let command = |shard: usize, key: &str, query: &Query| {
            let mut command = redis::cmd("RANK.AMONG");
            command.arg(key).arg(shares[shard].len());
            shares[shard].iter().for_each(|&index| _ = command.arg(members[index]));
            Vec::from_iter((!shares[shard].is_empty()).then(|| query.finish(&mut command)))
        };
        self.gather(command).await
    }

    /// One round, and the rows of each shard's first reply, best first.
    pub async fn gather(&mut self, build: impl Fn(usize, &str, &Query) -> Vec<redis::Cmd>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for (shard, mut replies) in self.round(build).await? {
            rows.extend(self.read_rows(shard, replies.take()?)?);
        }
        sort(&mut rows);
        Ok(rows)
    }

    /// Makes ranked rows ready for the caller. `run` says that they follow one another.
    pub async fn finish(&mut self, mut rows: Vec<Row>, run: bool) -> Result<Vec<Row>> {
        if self.board.keys.len() > 1 && !rows.is_empty() {
            if self.query.extras.contains(&Extra::Percent) {
                self.add_percent(&mut rows, run).await?;
            }
            if let Some(view) = &self.query.since {
                self.add_since(&mut rows, view).await?;
            }
        }
        rows.iter_mut().for_each(|row| _ = row.position.take_if(|_| !self.wants_positions));
        Ok(rows)
    }

    async fn add_percent(&mut self, rows: &mut [Row], run: bool) -> Result<()> {
        let shared: Vec<_> = if run {
            let mut copies = rows.to_vec();
            self.number_run(&mut copies, Ties::Shared).await?;
            copies.iter().map(|row| row.rank).collect()
        } else {
            self.places(rows, true).await?.iter().map(|place| place.better + 1).collect()
        };
        let everyone = self.everyone().await?;
        for (row, rank) in rows.iter_mut().zip(shared) {
            row.percent = Some(percent(rank, everyone));
        }
        Ok(())
    }

    /// What a percentage is of: the members before any `TOP` cut, or those of the group.
    async fn everyone(&mut self) -> Result<u64> {
        if self.query.group.is_some() {
            return Ok(self.counts().await?.iter().sum());
        }
        let command = |_, key: &str, query: &Query| vec![name_command(key, query.view.as_deref().unwrap_or("all"))];
        let total = |(_, mut replies): (usize, Items)| Ok(View::read(Items::new(replies.take()?)?.take()?)?.total);
        self.round(command).await?.into_iter().map(total).sum()
    }

    async fn add_since(&self, rows: &mut [Row], view: &str) -> Result<()> {
        let mut then = Merge::new(self.board, &self.query.bare().view(view));
        let members: Vec<_> = rows.iter().map(|row| &row.member[..]).collect();
        let mut earlier = then.among(&members).await?;
        then.rank_each(&mut earlier).await?;
        let ranks: HashMap<_, _> = earlier.into_iter().map(|row| (row.member, row.rank)).collect();
        rows.iter_mut().for_each(|row| row.since = ranks.get(&row.member).copied());
        Ok(())
    }
}
