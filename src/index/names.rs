//! Names and their ids, both ways.

use super::lookup::{Candidates, Lookup, guess, hash};
use super::paged::Paged;
use super::{Checked, Column, Id, MAX_NAMES, Shared, discard, ensure, heap_fields, prefetch};

/// Ids in a block. Their presence bits leave one byte of a word for the stride.
const BLOCK_IDS: u32 = 56;
const FULL: u64 = (1 << BLOCK_IDS) - 1;
/// A set with more blocks than this does not notice the spare room in its last.
const SMALL_BLOCKS: u32 = 16;
/// Longer names are stored apart, so that one does not widen its whole block.
const INLINE_BYTES: usize = 63;
/// In place of a length: the name is stored apart.
const LONG: u8 = u8::MAX;

/// The names of consecutive ids, without gaps, each as a length byte and text padded to the stride.
/// A name's address follows from this entry alone, so reading one is a single cache miss.
#[derive(Clone, Default)]
struct Block {
    present_and_stride: u64,
    bytes: Shared<u8>,
}

heap_fields!(Block: bytes);

impl Block {
    #[inline(always)]
    fn present(&self) -> u64 {
        self.present_and_stride & FULL
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        (self.present_and_stride >> BLOCK_IDS) as usize
    }

    #[inline(always)]
    fn offset(&self, slot: u32) -> usize {
        let before = if self.present() == FULL { slot } else { (self.present() & ((1 << slot) - 1)).count_ones() };
        before as usize * self.stride()
    }

    #[inline(always)]
    fn bytes_from(&self, id: Id) -> &[u8] {
        &self.bytes[self.offset(id % BLOCK_IDS)..]
    }

    /// With `will_fill`, it takes all its room at once instead of growing by steps.
    #[inline(always)]
    fn insert(&mut self, slot: u32, length: u8, text: &[u8], will_fill: bool) {
        if text.len() >= self.stride() {
            self.widen(text.len() + 1);
        }
        let (at, used, stride) = (self.offset(slot), self.offset(BLOCK_IDS), self.stride());
        let bytes = self.bytes.refit(used, if will_fill { BLOCK_IDS as usize * stride } else { used + stride });
        if at < used {
            bytes.copy_within(at..used, at + stride);
        }
        bytes[at] = length;
        bytes[at + 1..][..text.len()].copy_from_slice(text);
        self.present_and_stride |= 1 << slot;
    }

    fn widen(&mut self, stride: usize) {
        let (count, old) = (self.present().count_ones() as usize, self.stride());
        let mut wider = Shared::starting_with(&[], (count + 1) * stride);
        for (at, to) in wider.unshared().chunks_mut(stride).take(count).enumerate() {
            to[..old].copy_from_slice(&self.bytes[at * old..][..old]);
        }
        *self = Self { present_and_stride: self.present() | (stride as u64) << BLOCK_IDS, bytes: wider };
    }

    fn remove(&mut self, slot: u32) {
        let (at, used, stride) = (self.offset(slot), self.offset(BLOCK_IDS), self.stride());
        if used == stride {
            *self = Self::default();
            return;
        }
        self.bytes.refit(used, used).copy_within(at + stride..used, at);
        self.present_and_stride &= !(1 << slot);
    }
}

/// The name of each id.
#[derive(Clone, Default)]
pub(super) struct Texts {
    blocks: Paged<Block>,
    long: Option<Box<Column<Shared<u8>>>>,
}

heap_fields!(Texts: blocks, long);

impl Texts {
    #[inline(always)]
    pub(super) fn get(&self, id: Id) -> &[u8] {
        self.read(id, self.locate(id))
    }

    /// The bytes from `id`'s slot on, found without reading them.
    #[inline(always)]
    fn locate(&self, id: Id) -> &[u8] {
        self.blocks.at(id / BLOCK_IDS).bytes_from(id)
    }

    #[inline(always)]
    fn read<'a>(&'a self, id: Id, slot: &'a [u8]) -> &'a [u8] {
        match slot[0] {
            LONG => self.long(id),
            length => &slot[1..1 + usize::from(length)],
        }
    }

    #[inline(never)]
    fn long(&self, id: Id) -> &[u8] {
        self.long.as_ref().and_then(|long| long.get(id)).expect("a long name")
    }

    #[inline(always)]
    pub(super) fn get_many<'a>(&'a self, ids: impl Iterator<Item = Id> + Clone, into: &mut [&'a [u8]]) {
        // Three short passes keep more misses in flight than one long one.
        ids.clone().for_each(|id| prefetch(self.blocks.at(id / BLOCK_IDS)));
        for (id, slot) in ids.clone().zip(into.iter_mut()) {
            *slot = self.locate(id);
            prefetch(slot.as_ptr());
        }
        ids.zip(into).for_each(|(id, slot)| *slot = self.read(id, slot));
    }
}

/// As `==`, but with no call for the names of usual length.
#[inline(always)]
fn same(a: &[u8], b: &[u8]) -> bool {
    if (8..=16).contains(&a.len()) && a.len() == b.len() {
        a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk()
    } else {
        a == b
    }
}

