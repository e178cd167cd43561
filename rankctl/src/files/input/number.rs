//! Numbers as people write them, read exactly.

use std::fmt;

/// The character between the whole part and the fraction. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

impl Mark {
    fn char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

/// How a field stores its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Decimal(u32),
    Float,
}

impl Kind {
    /// The digits after the point, where the type is exact.
    pub fn digits(self) -> Option<u32> {
        match self {
            Self::Int => Some(0),
            Self::Decimal(digits) => Some(digits),
            Self::Float => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int => f.write_str("INT"),
            Self::Decimal(digits) => write!(f, "DECIMAL {digits}"),
            Self::Float => f.write_str("FLOAT"),
        }
    }
}

/// `digits` × 10^`exponent`, with the trailing zeros that it was written with.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    digits: i128,
    exponent: i32,
    /// Digits beyond the 36th were dropped, and not all were zero.
    rounded: bool,
}

/// What a number in a file may measure. A column has one of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    None,
    /// Such as 1:23.456, which counts seconds.
    Duration,
    Percent,
    Currency(String),
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => f.write_str("plain"),
            Self::Duration => f.write_str("in hours, minutes or seconds"),
            Self::Percent => f.write_str("in percent"),
            Self::Currency(sign) => write!(f, "in {sign}"),
        }
    }
}

const CURRENCY_SIGNS: &str = "$¢£¤¥฿₡₦₩₪₫€₱₴₸₹₺₽₿￠￡￥￦元円원";
const CURRENCY_NAMES: &str = "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MXN MYR NOK NZD PHP \
    PLN RMB RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR Ft Kč RM Rp Rs kr zł руб";

pub fn is_number(text: &str) -> bool {
    [Mark::Point, Mark::Comma].iter().any(|&mark| Number::read(text, mark).is_some())
}

