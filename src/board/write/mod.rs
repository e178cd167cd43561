//! Changing a board on the primary.
//!
//! Each method checks its request whole, and only then commits effects, which cannot fail. Every increment
//! and every set, alone or in a batch, goes the same way: `route`, `prefetch`, `plan` and `commit`.

mod alerts;
mod batch;
mod commit;
mod plan;
mod prefetch;
mod removal;
mod request;
mod rollover;
mod route;
mod snapshot;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use alerts::Alert;
use plan::Plan;
pub use removal::Removal;
pub use request::{Condition, Deadline, FieldChange, Receipt, Rules, Status, Write};
pub use route::Route;
pub use snapshot::Snapshot;

use super::effect::{Effect, Journal, Summary};
use super::error::{Result, fail};
use super::members::{Entry, Fingerprint, Topic};
use super::settings::{Definition, Settings};
use super::timeline::Clock;
use super::views::OpenId;
use super::{Board, presence};
use crate::calendar::SECOND;
use crate::index::{Id, Key, MAX_NAMES};
use crate::score::Schema;

pub struct Editor<'a> {
    board: &'a mut Board,
    journal: &'a mut dyn Journal,
    /// The server's time, which deadlines follow.
    now: i64,
    /// The board's time, which all else follows.
    time: i64,
    stamp: i64,
    /// Whether there were effects since the last `Clock`, and since the journal was closed.
    is_unstamped: bool,
    is_unsent: bool,
    pub summary: Summary,
    pub alerts: Vec<Alert>,
}

