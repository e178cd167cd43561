//! What the passing of time does to a board.
//!
//! A clock can be wrong, and history cannot be made again. So for a day after the clock leaps, the
//! board is in *doubt*: it answers by the new time but frees nothing, and parks the periods that it
//! ends. If the clock then comes back, everything is put back as it was.

use super::Editor;
use crate::board::effect::Label;
use crate::board::ledger::Topic;
use crate::board::resolve::MAX_AHEAD;
use crate::board::{Board, Effect, Series, ViewId};
use crate::calendar::{DAY, HOUR, Period, Span};

/// A shorter gap is taken for downtime.
const LEAP: i64 = 60 * DAY;
const DOUBT: i64 = DAY + HOUR;

fn label(span: Span) -> Label {
    Label { from: Some(span.from), to: span.to, expires: None }
}

impl Board {
    /// When the calendar next has work. Every boundary counts, as it changes what `day` means.
    #[inline(always)]
    pub(super) fn agenda(&self) -> i64 {
        self.agenda.get().unwrap_or_else(|| self.draw_up_agenda())
    }

    #[inline(never)]
    fn draw_up_agenda(&self) -> i64 {
        let series = self.settings.periods.iter().chain(&self.settings.autosnaps);
        let boundaries = series.map(|series| self.period_at(series.unit, self.clock).1.to);
        let periods = self.open.iter().filter(|open| open.id.is_some() && !open.parked);
        let ends = periods.map(|open| open.span.to + self.settings.late_micros());
        let expiries = self.frozen.values().filter_map(|view| view.label.expires);
        // Those already past are kept on purpose, until the doubt ends.
        let expiries = expiries.filter(|&expires| self.doubt.is_none() || expires > self.clock);
        let due =
            boundaries.chain(ends).chain(expiries).chain(self.doubt.map(|doubt| doubt.to)).min().unwrap_or(i64::MAX);
        self.agenda.set(Some(due));
        due
    }

    /// Up to when the calendar has been followed. A clock that was set back and now jumps forward
    /// again goes on from where it had been, as the time between has already passed once.
    pub(in crate::board) fn followed_to(&self, time: i64) -> i64 {
        let is_return = self.clock < self.reached && self.reached - HOUR <= time && self.agenda() < time - HOUR;
        if is_return { self.reached.min(time) } else { self.clock }
    }

    /// How long an entry is needed after its own end. An allowance ends with its unit, whose late
    /// writes still draw on it, however `LATE` has changed since.
    pub(super) fn grace(&self, topic: Topic) -> i64 {
        if topic == Topic::Allowance { self.settings.late_micros() } else { 0 }
    }

    fn ledger_due(&self, topic: Topic) -> Option<i64> {
        Some(self.ledger(topic)?.due()? + self.grace(topic))
    }

    /// When a member or a ledger's entry is first due to go.
    #[inline(never)]
    fn first_expiry(&self) -> i64 {
        let ledgers = Topic::ALL.into_iter().filter_map(|topic| self.ledger_due(topic));
        ledgers.chain(self.first_deadline().map(|first| first.1)).fold(i64::MAX, i64::min)
    }

    /// When the primary next has something to decide, with no client's help.
    #[inline(always)]
    pub fn due(&self, now: i64) -> Option<i64> {
        let mut due = self.agenda();
        if self.deadlines.is_some() || !self.ledgers.is_empty() {
            due = due.min(self.first_expiry());
        }
        (due < i64::MAX).then(|| if self.is_far_ahead_of(now) { now } else { due })
    }
}

