//! Fetching ahead for work on many members.
//!
//! Each member costs a chain of cache misses, but their chains are independent. So each link is
//! begun for a whole group before the next. Nothing here changes anything, or has to be right.

use smallvec::SmallVec;

use super::ranking::RANKED;
use super::{Board, FieldChange, OpenId};
use crate::index::{Announced, Forest, Id};

/// Members that are fetched together. Many more would push each other out of the cache.
pub(super) const GROUP: usize = 32;
/// So many open views are fetched: `all`, and one of each unit.
pub(super) const VIEWS: usize = 6;
/// A board with fewer members stays in the cache. Tests fetch on small ones too.
const MIN_MEMBERS: usize = if cfg!(any(test, fuzzing)) { 1 } else { 1 << 14 };

type Group<T> = SmallVec<[T; GROUP]>;

impl Board {
    fn is_worth_fetching(&self) -> bool {
        self.roster.names.len() >= MIN_MEMBERS
    }

    #[inline(always)]
    pub(super) fn fetched_views(&self) -> impl Iterator<Item = &Forest> {
        self.open.iter().take(VIEWS).map(|open| open.ranking.rows())
    }

    fn forests(&self) -> impl Iterator<Item = &Forest> {
        self.fetched_views().chain(self.deadlines.as_deref())
    }

    /// Starts fetching one member that is about to be looked up.
    #[inline(always)]
    pub fn expect(&self, member: Announced) {
        if let Some(id) = self.roster.names.seek_announced(member).peek() {
            self.fetched_views().for_each(|rows| rows.prefetch(id));
        }
    }

    /// What tells whether these ids have rows, but not the rows themselves.
    pub(super) fn fetch_homes(&self, ids: &[Id]) {
        if self.is_worth_fetching() {
            self.forests().for_each(|rows| ids.iter().for_each(|&id| rows.prefetch(id)));
            self.forests().for_each(|rows| ids.iter().for_each(|&id| _ = rows.home(id)));
        }
    }

    fn fetch_rows(&self, ids: &[Id]) {
        self.fetch_homes(ids);
        for rows in self.forests() {
            ids.iter().filter_map(|&id| rows.home(id)).for_each(|home| rows.prefetch_parent(home.fetched()));
        }
    }

    /// For members that are about to be removed.
    pub(super) fn fetch_leavers(&self, ids: impl Iterator<Item = Id>) {
        if self.is_worth_fetching() {
            let ids: Group<_> = ids.collect();
            self.roster.names.fetch_for_removal(&ids);
            self.fetch_rows(&ids);
        }
    }

    /// The ids that the members probably have.
    fn guess_ids(&self, members: &[&[u8]]) -> Group<Option<Id>> {
        let mut sought: Group<_> = members.iter().map(|member| self.roster.names.seek(member)).collect();
        sought.iter_mut().map(|sought| sought.peek()).collect()
    }

    /// As `fetch_leavers`, by name.
    pub(super) fn fetch_named_leavers(&self, members: &[&[u8]]) {
        if self.is_worth_fetching() {
            self.fetch_leavers(self.guess_ids(members).into_iter().flatten());
        }
    }

    /// For members that are about to be written in `views`. `changes` has one for each of their fields.
    pub(super) fn fetch_writes(&self, members: &[&[u8]], changes: &[FieldChange], views: &[OpenId]) {
        if !self.is_worth_fetching() {
            return;
        }
        let (ids, schema) = (self.guess_ids(members), &self.settings.schema);
        let known: Group<_> = ids.iter().copied().flatten().collect();
        known.iter().for_each(|&id| self.roster.names.prefetch(id));
        self.fetch_rows(&known);
        if !self.settings.plain {
            return;
        }
        for &view in views {
            let rows = self.open_view(view).map(|open| open.ranking.rows());
            let value = |(&id, change): (&Option<Id>, &FieldChange)| {
                let home = rows.zip(id).and_then(|(rows, id)| rows.home(id));
                let before = home.map_or(0, |home| schema.term(0, home.first_word()).1);
                Some((view, change.applied(schema.first_kind(), before)?))
            };
            self.fetch_places(ids.iter().zip(changes).filter_map(value));
        }
    }

    /// Where each value would now go in its view, on a plain board.
    #[inline(always)]
    pub(super) fn fetch_places(&self, values: impl Iterator<Item = (OpenId, i64)>) {
        let place =
            |(view, value)| Some((self.open_view(view)?.ranking.rows(), self.settings.schema.plain_key(value, 0)[0]));
        if self.is_worth_fetching() {
            Forest::fetch_places(RANKED, values.filter_map(place));
        }
    }
}
