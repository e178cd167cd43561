//! `rankctl retire`

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::{SLICE, receipts, settle};
use crate::cli::options::Options;
use crate::cli::progress::Progress;
use crate::cli::{duration, print};
use crate::jobs::server::{self, Held};
use crate::sql::{Access, Database, Target};
use crate::{Board, Call, Extra, Row, TieBreak};

/// Move idle or low members' all-time scores to SQL, until they are recalled
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  rankctl retire lb --idle 30d\n  rankctl retire lb --below 1000000 --dry-run")]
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
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let board = super::open(options, &args.key)?;
    let timed = board.schema().tiebreak != TieBreak::Member;
    ensure!(
        timed || args.idle.is_none(),
        "a TIEBREAK MEMBER board stores no times, so it cannot tell who is idle; use --below"
    );
    let mut mover = (!args.dry_run).then(|| Mover::new(&board, &args.db)).transpose()?;

    let held = Held::take(&board, Some("all"))?;
    let taken = held.taken()?;
    let cutoff = args.idle.map(|idle| taken.checked_sub(idle).unwrap_or(Timestamp::MIN));
    let query = options.query().view(&held.name).with(Extra::Time).with(Extra::Position);
    let progress = Progress::new("retiring", Some(board.count(&query)?));
    let mut chosen = 0_u64;
    for row in board.rows(&query) {
        let row = row?;
        let time: Option<Timestamp> = row.time.as_deref().map(str::parse).transpose()?;
        if args.below.is_none_or(|rank| row.rank > rank) && (cutoff.is_none() || time <= cutoff) {
            chosen += 1;
            mover.as_mut().map(|mover| mover.push(row)).transpose()?;
        }
        progress.add(1);
    }
    drop(progress);
    let Some(mut mover) = mover else {
        print::summary(options.format(), &format!("would retire {chosen} members"), &[("chosen", chosen.into())]);
        return Ok(());
    };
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
    print::summary(options.format(), &sentence, &facts);
    Ok(())
}

struct Mover<'a> {
    board: &'a Board,
    database: Database,
    /// By shard.
    waiting: Vec<Vec<Row>>,
    retired: u64,
    resumed: u64,
}

impl<'a> Mover<'a> {
    fn new(board: &'a Board, target: &Target) -> Result<Self> {
        let mut database = target.connect(Access::Create)?;
        database.create_tables()?;
        // Learn that the database takes writes before anything leaves the board.
        database.execute("INSERT INTO rankboard_retired SELECT * FROM rankboard_retired WHERE 1 = 0", vec![])?;
        let resumed = board.keys().iter().map(|key| settle(board, key, &mut database)).sum::<Result<u64>>()?;
        Ok(Self { board, database, waiting: vec![Vec::new(); board.keys().len()], retired: 0, resumed })
    }

    fn push(&mut self, row: Row) -> Result<()> {
        let shard = self.board.shard_of(&row.member);
        self.waiting[shard].push(row);
        // Several scripts share one SQL commit, as far as memory allows.
        let batch = SLICE * (16 / self.waiting.len()).max(1);
        if self.waiting[shard].len() < batch { Ok(()) } else { self.flush(shard) }
    }

    fn flush(&mut self, shard: usize) -> Result<()> {
        let key = &self.board.keys()[shard];
        let hash = receipts(key, "retiring");
        for rows in std::mem::take(&mut self.waiting[shard]).chunks(SLICE) {
            let args: Vec<_> = rows
                .iter()
                .map(|row| (server::token(), &row.member, row.position.as_deref().unwrap_or_default()))
                .collect();
            let reply =
                self.board.client().call(Call::script(include_str!("retire.lua"), &[key, &hash], args).repeatable());
            self.retired += server::parse::<u64>(reply?)?;
        }
        let settled = settle(self.board, key, &mut self.database);
        settled.map(drop).with_context(|| format!("some scores wait in the key {hash} for the next retire or recall"))
    }
}
