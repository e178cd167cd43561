//! Times as people write them.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

/// The order of the parts of a date such as 01/02/03.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
    /// Year, month, day
    Ymd,
}

const ORDERS: [Order; 3] = [Order::Dmy, Order::Mdy, Order::Ymd];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const NO_TIME: &str = "is not a time; write it like 2026-12-24 13:30:00";

/// Reads the times of one column, whose dates all have the same order.
pub struct Dates {
    orders: Vec<Order>,
    /// Whether the user gave the order, which then overrules custom.
    given: bool,
    zone: TimeZone,
}

impl Dates {
    pub fn new(order: Option<Order>, zone: TimeZone) -> Self {
        let orders = order.map_or(ORDERS.to_vec(), |order| vec![order]);
        Self { orders, given: order.is_some(), zone }
    }

    /// Rules out the orders in which `text` is no date: 31/12/2026 settles 01/02/2026.
    pub fn learn(&mut self, text: &str) {
        if self.orders.len() > 1 && absolute(text).is_none() {
            let text = text.to_lowercase();
            let day = split(&text).0;
            if self.orders.iter().any(|&order| date(day, order, false).is_some()) {
                self.orders.retain(|&order| date(day, order, false).is_some());
            }
        }
    }

    /// The error completes a sentence that begins with the text.
    pub fn read(&self, text: &str) -> Result<Timestamp, &'static str> {
        if let Some(time) = absolute(text) {
            return Ok(time);
        }
        let text = text.to_lowercase();
        let (day, rest) = split(&text);
        let mut readings = self.orders.iter().filter_map(|&order| date(day, order, self.given));
        let day = readings.next().ok_or(NO_TIME)?;
        if readings.any(|other| other != day) {
            return Err("can be read as several dates; give --date-order dmy, mdy or ymd");
        }
        let (time, offset) = clock(rest).ok_or(NO_TIME)?;
        let zone = offset.map_or_else(|| self.zone.clone(), TimeZone::fixed);
        zone.to_ambiguous_timestamp(day.to_datetime(time))
            .unambiguous()
            .map_err(|_| "is skipped or repeated by daylight saving; add its offset")
    }
}

/// Whether the text begins with a date in any order, or is Unix time.
pub fn is_date(text: &str) -> bool {
    let lower = text.to_lowercase();
    absolute(text).is_some() || ORDERS.iter().any(|&order| date(split(&lower).0, order, true).is_some())
}

/// The spellings that need neither an order nor a zone: RFC 3339 and Unix time.
fn absolute(text: &str) -> Option<Timestamp> {
    let Ok(count) = text.parse::<i64>() else {
        return text.parse().ok();
    };
    match count.checked_ilog10()? + 1 {
        9 | 10 => Timestamp::from_second(count).ok(),
        12 | 13 => Timestamp::from_millisecond(count).ok(),
        15 | 16 => Timestamp::from_microsecond(count).ok(),
        _ => None,
    }
}

/// Splits before the time of day.
fn split(text: &str) -> (&str, &str) {
    let Some((before, _)) = text.split_once(':') else {
        return (text, "");
    };
    let day = before.trim_end_matches(|c: char| c.is_ascii_digit());
    (day, &text[day.len()..])
}

fn named(names: &[&str], word: &str) -> Option<usize> {
    names.iter().position(|name| word.len() >= 3 && name.starts_with(word))
}

fn date(text: &str, order: Order, given: bool) -> Option<Date> {
    let mut month = None;
    let mut numbers = Vec::new();
    let words = text.split(|c: char| c.is_whitespace() || "-/.,年月日".contains(c));
    for word in words.filter(|word| !["", "at", "of"].contains(word)) {
        if let Some(index) = named(&MONTHS, word) {
            month.replace(index as i8 + 1).is_none().then_some(())?;
        } else if named(&WEEKDAYS, word).is_none() {
            let bare = ["st", "nd", "rd", "th", "t"].iter().find_map(|end| word.strip_suffix(end));
            numbers.push(bare.unwrap_or(word));
        }
    }
    // By custom, dates with dots put the day first.
    let order = if text.contains('.') && !given { Order::Dmy } else { order };
    let (year, month, day) = match (month, &numbers[..]) {
        (Some(month), &[year, day]) if year.len() == 4 || given && order == Order::Ymd && day.len() < 4 => {
            (year, month, day)
        }
        (Some(month), &[day, year]) => (year, month, day),
        (None, &[all]) if all.len() == 8 && all.is_ascii() => (&all[..4], all[4..6].parse().ok()?, &all[6..]),
        (None, &[a, b, c]) => match order {
            _ if a.len() == 4 => (a, b.parse().ok()?, c),
            Order::Dmy => (c, b.parse().ok()?, a),
            Order::Mdy => (c, a.parse().ok()?, b),
            Order::Ymd => (a, b.parse().ok()?, c),
        },
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year @ 1..) => year,
        (2, year @ ..69) => 2000 + year,
        (2, year) => 1900 + year,
        _ => return None,
    };
    Date::new(year, month, day.parse().ok()?).ok()
}

