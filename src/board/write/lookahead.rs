//! Fetching ahead for a batch.
//!
//! Each link of a write's chain of cache misses is begun some writes before the next link needs it. So every
//! turn takes one step for each of several later writes, and memory works while the turn's own write is made.
//! Taking a step for many writes at once would ask for more lines than can be on their way.

use arrayvec::ArrayVec;

use super::plan::next_key;
use super::prefetch::Places;
use super::{Editor, FieldChange, Route, Rules, Write};
use crate::board::fetch::{FORESTS, Fetcher};
use crate::index::{Announced, Burst, Id, KeyRoom, Leaf, Need, trickle};

/// How many turns before a write each of its steps is taken. Whole leaves come as late as they can, so that
/// they stay in the cache.
mod lead {
    /// The name's bucket, unless the batch is shorter. Its slot comes halfway from there to the next step.
    pub const BUCKET: usize = 24;
    pub const BLOCKS: usize = 8;
    pub const HOMES: usize = 7;
    pub const LEAVES: usize = 6;
    /// Those of the views themselves, which aiming reads.
    pub const MAIN_ROWS: usize = 5;
    /// Aiming ends its turn, so the branches that it finds are fetched in the next.
    pub const AIM: usize = 4;
    pub const CHOICE: usize = 2;
    pub const OTHER_ROWS: usize = 1;
}

/// So many runs of lines may be left over from the turn before.
const LATE_RUNS: usize = 4;
const MEMBERS: usize = (lead::BUCKET + 1).next_power_of_two();
const LEAVES: usize = lead::LEAVES.next_power_of_two();
/// Room for the writes that have been aimed and not yet made. The caller keeps so many.
pub const AIMED: usize = lead::AIM;

/// What fetching has found out about a write.
#[derive(Default)]
struct Aim {
    owner: u64,
    seen: Option<u8>,
    places: Places,
}

/// In each turn that [`Lookahead::advance`] begins, the caller makes one write and then aims a later one,
/// where there are such.
#[derive(Default)]
pub struct Lookahead<'a> {
    len: usize,
    /// That of the first step.
    lead: usize,
    /// `lead::BUCKET + 1` more than the index of the turn's write.
    turn: usize,
    members: [Announced<'a>; MEMBERS],
    aims: [Aim; AIMED],
    /// For each forest, the leaves of the next writes' members.
    leaves: ArrayVec<[Leaf; LEAVES], FORESTS>,
    burst: Burst,
}

impl<'a> Lookahead<'a> {
    #[inline(always)]
    pub fn new(len: usize) -> Self {
        let lead = len.clamp(lead::BLOCKS + 2, lead::BUCKET);
        Self { len, lead, turn: lead::BUCKET - lead, ..Self::default() }
    }

    /// The write that is so many turns away, if there is one.
    #[inline(always)]
    fn ahead(&self, lead: usize) -> Option<usize> {
        Some((self.turn + lead).wrapping_sub(lead::BUCKET + 1)).filter(|&index| index < self.len)
    }

    /// Begins a turn. False after the last.
    #[inline(always)]
    pub fn advance(&mut self, editor: &Editor, member: impl Fn(usize) -> &'a [u8]) -> bool {
        if self.turn == self.len + lead::BUCKET {
            return false;
        }
        self.turn += 1;
        if let Some(index) = self.ahead(self.lead) {
            self.members[index % MEMBERS] = editor.board.members.names().announce(member(index), &mut self.burst);
        }
        self.fetch(editor);
        true
    }

    /// The write to make in this turn.
    #[inline(always)]
    pub fn to_write(&self) -> Option<usize> {
        self.ahead(0)
    }

    /// The one that [`Lookahead::aim`] must get after that.
    #[inline(always)]
    pub fn to_aim(&self) -> Option<usize> {
        self.ahead(lead::AIM)
    }

