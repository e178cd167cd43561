//! `rankctl get`

use super::near;
use crate::cli::Result;
use crate::cli::options::{Lookup, Options};
use std::ffi::OsString;

/// Print a member's rank and score
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl get lb ann --format json")]
pub struct Args {
    /// The board
    key: String,
    /// The member
    #[arg(allow_negative_numbers = true)]
    member: OsString,
    #[command(flatten)]
    lookup: Lookup,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    near::print_window(&args.key, &args.member, 0, 0, &args.lookup, options)
}
