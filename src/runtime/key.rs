//! Reading and changing a key, and telling replicas, the AOF and subscribers of a change.

use std::sync::Arc;

use super::stored::Stored;
use super::{clock, stats};
use crate::board::{Board, Editor, Effect, Error, Journal, Loader, Quoted, Result, Settings, Summary, fail};
use crate::codec::{self, Event, Events, Record};
use crate::host::{
    DataType, Flag, Keyspace, MainCell, Name, OwnedName, Replicator, Reply, SortedSet, Value, WriteKey, warn,
};
use crate::query::json;

pub const NO_SUCH_KEY: &str = "no such key; RANK.CREATE makes a board";

/// The room of the last record, for the next. One that has grown past `SPARE_BYTES` is freed.
static SPARE: MainCell<Vec<u8>> = MainCell::new(Vec::new());
const SPARE_BYTES: usize = 32 << 10;

#[cold]
fn wrong_type<T>(value: Value<T>) -> Error {
    Error(match value {
        Value::SortedSet(_) => {
            "WRONGTYPE the key is a sorted set, and this command needs a board; rankctl import --zset converts one"
                .into()
        }
        _ => "WRONGTYPE Operation against a key holding the wrong kind of value".into(),
    })
}

/// What a read can answer from.
pub enum Readable<'a> {
    Missing,
    Board(&'a Stored),
    SortedSet(SortedSet<'a>),
}

#[inline(always)]
pub fn read<'k>(keys: &'k Keyspace, name: Name<'k>) -> Result<Readable<'k>> {
    read_and(keys, name, |_| None::<()>).map(|read| read.0)
}

/// As `read`. `begin` gets a board early, so that closing the key hides its first cache miss.
#[inline(always)]
pub fn read_and<'k, T>(
    keys: &'k Keyspace,
    name: Name<'k>,
    begin: impl FnOnce(&'k Board) -> Option<T>,
) -> Result<(Readable<'k>, Option<T>)> {
    keys.read(
        name,
        #[inline(always)]
        |value: Value<&Stored>| match value {
            Value::Ours(stored) => {
                stored.usable()?;
                if stored.ticket.is_lost() {
                    stored.ticket.update(keys.main, stored.board(), clock::now(), || keys.place(name));
                }
                Ok((Readable::Board(stored), begin(stored.board())))
            }
            Value::Missing => Ok((Readable::Missing, None)),
            Value::SortedSet(len) => Ok((Readable::SortedSet(SortedSet::new(keys, name, len)), None)),
            Value::Other => Err(wrong_type(value)),
        },
    )
}

/// As `read`, for a command that a sorted set cannot answer.
pub fn read_board<'k>(keys: &'k Keyspace, name: Name<'k>) -> Result<Option<&'k Stored>> {
    match read(keys, name)? {
        Readable::Missing => Ok(None),
        Readable::Board(stored) => Ok(Some(stored)),
        Readable::SortedSet(set) => Err(wrong_type(Value::<()>::SortedSet(set.len))),
    }
}

/// A key that is open for writing, and holds a usable board or nothing.
pub struct BoardKey<'k> {
    key: WriteKey<'k, Stored>,
    /// What subscribers are still to be told.
    events: Events,
    alerts: Vec<Vec<u8>>,
}

/// Runs `body`, which may change the key once and reply, and then tells subscribers. That comes last because
/// other modules hear it and may do anything, and Redis 7.0 would put it into the middle of a subscriber's
/// own reply. Without a reply, the key does not count as used.
#[inline(always)]
pub fn write<T>(
    keys: &mut Keyspace,
    name: Name,
    reply: Option<&Reply>,
    body: impl FnOnce(&mut BoardKey) -> Result<T>,
) -> Result<T> {
    let mut key = BoardKey { key: keys.write(name, reply.is_some()), events: Events::default(), alerts: Vec::new() };
    match key.key.value() {
        Value::Ours(stored) => stored.usable()?,
        Value::Missing => {}
        other => return Err(wrong_type(other)),
    }
    let result = body(&mut key);
    let BoardKey { key, events, alerts } = key;
    if events != Events::default() {
        reply.into_iter().for_each(Reply::flush);
        drop(key);
        events.for_each_name(|event| keys.notify(event, name));
        if !alerts.is_empty() {
            let channel = OwnedName::new(&[b"rank:", name.bytes()].concat());
            alerts.iter().for_each(|alert| keys.publish(channel.get(), alert));
        }
    }
    result
}

/// Applies a record from the primary or the AOF.
pub fn replay(keys: &mut Keyspace, name: Name, reply: &Reply, record: &[u8]) -> Result<()> {
    let is_loading = keys.is(Flag::Loading);
    if !is_loading && !keys.is(Flag::Replicated) {
        fail!("RANK.APPLY is only for replication and the AOF");
    }
    write(keys, name, Some(reply), |key| key.replay(record, is_loading)).inspect_err(|error| {
        stats::REFUSED_RECORDS.add(1);
        warn(format_args!("a change to {} was refused: {}", Quoted(name.bytes()), error.0));
        // The server would skip the record, and its next rewrite would lose the board for good.
        // It stops in the same way at an AOF command that it does not know.
        if is_loading && codec::is_newer(record) {
            std::process::exit(1);
        }
    })
}

