//! The reads that follow the ranking. One key answers for itself; shards go through a [`Merge`].

use super::merge::{Merge, top_command};
use super::{Board, Query, Row, Rows, Ties};
use crate::reply::{self, Map};
use crate::{Error, Result};
use redis::{Cmd, ToRedisArgs, Value};
use std::ops::Range;

/// Up to this offset, fetching from the top is cheaper than searching for the page's start.
const SHALLOW: u64 = 64;
/// Larger pages fetch no spare rows, so as to stay within the server's `rank.max-rows`.
const SMALL_PAGE: usize = 1_000;

/// A page that knows its number.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// How many rows the ranking has.
    pub total: u64,
    /// This page's number, from 1.
    pub page: u64,
    /// How many pages there are.
    pub pages: u64,
    /// Its rows; none past the end.
    pub rows: Vec<Row>,
}

impl Page {
    fn read(value: Value, query: &Query) -> Result<Self> {
        let mut map = Map::new(value)?;
        let rows = query.read_rows(map.take("rows"))?;
        Ok(Self { total: map.get("total")?, page: map.get("page")?, pages: map.get("pages")?, rows })
    }
}

impl Board {
    /// How many members the ranking has. One round of requests.
    pub async fn count(&self, query: &Query) -> Result<u64> {
        match self.summed(query).await? {
            Some(groups) => Ok(groups.len() as u64),
            None => Ok(Merge::new(self, query).counts().await?.iter().sum()),
        }
    }

    /// The best `count` rows. One round of requests.
    pub async fn top(&self, count: usize, query: &Query) -> Result<Vec<Row>> {
        self.page(0, count, query).await
    }

    /// `count` rows after the best `offset`. Over shards, the rounds of requests grow at worst
    /// with the logarithm of the board's size, and the rows fetched do not grow with `offset`.
    pub async fn page(&self, offset: u64, count: usize, query: &Query) -> Result<Vec<Row>> {
        if self.keys.len() == 1 {
            return self.rows_alone("RANK.TOP", (count, "OFFSET", offset), query).await;
        }
        if let Some(groups) = self.summed(query).await? {
            return Ok(groups.into_iter().skip(offset.try_into().unwrap_or(usize::MAX)).take(count).collect());
        }
        let mut merge = Merge::new(self, query);
        let spare = if count <= SMALL_PAGE { SHALLOW } else { 0 };
        let (rows, skip) = if offset <= spare || count == 0 || merge.ties == Ties::Dense {
            let skip = if count == 0 { 0 } else { offset as usize };
            (merge.top(count.saturating_add(skip)).await?, skip)
        } else {
            let Some((anchor, skip)) = merge.seek(offset, spare).await? else {
                return Ok(Vec::new());
            };
            (merge.window(anchor, 0, skip + count - 1).await?, skip)
        };
        merge.finish(rows.into_iter().skip(skip).collect(), true).await
    }

    /// The page of this number, from 1, where each has `size` rows.
    pub async fn numbered_page(&self, page: u64, size: usize, query: &Query) -> Result<Page> {
        if self.keys.len() == 1 {
            return Page::read(self.ask_alone("RANK.PAGE", (page, size), query).await?, query);
        }
        if page == 0 || size == 0 {
            return Err(Error::Invalid("a page's number and size start at 1".into()));
        }
        let total = self.count(query).await?;
        let rows = self.page((page - 1).saturating_mul(size as u64).min(total), size, query).await?;
        Ok(Page { total, page, pages: total.div_ceil(size as u64), rows })
    }

    /// The page that a member is on, or `None` if it is absent.
    pub async fn page_of(&self, member: impl AsRef<[u8]>, size: usize, query: &Query) -> Result<Option<Page>> {
        if self.keys.len() == 1 {
            let page = self.ask_alone("RANK.PAGE", ("OF", member.as_ref(), size), query).await?;
            return reply::optional(page, |page| Page::read(page, query));
        }
        let place = Query { extras: Vec::new(), ..query.bare() }.ties(Ties::Unique);
        match self.get(member, &place).await? {
            Some(row) => self.numbered_page(row.rank.div_ceil(size.max(1) as u64), size, query).await.map(Some),
            None => Ok(None),
        }
    }

    /// The `count` rows after a [`Row::position`]. Paging with it repeats no row that stood still.
    pub async fn after(&self, position: &str, count: usize, query: &Query) -> Result<Vec<Row>> {
        self.beside(("AFTER", position), count, query).await
    }

    /// The `count` rows just before a [`Row::position`], best first.
    pub async fn before(&self, position: &str, count: usize, query: &Query) -> Result<Vec<Row>> {
        self.beside(("BEFORE", position), count, query).await
    }

