//! Freeing large values without making the server wait.

use std::cell::Cell;
use std::sync::mpsc::{Sender, channel};

use lazy_static::lazy_static;

/// Fewer rows than this are freed faster than they could be handed over.
const FEW_ROWS: usize = 256;

lazy_static! {
    static ref BIN: Sender<Box<dyn Send>> = {
        let (sender, receiver) = channel::<Box<dyn Send>>();
        // Without the thread the receiver is gone, and `send` hands each value back to be dropped.
        _ = std::thread::Builder::new().name("rank-reclaim".into()).spawn(|| receiver.into_iter().for_each(drop));
        sender
    };
}

thread_local! {
    static IN_PLACE: Cell<bool> = const { Cell::new(false) };
}

/// Drops a value of about `rows` rows.
pub fn discard(rows: usize, value: impl Send + 'static) {
    if rows > FEW_ROWS && !IN_PLACE.get() {
        _ = BIN.send(Box::new(value));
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
    discard(usize::MAX, sender);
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
}
