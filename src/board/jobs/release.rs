//! Freeing the members that lost their rows, unless something else keeps them.

use super::FEW_VIEWS;
use crate::board::fetch::Fetcher;
use crate::board::members::Members;
use crate::board::presence;
use crate::board::views::{HIDDEN, OpenView, RANKED, STEP_ROWS, Views};
use crate::index::{Column, Forest, Heap, Id, Spot, discard};

/// The members of a trim that were in no open view afterwards count as removed from that moment.
/// Each really is removed when the job reaches it or a change names it, whichever is first, and
/// until then nothing can read it, since reads reach members only through rows.
#[derive(Clone)]
struct Eviction {
    /// The open views as the trim left them.
    survivors: Vec<Forest>,
    /// Ids that a change has named since.
    claimed: Column<bool>,
    remember_until: i64,
}

/// What a view counts for in a backlog, in rows. Even an empty one takes some memory.
pub(super) fn size_of_view(rows: &Forest) -> usize {
    rows.total() + STEP_ROWS
}

#[derive(Clone)]
pub struct Release {
    /// The view as it was.
    rows: Forest,
    /// The first of its lost rows that is still to do.
    next: usize,
    /// The views to do after it, each of which lost its rows from `from` on.
    more: Vec<Forest>,
    from: usize,
    eviction: Option<Eviction>,
    /// Of all the views that it was given, whose old blocks it may come to hold alone.
    size: usize,
}

impl Release {
    pub fn new(rows: Forest, from: usize) -> Self {
        Self { size: size_of_view(&rows), rows, next: from, more: Vec::new(), from, eviction: None }
    }

    /// Adds views that were cut alike. A job for each would have its own list of all the open views.
    pub fn and(self, more: Vec<Forest>) -> Self {
        Self { size: self.size + more.iter().map(size_of_view).sum::<usize>(), more, ..self }
    }

    /// Makes it remove the members that are in none of `views`, with all that they have.
    pub fn evict<'a>(&mut self, views: impl Iterator<Item = &'a OpenView>, remember_until: i64) {
        let survivors: Vec<_> = views.map(|open| open.ranking.rows().clone()).collect();
        self.size += survivors.iter().map(size_of_view).sum::<usize>();
        self.eviction = Some(Eviction { survivors, claimed: Column::default(), remember_until });
    }

    pub(super) fn evicts(&self) -> bool {
        self.eviction.is_some()
    }

    pub(super) fn rows(&self) -> usize {
        self.rows.total()
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// Each view that is still to do, and its first lost row that is.
    fn waiting(&self) -> impl Iterator<Item = (&Forest, usize)> {
        self.more.iter().map(|rows| (rows, self.from)).chain([(&self.rows, self.next)])
    }

    /// For a member whose row was lost: if it is to be removed, how long to remember its version.
    fn verdict(&self, id: Id) -> Option<i64> {
        let eviction = self.eviction.as_ref().filter(|eviction| !eviction.claimed.value(id))?;
        eviction.survivors.iter().all(|view| view.tree_of(id).is_none()).then_some(eviction.remember_until)
    }

    /// Takes `id` out of the job's hands. Returns the verdict if its removal is now the caller's job.
    pub(super) fn claim(&mut self, id: Id) -> Option<i64> {
        let is_lost = |spot: Spot, from| spot.tree == RANKED && spot.index >= from;
        self.waiting().find(|&(rows, from)| rows.locate(id).is_some_and(|spot| is_lost(spot, from)))?;
        let verdict = self.verdict(id)?;
        self.eviction.as_mut()?.claimed.set(id, true);
        Some(verdict)
    }

    /// Clears at once the details of the members that it is to remove, which is all that a read or a save can tell.
    /// It then only has ids to free. `progress` hears of each row that is read, or looked for in a view.
    pub(super) fn clear_evicted(
        &mut self,
        members: &mut Members,
        open: &mut [OpenView],
        mut progress: impl FnMut(usize),
    ) {
        let Some(Eviction { survivors, claimed, remember_until }) = self.eviction.take() else { return };
        let lost: usize = self.waiting().map(|(rows, from)| rows.len(RANKED).saturating_sub(from)).sum();
        // Either each lost row is looked for in every view, or every view is read once.
        let is_few = lost.saturating_mul(survivors.len()) < survivors.iter().map(Forest::total).sum();
        let (searched, read) = survivors.split_at(if is_few { survivors.len() } else { 0 });
        let mut spared = claimed;
        for (id, _) in read.iter().flat_map(|view| view.iter(RANKED).chain(view.iter(HIDDEN))) {
            spared.set(id, true);
            progress(1);
        }
        for (id, _) in self.waiting().flat_map(|(rows, from)| rows.iter_from(RANKED, from)) {
            if !spared.value(id) && members.names().holds(id) && searched.iter().all(|view| view.tree_of(id).is_none())
            {
                presence::clear_details(members, open, id, 0, remember_until);
            }
            progress(1 + searched.len());
        }
    }

    /// Does so many rows. False after the last.
    pub(super) fn step(&mut self, members: &mut Members, views: &mut Views, rows: usize) -> bool {
        let mut ids: Vec<Id> = self.rows.iter_from(RANKED, self.next).take(rows).map(|row| row.0).collect();
        self.next += ids.len();
        ids.retain(|&id| members.names().holds(id));
        // Among many views, finding out whom to fetch would cost as much as the work itself.
        if let Some(fetcher) = Fetcher::new(members, views).filter(|_| views.open().len() <= FEW_VIEWS) {
            fetcher.leaves(&ids);
            fetcher.leavers(ids.iter().copied().filter(|&id| !presence::exists(members, views, id)));
        }
        for id in ids {
            match self.verdict(id) {
                Some(until) => presence::evict(members, views, id, until),
                None => presence::release_if_bare(members, views, id),
            }
        }
        if self.next >= self.rows.len(RANKED)
            && let Some(rows) = self.more.pop()
        {
            discard(self.rows(), std::mem::replace(&mut self.rows, rows));
            self.next = self.from;
        }
        self.next < self.rows.len(RANKED)
    }

    pub(super) fn weigh(&self, samples: usize) -> f64 {
        let eviction = |eviction: &Eviction| eviction.survivors.weigh(samples) + eviction.claimed.weigh(samples);
        self.rows.weigh(samples) + self.more.weigh(samples) + self.eviction.as_ref().map_or(0.0, eviction)
    }
}
