//! `rankctl snapshot`

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use redis::Value;

use super::{server, shards};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::{duration, print};
use crate::{Board, Call, Snapshot};

const EXAMPLES: &str = "\
Examples:
  rankctl snapshot lb season-1 --shards 16 --reset
  rankctl snapshot lb finalists --view week:-1 --top 100 --expire 30d";

/// Freeze a copy of a view (--view) under a name, on one key or all shards
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The snapshot's name
    name: String,
    /// Keep only the best N rows of each shard
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    top: Option<u64>,
    /// Drop the snapshot after this long, such as 12h or 30d
    #[arg(long, value_name = "TIME", value_parser = duration)]
    expire: Option<Duration>,
    /// Empty the view in the same step, which ends a season
    #[arg(long, conflicts_with = "replace")]
    reset: bool,
    /// Take it afresh if the name is in use
    #[arg(long)]
    replace: bool,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    ensure!(
        options.group.is_none() && options.ties.is_none(),
        "snapshot takes no --in or --ties: it copies a whole view"
    );
    let (board, name) = (server::open(options, &args.key)?, quoted(&args.name));
    let view = board.resolve_view(options.view.as_deref())?;
    let mut snapshot = Snapshot::new(&args.name).view(&view);
    snapshot = args.top.into_iter().fold(snapshot, Snapshot::top);
    snapshot = args.expire.into_iter().fold(snapshot, Snapshot::expire_after);
    snapshot = if args.reset { snapshot.reset() } else { snapshot };
    snapshot = if args.replace { snapshot.replace() } else { snapshot };

    let before = taken_at(&board, &args.name);
    let report = match board.snapshot(&snapshot) {
        Ok(report) => report,
        Err(error) => {
            let failure = |(now, before): (crate::Result<Option<Value>>, &crate::Result<_>)| match now {
                Ok(Some(time)) if !args.replace || before.as_ref().is_ok_and(|old| *old != Some(time.clone())) => None,
                Ok(_) => Some(error.to_string()),
                Err(unknown) => Some(unknown.to_string()),
            };
            let failures: Vec<_> = taken_at(&board, &args.name).into_iter().zip(&before).map(failure).collect();
            let again = if args.replace { "takes it afresh on all" } else { "leaves those that have it alone" };
            let remedy = format!("Mend the cause and run it again with --view {view}, which {again}.");
            shards::require_all(&failures, &format!("the snapshot {name}"), &remedy)?;
            return Err(error.into());
        }
    };
    let (count, existing) = (board.keys().len(), report.existing);
    ensure!(
        existing < count,
        "the snapshot {name} already exists, so nothing was changed; choose another name, or give --replace"
    );
    let mut sentence = format!("took {name} of {view}{}: {} members", shards::extent(board.keys()), report.members);
    if existing > 0 {
        sentence += &format!("; {existing} shards had it already and were left alone");
    }
    let facts = [
        ("view", view.into()),
        ("members", report.members.into()),
        ("shards", count.into()),
        ("existing", existing.into()),
    ];
    print::summary(options.format(), &sentence, &facts);
    Ok(())
}

/// When each shard took the snapshot, if it has it.
fn taken_at(board: &Board, name: &str) -> Vec<crate::Result<Option<Value>>> {
    let ask = |key: &String| Call::new(key, redis::cmd("RANK.VIEWS").arg((key, "VIEW", name))).repeatable();
    let time = |reply| {
        let mut view = server::parse::<Vec<HashMap<String, Value>>>(reply).ok()?.pop()?;
        let is_snapshot = view.get("from") == Some(&Value::Nil);
        view.remove("to").filter(|to| is_snapshot && *to != Value::Nil)
    };
    let read = |reply| match reply {
        Err(crate::Error::Server(_)) => Ok(None),
        reply => reply.map(time),
    };
    // The request before this one has waited out any outage.
    let client = board.client().clone().default_retry(Duration::ZERO);
    client.pipeline(&board.keys().iter().map(ask).collect::<Vec<_>>()).into_iter().map(read).collect()
}
