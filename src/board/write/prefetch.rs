//! Fetching ahead for writes: their members' rows, and the places to which those will move.

use arrayvec::ArrayVec;

use super::Editor;
use super::request::Write;
use crate::board::Board;
use crate::board::apply::Moves;
use crate::board::members::Topic;
use crate::board::settings::Ties;
use crate::board::views::{OpenId, RANKED, Ranking};
use crate::index::{Announced, Id, KeyRoom, Need, Place, Probe, Spot, Tie};
use crate::score::MAX_FIELDS;

/// Writes that are fetched together. The leaves of many more would not all stay in the innermost cache.
pub const WRITES_AHEAD: usize = 8;

/// So many places are fetched together.
pub(super) type Places<'a> = ArrayVec<Place<'a>, 128>;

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
        let mut words = &moves.words[..];
        for open in moves.views.iter().filter_map(|&view| self.views.get(view)) {
            let key = words.split_off(..open.ranking.rows().width()).expect("a key for each view");
            open.ranking
                .each_place(self.members.table(), id.unwrap_or(Id::MAX), key, |place| _ = places.try_push(place));
        }
        // A shared rank is counted at the start of its tie.
        if let Some((ranking, spot, key)) = old.filter(|_| self.settings.ties == Ties::Shared) {
            let scores = [key, &moves.words].map(|key| &key[..ranking.schema().score_words()]);
            for words in scores.into_iter().filter(|_| ranking.rows().is_in_long_tie(spot, scores[0])) {
                _ = places.try_push(ranking.rows().approach(RANKED, Probe { words, tie: Tie::First }));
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
            fetcher.rows(id, Need::Now);
        }
        if !places.is_empty() {
            Place::fetch_leaves(&places, Need::Now);
        }
    }

    /// Starts fetching a member for [`Editor::fetch_for`].
    #[inline(always)]
    pub fn announce<'m>(&self, member: &'m [u8]) -> Announced<'m> {
        self.board.members.names().announce(member)
    }

    /// For up to [`WRITES_AHEAD`] writes that are about to be made in turn, and whose members are announced.
    pub fn fetch_for(&self, writes: &mut [Write]) {
        let Some(fetcher) = self.board.fetcher() else { return };
        writes.iter_mut().for_each(|write| self.board.members.names().guess(&mut write.member));
        fetcher.all(&writes.iter().filter_map(|write| write.member.guess).collect::<ArrayVec<_, WRITES_AHEAD>>());
        let (mut moved, mut words) = (Vec::with_capacity(writes.len()), Vec::with_capacity(4 * writes.len()));
        for write in writes.iter_mut().filter(|write| !write.changes.is_empty()) {
            for (position, &view) in write.route.views.iter().enumerate() {
                let Some(ranking) = self.board.views.get(view).map(|open| &open.ranking) else { continue };
                let (mut key, start) = (KeyRoom::new(), words.len());
                let seen = write.member.guess.and_then(|id| ranking.rows().peek(id, &mut key));
                write.seen = if position == 0 { seen } else { write.seen };
                if self.guess_key(write, (view, ranking), &key, &mut words).is_some() {
                    moved.push((ranking, write.member.guess.unwrap_or(Id::MAX), start..words.len()));
                }
            }
        }
        let mut places = Places::new();
        writes.iter().for_each(|write| self.board.approach_entries(write, &mut places));
        for (ranking, id, key) in moved {
            ranking.each_place(self.board.members.table(), id, &words[key], |place| _ = places.try_push(place));
        }
        Place::choose_leaves(&mut places);
        Place::fetch_leaves(&places, Need::Soon);
    }

    /// Appends what the write will make of the key `old`, which is empty for a new row. Caps and conditions are
    /// left out, as a guess need not be right.
    #[inline(always)]
    fn guess_key(
        &self,
        write: &Write,
        (view, ranking): (OpenId, &Ranking),
        old: &[u64],
        words: &mut Vec<u64>,
    ) -> Option<()> {
        let (schema, instant, mut values) =
            (ranking.schema(), self.instant_of(write, view), ArrayVec::<_, MAX_FIELDS>::new());
        for (index, (change, field)) in write.changes.iter().zip(schema.fields()).enumerate() {
            values.push(change.applied(field, if old.is_empty() { 0 } else { schema.value(old, index) }, instant)?);
        }
        schema.spell_key(&values, write.route.at.unwrap_or(self.stamp.max(self.time) + 1), |word| words.push(word))
    }
}