impl Editor<'_> {
    /// Follows the calendar up to now. This comes before any other change.
    #[inline(always)]
    pub fn catch_up(&mut self) {
        if self.board.is_far_ahead_of(self.now) {
            self.rewind();
            self.turn();
        } else if self.board.agenda() <= self.time {
            self.turn();
            self.changed = true;
        }
    }

    /// Lets go of what the ledgers no longer need.
    pub fn forget_old(&mut self) {
        for topic in Topic::ALL {
            if self.board.ledger_due(topic).is_some_and(|due| due <= self.time) {
                self.commit(Effect::Forget { topic, through: self.time - self.board.grace(topic) });
            }
        }
    }

    pub(super) fn turn(&mut self) {
        let (clock, time, sealed, reached) = (self.board.clock, self.time, self.board.sealed, self.board.reached);
        if time - clock > LEAP && self.board.agenda() < time - DAY {
            let followed_to = self.board.followed_to(time);
            let from = self.board.doubt.map_or(followed_to, |doubt| doubt.from.min(followed_to));
            self.commit(Effect::Guard { sealed, doubt: Some(Span { from, to: time + DOUBT }), reached });
        } else if self.board.doubt.is_some_and(|doubt| doubt.to <= time) {
            self.commit(Effect::Guard { sealed, doubt: None, reached });
        }
        let settings = self.board.settings.clone();
        self.set_aside_misdated();
        settings.autosnaps.iter().for_each(|series| self.take_autosnaps(series));
        for (period, span, parked) in self.open_periods() {
            let series = settings.period(period.unit).expect("a period that the board has");
            self.end_period(series, period, span, parked);
        }
        if self.board.doubt.is_none() {
            self.drop_old();
        }
        self.commit_clock();
    }

    fn open_periods(&self) -> Vec<(Period, Span, bool)> {
        self.board.open.iter().filter_map(|open| Some((open.id?, open.span, open.parked))).collect()
    }

    fn has_rows(&self, view: &ViewId) -> bool {
        self.board.writable(view).is_some_and(|open| open.ranking.rows().total() > 0)
    }

    fn take_autosnaps(&mut self, series: &Series) {
        if !self.has_rows(&ViewId::All) {
            return;
        }
        for period in self.board.pending_autosnaps(series, self.time) {
            let (span, target) = (self.board.span(period), ViewId::Auto(period));
            // One that exists was taken before a clock that had been set back came forward again.
            if span.from < span.to && !self.board.frozen.contains_key(&target) {
                self.freeze(ViewId::All, target, label(span), span.to, series.top);
            }
        }
    }

    fn end_period(&mut self, series: &Series, period: Period, span: Span, parked: bool) {
        let (id, end) = (ViewId::Period(period), span.to + self.board.settings.late_micros());
        if !parked && !self.board.is_over(span.to, self.time) {
            return;
        }
        if self.has_rows(&id) && period >= self.board.oldest_kept(series, self.time) {
            self.freeze(id.clone(), id, label(span), end.max(self.board.clock), series.top);
        }
        if self.board.doubt.is_none() {
            self.commit(Effect::Clear { view: Some(period) });
        } else if !parked {
            self.commit(Effect::Park { period, parked: true });
        }
    }

    /// Drops the frozen views that are no longer kept, and expired snapshots.
    fn drop_old(&mut self) {
        let (settings, time) = (self.board.settings.clone(), self.time);
        let oldest =
            |list: &[Series]| list.iter().map(|series| self.board.oldest_kept(series, time)).collect::<Vec<_>>();
        let (periods, autosnaps) = (oldest(&settings.periods), oldest(&settings.autosnaps));
        let is_older = |period: &Period, oldest: &[Period]| {
            oldest.iter().any(|oldest| oldest.unit == period.unit && period < oldest)
        };
        self.drop_frozen(|_, id, label| {
            label.expires.is_some_and(|expires| expires <= time)
                || matches!(id, ViewId::Period(period) if is_older(period, &periods))
                || matches!(id, ViewId::Auto(period) if is_older(period, &autosnaps))
        });
    }

    fn find_frozen(&self, wanted: impl Fn(&Board, &ViewId, &Label) -> bool) -> Vec<ViewId> {
        let views = self.board.frozen.iter().filter(|(id, view)| wanted(self.board, id, &view.label));
        views.map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn drop_frozen(&mut self, unwanted: impl Fn(&Board, &ViewId, &Label) -> bool) {
        self.find_frozen(unwanted).into_iter().for_each(|view| self.commit(Effect::Drop { view }));
    }

    /// A free snapshot name for a view that a wrong clock dated.
    fn misdated(&mut self, view: &ViewId) -> ViewId {
        let mut name = [b"misdated:", &view.name()[..]].concat();
        if self.board.frozen.contains_key(&ViewId::Named(name.clone())) {
            name.extend(format!(":{}", self.next_stamp()).bytes());
        }
        ViewId::Named(name)
    }

    fn rename_misdated(&mut self, views: Vec<ViewId>) {
        for view in views {
            let to = self.misdated(&view);
            self.commit(Effect::Rename { view, to });
        }
    }

    /// Makes way where the clock has reached the dates of a view that was frozen ahead of time.
    fn set_aside_misdated(&mut self) {
        let time = self.time;
        self.rename_misdated(self.find_frozen(|board, id, label| match id {
            ViewId::Period(_) => label.from <= Some(time) && !board.is_over(label.to, time),
            ViewId::Auto(_) => label.from <= Some(time) && time < label.to,
            ViewId::All | ViewId::Named(_) => false,
        }));
    }

    /// Follows a clock that has gone back too far to wait for.
    fn rewind(&mut self) {
        let time = self.time;
        // Without a leap to explain it, this step may itself be the mistake, so later views stay.
        let is_undo = self.board.doubt.is_some_and(|doubt| time > doubt.from - DAY);
        let Board { sealed, reached, clock, doubt, .. } = *self.board;
        self.commit(Effect::Rewind);
        self.commit(Effect::Guard {
            sealed: if sealed <= time { sealed } else { time - self.board.settings.late_micros() },
            doubt: doubt.filter(|_| !is_undo).map(|doubt| Span { to: time + DOUBT, ..doubt }),
            reached: if is_undo { reached } else { reached.max(clock) },
        });
        self.commit_clock();
        for (period, span, parked) in self.open_periods() {
            let id = ViewId::Period(period);
            if parked && !(self.board.is_over(span.to, time) && self.board.frozen.contains_key(&id)) {
                self.commit(Effect::Drop { view: id.clone() });
                self.commit(Effect::Park { period, parked: false });
            }
            if is_undo && span.from > time + MAX_AHEAD {
                if self.has_rows(&id) {
                    let target = self.misdated(&id);
                    self.freeze(id, target, label(span), time, None);
                }
                self.commit(Effect::Clear { view: Some(period) });
            }
        }
        if is_undo {
            self.drop_frozen(|_, id, label| matches!(id, ViewId::Auto(_)) && label.to > time);
            self.rename_misdated(
                self.find_frozen(|_, id, label| matches!(id, ViewId::Period(_)) && label.from > Some(time)),
            );
        }
    }
}
