//! Changing a board's settings and its formula, and leading its long changes.

use std::sync::Arc;

use super::Editor;
use crate::board::settings::Formula;
use crate::board::views::{OpenId, OpenView};
use crate::board::{Definition, Effect, Guard, Result, Settings, ViewId, fail};

impl Editor<'_> {
    /// New weights and totals come later, by a rebuild. All else changes now.
    pub fn alter(&mut self, wanted: &Arc<Settings>) -> Result<()> {
        let (old, mut target) = (self.board.settings.formula(), wanted.formula());
        let meanwhile = Formula { totals: old.totals & target.totals, ..old.clone() };
        let new = Settings::new(wanted.with_formula(&meanwhile)?)?;
        if let Some(pending) = self.board.changes.target() {
            Settings::new(new.with_formula(pending)?)?;
        }
        if target.weights != old.weights {
            target.is_changed = true;
            if !wanted.schema.total_holds(self.board.changes.peaks()) {
                fail!("with these weights a total could overflow 64 bits, judging by the largest value of each field");
            }
        }
        if !Definition::eq(&new, &self.board.settings) {
            self.alter_now(&new);
        }
        if target != meanwhile {
            self.commit(Effect::Target { formula: target });
        }
        Ok(())
    }

    fn alter_now(&mut self, new: &Settings) {
        let old = self.board.settings.clone();
        if new.late > old.late {
            let guard = self.board.timeline.guard();
            self.commit(Effect::Guard {
                guard: Guard { sealed: guard.sealed.max(self.time - old.late_micros()), ..guard },
            });
        }
        self.close_windows(|window, _| !new.windows.contains(&window));
        // Periods that a shorter LATE ends are frozen as they are, not cut first.
        let still_open = |open: &&OpenView| !open.is_parked() && open.span().to > self.time - new.late_micros();
        let too_long = |open: &&OpenView| (1..open.ranking.len() as u64).contains(&new.max_len);
        let views: Vec<_> =
            self.board.views.open().iter().filter(still_open).filter(too_long).map(|open| open.id).collect();
        views.iter().for_each(|&view| self.report_cut(view, new.max_len));
        // A new AUTOSNAP starts now, not at the last change.
        self.commit_clock();
        self.commit(Effect::Alter { definition: Box::new(Definition::clone(new)) });
        self.cut_at_once(views, new.max_len);
        self.drop_frozen(|_, id, _| matches!(id, ViewId::Auto(period) if new.autosnap(period.unit).is_none()));
        self.roll_over();
    }

    pub(super) fn close_windows(&mut self, unwanted: impl Fn(crate::calendar::Window, &OpenView) -> bool) {
        let windows = self.board.views.windows().filter(|&(window, open)| unwanted(window, open));
        for window in windows.map(|(window, _)| window).collect::<Vec<_>>() {
            self.commit(Effect::Clear { view: OpenId::Window(window) });
        }
    }

    /// Goes on with the long change under way, or begins one that is due, for as long as it `has_time`.
    pub fn advance(&mut self, has_time: impl Fn() -> bool) {
        if !self.board.is_changing() {
            let is_behind = |open: &OpenView| open.sums().is_some_and(|sums| !sums.reach.newest.contains(self.time));
            let behind = self.board.views.windows().find(|(_, open)| is_behind(open));
            match behind.map(|(window, _)| window) {
                Some(window) => self.commit(Effect::Slide { window, reach: self.board.reach_at(window, self.time) }),
                None if self.board.changes.target().is_some() => self.commit(Effect::Rebuild),
                None => return,
            }
        }
        match self.board.advance_to(0, has_time) {
            0 => {
                self.commit(Effect::Commit { at: self.time });
                (self.log.summary.rolled_over, self.log.summary.changed) = (true, false);
            }
            left => self.commit(Effect::Progress { left: left as u64 }),
        }
    }
}
