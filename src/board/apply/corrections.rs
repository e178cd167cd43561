//! The effects that reach into history: frozen views, and periods that have ended.

use super::checks::{check_count, check_details, check_member, check_times, checked_key};
use crate::board::effect::{Details, Effect, Scores};
use crate::board::members::Members;
use crate::board::settings::limits;
use crate::board::views::{Correction, Frozen, HIDDEN, OpenId, OpenView, RANKED, Row, ViewId, Views};
use crate::board::{Board, presence};
use crate::index::{Checked, Id, Key, ensure};

const NO_VIEW: &str = "a corrected view is missing";

pub(super) fn apply(board: &mut Board, effect: &Effect) -> Checked {
    match *effect {
        Effect::Purge { member } => purge(board, member),
        Effect::Pin { period } => {
            let index = board.require_open(OpenId::Period(period))?;
            board.views.open_mut()[index].ranking.pin(board.members.table());
        }
        Effect::Regroup { member, period, ref groups } => {
            check_details(&board.settings, &Details { groups: groups.clone(), ..Details::default() })?;
            let (index, names) = (board.require_open(OpenId::Period(period))?, board.members.names());
            let ranking = &mut board.views.open_mut()[index].ranking;
            let id = names.find(member).filter(|&id| ranking.holds(id)).ok_or("groups come before their row")?;
            groups.iter().for_each(|&(dimension, value)| ranking.set_pinned(names, id, (dimension.into(), value)));
        }
        Effect::Amend { ref view, ref row, ref scores } => {
            let view = board.views.frozen_mut(view).ok_or(NO_VIEW)?;
            check_count(scores, 1)?;
            check_member(view.contents().table.names(), row.member)?;
            check_details(&board.settings, &row.details)?;
            let key = checked_key(view.contents().ranking.schema(), scores.iter().next().expect("one score"))?;
            view.correct(row.member, &Correction::Put(Box::new(Row::new(key, row.hidden, &row.details))));
        }
        Effect::Strike { ref view, member } => {
            board.views.frozen_mut(view).ok_or(NO_VIEW)?.correct(member, &Correction::Remove);
        }
        Effect::HideRows { member, hidden, view: Some(ref view) } => {
            board.views.frozen_mut(view).ok_or(NO_VIEW)?.correct(member, &Correction::Hide(hidden));
        }
        Effect::HideRows { member, hidden, view: None } => {
            check_member(board.members.names(), member)?;
            let id = board.intern(member);
            let in_open = |members: &mut _, views: &mut _| presence::hide(members, views, id, hidden);
            let in_frozen = |_: &_, view: &mut Frozen| view.correct(member, &Correction::Hide(hidden));
            board.views.change_everywhere(&mut board.members, (member, Some(id)), in_open, in_frozen);
            presence::release_if_bare(&mut board.members, &mut board.views, id);
        }
        Effect::Merge { old, new, until, ref open, ref frozen, ref scores } => {
            merge(board, [old, new], until, (open, frozen), scores)?;
        }
        Effect::Revise { ref views, revision } => {
            ensure((1..=i64::MAX as u64).contains(&revision), "a revision is out of range")?;
            board.views.revise(views, revision);
        }
        _ => unreachable!("`Board::apply` takes the other effects"),
    }
    Ok(())
}

fn purge(board: &mut Board, member: &[u8]) {
    let id = board.find(member);
    let from_open = |members: &mut Members, views: &mut _| {
        if let Some(id) = id {
            members.table_mut().set_hidden(id, false);
            members.table_mut().set_version(id, 0);
            presence::remove(members, views, id, 0, 0);
        }
    };
    let from_frozen = |_: &_, view: &mut Frozen| view.correct(member, &Correction::Remove);
    board.views.change_everywhere(&mut board.members, (member, id), from_open, from_frozen);
    board.members.forget_member(member);
}

/// The keys for the views in which both members have a row, in the order of the views.
struct Joined<V>(Vec<(V, Key)>);

impl<V: Ord> Joined<V> {
    fn get(&self, view: &V) -> Option<Key> {
        self.0.binary_search_by(|joined| joined.0.cmp(view)).ok().map(|index| self.0[index].1.clone())
    }
}

