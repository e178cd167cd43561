//! Walking what a value owns on the heap, to weigh it, to defragment it or to share it again.

use super::Copies;

/// What jemalloc, the servers' allocator, really hands out for a request of `bytes`.
pub fn size_class(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 8).max(16);
    bytes.next_multiple_of(step)
}

/// A value that may own heap blocks.
pub trait Heap {
    /// Whether values of the type never own any, so that slices of them need no walk.
    const FLAT: bool = false;

    /// Bytes owned, each block divided among those that share it. A large table is estimated from
    /// about `samples` of its entries.
    fn weigh(&self, _samples: usize) -> f64 {
        0.0
    }

    /// Offers `mover` every block that nothing else shares.
    fn relocate(&mut self, _mover: &mut Mover) {}

    /// Offers `copies` every block that has replaced one of `before`, a clone from before a change.
    fn reshare(&mut self, _before: &Self, _copies: &mut Copies) {}
}

/// What a block can hold. Two are equal if either can stand in for the other.
pub trait Item: Heap + Default + PartialEq + 'static {}

impl<T: Heap + Default + PartialEq + 'static> Item for T {}

/// One resumable pass of the server's defragmenter.
pub struct Mover<'a> {
    /// Takes a live allocation. Returns null, or its new address after freeing the old one.
    pub(super) relocate: &'a mut dyn FnMut(*mut u8) -> *mut u8,
    should_stop: &'a mut dyn FnMut() -> bool,
    skip: u64,
    pages: u64,
    stopped: bool,
}

impl<'a> Mover<'a> {
    /// Starts after the `skip` table pages that earlier passes covered.
    ///
    /// # Safety
    /// `relocate` must return null, or a block of the global allocator that replaces its argument
    /// and holds the same bytes.
    pub unsafe fn new(
        skip: u64,
        relocate: &'a mut dyn FnMut(*mut u8) -> *mut u8,
        should_stop: &'a mut dyn FnMut() -> bool,
    ) -> Self {
        Self { relocate, should_stop, skip, pages: 0, stopped: false }
    }

    /// Where to resume, if the pass ran out of time.
    pub fn unfinished(&self) -> Option<u64> {
        self.stopped.then_some(self.pages)
    }

    /// Whether the next table page belongs to this pass.
    pub(super) fn enter_page(&mut self) -> bool {
        self.stopped = self.stopped || (self.pages > self.skip && (self.should_stop)());
        self.pages += u64::from(!self.stopped);
        !self.stopped && self.pages > self.skip
    }
}

/// Implements [`Heap`] for a struct as the sum of the listed fields.
macro_rules! heap_fields {
    ($type:ty: $($field:tt),+) => {
        impl $crate::index::Heap for $type {
            fn weigh(&self, samples: usize) -> f64 {
                0.0 $(+ $crate::index::Heap::weigh(&self.$field, samples))+
            }

            fn relocate(&mut self, mover: &mut $crate::index::Mover) {
                $($crate::index::Heap::relocate(&mut self.$field, mover);)+
            }

            fn reshare(&mut self, before: &Self, copies: &mut $crate::index::Copies) {
                $($crate::index::Heap::reshare(&mut self.$field, &before.$field, copies);)+
            }
        }
    };
}
pub(crate) use heap_fields;

macro_rules! flat {
    ($($type:ty),+) => {
        $(impl Heap for $type {
            const FLAT: bool = true;
        })+
    };
}
flat!(bool, u8, u32, u64);

impl<T: Heap> Heap for (u16, T) {
    const FLAT: bool = T::FLAT;

    fn weigh(&self, samples: usize) -> f64 {
        self.1.weigh(samples)
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.1.relocate(mover);
    }

    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        self.1.reshare(&before.1, copies);
    }
}

impl<T: Heap> Heap for Option<Box<T>> {
    fn weigh(&self, samples: usize) -> f64 {
        self.as_ref().map_or(0.0, |value| size_class(size_of::<T>()) as f64 + value.weigh(samples))
    }

    fn relocate(&mut self, mover: &mut Mover) {
        if let Some(value) = self {
            value.relocate(mover);
        }
    }

    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        if let (Some(value), Some(before)) = (self, before) {
            value.reshare(before, copies);
        }
    }
}

impl<T: Heap, const N: usize> Heap for [T; N] {
    fn weigh(&self, samples: usize) -> f64 {
        self.iter().map(|value| value.weigh(samples)).sum()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.iter_mut().for_each(|value| value.relocate(mover));
    }
}

impl<T: Heap> Heap for Vec<T> {
    fn weigh(&self, samples: usize) -> f64 {
        let own = size_class(self.capacity() * size_of::<T>()) as f64;
        own + self.iter().map(|value| value.weigh(samples)).sum::<f64>()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.iter_mut().for_each(|value| value.relocate(mover));
    }

    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        self.iter_mut().zip(before).for_each(|(value, before)| value.reshare(before, copies));
    }
}