impl Number {
    /// A number that may have a unit.
    pub fn read(text: &str, mark: Mark) -> Option<(Self, Unit)> {
        if !text.contains(char::is_numeric) {
            return None;
        }
        if let Some(number) = Self::parse(text, mark) {
            return Some((number, Unit::None));
        }
        let text: String = text.chars().map(half_width).collect();
        if text.contains(':') {
            return Some((Self::duration(&text, mark)?, Unit::Duration));
        }
        let sign = text.trim_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || "+-−–().,'’".contains(c));
        // A dollar may have its country in front, as in US$.
        let bare = sign.trim_start_matches(|c: char| c.is_ascii_uppercase());
        let is_sign = bare.chars().count() == 1 && CURRENCY_SIGNS.contains(bare) && sign.len() - bare.len() <= 3;
        let unit = match sign {
            "%" => Unit::Percent,
            _ if is_sign || CURRENCY_NAMES.split(' ').any(|name| name == sign) => Unit::Currency(sign.to_owned()),
            _ => return None,
        };
        let (before, after) = text.split_once(sign)?;
        // The dot of "Rs. 5" or "5 kr." is no decimal mark.
        let after = after.strip_prefix('.').filter(|_| !is_sign).unwrap_or(after);
        if before.contains(char::is_numeric) && after.contains(char::is_numeric) {
            return None;
        }
        Some((Self::parse(&[before.trim(), after.trim()].concat(), mark)?, unit))
    }

    /// `m:ss` or `h:mm:ss`, in seconds. With a plus it is a gap to the leader, and so no result.
    fn duration(text: &str, mark: Mark) -> Option<Self> {
        let (negative, text) = text.strip_prefix('-').map_or((false, text), |size| (true, size));
        let (whole, fraction) = text.split_once(mark.char()).unwrap_or((text, ""));
        let mut seconds = 0_u64;
        for (index, part) in whole.split(':').enumerate() {
            let value = part.parse::<u32>().ok().filter(|_| all_digits(part) && all_digits(fraction))?;
            (index == 0 || index < 3 && part.len() == 2 && value < 60).then_some(())?;
            seconds = seconds * 60 + u64::from(value);
        }
        Self::parse(&format!("{}{seconds}.{fraction}", if negative { "-" } else { "" }), Mark::Point)
    }

    pub fn parse(text: &str, mark: Mark) -> Option<Self> {
        if let Ok(whole) = text.parse::<i64>() {
            return Some(Self { digits: whole.into(), exponent: 0, rounded: false });
        }
        let text: String = text.chars().map(half_width).collect();
        let (negative, text) = split_sign(&text);
        let (text, exponent) = match text.split_once(['e', 'E']) {
            // The zeros that pad 1.500000e+02 say nothing about the decimals that were meant.
            Some((text, exponent)) if text.contains(mark.char()) && text.len() > 2 => {
                (text.trim_end_matches('0'), exponent.parse::<i16>().ok()?)
            }
            Some((text, exponent)) => (text, exponent.parse::<i16>().ok()?),
            None => (text, 0),
        };
        let (whole, fraction) = text.split_once(mark.char()).unwrap_or((text, ""));
        let empty = whole.is_empty() && fraction.is_empty();
        if empty || text.len() > 2000 || !all_digits(fraction) || !well_grouped(whole) {
            return None;
        }
        let exponent = i32::from(exponent) - fraction.len() as i32;
        let mut number = Self { digits: 0, exponent, rounded: false };
        for digit in whole.bytes().chain(fraction.bytes()).filter(u8::is_ascii_digit) {
            if number.digits < 10_i128.pow(35) {
                number.digits = number.digits * 10 + i128::from(digit - b'0');
            } else {
                number.exponent += 1;
                number.rounded |= digit != b'0';
            }
        }
        if negative {
            number.digits = -number.digits;
        }
        Some(number)
    }

    /// The decimals as written.
    pub fn decimals(self) -> u32 {
        self.exponent.min(0).unsigned_abs()
    }

    /// The value in units of 10^-`digits`, if that is exact and fits 64 bits.
    pub fn scaled(self, digits: u32) -> Option<i64> {
        let shift = self.exponent + digits as i32;
        if self.digits == 0 {
            return Some(0);
        }
        let power = || 10_i128.checked_pow(shift.unsigned_abs());
        let value = match shift {
            _ if self.rounded => None,
            0 => Some(self.digits),
            1.. => self.digits.checked_mul(power()?),
            _ => power().filter(|power| self.digits % power == 0).map(|power| self.digits / power),
        };
        value?.try_into().ok()
    }

    pub fn float(self) -> Option<f64> {
        let value: f64 = format!("{}e{}", self.digits, self.exponent).parse().ok()?;
        // Adding zero turns -0 into 0.
        value.is_finite().then_some(value + 0.0)
    }

    /// Near enough to compare, and quick.
    pub fn roughly(self) -> f64 {
        match self.exponent {
            0 => self.digits as f64,
            -22..0 if self.digits.abs() < 1 << 53 => self.digits as f64 / 10_i128.pow(self.decimals()) as f64,
            _ => self.float().unwrap_or(f64::NAN),
        }
    }

    /// The one spelling of this value in a field of `kind`, if it fits there.
    pub fn spell(self, kind: Kind) -> Option<String> {
        let Some(digits) = kind.digits() else {
            return self.float().map(|value| format!("{value:?}"));
        };
        let value = self.scaled(digits)?;
        if digits == 0 {
            return Some(value.to_string());
        }
        let (size, unit) = (value.unsigned_abs(), 10_u64.checked_pow(digits)?);
        let sign = if value < 0 { "-" } else { "" };
        Some(format!("{sign}{}.{:02$}", size / unit, size % unit, digits as usize))
    }
}

/// East Asian keyboards type full-width forms of ASCII.
fn half_width(c: char) -> char {
    match c {
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - 0xfee0) as u8),
        _ => c,
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    const MINUS: [char; 3] = ['-', '\u{2212}', '\u{2013}'];
    // Accounting formats put the sign last, or use brackets.
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    let negative = text.strip_prefix(MINUS).or_else(|| text.strip_suffix(MINUS));
    match negative.or_else(bracketed) {
        Some(size) => (true, size),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `whole` is digits, perhaps in thousands (or in lakhs: 12,34,567) with one separator.
fn well_grouped(whole: &str) -> bool {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return true;
    };
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return false;
    };
    let sized = |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
    ",. '_\u{a0}\u{2009}\u{202f}\u{2019}".contains(separator)
        && groups.iter().all(|group| all_digits(group))
        && !first.is_empty()
        && !first.starts_with('0')
        && last.len() == 3
        && (sized(3) || separator == ',' && sized(2))
}

/// Finds the narrowest type that holds every value of a column.
#[derive(Clone, Copy, Default)]
pub struct Inference {
    decimals: u32,
    fractional: bool,
    /// The most decimals at which every value still fits 64 bits is 9 minus this.
    crowding: u32,
}

