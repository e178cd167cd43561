//! `rankctl diff`: how two rankings order the members that they share, and how a sorted set's scores differ.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use anyhow::{Result, ensure};
use serde_json::json;

use super::scores::{self, Pair, Side};
use super::server::{self, Held};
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
  rankctl diff lb lb --view week:-1 --other-view week
  rankctl diff lb old-sorted-set";

/// Compare two rankings: top overlap, rank correlation and the largest movers; with a sorted set, also scores
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The board
    key: String,
    /// The board or sorted set to compare it with
    other: String,
    /// The size of the tops to compare
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    top: u64,
    /// How many movers, and how many differing scores, to list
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

/// Members whose scores differ, or that one side lacks.
#[derive(Default)]
struct Differences {
    scores: u64,
    only: [u64; 2],
    first: Vec<Pair>,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let client = options.client()?;
    let other_shards = args
        .other_shards
        .map_or(options.shards(), |count| if count == 0 { Shards::None } else { Shards::Count(count) });
    // A sorted set has neither shards nor views, so those flags are for the board beside it.
    let open = |key: &String, shards, view: Option<&str>| -> Result<(Board, Option<String>)> {
        if server::ask::<String>(&client, key, redis::cmd("TYPE").arg(key))? == "zset" {
            ensure!(options.group.is_none(), "a sorted set has no groups; leave out --in");
            return Ok((client.open(key, Shards::None)?, None));
        }
        let board = client.open(key, shards)?;
        let view = board.resolve_view(view)?;
        Ok((board, Some(view)))
    };
    let view = options.view.as_deref();
    let boards = [
        open(&args.key, options.shards(), view)?,
        open(&args.other, other_shards, args.other_view.as_deref().or(view))?,
    ];
    // Both snapshots are taken before either is read, so that they show nearly the same moment.
    let hold = |(board, view)| Option::as_deref(view).map(|view| Held::take(board, Some(view))).transpose();
    let held = [hold((&boards[0].0, &boards[0].1))?, hold((&boards[1].0, &boards[1].1))?];
    let ascending = boards.iter().any(|(board, _)| !board.schema().weighted() && board.schema().fields[0].ascending);
    let (mut places, mut sizes) = (Sorter::new(), [0; 2]);
    for (side, ((board, _), held)) in boards.iter().zip(held).enumerate() {
        sizes[side] = match held {
            Some(held) => read(board, &held, side as u8, options, &mut places)?,
            None => read_set(board, ascending, side as u8, &mut places)?,
        };
    }
    let comparison = compare(places, args)?;
    let has_set = boards.iter().any(|(_, view)| view.is_none());
    let differences = has_set.then(|| compare_scores(&boards, args)).transpose()?;
    let only = differences.as_ref().map_or(sizes.map(|size| size - comparison.common), |found| found.only);
    report(args, options.format(), only, comparison, differences);
    Ok(())
}

fn compare_scores(boards: &[(Board, Option<String>); 2], args: &Args) -> Result<Differences> {
    let mut sides = boards.each_ref().map(|(board, view)| match view {
        Some(view) => Side::board(board, view),
        None => Side::sorted_set(board),
    });
    let mut found = Differences::default();
    scores::differences(&mut sides, |_, pairs| {
        for pair in pairs {
            match &pair.1 {
                [Some(_), Some(_)] => found.scores += 1,
                [first, _] => found.only[usize::from(first.is_none())] += 1,
            }
            found.first.extend((found.first.len() < args.movers.into()).then_some(pair));
        }
        Ok(())
    })?;
    Ok(found)
}

/// A set has no snapshot, and reading it by place would miss members that move. So it is scanned, and sorted here.
fn read_set(set: &Board, ascending: bool, side: u8, places: &mut Sorter) -> Result<u64> {
    let (mut by_member, mut by_score, mut members) = (Sorter::new(), Sorter::new(), 0);
    Side::sorted_set(set).scan(|member, score| {
        // These bytes sort as the numbers do.
        let bits = (score.parse::<f64>()? + 0.0).to_bits();
        by_member.push(&member, &(if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }).to_be_bytes())
    })?;
    let mut by_member = by_member.finish()?;
    while let Some(member) = by_member.peek().map(<[u8]>::to_vec) {
        by_score.push(&by_member.take_key(&member)?[0], &member)?;
        members += 1;
    }
    for (record, place) in by_score.finish()?.zip(0_u64..) {
        let place = if ascending { place } else { members - place };
        places.push(&record?.1, &[&[side][..], &place.to_be_bytes()].concat())?;
    }
    Ok(members)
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

/// The rank correlation of two orders of the same members, from the sum of the squares of their moves.
pub fn spearman(members: u64, squared_moves: u128) -> Option<f64> {
    let n = members as f64;
    (members > 1).then(|| 1.0 - 6.0 * squared_moves as f64 / (n * (n * n - 1.0)))
}

fn report(
    args: &Args,
    format: Format,
    [only_first, only_other]: [u64; 2],
    comparison: Comparison,
    differences: Option<Differences>,
) {
    let Comparison { common, overlap, squared_moves, movers } = comparison;
    let (top, movers) = (args.top.min(common), movers.into_sorted_vec());
    let spearman = spearman(common, squared_moves);
    let mut sentence = format!(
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
    if let Some(Differences { scores, first, .. }) = &differences {
        sentence += &format!("; {scores} scores differ");
        let listed =
            first.iter().map(|(member, [key, other])| json!({"member": to_json(member), "key": key, "other": other}));
        facts.extend([("different", (*scores).into()), ("differences", listed.collect())]);
    }
    print::summary(format, &sentence, &facts);
    if let Some(Differences { first, .. }) =
        differences.filter(|found| format == Format::Table && !found.first.is_empty())
    {
        let line = |(member, scores): Pair| {
            [output::printable(&member)]
                .into_iter()
                .chain(scores.map(|score| score.unwrap_or_else(|| "-".to_owned())))
                .collect()
        };
        let header = ["member", &args.key, &args.other].map(|name| output::printable(name.as_bytes()));
        print::say(&output::table(&header, &first.into_iter().map(line).collect::<Vec<_>>(), &[0]));
    }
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
