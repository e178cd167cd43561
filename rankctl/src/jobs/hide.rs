//! `rankctl hide` and `rankctl unhide`

use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::server;
use crate::Reach;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;

const EXAMPLES: &str = "\
Examples:
  rankctl hide lb mallory --shards 16 --all-views
  rankctl unhide lb mallory --view week:-1          in that frozen view alone";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The member
    #[arg(allow_negative_numbers = true)]
    member: OsString,
    /// In every frozen view too
    #[arg(long)]
    all_views: bool,
}

pub fn run(args: &Args, options: &Options, hidden: bool) -> Result<()> {
    ensure!(options.group.is_none() && options.ties.is_none(), "--in and --ties have no meaning for hiding");
    ensure!(!args.all_views || options.view.is_none(), "give --view or --all-views, not both");
    let (board, member) = (server::open(options, &args.key)?, args.member.as_encoded_bytes());
    let view = options.view.as_deref().map(|view| board.resolve_view(Some(view))).transpose()?;
    let (reach, place) = match &view {
        Some(view) => (Reach::View(view), view.as_str()),
        None if args.all_views => (Reach::AllViews, "every view"),
        None => (Reach::Open, "the open views"),
    };
    let changed = if hidden { board.hide(member, reach)? } else { board.unhide(member, reach)? };
    let name = quoted(member);
    let sentence = match (changed, hidden) {
        (true, true) => format!("hid {name} in {place}"),
        (true, false) => format!("unhid {name} in {place}"),
        (false, true) => format!("nothing changed: {name} has no visible row in {place}"),
        (false, false) => format!("nothing changed: {name} is not hidden in {place}"),
    };
    let key = board.keys()[board.shard_of(member)].as_str();
    print::summary(options.format(), &sentence, &[("changed", changed.into()), ("key", key.into())]);
    if changed && hidden && board.history_with_hidden(member, None).is_ok_and(|views| views.is_empty()) {
        print::note(format!("{name} has no score on this board; if the name is mistyped, unhide it"));
    }
    Ok(())
}
