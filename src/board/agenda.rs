//! When the passing of time next gives the primary something to decide.

use super::Board;
use super::members::{ExpiringMap, Topic};
use super::views::OpenView;
use crate::calendar::HOUR;

impl Board {
    /// When the calendar next has work. Every boundary counts, as it changes what `day` means.
    #[inline(always)]
    pub(super) fn agenda(&self) -> i64 {
        self.timeline.agenda(|| self.draw_up_agenda())
    }

    #[inline(never)]
    fn draw_up_agenda(&self) -> i64 {
        let (clock, doubt) = (self.timeline.clock(), self.timeline.guard().doubt);
        let units = self.settings.periods.iter().chain(&self.settings.autosnaps).map(|series| series.unit);
        let units = units.chain(self.settings.windows.iter().map(|window| window.unit));
        let boundaries = units.map(|unit| self.period_at(unit, clock).1.to);
        let periods = self.views.open().iter().filter(|open| open.id.period().is_some() && !open.is_parked());
        let ends = periods.map(|open| open.span().to + self.settings.late_micros());
        let expiries = self.views.frozen().values().filter_map(|view| view.label().expires);
        // Those already past are kept on purpose, until the doubt ends.
        let expiries = expiries.filter(|&expires| doubt.is_none() || expires > clock);
        boundaries.chain(ends).chain(expiries).chain(doubt.map(|doubt| doubt.to)).min().unwrap_or(i64::MAX)
    }

    /// Up to when the calendar has been followed. A clock that was set back and now jumps forward
    /// again goes on from where it had been, as the time between has already passed once.
    pub(super) fn followed_to(&self, time: i64) -> i64 {
        let (clock, reached) = (self.timeline.clock(), self.timeline.guard().reached);
        let is_return = clock < reached && reached - HOUR <= time && self.agenda() < time - HOUR;
        if is_return { reached.min(time) } else { clock }
    }

    /// How long an entry is needed after its own end. An allowance ends with its unit, whose late
    /// writes still draw on it, however `LATE` has changed since.
    #[inline(always)]
    pub(super) fn grace(&self, topic: Topic) -> i64 {
        if topic == Topic::Allowance { self.settings.late_micros() } else { 0 }
    }

    /// When an expiring map should next forget some entries.
    #[inline(always)]
    pub(super) fn map_due(&self, (topic, map): (Topic, &ExpiringMap)) -> Option<i64> {
        Some(map.due()? + self.grace(topic))
    }

    /// A window also slides back, after a clock that has.
    fn slide_due(&self, window: &OpenView) -> i64 {
        let newest = window.sums().filter(|_| window.slide().is_none()).map(|sums| sums.reach.newest);
        newest.filter(|newest| newest.from <= self.timeline.clock()).map_or(0, |newest| newest.to)
    }

    /// When the primary next has something to decide, with no client's help.
    #[inline(always)]
    pub fn due(&self, now: i64) -> Option<i64> {
        let due = self.agenda().min(self.members.deadlines().first().unwrap_or(i64::MAX));
        let due = if self.changes.target().is_some() { 0 } else { due };
        let due = self.views.windows().map(|(_, open)| self.slide_due(open)).fold(due, i64::min);
        let due = self.members.maps().filter_map(|map| self.map_due(map)).fold(due, i64::min);
        (due < i64::MAX).then(|| if self.timeline.is_far_ahead_of(now) { now } else { due })
    }
}
