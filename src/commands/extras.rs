//! What a row can carry after its score.

use std::borrow::Cow;

use super::args::{Args, Word};
use super::reader::Reader;
use crate::board::{Result, Ties, View, ViewName, fail};
use crate::calendar::{MILLISECOND, print_instant};
use crate::query::{Ranked, Rows};

pub const EXTRAS: &str =
    "[WITHMETA] [WITHTIME] [WITHPERCENT] [WITHVERSION] [WITHTTL] [WITHGROUPS] [WITHPOSITION] [SINCE view]";

/// `WITHGROUPS` and `SINCE` may have to search every key for every row.
const MAX_SEARCHES: usize = 1_000_000;

#[derive(Clone, PartialEq)]
pub enum Extra {
    Meta,
    Time,
    Percent,
    Version,
    Ttl,
    Groups,
    Position,
    Count,
    Since(ViewName),
}

/// The value of one extra in one row.
pub enum Cell<'a> {
    Nil,
    Text(Cow<'a, [u8]>),
    Integer(i64),
    /// The row's own. It is printed as it is sent, being twice as long as the member.
    Position,
    /// Each with its name, its value and the rank in it.
    Groups(Vec<(&'a [u8], &'a [u8], Option<usize>)>),
}

impl<'a> Cell<'a> {
    fn text(text: Option<impl Into<Vec<u8>>>) -> Self {
        text.map_or(Self::Nil, |text| Self::Text(Cow::Owned(text.into())))
    }
}

impl Extra {
    pub fn parse(word: Word, args: &mut Args) -> Result<Self> {
        if &*word == b"SINCE" {
            return Ok(Self::Since(args.view()?));
        }
        let plain = [
            Self::Meta,
            Self::Time,
            Self::Percent,
            Self::Version,
            Self::Ttl,
            Self::Groups,
            Self::Position,
            Self::Count,
        ];
        plain.into_iter().find(|extra| extra.keyword().as_bytes() == &*word).ok_or_else(|| args.unknown())
    }

    /// Its keyword, and its name in JSON.
    fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Meta => ("WITHMETA", "meta"),
            Self::Time => ("WITHTIME", "time"),
            Self::Percent => ("WITHPERCENT", "percent"),
            Self::Version => ("WITHVERSION", "version"),
            Self::Ttl => ("WITHTTL", "ttl"),
            Self::Groups => ("WITHGROUPS", "groups"),
            Self::Position => ("WITHPOSITION", "position"),
            Self::Count => ("WITHCOUNT", "count"),
            Self::Since(_) => ("SINCE", "since"),
        }
    }

    pub fn keyword(&self) -> &'static str {
        self.names().0
    }

    pub fn json_name(&self) -> &'static str {
        self.names().1
    }

    /// Whether it depends on other rows than its own.
    pub fn is_relative(&self) -> bool {
        matches!(self, Self::Percent | Self::Groups | Self::Since(_))
    }
}

/// How the rows of a reply stand.
#[derive(Clone, Copy, PartialEq)]
pub enum Listing<'a> {
    Ranked,
    /// Hidden members, and for each whether it has a score.
    Hidden(&'a [bool]),
}

impl Listing<'_> {
    #[inline(always)]
    pub fn has_score(self, row: usize) -> bool {
        !matches!(self, Self::Hidden(scored) if !scored[row])
    }

    fn key<'r>(self, rows: &'r Rows, row: usize) -> Option<&'r [u64]> {
        self.has_score(row).then(|| rows.key(row))
    }
}

impl<'a> Reader<'a> {
    fn view_of(&self, rows: &Rows, row: usize) -> &'a View<'a> {
        self.views[rows.shard(row)].as_ref().expect("a view behind a row")
    }

