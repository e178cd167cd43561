//! `rankctl history`, which reads the archive and never connects to Redis.

use std::collections::HashMap;
use std::ffi::OsString;

use anyhow::{Context, Result, bail, ensure};

use super::archive::store::{self, Revision};
use super::export::Sheet;
use crate::cli::cell::{quoted, to_json};
use crate::cli::options::Options;
use crate::cli::print::{self, Cell, Rows};
use crate::files::definition::Ranker;
use crate::sql::{Access, Database, Target};
use crate::{Row, Ties, Unit};

const EXAMPLES: &str = "\
Examples:
  rankctl history lb                                   list the archived views
  rankctl history lb --view day:2026-12-24 --count 10
  rankctl history lb --member ann --format json";

/// Read the archive: a view (--view), a member's results, or the list of views
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    #[command(flatten)]
    db: Target,
    /// This member's rank and score in each archived view
    #[arg(long, allow_negative_numbers = true)]
    member: Option<OsString>,
    /// Only the best N rows of the view
    #[arg(long, value_name = "N", conflicts_with = "member")]
    count: Option<u64>,
    /// An earlier content of a view that was replaced [default: the latest]
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let view = options.view.as_deref().map(store::canonical);
    ensure!(view.is_some() || args.count.is_none() && args.revision.is_none(), "--count and --revision need --view");
    let lists_rows = view.is_some() && args.member.is_none();
    ensure!(
        lists_rows || options.group.is_none() && options.ties.is_none(),
        "--in and --ties need --view, without --member"
    );
    let mut database = args.db.connect(Access::Read)?;
    ensure!(database.has_tables()?, "the database has no archive; rankctl archive makes one");
    let mut revisions = store::revisions(&mut database, &args.key, view.as_deref())?;
    revisions.retain(|revision| args.revision.is_none_or(|number| number == revision.number));
    match (revisions.last(), &view, &args.member) {
        (None, None, _) => bail!("the archive has nothing of the board {}", quoted(&args.key)),
        (None, Some(view), _) => {
            let relative = view.contains(":-") || view.parse::<Unit>().is_ok();
            let hint = if relative {
                "name it by date, such as day:2026-12-24"
            } else if view.split_once(":last").is_some_and(|(unit, _)| unit.parse::<Unit>().is_ok()) {
                "a window is never frozen, so archive a snapshot of it"
            } else {
                "without --view, history lists what it has"
            };
            bail!("the archive has no such view or revision of {}: {}; {hint}", quoted(&args.key), quoted(view))
        }
        (_, _, Some(member)) => print_member(&mut database, &revisions, member.as_encoded_bytes(), options),
        (Some(latest), Some(_), None) => print_view(&mut database, latest, args.count, options),
        (_, None, None) => print_list(&revisions, options),
    }
}

fn print_view(database: &mut Database, revision: &Revision, count: Option<u64>, options: &Options) -> Result<()> {
    let board = &revision.definition;
    options.group.iter().try_for_each(|(group, _)| board.require_group(group))?;
    let renumbered = options.group.is_some() || options.ties.is_some();
    let ties = options.ties.unwrap_or(board.ties);
    // Fading values that print alike need not tie, so only the stored ranks can tell.
    ensure!(
        !board.fades() || board.ties != Ties::Unique || ties == Ties::Unique,
        "the archive cannot tell which fading scores tie, since the board numbered them with TIES UNIQUE; leave out --ties"
    );
    let mut ranker = renumbered.then(|| Ranker::new(ties));
    let mut sheet = Sheet::new(options.format(), board.clone())?;
    let mut left = count.unwrap_or(u64::MAX);
    revision.each_row(database, |mut row| {
        if left > 0 && super::server::is_within(&row, options) {
            if let Some(ranker) = &mut ranker {
                row.rank = if board.fades() { ranker.next(&[row.rank.to_string()]) } else { ranker.next(&row.score) };
            }
            sheet.push(&row)?;
            left -= 1;
        }
        Ok(left > 0)
    })?;
    sheet.finish()
}

/// Every revision has its row, since a snapshot's name may have served several seasons.
fn print_member(database: &mut Database, revisions: &[Revision], member: &[u8], options: &Options) -> Result<()> {
    let found: HashMap<u64, Row> = store::rows_of(database, member)?.into_iter().collect();
    let names = revisions.last().context("the archive is empty")?.definition.score_names();
    // A board that was made anew may have other fields; its scores then share one column.
    let alike = revisions.iter().all(|revision| revision.definition.score_names() == names);
    let mut header = ["view", "revision", "rank", "member"].map(str::to_owned).to_vec();
    header.extend(if alike { names } else { vec!["score".to_owned()] });
    let mut rows = Rows::new(options.format(), header)?;
    for (revision, row) in revisions.iter().filter_map(|revision| Some((revision, found.get(&revision.id)?))) {
        let score = if alike { row.score.clone() } else { vec![row.score.join(" ")] };
        let cells = || {
            let numbers = [revision.number, row.rank].map(|number| Cell::Plain(number.to_string()));
            let front = [Cell::Text(Some(revision.view.as_bytes()))].into_iter().chain(numbers);
            front.chain([Cell::Text(Some(member))]).chain(score.into_iter().map(Cell::Plain)).collect()
        };
        rows.push(cells, || {
            print::object([
                ("view", print::json(&revision.view.as_str().into())),
                ("revision", revision.number.to_string()),
                ("rank", row.rank.to_string()),
                ("member", print::json(&to_json(member))),
                ("score", print::json_score(&revision.definition.score_names(), &row.score)),
            ])
        })?;
    }
    rows.finish()
}

fn print_list(revisions: &[Revision], options: &Options) -> Result<()> {
    const HEADER: [&str; 5] = ["view", "revision", "rows", "members", "archived"];
    let mut rows = Rows::new(options.format(), HEADER.map(str::to_owned).to_vec())?;
    for revision in revisions {
        let numbers = [revision.number, revision.rows, revision.members].map(|number| number.to_string());
        let [view, archived] = [&revision.view, &revision.archived_at];
        let text = |text| [Cell::Text(Some(String::as_bytes(text)))];
        let string = |text: &str| [print::json(&text.into())];
        rows.push(
            || text(view).into_iter().chain(numbers.clone().map(Cell::Plain)).chain(text(archived)).collect(),
            || {
                print::object(
                    HEADER.into_iter().zip(string(view).into_iter().chain(numbers.clone()).chain(string(archived))),
                )
            },
        )?;
    }
    rows.finish()
}