fn clock(text: &str) -> Option<(Time, Option<Offset>)> {
    if text.is_empty() {
        return Some((Time::midnight(), None));
    }
    let end = text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c));
    let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
    let pad = if digits.find(':') == Some(1) { "0" } else { "" };
    let mut time: Time = format!("{pad}{digits}").parse().ok()?;
    let rest = rest.replace(|c: char| c.is_whitespace() || c == '.', "");
    let mut rest = rest.as_str();
    for (half, from) in [("am", 0), ("pm", 12)] {
        if let Some(after) = rest.strip_prefix(half) {
            (1..=12).contains(&time.hour()).then_some(())?;
            time = time.with().hour(time.hour() % 12 + from).build().ok()?;
            rest = after;
        }
    }
    if rest.is_empty() {
        return Some((time, None));
    }
    let offset = match ["utc", "gmt", "z"].iter().find_map(|name| rest.strip_prefix(name)) {
        Some("") => Offset::UTC,
        after => offset(after.unwrap_or(rest))?,
    };
    Some((time, Some(offset)))
}

fn offset(text: &str) -> Option<Offset> {
    let parser = jiff::fmt::temporal::DateTimeParser::new();
    text.starts_with(['+', '-']).then_some(())?;
    parser.parse_time_zone(text).ok()?.to_fixed_offset().ok()
}

/// An IANA name, or an offset such as `+08:00`. The zone data is that of the module, since a host's may disagree.
pub fn zone(name: &str) -> Result<TimeZone, jiff::Error> {
    jiff::fmt::temporal::DateTimeParser::new().parse_time_zone_with(&TimeZoneDatabase::bundled(), name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(column: &[&str]) -> Result<String, &'static str> {
        let mut dates = Dates::new(None, zone("Europe/Berlin").unwrap());
        column.iter().for_each(|text| dates.learn(text));
        dates.read(column[0]).map(|time| time.to_string())
    }

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2025-12-24T12:30:00Z",
            "2025-12-24 13:30",
            "2025-12-24T13:30:00.000",
            "2025/12/24 20:30 +08:00",
            "24.12.2025 13:30",
            "12/24/25 1:30 PM",
            "24/12/2025 12:30:00 UTC",
            "24-Dec-25 13:30",
            "Wed, 24 Dec 2025 12:30:00 GMT",
            "December 24th, 2025 at 1:30 p.m.",
            "2025年12月24日 13:30",
            "1766579400",
            "1766579400000",
        ] {
            assert_eq!(read(&[text]).as_deref(), Ok("2025-12-24T12:30:00Z"), "{text}");
        }
    }

    #[test]
    fn a_given_order_holds_for_every_spelling() {
        for (order, text) in [
            (Order::Mdy, "01.02.2026"),
            (Order::Mdy, "1-2-26"),
            (Order::Dmy, "02.01.26"),
            (Order::Ymd, "26.01.02"),
            (Order::Ymd, "26-Jan-02"),
            (Order::Ymd, "2 Jan 2026"),
            (Order::Dmy, "2026.01.02"),
        ] {
            let time = Dates::new(Some(order), TimeZone::UTC).read(text);
            assert_eq!(time.unwrap().to_string(), "2026-01-02T00:00:00Z", "{text}");
        }
    }

    #[test]
    fn another_row_settles_the_order_or_it_is_an_error() {
        assert!(read(&["01/02/2025"]).unwrap_err().contains("--date-order"));
        assert_eq!(read(&["01/02/2025", "13/02/2025"]).unwrap(), "2025-01-31T23:00:00Z");
        assert_eq!(read(&["01/02/2025", "02/13/2025"]).unwrap(), "2025-01-01T23:00:00Z");
        assert!(read(&["2025-10-26 02:30"]).unwrap_err().contains("daylight"));
        for text in ["2025-02-30", "70", "13:30", "2025-12-24 13:30 PM", "2025-12-24 1:30 XYZ", "é:é"] {
            assert_eq!(read(&[text]), Err(NO_TIME), "{text}");
        }
    }
}
