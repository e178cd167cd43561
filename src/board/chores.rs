//! Work that grows with the board, done in small steps after the change that called for it.

use std::borrow::Cow;

use super::frozen::STEP_ROWS;
use super::ranking::RANKED;
use super::{Board, ViewId};
use crate::index::{Column, Forest, Heap, Id, discard};

/// The members of a trim that were in no open view afterwards count as removed from that moment.
/// Each really is removed when the chore reaches it or a change names it, whichever is first, and
/// until then nothing can read it, since reads reach members only through rows.
#[derive(Clone)]
struct Eviction {
    /// The open views as the trim left them.
    survivors: Vec<Forest>,
    /// Ids that a change has named since.
    claimed: Column<bool>,
    remember_until: i64,
}

/// Frees the members that lost their rows, unless something else keeps them.
#[derive(Clone)]
pub(super) struct Release {
    /// The view as it was.
    rows: Forest,
    /// The first of its lost rows that is still to do.
    next: usize,
    eviction: Option<Eviction>,
}

impl Release {
    pub(super) fn new(rows: Forest, from: usize) -> Self {
        Self { rows, next: from, eviction: None }
    }

    pub(super) fn evict(&mut self, survivors: Vec<Forest>, remember_until: i64) {
        self.eviction = Some(Eviction { survivors, claimed: Column::default(), remember_until });
    }

    /// For a member whose row was lost: if it is to be removed, how long to remember its version.
    fn verdict(&self, id: Id) -> Option<i64> {
        let eviction = self.eviction.as_ref().filter(|eviction| !eviction.claimed.value(id))?;
        eviction.survivors.iter().all(|view| view.tree_of(id).is_none()).then_some(eviction.remember_until)
    }
}

#[derive(Clone)]
pub(super) enum Chore {
    Release(Box<Release>),
    Frozen(ViewId),
}

impl Chore {
    /// Takes `id` out of the chore's hands. Returns the verdict if its removal is now the caller's job.
    pub(super) fn claim(&mut self, id: Id) -> Option<i64> {
        let Self::Release(release) = self else { return None };
        let verdict = release.verdict(id)?;
        release.rows.locate(id).filter(|spot| spot.tree == RANKED && spot.index >= release.next)?;
        release.eviction.as_mut()?.claimed.set(id, true);
        Some(verdict)
    }

    fn evicts(&self) -> bool {
        matches!(self, Self::Release(release) if release.eviction.is_some())
    }

    pub(super) fn weigh(&self, samples: usize) -> f64 {
        let Self::Release(release) = self else { return 0.0 };
        let eviction = |eviction: &Eviction| eviction.survivors.weigh(samples) + eviction.claimed.weigh(samples);
        release.rows.weigh(samples) + release.eviction.as_ref().map_or(0.0, eviction)
    }
}

impl Board {
    pub(super) fn add_chore(&mut self, chore: Chore) {
        let repeated =
            matches!((&chore, self.chores.back()), (Chore::Frozen(new), Some(Chore::Frozen(last))) if new == last);
        if !repeated {
            self.chores.push_back(chore);
        }
        self.busy = true;
    }

    /// Carries out any eviction that waits for this member. Returns its id if it still has one.
    pub(super) fn settle(&mut self, id: Id) -> Option<Id> {
        let mut first = None;
        self.chores.iter_mut().for_each(|chore| first = first.or(chore.claim(id)));
        if let Some(until) = first {
            self.remove_id(id, 0, until);
        }
        self.roster.names.holds(id).then_some(id)
    }

    pub fn is_busy(&self) -> bool {
        self.busy
    }

    /// After a change of so many effects. Where chores pile up faster than the timer does them, the
    /// writers that cause them do a share, in proportion to their own work.
    #[inline(always)]
    pub fn keep_up(&mut self, effects: usize) {
        if self.chores.len() > 4 {
            _ = (0..2 + effects / 16).all(|_| self.work());
        }
    }

    /// Some tens of microseconds of background work. False when none is left.
    pub fn work(&mut self) -> bool {
        let mut tidy_rankings = || self.open.iter_mut().any(|open| open.ranking.tidy(&self.roster.names));
        self.busy = self.busy
            && (tidy_rankings() || self.ledgers.iter_mut().any(|ledger| ledger.tidy()) || self.do_first_chore());
        self.busy
    }

    fn do_first_chore(&mut self) -> bool {
        let Some(mut chore) = self.chores.pop_front() else {
            self.chores.shrink_to_fit();
            return false;
        };
        let (unfinished, rows) = match &mut chore {
            Chore::Release(release) => (self.release_some(release), release.rows.total()),
            Chore::Frozen(id) => (self.frozen.get_mut(id).is_some_and(|view| view.tidy(&self.settings)), 0),
        };
        if unfinished {
            self.chores.push_front(chore)
        } else {
            discard(rows, chore)
        }
        true
    }

    /// One step. False after the last.
    fn release_some(&mut self, release: &mut Release) -> bool {
        let mut ids: Vec<Id> = release.rows.iter_from(RANKED, release.next).take(STEP_ROWS).map(|row| row.0).collect();
        release.next += ids.len();
        ids.retain(|&id| self.roster.names.holds(id));
        self.fetch_homes(&ids);
        self.fetch_leavers(ids.iter().copied().filter(|&id| !self.exists(id)));
        for id in ids {
            match release.verdict(id) {
                Some(until) => self.remove_id(id, 0, until),
                None => self.release_if_bare(id),
            }
        }
        release.next < release.rows.len(RANKED)
    }

    pub(super) fn finish_evictions(&mut self) {
        for mut chore in std::mem::take(&mut self.chores) {
            match &mut chore {
                Chore::Release(release) if release.eviction.is_some() => while self.release_some(release) {},
                _ => self.chores.push_back(chore),
            }
        }
    }

    /// The board as it logically is, with no removal still waiting.
    pub(super) fn settled(&self) -> Cow<'_, Self> {
        if !self.chores.iter().any(Chore::evicts) && self.frozen.values().all(|view| view.overdue.is_none()) {
            return Cow::Borrowed(self);
        }
        let mut board = self.clone();
        board.finish_evictions();
        board.frozen.values_mut().for_each(|view| view.finish());
        Cow::Owned(board)
    }
}