fn merge(
    board: &mut Board,
    [old, new]: [&[u8]; 2],
    until: i64,
    (open, frozen): (&[OpenId], &[ViewId]),
    scores: &Scores,
) -> Checked {
    ensure(old != new && open.is_sorted() && frozen.is_sorted(), "a merge is impossible")?;
    check_times([until])?;
    check_count(scores, open.len() + frozen.len())?;
    check_member(board.members.names(), new)?;
    board.views.frozen().values().try_for_each(|view| check_member(view.contents().table.names(), new))?;
    let (mut in_open, mut in_frozen) = (Joined(Vec::new()), Joined(Vec::new()));
    for (&view, score) in open.iter().zip(scores.iter()) {
        in_open.0.push((view, checked_key(board.schema_of(view), score)?));
    }
    for (view, score) in frozen.iter().zip(scores.iter().skip(open.len())) {
        let schema = board.views.frozen().get(view).ok_or(NO_VIEW)?.contents().ranking.schema();
        in_frozen.0.push((view.clone(), checked_key(schema, score)?));
    }
    let (from, to) = (board.find(old), board.find(new));
    ensure(board.sums_can_merge(from, to), "a sum does not fit its window")?;
    in_open.0.iter().for_each(|(_, key)| board.changes.note_key(&board.settings.schema, key));
    let Board { members, views, jobs, .. } = board;
    let in_open = |members: &mut Members, views: &mut Views| {
        let Some(from) = from else { return };
        let to = to.unwrap_or_else(|| members.table_mut().add(new));
        // An eviction in progress may list the id's former owner.
        jobs.claim(to);
        hand_over_details(members, views, from, to);
        views.open_mut().iter_mut().for_each(|open| hand_over_row(members, open, from, to, in_open.get(&open.id)));
        presence::remove(members, views, from, 0, until);
        presence::release_if_bare(members, views, to);
    };
    views.change_everywhere(members, (old, from), in_open, |id, view| {
        view.correct(old, &Correction::Rename { to: new.to_vec(), joined: in_frozen.get(id) });
    });
    Ok(())
}

fn hand_over_details(members: &mut Members, views: &mut Views, from: Id, to: Id) {
    if !presence::exists(members, views, to) {
        members.set_deadline(to, members.deadlines().get(from));
    }
    let table = members.table_mut();
    let meta = table.meta(from).filter(|_| table.meta(to).is_none());
    if let Some(block) = meta.and_then(|meta| table.meta_block(table.names().get(from), meta)) {
        table.set_meta_block(to, block);
    }
    if table.version(to) == 0 {
        table.set_version(to, table.version(from));
    }
    for dimension in 0..limits::GROUPS {
        if members.table().groups().number(dimension, to).is_none() {
            let value = members.table().groups().value(dimension, from).to_vec();
            presence::set_group(members, views, to, dimension, &value);
        }
    }
    if members.table().is_hidden(from) {
        presence::hide(members, views, to, true);
    }
}

fn hand_over_row(members: &Members, open: &mut OpenView, from: Id, to: Id, joined: Option<Key>) {
    let (table, rows) = (members.table(), open.ranking.rows());
    let (Some(given), own) = (rows.locate(from), rows.locate(to)) else { return };
    let key = own.map_or(rows.key(given), |own| joined.unwrap_or(rows.key(own)));
    open.put(table, if table.is_hidden(to) { HIDDEN } else { RANKED }, to, &key, own);
    for dimension in 0..limits::GROUPS {
        let pinned = open.ranking.pinned().filter(|pinned| own.is_none() || pinned.number(dimension, to).is_none());
        if let Some(value) = pinned.map(|pinned| pinned.value(dimension, from).to_vec()) {
            open.ranking.set_pinned(table.names(), to, (dimension, &value));
        }
    }
    for (unit, values) in open.sums().map(|sums| sums.merged(from, to).collect::<Vec<_>>()).unwrap_or_default() {
        open.set_sums(table, unit, to, &values);
    }
}

impl Board {
    /// Whether two members' sums together are within the limit of each window.
    pub(in crate::board) fn sums_can_merge(&self, from: Option<Id>, to: Option<Id>) -> bool {
        self.views.windows().all(|(window, open)| {
            let merged = open.sums().zip(from.zip(to)).into_iter().flat_map(|(sums, ids)| sums.merged(ids.0, ids.1));
            merged.flat_map(|(_, values)| values).all(|value| value.unsigned_abs() <= window.sum_limit())
        })
    }
}
