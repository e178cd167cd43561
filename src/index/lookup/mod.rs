//! The hash index from a name to its id.
//!
//! Linear hashing chooses a bucket, and each bucket is a small open-addressed table of its own
//! size. Growing or shrinking rebuilds one or two buckets, so there is never a rehash of the whole.

pub(super) mod guess;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, Hasher, RandomState};

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;
use lazy_static::lazy_static;

use super::paged::Paged;
use super::texts::Texts;
use super::{Burst, Id, Shared, heap_fields, prefetch_once};

/// A bucket is added above this many names for each, and one is removed below a quarter of it.
const BUCKET_NAMES: u32 = 1024;
const EMPTY: u32 = 0;
const DELETED: u32 = u32::MAX;

lazy_static! {
    /// Users choose the names, so the seeds come from the system's randomness.
    static ref SEEDS: (u64, SharedSeed) = {
        let random = RandomState::new();
        (random.hash_one(0), SharedSeed::from_u64(random.hash_one(1)))
    };
}

/// The low bits choose the bucket, bits 32 to 47 the slot, and the high bits are a tag.
#[inline(always)]
pub(super) fn hash(name: &[u8]) -> u64 {
    let (seed, shared) = &*SEEDS;
    let mut hasher = FoldHasher::with_seed(*seed, shared);
    hasher.write(name);
    hasher.finish()
}

/// A slot holds its id plus one in `id_mask`, and as much of the tag as fits above.
#[derive(Clone, Default, PartialEq)]
struct Bucket {
    slots: Shared<u32>,
    id_mask: u32,
    live: u16,
    deleted: u16,
}

heap_fields!(Bucket: slots);

#[inline(always)]
fn home(hash: u64, slots: usize) -> usize {
    (usize::from((hash >> 32) as u16) * slots) >> 16
}

#[inline(always)]
fn bucket_of(hash: u64, last_bucket: u32) -> u32 {
    let mask = u32::MAX >> (last_bucket | 1).leading_zeros();
    let bucket = hash as u32 & mask;
    std::hint::select_unpredictable(bucket > last_bucket, bucket & (mask >> 1), bucket)
}

#[inline(always)]
fn tag(hash: u64, id_mask: u32) -> u32 {
    (hash >> 32) as u32 & !id_mask
}

/// The ids that may belong to a hash.
pub(super) struct Candidates<'a> {
    slots: &'a [u32],
    at: usize,
    tag: u32,
    id_mask: u32,
}

impl Candidates<'_> {
    /// The next of them, at whose slot it stays.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<Id> {
        loop {
            let slot = *self.slots.get(self.at)?;
            // Out of range for another tag, and for a slot that is empty or deleted.
            let id = (slot ^ self.tag).wrapping_sub(1);
            if id < self.id_mask - 1 {
                return Some(id);
            }
            if slot == EMPTY {
                return None;
            }
            self.advance();
        }
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.at = if self.at + 1 == self.slots.len() { 0 } else { self.at + 1 };
    }

    /// The slot of the first that `wanted` accepts, and what it made of that id.
    #[inline(always)]
    pub(super) fn find<T>(mut self, wanted: impl Fn(Id) -> Option<T>) -> Option<(usize, T)> {
        loop {
            if let Some(found) = wanted(self.peek()?) {
                return Some((self.at, found));
            }
            self.advance();
        }
    }
}

impl Bucket {
    #[inline(always)]
    fn candidates(&self, hash: u64) -> Candidates<'_> {
        let (slots, id_mask) = (&*self.slots, self.id_mask);
        Candidates { slots, at: home(hash, slots.len()), tag: tag(hash, id_mask), id_mask }
    }

    #[inline(always)]
    fn seek(&self, hash: u64) -> Candidates<'_> {
        let candidates = self.candidates(hash);
        prefetch_once(candidates.slots.as_ptr().wrapping_add(candidates.at));
        candidates
    }

    /// The slot of the first candidate that `wanted` accepts.
    #[inline(always)]
    fn find(&self, hash: u64, wanted: impl Fn(Id) -> bool) -> Option<usize> {
        self.candidates(hash).find(|id| wanted(id).then_some(())).map(|found| found.0)
    }

    fn has_room(&self, id: Id) -> bool {
        usize::from(self.live + self.deleted + 1) * 8 <= self.slots.len() * 7 && id + 1 < self.id_mask
    }

    /// Puts each id in the first free slot from its home on.
    #[inline(always)]
    fn place(&mut self, entries: &[(u64, Id)]) {
        let (slots, id_mask) = (self.slots.edit(), self.id_mask);
        for &(hash, id) in entries {
            let mut at = home(hash, slots.len());
            while slots[at] != EMPTY && slots[at] != DELETED {
                at = if at + 1 == slots.len() { 0 } else { at + 1 };
            }
            self.deleted -= u16::from(slots[at] == DELETED);
            slots[at] = tag(hash, id_mask) | (id + 1);
        }
        self.live += entries.len() as u16;
    }

    /// Appends the hash and id of each name. Slots are too small to keep the hashes.
    fn entries(&self, texts: &Texts, into: &mut Vec<(u64, Id)>) {
        let mut ids = Vec::with_capacity(self.live.into());
        ids.extend(
            self.slots.iter().filter(|&&slot| slot != EMPTY && slot != DELETED).map(|slot| (slot & self.id_mask) - 1),
        );
        let mut names = vec![&[][..]; ids.len()];
        texts.get_many(ids.iter().copied(), &mut names);
        into.reserve(ids.len() + 1);
        into.extend(names.into_iter().map(hash).zip(ids));
    }

    fn with_room(names: usize, highest: Id) -> Self {
        // One spare bit lets ids double before the bucket has to be rebuilt for them.
        let id_mask = u32::MAX >> ((highest + 2).leading_zeros() - 1);
        let mut bucket = Self { id_mask: id_mask | 0xFFFF, ..Self::default() };
        // Room for half as many again, so that a bucket is rebuilt about once between splits.
        bucket.slots.resize(Shared::<u32>::capacity_for(names * 5 / 3 + 2));
        bucket
    }

    fn of(entries: &[(u64, Id)]) -> Self {
        let mut bucket = Self::with_room(entries.len(), entries.iter().map(|entry| entry.1).max().unwrap_or(0));
        bucket.place(entries);
        bucket
    }
}

