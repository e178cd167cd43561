//! The names under which the archive has periods.

use crate::{Schema, Unit};
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp};

/// Over eleven years of hours.
const FURTHEST: u32 = 100_000;

/// A name that depends on the clock, such as `day` or `all:week:-2`.
pub struct Relative {
    autosnap: bool,
    pub unit: Unit,
    back: u32,
}

impl Relative {
    pub fn parse(canonical: &str) -> Option<Self> {
        let period = canonical.strip_prefix("all:");
        let (autosnap, period) = (period.is_some(), period.unwrap_or(canonical));
        let (unit, which) = period.split_once(':').unwrap_or((period, "0"));
        let back = if which == "0" { 0 } else { which.strip_prefix('-')?.parse().ok()? };
        Some(Self { autosnap, unit: unit.parse().ok()?, back }).filter(|_| back <= FURTHEST)
    }

    /// Its name by date. The module gives none for a period that it no longer keeps.
    pub fn dated(&self, schema: &Schema, now: Timestamp) -> Option<String> {
        let zone = DateTimeParser::new().parse_time_zone(&schema.tz).ok()?;
        let day_start = Time::midnight().duration_until(schema.daystart.parse().ok()?);
        let shift = match self.unit {
            Unit::Hour => SignedDuration::ZERO,
            Unit::Week if schema.weekstart == "sun" => day_start - SignedDuration::from_hours(24),
            _ => day_start,
        };
        let mut local = zone.to_datetime(now).checked_sub(shift).ok()?;
        let (back, span) = (i64::from(self.back), Span::new());
        let (form, distance) = match self.unit {
            Unit::Hour => ("%Y-%m-%dT%H", span),
            Unit::Day => ("%Y-%m-%d", span.try_days(back).ok()?),
            Unit::Week => ("%G-W%V", span.try_weeks(back).ok()?),
            Unit::Month => ("%Y-%m", span.try_months(back).ok()?),
            _ => ("%Y", span.try_years(back).ok()?),
        };
        if self.unit == Unit::Hour {
            local = hours_back(&zone, now, back)?;
        }
        let (prefix, unit) = (if self.autosnap { "all:" } else { "" }, self.unit.as_str());
        Some(format!("{prefix}{unit}:{}", local.checked_sub(distance).ok()?.strftime(form)))
    }
}

/// The start of the local hour that is `back` periods before the present one. An hour that the clocks skipped is no
/// period, and one that they repeated is a single one.
fn hours_back(zone: &TimeZone, now: Timestamp, back: i64) -> Option<DateTime> {
    let whole = |time: DateTime| time.date().at(time.hour(), 0, 0, 0);
    let tick = SignedDuration::from_nanos(1);
    let mut hour = whole(zone.to_datetime(now)).checked_sub(SignedDuration::from_hours(back)).ok()?;
    for change in zone.preceding(now.checked_add(tick).ok()?) {
        let at = change.timestamp();
        let [from, to] = [at.checked_sub(tick).ok()?, at].map(|side| whole(zone.to_offset(side).to_datetime(at)));
        if hour >= to {
            break;
        }
        hour = hour.checked_sub(from.duration_until(to).max(SignedDuration::ZERO)).ok()?;
    }
    Some(hour)
}

/// The name by which a board's default view is asked for.
pub fn default_view(schema: &Schema) -> String {
    let shortest = schema.periods.iter().map(|period| period.unit).min().map(|unit| unit.as_str().into());
    let other = shortest.or_else(|| schema.windows.first().map(|window| window.name()));
    other.filter(|_| schema.noall).unwrap_or_else(|| "all".into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::tz::AmbiguousOffset;

    #[test]
    fn hours_back_are_those_that_the_clocks_showed() {
        // They have skipped an hour, half an hour, an hour from a quarter to, and a whole day.
        for name in ["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Chatham", "Pacific/Apia"] {
            let zone = TimeZone::get(name).unwrap();
            let start: Timestamp = "2012-01-15T10:20:00Z".parse().unwrap();
            for now in zone.following(start).take(2).map(|change| change.timestamp()).chain([start]) {
                let local = zone.to_datetime(now);
                let ends = local.date().at(local.hour(), 59, 59, 0).series(Span::new().hours(-1));
                let shown =
                    |end: &DateTime| !matches!(zone.to_ambiguous_timestamp(*end).offset(), AmbiguousOffset::Gap { .. });
                for (back, end) in (0..10_000).zip(ends.filter(shown)) {
                    assert_eq!(
                        hours_back(&zone, now, back),
                        Some(end.date().at(end.hour(), 0, 0, 0)),
                        "{name} {now} {back}"
                    );
                }
            }
        }
    }
}
