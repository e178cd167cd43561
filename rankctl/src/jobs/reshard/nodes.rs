//! What the servers say of themselves.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

use super::Plan;
use super::outline::Outline;
use crate::Client;
use crate::jobs::server;

/// Every command that can change a board, apart from `RANK.FEED` and those that delete it.
#[rustfmt::skip]
const WRITERS: [&str; 23] = [
    "rank.create", "rank.alter", "rank.incr", "rank.set", "rank.mincr", "rank.mset", "rank.rem", "rank.mrem",
    "rank.purge", "rank.hide", "rank.unhide", "rank.rename", "rank.trim", "rank.snapshot", "rank.drop",
    "restore", "restore-asking", "rename", "renamenx", "copy", "move", "migrate", "swapdb",
];

/// The fields of a node's `INFO`.
pub struct Report(HashMap<String, String>);

impl Report {
    pub fn read(client: &Client, node: &str) -> Result<Self> {
        let mut info = redis::cmd("INFO");
        let text: String = server::parse(client.ask(node, info.arg(&["server", "memory", "commandstats", "rank"]))?)?;
        let fields = text.lines().filter_map(|line| line.split_once(':'));
        Ok(Self(fields.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()))
    }

    pub fn number(&self, name: &str) -> u64 {
        self.0.get(name).and_then(|value| value.parse().ok()).unwrap_or(0)
    }

    fn successes(&self, command: &str) -> u64 {
        let figures = self.0.get(&format!("cmdstat_{command}")).map_or("", String::as_str);
        let figure = |name| figures.split(',').find_map(|pair| pair.strip_prefix(name)?.parse::<u64>().ok());
        figure("calls=").unwrap_or(0).saturating_sub(figure("failed_calls=").unwrap_or(0))
    }

    /// How many of the [`WRITERS`] have run since `earlier`, unless the counts have started again.
    pub fn writes_since(&self, earlier: &Self) -> Option<u64> {
        let since = |command: &&str| self.successes(command).checked_sub(earlier.successes(command));
        WRITERS.iter().map(since).sum::<Option<u64>>().filter(|_| self.0.get("run_id") == earlier.0.get("run_id"))
    }
}

/// A node past its `maxmemory` would refuse the application's writes, or evict the very board that is being copied.
pub fn require_room(plan: &Plan) -> Result<()> {
    let client = plan.client();
    // For each node, its new shards, and the largest payload that waits there.
    let mut needs = HashMap::<String, (u64, u64)>::new();
    for (shard, key) in plan.source.keys().iter().enumerate() {
        let memory = Outline::read(client, key)?.memory;
        let own = needs.entry(client.primary_of(key)?).or_default();
        own.1 = own.1.max(memory);
        let share = memory / plan.heirs(shard).count() as u64;
        for heir in plan.heirs(shard) {
            let need = needs.entry(client.primary_of(&plan.keys[heir])?).or_default();
            *need = (need.0 + share, need.1.max(share));
        }
    }
    for (node, (shards, payload)) in needs {
        let report = Report::read(client, &node)?;
        let (limit, used) = (report.number("maxmemory"), report.number("used_memory"));
        ensure!(
            limit == 0 || used + shards + payload <= limit,
            "{node} needs about {} more memory for this, and its maxmemory leaves {}",
            HumanBytes(shards + payload),
            HumanBytes(limit.saturating_sub(used))
        );
    }
    Ok(())
}
