//! Which boards have work coming, when, and under which key they were last seen.
//!
//! A board is known here by its address, which is never followed: the timer opens the key, and
//! checks that it finds that address there. Keyspace events would tell of renames, but subscribing
//! to them breaks `MOVE` and `COPY` on Valkey 9.1, so a board that has gone from its key is searched for.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::stats::Counter;
use super::{Stored, timer};
use crate::calendar::SECOND;

/// As a time: whenever this server may next write.
pub(super) const WHEN_WRITABLE: i64 = i64::MAX - 1;
/// How long before its work is due the search for a renamed board begins.
const SEARCH_AHEAD: i64 = 60 * SECOND;

/// What the schedule holds for a board, kept in the board so that most writes need no lock.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum State {
    #[default]
    Unlisted,
    Listed {
        wake: i64,
    },
    /// Listed, under a key that no longer holds it.
    Lost,
}

impl State {
    /// Roughly what the entry takes.
    pub(super) fn bytes(self) -> usize {
        if self == Self::Unlisted { 0 } else { 120 }
    }
}

#[derive(Clone)]
pub(super) struct Hint {
    pub(super) board: usize,
    pub(super) db: c_int,
    pub(super) key: Box<[u8]>,
    wake: i64,
}

pub(super) struct Schedule {
    hints: BTreeMap<usize, Hint>,
    queue: BTreeSet<(i64, usize)>,
    /// Boards that were not under their keys when their time came.
    pub(super) missing: BTreeSet<usize>,
}

pub(super) static SCHEDULED: Counter = Counter::new();
static SCHEDULE: Mutex<Schedule> =
    Mutex::new(Schedule { hints: BTreeMap::new(), queue: BTreeSet::new(), missing: BTreeSet::new() });

/// Freeing a board locks it too, so it must not be held across a call into the server.
pub(super) fn lock() -> MutexGuard<'static, Schedule> {
    SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn address(stored: &Stored) -> usize {
    std::ptr::from_ref(stored).addr()
}

impl Schedule {
    fn remove(&mut self, board: usize) {
        if let Some(hint) = self.hints.remove(&board) {
            self.queue.remove(&(hint.wake, board));
            self.missing.remove(&board);
            SCHEDULED.decrement();
        }
    }

    /// False if the board has been freed.
    pub(super) fn postpone(&mut self, board: usize, wake: i64) -> bool {
        let Some(hint) = self.hints.get_mut(&board) else { return false };
        self.queue.remove(&(std::mem::replace(&mut hint.wake, wake), board));
        self.queue.insert((wake, board))
    }

    /// The earliest time at which there is something to do.
    pub(super) fn next_wake(&self, may_write: bool) -> Option<(i64, usize)> {
        let waiting = self.queue.last().filter(|last| may_write && last.0 == WHEN_WRITABLE);
        waiting.map(|waiting| (0, waiting.1)).or(self.queue.first().copied())
    }

    pub(super) fn first_due(&self, now: i64, may_write: bool) -> Option<Hint> {
        let (_, board) = self.next_wake(may_write).filter(|next| next.0 <= now)?;
        self.hints.get(&board).cloned()
    }

    pub(super) fn wake_all(&mut self) {
        self.hints.values_mut().for_each(|hint| hint.wake = 0);
        self.queue = self.hints.keys().map(|&board| (0, board)).collect();
    }
}

/// When the timer should next look at the board.
#[inline(always)]
pub(super) fn next_visit(stored: &Stored, now: i64) -> Option<i64> {
    if stored.board.is_busy() { Some(now) } else { stored.board.due(now) }
}

/// Makes sure that the timer comes in time. `place` gives the board's database and key.
#[inline(always)]
pub(super) fn update<'a>(stored: &Stored, now: i64, place: impl FnOnce() -> (c_int, &'a [u8])) {
    match (next_visit(stored, now), stored.hint.get()) {
        (None, State::Unlisted | State::Listed { .. }) => {}
        // An early visit is harmless, and cheaper than moving the entry on every write.
        (Some(wanted), State::Listed { wake }) if wake <= wanted => {}
        (wanted, _) => {
            let (db, key) = place();
            set(stored, wanted, db, key);
            wanted.into_iter().for_each(|wake| timer::wake_by(wake, now));
        }
    }
}

pub(super) fn set(stored: &Stored, wake: Option<i64>, db: c_int, key: &[u8]) {
    let (mut schedule, board) = (lock(), address(stored));
    schedule.remove(board);
    stored.hint.set(wake.map_or(State::Unlisted, |wake| State::Listed { wake }));
    if let Some(wake) = wake {
        schedule.hints.insert(board, Hint { board, db, key: key.into(), wake });
        schedule.queue.insert((wake, board));
        SCHEDULED.add(1);
    }
}

pub(super) fn lose(stored: &Stored) {
    if let State::Listed { wake } = stored.hint.get() {
        stored.hint.set(State::Lost);
        // Mostly the board is about to be freed, and the timer will find nothing to do.
        if wake != WHEN_WRITABLE {
            lock().postpone(address(stored), wake - SEARCH_AHEAD);
        }
    }
}

/// Runs on any thread.
pub(super) fn forget(stored: &Stored) {
    if stored.hint.get() != State::Unlisted {
        lock().remove(address(stored));
    }
}
