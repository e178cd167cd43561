//! The snapshots that jobs take for themselves.

use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::server::{self, TEMPORARY};
use crate::{Board, Call, Client, Query, Snapshot};

/// How long an interrupted job may take to drop its snapshots.
const GRACE: Duration = Duration::from_secs(2);

/// A snapshot shares its view's memory, and the jobs that take one are how data gets out of a full server.
const SNAPSHOT_WHEN_FULL: &str = "#!lua flags=allow-oom
return redis.call('RANK.SNAPSHOT', KEYS[1], ARGV[1], 'VIEW', ARGV[2], 'EX', ARGV[3], 'REPLACE')";

/// A snapshot that lasts as long as a job, and expires by itself if the job is killed.
pub struct Held<'a> {
    board: &'a Board,
    pub name: String,
    /// The source view's name, by date if it is a period.
    pub source: String,
}

impl<'a> Held<'a> {
    pub fn take(board: &'a Board, view: Option<&str>) -> Result<Self> {
        let source = board.resolve_view(view)?;
        let members = board.count(&Query::new().view(&source))?;
        // An hour, and a millisecond a row: far more than any job needs.
        let lifetime = Duration::from_secs(3600 + members / 1000);
        let held = Self { board, name: format!("{TEMPORARY}{}", server::token()), source };
        // Locked until the snapshot exists, so that a signal cannot drop it too early.
        let mut live = live();
        // One short try at dropping it: it expires anyway.
        let client = board.client().clone().default_retry(Duration::ZERO);
        live.push(Live { client, keys: board.keys().to_vec(), name: held.name.clone() });
        match board.snapshot(&Snapshot::new(&held.name).view(&held.source).expire_after(lifetime)) {
            Err(error) if server::is_full(&error) => held.take_when_full(lifetime).context(error)?,
            result => drop(result?),
        }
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

impl Drop for Held<'_> {
    fn drop(&mut self) {
        live().extract_if(.., |live| live.name == self.name).for_each(Live::release);
    }
}

/// What it takes to drop a snapshot from any thread.
struct Live {
    client: Client,
    keys: Vec<String>,
    name: String,
}

impl Live {
    fn release(self) {
        let drop = |key: &String| Call::new(key, redis::cmd("RANK.DROP").arg(key).arg(&self.name));
        self.client.pipeline(&self.keys.iter().map(drop).collect::<Vec<_>>());
    }
}

/// The snapshots that exist now. From the first use on, `SIGINT` and `SIGTERM` drop them.
fn live() -> MutexGuard<'static, Vec<Live>> {
    static LIVE: Mutex<Vec<Live>> = Mutex::new(Vec::new());
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
            thread::spawn(move || signals.forever().for_each(release_and_end));
        }
    });
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn release_and_end(signal: i32) {
    thread::spawn(move || {
        thread::sleep(GRACE);
        emulate_default_handler(signal)
    });
    // The lock is kept to the end, so the job stops at its `Held` and reports no missing snapshot.
    let mut live = live();
    live.drain(..).for_each(Live::release);
    emulate_default_handler(signal).ok();
}
