//! The one kind of heap block that everything is built from.

use std::ops::Deref;

use triomphe::Arc;

use super::{Heap, Mover, size_class};

/// The reference count in front of each block.
const HEADER_BYTES: usize = size_of::<usize>();

/// A reference-counted slice that is copied by the first write to a shared one. The count is
/// atomic because values are freed on other threads.
#[derive(Clone)]
pub struct Shared<T>(Option<Arc<[T]>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl<T> Shared<T> {
    /// False for the default value; true for any other, even one of no length.
    pub fn exists(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn same_block(&self, other: &Self) -> bool {
        std::ptr::eq(self.as_ptr(), other.as_ptr())
    }

    /// The most items that fit the allocation which `len` items would get anyway.
    pub(super) fn capacity_for(len: usize) -> usize {
        (size_class(HEADER_BYTES + len * size_of::<T>()) - HEADER_BYTES) / size_of::<T>()
    }

    /// This owner's part of the block, from 0 to 1.
    pub(super) fn share(&self) -> f64 {
        self.0.as_ref().map_or(0.0, |block| 1.0 / Arc::count(block) as f64)
    }

    pub(super) fn block_bytes(&self) -> f64 {
        size_class(HEADER_BYTES + size_of_val::<[T]>(self)) as f64
    }

    /// The items, unless a write would have to copy them.
    #[inline(always)]
    pub(super) fn unshared(&mut self) -> &mut [T] {
        self.0.as_mut().and_then(Arc::get_mut).unwrap_or_default()
    }

    /// Offers the block itself to the defragmenter.
    pub(super) fn relocate_block(&mut self, mover: &mut Mover) {
        let Some(block) = self.0.take_if(|block| block.is_unique()) else { return };
        let start = block.heap_ptr().cast::<u8>().cast_mut();
        let mut items = Arc::into_raw(block);
        let offset = items.addr() - start.addr();
        let moved = (mover.relocate)(start);
        if !moved.is_null() {
            items = std::ptr::slice_from_raw_parts(moved.wrapping_add(offset).cast(), items.len());
        }
        // SAFETY: `items` came from `into_raw`, or is the same place in a bytewise copy that has
        // replaced the block, as `Mover::new` demands. Being unique, it has no other pointer.
        self.0 = Some(unsafe { Arc::from_raw_slice(items) });
    }
}

impl<T: Clone + Default> Shared<T> {
    /// The items, copied first if they are shared.
    #[inline(always)]
    pub(super) fn edit(&mut self) -> &mut [T] {
        if !self.0.as_ref().is_some_and(Arc::is_unique) {
            self.resize(self.len());
        }
        // SAFETY: the block exists and is unique, as just seen or as `resize` made it. Asking again
        // would be a second atomic load on the hottest path.
        unsafe { &mut *self.0.as_ref().unwrap_unchecked().as_ptr().cast_mut() }
    }

    /// Moves to a new block of `len` items, cut or filled with defaults.
    #[cold]
    #[inline(never)]
    pub(super) fn resize(&mut self, len: usize) {
        let owned = self.unshared();
        let block = if owned.is_empty() {
            (0..len).map(|at| self.get(at).cloned().unwrap_or_default()).collect()
        } else {
            (0..len).map(|at| owned.get_mut(at).map(std::mem::take).unwrap_or_default()).collect()
        };
        self.0 = Some(block);
    }

    /// The item at `at`, after growing by doubling, up to `limit` items, to reach it.
    #[inline(always)]
    pub(super) fn reach(&mut self, at: usize, limit: usize) -> &mut T {
        if at >= self.len() {
            self.grow(at, limit);
        }
        &mut self.edit()[at]
    }

    #[cold]
    fn grow(&mut self, at: usize, limit: usize) {
        self.resize(Self::capacity_for((at + 1).max(self.len() * 2)).min(limit));
    }
}

impl Shared<u8> {
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self(Some(Arc::from(bytes)))
    }

    /// A block of at least `len` bytes that begins with `start`. Faster than `resize`.
    #[inline(never)]
    pub(super) fn starting_with(start: &[u8], len: usize) -> Self {
        static ZEROS: [u8; 12 << 10] = [0; 12 << 10];
        let mut block = Self::copy_of(&ZEROS[..Self::capacity_for(len)]);
        block.unshared()[..start.len()].copy_from_slice(start);
        block
    }

    /// Prepares to edit a block whose first `used` bytes matter and that is to hold `needed`. It
    /// shrinks late, so that a size at the edge of two classes does not copy on every write.
    #[inline(always)]
    pub(super) fn refit(&mut self, used: usize, needed: usize) -> &mut [u8] {
        let room = self.unshared().len();
        let most = used.max(needed);
        if room < most || room > most + most / 3 + 32 {
            *self = Self::starting_with(&self[..used.min(self.len())], most);
        }
        self.unshared()
    }
}

impl<T: Heap> Heap for Shared<T> {
    fn weigh(&self, samples: usize) -> f64 {
        let mut bytes = self.block_bytes();
        if !T::FLAT {
            bytes += self.iter().map(|item| item.weigh(samples)).sum::<f64>();
        }
        bytes * self.share()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.relocate_block(mover);
        if !T::FLAT {
            self.unshared().iter_mut().for_each(|item| item.relocate(mover));
        }
    }
}
