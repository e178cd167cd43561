//! A value for some ids, at a cost that follows how many have one.

use super::heap::Item;
use super::paged::Paged;
use super::{Burst, Copies, Heap, Id, Mover, Shared, WARM_LINES, heap_fields, prefetch_once};

/// Ids in a block: a full one of 4-byte values, with its reference count, is 2 KiB.
const BLOCK_IDS: usize = 510;

/// A value whose default means "none".
pub trait Cell: Clone + Item {
    fn is_set(&self) -> bool;
}

impl Cell for bool {
    fn is_set(&self) -> bool {
        *self
    }
}

impl Cell for u32 {
    fn is_set(&self) -> bool {
        *self != 0
    }
}

impl Cell for u64 {
    fn is_set(&self) -> bool {
        *self != 0
    }
}

impl Cell for Shared<u8> {
    fn is_set(&self) -> bool {
        self.exists()
    }
}

#[derive(Clone, PartialEq)]
enum Block<T> {
    /// Indexed by offset. Kept while at least a sixth of the cells are set.
    Dense { len: u16, cells: Shared<T> },
    /// The first `len` pairs, sorted by offset.
    Sparse { len: u16, cells: Shared<(u16, T)> },
}

impl<T> Default for Block<T> {
    fn default() -> Self {
        Self::Sparse { len: 0, cells: Shared::default() }
    }
}

impl<T: Cell> Block<T> {
    #[inline(always)]
    fn get(&self, offset: usize) -> Option<&T> {
        match self {
            Self::Dense { cells, .. } => cells.get(offset).filter(|cell| cell.is_set()),
            Self::Sparse { len, cells } => get_sparse(&cells[..usize::from(*len)], offset),
        }
    }

    #[inline(always)]
    fn cell_near(&self, offset: usize) -> *const u8 {
        match self {
            Self::Dense { cells, .. } => cells.as_ptr().wrapping_add(offset).cast(),
            Self::Sparse { len, cells } => {
                std::hint::cold_path();
                cells.as_ptr().wrapping_add(offset * usize::from(*len) / BLOCK_IDS).cast()
            }
        }
    }

    #[inline(never)]
    fn replace(&mut self, offset: usize, value: T) -> T {
        match self {
            Self::Dense { len, cells } if offset < cells.len().max(usize::from(*len) * 3) => {
                *len += u16::from(value.is_set());
                let old = std::mem::replace(cells.reach(offset, BLOCK_IDS), value);
                *len -= u16::from(old.is_set());
                if *len == 0 || usize::from(*len) * 6 + 12 < cells.len() {
                    self.make_sparse();
                }
                old
            }
            Self::Dense { .. } => {
                self.make_sparse();
                self.replace(offset, value)
            }
            Self::Sparse { len, cells } => {
                let old = replace_sparse(len, cells, offset, value);
                let used = &cells[..usize::from(*len)];
                if used.last().is_some_and(|last| usize::from(last.0) < used.len() * 3) {
                    let mut dense = Shared::default();
                    for (offset, value) in used.iter().rev() {
                        *dense.reach(usize::from(*offset), BLOCK_IDS) = value.clone();
                    }
                    *self = Self::Dense { len: *len, cells: dense };
                }
                old
            }
        }
    }

    fn make_sparse(&mut self) {
        let Self::Dense { len, cells } = std::mem::take(self) else { return };
        let mut sparse = Shared::default();
        if len > 0 {
            sparse.resize(Shared::<(u16, T)>::capacity_for(usize::from(len)));
        }
        let set = (0..).zip(cells.iter().cloned()).filter(|(_, cell)| cell.is_set());
        sparse.edit().iter_mut().zip(set).for_each(|(to, pair)| *to = pair);
        *self = Self::Sparse { len, cells: sparse };
    }

