//! Which period an instant falls in, and where a period begins.
//!
//! A period begins at the first instant at which the local clock shows its start or anything
//! later, and ends where the next begins. So periods tile time whatever the clock does: a repeated
//! hour is one long period, and a skipped one is empty.

use std::sync::Mutex;

use jiff::civil::{Date, DateTime, date};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};

use super::instant::timestamp;
use super::{DAY, HOUR, SECOND};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit {
    #[default]
    Hour,
    Day,
    Week,
    Month,
    Year,
}

/// Hours, days or weeks since 1970 on the local clock; or months or years since the year 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period {
    pub unit: Unit,
    pub ordinal: i32,
}

impl Period {
    pub fn plus(self, count: i32) -> Self {
        Self { ordinal: self.ordinal.saturating_add(count), ..self }
    }

    /// The local date and hour that name it; for a week, its Monday.
    pub(super) fn civil(self) -> Option<DateTime> {
        let ordinal = i64::from(self.ordinal);
        let local = match self.unit {
            Unit::Hour => ordinal * HOUR,
            Unit::Day => ordinal.checked_mul(DAY)?,
            // 1 January 1970 was a Thursday.
            Unit::Week => (ordinal * 7 - 3).checked_mul(DAY)?,
            Unit::Month => {
                let year = ordinal.div_euclid(12).try_into().ok()?;
                return Some(Date::new(year, ordinal.rem_euclid(12) as i8 + 1, 1).ok()?.into());
            }
            Unit::Year => return Some(Date::new(ordinal.try_into().ok()?, 1, 1).ok()?.into()),
        };
        Some(Offset::UTC.to_datetime(jiff::Timestamp::from_microsecond(local).ok()?))
    }

    /// Whether some zone and start of day could give it these bounds.
    pub fn could_have(self, span: Span) -> bool {
        let is_near = |period: Self, time: i64| {
            period.civil().is_some_and(|civil| local_time(civil).abs_diff(time) < 3 * DAY as u64)
        };
        span.from <= span.to && is_near(self, span.from) && is_near(self.plus(1), span.to)
    }

    pub(super) fn of_civil(unit: Unit, civil: DateTime) -> Self {
        let hours = local_time(civil).div_euclid(HOUR) as i32;
        let ordinal = match unit {
            Unit::Hour => hours,
            Unit::Day => hours.div_euclid(24),
            Unit::Week => (hours.div_euclid(24) + 3).div_euclid(7),
            Unit::Month => i32::from(civil.year()) * 12 + i32::from(civil.month()) - 1,
            Unit::Year => i32::from(civil.year()),
        };
        Self { unit, ordinal }
    }
}

fn local_time(civil: DateTime) -> i64 {
    civil.duration_since(date(1970, 1, 1).into()).as_micros() as i64
}

/// From its first instant up to, but without, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub from: i64,
    pub to: i64,
}

impl Span {
    #[inline(always)]
    pub fn contains(self, time: i64) -> bool {
        self.from <= time && time < self.to
    }
}

pub struct Calendar {
    zone: TimeZone,
    day_start: i64,
    sunday_first: bool,
    /// For each unit, the period that was last asked for. Every write to a capped field asks.
    recent: Mutex<[Option<(Period, Span)>; Unit::ALL.len()]>,
}

/// `+08:00` or `-03:30`, in seconds.
fn parse_offset(name: &str) -> Option<i32> {
    let (sign, clock) = name.split_at_checked(1)?;
    let seconds = i32::from(Calendar::parse_clock(clock.as_bytes())?) * 60;
    match sign {
        "+" => Some(seconds),
        "-" => Some(-seconds),
        _ => None,
    }
}

impl Calendar {
    /// The zone and its proper spelling. The zone data is bundled, so all hosts agree.
    pub fn find_zone(name: &str) -> Option<(TimeZone, String)> {
        if let Some(seconds) = parse_offset(name) {
            return Some((TimeZone::fixed(Offset::from_seconds(seconds).ok()?), name.to_owned()));
        }
        let zone = if name == "UTC" { TimeZone::UTC } else { TimeZoneDatabase::bundled().get(name).ok()? };
        let proper = zone.iana_name()?.to_owned();
        Some((zone, proper))
    }

