//! The reads of many keys as one board.

use super::args::{Args, within_row_limit};
use super::extras::{EXTRAS, Extra};
use super::output::Frame;
use super::read::{NOT_A_RANGE, ROWS, Window};
use super::reader::{OPTIONS, Options, Reader, Sources};
use crate::board::{Quoted, Result, Ties, fail};
use crate::host::{Command, Context, Keys, handler};

const MAX_KEYS: usize = 1_024;

/// Opens the keys, and returns a cursor at the argument after them.
fn open<'a>(context: &'a Context) -> Result<(Sources<'a>, Args<'a>)> {
    let Some(count) = context.key_count().filter(|&count| count + 2 < context.arguments.len()) else {
        let text = Quoted(context.arguments[1]);
        fail!(
            "numkeys {text} must be plain digits from 1 to the limit of {MAX_KEYS}, with so many keys and then more arguments after it"
        );
    };
    if count > MAX_KEYS {
        fail!("numkeys {count} is past the limit of {MAX_KEYS} keys");
    }
    let mut sources = Sources::default();
    let mut seen = foldhash::HashSet::with_capacity_and_hasher(count, Default::default());
    for index in (2..2 + count).filter(|&index| seen.insert(context.arguments[index])) {
        sources.add(context, index)?;
    }
    Ok((sources, Args::new(context.arguments, 2 + count)))
}

pub const TOPSHARDS: Command = Command {
    name: "rank.topshards",
    summary: "Returns the best rows of several boards, or those at an offset, as if they were one.",
    complexity: "O(K log^2 N + M log K) for K keys and M rows; with BEST, up to O(K M) where the keys repeat members",
    syntax: &["numkeys# key... count# [OFFSET n#] [BEST]", OPTIONS, EXTRAS],
    arity: -4,
    keys: Keys::Counted,
    handler: handler!(|context: &mut Context| context.name_keys_or(top)),
    ..ROWS
};

fn top(context: &Context) -> Result<()> {
    let (sources, mut args) = open(context)?;
    let (count, mut offset) = (args.rows("count", 0)?, 0);
    args.end_numbers(NOT_A_RANGE)?;
    let options = Options::parse_with(&mut args, |word, args| {
        if word == b"OFFSET" {
            offset = args.size("OFFSET", 0)?;
        }
        Ok(matches!(word, b"OFFSET" | b"BEST"))
    })?;
    options.refuse_by("shards")?;
    let best = args.has("BEST");
    if let Some(extra) = options.extras.iter().find(|extra| best && extra.is_relative()) {
        fail!("BEST and {} cannot be given together, as the members cannot be counted", extra.keyword());
    }
    sources.read(context, &options, |reader| {
        if best || reader.ties == Ties::Dense {
            return walk_from_top(reader, offset, count, best);
        }
        let mut rows = reader.no_rows();
        reader.merged.read(offset, count, &mut rows);
        sources.succeeded()?;
        rows.refuse_repeats()?;
        reader.send(&rows, Frame::List)
    })
}

/// For ranks that cannot be added up from the shards' own.
fn walk_from_top(reader: &Reader, offset: usize, count: usize, best: bool) -> Result<()> {
    let depth = within_row_limit("with BEST or TIES DENSE, offset plus count", offset.saturating_add(count))?;
    let needs_sums = |extra: &&Extra| extra.is_relative() && **extra != Extra::Percent;
    if let Some(extra) = reader.options.extras.iter().find(needs_sums).filter(|_| reader.views.len() > 1) {
        fail!("{} cannot give dense ranks across shards; give TIES SHARED or UNIQUE", extra.keyword());
    }
    let mut all = reader.no_rows();
    if best {
        reader.merged.read_best(depth, &mut all)
    } else {
        reader.merged.read(0, depth, &mut all)
    }
    let (start, ranks) = (offset.min(all.len()), all.relative_ranks(reader.ties));
    let rows = all.select(start..all.len());
    reader.sources.succeeded()?;
    rows.refuse_repeats()?;
    reader.send_ranked(&rows, &ranks[start..], Frame::List)
}

pub const NEARSHARDS: Command = Command {
    name: "rank.nearshards",
    summary: "Returns a member's exact rank across several boards, with the rows around it.",
    complexity: "O(K log^2 N + M log K) for K keys and M rows",
    syntax: &["numkeys# key... member [above# [below#]] [FILL]", OPTIONS, EXTRAS],
    handler: handler!(|context: &mut Context| context.name_keys_or(near)),
    ..TOPSHARDS
};

fn near(context: &Context) -> Result<()> {
    let (sources, mut args) = open(context)?;
    let window = Window::parse(&mut args)?;
    window.options.refuse_by("shards")?;
    sources.read(context, &window.options, |reader| {
        if reader.ties == Ties::Dense {
            fail!("dense ranks cannot be added across shards; give TIES SHARED or TIES UNIQUE");
        }
        window.send(reader)
    })
}
