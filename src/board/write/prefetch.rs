//! Fetching ahead for writes: their members' rows, and the places to which those will move.

use arrayvec::ArrayVec;

use super::Editor;
use super::plan::{Plan, read_row};
use super::request::Write;
use crate::board::apply::Moves;
use crate::board::fetch::GROUP;
use crate::board::members::Topic;
use crate::board::views::OpenId;
use crate::index::{Forest, Id, KeyRoom, Place};

/// So many places are fetched together.
type Places<'a> = ArrayVec<Place<'a>, { 4 * GROUP }>;

impl Editor<'_> {
    #[inline(always)]
    pub(super) fn fetch_one(&self, write: &Write) {
        if write.owner != 0 {
            let mut places = Places::new();
            self.add_entries(write, &mut places);
            Forest::fetch_places(&mut places);
        }
        if let Some((fetcher, id)) = self.board.fetcher().zip(write.member.guess) {
            fetcher.rows(id);
        }
    }

    /// For a write that is planned.
    #[inline(always)]
    pub(super) fn fetch_places(&self, id: Option<Id>, moves: &Moves) {
        if self.board.fetcher().is_some() {
            let mut places = Places::new();
            self.add_places(id.unwrap_or(Id::MAX), &moves.views, &moves.words, &mut places);
            Forest::fetch_places(&mut places);
        }
    }

    /// Where the member's IDs and allowances lie.
    fn add_entries<'a>(&'a self, write: &'a Write, places: &mut Places<'a>) {
        for (topic, is_used) in [(Topic::Id, write.rules.id.is_some()), (Topic::Allowance, self.board.settings.capped)]
        {
            if let Some(map) = self.board.members.map(topic).filter(|_| is_used) {
                _ = places.try_push(map.rows().place(0, std::slice::from_ref(&write.owner)));
            }
        }
    }

    #[inline(always)]
    fn add_places<'a>(&'a self, id: Id, views: &[OpenId], mut words: &'a [u64], places: &mut Places<'a>) {
        for &view in views {
            let key = words.split_off(..self.board.settings.schema.key_words());
            if let Some((open, key)) = self.board.views.get(view).zip(key) {
                open.ranking.each_place(self.board.members.table(), id, key, |place| _ = places.try_push(place));
            }
        }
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
            moved.push((write.member.guess.unwrap_or(Id::MAX), plan.moves.views.clone(), words.len()));
            words.extend_from_slice(&plan.moves.words);
        }
        let mut places = Places::new();
        writes.iter().for_each(|write| self.add_entries(write, &mut places));
        moved.iter().for_each(|(id, views, start)| self.add_places(*id, views, &words[*start..], &mut places));
        Forest::fetch_places(&mut places);
    }
}
