//! A board's views: the open ones, which share its members, and the frozen ones, which have their own.

mod contents;
mod frozen;
mod groups;
mod name;
mod open;
mod ordered;
mod overdue;
mod ranking;
mod read;
mod rebuild;
mod shadow;
mod sharing;
mod sums;
mod totals;

use std::collections::BTreeMap;

pub use contents::{Contents, Correction, Row};
pub use frozen::{Frozen, SMALL_CUT, STEP_ROWS};
pub use name::{OpenId, ViewId, ViewName};
pub use open::OpenView;
pub use ranking::{HIDDEN, RANKED, Ranking};
pub use read::{RankedRows, View};
use smallvec::SmallVec;

use super::members::MemberTable;
use super::settings::Settings;
use crate::calendar::{Period, Window};
use crate::index::{Checked, Heap, Mover, discard, ensure, size_class};

/// So many open views are quicker to search one by one.
const FEW_OPEN: usize = 12;

#[derive(Clone, Default)]
struct History {
    views: BTreeMap<ViewId, Box<Frozen>>,
    notes: sharing::Notes,
    /// The highest that any view has had.
    revision: u64,
}

#[derive(Clone)]
pub struct Views {
    /// Sorted by id, so `all` is first and windows are last. A period or a window appears with its first write.
    open: SmallVec<[OpenView; 1]>,
    frozen: Option<Box<History>>,
}

impl Views {
    pub fn new(settings: &Settings) -> Self {
        let all = settings.has_all.then(|| OpenView::all(Ranking::new(settings)));
        Self { open: all.into_iter().collect(), frozen: None }
    }

    #[inline(always)]
    pub fn open(&self) -> &[OpenView] {
        &self.open
    }

    /// Its place in [`Views::open`].
    #[inline(always)]
    pub fn index_of(&self, id: OpenId) -> Option<usize> {
        match id {
            OpenId::All => self.open.first().is_some_and(|first| matches!(first.id, OpenId::All)).then_some(0),
            _ if self.open.len() <= FEW_OPEN => self.open.iter().position(|open| open.id == id),
            _ => self.open.binary_search_by_key(&id, |open| open.id).ok(),
        }
    }

    #[inline(always)]
    pub fn get(&self, id: OpenId) -> Option<&OpenView> {
        self.index_of(id).map(|index| &self.open[index])
    }

    /// The open view of this name, unless it is parked.
    pub fn writable(&self, view: &ViewId) -> Option<&OpenView> {
        self.get(view.open_id()?).filter(|open| !open.is_parked())
    }

    #[inline(always)]
    pub fn open_mut(&mut self) -> &mut [OpenView] {
        &mut self.open
    }

    /// Those of the open views, for work that changes no row.
    pub fn rankings_mut(&mut self) -> impl Iterator<Item = &mut Ranking> {
        self.open.iter_mut().map(|open| &mut open.ranking)
    }

    /// The rolling windows that have had a write.
    #[inline(always)]
    pub fn windows(&self) -> impl Iterator<Item = (Window, &OpenView)> {
        self.open.iter().rev().map_while(|open| Some((open.id.window()?, open)))
    }

    pub fn insert(&mut self, view: OpenView) -> Checked {
        let index = self.open.binary_search_by_key(&view.id, |open| open.id).err().ok_or("a view is opened twice")?;
        self.open.reserve_exact(1);
        self.open.insert(index, view);
        Ok(())
    }

    /// Empties `all`, or closes another view. Returns the rows that it had.
    pub fn clear(&mut self, index: usize) -> Ranking {
        let rows = self.open[index].clear();
        if self.open[index].id != OpenId::All {
            self.open.remove(index);
        }
        rows
    }

    /// Closes periods, which are in order. Returns the rows that they had.
    pub fn close(&mut self, periods: &[Period]) -> Vec<Ranking> {
        let mut closed = Vec::with_capacity(periods.len());
        self.open.retain(|open| {
            let is_next = periods.get(closed.len()).is_some_and(|&next| open.id == OpenId::Period(next));
            closed.extend(is_next.then(|| open.clear()));
            !is_next
        });
        closed
    }

    pub fn frozen(&self) -> &BTreeMap<ViewId, Box<Frozen>> {
        static NONE: BTreeMap<ViewId, Box<Frozen>> = BTreeMap::new();
        self.frozen.as_ref().map_or(&NONE, |frozen| &frozen.views)
    }

    pub fn frozen_mut(&mut self, id: &ViewId) -> Option<&mut Frozen> {
        Some(self.frozen.as_mut()?.views.get_mut(id)?)
    }

    pub fn all_frozen_mut(&mut self) -> impl Iterator<Item = &mut Box<Frozen>> {
        self.frozen.iter_mut().flat_map(|frozen| frozen.views.values_mut())
    }

    pub fn take_frozen(&mut self, id: &ViewId) -> Option<Box<Frozen>> {
        let taken = self.frozen.as_mut()?.views.remove(id);
        self.frozen.take_if(|frozen| frozen.views.is_empty() && frozen.revision == 0);
        taken
    }

    pub fn set_frozen(&mut self, id: &ViewId, view: Option<Box<Frozen>>) {
        let old = match view {
            Some(view) => self.frozen.get_or_insert_default().views.insert(id.clone(), view),
            None => self.take_frozen(id),
        };
        discard(old.as_ref().map_or(0, |old| old.contents().table.names().len()), old);
    }

    pub fn revision(&self) -> u64 {
        self.frozen.as_ref().map_or(0, |frozen| frozen.revision)
    }

    pub fn revise(&mut self, ids: &[ViewId], revision: u64) {
        let history = self.frozen.get_or_insert_default();
        history.revision = history.revision.max(revision);
        ids.iter().for_each(|id| history.views.get_mut(id).into_iter().for_each(|view| view.revision = revision));
    }

    /// `table` is that of the open views.
    pub fn check(&self, table: &MemberTable) -> Checked {
        ensure(self.open.is_sorted_by(|a, b| a.id < b.id), "open views are out of order")?;
        self.open.iter().try_for_each(|open| open.check(table))?;
        self.frozen().values().map(|view| view.contents()).try_for_each(|Contents { table, ranking }| {
            table.check()?;
            ranking.check(table)
        })
    }
}

impl Heap for Views {
    fn weigh(&self, samples: usize) -> f64 {
        let (frozen, entry) = (self.frozen(), size_of::<(ViewId, Box<Frozen>)>());
        // A map's nodes are about two thirds full, and have room for eleven.
        let map = if self.frozen.is_none() { 0 } else { size_of::<History>() + entry * (frozen.len() * 3 / 2).max(11) };
        let open = if self.open.spilled() { size_class(self.open.capacity() * size_of::<OpenView>()) } else { 0 };
        let rankings = self.open.iter().map(|open| open.weigh(samples));
        (open + map + frozen.len() * size_class(size_of::<Frozen>())) as f64
            + rankings.chain(frozen.values().map(|view| view.weigh(samples))).sum::<f64>()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.open.iter_mut().for_each(|open| open.relocate(mover));
        self.all_frozen_mut().for_each(|view| view.relocate(mover));
    }
}
