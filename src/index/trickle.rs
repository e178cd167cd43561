//! Runs of cache lines that wait to be fetched, a few at a time.
//!
//! Only about two dozen lines can be on their way at once. Some processors wait when there are more, and others
//! drop the prefetch, so a write with several leaves cannot ask for them in one go. They queue here, and the
//! steps of a write each [`release`] some. The addresses are only ever prefetched, never read, so one that is
//! out of date, or that two threads have mixed up, costs a wasted fetch and no more.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::prefetch::{LINE_BYTES, Need};

const ROOM: usize = 128;
const RELEASED_LINES: usize = 18;

/// Each run's first line and its end. The lowest bit of that is set for [`Need::Now`].
static RUNS: [[AtomicUsize; 2]; ROOM] = [const { [const { AtomicUsize::new(0) }; 2] }; _];
/// How many have been added, and how many of those are done with.
static ADDED: AtomicUsize = AtomicUsize::new(0);
static DONE: AtomicUsize = AtomicUsize::new(0);

/// Queues the lines between those of each range's ends, as far as there is room.
#[inline(always)]
pub(super) fn add(runs: impl Iterator<Item = Range<usize>>, need: Need) {
    let mut added = ADDED.load(Relaxed);
    for run in runs.take(ROOM.saturating_sub(added.wrapping_sub(DONE.load(Relaxed)))) {
        let [start, end] = &RUNS[added % ROOM];
        start.store((run.start | (LINE_BYTES - 1)) + 1, Relaxed);
        end.store(run.end & !(LINE_BYTES - 1) | usize::from(need == Need::Now), Relaxed);
        added = added.wrapping_add(1);
    }
    ADDED.store(added, Relaxed);
}

/// Gives up all but the latest runs, as the others would come too late.
#[inline(always)]
pub fn keep(latest: usize) {
    let added = ADDED.load(Relaxed);
    DONE.store(added.wrapping_sub(added.wrapping_sub(DONE.load(Relaxed)).min(latest)), Relaxed);
}

/// Starts fetching the next few lines. Calls should be about the time of a cache miss apart.
#[inline(always)]
pub fn release() {
    if DONE.load(Relaxed) != ADDED.load(Relaxed) {
        release_some();
    }
}

#[inline(never)]
fn release_some() {
    let (mut done, added, mut budget) = (DONE.load(Relaxed), ADDED.load(Relaxed), RELEASED_LINES * LINE_BYTES);
    loop {
        let [start, end] = &RUNS[done % ROOM];
        let (from, end) = (start.load(Relaxed), end.load(Relaxed));
        let bytes = (end & !1).saturating_sub(from);
        let [at, stop] = [from, from + bytes.min(budget)].map(std::ptr::without_provenance);
        match end & 1 {
            0 => Need::Soon.fetch_lines(at, stop),
            _ => Need::Now.fetch_lines(at, stop),
        }
        if bytes > budget {
            start.store(from + budget, Relaxed);
            break;
        }
        (done, budget) = (done.wrapping_add(1), (budget - bytes).saturating_sub(LINE_BYTES));
        if done == added || budget < 4 * LINE_BYTES {
            break;
        }
    }
    DONE.store(done, Relaxed);
}