    async fn beside(&self, side: (&str, &str), count: usize, query: &Query) -> Result<Vec<Row>> {
        if self.keys.len() == 1 {
            return self.rows_alone("RANK.TOP", (count, side), query).await;
        }
        let mut merge = Merge::new(self, query);
        let mut rows = merge.gather(|_, key, query| vec![top_command(key, count, Some(side), query)]).await?;
        if side.0 == "BEFORE" {
            rows.drain(..rows.len().saturating_sub(count));
        }
        rows.truncate(count);
        merge.rank_run(&mut rows).await?;
        merge.finish(rows, true).await
    }

    /// A member's row, with its rank on the whole board. Two rounds of requests.
    pub async fn get(&self, member: impl AsRef<[u8]>, query: &Query) -> Result<Option<Row>> {
        Ok(self.near(member, 0, 0, query).await?.and_then(|mut rows| rows.pop()))
    }

    /// As [`get`](Self::get), but a hidden member has a row too, whose rank is 0.
    pub async fn get_with_hidden(&self, member: impl AsRef<[u8]>, query: &Query) -> Result<Option<Row>> {
        let (member, home) = (member.as_ref(), self.shard_of(&member));
        let command = query.finish(redis::cmd("RANK.GET").arg(&self.keys[home]).arg(member).arg("WITHHIDDEN"));
        let mut own = reply::optional(self.ask_shard(home, command, query).await?, |row| query.read_row(row))?;
        if self.keys.len() == 1 {
            return Ok(own);
        }
        match own.take_if(|row| row.rank == 0) {
            Some(hidden) => Ok(Some(Row { since: None, ..hidden })),
            None => self.get(member, query).await,
        }
    }

    /// A member's row with up to `above` rows before it and `below` after it, or `None` if it is
    /// absent. Two rounds of requests.
    pub async fn near(
        &self,
        member: impl AsRef<[u8]>,
        above: usize,
        below: usize,
        query: &Query,
    ) -> Result<Option<Vec<Row>>> {
        self.around(member.as_ref(), (above, below), false, query).await
    }

    /// As [`near`](Self::near), but at the ranking's ends the window slides to keep its size.
    pub async fn near_filled(
        &self,
        member: impl AsRef<[u8]>,
        above: usize,
        below: usize,
        query: &Query,
    ) -> Result<Option<Vec<Row>>> {
        self.around(member.as_ref(), (above, below), true, query).await
    }

    async fn around(
        &self,
        member: &[u8],
        sides: (usize, usize),
        fill: bool,
        query: &Query,
    ) -> Result<Option<Vec<Row>>> {
        if self.keys.len() == 1 {
            let rows = self.ask_alone("RANK.NEAR", (member, sides, fill.then_some("FILL")), query).await?;
            return reply::optional(rows, |rows| query.read_rows(rows));
        }
        let cut = |mut rows: Vec<Row>| {
            let at = rows.iter().position(|row| row.member == member)?;
            Some(rows.drain(span(at, rows.len(), sides, fill)).collect::<Vec<_>>())
        };
        if let Some(groups) = self.summed(query).await? {
            return Ok(cut(groups));
        }
        let mut merge = Merge::new(self, query);
        let Some(anchor) = merge.locate(member).await? else {
            return Ok(None);
        };
        let both = sides.0.saturating_add(sides.1);
        let (above, below) = if fill { (both, both) } else { sides };
        let rows = cut(merge.window(anchor, above, below).await?).unwrap_or_default();
        merge.finish(rows, true).await.map(Some)
    }

    /// Every row, best first, fetched in slices and in constant memory.
    ///
    /// A frozen view gives a consistent copy. In an open one, a member that moves meanwhile may
    /// come twice or not at all. Groups have no positions to walk by, so read those with [`page`](Self::page).
    pub fn rows(&self, query: &Query) -> Rows<'_> {
        Rows::new(Merge::new(self, query))
    }

    pub(super) async fn rows_alone(&self, verb: &str, args: impl ToRedisArgs, query: &Query) -> Result<Vec<Row>> {
        query.read_rows(self.ask_alone(verb, args, query).await?)
    }

    async fn ask_alone(&self, verb: &str, args: impl ToRedisArgs, query: &Query) -> Result<Value> {
        let command = query.finish(redis::cmd(verb).arg(&self.keys[0]).arg(args));
        self.ask_shard(0, command, query).await
    }

    /// Runs one read on the primary or the replica that `query` asks for.
    pub(super) async fn ask_shard(&self, shard: usize, command: Cmd, query: &Query) -> Result<Value> {
        self.round(vec![(shard, vec![command])], query.from_replicas).await?.remove(0).take()
    }
}

/// The window around the row `at` of `len`.
fn span(at: usize, len: usize, (above, below): (usize, usize), fill: bool) -> Range<usize> {
    let (start, end) = (at.saturating_sub(above), len.min(at.saturating_add(below).saturating_add(1)));
    if !fill {
        return start..end;
    }
    let size = len.min(above.saturating_add(below).saturating_add(1));
    let start = start.min(len - size);
    start..start + size
}