    /// `hh:mm` as minutes after midnight.
    pub fn parse_clock(text: &[u8]) -> Option<u16> {
        let &[h1 @ b'0'..=b'2', h2 @ b'0'..=b'9', b':', m1 @ b'0'..=b'5', m2 @ b'0'..=b'9'] = text else {
            return None;
        };
        let [h1, h2, m1, m2] = [h1, h2, m1, m2].map(|digit| u16::from(digit - b'0'));
        Some((h1 * 10 + h2) * 60 + m1 * 10 + m2).filter(|&minutes| minutes < 24 * 60)
    }

    pub fn new(zone: &str, day_start_minutes: u16, sunday_first: bool) -> Option<Self> {
        let (zone, _) = Self::find_zone(zone)?;
        let day_start = i64::from(day_start_minutes) * 60 * SECOND;
        (day_start < DAY).then_some(Self { zone, day_start, sunday_first, recent: Mutex::default() })
    }

    /// How far the start of a period lies from the local time that names it.
    fn shift(&self, unit: Unit) -> i64 {
        match unit {
            Unit::Hour => 0,
            Unit::Week if self.sunday_first => self.day_start - DAY,
            _ => self.day_start,
        }
    }

    /// Periods beyond the calendar's range start at the ends of time.
    fn start(&self, period: Period) -> i64 {
        let Some(civil) = period.civil() else {
            return if period.ordinal < 0 { i64::MIN / 2 } else { i64::MAX / 2 };
        };
        let local = local_time(civil) + self.shift(period.unit);
        // This file only ever walks a zone's jumps forward. Walking back, or converting from local
        // time, the library is wrong in a few zones where their table hands over to their rule.
        let mut from = local - 2 * DAY;
        let (mut offset, mut jumps) = (self.zone.to_offset(timestamp(from)), self.zone.following(timestamp(from)));
        loop {
            let start = from.max(local - i64::from(offset.seconds()) * SECOND);
            let next = jumps.next().filter(|jump| jump.timestamp().as_microsecond() <= start);
            let Some(jump) = next else { return start };
            (from, offset) = (jump.timestamp().as_microsecond(), jump.offset());
        }
    }

    pub fn span(&self, period: Period) -> Span {
        Span { from: self.start(period), to: self.start(period.plus(1)) }
    }

    pub fn period_at(&self, unit: Unit, time: i64) -> (Period, Span) {
        let Ok(mut recent) = self.recent.try_lock() else { return self.work_out(unit, time) };
        let known = recent[unit as usize].filter(|known| known.1.contains(time));
        *recent[unit as usize].insert(known.unwrap_or_else(|| self.work_out(unit, time)))
    }

    fn work_out(&self, unit: Unit, time: i64) -> (Period, Span) {
        let offset = i64::from(self.zone.to_offset(timestamp(time)).seconds()) * SECOND;
        let local = time.saturating_add(offset - self.shift(unit));
        let mut period = Period::of_civil(unit, Offset::UTC.to_datetime(timestamp(local)));
        let mut span = self.span(period);
        // A clock that was set back shows a period that has already ended. None went back two days.
        for _ in 0..48 {
            if time < span.to {
                break;
            }
            period = period.plus(1);
            span = Span { from: span.to, to: self.start(period.plus(1)) };
        }
        (period, span)
    }

    /// The period `count` before `period`, not counting those that the clock skipped.
    pub fn back(&self, period: Period, count: u32) -> Period {
        /// Beyond all that a board can keep.
        const FURTHEST_BACK: u32 = 11_000;
        let mut target = period.plus(-(count.min(FURTHEST_BACK) as i32));
        if period.unit > Unit::Day || count == 0 {
            return target;
        }
        let (from, to) = (self.start(target) - 3 * DAY, self.start(period));
        let jumps = self.zone.following(timestamp(from)).map(|jump| jump.timestamp().as_microsecond());
        for time in jumps.take_while(|&time| time <= to).collect::<Vec<_>>().into_iter().rev() {
            if time < self.start(target.plus(1)) {
                break;
            }
            let [before, after] = [time - 1, time].map(|time| self.period_at(period.unit, time).0.ordinal);
            target = target.plus(-(after - before - 1).max(0));
        }
        target
    }
}
