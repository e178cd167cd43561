//! Periods, found the slow way: a period is the run of ticks that bear the same name.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::timeline::{DAY, TICK, tick_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Hour,
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    pub const ALL: [Unit; 5] = [Unit::Hour, Unit::Day, Unit::Week, Unit::Month, Unit::Year];

    pub fn word(self) -> &'static str {
        ["hour", "day", "week", "month", "year"][self as usize]
    }

    pub fn parse(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| unit.word().eq_ignore_ascii_case(word))
    }

    /// A span that no period of this unit reaches.
    fn bound(self) -> i64 {
        [1, 2, 8, 32, 367][self as usize] * DAY
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Period {
    pub unit: Unit,
    pub start: i64,
    pub end: i64,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Calendar {
    pub zone_name: String,
    zone: TimeZone,
    pub day_start: String,
    pub sunday: bool,
    /// The periods found so far, by unit and start. Without it the search would take most of a test's time.
    found: Rc<RefCell<BTreeMap<(Unit, i64), Period>>>,
}

impl PartialEq for Calendar {
    fn eq(&self, other: &Self) -> bool {
        (&self.zone_name, &self.day_start, self.sunday) == (&other.zone_name, &other.day_start, other.sunday)
    }
}

/// Seconds in `hh:mm`.
fn seconds(text: &str) -> i32 {
    text[..2].parse::<i32>().unwrap() * 3600 + text[3..].parse::<i32>().unwrap() * 60
}

impl Calendar {
    pub fn new(zone_name: &str, day_start: &str, sunday: bool) -> Self {
        let fixed = |seconds| TimeZone::fixed(Offset::from_seconds(seconds).unwrap());
        let zone = match zone_name.split_at(1) {
            ("+", offset) => fixed(seconds(offset)),
            ("-", offset) => fixed(-seconds(offset)),
            _ => TimeZone::get(zone_name).unwrap(),
        };
        Self { zone_name: zone_name.into(), zone, day_start: day_start.into(), sunday, found: Rc::default() }
    }

    /// The name of the period that holds `time`. Names of one unit sort by date.
    pub fn name(&self, unit: Unit, time: i64) -> String {
        let local = self.zone.to_datetime(Timestamp::from_microsecond(time).unwrap());
        let date = (local - SignedDuration::from_secs(seconds(&self.day_start).into())).date();
        match unit {
            Unit::Hour => format!("hour:{}T{:02}", local.date(), local.hour()),
            Unit::Day => format!("day:{date}"),
            Unit::Week => {
                let week = if self.sunday { date.tomorrow().unwrap() } else { date }.iso_week_date();
                format!("week:{}-W{:02}", week.year(), week.week())
            }
            Unit::Month => format!("month:{}-{:02}", date.year(), date.month()),
            Unit::Year => format!("year:{}", date.year()),
        }
    }

    pub fn period(&self, unit: Unit, time: i64) -> Period {
        let mut found = self.found.borrow_mut();
        match found.range(..=(unit, time)).next_back() {
            Some((_, period)) if period.unit == unit && time < period.end => period.clone(),
            _ => {
                let period = self.search(unit, time);
                found.insert((unit, period.start), period.clone());
                period
            }
        }
    }

    fn search(&self, unit: Unit, time: i64) -> Period {
        let name = self.name(unit, time);
        let tick = tick_of(time);
        let start = first_tick(tick - unit.bound(), tick, |at| self.name(unit, at) == name);
        let end = first_tick(tick, tick + unit.bound(), |at| self.name(unit, at) != name);
        Period { unit, start, end, name }
    }

    /// The period that holds `time`, then those before it.
    pub fn back_from(&self, unit: Unit, time: i64) -> impl Iterator<Item = Period> {
        let mut time = time;
        std::iter::repeat_with(move || {
            let period = self.period(unit, time);
            time = period.start - 1;
            period
        })
    }

    /// The period of this name, if it lies within fifty years of `now`.
    pub fn named(&self, unit: Unit, name: &str, now: i64) -> Option<Period> {
        if let Some(period) = self.found.borrow().values().find(|period| period.name == name) {
            return Some(period.clone());
        }
        let (tick, reach) = (tick_of(now), 50 * 365 * DAY);
        let start = first_tick(tick - reach, tick + reach, |at| *self.name(unit, at) >= *name);
        Some(self.period(unit, start)).filter(|period| period.name == name)
    }
}

/// The first tick after `no`, and up to `yes`, at which `holds` does.
fn first_tick(mut no: i64, mut yes: i64, holds: impl Fn(i64) -> bool) -> i64 {
    while yes - no > TICK {
        let middle = tick_of(no + (yes - no) / 2);
        *(if holds(middle) { &mut yes } else { &mut no }) = middle;
    }
    yes
}
