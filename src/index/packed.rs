//! The rows of one leaf, packed.
//!
//! A row is an id and the words of its key. Neighbours in rank order are much alike, so each column
//! stores a base once and, for each row, only as many bytes as its largest difference needs: none
//! where all rows agree.
//!
//! ```text
//! for each column: base (8 bytes), offset in the row (1), width (1)
//! the rows, `stride` bytes each
//! 8 spare bytes, so that any cell can be read as a whole word
//! ```

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Id, Key, Shared, heap_fields, prefetch};

const COLUMN_BYTES: usize = 10;
const SPARE_BYTES: usize = 8;

/// Unpacked rows, one after the other: the id, then the key's words.
pub(super) type Words = SmallVec<[u64; 200]>;

#[derive(Clone, Copy)]
struct Column {
    base: u64,
    mask: u64,
    /// Of the first row's cell in the block.
    offset: usize,
}

impl Column {
    #[inline(always)]
    fn read(self, bytes: &[u8], row_offset: usize) -> u64 {
        self.base.wrapping_add(word_at(bytes, self.offset + row_offset) & self.mask)
    }

    #[inline(always)]
    fn write(self, bytes: &mut [u8], row_offset: usize, value: u64) {
        let at = self.offset + row_offset;
        let word = word_at(bytes, at) & !self.mask | value.wrapping_sub(self.base);
        bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
    }

    #[inline(always)]
    fn fits(self, value: u64) -> bool {
        value.wrapping_sub(self.base) <= self.mask
    }
}

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

#[inline(always)]
fn mask_of(width: u8) -> u64 {
    const MASKS: [u64; 16] = {
        let (mut masks, mut width) = ([u64::MAX; 16], 0);
        while width < 8 {
            masks[width] = (1 << (8 * width)) - 1;
            width += 1;
        }
        masks
    };
    MASKS[usize::from(width & 15)]
}

#[derive(Clone, Default)]
pub(super) struct Packed {
    bytes: Shared<u8>,
    /// Where the leaf hangs. It lives here to fill the struct's padding.
    pub(super) parent: u32,
    len: u8,
    stride: u8,
    columns: u8,
}

heap_fields!(Packed: bytes);

