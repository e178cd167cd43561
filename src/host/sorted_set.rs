//! Reading a sorted set from the top down, through the server's own commands.

use std::cell::Cell;
use std::ffi::{CStr, c_longlong};

use redis_module::raw::{self, RedisModuleCallReply};

use super::ffi::api;
use super::keyspace::{Keyspace, Name};

pub struct SortedSet<'a> {
    keys: &'a Keyspace,
    name: Name<'a>,
    pub len: usize,
    failed: Cell<bool>,
}

impl<'a> SortedSet<'a> {
    pub fn new(keys: &'a Keyspace, name: Name<'a>, len: usize) -> Self {
        Self { keys, name, len, failed: Cell::new(false) }
    }

    /// Whether a call failed, as one does that the operator has renamed. Nothing read since means anything.
    pub fn has_failed(&self) -> bool {
        self.failed.get()
    }

    /// Takes over a reply. `None` for nil, and for a failure, which it notes.
    fn hold(&self, reply: *mut RedisModuleCallReply) -> Option<*mut RedisModuleCallReply> {
        let kind = self.keys.hold(reply);
        self.failed.set(self.failed.get() || kind == raw::REDISMODULE_REPLY_ERROR);
        (kind != raw::REDISMODULE_REPLY_ERROR && kind != raw::REDISMODULE_REPLY_NULL).then_some(reply)
    }

    fn call(&self, command: &CStr, argument: &[u8]) -> Option<*mut RedisModuleCallReply> {
        let (ctx, format) = (self.keys.raw, c"sb".as_ptr());
        self.hold(unsafe {
            api!(RedisModule_Call(ctx, command.as_ptr(), format, self.name.0, argument.as_ptr(), argument.len()))
        })
    }

    /// The bytes of a string within a held reply.
    fn text(&self, reply: *mut RedisModuleCallReply) -> &'a [u8] {
        let mut len = 0;
        if reply.is_null() {
            return &[];
        }
        unsafe {
            let start = api!(RedisModule_CallReplyStringPtr(reply, &mut len));
            if start.is_null() { &[] } else { std::slice::from_raw_parts(start.cast(), len) }
        }
    }

    fn score(&self, reply: *mut RedisModuleCallReply) -> f64 {
        str::from_utf8(self.text(reply)).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0)
    }

    /// The members with a score above `score`, or with `inclusive`, not below it.
    pub fn count_above(&self, score: f64, inclusive: bool) -> usize {
        let min = format!("{}{score:e}", if inclusive { "" } else { "(" });
        let (ctx, command, format) = (self.keys.raw, c"ZCOUNT".as_ptr(), c"sbc".as_ptr());
        let reply = self.hold(unsafe {
            api!(RedisModule_Call(ctx, command, format, self.name.0, min.as_ptr(), min.len(), c"+inf".as_ptr()))
        });
        reply.map_or(0, |reply| unsafe { api!(RedisModule_CallReplyInteger(reply)) } as usize)
    }

    /// The member's index and score.
    pub fn index_and_score(&self, member: &[u8]) -> Option<(usize, f64)> {
        let rank = self.call(c"ZREVRANK", member)?;
        let index = unsafe { api!(RedisModule_CallReplyInteger(rank)) } as usize;
        Some((index, self.score(self.call(c"ZSCORE", member)?)))
    }

    /// The members and scores of `count` rows from `index` on, which the set must have.
    pub fn range(&self, index: usize, count: usize) -> impl Iterator<Item = (&'a [u8], f64)> {
        let (first, last) = (index as c_longlong, (index + count) as c_longlong - 1);
        let (ctx, command, format) = (self.keys.raw, c"ZREVRANGE".as_ptr(), c"sllc".as_ptr());
        let reply =
            unsafe { api!(RedisModule_Call(ctx, command, format, self.name.0, first, last, c"WITHSCORES".as_ptr())) };
        self.hold(reply).into_iter().flat_map(move |reply| {
            let element = move |at: usize| unsafe { api!(RedisModule_CallReplyArrayElement(reply, at)) };
            (0..count).map(move |row| (self.text(element(2 * row)), self.score(element(2 * row + 1))))
        })
    }
}
