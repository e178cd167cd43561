//! The reads of one key.

use std::collections::BTreeSet;
use std::ops::Range;

use smallvec::SmallVec;

use super::args::{Args, within_row_limit};
use super::extras::{EXTRAS, Extra, Listing};
use super::output::{Frame, reply_row};
use super::reader::{BY, OPTIONS, Options, Reader, Shard, Sources, refuse_on_zset};
use crate::board::{Error, Quoted, Result, Ties, ViewId, fail};
use crate::host::{Access, Command, Context, Keys, handler};
use crate::index::{Announced, Key};
use crate::query::Place;
use crate::runtime::{Stored, clock, config, read_and};
use crate::score::{Bound, Kind, Position, Schema, TieBreak};

const DEFAULT_COUNT: usize = 10;
/// For those who are used to `ZREVRANGE`.
pub const NOT_A_RANGE: &str = "give a count, not a range: 10 for rows 0 to 9, and 10 OFFSET 10 for the next";

pub const GET: Command = Command {
    name: "rank.get",
    summary: "Returns a member's rank and score.",
    complexity: "O(log N)",
    syntax: &["key member [WITHHIDDEN]", OPTIONS, BY, EXTRAS],
    arity: -3,
    access: Access::Read,
    keys: Keys::One,
    fast: true,
    handler: handler!(get),
};

/// What the reads of many rows have in common.
pub const ROWS: Command = Command { complexity: "O(log N + M) for M rows", fast: false, ..GET };

#[inline(always)]
fn get(context: &Context) -> Result<()> {
    let member = Args::after_key(context).member()?;
    let announced = Announced::new(member);
    let (value, plain) = read_and(
        &context.keys,
        context.name(1),
        #[inline(always)]
        |board| {
            let (ties, (schema, all)) = (board.settings().ties, board.all()?);
            let is_plain = context.arguments.len() == 3 && ties == Ties::Unique && schema.score_words() == 1;
            is_plain.then(|| (schema, all.seek(announced)))
        },
    )?;
    let Some((schema, row)) = plain else { return get_with_options(context, &Sources::of(value), announced) };
    match row.find() {
        Some((_, spot, word)) => reply_row(&context.reply, schema.at(clock::now), spot.index + 1, member, word),
        None => context.reply.nil(),
    }
    Ok(())
}

#[inline(never)]
fn get_with_options(context: &Context, sources: &Sources, member: Announced) -> Result<()> {
    sources.expect(member);
    let mut args = Args::new(context.arguments, 3);
    let options = Options::parse_with(&mut args, |word, _| Ok(word == b"WITHHIDDEN"))?;
    let with_hidden = args.has("WITHHIDDEN");
    with_hidden.then(|| options.refuse_by("WITHHIDDEN")).transpose()?;
    sources.read(context, &options, |reader| {
        let mut rows = reader.no_rows();
        match reader.merged.find(member.name(), &mut rows)? {
            Some(_) => reader.send(&rows, Frame::Single),
            None if with_hidden => send_hidden(reader, member.name()),
            None => reader.send_nil(),
        }
    })
}

fn send_hidden(reader: &Reader, member: &[u8]) -> Result<()> {
    let (Some(settings), [Some(view)]) = (reader.sources.settings(), &reader.views[..]) else {
        return reader.send_nil();
    };
    let group = reader.options.group.map(|(name, value)| settings.group(name).map(|at| (at, value))).transpose()?;
    let found = view.find_hidden(member).filter(|&(id, _)| group.is_none_or(|group| view.is_in(id, group)));
    let Some((id, key)) = found else { return reader.send_nil() };
    let mut rows = reader.no_rows();
    rows.push(0, 0, id, &key, member);
    reader.answer(&rows, &[], Listing::Hidden(&[true]), Frame::Single)?.send();
    Ok(())
}

pub const TOP: Command = Command {
    name: "rank.top",
    summary: "Returns the best rows, or those at an offset or beside a position.",
    syntax: &["key [count#] [OFFSET n# | AFTER position | BEFORE position]", OPTIONS, BY, EXTRAS],
    arity: -2,
    handler: handler!(top),
    ..ROWS
};