    /// For each extra that was asked for, its value in each row.
    pub fn extras(&self, rows: &Rows, listing: Listing) -> Result<Vec<Vec<Cell<'a>>>> {
        self.options.extras.iter().map(|extra| self.column(extra, rows, listing)).collect()
    }

    fn column(&self, extra: &Extra, rows: &Rows, listing: Listing) -> Result<Vec<Cell<'a>>> {
        let (schema, keys) = (self.schema, self.views.len());
        if matches!(extra, Extra::Groups | Extra::Since(_)) && keys > 1 && rows.len() * keys > MAX_SEARCHES {
            fail!(
                "{} over {keys} keys is past the limit of {MAX_SEARCHES} rows times keys; ask for fewer rows",
                extra.keyword()
            );
        }
        let each = |cell: &dyn Fn(usize) -> Cell<'a>| (0..rows.len()).map(cell).collect();
        Ok(match extra {
            Extra::Meta => each(&|row| {
                self.view_of(rows, row).meta(rows.id(row)).map_or(Cell::Nil, |meta| Cell::Text(meta.into()))
            }),
            Extra::Time => {
                each(&|row| Cell::text(listing.key(rows, row).and_then(|key| schema.time(key)).map(print_instant)))
            }
            Extra::Percent if listing != Listing::Ranked => each(&|_| Cell::Nil),
            Extra::Percent => {
                // A view that was cut to its top still knows how many members it had.
                let totals = self.views.iter().flatten().map(|view| view.total).fold(0, u64::saturating_add);
                let is_whole = self.options.group.is_none() && self.options.by.is_none();
                let count = (self.merged.len() as u64).max(if is_whole { totals } else { 0 });
                let percent = |rank: usize| (rank as u64 * 10_000).div_ceil(count);
                let ranks = self.merged.ranks(rows, Ties::Shared);
                each(&|row| Cell::text(Some(format!("{}.{:02}", percent(ranks[row]) / 100, percent(ranks[row]) % 100))))
            }
            Extra::Version => each(&|row| Cell::Integer(self.view_of(rows, row).version(rows.id(row)) as i64)),
            Extra::Ttl => each(&|row| {
                let deadline = self.view_of(rows, row).deadline(rows.id(row));
                Cell::Integer(
                    deadline.map_or(-1, |deadline| (deadline - self.now + MILLISECOND - 1).max(0) / MILLISECOND),
                )
            }),
            Extra::Groups => self.groups(rows, listing),
            Extra::Position => each(&|row| if listing.has_score(row) { Cell::Position } else { Cell::Nil }),
            Extra::Count => {
                let group = self.options.by.zip(self.sources.settings()).map(|(name, settings)| settings.group(name));
                let dimension = group.transpose()?.unwrap_or(0);
                each(&|row| Cell::Integer(self.view_of(rows, row).group_size(dimension, rows.id(row)).into()))
            }
            Extra::Since(view) => self.since(view, rows)?,
        })
    }

    fn groups(&self, rows: &Rows, listing: Listing) -> Vec<Cell<'a>> {
        let groups_of = |row| {
            let names = &self.sources.boards[rows.shard(row)].board().settings().groups;
            let groups = self.view_of(rows, row).groups(rows.id(row));
            groups.map(|(dimension, value)| (&names[usize::from(dimension)][..], value, None)).collect()
        };
        let mut cells: Vec<Vec<_>> = (0..rows.len()).map(groups_of).collect();
        // Over many keys, the rows of each group are ranked together.
        let mut together = foldhash::HashMap::<_, Vec<_>>::default();
        for (row, cell) in cells.iter_mut().enumerate().filter(|_| listing == Listing::Ranked) {
            for (name, value, rank) in cell {
                let (group, row) = (Some((*name, *value)), (rows.key(row), rows.member(row)));
                if self.views.len() > 1 {
                    together.entry(group).or_default().push((row, rank));
                } else {
                    *rank = Some(self.sources.merge_leniently(self.views, group).rank_of(row.0, row.1, self.ties));
                }
            }
        }
        for (group, mut wanted) in together {
            self.sources.merge_leniently(self.views, group).rank_all(&mut wanted, self.ties);
        }
        cells.into_iter().map(Cell::Groups).collect()
    }

    fn since(&self, view: &ViewName, rows: &Rows) -> Result<Vec<Cell<'a>>> {
        let views = self.sources.views(view, self.now)?;
        let then = self.sources.merge(&views, self.options)?;
        let key_then = |row| {
            // A member is most likely in the shard that holds it now.
            let mut shards = then.shards.get(rows.shard(row)).into_iter().chain(then.shards.iter());
            shards.find_map(|shard| shard.find(rows.member(row))).map(|found| found.2)
        };
        let cell = |rank: Option<usize>| rank.map_or(Cell::Nil, |rank| Cell::Integer(rank as i64));
        if views.len() == 1 {
            let rank = |row| key_then(row).map(|key| then.rank_of(&key, rows.member(row), self.ties));
            return Ok((0..rows.len()).map(rank).map(cell).collect());
        }
        let mut found: Vec<_> = (0..rows.len()).map(|row| (key_then(row), None)).collect();
        let wanted = found.iter_mut().enumerate();
        let wanted = wanted.filter_map(|(row, (key, rank))| Some(((key.as_deref()?, rows.member(row)), rank)));
        then.rank_all(&mut wanted.collect::<Vec<_>>(), self.ties);
        Ok(found.iter().map(|found| cell(found.1)).collect())
    }
}
