//! `rankctl alter`

use anyhow::Result;

use super::shards;
use crate::Call;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;

const EXAMPLES: &str = "\
Examples:
  rankctl alter lb --shards 16 PERIOD WEEK KEEP 8
  rankctl alter riders FIELD stars WEIGHT 2.5";

const REMEDY: &str = "Mend the cause and run the same command again, or alter a shard by its own key without --shards.";

/// Change a board's settings, on one key or all shards
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The words that RANK.ALTER takes after the key
    #[arg(required = true, allow_negative_numbers = true)]
    settings: Vec<String>,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    options.refuse_reading("alter", "it changes the whole board")?;
    let client = options.client()?;
    // Shards whose weights differ do not open, and this is how they come to agree.
    let keys = client.keys_of(&args.key, options.shards())?;
    let alter = |key: &String| Call::new(key, redis::cmd("RANK.ALTER").arg(key).arg(&args.settings));
    let replies = client.pipeline(&keys.iter().map(alter).collect::<Vec<_>>());
    let failures: Vec<_> = replies.iter().map(|reply| reply.as_ref().err().map(ToString::to_string)).collect();
    shards::require_all(&failures, "the change", REMEDY)?;
    let sentence = format!("altered {}{}", quoted(&args.key), shards::extent(&keys));
    print::summary(options.format(), &sentence, &[("shards", keys.len().into())]);
    Ok(())
}
