//! The name of each id.
//!
//! Names lie in blocks of consecutive ids, each in a cell of the block's stride: a length byte, then the
//! text. Blocks are large so that the table of them stays in the cache, and a name is then one miss away.

use super::paged::Paged;
use super::{Burst, Column, Id, Shared, WARM_LINES, heap_fields, prefetch};

/// Ids in a word of a block's map. The nine bits above count the cells before them.
const WORD_IDS: usize = 55;
const MAP_WORDS: usize = 8;
const MAP_BYTES: usize = 8 * MAP_WORDS;
/// Blocks of names of 8 and of 36 bytes just fit the allocator's sizes.
const BLOCK_IDS: u32 = (WORD_IDS * MAP_WORDS) as u32;
/// A set with more blocks than this does not notice the spare room in its last.
const SMALL_BLOCKS: u32 = 8;
/// Longer names are always stored apart.
const INLINE_BYTES: usize = 63;
/// About what storing a name apart costs.
const APART_BYTES: usize = 72;
/// In place of a length: the name is stored apart, or the id is free.
const APART: u8 = u8::MAX;
const FREE: u8 = u8::MAX - 1;

/// A removed name leaves its cell behind. Once a third are such they are dropped, and a map in front
/// of the cells tells which ids have one.
#[derive(Clone, Default, PartialEq)]
struct Block {
    bytes: Shared<u8>,
    len: u16,
    cells: u16,
    /// No slot before this is free.
    full_to: u16,
    stride: u8,
    /// Without a map, the first `cells` slots have one.
    has_map: bool,
}

heap_fields!(Block: bytes);

impl Block {
    /// How many cells come before the slot's, and whether it has one.
    #[inline(always)]
    fn cell(&self, slot: usize) -> (usize, bool) {
        if !self.has_map {
            return (slot, slot < self.cells.into());
        }
        let (word, bit) = (u64::from_le_bytes(self.bytes.as_chunks().0[slot / WORD_IDS]), slot % WORD_IDS);
        ((word >> WORD_IDS) as usize + (word & ((1 << bit) - 1)).count_ones() as usize, word >> bit & 1 == 1)
    }

    #[inline(always)]
    fn offset(&self, cell: usize) -> usize {
        usize::from(self.has_map) * MAP_BYTES + cell * usize::from(self.stride)
    }

    #[inline(always)]
    fn start_of(&self, slot: usize) -> usize {
        #[cold]
        #[inline(never)]
        fn mapped(block: &Block, slot: usize) -> usize {
            block.offset(block.cell(slot).0)
        }
        if self.has_map { mapped(self, slot) } else { slot * usize::from(self.stride) }
    }

    #[inline(always)]
    fn bytes_from(&self, slot: usize) -> &[u8] {
        &self.bytes[self.start_of(slot)..]
    }

    #[inline(always)]
    fn holds(&self, slot: usize) -> bool {
        let (cell, exists) = self.cell(slot);
        exists && (self.len == self.cells || self.bytes[self.offset(cell)] != FREE)
    }

    fn first_free(&self) -> usize {
        if !self.has_map && self.len == self.cells {
            return self.len.into();
        }
        (self.full_to.into()..BLOCK_IDS as usize).find(|&slot| !self.holds(slot)).expect("a block with room")
    }

    /// Whether to take a name inline. A rare long one must not widen every cell, so those go apart until
    /// that has cost as much.
    #[inline(always)]
    fn takes(&self, name: &[u8]) -> bool {
        let Some(lacking) = name.len().checked_sub(self.stride.into()) else { return true };
        let apart = || (0..self.cells.into()).filter(|&cell| self.bytes[self.offset(cell)] == APART).count();
        name.len() <= INLINE_BYTES && (lacking + 1) * usize::from(self.len) <= (apart() + 2) * APART_BYTES
    }

