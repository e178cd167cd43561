//! A board: its members, its views, its time, its cleanup, its long changes and its sources.
//!
//! A board changes only by [`Effect`]s. On a primary, an [`Editor`] plans them from a request and the
//! time, hands them to a [`Journal`] and carries them out. Elsewhere a [`Loader`] checks them and carries
//! them out by the same code, and reads neither a clock nor a calendar.

// The parts. Each keeps its state to itself.
mod changes;
mod jobs;
mod members;
mod settings;
mod sources;
mod timeline;
mod views;

// What the parts share, and what spans two of them.
mod effect;
mod error;
mod fetch;
mod presence;

// The whole.
mod agenda;
mod apply;
mod export;
mod load;
mod resolve;
mod write;

use std::sync::Arc;

use changes::Changes;
pub use effect::{Details, Effect, FrozenRow, Journal, Label, Scores, Summary};
pub(crate) use error::fail;
pub use error::{Error, Quoted, Result};
#[cfg(test)]
pub use export::frozen_rows;
pub use export::{digest, export};
use fetch::Fetcher;
pub use fetch::GROUP;
use jobs::Jobs;
pub use load::Loader;
use members::Members;
pub use members::{Entry, Fingerprint, Topic};
pub use settings::{Cap, Clause, Definition, Formula, Series, Settings, Ties, limits};
pub use sources::Sources;
use timeline::Timeline;
pub use timeline::{Clock, Guard};
use views::Views;
pub use views::{OpenId, RankedRows, View, ViewId, ViewName};
pub use write::{
    AIMED, Alert, Condition, Deadline, Editor, FieldChange, Join, Lookahead, Receipt, Removal, Route, Rules, Snapshot,
    Status, Write,
};

use crate::index::{Announced, Burst, Checked, Heap, Mover, Need, ensure};

#[derive(Clone)]
pub struct Board {
    settings: Arc<Settings>,
    members: Members,
    views: Views,
    timeline: Timeline,
    jobs: Jobs,
    sources: Sources,
    changes: Changes,
}

impl Board {
    pub fn new(settings: Arc<Settings>) -> Self {
        let (views, (members, timeline, jobs, sources, changes)) = (Views::new(&settings), Default::default());
        Self { settings, members, views, timeline, jobs, sources, changes }
    }

    #[inline(always)]
    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    /// The formula that it is on its way to.
    pub fn target(&self) -> Option<&Formula> {
        self.changes.target()
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The last tie time that it gave out.
    pub fn stamp(&self) -> i64 {
        self.timeline.stamp()
    }

    #[inline(always)]
    fn fetcher(&self) -> Option<Fetcher<'_>> {
        Fetcher::new(&self.members, &self.views)
    }

    /// Starts fetching a member that is about to be looked up.
    #[inline(always)]
    pub fn expect(&self, member: &mut Announced) {
        if let Some(fetcher) = self.fetcher() {
            self.members.names().guess(member);
            let mut burst = Burst::alone();
            member.guess.into_iter().for_each(|id| fetcher.homes(id, &mut burst));
            burst.fire(Need::Soon);
        }
    }

    /// Whether `work` may find something to do.
    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.jobs.is_busy()
    }

    /// Some tens of microseconds of cleanup. False when none is left.
    pub fn work(&mut self) -> bool {
        self.views.end_loading();
        self.jobs.step(&mut self.members, &mut self.views)
    }

    /// All the cleanup, between two records of a file. What later records can share is left to `work`.
    pub fn work_while_loading(&mut self) {
        while self.jobs.step(&mut self.members, &mut self.views) {}
        if self.views.is_loading() {
            self.jobs.wake();
        }
    }

    /// After a change of so many effects. Where jobs pile up faster than the timer does them, the
    /// writers that cause them do a share, in proportion to their own work.
    #[inline(always)]
    pub fn keep_up(&mut self, effects: usize) {
        if self.views.count_changes(effects) {
            self.jobs.revisit(&mut self.views);
        }
        if self.jobs.is_busy() {
            self.jobs.keep_up(&self.settings, &mut self.members, &mut self.views, effects);
        }
    }

    /// About how many allocations freeing the board takes.
    pub fn free_effort(&self) -> usize {
        let frozen = self.views.frozen().values().take(64).map(|view| 4 + view.contents().table.free_effort());
        let sums = self.views.windows().filter_map(|(_, open)| open.sums()).map(|sums| sums.len() / 64);
        1 + sums.sum::<usize>()
            + self.members.free_effort()
            + self.sources.len()
            + frozen.sum::<usize>()
            + self.jobs.len() * 64
    }

    /// Bytes used, from a bounded sample unless `exact`.
    pub fn memory(&self, exact: bool) -> usize {
        let views = self.views.open().len() + self.views.frozen().len() + self.jobs.len();
        let samples = if exact { usize::MAX } else { (2_048 / views.max(1)).clamp(4, 256) };
        let parts = self.members.weigh(samples)
            + self.views.weigh(samples)
            + self.jobs.weigh(samples)
            + self.sources.weigh(samples)
            + self.changes.weigh(samples);
        self.settings.bytes() / Arc::strong_count(&self.settings) + parts as usize
    }

    pub fn defragment(&mut self, mover: &mut Mover) {
        self.members.relocate(mover);
        self.views.relocate(mover);
        self.sources.relocate(mover);
    }

    /// Verifies every invariant.
    pub fn check(&self) -> Checked {
        let Self { members, views, .. } = self;
        members.check()?;
        views.check(members.table())?;
        let needed = |id| presence::exists(members, views, id) || members.table().is_hidden(id);
        ensure(self.is_busy() || members.names().ids().all(needed), "a member with nothing was not freed")
    }
}
