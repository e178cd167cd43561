//! `rankctl recall`

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{now, settle};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;
use crate::files::definition::{Definition, Field};
use crate::files::input::number::Mark;
use crate::jobs::server;
use crate::sql::{Access, Param, Target, member};
use crate::{Board, Call, Row};

/// A player may be waiting to log in.
const PATIENCE: Duration = Duration::from_secs(30);

/// Add a retired member's score back to whatever it has scored meanwhile
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl recall lb ann --db mysql://app@db/game")]
pub struct Args {
    /// The board
    key: String,
    /// The member; one that is not retired is left as it is
    #[arg(allow_negative_numbers = true)]
    member: OsString,
    #[command(flatten)]
    db: Target,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    ensure!(options.group.is_none(), "recall takes no --in");
    let board = super::open(options, &args.key)?;
    server::require_settable(&board, options.view.as_deref())?;
    let name = args.member.as_encoded_bytes();
    let key = &board.keys()[board.shard_of(name)];
    let mut database = args.db.connect_with(Access::Write, PATIENCE)?;
    ensure!(database.has_tables()?, "nothing was ever retired to this database; name the right one with --db");
    settle(&board, key, &mut database)?;

    // The latest first, since the first metadata to be restored stays.
    let sql = format!(
        "SELECT {}, receipt, definition FROM rankboard_retired WHERE member = ? AND board = ? AND recalled_at IS NULL \
         ORDER BY retired_at DESC",
        member::COLUMNS
    );
    let mut recalled = 0_u64;
    for cells in database.all(&sql, vec![Param::bytes(name), Param::bytes(&args.key)])? {
        let receipt = cells.text(member::WIDTH);
        let then = Definition::from_json(cells.text(member::WIDTH + 1).as_bytes())?;
        recalled += add_back(&board, key, &receipt, &then, &member::read(&cells)?)?;
        database
            .execute(
                "UPDATE rankboard_retired SET recalled_at = ? WHERE receipt = ?",
                vec![now(), Param::text(receipt)],
            )
            .context("the score is back on the board, but the database does not know yet; run recall again")?;
    }
    let sentence =
        if recalled > 0 { format!("recalled {}", quoted(name)) } else { format!("{} is not retired", quoted(name)) };
    print::summary(options.format(), &sentence, &[("recalled", recalled.into())]);
    Ok(())
}

/// Gives 0 if the receipt shows that it was added before.
fn add_back(board: &Board, key: &str, receipt: &str, then: &Definition, row: &Row) -> Result<u64> {
    let definition = Definition::of(board)?;
    let values = then.values(&row.score);
    ensure!(
        then.input_names() == definition.input_names() && values.len() == definition.inputs().count(),
        "the member was retired from a board with other fields: {}",
        then.field_names().join(", ")
    );
    let typed = |((field, value), place): ((&Field, &String), usize)| {
        let kind = if field.kind.digits().is_some() { "exact" } else { "float" };
        Ok((kind, field.fit(value, Mark::Point).map_err(anyhow::Error::msg)?, place + 1))
    };
    let values: Vec<_> =
        definition.inputs().zip(&values).zip(definition.input_places()).map(typed).collect::<Result<_>>()?;
    let groups = row.groups.iter().filter(|(name, _)| definition.groups.contains(name));
    let mut carried: Vec<_> = groups.map(|(name, value)| ("IN", name.as_str(), value)).collect();
    carried.extend(row.meta.iter().map(|meta| ("META", "", meta)));
    let args = (receipt, &row.member, row.time.as_deref().unwrap_or_default(), values.len(), values, carried);
    let call = Call::script(include_str!("recall.lua"), &[key, &server::beside(board, key, "recalled")], args);
    server::parse(board.client().call(call.repeatable())?)
}
