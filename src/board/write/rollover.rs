//! What the passing of time does to a board.
//!
//! A clock can be wrong, and history cannot be made again. So for a day after the clock leaps, the
//! board is in *doubt*: it answers by the new time but frees nothing, and parks the periods that it
//! ends. If the clock then comes back, everything is put back as it was.

use super::Editor;
use super::removal::TIMER_LAG;
use crate::board::effect::Label;
use crate::board::resolve::MAX_AHEAD;
use crate::board::{Board, Effect, Guard, OpenId, Series, ViewId};
use crate::calendar::{DAY, HOUR, Period, Span};

/// A shorter gap is taken for downtime.
const LEAP: i64 = 60 * DAY;
const DOUBT: i64 = DAY + HOUR;

impl Editor<'_> {
    /// Follows the calendar up to now, and does a share of what the timer is late with. This comes before any other change.
    #[inline(always)]
    pub fn catch_up(&mut self) {
        if self.board.timeline.is_far_ahead_of(self.now) {
            self.rewind();
            self.roll_over();
        } else if self.board.agenda() <= self.time {
            self.roll_over();
            self.log.summary.changed = true;
        }
        self.log.summary.rolled_over = std::mem::take(&mut self.log.summary.changed);
        self.share_expiry();
        if self.is_late_to_forget() {
            self.forget_old();
        }
    }

    #[inline(always)]
    fn is_late_to_forget(&self) -> bool {
        self.board.members.maps().any(|map| self.board.map_due(map).is_some_and(|due| due <= self.time - TIMER_LAG))
    }

    /// Lets go of what the expiring maps no longer need.
    #[inline(never)]
    pub fn forget_old(&mut self) {
        let due = self.board.members.maps().filter(|&map| self.board.map_due(map).is_some_and(|due| due <= self.time));
        for topic in due.map(|map| map.0).collect::<Vec<_>>() {
            self.commit(Effect::Forget { topic, through: self.time - self.board.grace(topic) });
        }
    }

    pub(super) fn roll_over(&mut self) {
        let (clock, time, guard) = (self.board.timeline.clock(), self.time, self.board.timeline.guard());
        if time - clock > LEAP && self.board.agenda() < time - DAY {
            let followed_to = self.board.followed_to(time);
            let from = guard.doubt.map_or(followed_to, |doubt| doubt.from.min(followed_to));
            self.commit(Effect::Guard { guard: Guard { doubt: Some(Span { from, to: time + DOUBT }), ..guard } });
        } else if guard.doubt.is_some_and(|doubt| doubt.to <= time) {
            self.commit(Effect::Guard { guard: Guard { doubt: None, ..guard } });
        }
        let settings = self.board.settings.clone();
        self.set_aside_misdated();
        settings.autosnaps.iter().for_each(|series| self.take_autosnaps(series));
        let mut ended = self.open_periods();
        ended.retain(|&(_, span, parked)| parked || self.board.is_over(span.to, time));
        for &(period, span, parked) in &ended {
            let series = settings.period(period.unit).expect("a period that the board has");
            self.end_period(series, period, span, parked);
        }
        if self.board.timeline.guard().doubt.is_none() {
            if !ended.is_empty() {
                self.commit(Effect::Close { periods: ended.iter().map(|ended| ended.0).collect() });
            }
            self.drop_old();
        }
        self.commit_clock();
    }

    fn open_periods(&self) -> Vec<(Period, Span, bool)> {
        self.board
            .views
            .open()
            .iter()
            .filter_map(|open| Some((open.id.period()?, open.span(), open.is_parked())))
            .collect()
    }

    fn has_rows(&self, view: &ViewId) -> bool {
        self.board.views.writable(view).is_some_and(|open| open.ranking.rows().total() > 0)
    }

    fn take_autosnaps(&mut self, series: &Series) {
        if !self.has_rows(&ViewId::All) {
            return;
        }
        for period in self.board.pending_autosnaps(series, self.time) {
            let (span, target) = (self.board.span(period), ViewId::Auto(period));
            // One that exists was taken before a clock that had been set back came forward again.
            if span.from < span.to && !self.board.views.frozen().contains_key(&target) {
                self.freeze(ViewId::All, target, span.into(), span.to, series.top);
            }
        }
    }

    fn end_period(&mut self, series: &Series, period: Period, span: Span, parked: bool) {
        let (id, end) = (ViewId::Period(period), span.to + self.board.settings.late_micros());
        if self.has_rows(&id) && period >= self.board.oldest_kept(series, self.time) {
            self.freeze(id.clone(), id, span.into(), end.max(self.board.timeline.clock()), series.top);
        }
        if self.board.timeline.guard().doubt.is_some() && !parked {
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
        let views = self.board.views.frozen().iter().filter(|(id, view)| wanted(self.board, id, &view.label()));
        views.map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn drop_frozen(&mut self, unwanted: impl Fn(&Board, &ViewId, &Label) -> bool) {
        self.find_frozen(unwanted).into_iter().for_each(|view| self.commit(Effect::Drop { view }));
    }

    /// A free snapshot name for a view that a wrong clock dated.
    fn misdated(&mut self, view: &ViewId) -> ViewId {
        let mut name = [b"misdated:", &view.name()[..]].concat();
        if self.board.views.frozen().contains_key(&ViewId::Named(name.clone())) {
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
            ViewId::All | ViewId::Window(_) | ViewId::Named(_) => false,
        }));
    }

    /// Follows a clock that has gone back too far to wait for.
    fn rewind(&mut self) {
        let (time, clock, Guard { sealed, doubt, reached }) =
            (self.time, self.board.timeline.clock(), self.board.timeline.guard());
        // Without a leap to explain it, this step may itself be the mistake, so later views stay.
        let is_undo = doubt.is_some_and(|doubt| time > doubt.from - DAY);
        self.commit(Effect::Rewind);
        let guard = Guard {
            sealed: if sealed <= time { sealed } else { time - self.board.settings.late_micros() },
            doubt: doubt.filter(|_| !is_undo).map(|doubt| Span { to: time + DOUBT, ..doubt }),
            reached: if is_undo { reached } else { reached.max(clock) },
        };
        self.commit(Effect::Guard { guard });
        self.commit_clock();
        for (period, span, parked) in self.open_periods() {
            let id = ViewId::Period(period);
            if parked && !(self.board.is_over(span.to, time) && self.board.views.frozen().contains_key(&id)) {
                self.commit(Effect::Drop { view: id.clone() });
                self.commit(Effect::Park { period, parked: false });
            }
            if is_undo && span.from > time + MAX_AHEAD {
                if self.has_rows(&id) {
                    let target = self.misdated(&id);
                    self.freeze(id, target, span.into(), time, None);
                }
                self.commit(Effect::Clear { view: OpenId::Period(period) });
            }
        }
        if is_undo {
            self.close_windows(|_, open| open.sums().is_some_and(|sums| sums.reach.newest.from > time));
            self.drop_frozen(|_, id, label| matches!(id, ViewId::Auto(_)) && label.to > time);
            self.rename_misdated(
                self.find_frozen(|_, id, label| matches!(id, ViewId::Period(_)) && label.from > Some(time)),
            );
        }
    }
}
