//! The counters of `INFO rank`.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::board::Status;
use crate::calendar::Period;
use crate::host::{Info, raw_replies_in_use};

pub(super) struct Counter(AtomicU64);

impl Counter {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub(super) fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    /// Cheaper than `add`, for a counter that only the main thread changes.
    #[inline(always)]
    pub(super) fn add_on_main(&self, amount: u64) {
        self.0.store(self.get() + amount, Relaxed);
    }

    #[inline(always)]
    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Returns the new value.
    pub(super) fn decrement(&self) -> u64 {
        self.0.fetch_sub(1, Relaxed) - 1
    }
}

pub(super) static BOARDS: Counter = Counter::new();
pub(super) static SCHEDULED: Counter = Counter::new();
pub(super) static WRITES: Counter = Counter::new();
pub(super) static EXPIRED_MEMBERS: Counter = Counter::new();
pub(super) static FROZEN_VIEWS: Counter = Counter::new();
pub(super) static PANICS: Counter = Counter::new();
pub(super) static REFUSED_RECORDS: Counter = Counter::new();

/// Increments and sets, single or fed, by their status.
static OUTCOMES: [Counter; Status::Applied as usize] = [const { Counter::new() }; _];
static MISSED: Counter = Counter::new();
static FEED_ERRORS: Counter = Counter::new();

#[inline(always)]
pub fn note_write(status: Status, missed: &[Period]) {
    if let Some(counter) = OUTCOMES.get(status as usize) {
        counter.add_on_main(1);
    }
    if status.is_written() && !missed.is_empty() {
        MISSED.add_on_main(1);
    }
}

pub fn note_feed_errors(errors: impl Into<u64>) {
    FEED_ERRORS.add_on_main(errors.into());
}

const BUCKET_MICROS: u64 = 50;
/// How many background slices took how long. The last bucket has no upper end.
static SLICES: [Counter; 400] = [const { Counter::new() }; 400];
static SLICE_MAX_MICROS: Counter = Counter::new();

pub(super) fn note_slice(took: Duration) {
    let micros = took.as_micros() as u64;
    SLICES[((micros / BUCKET_MICROS) as usize).min(SLICES.len() - 1)].add(1);
    SLICE_MAX_MICROS.0.fetch_max(micros, Relaxed);
}

pub fn reset_slices() {
    SLICES.iter().chain([&SLICE_MAX_MICROS]).for_each(|counter| counter.0.store(0, Relaxed));
}

/// The upper end of the bucket that holds the 99.9th percentile.
fn slice_p999_micros(slices: u64) -> u64 {
    let mut seen = 0;
    let bucket = SLICES[..SLICES.len() - 1].iter().position(|count| {
        seen += count.get();
        seen * 1_000 >= slices * 999
    });
    bucket.map_or(u64::MAX, |bucket| (bucket as u64 + 1) * BUCKET_MICROS).min(SLICE_MAX_MICROS.get())
}

pub(super) struct Section;

impl Info for Section {
    fn fields(mut add: impl FnMut(&CStr, u64)) {
        let slices = SLICES.iter().map(Counter::get).sum();
        add(c"boards", BOARDS.get());
        add(c"scheduled_boards", SCHEDULED.get());
        add(c"writes", WRITES.get());
        let outcomes = [c"writes_duplicate", c"writes_stale", c"writes_skipped", c"writes_rejected", c"writes_capped"];
        outcomes.into_iter().zip(&OUTCOMES).for_each(|(name, counter)| add(name, counter.get()));
        add(c"writes_missed", MISSED.get());
        add(c"feed_errors", FEED_ERRORS.get());
        add(c"expired_members", EXPIRED_MEMBERS.get());
        add(c"frozen_views", FROZEN_VIEWS.get());
        add(c"panics", PANICS.get());
        add(c"refused_records", REFUSED_RECORDS.get());
        add(c"fast_replies", raw_replies_in_use().into());
        add(c"slices", slices);
        add(c"slice_max_us", SLICE_MAX_MICROS.get());
        add(c"slice_p999_us", slice_p999_micros(slices));
    }
}