impl Inference {
    pub fn see(&mut self, number: Number) {
        self.decimals = self.decimals.max(number.decimals());
        self.fractional |= number.decimals() > 0 && number.scaled(0).is_none();
        while self.crowding < 9 && self.decimals <= 9 && number.scaled(9 - self.crowding).is_none() {
            self.crowding += 1;
        }
    }

    /// A whole number beyond 64 bits stays `INT`, to be refused, since `FLOAT` would round it.
    pub fn kind(self) -> Kind {
        match self.decimals {
            // Data frames write whole numbers as 5.0.
            0 | 1 if !self.fractional => Kind::Int,
            decimals if decimals <= 9 - self.crowding => Kind::Decimal(decimals),
            10.. if self.fractional => Kind::Float,
            decimals if self.fractional => Kind::Decimal(decimals),
            _ => Kind::Int,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(text: &str, mark: Mark, kind: Kind) -> Option<String> {
        Number::parse(text, mark)?.spell(kind)
    }

    #[test]
    fn spellings_of_one_value_agree() {
        let point =
            ["-1234567.5", "-1,234,567.50", "(12,34,567.5)", "−1 234 567.5", "-1.2345675E+6", "－１２３４５６７．５"];
        let comma = ["-1234567,5", "1.234.567,50-", "-1'234'567,5", "-1\u{202f}234\u{202f}567,5"];
        for (texts, mark) in [(&point[..], Mark::Point), (&comma[..], Mark::Comma)] {
            for text in texts {
                assert_eq!(spell(text, mark, Kind::Decimal(2)).unwrap(), "-1234567.50", "{text}");
            }
        }
    }

    #[test]
    fn what_is_no_number_or_does_not_fit_is_refused() {
        let wrong = ["", "-", ".", "1,23", "0,123", "1234,567", "1.2.3", "1,234 567", "--1", "nan", "inf", "1e", "5%"];
        let unfit = ["0.5", "9223372036854775808", "1e400", "1.00000000000000000000000000000000000000001"];
        for text in wrong.iter().chain(&unfit) {
            assert_eq!(spell(text, Mark::Point, Kind::Int), None, "{text}");
        }
        assert_eq!(spell("1e400", Mark::Point, Kind::Float), None);
    }

    #[test]
    fn units_are_read_and_told_apart() {
        let read = |text, mark| Number::read(text, mark).map(|(number, unit)| (number.roughly(), unit));
        let money = |sign: &str| Unit::Currency(sign.to_owned());
        for (text, mark, value, unit) in [
            ("1:23.456", Mark::Point, 83.456, Unit::Duration),
            ("2:09:37", Mark::Comma, 7777.0, Unit::Duration),
            ("100:00:00,5", Mark::Comma, 360_000.5, Unit::Duration),
            ("41.5 %", Mark::Point, 41.5, Unit::Percent),
            ("($1,200.50)", Mark::Point, -1200.5, money("$")),
            ("-US$ 5", Mark::Point, -5.0, money("US$")),
            ("$.5", Mark::Point, 0.5, money("$")),
            ("Rs. 500", Mark::Point, 500.0, money("Rs")),
            ("1.200,50\u{a0}€", Mark::Comma, 1200.5, money("€")),
        ] {
            assert_eq!(read(text, mark), Some((value, unit)), "{text}");
        }
        for text in ["3:1", "1:60", "+0:05", "1:02:03:04", "1:02.5e3", ":30", "1$2", "$5%", "$1.2M", "12x", "T2", "$"] {
            assert_eq!(read(text, Mark::Point), None, "{text}");
        }
    }

    #[test]
    fn the_narrowest_exact_type_is_inferred() {
        let infer = |texts: &[&str]| {
            let mut inference = Inference::default();
            texts.iter().for_each(|text| inference.see(Number::parse(text, Mark::Point).unwrap()));
            inference.kind()
        };
        assert_eq!(infer(&["9223372036854775807", "5.0", "1e3"]), Kind::Int);
        assert_eq!(infer(&["9223372036854775807", "5.00"]), Kind::Int);
        assert_eq!(infer(&["5.000000e-01", "1.200000e+03"]), Kind::Decimal(1));
        assert_eq!(infer(&["1", "2.50", "3.1"]), Kind::Decimal(2));
        assert_eq!(infer(&["1", "0.30000000000000004"]), Kind::Float);
    }
}
