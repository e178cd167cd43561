//! The limit on the size of a reply, which is checked before any of it is built.

use super::{Answer, Cell, Frame};
use crate::board::{Result, fail, limits};
use crate::query::json::ESCAPE_BYTES;
use crate::score::{MAX_FIELDS, Text};

/// Of protocol, as RESP2 has it. RESP3 differs only by two bytes less for each nil.
const MAX_BYTES: usize = 64 << 20;
const NIL: usize = "$-1\r\n".len();
/// More than any value takes with its punctuation, apart from the texts that users choose. That of a
/// position is for each word of its key.
const VALUE_BYTES: usize = 64;
/// So many rows of a board fit whatever they hold, if they have no extras.
const PLAIN_ROWS: usize = MAX_BYTES
    / (ESCAPE_BYTES * (limits::MEMBER_BYTES + (MAX_FIELDS + 1) * limits::NAME_BYTES) + VALUE_BYTES * (MAX_FIELDS + 8));

/// An integer, or the header of an array, a map or a string.
fn line(number: impl itoa::Integer) -> usize {
    1 + itoa::Buffer::new().format(number).len() + 2
}

fn bulk(len: usize) -> usize {
    line(len) + len + 2
}

impl Answer<'_, '_> {
    /// Spares usual replies the count. Only a sorted set's members can have any length.
    #[inline(always)]
    pub(super) fn may_be_too_large(&self) -> bool {
        let is_plain = self.rows.len() <= PLAIN_ROWS && self.extras.is_empty() && !self.reader.sources.is_zset();
        !is_plain && self.upper_bound() > MAX_BYTES
    }

    /// Adds up lengths, and reads no text.
    #[inline(never)]
    fn upper_bound(&self) -> usize {
        let (rows, words) = (self.rows.len(), self.reader.schema.score_words());
        let names = if words > 1 && self.reader.options.json { words * limits::NAME_BYTES } else { 0 };
        let mut texts = rows * names + self.rows.iter().map(|row| row.0.len()).sum::<usize>();
        let mut values = 4 + rows * (3 + words + self.extras.len());
        for (row, cell) in self.extras.iter().flat_map(|column| column.iter().enumerate()) {
            match cell {
                Cell::Nil | Cell::Integer(_) => {}
                Cell::Text(text) => texts += text.len(),
                Cell::Position => (texts, values) = (texts + self.rows.member(row).len(), values + words + 1),
                Cell::Groups(groups) => {
                    texts += groups.iter().map(|group| group.0.len() + group.1.len()).sum::<usize>();
                    values += groups.len();
                }
            }
        }
        texts.saturating_mul(ESCAPE_BYTES).saturating_add(values.saturating_mul(VALUE_BYTES))
    }

    /// Stops at the limit, so a refusal costs no more than the largest reply.
    #[cold]
    pub(super) fn count_bytes(&self) -> Result<usize> {
        let (is_json, (opening, closing)) = (self.reader.options.json, self.json_frame());
        let mut bytes = if is_json { opening.len() + closing.len() } else { self.frame_bytes() };
        for (row, (member, score)) in self.rows.iter().enumerate() {
            if is_json {
                self.write_row(&mut bytes, row, member, score);
            } else {
                bytes += self.row_bytes(row, member, score);
            }
            if (if is_json { bulk(bytes) } else { bytes }) > MAX_BYTES {
                // Released clients halve their page when an error names that setting.
                fail!("the reply is past the limit of 64 MiB, whatever rank.max-rows allows; ask for fewer rows");
            }
        }
        Ok(bytes)
    }

    fn frame_bytes(&self) -> usize {
        let list = line(self.rows.len());
        match self.frame {
            Frame::Single => 0,
            Frame::List => list,
            Frame::Page { total, page, pages } => {
                let names: usize = ["total", "page", "pages", "rows"].iter().map(|name| bulk(name.len())).sum();
                line(4) + names + line(total) + line(page) + line(pages) + list
            }
            Frame::Scan { cursor } => line(2) + bulk(cursor.to_string().len()) + list,
        }
    }

    fn row_bytes(&self, row: usize, member: &[u8], score: &[u64]) -> usize {
        let value = |(index, &word)| {
            self.reader.schema.print(index, word, &mut Text::default()).map_or(NIL, |text| bulk(text.len()))
        };
        let score = match score.len() {
            _ if !self.listing.has_score(row) => NIL,
            1 => value((0, &score[0])),
            len => line(len) + score.iter().enumerate().map(value).sum::<usize>(),
        };
        let cell = |column: &Vec<Cell>| match &column[row] {
            Cell::Nil => NIL,
            Cell::Text(text) => bulk(text.len()),
            Cell::Position => bulk(self.position(row).len()),
            Cell::Integer(number) => line(*number),
            Cell::Groups(groups) => groups.iter().fold(line(groups.len()), |sum, (name, value, rank)| {
                sum + line(3) + bulk(name.len()) + bulk(value.len()) + rank.map_or(NIL, line)
            }),
        };
        let rank = self.ranks.get(row).copied().map_or(NIL, line);
        line(3 + self.extras.len()) + rank + bulk(member.len()) + score + self.extras.iter().map(cell).sum::<usize>()
    }
}
