//! Whether anyone can receive the replication stream. If not, a write need not be encoded.
//!
//! The API does not tell, so this errs towards yes. Every new consumer, be it a replica or an AOF,
//! starts from a snapshot, and needs only what is written after that begins. So the answer turns to
//! yes at each fork, save, load or change of role, and back only once `INFO` shows a primary with no
//! AOF, no backlog, no replica and no child. In a cluster, where a slot migration can take the stream
//! too, it is always yes.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleEvent};

use super::{Context, OK, RedisModuleCtx, api};

static NOBODY: AtomicBool = AtomicBool::new(false);
/// Without the events, the answer could never safely be no.
static SUBSCRIBED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub(super) fn is_empty() -> bool {
    NOBODY.load(Relaxed)
}

unsafe extern "C" fn may_have_grown(
    _ctx: *mut RedisModuleCtx,
    _event: RedisModuleEvent,
    _subevent: u64,
    _data: *mut c_void,
) {
    NOBODY.store(false, Relaxed);
}

pub(super) unsafe fn subscribe(ctx: *mut RedisModuleCtx) {
    let events = [
        raw::REDISMODULE_EVENT_FORK_CHILD,
        raw::REDISMODULE_EVENT_PERSISTENCE,
        raw::REDISMODULE_EVENT_LOADING,
        raw::REDISMODULE_EVENT_REPLICATION_ROLE_CHANGED,
        raw::REDISMODULE_EVENT_REPLICA_CHANGE,
    ];
    let subscribe = |id| unsafe {
        api!(RedisModule_SubscribeToServerEvent(ctx, RedisModuleEvent { id, dataver: 1 }, Some(may_have_grown)))
    };
    SUBSCRIBED.store(events.into_iter().all(|id| subscribe(id) == OK), Relaxed);
}

/// Asks the server again.
pub(super) fn review(context: &Context) {
    let is_alone = SUBSCRIBED.load(Relaxed)
        && context.has_flag(raw::REDISMODULE_CTX_FLAGS_MASTER)
        && !context.has_flag(
            raw::REDISMODULE_CTX_FLAGS_AOF
                | raw::REDISMODULE_CTX_FLAGS_CLUSTER
                | raw::REDISMODULE_CTX_FLAGS_ACTIVE_CHILD,
        );
    NOBODY.store(is_alone && replication_is_idle(context), Relaxed);
}

fn replication_is_idle(context: &Context) -> bool {
    unsafe {
        let info = api!(RedisModule_GetServerInfo(context.raw, c"replication".as_ptr()));
        let is_zero = |field: &CStr| {
            let text = api!(RedisModule_ServerInfoGetFieldC(info, field.as_ptr()));
            !text.is_null() && CStr::from_ptr(text) == c"0"
        };
        let is_idle = is_zero(c"repl_backlog_active") && is_zero(c"connected_slaves");
        api!(RedisModule_FreeServerInfo(context.raw, info));
        is_idle
    }
}
