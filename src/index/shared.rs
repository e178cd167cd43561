//! The one kind of heap block that everything is built from.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use triomphe::Arc;

use super::heap::Item;
use super::{Copies, Heap, Mover, size_class};

/// The reference count in front of each block.
const HEADER_BYTES: usize = size_of::<usize>();

/// A reference-counted slice that is copied by the first write to a shared one. The count is
/// atomic because values are freed on other threads.
///
/// It is an `Option<Arc<[T]>>` taken apart, so that reading or writing an item takes one comparison
/// and does not fetch the count.
pub struct Shared<T> {
    /// From `Arc::into_raw`; dangling where there is no block.
    items: NonNull<T>,
    len: u32,
    /// `len` once the block is known to have no other owner, and until then 0. Only cloning this
    /// very value can give it another.
    writable: AtomicU32,
    owns: PhantomData<Arc<[T]>>,
}

// SAFETY: as for the `Arc` that it stands for.
unsafe impl<T: Send + Sync> Send for Shared<T> {}
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self { items: NonNull::dangling(), len: 0, writable: AtomicU32::new(0), owns: PhantomData }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        // Testing first leaves a page that a forked child shares unwritten.
        if self.writable.load(Relaxed) != 0 {
            self.writable.store(0, Relaxed);
        }
        std::mem::forget(self.block().map(|block| Arc::clone(&block)));
        Self { writable: AtomicU32::new(0), ..*self }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        drop(self.block().map(ManuallyDrop::into_inner));
    }
}

/// By identity, so that comparing two tables reads none of the blocks under them.
impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl<T> Deref for Shared<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: these are the items of a block that we keep alive, or none.
        unsafe { std::slice::from_raw_parts(self.items.as_ptr(), self.len as usize) }
    }
}

impl<T> Shared<T> {
    /// Takes a block that has just been made.
    fn of(block: Arc<[T]>) -> Self {
        let len = u32::try_from(block.len()).expect("a small block");
        let items = NonNull::new(Arc::into_raw(block).cast::<T>().cast_mut()).expect("an allocation");
        Self { items, len, writable: AtomicU32::new(len), owns: PhantomData }
    }

    /// Our own reference to the block, which must not be given up twice.
    #[inline(always)]
    fn block(&self) -> Option<ManuallyDrop<Arc<[T]>>> {
        let items = std::ptr::slice_from_raw_parts(self.items.as_ptr(), self.len as usize);
        // SAFETY: `items` came from `into_raw`, and that reference is still ours.
        self.exists().then(|| ManuallyDrop::new(unsafe { Arc::from_raw_slice(items) }))
    }

    /// False for the default value; true for any other, even one of no length.
    #[inline(always)]
    pub fn exists(&self) -> bool {
        self.items != NonNull::dangling()
    }

    /// The most items that fit the allocation which `len` items would get anyway.
    pub(super) fn capacity_for(len: usize) -> usize {
        (size_class(HEADER_BYTES + len * size_of::<T>()) - HEADER_BYTES) / size_of::<T>()
    }

    /// This owner's part of the block, from 0 to 1.
    pub(super) fn share(&self) -> f64 {
        self.block().map_or(0.0, |block| 1.0 / Arc::count(&block) as f64)
    }

    pub(super) fn block_bytes(&self) -> f64 {
        size_class(HEADER_BYTES + size_of_val::<[T]>(self)) as f64
    }

    /// The items, if they are already known to be ours alone.
    #[inline(always)]
    fn writable(&mut self) -> &mut [T] {
        // SAFETY: see the field.
        unsafe { std::slice::from_raw_parts_mut(self.items.as_ptr(), *self.writable.get_mut() as usize) }
    }

    /// The items, unless a write would have to copy them.
    pub(super) fn unshared(&mut self) -> &mut [T] {
        if self.writable().is_empty() && self.block().is_some_and(|block| block.is_unique()) {
            *self.writable.get_mut() = self.len;
        }
        self.writable()
    }

