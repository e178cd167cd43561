//! The changes in which views would lose the memory that they share, if each were on its own.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Bound;

use super::{Frozen, History, OpenView, Ranking, ViewId, Views};
use crate::board::effect::FrozenRow;
use crate::board::members::{MemberTable, Members};
use crate::index::{Copies, Id, Key, Shared, discard};

/// So many cut views are looked at again at a time, or are candidates for sharing a cut: one for each series, and a
/// few snapshots.
const FEW_CUTS: usize = 8;
/// They are looked at after so many changes, and more for each open view that they are compared with.
const CHANGES: usize = 2_048;
const CHANGES_PER_VIEW: usize = 64;
/// A view is compared with so many on each side of it, in the order of their names.
const NEIGHBOURS: usize = 16;
/// A copy of so many rows, with their names, takes about the memory of a leaf.
const COPIED_ROWS: usize = 16;
/// A cut copies a path, which takes about as much as so many leaves. It also splits a leaf, and for each row that this
/// moves it copies a block of the column from ids to leaves: a leaf's worth for so many members, up to a limit.
const PATH_LEAVES: usize = 8;
const COLUMN_MEMBERS: usize = 256;
const COLUMN_LEAVES: usize = 128;
/// No more leaves are counted in one step.
const MAX_LEAVES: usize = 1 << 14;

#[derive(Clone, Default)]
pub(super) struct Notes {
    /// The latest views that were frozen with rows behind a cut, oldest first.
    latest: Vec<ViewId>,
    /// The views that keep such rows because others share them, and some that have gone.
    watched: BTreeSet<ViewId>,
    /// The one of them that was looked at last, and the board's changes since.
    turn: Option<ViewId>,
    changes: usize,
    /// While views are being loaded: by its hash, the metadata that the board's own table no longer has.
    old_meta: foldhash::HashMap<u64, Shared<u8>>,
}

impl Views {
    /// Makes any change to one member in every view: by `open` to the members and the open views, where it has
    /// `id`, and then by `frozen` to each frozen view. Where views that have a row for the member shared a block,
    /// and change it alike, they share the new one.
    pub fn change_everywhere(
        &mut self,
        members: &mut Members,
        (member, id): (&[u8], Option<Id>),
        open: impl FnOnce(&mut Members, &mut Self),
        mut frozen: impl FnMut(&ViewId, &mut Frozen),
    ) {
        if self.frozen.is_none() {
            return open(members, self);
        }
        let (mut copies, table) = (Copies::default(), members.table().clone());
        let holders = self.open.iter().enumerate().filter(|(_, view)| id.is_some_and(|id| view.ranking.holds(id)));
        let before: Vec<_> = holders.map(|(index, view)| (index, view.ranking.clone())).collect();
        open(members, self);
        copies.share(members.table_mut(), &table);
        before.into_iter().for_each(|(index, before)| copies.share(&mut self.open[index].ranking, &before));
        for (id, view) in self.frozen.iter_mut().flat_map(|frozen| &mut frozen.views) {
            if view.holds(member) {
                view.change_sharing(&mut copies, |view| frozen(id, view))
            } else {
                frozen(id, view)
            }
        }
    }

    /// Takes members out of a frozen view, then puts rows in. Metadata that `table`, the board's own, or
    /// a view loaded before has already is not stored again.
    pub fn load_rows(&mut self, id: &ViewId, table: &MemberTable, gone: &[&[u8]], rows: &[FrozenRow], keys: Vec<Key>) {
        let Some(History { views, notes: Notes { old_meta, .. }, .. }) = self.frozen.as_deref_mut() else { return };
        let Some(view) = views.get_mut(id) else { return };
        view.load_rows(gone, rows, keys, |member, meta| {
            table.meta_block(member, meta).or_else(|| {
                let block = old_meta.entry(old_meta.hasher().hash_one(meta)).or_insert_with(|| Shared::copy_of(meta));
                (block[..] == *meta).then(|| block.clone())
            })
        });
    }

    /// Whether `end_loading` has anything to free.
    pub fn is_loading(&self) -> bool {
        self.frozen.as_ref().is_some_and(|frozen| !frozen.notes.old_meta.is_empty())
    }

    pub fn end_loading(&mut self) {
        if let Some(History { notes, .. }) = self.frozen.as_deref_mut() {
            discard(notes.old_meta.len(), std::mem::take(&mut notes.old_meta));
        }
    }

    /// For a view that has just been frozen. A cut copies blocks, so it takes those of the last cut like it where
    /// they are equal.
    pub fn share_cut(&mut self, id: &ViewId, view: &mut Frozen) {
        if !view.keeps_cut() {
            return;
        }
        let History { views, notes: Notes { latest, .. }, .. } = &mut **self.frozen.get_or_insert_default();
        let len = view.contents().ranking.len();
        let mut earlier = latest.iter().rev().filter_map(|id| views.get(id));
        if let Some(twin) = earlier.find(|other| other.keeps_cut() && other.contents().ranking.len() == len) {
            view.share_with(twin);
        }
        latest.retain(|earlier| earlier != id);
        latest.push(id.clone());
        latest.drain(..latest.len().saturating_sub(FEW_CUTS));
    }

    /// For a view whose cleanup is done. Returns whether it was watched, and has now let go of its cut-off rows.
    /// Others may well be able to do the same.
    pub fn watch(&mut self, id: &ViewId) -> bool {
        let Some(History { views, notes: Notes { watched, .. }, .. }) = self.frozen.as_deref_mut() else {
            return false;
        };
        if views.get(id).is_some_and(|view| view.keeps_cut()) {
            watched.insert(id.clone());
            return false;
        }
        watched.remove(id)
    }

