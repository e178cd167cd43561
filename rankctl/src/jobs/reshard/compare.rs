//! Whether some keys together read as one board does.
//!
//! Time goes on for all of them, and reaches each at a slightly different moment. So a difference counts only if
//! it lasts.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use redis::{Cmd, Value};

use super::Plan;
use super::outline::{self, Outline};
use crate::cli::cell::quoted;
use crate::cli::progress::Progress;
use crate::jobs::server;

const EXTRAS: [&str; 8] =
    ["TIES", "UNIQUE", "WITHGROUPS", "WITHTTL", "WITHMETA", "WITHTIME", "WITHVERSION", "WITHPOSITION"];
/// Longer than a member outlasts its deadline.
const PAUSE: Duration = Duration::from_millis(25);

#[derive(Debug, thiserror::Error)]
#[error("they differ in {0}")]
pub struct Difference(String);

pub struct Comparison<'a> {
    pub plan: &'a Plan,
    pub whole: &'a str,
    /// The whole's parts in order, or one key that should be just like it.
    pub parts: &'a [String],
    /// The whole, when the parts were made from it.
    pub at_start: &'a Outline,
    pub patience: Duration,
}

/// Each member's row, without what depends on other rows or on the moment.
type Rows = HashMap<Vec<u8>, Vec<Value>>;

