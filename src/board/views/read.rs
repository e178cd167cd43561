//! Reading a view.

use super::ordered::OrderedRows;
use super::ranking::{HIDDEN, RANKED, Ranking};
use crate::board::members::{Groups, MemberTable, Members};
use crate::board::settings::Ties;
use crate::index::{Announced, Home, Id, Key, Names, Probe, Sought, Spot, Tie};
use crate::score::Schema;

/// Rows in rank order: a whole view, or one group in it.
#[derive(Clone, Copy)]
pub struct RankedRows<'a> {
    pub names: &'a Names,
    ordered: &'a OrderedRows,
    tree: u32,
    len: usize,
}

impl<'a> RankedRows<'a> {
    #[inline(always)]
    pub fn whole(table: &'a MemberTable, ranking: &'a Ranking) -> Self {
        Self { names: table.names(), ordered: ranking.main(), tree: RANKED, len: ranking.len() }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn key_words(&self) -> usize {
        self.ordered.rows().width()
    }

    /// The member's id, index and key.
    #[inline]
    pub fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)> {
        let (id, spot, _) = self.seek_row(self.names.seek(member)).find()?;
        Some((id, spot.index, self.ordered.rows().key(spot)))
    }

    /// Begins to look for a member's row.
    #[inline(always)]
    pub fn seek(self, member: Announced<'a>) -> SoughtRow<'a> {
        self.seek_row(self.names.seek_announced(member))
    }

    #[inline(always)]
    fn seek_row(self, mut name: Sought<'a>) -> SoughtRow<'a> {
        name.peek().inspect(|&id| self.ordered.rows().fetch_home(id));
        SoughtRow { ranked: self, name }
    }

    #[inline(always)]
    fn counts(&self, spot: &Spot) -> bool {
        spot.tree == self.tree && spot.index < self.len
    }

    #[inline(always)]
    pub fn locate(&self, id: Id) -> Option<(usize, Key)> {
        let spot = self.ordered.rows().locate(id).filter(|spot| self.counts(spot))?;
        Some((spot.index, self.ordered.rows().key(spot)))
    }

    pub fn row(&self, index: usize) -> Option<(Id, Key)> {
        let spot = (index < self.len).then(|| self.ordered.rows().spot_at(self.tree, index))?;
        Some((self.ordered.rows().id(spot), self.ordered.rows().key(spot)))
    }

    /// Fills `into` with the id and then the key of each row from `index` on. They must exist.
    #[inline]
    pub fn read(&self, index: usize, into: &mut [u64]) {
        self.ordered.rows().read(self.tree, index, into);
    }

    pub fn count_before(&self, probe: Probe) -> usize {
        self.ordered.rows().count_before(self.tree, probe).min(self.len)
    }

    /// How many distinct scores are better than `score`. The board must keep dense ranks.
    pub fn scores_before(&self, score: &[u64]) -> usize {
        let before = self.ordered.scores_before(self.tree, score);
        let is_cut = self.len < self.ordered.rows().len(self.tree);
        if is_cut { before.min(self.ordered.distinct(self.tree, self.len)) } else { before }
    }

    /// The rank of the row at `index`.
    #[inline]
    pub fn rank(&self, ties: Ties, index: usize, score: &[u64]) -> usize {
        1 + match ties {
            Ties::Unique => index,
            Ties::Shared => self.count_before(Probe { words: score, tie: Tie::First }),
            Ties::Dense => self.scores_before(score),
        }
    }
}

/// A member that is being looked for. See [`Names::seek`].
pub struct SoughtRow<'a> {
    ranked: RankedRows<'a>,
    name: Sought<'a>,
}

impl SoughtRow<'_> {
    /// Its id, its spot, and the first word of its key.
    #[inline(always)]
    pub fn find(self) -> Option<(Id, Spot, u64)> {
        let Self { ranked, name } = self;
        let rows = ranked.ordered.rows();
        let (id, home) = name.find_with(
            #[inline(always)]
            |id| (id, rows.home(id)),
            #[inline(always)]
            |(id, home)| (id, home.map(Home::fetched)),
        )?;
        let (spot, word) = rows.first_word_in(home?)?;
        ranked.counts(&spot).then_some((id, spot, word))
    }
}

enum Held<'a> {
    Stored(&'a Ranking),
    /// Made for this read: the board has not opened the view, or cut it, yet.
    Made(Box<Ranking>),
}

/// One view of a board, ready to read.
pub struct View<'a> {
    table: &'a MemberTable,
    ranking: Held<'a>,
    /// The board's members, for a view that is open.
    live: Option<&'a Members>,
    /// The ranked rows before any cut.
    pub total: u64,
}

impl<'a> View<'a> {
    #[inline(always)]
    pub fn open(members: &'a Members, ranking: &'a Ranking) -> Self {
        Self {
            table: members.table(),
            ranking: Held::Stored(ranking),
            live: Some(members),
            total: ranking.len() as u64,
        }
    }

    pub fn unwritten(members: &'a Members, empty: Ranking) -> Self {
        let ranking = Held::Made(Box::new(empty));
        Self { table: members.table(), ranking, live: Some(members), total: 0 }
    }

