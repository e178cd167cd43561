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
//!
//! A row has the id first, and then the key's words from the last to the first. Read as one little-endian
//! number, it therefore sorts as its key does, and a search compares several words at once.

mod search;

pub(super) use search::Ties;
use smallvec::SmallVec;

use super::prefetch::Lines;
use super::{Id, Key, MAX_KEY_WORDS, Shared, heap_fields};

const COLUMN_BYTES: usize = 10;
const SPARE_BYTES: usize = 8;

/// Unpacked rows, one after the other: the id, then the key's words.
pub(super) type Words = SmallVec<[u64; 400]>;

/// One column of a leaf that has rows.
#[derive(Clone, Copy)]
struct Column<'a> {
    /// From the first row's cell on, through the spare bytes behind the last row's.
    cells: &'a [u8],
    stride: usize,
    base: u64,
    mask: u64,
}

impl Column<'_> {
    #[inline(always)]
    fn get(self, row: usize) -> u64 {
        // Clamping costs less than a check that can fail, and keeps the searches free of branches.
        let at = (row * self.stride).min(self.cells.len() - 8);
        // SAFETY: `Packed::column` saw that there are at least eight bytes, and so they are at `at`.
        let word = unsafe { self.cells.as_ptr().add(at).cast::<u64>().read_unaligned() };
        self.base.wrapping_add(u64::from_le(word) & self.mask)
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

/// A column's part of the header.
type Layout = [u8; COLUMN_BYTES];

/// The header of so many columns.
#[inline(always)]
fn layouts(bytes: &[u8], columns: usize) -> &[Layout] {
    // SAFETY: they are bytes in bounds. `as_chunks` would divide what has just been multiplied.
    unsafe { std::slice::from_raw_parts(bytes[..columns * COLUMN_BYTES].as_ptr().cast(), columns) }
}

#[inline(always)]
fn fits(column: &Layout, word: u64) -> bool {
    word.wrapping_sub(word_at(column, 0)) <= mask_of(column[9])
}

/// In address order, so that a cell's spare bytes spill only onto what comes after it.
///
/// # Safety
/// `cells` must have the row's stride by this header, and the spare bytes.
#[inline(always)]
unsafe fn write_row(header: &[Layout], cells: &mut [u8], id: u64, key: &[u64]) {
    let mut write = |column: &Layout, word: u64| {
        let difference = word.wrapping_sub(word_at(column, 0)).to_le();
        // SAFETY: no offset is past the stride.
        unsafe { cells.as_mut_ptr().add(column[8].into()).cast::<u64>().write_unaligned(difference) };
    };
    write(&header[0], id);
    for at in (0..key.len().min(header.len() - 1)).rev() {
        write(&header[at + 1], key[at]);
    }
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Packed {
    bytes: Shared<u8>,
    /// Where the leaf hangs, and its slot there. They live here to fill the struct's padding.
    pub(super) parent: u32,
    pub(super) slot: u8,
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
    fn column(&self, index: usize) -> Column<'_> {
        let bytes = &*self.bytes;
        let header: &[u8; COLUMN_BYTES] = bytes[..(index + 1) * COLUMN_BYTES].last_chunk().expect("a column");
        let start = self.header_bytes() + usize::from(header[8]);
        assert!(start + 8 <= bytes.len());
        Column {
            cells: &bytes[start..],
            stride: self.stride.into(),
            base: word_at(header, 0),
            mask: mask_of(header[9]),
        }
    }

    /// The whole leaf, which takes little longer to fetch than one line.
    #[inline(always)]
    pub(super) fn lines(&self) -> Lines {
        Lines::new(self.bytes.as_ptr(), self.used_bytes())
    }

    /// One word of a row's key.
    #[inline(always)]
    pub(super) fn word(&self, row: usize, index: usize) -> u64 {
        self.column(index + 1).get(row)
    }

    #[inline(always)]
    pub(super) fn id(&self, row: usize) -> Id {
        self.column(0).get(row) as Id
    }

    #[inline(always)]
    pub(super) fn key(&self, row: usize) -> Key {
        let mut key = Key::new();
        self.words(row).for_each(|word| key.push(word));
        key
    }

    /// The words of a row's key.
    #[inline(always)]
    pub(super) fn words(&self, row: usize) -> impl Iterator<Item = u64> {
        let start = self.header_bytes() + self.row_offset(row);
        let cells = &self.bytes[start..start + usize::from(self.stride) + SPARE_BYTES];
        self.key_columns().iter().map(move |column| {
            // SAFETY: no offset is past the stride.
            let cell = unsafe { cells.as_ptr().add(column[8].into()).cast::<u64>().read_unaligned() };
            word_at(column, 0).wrapping_add(u64::from_le(cell) & mask_of(column[9]))
        })
    }

    /// Changes a row's key. False, with nothing changed, if a word does not fit its column.
    pub(super) fn overwrite(&mut self, row: usize, key: &[u64]) -> bool {
        let (header_bytes, at, used) = (self.header_bytes(), self.row_offset(row), self.used_bytes());
        let (header, cells) = self.bytes.refit(used, used + SPARE_BYTES).split_at_mut(header_bytes);
        let columns = || header.as_chunks::<COLUMN_BYTES>().0[1..].iter().zip(key);
        let fits = columns().all(|(column, &word)| fits(column, word));
        for (column, word) in columns().filter(|_| fits) {
            let cell = &mut cells[at + usize::from(column[8])..][..8];
            let changed = word_at(cell, 0) & !mask_of(column[9]) | word.wrapping_sub(word_at(column, 0));
            cell.copy_from_slice(&changed.to_le_bytes());
        }
        fits
    }

    /// Fills `into` with the ids and keys of the rows from `from` on.
    #[inline(always)]
    pub(super) fn read(&self, from: usize, into: &mut [u64]) {
        let columns = usize::from(self.columns);
        if columns == 3 {
            let (id, score, time) = (self.column(0), self.column(1), self.column(2));
            for (row, to) in (from..).zip(into.as_chunks_mut().0) {
                *to = [id.get(row), score.get(row), time.get(row)];
            }
            return;
        }
        for index in 0..columns.min(into.len()) {
            let (column, mut at, mut row) = (self.column(index), index, from);
            while at < into.len() {
                into[at] = column.get(row);
                (at, row) = (at + columns, row + 1);
            }
        }
    }

    /// The description of each word of the key.
    #[inline(always)]
    fn key_columns(&self) -> &[Layout] {
        &layouts(&self.bytes, self.columns.into())[1..]
    }

    /// Whether both are known to have the same rows, without reading them.
    pub(super) fn shares_rows(&self, other: &Self) -> bool {
        self.bytes == other.bytes && self.len == other.len
    }

    pub(super) fn unpack(&self) -> Words {
        let mut words = Words::from_elem(0, self.len() * usize::from(self.columns));
        self.read(0, &mut words);
        words
    }

    /// Takes away the rows after the first `keep`, and gives them unpacked.
    pub(super) fn split_off(&mut self, keep: usize) -> Words {
        let mut words = Words::from_elem(0, (self.len() - keep) * usize::from(self.columns));
        self.read(keep, &mut words);
        self.len = keep as u8;
        words
    }

    /// Replaces all rows.
    pub(super) fn pack(&mut self, words: &[u64], columns: usize) {
        let (mut header, mut stride) = ([[0; COLUMN_BYTES]; 1 + MAX_KEY_WORDS], 0);
        for index in std::iter::once(0).chain((1..columns).rev()) {
            let values = words.chunks_exact(columns).map(|row| row[index]);
            let (low, high) = values.fold((u64::MAX, 0), |(l, h), v| (l.min(v), h.max(v)));
            let spread = high.saturating_sub(low);
            let width = (u64::BITS - spread.saturating_add(spread / 4).leading_zeros()).div_ceil(8) as u8;
            // With room to spare and centred, so that later rows on either side fit without another repack.
            let base = low.saturating_sub((mask_of(width) - spread) / 2).min(!mask_of(width));
            header[index][..8].copy_from_slice(&base.to_le_bytes());
            header[index][8..].copy_from_slice(&[stride, width]);
            stride += width;
        }
        (self.len, self.stride, self.columns) = ((words.len() / columns) as u8, stride, columns as u8);
        let (header, header_bytes) = (&header[..columns], self.header_bytes());
        self.bytes = Shared::starting_with(header.as_flattened(), self.used_bytes() + SPARE_BYTES);
        let cells = &mut self.bytes.unshared()[header_bytes..];
        for (row, values) in words.chunks_exact(columns).enumerate() {
            let cells = &mut cells[row * usize::from(stride)..][..usize::from(stride) + SPARE_BYTES];
            // SAFETY: `cells` has a stride and the spare bytes.
            unsafe { write_row(header, cells, values[0], &values[1..]) };
        }
    }

    /// Whether a row can be added without packing the others anew.
    #[inline(always)]
    pub(super) fn admits(&self, id: Id, key: &[u64]) -> bool {
        self.len > 0 && {
            let header = layouts(&self.bytes, key.len() + 1);
            fits(&header[0], id.into()) && (0..key.len()).all(|at| fits(&header[at + 1], key[at]))
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, row: usize, id: Id, key: &[u64]) {
        if !self.admits(id, key) {
            return self.repack_with(row, id, key);
        }
        self.shift(self.len(), row, id, key);
        self.len += 1;
    }

    /// Puts a row that it admits at `to`, in place of that at `from`, which may be one past the last. Those
    /// between make way.
    #[inline(always)]
    pub(super) fn shift(&mut self, from: usize, to: usize, id: Id, key: &[u64]) {
        assert!(usize::from(self.columns) == key.len() + 1);
        let (stride, used) = (usize::from(self.stride), self.used_bytes());
        let [from, to] = [from, to].map(|row| self.header_bytes() + self.row_offset(row));
        let bytes = self.bytes.refit(used, used.max(from + stride) + SPARE_BYTES);
        if to < from {
            bytes.copy_within(to..from, to + stride);
        } else if from < to {
            bytes.copy_within(from + stride..to + stride, from);
        }
        let (header, cells) = bytes.split_at_mut(to);
        // The last cell's spare bytes spill onto the next row, which is then put back.
        let next = word_at(cells, stride);
        // SAFETY: reading `next` has shown that there is room.
        unsafe { write_row(layouts(header, key.len() + 1), cells, id.into(), key) };
        cells[stride..stride + 8].copy_from_slice(&next.to_le_bytes());
    }

    #[inline(never)]
    fn repack_with(&mut self, row: usize, id: Id, key: &[u64]) {
        let (mut words, at) = (self.unpack(), row * (key.len() + 1));
        words.insert(at, id.into());
        words.insert_from_slice(at + 1, key);
        self.pack(&words, key.len() + 1);
    }

    /// The only row stays readable after it is removed.
    #[inline(always)]
    pub(super) fn remove(&mut self, row: usize) {
        let (used, stride) = (self.used_bytes(), usize::from(self.stride));
        let at = self.header_bytes() + self.row_offset(row);
        self.bytes.refit(used, used + SPARE_BYTES).copy_within(at + stride..used, at);
        self.len -= 1;
    }
}
