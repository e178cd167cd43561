//! Planning changes on the primary.
//!
//! Each method checks its request whole, and only then commits effects, which cannot fail.

mod alerts;
mod batch;
mod plain;
mod removal;
mod route;
mod shift;
mod snapshot;
#[cfg(test)]
mod tests;
mod turn;
mod write;

use std::sync::Arc;

pub use alerts::Alert;
pub use plain::Placed;
pub use removal::Removal;
pub use route::Route;
pub use shift::Shift;
pub use snapshot::Snapshot;
pub use write::{Condition, Deadline, FieldChange, Outcome, Rules, Status, Write};

use super::ledger::{Entry, Fingerprint, Topic};
use super::{Board, Definition, Effect, Journal, Result, Settings, fail};
use crate::calendar::{HOUR, SECOND};
use crate::index::{Id, MAX_NAMES};

/// The server's time, and the last tie time that it gave out on any board.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: i64,
    pub stamp: i64,
}

impl Board {
    /// The board's time, and the tie time that the next must come after.
    #[inline(always)]
    fn time_and_stamp(&self, clock: Clock) -> (i64, i64) {
        let time = self.time(clock.now);
        // A tie time far ahead came from a wrong clock, and must not drag later ones along.
        let credible = |stamp: i64| if stamp - time > HOUR { 0 } else { stamp };
        (time, credible(clock.stamp).max(credible(self.stamp)))
    }
}

#[inline(always)]
fn next_stamp(time: i64, last: i64) -> i64 {
    time.max(last + 1)
}

#[inline(always)]
fn clock_effect(time: i64, stamp: i64) -> Effect<'static> {
    Effect::Clock { time, stamp_ahead: stamp - time }
}

pub struct Editor<'a> {
    board: &'a mut Board,
    journal: &'a mut dyn Journal,
    is_read: bool,
    /// The server's time, which deadlines follow.
    now: i64,
    /// The board's time, which all else follows.
    time: i64,
    stamp: i64,
    /// Whether effects were committed since the last `Clock`.
    unstamped: bool,
    effects: usize,
    /// After `finish`, whether there were any effects.
    pub committed: bool,
    /// Whether anything changed that a client could notice, apart from members expiring.
    pub changed: bool,
    /// So many rows at the top of `all` are just as they were.
    pub intact_rows: usize,
    pub alerts: Vec<Alert>,
    /// How many members reached their deadlines, and how many views were frozen.
    pub expired: u64,
    pub frozen: u64,
}

impl<'a> Editor<'a> {
    #[inline(always)]
    pub fn new(board: &'a mut Board, journal: &'a mut dyn Journal, clock: Clock) -> Self {
        let (time, stamp) = board.time_and_stamp(clock);
        Self {
            board,
            is_read: journal.is_read(),
            journal,
            now: clock.now,
            time,
            stamp,
            unstamped: false,
            effects: 0,
            committed: false,
            changed: false,
            intact_rows: usize::MAX,
            alerts: Vec::new(),
            expired: 0,
            frozen: 0,
        }
    }

    #[inline(always)]
    pub fn settings(&self) -> &Arc<Settings> {
        &self.board.settings
    }

    /// Records that the board is new. It is the caller who knows whether that alone is a change.
    pub fn create(&mut self) {
        self.journal.record(&Effect::Create(Box::new(Definition::clone(&self.board.settings))));
        self.commit_clock();
    }

    /// Ends the change. Returns the last tie time given out.
    #[inline(always)]
    pub fn finish(&mut self) -> i64 {
        if self.unstamped {
            self.commit_clock();
            self.board.keep_up(self.effects);
        }
        self.stamp
    }

    #[inline(always)]
    fn commit_clock(&mut self) {
        if self.is_read {
            self.journal.record(&clock_effect(self.time, self.stamp));
        }
        self.board.set_clock(self.time, self.stamp);
        (self.unstamped, self.committed) = (false, true);
    }

    /// Notes an effect that the caller applies by a shorter way than `Board::apply`.
    #[inline(always)]
    fn record(&mut self, effect: &Effect) {
        self.journal.record(effect);
        self.unstamped = true;
        self.effects += 1;
        self.changed |= !matches!(effect, Effect::Forget { .. });
        // `write` accounts for the rows that its own effects touch.
        if !matches!(
            effect,
            Effect::Scores { .. } | Effect::Remember { .. } | Effect::Forget { .. } | Effect::Details { .. }
        ) {
            self.intact_rows = 0;
        }
    }

    /// In place of `record`, for a write's scores while the journal is not read.
    #[inline(always)]
    fn note_change(&mut self) {
        (self.unstamped, self.changed) = (true, true);
        self.effects += 1;
    }

    fn commit(&mut self, effect: Effect) {
        self.board.apply(&effect).expect("a planned effect");
        self.record(&effect);
    }

    #[inline]
    fn next_stamp(&mut self) -> i64 {
        self.stamp = next_stamp(self.time, self.stamp);
        self.stamp
    }

    /// Looks a member up. One that is past its deadline is removed first.
    #[inline(always)]
    fn member(&mut self, member: &[u8]) -> Option<Id> {
        let id = self.board.find(member)?;
        if self.board.deadlines.is_some() { self.unless_overdue(member, id) } else { Some(id) }
    }

    #[inline(never)]
    fn unless_overdue(&mut self, member: &[u8], id: Id) -> Option<Id> {
        if self.is_overdue(id) {
            self.expire(member);
            return self.board.find(member);
        }
        Some(id)
    }

    /// Refuses a member without an id if the board is full.
    #[inline(always)]
    fn require_room(&self, id: Option<Id>) -> Result<()> {
        if id.is_none() && self.board.roster.names.len() >= MAX_NAMES {
            fail!("the board is at the limit of {MAX_NAMES} members");
        }
        Ok(())
    }

    fn is_overdue(&self, id: Id) -> bool {
        self.board.deadline(id).is_some_and(|deadline| deadline <= self.now)
    }

    /// Until when to remember an ID, or the version of a member that goes.
    fn dedup_end(&self) -> i64 {
        self.time + self.board.settings.dedup as i64 * SECOND
    }

    fn recall(&self, topic: Topic, key: Fingerprint) -> Option<Entry> {
        self.board.ledger(topic)?.get(key).filter(|entry| entry.until > self.time)
    }

    /// The version that a write must exceed.
    fn stored_version(&self, member: &[u8], id: Option<Id>) -> u64 {
        let remembered = self.recall(Topic::Version, Fingerprint::new(member, &[]));
        id.map_or(0, |id| self.board.roster.version(id)).max(remembered.map_or(0, |entry| entry.value as u64))
    }
}
