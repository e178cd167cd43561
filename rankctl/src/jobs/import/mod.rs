//! `rankctl import`

mod file;
mod load;
mod members;
mod survey;
mod zset;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;

use self::load::Tally;
use super::server;
use crate::cli::options::Options;
use crate::cli::print;
use crate::files::columns::Names;
use crate::files::definition::Definition;
use crate::files::input::Dialect;
use crate::files::input::date::{self, Order};
use crate::files::input::number::Mark;
use crate::{Board, Client};

const EXAMPLES: &str = "\
Examples:
  rankctl import lb scores.csv
  rankctl import lb points.tsv --incr --member 'Player ID' --field score=Points
  rankctl export lb | rankctl import copy - --shards 16
  rankctl import lb --zset old-leaderboard";

/// Load CSV, TSV, JSON Lines or a sorted set into a board, creating it if need be
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The file, or - for standard input
    #[arg(required_unless_present = "zset")]
    file: Option<PathBuf>,
    /// Copy this sorted set instead of a file, in its order, and verify the copy
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["file", "incr", "repeats", "Names", "Dialect", "decimal", "date_order", "tz"])]
    zset: Option<String>,
    /// Add to the scores instead of setting them
    #[arg(long)]
    incr: bool,
    /// Which score a member keeps that comes twice [default: that is an error]
    #[arg(long, value_enum, conflicts_with = "incr")]
    repeats: Option<Repeats>,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    dialect: Dialect,
    /// The decimal mark [default: found from the values]
    #[arg(long, value_enum, value_name = "MARK")]
    decimal: Option<Mark>,
    /// The order within dates such as 01/02/2026 [default: found from the values]
    #[arg(long, value_enum, value_name = "ORDER")]
    date_order: Option<Order>,
    /// The zone of times that have no offset [default: the board's]
    #[arg(long, value_name = "ZONE", value_parser = date::zone, allow_hyphen_values = true)]
    tz: Option<TimeZone>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Repeats {
    /// The last in the file
    Last,
    /// The best in the file or on the board
    Best,
}

/// The board that is written, which may not exist yet.
struct Destination<'a> {
    client: Client,
    key: &'a str,
    options: &'a Options,
    board: Option<Board>,
    /// The one view that is written; increments without `--view` go to every open one.
    view: Option<String>,
}

impl<'a> Destination<'a> {
    fn find(args: &'a Args, options: &'a Options) -> Result<Self> {
        let client = options.client()?;
        let board = server::find(&client, &args.key, options.shards())?;
        if let Some(board) = board.as_ref().filter(|_| !args.incr) {
            server::require_settable(board, options.view.as_deref())?;
        }
        let view = match (&board, options.view.as_deref()) {
            (Some(board), Some(view)) => Some(board.resolve_view(Some(view))?),
            (None, Some(view)) if !view.eq_ignore_ascii_case("all") => {
                anyhow::bail!(
                    "a new board has only the view all; create it with RANK.CREATE first, or leave out --view"
                )
            }
            _ if args.incr => None,
            _ => {
                let has_all = board.as_ref().is_none_or(|board| !board.schema().noall);
                ensure!(has_all, "the board has no all-time view; name the period to set with --view");
                Some("all".to_owned())
            }
        };
        Ok(Self { client, key: &args.key, options, board, view })
    }

    fn definition(&self) -> Result<Option<Definition>> {
        self.board.as_ref().map(Definition::of).transpose()
    }

    /// The board, and its definition's words if it had to be created.
    fn open(&self, definition: &Definition) -> Result<(Board, Option<String>)> {
        if let Some(board) = &self.board {
            return Ok((board.clone(), None));
        }
        let words = definition.ranking_words();
        let created = self.client.create(self.key, self.options.shards(), &crate::Definition::new().words(&words));
        Ok((created.context("cannot create the board")?, Some(words.join(" "))))
    }
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let destination = Destination::find(args, options)?;
    let (outcome, checked) = match (&args.file, &args.zset) {
        (Some(path), _) => {
            let name = if path.as_os_str() == "-" { "standard input".into() } else { path.to_string_lossy() };
            (file::import(args, path, &destination).with_context(|| name.into_owned())?, "")
        }
        (None, source) => (zset::import(source.as_deref().unwrap_or_default(), &destination)?, ", and verified them"),
    };
    let Outcome { done: Tally { rows, capped, missed }, created } = outcome;
    let mut sentence = format!("imported {rows} rows into {}{checked}", args.key);
    if capped > 0 {
        sentence += &format!("; a cap cut {capped} of them");
    }
    if missed > 0 {
        sentence += &format!("; {missed} fell in frozen periods and went only to the open views");
    }
    if let Some(words) = &created {
        sentence += &format!("; created it with {words}");
    }
    let facts =
        [("rows", rows.into()), ("capped", capped.into()), ("missed", missed.into()), ("created", created.into())];
    print::summary(options.format(), &sentence, &facts);
    Ok(())
}

struct Outcome {
    done: Tally,
    created: Option<String>,
}