    fn next_from(&self, offset: usize) -> Option<usize> {
        match self {
            Self::Dense { cells, .. } => (offset..cells.len()).find(|&at| cells[at].is_set()),
            Self::Sparse { len, cells } => {
                let used = &cells[..usize::from(*len)];
                let (Ok(at) | Err(at)) = search(used, offset);
                used.get(at).map(|pair| usize::from(pair.0))
            }
        }
    }
}

#[cold]
#[inline(never)]
fn get_sparse<T>(pairs: &[(u16, T)], offset: usize) -> Option<&T> {
    search(pairs, offset).ok().map(|at| &pairs[at].1)
}

fn search<T>(pairs: &[(u16, T)], offset: usize) -> Result<usize, usize> {
    // Ids are spread about evenly, so a guess and a short walk read fewer cache lines than halving.
    let mut at = offset * pairs.len() / BLOCK_IDS;
    while at > 0 && usize::from(pairs[at - 1].0) >= offset {
        at -= 1;
    }
    while pairs.get(at).is_some_and(|pair| usize::from(pair.0) < offset) {
        at += 1;
    }
    if pairs.get(at).is_some_and(|pair| usize::from(pair.0) == offset) { Ok(at) } else { Err(at) }
}

fn replace_sparse<T: Cell>(len: &mut u16, cells: &mut Shared<(u16, T)>, offset: usize, value: T) -> T {
    let used = usize::from(*len);
    match search(&cells[..used], offset) {
        Ok(at) if value.is_set() => std::mem::replace(&mut cells.edit()[at].1, value),
        Ok(at) => {
            let old = std::mem::take(&mut cells.edit()[at].1);
            cells.edit()[at..used].rotate_left(1);
            *len -= 1;
            if used == 1 {
                *cells = Shared::default();
            } else if used * 4 / 3 + 2 < cells.len() {
                cells.resize(Shared::<(u16, T)>::capacity_for(used));
            }
            old
        }
        Err(at) => {
            if used == cells.len() {
                cells.resize(Shared::<(u16, T)>::capacity_for(used + 1));
            }
            let pairs = &mut cells.edit()[at..=used];
            pairs.rotate_right(1);
            pairs[0] = (offset as u16, value);
            *len += 1;
            T::default()
        }
    }
}

impl<T: Item> Heap for Block<T> {
    fn weigh(&self, samples: usize) -> f64 {
        match self {
            Self::Dense { cells, .. } => cells.weigh(samples),
            Self::Sparse { cells, .. } => cells.weigh(samples),
        }
    }

    fn relocate(&mut self, mover: &mut Mover) {
        match self {
            Self::Dense { cells, .. } => cells.relocate(mover),
            Self::Sparse { cells, .. } => cells.relocate(mover),
        }
    }

    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        match (self, before) {
            (Self::Dense { cells, .. }, Self::Dense { cells: before, .. }) => cells.reshare(before, copies),
            (Self::Sparse { cells, .. }, Self::Sparse { cells: before, .. }) => cells.reshare(before, copies),
            (Self::Dense { cells, .. }, _) => cells.reshare(&Shared::default(), copies),
            (Self::Sparse { cells, .. }, _) => cells.reshare(&Shared::default(), copies),
        }
    }
}

/// A map from ids to values.
#[derive(Clone, Default)]
pub struct Column<T> {
    blocks: Paged<Block<T>>,
    len: u32,
}

heap_fields!(Column<bool>: blocks);
heap_fields!(Column<u32>: blocks);
heap_fields!(Column<u64>: blocks);

impl Heap for Column<Shared<u8>> {
    fn weigh(&self, samples: usize) -> f64 {
        // Weighing one block reads hundreds of values.
        self.blocks.weigh(samples.div_ceil(16))
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.blocks.relocate(mover);
    }

    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        self.blocks.reshare(&before.blocks, copies);
    }
}

#[inline(always)]
fn split(id: Id) -> (u32, usize) {
    (id / BLOCK_IDS as u32, id as usize % BLOCK_IDS)
}

impl<T: Cell> Column<T> {
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn get(&self, id: Id) -> Option<&T> {
        let (block, offset) = split(id);
        self.blocks.get(block)?.get(offset)
    }