    pub fn is_watching(&self) -> bool {
        self.frozen.as_ref().is_some_and(|frozen| !frozen.notes.watched.is_empty())
    }

    /// Returns whether the board has changed enough for another look at its cut views.
    #[inline(always)]
    pub fn count_changes(&mut self, effects: usize) -> bool {
        let Some(History { notes, .. }) = self.frozen.as_deref_mut() else { return false };
        notes.changes += effects;
        !notes.watched.is_empty() && notes.changes >= CHANGES + CHANGES_PER_VIEW * self.open.len()
    }

    /// The few watched views whose turn it is.
    pub fn next_watched(&mut self) -> Vec<ViewId> {
        let Some(History { notes: Notes { watched, turn, changes, .. }, .. }) = self.frozen.as_deref_mut() else {
            return Vec::new();
        };
        let later = watched.range((turn.as_ref().map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        let next: Vec<_> = later.chain(watched.iter()).take(watched.len().min(FEW_CUTS)).cloned().collect();
        (*turn, *changes) = (next.last().cloned(), 0);
        next
    }

    /// One small step towards a frozen view's final form. False once it has it.
    pub fn tidy_frozen(&mut self, id: &ViewId) -> bool {
        let Some(History { views, .. }) = self.frozen.as_deref_mut() else { return false };
        if views.get(id).is_some_and(|view| view.is_undecided())
            && let Some((id, mut view)) = views.remove_entry(id)
        {
            let neighbours = views.range(..&id).rev().take(NEIGHBOURS).chain(views.range(&id..).take(NEIGHBOURS));
            view.decide(&self.open, neighbours.map(|(_, other)| &**other));
            views.insert(id, view);
        }
        views.get_mut(id).is_some_and(|view| view.tidy())
    }
}

impl Frozen {
    /// Whether so little of what its cut took is shared that it would be smaller without.
    pub(super) fn is_left_behind<'a>(&self, open: &'a [OpenView], others: impl Iterator<Item = &'a Self>) -> bool {
        // Small cuts must not keep a whole board alive between them.
        let others =
            others.filter(|other| !(self.is_small() && other.keeps_cut())).map(|other| &other.contents.ranking);
        let (rows, others) = (self.contents.ranking.rows(), open.iter().map(|open| &open.ranking).chain(others));
        if !self.is_small() {
            return rows.owns_cut(others.map(Ranking::rows));
        }
        let cut = PATH_LEAVES + (self.contents.table.names().len() / COLUMN_MEMBERS).min(COLUMN_LEAVES);
        let leaves = (rows.total() / COPIED_ROWS).saturating_sub(cut).min(MAX_LEAVES);
        others
            .filter(|other| other.len() as u64 >= self.total() / 2)
            .all(|other| rows.has_own_leaves(other.rows(), leaves))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::board::effect::{Details, Label};
    use crate::board::{Board, Definition, Effect, Scores, Settings, frozen_rows};

    /// The edit adds a name, metadata and a group, and puts a row in another tree: all that a purge does not.
    #[test]
    fn any_edit_keeps_views_sharing_and_gives_each_what_it_would_get_alone() {
        let definition = Definition { groups: vec![b"g".to_vec()], ..Definition::default() };
        let mut board = Board::new(Settings::new(definition).unwrap());
        let names: Vec<_> = (0..20_000).map(|number| number.to_string().into_bytes()).collect();
        let score = |board: &mut Board, member: &[u8], value| {
            let scores = Scores { fields: 1, numbers: vec![value, 1].into() };
            board.apply(&Effect::Scores { member, views: vec![crate::board::OpenId::All].into(), scores }).unwrap();
        };
        (0..).zip(&names).for_each(|(number, member)| score(&mut board, member, number * 7_919 % 10_007));
        for number in 0..20 {
            let (target, label) =
                (ViewId::Named(vec![number]), Label { from: None, to: 1, expires: None, as_of: None });
            board.apply(&Effect::Freeze { source: ViewId::All, target, label, at: 0, top: None }).unwrap();
            score(&mut board, &names[usize::from(number)], 20_000);
        }
        let rename = |view: &mut Frozen, old: &[u8]| {
            let (rows, new) = (view.contents().ranking.rows(), [old, b"'"].concat());
            let key = rows.key(rows.locate(view.contents().table.names().find(old).unwrap()).unwrap());
            let details = Details { meta: Some(old), version: Some(3), groups: vec![(0, &old[..1])] };
            let row = FrozenRow { member: &new, hidden: old.ends_with(b"1"), details };
            view.load_rows(&[old], &[row], vec![key], |_, _| None);
        };
        let members = || names.iter().step_by(97);
        let (mut apart, before) = (board.clone(), board.memory(true) * 2);
        members().for_each(|old| apart.views.all_frozen_mut().for_each(|view| rename(view, old)));
        let (expected, unshared) = (frozen_rows(&apart), apart.memory(true));
        drop(apart);
        for old in members() {
            board.views.change_everywhere(&mut board.members, (old, None), |_, _| {}, |_, view| rename(view, old));
        }
        assert!(board.check().is_ok() && frozen_rows(&board) == expected);
        let after = board.memory(true);
        assert!(after <= before * 2 && after * 3 <= unshared, "{before} bytes became {after}, or apart {unshared}");
    }
}
