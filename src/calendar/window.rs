//! Rolling windows of periods.

use std::ops::RangeInclusive;

use super::{Calendar, Period, Span, Unit};

/// The current unit, and so many before it that there are `len` in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Window {
    pub unit: Unit,
    pub len: u16,
}

/// The units that a window covers at some time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reach {
    /// The ordinal of the oldest, and when that began.
    pub first: i32,
    pub from: i64,
    /// The ordinal of the newest, and its bounds.
    pub last: i32,
    pub newest: Span,
}

impl Reach {
    pub fn span(self) -> Span {
        Span { from: self.from, to: self.newest.to }
    }
}

impl Window {
    pub const LENS: RangeInclusive<u16> = 2..=400;

    /// Such as `day:last7`.
    pub fn name(self) -> String {
        format!("{}:last{}", self.unit.name(), self.len)
    }

    /// Reads what follows the colon of a name.
    pub fn parse(unit: Unit, text: &[u8]) -> Option<Self> {
        let (word, digits @ [b'1'..=b'9', ..]) = text.split_at_checked(4)? else { return None };
        word.eq_ignore_ascii_case(b"last").then_some(Self { unit, len: str::from_utf8(digits).ok()?.parse().ok()? })
    }

    /// The most that one member's increments may add up to in one unit. A window holds one unit more than its
    /// length, so whichever of them leave, the rest cannot overflow.
    pub fn sum_limit(self) -> u64 {
        (1 << 63) / (u64::from(self.len) + 2)
    }

    pub fn reach(self, calendar: &Calendar, time: i64) -> Reach {
        let (last @ Period { ordinal, .. }, newest) = calendar.period_at(self.unit, time);
        let first = calendar.back(last, u32::from(self.len) - 1);
        Reach { first: first.ordinal, from: calendar.span(first).from, last: ordinal, newest }
    }
}
