//! The effects on formulas and windows, and the steps of long changes.

use super::checks::{check_count, check_times};
use super::views::release;
use crate::board::Board;
use crate::board::effect::{Effect, Scores};
use crate::board::error::Result;
use crate::board::settings::{Definition, Formula, Settings};
use crate::board::views::{OpenId, OpenView, Ranking, ViewId};
use crate::calendar::{Reach, Window};
use crate::index::{Checked, Id, discard, ensure};

pub(super) fn apply(board: &mut Board, effect: &Effect) -> Result<()> {
    let is_idle = !board.is_changing();
    match effect {
        Effect::Alter { definition } => alter(board, definition)?,
        Effect::Formula { view, formula } => set_formula(board, view, formula)?,
        &Effect::OpenWindow { window, reach } => {
            ensure(board.settings.windows.contains(&window), "a window is unknown")?;
            check_reach(reach)?;
            open(board, OpenView::window(OpenId::Window(window), reach, Ranking::new(&board.settings)))?;
        }
        Effect::Target { formula } => {
            ensure(board.changes.target().is_none(), "a board gets two formulas at once")?;
            Settings::new(board.settings.with_formula(formula)?)?;
            board.changes.set_target(formula.clone());
        }
        Effect::Rebuild => {
            let target = board.changes.target().filter(|_| is_idle).ok_or("a rebuild cannot begin")?;
            let empty = Ranking::with_formula(&board.settings, target)?;
            board.views.open_mut().iter_mut().for_each(|open| open.begin_rebuild(empty.blank()));
            board.changes.begin_rebuild();
        }
        &Effect::Slide { window, reach } => {
            let index = board.require_open(OpenId::Window(window))?;
            ensure(is_idle, "a slide cannot begin")?;
            check_reach(reach)?;
            board.views.open_mut()[index].begin_slide(reach);
        }
        Effect::Progress { .. } | Effect::Commit { .. } if is_idle => return Err("no change is under way".into()),
        &Effect::Progress { left } => {
            board.advance_to(left.try_into().unwrap_or(usize::MAX), || true);
            board.changes.set_left(left);
        }
        &Effect::Commit { at } => commit(board, at)?,
        _ => unreachable!("`Board::apply` takes the other effects"),
    }
    Ok(())
}

fn check_reach(reach: Reach) -> Checked {
    check_times([reach.from, reach.newest.from, reach.newest.to])
}

impl Board {
    /// The window that is sliding, and where to.
    pub(in crate::board) fn slide(&self) -> Option<(Window, Reach)> {
        self.views.windows().find_map(|(window, open)| Some((window, open.slide()?)))
    }

    /// Whether any view has a shadow.
    pub(in crate::board) fn is_changing(&self) -> bool {
        self.changes.rebuild().is_some() || self.slide().is_some()
    }

    /// Works on the shadows until no more than `goal` members are left to visit, or there is no more time.
    /// Returns how many are.
    pub(in crate::board) fn advance_to(&mut self, goal: usize, has_time: impl Fn() -> bool) -> usize {
        let mut left: usize = self.views.open().iter().map(OpenView::left).sum();
        for open in self.views.open_mut() {
            while left > goal && open.left() > 0 {
                left -= open.left();
                open.step(self.members.table());
                left += open.left();
                if !has_time() {
                    return left;
                }
            }
        }
        left
    }

    /// For a member that has a row in the window at `index`.
    pub(in crate::board) fn set_sums(&mut self, index: usize, unit: i32, id: Id, values: &[i64]) {
        self.views.open_mut()[index].set_sums(self.members.table(), unit, id, values);
    }
}

/// A view that opens during a rebuild joins it.
pub(super) fn open(board: &mut Board, mut view: OpenView) -> Checked {
    if let Some(target) = board.changes.rebuild() {
        view.begin_rebuild(Ranking::with_formula(&board.settings, target)?);
    }
    board.views.insert(view)
}

pub(super) fn sums(board: &mut Board, member: &[u8], window: Window, unit: i32, scores: &Scores) -> Checked {
    let index = board.require_open(OpenId::Window(window))?;
    check_count(scores, 1)?;
    let values = &scores.numbers[..scores.fields];
    let fits = values.iter().all(|value| value.unsigned_abs() <= window.sum_limit());
    ensure(fits && values.len() == board.settings.fields.len(), "a sum does not fit its window")?;
    let id = board.members.names().find(member).filter(|&id| board.views.open()[index].ranking.holds(id));
    board.set_sums(index, unit, id.ok_or("sums come before their row")?, values);
    Ok(())
}

fn alter(board: &mut Board, definition: &Definition) -> Result<()> {
    ensure(board.settings.can_become(definition), "a fixed setting changes")?;
    ensure(board.views.windows().all(|(window, _)| definition.windows.contains(&window)), "an open window goes")?;
    let settings = Settings::new(definition.clone())?;
    if let Some(target) = board.changes.target() {
        ensure(definition.totals == board.settings.totals, "totals change during a rebuild")?;
        Settings::new(definition.with_formula(target)?)?;
    }
    if definition.totals != board.settings.totals {
        board.views.open_mut().iter_mut().for_each(|open| open.retain_totals(definition.totals));
    }
    board.settings = settings;
    Ok(())
}

fn set_formula(board: &mut Board, view: &ViewId, formula: &Formula) -> Checked {
    let empty = Ranking::with_formula(&board.settings, formula)?;
    // As a save has it, a period that is both parked and frozen gets its open formula before its frozen view exists.
    if let Some(frozen) = board.views.frozen_mut(view) {
        frozen.set_formula(empty);
        return Ok(());
    }
    let ViewId::Period(period) = *view else { return Err("a formula has no view") };
    let index = board.require_open(OpenId::Period(period))?;
    let open = &mut board.views.open_mut()[index];
    ensure(open.ranking.rows().total() == 0, "an open view with rows gets a formula")?;
    open.ranking = empty;
    Ok(())
}

fn commit(board: &mut Board, at: i64) -> Result<()> {
    let is_slide = board.changes.rebuild().is_none();
    if let Some(target) = board.changes.rebuild() {
        board.settings = Settings::new(board.settings.with_formula(target)?)?;
    }
    let mut left_behind = Vec::new();
    for open in board.views.open_mut() {
        let has_ended = matches!(open.id, OpenId::Period(_)) && open.span().to <= at;
        if has_ended && open.ranking.rows().total() > 0 {
            open.drop_shadow();
        } else if let Some(old) = open.adopt_shadow(board.members.table()) {
            match is_slide && old.rows().total() > open.ranking.rows().total() {
                true => left_behind.push(old),
                false => discard(usize::MAX, old),
            }
        }
    }
    board.changes.end();
    if !left_behind.is_empty() {
        release(board, left_behind);
    }
    Ok(())
}