impl Packed {
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        usize::from(self.len)
    }

    #[inline(always)]
    fn row_offset(&self, row: usize) -> usize {
        row * usize::from(self.stride)
    }

    #[inline(always)]
    fn header_bytes(&self) -> usize {
        usize::from(self.columns) * COLUMN_BYTES
    }

    #[inline(always)]
    fn used_bytes(&self) -> usize {
        self.header_bytes() + self.row_offset(self.len())
    }

    #[inline(always)]
    fn column(&self, index: usize) -> Column {
        let header = &self.bytes[index * COLUMN_BYTES..][..COLUMN_BYTES];
        let offset = self.header_bytes() + usize::from(header[8]);
        Column { base: word_at(header, 0), mask: mask_of(header[9]), offset }
    }

    /// Fetches the whole leaf at once, for about the price of one miss.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        let (start, mut at) = (self.bytes.as_ptr(), 0);
        while at < self.used_bytes() + 63 {
            prefetch(start.wrapping_add(at));
            at += 64;
        }
    }

    #[inline(always)]
    pub(super) fn id(&self, row: usize) -> Id {
        self.column(0).read(&self.bytes, self.row_offset(row)) as Id
    }

    #[inline(always)]
    pub(super) fn key(&self, row: usize) -> Key {
        let (columns, offset) = (usize::from(self.columns), self.row_offset(row));
        let mut key = Key::new();
        (1..columns).for_each(|column| key.push(self.column(column).read(&self.bytes, offset)));
        key
    }

    /// Fills `into` with the ids and keys of the rows from `from` on.
    #[inline(always)]
    pub(super) fn read(&self, from: usize, into: &mut [u64]) {
        let (bytes, columns) = (&*self.bytes, usize::from(self.columns));
        for index in 0..columns {
            let (column, mut at, mut row) = (self.column(index), index, from);
            while at < into.len() {
                into[at] = column.read(bytes, self.row_offset(row));
                (at, row) = (at + columns, row + 1);
            }
        }
    }

    #[inline]
    pub(super) fn position_of(&self, id: Id) -> Option<usize> {
        let (bytes, column) = (&*self.bytes, self.column(0));
        let wanted = u64::from(id).wrapping_sub(column.base);
        (0..self.len()).find(|&row| word_at(bytes, column.offset + self.row_offset(row)) & column.mask == wanted)
    }

    /// Compares as many words of a row's key as `words` has.
    #[inline(always)]
    pub(super) fn compare(&self, row: usize, words: &[u64]) -> Ordering {
        for (index, word) in words.iter().enumerate() {
            let own = self.column(index + 1).read(&self.bytes, self.row_offset(row));
            if own != *word {
                return own.cmp(word);
            }
        }
        Ordering::Equal
    }

    /// The rows whose keys begin with `words`; where there are none, the place for one.
    #[inline(always)]
    pub(super) fn equal_range(&self, words: &[u64]) -> (usize, usize) {
        let (bytes, mut from, mut to) = (&*self.bytes, 0, self.len());
        for (index, &word) in words.iter().enumerate() {
            if from == to {
                break;
            }
            let column = self.column(index + 1);
            (from, to) = super::forest::narrow(from, to, word, |row| column.read(bytes, self.row_offset(row)));
        }
        (from, to)
    }

    pub(super) fn unpack(&self) -> Words {
        let mut words = Words::from_elem(0, self.len() * usize::from(self.columns));
        self.read(0, &mut words);
        words
    }

    /// Replaces all rows.
    pub(super) fn pack(&mut self, words: &[u64], columns: usize) {
        let mut header = SmallVec::<[u8; 64]>::new();
        let mut stride = 0;
        for index in 0..columns {
            let values = words.chunks_exact(columns).map(|row| row[index]);
            let (low, high) = values.fold((u64::MAX, 0), |(l, h), v| (l.min(v), h.max(v)));
            let spread = high.saturating_sub(low);
            let width = (u64::BITS - spread.leading_zeros()).div_ceil(8) as u8;
            // Centred, so that later rows on either side fit without another repack.
            let base = low.wrapping_sub((mask_of(width) - spread) / 2);
            header.extend_from_slice(&base.to_le_bytes());
            header.extend_from_slice(&[stride, width]);
            stride += width;
        }
        (self.len, self.stride, self.columns) = ((words.len() / columns) as u8, stride, columns as u8);
        let mut block = Shared::starting_with(&header, self.used_bytes() + SPARE_BYTES);
        std::mem::swap(&mut self.bytes, &mut block);
        let layout: SmallVec<[Column; 6]> = (0..columns).map(|index| self.column(index)).collect();
        let bytes = self.bytes.unshared();
        // In address order, a cell's spare bytes spill only onto cells still to be written.
        for (row, values) in words.chunks_exact(columns).enumerate() {
            for (column, value) in layout.iter().zip(values) {
                let at = column.offset + row * usize::from(stride);
                bytes[at..at + 8].copy_from_slice(&value.wrapping_sub(column.base).to_le_bytes());
            }
        }
    }

    #[inline]
    pub(super) fn insert(&mut self, row: usize, id: Id, key: &[u64]) {
        let mut layout = SmallVec::<[Column; 6]>::new();
        let values = || std::iter::once(u64::from(id)).chain(key.iter().copied());
        if self.len > 0 {
            (0..=key.len()).for_each(|index| layout.push(self.column(index)));
        }
        if self.len == 0 || !layout.iter().zip(values()).all(|(column, value)| column.fits(value)) {
            let mut words = self.unpack();
            words.insert_many(row * (key.len() + 1), values());
            return self.pack(&words, key.len() + 1);
        }
        let (used, stride, offset) = (self.used_bytes(), usize::from(self.stride), self.row_offset(row));
        let at = self.header_bytes() + offset;
        let bytes = self.bytes.refit(used, used + stride + SPARE_BYTES);
        bytes.copy_within(at..used, at + stride);
        layout.iter().zip(values()).for_each(|(column, value)| column.write(bytes, offset, value));
        self.len += 1;
    }

    #[inline]
    pub(super) fn remove(&mut self, row: usize) {
        let (used, stride) = (self.used_bytes(), usize::from(self.stride));
        let at = self.header_bytes() + self.row_offset(row);
        self.bytes.refit(used, used + SPARE_BYTES).copy_within(at + stride..used, at);
        self.len -= 1;
    }
}
