//! Fetching a name's slot before its index is known.
//!
//! Finding a key takes the server longer than a cache miss, and commands in a row mostly go to one
//! board. So the addresses of that board's buckets are kept. They are only ever prefetched, never
//! read, so one that is out of date costs a wasted fetch and no more.

use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::{Bucket, Lookup, bucket_of, home};
use crate::index::{WARM_LINES, keep_warm, prefetch_once};

/// An index with fewer buckets stays in the cache.
const MIN_BUCKETS: u32 = 64;
const ADDRESS_BITS: u32 = 48;

/// For each bucket, the address of its slots with their number above that, and its own address.
static BUCKETS: [(AtomicU64, AtomicUsize); 1 << 14] = [const { (AtomicU64::new(0), AtomicUsize::new(0)) }; _];
static LAST_INDEX: AtomicUsize = AtomicUsize::new(0);
/// Of the index that the last two names went to; 0 if there is no guess.
static LAST_BUCKET: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
pub(in crate::index) fn prefetch_slot(hash: u64) {
    let last_bucket = LAST_BUCKET.load(Relaxed);
    if last_bucket != 0 {
        let entry = &BUCKETS[bucket_of(hash, last_bucket) as usize % BUCKETS.len()];
        let (noted, bucket) = (entry.0.load(Relaxed), entry.1.load(Relaxed));
        let slots = std::ptr::without_provenance::<u32>((noted % (1 << ADDRESS_BITS)) as usize);
        prefetch_once(slots.wrapping_add(home(hash, (noted >> ADDRESS_BITS) as usize)));
        keep_warm(std::ptr::without_provenance::<Bucket>(bucket), WARM_LINES);
        keep_warm(entry, WARM_LINES);
    }
}

#[inline(always)]
pub(super) fn note(index: &Lookup, number: u32, bucket: &Bucket) {
    let address = std::ptr::from_ref(index).addr();
    let is_fit = (MIN_BUCKETS..BUCKETS.len() as u32).contains(&index.last_bucket);
    if is_fit && LAST_INDEX.load(Relaxed) == address {
        let (slots, noted) = (&bucket.slots, &BUCKETS[number as usize % BUCKETS.len()]);
        noted.0.store(slots.as_ptr().addr() as u64 | (slots.len() as u64) << ADDRESS_BITS, Relaxed);
        noted.1.store(std::ptr::from_ref(bucket).addr(), Relaxed);
        LAST_BUCKET.store(index.last_bucket, Relaxed);
    } else {
        LAST_INDEX.store(address, Relaxed);
        LAST_BUCKET.store(0, Relaxed);
    }
}
