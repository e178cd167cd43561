//! One call from the server: a command, or a turn of the timer.

use std::cell::RefCell;
use std::ffi::c_int;
use std::ptr::null_mut;

use redis_module::raw::{self, RedisModuleCallReply, RedisModuleKey};

use super::protocol::Space;
use super::{
    RedisModuleCtx, RedisModuleString, Reply, Stored, Zset, api, bytes_of, clock, data_type, schedule, signal_on_close,
};
use crate::board::{Board, Error, Result};

/// What a key holds, for reading.
pub enum Value<'a> {
    Missing,
    Board(&'a Stored),
    Zset(Zset<'a>),
}

pub struct Context<'a> {
    pub(super) raw: *mut RedisModuleCtx,
    /// The command's name and arguments.
    pub(super) arguments: &'a [*mut RedisModuleString],
    pub reply: Reply<'a>,
    /// Replies to our own calls, whose bytes are in use until the command ends.
    pub(super) held: RefCell<Vec<*mut RedisModuleCallReply>>,
}

impl Drop for Context<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        for &reply in self.held.get_mut().iter() {
            unsafe { api!(RedisModule_FreeCallReply(reply)) }
        }
    }
}

/// An open key. A missing one opened for reading has no handle.
pub(super) struct Handle(pub(super) *mut RedisModuleKey);

impl Drop for Handle {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.0.is_null() {
            unsafe { api!(RedisModule_CloseKey(self.0)) }
        }
    }
}

impl Handle {
    /// Closes it as a key that has changed. `SignalModifiedKey` does the same, but Redis 8 looks the key
    /// up again for that.
    #[inline(always)]
    pub(super) fn close_changed(&mut self, ctx: *mut RedisModuleCtx) {
        signal_on_close(ctx, true);
        *self = Self(null_mut());
        signal_on_close(ctx, false);
    }

    /// The key's value, if it is a board.
    #[inline(always)]
    pub(super) fn stored(&self) -> Option<*mut Stored> {
        unsafe { data_type::value_of(self.0) }
    }

    /// For a key that holds no board: whether it holds a sorted set, rather than nothing.
    pub(super) fn is_zset(&self) -> Result<bool> {
        match unsafe { api!(RedisModule_KeyType(self.0)) } as isize {
            raw::REDISMODULE_KEYTYPE_EMPTY => Ok(false),
            raw::REDISMODULE_KEYTYPE_ZSET => Ok(true),
            _ => Err(Error("WRONGTYPE Operation against a key holding the wrong kind of value".into())),
        }
    }
}

/// A string of our own making.
pub(super) struct OwnedString(pub(super) *mut RedisModuleString);

impl OwnedString {
    pub(super) fn new(bytes: &[u8]) -> Self {
        Self(unsafe { api!(RedisModule_CreateString(null_mut(), bytes.as_ptr().cast(), bytes.len())) })
    }
}

impl Drop for OwnedString {
    fn drop(&mut self) {
        unsafe { api!(RedisModule_FreeString(null_mut(), self.0)) }
    }
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub(super) fn new(raw: *mut RedisModuleCtx, arguments: &'a [*mut RedisModuleString], space: &'a Space) -> Self {
        Self { raw, arguments, reply: Reply::new(raw, space), held: RefCell::default() }
    }

    /// Counting the command's name.
    #[inline(always)]
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    #[inline(always)]
    pub fn argument(&self, index: usize) -> Option<&'a [u8]> {
        self.arguments.get(index).map(|&argument| unsafe { bytes_of(argument) })
    }

    pub(super) fn has_flag(&self, flags: u32) -> bool {
        unsafe { api!(RedisModule_GetContextFlags(self.raw)) as u32 & flags != 0 }
    }

    pub fn is_out_of_memory(&self) -> bool {
        self.has_flag(raw::REDISMODULE_CTX_FLAGS_OOM)
    }

    pub(super) fn db(&self) -> c_int {
        unsafe { api!(RedisModule_GetSelectedDb(self.raw)) }
    }

    /// False if there is no such database.
    pub(super) fn select(&self, db: c_int) -> bool {
        unsafe { api!(RedisModule_SelectDb(self.raw, db)) == super::OK }
    }

    #[inline(always)]
    pub(super) fn open(&self, name: *mut RedisModuleString, mode: u32) -> Handle {
        Handle(unsafe { api!(RedisModule_OpenKey(self.raw, name, mode as c_int)) })
    }

    /// The value of the key that argument `index` names.
    #[inline(always)]
    pub fn read(&self, index: usize) -> Result<Value<'_>> {
        self.read_and(index, |_| None::<()>).map(|read| read.0)
    }

    /// As `read`. `begin` gets a board early, so that closing the key hides its first cache miss.
    #[inline(always)]
    pub fn read_and<'s, T>(
        &'s self,
        index: usize,
        begin: impl FnOnce(&'s Board) -> Option<T>,
    ) -> Result<(Value<'s>, Option<T>)> {
        let name = self.arguments[index];
        let handle = self.open(name, raw::REDISMODULE_READ);
        let Some(stored) = handle.stored() else {
            let value = if handle.is_zset()? { Value::Zset(Zset::new(self, name, &handle)) } else { Value::Missing };
            return Ok((value, None));
        };
        // SAFETY: a command that reads deletes no key that it has found, so the value outlives it.
        let stored = unsafe { &*stored };
        stored.usable()?;
        if stored.hint.get() == schedule::State::Lost {
            self.reschedule(stored, name, clock::now());
        }
        Ok((Value::Board(stored), begin(&stored.board)))
    }

    /// As `read`, for a command that a sorted set cannot answer.
    pub fn read_board(&self, index: usize) -> Result<Option<&Stored>> {
        match self.read(index)? {
            Value::Missing => Ok(None),
            Value::Board(stored) => Ok(Some(stored)),
            Value::Zset(_) => Err(Zset::refusal()),
        }
    }

    #[inline(always)]
    pub(super) fn reschedule(&self, stored: &Stored, name: *mut RedisModuleString, now: i64) {
        schedule::update(stored, now, || (self.db(), unsafe { bytes_of(name) }));
    }
}
