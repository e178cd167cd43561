//! `rankctl inspect`

mod find;
mod show;

use std::ffi::OsString;

use anyhow::{Result, ensure};

use super::server;
use crate::Row;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::sql::Target;

/// Show all about a member, hidden or not: each view, its details, and the archive
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl inspect lb ann --shards 16 --db postgres://app@db/game")]
pub struct Args {
    /// The board
    key: String,
    /// The member
    #[arg(allow_negative_numbers = true)]
    member: OsString,
    #[command(flatten)]
    db: Target,
}

/// One of the member's rows, wherever it is kept.
struct Entry {
    /// `open`, `frozen`, `archived` or `retired`.
    state: &'static str,
    view: String,
    /// That of the archive.
    revision: Option<u64>,
    hidden: bool,
    score_names: Vec<String>,
    row: Row,
}

struct Dossier<'a> {
    member: &'a [u8],
    key: &'a str,
    /// Whether it is hidden from the open views.
    hidden: bool,
    /// What the member carries now, if any read shows that.
    details: Option<Row>,
    entries: Vec<Entry>,
    /// Whether there was a database to look in.
    has_database: bool,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    options.refuse_reading("inspect", "it shows every view")?;
    let (board, member) = (server::open(options, &args.key)?, args.member.as_encoded_bytes());
    let mut entries = find::on_board(&board, member)?;
    let details = find::details(&board, member, &entries)?;
    let stored = find::in_database(&args.db, &args.key, member)?;
    let has_database = stored.is_some();
    entries.extend(stored.into_iter().flatten());
    ensure!(
        details.is_some() || !entries.is_empty(),
        "{} is in no view of {}{}",
        quoted(member),
        quoted(&args.key),
        if has_database { ", nor in the archive" } else { "; --db names an archive to look in" }
    );
    let (key, hidden) = (&board.keys()[board.shard_of(member)], details.as_ref().is_some_and(|row| row.rank == 0));
    show::print(&Dossier { member, key, hidden, details, entries, has_database }, options.format())
}
