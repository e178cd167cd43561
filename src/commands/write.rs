//! `RANK.INCR` and `RANK.SET`, and their batch forms.

use smallvec::SmallVec;

use super::args::{Args, Word};
use super::output::{reply_score, reply_value};
use crate::board::{
    Condition, Deadline, Editor, Error, FieldChange, Outcome, Placed, Quoted, Result, Rules, Settings, Shift, Status,
    ViewName, Write, fail, limits,
};
use crate::calendar::{MILLISECOND, Period, SECOND};
use crate::codec::Event;
use crate::host::Element::{Bulk, Integer};
use crate::host::{Access, Command, Context, Keys, Reply, WriteKey, clock, config, handler};
use crate::index::Announced;
use crate::score::Kind;

const OPTIONS: &str = "[NX | XX] [IFEQ value...] [VERSION n#] [ID token] [AT time] [VIEW view] [META bytes] \
    [IN group value]... [EX seconds# | PX milliseconds# | KEEPTTL | PERSIST]";
const BATCH: &str = "key n# (member value...)... [XX] [KEEPTTL] [AT time] [VIEW view]";

pub const INCR: Command = Command {
    name: "rank.incr",
    summary: "Adds to a member's score, and returns its rank.",
    complexity: "O(log N) for each open view and group",
    syntax: &["key member (value... | FIELDS n# (name value)...) [SET field value]...", OPTIONS, "[NOPARTIAL]"],
    arity: -4,
    access: Access::Update,
    keys: Keys::One,
    fast: true,
    handler: handler!(|context: &Context| write_one(context, Event::Incr)),
};

pub const SET: Command = Command {
    name: "rank.set",
    summary: "Sets a member's score, metadata, groups or deadline, and returns its rank.",
    syntax: &["key member [value... | FIELDS n# (name value)...]", OPTIONS, "[BEST | ALLVIEWS]"],
    arity: -3,
    handler: handler!(|context: &Context| write_one(context, Event::Set)),
    ..INCR
};

pub const MINCR: Command = Command {
    name: "rank.mincr",
    summary: "Adds to the scores of many members, all or none.",
    complexity: "O(M log N) for M members",
    syntax: &[BATCH],
    arity: -3,
    access: Access::Add,
    keys: Keys::One,
    fast: false,
    handler: handler!(|context: &Context| write_many(context, Event::Incr)),
};

pub const MSET: Command = Command {
    name: "rank.mset",
    summary: "Sets the scores of many members, all or none.",
    syntax: &[BATCH, "[BEST | ALLVIEWS]"],
    handler: handler!(|context: &Context| write_many(context, Event::Set)),
    ..MINCR
};

/// The arguments of a write, after its members.
#[derive(Default)]
pub struct Request<'a> {
    /// One for each field of each member.
    pub changes: SmallVec<[FieldChange; 4]>,
    pub rules: Rules<'a>,
    pub view: ViewName,
    pub at: Option<i64>,
}

fn is_option(text: &[u8]) -> bool {
    const OPTIONS: [&str; 18] = [
        "FIELDS",
        "SET",
        "NX",
        "XX",
        "IFEQ",
        "VERSION",
        "ID",
        "AT",
        "VIEW",
        "META",
        "IN",
        "EX",
        "PX",
        "KEEPTTL",
        "PERSIST",
        "NOPARTIAL",
        "BEST",
        "ALLVIEWS",
    ];
    OPTIONS.iter().any(|option| text.eq_ignore_ascii_case(option.as_bytes()))
}

fn has_several_views(settings: &Settings) -> bool {
    usize::from(settings.has_all) + settings.periods.len() > 1
}

#[inline(always)]
fn change(adds: bool, value: i64) -> FieldChange {
    if adds { FieldChange::Add(value) } else { FieldChange::Set(value) }
}

