//! Applies changes, each only if the member is still as the snapshot had it.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use redis::{Arg, Value};

use super::plan::Change;
use crate::cli::cell::quoted;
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
    pub added: u64,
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

/// Fails if any shard has the view frozen.
pub fn require_open(board: &Board, view: &str) -> Result<()> {
    let describe = |key: &String| Call::new(key, redis::cmd("RANK.VIEWS").arg(key).arg("VIEW").arg(view)).repeatable();
    for reply in board.client().pipeline(&board.keys().iter().map(describe).collect::<Vec<_>>()) {
        for mut described in server::parse::<Vec<HashMap<String, Value>>>(reply?)? {
            ensure!(
                server::parse::<String>(described.remove("state").unwrap_or(Value::Nil))? == "open",
                "the view {} is frozen, so sync cannot repair it; --dry-run lists its differences",
                quoted(view)
            );
        }
    }
    Ok(())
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
            if let Err(crate::Error::Server(_)) = reply {
                require_open(board, scope.view).context("stopped part-way")?;
            }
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
            // Metadata stays out of it: no condition could protect a newer write to it.
            let groups = change.moves.iter().map(|own| (own.group.clone(), own.to.clone())).collect();
            let entry = Entry { member: member.clone(), values: values.clone(), time: *time, groups, meta: None };
            entry.command("RANK.SET", key, Some(fields))?.arg(view).arg("KEEPTTL").arg("IFEQ").arg(found).take()
        }
        (found, None) => {
            let view = (!scope.prune_everywhere).then_some(view);
            redis::cmd("RANK.REM").arg(key).arg(&change.member).arg(view).arg("IFEQ").arg(found).take()
        }
    };
    if change.moves.is_empty() {
        return Ok(Call::new(key, &command).repeatable());
    }
    let groups: Vec<_> = change.moves.iter().map(|own| (&own.group, &own.from)).collect();
    let words = command.args_iter().filter_map(|word| if let Arg::Simple(word) = word { Some(word) } else { None });
    let args = (&change.member, scope.view, groups.len(), groups, words.collect::<Vec<_>>());
    Ok(Call::script(include_str!("regroup.lua"), &[key], args).repeatable())
}
