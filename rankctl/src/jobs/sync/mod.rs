//! `rankctl sync`: joins a query with a snapshot on disk, and then repairs by compare-and-set.

mod lookalikes;
mod plan;
mod query;
mod repair;
mod sample;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::server::{self, Held};
use crate::Board;
use crate::cli::cell::to_json;
use crate::cli::options::Options;
use crate::cli::output::{self, Format};
use crate::cli::print;
use crate::files::definition::Definition;
use crate::files::input::date;
use crate::sql::Target;
use plan::{Change, Move, Plan, Sides};
use query::Source;

/// A query that sums a large table is silent until it has done so. The snapshot lasts this long too.
const PATIENCE: Duration = Duration::from_secs(3600);

const EXAMPLES: &str = "\
Examples:
  rankctl sync lb --query 'SELECT player_id, SUM(points) FROM games GROUP BY player_id' --dry-run
  rankctl sync lb --query 'SELECT member, score FROM players WHERE active' --prune
  rankctl sync lb --query 'SELECT member, score FROM players' --sample 1000 || alert";

/// Compare a board with its database, and repair the drift
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    #[command(flatten)]
    db: Target,
    /// Gives each member once: columns named as for import, or the member and then the fields
    #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
    query: String,
    /// Report, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Check N random members from each side, change nothing, and exit with 3 on drift
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    sample: Option<u32>,
    /// Also remove the members that the query lacks
    #[arg(long)]
    prune: bool,
    /// Prune even if the query gives under half as many members as the board has
    #[arg(long, requires = "prune")]
    force: bool,
    /// Do not add the members that the board lacks, such as those that MEMBERTTL removed
    #[arg(long)]
    no_add: bool,
    /// The query tells apart members that differ only by case or accents, so do not stop at them
    #[arg(long)]
    exact_members: bool,
    /// The zone of times that have no offset [default: the board's]
    #[arg(long, value_name = "ZONE", value_parser = date::zone, allow_hyphen_values = true)]
    tz: Option<TimeZone>,
    /// How many differences to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    show: usize,
}

/// A spot check found differences.
#[derive(Debug, thiserror::Error)]
#[error("the board has drifted from the database")]
pub struct Drift;

pub fn run(args: &Args, options: &Options) -> Result<()> {
    ensure!(
        !args.prune || options.group.is_none(),
        "--prune cannot go with --in: a member that the query lacks may only have moved to another group"
    );
    let board = server::open(options, &args.key)?;
    let definition = Definition::of(&board)?;
    ensure!(
        !definition.fades(),
        "sync cannot compare fading scores (HALFLIFE) with a database, since they change all the time"
    );
    let repairs = !args.dry_run && args.sample.is_none();
    if repairs {
        server::require_settable(&board, options.view.as_deref())?;
        repair::require_open(&board, &board.resolve_view(options.view.as_deref())?)?;
    }
    let zone = args.tz.clone().map_or_else(|| date::zone(&board.schema().tz), Ok).context("give --tz")?;
    let mut source = Source { database: args.db.connect_for_query(PATIENCE)?, sql: &args.query, zone };
    // The snapshot comes first: whatever is on the board by now is in the database by now.
    let held = Held::take(&board, options.view.as_deref())?;
    let mut sides = Sides::new(&board, &held, options, definition);
    let shape = match args.sample {
        Some(size) => sample::gather(&mut sides, &mut source, size as usize)?,
        None => sides.gather(&mut source)?,
    };
    let plan = sides.join(&mut source.database, &shape, args)?;
    let view = held.source.clone();
    drop(held);

    if args.prune && args.sample.is_none() && !args.force {
        refuse_mass_removal(&plan)?;
    }
    let mut facts = plan.facts();
    let mut sentence = plan.sentence();
    let (examples, drifted) = (list(&plan.examples, options.format()), plan.drifted(args));
    if repairs {
        let done =
            repair::apply(&board, &repair_scope(&board, &view, options), plan.changes, shape.fields, args.prune)?;
        if done.added > 0 && !board.schema().member_ttl.is_zero() {
            print::note("the members that were added may be ones that MEMBERTTL had removed; --no-add leaves them out");
        }
        sentence += &done.sentence();
        facts.extend(done.facts());
    }
    facts.push(("differences", examples));
    print::summary(options.format(), &sentence, &facts);
    ensure!(args.sample.is_none() || !drifted, Drift);
    Ok(())
}

fn repair_scope<'a>(board: &Board, view: &'a str, options: &Options) -> repair::Scope<'a> {
    // A closed account leaves every open view, unless the query is about one view only.
    let all_time = !board.schema().noall && options.view.as_ref().is_none_or(|view| view.eq_ignore_ascii_case("all"));
    repair::Scope { view, prune_everywhere: all_time }
}

fn refuse_mass_removal(plan: &Plan) -> Result<()> {
    let (queried, members) = (plan.queried(), plan.members());
    ensure!(
        queried > 0 && queried * 2 >= members && (members == 0 || plan.extra < members),
        "the query gives {queried} members and lacks {} of the board's {members}, so nothing was changed; \
         give --force if that is right",
        plan.extra
    );
    Ok(())
}

/// Prints the first differences as a table, and gives them as JSON.
fn list(examples: &[Change], format: Format) -> Value {
    // A score, and then the groups that differ.
    let side = |values: &[String], moves: &[Move], value: fn(&Move) -> &[u8]| {
        let group = |own: &Move| format!(" {}={}", own.group, String::from_utf8_lossy(value(own)));
        values.join(" ") + &moves.iter().map(group).collect::<String>()
    };
    let wanted =
        |change: &Change| change.wanted.as_ref().map(|entry| side(&entry.values, &change.moves, |own| &own.to));
    let found = |change: &Change| change.found.as_ref().map(|values| side(values, &change.moves, |own| &own.from));
    if format == Format::Table && !examples.is_empty() {
        let line = |change: &Change| {
            let scores = [found(change), wanted(change)].map(|score| score.unwrap_or_else(|| "-".to_owned()));
            [output::printable(&change.member)].into_iter().chain(scores).collect()
        };
        let lines: Vec<_> = examples.iter().map(line).collect();
        print::say(&output::table(&["member", "board", "database"].map(str::to_owned), &lines, &[0]));
    }
    examples
        .iter()
        .map(|change| json!({"member": to_json(&change.member), "board": found(change), "database": wanted(change)}))
        .collect()
}
