//! Listing and naming views, and taking snapshots of every shard.

use super::merge::Merge;
use super::{Board, Query, Unit, Window};
use crate::reply::{self, Items, Map};
use crate::{Call, Error, Result};
use redis::{Cmd, Value};
use std::collections::BTreeMap;
use std::time::Duration;

/// One ranking of a board, summed over its shards.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct View {
    /// Its name; by date for a period.
    pub name: String,
    /// Whether it is frozen in every shard that lists it.
    pub frozen: bool,
    /// The members that it holds.
    pub members: u64,
    /// The members that it held before a `TOP` cut.
    pub total: u64,
    /// When its period began, in RFC 3339.
    pub from: Option<String>,
    /// When its period ends, or when the last shard's snapshot was taken.
    pub to: Option<String>,
    /// How many shards list it. A period is listed only where it has members, but a named
    /// snapshot that some shard lacks is unfinished.
    pub shards: usize,
    /// 0 until a correction changes the frozen view's rows, and higher after each one.
    pub revision: u64,
}

impl View {
    pub(super) fn read(value: Value) -> Result<Self> {
        let mut map = Map::new(value)?;
        Ok(Self {
            name: reply::text(map.take("name"))?,
            frozen: map.get::<String>("state")? == "frozen",
            members: map.get("members")?,
            total: map.get("total")?,
            from: map.get("from")?,
            to: map.get("to")?,
            shards: 1,
            revision: map.get::<Option<u64>>("revision")?.unwrap_or(0),
        })
    }

    fn add(&mut self, other: &Self) {
        self.frozen &= other.frozen;
        self.members += other.members;
        self.total += other.total;
        self.to = self.to.take().max(other.to.clone());
        self.shards += other.shards;
        self.revision += other.revision;
    }
}

/// A snapshot to take.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Snapshot {
    name: String,
    view: Option<String>,
    lifetime: Option<Duration>,
    top: Option<u64>,
    reset: bool,
    replace: bool,
}

impl Snapshot {
    /// A frozen copy of the default view, under this name.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), view: None, lifetime: None, top: None, reset: false, replace: false }
    }

    /// Copies this view. If a retry may come after the period turns, give its name by date.
    pub fn view(mut self, view: impl Into<String>) -> Self {
        self.view = Some(view.into());
        self
    }

    /// Drops the copy after this many whole seconds.
    pub fn expire_after(mut self, lifetime: Duration) -> Self {
        self.lifetime = Some(lifetime);
        self
    }

    /// Keeps only the best `rows` of each shard.
    pub fn top(mut self, rows: u64) -> Self {
        self.top = Some(rows);
        self
    }

    /// Takes it afresh where the name is in use. It does not go with [`reset`](Self::reset).
    pub fn replace(mut self) -> Self {
        self.replace = true;
        self
    }

    /// Empties the source view in the same step.
    pub fn reset(mut self) -> Self {
        self.reset = true;
        self
    }
}

/// What [`Board::snapshot`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SnapshotReport {
    /// The members in the snapshot, over all shards.
    pub members: u64,
    /// How many shards had a snapshot of that name already, and were left alone.
    pub existing: usize,
}

impl Board {
    /// The views, sorted by name.
    pub async fn views(&self) -> Result<Vec<View>> {
        self.views_as(&Query::new()).await
    }

    /// As [`views`](Self::views), from replicas if the query asks for them. Its other options are not used.
    pub async fn views_as(&self, query: &Query) -> Result<Vec<View>> {
        let mut merged = BTreeMap::<String, View>::new();
        for view in self.views_by_shard(query.from_replicas).await?.into_iter().flatten() {
            let entry = merged.entry(view.name.clone());
            entry.and_modify(|sum| sum.add(&view)).or_insert(view);
        }
        Ok(merged.into_values().collect())
    }

    /// The view that a query reads, even if it is empty, under its name by date. One round of requests.
    pub async fn view_of(&self, query: &Query) -> Result<View> {
        let command = |_, key: &str, query: &Query| vec![name_command(key, query.view.as_deref().unwrap_or("all"))];
        let mut sum: Option<View> = None;
        for (_, mut replies) in Merge::new(self, query).round(command).await? {
            let view = View::read(Items::new(replies.take()?)?.take()?)?;
            match &mut sum {
                Some(sum) => sum.add(&view),
                None => sum = Some(view),
            }
        }
        sum.ok_or_else(|| self.missing(0))
    }

    /// Turns a relative name such as `day:-1` into its name by date, by the slowest of the shards'
    /// clocks. Other names come back as they are, and `None` names the default view.
    pub async fn resolve_view(&self, view: Option<&str>) -> Result<String> {
        let view = view.map(str::to_owned).or_else(|| self.default_view());
        let view = view.unwrap_or_else(|| "all".into());
        if !is_relative(&view) {
            return Ok(view);
        }
        let names = self.on_every_shard(|key| name_command(key, &view), read_name).await?;
        Ok(names.into_iter().min().unwrap_or(view))
    }

