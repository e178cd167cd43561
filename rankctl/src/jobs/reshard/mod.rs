//! `rankctl reshard`
//!
//! N is a multiple of the source's M keys, so each new shard has members of only one of them. That key is copied,
//! the copy's `DUMP` is divided, and the parts are restored and compared with the copy.

mod claim;
mod compare;
mod dump;
mod nodes;
mod outline;
mod source;
mod transfer;
mod writers;

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{cleanup, server, tiers};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;
use crate::{Board, Call, Client, Query, Shards};
use claim::Claim;
use compare::{Comparison, Difference};
use dump::Parts;
use outline::Outline;
use source::Source;
use writers::Writers;

/// How long the working keys of a run that was killed last, unless it is run again.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// A slide or a rebuild ends in the new shards long before it does in the whole.
const PATIENCE: Duration = Duration::from_secs(120);

const EXAMPLES: &str = "\
Examples:
  rankctl reshard lb lb16 --into 16                 from the one key lb
  rankctl reshard lb16 lb64 --shards 16 --into 64

Stop the source's writers first. Only a feed with positions may go on.";

/// Copy a board, with all that it has, into more shards
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board, which is left as it is
    #[arg(value_name = "SRC")]
    source: String,
    /// The new board, whose keys are DST:0 to DST:N-1
    #[arg(value_name = "DST")]
    name: String,
    /// How many shards to make: a multiple of --shards
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=16_384))]
    into: u32,
}

struct Plan {
    source: Board,
    name: String,
    /// Those of the new shards.
    keys: Vec<String>,
    /// The rows in one command.
    slice: usize,
}

impl Plan {
    fn new(source: Board, name: &str, into: u32) -> Result<Self> {
        let from = source.keys().len();
        ensure!(
            (into as usize).is_multiple_of(from),
            "--into must be a multiple of the {from} shards that the board has, such as {}",
            (into as usize).next_multiple_of(from)
        );
        let mut plan = Self { slice: server::slice(&source), source, name: name.to_owned(), keys: Vec::new() };
        plan.keys = (0..into as usize).map(|shard| plan.key(shard)).collect();
        if let Some(key) = plan.source.keys().iter().find(|key| plan.keys.contains(key)) {
            bail!("{} is a key of the source; give the new board another name", quoted(key));
        }
        Ok(plan)
    }

    fn client(&self) -> &Client {
        self.source.client()
    }

    fn key(&self, shard: usize) -> String {
        format!("{}:{shard}", self.name)
    }

    /// The new shards that get the members of one of the source's.
    fn heirs(&self, shard: usize) -> impl Iterator<Item = usize> + use<> {
        (shard..self.keys.len()).step_by(self.source.keys().len())
    }

    /// Which of those gets this member.
    fn part_of(&self, member: &[u8]) -> usize {
        crc32fast::hash(member) as usize % self.keys.len() / self.source.keys().len()
    }

    fn open(&self) -> crate::Result<Board> {
        self.client().open(&self.name, Shards::Count(self.keys.len() as u32))
    }
}

/// Runs a call that makes one of the working keys.
fn make(client: &Client, call: Call) -> crate::Result<redis::Value> {
    cleanup::before_any_signal(|| client.call(call))
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    options.refuse_reading("reshard", "it copies the whole board")?;
    let plan = Plan::new(server::open(options, &args.source)?, &args.name, args.into)?;
    let existed: bool = server::ask(plan.client(), &plan.keys[0], redis::cmd("EXISTS").arg(&plan.keys[0]))?;
    let fed = if existed { require_done(&plan).map(|()| false)? } else { build(&plan)? };

    let (name, shards, members) = (quoted(&plan.name), args.into, plan.open()?.count(&Query::new())?);
    let verb = if existed { "already has" } else { "now has" };
    let sentence =
        format!("{name} {verb} all of {} in {shards} shards: {members} members, verified", quoted(&args.source));
    let facts =
        [("shards", shards.into()), ("members", members.into()), ("made", (!existed).into()), ("fed", fed.into())];
    print::summary(options.format(), &sentence, &facts);
    if fed {
        print::note(format!(
            "the source's feed has gone on; point it at {name}, which resumes from its own positions. \
             Any RANK.FEED that had no SOURCE meanwhile passed for part of that feed, and is not in {name}."
        ));
    }
    Ok(())
}

/// Tells whether a feed has written to the source meanwhile.
fn build(plan: &Plan) -> Result<bool> {
    tiers::require_settled(&plan.source)?;
    let claim = Claim::take(plan)?;
    nodes::require_room(plan)?;
    let writers = Writers::watch(plan)?;
    let pin = |(shard, key): (usize, &String)| Source::pin(plan, shard, claim.working(key)[0].clone());
    let sources = plan.source.keys().iter().enumerate().map(pin).collect::<Result<Vec<_>>>()?;
    let divide = |source: &Source| divide(plan, &claim, source).with_context(|| quoted(source.key));
    let fed = sources.iter().try_for_each(divide).and_then(|()| writers.finish(&sources));
    let fed = fed.with_context(|| format!("{} was not made", quoted(&plan.name)))?;
    claim.publish()?;
    Ok(fed)
}

fn divide(plan: &Plan, claim: &Claim, source: &Source) -> Result<()> {
    let dump = transfer::download(plan.client(), &source.copy, &claim.working(source.key)[1])?;
    let (payloads, mut parts) = (Parts::split(&dump, source)?, Vec::new());
    for (part, shard) in source.heirs().enumerate() {
        let [staged, string] = claim.working(&plan.keys[shard]);
        transfer::upload(plan.client(), (&payloads, part), &staged, &string)
            .with_context(|| format!("cannot load shard {shard}"))?;
        parts.push(staged);
    }
    let comparison =
        Comparison { plan, whole: &source.copy, parts: &parts, at_start: &source.at_start, patience: PATIENCE };
    comparison.run().context("the new shards could not be verified against it")
}

/// A run that was killed at its very end has left the whole board. Any other board of that name is an obstacle.
fn require_done(plan: &Plan) -> Result<()> {
    let obstacle = || format!("{} exists, and reshard replaces nothing", quoted(&plan.keys[0]));
    plan.open().with_context(obstacle)?;
    for (shard, whole) in plan.source.keys().iter().enumerate() {
        let parts: Vec<_> = plan.heirs(shard).map(|heir| plan.key(heir)).collect();
        let at_start = &Outline::read(plan.client(), whole)?;
        match (Comparison { plan, whole, parts: &parts, at_start, patience: Duration::from_millis(500) }).run() {
            Err(error) if error.is::<Difference>() => {
                bail!("{}; it is not the same as the source, since {error}", obstacle())
            }
            result => result?,
        }
    }
    Ok(())
}
