//! One blocking connection to SQLite, MySQL or PostgreSQL.
//!
//! Each driver is used directly, because `sqlx::Any` cannot read `NUMERIC`, which is what `SUM` gives.
//!
//! A pooler such as PgBouncer lends a session for one transaction, and MySQL may not commit by itself. So every
//! statement to a server is within a transaction, and nothing is left in a PostgreSQL session after it.

pub mod archived;
pub mod member;
mod postgres;
mod schema;
mod target;
mod timestamps;
mod wait;

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow};
use futures_util::{Stream, StreamExt};
use sqlx::mysql::{MySqlConnection, MySqlRow};
use sqlx::postgres::{PgConnection, PgRow};
use sqlx::sqlite::{SqliteConnection, SqliteRow};
use sqlx::{AssertSqlSafe, Column as _, Executor, Row, TypeInfo, ValueRef};

pub use target::{Access, OptionalTarget, Target};
pub use timestamps::SessionZone;
use wait::Waiter;

/// The most rows in one `INSERT`, well within every database's limit on parameters.
pub const INSERT_ROWS: usize = 250;
/// The most bytes in one `INSERT`, well within MySQL's packet size.
const INSERT_BYTES: usize = 1 << 20;

/// A value bound to a `?`. Data never becomes part of a statement's text.
#[derive(Clone)]
pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

impl Param {
    pub fn int(value: u64) -> Self {
        Self::Int(Some(value as i64))
    }

    pub fn text(value: impl Into<String>) -> Self {
        Self::Text(Some(value.into()))
    }

    pub fn bytes(value: impl AsRef<[u8]>) -> Self {
        Self::Bytes(Some(value.as_ref().to_vec()))
    }

    fn size(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Bytes(Some(bytes)) => bytes.len(),
            _ => 8,
        }
    }
}

/// A row of a result, with numbers as their decimal text.
pub struct Cells(Vec<Option<Vec<u8>>>);

impl Cells {
    pub fn bytes(&self, column: usize) -> Option<&[u8]> {
        self.0.get(column)?.as_deref()
    }

    /// Empty for `NULL`.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(column).unwrap_or_default())
    }

    pub fn optional(&self, column: usize) -> Option<String> {
        self.bytes(column).map(|_| self.text(column).into_owned())
    }

    pub fn number(&self, column: usize) -> Result<u64> {
        self.text(column).parse().context("the database gave something else for a count")
    }
}

/// The columns of a result.
#[derive(Default)]
pub struct Header {
    pub names: Vec<String>,
    /// Whether each holds instants that print in the [`SessionZone`].
    pub in_session_zone: Vec<bool>,
}

enum Connection {
    Sqlite(SqliteConnection),
    MySql(MySqlConnection),
    Postgres(PgConnection),
}

/// Evaluates the same expression for whichever driver is in use.
macro_rules! with_driver {
    ($connection:expr, $driver:ident => $body:expr) => {
        match $connection {
            Connection::Sqlite($driver) => $body,
            Connection::MySql($driver) => $body,
            Connection::Postgres($driver) => $body,
        }
    };
}

