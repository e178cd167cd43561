//! Applies changes, each only if the member is still as the snapshot had it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use redis::Value;

use super::plan::Change;
use crate::cli::progress::Progress;
use crate::files::entry::Entry;
use crate::files::sorter::Sorter;
use crate::jobs::server;
use crate::{Board, Call};

const ROUND: usize = 500;

pub struct Scope<'a> {
    pub view: &'a str,
    pub prune_everywhere: bool,
}

#[derive(Default)]
pub struct Done {
    repaired: u64,
    added: u64,
    pruned: u64,
    skipped: u64,
}

impl Done {
    pub fn sentence(&self) -> String {
        let Self { repaired, added, pruned, skipped } = self;
        format!("; repaired {repaired}, added {added}, pruned {pruned}, left {skipped} that changed meanwhile")
    }

    pub fn facts(&self) -> impl Iterator<Item = (&'static str, serde_json::Value)> {
        let counts = [self.repaired, self.added, self.pruned, self.skipped];
        ["repaired", "added", "pruned", "skipped"].into_iter().zip(counts.map(Into::into))
    }

    fn count(&mut self, change: &Change, reply: Value) -> Result<()> {
        let applied = match reply {
            Value::Int(removed) => removed == 1,
            reply => {
                let status = server::parse::<HashMap<String, Value>>(reply)?.remove("status");
                server::parse::<String>(status.unwrap_or(Value::Nil))? == "applied"
            }
        };
        *match (&change.found, &change.wanted) {
            _ if !applied => &mut self.skipped,
            (None, _) => &mut self.added,
            (_, None) => &mut self.pruned,
            _ => &mut self.repaired,
        } += 1;
        Ok(())
    }
}

pub fn apply(board: &Board, scope: &Scope, changes: Sorter, fields: Vec<String>, prune: bool) -> Result<Done> {
    let (mut records, mut done) = (changes.finish()?, Done::default());
    let progress = Progress::new("repairing", None);
    while records.peek().is_some() {
        let mut changes = Vec::new();
        for record in records.by_ref().take(ROUND) {
            let change: Change = serde_json::from_slice(&record?.1)?;
            changes.extend((prune || change.wanted.is_some()).then_some(change));
        }
        let calls: Vec<_> = changes.iter().map(|change| call(board, scope, change, &fields)).collect::<Result<_>>()?;
        server::require_shards(board)?;
        for (change, reply) in changes.iter().zip(board.client().pipeline(&calls)) {
            done.count(change, reply.context("stopped part-way; it is safe to run again")?)?;
        }
        progress.add(changes.len());
    }
    Ok(done)
}

fn call(board: &Board, scope: &Scope, change: &Change, fields: &[String]) -> Result<Call> {
    let key = &board.keys()[board.shard_of(&change.member)];
    let view = ("VIEW", scope.view);
    let command = match (&change.found, &change.wanted) {
        (None, Some(entry)) => entry.command("RANK.SET", key, Some(fields))?.arg(view).arg("NX").take(),
        (Some(found), Some(Entry { member, values, time, .. })) => {
            // Metadata and groups stay out of it: no condition could protect a newer write to them.
            let score = Entry { member: member.clone(), values: values.clone(), time: *time, ..Entry::default() };
            score.command("RANK.SET", key, Some(fields))?.arg(view).arg("KEEPTTL").arg("IFEQ").arg(found).take()
        }
        (found, None) => {
            let view = (!scope.prune_everywhere).then_some(view);
            redis::cmd("RANK.REM").arg(key).arg(&change.member).arg(view).arg("IFEQ").arg(found).take()
        }
    };
    Ok(Call::new(key, &command).repeatable())
}
