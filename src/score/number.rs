//! Reading, adding and printing numbers, exactly.

use std::cmp::Ordering;
use std::io::Write;
use std::ops::Deref;

/// The type of a field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Int,
    /// Fixed point with this many decimals.
    Decimal(u8),
    Float,
}

/// A decimal literal taken apart: `digits` × 10^`exponent`.
struct Literal<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i64,
}

fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

impl<'a> Literal<'a> {
    /// No field can tell apart anything beyond this, and it keeps the arithmetic in range.
    const HUGE: i128 = 10_i128.pow(30);
    /// Longer than any double written out in full.
    const MAX_BYTES: usize = 1_100;

    fn parse(text: &'a [u8]) -> Option<Self> {
        if text.len() > Self::MAX_BYTES {
            return None;
        }
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', rest @ ..] => {
                let (negative, rest) = split_sign(rest);
                let (digits @ [_, ..], []) = split_digits(rest) else { return None };
                let size = digits.iter().fold(0, |sum, digit| (sum * 10 + i64::from(digit - b'0')).min(100_000));
                if negative { -size } else { size }
            }
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { negative, whole, fraction, exponent })
    }

    /// The value times 10^`decimals`, rounded down, and whether that lost nothing.
    fn scaled(&self, decimals: u8) -> (i128, bool) {
        let point = self.whole.len() as i64 + self.exponent + i64::from(decimals);
        let (mut size, mut exact, mut seen) = (0, true, 0);
        for digit in self.whole.iter().chain(self.fraction) {
            if seen < point {
                size = (size * 10 + i128::from(digit - b'0')).min(Self::HUGE);
            } else {
                exact &= *digit == b'0';
            }
            seen += 1;
        }
        for _ in 0..(point - seen).min(31) {
            size = (size * 10).min(Self::HUGE);
        }
        (if self.negative { -size - i128::from(!exact) } else { size }, exact)
    }
}

/// Digits alone, as nearly every number is.
#[inline(always)]
fn small_integer(text: &[u8]) -> Option<i64> {
    let digit = |sum: i64, byte: &u8| byte.is_ascii_digit().then(|| sum * 10 + i64::from(byte - b'0'));
    (1..=18).contains(&text.len()).then(|| text.iter().try_fold(0, digit))?
}

fn parse_float(text: &[u8]) -> Option<f64> {
    Literal::parse(text)?;
    std::str::from_utf8(text).ok()?.parse().ok()
}

fn float(value: i64) -> f64 {
    f64::from_bits(value as u64)
}

impl Kind {
    pub fn decimals(self) -> u8 {
        if let Self::Decimal(decimals) = self { decimals } else { 0 }
    }

    /// A float's value. Negative zero becomes zero, so that equal numbers tie.
    pub fn float_value(number: f64) -> i64 {
        (number + 0.0).to_bits() as i64
    }

    /// Whether a stored value is one that this type can hold.
    pub fn holds(self, value: i64) -> bool {
        self != Self::Float || (float(value).is_finite() && value != i64::MIN)
    }