/// A name that is about to be sought, in a set that is not known yet.
#[derive(Clone, Copy)]
pub struct Announced<'a> {
    name: &'a [u8],
    hash: u64,
}

impl<'a> Announced<'a> {
    /// Starts fetching the name's slot in the set that the last few went to.
    #[inline(always)]
    pub fn new(name: &'a [u8]) -> Self {
        let hash = hash(name);
        guess::prefetch_slot(hash);
        Self { name, hash }
    }

    #[inline(always)]
    pub fn name(self) -> &'a [u8] {
        self.name
    }
}

/// A name whose slot is on its way into the cache.
pub struct Sought<'a> {
    texts: &'a Texts,
    name: &'a [u8],
    candidates: Candidates<'a>,
}

impl Sought<'_> {
    #[inline(always)]
    pub fn find(self) -> Option<Id> {
        self.find_with(|id| id, |id| id)
    }

    /// The id that it probably has. Starts fetching what will confirm that.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<Id> {
        self.candidates.peek().inspect(|id| prefetch(self.texts.blocks.at(id / BLOCK_IDS)))
    }

    /// What `first` and `then` make of the name's id. Confirming an id takes two cache misses in a row,
    /// and one of them runs during each; so now and then they run for another id before.
    #[inline(always)]
    pub fn find_with<T, U>(self, first: impl Fn(Id) -> T, then: impl Fn(T) -> U) -> Option<U> {
        let found = self.candidates.find(
            #[inline(always)]
            |id| {
                let block = self.texts.blocks.at(id / BLOCK_IDS);
                prefetch(block);
                let begun = first(id);
                let slot = block.bytes_from(id);
                prefetch(slot.as_ptr());
                let done = then(begun);
                same(self.texts.read(id, slot), self.name).then_some(done)
            },
        );
        found.map(|found| found.1)
    }
}

/// A set of byte strings, each with a small id that is its own until it is removed.
#[derive(Clone, Default)]
pub struct Names {
    texts: Texts,
    lookup: Lookup,
    /// A stack of the blocks that have a free id.
    vacant: Paged<u32>,
    vacant_len: u32,
    blocks_len: u32,
}

heap_fields!(Names: texts, lookup, vacant);

impl Names {
    pub fn len(&self) -> usize {
        self.lookup.len()
    }

    /// The name of an id that is in use.
    #[inline(always)]
    pub fn get(&self, id: Id) -> &[u8] {
        self.texts.get(id)
    }

    /// As `get` for each id, with their cache misses overlapped.
    #[inline(always)]
    pub fn get_many<'a>(&'a self, ids: impl Iterator<Item = Id> + Clone, into: &mut [&'a [u8]]) {
        self.texts.get_many(ids, into);
    }

    /// Starts fetching the name of an id that is in use.
    #[inline(always)]
    pub fn prefetch(&self, id: Id) {
        prefetch(self.texts.locate(id).as_ptr());
    }

    /// Starts fetching all that `remove` will touch for each id.
    pub fn fetch_for_removal(&self, ids: &[Id]) {
        ids.iter().for_each(|id| prefetch(self.texts.blocks.at(id / BLOCK_IDS)));
        for &id in ids {
            self.texts.locate(id).iter().step_by(64).take(8).for_each(|byte| prefetch(byte));
        }
        ids.iter().for_each(|&id| _ = self.seek(self.get(id)));
    }

    pub fn holds(&self, id: Id) -> bool {
        let block = self.texts.blocks.get(id / BLOCK_IDS);
        block.is_some_and(|block| block.present() >> (id % BLOCK_IDS) & 1 == 1)
    }

    /// Whether `id` is known to have the same name in `other`, without reading either.
    pub fn shares(&self, other: &Self, id: Id) -> bool {
        let [ours, theirs] = [self, other].map(|names| names.texts.blocks.at(id / BLOCK_IDS));
        ours.bytes.same_block(&theirs.bytes)
    }

    /// The ids in use, ascending.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        (0..self.blocks_len * BLOCK_IDS).filter(|&id| self.holds(id))
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Id> {
        self.seek(name).find()
    }

    /// Begins to look for a name. Whatever is done before the result is used hides a cache miss.
    #[inline(always)]
    pub fn seek<'a>(&'a self, name: &'a [u8]) -> Sought<'a> {
        Sought { texts: &self.texts, name, candidates: self.lookup.seek(hash(name)) }
    }

    /// As `seek`, for a name that was announced.
    #[inline(always)]
    pub fn seek_announced<'a>(&'a self, Announced { name, hash }: Announced<'a>) -> Sought<'a> {
        Sought { texts: &self.texts, name, candidates: self.lookup.seek_announced(hash) }
    }

    pub fn intern(&mut self, name: &[u8]) -> Id {
        self.find(name).unwrap_or_else(|| self.add(name))
    }

