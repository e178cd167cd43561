//! Sending writes to their shards.

use super::write::repeat_times;
use super::{Board, Outcome, Shards, Write};
use crate::net::Confirm;
use crate::{Call, Error, Result};
use redis::Value;
use std::collections::HashMap;
use std::time::Duration;

impl Board {
    /// Makes every write and snapshot wait, for up to `timeout`, until this many replicas have it.
    /// Otherwise it gives [`Error::Unconfirmed`](crate::Error::Unconfirmed). Confirming a repeated
    /// write can take a second, whatever `timeout` is.
    #[must_use]
    pub fn confirmed_by(mut self, replicas: usize, timeout: Duration) -> Self {
        self.confirm = (replicas > 0).then_some(Confirm { replicas, timeout });
        self
    }

    /// Sends one write to its member's shard.
    pub async fn write(&self, write: &Write) -> Result<Outcome> {
        self.write_singly([write].into_iter()).await.remove(0)
    }

    /// Sends writes in one round, pipelined and in parallel across nodes, and gives a result for
    /// each. One that fails does not stop the others.
    ///
    /// Writes to one shard keep their order, unless an outage ends in the middle of the batch.
    /// Between shards they have none, so use [`Write::at`] where the order of ties matters.
    ///
    /// Each shard gets its share as `RANK.FEED`s of up to 200 writes. If the reply to one is lost, its writes
    /// are repeated only if all of them may be, and if it is not confirmed, all of them give that error.
    pub async fn write_all(&self, writes: &[Write]) -> Vec<Result<Outcome>> {
        if self.shards == Shards::None || !self.feeds || writes.len() == 1 {
            return self.write_singly(writes.iter()).await;
        }
        let fed = self.feed_with_replies(writes).await;
        let left: Vec<_> = writes.iter().zip(&fed).filter(|(_, fed)| fed.is_none()).map(|(write, _)| write).collect();
        let mut rest = self.write_singly(left.into_iter()).await.into_iter();
        fed.into_iter().filter_map(|result| result.or_else(|| rest.next())).collect()
    }

    async fn write_singly(&self, writes: impl Iterator<Item = &Write>) -> Vec<Result<Outcome>> {
        let writes: Vec<_> = writes.collect();
        let call = |(write, safe): (&&Write, Duration)| {
            let shard = self.shard_of(&write.member);
            let call = Call::of(&self.keys[shard], vec![write.command(&self.keys[shard], self.guarded())]);
            (shard, call.repeatable_for(safe))
        };
        let is_repeat = |outcome: &Outcome| outcome.status.is_repeat();
        self.send(
            writes.iter().zip(repeat_times(&writes, self.schema.dedup)).map(call).collect(),
            Outcome::read,
            is_repeat,
        )
        .await
    }

    /// Runs calls that write, each to its shard, and has them confirmed if that is wanted.
    ///
    /// `is_repeat` tells a reply that may mean that an earlier attempt got through. `WAIT` does
    /// not cover that attempt.
    pub(super) async fn send<T>(
        &self,
        calls: Vec<(usize, Call)>,
        read: impl Fn(Value) -> Result<T>,
        is_repeat: impl Fn(&T) -> bool,
    ) -> Vec<Result<T>> {
        let (shards, calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let replies = self.client.run(&calls, self.confirm).await;
        let mut results = Vec::with_capacity(replies.len());
        let mut awaited = HashMap::<usize, Result<()>>::new();
        for (shard, reply) in shards.into_iter().zip(replies) {
            let (key, mut result) =
                (&self.keys[shard], reply.map_err(|error| self.explain(shard, error)).and_then(&read));
            if let Some(confirm) = self.confirm
                && result.as_ref().is_ok_and(|reply| is_repeat(reply) || self.client.is_unconfirmed(key))
            {
                let confirmed = match awaited.remove(&shard) {
                    Some(confirmed) => confirmed,
                    None => self.client.await_replicas(key, confirm).await,
                };
                awaited.insert(shard, confirmed.clone());
                result = confirmed.and(result);
            }
            results.push(result);
        }
        results
    }

    /// Whether writes carry `NOMKBOARD`. Only one key on a module from before that goes without.
    pub(super) fn guarded(&self) -> bool {
        self.feeds || self.shards != Shards::None
    }

    pub(super) fn explain(&self, shard: usize, error: Error) -> Error {
        match error {
            Error::Server(why) if why.starts_with("ERR no such board") => self.missing(shard),
            Error::Server(why) if why.contains("'NOMKBOARD'") && !self.feeds => {
                Error::OldModule("writes to shards".into())
            }
            error => error,
        }
    }
}