#[derive(Clone, Default)]
pub(super) struct Lookup {
    buckets: Paged<Bucket>,
    last_bucket: u32,
    len: u32,
}

heap_fields!(Lookup: buckets);

/// The bucket that `bucket` is split from, and merges back into.
fn parent(bucket: u32) -> u32 {
    bucket ^ (1 << bucket.ilog2())
}

impl Lookup {
    /// The index of the ids below `len`. `None` if two have the same name.
    pub(super) fn of(len: u32, texts: &Texts) -> Option<Self> {
        let mut lookup = Self { buckets: Paged::default(), last_bucket: len.saturating_sub(1) / BUCKET_NAMES, len };
        // Grouped by bucket first, so that each is then filled while it is in the cache.
        let mut ends = vec![0_u32; lookup.last_bucket as usize + 1];
        let hashes = || (0..len).map(|id| (hash(texts.get(id)), id));
        hashes().for_each(|(hash, _)| ends[lookup.bucket_of(hash) as usize] += 1);
        ends.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let mut grouped = vec![(0, 0); len as usize];
        for (hash, id) in hashes() {
            let end = &mut ends[lookup.bucket_of(hash) as usize];
            grouped[*end as usize] = ((hash >> 32) as u32, id);
            *end += 1;
        }
        let mut start = 0;
        for (index, end) in (0..).zip(ends) {
            let entries = &grouped[std::mem::replace(&mut start, end) as usize..end as usize];
            let bucket = lookup.buckets.edit(index);
            *bucket = Bucket::with_room(entries.len(), len);
            for &(high, id) in entries {
                let hash = u64::from(high) << 32;
                if bucket.find(hash, |other| texts.get(other) == texts.get(id)).is_some() {
                    return None;
                }
                bucket.place(&[(hash, id)]);
            }
        }
        Some(lookup)
    }

    #[inline(always)]
    fn bucket_of(&self, hash: u64) -> u32 {
        bucket_of(hash, self.last_bucket)
    }

    #[inline(always)]
    pub(super) fn prefetch_bucket(&self, hash: u64, burst: &mut Burst) {
        self.buckets.prefetch(self.bucket_of(hash), burst);
    }

    #[inline(always)]
    pub(super) fn prefetch_slot(&self, hash: u64, burst: &mut Burst) {
        let Candidates { slots, at, .. } = self.buckets.at(self.bucket_of(hash)).candidates(hash);
        burst.line(slots.as_ptr().wrapping_add(at));
    }

    /// Starts fetching the first slot.
    #[inline(always)]
    pub(super) fn seek(&self, hash: u64) -> Candidates<'_> {
        self.buckets.at(self.bucket_of(hash)).seek(hash)
    }

    /// As `seek`, and helps the next guess.
    #[inline(always)]
    pub(super) fn seek_announced(&self, hash: u64) -> Candidates<'_> {
        let number = self.bucket_of(hash);
        let bucket = self.buckets.at(number);
        guess::note(self, number, bucket);
        bucket.seek(hash)
    }

    pub(super) fn insert(&mut self, hash: u64, id: Id, texts: &Texts) {
        let bucket = self.buckets.edit(self.bucket_of(hash));
        if bucket.has_room(id) {
            bucket.place(&[(hash, id)]);
        } else {
            let mut entries = Vec::new();
            bucket.entries(texts, &mut entries);
            entries.push((hash, id));
            *bucket = Bucket::of(&entries);
        }
        self.len += 1;
        if self.len > (self.last_bucket + 1) * BUCKET_NAMES {
            self.split(texts);
        }
    }

    fn split(&mut self, texts: &Texts) {
        self.last_bucket += 1;
        let (new, mut entries) = (self.last_bucket, Vec::new());
        self.buckets.at(parent(new)).entries(texts, &mut entries);
        let (moved, kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| self.bucket_of(entry.0) == new);
        *self.buckets.edit(parent(new)) = Bucket::of(&kept);
        *self.buckets.edit(new) = Bucket::of(&moved);
    }

    pub(super) fn remove(&mut self, hash: u64, id: Id, texts: &Texts) {
        let bucket = self.buckets.edit(self.bucket_of(hash));
        let at = bucket.find(hash, |candidate| candidate == id).expect("an indexed name");
        bucket.slots.edit()[at] = DELETED;
        bucket.live -= 1;
        bucket.deleted += 1;
        let mut entries = Vec::new();
        if usize::from(bucket.live) * 3 + 16 < bucket.slots.len() {
            bucket.entries(texts, &mut entries);
            *bucket = Bucket::of(&entries);
            entries.clear();
        }
        self.len -= 1;
        if self.len < self.last_bucket * (BUCKET_NAMES / 4) {
            let into = parent(self.last_bucket);
            self.buckets.pop(self.last_bucket).entries(texts, &mut entries);
            self.buckets.at(into).entries(texts, &mut entries);
            *self.buckets.edit(into) = Bucket::of(&entries);
            self.last_bucket -= 1;
        }
    }
}
