//! Finds the differences between a snapshot and a query.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::query;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::progress::Progress;
use crate::files::definition::{Definition, Field};
use crate::files::entry::Entry;
use crate::files::input::number::Mark;
use crate::files::sorter::{Sorter, split_number};
use crate::jobs::server::{self, Held};
use crate::jobs::tiers;
use crate::sql::Database;
use crate::{Board, Row};

/// What a record in the join is, in its first byte.
const ON_BOARD: u8 = b'b';
const QUERIED: u8 = b'q';
const RETIRED: u8 = b'r';

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub member: Vec<u8>,
    /// Every input's value in the snapshot.
    pub found: Option<Vec<String>>,
    pub wanted: Option<Entry>,
}

/// Both sides' rows, keyed by member.
pub struct Sides<'a> {
    pub board: &'a Board,
    pub held: &'a Held<'a>,
    pub options: &'a Options,
    pub definition: Definition,
    records: Sorter,
}

impl<'a> Sides<'a> {
    pub fn new(board: &'a Board, held: &'a Held<'a>, options: &'a Options, definition: Definition) -> Self {
        Self { board, held, options, definition, records: Sorter::new() }
    }

    /// Takes in all of both, and gives the names of the fields that the query has.
    pub fn gather(&mut self, database: &mut Database, sql: &str) -> Result<Vec<String>> {
        let (board, options, definition) = (self.board, self.options, self.definition.clone());
        let fields =
            query::each_entry(database, sql, &definition, options, |number, entry| self.add_entry(number, &entry))?;
        let query = options.query().view(&self.held.name);
        let progress = Progress::new("reading", Some(board.count(&query)?));
        for row in board.rows(&query) {
            self.add_row(&row?)?;
            progress.add(1);
        }
        self.add_hidden(|_| true)?;
        Ok(fields)
    }

    pub fn add_entry(&mut self, number: u64, entry: &Entry) -> Result<()> {
        self.records.push(&entry.member, &[&[QUERIED][..], &number.to_be_bytes(), &serde_json::to_vec(entry)?].concat())
    }

    pub fn add_row(&mut self, row: &Row) -> Result<()> {
        let spell =
            |(field, value): (&Field, &String)| field.fit(value, Mark::Point).map_err(|problem| anyhow!(problem));
        let values = self.definition.values(&row.score);
        let values: Vec<_> = self.definition.inputs().zip(&values).map(spell).collect::<Result<_>>()?;
        self.records.push(&row.member, &[&[ON_BOARD], values.join(" ").as_bytes()].concat())
    }

    /// Hidden members have scores too, and must not look missing.
    pub fn add_hidden(&mut self, wanted: impl Fn(&[u8]) -> bool) -> Result<()> {
        let (board, held, options) = (self.board, self.held, self.options);
        let mut add = |row: Row| {
            if wanted(&row.member) && server::is_within(&row, options) { self.add_row(&row) } else { Ok(()) }
        };
        board.keys().iter().try_for_each(|key| server::each_hidden(board, key, &held.name, &mut add))
    }

    pub fn join(mut self, database: &mut Database, fields: &[String], show: usize) -> Result<Plan> {
        // To give a retired member its whole score would double it at the recall.
        if self.held.source.eq_ignore_ascii_case("all") {
            tiers::each_retired(self.board, database, |member| self.records.push(member, &[RETIRED]))?;
        }
        let compared: Vec<bool> = self.definition.inputs().map(|field| fields.contains(&field.name)).collect();
        let mut plan = Plan {
            changes: Sorter::new(),
            examples: Vec::new(),
            same: 0,
            differing: 0,
            missing: 0,
            extra: 0,
            retired: 0,
        };
        let mut records = self.records.finish()?;
        let progress = Progress::new("comparing", None);
        while let Some(member) = records.peek().map(<[u8]>::to_vec) {
            let mut change = Change { member, found: None, wanted: None };
            let (mut number, mut retired) = (0, false);
            while records.peek() == Some(&change.member) {
                match records.next().transpose()?.unwrap_or_default().1.split_first() {
                    Some((&ON_BOARD, values)) => {
                        change.found = Some(str::from_utf8(values)?.split(' ').map(str::to_owned).collect())
                    }
                    Some((&QUERIED, record)) => {
                        let (again, entry) = split_number(record);
                        ensure!(
                            number == 0,
                            "rows {number} and {again} of the query are both {}; use GROUP BY",
                            quoted(&change.member)
                        );
                        (number, change.wanted) = (again, Some(serde_json::from_slice(entry)?));
                    }
                    _ => retired = true,
                }
            }
            if plan.count(&change, retired, &compared) {
                // Repairs go in the query's order, which becomes the order of their ties.
                plan.changes.push(&number.to_be_bytes(), &serde_json::to_vec(&change)?)?;
                plan.examples.extend((plan.examples.len() < show).then_some(change));
            }
            progress.add(1);
        }
        Ok(plan)
    }
}

pub struct Plan {
    pub changes: Sorter,
    pub examples: Vec<Change>,
    same: u64,
    differing: u64,
    missing: u64,
    pub extra: u64,
    retired: u64,
}

impl Plan {
    /// Whether it is a difference.
    fn count(&mut self, change: &Change, retired: bool, compared: &[bool]) -> bool {
        let agree = |found: &[String], wanted: &Entry| {
            found.iter().zip(compared).filter_map(|(value, compared)| compared.then_some(value)).eq(&wanted.values)
        };
        let (tally, differs) = match (&change.found, &change.wanted) {
            (None, None) => return false,
            (_, Some(_)) if retired => (&mut self.retired, false),
            (Some(found), Some(wanted)) if agree(found, wanted) => (&mut self.same, false),
            (Some(_), Some(_)) => (&mut self.differing, true),
            (None, Some(_)) => (&mut self.missing, true),
            (Some(_), None) => (&mut self.extra, true),
        };
        *tally += 1;
        differs
    }

    pub fn queried(&self) -> u64 {
        self.same + self.differing + self.missing + self.retired
    }

    pub fn members(&self) -> u64 {
        self.same + self.differing + self.extra
    }

    /// Whether a repair would change anything.
    pub fn drifted(&self, prune: bool) -> bool {
        self.differing + self.missing > 0 || prune && self.extra > 0
    }

    pub fn sentence(&self) -> String {
        let Self { same, differing, missing, extra, retired, .. } = self;
        let retired = if *retired > 0 { format!(", {retired} are retired") } else { String::new() };
        format!(
            "{same} members agree, {differing} differ, {missing} are missing from the board, {extra} are only on the board{retired}"
        )
    }

    pub fn facts(&self) -> Vec<(&'static str, Value)> {
        let counts = [self.same, self.differing, self.missing, self.extra, self.retired];
        ["same", "differing", "missing", "extra", "retired"].into_iter().zip(counts.map(Value::from)).collect()
    }
}
