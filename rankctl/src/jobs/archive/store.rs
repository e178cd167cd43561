//! The archive's views and rows in SQL.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::stamps::View;
use crate::files::definition::Definition;
use crate::sql::member;
use crate::sql::{Cells, Database, INSERT_ROWS, Param};
use crate::{Row, Unit};

const VIEW_COLUMNS: &str =
    "id, view_name, revision, definition, digests, members, row_count, top_limit, starts_at, ends_at, archived_at";

/// One archived content of a view. A name gets a new revision when its content changes.
#[derive(Clone)]
pub struct Revision {
    pub id: u64,
    pub view: String,
    pub number: u64,
    pub definition: Definition,
    pub digests: Vec<Option<String>>,
    /// The members that the view had before any cut.
    pub members: u64,
    pub rows: u64,
    top: Option<u64>,
    from: Option<String>,
    to: Option<String>,
    pub archived_at: String,
}

/// The revisions of a board's views, or of one, by name and then from the oldest.
pub fn revisions(database: &mut Database, board: &str, view: Option<&str>) -> Result<Vec<Revision>> {
    let only = if view.is_some() { " AND view_name = ?" } else { "" };
    let sql = format!("SELECT {VIEW_COLUMNS} FROM rankboard_views WHERE board = ?{only} ORDER BY view_name, revision");
    let rows = database.all(&sql, [board].into_iter().chain(view).map(Param::bytes).collect())?;
    rows.iter().map(Revision::read).collect::<Result<_>>().context("the table rankboard_views is damaged")
}

/// Finds the latest revisions of a board's views. The table has no index by name, so it is read once, and after that
/// by primary key.
#[derive(Default)]
pub struct Latest(Option<HashMap<String, u64>>);

impl Latest {
    /// The latest number of each view, as it was at the first call.
    pub fn numbers(&mut self, database: &mut Database, board: &str) -> Result<&HashMap<String, u64>> {
        if self.0.is_none() {
            self.0 = Some(revisions(database, board, None)?.into_iter().map(|old| (old.view, old.number)).collect());
        }
        Ok(self.0.get_or_insert_default())
    }

    pub fn of(&mut self, database: &mut Database, board: &str, view: &str) -> Result<Option<Revision>> {
        let number = self.numbers(database, board)?.get(view).copied().unwrap_or(0);
        let ids = [number, number + 1].map(|number| Param::int(id(board, view, number))).to_vec();
        let rows = database.all(&format!("SELECT {VIEW_COLUMNS} FROM rankboard_views WHERE id IN (?, ?)"), ids)?;
        let mut found = rows.iter().map(Revision::read).collect::<Result<Vec<_>>>()?;
        if found.iter().map(|revision| revision.number).max().unwrap_or(0) != number {
            // Someone else has changed the table.
            found = revisions(database, board, Some(view))?;
        }
        Ok(found.pop())
    }
}

/// Two jobs that archive the same revision at once collide on this key, and one gives way.
fn id(board: &str, view: &str, number: u64) -> u64 {
    let hash = Sha256::digest(serde_json::json!([board, view, number]).to_string());
    hash[..8].iter().fold(0, |id, &byte| id << 8 | u64::from(byte)) >> 1
}

/// A view's name as the module lists it: only the words of periods ignore case.
pub fn canonical(view: &str) -> String {
    let first = view.split(':').next().unwrap_or_default();
    if first.eq_ignore_ascii_case("all") || first.parse::<Unit>().is_ok() {
        let part = |part: &str| {
            if part.starts_with(|c: char| c.is_ascii_digit()) { part.to_uppercase() } else { part.to_lowercase() }
        };
        return view.split(':').map(part).collect::<Vec<_>>().join(":");
    }
    view.to_owned()
}

impl Revision {
    pub fn new(
        board: &str,
        view: &View,
        number: u64,
        definition: Definition,
        digests: Vec<Option<String>>,
        top: Option<u64>,
    ) -> Self {
        let (from, to, archived_at) = (view.from.clone(), view.to.clone(), format!("{:.6}", Timestamp::now()));
        Self {
            id: id(board, &view.name, number),
            view: view.name.clone(),
            number,
            definition,
            digests,
            members: view.total,
            rows: 0,
            top,
            from,
            to,
            archived_at,
        }
    }

    fn read(cells: &Cells) -> Result<Self> {
        Ok(Self {
            id: cells.number(0)?,
            view: cells.text(1).into_owned(),
            number: cells.number(2)?,
            definition: Definition::from_json(cells.text(3).as_bytes())?,
            digests: serde_json::from_str(&cells.text(4))?,
            members: cells.number(5)?,
            rows: cells.number(6)?,
            top: cells.bytes(7).map(|_| cells.number(7)).transpose()?,
            from: cells.optional(8),
            to: cells.optional(9),
            archived_at: cells.text(10).into_owned(),
        })
    }

