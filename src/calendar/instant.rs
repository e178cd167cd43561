//! Instants as clients write and read them.

use jiff::Timestamp;

use super::{MILLISECOND, SECOND};

/// The start of the year 1, and of the year 9999, which leaves a period room to end.
const EARLIEST: i64 = -62_135_596_800 * SECOND;
const LATEST: i64 = 253_370_764_800 * SECOND;

/// Whether RFC 3339 can express the time.
pub fn is_printable(time: i64) -> bool {
    (EARLIEST..LATEST).contains(&time)
}

/// The nearest instant that the calendar library can hold.
pub(super) fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_microsecond(time).unwrap_or(if time < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

/// Unix milliseconds, or RFC 3339 with an offset. The error says what is wrong with the text.
pub fn parse_instant(text: &[u8]) -> Result<i64, &'static str> {
    const FORM: &str = "is neither Unix milliseconds nor RFC 3339 with an offset, such as 2030-01-31T18:00:00Z";
    let text = std::str::from_utf8(text).ok().filter(|text| text.len() <= 64).ok_or(FORM)?;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let time = match whole.parse::<i64>() {
        Ok(_) if !fraction.bytes().all(|byte| byte.is_ascii_digit()) => return Err(FORM),
        Ok(..100_000_000_000) => return Err("looks like seconds; give Unix milliseconds"),
        Ok(milliseconds) => {
            let digits = fraction.bytes().chain(*b"000").take(3);
            let micro = digits.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
            milliseconds.saturating_mul(MILLISECOND).saturating_add(micro)
        }
        Err(_) => {
            let instant: Timestamp = text.parse().map_err(|_| FORM)?;
            instant.as_nanosecond().div_euclid(1_000) as i64
        }
    };
    if is_printable(time) { Ok(time) } else { Err("is outside the years 1 to 9998") }
}

/// RFC 3339 in UTC with six decimals.
pub fn print_instant(time: i64) -> String {
    format!("{:.6}", timestamp(time))
}
