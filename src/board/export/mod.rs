//! A board told as the effects that would rebuild it.

mod base;
mod difference;
mod digest;
mod padding;

use std::borrow::Cow;
use std::cmp::Reverse;

use base::{Base, Bases};
pub use digest::digest;
use padding::Padding;

use super::Board;
use super::effect::{Effect, Journal, Scores};
use super::members::{MemberTable, Members};
use super::settings::{Definition, limits};
use super::timeline::Guard;
use super::views::{Frozen, OpenView, STEP_ROWS, ViewId};
use crate::index::freeing_in_place;

/// An effect ends at so many rows, which fill about ten leaves, or so many bytes.
const BATCH_ROWS: usize = 960;
const BATCH_BYTES: usize = 64 << 10;

/// A frozen view is told as changes to a view like it, and so will share memory with it again.
pub fn export(board: &Board, journal: &mut dyn Journal) {
    // Saving runs in a forked child.
    freeing_in_place(|| {
        export_start(board, journal);
        let mut padding = Padding::default();
        let board = settled(board, |rows| padding.after_reading(rows, journal));
        export_details(&board.members, journal);
        for open in board.views.open() {
            export_open(&board, open, journal);
            export_rows(open, board.members.table(), journal);
            export_pinned(open, board.members.table(), journal);
        }
        export_maps(&board, journal);
        export_changes(&board, journal);
        each_frozen(&board, journal, |id, view, base, journal| {
            let cut = base
                .filter(|_| board.views.writable(id).is_none())
                .and_then(|base| export_cut(id, view, base, journal));
            let base = cut.as_ref().or(base);
            journal.record(&restore(id, view, base.map(|base| base.0.clone())));
            let (mut start, ranking) = (base.map(|base| base.1.clone()), &view.contents().ranking);
            if ranking.formula() != start.as_ref().map_or(board.settings.formula(), |start| start.ranking.formula()) {
                journal.record(&Effect::Formula { view: id.clone(), formula: ranking.formula() });
                start.iter_mut().for_each(|start| start.ranking.set_formula(ranking.blank()));
            }
            difference::export(id, view.contents(), start.as_ref(), journal);
            if view.revision() > 0 {
                journal.record(&revise(id, view));
            }
        });
    });
}

/// The settings, the time and the sources.
fn export_start(board: &Board, journal: &mut dyn Journal) {
    let (timeline, guard) = (&board.timeline, board.timeline.guard());
    journal.record(&Effect::Create { definition: Box::new(Definition::clone(&board.settings)) });
    journal.record(&Effect::Clock { time: timeline.clock(), stamp: timeline.stamp() });
    if guard != Guard::default() {
        journal.record(&Effect::Guard { guard });
    }
    // Before any row, so that a salvaged board does not seem to be at the start of its sources.
    board.sources.iter().for_each(|(name, position)| journal.record(&Effect::Source { name, position }));
    if board.views.revision() > 0 {
        journal.record(&Effect::Revise { views: Vec::new(), revision: board.views.revision() });
    }
}

/// The board with no eviction still waiting. It is fit only to be told, as its groups' trees do not follow.
fn settled(board: &Board, progress: impl FnMut(usize)) -> Cow<'_, Board> {
    if !board.jobs.has_evictions() {
        return Cow::Borrowed(board);
    }
    let mut board = board.clone();
    board.jobs.clear_evicted(&mut board.members, &mut [], progress);
    Cow::Owned(board)
}

/// What members have apart from their rows.
fn export_details(members: &Members, journal: &mut dyn Journal) {
    let table = members.table();
    for id in table.names().ids().take_while(|_| members.may_outlast_rows()) {
        let (member, deadline) = (table.names().get(id), members.deadlines().get(id).map(Some));
        if table.has_details(id) || deadline.is_some() {
            journal.record(&Effect::Details { member, details: table.details_of(id), deadline });
        }
        if table.is_hidden(id) {
            journal.record(&Effect::Hide { member, hidden: true });
        }
    }
}

/// What it remembers of IDs, allowances and versions.
fn export_maps(board: &Board, journal: &mut dyn Journal) {
    for (topic, map) in board.members.maps() {
        if map.horizon() != 0 {
            journal.record(&Effect::Forget { topic, through: map.horizon() });
        }
        map.iter().for_each(|entry| journal.record(&Effect::Remember { topic, entry }));
    }
}

/// All that an open view has apart from its rows and sums.
fn export_open(board: &Board, open: &OpenView, journal: &mut dyn Journal) {
    if let Some((window, sums)) = open.id.window().zip(open.sums()) {
        journal.record(&Effect::OpenWindow { window, reach: sums.reach });
    }
    if let Some(period) = open.id.period() {
        journal.record(&Effect::Open { period, span: open.span() });
        if open.ranking.formula() != board.settings.formula() {
            journal.record(&Effect::Formula { view: open.id.into(), formula: open.ranking.formula() });
        }
        if open.ranking.pinned().is_some() {
            journal.record(&Effect::Pin { period });
        }
        if open.is_parked() {
            journal.record(&Effect::Park { period, parked: true });
        }
    }
}

