//! Reads the user's query as entries.

use std::borrow::Cow;
use std::fmt::Display;

use anyhow::{Error, Result, anyhow, ensure};
use jiff::tz::TimeZone;

use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;
use crate::cli::progress::Progress;
use crate::files::columns::{Columns, Names, loose};
use crate::files::definition::Definition;
use crate::files::entry::{self, Entry, Reader};
use crate::files::input::date::Dates;
use crate::files::input::number::Mark;
use crate::sql::{Cells, Database};

/// The user's query, and how to read it.
pub struct Source<'a> {
    pub database: Database,
    pub sql: &'a str,
    /// Of times that have none.
    pub zone: TimeZone,
}

/// What a query has to say.
pub struct Shape {
    pub fields: Vec<String>,
    pub groups: Vec<String>,
    /// Its times were read as UTC, and have yet to be moved by the session's offset.
    pub in_session_zone: bool,
}

impl Source<'_> {
    /// Visits each row with its number.
    pub fn each_entry(
        &mut self,
        board: &Definition,
        options: &Options,
        mut visit: impl FnMut(u64, Entry) -> Result<()>,
    ) -> Result<Shape> {
        let progress = Progress::new("querying", None);
        let (mut reader, mut number, mut in_session_zone) = (None, 0, false);
        self.database.query(self.sql, |header, cells| {
            let reader = match &mut reader {
                Some(reader) => reader,
                None => {
                    let columns = columns(&header.names, board)?;
                    in_session_zone = columns.time.is_some_and(|time| header.in_session_zone[time]);
                    let zone = if in_session_zone { TimeZone::UTC } else { self.zone.clone() };
                    reader.insert(Reader {
                        board: board.clone(),
                        columns,
                        mark: Mark::Point,
                        dates: Dates::new(None, zone),
                        within: options.group.clone(),
                    })
                }
            };
            number += 1;
            progress.add(1);
            visit(number, reader.read(&Row { names: &header.names, cells, number })?)
        })?;
        let fields = reader.as_ref().and_then(Reader::partial_fields).unwrap_or_else(|| board.input_names());
        let named = reader.iter().flat_map(|reader| &reader.columns.groups).map(|(name, _)| name);
        let named: Vec<_> = named.chain(options.group.iter().map(|(name, _)| name)).collect();
        let groups = board.groups.iter().filter(|group| named.contains(group)).cloned().collect();
        Ok(Shape { fields, groups, in_session_zone })
    }
}

/// By name as in a file or, where the names say nothing else, by position.
fn columns(names: &[String], board: &Definition) -> Result<Columns> {
    let fields = board.input_names();
    let named = Columns::find(names, &Names::default(), Some(board));
    let role = |name: &String| {
        let own = ["member".to_owned()].into_iter().chain(fields.clone());
        own.chain(board.groups.clone())
            .chain(["meta".to_owned(), "time".to_owned()])
            .chain(board.field_names())
            .position(|role| loose(&role) == loose(name))
    };
    let in_place = names.iter().enumerate().all(|(column, name)| role(name).is_none_or(|role| role == column));
    if named.is_err() && names.len() == fields.len() + 1 && in_place {
        let fields = fields.into_iter().zip(1..).collect();
        return Ok(Columns { member: 0, fields, groups: Vec::new(), meta: None, time: None, rest: Vec::new() });
    }
    ensure!(
        named.is_ok(),
        "the query's columns are {}; it needs member, {}, in that order or named so with AS",
        names.join(", "),
        fields.join(", ")
    );
    for (_, column) in named.iter().flat_map(|columns| &columns.rest) {
        print::note(format!("the query's column {} is not used", quoted(&names[*column])));
    }
    if named.as_ref().is_ok_and(|columns| columns.meta.is_some()) {
        print::note("metadata is not compared, and is written only for the members that are added");
    }
    named
}

struct Row<'a> {
    names: &'a [String],
    cells: Cells,
    number: u64,
}

impl entry::Source for Row<'_> {
    fn bytes(&self, column: usize) -> Result<Option<Cow<'_, [u8]>>> {
        Ok(self.cells.bytes(column).map(Cow::from))
    }

    fn value(&self, column: usize) -> Result<Cow<'_, str>> {
        Ok(self.cells.text(column))
    }

    fn error(&self, column: usize, problem: impl Display) -> Error {
        anyhow!("row {} of the query, column {} ({}): {problem}", self.number, column + 1, self.names[column])
    }
}
