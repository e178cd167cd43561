//! Changing a board on the primary.
//!
//! Each method checks its request whole, and only then commits effects, which cannot fail. Every increment
//! and every set, alone or in a batch, goes the same way: `route`, `prefetch`, `plan` and `commit`.
//! In a batch, `lookahead` spreads the steps of fetching over the writes before.

mod alerts;
mod amend;
mod batch;
mod changes;
mod commit;
mod lookahead;
mod plan;
mod prefetch;
mod removal;
mod rename;
mod request;
mod rollover;
mod route;
mod snapshot;
#[cfg(test)]
mod tests;

use std::mem::ManuallyDrop;
use std::sync::Arc;

pub use alerts::Alert;
pub use lookahead::{AIMED, Lookahead};
use plan::Plan;
pub use removal::Removal;
pub use rename::Join;
pub use request::{Condition, Deadline, FieldChange, Receipt, Rules, Status, Write};
pub use route::Route;
pub use snapshot::Snapshot;

use super::effect::{Effect, Journal, Summary};
use super::error::{Result, fail};
use super::members::{Entry, Fingerprint, Slot, Topic};
use super::settings::{Definition, Settings};
use super::timeline::Clock;
use super::views::{OpenId, RANKED};
use super::{Board, presence};
use crate::calendar::SECOND;
use crate::index::{Id, Key, MAX_NAMES};
use crate::score::Reading;

/// The journal of one change, and what has gone into it.
struct Log<'a> {
    journal: &'a mut dyn Journal,
    summary: Summary,
    /// Whether there were effects since the last `Clock`, and since the journal was closed.
    is_unstamped: bool,
    is_unsent: bool,
}

impl Log<'_> {
    #[inline(always)]
    fn record(&mut self, effect: &Effect) {
        self.journal.record(effect);
        self.summary.effects += 1;
        (self.is_unstamped, self.is_unsent) = (true, true);
    }

    /// For an effect that owns nothing, which spares the call that would find that out.
    #[inline(always)]
    fn record_borrowed(&mut self, effect: Effect) {
        self.record(&ManuallyDrop::new(effect));
    }

    #[inline(always)]
    fn stamp(&mut self, time: i64, stamp: i64) {
        self.record_borrowed(Effect::Clock { time, stamp });
        self.is_unstamped = false;
    }

    #[inline(always)]
    fn close(&mut self) {
        if std::mem::take(&mut self.is_unsent) {
            self.journal.close(&self.summary);
        }
    }
}

/// How a write stands among the others of its command.
#[derive(Clone, Copy, PartialEq)]
enum Turn {
    /// It fetches for itself, and closes the record.
    Alone,
    /// One of a batch, whose receipt is wanted.
    Answered,
    /// One of a batch, which is spared the ranks.
    Silent,
}

pub struct Editor<'a> {
    board: &'a mut Board,
    log: Log<'a>,
    /// The server's time, which deadlines follow.
    now: i64,
    /// The board's time, which all else follows.
    time: i64,
    stamp: i64,
    pub alerts: Vec<Alert>,
}

impl<'a> Editor<'a> {
    #[inline(always)]
    pub fn new(board: &'a mut Board, journal: &'a mut dyn Journal, clock: Clock) -> Self {
        let (time, stamp) = board.timeline.time_and_stamp(clock);
        let summary = Summary { intact_rows: usize::MAX, ..Summary::default() };
        let log = Log { journal, summary, is_unstamped: false, is_unsent: false };
        Self { board, log, now: clock.now, time, stamp, alerts: Vec::new() }
    }

    #[inline(always)]
    pub fn settings(&self) -> &Arc<Settings> {
        &self.board.settings
    }

