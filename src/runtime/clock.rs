//! The module's clock, in microseconds since the Unix epoch.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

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

#[inline]
pub fn now() -> i64 {
    system().saturating_add(OFFSET.load(Relaxed)).clamp(0, LATEST)
}

pub fn set(time: i64) {
    OFFSET.store(time - system(), Relaxed);
}

#[inline]
pub(super) fn read() -> Clock {
    Clock { now: now(), stamp: STAMP.load(Relaxed) }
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