fn top(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let count = if args.at_number() { args.rows("count", 0)? } else { DEFAULT_COUNT.min(config::max_rows()) };
    args.end_numbers(NOT_A_RANGE)?;
    let (mut offset, mut anchor) = (0, None);
    let options = Options::parse_with(&mut args, |word, args| {
        match word {
            b"OFFSET" => offset = args.size("OFFSET", 0)?,
            b"AFTER" | b"BEFORE" => anchor = Some((word == b"AFTER", args.next("the position")?)),
            _ => return Ok(false),
        }
        Ok(true)
    })?;
    args.exclusive(&["OFFSET", "AFTER", "BEFORE"])?;
    Sources::one(context)?.read(context, &options, |reader| {
        let (start, count) = match anchor {
            None if options.json && offset == 0 && is_worth_keeping(reader, count) => {
                return send_kept_page(reader, count);
            }
            None => (offset, count),
            Some((true, token)) => (rows_before(reader, token, true)?, count),
            Some((false, token)) => {
                let end = rows_before(reader, token, false)?;
                (end.saturating_sub(count), count.min(end))
            }
        };
        send_range(reader, start, count, Frame::List)
    })
}

#[inline(always)]
fn send_range(reader: &Reader, start: usize, count: usize, frame: Frame) -> Result<()> {
    let mut rows = reader.no_rows();
    reader.merged.read(start, count, &mut rows);
    reader.send(&rows, frame)
}

/// How many rows come before a position, or with `inclusive`, are not after it.
fn rows_before(reader: &Reader, token: &[u8], inclusive: bool) -> Result<usize> {
    reader.options.refuse_by("a position")?;
    if reader.sources.is_zset() {
        return refuse_on_zset("a position");
    }
    if reader.sources.settings().is_none() {
        return Ok(0);
    }
    let mut position =
        Position::parse(&reader.schema, token).or_else(|cause| fail!("position {} {cause}", Quoted(token)))?;
    if inclusive {
        // The next possible member.
        position.member.push(0);
    }
    Ok(reader.merged.count_before(&position.key, Place::Member(&position.member)))
}

/// Everyone reads the same top page. On a small board, keeping it would double the memory.
fn is_worth_keeping(reader: &Reader, count: usize) -> bool {
    let follows_clock = |extra: &Extra| matches!(extra, Extra::Ttl | Extra::Since(_));
    count >= 5
        && !reader.schema.fades()
        && matches!(&reader.views[..], [Some(view)] if view.whole().len() >= 256)
        && !reader.options.extras.iter().any(follows_clock)
}

fn send_kept_page(reader: &Reader, count: usize) -> Result<()> {
    let (stored, options, context): (&Stored, _, _) = (reader.sources.boards[0], reader.options, reader.context);
    let view = stored.board().identify(&options.view, reader.now);
    // The arguments, and what a relative name such as `day` means just now.
    let mut request = SmallVec::<[u8; 128]>::new();
    let resolved = if view == ViewId::All { Vec::new() } else { view.name() };
    for part in context.arguments[2..].iter().copied().chain([&resolved[..]]) {
        request.extend_from_slice(&(part.len() as u32).to_le_bytes());
        request.extend_from_slice(part);
    }
    request.extend_from_slice(&count.to_le_bytes());
    if stored.pages.send(&request, |text| context.reply.bulk(text)) {
        return Ok(());
    }
    let mut rows = reader.no_rows();
    reader.merged.read(0, count, &mut rows);
    let text = reader.answer(&rows, &reader.merged.ranks(&rows, reader.ties), Listing::Ranked, Frame::List)?.to_json();
    let is_top_of_all = view == ViewId::All
        && options.group.is_none()
        && options.by.is_none()
        && !options.extras.iter().any(Extra::is_relative);
    // Overdue members leave a frozen view in the background, with no write to drop the page.
    if view == ViewId::All || !stored.board().is_busy() {
        stored.pages.keep(&request, is_top_of_all.then_some(count), &text);
    }
    context.reply.bulk(text);
    Ok(())
}

