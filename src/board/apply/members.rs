//! The effects on members.
//!
//! Each comes in two halves: checking it and finding the member, and then a method of [`Board`] that
//! makes the change. The primary has done the first half while it planned, and calls only the second.

use arrayvec::ArrayVec;

use super::checks::{check_count, check_details, check_member, checked_key};
use crate::board::effect::{Details, Scores};
use crate::board::settings::limits;
use crate::board::views::{HIDDEN, OpenId, RANKED};
use crate::board::{Board, presence};
use crate::calendar::is_printable;
use crate::index::{Checked, Id, MAX_KEY_WORDS, Spot, ensure};

/// The most views that one write goes to: `all`, a period of each unit, and the windows.
pub const MAX_VIEWS: usize = 6 + limits::WINDOWS;

/// One member's new rows in some open views.
#[derive(Default)]
pub struct Moves {
    pub views: ArrayVec<OpenId, MAX_VIEWS>,
    /// The row that it has in each now.
    pub old: ArrayVec<Option<Spot>, MAX_VIEWS>,
    /// The new keys, one after the other.
    pub words: ArrayVec<u64, { MAX_VIEWS * MAX_KEY_WORDS }>,
}

impl Board {
    /// Looks a member up in order to change it.
    pub(in crate::board) fn find(&mut self, member: &[u8]) -> Option<Id> {
        let id = self.members.names().find(member)?;
        self.settle(id)
    }

    /// Carries out any eviction that waits for this member. Returns its id if it still has one.
    #[inline(always)]
    pub(in crate::board) fn settle(&mut self, id: Id) -> Option<Id> {
        let Some(until) = self.jobs.is_busy().then(|| self.jobs.claim(id)).flatten() else { return Some(id) };
        presence::evict(&mut self.members, &mut self.views, id, until);
        self.members.names().holds(id).then_some(id)
    }

    pub(in crate::board) fn add(&mut self, member: &[u8]) -> Id {
        let id = self.members.table_mut().add(member);
        // An eviction in progress may list the id's former owner.
        self.jobs.claim(id);
        id
    }

    pub(in crate::board) fn intern(&mut self, member: &[u8]) -> Id {
        self.find(member).unwrap_or_else(|| self.add(member))
    }

    #[inline(always)]
    fn tree_for(&self, id: Id) -> u32 {
        if self.members.table().is_hidden(id) { HIDDEN } else { RANKED }
    }

    /// Gives a member a row in the open view at `index`.
    #[inline(always)]
    pub(in crate::board) fn put(&mut self, index: usize, id: Id, key: &[u64], old: Option<Spot>) -> Spot {
        let tree = self.tree_for(id);
        self.changes.note_key(&self.settings.schema, key);
        self.views.open_mut()[index].put(self.members.table(), tree, id, key, old)
    }

    /// Returns where the first row then is.
    #[inline(always)]
    pub(in crate::board) fn move_rows(&mut self, id: Id, moves: &Moves) -> Spot {
        let (mut words, mut first) = (&moves.words[..], None);
        for (&view, &old) in moves.views.iter().zip(&moves.old) {
            let key = words.split_off(..self.settings.schema.key_words()).expect("a key for each view");
            first.get_or_insert(self.put(self.views.index_of(view).expect("an open view"), id, key, old));
        }
        first.expect("a row to move")
    }

    pub(in crate::board) fn set_details(&mut self, id: Id, details: &Details, deadline: Option<Option<i64>>) {
        if details.meta.is_some() {
            self.members.table_mut().set_meta(id, details.meta);
        }
        if let Some(version) = details.version {
            self.members.table_mut().set_version(id, version);
        }
        for &(dimension, value) in &details.groups {
            presence::set_group(&mut self.members, &mut self.views, id, dimension.into(), value);
        }
        if let Some(deadline) = deadline {
            self.members.set_deadline(id, deadline);
        }
        if deadline.flatten().is_none() {
            presence::release_if_bare(&mut self.members, &mut self.views, id);
        }
    }
}

pub(super) fn scores(board: &mut Board, member: &[u8], views: &[OpenId], scores: &Scores) -> Checked {
    check_member(board.members.names(), member)?;
    check_count(scores, views.len())?;
    ensure(
        (1..=MAX_VIEWS).contains(&views.len()) && (1..views.len()).all(|at| !views[..at].contains(&views[at])),
        "a write's views are impossible",
    )?;
    let mut moves = Moves::default();
    for (&view, score) in views.iter().zip(scores.iter()) {
        moves.words.extend(checked_key(board.views.open()[board.require_open(view)?].ranking.schema(), score)?);
        moves.views.push(view);
    }
    let id = board.intern(member);
    moves.old.extend(views.iter().map(|&view| board.views.get(view)?.ranking.rows().locate(id)));
    board.move_rows(id, &moves);
    Ok(())
}

/// `id_of` gives the id for the member at an index.
#[inline(always)]
pub(in crate::board) fn rows(
    board: &mut Board,
    view: OpenId,
    members: &[&[u8]],
    scores: &Scores,
    mut id_of: impl FnMut(&mut Board, usize) -> Result<Id, &'static str>,
) -> Checked {
    check_count(scores, members.len())?;
    let (index, mut placed) = (board.require_open(view)?, Vec::with_capacity(members.len()));
    for (member, score) in members.iter().zip(scores.iter()) {
        check_member(board.members.names(), member)?;
        placed.push((RANKED, 0, checked_key(board.views.open()[index].ranking.schema(), score)?));
    }
    for (at, row) in placed.iter_mut().enumerate() {
        row.1 = id_of(board, at)?;
        row.0 = board.tree_for(row.1);
    }
    placed.iter().for_each(|row| board.changes.note_key(&board.settings.schema, &row.2));
    board.views.open_mut()[index].extend(board.members.table(), &placed);
    Ok(())
}

pub(super) fn details(board: &mut Board, member: &[u8], details: &Details, deadline: Option<Option<i64>>) -> Checked {
    check_member(board.members.names(), member)?;
    check_details(&board.settings, details)?;
    ensure(deadline.flatten().is_none_or(|time| time >= 0 && is_printable(time)), "a deadline is out of range")?;
    let id = board.intern(member);
    board.set_details(id, details, deadline);
    Ok(())
}

pub(super) fn leave(board: &mut Board, member: &[u8], index: usize) {
    if let Some(id) = board.find(member) {
        board.views.open_mut()[index].remove(board.members.table(), id);
        presence::release_if_bare(&mut board.members, &mut board.views, id);
    }
}

pub(super) fn hide(board: &mut Board, member: &[u8], hidden: bool) -> Checked {
    check_member(board.members.names(), member)?;
    let id = board.intern(member);
    presence::hide(&mut board.members, &mut board.views, id, hidden);
    presence::release_if_bare(&mut board.members, &mut board.views, id);
    Ok(())
}