impl<'a> Request<'a> {
    /// Reads what follows the member of `RANK.INCR` (`adds`) or `RANK.SET`.
    #[inline(always)]
    pub fn parse_one(&mut self, args: &mut Args<'a>, settings: &Settings, adds: bool) -> Result<()> {
        let mut plain = 0;
        for field in &settings.fields {
            let is_value = args.at_number() || args.peek().is_some_and(|next| !is_option(next));
            self.changes.push(if is_value { change(adds, args.value(field)?) } else { FieldChange::Keep });
            plain += usize::from(is_value);
        }
        while let Some(word) = args.option()? {
            match &*word {
                b"FIELDS" if plain > 0 => fail!("FIELDS cannot follow plain values; name every field, or none"),
                b"FIELDS" => {
                    let count = args.integer("the number of FIELDS", 1..=settings.fields.len() as u64)?;
                    (0..count).try_for_each(|_| self.named_value(args, settings, adds))?;
                }
                b"SET" if adds => self.named_value(args, settings, false)?,
                _ => self.single_option(word, args, settings, adds)?,
            }
        }
        if adds && plain == 0 && !args.has("FIELDS") {
            fail!("RANK.INCR needs a value to add after the member");
        }
        if self.rules.best && self.changes.contains(&FieldChange::Keep) {
            fail!("BEST needs a value for every field, as it compares whole scores");
        }
        if !adds && self.changes.iter().all(|change| *change == FieldChange::Keep) {
            self.changes.clear();
        }
        self.check(args, settings, adds)
    }

    fn named_value(&mut self, args: &mut Args, settings: &Settings, adds: bool) -> Result<()> {
        let name = args.next("a field's name after FIELDS or SET")?;
        let Some(index) = settings.fields.iter().position(|field| field.name == name) else {
            fail!("the board has no field {}; RANK.INFO lists its fields", Quoted(name));
        };
        if std::mem::replace(&mut self.changes[index], change(adds, args.value(&settings.fields[index])?))
            != FieldChange::Keep
        {
            fail!("field {} is given twice; a write either adds to a field or sets it", Quoted(name));
        }
        Ok(())
    }

    fn single_option(&mut self, word: Word, args: &mut Args<'a>, settings: &Settings, adds: bool) -> Result<()> {
        let rules = &mut self.rules;
        match &*word {
            b"NX" => rules.condition = Condition::IfAbsent,
            b"IFEQ" => rules.if_equal = Some(args.values("IFEQ", &settings.fields)?),
            b"VERSION" => rules.version = Some(args.at_least("VERSION", 1)?),
            b"ID" => rules.id = Some(args.bytes("ID", limits::MEMBER_BYTES)?),
            b"META" => rules.meta = Some(args.bytes("META", limits::META_BYTES)?),
            b"IN" => {
                let name = args.next("the group after IN")?;
                let dimension = settings.group(name)?;
                if rules.groups.iter().any(|group| group.0 == dimension) {
                    fail!("IN {} is given twice", Quoted(name));
                }
                rules.groups.push((dimension, args.bytes("a group's value", limits::MEMBER_BYTES)?));
            }
            b"EX" => rules.deadline = Deadline::After(args.duration("EX", SECOND)?),
            b"PX" => rules.deadline = Deadline::After(args.duration("PX", MILLISECOND)?),
            b"PERSIST" => rules.deadline = Deadline::Persist,
            b"NOPARTIAL" if adds => rules.no_partial = true,
            _ => self.shared_option(word, args, adds)?,
        }
        Ok(())
    }

    /// The options that batches take too.
    fn shared_option(&mut self, word: Word, args: &mut Args, adds: bool) -> Result<()> {
        match &*word {
            b"XX" => self.rules.condition = Condition::IfPresent,
            b"KEEPTTL" => self.rules.deadline = Deadline::Keep,
            b"AT" => self.at = Some(args.time()?),
            b"VIEW" => self.view = args.view()?,
            b"BEST" if !adds => self.rules.best = true,
            b"ALLVIEWS" if !adds => {}
            _ => return Err(args.unknown()),
        }
        Ok(())
    }

