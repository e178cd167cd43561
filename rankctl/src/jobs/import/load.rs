//! Sends entries to a board's shards as `RANK.FEED`s, in pipelined slices.
//!
//! Each import is a source of its own, whose position counts the slices that a shard has taken. So a slice whose
//! reply is lost can be sent again, and a server that comes back without some of them is found out.

use std::collections::HashMap;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use redis::{Arg, Cmd, Value};

use super::Destination;
use crate::cli::print;
use crate::files::entry::Entry;
use crate::jobs::server::{self, Held};
use crate::{Board, Call, Error, TieBreak};

/// How much is sent before the replies are awaited.
const ROUND_ROWS: usize = 4000;
const ROUND_BYTES: usize = 4 << 20;
/// A source's name goes on with the time at which its import began.
const SOURCE: &str = "rankctl:import:";
/// After this many seconds, a source is taken to be that of an import that was killed.
const ABANDONED: i64 = 86_400;
const LOST: &str = "the server has lost rows that it had taken, as after a restart or a failover";

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Set,
    Best,
    Add,
}

impl Mode {
    pub fn verb(self) -> &'static str {
        if self == Self::Add { "INCR" } else { "SET" }
    }
}

/// What a member's score must be for an entry to be written.
pub enum Only {
    Always,
    Absent,
    At(String),
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub rows: u64,
    pub capped: u64,
    /// Rows whose time fell in a frozen period, which therefore lacks them.
    pub missed: u64,
    /// Rows whose condition did not hold.
    pub skipped: u64,
    /// Rows that were written, but whose reply was lost.
    unseen: u64,
}

/// How rows without a time are to tie.
#[derive(Clone, Copy)]
pub enum Ties {
    /// In the order in which they are pushed, of which there are at most so many.
    AsPushed(u64),
    /// By the places that they are pushed with, up to this one.
    Placed(u64),
    /// As the server sees fit.
    Any,
}

struct Slice {
    /// The shard's position after it.
    to: u64,
    rows: u64,
}

pub struct Loader<'a> {
    board: &'a Board,
    mode: Mode,
    /// The options of every event.
    options: Vec<&'a str>,
    /// The fields that entries have values for, unless that is all of them.
    fields: Option<Vec<String>>,
    slice: usize,
    source: String,
    positions: Vec<u64>,
    /// The time for the first place, where the server's own would order ties wrongly, and the step to the next.
    clock: Option<(i64, i64)>,
    pushed: u64,
    /// An entry without values is a removal.
    waiting: Vec<(Entry, Only)>,
    bytes: usize,
    /// The round that the server is working on while the next is read.
    sending: Option<JoinHandle<Result<Tally>>>,
    pub done: Tally,
}

impl<'a> Loader<'a> {
    pub fn new(
        board: &'a Board,
        destination: &'a Destination,
        mode: Mode,
        fields: Option<Vec<String>>,
        ties: Ties,
    ) -> Result<Self> {
        let schema = board.schema();
        let is_implied = |view: &str| view == "all" && schema.periods.is_empty() && schema.windows.is_empty();
        let view = destination.view.as_deref().filter(|view| !is_implied(view));
        let mut options: Vec<_> = view.into_iter().flat_map(|view| ["VIEW", view]).collect();
        options.extend((mode == Mode::Best).then_some("BEST"));
        options.extend(destination.amend.then_some("AMEND"));
        let now = Timestamp::now().as_second();
        let began = |name: &str| name.strip_prefix(SOURCE)?.split(':').next()?.parse::<i64>().ok();
        forget(board, |name| began(name).is_some_and(|began| began < now - ABANDONED));
        Ok(Self {
            board,
            mode,
            options,
            fields,
            slice: server::slice(board),
            source: format!("{SOURCE}{now}:{}", server::token()),
            positions: vec![0; board.keys().len()],
            clock: clock(board, destination, mode, ties)?,
            pushed: 0,
            waiting: Vec::new(),
            bytes: 0,
            sending: None,
            done: Tally::default(),
        })
    }

    pub fn push(&mut self, entry: Entry) -> Result<()> {
        self.push_at(self.pushed, entry, Only::Always)
    }

    pub fn push_at(&mut self, place: u64, mut entry: Entry, only: Only) -> Result<()> {
        if let Some((start, tick)) = self.clock.filter(|_| !entry.values.is_empty()) {
            entry.time.get_or_insert(start + tick * place as i64);
        }
        self.pushed += 1;
        let carried = entry.groups.iter().map(|(_, value)| value).chain(&entry.meta);
        self.bytes += entry.member.len() + carried.map(Vec::len).sum::<usize>();
        self.waiting.push((entry, only));
        if self.waiting.len() >= ROUND_ROWS || self.bytes >= ROUND_BYTES { self.send() } else { Ok(()) }
    }

