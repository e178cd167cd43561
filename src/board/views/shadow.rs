//! The rows that an open view is going to have, which no read sees until they take its place.
//!
//! A member's row in the shadow follows from its row in the view. [`Shadow::refresh`] derives it, and is called both
//! by every change to that member and by a walk over those that may still be out of date. Since it can be
//! repeated at will, the order of the two does not matter, and each server walks in an order of its own.

use std::collections::VecDeque;

use arrayvec::ArrayVec;

use super::STEP_ROWS;
use super::ranking::{HIDDEN, RANKED, Ranking};
use super::sums::Sums;
use crate::board::members::MemberTable;
use crate::calendar::Reach;
use crate::index::{Burst, Column, Forest, Heap, Id, Mover, Need, discard, trickle};
use crate::score::Values;

/// With more walks waiting than this, a trim that adds one does as much work as it adds.
const FEW_WALKS: usize = 4;

/// Members that are still to be visited. Each is a clone, so that no change can make it longer.
#[derive(Clone)]
enum Walk {
    /// Those of a tree, from an index on.
    Rows(Forest, u32, usize),
    /// Those that have a value, from an id on.
    Ids(Column<u64>, Id),
}

impl Walk {
    fn next(&mut self) -> ArrayVec<Id, STEP_ROWS> {
        match self {
            Self::Rows(rows, tree, next) => {
                let ids: ArrayVec<_, _> = rows.iter_from(*tree, *next).take(STEP_ROWS).map(|row| row.0).collect();
                *next += ids.len();
                ids
            }
            Self::Ids(column, next) => {
                let ids: ArrayVec<_, _> = column.ids_from(*next).take(STEP_ROWS).collect();
                *next = ids.last().map_or(*next, |last| last + 1);
                ids
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Shadow {
    pub(super) ranking: Ranking,
    /// For a window that is sliding: where to.
    pub(super) reach: Option<Reach>,
    walks: VecDeque<Walk>,
    /// How many members the walks have yet to give.
    left: usize,
}

impl Shadow {
    /// The rows of `view` under the formula of `empty`.
    pub(super) fn rebuilding(view: &Ranking, empty: Ranking) -> Self {
        let trees = [RANKED, HIDDEN].into_iter().filter(|&tree| view.rows().len(tree) > 0);
        let walks = trees.map(|tree| Walk::Rows(view.rows().clone(), tree, 0)).collect();
        Self { ranking: empty, reach: None, walks, left: view.rows().total() }
    }

    /// Only the members of the units that leave have to be visited.
    pub(super) fn sliding(view: &Ranking, sums: &Sums, reach: Reach) -> Self {
        let walks = sums.before(reach.first).map(|unit| Walk::Ids(unit.clone(), 0)).collect();
        Self { ranking: view.clone(), reach: Some(reach), walks, left: sums.before(reach.first).map(Column::len).sum() }
    }

    pub(super) fn left(&self) -> usize {
        self.left
    }

    pub(super) fn refresh(&mut self, table: &MemberTable, view: &Ranking, sums: Option<&Sums>, id: Id) {
        let row = view.rows().locate(id).and_then(|spot| {
            let key = view.rows().key(spot);
            let mut values: Values = view.schema().values(&key).collect();
            let stays = self.reach.zip(sums).is_none_or(|(reach, sums)| sums.keep_from(reach.first, id, &mut values));
            stays
                .then(|| (spot.tree, self.ranking.schema().clamped_key(&values, view.schema().time(&key).unwrap_or(0))))
        });
        let Some((tree, key)) = row else {
            self.ranking.remove(table, id);
            return;
        };
        let old = self.ranking.rows().locate(id);
        if old.is_none_or(|old| old.tree != tree || self.ranking.rows().key(old) != key) {
            self.ranking.put(table, tree, id, &key, old);
        }
    }

    /// Visits a few more members.
    pub(super) fn step(&mut self, table: &MemberTable, view: &Ranking, sums: Option<&Sums>) {
        let ids = self.walks.front_mut().map(Walk::next).unwrap_or_default();
        self.left -= ids.len();
        if ids.len() < STEP_ROWS {
            discard(usize::MAX, self.walks.pop_front());
        }
        for ranking in [view, &self.ranking] {
            for rows in std::iter::once(ranking.rows()).chain(ranking.group_forests()) {
                ids.iter().for_each(|&id| rows.fetch_home(id));
            }
        }
        trickle::keep(0);
        let (rows, burst) = (view.rows(), &mut Burst::default());
        let leaves: Vec<_> = ids.iter().map(|&id| rows.prefetch_leaf(id, burst)).collect();
        for step in [Forest::prefetch_rows, Forest::prefetch_counts] {
            burst.fire(Need::Soon);
            leaves.iter().for_each(|&leaf| step(rows, leaf, burst));
        }
        burst.fire(Need::Soon);
        ids.into_iter().for_each(|id| self.refresh(table, view, sums, id));
    }

    /// After a trim that left `view` of the rows `before`.
    pub(super) fn follow_cut(&mut self, table: &MemberTable, view: &Ranking, before: Forest) {
        let left = self.left;
        self.left += before.len(RANKED) - view.len();
        self.walks.push_back(Walk::Rows(before, RANKED, view.len()));
        while self.walks.len() > FEW_WALKS && self.left > left {
            self.step(table, view, None);
        }
    }
}

impl Heap for Shadow {
    fn weigh(&self, samples: usize) -> f64 {
        let walk = |walk: &Walk| match walk {
            Walk::Rows(rows, ..) => rows.weigh(samples),
            Walk::Ids(column, _) => column.weigh(samples),
        };
        self.ranking.weigh(samples) + self.walks.iter().map(walk).sum::<f64>()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.ranking.relocate(mover);
    }
}
