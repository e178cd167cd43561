//! The `--db` option, and connecting to what it names.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::ConnectOptions;
use sqlx::mysql::MySqlConnectOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::SqliteConnectOptions;

use super::{Connection, Database, plain};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// SQLite has one writer at a time, and another job may hold it for a whole view.
const SQLITE_PATIENCE: Duration = Duration::from_secs(600);
const FORMS: &str = "--db takes a file, sqlite:FILE, mysql://USER:PASSWORD@HOST/NAME or \
    postgres://USER:PASSWORD@HOST/NAME, with special characters in a password percent-encoded";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The session can change nothing.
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
    #[arg(long, value_name = "URL", env = "RANKCTL_DB", hide_env_values = true, default_value = "rankboard.db")]
    db: String,
}

impl Target {
    pub fn connect(&self, access: Access) -> Result<Database> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let connection = runtime.block_on(async {
            let connecting = tokio::time::timeout(CONNECT_TIMEOUT, self.open(access));
            connecting.await.context("the database did not answer in time")?
        });
        let mut database = Database { connection: connection.context("cannot open the database")?, runtime };
        if access == Access::Read {
            database.command(match database.connection {
                // Not a read-only file handle: that could not roll back what a killed writer left.
                Connection::Sqlite(_) => "PRAGMA query_only = ON",
                Connection::MySql(_) => "SET SESSION TRANSACTION READ ONLY",
                Connection::Postgres(_) => "SET default_transaction_read_only = on",
            })?;
        }
        Ok(database)
    }

    async fn open(&self, access: Access) -> Result<Connection> {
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
                options.connect().await.map(Connection::MySql)
            }
            "postgres" | "postgresql" => {
                let options: PgConnectOptions = self.db.parse().map_err(unreadable)?;
                options.connect().await.map(Connection::Postgres)
            }
            "sqlite" => return sqlite(rest.strip_prefix("//").unwrap_or(rest), access).await,
            _ if self.db.contains("://") || self.db.contains("password=") || rest.contains('@') => {
                bail!(FORMS)
            }
            _ => return sqlite(&self.db, access).await,
        };
        connection.map_err(plain)
    }
}

async fn sqlite(path: &str, access: Access) -> Result<Connection> {
    // Options such as ?mode=rwc are customary in these URLs; the job decides the mode.
    let (path, options) = path.split_once('?').unwrap_or((path, ""));
    let lasting = !["", ":memory:"].contains(&path) && !path.starts_with("file:") && !options.contains("memory");
    ensure!(lasting, "SQLite needs the path of a file, or what is written would be lost");
    ensure!(
        access == Access::Create || Path::new(path).exists(),
        "there is no file {path}; name the database with --db"
    );
    let options = SqliteConnectOptions::new().filename(path).create_if_missing(true).busy_timeout(SQLITE_PATIENCE);
    let connection = options.row_buffer_size(256).connect().await;
    connection.map(Connection::Sqlite).map_err(plain).with_context(|| path.to_owned())
}
