//! Which views a write goes to.

use arrayvec::ArrayVec;

use super::{Editor, Rules};
use crate::board::apply::MAX_VIEWS;
use crate::board::resolve::MAX_AHEAD;
use crate::board::{Error, OpenId, Quoted, Result, ViewId, ViewName, fail, limits};
use crate::calendar::{Period, Window, print_instant};

#[derive(Default)]
pub struct Route {
    pub(super) views: ArrayVec<OpenId, MAX_VIEWS>,
    /// The frozen periods that the write's time falls in, shortest first.
    pub missed: Vec<Period>,
    /// The frozen views that it amends.
    pub(super) frozen: Vec<ViewId>,
    /// Conditions and the reply refer to the first of those, and otherwise to the first open view.
    pub(super) is_led_by_frozen: bool,
    /// It names a frozen view, and leaves the live member alone.
    pub(super) is_correction: bool,
    pub(super) at: Option<i64>,
    /// The windows are the last of `views`. This has the ordinal of the unit that the write falls in, for each.
    pub(super) units: ArrayVec<i32, { limits::WINDOWS }>,
}

impl Route {
    /// The view that conditions and the reply refer to, unless that is frozen.
    #[inline(always)]
    pub(super) fn lead(&self) -> Option<OpenId> {
        self.views.first().copied().filter(|_| !self.is_led_by_frozen)
    }

    /// Each window that it goes to, and the unit there.
    #[inline(always)]
    pub(super) fn windows(&self) -> impl Iterator<Item = (Window, i32)> {
        let views = &self.views[self.views.len() - self.units.len()..];
        views.iter().filter_map(|view| view.window()).zip(self.units.iter().copied())
    }
}

impl Editor<'_> {
    /// Fills in an empty route, which is too large to return quickly.
    #[inline(always)]
    pub fn route(&self, view: &ViewName, at: Option<i64>, rules: &Rules, route: &mut Route) -> Result<()> {
        route.at = at;
        if let Some(at) = at.filter(|at| at - self.time > MAX_AHEAD) {
            fail!("AT {} is over an hour ahead of the server's clock", print_instant(at));
        }
        if !matches!(view, ViewName::Default) {
            if rules.amend
                && let Some(frozen) = self.frozen_id(view)?
            {
                Self::refuse_live_options(rules)?;
                (route.frozen, route.is_led_by_frozen, route.is_correction) = (vec![frozen], true, true);
                return Ok(());
            }
            match self.open_id(view)? {
                OpenId::Window(window) => self.add_window(route, window),
                view => route.views.push(view),
            }
            return if route.views.is_empty() { Err(self.no_view(route)) } else { Ok(()) };
        }
        if self.board.settings.has_all {
            route.views.push(OpenId::All);
        }
        for series in &self.board.settings.periods {
            let (period, span) = self.board.period_at(series.unit, at.unwrap_or(self.time));
            if self.board.is_over(span.to, self.time) {
                self.add_frozen(route, period, rules.amend)
            } else {
                route.views.push(OpenId::Period(period))
            }
        }
        self.board.settings.windows.iter().for_each(|&window| self.add_window(route, window));
        if route.views.is_empty() && route.frozen.is_empty() { Err(self.no_view(route)) } else { Ok(()) }
    }

    #[cfg(test)]
    pub fn default_route(&self) -> Route {
        let mut route = Route::default();
        self.route(&ViewName::Default, None, &Rules::default(), &mut route).map(|()| route).unwrap()
    }

    #[inline(never)]
    fn add_frozen(&self, route: &mut Route, period: Period, amend: bool) {
        let view = ViewId::Period(period);
        if amend && self.board.view_of(&view, self.time).is_ok() && self.can_be_stored(&view) && !self.is_cut(&view) {
            route.is_led_by_frozen |= route.views.is_empty();
            route.frozen.push(view);
        } else {
            route.missed.push(period);
        }
    }

    /// Unless the write is too old for it.
    #[inline(never)]
    fn add_window(&self, route: &mut Route, window: Window) {
        let reach = self.board.reach_at(window, self.time);
        let at = route.at.filter(|&at| !reach.newest.contains(at));
        let unit = at.map_or(reach.last, |at| self.board.period_at(window.unit, at).0.ordinal);
        if unit >= reach.first {
            route.views.push(OpenId::Window(window));
            route.units.push(unit);
        }
    }

    #[cold]
    fn no_view(&self, route: &Route) -> Error {
        match route.missed.first() {
            Some(period) => Error::new(format_args!(
                "AT falls in '{}', which is frozen, and in no open view; LATE keeps periods open longer",
                period.name()
            )),
            None => Error::new("AT is older than the ROLLING window, and so falls in no open view"),
        }
    }

    /// The view of this name, which must be open.
    pub(super) fn open_id(&self, name: &ViewName) -> Result<OpenId> {
        let id = self.board.identify(name, self.now);
        self.board.view_of(&id, self.time)?;
        match id.open_id().filter(|_| self.is_open(&id)) {
            Some(open) => Ok(open),
            None => {
                fail!("view {} is frozen and cannot be changed; a write with AMEND can correct it", Quoted(&id.name()))
            }
        }
    }

    /// Whether the view is `all`, a window, or a period that has not stopped taking writes.
    pub(super) fn is_open(&self, id: &ViewId) -> bool {
        id.open_id().is_some_and(|open| {
            open.period().is_none_or(|period| !self.board.is_over(self.board.span(period).to, self.time))
        })
    }
}
