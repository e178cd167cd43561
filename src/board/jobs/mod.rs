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
use release::size_of_view;

use super::members::Members;
use super::settings::Settings;
use super::views::{OpenView, STEP_ROWS, ViewId, Views};
use crate::index::{Id, discard};

/// With more jobs waiting than this, writers do a share.
const FEW_JOBS: usize = 4;
/// A lost row's member is looked for in every open view. With more of those than this, a step has fewer rows.
const FEW_VIEWS: usize = 16;
/// Cut-off nodes that one step frees: more than its releases' rows fill in a view and eight groups.
const STEP_NODES: usize = 32;

pub enum Job {
    Release(Box<Release>),
    /// Bringing a frozen view into its final form.
    Frozen(ViewId),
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
    /// Of all the releases.
    size: usize,
    /// If the last change left more than a few jobs.
    backlog: Option<Backlog>,
}

#[derive(Clone)]
struct Backlog {
    /// The size of the releases and the open views when it began.
    ceiling: usize,
    /// Searches that writers have paid for, and that were too few for a step.
    credit: usize,
}

fn step_rows(views: &Views) -> usize {
    (STEP_ROWS * FEW_VIEWS / views.open().len().max(FEW_VIEWS)).max(1)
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
        let (had_releases, size) = (self.size > 0, self.size);
        self.size -= step_releases(&mut self.evictions, members, views, rows);
        self.size -= step_releases(&mut self.releases, members, views, rows);
        if self.size < size {
            self.revisit(views);
        }
        self.has_cuts | had_releases | self.step_frozen(views) | members.tidy()
    }

    /// One view at a time, as each holds memory until it is done.
    fn step_frozen(&mut self, views: &mut Views) -> bool {
        let Some(id) = self.frozen.front() else { return false };
        if !views.tidy_frozen(id) {
            let has_let_go = views.watch(id);
            self.listed.remove(id);
            self.frozen.pop_front();
            if has_let_go {
                self.revisit(views);
            }
        }
        true
    }

    /// A view that is listed already keeps its place.
    fn revisit(&mut self, views: &mut Views) {
        self.frozen.extend(views.next_watched().into_iter().filter(|id| self.listed.insert(id.clone())));
    }
}

/// Works at both ends, so that small releases do not pile up behind a large one. Each holds a view's old blocks.
/// Returns the size of those that it finished.
fn step_releases(queue: &mut VecDeque<Box<Release>>, members: &mut Members, views: &mut Views, rows: usize) -> usize {
    let mut finished = 0;
    for index in [queue.len().saturating_sub(1), 0].into_iter().take(queue.len()) {
        if !queue[index].step(members, views, rows) {
            finished += queue[index].size();
            discard(queue[index].rows(), queue.remove(index));
        }
    }
    finished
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
        if let Job::Release(release) = &job {
            (queues.has_cuts, queues.size) = (true, queues.size + release.size());
        }
        match job {
            Job::Release(release) if release.evicts() => queues.evictions.push_back(release),
            Job::Release(release) => queues.releases.push_back(release),
            Job::Frozen(id) if queues.listed.insert(id.clone()) => queues.frozen.push_back(id),
            // It starts again, and so goes to the back: a view that keeps being replaced must not hold up the rest.
            Job::Frozen(id) => queues.frozen.rotate_left(usize::from(queues.frozen[0] == id)),
        }
    }

    /// Has a few cut views looked at again, after a change that may have left them alone with their cut-off rows.
    #[inline(never)]
    pub fn revisit(&mut self, views: &mut Views) {
        if views.is_watching() {
            self.0.get_or_insert_default().revisit(views);
        }
    }

    /// Takes `id` out of every job's hands. If one was to remove it, that is now the caller's job, and this
    /// returns how long to remember its version.
    pub fn claim(&mut self, id: Id) -> Option<i64> {
        self.0.as_mut()?.evictions.iter_mut().map(|release| release.claim(id)).fold(None, Option::or)
    }

    /// Some tens of microseconds of work. False when none is left.
    pub fn step(&mut self, members: &mut Members, views: &mut Views) -> bool {
        let rows = step_rows(views);
        self.0.take_if(|queues| !queues.step(members, views, rows));
        self.is_busy()
    }

    /// The share of a change of so many effects: three times as many rows as it can have added. The change
    /// that made the backlog is spared, as the timer has not had its chance.
    ///
    /// Among many open views it is only the searches that those rows would take among a few. That is less than
    /// writers can add, so they pay in rows again while the backlog is above its ceiling.
    #[inline(never)]
    pub fn keep_up(&mut self, settings: &Settings, members: &mut Members, views: &mut Views, effects: usize) {
        let Some(queues) = self.0.as_deref_mut() else { return };
        let backlog = queues.backlog.take();
        if queues.len() <= FEW_JOBS && backlog.is_none() {
            return;
        }
        let Some(Backlog { ceiling, mut credit }) = backlog else {
            let open: usize = views.open().iter().map(|open| size_of_view(open.ranking.rows())).sum();
            queues.backlog = Some(Backlog { ceiling: queues.size + open, credit: 0 });
            return;
        };
        let is_behind = queues.len() > FEW_JOBS;
        let written = usize::from(settings.has_all) + settings.periods.len() + settings.windows.len();
        let (mut owed, rows) = ((2 + 3 * effects * written / STEP_ROWS) * STEP_ROWS, step_rows(views));
        let searches = rows * views.open().len().max(FEW_VIEWS);
        credit += owed * FEW_VIEWS;
        while queues.len() > FEW_JOBS && (credit >= searches || (owed > 0 && queues.size > ceiling)) {
            queues.step(members, views, rows);
            (credit, owed) = (credit.saturating_sub(searches), owed.saturating_sub(rows));
        }
        queues.backlog = is_behind.then_some(Backlog { ceiling, credit: credit % searches });
    }

    pub fn has_evictions(&self) -> bool {
        self.0.as_ref().is_some_and(|queues| !queues.evictions.is_empty())
    }

    /// See [`Release::clear_evicted`].
    pub fn clear_evicted(&mut self, members: &mut Members, open: &mut [OpenView], mut progress: impl FnMut(usize)) {
        let Some(queues) = self.0.as_deref_mut() else { return };
        queues.evictions.iter_mut().for_each(|release| release.clear_evicted(members, open, &mut progress));
        queues.releases.append(&mut queues.evictions);
    }

    pub fn weigh(&self, samples: usize) -> f64 {
        let releases = self.0.iter().flat_map(|queues| queues.evictions.iter().chain(&queues.releases));
        releases.map(|release| release.weigh(samples)).sum()
    }
}