/// The windows' sums, and how far a long change has got. The shadows themselves are made again from that.
fn export_changes(board: &Board, journal: &mut dyn Journal) {
    let mut scores = Scores { fields: board.settings.fields.len(), ..Scores::default() };
    for (window, sums) in board.views.windows().filter_map(|(window, open)| Some((window, open.sums()?))) {
        for (unit, id) in sums.entries() {
            scores.numbers.to_mut().clear();
            scores.numbers.to_mut().extend(sums.get(unit, id).into_iter().flatten().chain([0]));
            let scores = Scores { numbers: scores.numbers[..].into(), ..scores };
            journal.record(&Effect::Sums { member: board.members.names().get(id), window, unit, scores });
        }
    }
    let effects = [
        board.changes.target().map(|formula| Effect::Target { formula: formula.clone() }),
        board.changes.rebuild().map(|_| Effect::Rebuild),
        board.slide().map(|(window, reach)| Effect::Slide { window, reach }),
        board.changes.left().map(|left| Effect::Progress { left }),
    ];
    effects.iter().flatten().for_each(|effect| journal.record(effect));
}

fn export_rows(open: &OpenView, table: &MemberTable, journal: &mut dyn Journal) {
    let mut source = open.ranking.iter().peekable();
    while source.peek().is_some() {
        let (mut members, mut scores, mut bytes) = (Vec::new(), Scores::default(), 0);
        for (id, key) in source.by_ref().take(BATCH_ROWS) {
            members.push(table.names().get(id));
            scores.push_key(open.ranking.schema(), &key);
            bytes += table.names().get(id).len();
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        journal.record(&Effect::Rows { view: open.id, members, scores });
    }
}

/// The rows of an ended period that are not in their members' present groups.
fn export_pinned(open: &OpenView, table: &MemberTable, journal: &mut dyn Journal) {
    let Some((period, pinned)) = open.id.period().zip(open.ranking.pinned()) else { return };
    for id in open.ranking.rows().ids_from(0) {
        let own = (0..limits::GROUPS).map(|dimension| (dimension as u8, pinned.value(dimension, id)));
        let groups: Vec<_> = own.filter(|&(at, value)| table.groups().value(at.into(), id) != value).collect();
        if !groups.is_empty() {
            journal.record(&Effect::Regroup { member: table.names().get(id), period, groups });
        }
    }
}

/// A view that still shares what was cut from it starts as a cut of its base, since removing those rows one by one
/// would copy their blocks. Returns that start, as the new base.
fn export_cut(id: &ViewId, view: &Frozen, (source, base): &Base, journal: &mut dyn Journal) -> Option<Base> {
    let ranking = &view.contents().ranking;
    let is_alike = base.ranking.schema() == ranking.schema() && base.ranking.len() > ranking.len();
    let mut cut = (is_alike && ranking.rows().needs_sweep()).then(|| base.clone())?;
    let top = ranking.len() as u64;
    cut.ranking.cut_to_top(cut.table.names(), top);
    // No deadline is as early as this `at`.
    journal.record(&Effect::Freeze {
        source: source.clone(),
        target: id.clone(),
        label: view.label(),
        at: -1,
        top: Some(top),
    });
    Some((id.clone(), cut))
}

fn restore(id: &ViewId, view: &Frozen, base: Option<ViewId>) -> Effect<'static> {
    Effect::Restore { target: id.clone(), base, label: view.label(), total: view.total(), is_cut: view.is_cut() }
}

fn revise(id: &ViewId, view: &Frozen) -> Effect<'static> {
    Effect::Revise { views: vec![id.clone()], revision: view.revision() }
}

/// Visits each frozen view with a base, which is open or was visited before. Newest first, as each view is most like
/// its neighbour in time, and the newest like the open one.
fn each_frozen(
    board: &Board,
    journal: &mut dyn Journal,
    mut visit: impl FnMut(&ViewId, &Frozen, Option<&Base>, &mut dyn Journal),
) {
    if board.views.frozen().is_empty() {
        return;
    }
    let mut views: Vec<_> = board.views.frozen().iter().collect();
    views.sort_by_key(|(_, view)| Reverse(view.label().to));
    let (mut bases, mut padding) = (Bases::new(board), Padding::default());
    for (id, view) in views {
        // One at a time, so that the output never waits for them all.
        let mut view = Cow::Borrowed(&**view);
        while view.is_unfinished() {
            view.to_mut().remove_overdue();
            padding.after_removing(STEP_ROWS, journal);
        }
        visit(id, &view, bases.best_for(id, &view), journal);
        // As a base, that name would mean the open view.
        if board.views.writable(id).is_none() {
            bases.add(id.clone(), view.contents().clone());
        }
    }
}

/// Every row of every frozen view. Saves and digests skip what views share, so tests compare them with this.
#[cfg(test)]
pub fn frozen_rows(board: &Board) -> Vec<String> {
    let mut effects = Vec::new();
    each_frozen(board, &mut |_: &Effect| {}, |id, view, _, _| {
        effects.push(format!("{:?}", restore(id, view, None)));
        effects.push(format!("{:?}", revise(id, view)));
        effects.push(format!("{:?}", view.contents().ranking.formula()));
        difference::export(id, view.contents(), None, &mut |effect: &Effect| effects.push(format!("{effect:?}")))
    });
    effects
}
