//! Fetching ahead.
//!
//! Reaching a member's rows is a chain of cache misses, but the chains of different members, views and
//! groups are independent. So each link is begun for all of them before the next. Nothing here changes
//! anything, or has to be right.

use arrayvec::ArrayVec;

use super::members::Members;
use super::views::Views;
use crate::index::{Forest, Id, Need};

/// Members that are fetched together. Many more would push each other out of the cache.
pub const GROUP: usize = 32;
/// So many open views are fetched: `all`, and one of each unit.
const VIEWS: usize = 6;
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

    #[inline(always)]
    fn each_forest(self, visit: impl Fn(&'a Forest)) {
        let open = self.views.open();
        for open in &open[..open.len().min(VIEWS)] {
            open.ranking.each_forest(&visit);
        }
        if let Some(rows) = self.members.deadlines().rows() {
            visit(rows);
        }
    }

    /// The first link after the member's id: what tells in which leaves its rows are.
    #[inline(always)]
    pub fn homes(self, id: Id) {
        self.each_forest(
            #[inline(always)]
            |rows| rows.prefetch(id),
        );
        self.views.windows().filter_map(|(_, open)| open.sums()).for_each(|sums| sums.prefetch(id));
        self.members.table().groups().prefetch(id);
        self.members.names().prefetch(id);
    }

    /// The next: where those leaves are.
    #[inline(always)]
    pub fn leaves(self, id: Id) {
        self.each_forest(|rows| _ = rows.home(id));
    }

    /// The last: the rows, and the counts above them.
    #[inline(always)]
    pub fn rows(self, id: Id, need: Need) {
        self.each_forest(
            #[inline(always)]
            |rows| rows.prefetch_row(id, need),
        );
    }

    /// Every link, for ids that are in use.
    pub fn all(self, ids: &[Id]) {
        ids.iter().for_each(|&id| self.homes(id));
        ids.iter().for_each(|&id| self.leaves(id));
        ids.iter().for_each(|&id| self.rows(id, Need::Soon));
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
