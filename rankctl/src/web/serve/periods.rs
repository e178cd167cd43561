//! The names under which the archive has periods.

use crate::{Schema, Unit};
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::DateTimeParser;
use jiff::{SignedDuration, Span, Timestamp};

/// Hours are counted back one by one, so there is a limit: over eleven years of them.
const FURTHEST: u32 = 100_000;

/// A view's name as the module lists it: only the words of periods ignore case.
pub fn canonical(view: &str) -> String {
    let first = view.split(':').next().unwrap_or_default();
    if !first.eq_ignore_ascii_case("all") && first.parse::<Unit>().is_err() {
        return view.into();
    }
    let part = |part: &str| {
        if part.starts_with(|c: char| c.is_ascii_digit()) { part.to_uppercase() } else { part.to_lowercase() }
    };
    view.split(':').map(part).collect::<Vec<_>>().join(":")
}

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
            // An hour that the clocks skipped is no period, and one that they repeated is a single one.
            let exists = |hour: &DateTime| {
                let last = hour.date().at(hour.hour(), 59, 59, 0);
                !matches!(zone.to_ambiguous_timestamp(last).offset(), jiff::tz::AmbiguousOffset::Gap { .. })
            };
            local = local.series(span.hours(-1)).filter(exists).nth(self.back as usize)?;
        }
        let (prefix, unit) = (if self.autosnap { "all:" } else { "" }, self.unit.as_str());
        Some(format!("{prefix}{unit}:{}", local.checked_sub(distance).ok()?.strftime(form)))
    }
}

/// The name by which a board's default view is asked for.
pub fn default_view(schema: &Schema) -> String {
    let shortest = schema.periods.iter().map(|period| period.unit).min().map(|unit| unit.as_str().into());
    let other = shortest.or_else(|| schema.windows.first().map(|window| window.name()));
    other.filter(|_| schema.noall).unwrap_or_else(|| "all".into())
}
