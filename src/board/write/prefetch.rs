//! Fetching ahead for writes: their members' rows, and the places to which those will move.

use arrayvec::ArrayVec;

use super::Editor;
use super::plan::Plan;
use super::request::Write;
use crate::board::apply::Moves;
use crate::board::fetch::GROUP;
use crate::board::views::OpenId;
use crate::index::{Forest, Id, MAX_KEY_WORDS, Place};

/// So many places are fetched together.
type Places<'a> = ArrayVec<Place<'a>, { 3 * GROUP }>;

impl Editor<'_> {
    /// For a write whose member the board was told to expect.
    #[inline(always)]
    pub(super) fn fetch_one(&self, write: &Write) {
        if let Some(fetcher) = self.board.fetcher()
            && let Some(id) = fetcher.guess(write.member)
        {
            fetcher.leaves(id);
            fetcher.rows(id);
        }
    }

    /// For a write that is planned. A row that moves alone fetches its own way as it goes.
    #[inline(always)]
    pub(super) fn fetch_places(&self, id: Option<Id>, moves: &Moves) {
        let has_several = moves.views.len() > 1 || !self.board.settings.groups.is_empty();
        if let Some(id) = id.filter(|_| has_several && self.board.fetcher().is_some()) {
            let mut places = Places::new();
            self.add_places(id, &moves.views, &moves.words, &mut places);
            Forest::fetch_places(&mut places);
        }
    }

    fn add_places<'a>(&'a self, id: Id, views: &[OpenId], words: &'a [u64], places: &mut Places<'a>) {
        for (&view, key) in views.iter().zip(words.chunks(self.board.settings.schema.key_words())) {
            if let Some(open) = self.board.views.get(view) {
                open.ranking.each_place(self.board.members.table(), id, key, |place| _ = places.try_push(place));
            }
        }
    }

    /// For up to [`GROUP`] writes that are about to be made in turn.
    pub fn fetch_for(&self, writes: &[Write]) {
        let Some(fetcher) = self.board.fetcher() else { return };
        let known: ArrayVec<_, GROUP> =
            writes.iter().filter_map(|write| Some((write, fetcher.guess(write.member)?))).collect();
        fetcher.all(&known.iter().map(|known| known.1).collect::<ArrayVec<_, GROUP>>());
        // Caps and conditions are left out, as a guess need not be right.
        let (mut moved, mut words) = (Vec::with_capacity(known.len()), Vec::new());
        for &(write, id) in &known {
            let (mut plan, mut room) = (Plan::default(), [0; MAX_KEY_WORDS]);
            for &view in write.route.views.iter().filter(|_| !write.changes.is_empty()) {
                let row = self.row(view, Some(id), &mut room);
                _ = plan.add_move(write, write.changes, (view, self.schema_of(view)), row, self.time);
            }
            moved.push((id, plan.moves.views.clone(), words.len()));
            words.extend_from_slice(&plan.moves.words);
        }
        let mut places = Places::new();
        moved.iter().for_each(|(id, views, start)| self.add_places(*id, views, &words[*start..], &mut places));
        Forest::fetch_places(&mut places);
    }
}
