//! Sending writes to their shards.

use super::{Board, Outcome, Shards, Status, Write};
use crate::client::Confirm;
use crate::{Call, Result, reply};
use redis::Value;
use std::collections::HashMap;
use std::time::Duration;

/// Runs commands, each given as its length and its words, if the shard exists.
///
/// A bare write would create a lost shard afresh, with the default schema, and from then on
/// reads could not tell that members are missing.
const GUARD: &str = "\
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
local replies, at = {}, 1
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  replies[#replies + 1] = redis.pcall(unpack(ARGV, at + 1, last))
  at = last + 1
end
return replies";

/// With this line, a replica or a full server refuses the script before it starts.
const WRITES: &str = "#!lua\n";
const WRITES_EVEN_WHEN_FULL: &str = "#!lua flags=allow-oom\n";

/// Keeps one script well under a millisecond.
const WRITES_PER_SCRIPT: usize = 64;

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
    pub fn write(&self, write: &Write) -> Result<Outcome> {
        self.write_all(std::slice::from_ref(write)).remove(0)
    }

    /// Sends writes in one round, pipelined and in parallel across nodes, and gives a result for
    /// each. One that fails does not stop the others.
    ///
    /// Writes to one shard keep their order, unless an outage ends in the middle of the batch.
    /// Between shards they have none, so use [`Write::at`] where the order of ties matters.
    pub fn write_all(&self, writes: &[Write]) -> Vec<Result<Outcome>> {
        let mut results = match self.shards {
            Shards::None => self.write_directly(writes),
            Shards::Count(_) => self.write_guarded(writes),
        };
        if let Some(confirm) = self.confirm {
            self.confirm_repeats(writes, &mut results, confirm);
        }
        results
    }

    fn write_directly(&self, writes: &[Write]) -> Vec<Result<Outcome>> {
        let key = &self.keys[0];
        let mut command = redis::Cmd::new();
        let call = |write: &Write| {
            command.clear();
            write.words(key).for_each(|word| _ = command.arg(word));
            Call::new(key, &command).repeatable_for(write.repeatable_for(self.schema.dedup))
        };
        let calls: Vec<_> = writes.iter().map(call).collect();
        let replies = self.client.run(&calls, self.confirm).into_iter();
        replies.map(|reply| Outcome::read(reply?)).collect()
    }

    fn write_guarded(&self, writes: &[Write]) -> Vec<Result<Outcome>> {
        let mut order: Vec<_> =
            writes.iter().enumerate().map(|(index, write)| (self.shard_of(&write.member), index)).collect();
        order.sort_unstable();
        let by_shard = order.chunk_by(|a, b| a.0 == b.0);
        let scripts: Vec<_> = by_shard.flat_map(|all| all.chunks(WRITES_PER_SCRIPT)).collect();
        let call = |script: &&[(usize, usize)]| {
            self.guarded_call(script[0].0, script.iter().map(|&(_, index)| &writes[index]))
        };
        let calls: Vec<_> = scripts.iter().map(call).collect();

        let mut results = Vec::with_capacity(writes.len());
        for (script, reply) in scripts.iter().zip(self.client.run(&calls, self.confirm)) {
            let mut replies = reply.and_then(|reply| match reply {
                Value::Nil => Err(self.missing(script[0].0)),
                reply => reply::Items::new(reply),
            });
            for &(_, index) in *script {
                let reply = replies.as_mut().map_err(|error| error.clone());
                results.push((index, reply.and_then(|replies| Outcome::read(replies.take()?))));
            }
        }
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn guarded_call<'a>(&self, shard: usize, writes: impl Iterator<Item = &'a Write> + Clone) -> Call {
        let key = &self.keys[shard];
        let flags = if writes.clone().all(Write::removes) { WRITES_EVEN_WHEN_FULL } else { WRITES };
        let mut command = redis::cmd("EVAL");
        command.arg([flags, GUARD].concat()).arg(1).arg(key);
        let mut repeatable_for = Duration::MAX;
        for write in writes {
            let words = write.words(key);
            command.arg(words.clone().count());
            words.for_each(|word| _ = command.arg(word));
            repeatable_for = repeatable_for.min(write.repeatable_for(self.schema.dedup));
        }
        Call::new(key, &command).repeatable_for(repeatable_for)
    }

    /// Confirms the writes that may have changed nothing because an earlier attempt got through.
    fn confirm_repeats(&self, writes: &[Write], results: &mut [Result<Outcome>], confirm: Confirm) {
        let mut awaited = HashMap::new();
        for (write, result) in writes.iter().zip(results) {
            let Ok(outcome) = result else { continue };
            let key = &self.keys[self.shard_of(&write.member)];
            let repeat = matches!(outcome.status, Status::Duplicate | Status::Stale);
            if repeat || self.client.is_unconfirmed(key) {
                let wait = || self.client.await_replicas(key, confirm);
                if let Err(error) = awaited.entry(key).or_insert_with(wait) {
                    *result = Err(error.clone());
                }
            }
        }
    }
}