    /// The value, or the default.
    #[inline(always)]
    pub fn value(&self, id: Id) -> T {
        self.get(id).cloned().unwrap_or_default()
    }

    /// What `prefetch` will read.
    #[inline(always)]
    pub fn prefetch_block(&self, id: Id, burst: &mut Burst) {
        self.blocks.prefetch(split(id).0, burst);
    }

    #[inline(always)]
    pub fn prefetch(&self, id: Id, burst: &mut Burst) {
        let (block, offset) = split(id);
        if let Some(block) = self.blocks.get(block) {
            burst.line(block.cell_near(offset));
            burst.came_from(block, WARM_LINES);
        }
    }

    /// As `prefetch`, at once.
    #[inline(always)]
    pub fn fetch(&self, id: Id) {
        let (block, offset) = split(id);
        self.blocks.get(block).into_iter().for_each(|block| prefetch_once(block.cell_near(offset)));
    }

    /// As `set`, but quicker for an id that has a value and gets another.
    #[inline(always)]
    pub(super) fn update(&mut self, id: Id, value: T) {
        let (block, offset) = split(id);
        match self.blocks.edit(block) {
            Block::Dense { cells, .. } => *cells.reach(offset, BLOCK_IDS) = value,
            Block::Sparse { .. } => _ = self.set(id, value),
        }
    }

    /// Stores `value`, or with the default removes the entry. Returns what was there.
    #[inline(never)]
    pub fn set(&mut self, id: Id, value: T) -> T {
        if !value.is_set() && self.get(id).is_none() {
            return value;
        }
        let (block, offset) = split(id);
        let block = self.blocks.edit(block);
        if let Block::Dense { len, cells } = block
            && value.is_set()
            && let Some(cell) = cells.edit().get_mut(offset)
        {
            *len += u16::from(!cell.is_set());
            self.len += u32::from(!cell.is_set());
            return std::mem::replace(cell, value);
        }
        self.len += u32::from(value.is_set());
        let old = block.replace(offset, value);
        self.len -= u32::from(old.is_set());
        if self.len == 0 {
            self.blocks = Paged::default();
        }
        old
    }

    /// The ids whose values differ. No block that the two share is read.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Id> {
        let ids = |block: u32| block * BLOCK_IDS as Id..(block + 1) * BLOCK_IDS as Id;
        self.blocks.differences(&other.blocks).flat_map(ids).filter(|&id| self.get(id) != other.get(id))
    }

    /// The ids that have a value, ascending from `from`.
    pub fn ids_from(&self, from: Id) -> impl Iterator<Item = Id> {
        let (mut block, mut offset) = split(from);
        let end = self.blocks.end();
        std::iter::from_fn(move || {
            while block < end {
                if let Some(found) = self.blocks.get(block).and_then(|b| b.next_from(offset)) {
                    offset = found + 1;
                    return Some(block * BLOCK_IDS as u32 + found as u32);
                }
                (block, offset) = (block + 1, 0);
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn equals_a_map_while_filling_and_draining() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut column, mut model) = (Column::<u32>::default(), BTreeMap::new());
        for (ids, fill) in [(40, 0.9), (3_000, 0.9), (3_000, 0.03), (900_000, 0.5), (40, 0.0)] {
            let (copy, copied) = (column.clone(), model.clone());
            for _ in 0..15_000 {
                let id = random.u32(..ids);
                let value = if random.f64() < fill { random.u32(1..) } else { 0 };
                let old = if value == 0 { model.remove(&id) } else { model.insert(id, value) };
                assert_eq!(column.set(id, value), old.unwrap_or(0));
            }
            for (column, model) in [(&column, &model), (&copy, &copied)] {
                let pairs = column.ids_from(0).map(|id| (id, column.value(id)));
                assert_eq!(&pairs.collect::<BTreeMap<_, _>>(), model);
                assert_eq!(column.len(), model.len());
            }
        }
    }
}