    /// Whether it has every row that this `--top` asks for.
    pub fn covers(&self, top: Option<u64>) -> bool {
        self.top.unwrap_or(u64::MAX) >= top.unwrap_or(u64::MAX)
    }

    /// Counts the committed rows.
    pub fn verify(&self, database: &mut Database) -> Result<()> {
        let found =
            database.number("SELECT COUNT(*) FROM rankboard_rows WHERE view_id = ?", vec![Param::int(self.id)])?;
        ensure!(
            found == self.rows,
            "the archive has {found} of its {} rows, so it stays; delete id {} from rankboard_views and archive it again",
            self.rows,
            self.id
        );
        Ok(())
    }

    pub fn delete(&self, database: &mut Database) -> Result<()> {
        database.execute("DELETE FROM rankboard_views WHERE id = ?", vec![Param::int(self.id)]).map(drop)
    }

    /// Stores it, as yet without rows. To be used within a transaction.
    pub fn writer<'a>(&'a mut self, database: &'a mut Database, board: &str) -> Result<Writer<'a>> {
        let row = vec![
            Param::bytes(board),
            Param::int(self.id),
            Param::bytes(&self.view),
            Param::int(self.number),
            Param::text(self.definition.to_json()),
            Param::text(serde_json::to_string(&self.digests)?),
            Param::int(self.members),
            Param::int(0),
            Param::Int(self.top.map(|top| top as i64)),
            Param::Text(self.from.clone()),
            Param::Text(self.to.clone()),
            Param::text(&self.archived_at),
        ];
        database.insert(&format!("rankboard_views (board, {VIEW_COLUMNS})"), vec![row])?;
        database.execute("DELETE FROM rankboard_rows WHERE view_id = ?", vec![Param::int(self.id)])?;
        Ok(Writer { revision: self, database, waiting: Vec::new() })
    }

    /// Visits the ranked rows in order, until `visit` gives false.
    pub fn each_row(&self, database: &mut Database, mut visit: impl FnMut(Row) -> Result<bool>) -> Result<()> {
        const PAGE: u64 = 1000;
        let sql = format!(
            "SELECT {}, board_rank FROM rankboard_rows WHERE view_id = ? AND row_index > ? AND row_index <= ? \
             AND board_rank IS NOT NULL ORDER BY row_index",
            member::COLUMNS
        );
        for start in (0..self.rows).step_by(PAGE as usize) {
            for cells in database.all(&sql, [self.id, start, start + PAGE].map(Param::int).to_vec())? {
                if !visit(ranked_row(&cells)?)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

/// A member's ranked rows in every board's archive, each with the id of its revision.
pub fn rows_of(database: &mut Database, name: &[u8]) -> Result<Vec<(u64, Row)>> {
    let sql = format!(
        "SELECT {}, board_rank, view_id FROM rankboard_rows WHERE member = ? AND board_rank IS NOT NULL",
        member::COLUMNS
    );
    let rows = database.all(&sql, vec![Param::bytes(name)])?;
    rows.iter().map(|cells| Ok((cells.number(member::WIDTH + 1)?, ranked_row(cells)?))).collect()
}

fn ranked_row(cells: &Cells) -> Result<Row> {
    let mut row = member::read(cells)?;
    row.rank = cells.number(member::WIDTH)?;
    Ok(row)
}

pub struct Writer<'a> {
    revision: &'a mut Revision,
    database: &'a mut Database,
    waiting: Vec<Vec<Param>>,
}

impl Writer<'_> {
    pub fn push(&mut self, row: Row) -> Result<()> {
        self.revision.rows += 1;
        let rank = Param::Int((row.rank > 0).then_some(row.rank as i64));
        let mut params =
            vec![Param::int(self.revision.id), Param::int(self.revision.rows), rank, Param::int(row.version)];
        params.extend(member::params(row));
        self.waiting.push(params);
        if self.waiting.len() < INSERT_ROWS { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<()> {
        let table = format!("rankboard_rows (view_id, row_index, board_rank, version, {})", member::COLUMNS);
        self.database.insert(&table, std::mem::take(&mut self.waiting))
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        let params = [self.revision.rows, self.revision.id].map(Param::int).to_vec();
        self.database.execute("UPDATE rankboard_views SET row_count = ? WHERE id = ?", params).map(drop)
    }
}
