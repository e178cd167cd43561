//! A board's own time.

use std::cell::Cell;

use crate::calendar::{DAY, HOUR, Span};

/// The server's time, and the last tie time that it gave out on any board.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: i64,
    pub stamp: i64,
}

/// What protects history from changes of `LATE` and from a wrong clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guard {
    /// Periods that ended by this time stay frozen, whatever `LATE` becomes.
    pub sealed: i64,
    /// After a leap of the clock: from where it leapt, and until when that may be undone.
    pub doubt: Option<Span>,
    /// The furthest that the clock had got before a long step back that no leap explained.
    pub reached: i64,
}

const UNKNOWN: i64 = i64::MIN;

#[derive(Clone)]
pub struct Timeline {
    clock: i64,
    stamp: i64,
    /// When the calendar next has work, once that has been worked out.
    agenda: Cell<i64>,
    guard: Option<Box<Guard>>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { clock: 0, stamp: 0, agenda: Cell::new(UNKNOWN), guard: None }
    }
}

impl Timeline {
    /// The time of the last change. The calendar has been followed up to here.
    #[inline(always)]
    pub fn clock(&self) -> i64 {
        self.clock
    }

    /// The last tie time given out.
    pub fn stamp(&self) -> i64 {
        self.stamp
    }

    #[inline(always)]
    pub fn guard(&self) -> Guard {
        self.guard.as_deref().copied().unwrap_or_default()
    }

    /// The board's time. It waits for a clock that has stepped back, so that nothing reopens.
    #[inline(always)]
    pub fn time(&self, now: i64) -> i64 {
        if self.is_far_ahead_of(now) { now } else { now.max(self.clock) }
    }

    /// Too far to wait: one of the two times is a mistake.
    #[inline(always)]
    pub fn is_far_ahead_of(&self, now: i64) -> bool {
        self.clock - now > DAY
    }

    /// The board's time, and the tie time that the next must come after.
    #[inline(always)]
    pub fn time_and_stamp(&self, clock: Clock) -> (i64, i64) {
        let time = self.time(clock.now);
        // A tie time far ahead came from a wrong clock, and must not drag later ones along.
        let credible = |stamp: i64| if stamp - time > HOUR { 0 } else { stamp };
        (time, credible(clock.stamp).max(credible(self.stamp)))
    }

    #[inline(always)]
    pub fn set_clock(&mut self, time: i64, stamp: i64) {
        if time < self.clock || self.agenda.get() <= time {
            self.forget_agenda();
        }
        (self.clock, self.stamp) = (time, stamp);
    }

    pub fn set_guard(&mut self, guard: Guard) {
        self.guard = (guard != Guard::default()).then(|| Box::new(guard));
        self.forget_agenda();
    }

    #[inline(always)]
    pub fn agenda(&self, draw_up: impl FnOnce() -> i64) -> i64 {
        if self.agenda.get() == UNKNOWN {
            self.agenda.set(draw_up());
        }
        self.agenda.get()
    }

    /// After any change to what the agenda was drawn up from.
    pub fn forget_agenda(&mut self) {
        self.agenda.set(UNKNOWN);
    }
}
