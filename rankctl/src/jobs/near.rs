//! `rankctl near`

use crate::cli::options::{Lookup, Options};
use crate::cli::{Result, output};
use std::ffi::{OsStr, OsString};

/// Print a member's row and its neighbours
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl near lb ann --above 5 --view week")]
pub struct Args {
    /// The board
    key: String,
    /// The member
    #[arg(allow_negative_numbers = true)]
    member: OsString,
    /// How many rows before it
    #[arg(long, value_name = "N", default_value_t = 3)]
    above: usize,
    /// How many rows after it [default: as many as above]
    #[arg(long, value_name = "N")]
    below: Option<usize>,
    #[command(flatten)]
    lookup: Lookup,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let below = args.below.unwrap_or(args.above);
    print_window(&args.key, &args.member, args.above, below, &args.lookup, options)
}

pub fn print_window(
    key: &str,
    member: &OsStr,
    above: usize,
    below: usize,
    lookup: &Lookup,
    options: &Options,
) -> Result<()> {
    let board = options.lookup(key)?;
    let member = member.as_encoded_bytes();
    let Some(rows) = board.near(member, above, below, &lookup.query(options))? else {
        return Err(format!("'{}' has no rank on '{key}'", output::printable(member)).into());
    };
    Ok(output::print_rows(options.format(), board.schema(), &rows)?)
}
