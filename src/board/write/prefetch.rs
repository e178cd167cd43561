//! Fetching ahead for writes: their members' rows, and the places to which those will move.

use arrayvec::ArrayVec;

use super::Editor;
use super::plan::{Plan, read_row};
use super::request::Write;
use crate::board::Board;
use crate::board::apply::Moves;
use crate::board::fetch::GROUP;
use crate::board::members::Topic;
use crate::board::settings::Ties;
use crate::board::views::{OpenId, RANKED, Ranking};
use crate::index::{Announced, Id, KeyRoom, Place, Probe, Spot, Tie};

/// So many places are fetched together.
pub(super) type Places<'a> = ArrayVec<Place<'a>, { 4 * GROUP }>;

impl Board {
    /// For a write that is planned. `old` is its member's ranked row in the view that the receipt is about.
    #[inline(always)]
    pub(super) fn approach_moves<'a>(
        &'a self,
        id: Option<Id>,
        moves: &'a Moves,
        old: Option<(&'a Ranking, Spot, &'a [u64])>,
        places: &mut Places<'a>,
    ) {
        if self.fetcher().is_none() || moves.views.is_empty() {
            return;
        }
        self.approach_rows(id, &moves.views, &moves.words, places);
        // A shared rank is counted at the start of its tie.
        if let Some((ranking, spot, key)) = old.filter(|_| self.settings.ties == Ties::Shared) {
            let scores = [key, &moves.words].map(|key| &key[..ranking.schema().score_words()]);
            for words in scores.into_iter().filter(|_| ranking.rows().is_in_long_tie(spot, scores[0])) {
                _ = places.try_push(ranking.rows().approach(RANKED, Probe { words, tie: Tie::First }));
            }
        }
    }

    #[inline(always)]
    fn approach_rows<'a>(&'a self, id: Option<Id>, views: &[OpenId], mut words: &'a [u64], places: &mut Places<'a>) {
        for &view in views {
            if let Some((open, key)) = self.views.get(view).zip(words.split_off(..self.settings.schema.key_words())) {
                open.ranking
                    .each_place(self.members.table(), id.unwrap_or(Id::MAX), key, |place| _ = places.try_push(place));
            }
        }
    }

    /// Where the member's IDs and allowances lie.
    fn approach_entries<'a>(&'a self, write: &'a Write, places: &mut Places<'a>) {
        for (topic, is_used) in [(Topic::Id, write.rules.id.is_some()), (Topic::Allowance, self.settings.capped)] {
            if let Some(map) = self.members.map(topic).filter(|_| is_used) {
                _ = places.try_push(map.approach(&write.owner));
            }
        }
    }
}

impl Editor<'_> {
    /// The member's rows and its entries, side by side.
    #[inline(always)]
    pub(super) fn fetch_one(&self, write: &Write) {
        let (row, mut places) = (self.board.fetcher().zip(write.member.guess), Places::new());
        if write.owner != 0 {
            self.board.approach_entries(write, &mut places);
            row.inspect(|&(fetcher, id)| fetcher.leaves(id));
            Place::choose_leaves(&mut places);
        }
        if let Some((fetcher, id)) = row {
            fetcher.rows(id);
        }
        if !places.is_empty() {
            Place::fetch_leaves(&places);
        }
    }

    /// Starts fetching a member for [`Editor::fetch_for`].
    #[inline(always)]
    pub fn announce<'m>(&self, member: &'m [u8]) -> Announced<'m> {
        self.board.members.names().announce(member)
    }

    /// For up to [`GROUP`] writes that are about to be made in turn, and whose members are announced.
    pub fn fetch_for(&self, writes: &mut [Write]) {
        let Some(fetcher) = self.board.fetcher() else { return };
        writes.iter_mut().for_each(|write| self.board.members.names().guess(&mut write.member));
        fetcher.all(&writes.iter().filter_map(|write| write.member.guess).collect::<ArrayVec<_, GROUP>>());
        // Caps and conditions are left out, as a guess need not be right.
        let (mut moved, mut words) = (ArrayVec::<_, GROUP>::new(), Vec::with_capacity(8 * GROUP));
        for write in writes.iter().filter(|write| !write.changes.is_empty()) {
            let (mut plan, mut key) = (Plan::default(), KeyRoom::new());
            for &view in &write.route.views {
                let ranking = self.board.views.get(view).map(|open| &open.ranking);
                let old = read_row(ranking, write.member.guess, &mut key).map(|spot| (spot, &key[..]));
                _ = plan.add_move(
                    write,
                    write.changes,
                    (view, self.schema_of(view)),
                    old,
                    self.stamp.max(self.time) + 1,
                );
            }
            moved.push((write.member.guess, plan.moves.views.clone(), words.len()));
            words.extend_from_slice(&plan.moves.words);
        }
        let mut places = Places::new();
        writes.iter().for_each(|write| self.board.approach_entries(write, &mut places));
        moved.iter().for_each(|(id, views, start)| self.board.approach_rows(*id, views, &words[*start..], &mut places));
        Place::choose_leaves(&mut places);
        Place::fetch_leaves(&places);
    }
}
