//! The commonest write of all, without an [`Editor`](super::Editor): a plain one that moves a ranked
//! member, on a board where the passing of time has nothing to do.
//!
//! Anything else is declined before it changes anything. A test holds the rest to the general way.

use super::plain::scores;
use super::{Clock, FieldChange, Placed, clock_effect, next_stamp};
use crate::board::standing::SoughtRow;
use crate::board::{Board, Journal};
use crate::index::{Announced, Id, Spot};

/// A member that is being looked for, on a board that takes shifts.
pub struct Shifting<'a> {
    board: &'a Board,
    row: SoughtRow<'a>,
}

/// A planned move of a row in `all`. Valid until the board changes.
#[derive(Clone, Copy)]
pub struct Shift {
    id: Id,
    old: Spot,
    value: i64,
    time: i64,
    /// The server's time.
    pub now: i64,
    /// The row's tie time, and the last one given out.
    pub stamp: i64,
}

impl Board {
    /// Whatever is done before `plan` hides a cache miss.
    #[inline(always)]
    pub fn begin_shift<'a>(&'a self, member: Announced<'a>) -> Option<Shifting<'a>> {
        let is_still = self.deadlines.is_none() && self.chores.is_empty() && self.agenda() == i64::MAX;
        let all = self.all().filter(|_| self.settings.plain && is_still)?;
        Some(Shifting { board: self, row: all.seek(member) })
    }

    /// `meanwhile` runs during a cache miss, while the board is half changed.
    #[inline(always)]
    pub fn shift(&mut self, shift: Shift, meanwhile: &dyn Fn()) -> Placed {
        let key = self.settings.schema.plain_key(shift.value, shift.stamp);
        let index = self.open[0].ranking.shift(&self.roster, shift.id, &key, shift.old, meanwhile);
        self.set_clock(shift.time, shift.stamp);
        Placed { rank: Some(index + 1), previous: Some(shift.old.index + 1), value: shift.value }
    }
}

impl Shifting<'_> {
    #[inline(always)]
    pub fn plan(self, change: FieldChange, clock: Clock) -> Option<Shift> {
        let Self { board, row } = self;
        let (time, stamp) = board.time_and_stamp(clock);
        let (id, old, word) = row.find().filter(|_| !board.is_far_ahead_of(clock.now))?;
        let (kind, before) = board.settings.schema.term(0, word);
        let value = change.applied(kind, before).filter(|&value| value != before)?;
        Some(Shift { id, old, value, time, now: clock.now, stamp: next_stamp(time, stamp) })
    }
}

impl Shift {
    pub fn record(self, member: &[u8], journal: &mut impl Journal) {
        journal.record(&scores(member, std::iter::once((None, self.value)), self.stamp));
        journal.record(&clock_effect(self.time, self.stamp));
    }
}