    /// Returns the slot. With `will_fill`, it takes all its room at once instead of growing by steps.
    #[inline(always)]
    fn insert(&mut self, length: u8, text: &[u8], will_fill: bool) -> usize {
        if text.len() >= self.stride.into() {
            self.rebuild(text.len() + 1);
        }
        let slot = self.first_free();
        let (cell, exists) = self.cell(slot);
        let (at, used, stride) = (self.offset(cell), self.offset(self.cells.into()), usize::from(self.stride));
        let needed = match exists {
            true => self.bytes.len(),
            false if will_fill => (BLOCK_IDS as usize * stride).max(used + stride),
            false => used + stride,
        };
        let bytes = self.bytes.refit(used, needed);
        if !exists && self.has_map {
            bytes.copy_within(at..used, at + stride);
            mark(bytes, slot);
        }
        bytes[at] = length;
        bytes[at + 1..][..text.len()].copy_from_slice(text);
        (self.len, self.cells, self.full_to) = (self.len + 1, self.cells + u16::from(!exists), slot as u16 + 1);
        if self.has_map && (self.full_to == self.cells || u32::from(self.len) == BLOCK_IDS) {
            self.rebuild(stride);
        }
        slot
    }

    fn remove(&mut self, slot: usize) {
        let (at, room) = (self.offset(self.cell(slot).0), self.bytes.len());
        self.bytes.refit(room, room)[at] = FREE;
        (self.len, self.full_to) = (self.len - 1, self.full_to.min(slot as u16));
        if self.len == 0 {
            *self = Self::default();
        } else if self.len * 3 + 8 < self.cells * 2 {
            self.rebuild(self.stride.into());
        }
    }

    /// Drops the free cells, and gives the others a stride that is no smaller.
    #[inline(never)]
    fn rebuild(&mut self, stride: usize) {
        let has_map = (0..self.len.into()).any(|slot| !self.holds(slot));
        let mut new = Self { bytes: Shared::default(), cells: self.len, stride: stride as u8, has_map, ..*self };
        let (start, old_stride) = (new.offset(0), usize::from(self.stride));
        new.bytes = Shared::starting_with(&[], new.offset(self.len.into()));
        let (bytes, slots) = (new.bytes.unshared(), (0..BLOCK_IDS as usize).filter(|&slot| self.holds(slot)));
        for (cell, slot) in slots.take(self.len.into()).enumerate() {
            bytes[start + cell * stride..][..old_stride].copy_from_slice(&self.bytes_from(slot)[..old_stride]);
            if has_map {
                mark(bytes, slot);
            }
        }
        *self = new;
    }
}

/// Enters a new cell in a map.
#[inline(always)]
fn mark(map: &mut [u8], slot: usize) {
    for (after, word) in map[..MAP_BYTES].as_chunks_mut().0[slot / WORD_IDS..].iter_mut().enumerate() {
        let bit = if after == 0 { slot % WORD_IDS } else { WORD_IDS };
        *word = (u64::from_le_bytes(*word) + (1 << bit)).to_le_bytes();
    }
}

#[inline(always)]
fn split(id: Id) -> (u32, usize) {
    (id / BLOCK_IDS, (id % BLOCK_IDS) as usize)
}

/// What few small sets need.
#[derive(Clone, Default)]
struct Rare {
    apart: Column<Shared<u8>>,
    /// A stack of the blocks that were full and now have a free id.
    vacant: Paged<u32>,
    vacant_len: u32,
}

heap_fields!(Rare: apart, vacant);

#[derive(Clone, Default)]
pub(super) struct Texts {
    blocks: Paged<Block>,
    rare: Option<Box<Rare>>,
    blocks_len: u32,
    len: u32,
}

heap_fields!(Texts: blocks, rare);

impl Texts {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub(super) fn get(&self, id: Id) -> &[u8] {
        self.read(id, self.locate(id))
    }

    /// The bytes from `id`'s cell on, found without reading them, and now on their way.
    #[inline(always)]
    pub(super) fn fetch(&self, id: Id) -> &[u8] {
        let cell = self.locate(id);
        prefetch(cell.as_ptr());
        cell
    }

    /// The cell of an id, which may have been freed.
    #[inline(always)]
    pub(super) fn prefetch(&self, id: Id, burst: &mut Burst) {
        let (block, slot) = split(id);
        if let Some(block) = self.blocks.get(block) {
            let cell = block.bytes.as_ptr().wrapping_add(block.start_of(slot));
            [cell, cell.wrapping_add(block.stride.into())].into_iter().for_each(|end| burst.line(end));
            burst.came_from(block, WARM_LINES);
        }
    }

    #[inline(always)]
    fn locate(&self, id: Id) -> &[u8] {
        let (block, slot) = split(id);
        self.blocks.at(block).bytes_from(slot)
    }

    /// The name in what `fetch` gave.
    #[inline(always)]
    pub(super) fn read<'a>(&'a self, id: Id, cell: &'a [u8]) -> &'a [u8] {
        match cell[0] {
            APART => self.apart(id),
            length => &cell[1..1 + usize::from(length)],
        }
    }