    pub fn remove_if(&mut self, member: Vec<u8>, score: String) -> Result<()> {
        self.push_at(0, Entry { member, ..Entry::default() }, Only::At(score))
    }

    /// Returns once all that was pushed is written.
    pub fn flush(&mut self) -> Result<()> {
        self.send()?;
        self.await_round()
    }

    /// Writes the rest, and makes sure that every shard still has all that it took.
    pub fn finish(mut self) -> Result<Tally> {
        self.flush()?;
        let ask = |key: &String| Call::new(key, redis::cmd("RANK.SOURCE").arg(key).arg(&self.source)).repeatable();
        let replies = self.board.client().pipeline(&self.board.keys().iter().map(ask).collect::<Vec<_>>());
        for (reply, &expected) in replies.into_iter().zip(&self.positions) {
            let position = reply.map_err(explain).and_then(server::parse::<u64>);
            let position = position.context("all rows were sent, but cannot tell whether the board still has them")?;
            ensure!(position == expected, "{LOST}; {}", advice(self.mode));
        }
        if self.done.unseen > 0 {
            print::note(format!("the replies for {} rows were lost; the board took each once", self.done.unseen));
        }
        Ok(self.done)
    }

    fn await_round(&mut self) -> Result<()> {
        if let Some(round) = self.sending.take() {
            self.done = round.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(())
    }

    /// Starts a round. Only one is under way at a time, so rows are written in their order.
    fn send(&mut self) -> Result<()> {
        let waiting = std::mem::replace(&mut self.waiting, Vec::with_capacity(ROUND_ROWS));
        self.bytes = 0;
        let mut shards = vec![Vec::new(); self.positions.len()];
        waiting.iter().for_each(|event| shards[self.board.shard_of(&event.0.member)].push(event));
        let (mut calls, mut slices, mut scratch) = (Vec::new(), Vec::new(), Cmd::new());
        for (shard, (key, events)) in self.board.keys().iter().zip(shards).enumerate() {
            for events in events.chunks(self.slice) {
                let from = self.positions[shard];
                self.positions[shard] += 1;
                let mut feed = redis::cmd("RANK.FEED");
                feed.arg(key).arg("SOURCE").arg(&self.source).arg(from).arg(from + 1).arg(events.len());
                for (entry, only) in events {
                    self.spell(entry, only, &mut scratch)?;
                    feed.arg(scratch.args_iter().len());
                    for word in scratch.args_iter() {
                        if let Arg::Simple(word) = word {
                            feed.arg(word);
                        }
                    }
                }
                calls.push(Call::new(key, &feed).repeatable());
                slices.push(Slice { to: from + 1, rows: events.len() as u64 });
            }
        }
        self.await_round()?;
        let (client, done, mode) = (self.board.client().clone(), self.done, self.mode);
        self.sending = Some(thread::spawn(move || tally(client.pipeline(&calls), &slices, done, mode)));
        Ok(())
    }

    fn spell(&self, entry: &Entry, only: &Only, event: &mut Cmd) -> Result<()> {
        event.clear();
        event.arg(if entry.values.is_empty() { "REM" } else { self.mode.verb() });
        entry.arguments(event, self.fields.as_deref())?;
        match only {
            Only::Always => event.arg(&self.options),
            Only::Absent => event.arg(&self.options).arg("NX"),
            Only::At(score) => event.arg(&self.options).arg("IFEQ").arg(score),
        };
        Ok(())
    }
}

impl Drop for Loader<'_> {
    fn drop(&mut self) {
        self.sending.take().map(JoinHandle::join);
        forget(self.board, |name| name == self.source);
    }
}