/// A change's record, which is replicated as soon as it is complete.
struct Outgoing<'k> {
    record: Record,
    replicator: Replicator<'k>,
    command: Option<Event>,
    /// Those of the record, once it has been sent.
    sent: Option<Events>,
    is_signalled: bool,
}

impl Journal for Outgoing<'_> {
    fn record(&mut self, effect: &Effect) {
        self.record.record(effect);
    }

    fn signal(&mut self) {
        if !std::mem::replace(&mut self.is_signalled, true) {
            self.replicator.signal();
        }
    }

    fn close(&mut self, summary: &Summary) {
        let events = Events::new(summary.rolled_over, summary.expired > 0, self.command.filter(|_| summary.changed));
        assert!(self.sent.replace(events).is_none(), "an effect came after its record was sent");
        if events != Events::default() {
            self.signal();
        }
        self.record.set_events(events);
        self.replicator.send(Stored::COMMAND, self.record.bytes());
    }
}

impl BoardKey<'_> {
    /// `None` for a missing key.
    #[inline(always)]
    pub fn board(&self) -> Option<&Board> {
        if let Value::Ours(stored) = self.key.value() { Some(stored.board()) } else { None }
    }

    #[inline(always)]
    pub fn settings(&self) -> Option<&Arc<Settings>> {
        self.board().map(Board::settings)
    }

    /// Makes the missing key a board, if `change` succeeds and its summary says that it changed something.
    pub fn create<T>(
        &mut self,
        settings: Arc<Settings>,
        event: Event,
        change: impl FnOnce(&mut Editor) -> Result<T>,
    ) -> Result<T> {
        let (mut board, mut record, clock) = (Board::new(settings), Record::default(), clock::read());
        let mut editor = Editor::new(&mut board, &mut record, clock);
        editor.create();
        let result = change(&mut editor)?;
        if editor.summary().changed {
            clock::set_stamp(editor.finish());
            self.key.set(Stored::new(board));
            let events = Events::new(false, false, Some(event));
            record.set_events(events);
            let (_, replicator) = self.key.split();
            replicator.signal();
            replicator.send(Stored::COMMAND, record.bytes());
            self.note_change(events, clock.now);
        }
        Ok(result)
    }

    /// Brings the board up to date and runs `change`. Whatever changed is passed on, error or not.
    #[inline(always)]
    pub fn edit<T>(
        &mut self,
        event: impl Into<Option<Event>>,
        change: impl FnOnce(&mut Editor) -> Result<T>,
    ) -> Result<T> {
        let spare = SPARE.on(self.key.main());
        let (Some(stored), replicator) = self.key.split() else { return Err(NO_SUCH_KEY.into()) };
        let (record, clock) = (Record::reusing(spare.take()), clock::read());
        let mut outgoing = Outgoing { record, replicator, command: event.into(), sent: None, is_signalled: false };
        let (result, stamp, summary) = stored.change(
            #[inline(always)]
            |board| {
                let mut editor = Editor::new(board, &mut outgoing, clock);
                editor.catch_up();
                let (result, stamp) = (change(&mut editor), editor.finish());
                editor.alerts.iter().for_each(|alert| self.alerts.push(json::alert(editor.reading(), alert)));
                (result, stamp, *editor.summary())
            },
        );
        let buffer = outgoing.record.into_buffer();
        if let Some(events) = outgoing.sent {
            stored.pages.drop_below(summary.intact_rows);
            clock::set_stamp(stamp);
            stats::EXPIRED_MEMBERS.add_on_main(summary.expired);
            stats::FROZEN_VIEWS.add_on_main(summary.frozen);
            self.note_change(events, clock.now);
        }
        if buffer.capacity() <= SPARE_BYTES {
            spare.set(buffer);
        }
        result
    }

    #[inline(always)]
    fn note_change(&mut self, events: Events, now: i64) {
        stats::WRITES.add_on_main(1);
        self.events = events;
        if let Value::Ours(stored) = self.key.value() {
            stored.ticket.update(self.key.main(), stored.board(), now, || self.key.place());
        }
    }

    fn replay(&mut self, record: &[u8], is_loading: bool) -> Result<()> {
        let load = |board: Option<&mut Board>| {
            let mut loader = Loader::new(board);
            codec::replay(record, &mut loader).map(|read| (read, loader.finish()))
        };
        let outcome = match self.key.value_mut() {
            Some(stored) => {
                stored.pages.drop_below(0);
                stored.change(|board| load(Some(board)))
            }
            None => load(None),
        };
        let (((events, effects), created), now) = (outcome?, clock::now());
        created.into_iter().for_each(|board| self.key.set(Stored::new(board)));
        if let Some(stored) = self.key.value_mut() {
            stored.change(|board| {
                // No timer runs while loading, and a long AOF would pile up every job that it ever caused.
                if is_loading {
                    board.work_while_loading();
                }
                board.keep_up(effects);
            });
            clock::observe_stamp(stored.board().stamp(), now);
        }
        if events != Events::default() {
            self.key.split().1.signal();
        }
        self.key.replicate_verbatim();
        self.note_change(events, now);
        Ok(())
    }
}
