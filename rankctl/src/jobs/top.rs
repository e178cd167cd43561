//! `rankctl top`

use crate::Extra;
use crate::cli::options::{Lookup, Options};
use crate::cli::{self, Result, output};
use std::time::Duration;

/// Print the best rows, or a page at any depth
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rankctl top lb --count 20 --offset 1000000 --shards 16\n  rankctl top lb --watch")]
pub struct Args {
    /// The board
    key: String,
    /// How many rows
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: usize,
    /// How many rows to pass over first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u64,
    /// Keep the table up to date, with arrows for movement
    #[arg(long)]
    watch: bool,
    /// The time between looks, with --watch
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = cli::duration, requires = "watch")]
    interval: Duration,
    #[command(flatten)]
    lookup: Lookup,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let board = options.lookup(&args.key)?;
    let query = args.lookup.query(options);
    let query = if args.watch && board.schema().fades() { query.with(Extra::Position) } else { query };
    let read = || board.page(args.offset, args.count, &query);
    if args.watch {
        return super::watch::run(&board, options, args.interval, read);
    }
    let rows = read()?;
    Ok(output::print_rows(options.format(), board.schema(), &rows)?)
}