    /// The error says what is wrong with the text.
    #[inline(always)]
    pub fn parse(self, text: &[u8]) -> Result<i64, &'static str> {
        match (self, small_integer(text)) {
            (Self::Int, Some(value)) => Ok(value),
            _ => self.parse_literal(text),
        }
    }

    fn parse_literal(self, text: &[u8]) -> Result<i64, &'static str> {
        const NO_NUMBER: &str = "is not a finite number";
        if self == Self::Float {
            let number = parse_float(text).ok_or(NO_NUMBER)?;
            return number.is_finite().then(|| Self::float_value(number)).ok_or("is too large for a FLOAT");
        }
        match Literal::parse(text).ok_or(NO_NUMBER)?.scaled(self.decimals()) {
            (value, true) => i64::try_from(value).map_err(|_| "does not fit in 64 bits"),
            _ if self == Self::Int => Err("is not whole; fractions need a DECIMAL or FLOAT field"),
            _ => Err("has more decimals than the field"),
        }
    }

    #[inline(always)]
    pub fn add(self, left: i64, right: i64) -> Option<i64> {
        if self != Self::Float {
            return left.checked_add(right);
        }
        Some(Self::float_value(float(left) + float(right))).filter(|&sum| self.holds(sum))
    }

    /// What is left of `limit` after `spent`, never below zero. Neither may be negative.
    pub fn remaining(self, limit: i64, spent: i64) -> i64 {
        if self == Self::Float {
            Self::float_value((float(limit) - float(spent)).max(0.0))
        } else {
            (limit - spent).max(0)
        }
    }

    /// The size of a value, in the units that it is stored in.
    pub fn magnitude(self, value: i64) -> f64 {
        if self == Self::Float { float(value).abs() } else { value.unsigned_abs() as f64 }
    }

    /// A word that grows with the value.
    #[inline(always)]
    pub(super) fn word(self, value: i64) -> u64 {
        if self == Self::Float && value < 0 { !value as u64 } else { value as u64 ^ 1 << 63 }
    }

    #[inline(always)]
    pub(super) fn value(self, word: u64) -> i64 {
        if self == Self::Float && word >> 63 == 0 { !word as i64 } else { (word ^ 1 << 63) as i64 }
    }

    #[inline(always)]
    pub fn print(self, value: i64, text: &mut Text) -> &[u8] {
        match self {
            Self::Int | Self::Decimal(0) => return text.digits.format(value).as_bytes(),
            Self::Decimal(decimals) => text.decimal(value, usize::from(decimals)),
            Self::Float => text.float(float(value)),
        }
        text
    }

    pub fn to_text(self, value: i64) -> String {
        String::from_utf8_lossy(self.print(value, &mut Text::default())).into_owned()
    }
}

/// Room to print one number.
#[derive(Default)]
pub struct Text {
    digits: itoa::Buffer,
    bytes: [u8; 32],
    len: usize,
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}

impl Text {
    fn decimal(&mut self, value: i64, decimals: usize) {
        let (mut rest, sign) = (value.unsigned_abs(), usize::from(value < 0));
        let point = sign + (rest.checked_ilog10().unwrap_or(0) as usize).saturating_sub(decimals) + 1;
        let mut digit = |to: &mut u8| (*to, rest) = (b'0' + (rest % 10) as u8, rest / 10);
        (self.bytes[0], self.bytes[point], self.len) = (b'-', b'.', point + 1 + decimals);
        self.bytes[point + 1..self.len].iter_mut().rev().for_each(&mut digit);
        self.bytes[sign..point].iter_mut().rev().for_each(digit);
    }

    fn float(&mut self, number: f64) {
        // `ryu` turns to an exponent one power of ten sooner than the replies do.
        if (1e16..=1e17).contains(&number.abs()) {
            let mut rest = &mut self.bytes[..];
            write!(rest, "{number}").expect("19 bytes fit");
            self.len = 32 - rest.len();
        } else {
            let mut buffer = ryu::Buffer::new();
            let text = buffer.format(number);
            let text = text.strip_suffix(".0").unwrap_or(text);
            self.len = text.len();
            self.bytes[..self.len].copy_from_slice(text.as_bytes());
        }
    }
}

/// A field's factor in the total, with the decimals that it was written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weight {
    pub digits: i64,
    pub decimals: u8,
}

impl Weight {
    pub const MAX_DECIMALS: u8 = 9;

    pub fn parse(text: &[u8]) -> Result<Self, &'static str> {
        let literal = Literal::parse(text).ok_or("is not a finite number")?;
        let decimals = (literal.fraction.len() as i64 - literal.exponent).max(0);
        if decimals > i64::from(Self::MAX_DECIMALS) {
            return Err("is past the limit of 9 decimals");
        }
        Ok(Self { digits: Kind::Decimal(decimals as u8).parse(text)?, decimals: decimals as u8 })
    }

    pub fn to_text(self) -> String {
        Kind::Decimal(self.decimals).to_text(self.digits)
    }
}

/// One end of a range of values, which need not be a value that the field can hold.
#[derive(Clone, Copy)]
pub struct Bound {
    /// The word of the greatest value not above it. Outside `u64` beyond either end.
    floor: i128,
    exact: bool,
    exclusive: bool,
    /// Orders two bounds that lie between the same two values.
    nearest: f64,
}

