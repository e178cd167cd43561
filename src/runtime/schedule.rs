//! Which boards have work coming, when, and under which key they were last seen.
//!
//! A board is known here by the address of its [`Ticket`], which is never followed: the timer opens the key,
//! and checks that it finds that ticket there. Keyspace events would tell of renames, but subscribing to
//! them breaks `MOVE` and `COPY` on Valkey 9.1, so a board that has gone from its key is searched for.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{clock, stats};
use crate::board::Board;
use crate::calendar::{MILLISECOND, SECOND};
use crate::host::{MainCell, MainThread, Place, Timer};

/// As a time: whenever this server may next write.
pub(super) const WHEN_WRITABLE: i64 = i64::MAX - 1;
/// The timer's longest sleep, and so how soon a promotion or a step of the system's clock is noticed.
pub(super) const IDLE: i64 = 100 * MILLISECOND;
/// How long after it was not found a board is looked for again.
pub(super) const RETRY: i64 = 5 * SECOND;
/// How long before its work is due the search for a renamed board begins.
const SEARCH_AHEAD: i64 = 60 * SECOND;

pub(super) static TIMER: MainCell<Option<Timer>> = MainCell::new(None);
/// The timer that is set, and for when.
pub(super) static ARMED: MainCell<Option<(u64, i64)>> = MainCell::new(None);

pub(super) fn start(main: MainThread, timer: Timer) {
    TIMER.on(main).set(Some(timer));
    wake_by(main, 0, clock::now());
}

/// Makes sure that the timer fires by `wake`.
pub(super) fn wake_by(main: MainThread, wake: i64, now: i64) {
    let Some(timer) = TIMER.on(main).get() else { return };
    // The pause between slices is what lets clients in.
    let wake = wake.clamp(now + MILLISECOND, now + IDLE);
    match ARMED.on(main).get() {
        Some((_, armed)) if (now - IDLE..=wake).contains(&armed) => return,
        Some((id, _)) => timer.stop(id),
        None => {}
    }
    ARMED.on(main).set(Some((timer.set((wake - now + MILLISECOND - 1) / MILLISECOND), wake)));
}

#[derive(Clone)]
pub(super) struct Hint {
    pub(super) board: usize,
    pub(super) db: c_int,
    pub(super) key: Box<[u8]>,
    wake: i64,
    /// A search found the board under this key, which cannot be opened: it has expired, and is not deleted yet.
    is_hidden: bool,
}

pub(super) struct Schedule {
    hints: BTreeMap<usize, Hint>,
    queue: BTreeSet<(i64, usize)>,
    /// Boards that were not under their keys when their time came.
    pub(super) missing: BTreeSet<usize>,
}

/// Freeing a board locks it too, so it must not be held across a call into the server.
pub(super) fn lock() -> MutexGuard<'static, Schedule> {
    static SCHEDULE: Mutex<Schedule> =
        Mutex::new(Schedule { hints: BTreeMap::new(), queue: BTreeSet::new(), missing: BTreeSet::new() });
    SCHEDULE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Schedule {
    fn remove(&mut self, board: usize) {
        if let Some(hint) = self.hints.remove(&board) {
            self.queue.remove(&(hint.wake, board));
            self.missing.remove(&board);
            stats::SCHEDULED.decrement();
        }
    }

    pub(super) fn postpone(&mut self, board: usize, wake: i64) {
        let Some(hint) = self.hints.get_mut(&board) else { return };
        self.queue.remove(&(std::mem::replace(&mut hint.wake, wake), board));
        self.queue.insert((wake, board));
    }

    /// Notes that the board's key did not open on it. Unless the reason is known, a search will follow.
    pub(super) fn miss(&mut self, board: usize, now: i64) {
        if self.hints.get(&board).is_some_and(|hint| !hint.is_hidden) {
            self.postpone(board, now + RETRY);
            self.missing.insert(board);
        }
    }

    /// Notes that a search came upon the board. Returns whether it was missing, and has moved.
    pub(super) fn has_moved(&mut self, board: usize, Place { db, key }: Place) -> bool {
        let Some(hint) = self.missing.take(&board).and_then(|board| self.hints.get_mut(&board)) else { return false };
        hint.is_hidden = hint.db == db && *hint.key == *key;
        !hint.is_hidden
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

    /// Makes due now whatever was listed for before `time`.
    pub(super) fn wake_before(&mut self, time: i64) {
        let boards: Vec<usize> = self.queue.range((1, 0)..(time, 0)).map(|entry| entry.1).collect();
        boards.into_iter().for_each(|board| self.postpone(board, 0));
    }
}

/// When the timer should next look at the board.
#[inline(always)]
pub(super) fn next_visit(board: &Board, now: i64) -> Option<i64> {
    if board.is_busy() { Some(now) } else { board.due(now) }
}

const UNLISTED: i64 = i64::MAX;
/// Listed, under a key that no longer holds the board.
const LOST: i64 = i64::MIN;

/// The time for which the schedule lists a board, kept with the board so that most writes need no lock.
pub(super) struct Ticket(Cell<i64>);

impl Default for Ticket {
    fn default() -> Self {
        Self(Cell::new(UNLISTED))
    }
}

impl Ticket {
    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Roughly what the entry takes.
    pub(super) fn bytes(&self) -> usize {
        if self.0.get() == UNLISTED { 0 } else { 120 }
    }

    #[inline(always)]
    pub(super) fn is_lost(&self) -> bool {
        self.0.get() == LOST
    }

    /// Makes sure that the timer comes in time for `board`.
    #[inline(always)]
    pub(super) fn update<'a>(&self, main: MainThread, board: &Board, now: i64, place: impl FnOnce() -> Place<'a>) {
        // An early visit is harmless, and cheaper than moving the entry on every write.
        let wanted = next_visit(board, now);
        if self.is_lost() || wanted.is_some_and(|wanted| wanted < self.0.get()) {
            self.set(wanted, place());
            wanted.into_iter().for_each(|wake| wake_by(main, wake, now));
        }
    }

    pub(super) fn set(&self, wake: Option<i64>, Place { db, key }: Place) {
        let (mut schedule, board) = (lock(), self.address());
        schedule.remove(board);
        self.0.set(wake.unwrap_or(UNLISTED));
        if let Some(wake) = wake {
            schedule.hints.insert(board, Hint { board, db, key: key.into(), wake, is_hidden: false });
            schedule.queue.insert((wake, board));
            stats::SCHEDULED.add(1);
        }
    }

    pub(super) fn lose(&self) {
        let wake = self.0.get();
        if matches!(wake, UNLISTED | LOST) {
            return;
        }
        let mut schedule = lock();
        schedule.hints.entry(self.address()).and_modify(|hint| hint.is_hidden = false);
        if wake != WHEN_WRITABLE {
            // Mostly the board is about to be freed, and the timer will find nothing to do.
            schedule.postpone(self.address(), wake - SEARCH_AHEAD);
        }
        self.0.set(LOST);
    }
}

/// Runs on any thread.
impl Drop for Ticket {
    fn drop(&mut self) {
        if self.0.get() != UNLISTED {
            lock().remove(self.address());
        }
    }
}
