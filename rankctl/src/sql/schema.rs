//! The tables that rankctl keeps. They are a stored format: docs/rankctl.md describes them, and a
//! change needs a new [`VERSION`] and a way up from the old one.

use anyhow::{Result, ensure};

use super::{Connection, Database, Param};

const VERSION: u64 = 1;

/// Each table's name, columns, and the column that it is searched by.
const TABLES: [(&str, &str, Option<&str>); 4] = [
    (
        "rankboard_views",
        "id BIGINT NOT NULL PRIMARY KEY, board {bytes} NOT NULL, view_name {bytes} NOT NULL, \
         revision BIGINT NOT NULL, definition {text} NOT NULL, digests {text} NOT NULL, \
         members BIGINT NOT NULL, row_count BIGINT NOT NULL, top_limit BIGINT, \
         starts_at {text}, ends_at {text}, archived_at {text} NOT NULL",
        Some("board"),
    ),
    (
        "rankboard_rows",
        "view_id BIGINT NOT NULL, row_index BIGINT NOT NULL, board_rank BIGINT, member {bytes} NOT NULL, \
         score {text} NOT NULL, reached_at {text}, meta {bytes}, member_groups {text}, \
         version BIGINT NOT NULL, PRIMARY KEY (view_id, row_index)",
        Some("member"),
    ),
    (
        "rankboard_retired",
        "receipt VARCHAR(64) NOT NULL PRIMARY KEY, board {bytes} NOT NULL, member {bytes} NOT NULL, \
         definition {text} NOT NULL, score {text} NOT NULL, reached_at {text}, meta {bytes}, member_groups {text}, \
         retired_at {text} NOT NULL, recalled_at {text}",
        Some("member"),
    ),
    ("rankboard_schema", "version BIGINT NOT NULL PRIMARY KEY", None),
];

impl Database {
    /// Whether rankctl's tables are here. Those of a later release are an error.
    pub fn has_tables(&mut self) -> Result<bool> {
        let sql = match self.connection {
            Connection::Sqlite(_) => "SELECT COUNT(*) FROM sqlite_master WHERE name = 'rankboard_schema'",
            Connection::MySql(_) => {
                "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = 'rankboard_schema'"
            }
            Connection::Postgres(_) => "SELECT COUNT(to_regclass('rankboard_schema'))",
        };
        if self.number(sql, vec![])? == 0 {
            return Ok(false);
        }
        let newest = self.all("SELECT version FROM rankboard_schema ORDER BY version DESC", vec![])?;
        let version = newest.first().map_or(Ok(0), |row| row.number(0))?;
        ensure!(
            version <= VERSION,
            "the archive has schema version {version}, newer than this rankctl's {VERSION}; upgrade rankctl"
        );
        Ok(version == VERSION)
    }

    /// Makes whatever is missing. The version is written last, so an interrupted start is repeated.
    pub fn create_tables(&mut self) -> Result<()> {
        if self.has_tables()? {
            return Ok(());
        }
        let created = self.transaction(|database| {
            for statement in database.definitions() {
                database.command(&statement)?;
            }
            database.insert("rankboard_schema (version)", vec![vec![Param::int(VERSION)]])
        });
        // Another job may have made them at the same moment.
        if created.is_err() && self.has_tables()? { Ok(()) } else { created }
    }

    fn definitions(&self) -> Vec<String> {
        let (bytes, text) = match self.connection {
            Connection::Sqlite(_) => ("TEXT", "TEXT"),
            Connection::MySql(_) => ("MEDIUMBLOB", "MEDIUMTEXT"),
            Connection::Postgres(_) => ("BYTEA", "TEXT"),
        };
        let mut statements = Vec::new();
        for (table, columns, searched) in TABLES {
            let columns = columns.replace("{bytes}", bytes).replace("{text}", text);
            let create = format!("CREATE TABLE IF NOT EXISTS {table} ({columns}");
            // A member may be longer than a B-tree entry of MySQL or PostgreSQL.
            let method = match self.connection {
                Connection::MySql(_) => {
                    let index = searched.map(|column| format!(", INDEX ({column}(64))")).unwrap_or_default();
                    statements.push(format!("{create}{index}) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4"));
                    continue;
                }
                Connection::Postgres(_) => "USING hash",
                Connection::Sqlite(_) => "",
            };
            statements.push(format!("{create})"));
            statements.extend(
                searched.map(|column| {
                    format!("CREATE INDEX IF NOT EXISTS {table}_{column} ON {table} {method} ({column})")
                }),
            );
        }
        statements
    }
}
