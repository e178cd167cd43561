//! A board as one thing, however many keys hold it.

mod definition;
mod layout;
mod merge;
mod query;
mod read;
mod rows;
mod schema;
mod seek;
mod send;
mod views;
mod window;
mod write;

pub use definition::Definition;
pub use layout::Shards;
pub use query::{Extra, Query, Row};
pub use rows::Rows;
pub use schema::{Field, FieldType, Info, Period, Schema, TieBreak, Ties, Unit, Window};
pub use views::{Snapshot, SnapshotReport, View};
pub use write::{Outcome, Status, Write};

use crate::client::Confirm;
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
    pub fn info(&self) -> Result<Info> {
        let infos = self.on_every_shard(|key| redis::cmd("RANK.INFO").arg(key).take(), Info::read)?;
        let sum = infos.into_iter().reduce(|mut sum, info| {
            sum.members += info.members;
            sum.memory += info.memory;
            sum
        });
        sum.ok_or_else(|| self.missing(0))
    }

    fn missing(&self, shard: usize) -> Error {
        match self.shards {
            Shards::None => Error::NoBoard(self.name.clone()),
            Shards::Count(_) => Error::MissingShard(self.keys[shard].clone()),
        }
    }

    /// One round of requests that are safe to repeat. Each shard runs its commands at one
    /// instant, and proves that it exists, since the module reads a missing key as empty.
    fn round(&self, mut requests: Vec<(usize, Vec<Cmd>)>) -> Result<Vec<Items>> {
        let mut calls = Vec::with_capacity(requests.len());
        for (shard, commands) in &mut requests {
            let key = &self.keys[*shard];
            commands.insert(0, redis::cmd("EXISTS").arg(key).take());
            calls.push(Call::transaction(key, commands).repeatable());
        }
        let open = |((shard, commands), result): ((usize, Vec<Cmd>), Result<Value>)| {
            let mut replies = Items::new(match result {
                Err(Error::Server(why)) if why.starts_with("OOM") => self.unqueued(shard, &commands)?,
                result => result?,
            })?;
            let exists: bool = reply::parse(replies.take()?)?;
            exists.then_some(replies).ok_or_else(|| self.missing(shard))
        };
        requests.into_iter().zip(self.client.pipeline(&calls)).map(open).collect()
    }

    /// A server at its `maxmemory` queues nothing in `MULTI`, but still reads and drops views.
    fn unqueued(&self, shard: usize, commands: &[Cmd]) -> Result<Value> {
        let call = |command| Call::new(&self.keys[shard], command).repeatable();
        let calls: Vec<_> = commands.iter().map(call).collect();
        let replies: Result<_> = self.client.pipeline(&calls).into_iter().collect();
        replies.map(Value::Array)
    }

    fn on_every_shard<T>(&self, command: impl Fn(&str) -> Cmd, read: impl Fn(Value) -> Result<T>) -> Result<Vec<T>> {
        let requests = self.keys.iter().map(|key| vec![command(key)]).enumerate();
        let replies = self.round(requests.collect())?.into_iter();
        replies.map(|mut replies| read(replies.take()?)).collect()
    }
}
