//! Changing a key, and telling replicas, the AOF and subscribers.

use std::ptr::NonNull;
use std::sync::Arc;

use redis_module::raw;

use super::context::{Handle, OwnedString};
use super::{Context, RedisModuleString, Stored, Zset, api, audience, bytes_of, clock, data_type, stats, warn};
use crate::board::{Board, Editor, Journal, Placed, Quoted, Result, Settings, Shift, fail};
use crate::codec::{Event, Events, Loader, Record, RecordReader, json};

/// The command that carries records to replicas and the AOF.
pub(super) const APPLY: &std::ffi::CStr = c"RANK.APPLY";

pub const NO_SUCH_KEY: &str = "no such key; RANK.CREATE makes a board";

/// A key that is open for writing, and holds a board or nothing.
pub struct WriteKey<'a> {
    context: &'a Context<'a>,
    name: *mut RedisModuleString,
    handle: Handle,
    stored: Option<NonNull<Stored>>,
}

impl Context<'_> {
    /// Opens the key that the first argument names.
    #[inline(always)]
    pub fn write(&self) -> Result<WriteKey<'_>> {
        self.write_at(1)
    }

    #[inline(always)]
    pub fn write_at(&self, index: usize) -> Result<WriteKey<'_>> {
        let key = WriteKey::new(self, self.arguments[index], 0);
        match key.stored() {
            Some(stored) => stored.usable()?,
            None if key.handle.is_zset()? => return Err(Zset::refusal()),
            None => {}
        }
        Ok(key)
    }

    /// Applies a record from the primary or the AOF to the key that the first argument names.
    pub fn replay(&self, record: &[u8]) -> Result<()> {
        let is_loading = self.has_flag(raw::REDISMODULE_CTX_FLAGS_LOADING);
        if !is_loading && !self.has_flag(raw::REDISMODULE_CTX_FLAGS_REPLICATED) {
            fail!("RANK.APPLY is only for replication and the AOF");
        }
        let outcome = self.write().and_then(|mut key| key.replay(record, is_loading));
        if let Err(error) = &outcome {
            stats::REFUSED_RECORDS.add(1);
            warn(format_args!(
                "a change to {} was refused: {}",
                Quoted(unsafe { bytes_of(self.arguments[1]) }),
                error.0
            ));
            // The server would skip the record, and its next rewrite would lose the board for good.
            // It stops in the same way at an AOF command that it does not know.
            if is_loading && RecordReader::is_newer(record) {
                std::process::exit(1);
            }
        }
        outcome
    }
}

impl<'a> WriteKey<'a> {
    #[inline(always)]
    pub(super) fn new(context: &'a Context, name: *mut RedisModuleString, flags: u32) -> Self {
        let handle = context.open(name, raw::REDISMODULE_READ | raw::REDISMODULE_WRITE | flags);
        Self { context, name, stored: handle.stored().and_then(NonNull::new), handle }
    }

    #[inline(always)]
    pub fn stored(&self) -> Option<&Stored> {
        self.stored.map(|stored| unsafe { stored.as_ref() })
    }

    #[inline(always)]
    pub(super) fn stored_mut(&mut self) -> Option<&mut Stored> {
        self.stored.map(|mut stored| unsafe { stored.as_mut() })
    }

    /// `None` for a missing key.
    #[inline(always)]
    pub fn settings(&self) -> Option<&Arc<Settings>> {
        self.stored().map(|stored| stored.board.settings())
    }

    fn install(&mut self, board: Board) {
        self.stored = Some(unsafe { data_type::set_value(self.handle.0, Stored::new(board)) });
    }

