//! `RANK.MINCR`, `RANK.MSET` and `RANK.MREM`.

use super::Board;
use crate::net::words;
use crate::{Call, Result, reply};
use redis::{Cmd, ToRedisArgs};

/// Writes to many members, which each shard takes all or not at all. They carry no ID, so a lost
/// reply is [`Error::Uncertain`](crate::Error::Uncertain).
#[derive(Clone, Debug)]
#[must_use]
pub struct Bulk {
    verb: &'static str,
    rows: Vec<(Vec<u8>, Vec<String>)>,
    options: Cmd,
}

impl Bulk {
    /// Adds to each member one value for each of the schema's [`inputs`](crate::Schema::inputs).
    pub fn incr<V: IntoIterator<Item: ToString>>(rows: impl IntoIterator<Item = (impl AsRef<[u8]>, V)>) -> Self {
        let row = |(member, values): (_, V)| {
            (AsRef::<[u8]>::as_ref(&member).into(), values.into_iter().map(|value| value.to_string()).collect())
        };
        Self { verb: "RANK.MINCR", rows: rows.into_iter().map(row).collect(), options: Cmd::new() }
    }

    /// Replaces each member's values.
    pub fn set<V: IntoIterator<Item: ToString>>(rows: impl IntoIterator<Item = (impl AsRef<[u8]>, V)>) -> Self {
        Self { verb: "RANK.MSET", ..Self::incr(rows) }
    }

    /// Removes the members from the open views. It takes `view` and `amend`.
    pub fn remove(members: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        Self { verb: "RANK.MREM", ..Self::incr(members.into_iter().map(|member| (member, [0; 0]))) }
    }

    /// Dates them: RFC 3339, or Unix milliseconds.
    pub fn at(self, time: impl ToString) -> Self {
        self.option(("AT", time.to_string()))
    }

    /// Confines them to one view.
    pub fn view(self, view: &str) -> Self {
        self.option(("VIEW", view))
    }

    /// Lets a `set` go to every open view.
    pub fn all_views(self) -> Self {
        self.option("ALLVIEWS")
    }

    /// Lets a `set` through only where it is better.
    pub fn best(self) -> Self {
        self.option("BEST")
    }

    /// Lets a `set` through only for members that are absent.
    pub fn if_absent(self) -> Self {
        self.option("NX")
    }

    /// Writes only members that are present.
    pub fn if_present(self) -> Self {
        self.option("XX")
    }

    /// Keeps the members' deadlines.
    pub fn keep_ttl(self) -> Self {
        self.option("KEEPTTL")
    }

    /// Lets them change frozen views.
    pub fn amend(self) -> Self {
        self.option("AMEND")
    }

    fn option(mut self, words: impl ToRedisArgs) -> Self {
        self.options.arg(words);
        self
    }
}

impl Board {
    /// Sends each shard its share as one command. Gives for each shard, in the order of
    /// [`keys`](Self::keys), how many members were written.
    pub async fn write_bulk(&self, bulk: &Bulk) -> Vec<Result<u64>> {
        let (mut calls, mut shards) = (Vec::new(), Vec::new());
        for (shard, share) in self.share_out(bulk.rows.iter().map(|(member, _)| member)).into_iter().enumerate() {
            if share.is_empty() {
                continue;
            }
            let (key, mut command) = (&self.keys[shard], redis::cmd(bulk.verb));
            command.arg(key).arg(share.len());
            share.into_iter().for_each(|index| _ = command.arg(&bulk.rows[index]));
            words(&bulk.options).for_each(|word| _ = command.arg(word));
            command.arg(self.guarded().then_some("NOMKBOARD"));
            calls.push((shard, Call::of(key, vec![command])));
            shards.push(shard);
        }
        let mut results = vec![Ok(0); self.keys.len()];
        for (result, shard) in self.send(calls, reply::parse, |&written| written == 0).await.into_iter().zip(shards) {
            results[shard] = result;
        }
        results
    }
}