pub const NEAR: Command = Command {
    name: "rank.near",
    summary: "Returns a member's row with those just above and below it.",
    syntax: &["key member [above# [below#]] [FILL]", OPTIONS, BY, EXTRAS],
    handler: handler!(near),
    ..ROWS
};

/// The arguments of `RANK.NEAR` after its keys.
pub struct Window<'a> {
    member: &'a [u8],
    above: usize,
    below: usize,
    fill: bool,
    pub options: Options<'a>,
}

impl<'a> Window<'a> {
    #[inline(always)]
    pub fn parse(args: &mut Args<'a>) -> Result<Self> {
        let member = args.member()?;
        let above = if args.at_number() { args.rows("above", 0)? } else { 3 };
        let below = if args.at_number() { args.rows("below", 0)? } else { above };
        args.end_numbers("give how many rows to show above the member, and how many below")?;
        within_row_limit("the size of the window", above + 1 + below)?;
        let options = Options::parse_with(args, |word, _| Ok(word == b"FILL"))?;
        Ok(Self { member, above, below, fill: args.has("FILL"), options })
    }

    #[inline(always)]
    pub fn send(&self, reader: &Reader) -> Result<()> {
        let mut rows = reader.no_rows();
        let Some(index) = reader.merged.find(self.member, &mut rows)? else { return reader.send_nil() };
        let (mut start, mut end) = (index.saturating_sub(self.above), index + 1 + self.below);
        if self.fill {
            let size = self.above + 1 + self.below;
            start = start.min(reader.merged.len().saturating_sub(size));
            end = start + size;
        }
        if end - start > 1 {
            rows.clear();
            reader.merged.read(start, end - start, &mut rows);
        }
        if reader.merged.shards.len() > 1 {
            rows.refuse_repeats()?;
        }
        reader.send(&rows, Frame::List)
    }
}

fn near(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let (member, sources) = (Announced::new(args.peek().unwrap_or_default()), Sources::one(context)?);
    sources.expect(member);
    let window = Window::parse(&mut args)?;
    sources.read(context, &window.options, |reader| window.send(reader))
}

pub const PAGE: Command = Command {
    name: "rank.page",
    summary: "Returns a numbered page, or the page that a member is on.",
    syntax: &["key (page# | OF member) size#", OPTIONS, BY, EXTRAS],
    arity: -4,
    handler: handler!(page),
    ..ROWS
};

fn page(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let (member, page) = if args.take("OF") { (Some(args.member()?), 0) } else { (None, args.size("page", 1)?) };
    let (size, options) = (args.rows("size", 1)?, Options::parse(&mut args)?);
    Sources::one(context)?.read(context, &options, |reader| {
        let page = match member.map(|member| reader.merged.find(member, &mut reader.no_rows())).transpose()? {
            Some(Some(index)) => index / size + 1,
            Some(None) => return reader.send_nil(),
            None => page,
        };
        let total = reader.merged.len();
        send_range(
            reader,
            (page - 1).saturating_mul(size),
            size,
            Frame::Page { total, page, pages: total.div_ceil(size) },
        )
    })
}

pub const AMONG: Command = Command {
    name: "rank.among",
    summary: "Returns the rows of the given members, best first.",
    complexity: "O(M log N) for M members",
    syntax: &["key n# member... [RELATIVE]", OPTIONS, BY, EXTRAS],
    handler: handler!(among),
    ..ROWS
};

fn among(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let members = args.members()?;
    let options = Options::parse_with(&mut args, |word, _| Ok(word == b"RELATIVE"))?;
    Sources::one(context)?.read(context, &options, |reader| {
        let mut rows = reader.no_rows();
        members.iter().try_for_each(|member| reader.merged.find(member, &mut rows).map(drop))?;
        let rows = rows.sorted();
        if args.has("RELATIVE") {
            reader.send_ranked(&rows, &rows.relative_ranks(reader.ties), Frame::List)
        } else {
            reader.send(&rows, Frame::List)
        }
    })
}

/// `min max`, with their texts. A view with an older formula may have other digits than the board.
struct Bounds<'a>(Kind, [(&'a [u8], Bound); 2]);

