//! The database of `--db`: a few blocking connections, and the archive through them.

use super::ask::Scope;
use super::problem::{Log, Problem, Result};
use super::source::Source;
use super::table::{self, Table};
use crate::Ties;
use crate::files::definition::Definition;
use crate::sql::archived::{self, ArchivedView};
use crate::sql::{Access, Database, Target};
use anyhow::{Context, anyhow};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// How long a caller waits for the database.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The default of `--db-timeout`, after which a connection is given up.
pub const SILENCE: Duration = Duration::from_secs(30);
const CONNECTIONS: usize = 4;

pub struct Store {
    pub target: Target,
    pub with_meta: bool,
    pub log: Log,
    idle: Mutex<Vec<Database>>,
    permits: Semaphore,
    has_archive: AtomicBool,
    /// By id and time of archiving, since a revision that is completed keeps its id.
    tables: moka::sync::Cache<(u64, String), Arc<Table>>,
}

impl Store {
    pub fn new(target: Target, with_meta: bool) -> Self {
        let weigh = |_: &_, table: &Arc<Table>| table.bytes as u32;
        let tables = moka::sync::Cache::builder().max_capacity(table::MAX_BYTES as u64).weigher(weigh);
        Self {
            target,
            with_meta,
            log: Log::default(),
            idle: Mutex::default(),
            permits: Semaphore::new(CONNECTIONS),
            has_archive: AtomicBool::new(false),
            // Rows may be deleted by hand, as for a member that was purged.
            tables: tables.time_to_live(Duration::from_secs(60)).build(),
        }
    }

    /// Tells the operator at the start of a database that would otherwise first be missed in an outage.
    pub async fn check(&'static self) {
        self.run(Database::has_tables).await.ok();
    }

    /// Runs `work` on a thread that may block. It may be run twice.
    pub async fn run<T: Send + 'static>(
        &'static self,
        work: impl Fn(&mut Database) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let done = async {
            let permit = self.permits.acquire().await?;
            let blocking = move || {
                let _permit = permit;
                let attempt = |mut database| work(&mut database).inspect(|_| self.idle().push(database));
                // The server may have closed a connection that lay idle.
                let idle = self.idle().pop();
                idle.map(&attempt).filter(|result| result.is_ok()).unwrap_or_else(|| attempt(self.connect()?))
            };
            tokio::task::spawn_blocking(blocking).await?
        };
        let result = timeout(PATIENCE, done).await.unwrap_or_else(|_| Err(anyhow!("no answer in {PATIENCE:?}")));
        result.map_err(|error| {
            self.log.note(format_args!("cannot read the archive: {error:#}"));
            Problem::Outage("the archive cannot be read".into())
        })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Database>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> anyhow::Result<Database> {
        self.target.connect_with(Access::Read, SILENCE)
    }

    /// A board's archived views, or the one that is named. A database without the tables has none.
    pub async fn views(&'static self, board: &str, name: Option<&str>) -> Result<BTreeMap<String, ArchivedView>> {
        let (board, name) = (board.to_owned(), name.map(str::to_owned));
        let read = move |database: &mut Database| {
            if !self.has_archive.load(Ordering::Relaxed) && !database.has_tables()? {
                return Ok(BTreeMap::new());
            }
            self.has_archive.store(true, Ordering::Relaxed);
            archived::views(database, &board, name.as_deref())
        };
        self.run(read).await
    }

    pub async fn view(&'static self, board: &str, name: &str) -> Result<Option<ArchivedView>> {
        Ok(self.views(board, Some(name)).await?.into_values().next())
    }

    /// The ranking that a scope asks for, of an archived view.
    pub async fn source(&'static self, view: ArchivedView, scope: &Scope) -> Result<Source> {
        let damaged = |error| Problem::Outage(format!("the table rankboard_views is damaged: {error}"));
        let definition = Definition::from_json(view.definition.as_bytes()).map_err(damaged)?;
        let as_of = view.archived_at.parse().context("a time cannot be read").map_err(damaged)?;
        let (name, score_names) = (view.name.clone(), definition.score_names());
        let ties = scope.ties.unwrap_or(definition.ties);
        let refuse = |why: &str| Err(Problem::Bad(format!("view '{name}' is in the archive, which {why}")));
        if scope.by.is_some() {
            return refuse("keeps no totals of groups");
        }
        if scope.group.is_none() && ties == definition.ties {
            return Ok(Source::Archive { store: self, view, score_names, as_of });
        }
        if view.stored > table::MAX_ROWS {
            return refuse(&format!("takes in and ties only for views of up to {} rows", table::MAX_ROWS));
        }
        if definition.fades() && definition.ties == Ties::Unique && ties != Ties::Unique {
            return refuse("cannot tell which fading scores tie");
        }
        let load = move |database: &mut Database| {
            let read = || {
                let mut table = Table::new(as_of, score_names.clone(), definition.groups.clone(), definition.ties);
                view.each(database, 0..view.stored, |mut row| {
                    row.meta.take_if(|_| !self.with_meta);
                    table.push(row)
                })?;
                anyhow::Ok(Arc::new(table))
            };
            self.tables.try_get_with((view.id, view.archived_at.clone()), read).map_err(|error| anyhow!("{error:#}"))
        };
        Ok(Source::Table { name, selection: self.run(load).await?.select(scope)? })
    }
}
