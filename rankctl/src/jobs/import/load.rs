//! Sends entries to a board's shards, in pipelined slices.

use std::collections::HashMap;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use redis::{Cmd, Value};

use crate::files::entry::Entry;
use crate::jobs::server::{self, Held};
use crate::{Board, Call, TieBreak};

/// How much is sent before the replies are awaited.
const ROUND_ROWS: usize = 4000;
const ROUND_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Set,
    Best,
    Add,
}

impl Mode {
    pub fn verb(self) -> &'static str {
        if self == Self::Add { "RANK.INCR" } else { "RANK.SET" }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub rows: u64,
    pub capped: u64,
    /// Rows whose time fell in a frozen period, which therefore lacks them.
    pub missed: u64,
}

pub struct Loader<'a> {
    board: &'a Board,
    mode: Mode,
    view: Option<&'a str>,
    /// The fields that entries have values for, unless that is all of them.
    fields: Option<Vec<String>>,
    slice: usize,
    /// The time for the next entry that has none, where the server's own would order ties wrongly,
    /// and the step to the one after.
    clock: Option<(i64, i64)>,
    waiting: Vec<Entry>,
    bytes: usize,
    /// The round that the server is working on while the next is read.
    sending: Option<JoinHandle<Result<Tally>>>,
    pub done: Tally,
}

impl<'a> Loader<'a> {
    pub fn new(
        board: &'a Board,
        mode: Mode,
        view: Option<&'a str>,
        fields: Option<Vec<String>>,
        rows: u64,
    ) -> Result<Self> {
        // Shards take their slices in no particular order, so only explicit times keep the file's.
        let ordered = board.keys().len() == 1 || board.schema().tiebreak == TieBreak::Member;
        // Made-up times would also pick the periods that increments go to, which matters more.
        let dated = !board.schema().periods.is_empty() || !board.schema().windows.is_empty();
        let follows_calendar = mode == Mode::Add && view.is_none() && dated;
        // Fading values must all count from one instant, or the later of two equal rows would lead.
        let fades = board.schema().fades();
        let now = ((fades || !ordered) && !follows_calendar).then(|| Held::take(board, None)?.taken()).transpose()?;
        let tick = i64::from(!fades);
        let clock = now.map(|now| (now.as_microsecond() - tick * rows as i64, tick));
        let slice = server::slice(board);
        Ok(Self {
            board,
            mode,
            view,
            fields,
            slice,
            clock,
            waiting: Vec::new(),
            bytes: 0,
            sending: None,
            done: Tally::default(),
        })
    }

    pub fn push(&mut self, mut entry: Entry) -> Result<()> {
        if let Some((clock, tick)) = &mut self.clock {
            entry.time.get_or_insert(*clock);
            *clock += *tick;
        }
        let carried = entry.groups.iter().map(|(_, value)| value).chain(&entry.meta);
        self.bytes += entry.member.len() + carried.map(Vec::len).sum::<usize>();
        self.waiting.push(entry);
        if self.waiting.len() >= ROUND_ROWS || self.bytes >= ROUND_BYTES { self.send() } else { Ok(()) }
    }

    /// Returns once all that was pushed is written.
    pub fn flush(&mut self) -> Result<()> {
        self.send()?;
        self.await_round()
    }

    fn await_round(&mut self) -> Result<()> {
        if let Some(round) = self.sending.take() {
            let round = round.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            self.done.rows += round.rows;
            self.done.capped += round.capped;
            self.done.missed += round.missed;
        }
        Ok(())
    }

    /// Starts a round. Only one is under way at a time, so rows are written in their order.
    fn send(&mut self) -> Result<()> {
        let entries = std::mem::replace(&mut self.waiting, Vec::with_capacity(ROUND_ROWS));
        let counts_caps = self.mode == Mode::Add && self.board.schema().fields.iter().any(|field| field.cap.is_some());
        let bare = |entry: &Entry| entry.groups.is_empty() && entry.meta.is_none() && entry.time.is_none();
        let batched = self.fields.is_none() && !counts_caps && entries.iter().all(bare);
        let calls = if batched { self.batches(&entries) } else { self.singles(&entries)? };
        let reads_replies = self.mode == Mode::Add && !batched;
        self.await_round()?;
        let (board, written, rows) = (self.board.clone(), self.done.rows, entries.len() as u64);
        self.bytes = 0;
        self.sending = Some(thread::spawn(move || {
            let (first, last) = (written + 1, written + rows);
            let stopped = || format!("stopped part-way: {written} rows are written, and rows {first} to {last} may be");
            server::require_shards(&board).with_context(stopped)?;
            let mut tally = Tally { rows, ..Tally::default() };
            for reply in board.client().pipeline(&calls) {
                let reply = reply.with_context(stopped)?;
                if reads_replies {
                    let outcome: HashMap<String, Value> = server::parse(reply)?;
                    tally.capped += u64::from(outcome.contains_key("added"));
                    tally.missed += u64::from(outcome.contains_key("missed"));
                }
            }
            Ok(tally)
        }));
        Ok(())
    }

    fn singles(&self, entries: &[Entry]) -> Result<Vec<Call>> {
        let call = |entry: &Entry| {
            let key = &self.board.keys()[self.board.shard_of(&entry.member)];
            Ok(self.finish(key, entry.command(self.mode.verb(), key, self.fields.as_deref())?))
        };
        entries.iter().map(call).collect()
    }

    fn batches(&self, entries: &[Entry]) -> Vec<Call> {
        let mut shards = vec![Vec::new(); self.board.keys().len()];
        entries.iter().for_each(|entry| shards[self.board.shard_of(&entry.member)].push(entry));
        let mut calls = Vec::new();
        for (key, entries) in self.board.keys().iter().zip(shards) {
            for slice in entries.chunks(self.slice) {
                let mut command = redis::cmd(if self.mode == Mode::Add { "RANK.MINCR" } else { "RANK.MSET" });
                command.arg(key).arg(slice.len());
                for entry in slice {
                    command.arg(&entry.member).arg(&entry.values);
                }
                calls.push(self.finish(key, command));
            }
        }
        calls
    }

    fn finish(&self, key: &str, mut command: Cmd) -> Call {
        command.arg(self.view.map(|view| ("VIEW", view))).arg((self.mode == Mode::Best).then_some("BEST"));
        let call = Call::new(key, &command);
        // An increment whose reply is lost must not be sent again.
        if self.mode == Mode::Add { call } else { call.repeatable() }
    }
}
