//! Fetching ahead.
//!
//! Reaching a member's rows is a chain of cache misses, but the chains of different members, views and
//! groups are independent. So each link is begun for all of them before the next. Nothing here changes
//! anything, or has to be right.

use arrayvec::ArrayVec;

use super::members::Members;
use super::settings::limits;
use super::views::Views;
use crate::index::{Burst, Forest, Id, Leaf, Need, trickle};

/// Members that are fetched together. Many more would push each other out of the cache.
pub const GROUP: usize = 32;
/// So many open views are fetched: `all`, and one of each unit.
const VIEWS: usize = 6;
/// The most forests that are fetched for one member.
pub const FORESTS: usize = VIEWS * (1 + limits::GROUPS) + 1;
/// A board with fewer members stays in the cache. Tests fetch on small ones too.
const MIN_MEMBERS: usize = if cfg!(any(test, fuzzing)) { 1 } else { 1 << 13 };

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    members: &'a Members,
    views: &'a Views,
}

impl<'a> Fetcher<'a> {
    /// `None` where fetching would not pay.
    #[inline(always)]
    pub fn new(members: &'a Members, views: &'a Views) -> Option<Self> {
        (members.names().len() >= MIN_MEMBERS).then_some(Self { members, views })
    }

    /// Every forest in which a member can have a row, and whether it is a view's main one.
    #[inline(always)]
    pub fn each_forest(self, mut visit: impl FnMut(&'a Forest, bool)) {
        for open in self.views.open().iter().take(VIEWS) {
            visit(open.ranking.rows(), true);
            for rows in open.ranking.group_forests() {
                visit(rows, false);
            }
        }
        if let Some(rows) = self.members.deadlines().rows() {
            visit(rows, false);
        }
    }

    /// What `details` will read.
    #[inline(always)]
    pub fn blocks(self, id: Id, burst: &mut Burst) {
        self.members.table().groups().prefetch_block(id, burst);
        self.members.names().prefetch_block(id, burst);
    }

    /// What a member has apart from rows.
    #[inline(always)]
    pub fn details(self, id: Id, burst: &mut Burst) {
        self.views.windows().filter_map(|(_, open)| open.sums()).for_each(|sums| sums.prefetch(id, burst));
        self.members.table().groups().prefetch(id, burst);
        self.members.names().prefetch(id, burst);
    }

    /// Those, and what tells in which leaves its rows are.
    #[inline(always)]
    pub fn homes(self, id: Id, burst: &mut Burst) {
        self.each_forest(
            #[inline(always)]
            |rows, _| rows.prefetch_home(id, burst),
        );
        self.details(id, burst);
    }

    /// The links up to the leaves' entries, which tell in which views the members are.
    pub fn leaves(self, ids: &[Id]) -> Vec<(&'a Forest, Leaf)> {
        let mut leaves = Vec::with_capacity(ids.len());
        in_bursts(ids, |&id, burst| self.homes(id, burst));
        in_bursts(ids, |&id, burst| self.each_forest(|rows, _| leaves.push((rows, rows.prefetch_leaf(id, burst)))));
        leaves
    }

    /// Every link.
    fn all(self, ids: &[Id]) {
        trickle::keep(0);
        let leaves = self.leaves(ids);
        in_bursts(&leaves, |&(rows, leaf), burst| rows.prefetch_rows(leaf, burst));
        in_bursts(&leaves, |&(rows, leaf), burst| rows.prefetch_counts(leaf, burst));
    }

    /// For up to [`GROUP`] members that are about to be looked up.
    pub fn named<'m>(self, members: impl Iterator<Item = &'m [u8]>) {
        let mut sought: ArrayVec<_, GROUP> = members.map(|member| self.members.names().seek(member)).collect();
        self.all(&sought.iter_mut().filter_map(|member| member.peek()).collect::<ArrayVec<_, GROUP>>());
    }

    /// For members that are about to be removed.
    pub fn leavers(self, ids: impl Iterator<Item = Id>) {
        let ids: Vec<_> = ids.collect();
        self.members.names().fetch_for_removal(&ids);
        self.all(&ids);
    }
}

#[inline(always)]
fn in_bursts<T>(items: &[T], mut step: impl FnMut(&T, &mut Burst)) {
    let mut burst = Burst::default();
    for items in items.chunks(8) {
        items.iter().for_each(|item| step(item, &mut burst));
        burst.fire(Need::Soon);
    }
}
