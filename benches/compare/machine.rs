//! Sharing the machine. Filling servers takes longer than measuring them, so two threads do that side
//! by side; but while one measures, the other stands still.

use std::cell::RefCell;
use std::sync::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::thread;

/// More would only raise the memory in use at once.
const THREADS: usize = 2;

static MACHINE: RwLock<()> = RwLock::new(());
/// Held while waiting for the machine, so that a thread which gives way cannot take it straight back.
static QUEUE: Mutex<()> = Mutex::new(());

thread_local! {
    /// Held by a thread that is setting something up.
    static SHARE: RefCell<Option<RwLockReadGuard<'static, ()>>> = const { RefCell::new(None) };
}

fn take_share() {
    let _first = QUEUE.lock();
    SHARE.set(Some(MACHINE.read().expect("another measurement has failed")));
}

/// What `work` makes of each task. They are begun in order, and may end in any.
pub fn share<T: Sync, U: Send>(tasks: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let (waiting, done) = (Mutex::new(tasks.iter()), Mutex::new(Vec::new()));
    let next = || waiting.lock().expect("the tasks").next();
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                while let Some(task) = next() {
                    take_share();
                    let outcome = work(task);
                    SHARE.take();
                    done.lock().expect("the outcomes").push(outcome);
                }
            });
        }
    });
    done.into_inner().expect("the outcomes")
}

/// Lets a measurement that waits go first. Long set-ups call it often, while their servers are idle.
pub fn give_way() {
    if SHARE.take().is_some() {
        take_share();
    }
}

/// No other thread works until this is dropped.
pub struct Alone(Option<RwLockWriteGuard<'static, ()>>);

pub fn alone() -> Alone {
    SHARE.take();
    let _first = QUEUE.lock();
    Alone(Some(MACHINE.write().expect("another measurement has failed")))
}

impl Drop for Alone {
    fn drop(&mut self) {
        self.0 = None;
        if !thread::panicking() {
            take_share();
        }
    }
}