    pub fn frozen(table: &'a MemberTable, ranking: &'a Ranking, total: u64, top: Option<u64>) -> Self {
        let ranking = top.map_or(Held::Stored(ranking), |top| {
            let mut cut = Box::new(ranking.clone());
            cut.cut_to_top(table.names(), top);
            Held::Made(cut)
        });
        Self { table, ranking, live: None, total }
    }

    #[inline(always)]
    fn ranking(&self) -> &Ranking {
        match &self.ranking {
            Held::Stored(ranking) => ranking,
            Held::Made(ranking) => ranking,
        }
    }

    #[inline(always)]
    pub fn schema(&self) -> &Schema {
        self.ranking().schema()
    }

    /// Whether it holds any row, ranked or hidden.
    pub fn has_rows(&self) -> bool {
        self.ranking().rows().total() > 0
    }

    #[inline(always)]
    pub fn whole(&self) -> RankedRows<'_> {
        RankedRows::whole(self.table, self.ranking())
    }

    fn all_groups(&self) -> &Groups {
        self.ranking().groups(self.table)
    }

    /// `None` where the group has no members.
    pub fn group(&self, dimension: usize, value: &[u8]) -> Option<RankedRows<'_>> {
        let (names, tree) = (self.table.names(), self.all_groups().names(dimension)?.find(value)?);
        let (ordered, len) = self.ranking().group(names, dimension, tree)?;
        Some(RankedRows { names, ordered, tree, len })
    }

    /// The groups of a dimension as rows, or `None` where there are none or the view has no totals for it.
    pub fn totals(&self, dimension: usize) -> Option<RankedRows<'_>> {
        let ordered = self.ranking().totals(dimension)?.ordered();
        let len = ordered.rows().len(RANKED);
        self.all_groups().names(dimension).map(|names| RankedRows { names, ordered, tree: RANKED, len })
    }

    pub fn has_totals(&self, dimension: usize) -> bool {
        self.ranking().totals(dimension).is_some()
    }

    /// How many ranked members one of those rows stands for.
    pub fn group_size(&self, dimension: usize, group: Id) -> u32 {
        self.ranking().totals(dimension).map_or(0, |totals| totals.count(group))
    }

    pub fn meta(&self, id: Id) -> Option<&'a [u8]> {
        self.table.meta(id)
    }

    pub fn version(&self, id: Id) -> u64 {
        self.table.version(id)
    }

    pub fn deadline(&self, id: Id) -> Option<i64> {
        self.live?.deadlines().get(id)
    }

    /// Each dimension in which the member has a group, and that group's value.
    pub fn groups(&self, id: Id) -> impl Iterator<Item = (u8, &[u8])> {
        let pinned = self.ranking().pinned().filter(|_| self.ranking().holds(id));
        pinned.unwrap_or(self.table.groups()).values(id)
    }

    pub fn is_in(&self, id: Id, (dimension, value): (usize, &[u8])) -> bool {
        self.groups(id).any(|group| group == (dimension as u8, value))
    }

    /// A hidden member's id and key, if it has a score here.
    pub fn find_hidden(&self, member: &[u8]) -> Option<(Id, Key)> {
        let id = self.table.names().find(member)?;
        Some((id, self.hidden_key(id)?))
    }

    /// The key of a hidden member, if it has a score here.
    pub fn hidden_key(&self, id: Id) -> Option<Key> {
        let rows = self.ranking().rows();
        rows.locate(id).filter(|spot| spot.tree == HIDDEN).map(|spot| rows.key(spot))
    }

    /// Up to `count` ids that may be in the group (or, with `hidden`, are hidden members of it), and
    /// the cursor for the next ones, which is 0 at the end.
    ///
    /// An open view goes by id, which a member keeps however its score moves. A frozen view may be
    /// renumbered, so it goes by index; upwards, as a purge shifts rows that way. The cursor's low
    /// bit tells which, so that a view that freezes during a scan starts over.
    pub fn scan(&self, cursor: u64, count: usize, group: Option<(usize, &[u8])>, hidden: bool) -> (u64, Vec<Id>) {
        let is_frozen = self.live.is_none();
        let resume = (cursor != 0 && (cursor & 1 == 1) == is_frozen).then_some(cursor >> 1);
        let (next, mut ids) = if is_frozen {
            let hidden_rows = RankedRows { tree: HIDDEN, len: self.ranking().rows().len(HIDDEN), ..self.whole() };
            let rows = match group {
                _ if hidden => Some(hidden_rows),
                Some((dimension, value)) => self.group(dimension, value),
                None => Some(self.whole()),
            };
            let Some(rows) = rows else { return (0, Vec::new()) };
            let end = resume.map_or(rows.len, |end| rows.len.min(end as usize));
            let start = end.saturating_sub(count);
            let ids = rows.ordered.rows().iter_from(rows.tree, start).take(end - start).map(|row| row.0).collect();
            (if start == 0 { 0 } else { (start as u64) << 1 | 1 }, ids)
        } else {
            let from = resume.unwrap_or(0).min(Id::MAX.into()) as Id;
            let mut ids: Vec<Id> = if hidden {
                self.table.hidden_from(from).take(count + 1).collect()
            } else {
                self.ranking().rows().ids_from(from).take(count + 1).collect()
            };
            let next = if ids.len() > count { ids.pop() } else { None };
            (next.map_or(0, |id| u64::from(id) << 1), ids)
        };
        ids.retain(|&id| group.is_none_or(|group| self.is_in(id, group)));
        (next, ids)
    }
}
