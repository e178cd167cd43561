//! `rankctl create`

use anyhow::{Result, ensure};

use super::server;
use crate::Definition;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;

const EXAMPLES: &str = "\
Examples:
  rankctl create lb --shards 16 FIELD points PERIOD DAY KEEP 30 GROUP city
  rankctl create lb -- PERIOD DAY TZ -05:00       words that begin with a dash go after --";

/// Make an empty board, on one key or all shards
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The words that RANK.CREATE takes after the key; IFNOTEXISTS goes last
    #[arg(allow_negative_numbers = true)]
    settings: Vec<String>,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    options.refuse_reading("create", "it makes the whole board")?;
    let is = |word: &String, keyword: &str| word.eq_ignore_ascii_case(keyword);
    let (settings, may_exist) = match &args.settings[..] {
        [.., clause, _] if is(clause, "FIELD") || is(clause, "GROUP") => (&args.settings[..], false),
        [settings @ .., last] if is(last, "IFNOTEXISTS") => (settings, true),
        settings => (settings, false),
    };
    let (client, name) = (options.client()?, quoted(&args.key));
    let existed = server::find(&client, &args.key, options.shards())?.is_some();
    ensure!(
        may_exist || !existed,
        "{name} already exists; alter changes it, and IFNOTEXISTS accepts a board like this one"
    );
    let board = client.create(&args.key, options.shards(), &Definition::new().words(settings)).map_err(|error| match error {
        crate::Error::Unreachable(_) | crate::Error::Uncertain(_) => {
            anyhow::anyhow!("{error}\nSome shards may exist. The same command makes the rest; until then the board does not open.")
        }
        error => error.into(),
    })?;
    let sentence =
        format!("{} {name}{}", if existed { "found" } else { "created" }, super::shards::extent(board.keys()));
    print::summary(
        options.format(),
        &sentence,
        &[("shards", board.keys().len().into()), ("created", (!existed).into())],
    );
    Ok(())
}