    /// Takes a snapshot of every shard: one cut in each, not one instant for all.
    ///
    /// After an error, call it again. Shards that have the name are left alone, so nothing is
    /// replaced or reset twice.
    pub async fn snapshot(&self, snapshot: &Snapshot) -> Result<SnapshotReport> {
        let view = self.resolve_view(snapshot.view.as_deref()).await?;
        let mut members = self.snapshot_sizes(&snapshot.name).await?;
        let lacking: Vec<_> =
            (0..members.len()).filter(|&shard| snapshot.replace || members[shard].is_none()).collect();
        let take = |&shard: &usize| {
            let key = &self.keys[shard];
            let mut command = redis::cmd("RANK.SNAPSHOT");
            command.arg(key).arg(&snapshot.name).arg("VIEW").arg(&view);
            command.arg(snapshot.lifetime.map(|time| ("EX", time.as_secs())));
            command.arg(snapshot.top.map(|rows| ("TOP", rows))).arg(snapshot.replace.then_some("REPLACE"));
            Call::new(key, command.arg(snapshot.reset.then_some("RESET"))).repeatable()
        };
        let calls: Vec<_> = lacking.iter().map(take).collect();
        for (&shard, result) in lacking.iter().zip(self.client.run(&calls, self.confirm).await) {
            members[shard] = match result {
                // The name is in use if our own first attempt got through and its reply was lost.
                Err(refusal @ Error::Server(_)) if !snapshot.replace => {
                    Some(self.snapshot_sizes(&snapshot.name).await?[shard].ok_or(refusal)?)
                }
                result => Some(reply::parse(result?)?),
            };
        }
        if let Some(confirm) = self.confirm {
            for (shard, key) in self.keys.iter().enumerate() {
                if !lacking.contains(&shard) || self.client.is_unconfirmed(key) {
                    self.client.await_replicas(key, confirm).await?;
                }
            }
        }
        Ok(SnapshotReport { members: members.iter().flatten().sum(), existing: members.len() - lacking.len() })
    }

    /// Drops a frozen view from every shard, and tells whether any had it.
    pub async fn drop_view(&self, view: &str) -> Result<bool> {
        let view = self.resolve_view(Some(view)).await?;
        let command = |key: &str| redis::cmd("RANK.DROP").arg(key).arg(&view).take();
        Ok(self.on_every_shard(command, reply::parse::<bool>).await?.contains(&true))
    }

    /// The default view of a board without `all`: the shortest period, or else the first window.
    pub(super) fn default_view(&self) -> Option<String> {
        let shortest = self.schema.periods.iter().map(|period| period.unit).min();
        let window = || self.schema.windows.first().map(Window::name);
        shortest.map(|unit| unit.as_str().into()).or_else(window).filter(|_| self.schema.noall)
    }

    async fn views_by_shard(&self, from_replicas: bool) -> Result<Vec<Vec<View>>> {
        let requests = self.keys.iter().map(|key| vec![redis::cmd("RANK.VIEWS").arg(key).take()]).enumerate().collect();
        let replies = self.round(requests, from_replicas).await?.into_iter();
        replies.map(|mut replies| reply::list_of(replies.take()?, View::read)).collect()
    }

    /// The members of a named snapshot in each shard that has it.
    async fn snapshot_sizes(&self, name: &str) -> Result<Vec<Option<u64>>> {
        // `all` and the periods are listed too, but are no snapshots: the server refuses their names.
        let named = |view: &View| view.name == name && view.frozen && view.from.is_none();
        let size = |views: Vec<View>| views.into_iter().find(named).map(|view| view.members);
        Ok(self.views_by_shard(false).await?.into_iter().map(size).collect())
    }
}

/// Whether the name's meaning depends on the clock: `day`, `week:-2`, `all:day:-1`.
pub(super) fn is_relative(view: &str) -> bool {
    let view = view.to_ascii_lowercase();
    let period = view.strip_prefix("all:").unwrap_or(&view);
    let (unit, which) = period.split_once(':').unwrap_or((period, "0"));
    unit.parse::<Unit>().is_ok() && (which == "0" || which.starts_with('-'))
}

pub(super) fn name_command(key: &str, view: &str) -> Cmd {
    redis::cmd("RANK.VIEWS").arg(key).arg("VIEW").arg(view).take()
}

pub(super) fn read_name(value: Value) -> Result<String> {
    reply::text(Map::new(Items::new(value)?.take()?)?.take("name"))
}

#[cfg(test)]
mod tests {
    use super::is_relative;

    #[test]
    fn only_names_that_depend_on_the_clock_are_relative() {
        for view in ["day", "HOUR", "day:0", "week:-2", "All:Day:-1"] {
            assert!(is_relative(view), "{view}");
        }
        for view in ["all", "day:2026-12-24", "year:2026", "all:week:2026-W52", "day:last7", "daylight", "s:-1"] {
            assert!(!is_relative(view), "{view}");
        }
    }
}
