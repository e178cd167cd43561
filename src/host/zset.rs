//! Reading a plain sorted set as a ranking, through the server's own commands.

use std::cell::Cell;
use std::ffi::{CStr, c_longlong};

use lazy_static::lazy_static;
use redis_module::raw::{self, RedisModuleCallReply};

use super::context::Handle;
use super::{Context, RedisModuleString, api};
use crate::board::{Error, Result, fail};
use crate::index::{Id, Key};
use crate::merge::{Place, Ranked};
use crate::score::{Field, Kind, Schema, TieBreak};

lazy_static! {
    static ref SCHEMA: Schema =
        Schema::new(vec![Field::new(b"score", Kind::Float)], TieBreak::Member).expect("a valid schema");
}

pub struct Zset<'a> {
    context: &'a Context<'a>,
    name: *mut RedisModuleString,
    len: usize,
    /// A call failed, as one does that the operator has renamed. Nothing read since means anything.
    failed: Cell<bool>,
}

impl<'a> Zset<'a> {
    pub(super) fn new(context: &'a Context, name: *mut RedisModuleString, handle: &Handle) -> Self {
        Self { context, name, len: unsafe { api!(RedisModule_ValueLength(handle.0)) }, failed: Cell::new(false) }
    }

    pub fn schema() -> &'static Schema {
        &SCHEMA
    }

    pub(super) fn refusal() -> Error {
        Error(
            "WRONGTYPE the key is a sorted set, and this command needs a board; rankctl import --zset converts one"
                .into(),
        )
    }

    pub fn succeeded(&self) -> Result<()> {
        if self.failed.get() {
            fail!("the server refused ZREVRANGE, ZREVRANK, ZSCORE or ZCOUNT, which reading a sorted set needs");
        }
        Ok(())
    }

    /// Takes over a reply. `None` for nil, and for a failure, which it notes.
    fn hold(&self, reply: *mut RedisModuleCallReply) -> Option<*mut RedisModuleCallReply> {
        let kind = if reply.is_null() {
            raw::REDISMODULE_REPLY_ERROR
        } else {
            self.context.held.borrow_mut().push(reply);
            unsafe { api!(RedisModule_CallReplyType(reply)) as isize }
        };
        self.failed.set(self.failed.get() || kind == raw::REDISMODULE_REPLY_ERROR);
        (kind != raw::REDISMODULE_REPLY_ERROR && kind != raw::REDISMODULE_REPLY_NULL).then_some(reply)
    }

    fn call(&self, command: &CStr, argument: &[u8]) -> Option<*mut RedisModuleCallReply> {
        let (ctx, format) = (self.context.raw, c"sb".as_ptr());
        self.hold(unsafe {
            api!(RedisModule_Call(ctx, command.as_ptr(), format, self.name, argument.as_ptr(), argument.len()))
        })
    }

    /// The members with a score above `score`, or with `inclusive`, not below it.
    fn count_above(&self, score: f64, inclusive: bool) -> usize {
        let min = format!("{}{score:e}", if inclusive { "" } else { "(" });
        let (ctx, command, format) = (self.context.raw, c"ZCOUNT".as_ptr(), c"sbc".as_ptr());
        let reply = self.hold(unsafe {
            api!(RedisModule_Call(ctx, command, format, self.name, min.as_ptr(), min.len(), c"+inf".as_ptr()))
        });
        reply.map_or(0, |reply| unsafe { api!(RedisModule_CallReplyInteger(reply)) } as usize)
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

    fn key(&self, score: *mut RedisModuleCallReply) -> Key {
        let score = std::str::from_utf8(self.text(score)).ok().and_then(|text| text.parse().ok());
        SCHEMA.key(&[Kind::float_value(score.unwrap_or(0.0))], 0).expect("no total to overflow")
    }
}

impl<'a> Ranked<'a> for Zset<'a> {
    fn len(&self) -> usize {
        self.len
    }

    fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)> {
        let rank = self.call(c"ZREVRANK", member)?;
        let index = unsafe { api!(RedisModule_CallReplyInteger(rank)) } as usize;
        Some((0, index, self.key(self.call(c"ZSCORE", member)?)))
    }

    fn read(&self, index: usize, words: &mut [u64], members: &mut [&'a [u8]]) {
        let (first, last) = (index as c_longlong, (index + members.len()) as c_longlong - 1);
        let (ctx, command, format) = (self.context.raw, c"ZREVRANGE".as_ptr(), c"sllc".as_ptr());
        let reply =
            unsafe { api!(RedisModule_Call(ctx, command, format, self.name, first, last, c"WITHSCORES".as_ptr())) };
        let Some(reply) = self.hold(reply) else { return };
        let element = |at: usize| unsafe { api!(RedisModule_CallReplyArrayElement(reply, at)) };
        for (row, member) in members.iter_mut().enumerate() {
            *member = self.text(element(2 * row));
            words[2 * row + 1] = self.key(element(2 * row + 1))[0];
        }
    }

    fn count_before(&self, words: &[u64], place: Place) -> usize {
        let score = f64::from_bits(SCHEMA.term(0, words[0]).1 as u64);
        // Negative zero stands for "just below zero" here, but is zero to the server.
        let is_below_zero = score == 0.0 && score.is_sign_negative();
        let Place::Member(member) = place else {
            return self.count_above(score, matches!(place, Place::Last) || is_below_zero);
        };
        let (mut from, mut to) = (self.count_above(score, false), self.count_above(score, true));
        while from < to {
            let (middle, mut found) = (from.midpoint(to), [&[][..]]);
            self.read(middle, &mut [0; 2], &mut found);
            if found[0] > member { from = middle + 1 } else { to = middle }
        }
        from
    }

    fn scores_before(&self, _score: &[u64]) -> usize {
        unreachable!("dense ranks are refused on a sorted set")
    }
}