impl Comparison<'_> {
    /// Fails with a [`Difference`] if there is one.
    pub fn run(&self) -> Result<()> {
        self.settle(|_| self.outlines())?;
        let views = Outline::read(self.plan.client(), self.whole)?.views;
        let progress = Progress::new("comparing", Some(views.values().map(|view| view.members).sum()));
        for view in views.keys() {
            if let Err(error) = self.view(view, &progress) {
                sleep(PAUSE);
                if !self.has_lapsed(view)? {
                    return Err(error);
                }
            }
        }
        // A key that went meanwhile would have read as empty.
        self.settle(|_| self.outlines())
    }

    /// Looks until there is no difference, and tells `look` how long it may pause.
    fn settle(&self, mut look: impl FnMut(Duration) -> Result<Option<String>>) -> Result<()> {
        let (started, mut pause) = (Instant::now(), Duration::ZERO);
        while let Some(difference) = look(pause)? {
            if started.elapsed() >= self.patience {
                bail!(Difference(difference));
            }
            pause = (pause * 2).clamp(PAUSE, PAUSE * 16);
            sleep(pause);
        }
        Ok(())
    }

    /// As `settle`, for one view.
    fn settle_in(&self, view: &[u8], mut look: impl FnMut(Duration) -> Result<Option<String>>) -> Result<()> {
        self.settle(|pause| match look(pause)? {
            Some(what) if !self.has_lapsed(view)? => Ok(Some(format!("{what} of the view {}", quoted(view)))),
            _ => Ok(None),
        })
    }

    /// Whether the view has been dropped, or cut to a `TOP` that each part applies by itself.
    fn has_lapsed(&self, name: &[u8]) -> Result<bool> {
        let was_frozen = self.at_start.views.get(name).is_some_and(|view| view.frozen);
        let view = outline::view(self.plan.client(), self.whole, name)?;
        Ok(view.is_none_or(|view| !was_frozen && view.members < view.total))
    }

    fn outlines(&self) -> Result<Option<String>> {
        let whole = Outline::read(self.plan.client(), self.whole)?;
        let mut totals = BTreeMap::<_, u64>::new();
        for key in self.parts {
            let part = Outline::read(self.plan.client(), key)?;
            if part.definition != whole.definition {
                return Ok(Some("their settings".into()));
            }
            if part.sources != whole.sources {
                return Ok(Some("their positions".into()));
            }
            for (name, own) in part.views {
                let like = |view: &outline::View| {
                    (view.frozen, &view.bounds, view.revision) == (own.frozen, &own.bounds, own.revision)
                };
                if !whole.views.get(&name).is_some_and(like) {
                    return Ok(Some(format!("the view {}", quoted(name))));
                }
                *totals.entry(name).or_default() += own.total;
            }
        }
        let differs = |(name, view): &(&Vec<u8>, &outline::View)| {
            totals.get(*name).is_none_or(|&total| view.frozen && total != view.total)
        };
        Ok(whole.views.iter().find(differs).map(|(name, _)| format!("the total of the view {}", quoted(name))))
    }

    /// The parts' rows are all in the whole, and there are as many.
    fn view(&self, view: &[u8], progress: &Progress) -> Result<()> {
        for (part, key) in self.parts.iter().enumerate() {
            self.scan(key, view, None, |own| {
                if let Some(stray) = own.keys().find(|member| !self.is_home(part, member)) {
                    bail!(Difference(format!("the shard of {}", quoted(stray))));
                }
                progress.add(own.len());
                let (mut members, mut own): (Vec<_>, _) = (own.keys().cloned().collect(), Some(own));
                self.settle_in(view, |_| {
                    let own = own.take().map_or_else(|| self.among(key, view, &members), Ok)?;
                    let theirs = self.among(self.whole, view, &members)?;
                    members.retain(|member| own.get(member) != theirs.get(member));
                    Ok(members.first().map(|member| format!("the row {}", quoted(member))))
                })
            })?;
        }
        self.settle_in(view, |pause| {
            // Time only takes rows away.
            let most = self.count(self.whole, view)?;
            sleep(pause);
            let sum = self.parts.iter().map(|key| self.count(key, view)).sum::<Result<u64>>()?;
            sleep(pause);
            Ok((!(self.count(self.whole, view)?..=most).contains(&sum)).then(|| "the size".into()))
        })?;
        self.settle_in(view, |_| Ok((!self.hide_alike(view)?).then(|| "the hidden members".into())))
    }

    fn is_home(&self, part: usize, member: &[u8]) -> bool {
        self.parts.len() == 1 || self.plan.part_of(member) == part
    }

    /// By a sum of hashes, since a member may be hidden without a row to ask for.
    fn hide_alike(&self, view: &[u8]) -> Result<bool> {
        let (hasher, mut balance) = (RandomState::new(), 0_u64);
        let hash = |part: usize, member: &[u8], row: &[Value]| hasher.hash_one((part, member, format!("{row:?}")));
        for (part, key) in self.parts.iter().enumerate() {
            self.scan(key, view, Some("HIDDEN"), |rows| {
                rows.iter().for_each(|(member, row)| balance = balance.wrapping_add(hash(part, member, row)));
                Ok(())
            })?;
        }
        self.scan(self.whole, view, Some("HIDDEN"), |rows| {
            for (member, row) in &rows {
                let part = if self.parts.len() == 1 { 0 } else { self.plan.part_of(member) };
                balance = balance.wrapping_sub(hash(part, member, row));
            }
            Ok(())
        })?;
        Ok(balance == 0)
    }

    fn ask<T: redis::FromRedisValue>(&self, key: &str, command: &mut Cmd, view: &[u8]) -> Result<T> {
        server::ask(self.plan.client(), key, command.arg("VIEW").arg(view))
    }

    fn count(&self, key: &str, view: &[u8]) -> Result<u64> {
        self.ask(key, redis::cmd("RANK.COUNT").arg(key), view)
    }

    fn among(&self, key: &str, view: &[u8], members: &[Vec<u8>]) -> Result<Rows> {
        if members.is_empty() {
            return Ok(Rows::new());
        }
        self.rows(self.ask(key, redis::cmd("RANK.AMONG").arg((key, members.len(), members)).arg(&EXTRAS), view)?)
    }

    fn scan(&self, key: &str, view: &[u8], of: Option<&str>, mut visit: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        let mut cursor = "0".to_owned();
        loop {
            let mut scan = redis::cmd("RANK.SCAN");
            let rows;
            (cursor, rows) =
                self.ask(key, scan.arg((key, &cursor, "COUNT", self.plan.slice, of)).arg(&EXTRAS), view)?;
            visit(self.rows(rows)?)?;
            if cursor == "0" {
                return Ok(());
            }
        }
    }

    fn rows(&self, rows: Vec<Value>) -> Result<Rows> {
        let fades = self.plan.source.schema().fades();
        let read = |row: Value| {
            let mut row = row.into_sequence().ok().context("unexpected reply")?;
            let [rank, member, score, groups, ttl, ..] = &mut row[..] else { bail!("unexpected reply") };
            (*rank, *ttl) = (Value::Nil, Value::Boolean(*ttl != Value::Int(-1)));
            // The position has the exact value.
            if fades {
                *score = Value::Nil;
            }
            if let Value::Array(groups) = groups {
                for group in groups {
                    if let Value::Array(name_value_rank) = group {
                        name_value_rank.truncate(2);
                    }
                }
            }
            Ok((server::parse(std::mem::take(member))?, row))
        };
        rows.into_iter().map(read).collect()
    }
}
