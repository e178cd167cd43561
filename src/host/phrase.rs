//! The fixed words of a write's reply, kept as ready protocol.
//!
//! The server builds a bulk string in three appends, but passes on the reply of a call in one. So
//! each word is `ECHO`ed once, soon after the module loads.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleCallReply};

use super::{RedisModuleCtx, api};

#[derive(Clone, Copy)]
pub enum Phrase {
    Status,
    Rank,
    Previous,
    Score,
    Applied,
}

const TEXTS: [&str; 5] = ["status", "rank", "previous", "score", "applied"];
static READY: [AtomicPtr<RedisModuleCallReply>; 5] = [const { AtomicPtr::new(null_mut()) }; 5];

impl Phrase {
    #[inline(always)]
    pub(super) fn text(self) -> &'static str {
        TEXTS[self as usize]
    }

    /// Null where the server refused the call.
    #[inline(always)]
    pub(super) fn ready(self) -> *mut RedisModuleCallReply {
        READY[self as usize].load(Relaxed)
    }
}

/// The replies are never freed, so `ctx` must be a detached context that is not either.
pub(super) unsafe fn prepare(ctx: *mut RedisModuleCtx) {
    for (text, ready) in TEXTS.iter().zip(&READY) {
        unsafe {
            let reply = api!(RedisModule_Call(ctx, c"ECHO".as_ptr(), c"b".as_ptr(), text.as_ptr(), text.len()));
            if !reply.is_null() && api!(RedisModule_CallReplyType(reply)) as isize == raw::REDISMODULE_REPLY_STRING {
                ready.store(reply, Relaxed);
            }
        }
    }
}
