//! `rankctl retire`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::{SLICE, settle};
use crate::cli::options::Options;
use crate::cli::progress::Progress;
use crate::cli::{duration, print};
use crate::files::definition::Definition;
use crate::files::sorter::Sorter;
use crate::jobs::follow;
use crate::jobs::server::{self, Held};
use crate::sql::{Access, Database, Param, Target};
use crate::{Board, Call, Extra, TieBreak};

/// Move idle or low members' all-time scores to SQL, until they are recalled
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rankctl retire lb --idle 30d --follow\n  rankctl retire lb --below 1000000 --dry-run"
)]
#[command(group(clap::ArgGroup::new("who").required(true).multiple(true)))]
pub struct Args {
    /// The board
    key: String,
    #[command(flatten)]
    db: Target,
    /// Members whose all-time score has not changed for this long, such as 30d
    #[arg(long, value_name = "TIME", value_parser = duration, group = "who")]
    idle: Option<Duration>,
    /// Members ranked worse than this; with --idle, both must hold
    #[arg(long, value_name = "RANK", value_parser = clap::value_parser!(u64).range(1..), group = "who")]
    below: Option<u64>,
    /// Only count them
    #[arg(long)]
    dry_run: bool,
    /// Keep running, and retire members as they become due
    #[arg(long, conflicts_with = "dry_run")]
    follow: bool,
    /// The time between rounds, with --follow
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = duration, requires = "follow")]
    interval: Duration,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let open = || {
        let board = super::open(options, &args.key)?;
        ensure!(
            board.schema().tiebreak != TieBreak::Member || args.idle.is_none(),
            "a TIEBREAK MEMBER board stores no times, so it cannot tell who is idle; use --below"
        );
        if let Some((group, _)) = &options.group {
            Definition::of(&board)?.require_group(group)?;
        }
        Ok(board)
    };
    if args.dry_run {
        let chosen = choose(&open()?, args, options, |_, _| Ok(()))?;
        print::summary(options.format(), &format!("would retire {chosen} members"), &[("chosen", chosen.into())]);
        return Ok(());
    }
    let mut first = true;
    follow::rounds(
        args.follow.then_some(args.interval),
        || Ok((open()?, connect(&args.db)?)),
        |(board, database)| round(&board, database, args, options, std::mem::take(&mut first)),
    )
}

fn connect(target: &Target) -> Result<Database> {
    let mut database = target.connect(Access::Create)?;
    database.create_tables()?;
    // Learn that the database takes writes before anything leaves the board.
    database.execute("INSERT INTO rankboard_retired SELECT * FROM rankboard_retired WHERE 1 = 0", vec![])?;
    Ok(database)
}

/// Visits each member that is due, with its position, and counts them.
fn choose(
    board: &Board,
    args: &Args,
    options: &Options,
    mut visit: impl FnMut(&[u8], &str) -> Result<()>,
) -> Result<u64> {
    let held = Held::take(board, Some("all"))?;
    let taken = held.taken()?;
    let cutoff = args.idle.map(|idle| taken.checked_sub(idle).unwrap_or(Timestamp::MIN));
    let query = options.query().view(&held.name).with(Extra::Time).with(Extra::Position);
    let progress = Progress::new("choosing", Some(board.count(&query)?));
    let mut chosen = 0;
    for row in board.rows(&query) {
        let row = row?;
        let time: Option<Timestamp> = row.time.as_deref().map(str::parse).transpose()?;
        if args.below.is_none_or(|rank| row.rank > rank) && (cutoff.is_none() || time <= cutoff) {
            chosen += 1;
            visit(&row.member, row.position.as_deref().unwrap_or_default())?;
        }
        progress.add(1);
    }
    Ok(chosen)
}

fn round(board: &Board, database: Database, args: &Args, options: &Options, first: bool) -> Result<()> {
    let mut mover = Mover::new(board, database)?;
    // The snapshot is gone before anyone leaves. While it lasts, a removal takes memory and frees none.
    let mut due = Sorter::new();
    choose(board, args, options, |member, position| due.push(member, position.as_bytes()))?;
    if args.follow {
        // A recall restores the old tie time, so the member would be due again at once. No position marks it.
        let since = Timestamp::now().checked_sub(args.idle.unwrap_or(args.interval)).unwrap_or(Timestamp::UNIX_EPOCH);
        let sql = "SELECT member FROM rankboard_retired WHERE board = ? AND recalled_at > ?";
        let params = vec![Param::bytes(board.name()), Param::text(format!("{since:.6}"))];
        mover.database.each(sql, params, |cells| due.push(cells.bytes(0).unwrap_or_default(), b""))?;
    }
    let (mut due, mut chosen) = (due.finish()?, 0);
    let progress = Progress::new("retiring", None);
    while let Some((member, position)) = due.next().transpose()? {
        if position.is_empty() {
            due.take_key(&member)?;
            continue;
        }
        chosen += 1;
        mover.push(member, position)?;
        progress.add(1);
    }
    drop(progress);
    (0..board.keys().len()).try_for_each(|shard| mover.flush(shard))?;
    let (retired, resumed, spared) = (mover.retired, mover.resumed, chosen - mover.retired);
    let mut sentence = format!("retired {retired} members");
    if spared > 0 {
        sentence += &format!("; spared {spared} that changed meanwhile or have a deadline");
    }
    if resumed > 0 {
        sentence += &format!("; finished {resumed} moves of an interrupted run");
    }
    let facts = [("retired", retired.into()), ("spared", spared.into()), ("resumed", resumed.into())];
    if first || retired + resumed > 0 {
        print::summary(options.format(), &sentence, &facts);
    }
    Ok(())
}

struct Mover<'a> {
    board: &'a Board,
    database: Database,
    /// Members and their positions, by shard.
    waiting: Vec<Vec<(Vec<u8>, Vec<u8>)>>,
    retired: u64,
    resumed: u64,
}

impl<'a> Mover<'a> {
    fn new(board: &'a Board, mut database: Database) -> Result<Self> {
        let resumed = board.keys().iter().map(|key| settle(board, key, &mut database)).sum::<Result<u64>>()?;
        Ok(Self { board, database, waiting: vec![Vec::new(); board.keys().len()], retired: 0, resumed })
    }

    fn push(&mut self, member: Vec<u8>, position: Vec<u8>) -> Result<()> {
        let shard = self.board.shard_of(&member);
        self.waiting[shard].push((member, position));
        // Several scripts share one SQL commit, as far as memory allows.
        let batch = SLICE * (16 / self.waiting.len()).max(1);
        if self.waiting[shard].len() < batch { Ok(()) } else { self.flush(shard) }
    }

    fn flush(&mut self, shard: usize) -> Result<()> {
        let key = &self.board.keys()[shard];
        let hash = server::beside(self.board, key, "retiring");
        for rows in std::mem::take(&mut self.waiting[shard]).chunks(SLICE) {
            let args: Vec<_> = rows.iter().map(|(member, position)| (server::token(), member, position)).collect();
            let reply =
                self.board.client().call(Call::script(include_str!("retire.lua"), &[key, &hash], args).repeatable());
            self.retired += server::parse::<u64>(reply?)?;
        }
        let settled = settle(self.board, key, &mut self.database);
        settled.map(drop).with_context(|| format!("some scores wait in the key {hash} for the next retire or recall"))
    }
}
