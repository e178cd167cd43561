//! One word of a score.

use super::field::Quotient;
use super::{Field, HalfLife, Kind};

/// The word of a ratio that is nil, which ranks after every number.
pub(super) const NIL: u64 = u64::MAX;

/// Where a term comes from. Fields and ratios go by their indexes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Field(u8),
    Fading(u8, HalfLife),
    Ratio(u8),
    Total,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Term {
    pub(super) source: Source,
    /// That of what is stored.
    kind: Kind,
    /// Turns what is stored into a word that is smaller for the better row.
    flip: u64,
    /// What else is flipped in a negative number. Those of a float grow the other way.
    negative_flip: i64,
}

impl Term {
    pub(super) fn new(source: Source, field: &Field) -> Self {
        let flip = if field.ascending { 0 } else { u64::MAX };
        let (kind, flip) = match source {
            // A level has no sign.
            Source::Fading(..) => (Kind::Int, flip),
            _ => (field.kind, flip ^ 1 << 63),
        };
        Self { source, kind, flip, negative_flip: if kind == Kind::Float { i64::MAX } else { 0 } }
    }

    fn is_ascending(self) -> bool {
        self.flip & 1 == 0
    }

    #[inline(always)]
    pub(super) fn word(self, stored: i64) -> u64 {
        (stored ^ stored >> 63 & self.negative_flip) as u64 ^ self.flip
    }

    #[inline(always)]
    pub(super) fn stored(self, word: u64) -> i64 {
        let number = (word ^ self.flip) as i64;
        number ^ number >> 63 & self.negative_flip
    }

    pub(super) fn shown_kind(self) -> Kind {
        if matches!(self.source, Source::Fading(..)) { Kind::Float } else { self.kind }
    }

    #[inline(always)]
    pub(super) fn shown(self, word: u64, instant: i64) -> Option<(Kind, i64)> {
        match self.source {
            Source::Field(_) | Source::Total => Some((self.kind, self.stored(word))),
            Source::Ratio(_) => (word != NIL).then(|| (self.kind, self.stored(word))),
            Source::Fading(_, half_life) => Some((Kind::Float, half_life.shown(self.stored(word), instant))),
        }
    }

    /// The best and the worst word that shows a value from `low` to `high`, which are words of the shown kind.
    pub(super) fn words_within(self, (mut low, mut high): (u64, u64), instant: i64) -> Option<(u64, u64)> {
        match self.source {
            Source::Field(_) | Source::Total => {}
            Source::Ratio(_) => {
                let [least, most] = [-Quotient::LIMIT, Quotient::LIMIT].map(|limit| self.kind.word(limit));
                (low, high) = (low.max(least), high.min(most));
            }
            Source::Fading(_, half_life) => {
                let shown = |level: u64| Kind::Float.word(half_life.shown(level as i64, instant));
                let below = last_level(|level| shown(level) < low);
                (low, high) =
                    (below.map_or(Some(0), |level| level.checked_add(1))?, last_level(|level| shown(level) <= high)?);
            }
        }
        (low <= high).then_some(if self.is_ascending() { (low, high) } else { (!high, !low) })
    }

    /// A number that differs, as a rule, between terms whose words do not compare. Positions carry these.
    pub(super) fn code(self) -> u16 {
        let kind = match (self.source, self.kind) {
            (Source::Fading(_, half_life), _) => 20 + (half_life.0.get() % 32_707) as u16,
            (_, Kind::Float) => 19,
            (_, kind) => kind.decimals().into(),
        };
        kind * 2 + u16::from(self.is_ascending()) + 1
    }
}

/// The highest level for which `holds`, given that it holds for all below that.
fn last_level(holds: impl Fn(u64) -> bool) -> Option<u64> {
    let raise = |level: u64, bit: u32| if holds(level | 1 << bit) { level | 1 << bit } else { level };
    holds(0).then(|| (0..u64::BITS).rev().fold(0, raise))
}