impl<'a> Bounds<'a> {
    fn parse(args: &mut Args<'a>, schema: &Schema) -> Result<Self> {
        let mut bound = |what| {
            let text = args.next(what)?;
            let Some(bound) = Bound::parse(schema.first_kind(), text) else {
                fail!("{what} {} is not a number, (number, -inf or +inf", Quoted(text));
            };
            Ok((text, bound))
        };
        let (min, max) = (bound("min")?, bound("max")?);
        if min.1.is_above(&max.1) {
            fail!("min is above max; the lower bound comes first, whatever the field's direction");
        }
        Ok(Self(schema.first_kind(), [min, max]))
    }

    fn range(&self, reader: &Reader) -> Range<usize> {
        let kind = reader.schema.first_kind();
        let [min, max] =
            self.1.map(|(text, bound)| if kind == self.0 { Some(bound) } else { Bound::parse(kind, text) });
        min.zip(max).and_then(|(min, max)| reader.schema.first_words(min, max)).map_or(0..0, |(best, worst)| {
            reader.merged.count_before(&[best], Place::First)..reader.merged.count_before(&[worst], Place::Last)
        })
    }
}

pub const BYSCORE: Command = Command {
    name: "rank.byscore",
    summary: "Returns the rows whose first value lies in a range, best first.",
    syntax: &["key min max [LIMIT offset# count#]", OPTIONS, BY, EXTRAS],
    arity: -4,
    handler: handler!(by_score),
    ..ROWS
};

fn by_score(context: &Context) -> Result<()> {
    let (sources, mut args) = (Sources::one(context)?, Args::after_key(context));
    let bounds = Bounds::parse(&mut args, sources.schema())?;
    args.end_numbers("an offset and a count go after LIMIT")?;
    let (mut offset, mut limit) = (0, usize::MAX);
    let options = Options::parse_with(&mut args, |word, args| {
        if word == b"LIMIT" {
            offset = args.size("LIMIT's offset", 0)?;
            // As for a sorted set, a negative count means all.
            limit = args.signed("LIMIT's count")?.try_into().unwrap_or(usize::MAX);
        }
        Ok(word == b"LIMIT")
    })?;
    sources.read(context, &options, |reader| {
        let range = bounds.range(reader);
        let count = within_row_limit(
            "without a smaller LIMIT, the number of rows found",
            range.len().saturating_sub(offset).min(limit),
        )?;
        send_range(reader, range.start.saturating_add(offset), count, Frame::List)
    })
}

pub const COUNT: Command = Command {
    name: "rank.count",
    summary: "Returns the number of members, or of those whose first value lies in a range.",
    syntax: &["key [min max]", OPTIONS, "[BY group]"],
    arity: -2,
    handler: handler!(count),
    ..GET
};

fn count(context: &Context) -> Result<()> {
    let (sources, mut args) = (Sources::one(context)?, Args::after_key(context));
    let is_bound = |text: &[u8]| text.starts_with(b"(") || Bound::parse(sources.schema().first_kind(), text).is_some();
    let bounds = (args.at_number() || args.peek().is_some_and(is_bound))
        .then(|| Bounds::parse(&mut args, sources.schema()))
        .transpose()?;
    args.end_numbers("give a min and a max, which bound the score's first value")?;
    sources.read(context, &Options::parse_without_extras(&mut args)?, |reader| {
        reader.send_number(Some(bounds.map_or_else(|| reader.merged.len(), |bounds| bounds.range(reader).len())))
    })
}

pub const PLACE: Command = Command {
    name: "rank.place",
    summary: "Returns the rank that a score or a position would get, and writes nothing.",
    syntax: &["key (value... | POSITION position)", OPTIONS],
    handler: handler!(place),
    ..GET
};