impl<'a> Editor<'a> {
    #[inline(always)]
    pub fn new(board: &'a mut Board, journal: &'a mut dyn Journal, clock: Clock) -> Self {
        let (time, stamp) = board.timeline.time_and_stamp(clock);
        let summary = Summary { intact_rows: usize::MAX, ..Summary::default() };
        Self {
            board,
            journal,
            now: clock.now,
            time,
            stamp,
            is_unstamped: false,
            is_unsent: false,
            summary,
            alerts: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn settings(&self) -> &Arc<Settings> {
        &self.board.settings
    }

    /// Records that the board is new. It is the caller who knows whether that alone is a change.
    pub fn create(&mut self) {
        self.journal.record(&Effect::Create { definition: Box::new(Definition::clone(&self.board.settings)) });
        self.commit_clock();
    }

    /// Increments or sets the score of one member, whom the board was told to expect. Nothing may follow
    /// but `finish`.
    #[inline(always)]
    pub fn write(&mut self, write: &Write, receipt: &mut Receipt) -> Result<Status> {
        self.fetch_one(write);
        self.plan_and_commit(write, receipt, true)
    }

    /// The same, for one of the writes that [`Editor::fetch_for`] got.
    #[inline(always)]
    pub fn write_next(&mut self, write: &Write, receipt: &mut Receipt) -> Result<Status> {
        self.plan_and_commit(write, receipt, false)
    }

    #[inline(never)]
    fn plan_and_commit(&mut self, write: &Write, receipt: &mut Receipt, is_alone: bool) -> Result<Status> {
        let id = self.unless_gone(write.member.name(), self.board.members.names().confirm(&write.member));
        let mut plan = Plan::default();
        let status = self.plan(write, id, &mut plan, receipt)?;
        if status.is_written() {
            if is_alone {
                self.fetch_places(id, &plan.moves);
            }
            self.record_plan(write, &plan);
            // Replicating takes as long as those places take to arrive. What `MAXLEN` evicts is not known yet.
            if is_alone && self.board.settings.max_len == 0 {
                self.close();
            }
            self.commit_plan(write, id, &plan, receipt);
        }
        Ok(status)
    }

    /// Ends the change. Returns the last tie time given out.
    #[inline(always)]
    pub fn finish(&mut self) -> i64 {
        self.close();
        if self.summary.effects > 0 {
            self.board.keep_up(self.summary.effects);
        }
        self.stamp
    }

    /// Completes the journal's record, and hands it over.
    #[inline(always)]
    fn close(&mut self) {
        if self.is_unstamped {
            self.commit_clock();
        }
        if std::mem::take(&mut self.is_unsent) {
            self.journal.close(&self.summary);
        }
    }

    #[inline(always)]
    fn commit_clock(&mut self) {
        self.journal.record(&Effect::Clock { time: self.time, stamp: self.stamp });
        self.board.timeline.set_clock(self.time, self.stamp);
        (self.is_unstamped, self.is_unsent) = (false, true);
        self.summary.effects += 1;
    }

    /// Passes on an effect of a write, which then carries it out and accounts for the rows that it touches.
    #[inline(always)]
    fn record(&mut self, effect: &Effect) {
        self.journal.record(effect);
        self.is_unstamped = true;
        self.summary.effects += 1;
        self.summary.changed = true;
    }

    /// Carries out any other effect, and passes it on.
    fn commit(&mut self, effect: Effect) {
        self.board.apply(&effect).expect("a planned effect");
        self.journal.record(&effect);
        self.is_unstamped = true;
        self.summary.effects += 1;
        if !matches!(effect, Effect::Forget { .. }) {
            (self.summary.changed, self.summary.intact_rows) = (true, 0);
        }
    }

    #[inline(always)]
    fn next_stamp(&mut self) -> i64 {
        self.stamp = self.time.max(self.stamp + 1);
        self.stamp
    }

    /// Looks a member up in order to change it.
    fn member(&mut self, member: &[u8]) -> Option<Id> {
        self.unless_gone(member, self.board.members.names().find(member))
    }

    /// A member that a trim has evicted, or that is past its deadline, is removed first.
    #[inline(always)]
    fn unless_gone(&mut self, member: &[u8], id: Option<Id>) -> Option<Id> {
        let id = self.board.settle(id?)?;
        if self.board.members.deadlines().is_overdue(id, self.now) {
            self.expire(member);
            return self.board.find(member);
        }
        Some(id)
    }

    fn exists(&self, id: Id) -> bool {
        presence::exists(&self.board.members, &self.board.views, id)
    }

    /// Refuses a member without an id if the board is full.
    #[inline(always)]
    fn require_room(&self, id: Option<Id>) -> Result<()> {
        if id.is_none() && self.board.members.names().len() >= MAX_NAMES {
            fail!("the board is at the limit of {MAX_NAMES} members");
        }
        Ok(())
    }

    /// That of an open view. A period that has not had its first write will get the board's.
    #[inline(always)]
    fn schema_of(&self, view: OpenId) -> &Schema {
        self.board.views.get(view).map_or(&self.board.settings.schema, |open| open.ranking.schema())
    }

    fn key_in(&self, view: OpenId, id: Option<Id>) -> Option<Key> {
        let rows = self.board.views.get(view)?.ranking.rows();
        Some(rows.key(rows.locate(id?)?))
    }

    fn has_values(&self, view: OpenId, key: Option<&[u64]>, values: &[i64]) -> bool {
        key.is_some_and(|key| self.schema_of(view).values(key).eq(values.iter().copied()))
    }

    /// Until when to remember an ID, or the version of a member that goes.
    fn dedup_end(&self) -> i64 {
        self.time + self.board.settings.dedup as i64 * SECOND
    }

    fn recall(&self, topic: Topic, key: Fingerprint) -> Option<Entry> {
        self.board.members.map(topic)?.get(key).filter(|entry| entry.until > self.time)
    }

    /// The version that a write must exceed.
    fn stored_version(&self, key: Fingerprint, id: Option<Id>) -> u64 {
        let remembered = self.recall(Topic::Version, key);
        id.map_or(0, |id| self.board.members.table().version(id)).max(remembered.map_or(0, |entry| entry.value as u64))
    }
}