    #[inline(never)]
    fn fetch(&mut self, editor: &Editor) {
        let (board, names) = (&*editor.board, editor.board.members.names());
        trickle::keep(LATE_RUNS);
        if let Some(fetcher) = board.fetcher() {
            if let Some(index) = self.ahead((self.lead + lead::BLOCKS) / 2) {
                names.prefetch_slot(&self.members[index % MEMBERS], &mut self.burst);
            }
            if let Some(index) = self.ahead(lead::BLOCKS) {
                names.guess(&mut self.members[index % MEMBERS]);
            }
            if self.turn + lead::BLOCKS > lead::BUCKET {
                self.fetch_rows(fetcher);
            }
        }
        if let Some(index) = self.ahead(lead::CHOICE) {
            board.choose_leaves(&mut self.aims[index % AIMED].places, Need::Soon, &mut self.burst);
        }
        if let Some(index) = self.ahead(lead::OTHER_ROWS) {
            board.fetch_leaves(&self.aims[index % AIMED].places, &mut self.burst);
        }
        self.burst.touch(Need::Soon);
    }

    /// The steps from a member's id to its rows.
    #[inline(always)]
    fn fetch_rows(&mut self, fetcher: Fetcher) {
        let id = |lead| -> Option<Id> { self.members[self.ahead(lead)? % MEMBERS].guess };
        let (blocks, homes, leaves) = (id(lead::BLOCKS), id(lead::HOMES), id(lead::LEAVES));
        let (burst, turn, mut number) = (&mut self.burst, self.turn, 0);
        blocks.into_iter().for_each(|id| fetcher.blocks(id, burst));
        homes.into_iter().for_each(|id| fetcher.details(id, burst));
        trickle::release();
        fetcher.each_forest(
            #[inline(always)]
            |rows, is_main| {
                if self.leaves.len() == number {
                    std::hint::cold_path();
                    self.leaves.push(Default::default());
                }
                let (found, at) = (&mut self.leaves[number], |lead: usize| (turn + lead) % LEAVES);
                blocks.into_iter().for_each(|id| rows.prefetch_block(id, burst));
                homes.into_iter().for_each(|id| rows.prefetch_home(id, burst));
                found[at(lead::LEAVES)] = leaves.map(|id| rows.prefetch_leaf(id, burst)).unwrap_or_default();
                rows.prefetch_parent(found[at(lead::MAIN_ROWS)], burst);
                rows.prefetch_counts(found[at(lead::AIM)], burst);
                rows.prefetch_rows(found[at(if is_main { lead::MAIN_ROWS } else { lead::OTHER_ROWS })], burst);
                number += 1;
            },
        );
        trickle::release();
    }

    /// Guesses where the write at `index` will put its rows.
    #[inline(never)]
    pub fn aim(&mut self, editor: &Editor, index: usize, changes: &[FieldChange], rules: &Rules, route: &Route) {
        trickle::release();
        let (board, member, burst) = (&*editor.board, self.members[index % MEMBERS], &mut self.burst);
        let (write, aim) = (Write::new(&board.settings, member, changes, rules, route), &mut self.aims[index % AIMED]);
        (aim.owner, aim.seen) = (write.owner, None);
        aim.places.clear();
        board.approach_entries(&write, &mut aim.places, burst);
        if changes.is_empty() || board.fetcher().is_none() {
            return;
        }
        let time = route.at.unwrap_or(editor.stamp.max(editor.time) + 1);
        for (position, &view) in route.views.iter().enumerate() {
            let Some(index) = board.views.index_of(view) else { continue };
            let (ranking, mut old, mut new) = (&board.views.open()[index].ranking, KeyRoom::new(), KeyRoom::new());
            let seen = member.guess.and_then(|id| ranking.rows().peek(id, &mut old));
            aim.seen = if position == 0 { seen } else { aim.seen };
            // Caps and conditions are left out, as a guess need not be right.
            let (old, times) = (seen.map(|_| &old[..]), (time, editor.instant_of(&write, view)));
            let numbers = &mut ArrayVec::new();
            if next_key(&write, changes, ranking.schema(), old, times, numbers, |word| new.push(word)).is_ok() {
                trickle::release();
                board.approach_row(index, member.guess, &new, &mut aim.places, burst);
            }
        }
    }

    /// The write at `index`, which must be made of what it was aimed with.
    #[inline(always)]
    pub fn write<'w>(&self, index: usize, changes: &'w [FieldChange], rules: &'w Rules, route: &'w Route) -> Write<'w>
    where
        'a: 'w,
    {
        let Aim { owner, seen, .. } = self.aims[index % AIMED];
        Write { member: self.members[index % MEMBERS], changes, rules, route, owner, seen }
    }
}
