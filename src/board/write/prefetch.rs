//! Fetching ahead for a write: its member's rows, and the places to which those will move.

use arrayvec::ArrayVec;

use super::Editor;
use super::request::Write;
use crate::board::Board;
use crate::board::apply::Moves;
use crate::board::fetch::FORESTS;
use crate::board::members::Topic;
use crate::index::{Burst, Forest, Id, Need, Place, trickle};

/// A forest, by names that do not borrow the board.
#[derive(Clone, Copy)]
pub(super) enum Site {
    /// An open view's index, and the forest's number there.
    Rows(u32, u8),
    Map(Topic),
}

/// So many places are fetched for one write.
pub(super) type Places = ArrayVec<(Site, Place), 64>;

impl Board {
    #[inline(always)]
    fn forest_at(&self, site: Site) -> Option<&Forest> {
        match site {
            Site::Rows(view, number) => self.views.open().get(view as usize)?.ranking.forest(number.into()),
            Site::Map(topic) => Some(self.members.map(topic)?.entries()),
        }
    }

    /// Where a row with this key would go, in the open view at `index` and in the member's groups there.
    #[inline(always)]
    pub(super) fn approach_row(
        &self,
        index: usize,
        id: Option<Id>,
        key: &[u64],
        places: &mut Places,
        burst: &mut Burst,
    ) {
        self.views.open()[index].ranking.each_place(
            self.members.table(),
            id.unwrap_or(Id::MAX),
            key,
            burst,
            #[inline(always)]
            |number, place| _ = places.try_push((Site::Rows(index as u32, number as u8), place)),
        );
    }

    /// For a write that is planned.
    #[inline(always)]
    pub(super) fn approach_moves(&self, id: Option<Id>, moves: &Moves, places: &mut Places, burst: &mut Burst) {
        if self.fetcher().is_none() {
            return;
        }
        let mut words = &moves.words[..];
        for index in moves.views.iter().filter_map(|&view| self.views.index_of(view)) {
            let key = words.split_off(..self.settings.schema.key_words()).expect("a key for each view");
            self.approach_row(index, id, key, places, burst);
        }
    }

    /// Tells each row that is to move which leaf was found for it.
    #[inline(always)]
    pub(super) fn head_for(&self, places: &Places, moves: &mut Moves) {
        for &(site, place) in places {
            let Site::Rows(index, 0) = site else { continue };
            let at = moves.views.iter().position(|&view| view == self.views.open()[index as usize].id);
            at.and_then(|at| moves.old[at].as_mut()).into_iter().for_each(|old| old.head_for(place));
        }
    }

    /// Where the member's IDs and allowances lie.
    #[inline(always)]
    pub(super) fn approach_entries(&self, write: &Write, places: &mut Places, burst: &mut Burst) {
        for (topic, is_used) in [(Topic::Id, write.rules.id.is_some()), (Topic::Allowance, self.settings.capped)] {
            if let Some(map) = self.members.map(topic).filter(|_| is_used) {
                _ = places.try_push((Site::Map(topic), map.entries().approach(0, &[write.owner], burst)));
            }
        }
    }

    /// With `Need::Now`, the branches may still be on their way, so that each choice leaves room for more.
    #[inline(never)]
    pub(super) fn choose_leaves(&self, places: &mut Places, need: Need, burst: &mut Burst) {
        for (site, place) in places {
            self.forest_at(*site).into_iter().for_each(|forest| forest.choose_leaf(place, burst));
            if need == Need::Now {
                trickle::release();
            }
        }
    }

    #[inline(never)]
    pub(super) fn fetch_leaves(&self, places: &Places, burst: &mut Burst) {
        for &(site, place) in places {
            self.forest_at(site).into_iter().for_each(|forest| forest.fetch_leaf(place, burst));
        }
    }
}

impl Editor<'_> {
    /// For a write that is alone: the member's rows and its entries, side by side.
    #[inline(never)]
    pub(super) fn fetch_one(&self, write: &mut Write) {
        let (board, mut places, burst) = (&*self.board, Places::new(), &mut Burst::alone());
        trickle::keep(0);
        let row = board.fetcher().and_then(|fetcher| {
            board.members.names().guess(&mut write.member);
            Some((fetcher, write.member.guess?))
        });
        if write.owner != 0 {
            if let Some((fetcher, id)) = row {
                fetcher.each_forest(|rows, _| rows.prefetch_block(id, burst));
                fetcher.blocks(id, burst);
                burst.fire(Need::Soon);
            }
            board.approach_entries(write, &mut places, burst);
        }
        let mut leaves = ArrayVec::<_, FORESTS>::new();
        match row {
            Some((fetcher, id)) => {
                fetcher.homes(id, burst);
                burst.fire(Need::Soon);
                fetcher.each_forest(
                    #[inline(always)]
                    |rows, _| leaves.push((rows, rows.prefetch_leaf(id, burst))),
                );
            }
            None if places.is_empty() => return,
            None => burst.fire(Need::Soon),
        }
        if !places.is_empty() {
            board.choose_leaves(&mut places, Need::Now, burst);
        }
        burst.touch(Need::Soon);
        // In the order in which they are read: the first view's, the entries, and the others.
        for (number, &(rows, leaf)) in leaves.iter().enumerate() {
            rows.prefetch_parent(leaf, burst);
            rows.prefetch_rows(leaf, burst);
            if number == 0 && !places.is_empty() {
                board.fetch_leaves(&places, burst);
            }
        }
        if leaves.is_empty() {
            board.fetch_leaves(&places, burst);
        }
        burst.fire(Need::Now);
        for &(rows, leaf) in &leaves {
            rows.prefetch_counts(leaf, burst);
        }
        burst.fire(Need::Soon);
    }
}
