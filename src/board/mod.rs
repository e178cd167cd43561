//! A board: its members, its views and the rules of its writes.
//!
//! A board changes only by [`Effect`]s. An [`Editor`] plans them from a request and the time,
//! applies them and hands them to a [`Journal`]; a replica or a loader calls [`Board::apply`] with
//! the same effects, and reads neither a clock nor a calendar. [`Board::work`] reclaims memory in
//! small steps, and changes nothing that a read, a save or a digest can see.

mod apply;
mod check;
mod chores;
mod edit;
mod effect;
mod error;
mod export;
mod fetch;
mod frozen;
mod ladder;
mod ledger;
mod ranking;
mod resolve;
mod roster;
mod settings;
mod standing;
mod view;

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub use apply::Builder;
use chores::Chore;
pub use edit::{
    Alert, Clock, Condition, Deadline, Editor, FieldChange, Outcome, Placed, Removal, Rules, Shift, Snapshot, Status,
    Write,
};
pub use effect::{Effect, Journal};
#[cfg(test)]
pub use effect::{Few, Score};
pub(crate) use error::fail;
pub use error::{Error, Quoted, Result};
use frozen::Frozen;
use ledger::Ledger;
use ranking::Ranking;
use roster::Roster;
pub use settings::{Cap, Definition, Series, Settings, Ties, limits};
pub use standing::{Standing, View};
pub use view::{OpenId, ViewId, ViewName};

use crate::calendar::{DAY, Span};
use crate::index::{Forest, Heap, Mover, heap_fields, size_class};

/// A view that takes writes. It shares the board's roster.
#[derive(Clone)]
struct Open {
    id: OpenId,
    span: Span,
    /// Ended by a leap of the clock that may be a mistake, and kept out of sight in case it is.
    parked: bool,
    ranking: Ranking,
}

heap_fields!(Open: ranking);

#[derive(Clone)]
pub struct Board {
    settings: Arc<Settings>,
    roster: Roster,
    /// Sorted by id, so `all` is first. A period appears with its first write.
    open: Vec<Open>,
    frozen: BTreeMap<ViewId, Box<Frozen>>,
    /// Members by deadline, in tree 0.
    deadlines: Option<Box<Forest>>,
    /// None, or one of each kind.
    ledgers: Vec<Ledger>,
    chores: VecDeque<Chore>,
    /// Whether `work` may find something to do.
    busy: bool,
    /// The time of the last change. The calendar has been followed up to here.
    clock: i64,
    /// The last tie time given out.
    stamp: i64,
    /// Periods that ended by this time stay frozen, whatever `LATE` becomes.
    sealed: i64,
    /// After a leap of the clock: from where it leapt, and until when that may be undone.
    doubt: Option<Span>,
    /// The furthest that the clock had got before a long step back that no leap explained.
    reached: i64,
    /// When the calendar next has work, once that has been worked out.
    agenda: Cell<Option<i64>>,
}

impl Board {
    pub fn new(settings: Arc<Settings>) -> Self {
        let all = Open {
            id: None,
            span: Span { from: i64::MIN, to: i64::MAX },
            parked: false,
            ranking: Ranking::new(&settings),
        };
        Self {
            open: if settings.has_all { vec![all] } else { Vec::new() },
            settings,
            roster: Roster::default(),
            frozen: BTreeMap::new(),
            deadlines: None,
            ledgers: Vec::new(),
            chores: VecDeque::new(),
            busy: false,
            clock: 0,
            stamp: 0,
            sealed: 0,
            doubt: None,
            reached: 0,
            agenda: Cell::new(None),
        }
    }

    #[inline(always)]
    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn stamp(&self) -> i64 {
        self.stamp
    }

    /// The board's own time. It waits for a clock that has stepped back, so that nothing reopens.
    #[inline(always)]
    fn time(&self, now: i64) -> i64 {
        if self.is_far_ahead_of(now) { now } else { now.max(self.clock) }
    }

    /// Too far to wait: one of the two times is a mistake.
    #[inline(always)]
    fn is_far_ahead_of(&self, now: i64) -> bool {
        self.clock - now > DAY
    }

    #[inline(always)]
    fn open_index(&self, id: OpenId) -> Option<usize> {
        match id {
            None => self.settings.has_all.then_some(0),
            Some(_) => self.open.binary_search_by_key(&id, |open| open.id).ok(),
        }
    }

    #[inline(always)]
    fn open_view(&self, id: OpenId) -> Option<&Open> {
        self.open_index(id).map(|index| &self.open[index])
    }

    /// About how many allocations freeing the board takes.
    pub fn free_effort(&self) -> usize {
        let remembered: usize = self.ledgers.iter().map(Ledger::len).sum();
        let frozen = self.frozen.values().take(64).map(|view| 4 + view.table.roster.free_effort());
        let pending = self.chores.len() * 64;
        1 + self.roster.free_effort() + remembered / 32 + frozen.sum::<usize>() + pending
    }

    /// Bytes used, from a bounded sample unless `exact`.
    pub fn memory(&self, exact: bool) -> usize {
        let views = self.open.len() + self.frozen.len() + self.chores.len();
        self.weigh(if exact { usize::MAX } else { (2_048 / views.max(1)).clamp(4, 256) }) as usize
    }
}

impl Heap for Board {
    fn weigh(&self, samples: usize) -> f64 {
        // A map's nodes are about two thirds full, and have room for eleven.
        let entry = size_of::<(ViewId, Box<Frozen>)>();
        let map = if self.frozen.is_empty() { 0 } else { entry * (self.frozen.len() * 3 / 2).max(11) };
        let own = map + self.frozen.len() * size_class(size_of::<Frozen>());
        let frozen = self.frozen.values().map(|view| view.weigh(samples));
        let chores = self.chores.iter().map(|chore| chore.weigh(samples));
        (own + self.settings.bytes() / Arc::strong_count(&self.settings)) as f64
            + self.roster.weigh(samples)
            + self.open.weigh(samples)
            + self.deadlines.weigh(samples)
            + self.ledgers.weigh(samples)
            + frozen.chain(chores).sum::<f64>()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.roster.relocate(mover);
        self.open.relocate(mover);
        self.deadlines.relocate(mover);
        self.ledgers.relocate(mover);
        self.frozen.values_mut().for_each(|view| view.relocate(mover));
    }
}