    #[inline(always)]
    fn check(&self, args: &Args, settings: &Settings, adds: bool) -> Result<()> {
        args.exclusive(&["NX", "XX"])?;
        args.exclusive(&["EX", "PX", "KEEPTTL", "PERSIST"])?;
        args.exclusive(&["BEST", "ALLVIEWS"])?;
        args.exclusive(&["VIEW", "ALLVIEWS"])?;
        if !adds
            && has_several_views(settings)
            && !self.changes.is_empty()
            && !["VIEW", "BEST", "ALLVIEWS"].iter().any(|option| args.has(option))
        {
            fail!("the board has several kinds of view, so setting a score needs VIEW, BEST or ALLVIEWS");
        }
        Ok(())
    }

    /// Reads a batch from its count on. Returns its members.
    pub fn parse_many(&mut self, args: &mut Args<'a>, settings: &Settings, adds: bool) -> Result<Vec<&'a [u8]>> {
        let count = args.list_len(1 + settings.fields.len())?;
        let mut members = Vec::with_capacity(count);
        self.changes.reserve(count * settings.fields.len());
        for _ in 0..count {
            members.push(args.member()?);
            for field in &settings.fields {
                self.changes.push(change(adds, args.value(field)?));
            }
        }
        while let Some(word) = args.option()? {
            self.shared_option(word, args, adds)?;
        }
        self.check(args, settings, adds)?;
        Ok(members)
    }
}

/// Runs `change` on the board, which for a missing key is a new plain one.
#[inline(always)]
pub fn edit_or_create<T>(key: &mut WriteKey, event: Event, change: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
    if key.settings().is_some() {
        return key.edit(event, change);
    }
    key.create(Settings::plain().clone(), event, |editor| match change(editor) {
        // An error may only mean that the arguments were meant for a board with other fields.
        result if !config::auto_create() && (editor.changed || result.is_err()) => {
            Err(Error::new("no such key, and rank.auto-create is no; RANK.CREATE makes a board"))
        }
        result => result,
    })
}

#[inline(always)]
fn write_one(context: &Context, event: Event) -> Result<()> {
    let member = Announced::new(context.argument(2).unwrap_or_default());
    let mut key = context.write()?;
    let Some((kind, shift)) = plan_shift(context, &key, event, member) else {
        key.stored().inspect(|stored| stored.board().expect(member));
        return write_with_editor(context, &mut key, event);
    };
    let reply = &context.reply;
    key.shift(event, member.name(), shift, &|| reply.map(OUTCOME_ENTRIES), |placed| {
        reply_standing(reply, "applied", placed.rank, placed.previous);
        reply_value(reply, (kind, placed.value));
    });
    Ok(())
}

#[inline(always)]
fn plan_shift(context: &Context, key: &WriteKey, event: Event, member: Announced) -> Option<(Kind, Shift)> {
    let board = key.stored().filter(|_| context.argument_count() == 4)?.board();
    let shifting = board.begin_shift(member)?;
    let kind = board.settings().schema.first_kind();
    let value = kind.parse(context.argument(3)?).ok()?;
    Some((kind, shifting.plan(change(event == Event::Incr, value), clock::read_roughly())?))
}

#[inline(never)]
fn write_with_editor(context: &Context, key: &mut WriteKey, event: Event) -> Result<()> {
    let Some((member, kind, change)) = as_plain(context, key, event == Event::Incr) else {
        return write_with_rules(context, key, event);
    };
    let (placed, missed) = key.edit(event, |editor| {
        let route = editor.route(&ViewName::Default, None)?;
        Ok((editor.write_plain(member, change, &route)?, route.missed))
    })?;
    reply_placed(&context.reply, kind, &placed, &missed);
    Ok(())
}

/// The write, if it is valid and can take the short way.
#[inline(always)]
fn as_plain<'a>(context: &Context<'a>, key: &WriteKey, adds: bool) -> Option<(&'a [u8], Kind, FieldChange)> {
    let board = key.stored().filter(|_| context.argument_count() == 4)?.board();
    let settings = board.settings();
    let member = context.argument(2).filter(|member| settings.plain && member.len() <= limits::MEMBER_BYTES)?;
    let kind = settings.schema.first_kind();
    let value = kind.parse(context.argument(3)?).ok()?;
    (adds || !has_several_views(settings)).then_some((member, kind, change(adds, value)))
}

