//! What several jobs ask of a board.

use std::hash::{BuildHasher, RandomState};

use anyhow::{Context, Result, bail, ensure};
use redis::{Cmd, FromRedisValue, Value};

pub use super::held::Held;
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::{Board, Call, Client, Extra, Query, Row, Shards};

/// The start of the names of the snapshots that jobs take for themselves.
pub const TEMPORARY: &str = "rankctl:tmp:";
/// What to do instead of an export and an import.
pub const TO_MOVE_A_BOARD: &str =
    "to keep all of a board, with its settings, history, bans and IDs, use rankctl reshard or COPY";
/// Rows in one command: under a millisecond of the server's time.
const SLICE: usize = 250;
/// The extras that [`read_row`] expects.
pub const EXTRAS: [&str; 3] = ["WITHMETA", "WITHTIME", "WITHGROUPS"];

pub fn open(options: &Options, key: &str) -> Result<Board> {
    refuse_sorted_set(options.client()?.open(key, options.shards())?)
}

/// As [`open`], for a job that makes a missing board.
pub fn find(client: &Client, key: &str, shards: Shards) -> Result<Option<Board>> {
    match client.open(key, shards) {
        // Creating a board completes one whose creation was cut short, and refuses a lost shard.
        Err(crate::Error::NoBoard(_) | crate::Error::MissingShard(_)) => Ok(None),
        board => refuse_sorted_set(board?).map(Some),
    }
}

pub fn refuse_sorted_set(board: Board) -> Result<Board> {
    let key = &board.keys()[0];
    let kind: String = ask(board.client(), key, redis::cmd("TYPE").arg(key))?;
    ensure!(
        kind != "zset",
        "{} is a sorted set; make a board of it with rankctl import NEWKEY --zset {key}",
        quoted(key)
    );
    Ok(board)
}

/// Runs a command that is safe to repeat on the node that holds `key`.
pub fn ask<T: FromRedisValue>(client: &Client, key: &str, command: &Cmd) -> Result<T> {
    parse(client.call(Call::new(key, command).repeatable())?)
}

pub fn parse<T: FromRedisValue>(value: Value) -> Result<T> {
    T::from_redis_value(value).context("unexpected reply")
}

/// Fails if a shard has gone, which a write would create afresh with the default schema.
pub fn require_shards(board: &Board) -> Result<()> {
    Ok(board.count(&Query::new()).map(drop)?)
}

/// Fails unless `view` is one in which scores may be set: only increments reach a window.
pub fn require_settable(board: &Board, view: Option<&str>) -> Result<()> {
    let windows = &board.schema().windows;
    let window = match view {
        Some(view) => windows.iter().find(|window| window.name().eq_ignore_ascii_case(view)),
        None => windows.first(),
    };
    let Some(window) = window else { return Ok(()) };
    let other = match board.schema() {
        schema if !schema.noall => "give --view all to set the all-time scores alone",
        schema if !schema.periods.is_empty() => "name a period with --view to set its scores alone",
        _ => "this board has no other kind of view",
    };
    bail!("this job sets scores, and only increments reach the window {}; {other}", window.name())
}

/// How many members one command may name on every shard.
pub fn slice(board: &Board) -> usize {
    let allowed = |rows: &usize| {
        let probe = |key: &String| Call::new(key, redis::cmd("RANK.SAMPLE").arg(key).arg(rows)).repeatable();
        let replies = board.client().pipeline(&board.keys().iter().map(probe).collect::<Vec<_>>());
        !replies.iter().any(|reply| reply.as_ref().is_err_and(|error| error.to_string().contains("rank.max-rows")))
    };
    std::iter::successors(Some(SLICE), |rows| (*rows > 1).then_some(rows / 2)).find(allowed).unwrap_or(1)
}

