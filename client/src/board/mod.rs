//! A board as one thing, however many keys hold it.

mod bulk;
mod definition;
mod feed;
mod history;
mod keys;
mod layout;
mod manage;
mod merge;
mod query;
mod ranks;
mod read;
mod rows;
mod schema;
mod search;
mod seek;
mod send;
mod totals;
mod views;
mod window;
mod write;

pub use bulk::Bulk;
pub use definition::Definition;
pub use feed::{Fed, FeedReport, Feeder, LogPosition};
pub use history::Standing;
pub use layout::Shards;
pub use manage::{Join, Reach};
pub use query::{Extra, Query, Row};
pub use read::Page;
pub use rows::Rows;
pub use schema::{Field, FieldType, Info, Period, Schema, TieBreak, Ties, Unit, Window};
pub use search::Cursor;
pub use views::{Snapshot, SnapshotReport, View};
pub use write::{Outcome, Status, Write};

use crate::net::Confirm;
use crate::reply::{self, Items};
use crate::{Call, Client, Error, Result};
use redis::{Cmd, Value};

/// An open board. Get one from [`Client::open`] or [`Client::create`].
#[derive(Clone, Debug)]
pub struct Board {
    client: Client,
    name: String,
    shards: Shards,
    keys: Vec<String>,
    schema: Schema,
    confirm: Option<Confirm>,
    /// Whether every shard's module knew `RANK.FEED` and `NOMKBOARD` when the board was opened.
    feeds: bool,
}

impl Board {
    /// The name that it was opened by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its connections, for raw calls.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The key of each shard, in order; one key if it is not sharded.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// The index in [`keys`](Self::keys) of the shard that holds `member`.
    pub fn shard_of(&self, member: impl AsRef<[u8]>) -> usize {
        crc32fast::hash(member.as_ref()) as usize % self.keys.len()
    }

    /// The schema as it was when the board was opened.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The present size and schema.
    pub async fn info(&self) -> Result<Info> {
        let infos = self.on_every_shard(|key| redis::cmd("RANK.INFO").arg(key).take(), Info::read).await?;
        let sum = infos.into_iter().reduce(|mut sum, info| {
            sum.members += info.members;
            sum.memory += info.memory;
            sum.rebuilding |= info.rebuilding;
            sum
        });
        sum.ok_or_else(|| self.missing(0))
    }

    /// For each shard, the indices of the members that are its own.
    fn share_out(&self, members: impl Iterator<Item: AsRef<[u8]>>) -> Vec<Vec<usize>> {
        let mut shares = vec![Vec::new(); self.keys.len()];
        members.enumerate().for_each(|(index, member)| shares[self.shard_of(member)].push(index));
        shares
    }

    fn missing(&self, shard: usize) -> Error {
        match self.shards {
            Shards::None => Error::NoBoard(self.name.clone()),
            Shards::Count(_) => Error::MissingShard(self.keys[shard].clone()),
        }
    }

    /// One round of requests that are safe to repeat. Each shard runs its commands at one
    /// instant, and proves that it exists, since the module reads a missing key as empty.
    async fn round(&self, mut requests: Vec<(usize, Vec<Cmd>)>, from_replicas: bool) -> Result<Vec<Items>> {
        let mut calls = Vec::with_capacity(requests.len());
        for (shard, commands) in &mut requests {
            let key = &self.keys[*shard];
            commands.insert(0, redis::cmd("EXISTS").arg(key).take());
            let call = Call::transaction(key, commands);
            calls.push(if from_replicas { call.on_replica() } else { call.repeatable() });
        }
        let mut opened = Vec::with_capacity(requests.len());
        for ((shard, commands), result) in requests.into_iter().zip(self.client.pipeline(&calls).await) {
            let mut replies = self.open_replies(shard, &commands, result).await;
            if from_replicas && replies.as_ref().is_err_and(|error| *error == self.missing(shard)) {
                // The replica may not have had its first copy of the data yet.
                let result = self.client.call(Call::transaction(&self.keys[shard], &commands).repeatable()).await;
                replies = self.open_replies(shard, &commands, result).await;
            }
            opened.push(replies?);
        }
        Ok(opened)
    }

    async fn open_replies(&self, shard: usize, commands: &[Cmd], result: Result<Value>) -> Result<Items> {
        let mut replies = Items::new(match result {
            Err(Error::Server(why)) if why.starts_with("OOM") => self.unqueued(shard, commands).await?,
            result => result?,
        })?;
        let exists: bool = reply::parse(replies.take()?)?;
        exists.then_some(replies).ok_or_else(|| self.missing(shard))
    }

    /// A server at its `maxmemory` queues nothing in `MULTI`, but still reads and drops views.
    async fn unqueued(&self, shard: usize, commands: &[Cmd]) -> Result<Value> {
        let call = |command| Call::new(&self.keys[shard], command).repeatable();
        let calls: Vec<_> = commands.iter().map(call).collect();
        let replies: Result<_> = self.client.pipeline(&calls).await.into_iter().collect();
        replies.map(Value::Array)
    }

    /// Asks the primary of every shard.
    async fn on_every_shard<T>(
        &self,
        command: impl Fn(&str) -> Cmd,
        read: impl Fn(Value) -> Result<T>,
    ) -> Result<Vec<T>> {
        let requests = self.keys.iter().map(|key| vec![command(key)]).enumerate().collect();
        let replies = self.round(requests, false).await?.into_iter();
        replies.map(|mut replies| read(replies.take()?)).collect()
    }
}
