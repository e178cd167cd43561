//! Which views a write goes to.

use arrayvec::ArrayVec;

use super::Editor;
use crate::board::apply::MAX_VIEWS;
use crate::board::resolve::MAX_AHEAD;
use crate::board::{OpenId, Quoted, Result, ViewId, ViewName, fail};
use crate::calendar::{Period, print_instant};

#[derive(Default)]
pub struct Route {
    /// The first is the one that conditions and the reply refer to.
    pub(super) views: ArrayVec<OpenId, MAX_VIEWS>,
    /// The frozen periods that the write's time falls in, shortest first.
    pub missed: Vec<Period>,
    pub(super) at: Option<i64>,
}

impl Editor<'_> {
    #[inline(always)]
    pub fn route(&self, view: &ViewName, at: Option<i64>) -> Result<Route> {
        let mut route = Route { views: ArrayVec::new(), missed: Vec::new(), at };
        if let Some(at) = at.filter(|at| at - self.time > MAX_AHEAD) {
            fail!("AT {} is over an hour ahead of the server's clock", print_instant(at));
        }
        if !matches!(view, ViewName::Default) {
            route.views.push(self.open_id(view)?);
            return Ok(route);
        }
        if self.board.settings.has_all {
            route.views.push(None);
        }
        for series in &self.board.settings.periods {
            let (period, span) = self.board.period_at(series.unit, at.unwrap_or(self.time));
            if self.board.is_over(span.to, self.time) {
                route.missed.push(period)
            } else {
                route.views.push(Some(period))
            }
        }
        if route.views.is_empty() {
            fail!(
                "AT falls in '{}', which is frozen, and in no open view; LATE keeps periods open longer",
                route.missed[0].name()
            );
        }
        Ok(route)
    }

    /// The view of this name, which must be open.
    pub(super) fn open_id(&self, name: &ViewName) -> Result<OpenId> {
        let id = self.board.identify(name, self.now);
        self.board.view_of(&id, self.time)?;
        match id.open_id().filter(|_| self.is_open(&id)) {
            Some(open) => Ok(open),
            None => fail!("view {} is frozen and cannot be changed", Quoted(&id.name())),
        }
    }

    /// Whether the view is `all`, or a period that has not stopped taking writes.
    pub(super) fn is_open(&self, id: &ViewId) -> bool {
        id.open_id()
            .is_some_and(|open| open.is_none_or(|period| !self.board.is_over(self.board.span(period).to, self.time)))
    }
}
