//! `rankctl archive`

mod content;
mod stamps;
pub mod store;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::follow;
use super::server::{self, TEMPORARY};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::{duration, print};
use crate::files::definition::Definition;
use crate::sql::{Access, Database, Target};
use crate::{Board, Shards};
use content::Content;
use stamps::{Stamps, View};
use store::{Latest, Revision};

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
    let (mut settled, mut first) = (HashMap::new(), true);
    let connect = || {
        let board = server::open(options, &args.key)?;
        let shards = board.keys().iter().map(|key| board.client().open(key, Shards::None)).collect::<Result<_, _>>()?;
        let mut database = args.db.connect(Access::Create)?;
        database.create_tables()?;
        Ok(Archiver { args, options, board, shards, database, latest: Latest::default() })
    };
    follow::rounds(args.follow.then_some(args.interval), connect, |mut archiver| {
        archiver.round(&mut settled, std::mem::take(&mut first))
    })
}

struct Archiver<'a> {
    args: &'a Args,
    options: &'a Options,
    board: Board,
    shards: Vec<Board>,
    database: Database,
    latest: Latest,
}

impl Archiver<'_> {
    /// `settled` holds the stamps of the views that need not be read again.
    fn round(&mut self, settled: &mut HashMap<String, Stamps>, first: bool) -> Result<()> {
        let listed = self.board.views()?.into_iter().filter(|view| view.frozen && !view.name.starts_with(TEMPORARY));
        let mut views: BTreeSet<_> = listed.map(|view| view.name).collect();
        let archived = match first {
            true => self.latest.numbers(&mut self.database, &self.args.key)?.keys().collect(),
            false => settled.keys().collect::<Vec<_>>(),
        };
        let unlisted = archived.into_iter().filter(|name| !views.contains(*name)).cloned().collect();
        views.extend(stamps::emptied(&self.board, unlisted)?);
        settled.retain(|name, _| views.contains(name));
        if let Some(wanted) = &self.options.view {
            let wanted = store::canonical(&self.board.resolve_view(Some(wanted))?);
            views.retain(|view| *view == wanted);
            ensure!(
                self.args.follow || !views.is_empty(),
                "the board has no frozen view {}; to archive an open view or a window, take a snapshot of it",
                quoted(wanted)
            );
        }
        if views.is_empty() && !self.args.follow {
            print::note("the board has no frozen views");
        }
        // One view that fails must not keep the others from their turn.
        let mut failed = 0;
        for view in &views {
            if let Err(error) = self.settle(view, settled) {
                print::note(format!("rankctl: {view}: {error:#}"));
                failed += 1;
            }
        }
        ensure!(failed == 0, "{failed} of {} views failed", views.len());
        Ok(())
    }

    /// Archives a view, and begins again where another run got in first.
    fn settle(&mut self, name: &str, settled: &mut HashMap<String, Stamps>) -> Result<()> {
        let mut tries = 0..3;
        loop {
            let stamps = Stamps::read(&self.board, name)?;
            if settled.get(name) == Some(&stamps) {
                return Ok(());
            }
            let latest = self.latest.of(&mut self.database, &self.args.key, name)?;
            match self.archive(&stamps.describe(name), &stamps, latest.as_ref()) {
                Ok(stays) => {
                    settled.extend(stays.then(|| (name.to_owned(), stamps)));
                    return Ok(());
                }
                Err(_) if tries.next().is_some() && self.was_overtaken(name, &stamps, latest).unwrap_or(false) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether the view has been stored or dropped since it had these stamps and this latest revision.
    fn was_overtaken(&mut self, view: &str, stamps: &Stamps, latest: Option<Revision>) -> Result<bool> {
        let Some(now) = self.latest.of(&mut self.database, &self.args.key, view)? else { return Ok(false) };
        let stored = latest.is_none_or(|latest| latest.archived_at != now.archived_at);
        Ok(stored || Stamps::read(&self.board, view)?.has_lost(stamps))
    }

    /// Whether the view is archived and still on the board.
    fn archive(&mut self, view: &View, stamps: &Stamps, latest: Option<&Revision>) -> Result<bool> {
        let content = Content::read(&self.board, &self.shards, view, stamps)?;
        if content.is_gone() {
            print::note(format!("{}: dropped meanwhile", view.name));
            return Ok(false);
        }
        let same = latest.filter(|revision| content.is_part_of(&revision.digests));
        let (revision, verb) = match same {
            Some(revision) if revision.covers(self.args.top) => (revision.clone(), "already archived"),
            _ => {
                let partial = latest.is_some_and(|latest| content.lacks_shards_of(&latest.digests));
                ensure!(
                    !(partial && same.is_none() && stamps.is_amended()),
                    "it was amended after some shards had dropped it, so no whole revision can be stored; \
                     export what is left of it from each shard, and then drop it"
                );
                ensure!(
                    content.is_whole() || view.from.is_some() && !(partial && same.is_some()),
                    "only some shards have it; take the snapshot on the others, or drop it"
                );
                let number = same.map_or(latest.map_or(1, |latest| latest.number + 1), |same| same.number);
                (self.write(view, stamps, &content, number, same.is_some())?, "archived")
            }
        };
        let dropped = self.args.drop && {
            revision.verify(&mut self.database)?;
            stamps.drop_view(&self.board, &view.name)?
        };
        if self.args.drop && !dropped {
            ensure!(!Stamps::read(&self.board, &view.name)?.has_lost(stamps), "only some shards dropped it");
        }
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