fn place(context: &Context) -> Result<()> {
    let (sources, mut args) = (Sources::one_board(context)?, Args::after_key(context));
    let (schema, mut token, mut values) = (sources.schema(), None, None);
    if args.take("POSITION") {
        token = Some(args.next("the position")?);
    } else if sources.settings().is_some() {
        values = Some(args.values("RANK.PLACE", schema.fields())?);
    } else {
        args.skip_values()?;
    }
    sources.read(context, &Options::parse_without_extras(&mut args)?, |reader| {
        reader.options.refuse_by("RANK.PLACE")?;
        let overflow =
            || Error::new(format_args!("{} of these values would overflow 64 bits", schema.computed_terms()));
        let key = values.map(|values| reader.schema.key_for(&values).ok_or_else(overflow)).transpose()?;
        let rank = match (token, key) {
            (Some(token), _) => 1 + rows_before(reader, token, false)?,
            (_, Some(key)) if reader.ties == Ties::Unique => {
                let place = if schema.tiebreak() == TieBreak::Last { Place::First } else { Place::Last };
                1 + reader.merged.count_before(&key[..schema.score_words()], place)
            }
            (_, Some(key)) => reader.merged.rank_of(&key, &[], reader.ties),
            (None, None) => 1,
        };
        reader.send_number(Some(rank))
    })
}

pub const SAMPLE: Command = Command {
    name: "rank.sample",
    summary: "Returns distinct random rows.",
    complexity: "O(M log N) for M rows",
    syntax: &["key count#", OPTIONS, EXTRAS],
    handler: handler!(sample),
    ..ROWS
};

fn sample(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let (count, options) = (args.rows("count", 0)?, Options::parse(&mut args)?);
    Sources::one_board(context)?.read(context, &options, |reader| {
        options.refuse_by("RANK.SAMPLE")?;
        // Floyd's algorithm: every set is as likely, with one draw for each row.
        let (len, mut chosen) = (reader.merged.len(), BTreeSet::new());
        for last in len.saturating_sub(count)..len {
            if !chosen.insert(fastrand::usize(..=last)) {
                chosen.insert(last);
            }
        }
        let (mut rows, mut one) = (reader.no_rows(), reader.no_rows());
        for index in chosen {
            reader.merged.read(index, 1, &mut one);
            rows.push_from(&one, 0, 0, index);
        }
        reader.send(&rows, Frame::List)
    })
}

pub const SCAN: Command = Command {
    name: "rank.scan",
    summary: "Iterates over the members, or the hidden ones, in no order.",
    syntax: &["key cursor# [COUNT n#] [HIDDEN]", OPTIONS, EXTRAS],
    handler: handler!(scan),
    ..SAMPLE
};

fn scan(context: &Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let (cursor, mut count) = (args.at_least("cursor", 0)?, DEFAULT_COUNT.min(config::max_rows()));
    let options = Options::parse_with(&mut args, |word, args| {
        if word == b"COUNT" {
            count = args.rows("COUNT", 1)?;
        }
        Ok(matches!(word, b"COUNT" | b"HIDDEN"))
    })?;
    options.refuse_by("RANK.SCAN")?;
    let hidden = args.has("HIDDEN");
    Sources::one_board(context)?.read(context, &options, |reader| {
        let mut rows = reader.no_rows();
        let (Some(settings), [Some(view)]) = (reader.sources.settings(), &reader.views[..]) else {
            return reader.send(&rows, Frame::Scan { cursor: 0 });
        };
        let group =
            options.group.map(|(name, value)| settings.group(name).map(|dimension| (dimension, value))).transpose()?;
        let ((cursor, ids), names) = (view.scan(cursor, count, group, hidden), view.whole().names);
        if !hidden {
            let Shard::Board(ranked) = &reader.merged.shards[0] else {
                return reader.send(&rows, Frame::Scan { cursor: 0 });
            };
            for (id, (index, key)) in ids.into_iter().filter_map(|id| Some((id, ranked.locate(id)?))) {
                rows.push(0, index, id, &key, names.get(id));
            }
            return reader.send(&rows, Frame::Scan { cursor });
        }
        let (blank, mut scored) = (Key::from_elem(0, reader.schema.key_words()), Vec::new());
        for id in ids {
            let key = view.hidden_key(id);
            rows.push(0, 0, id, key.as_ref().unwrap_or(&blank), names.get(id));
            scored.push(key.is_some());
        }
        reader.answer(&rows, &[], Listing::Hidden(&scored), Frame::Scan { cursor })?.send();
        Ok(())
    })
}