    #[inline(never)]
    fn apart(&self, id: Id) -> &[u8] {
        self.rare.as_ref().and_then(|rare| rare.apart.get(id)).expect("a name that is stored apart")
    }

    /// What `prefetch` will read.
    #[inline(always)]
    pub(super) fn prefetch_block(&self, id: Id, burst: &mut Burst) {
        self.blocks.prefetch(split(id).0, burst);
    }

    /// Starts fetching what `fetch` will read.
    #[inline(always)]
    pub(super) fn fetch_block(&self, id: Id) {
        prefetch(self.blocks.at(split(id).0));
    }

    #[inline(always)]
    pub(super) fn get_many<'a>(&'a self, ids: impl Iterator<Item = Id> + Clone, into: &mut [&'a [u8]]) {
        // Three short passes keep more misses in flight than one long one.
        ids.clone().for_each(|id| self.fetch_block(id));
        ids.clone().zip(into.iter_mut()).for_each(|(id, cell)| *cell = self.fetch(id));
        ids.zip(into).for_each(|(id, cell)| *cell = self.read(id, cell));
    }

    #[inline(always)]
    pub(super) fn holds(&self, id: Id) -> bool {
        let (block, slot) = split(id);
        self.blocks.get(block).is_some_and(|block| block.holds(slot))
    }

    #[inline(always)]
    pub(super) fn get_if_held(&self, id: Id) -> Option<&[u8]> {
        let (block, slot) = split(id);
        self.blocks.get(block).filter(|block| block.holds(slot)).map(|block| self.read(id, block.bytes_from(slot)))
    }

    pub(super) fn shares(&self, other: &Self, id: Id) -> bool {
        let [ours, theirs] = [self, other].map(|texts| texts.blocks.at(split(id).0));
        ours.bytes == theirs.bytes
    }

    pub(super) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Id> {
        let ids = self.blocks.differences(&other.blocks).flat_map(|block| block * BLOCK_IDS..(block + 1) * BLOCK_IDS);
        ids.filter(|&id| self.holds(id) && other.holds(id) && self.get(id) != other.get(id))
    }

    /// One past the highest id that it may have given out. Exact while none has been removed.
    pub(super) fn end(&self) -> Id {
        let Some(last) = self.blocks_len.checked_sub(1) else { return 0 };
        let block = self.blocks.at(last);
        last * BLOCK_IDS + if block.has_map { BLOCK_IDS } else { block.cells.into() }
    }

    /// The lowest free id of a block that had a removal, or else of the last block.
    pub(super) fn add(&mut self, name: &[u8]) -> Id {
        let is_full = |block: &Block| u32::from(block.len) == BLOCK_IDS;
        let vacant = self.rare.as_ref().and_then(|rare| Some(*rare.vacant.at(rare.vacant_len.checked_sub(1)?)));
        if vacant.is_none() && self.blocks_len.checked_sub(1).is_none_or(|last| is_full(self.blocks.at(last))) {
            self.blocks_len += 1;
        }
        let index = vacant.unwrap_or(self.blocks_len - 1);
        let will_fill = index >= SMALL_BLOCKS && index + 1 == self.blocks_len;
        let block = self.blocks.edit(index);
        let (length, text) = if block.takes(name) { (name.len() as u8, name) } else { (APART, &[][..]) };
        let id = index * BLOCK_IDS + block.insert(length, text, will_fill) as Id;
        if length == APART {
            self.rare.get_or_insert_default().apart.set(id, Shared::copy_of(name));
        }
        if let Some(rare) = self.rare.as_mut().filter(|_| vacant.is_some() && is_full(block)) {
            rare.vacant_len -= 1;
            rare.vacant.pop(rare.vacant_len);
        }
        self.len += 1;
        id
    }

    pub(super) fn remove(&mut self, id: Id) {
        if let Some(rare) = &mut self.rare {
            rare.apart.set(id, Shared::default());
        }
        let (index, slot) = split(id);
        let block = self.blocks.edit(index);
        if u32::from(block.len) == BLOCK_IDS {
            let rare = self.rare.get_or_insert_default();
            *rare.vacant.edit(rare.vacant_len) = index;
            rare.vacant_len += 1;
        }
        block.remove(slot);
        self.len -= 1;
    }
}
