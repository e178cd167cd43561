//! The `--db` option, and connecting to what it names.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::ConnectOptions;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use super::{Connection, Database, Waiter, plain, postgres};
use crate::cli::duration;

const DEFAULT: &str = "rankboard.db";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// SQLite has one writer at a time, and another job may hold it for a whole view.
const PATIENCE: Duration = Duration::from_secs(600);
const FORMS: &str = "--db takes a file, sqlite:FILE, mysql://USER:PASSWORD@HOST/NAME or \
    postgres://USER:PASSWORD@HOST/NAME, with special characters in a password percent-encoded";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Nothing can be changed.
    Read,
    /// The database must exist.
    Write,
    /// A missing SQLite file is made.
    Create,
}

// No `Debug`, and no message quotes the URL, since it may hold a password.
#[derive(clap::Args)]
pub struct Target {
    /// The database: an SQLite file, mysql://... or postgres://...
    #[arg(long, value_name = "URL", env = "RANKCTL_DB", hide_env_values = true, default_value = DEFAULT)]
    db: String,
    /// Give up when the database is silent for this long [default: 10m; 30s for recall, 1h for sync]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    db_timeout: Option<Duration>,
}

/// The same options, where no database is used unless one is named.
#[derive(clap::Args)]
pub struct OptionalTarget {
    /// The database: an SQLite file, mysql://... or postgres://...
    #[arg(long, value_name = "URL", env = "RANKCTL_DB", hide_env_values = true)]
    db: Option<String>,
    /// Give up when the database is silent for this long [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "db")]
    db_timeout: Option<Duration>,
}

impl OptionalTarget {
    pub fn named(&self) -> Option<Target> {
        Some(Target { db: self.db.clone()?, db_timeout: self.db_timeout })
    }
}

impl Target {
    /// Whether it is the default file, and that does not exist.
    pub fn is_absent_default(&self) -> bool {
        self.db == DEFAULT && !Path::new(DEFAULT).exists()
    }

    pub fn connect(&self, access: Access) -> Result<Database> {
        self.connect_with(access, PATIENCE)
    }

    /// `patience` is the default of `--db-timeout`.
    pub fn connect_with(&self, access: Access, patience: Duration) -> Result<Database> {
        let limit = self.db_timeout.unwrap_or(patience);
        let mut waiter = Waiter::new(self.db_timeout.unwrap_or(CONNECT_TIMEOUT))?;
        let connection = waiter.wait(self.open(access, limit)).flatten().context("cannot open the database")?;
        waiter.limit = limit;
        let mut database = Database { connection, waiter, access, in_transaction: false, postgres_defaults: None };
        match database.connection {
            // Not a read-only file handle: that could not roll back what a killed writer left.
            Connection::Sqlite(_) if access == Access::Read => database.command("PRAGMA query_only = ON")?,
            // A statement such as DROP TABLE ends a read-only transaction, and then runs.
            Connection::MySql(_) if access == Access::Read => database.command("SET SESSION TRANSACTION READ ONLY")?,
            _ => {}
        }
        Ok(database)
    }

    /// Connects in order to run the user's own [`Database::query`].
    pub fn connect_for_query(&self, patience: Duration) -> Result<Database> {
        let mut database = self.connect_with(Access::Read, patience)?;
        if let Connection::Postgres(_) = database.connection {
            let defaults = database.waiter.wait(postgres::defaults(&self.db.parse()?)).flatten();
            database.postgres_defaults = Some(defaults.context("cannot learn the database's time zone")?);
        }
        Ok(database)
    }

    async fn open(&self, access: Access, limit: Duration) -> Result<Connection> {
        let (scheme, rest) = self.db.split_once(':').unwrap_or_default();
        let unreadable = |_| anyhow!("its URL cannot be read; {FORMS}");
        // An unescaped / or ? in a password would make a host or a name of it, which errors quote.
        let tail = rest.trim_start_matches('/').split_once(['/', '?', '#']).map_or("", |(_, tail)| tail);
        let stray = tail.split('=').next().is_some_and(|name| name.contains('@'));
        let connection = match scheme.to_ascii_lowercase().as_str() {
            "mysql" | "mariadb" | "postgres" | "postgresql" if stray => {
                bail!("its URL cannot be read; {FORMS}")
            }
            "mysql" | "mariadb" => {
                let options: MySqlConnectOptions = self.db.parse().map_err(unreadable)?;
                // Left alone, sqlx changes the session's zone and what || means.
                let names_zone = tail
                    .split(['?', '&'])
                    .any(|option| ["timezone=", "time-zone="].iter().any(|name| option.starts_with(name)));
                let options = if names_zone { options } else { options.timezone(None) }.pipes_as_concat(false);
                options.connect().await.map(Connection::MySql)
            }
            "postgres" | "postgresql" => {
                let options: PgConnectOptions = self.db.parse().map_err(unreadable)?;
                // PgBouncer refuses a login that sets this.
                options.extra_float_digits(None).connect().await.map(Connection::Postgres)
            }
            "sqlite" => return sqlite(rest.strip_prefix("//").unwrap_or(rest), access, limit).await,
            _ if self.db.contains("://") || self.db.contains("password=") || rest.contains('@') => {
                bail!(FORMS)
            }
            _ => return sqlite(&self.db, access, limit).await,
        };
        connection.map_err(plain)
    }
}

async fn sqlite(path: &str, access: Access, limit: Duration) -> Result<Connection> {
    // Options such as ?mode=rwc are customary in these URLs; the job decides the mode.
    let (path, options) = path.split_once('?').unwrap_or((path, ""));
    let lasting = !["", ":memory:"].contains(&path) && !path.starts_with("file:") && !options.contains("memory");
    ensure!(lasting, "SQLite needs the path of a file, or what is written would be lost");
    ensure!(
        access == Access::Create || Path::new(path).exists(),
        "there is no file {path}; name the database with --db"
    );
    // Longer than the limit, whose message says more, yet within the milliseconds that SQLite can count.
    let patience = limit.min(Duration::from_secs(2_000_000)) + Duration::from_secs(1);
    let options = SqliteConnectOptions::new().filename(path).create_if_missing(true).busy_timeout(patience);
    let connection = options.row_buffer_size(256).connect().await;
    connection.map(Connection::Sqlite).map_err(plain).with_context(|| path.to_owned())
}
