//! The reads of a board. One key answers for itself; shards go through a [`Merge`].

use super::merge::Merge;
use super::{Board, Query, Row, Rows, Ties};
use crate::{Result, reply};
use redis::{Cmd, Value};

/// Up to this offset, fetching from the top is cheaper than searching for the page's start.
const SHALLOW: u64 = 64;
/// Larger pages fetch no spare rows, so as to stay within the server's `rank.max-rows`.
const SMALL_PAGE: usize = 1_000;

impl Board {
    /// How many members the ranking has. One round of requests.
    pub fn count(&self, query: &Query) -> Result<u64> {
        Ok(Merge::new(self, query).counts()?.iter().sum())
    }

    /// The best `count` rows. One round of requests.
    pub fn top(&self, count: usize, query: &Query) -> Result<Vec<Row>> {
        self.page(0, count, query)
    }

    /// `count` rows after the best `offset`. Over shards, the rounds of requests grow at worst
    /// with the logarithm of the board's size, and the rows fetched do not grow with `offset`.
    pub fn page(&self, offset: u64, count: usize, query: &Query) -> Result<Vec<Row>> {
        if let [key] = self.keys() {
            let mut command = redis::cmd("RANK.TOP");
            command.arg(key).arg(count).arg("OFFSET").arg(offset);
            return query.read_rows(self.ask_alone(query.finish(&mut command))?);
        }
        let mut merge = Merge::new(self, query);
        let spare = if count <= SMALL_PAGE { SHALLOW } else { 0 };
        let (rows, skip) = if offset <= spare || count == 0 || merge.ties == Ties::Dense {
            let skip = if count == 0 { 0 } else { offset as usize };
            (merge.top(count.saturating_add(skip))?, skip)
        } else {
            let Some((anchor, skip)) = merge.seek(offset, spare)? else {
                return Ok(Vec::new());
            };
            (merge.window(anchor, 0, skip + count - 1)?, skip)
        };
        Ok(rows.into_iter().skip(skip).map(|row| merge.tidy(row)).collect())
    }

    /// A member's row, with its rank on the whole board. Two rounds of requests.
    pub fn get(&self, member: impl AsRef<[u8]>, query: &Query) -> Result<Option<Row>> {
        Ok(self.near(member, 0, 0, query)?.and_then(|mut rows| rows.pop()))
    }

    /// A member's row with up to `above` rows before it and `below` after it, or `None` if it is
    /// absent. Two rounds of requests.
    pub fn near(
        &self,
        member: impl AsRef<[u8]>,
        above: usize,
        below: usize,
        query: &Query,
    ) -> Result<Option<Vec<Row>>> {
        let member = member.as_ref();
        if let [key] = self.keys() {
            let mut command = redis::cmd("RANK.NEAR");
            command.arg(key).arg(member).arg(above).arg(below);
            let rows = self.ask_alone(query.finish(&mut command))?;
            return reply::optional(rows, |rows| query.read_rows(rows));
        }
        let mut merge = Merge::new(self, query);
        let Some(anchor) = merge.locate(member)? else {
            return Ok(None);
        };
        let rows = merge.window(anchor, above, below)?;
        Ok(Some(rows.into_iter().map(|row| merge.tidy(row)).collect()))
    }

    /// Every row, best first, fetched in slices and in constant memory.
    ///
    /// A frozen view gives a consistent copy. In an open one, a member that moves meanwhile may
    /// come twice or not at all.
    pub fn rows(&self, query: &Query) -> Rows<'_> {
        Rows::new(Merge::new(self, query))
    }

    fn ask_alone(&self, command: Cmd) -> Result<Value> {
        self.round(vec![(0, vec![command])])?.remove(0).take()
    }
}
