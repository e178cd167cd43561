//! `rankctl top`

use crate::options::Options;
use crate::{Result, output};

/// Print the best rows, or a page at any depth
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl top lb --count 20 --offset 1000000 --shards 16")]
pub struct Args {
    /// The board
    key: String,
    /// How many rows
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: usize,
    /// How many rows to pass over first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u64,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let board = options.lookup(&args.key)?;
    let rows = board.page(args.offset, args.count, &options.query())?;
    Ok(output::print_rows(options.format(), board.schema(), &rows)?)
}