    /// Adds a name that is not there.
    pub fn add(&mut self, name: &[u8]) -> Id {
        let id = self.store(name);
        self.lookup.insert(hash(name), id, &self.texts);
        id
    }

    /// Adds a name to a set that has no indexed ones. Until `index_all`, only `get` and `ids` may be used.
    pub fn add_unindexed(&mut self, name: &[u8]) -> Result<Id, &'static str> {
        let id = self.store(name);
        ensure((id as usize) < MAX_NAMES, "there are too many members").map(|()| id)
    }

    /// False, with none indexed, if two of the names are the same.
    pub fn index_all(&mut self) -> bool {
        let last = self.blocks_len.checked_sub(1).map(|last| (last, self.texts.blocks.at(last).present()));
        let count = last.map_or(0, |(last, present)| last * BLOCK_IDS + present.count_ones());
        Lookup::of(count, &self.texts).map(|lookup| self.lookup = lookup).is_some()
    }

    fn store(&mut self, name: &[u8]) -> Id {
        if self.vacant_len == 0 {
            *self.vacant.edit(0) = self.blocks_len;
            self.vacant_len = 1;
            self.blocks_len += 1;
        }
        let index = *self.vacant.at(self.vacant_len - 1);
        let will_fill = index >= SMALL_BLOCKS && index + 1 == self.blocks_len;
        let block = self.texts.blocks.edit(index);
        let slot = block.present().trailing_ones();
        let id = index * BLOCK_IDS + slot;
        if name.len() > INLINE_BYTES {
            block.insert(slot, LONG, &[], will_fill);
            self.texts.long.get_or_insert_default().set(id, Shared::copy_of(name));
        } else {
            block.insert(slot, name.len() as u8, name, will_fill);
        }
        if block.present() == FULL {
            self.vacant_len -= 1;
            self.vacant.pop(self.vacant_len);
        }
        id
    }

    /// Frees an id that is in use.
    pub fn remove(&mut self, id: Id) {
        if self.len() == 1 {
            // The tables are still as long as they ever were.
            return discard(self.blocks_len as usize, std::mem::take(self));
        }
        self.lookup.remove(hash(self.get(id)), id, &self.texts);
        if let Some(long) = &mut self.texts.long {
            long.set(id, Shared::default());
        }
        let block = self.texts.blocks.edit(id / BLOCK_IDS);
        if block.present() == FULL {
            *self.vacant.edit(self.vacant_len) = id / BLOCK_IDS;
            self.vacant_len += 1;
        }
        block.remove(id % BLOCK_IDS);
    }

    pub fn check(&self) -> Checked {
        ensure(self.ids().count() == self.len(), "the name count is wrong")?;
        ensure(self.ids().all(|id| self.find(self.get(id)) == Some(id)), "a name is not found")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::index::Heap;

    #[test]
    fn equals_a_map_while_growing_and_shrinking() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut names, mut model) = (Names::default(), HashMap::new());
        for fill in [0.9, 0.5, 0.02, 0.9, 0.0] {
            let (copy, copied) = (names.clone(), model.clone());
            for _ in 0..40_000 {
                let number = random.usize(..8_000);
                let name = number.to_string().repeat(number % 23).into_bytes();
                assert_eq!(names.find(&name), model.get(&name).copied());
                if random.f64() < fill {
                    let id = names.intern(&name);
                    assert_eq!(*model.entry(name).or_insert(id), id);
                } else if let Some(id) = model.remove(&name) {
                    names.remove(id);
                }
            }
            for (names, model) in [(&names, &model), (&copy, &copied)] {
                assert_eq!((names.check(), names.len()), (Ok(()), model.len()));
                assert!(model.iter().all(|(name, &id)| names.get(id) == name));
            }
        }
    }

    #[test]
    fn a_guess_that_is_out_of_date_changes_no_result() {
        let mut sets = [70_000_u32, 140_000].map(|len| {
            let mut names = Names::default();
            (0..len).for_each(|number| _ = names.add(&number.to_le_bytes()));
            names
        });
        for round in 0..4 {
            for number in (0..150_000_u32).step_by(7) {
                let (names, name) = (&sets[0], number.to_le_bytes());
                let expected = ((number as usize) < names.len()).then_some(number);
                assert_eq!(names.seek_announced(Announced::new(&name)).find(), expected);
            }
            // Another set now has the address from which the guesses came.
            sets.swap(0, 1);
            if round == 1 {
                sets[1] = Names::default();
            }
        }
    }

    #[test]
    fn memory_follows_removals() {
        let mut names = Names::default();
        let ids: Vec<_> = (0..100_000_u64).map(|number| names.add(&number.to_le_bytes())).collect();
        let full = names.weigh(usize::MAX);
        assert!(full < 17.0 * 100_000.0, "{full}");
        ids.iter().filter(|&id| id % 10 != 0).for_each(|&id| names.remove(id));
        assert!(names.weigh(usize::MAX) < full / 4.0, "{}", names.weigh(usize::MAX));
    }
}
