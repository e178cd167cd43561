//! `rankctl diff`: how two rankings order the members that they share.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::Result;
use serde_json::json;

use super::server::Held;
use crate::cli::cell::to_json;
use crate::cli::options::Options;
use crate::cli::output::{self, Format};
use crate::cli::print;
use crate::cli::progress::Progress;
use crate::files::sorter::{Sorter, split_number};
use crate::{Board, Shards};

const EXAMPLES: &str = "\
Examples:
  rankctl diff lb lb-canary --top 100
  rankctl diff lb lb --view week:-1 --other-view week";

/// Compare two rankings: top overlap, rank correlation and the largest movers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The board to compare it with
    other: String,
    /// The size of the tops to compare
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    top: u64,
    /// How many movers to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    movers: u16,
    /// The other board's view [default: as --view]
    #[arg(long, value_name = "VIEW")]
    other_view: Option<String>,
    /// The other board's shards, or 0 if it has none [default: as --shards]
    #[arg(long, value_name = "N")]
    other_shards: Option<u32>,
}

#[derive(Default)]
struct Comparison {
    common: u64,
    overlap: u64,
    squared_moves: u128,
    /// The size of the move, then the places in the first ranking and in the other, and the member.
    movers: BinaryHeap<(Reverse<u64>, u64, u64, Vec<u8>)>,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let client = options.client()?;
    let other_shards = args
        .other_shards
        .map_or(options.shards(), |count| if count == 0 { Shards::None } else { Shards::Count(count) });
    let boards = [client.open(&args.key, options.shards())?, client.open(&args.other, other_shards)?];
    let [first, other] = boards.map(super::server::refuse_sorted_set);
    let (first, other) = (first?, other?);
    // Both snapshots are taken before either is read, so that they show nearly the same moment.
    let held = [
        Held::take(&first, options.view.as_deref())?,
        Held::take(&other, args.other_view.as_deref().or(options.view.as_deref()))?,
    ];
    let mut places = Sorter::new();
    let sizes = [read(&first, &held[0], 0, options, &mut places)?, read(&other, &held[1], 1, options, &mut places)?];
    drop(held);
    report(args, options.format(), sizes, compare(places, args)?);
    Ok(())
}

fn read(board: &Board, held: &Held, side: u8, options: &Options, places: &mut Sorter) -> Result<u64> {
    let query = options.query().view(&held.name);
    let members = board.count(&query)?;
    let progress = Progress::new("reading", Some(members));
    for (row, place) in board.rows(&query).zip(1_u64..) {
        places.push(&row?.member, &[&[side][..], &place.to_be_bytes()].concat())?;
        progress.add(1);
    }
    Ok(members)
}

/// Joins by member, then numbers the common members in one order and in the other.
fn compare(places: Sorter, args: &Args) -> Result<Comparison> {
    let (mut places, mut by_first, mut by_other) = (places.finish()?, Sorter::new(), Sorter::new());
    while let Some(member) = places.peek().map(<[u8]>::to_vec) {
        if let [first, other] = &places.take_key(&member)?[..] {
            by_first.push(&first[1..], &[&other[1..], &member].concat())?;
        }
    }
    for (record, place) in by_first.finish()?.zip(1_u64..) {
        let (_, value) = record?;
        let (other, member) = split_number(&value);
        by_other.push(&other.to_be_bytes(), &[&place.to_be_bytes(), member].concat())?;
    }
    let mut comparison = Comparison::default();
    for (record, other) in by_other.finish()?.zip(1_u64..) {
        let (_, value) = record?;
        let (first, member) = split_number(&value);
        let moved = first.abs_diff(other);
        comparison.common += 1;
        comparison.overlap += u64::from(first.max(other) <= args.top);
        comparison.squared_moves += u128::from(moved).pow(2);
        comparison.movers.extend((moved > 0).then(|| (Reverse(moved), first, other, member.to_vec())));
        if comparison.movers.len() > args.movers.into() {
            comparison.movers.pop();
        }
    }
    Ok(comparison)
}

fn report(args: &Args, format: Format, sizes: [u64; 2], comparison: Comparison) {
    let Comparison { common, overlap, squared_moves, movers } = comparison;
    let (n, top, movers) = (common as f64, args.top.min(common), movers.into_sorted_vec());
    let spearman = (common > 1).then(|| 1.0 - 6.0 * squared_moves as f64 / (n * (n * n - 1.0)));
    let [only_first, only_other] = sizes.map(|size| size - common);
    let sentence = format!(
        "{common} members in both, {only_first} only in {}, {only_other} only in {}; top {top} overlap {overlap}; rank correlation {}",
        args.key,
        args.other,
        spearman.map_or("undefined".to_owned(), |value| format!("{value:.4}")),
    );
    let listed = movers.iter().map(|(_, from, to, member)| json!({"member": to_json(member), "from": from, "to": to}));
    let counts =
        [("common", common), ("only_key", only_first), ("only_other", only_other), ("top", top), ("overlap", overlap)];
    let mut facts = counts.map(|(name, count)| (name, count.into())).to_vec();
    facts.extend([("spearman", spearman.into()), ("movers", listed.collect())]);
    print::summary(format, &sentence, &facts);
    if format == Format::Table && !movers.is_empty() {
        let line = |(_, from, to, member): &(_, u64, u64, Vec<u8>)| {
            vec![
                output::printable(member),
                from.to_string(),
                to.to_string(),
                format!("{:+}", *from as i64 - *to as i64),
            ]
        };
        let lines: Vec<_> = movers.iter().map(line).collect();
        print::say(&output::table(&["member", "from", "to", "move"].map(str::to_owned), &lines, &[0]));
    }
}