#[inline(always)]
fn reply_placed(reply: &Reply, kind: Kind, placed: &Placed, missed: &[Period]) {
    reply.map(OUTCOME_ENTRIES + usize::from(!missed.is_empty()));
    reply_standing(reply, "applied", placed.rank, placed.previous);
    reply_value(reply, (kind, placed.value));
    if !missed.is_empty() {
        reply_missed(reply, missed);
    }
}

/// The entries that every write's reply has.
const OUTCOME_ENTRIES: usize = 4;

/// Those entries, up to the score's value.
#[inline(always)]
fn reply_standing(reply: &Reply, status: &str, rank: Option<usize>, previous: Option<usize>) {
    if let (Some(rank), Some(previous)) = (rank, previous) {
        let (status, rank, previous) = (Bulk(status.as_bytes()), Integer(rank as i64), Integer(previous as i64));
        return reply.all([Bulk(b"status"), status, Bulk(b"rank"), rank, Bulk(b"previous"), previous, Bulk(b"score")]);
    }
    reply.name("status").bulk(status);
    reply.name("rank").integer_or_nil(rank);
    reply.name("previous").integer_or_nil(previous);
    reply.name("score");
}

#[cold]
fn reply_missed(reply: &Reply, missed: &[Period]) {
    reply.name("missed").bulks(&missed.iter().map(|period| period.name()).collect::<Vec<_>>());
}

#[inline(never)]
fn write_with_rules(context: &Context, key: &mut WriteKey, event: Event) -> Result<()> {
    let mut args = Args::after_key(context);
    let member = args.member()?;
    // The reply needs the schema after other modules have heard of the change, and may have deleted the key.
    let settings = key.settings().unwrap_or(Settings::plain()).clone();
    let (outcome, missed) = edit_or_create(key, event, |editor| {
        let mut request = Request::default();
        request.parse_one(&mut args, &settings, event == Event::Incr)?;
        let route = editor.route(&request.view, request.at)?;
        let outcome = editor.write(Write { member, changes: &request.changes, rules: &request.rules }, &route)?;
        Ok((outcome, route.missed))
    })?;
    reply_outcome(&context.reply, &settings, &outcome, &missed);
    Ok(())
}

#[inline(always)]
fn reply_outcome(reply: &Reply, settings: &Settings, outcome: &Outcome, missed: &[Period]) {
    let (status, is_written) = match outcome.status {
        Status::Duplicate => ("duplicate", false),
        Status::Stale => ("stale", false),
        Status::Skipped => ("skipped", false),
        Status::Rejected => ("rejected", false),
        Status::Capped => ("capped", true),
        Status::Applied => ("applied", true),
    };
    let has_missed = is_written && !missed.is_empty();
    let more = usize::from(outcome.added.is_some()) + usize::from(has_missed);
    reply.map(OUTCOME_ENTRIES + more);
    reply_standing(reply, status, outcome.rank, outcome.previous);
    reply_score(reply, &settings.schema, outcome.key.as_deref());
    if let Some(added) = &outcome.added {
        let texts: Vec<_> =
            settings.fields.iter().zip(added).map(|(field, &value)| field.kind.to_text(value)).collect();
        match &texts[..] {
            [only] => reply.name("added").bulk(only),
            _ => reply.name("added").bulks(&texts),
        }
    }
    if has_missed {
        reply_missed(reply, missed);
    }
}

fn write_many(context: &Context, event: Event) -> Result<()> {
    let written = edit_or_create(&mut context.write()?, event, |editor| {
        let mut request = Request::default();
        let members = request.parse_many(&mut Args::after_key(context), editor.settings(), event == Event::Incr)?;
        let route = editor.route(&request.view, request.at)?;
        editor.write_all(&members, &request.changes, &request.rules, &route)
    })?;
    context.reply.integer(written);
    Ok(())
}
