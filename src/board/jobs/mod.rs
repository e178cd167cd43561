//! Cleanup: work that grows with the board, done in small steps after the change that called for it.
//!
//! Each server does its own. No read, save or digest can tell how far it has got.

mod release;

use std::collections::VecDeque;

pub use release::Release;

use super::members::Members;
use super::views::{ViewId, Views};
use crate::index::{Id, discard};

#[derive(Clone)]
pub enum Job {
    Release(Box<Release>),
    /// Bringing a frozen view into its final form.
    Frozen(ViewId),
}

#[derive(Clone, Default)]
struct Queue(VecDeque<Job>);

/// It has a queue, even an empty one, for as long as there may be cleanup to do anywhere in the board.
#[derive(Clone, Default)]
pub struct Jobs(Option<Box<Queue>>);

impl Jobs {
    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.0.is_some()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |queue| queue.0.len())
    }

    /// Notes that the members or the open views have something to tidy.
    pub fn wake(&mut self) {
        self.0.get_or_insert_default();
    }

    pub fn add(&mut self, job: Job) {
        let queue = &mut self.0.get_or_insert_default().0;
        if !matches!((&job, queue.back()), (Job::Frozen(new), Some(Job::Frozen(last))) if new == last) {
            queue.push_back(job);
        }
    }

    fn releases(&self) -> impl Iterator<Item = &Release> {
        let jobs = self.0.iter().flat_map(|queue| &queue.0);
        jobs.filter_map(|job| if let Job::Release(release) = job { Some(&**release) } else { None })
    }

    /// Takes `id` out of every job's hands. If one was to remove it, that is now the caller's job, and this
    /// returns how long to remember its version.
    pub fn claim(&mut self, id: Id) -> Option<i64> {
        let claim = |job: &mut Job| if let Job::Release(release) = job { release.claim(id) } else { None };
        self.0.as_mut()?.0.iter_mut().map(claim).fold(None, Option::or)
    }

    /// Some tens of microseconds of work. False when none is left.
    pub fn step(&mut self, members: &mut Members, views: &mut Views) -> bool {
        let Some(Queue(queue)) = self.0.as_deref_mut() else { return false };
        if views.rankings_mut().any(|ranking| ranking.tidy(members.names())) || members.tidy() {
            return true;
        }
        let (is_unfinished, rows) = match queue.front_mut() {
            Some(Job::Release(release)) => (release.step(members, views), release.rows()),
            Some(Job::Frozen(id)) => (views.frozen_mut(id).is_some_and(|view| view.tidy()), 0),
            None => {
                self.0 = None;
                return false;
            }
        };
        if !is_unfinished {
            discard(rows, queue.pop_front());
        }
        true
    }

    pub fn has_evictions(&self) -> bool {
        self.releases().any(Release::evicts)
    }

    pub fn finish_evictions(&mut self, members: &mut Members, views: &mut Views) {
        let Some(Queue(queue)) = self.0.as_deref_mut() else { return };
        queue.retain_mut(|job| match job {
            Job::Release(release) if release.evicts() => {
                while release.step(members, views) {}
                false
            }
            _ => true,
        });
    }

    pub fn weigh(&self, samples: usize) -> f64 {
        self.releases().map(|release| release.weigh(samples)).sum()
    }
}
