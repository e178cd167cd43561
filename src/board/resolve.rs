//! Which view a name means at a given time.
//!
//! Reads never change a board, and may come before the primary has turned a period or taken an
//! `AUTOSNAP`. No write can have come in between, so they find those rows where they still are.

use super::Board;
use super::error::{Quoted, Result, fail};
use super::settings::Series;
use super::views::{OpenId, OpenView, RankedRows, Ranking, View, ViewId, ViewName};
use crate::calendar::{HOUR, Period, Reach, Span, Unit, Window};
use crate::score::Schema;

/// How far ahead of the clock a write's time may lie, and so how early a period can open.
pub(super) const MAX_AHEAD: i64 = HOUR;

pub struct ViewSummary<'a> {
    pub name: Vec<u8>,
    pub id: ViewId,
    pub is_open: bool,
    pub from: Option<i64>,
    pub to: Option<i64>,
    pub revision: u64,
    /// `None` for one that is empty.
    pub view: Option<View<'a>>,
}

impl ViewSummary<'_> {
    /// The ranked rows now, and before any cut.
    pub fn sizes(&self) -> (usize, u64) {
        self.view.as_ref().map_or((0, 0), |view| (view.whole().len(), view.total))
    }
}

impl Board {
    /// The period of `unit` that `time` falls in. An open view spares asking the calendar.
    #[inline]
    pub(super) fn period_at(&self, unit: Unit, time: i64) -> (Period, Span) {
        let end =
            self.views.open().partition_point(|open| open.id <= OpenId::Period(Period { unit, ordinal: i32::MAX }));
        let holds = |open: &OpenView| {
            open.id.period().filter(|id| id.unit == unit && open.span().contains(time)).map(|id| (id, open.span()))
        };
        self.views.open()[..end]
            .iter()
            .rev()
            .take(3)
            .find_map(holds)
            .unwrap_or_else(|| self.settings.calendar.period_at(unit, time))
    }

    pub(super) fn span(&self, period: Period) -> Span {
        self.views.get(OpenId::Period(period)).map_or_else(|| self.settings.calendar.span(period), |open| open.span())
    }

    /// Whether a period that ends at `end` has stopped taking writes.
    #[inline]
    pub(super) fn is_over(&self, end: i64, time: i64) -> bool {
        end <= self.timeline.guard().sealed.max(time - self.settings.late_micros())
    }

    /// The oldest period that `series` keeps.
    pub(super) fn oldest_kept(&self, series: &Series, time: i64) -> Period {
        self.settings.calendar.back(self.period_at(series.unit, time).0, series.keep)
    }

    #[inline]
    pub fn identify(&self, name: &ViewName, now: i64) -> ViewId {
        let current = |unit| self.period_at(unit, self.timeline.time(now)).0;
        match *name {
            ViewName::Default if self.settings.has_all => ViewId::All,
            ViewName::Default => match self.settings.periods.first() {
                Some(shortest) => ViewId::Period(current(shortest.unit)),
                None => ViewId::Window(self.settings.windows[0]),
            },
            ViewName::Fixed(ref id) => id.clone(),
            ViewName::Back { auto, unit, count } => {
                let period = self.settings.calendar.back(current(unit), count);
                if auto { ViewId::Auto(period) } else { ViewId::Period(period) }
            }
        }
    }

    /// When the view's fading fields are read.
    pub fn instant_of(&self, view: &ViewId, now: i64) -> i64 {
        match view {
            ViewId::All | ViewId::Window(_) => now,
            ViewId::Period(period) => now.min(self.span(*period).to),
            ViewId::Auto(period) => self.span(*period).to,
            ViewId::Named(_) => {
                self.views.frozen().get(view).map_or(now, |view| view.label().as_of.unwrap_or(view.label().to))
            }
        }
    }

    /// The schema and the rows of `all`, on a board that has it.
    #[inline(always)]
    pub fn all(&self) -> Option<(&Schema, RankedRows<'_>)> {
        self.views
            .get(OpenId::All)
            .map(|open| (open.ranking.schema(), RankedRows::whole(self.members.table(), &open.ranking)))
    }

