//! Clearing a job's temporary things off the server, when it ends or is interrupted.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::{Call, Client};

/// How long an interrupted job may take to clear up.
const GRACE: Duration = Duration::from_secs(2);

/// Makes some calls when it is dropped, or on `SIGINT` or `SIGTERM`.
pub struct Cleanup(usize);

impl Cleanup {
    pub fn new(client: &Client, calls: Vec<Call>) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        // One short try: whatever a job leaves expires anyway.
        live().push(Live { number, client: client.clone().default_retry(Duration::ZERO), calls });
        Self(number)
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        live().extract_if(.., |live| live.number == self.0).for_each(Live::release);
    }
}

/// Runs what makes a temporary thing, so that it cannot come after a signal's cleanup.
pub fn before_any_signal<T>(make: impl FnOnce() -> T) -> T {
    let _live = live();
    make()
}

struct Live {
    number: usize,
    client: Client,
    calls: Vec<Call>,
}

impl Live {
    fn release(self) {
        self.client.pipeline(&self.calls);
    }
}

/// The cleanups that are still to come. Signals are caught from the first use on.
fn live() -> MutexGuard<'static, Vec<Live>> {
    static LIVE: Mutex<Vec<Live>> = Mutex::new(Vec::new());
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
            thread::spawn(move || signals.forever().for_each(release_and_end));
        }
    });
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn release_and_end(signal: i32) {
    thread::spawn(move || {
        thread::sleep(GRACE);
        emulate_default_handler(signal)
    });
    // The lock is kept to the end, so the job stops at its `Cleanup` and reports nothing as missing.
    let mut live = live();
    live.drain(..).for_each(Live::release);
    emulate_default_handler(signal).ok();
}