macro_rules! bound {
    ($sql:expr, $params:expr, $kept:expr) => {
        $params.into_iter().fold(sqlx::query(AssertSqlSafe($sql)).persistent($kept), |query, param| match param {
            Param::Int(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
            Param::Bytes(value) => query.bind(value),
        })
    };
}

pub struct Database {
    // Dropped before the runtime that its socket belongs to.
    connection: Connection,
    waiter: Waiter,
    access: Access,
    in_transaction: bool,
    /// What PostgreSQL's own client would have as `TimeZone` and `DateStyle`.
    postgres_defaults: Option<[String; 2]>,
}

impl Database {
    /// Runs a statement and gives the number of rows that it changed.
    pub fn execute(&mut self, sql: &str, params: Vec<Param>) -> Result<u64> {
        let ((sql, params), kept) = (self.adapt(sql, params), self.keeps_statements());
        self.enclosed(|Self { connection, waiter, .. }| {
            with_driver!(connection, driver => {
                Ok(waiter.wait(driver.execute(bound!(sql, params, kept)))?.map_err(plain)?.rows_affected())
            })
        })
    }

    /// Streams a result to `visit`.
    pub fn each(&mut self, sql: &str, params: Vec<Param>, mut visit: impl FnMut(Cells) -> Result<()>) -> Result<()> {
        let ((sql, params), kept) = (self.adapt(sql, params), self.keeps_statements());
        self.enclosed(|Self { connection, waiter, .. }| {
            with_driver!(connection, driver => {
                drain(waiter, driver.fetch(bound!(sql, params, kept)), |_, cells| visit(cells))
            })
        })
    }

    pub fn all(&mut self, sql: &str, params: Vec<Param>) -> Result<Vec<Cells>> {
        let mut rows = Vec::new();
        self.each(sql, params, |cells| {
            rows.push(cells);
            Ok(())
        })?;
        Ok(rows)
    }

    /// The number that a query such as `SELECT COUNT(*)` gives.
    pub fn number(&mut self, sql: &str, params: Vec<Param>) -> Result<u64> {
        self.all(sql, params)?.first().context("the database gave no row")?.number(0)
    }

    /// Streams the user's own query, which means what it would in the database's own client. It is sent
    /// unprepared, so that values of every type come back as the database prints them.
    pub fn query(&mut self, sql: &str, visit: impl FnMut(&Header, Cells) -> Result<()>) -> Result<()> {
        self.enclosed(|database| {
            if let Some(defaults) = database.postgres_defaults.clone() {
                // Only the order of day and month is taken from the style, since `sync` reads what is printed.
                let settings = "SELECT set_config('TimeZone', ?, true), set_config('DateStyle', ?, true)";
                database.execute(settings, defaults.map(Param::text).to_vec())?;
                database.command("SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 2")?;
            }
            database.waiter.mentions = false;
            database.unprepared(sql, visit)
        })
    }

    /// Inserts rows into `table`, which is given with its list of columns.
    pub fn insert(&mut self, table: &str, rows: Vec<Vec<Param>>) -> Result<()> {
        self.insert_with(table, rows, "")
    }

    /// As [`Self::insert`], passing over the rows whose primary key, the column `key`, is taken.
    pub fn insert_missing(&mut self, table: &str, key: &str, rows: Vec<Vec<Param>>) -> Result<()> {
        let clause = match self.connection {
            // INSERT IGNORE would hide other errors too.
            Connection::MySql(_) => format!("ON DUPLICATE KEY UPDATE {key} = {key}"),
            _ => format!("ON CONFLICT ({key}) DO NOTHING"),
        };
        self.insert_with(table, rows, &clause)
    }

    fn insert_with(&mut self, table: &str, rows: Vec<Vec<Param>>, clause: &str) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        while let Some(width) = rows.peek().map(Vec::len) {
            let (mut params, mut size) = (Vec::new(), 0);
            while let Some(row) = rows.next_if(|_| size < INSERT_BYTES && params.len() < INSERT_ROWS * width) {
                size += row.iter().map(Param::size).sum::<usize>();
                params.extend(row);
            }
            let tuple = format!("({})", vec!["?"; width].join(","));
            let tuples = vec![tuple; params.len() / width].join(",");
            self.execute(&format!("INSERT INTO {table} VALUES {tuples} {clause}"), params)?;
        }
        Ok(())
    }

    /// Commits all that `work` does, or nothing.
    pub fn transaction<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let reads = self.access == Access::Read;
        self.command(match self.connection {
            Connection::Sqlite(_) => "BEGIN IMMEDIATE",
            _ if reads => "START TRANSACTION READ ONLY",
            _ => "START TRANSACTION",
        })?;
        self.in_transaction = true;
        // A rollback also undoes any SET in the user's query.
        let result =
            work(self).and_then(|value| self.command(if reads { "ROLLBACK" } else { "COMMIT" }).map(|()| value));
        self.in_transaction = false;
        // A reader's error ends the job, which need not wait for the rest of a long result.
        if result.is_err() && !reads {
            // If this fails too the connection is gone, and the transaction with it.
            self.command("ROLLBACK").ok();
        }
        result
    }

    /// Gives `work` a transaction, if it needs one and has none.
    fn enclosed<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.in_transaction || matches!(self.connection, Connection::Sqlite(_)) {
            return work(self);
        }
        self.transaction(work)
    }

    fn keeps_statements(&self) -> bool {
        !matches!(self.connection, Connection::Postgres(_))
    }

    fn command(&mut self, sql: &str) -> Result<()> {
        self.unprepared(sql, |_, _| Ok(()))
    }

    fn unprepared(&mut self, sql: &str, visit: impl FnMut(&Header, Cells) -> Result<()>) -> Result<()> {
        with_driver!(&mut self.connection, driver => {
            drain(&mut self.waiter, driver.fetch(sqlx::raw_sql(AssertSqlSafe(sql))), visit)
        })
    }

    fn adapt(&self, sql: &str, params: Vec<Param>) -> (String, Vec<Param>) {
        match self.connection {
            Connection::MySql(_) => (sql.to_owned(), params),
            Connection::Sqlite(_) => (sql.to_owned(), params.into_iter().map(text_if_possible).collect()),
            Connection::Postgres(_) => {
                let number = |(index, part): (usize, &str)| {
                    if index == 0 { part.to_owned() } else { format!("${index}{part}") }
                };
                (sql.split('?').enumerate().map(number).collect(), params)
            }
        }
    }
}