    /// The view to read, or `None` for one that is empty.
    #[inline]
    pub fn view(&self, name: &ViewName, now: i64) -> Result<Option<View<'_>>> {
        if self.settings.has_all && matches!(name, ViewName::Default) {
            return Ok(Some(View::open(&self.members, &self.views.open()[0].ranking)));
        }
        self.view_of(&self.identify(name, now), self.timeline.time(now))
    }

    pub(super) fn view_of(&self, id: &ViewId, time: i64) -> Result<Option<View<'_>>> {
        match id {
            ViewId::All if self.settings.has_all => Ok(Some(View::open(&self.members, &self.views.open()[0].ranking))),
            ViewId::All => fail!("the board has no view 'all', as it was created with NOALL"),
            ViewId::Period(period) => self.period_view(*period, time),
            ViewId::Auto(period) => self.auto_view(*period, time),
            ViewId::Window(window) if self.settings.windows.contains(window) => Ok(Some(self.open_view(id))),
            ViewId::Window(window) => {
                let (len, unit) = (window.len, window.unit.name().to_uppercase());
                fail!("the board has no view '{}'; RANK.ALTER adds it with ROLLING {len} {unit}", window.name())
            }
            ViewId::Named(name) => match self.stored(id, time) {
                None => fail!("the board has no snapshot {}; RANK.VIEWS lists its views", Quoted(name)),
                view => Ok(view),
            },
        }
    }

    /// Even without rows, an open view knows the board's hidden members.
    fn open_view(&self, id: &ViewId) -> View<'_> {
        self.views.writable(id).map_or_else(
            || View::unwritten(&self.members, Ranking::new(&self.settings)),
            |open| View::open(&self.members, &open.ranking),
        )
    }

    /// That of an open view. One that has not had its first write will get the board's.
    #[inline(always)]
    pub fn schema_of(&self, view: OpenId) -> &Schema {
        self.views.get(view).map_or(&self.settings.schema, |open| open.ranking.schema())
    }

    /// What a window covers at `time`, whether or not it has slid there yet.
    #[inline]
    pub(super) fn reach_at(&self, window: Window, time: i64) -> Reach {
        let known = self.views.get(OpenId::Window(window)).and_then(|open| open.slide().or(Some(open.sums()?.reach)));
        known.filter(|reach| reach.newest.contains(time)).unwrap_or_else(|| window.reach(&self.settings.calendar, time))
    }

    fn stored(&self, id: &ViewId, time: i64) -> Option<View<'_>> {
        let view =
            self.views.frozen().get(id).filter(|view| view.label().expires.is_none_or(|expires| expires > time))?;
        Some(View::frozen(&view.contents().table, &view.contents().ranking, view.total(), None))
    }

    /// An open view as it will be once frozen.
    fn about_to_freeze<'a>(&'a self, open: &'a OpenView, series: &Series) -> View<'a> {
        View::frozen(self.members.table(), &open.ranking, open.ranking.len() as u64, series.top)
    }

    fn period_view(&self, period: Period, time: i64) -> Result<Option<View<'_>>> {
        let Some(series) = self.settings.period(period.unit) else {
            let unit = period.unit.name();
            fail!("the board has no {unit} views; RANK.ALTER adds them with PERIOD {}", unit.to_uppercase());
        };
        let (id, span) = (ViewId::Period(period), self.span(period));
        let open = self.views.writable(&id);
        if span.from > time + if open.is_some() { MAX_AHEAD } else { 0 } {
            fail!("view '{}' has not begun", period.name());
        }
        if !self.is_over(span.to, time) {
            return Ok(Some(self.open_view(&id)));
        }
        if period < self.oldest_kept(series, time) {
            fail!("that {} is no longer kept: the board has KEEP {}", period.unit.name(), series.keep);
        }
        Ok(open.map(|open| self.about_to_freeze(open, series)).or_else(|| self.stored(&id, time)))
    }

    fn auto_view(&self, period: Period, time: i64) -> Result<Option<View<'_>>> {
        let unit = period.unit.name();
        let Some(series) = self.settings.autosnap(period.unit) else {
            fail!("the board has no all:{unit} views; RANK.ALTER adds them with AUTOSNAP {}", unit.to_uppercase());
        };
        let span = self.settings.calendar.span(period);
        if span.to > time {
            fail!("view 'all:{}' is taken when that {unit} ends; the latest is all:{unit}:-1", period.name());
        }
        if period < self.oldest_kept(series, time) {
            fail!("that all:{unit} view is no longer kept: the board has KEEP {}", series.keep);
        }
        let is_pending = span.to > self.followed_to(time) && span.from < span.to;
        Ok(if is_pending {
            Some(self.about_to_freeze(&self.views.open()[0], series))
        } else {
            self.stored(&ViewId::Auto(period), time)
        })
    }

    /// The periods of an `AUTOSNAP` that have ended since the last change, and are kept.
    pub(super) fn pending_autosnaps(&self, series: &Series, time: i64) -> impl Iterator<Item = Period> + use<> {
        let first = self.period_at(series.unit, self.followed_to(time)).0.max(self.oldest_kept(series, time));
        let count = self.period_at(series.unit, time).0.ordinal - first.ordinal;
        (0..count).map(move |step| first.plus(step))
    }

    pub fn summary(&self, name: &ViewName, now: i64) -> Result<ViewSummary<'_>> {
        self.summarise(&self.identify(name, now), self.timeline.time(now))
    }

    fn summarise(&self, id: &ViewId, time: i64) -> Result<ViewSummary<'_>> {
        let view = self.view_of(id, time)?;
        let (is_open, from, to) = match id {
            ViewId::All => (true, None, None),
            ViewId::Window(window) => {
                let span =
                    self.views.writable(id).map_or_else(|| self.reach_at(*window, time).span(), |open| open.span());
                (true, Some(span.from), Some(span.to))
            }
            ViewId::Named(_) => (false, None, Some(self.views.frozen()[id].label().to)),
            ViewId::Period(period) | ViewId::Auto(period) => {
                let span = self.span(*period);
                (id.open_id().is_some() && !self.is_over(span.to, time), Some(span.from), Some(span.to))
            }
        };
        let revision = self.views.frozen().get(id).filter(|_| !is_open).map_or(0, |view| view.revision());
        Ok(ViewSummary { name: id.name(), id: id.clone(), is_open, from, to, revision, view })
    }

    /// `all`, the current periods, the windows, the named snapshots and whatever else has rows, sorted by name.
    pub fn views(&self, now: i64) -> Vec<ViewSummary<'_>> {
        let time = self.timeline.time(now);
        let current = |series: &Series| ViewId::Period(self.period_at(series.unit, time).0);
        let windows = self.settings.windows.iter().copied().map(ViewId::Window);
        let always: Vec<_> = self.settings.periods.iter().map(current).chain(windows).chain([ViewId::All]).collect();
        let mut ids = always.clone();
        ids.extend(self.views.open().iter().map(|open| ViewId::from(open.id)));
        ids.extend(self.views.frozen().keys().cloned());
        ids.extend(
            self.settings.autosnaps.iter().flat_map(|series| self.pending_autosnaps(series, time)).map(ViewId::Auto),
        );
        ids.sort();
        ids.dedup();
        let summary = |id: ViewId| {
            let summary = self.summarise(&id, time).ok()?;
            (matches!(id, ViewId::Named(_))
                || always.contains(&id)
                || summary.view.as_ref().is_some_and(View::has_rows))
            .then_some(summary)
        };
        let mut views: Vec<_> = ids.into_iter().filter_map(summary).collect();
        views.sort_by(|a, b| a.name.cmp(&b.name));
        views
    }
}
