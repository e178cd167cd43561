//! Changing a board's settings, and correcting its members. None of these is sent again by itself
//! after a lost reply.

use super::{Board, Definition};
use crate::{Call, Error, Result, reply};
use redis::{FromRedisValue, ToRedisArgs};

/// Where a member is hidden, or shown again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach<'a> {
    /// The open views, and those frozen from now on.
    Open,
    /// This frozen view alone.
    View(&'a str),
    /// The open views and every frozen one.
    AllViews,
}

impl<'a> Reach<'a> {
    fn words(self) -> Vec<&'a str> {
        match self {
            Self::Open => vec![],
            Self::View(view) => vec!["VIEW", view],
            Self::AllViews => vec!["ALLVIEWS"],
        }
    }
}

/// How a rename joins two members that both have a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Join {
    /// Adds their fields.
    Sum,
    /// Keeps the better row.
    Best,
}

impl Board {
    /// Changes the settings of every shard. After an error some may have changed, so call it
    /// again. Open the board again to see its new [`schema`](Self::schema).
    pub async fn alter(&self, settings: &Definition) -> Result<()> {
        self.change::<()>(0..self.keys.len(), "RANK.ALTER", &settings.words).await.map(drop)
    }

    /// Keeps the best `keep` rows of an open view in each shard, and tells how many went.
    pub async fn trim(&self, keep: u64, view: Option<&str>) -> Result<u64> {
        let view = self.resolve_view(view).await?;
        Ok(self.change::<u64>(0..self.keys.len(), "RANK.TRIM", (keep, "VIEW", view)).await?.iter().sum())
    }

    /// Takes a member out of the ranking but keeps its score. Tells whether anything changed.
    pub async fn hide(&self, member: impl AsRef<[u8]>, reach: Reach<'_>) -> Result<bool> {
        self.change_member("RANK.HIDE", member.as_ref(), reach.words()).await
    }

    /// Undoes [`hide`](Self::hide). Tells whether anything changed.
    pub async fn unhide(&self, member: impl AsRef<[u8]>, reach: Reach<'_>) -> Result<bool> {
        self.change_member("RANK.UNHIDE", member.as_ref(), reach.words()).await
    }

    /// Erases a member from everything, history included. Tells whether there was anything.
    pub async fn purge(&self, member: impl AsRef<[u8]>) -> Result<bool> {
        self.change_member("RANK.PURGE", member.as_ref(), None::<&str>).await
    }

    /// Gives `old`'s rows in every view to `new`, and tells whether it had any. Both names must
    /// belong in the same shard, since no command can move frozen rows between keys in one step.
    pub async fn rename(&self, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, join: Option<Join>) -> Result<bool> {
        let (old, new) = (old.as_ref(), new.as_ref());
        if self.shard_of(old) != self.shard_of(new) {
            let [old, new] = [old, new].map(<[u8]>::escape_ascii);
            return Err(Error::Invalid(format!(
                "'{old}' cannot be renamed to '{new}', which belongs in another shard"
            )));
        }
        let join = join.map(|join| if join == Join::Sum { "SUM" } else { "BEST" });
        self.change_member("RANK.RENAME", old, (new, join)).await
    }

    async fn change_member(&self, verb: &str, member: &[u8], options: impl ToRedisArgs) -> Result<bool> {
        let shard = self.shard_of(member);
        Ok(self.change::<bool>(shard..shard + 1, verb, (member, options)).await?.contains(&true))
    }

    /// Runs a command on each of these shards. None of them makes a key, but some take a missing
    /// one for an empty board.
    async fn change<T: FromRedisValue>(
        &self,
        shards: std::ops::Range<usize>,
        verb: &str,
        args: impl ToRedisArgs,
    ) -> Result<Vec<T>> {
        self.round(shards.clone().map(|shard| (shard, Vec::new())).collect(), false).await?;
        let call =
            |shard: usize| (shard, Call::new(&self.keys[shard], redis::cmd(verb).arg(&self.keys[shard]).arg(&args)));
        let calls = shards.map(call).collect();
        let replies = self.send(calls, Ok, |reply| *reply == redis::Value::Int(0)).await;
        replies.into_iter().map(|reply| reply::parse(reply?)).collect()
    }
}
