//! Background work: expiry, the calendar and reclaiming memory, in slices of about a millisecond.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use redis_module::raw::{self, RedisModuleEvent, RedisModuleKey, RedisModuleScanCursor, RedisModuleTimerID};

use super::context::OwnedString;
use super::schedule::{self, Hint, State, WHEN_WRITABLE};
use super::{
    Context, RedisModuleCtx, RedisModuleString, WriteKey, api, audience, bytes_of, carrier, clock, data_type, guarded,
    protocol, stats,
};
use crate::calendar::{DAY, MILLISECOND, SECOND};

const SLICE: Duration = Duration::from_millis(1);
/// The longest sleep, and so how soon a promotion or a step of the system's clock is noticed.
const IDLE: i64 = 100 * MILLISECOND;
/// How often to ask whether anyone receives the replication stream.
const REVIEW: Duration = Duration::from_millis(500);
const NO_TOUCH: u32 = raw::REDISMODULE_OPEN_KEY_NOTOUCH;

// Used on the main thread only.
thread_local! {
    /// For setting the timer from callbacks that get no context.
    static DETACHED: Cell<*mut RedisModuleCtx> = const { Cell::new(null_mut()) };
    /// The timer that is set, and for when.
    static ARMED: Cell<Option<(RedisModuleTimerID, i64)>> = const { Cell::new(None) };
    static LAST_SEEN: Cell<i64> = const { Cell::new(0) };
    static LAST_REVIEW: Cell<Option<Instant>> = const { Cell::new(None) };
    /// The search for missing boards: the database that it is in, and its cursor there.
    static SEARCH: Cell<Option<(c_int, *mut RedisModuleScanCursor)>> = const { Cell::new(None) };
}

pub(super) unsafe fn start(ctx: *mut RedisModuleCtx) {
    DETACHED.set(unsafe { api!(RedisModule_GetDetachedThreadSafeContext(ctx)) });
    wake_by(0, clock::now());
    let cron = RedisModuleEvent { id: raw::REDISMODULE_EVENT_CRON_LOOP, dataver: 1 };
    unsafe { api!(RedisModule_SubscribeToServerEvent(ctx, cron, Some(watch_clock))) };
}

/// Timers go by the system's clock, so after a step back ours would sleep for as long as the step.
unsafe extern "C" fn watch_clock(
    _ctx: *mut RedisModuleCtx,
    _event: RedisModuleEvent,
    _subevent: u64,
    _data: *mut c_void,
) {
    guarded(|| {
        let now = clock::now();
        if ARMED.get().is_some_and(|(_, wake)| wake > now + IDLE) {
            wake_by(now, now);
        }
    });
}

/// Makes sure that the timer fires by `wake`.
pub(super) fn wake_by(wake: i64, now: i64) {
    // The pause between slices is what lets clients in.
    let (ctx, wake) = (DETACHED.get(), wake.clamp(now + MILLISECOND, now + IDLE));
    match ARMED.get() {
        Some((_, armed)) if (now - IDLE..=wake).contains(&armed) => return,
        Some((id, _)) => _ = unsafe { api!(RedisModule_StopTimer(ctx, id, null_mut())) },
        None => {}
    }
    let milliseconds = (wake - now + MILLISECOND - 1) / MILLISECOND;
    ARMED.set(Some((unsafe { api!(RedisModule_CreateTimer(ctx, milliseconds, Some(fire), null_mut())) }, wake)));
}

unsafe extern "C" fn fire(ctx: *mut RedisModuleCtx, _data: *mut c_void) {
    ARMED.set(None);
    let next = guarded(|| {
        let space = protocol::space();
        let (context, started) = (Context::new(ctx, &[], &space), Instant::now());
        let slice = Slice::new(&context, Some(started + SLICE))?;
        // Not while loading the module, as a cluster node cannot run commands yet.
        unsafe { carrier::prepare(DETACHED.get()) };
        if LAST_REVIEW.get().is_none_or(|last| started - last >= REVIEW) {
            LAST_REVIEW.set(Some(started));
            audience::review(&context);
        }
        if slice.run() {
            stats::note_slice(started.elapsed());
        }
        let schedule = schedule::lock();
        if schedule.missing.is_empty() { schedule.next_wake(slice.may_write).map(|next| next.0) } else { Some(0) }
    });
    guarded(|| wake_by(next.flatten().unwrap_or(i64::MAX), clock::now()));
}

/// Does all the work that is due, however long that takes.
pub fn finish_work(context: &Context) {
    let db = context.db();
    if let Some(slice) = Slice::new(context, None) {
        while slice.run() {}
    }
    context.select(db);
    crate::index::drain();
    wake_by(0, clock::now());
}

struct Slice<'a> {
    context: &'a Context<'a>,
    now: i64,
    end: Option<Instant>,
    /// Only a primary decides, and it must send replicas nothing while clients are paused.
    may_write: bool,
}

impl<'a> Slice<'a> {
    /// `None` while the server is loading.
    fn new(context: &'a Context, end: Option<Instant>) -> Option<Self> {
        if context.has_flag(raw::REDISMODULE_CTX_FLAGS_LOADING | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING) {
            return None;
        }
        let now = clock::now();
        if LAST_SEEN.replace(now) - now > DAY {
            schedule::lock().wake_all();
        }
        let may_write = context.has_flag(raw::REDISMODULE_CTX_FLAGS_MASTER)
            && unsafe { api!(RedisModule_AvoidReplicaTraffic()) } == 0;
        Some(Self { context, now, end, may_write })
    }

