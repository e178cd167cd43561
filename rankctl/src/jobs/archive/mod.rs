//! `rankctl archive`

mod content;
pub mod store;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::server::{self, TEMPORARY};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::{duration, print};
use crate::files::definition::Definition;
use crate::sql::{Access, Database, Target};
use crate::{Board, View};
use content::{Content, Stamps};
use store::Revision;

const EXAMPLES: &str = "\
Examples:
  rankctl archive lb
  rankctl archive lb --top 1000 --drop --follow --db postgres://app@db/game";

/// Write each frozen view that is not yet archived to SQL
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    #[command(flatten)]
    db: Target,
    /// Keep only the best N rows of each view
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=i64::MAX as u64))]
    top: Option<u64>,
    /// Free each view once its rows are committed and counted
    #[arg(long)]
    drop: bool,
    /// Keep running, and archive views as they freeze
    #[arg(long)]
    follow: bool,
    /// The time between looks, with --follow
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration, requires = "follow")]
    interval: Duration,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    ensure!(options.group.is_none(), "archive keeps whole views, so it takes no --in; history does");
    let mut settled = HashMap::new();
    let mut first = true;
    loop {
        // Each round connects afresh, so that --follow outlives a restart of either server.
        let started = server::open(options, &args.key).and_then(|board| {
            let mut database = args.db.connect(Access::Create)?;
            database.create_tables()?;
            Ok(Archiver { args, options, board, database })
        });
        let connected = started.is_ok();
        match started.and_then(|mut archiver| archiver.round(&mut settled)) {
            result if !args.follow || first && !connected => return result,
            Err(error) => print::note(format!("rankctl: {error:#}; trying again")),
            Ok(()) => {}
        }
        first = false;
        std::thread::sleep(args.interval);
    }
}

struct Archiver<'a> {
    args: &'a Args,
    options: &'a Options,
    board: Board,
    database: Database,
}

impl Archiver<'_> {
    /// `settled` holds the stamps of the views that need not be read again.
    fn round(&mut self, settled: &mut HashMap<String, Stamps>) -> Result<()> {
        let mut views = self.board.views()?;
        views.retain(|view| view.frozen && !view.name.starts_with(TEMPORARY));
        settled.retain(|name, _| views.iter().any(|view| view.name == *name));
        if let Some(wanted) = &self.options.view {
            let wanted = store::canonical(&self.board.resolve_view(Some(wanted))?);
            views.retain(|view| view.name == wanted);
            ensure!(self.args.follow || !views.is_empty(), "the board has no frozen view {}", quoted(wanted));
        }
        if views.is_empty() && !self.args.follow {
            print::note("the board has no frozen views");
        }
        // One view that fails must not keep the others from their turn.
        let mut failed = 0;
        for view in &views {
            let done = Stamps::read(&self.board, &view.name).and_then(|stamps| {
                if settled.get(&view.name) == Some(&stamps) {
                    return Ok(());
                }
                // Listed again, as a snapshot may have been replaced while it waited its turn.
                let current = self.board.views()?.into_iter().find(|listed| listed.name == view.name);
                if let Some(view) = current
                    && self.archive(&view, &stamps)?
                {
                    settled.insert(view.name, stamps);
                }
                Ok(())
            });
            if let Err(error) = done {
                print::note(format!("rankctl: {}: {error:#}", view.name));
                failed += 1;
            }
        }
        ensure!(failed == 0, "{failed} of {} views failed", views.len());
        Ok(())
    }

    /// Whether the view is archived and still on the board.
    fn archive(&mut self, view: &View, stamps: &Stamps) -> Result<bool> {
        if stamps.is_gone() {
            return Ok(false);
        }
        let content = Content::read(&self.board, view, stamps)?;
        let latest = store::revisions(&mut self.database, &self.args.key, Some(&view.name))?.pop();
        let same = latest.as_ref().filter(|revision| content.is_part_of(&revision.digests));
        let (revision, verb) = match same {
            Some(revision) if revision.covers(self.args.top) => (revision.clone(), "already archived"),
            _ => {
                ensure!(
                    content.is_whole() || same.is_none() && view.from.is_some(),
                    "only some shards have it; take the snapshot on the others, or drop it"
                );
                let number = same.map_or(latest.as_ref().map_or(1, |latest| latest.number + 1), |same| same.number);
                (self.write(view, stamps, &content, number, same.is_some())?, "archived")
            }
        };
        let dropped = self.args.drop && {
            revision.verify(&mut self.database)?;
            stamps.drop_view(&self.board, &view.name)?
        };
        let (name, rows, number) = (&view.name, revision.rows, revision.number);
        let end = match (self.args.drop, dropped) {
            (true, true) => ", dropped",
            (true, false) => ", not dropped since it has changed",
            _ => "",
        };
        let facts = [("view", name.as_str().into()), ("revision", number.into()), ("rows", rows.into())];
        let facts = [&facts[..], &[("written", (verb == "archived").into()), ("dropped", dropped.into())]].concat();
        print::summary(self.options.format(), &format!("{name}: {verb}, {rows} rows, revision {number}{end}"), &facts);
        Ok(!self.args.drop)
    }

    /// `extends` replaces a revision that was archived with a smaller `--top`.
    fn write(
        &mut self,
        view: &View,
        stamps: &Stamps,
        content: &Content,
        number: u64,
        extends: bool,
    ) -> Result<Revision> {
        let (board, top) = (&self.board, self.args.top);
        let mut revision =
            Revision::new(board.name(), view, number, Definition::of(board)?, content.digests.clone(), top);
        self.database.transaction(|database| {
            if extends {
                revision.delete(database)?;
            }
            let mut writer = revision.writer(database, board.name())?;
            content.each_row(board, view, top, |row| writer.push(row))?;
            writer.finish()?;
            let unchanged = Stamps::read(board, &view.name)? == *stamps;
            unchanged.then_some(()).context("it changed while it was read; run archive again")
        })?;
        Ok(revision)
    }
}
