//! The changes in which views would lose the memory that they share, if each were on its own.

use std::hash::BuildHasher;

use super::{Frozen, History, ViewId, Views};
use crate::board::effect::FrozenRow;
use crate::board::members::{MemberTable, Members};
use crate::index::{Copies, Id, Key, Shared, discard};

/// So many of the latest cut views are looked at again: one for each series, and a few snapshots.
const WATCHED: usize = 8;
/// A view is compared with so many on each side of it, in the order of their names.
const NEIGHBOURS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Notes {
    /// The latest views that have rows behind a cut, oldest first.
    watched: Vec<ViewId>,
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
    pub fn share_cut(&self, view: &mut Frozen) {
        let Some(History { views, notes: Notes { watched, .. }, .. }) = self.frozen.as_deref() else { return };
        let len = view.contents().ranking.len();
        let mut earlier = watched.iter().rev().filter_map(|id| views.get(id));
        if let Some(twin) = earlier.find(|other| other.contents().ranking.len() == len) {
            view.share_with(twin);
        }
    }

    /// Notes that a view was frozen. Returns the earlier ones whose cut-off rows the board may have left behind since.
    pub fn watch(&mut self, id: &ViewId) -> Vec<ViewId> {
        let Some(History { views, notes: Notes { watched, .. }, .. }) = self.frozen.as_deref_mut() else {
            return Vec::new();
        };
        let may_keep_cut = |id: &ViewId| {
            views.get(id).is_some_and(|view| view.is_unfinished() || view.contents().ranking.rows().needs_sweep())
        };
        watched.retain(|earlier| earlier != id && may_keep_cut(earlier));
        let earlier = watched.clone();
        watched.extend(may_keep_cut(id).then(|| id.clone()));
        watched.drain(..watched.len().saturating_sub(WATCHED));
        earlier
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
