//! The module's clock, in microseconds since the Unix epoch.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use redis_module::raw;

use crate::board::Clock;
use crate::calendar::{HOUR, SECOND};

/// The start of the year 9000, which leaves room for the longest duration.
pub const LATEST: i64 = 221_845_392_000 * SECOND;

/// How far `RANK.DEBUG CLOCK` has moved it from the system's.
static OFFSET: AtomicI64 = AtomicI64::new(0);
/// The last tie time given out on any board.
static STAMP: AtomicI64 = AtomicI64::new(0);

#[inline]
fn system() -> i64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    (since.as_secs() as i64).saturating_mul(SECOND) + i64::from(since.subsec_micros())
}

/// The system's time when the server began the command, or the transaction or script that it is in.
/// Redis 7.0 does not tell.
#[inline(always)]
fn began() -> i64 {
    unsafe { raw::RedisModule_CachedMicroseconds.map_or_else(system, |cached| cached()) }
}

#[inline(always)]
fn with_offset(system: i64) -> i64 {
    system.saturating_add(OFFSET.load(Relaxed)).clamp(0, LATEST)
}

#[inline]
pub fn now() -> i64 {
    with_offset(system())
}

pub fn set(time: i64) {
    OFFSET.store(time - system().min(began()), Relaxed);
}

#[inline]
pub(super) fn read() -> Clock {
    Clock { now: now(), stamp: STAMP.load(Relaxed) }
}

/// As `read` and cheaper, but only for a tie time: it may lie before a time that a read has gone by.
#[inline(always)]
pub fn read_roughly() -> Clock {
    Clock { now: with_offset(began()), stamp: STAMP.load(Relaxed) }
}

#[inline]
pub(super) fn set_stamp(stamp: i64) {
    STAMP.store(stamp, Relaxed);
}

/// Follows the tie times of a loaded or replicated board, so that later ones here come after them.
pub(super) fn observe_stamp(stamp: i64, now: i64) {
    if stamp - now <= HOUR {
        STAMP.fetch_max(stamp, Relaxed);
    }
}
