//! Sending a reply.

use std::cell::Cell;
use std::ffi::c_long;

use super::{Phrase, RedisModuleCtx, api, c_string};
use crate::board::Error;

pub struct Reply {
    ctx: *mut RedisModuleCtx,
    /// How many values the client still expects.
    owed: Cell<usize>,
}

impl Reply {
    #[inline(always)]
    pub(super) fn new(ctx: *mut RedisModuleCtx) -> Self {
        Self { ctx, owed: Cell::new(1) }
    }

    /// Notes one value, which has `children` still to come.
    #[inline(always)]
    fn sent(&self, children: usize) {
        self.owed.set((self.owed.get() + children).wrapping_sub(1));
    }

    #[inline(always)]
    pub fn array(&self, len: usize) {
        self.sent(len);
        unsafe { api!(RedisModule_ReplyWithArray(self.ctx, len as c_long)) };
    }

    /// In RESP2, a flat array of names and values.
    #[inline(always)]
    pub fn map(&self, pairs: usize) {
        self.sent(2 * pairs);
        unsafe { api!(RedisModule_ReplyWithMap(self.ctx, pairs as c_long)) };
    }

    #[inline(always)]
    pub fn bulk(&self, bytes: impl AsRef<[u8]>) {
        let bytes = bytes.as_ref();
        self.sent(0);
        unsafe { api!(RedisModule_ReplyWithStringBuffer(self.ctx, bytes.as_ptr().cast(), bytes.len())) };
    }

    #[inline(always)]
    pub fn integer(&self, value: impl TryInto<i64>) {
        self.sent(0);
        unsafe { api!(RedisModule_ReplyWithLongLong(self.ctx, value.try_into().unwrap_or(i64::MAX))) };
    }

    #[inline(always)]
    pub fn nil(&self) {
        self.sent(0);
        unsafe { api!(RedisModule_ReplyWithNull(self.ctx)) };
    }

    pub fn ok(&self) {
        self.sent(0);
        unsafe { api!(RedisModule_ReplyWithSimpleString(self.ctx, c"OK".as_ptr())) };
    }

    pub fn bulks(&self, items: &[impl AsRef<[u8]>]) {
        self.array(items.len());
        items.iter().for_each(|item| self.bulk(item));
    }

    pub fn bulk_or_nil(&self, bytes: Option<impl AsRef<[u8]>>) {
        bytes.map_or_else(|| self.nil(), |bytes| self.bulk(bytes));
    }

    #[inline(always)]
    pub fn integer_or_nil(&self, value: Option<usize>) {
        value.map_or_else(|| self.nil(), |value| self.integer(value));
    }

    /// As `name`, but quicker.
    #[inline(always)]
    pub fn phrase(&self, phrase: Phrase) -> &Self {
        if phrase.ready().is_null() {
            return self.name(phrase.text());
        }
        self.sent(0);
        unsafe { api!(RedisModule_ReplyWithCallReply(self.ctx, phrase.ready())) };
        self
    }

    /// Sends a name of a map, and is then ready for its value.
    #[inline(always)]
    pub fn name(&self, name: &str) -> &Self {
        self.bulk(name);
        self
    }

    /// Sends the error in place of every value still owed. A reply that had begun must be made
    /// whole, or the client would take later replies for its rest.
    #[cold]
    pub(super) fn fail(&self, error: &Error) {
        let text = c_string(&error.0);
        for _ in 0..self.owed.replace(0) {
            unsafe { api!(RedisModule_ReplyWithError(self.ctx, text.as_ptr())) };
        }
    }
}
