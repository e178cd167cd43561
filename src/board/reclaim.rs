//! Freeing large values without making the server wait.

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

/// Drops a value of about `rows` rows. Not for a forked child, which has no second thread.
pub(super) fn discard(rows: usize, value: impl Send + 'static) {
    if rows > FEW_ROWS {
        _ = BIN.send(Box::new(value));
    }
}

/// Waits until all that was discarded has been freed.
pub fn drain() {
    let (sender, receiver) = channel::<()>();
    discard(usize::MAX, sender);
    _ = receiver.recv();
}
