//! The effects on whole views.

use super::changes;
use super::checks::{check_count, check_details, check_frozen_id, check_label, check_member, check_times, checked_key};
use crate::board::Board;
use crate::board::effect::{Effect, FrozenRow, Label, Scores};
use crate::board::jobs::{Job, Release};
use crate::board::views::{Contents, Frozen, OpenId, OpenView, Ranking, ViewId};
use crate::index::{Checked, discard, ensure};

pub(super) fn apply(board: &mut Board, effect: &Effect) -> Checked {
    match effect {
        &Effect::Open { period, span } => {
            check_frozen_id(&board.settings, &ViewId::Period(period))?;
            check_times([span.from, span.to])?;
            ensure(period.could_have(span), "a period's bounds do not fit its name")?;
            changes::open(board, OpenView::period(period, span, Ranking::new(&board.settings)))?;
        }
        &Effect::Park { period, parked } => {
            let index = board.require_open(OpenId::Period(period))?;
            board.views.open_mut()[index].set_parked(parked);
        }
        &Effect::Trim { view, keep, until } => trim(board, &[view], keep, until, false)?,
        Effect::TrimEach { views, in_doubt, keep, until } => trim(board, views, *keep, *until, *in_doubt)?,
        &Effect::Clear { view } => {
            let index = board.require_open(view)?;
            if board.views.open()[index].slide().is_some() {
                board.changes.end();
            }
            let old = board.views.clear(index);
            release(board, vec![old]);
        }
        Effect::Close { periods } => {
            ensure(periods.is_sorted_by(|a, b| a < b), "closed periods are out of order")?;
            periods.iter().try_for_each(|&period| board.require_open(OpenId::Period(period)).map(drop))?;
            let old = board.views.close(periods);
            release(board, old);
        }
        Effect::Freeze { source, target, label, at, top } => {
            let mut view = copy_for(board, target, Some(source), label)?;
            view.complete(board.views.writable(source).map(|_| board.members.deadlines()), *at, *top);
            board.views.share_cut(target, &mut view);
            install(board, target, view);
            board.jobs.revisit(&mut board.views);
        }
        Effect::Restore { target, base, label, total, is_cut } => {
            ensure(i64::try_from(*total).is_ok(), "a total is out of range")?;
            let mut view = copy_for(board, target, base.as_ref(), label)?;
            view.restore(*total, *is_cut);
            install(board, target, view);
        }
        Effect::Drop { view } => {
            board.views.set_frozen(view, None);
            board.jobs.revisit(&mut board.views);
        }
        Effect::Rename { view, to } => {
            check_frozen_id(&board.settings, to)?;
            let moved = board.views.take_frozen(view).ok_or("a renamed view is missing")?;
            install(board, to, moved);
        }
        Effect::FrozenRows { view, gone, rows, scores } => frozen_rows(board, view, gone, rows, scores)?,
        _ => unreachable!("`Board::apply` takes the other effects"),
    }
    Ok(())
}

/// A copy of `source`, to become `target`. A view that does not exist is empty.
fn copy_for(
    board: &mut Board,
    target: &ViewId,
    source: Option<&ViewId>,
    label: &Label,
) -> Result<Box<Frozen>, &'static str> {
    check_frozen_id(&board.settings, target)?;
    check_label(label)?;
    Ok(Box::new(if let Some(open) = source.and_then(|source| board.views.writable(source)) {
        Frozen::new(open.contents(board.members.table()), *label)
    } else if let Some(frozen) = source.and_then(|source| board.views.frozen_mut(source)) {
        frozen.copy(*label)
    } else if source == Some(&ViewId::All) {
        // On a board without `all`, this is how a saved view comes to share the members.
        Frozen::new(Contents { table: board.members.table().clone(), ranking: Ranking::new(&board.settings) }, *label)
    } else {
        Frozen::new(Contents::new(Ranking::new(&board.settings)), *label)
    }))
}

fn install(board: &mut Board, id: &ViewId, view: Box<Frozen>) {
    board.views.set_frozen(id, Some(view));
    board.jobs.add(Job::Frozen(id.clone()));
}

fn frozen_rows(board: &mut Board, id: &ViewId, gone: &[&[u8]], rows: &[FrozenRow], scores: &Scores) -> Checked {
    let view = board.views.frozen_mut(id).ok_or("rows come before their view")?;
    check_count(scores, rows.len())?;
    let mut keys = Vec::with_capacity(rows.len());
    for (row, score) in rows.iter().zip(scores.iter()) {
        check_member(view.contents().table.names(), row.member)?;
        check_details(&board.settings, &row.details)?;
        keys.push(checked_key(view.contents().ranking.schema(), score)?);
    }
    board.views.load_rows(id, board.members.table(), gone, rows, keys);
    board.jobs.add(Job::Frozen(id.clone()));
    Ok(())
}

fn trim(board: &mut Board, views: &[OpenId], keep: u64, until: i64, in_doubt: bool) -> Checked {
    check_times([until])?;
    ensure(views.is_sorted_by(|a, b| a < b), "trimmed views are out of order")?;
    ensure(board.settings.totals == 0 && views.iter().all(|view| view.window().is_none()), "sums are trimmed")?;
    views.iter().try_for_each(|&view| board.require_open(view).map(drop))?;
    let (keep, mut old) = (keep.try_into().unwrap_or(usize::MAX), Vec::new());
    for &view in views {
        let index = board.require_open(view)?;
        let open = &mut board.views.open_mut()[index];
        if keep < open.ranking.len() {
            old.push(open.cut(board.members.table(), keep));
        }
    }
    let Some(last) = old.pop() else { return Ok(()) };
    let mut release = Release::new(last, keep).and(old);
    if board.members.may_outlast_rows() {
        release.evict(board.views.open().iter().filter(|open| !(in_doubt && open.is_parked())), until);
    }
    board.jobs.add(Job::Release(Box::new(release)));
    Ok(())
}

/// Lets go of rankings that are no longer open, and of the members that only they had.
pub(super) fn release(board: &mut Board, rankings: Vec<Ranking>) {
    let has_rows = board.is_changing() || board.views.open().iter().any(|open| open.ranking.rows().total() > 0);
    if has_rows || board.members.may_outlast_rows() {
        rankings.iter().for_each(|old| board.jobs.add(Job::Release(Box::new(Release::new(old.rows().clone(), 0)))));
    } else {
        discard(board.members.names().len(), std::mem::take(board.members.table_mut()));
    }
    for old in rankings {
        // Rows that were cut off but not yet freed can make even an empty ranking large.
        discard(if old.rows().needs_sweep() { usize::MAX } else { old.rows().total() }, old);
    }
}