fn clock(board: &Board, destination: &Destination, mode: Mode, ties: Ties) -> Result<Option<(i64, i64)>> {
    let (schema, span) = (board.schema(), destination.span.as_ref());
    // Made-up times would also pick the periods that increments go to, which matters more.
    let dated = !schema.periods.is_empty() || !schema.windows.is_empty();
    if mode == Mode::Add && destination.view.is_none() && dated {
        return Ok(None);
    }
    // Shards take their slices in no particular order, and a frozen view gives all new rows one time.
    let unordered = board.keys().len() > 1 || span.is_some_and(|span| span.frozen);
    // Fading values must all count from one instant, or the later of two equal rows would lead.
    let (places, tick) = match ties {
        _ if schema.fades() => (0, 0),
        _ if schema.tiebreak == TieBreak::Member => return Ok(None),
        Ties::Placed(places) => (places, 1),
        Ties::AsPushed(rows) if unordered => (rows, 1),
        _ => return Ok(None),
    };
    let now = Held::take(board, None)?.taken()?;
    let end = span.and_then(|span| span.to).map_or(now, |to| to.min(now)).as_microsecond();
    let earliest = span.and_then(|span| span.from).map_or(i64::MIN, |from| from.as_microsecond());
    Ok(Some(((end - places as i64 - 1).max(earliest), tick)))
}

/// Adds a round's replies to what was `done` before it.
fn tally(replies: Vec<crate::Result<Value>>, slices: &[Slice], mut done: Tally, mode: Mode) -> Result<Tally> {
    let (before, sent) = (done.rows, slices.iter().map(|slice| slice.rows).sum::<u64>());
    let (mut failure, mut in_doubt) = (None, false);
    for (reply, slice) in replies.into_iter().zip(slices) {
        let mut reply: HashMap<String, Value> = match reply {
            Ok(reply) => server::parse(reply)?,
            Err(Error::Server(why)) if why.starts_with("ERR no such board") => {
                bail!("the board is gone, with the rows that it had taken; create it again, and then import again")
            }
            Err(error) => {
                in_doubt |= !matches!(error, Error::Server(_) | Error::NoModule);
                failure.get_or_insert(explain(error));
                continue;
            }
        };
        let mut take = |name: &str| reply.remove(name).unwrap_or(Value::Nil);
        if server::parse::<u64>(take("position"))? < slice.to {
            // The slices behind one that failed do not follow on.
            ensure!(failure.is_some(), "{LOST}; {}", advice(mode));
            continue;
        }
        done.rows += slice.rows;
        done.unseen += if server::parse::<String>(take("status"))? == "mismatch" { slice.rows } else { 0 };
        for mut other in server::parse::<Vec<HashMap<String, Value>>>(take("others"))? {
            let status: String = server::parse(other.remove("status").unwrap_or(Value::Nil))?;
            done.capped += u64::from(status == "capped");
            done.skipped += u64::from(status == "skipped");
            done.missed += u64::from(other.contains_key("missed"));
            if let Some(error) = other.remove("error") {
                done.rows -= 1;
                failure.get_or_insert(anyhow!("{}", server::parse::<String>(error)?));
            }
        }
    }
    let Some(failure) = failure else { return Ok(done) };
    let (first, last) = (before + 1, before + sent);
    Err(failure.context(match done.rows - before {
        _ if in_doubt => format!("stopped part-way: {before} rows were written, and rows {first} to {last} may be"),
        0 if before == 0 => "nothing was written".to_owned(),
        0 => format!("stopped part-way: {before} rows are written"),
        more => format!("stopped part-way: {before} rows are written, and {more} of the rows {first} to {last}"),
    }))
}

fn explain(error: Error) -> anyhow::Error {
    match error {
        Error::NoModule => {
            anyhow!("the server's module has no RANK.FEED; upgrade it, or use the rankctl that it came with")
        }
        error => error.into(),
    }
}

fn advice(mode: Mode) -> &'static str {
    match mode {
        Mode::Add => "it has only some of the increments, so restore the board before you import again",
        _ => "import again",
    }
}

/// Forgets sources, in one short try: what is left does no harm, and a later import forgets it.
fn forget(board: &Board, is_done: impl Fn(&str) -> bool) {
    let client = board.client().clone().default_retry(Duration::ZERO);
    let ask = |key: &String| Call::new(key, redis::cmd("RANK.INFO").arg(key));
    let mut calls = Vec::new();
    for (key, info) in board.keys().iter().zip(client.pipeline(&board.keys().iter().map(ask).collect::<Vec<_>>())) {
        let sources = || -> Option<HashMap<Vec<u8>, Vec<u8>>> {
            server::parse(server::parse::<HashMap<String, Value>>(info.ok()?).ok()?.remove("sources")?).ok()
        };
        for (name, position) in sources().unwrap_or_default() {
            if str::from_utf8(&name).is_ok_and(&is_done) {
                calls.push(Call::new(
                    key,
                    redis::cmd("RANK.FEED").arg(key).arg("SOURCE").arg(name).arg(position).arg(0).arg(0),
                ));
            }
        }
    }
    client.pipeline(&calls);
}
