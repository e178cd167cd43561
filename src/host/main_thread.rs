//! State that only the server's main thread may use.

use std::cell::Cell;
use std::marker::PhantomData;

/// Proof that its holder runs on the main thread. It cannot be sent to another.
#[derive(Clone, Copy)]
pub struct MainThread(PhantomData<*const ()>);

impl MainThread {
    /// # Safety
    /// Only in a callback that the server makes on its main thread, or while it holds that thread back.
    #[inline(always)]
    pub(super) unsafe fn new() -> Self {
        Self(PhantomData)
    }
}

/// A `Cell` that can be a static.
pub struct MainCell<T>(Cell<T>);

// SAFETY: only one thread can reach the cell, and a static is never dropped.
unsafe impl<T> Sync for MainCell<T> {}

impl<T> MainCell<T> {
    pub const fn new(value: T) -> Self {
        Self(Cell::new(value))
    }

    #[inline(always)]
    pub fn on(&'static self, _main: MainThread) -> &'static Cell<T> {
        &self.0
    }
}
