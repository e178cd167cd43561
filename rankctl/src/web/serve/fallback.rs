//! `--fallback-query`: a board's default view, from the database of record.

use super::boards::Known;
use super::hidden::{Hidden, Mark};
use super::kept::Kept;
use super::problem::{Problem, Result};
use super::store::{self, Store};
use super::table::Table;
use crate::cli::cell::quoted;
use crate::cli::print;
use crate::sql::{Cells, Header};
use crate::{Row, Schema, Ties};
use anyhow::{Context, ensure};
use jiff::Timestamp;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

/// The least time from the end of one run to the start of the next, whether or not it succeeded.
const REST: Duration = Duration::from_secs(60);
/// How long callers wait for a run when there is an earlier result.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Fallback {
    sql: Arc<str>,
    table: Kept<Arc<Table>>,
}

impl Fallback {
    /// Gives each query to its board. `alone` says that no patterns are served beside these names.
    pub fn assign(queries: &[String], names: &[&String], alone: bool) -> anyhow::Result<HashMap<String, Self>> {
        let mut assigned = HashMap::new();
        for query in queries {
            let prefixed = names.iter().filter_map(|name| Some((*name, query.strip_prefix(*name)?.strip_prefix('=')?)));
            // A misspelt board would otherwise pass for SQL until the outage.
            let is_bare = query.split_whitespace().next().is_none_or(|word| !word.contains('='));
            let only = names.first().filter(|_| alone && names.len() == 1 && is_bare).map(|name| (*name, &query[..]));
            let (board, sql) = prefixed.max_by_key(|(name, _)| name.len()).or(only).context(
                "write --fallback-query as BOARD=SQL, for a board that is served by its name and not by a pattern",
            )?;
            let words: Vec<_> =
                sql.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty()).collect();
            ensure!(
                words
                    .windows(2)
                    .any(|pair| pair[0].eq_ignore_ascii_case("order") && pair[1].eq_ignore_ascii_case("by")),
                "--fallback-query needs an ORDER BY that puts the best first, since its order is the ranking"
            );
            let earlier = assigned.insert(board.clone(), Self { sql: sql.into(), table: Kept::default() });
            ensure!(earlier.is_none(), "{} has two of --fallback-query", quoted(board));
        }
        Ok(assigned)
    }

    pub async fn table(&self, store: &'static Store, known: &Known) -> Result<Arc<Table>> {
        let run = || {
            let (name, sql, board, hidden) =
                (known.name.clone(), self.sql.clone(), known.board.last(), known.hidden.last());
            let query =
                move || query(store, &sql, board.as_ref().map(|board| board.schema()), &hidden.unwrap_or_default());
            async move {
                let result = tokio::task::spawn_blocking(query).await.unwrap_or_else(|error| Err(error.into()));
                let failed = |error| {
                    print::note(format!("rankctl: the fallback query of {} failed: {error:#}", quoted(name)));
                    Problem::Outage("the fallback query failed".into())
                };
                (result.map(Arc::new).map_err(failed), REST)
            }
        };
        let table = timeout(store::PATIENCE, self.table.get(PATIENCE, run)).await;
        table.unwrap_or_else(|_| Err(Problem::Outage("the fallback query is still running".into())))
    }
}

/// Without `schema`, Redis has not answered since the start.
fn query(store: &Store, sql: &str, schema: Option<&Schema>, hidden: &Hidden) -> anyhow::Result<Table> {
    let (as_of, ties) = (Timestamp::now(), schema.map_or(Ties::Unique, |schema| schema.ties));
    let (mut reading, mut seen) = (None, HashSet::new());
    store.target.connect_for_query(store::SILENCE)?.query(sql, |header, cells| {
        let (columns, table) = match &mut reading {
            Some(reading) => reading,
            None => {
                let columns = Columns::find(header, store.with_meta);
                let groups = columns.groups.iter().map(|(group, _)| group.clone()).collect();
                let table = Table::new(as_of, columns.score_names(header, schema)?, groups, ties);
                reading.insert((columns, table))
            }
        };
        let row = columns.row(header, &cells)?;
        let mark = Mark::of(&row.member);
        ensure!(seen.insert(mark), "it gives the member {} twice", quoted(&row.member));
        if hidden.has(mark) { Ok(()) } else { table.push(row) }
    })?;
    Ok(reading.map_or_else(|| Table::new(as_of, Vec::new(), Vec::new(), ties), |(_, table)| table))
}

/// The first column is the member.
#[derive(Default)]
struct Columns {
    score: Vec<usize>,
    meta: Option<usize>,
    groups: Vec<(String, usize)>,
}

impl Columns {
    fn find(header: &Header, with_meta: bool) -> Self {
        let mut columns = Self::default();
        for (column, name) in header.names.iter().enumerate().skip(1) {
            match name.strip_prefix("in_") {
                Some(group) => columns.groups.push((group.into(), column)),
                None if name.eq_ignore_ascii_case("meta") => columns.meta = with_meta.then_some(column),
                None => columns.score.push(column),
            }
        }
        columns
    }

    fn score_names(&self, header: &Header, schema: Option<&Schema>) -> anyhow::Result<Vec<String>> {
        let own: Vec<_> = self.score.iter().map(|&column| header.names[column].clone()).collect();
        let names = schema.map_or(own.clone(), |schema| schema.score_names().into_iter().map(Into::into).collect());
        ensure!(!own.is_empty(), "it has no column for the score");
        ensure!(
            own.len() == names.len(),
            "its scores are {}, and the board's are {}",
            own.join(", "),
            names.join(", ")
        );
        Ok(names)
    }

    fn row(&self, header: &Header, cells: &Cells) -> anyhow::Result<Row> {
        let mut row = Row::default();
        row.member = cells.bytes(0).context("a member is NULL")?.to_vec();
        for &column in &self.score {
            let value = cells.text(column);
            // Only a ratio can be nil, and it is never a board's only field.
            let is_nil = cells.bytes(column).is_none() && self.score.len() > 1;
            let is_number = value.parse::<f64>().is_ok_and(f64::is_finite);
            ensure!(is_nil || is_number, "its column {} has {}, not a number", header.names[column], quoted(&*value));
            row.score.push(value.into_owned());
        }
        row.meta = self.meta.and_then(|column| cells.bytes(column)).map(<[u8]>::to_vec);
        let group = |(group, column): &(String, usize)| Some((group.clone(), cells.bytes(*column)?.to_vec()));
        row.groups = self.groups.iter().filter_map(group).collect();
        Ok(row)
    }
}