    /// How the default view, which alerts are about, reads just now.
    pub fn reading(&self) -> Reading<'_> {
        self.board.settings.schema.at(|| self.now)
    }

    /// Records that the board is new. It is the caller who knows whether that alone is a change.
    pub fn create(&mut self) {
        self.log.record(&Effect::Create { definition: Box::new(Definition::clone(&self.board.settings)) });
        self.commit_clock();
    }

    /// Increments or sets the score of one member. Nothing may follow but `finish`.
    #[inline(always)]
    pub fn write(&mut self, write: &mut Write, receipt: &mut Receipt) -> Result<Status> {
        self.fetch_one(write);
        self.begin_receipt(write, receipt);
        self.plan_and_commit(write, receipt, Turn::Alone)
    }

    /// The same, for a write that comes from a [`Lookahead`].
    #[inline(always)]
    pub fn write_next(&mut self, write: &Write, receipt: Option<&mut Receipt>) -> Result<Status> {
        self.share_expiry();
        let Some(receipt) = receipt else { return self.plan_and_commit(write, &mut Receipt::default(), Turn::Silent) };
        self.begin_receipt(write, receipt);
        self.plan_and_commit(write, receipt, Turn::Answered)
    }

    #[inline(always)]
    fn begin_receipt(&self, write: &Write, receipt: &mut Receipt) {
        receipt.view = write.route.lead().unwrap_or_default();
        if self.board.settings.schema.fades() {
            receipt.instant = self.read_at(receipt.view);
        }
    }

    #[inline(never)]
    fn plan_and_commit(&mut self, write: &Write, receipt: &mut Receipt, turn: Turn) -> Result<Status> {
        let tells_ranks = turn != Turn::Silent;
        let id = self.unless_gone(write.member.name(), self.board.members.names().confirm(&write.member));
        let mut plan = Plan::default();
        let status = self.plan(write, id, &mut plan, receipt)?;
        // Whether there is more to do than the plan's own effects.
        let mut reaches_back = !write.route.frozen.is_empty();
        if status.is_written() {
            self.open_views_of(&plan.moves);
            reaches_back |= !write.rules.groups.is_empty() && self.pin_for(write, &plan);
            match turn {
                Turn::Alone => self.record_alone(write, id, &mut plan, reaches_back),
                Turn::Answered | Turn::Silent => self.log.record_plan(write, &plan),
            }
        }
        let lead = write.route.lead().filter(|_| tells_ranks).and_then(|view| self.board.views.get(view));
        let old = lead.map(|open| &open.ranking).zip(plan.old).filter(|old| old.1.tree == RANKED);
        receipt.previous = old.map(|(ranking, spot)| ranking.rank_at(self.board.settings.ties, spot, &receipt.key));
        receipt.rank = receipt.previous;
        if status.is_written() {
            self.commit_plan(write, id, &plan, tells_ranks.then_some(receipt));
        }
        if reaches_back {
            self.regroup_pinned(write, status);
            self.amend(write, if status.is_written() { &plan.amendments } else { &[] }, receipt);
        }
        Ok(status)
    }

    #[cfg(fuzzing)]
    pub fn board(&self) -> &Board {
        self.board
    }

    /// For a move that [`Sources::admit`](super::Sources::admit) allows. It touches no row.
    pub fn move_source(&mut self, name: &[u8], position: &[u8]) {
        let intact_rows = self.log.summary.intact_rows;
        self.commit(Effect::Source { name, position });
        self.log.summary.intact_rows = intact_rows;
    }

    /// Ends the change. Returns the last tie time given out.
    #[inline(always)]
    pub fn finish(&mut self) -> i64 {
        if self.log.is_unstamped {
            self.log.stamp(self.time, self.stamp);
        }
        self.log.close();
        if self.log.summary.effects > 0 {
            self.board.timeline.set_clock(self.time, self.stamp);
            self.board.keep_up(self.log.summary.effects);
        }
        self.stamp
    }

    #[inline(always)]
    pub fn summary(&mut self) -> &mut Summary {
        &mut self.log.summary
    }

    fn commit_clock(&mut self) {
        self.log.stamp(self.time, self.stamp);
        self.board.timeline.set_clock(self.time, self.stamp);
    }

    /// Carries out an effect that is not part of a write's plan, and passes it on.
    fn commit(&mut self, effect: Effect) {
        self.board.apply(&effect).expect("a planned effect");
        self.log.record(&effect);
        if !matches!(effect, Effect::Forget { .. } | Effect::Rebuild | Effect::Slide { .. } | Effect::Progress { .. }) {
            (self.log.summary.changed, self.log.summary.intact_rows) = (true, 0);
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

    fn key_in(&self, view: OpenId, id: Option<Id>) -> Option<Key> {
        let rows = self.board.views.get(view)?.ranking.rows();
        Some(rows.key(rows.locate(id?)?))
    }

    /// For a key of any view, as weights do not move the values in it.
    fn has_values(&self, key: Option<&[u64]>, values: &[i64]) -> bool {
        key.is_some_and(|key| self.board.settings.schema.values(key).eq(values.iter().copied()))
    }

    /// Until when to remember an ID, or the version of a member that goes.
    fn dedup_end(&self) -> i64 {
        self.time + self.board.settings.dedup as i64 * SECOND
    }

    /// Where a fingerprint belongs, and its entry unless that has ended by `time`.
    fn recall(&self, topic: Topic, key: Fingerprint, time: i64) -> (Option<Slot>, Option<Entry>) {
        let Some(map) = self.board.members.map(topic) else { return (None, None) };
        let slot = map.seek(key);
        (Some(slot), map.get(slot, time))
    }

    /// The version that a write must exceed.
    fn stored_version(&self, key: Fingerprint, id: Option<Id>) -> u64 {
        let (_, remembered) = self.recall(Topic::Version, key, self.time);
        id.map_or(0, |id| self.board.members.table().version(id)).max(remembered.map_or(0, |entry| entry.value as u64))
    }
}
