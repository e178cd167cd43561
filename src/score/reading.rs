//! What keys show to a reader.

use std::ops::Deref;

use super::{Bound, Kind, Schema, Text};
use crate::index::Key;

/// A schema, and the instant at which its fading fields are read.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    schema: &'a Schema,
    instant: i64,
}

impl Deref for Reading<'_> {
    type Target = Schema;

    #[inline(always)]
    fn deref(&self) -> &Schema {
        self.schema
    }
}

impl Schema {
    /// Asks for the instant only if a field fades.
    #[inline(always)]
    pub fn at(&self, instant: impl FnOnce() -> i64) -> Reading<'_> {
        Reading { schema: self, instant: if self.fades() { instant() } else { 0 } }
    }
}

impl Reading<'_> {
    /// The type and the value of one word of a score. `None` for a ratio that is nil.
    #[inline(always)]
    pub fn term(self, index: usize, word: u64) -> Option<(Kind, i64)> {
        self.terms()[index].shown(word, self.instant)
    }

    /// The same as text.
    #[inline(always)]
    pub fn print(self, index: usize, word: u64, text: &mut Text) -> Option<&[u8]> {
        self.term(index, word).map(|(kind, value)| kind.print(value, text))
    }

    /// The key of a row whose fields were set to these values just now.
    pub fn key_for(self, values: &[i64]) -> Option<Key> {
        let stored = self.fields().iter().zip(values).map(|(field, &value)| field.stored(value, self.instant));
        self.key(&stored.collect::<Option<Vec<_>>>()?, 0)
    }

    /// The best and the worst first word of the scores that show from `min` to `max`, if there are any.
    pub fn first_words(self, min: Bound, max: Bound) -> Option<(u64, u64)> {
        self.terms()[0].words_within(Bound::words(min, max)?, self.instant)
    }
}