/// SQLite never finds a blob equal to text, and people will write `WHERE member = 'ann'`.
fn text_if_possible(param: Param) -> Param {
    match param {
        Param::Bytes(Some(bytes)) if !bytes.contains(&0) => {
            String::from_utf8(bytes).map_or_else(|error| Param::Bytes(Some(error.into_bytes())), Param::text)
        }
        other => other,
    }
}

/// `sqlx` repeats its cause in its own message, which a chain of causes would print twice.
fn plain(error: sqlx::Error) -> anyhow::Error {
    match error.as_database_error() {
        Some(error) => anyhow!("the database says: {}", error.message()),
        None => anyhow!("{error}"),
    }
}

/// `visit` runs outside the runtime, so it may block, and its time does not count as the database's.
fn drain<R: ReadCell>(
    waiter: &mut Waiter,
    rows: impl Stream<Item = sqlx::Result<R>> + Unpin,
    mut visit: impl FnMut(&Header, Cells) -> Result<()>,
) -> Result<()> {
    let (mut batches, mut header) = (rows.ready_chunks(64), Header::default());
    while let Some(batch) = waiter.wait(batches.next())? {
        for row in batch {
            let row = row.map_err(plain)?;
            if header.names.is_empty() {
                let describe = |column: &<R::Database as sqlx::Database>::Column| {
                    (column.name().to_owned(), Some(column.type_info().name()) == R::IN_SESSION_ZONE)
                };
                (header.names, header.in_session_zone) = row.columns().iter().map(describe).unzip();
            }
            let cells = (0..row.len()).map(|column| row.cell(column)).collect::<Result<_, _>>();
            visit(&header, Cells(cells.map_err(plain)?))?;
        }
    }
    Ok(())
}

trait ReadCell: Row {
    /// The type whose values print in the session's zone without saying so.
    const IN_SESSION_ZONE: Option<&str> = None;

    fn cell(&self, column: usize) -> sqlx::Result<Option<Vec<u8>>>;
}

fn printed<T: ToString>(value: Option<T>) -> Option<Vec<u8>> {
    value.map(|value| value.to_string().into_bytes())
}

impl ReadCell for SqliteRow {
    fn cell(&self, column: usize) -> sqlx::Result<Option<Vec<u8>>> {
        match self.try_get_raw(column)?.type_info().name() {
            // SQLite's own text for a double need not read back as the same double.
            "REAL" => self.try_get_unchecked::<Option<f64>, _>(column).map(printed),
            _ => self.try_get_unchecked(column),
        }
    }
}

impl ReadCell for MySqlRow {
    const IN_SESSION_ZONE: Option<&str> = Some("TIMESTAMP");

    fn cell(&self, column: usize) -> sqlx::Result<Option<Vec<u8>>> {
        match self.try_get_raw(column)?.type_info().name() {
            "BIGINT" => self.try_get_unchecked::<Option<i64>, _>(column).map(printed),
            _ => self.try_get_unchecked(column),
        }
    }
}

impl ReadCell for PgRow {
    fn cell(&self, column: usize) -> sqlx::Result<Option<Vec<u8>>> {
        match self.try_get_raw(column)?.type_info().name() {
            "INT8" => self.try_get_unchecked::<Option<i64>, _>(column).map(printed),
            "BYTEA" => self.try_get_unchecked(column),
            // CHAR(n) is padded with spaces that are no part of the value.
            "CHAR" => Ok(printed(self.try_get_unchecked::<Option<&str>, _>(column)?.map(str::trim_end))),
            _ => self.try_get_unchecked::<Option<&str>, _>(column).map(printed),
        }
    }
}
