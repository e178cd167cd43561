//! The jobs that use SQL. Each test has an empty database of its own.

mod amendments;
mod archive;
mod formulas;
mod sessions;
mod sync;
mod tiers;

use std::sync::atomic::{AtomicU32, Ordering};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};

use crate::support::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Sqlite,
    MySql,
    Postgres,
}

/// A direct connection, to set up and to inspect.
pub struct Sql {
    connection: AnyConnection,
    runtime: tokio::runtime::Runtime,
}

impl Sql {
    pub fn connect(url: &str) -> Self {
        sqlx::any::install_default_drivers();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut sql = Self { connection: runtime.block_on(AnyConnection::connect(url)).unwrap(), runtime };
        if sql.engine() == Engine::MySql {
            sql.run("SET autocommit = 1");
        }
        sql
    }

    pub fn engine(&self) -> Engine {
        match self.connection.backend_name() {
            "MySQL" => Engine::MySql,
            "PostgreSQL" => Engine::Postgres,
            _ => Engine::Sqlite,
        }
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        self.runtime.block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut self.connection)).unwrap();
    }

    /// The rows of `table`, which may be followed by a `WHERE` clause.
    #[track_caller]
    pub fn count(&mut self, table: &str) -> i64 {
        let query = sqlx::raw_sql(AssertSqlSafe(format!("SELECT COUNT(*) FROM {table}")));
        self.runtime.block_on(query.fetch_one(&mut self.connection)).unwrap().get(0)
    }
}

pub fn start() -> (World, Sql) {
    static DATABASES: AtomicU32 = AtomicU32::new(0);
    let mut world = World::new();
    let Ok(template) = std::env::var("RANKCTL_TEST_DB") else {
        // With no --db, so this is the default that is tested.
        let sql = Sql::connect(&format!("sqlite://{}/rankboard.db?mode=rwc", world.folder.path().display()));
        return (world, sql);
    };
    let name = format!("test_{}_{}", std::process::id(), DATABASES.fetch_add(1, Ordering::Relaxed));
    let own = if template.starts_with("mysql") { "mysql" } else { "postgres" };
    Sql::connect(&template.replacen("NAME", own, 1)).run(&format!("CREATE DATABASE {name}"));
    let url = template.replacen("NAME", &name, 1);
    let sql = Sql::connect(&url);
    world.db = Some(std::env::var("RANKCTL_TEST_TOOL_DB").unwrap_or(template).replacen("NAME", &name, 1));
    (world, sql)
}