    /// Makes the missing key a board, if `change` succeeds and leaves the editor `changed`.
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
        if editor.changed {
            clock::set_stamp(editor.finish());
            self.install(board);
            self.announce(&mut record, Events::new(false, false, Some(event)), clock.now);
        }
        Ok(result)
    }

    /// Brings the board up to date and runs `change`. Whatever changed is passed on, error or not.
    #[inline]
    pub fn edit<T>(&mut self, event: Event, change: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
        self.run(Some(event), change)
    }

    #[inline]
    pub(super) fn run<T>(&mut self, event: Option<Event>, change: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
        let stored = self.stored_mut().ok_or(NO_SUCH_KEY)?;
        let (mut record, clock) = (Record::new(event.is_none() || !audience::is_empty()), clock::read());
        stored.broken = true;
        let mut editor = Editor::new(&mut stored.board, &mut record, clock);
        editor.catch_up();
        let turned = std::mem::take(&mut editor.changed);
        let result = change(&mut editor);
        let stamp = editor.finish();
        let Editor { committed, changed, intact_rows, alerts, expired, frozen, .. } = editor;
        stored.broken = false;
        if !committed {
            return result;
        }
        stored.drop_pages_below(intact_rows);
        clock::set_stamp(stamp);
        stats::EXPIRED_MEMBERS.add_on_main(expired);
        stats::FROZEN_VIEWS.add_on_main(frozen);
        let mut messages = Vec::new();
        alerts.iter().for_each(|alert| messages.push(json::alert(&stored.board.settings().schema, alert)));
        self.announce(&mut record, Events::new(turned, expired > 0, event.filter(|_| changed)), clock.now);
        if !messages.is_empty() {
            self.publish(&messages);
        }
        result
    }

    /// Carries out what was planned for `member` on this key's board, and passes it on. The reply comes in two
    /// parts, so that `begin` can hide a cache miss.
    #[inline(always)]
    pub fn shift(&mut self, event: Event, member: &[u8], shift: Shift, begin: &dyn Fn(), end: impl FnOnce(Placed)) {
        let stored = self.stored_mut().expect("the board that planned it");
        stored.broken = true;
        let placed = stored.board.shift(shift, begin);
        stored.broken = false;
        stored.drop_pages_below(placed.intact_rows());
        clock::set_stamp(shift.stamp);
        let events = Events::new(false, false, Some(event));
        if audience::is_empty() {
            self.count_change();
        } else {
            self.replicate_shift(member, shift, events);
        }
        end(placed);
        // Redis 7.0 would put a notification for this very client into the middle of the reply.
        self.context.reply.flush();
        self.notify(events, shift.now);
    }

    #[inline(never)]
    fn replicate_shift(&self, member: &[u8], shift: Shift, events: Events) {
        let mut record = Record::default();
        shift.record(member, &mut record);
        self.replicate(&mut record, events);
    }

    fn publish(&self, messages: &[Vec<u8>]) {
        let channel = OwnedString::new(&[&b"rank:"[..], unsafe { bytes_of(self.name) }].concat());
        for message in messages.iter().map(|message| OwnedString::new(message)) {
            unsafe { api!(RedisModule_PublishMessage(self.context.raw, channel.0, message.0)) };
        }
    }

    #[inline]
    fn announce(&mut self, record: &mut Record, events: Events, now: i64) {
        if record.is_read() {
            self.replicate(record, events);
        } else {
            self.count_change();
        }
        self.notify(events, now);
    }

    #[inline(always)]
    fn replicate(&self, record: &mut Record, events: Events) {
        record.set_events(events);
        let (ctx, bytes) = (self.context.raw, record.bytes());
        unsafe {
            api!(RedisModule_Replicate(ctx, APPLY.as_ptr(), c"sb".as_ptr(), self.name, bytes.as_ptr(), bytes.len()))
        };
    }

    /// Where there is no audience. It reaches nobody, but counts towards the next save.
    #[inline(always)]
    fn count_change(&self) {
        unsafe { api!(RedisModule_ReplicateVerbatim(self.context.raw)) };
    }

    /// Other modules hear the events and may do anything to the key, so the board is let go first.
    #[inline(always)]
    fn notify(&mut self, events: Events, now: i64) {
        stats::WRITES.add_on_main(1);
        if let Some(stored) = self.stored() {
            self.context.reschedule(stored, self.name, now);
        }
        self.stored = None;
        if events != Events::default() {
            self.handle.close_changed(self.context.raw);
        }
        events.for_each_name(|event| {
            unsafe {
                api!(RedisModule_NotifyKeyspaceEvent(
                    self.context.raw,
                    raw::REDISMODULE_NOTIFY_MODULE,
                    event.as_ptr(),
                    self.name
                ))
            };
        });
    }

    fn replay(&mut self, record: &[u8], is_loading: bool) -> Result<()> {
        let (reader, now) = (RecordReader::new(record)?, clock::now());
        let events = reader.events;
        let mut loader = Loader::new(self.stored_mut().map(|stored| {
            stored.broken = true;
            &mut stored.board
        }));
        let outcome = loader.apply(reader);
        let effects = loader.effects;
        if let Some(board) = loader.created.filter(|_| outcome.is_ok()) {
            self.install(board);
        }
        if let Some(stored) = self.stored_mut() {
            if is_loading {
                // No timer runs now, and a long AOF would pile up every chore that it ever caused.
                while stored.board.work() {}
            }
            stored.board.keep_up(effects);
            stored.broken = false;
            stored.drop_pages_below(0);
            clock::observe_stamp(stored.board.stamp(), now);
        }
        outcome?;
        unsafe { api!(RedisModule_ReplicateVerbatim(self.context.raw)) };
        self.notify(events, now);
        Ok(())
    }
}
