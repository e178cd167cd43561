//! One member in every view.

use super::{Board, Query, Ties};
use crate::Result;
use crate::reply::{self, Items};
use futures_util::future::try_join_all;
use redis::Value;

/// How many views are ranked over the shards at once.
const AT_ONCE: usize = 8;

/// A member's place in one view.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// The view's name; by date for a period.
    pub view: String,
    /// The rank on the whole board; 0 where the member is hidden.
    pub rank: u64,
    /// As [`Row::score`](crate::Row::score).
    pub score: Vec<String>,
}

impl Standing {
    fn read(value: Value) -> Result<Self> {
        let mut items = Items::new(value)?;
        Ok(Self {
            view: reply::text(items.take()?)?,
            rank: reply::parse::<Option<u64>>(items.take()?)?.unwrap_or(0),
            score: reply::score(items.take()?)?,
        })
    }
}

impl Board {
    /// A member's place in each view that holds it, or in those whose names match a glob pattern.
    /// Over shards it takes two rounds for each view, and a dense board gives shared ranks.
    pub async fn history(&self, member: impl AsRef<[u8]>, pattern: Option<&str>) -> Result<Vec<Standing>> {
        self.history_as(member, pattern, &Query::new()).await
    }

    /// As [`history`](Self::history), from replicas if the query asks for them. Its other options are not used.
    pub async fn history_as(
        &self,
        member: impl AsRef<[u8]>,
        pattern: Option<&str>,
        query: &Query,
    ) -> Result<Vec<Standing>> {
        self.standings(member.as_ref(), pattern, None, &Query { from_replicas: query.from_replicas, ..Query::new() })
            .await
    }

    /// As [`history`](Self::history), with the views in which the member is hidden.
    pub async fn history_with_hidden(&self, member: impl AsRef<[u8]>, pattern: Option<&str>) -> Result<Vec<Standing>> {
        self.standings(member.as_ref(), pattern, Some("WITHHIDDEN"), &Query::new()).await
    }

    async fn standings(
        &self,
        member: &[u8],
        pattern: Option<&str>,
        option: Option<&str>,
        query: &Query,
    ) -> Result<Vec<Standing>> {
        let (home, mut command) = (self.shard_of(member), redis::cmd("RANK.HISTORY"));
        command.arg(&self.keys[home]).arg(member).arg(pattern.map(|pattern| ("MATCH", pattern))).arg(option);
        let own = reply::list_of(self.ask_shard(home, command, query).await?, Standing::read)?;
        if self.keys.len() == 1 {
            return Ok(own);
        }
        let mut standings = Vec::new();
        for views in own.chunks(AT_ONCE) {
            let ranking: Vec<_> = views.iter().map(|standing| self.rank_again(member, standing, query)).collect();
            standings.extend(try_join_all(ranking).await?.into_iter().flatten());
        }
        Ok(standings)
    }

    async fn rank_again(&self, member: &[u8], own: &Standing, query: &Query) -> Result<Option<Standing>> {
        if own.rank == 0 {
            return Ok(Some(own.clone()));
        }
        let ties = if self.schema.ties == Ties::Unique { Ties::Unique } else { Ties::Shared };
        let row = self.get(member, &query.clone().view(&own.view).ties(ties)).await?;
        Ok(row.map(|row| Standing { view: own.view.clone(), rank: row.rank, score: row.score }))
    }
}
