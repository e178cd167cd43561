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

use super::bisect::{equal_range, partition};
use super::{Id, Key, Need, Shared, heap_fields, prefetch, prefetch_once};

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

    /// Fetches the whole leaf at once, for about the price of one miss.
    #[inline(always)]
    pub(super) fn prefetch(&self, need: Need) {
        match need {
            Need::Now => self.each_line(prefetch_once),
            Need::Soon => self.each_line(prefetch),
        }
    }

    #[inline(always)]
    fn each_line(&self, visit: impl Fn(*const u8)) {
        const LINES: usize = 14;
        let (start, used) = (self.bytes.as_ptr(), self.used_bytes());
        if used <= LINES * 80 {
            // Some lines twice, which is cheaper than the mispredicted end of a loop.
            let step = used / LINES;
            (0..=LINES).for_each(|steps| visit(start.wrapping_add(steps * step)));
        } else {
            (0..used).step_by(64).for_each(|at| visit(start.wrapping_add(at)));
        }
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
        let (header, cells) = self.bytes.split_at(self.header_bytes());
        let cells = &cells[self.row_offset(row)..];
        let columns = header.as_chunks::<COLUMN_BYTES>().0[1..].iter();
        columns
            .map(move |column| word_at(column, 0).wrapping_add(word_at(cells, column[8].into()) & mask_of(column[9])))
    }

    /// Changes a row's key. False, with nothing changed, if a word does not fit its column.
    pub(super) fn overwrite(&mut self, row: usize, key: &[u64]) -> bool {
        let (header_bytes, at, used) = (self.header_bytes(), self.row_offset(row), self.used_bytes());
        let (header, cells) = self.bytes.refit(used, used + SPARE_BYTES).split_at_mut(header_bytes);
        let columns = || header.as_chunks::<COLUMN_BYTES>().0[1..].iter().zip(key);
        let fits = columns().all(|(column, word)| word.wrapping_sub(word_at(column, 0)) <= mask_of(column[9]));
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

    /// The row of an id, in a leaf that has rows.
    #[inline(always)]
    pub(super) fn position_of(&self, id: Id) -> Option<usize> {
        let Column { cells, stride, base, mask } = self.column(0);
        let (wanted, mask) = (u64::from(id).wrapping_sub(base) as u32, mask as u32);
        assert!(self.len > 0 && self.row_offset(self.len() - 1) + 4 <= cells.len());
        // SAFETY: the assertion covers the last row's cell, and so all before it.
        let cell =
            |row: usize| u32::from_le(unsafe { cells.as_ptr().add(row * stride).cast::<u32>().read_unaligned() });
        let mut from = 0;
        // Two bytes can be compared where they lie, and nearly always tell.
        while mask >= 0xFFFF && from + 4 <= self.len() && (from..from + 4).all(|row| cell(row) as u16 != wanted as u16)
        {
            from += 4;
        }
        (from..self.len()).find(|&row| cell(row) & mask == wanted)
    }

    /// How many rows have a key whose first word is at most `word`.
    #[inline(always)]
    pub(super) fn rows_up_to(&self, word: u64) -> usize {
        let Some(last) = self.len().checked_sub(1) else { return 0 };
        let column = self.column(1);
        // A long tie ends a leaf.
        if column.get(last) <= word { last + 1 } else { partition(0, last, |row| column.get(row) <= word) }
    }

    /// Compares as many words of a row's key as `words` has.
    #[inline(always)]
    pub(super) fn compare(&self, row: usize, words: &[u64]) -> Ordering {
        for (index, word) in words.iter().enumerate() {
            let own = self.word(row, index);
            if own != *word {
                return own.cmp(word);
            }
        }
        Ordering::Equal
    }

    /// The rows whose keys begin with `words`; where there are none, the place for one.
    #[inline(always)]
    pub(super) fn equal_range(&self, words: &[u64]) -> (usize, usize) {
        equal_range(
            0,
            self.len(),
            words,
            #[inline(always)]
            |index| {
                let column = self.column(index + 1);
                move |row| column.get(row)
            },
        )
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
        let mut header = SmallVec::<[u8; 64]>::new();
        let mut stride = 0;
        for index in 0..columns {
            let values = words.chunks_exact(columns).map(|row| row[index]);
            let (low, high) = values.fold((u64::MAX, 0), |(l, h), v| (l.min(v), h.max(v)));
            let spread = high.saturating_sub(low);
            let width = (u64::BITS - spread.saturating_add(spread / 4).leading_zeros()).div_ceil(8) as u8;
            // With room to spare and centred, so that later rows on either side fit without another repack.
            let base = low.wrapping_sub((mask_of(width) - spread) / 2);
            header.extend_from_slice(&base.to_le_bytes());
            header.extend_from_slice(&[stride, width]);
            stride += width;
        }
        (self.len, self.stride, self.columns) = ((words.len() / columns) as u8, stride, columns as u8);
        let mut block = Shared::starting_with(&header, self.used_bytes() + SPARE_BYTES);
        std::mem::swap(&mut self.bytes, &mut block);
        let (header, cells) = self.bytes.unshared().split_at_mut(header.len());
        let (header, mut at) = (header.as_chunks::<COLUMN_BYTES>().0, 0);
        // In address order, a cell's spare bytes spill only onto cells still to be written.
        for values in words.chunks_exact(columns) {
            for (column, value) in header.iter().zip(values) {
                cells[at..at + 8].copy_from_slice(&value.wrapping_sub(word_at(column, 0)).to_le_bytes());
                at += usize::from(column[9]);
            }
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, row: usize, id: Id, key: &[u64]) {
        let value = |index: usize| if index == 0 { u64::from(id) } else { key[index - 1] };
        let difference = |index: usize, column: &[u8; COLUMN_BYTES]| value(index).wrapping_sub(word_at(column, 0));
        let header_bytes = (key.len() + 1) * COLUMN_BYTES;
        let overflows = |(index, column): (usize, &[u8; COLUMN_BYTES])| difference(index, column) > mask_of(column[9]);
        if self.len == 0 || self.bytes[..header_bytes].as_chunks().0.iter().enumerate().any(overflows) {
            return self.repack_with(row, id, key);
        }
        let (stride, at) = (usize::from(self.stride), header_bytes + self.row_offset(row));
        let used = header_bytes + self.row_offset(self.len());
        let bytes = self.bytes.refit(used, used + stride + SPARE_BYTES);
        if at < used {
            bytes.copy_within(at..used, at + stride);
        }
        let (header, cells) = bytes.split_at_mut(at);
        // The last cell's spare bytes spill onto the next row, which is then put back.
        let next = word_at(cells, stride);
        for (index, column) in header[..header_bytes].as_chunks().0.iter().enumerate() {
            cells[usize::from(column[8])..][..8].copy_from_slice(&difference(index, column).to_le_bytes());
        }
        cells[stride..][..8].copy_from_slice(&next.to_le_bytes());
        self.len += 1;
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