    fn has_time(&self) -> bool {
        self.end.is_none_or(|end| Instant::now() < end)
    }

    /// Returns whether there was anything to do.
    fn run(&self) -> bool {
        let mut worked = false;
        while self.has_time() {
            let hint = schedule::lock().first_due(self.now, self.may_write);
            let Some(hint) = hint else { break };
            // First, so that a board which panics or is not found cannot hold up the others.
            schedule::lock().postpone(hint.board, self.now + SECOND);
            guarded(|| self.visit(&hint));
            worked = true;
        }
        self.search() || worked
    }

    /// Whether `db` has the hint's board under `name`. It leaves that database selected.
    fn holds(&self, db: c_int, name: &OwnedString, hint: &Hint) -> Option<bool> {
        let found = || self.context.open(name.0, raw::REDISMODULE_READ | NO_TOUCH).stored();
        self.context.select(db).then(|| found().is_some_and(|stored| stored.addr() == hint.board))
    }

    /// In a cluster, a key can be here while its slot is still, or already, another node's.
    fn owns(&self, name: &OwnedString) -> bool {
        if !self.context.has_flag(raw::REDISMODULE_CTX_FLAGS_CLUSTER) {
            return true;
        }
        unsafe {
            let reply = api!(RedisModule_Call(self.context.raw, c"EXISTS".as_ptr(), c"s".as_ptr(), name.0));
            let answered =
                !reply.is_null() && api!(RedisModule_CallReplyType(reply)) as isize == raw::REDISMODULE_REPLY_INTEGER;
            if !reply.is_null() {
                api!(RedisModule_FreeCallReply(reply));
            }
            answered
        }
    }

    fn visit(&self, hint: &Hint) {
        let name = OwnedString::new(&hint.key);
        // Trying the other databases follows MOVE and SWAPDB without a search.
        let mut databases =
            [hint.db].into_iter().chain(0..1_024).map_while(|db| Some((db, self.holds(db, &name, hint)?)));
        let Some((db, _)) = databases.find(|(_, found)| *found) else {
            let mut schedule = schedule::lock();
            if schedule.postpone(hint.board, self.now + 5 * SECOND) {
                schedule.missing.insert(hint.board);
            }
            return;
        };
        let key = WriteKey::new(self.context, name.0, NO_TOUCH);
        let is_due = key
            .stored()
            .is_some_and(|stored| !stored.broken && stored.board.due(self.now).is_some_and(|due| due <= self.now));
        drop(key);
        let may_decide = is_due && self.may_write && self.owns(&name);
        if may_decide {
            _ = WriteKey::new(self.context, name.0, NO_TOUCH).run(None, |editor| {
                editor.forget_old();
                while editor.expire_one() && self.has_time() {}
                Ok(())
            });
        }
        let mut key = WriteKey::new(self.context, name.0, NO_TOUCH);
        let Some(stored) = key.stored_mut() else { return };
        if std::mem::replace(&mut stored.broken, true) {
            return schedule::set(stored, None, db, &hint.key);
        }
        while stored.board.work() && self.has_time() {}
        stored.broken = false;
        let wake = match schedule::next_visit(stored, self.now) {
            next if stored.board.is_busy() || !is_due || may_decide => next,
            Some(_) if self.may_write => Some(self.now + 2 * IDLE),
            due => due.map(|_| WHEN_WRITABLE),
        };
        // Behind the others that are due, so that one busy board does not starve them.
        schedule::set(stored, wake.map(|wake| wake.max(self.now)), db, &hint.key);
    }

    /// Goes on scanning the keyspace while any board is missing. Returns whether it did anything.
    fn search(&self) -> bool {
        unsafe extern "C" fn inspect(
            ctx: *mut RedisModuleCtx,
            name: *mut RedisModuleString,
            key: *mut RedisModuleKey,
            _: *mut c_void,
        ) {
            guarded(|| unsafe {
                let stored = &*data_type::value_of(key)?;
                let is_lost =
                    stored.hint.get() == State::Lost || schedule::lock().missing.contains(&schedule::address(stored));
                is_lost.then(|| schedule::set(stored, Some(0), api!(RedisModule_GetSelectedDb(ctx)), bytes_of(name)))
            });
        }

        let mut worked = false;
        while self.has_time() && (SEARCH.get().is_some() || !schedule::lock().missing.is_empty()) {
            let (db, cursor) = SEARCH.take().unwrap_or_else(|| (0, unsafe { api!(RedisModule_ScanCursorCreate()) }));
            if schedule::lock().missing.is_empty() || !self.context.select(db) {
                // Any still missing moved behind the cursor, and ask again when they next wake.
                schedule::lock().missing.clear();
                unsafe { api!(RedisModule_ScanCursorDestroy(cursor)) };
            } else if (0..16)
                .all(|_| unsafe { api!(RedisModule_Scan(self.context.raw, cursor, Some(inspect), null_mut())) } != 0)
            {
                SEARCH.set(Some((db, cursor)));
            } else {
                unsafe { api!(RedisModule_ScanCursorRestart(cursor)) };
                SEARCH.set(Some((db + 1, cursor)));
            }
            worked = true;
        }
        worked
    }
}