/// A key in which a job keeps something of this kind, in the slot of `key`.
pub fn beside(board: &Board, key: &str, kind: &str) -> String {
    let tag = key.split_once('{').and_then(|(_, rest)| rest.split_once('}')).map(|(tag, _)| tag);
    if tag.is_some_and(|tag| !tag.is_empty()) {
        return format!("{key}:rankctl:{kind}:tagged");
    }
    let name = format!("{{{key}}}:rankctl:{kind}");
    if key.is_empty() || key.contains('}') {
        // Such a key cannot be a tag. Only a cluster minds, and elsewhere there may be receipts under this name.
        let both = Call::new(key, redis::cmd("EXISTS").arg(key).arg(&name)).repeatable();
        if board.client().call(both).is_err_and(|error| spans_slots(&error)) {
            let slot = |text: &str| crc16::State::<crc16::XMODEM>::calculate(text.as_bytes()) % 16_384;
            let tag = (0_u32..).find(|number| slot(&number.to_string()) == slot(key)).unwrap_or_default();
            return format!("{{{tag}}}{key}:rankctl:{kind}");
        }
    }
    name
}

/// 128 random bits in hexadecimal.
pub fn token() -> String {
    // The standard hasher's keys come from the operating system, so no two jobs share them.
    let random = || RandomState::new().hash_one(std::time::SystemTime::now());
    format!("{:016x}{:016x}", random(), random())
}

/// Asks for all that a member carries.
pub fn whole_rows(query: Query) -> Query {
    query.with(Extra::Meta).with(Extra::Time).with(Extra::Groups)
}

/// Reads a raw row that was asked for with [`EXTRAS`]. A hidden member has rank 0.
pub fn read_row(value: Value) -> Result<Row> {
    let mut items = parse::<Vec<Value>>(value)?.into_iter();
    let mut next = || items.next().unwrap_or(Value::Nil);
    let mut row = Row::default();
    row.rank = parse::<Option<u64>>(next())?.unwrap_or(0);
    row.member = parse(next())?;
    row.score = parse::<Vec<Option<String>>>(next())?.into_iter().map(Option::unwrap_or_default).collect();
    row.meta = parse(next())?;
    row.time = parse(next())?;
    for group in parse::<Vec<Value>>(next())? {
        let (name, value, _rank): (String, Vec<u8>, Value) = parse(group)?;
        row.groups.push((name, value));
    }
    row.version = parse::<Option<u64>>(next())?.unwrap_or(0);
    Ok(row)
}

/// Visits the hidden members that have a score in a view of one key, in no order.
pub fn each_hidden(board: &Board, key: &str, view: &str, mut visit: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let mut cursor = "0".to_owned();
    loop {
        let mut scan = redis::cmd("RANK.SCAN");
        scan.arg(key).arg(&cursor).arg("HIDDEN").arg("VIEW").arg(view).arg(&EXTRAS).arg("WITHVERSION");
        let (next, rows): (String, Vec<Value>) = ask(board.client(), key, &scan)?;
        for row in rows {
            Some(read_row(row)?).filter(|row| !row.score.is_empty()).map(&mut visit).transpose()?;
        }
        if next == "0" {
            return Ok(());
        }
        cursor = next;
    }
}

/// Whether the server refused because it is over `maxmemory`.
pub fn is_full(error: &crate::Error) -> bool {
    matches!(error, crate::Error::Server(why) if why.starts_with("OOM "))
}

/// Whether a cluster refused because the keys of one command are in several slots.
pub fn spans_slots(error: &crate::Error) -> bool {
    matches!(error, crate::Error::Server(why) if why.starts_with("CROSSSLOT "))
}

/// Whether a row that has its groups is in the one that `--in` names, if it names one.
pub fn is_within(row: &Row, options: &Options) -> bool {
    let is_in =
        |(group, value): &(String, String)| row.groups.iter().any(|own| own.0 == *group && own.1 == value.as_bytes());
    options.group.as_ref().is_none_or(is_in)
}
