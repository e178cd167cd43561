//! Looking things up in the archive by its indexes. Only a view's latest revision counts, and only its ranked rows.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};

use super::{Cells, Database, Param, member};
use crate::Row;

/// The latest revision of an archived view.
#[derive(Clone)]
pub struct ArchivedView {
    pub id: u64,
    pub name: String,
    /// `RANK.CREATE`'s words, as JSON.
    pub definition: String,
    /// The members that it had before any cut.
    pub members: u64,
    /// The rows stored, of which the last may be hidden ones.
    pub stored: u64,
    pub from: Option<String>,
    pub to: Option<String>,
    pub archived_at: String,
}

/// A board's views by name, or the one that is named.
pub fn views(database: &mut Database, board: &str, name: Option<&str>) -> Result<BTreeMap<String, ArchivedView>> {
    let only = if name.is_some() { " AND view_name = ?" } else { "" };
    let sql = format!(
        "SELECT id, view_name, definition, members, row_count, starts_at, ends_at, archived_at \
         FROM rankboard_views WHERE board = ?{only} ORDER BY revision"
    );
    let mut views = BTreeMap::new();
    database.each(&sql, [board].into_iter().chain(name).map(Param::bytes).collect(), |cells| {
        let view = ArchivedView {
            id: cells.number(0)?,
            name: cells.text(1).into_owned(),
            definition: cells.text(2).into_owned(),
            members: cells.number(3)?,
            stored: cells.number(4)?,
            from: cells.optional(5),
            to: cells.optional(6),
            archived_at: cells.text(7).into_owned(),
        };
        views.insert(view.name.clone(), view);
        Ok(())
    })?;
    Ok(views)
}

/// A member's rank and score in every board's archive, each with the id of its revision.
pub fn results_of(database: &mut Database, member: &[u8]) -> Result<Vec<(u64, u64, Vec<String>)>> {
    let sql = "SELECT view_id, board_rank, score FROM rankboard_rows WHERE member = ? AND board_rank IS NOT NULL";
    let read =
        |cells: &Cells| Ok((cells.number(0)?, cells.number(1)?, cells.text(2).split(' ').map(Into::into).collect()));
    database.all(sql, vec![Param::bytes(member)])?.iter().map(read).collect()
}

/// Where a member is in a view.
pub struct Place {
    pub member: Vec<u8>,
    /// How many rows come before it.
    pub before: u64,
    pub rank: u64,
}

impl ArchivedView {
    /// How many ranked rows it has.
    pub fn count(&self, database: &mut Database) -> Result<u64> {
        let sql = "SELECT row_index FROM rankboard_rows WHERE view_id = ? AND board_rank IS NOT NULL \
            ORDER BY row_index DESC LIMIT 1";
        database.all(sql, vec![Param::int(self.id)])?.first().map_or(Ok(0), |last| last.number(0))
    }

    /// Visits the rows at these places, counted from 0.
    pub fn each(
        &self,
        database: &mut Database,
        places: Range<u64>,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let sql = format!(
            "SELECT {}, board_rank FROM rankboard_rows WHERE view_id = ? AND row_index > ? AND row_index <= ? \
             AND board_rank IS NOT NULL ORDER BY row_index",
            member::COLUMNS
        );
        database.each(&sql, [self.id, places.start, places.end].map(Param::int).to_vec(), |cells| {
            let mut row = member::read(&cells)?;
            row.rank = cells.number(member::WIDTH)?;
            visit(row)
        })
    }

    /// The places of those of the members that it ranks.
    pub fn places(&self, database: &mut Database, members: &[Vec<u8>]) -> Result<Vec<Place>> {
        if members.is_empty() {
            return Ok(Vec::new());
        }
        // The sum keeps the planner off the primary key, by which it would read the whole view.
        let sql = format!(
            "SELECT member, row_index, board_rank FROM rankboard_rows \
             WHERE view_id + 0 = ? AND board_rank IS NOT NULL AND member IN ({})",
            vec!["?"; members.len()].join(",")
        );
        let params = [Param::int(self.id)].into_iter().chain(members.iter().map(Param::bytes)).collect();
        let read = |cells: &Cells| {
            let before = cells.number(1)?.checked_sub(1).context("the table rankboard_rows is damaged")?;
            Ok(Place { member: cells.bytes(0).unwrap_or_default().to_vec(), before, rank: cells.number(2)? })
        };
        database.all(&sql, params)?.iter().map(read).collect()
    }
}
