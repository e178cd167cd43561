//! The snapshots that jobs take for themselves.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::cleanup::{self, Cleanup};
use super::server::{self, TEMPORARY};
use crate::{Board, Call, Query, Snapshot};

/// A snapshot shares its view's memory, and the jobs that take one are how data gets out of a full server.
const SNAPSHOT_WHEN_FULL: &str = "#!lua flags=allow-oom
return redis.call('RANK.SNAPSHOT', KEYS[1], ARGV[1], 'VIEW', ARGV[2], 'EX', ARGV[3], 'REPLACE')";

/// A snapshot that lasts as long as a job, and expires by itself if the job is killed.
pub struct Held<'a> {
    board: &'a Board,
    pub name: String,
    /// The source view's name, by date if it is a period.
    pub source: String,
    _cleanup: Cleanup,
}

impl<'a> Held<'a> {
    pub fn take(board: &'a Board, view: Option<&str>) -> Result<Self> {
        let source = board.resolve_view(view)?;
        let members = board.count(&Query::new().view(&source))?;
        // An hour, and a millisecond a row: far more than any job needs.
        let lifetime = Duration::from_secs(3600 + members / 1000);
        let name = format!("{TEMPORARY}{}", server::token());
        let drops = board.keys().iter().map(|key| Call::new(key, redis::cmd("RANK.DROP").arg(key).arg(&name)));
        let held = Self { _cleanup: Cleanup::new(board.client(), drops.collect()), board, name, source };
        let snapshot = Snapshot::new(&held.name).view(&held.source).expire_after(lifetime);
        cleanup::before_any_signal(|| match board.snapshot(&snapshot) {
            Err(error) if server::is_full(&error) => held.take_when_full(lifetime).context(error),
            result => Ok(result.map(drop)?),
        })?;
        Ok(held)
    }

    fn take_when_full(&self, lifetime: Duration) -> Result<()> {
        let args = (&self.name, &self.source, lifetime.as_secs());
        let take = |key: &String| Call::script(SNAPSHOT_WHEN_FULL, &[key], args).repeatable();
        let replies = self.board.client().pipeline(&self.board.keys().iter().map(take).collect::<Vec<_>>());
        Ok(replies.into_iter().try_for_each(|reply| reply.map(drop))?)
    }

    /// When it was taken, by the clock that the board's own times come from.
    pub fn taken(&self) -> Result<Timestamp> {
        let view = self.board.views()?.into_iter().find(|view| view.name == self.name);
        Ok(view.and_then(|view| view.to).context("the temporary snapshot is gone")?.parse()?)
    }
}