    /// Offers the block itself to the defragmenter.
    pub(super) fn relocate_block(&mut self, mover: &mut Mover) {
        let Some(block) = self.block().filter(|block| block.is_unique()) else { return };
        let start = block.heap_ptr().cast::<u8>().cast_mut();
        let offset = self.items.addr().get() - start.addr();
        if let Some(moved) = NonNull::new((mover.relocate)(start)) {
            // SAFETY: a bytewise copy has replaced the block, as `Mover::new` demands. Being unique,
            // it has no other pointer.
            self.items = unsafe { moved.add(offset) }.cast();
        }
    }
}

impl<T: Clone + Default> Shared<T> {
    /// The items, copied first if they are shared.
    #[inline(always)]
    pub(super) fn edit(&mut self) -> &mut [T] {
        if self.writable().is_empty() {
            self.take_over();
        }
        self.writable()
    }

    #[cold]
    #[inline(never)]
    fn take_over(&mut self) {
        if self.unshared().len() < self.len() {
            self.resize(self.len());
        }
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
        *self = Self::of(block);
    }

    /// The item at `at`, after growing by doubling, up to `limit` items, to reach it.
    #[inline(always)]
    pub(super) fn reach(&mut self, at: usize, limit: usize) -> &mut T {
        if at < self.writable().len() { &mut self.writable()[at] } else { self.make_reachable(at, limit) }
    }

    #[cold]
    #[inline(never)]
    fn make_reachable(&mut self, at: usize, limit: usize) -> &mut T {
        if at >= self.len() {
            self.resize(Self::capacity_for((at + 1).max(self.len() * 2)).min(limit));
        }
        &mut self.edit()[at]
    }
}

impl Shared<u8> {
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self::of(Arc::from(bytes))
    }

    /// A block of at least `len` bytes that begins with `start`. Faster than `resize`.
    #[inline(never)]
    pub(super) fn starting_with(start: &[u8], len: usize) -> Self {
        static ZEROS: [u8; 32 << 10] = [0; 32 << 10];
        let mut block = Self::copy_of(&ZEROS[..Self::capacity_for(len)]);
        block.writable()[..start.len()].copy_from_slice(start);
        block
    }

    /// Prepares to edit a block whose first `used` bytes matter and that is to hold `needed`. It
    /// shrinks late, so that a size at the edge of two classes does not copy on every write.
    #[inline(always)]
    pub(super) fn refit(&mut self, used: usize, needed: usize) -> &mut [u8] {
        if !fits(self.writable().len(), used.max(needed)) {
            self.reallocate(used, used.max(needed));
        }
        self.writable()
    }

    #[cold]
    #[inline(never)]
    fn reallocate(&mut self, used: usize, needed: usize) {
        if !fits(self.unshared().len(), needed) {
            *self = Self::starting_with(&self[..used.min(self.len())], needed);
        }
    }
}

#[inline(always)]
fn fits(room: usize, needed: usize) -> bool {
    room.wrapping_sub(needed) <= needed / 4 + 20
}

impl<T: Item> Heap for Shared<T> {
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

    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        // A block that has another owner was not copied for this one.
        if self.unshared().is_empty() {
            return;
        }
        if !T::FLAT {
            let (blank, items) = (T::default(), self.unshared().iter_mut().enumerate());
            items.for_each(|(at, item)| item.reshare(before.get(at).unwrap_or(&blank), copies));
        }
        copies.exchange(self, before);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_never_shows_in_a_clone_at_any_depth() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut copies = vec![(Shared::<Shared<u32>>::default(), [[0; 3]; 3])];
        for value in 1..5_000 {
            let (at, outer, inner) = (random.usize(..copies.len()), random.usize(..3), random.usize(..3));
            match random.u8(..6) {
                0 => copies.push(copies[at].clone()),
                1 if copies.len() > 1 => drop(copies.swap_remove(at)),
                _ => (*copies[at].0.reach(outer, 3).reach(inner, 3), copies[at].1[outer][inner]) = (value, value),
            }
            for (blocks, model) in &copies {
                let stored = blocks.get(outer).and_then(|block| block.get(inner));
                assert_eq!(stored.copied().unwrap_or(0), model[outer][inner]);
            }
        }
    }
}