impl Bound {
    pub fn parse(kind: Kind, text: &[u8]) -> Option<Self> {
        let (exclusive, text) = text.strip_prefix(b"(").map_or((false, text), |rest| (true, rest));
        let (negative, name) = split_sign(text);
        let infinite = name.eq_ignore_ascii_case(b"inf") || name.eq_ignore_ascii_case(b"infinity");
        let sign = if negative { -1 } else { 1 };
        let nearest = if infinite { f64::from(sign) * f64::INFINITY } else { parse_float(text)? };
        let (floor, exact) = if kind == Kind::Float {
            (i128::from(kind.word(Kind::float_value(nearest))), true)
        } else if infinite {
            (i128::from(sign) * Literal::HUGE * 2, true)
        } else {
            let (floor, exact) = Literal::parse(text)?.scaled(kind.decimals());
            (floor + (1 << 63), exact)
        };
        Some(Self { floor, exact, exclusive, nearest })
    }

    pub fn is_above(&self, other: &Self) -> bool {
        let order = (self.floor, !self.exact).cmp(&(other.floor, !other.exact));
        order == Ordering::Greater || self.nearest > other.nearest
    }

    /// The lowest and the highest word from `min` to `max`, if any lies there.
    pub(super) fn words(min: Self, max: Self) -> Option<(u64, u64)> {
        let low = (min.floor + i128::from(min.exclusive || !min.exact)).max(0);
        let high = (max.floor - i128::from(max.exclusive && max.exact)).min(u64::MAX.into());
        (low <= high).then_some((low as u64, high as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_what_fits_exactly() {
        let max = i64::MAX;
        for (text, value) in [("+5", 5), ("5.0", 5), ("1.0E7", 10_000_000), ("007", 7), ("-0", 0), ("500e-2", 5)] {
            assert_eq!(Kind::Int.parse(text.as_bytes()), Ok(value), "{text}");
        }
        assert_eq!(Kind::Int.parse(b"0e999999999999999999999"), Ok(0));
        assert_eq!(Kind::Decimal(2).parse(b"-.5"), Ok(-50));
        assert_eq!(Kind::Decimal(9).parse(b"9223372036.854775807"), Ok(max));
        assert_eq!(Kind::Int.parse(b"-9223372036854775808"), Ok(-max - 1));
        for text in ["", ".", "-", "1e", "1,000", " 1", "nan", "inf", "0x10", "1.5", "9223372036854775808", "1e999"] {
            assert!(Kind::Int.parse(text.as_bytes()).is_err(), "{text}");
        }
        assert!(["nan", "inf", "1e999"].iter().all(|text| Kind::Float.parse(text.as_bytes()).is_err()));
    }

    #[test]
    fn prints_in_full() {
        assert_eq!(Kind::Decimal(3).to_text(-50), "-0.050");
        assert_eq!(Kind::Decimal(18).to_text(i64::MIN), "-9.223372036854775808");
        let floats = [(1e-5, "0.00001"), (9e-6, "9e-6"), (-1e17, "-100000000000000000"), (2e17, "2e17"), (-0.0, "0")];
        for (number, text) in floats {
            assert_eq!(Kind::Float.to_text(Kind::float_value(number)), text);
        }
    }

    #[test]
    fn values_survive_text_and_words_keep_their_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50_000 {
            let kind = [Kind::Int, Kind::Decimal(random.u8(..10)), Kind::Float][random.usize(..3)];
            let [a, b] = [(); 2].map(|()| random.i64(..) >> (random.u32(..3) * 25));
            if kind.holds(a) && kind.holds(b) {
                assert_eq!(kind.parse(kind.to_text(a).as_bytes()), Ok(a));
                assert_eq!(kind.value(kind.word(a)), a);
                let less = if kind == Kind::Float { float(a) < float(b) } else { a < b };
                assert_eq!(kind.word(a) < kind.word(b), less);
            }
        }
    }

    #[test]
    fn bounds_fall_between_values() {
        let range = |min: &str, max: &str| {
            let [min, max] = [min, max].map(|text| Bound::parse(Kind::Int, text.as_bytes()).unwrap());
            Bound::words(min, max).map(|(low, high)| (Kind::Int.value(low), Kind::Int.value(high)))
        };
        assert_eq!(range("-1.5", "(2.5"), Some((-1, 2)));
        assert_eq!(range("(-2", "(3"), Some((-1, 2)));
        assert_eq!(range("-inf", "1e40"), Some((i64::MIN, i64::MAX)));
        assert_eq!(range("1.2", "1.8"), None);
    }
}
