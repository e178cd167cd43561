//! Freeing large values without making the server wait.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use lazy_static::lazy_static;

/// Fewer rows than this are freed faster than they could be handed over.
const FEW_ROWS: usize = 256;
/// Enough for one change to drop years of hourly views. Past it, whoever discards a value frees it.
const MAX_WAITING: usize = 1 << 15;

/// A thread that drops what it is sent.
struct Bin {
    sender: Sender<Box<dyn Send>>,
    /// Each value that waits has a clone, so this counts them.
    waiting: Arc<()>,
}

impl Bin {
    fn new() -> Self {
        let (sender, receiver) = channel::<Box<dyn Send>>();
        // Without the thread the receiver is gone, and `send` hands each value back to be dropped.
        _ = std::thread::Builder::new().name("rank-reclaim".into()).spawn(|| receiver.into_iter().for_each(drop));
        Self { sender, waiting: Arc::default() }
    }

    fn put(&self, value: impl Send + 'static) {
        if Arc::strong_count(&self.waiting) <= MAX_WAITING {
            _ = self.sender.send(Box::new((value, self.waiting.clone())));
        }
    }
}

lazy_static! {
    static ref BIN: Bin = Bin::new();
}

thread_local! {
    static IN_PLACE: Cell<bool> = const { Cell::new(false) };
}

/// Drops a value of about `rows` rows.
pub fn discard(rows: usize, value: impl Send + 'static) {
    if rows > FEW_ROWS && !IN_PLACE.get() {
        BIN.put(value);
    }
}

/// Runs `work` with nothing handed over, as it must be in a forked child, which has no second thread.
pub fn freeing_in_place(work: impl FnOnce()) {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IN_PLACE.set(self.0);
        }
    }
    let _restore = Restore(IN_PLACE.replace(true));
    work();
}

/// Waits until all that was discarded has been freed.
pub fn drain() {
    let (sender, receiver) = channel::<()>();
    _ = BIN.sender.send(Box::new(sender));
    _ = receiver.recv();
}

#[cfg(test)]
mod tests {
    use std::thread::{self, ThreadId};

    use super::*;

    struct Witness(Sender<ThreadId>);

    impl Drop for Witness {
        fn drop(&mut self) {
            self.0.send(thread::current().id()).unwrap();
        }
    }

    #[test]
    fn only_large_values_go_to_the_other_thread_and_none_while_freeing_in_place() {
        let (sender, dropped_on) = channel();
        let is_dropped_here = |rows| {
            discard(rows, Witness(sender.clone()));
            dropped_on.recv().unwrap() == thread::current().id()
        };
        freeing_in_place(|| assert!(is_dropped_here(usize::MAX)));
        assert_eq!([FEW_ROWS, FEW_ROWS + 1].map(is_dropped_here), [true, false]);
    }

    #[test]
    fn a_thread_that_is_held_up_is_given_only_so_much() {
        struct Block(std::sync::mpsc::Receiver<()>);

        impl Drop for Block {
            fn drop(&mut self) {
                _ = self.0.recv();
            }
        }
        let (bin, (_unblock, blocked), value) = (Bin::new(), channel(), Arc::new(()));
        bin.put(Block(blocked));
        (0..2 * MAX_WAITING).for_each(|_| bin.put(value.clone()));
        assert_eq!(Arc::strong_count(&value), MAX_WAITING);
    }
}
