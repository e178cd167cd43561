//! Finding a row in a leaf, by its id or by its key.

use std::cmp::Ordering;

use super::{Column, Packed, mask_of, word_at};
use crate::index::Id;
use crate::index::bisect::partition;

/// Which of the rows that match a search come before its place.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::index) enum Ties {
    None,
    All,
    Some,
}

impl Packed {
    /// The row of an id, in a leaf that has rows.
    #[inline(always)]
    pub(in crate::index) fn position_of(&self, id: Id) -> Option<usize> {
        let Column { cells, stride, base, mask } = self.column(0);
        let (wanted, mask) = (u64::from(id).wrapping_sub(base) as u32, mask as u32);
        assert!(self.len > 0 && self.row_offset(self.len() - 1) + 4 <= cells.len());
        // SAFETY: the assertion covers the last row's cell, and so all before it.
        let cell = |at: *const u8| u32::from_le(unsafe { at.cast::<u32>().read_unaligned() });
        let (mut from, mut at, fours) = (0, cells.as_ptr(), if mask < 0xFFFF { 0 } else { self.len() & !3 });
        // Two bytes can be compared where they lie, and nearly always tell.
        while from < fours && (0..4).all(|row| cell(at.wrapping_add(row * stride)) as u16 != wanted as u16) {
            (from, at) = (from + 4, at.wrapping_add(4 * stride));
        }
        (from..self.len()).find(|&row| cell(cells.as_ptr().wrapping_add(row * stride)) & mask == wanted)
    }

    /// Compares as many words of a row's key as `words` has.
    #[inline(always)]
    pub(in crate::index) fn compare(&self, row: usize, words: &[u64]) -> Ordering {
        self.words(row)
            .zip(words)
            .map(|(own, word)| own.cmp(word))
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// The last eight bytes of a row, which are the most significant.
    #[inline(always)]
    fn head(&self, row: usize) -> u64 {
        word_at(&self.bytes, self.header_bytes() + self.row_offset(row + 1) - 8)
    }

    /// How many of the first `rows` rows have a head of at most `bound`.
    #[inline(always)]
    fn heads_up_to(&self, rows: usize, bound: u64) -> usize {
        let (header_bytes, stride) = (self.header_bytes(), usize::from(self.stride));
        let ends = self.bytes[header_bytes - 8..header_bytes + rows * stride].as_ptr().wrapping_add(stride);
        // SAFETY: the slice holds the head of each of those rows.
        let head = |row: usize| u64::from_le(unsafe { ends.add(row * stride).cast::<u64>().read_unaligned() });
        partition(0, rows, |row| head(row) <= bound)
    }

    /// How many rows come before `words`, a key or its first words. `precedes` decides for those that begin
    /// with them, and `ties` says what is known of its answers.
    #[inline(always)]
    pub(in crate::index) fn count_before(&self, words: &[u64], ties: Ties, precedes: impl Fn(Id) -> bool) -> usize {
        let Some(last) = self.len().checked_sub(1) else { return 0 };
        // The heads of the rows that may begin with `words` are from `low` to `low | rest`.
        let (mut low, mut rest, mut ties) = (0, u64::MAX, ties);
        for (column, &word) in self.key_columns().iter().zip(words) {
            let ((difference, is_below), mask) = (word.overflowing_sub(word_at(column, 0)), mask_of(column[9]));
            if is_below || difference > mask {
                ties = if is_below { Ties::None } else { Ties::All };
                break;
            }
            let (room, bits) = (u64::BITS - rest.leading_zeros(), 8 * u32::from(column[9]));
            if bits > room {
                (low, rest, ties) = (low | difference.unbounded_shr(bits - room), 0, Ties::Some);
                break;
            }
            (low, rest) = (low | difference.unbounded_shl(room - bits), rest.unbounded_shr(bits));
        }
        let Some(bound) = (if ties == Ties::None { low.checked_sub(1) } else { Some(low | rest) }) else { return 0 };
        // A long tie ends a leaf.
        let end = if self.head(last) <= bound { last + 1 } else { self.heads_up_to(last, bound) };
        if ties != Ties::Some || end == 0 || self.head(end - 1) < low {
            return end;
        }
        self.count_in_tie(end, low, words, &precedes)
    }

    /// The same where the rows just before `end` have heads from `low` on, which do not tell.
    #[inline(never)]
    fn count_in_tie(&self, end: usize, low: u64, words: &[u64], precedes: &dyn Fn(Id) -> bool) -> usize {
        let is_before = |row| match self.compare(row, words) {
            Ordering::Equal => precedes(self.id(row)),
            order => order.is_lt(),
        };
        partition(low.checked_sub(1).map_or(0, |bound| self.heads_up_to(end, bound)), end, is_before)
    }

    /// Whether `word` lies strictly between the first words of its first and its last row.
    #[inline(always)]
    pub(in crate::index) fn surrounds(&self, word: u64) -> bool {
        let column = self.column(1);
        column.get(0) < word && word < column.get(self.len() - 1)
    }
}
