//! Cleanup: work that grows with the board, done in small steps after the change that called for it.
//!
//! Each server does its own. No read, save or digest can tell how far it has got.
//!
//! The timer does the work while it can. On a busy server it gets too little time, so writers do a share of
//! whatever falls behind: of the jobs here, in [`Jobs::keep_up`]; of cutting groups, with each cut; and of
//! sweeping an expiring map, with each new entry.

mod release;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};

pub use release::Release;

use super::apply::MAX_VIEWS;
use super::members::Members;
use super::views::{STEP_ROWS, ViewId, Views};
use crate::index::{Id, discard};

/// With more jobs waiting than this, writers do a share.
const FEW_JOBS: usize = 4;
/// Cut-off nodes that one step frees: more than its releases' rows fill in a view and eight groups.
const STEP_NODES: usize = 32;

pub enum Job {
    Release(Box<Release>),
    /// Bringing a frozen view into its final form.
    Frozen(ViewId),
    /// The same for a view that has not changed, and so keeps its place if it has one.
    Revisit(ViewId),
}

#[derive(Clone, Default)]
struct Queues {
    /// The releases that evict are apart, as every change to a member must ask each of them.
    evictions: VecDeque<Box<Release>>,
    releases: VecDeque<Box<Release>>,
    /// Each name stands once, in both.
    frozen: VecDeque<ViewId>,
    listed: BTreeSet<ViewId>,
    /// Whether an open view may have cut-off nodes, or groups that are still to be cut.
    has_cuts: bool,
    /// Whether the last change left more than a few jobs.
    was_behind: bool,
}

impl Queues {
    fn len(&self) -> usize {
        self.evictions.len() + self.releases.len() + self.frozen.len()
    }

    /// A part for each kind, so that none starves. A release does so many rows. False when nothing is left.
    fn step(&mut self, members: &mut Members, views: &mut Views, rows: usize) -> bool {
        if self.has_cuts {
            let swept = views.rankings_mut().flat_map(|ranking| std::iter::from_fn(|| ranking.sweep().then_some(())));
            self.has_cuts = (swept.take(STEP_NODES).count() > 0)
                | views.rankings_mut().any(|ranking| ranking.cut_groups(members.names()));
        }
        self.has_cuts
            | step_releases(&mut self.evictions, members, views, rows)
            | step_releases(&mut self.releases, members, views, rows)
            | self.step_frozen(views)
            | members.tidy()
    }

    /// One view at a time, as each holds memory until it is done.
    fn step_frozen(&mut self, views: &mut Views) -> bool {
        let Some(id) = self.frozen.front() else { return false };
        if !views.tidy_frozen(id) {
            self.listed.remove(id);
            self.frozen.pop_front();
        }
        true
    }
}

/// Works at both ends, so that small releases do not pile up behind a large one. Each holds a view's old blocks.
fn step_releases(queue: &mut VecDeque<Box<Release>>, members: &mut Members, views: &mut Views, rows: usize) -> bool {
    let Some(last) = queue.len().checked_sub(1) else { return false };
    for index in [last, 0].into_iter().take(queue.len()) {
        if !queue[index].step(members, views, rows) {
            discard(queue[index].rows(), queue.remove(index));
        }
    }
    true
}

/// It has queues, even empty ones, for as long as there may be cleanup to do anywhere in the board.
#[derive(Clone, Default)]
pub struct Jobs(Option<Box<Queues>>);

impl Jobs {
    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.0.is_some()
    }

    pub fn len(&self) -> usize {
        self.0.as_deref().map_or(0, Queues::len)
    }

    /// Notes that the members or the open views have something to tidy.
    pub fn wake(&mut self) {
        self.0.get_or_insert_default();
    }

    pub fn add(&mut self, job: Job) {
        let queues = self.0.get_or_insert_default();
        queues.has_cuts |= matches!(job, Job::Release(_));
        match job {
            Job::Release(release) if release.evicts() => queues.evictions.push_back(release),
            Job::Release(release) => queues.releases.push_back(release),
            Job::Frozen(id) | Job::Revisit(id) if queues.listed.insert(id.clone()) => queues.frozen.push_back(id),
            Job::Revisit(_) => {}
            // It starts again, and so goes to the back: a view that keeps being replaced must not hold up the rest.
            Job::Frozen(id) => queues.frozen.rotate_left(usize::from(queues.frozen[0] == id)),
        }
    }

    /// Takes `id` out of every job's hands. If one was to remove it, that is now the caller's job, and this
    /// returns how long to remember its version.
    pub fn claim(&mut self, id: Id) -> Option<i64> {
        self.0.as_mut()?.evictions.iter_mut().map(|release| release.claim(id)).fold(None, Option::or)
    }

    /// Some tens of microseconds of work. False when none is left.
    pub fn step(&mut self, members: &mut Members, views: &mut Views) -> bool {
        // A lost row's member is looked for in every open view, so with many of those a step has fewer rows.
        let rows = (STEP_ROWS * 16 / views.open().len().max(16)).max(1);
        self.0.take_if(|queues| !queues.step(members, views, rows));
        self.is_busy()
    }

    /// The share of a change of so many effects: three times as many rows as it can have added. The change
    /// that made the backlog is spared, as the timer has not had its chance.
    #[inline(never)]
    pub fn keep_up(&mut self, members: &mut Members, views: &mut Views, effects: usize) {
        let Some(queues) = self.0.as_deref_mut() else { return };
        let is_behind = queues.len() > FEW_JOBS;
        if std::mem::replace(&mut queues.was_behind, is_behind) {
            let rows = 3 * effects * views.open().len().clamp(1, MAX_VIEWS);
            let step = |_| queues.len() > FEW_JOBS && queues.step(members, views, STEP_ROWS);
            _ = (0..2 + rows / STEP_ROWS).all(step);
        }
    }

    pub fn has_evictions(&self) -> bool {
        self.0.as_ref().is_some_and(|queues| !queues.evictions.is_empty())
    }

    pub fn finish_evictions(&mut self, members: &mut Members, views: &mut Views) {
        for mut release in self.0.iter_mut().flat_map(|queues| queues.evictions.drain(..)) {
            while release.step(members, views, STEP_ROWS) {}
        }
    }

    pub fn weigh(&self, samples: usize) -> f64 {
        let releases = self.0.iter().flat_map(|queues| queues.evictions.iter().chain(&queues.releases));
        releases.map(|release| release.weigh(samples)).sum()
    }
}
