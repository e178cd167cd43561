//! `RANK.CREATE`, `RANK.ALTER` and `RANK.INFO`.

use super::args::{Args, TIES};
use super::definition::{Parser, TIEBREAKS, WEEK_STARTS, arguments, day_start_text, name_of};
use super::fields::reply_fields;
use super::write::with_key;
use crate::board::{Board, Result, Series, Settings, ViewName, fail};
use crate::codec::Event;
use crate::host::{Access, Command, Context, DataType, Keys, Reply, handler};
use crate::runtime::{NO_SUCH_KEY, clock, read_board};

const ALTERABLE: &str = "[PERIOD (HOUR | DAY | WEEK | MONTH | YEAR) [KEEP n#] [TOP n#]]... \
    [AUTOSNAP (HOUR | DAY | WEEK | MONTH | YEAR) (KEEP n#) [TOP n#]]... [LATE seconds#] [MEMBERTTL seconds#] \
    [DEDUP seconds#] [MAXLEN n#] [ALERTTOP n#] [ALERTJUMP n#]";

pub const CREATE: Command = Command {
    name: "rank.create",
    summary: "Creates an empty board with its fields, views and rules.",
    complexity: "O(1)",
    syntax: &[
        "key [FIELD name [INT | DECIMAL digits# | FLOAT | RATIO numerator denominator digits# [ATLEAST least] | HALFLIFE seconds#]",
        "[DESC | ASC] [WEIGHT weight] [CAP amount [PER unit]]]...",
        "[TIEBREAK (FIRST | LAST | MEMBER)] [TIES (UNIQUE | SHARED | DENSE)]",
        "[GROUP name [TOTALS]]... [ROLLING n# (HOUR | DAY | WEEK | MONTH | YEAR)]...",
        ALTERABLE,
        "[NOALL] [TZ zone] [DAYSTART hh:mm] [WEEKSTART (MON | SUN)] [IFNOTEXISTS]",
    ],
    arity: -2,
    access: Access::Add,
    keys: Keys::One,
    fast: true,
    handler: handler!(create),
};

fn create(context: &mut Context) -> Result<()> {
    let mut args = Args::after_key(context);
    let settings = Settings::new(Parser::create(&mut args)?)?;
    with_key(context, |key, reply| {
        match key.board().map(|existing| difference(existing, &settings)) {
            Some(_) if !args.has("IFNOTEXISTS") => {
                fail!("the key already exists; IFNOTEXISTS accepts a board like this one")
            }
            Some(Some(keyword)) => {
                fail!("the board exists with another {keyword}, which RANK.ALTER cannot change; RANK.INFO shows it")
            }
            Some(None) => {}
            None => key.create(settings, Event::Create, |editor| {
                editor.summary().changed = true;
                Ok(())
            })?,
        }
        reply.ok();
        Ok(())
    })
}

/// Once a board's weights have been changed, an application's old start-up code must still be content with it.
fn difference(board: &Board, wanted: &Settings) -> Option<&'static str> {
    let existing = board.settings();
    let is_reweighted = existing.is_reweighted || board.target().is_some_and(|target| target.is_changed);
    let alike = wanted.with_formula(&existing.formula()).ok().filter(|_| is_reweighted);
    existing.fixed_difference(alike.as_ref().unwrap_or(wanted))
}

pub const ALTER: Command = Command {
    name: "rank.alter",
    summary: "Changes a board's rules or weights, or adds views and groups to it.",
    complexity: "O(V) for V views",
    syntax: &[
        "key [FIELD name [WEIGHT weight] [CAP amount [PER unit]]]...",
        "[GROUP name [TOTALS [OFF]]]... [ROLLING n# (HOUR | DAY | WEEK | MONTH | YEAR) [OFF]]...",
        ALTERABLE,
    ],
    arity: -3,
    access: Access::Remove,
    keys: Keys::One,
    fast: false,
    handler: handler!(alter),
};

fn alter(context: &mut Context) -> Result<()> {
    let mut args = Args::after_key(context);
    with_key(context, |key, reply| {
        let board = key.board().ok_or(NO_SUCH_KEY)?;
        let settings = Settings::new(Parser::alter(&mut args, board.settings(), board.target().is_some())?)?;
        key.edit(Event::Alter, |editor| editor.alter(&settings))?;
        reply.ok();
        Ok(())
    })
}

pub const INFO: Command = Command {
    name: "rank.info",
    summary: "Returns a board's size, memory and settings.",
    complexity: "O(V + S log S) for V views and S sources",
    syntax: &["key"],
    arity: 2,
    access: Access::Read,
    keys: Keys::One,
    fast: false,
    handler: handler!(info),
};

fn info(context: &Context) -> Result<()> {
    let stored = read_board(&context.keys, context.name(1))?.ok_or(NO_SUCH_KEY)?;
    let (settings, reply) = (stored.board().settings(), &context.reply);
    let members = stored.board().view(&ViewName::Default, clock::now())?.map_or(0, |view| view.whole().len());
    let (memory, create) = (stored.memory(false), arguments(settings));
    let numbers = [
        ("noall", u64::from(!settings.has_all)),
        ("late", settings.late),
        ("memberttl", settings.member_ttl),
        ("dedup", settings.dedup),
        ("maxlen", settings.max_len),
        ("alerttop", settings.alert_top),
        ("alertjump", settings.alert_jump),
        ("rebuilding", stored.board().target().is_some().into()),
    ];
    reply.map(15 + numbers.len());
    reply.name("members").integer(members);
    reply.name("memory").integer(memory);
    reply_fields(reply.name("fields"), settings);
    reply.name("tiebreak").bulk(name_of(&TIEBREAKS, settings.tiebreak));
    reply.name("ties").bulk(name_of(&TIES, settings.ties));
    reply.name("group").bulks(&settings.groups);
    reply_series(reply.name("period"), &settings.periods);
    reply_series(reply.name("autosnap"), &settings.autosnaps);
    reply.name("tz").bulk(&settings.zone);
    reply.name("daystart").bulk(day_start_text(settings));
    reply.name("weekstart").bulk(name_of(&WEEK_STARTS, settings.sunday_first));
    numbers.into_iter().for_each(|(name, value)| reply.name(name).integer(value));
    reply.name("create").bulks(&create);
    reply.name("rolling").array(settings.windows.len());
    for window in &settings.windows {
        reply.map(2);
        reply.name("n").integer(window.len);
        reply.name("unit").bulk(window.unit.name());
    }
    let totals = settings.groups.iter().enumerate().filter(|group| settings.has_totals(group.0));
    reply.name("totals").bulks(&totals.map(|group| group.1).collect::<Vec<_>>());
    let mut sources: Vec<_> = stored.board().sources().iter().collect();
    sources.sort_unstable();
    reply.name("sources").map(sources.len());
    sources.into_iter().flat_map(<[_; 2]>::from).for_each(|text| reply.bulk(text));
    Ok(())
}

fn reply_series(reply: &Reply, list: &[Series]) {
    reply.array(list.len());
    for series in list {
        reply.map(3);
        reply.name("unit").bulk(series.unit.name());
        reply.name("keep").integer(series.keep);
        reply.name("top").integer(series.top.unwrap_or(0));
    }
}
