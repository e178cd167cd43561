//! `rankctl import`

mod directions;
mod fields;
mod file;
mod live;
mod load;
mod members;
mod ranks;
mod sieve;
mod survey;
mod zset;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use self::directions::Directions;
use self::load::Tally;
use super::server;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;
use crate::files::columns::Names;
use crate::files::definition::Definition;
use crate::files::input::Dialect;
use crate::files::input::date::{self, Order};
use crate::files::input::number::Mark;
use crate::{Board, Client, Query};

const EXAMPLES: &str = "\
Examples:
  rankctl import lb scores.csv
  rankctl import lb points.tsv --incr --member 'Player ID' --field score=Points
  rankctl import laps results.xlsx --sheet Final --lower-is-better --skip-unscored
  rankctl import lb --zset old-leaderboard --live
  rankctl import lb --zset old:2026-12-24 --view day:2026-12-24 --amend";

/// Load CSV, JSON, a workbook or a sorted set into a board, creating it if need be
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The file, or - for standard input
    #[arg(required_unless_present = "zset")]
    file: Option<PathBuf>,
    /// Copy this sorted set instead of a file, in its order, and verify the copy
    #[arg(long, value_name = "SOURCE", conflicts_with_all = ["file", "incr", "repeats", "Names", "Dialect", "decimal", "date_order", "tz", "skip_unscored"])]
    zset: Option<String>,
    /// The application writes to both the sorted set and the board; add only the members that the board lacks
    #[arg(long, requires = "zset", conflicts_with_all = ["file", "amend"])]
    live: bool,
    /// With --live, also correct the scores that stay different, as they do if the application sends increments
    #[arg(long, requires = "live", conflicts_with_all = ["file", "amend"])]
    repair: bool,
    /// Write to the frozen view that --view names or, with --incr, to the frozen periods of the rows' times
    #[arg(long)]
    amend: bool,
    /// Leave out and count the rows that have a blank or a word such as DNF for a score
    #[arg(long)]
    skip_unscored: bool,
    /// Add to the scores instead of setting them
    #[arg(long)]
    incr: bool,
    /// Which score a member keeps that comes twice [default: that is an error]
    #[arg(long, value_enum, conflicts_with = "incr")]
    repeats: Option<Repeats>,
    #[command(flatten)]
    names: Names,
    #[command(flatten)]
    directions: Directions,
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
    span: Option<Span>,
    amend: bool,
    directions: &'a Directions,
}

/// What `RANK.VIEWS` says about the view that is written.
struct Span {
    frozen: bool,
    from: Option<Timestamp>,
    to: Option<Timestamp>,
}

impl Span {
    fn of(board: &Board, view: &str) -> Result<Self> {
        let key = &board.keys()[0];
        let views: Vec<HashMap<String, redis::Value>> =
            server::ask(board.client(), key, redis::cmd("RANK.VIEWS").arg(key).arg("VIEW").arg(view))?;
        let mut view = views.into_iter().next().unwrap_or_default();
        let mut text = |name: &str| server::parse::<Option<String>>(view.remove(name).unwrap_or(redis::Value::Nil));
        let time = |text: Option<String>| text.map(|text| text.parse()).transpose();
        let frozen = text("state")?.is_some_and(|state| state == "frozen");
        Ok(Self { frozen, from: time(text("from")?)?, to: time(text("to")?)? })
    }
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
        let span = board.as_ref().zip(view.as_ref()).map(|(board, view)| Span::of(board, view)).transpose()?;
        ensure!(
            args.amend || span.as_ref().is_none_or(|span| !span.frozen),
            "the view {} is frozen, so nothing was written; --amend would change it all the same",
            quoted(view.unwrap_or_default())
        );
        ensure!(!args.amend || args.incr || options.view.is_some(), "--amend needs --view, or --incr");
        Ok(Self { client, key: &args.key, options, board, view, span, amend: args.amend, directions: &args.directions })
    }

    fn definition(&self) -> Result<Option<Definition>> {
        self.board.as_ref().map(Definition::of).transpose()
    }

    /// Whether the view is frozen and has rows.
    fn corrects(&self) -> Result<bool> {
        match (&self.board, &self.view, &self.span) {
            (Some(board), Some(view), Some(Span { frozen: true, .. })) => {
                Ok(board.count(&Query::new().view(view))? > 0)
            }
            _ => Ok(false),
        }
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
        (None, source) => {
            let set = zset::open(source.as_deref().unwrap_or_default(), &destination)?;
            match args.live {
                true => (live::import(&set, &destination, args.repair)?, ""),
                false => (zset::import(&set, &destination)?, ", and verified them"),
            }
        }
    };
    let Outcome { done: Tally { rows, capped, missed, .. }, created, board, more } = outcome;
    let mut sentence = format!("imported {rows} rows into {}{checked}", args.key);
    if capped > 0 {
        sentence += &format!("; a cap cut {capped} of them");
    }
    if missed > 0 {
        sentence += &format!("; {missed} fell in frozen periods and went only to the open views");
    }
    sentence.extend(more.iter().filter(|(_, count, _)| *count > 0).map(|(.., clause)| format!("; {clause}")));
    if let Some(words) = &created {
        sentence += &format!("; created it with {words}; it is ranked by {}", ranked_by(&board));
    }
    let mut facts: Vec<(_, Value)> =
        vec![("rows", rows.into()), ("capped", capped.into()), ("missed", missed.into()), ("created", created.into())];
    facts.extend(more.iter().map(|&(name, count, _)| (name, count.into())));
    print::summary(options.format(), &sentence, &facts);
    Ok(())
}

fn ranked_by(board: &Definition) -> String {
    let field = |name: &str, ascending| format!("{name} ({} first)", if ascending { "lowest" } else { "highest" });
    let total = board.weighted().then(|| field("the weighted total", false));
    let fields = board.fields.iter().map(|own| field(&own.name, own.ascending));
    total.into_iter().chain(fields).collect::<Vec<_>>().join(", then ")
}

struct Outcome {
    done: Tally,
    created: Option<String>,
    board: Definition,
    /// Counts that only some flags bring, each with its name and the clause that reports it.
    more: Vec<(&'static str, u64, String)>,
}

impl Outcome {
    fn new(done: Tally, created: Option<String>, board: Definition) -> Self {
        Self { done, created, board, more: Vec::new() }
    }

    fn tell(&mut self, name: &'static str, count: u64, clause: String) {
        self.more.push((name, count, clause));
    }
}
