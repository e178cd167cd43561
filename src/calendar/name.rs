//! The names of units and periods.

use jiff::civil::{Date, ISOWeekDate, Weekday};

use super::{Period, Unit};

impl Unit {
    pub const ALL: [Self; 5] = [Self::Hour, Self::Day, Self::Week, Self::Month, Self::Year];

    pub fn name(self) -> &'static str {
        ["hour", "day", "week", "month", "year"][self as usize]
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|unit| text.eq_ignore_ascii_case(unit.name().as_bytes()))
    }

    /// The form of a period's date.
    pub fn date_form(self) -> &'static str {
        ["yyyy-mm-ddThh", "yyyy-mm-dd", "yyyy-Www", "yyyy-mm", "yyyy"][self as usize]
    }
}

impl Period {
    /// Such as `day:2030-01-31`.
    pub fn name(self) -> String {
        format!("{}:{}", self.unit.name(), self.date().unwrap_or_default())
    }

    /// Whether it lies in the years that a name can express.
    pub fn has_name(self) -> bool {
        self.civil().is_some_and(|civil| civil.year() >= 0)
    }

    fn date(self) -> Option<String> {
        let civil = self.civil()?;
        let (year, month, day) = (civil.year(), civil.month(), civil.day());
        Some(match self.unit {
            Unit::Hour => format!("{year:04}-{month:02}-{day:02}T{:02}", civil.hour()),
            Unit::Day => format!("{year:04}-{month:02}-{day:02}"),
            Unit::Week => {
                let week = civil.iso_week_date();
                format!("{:04}-W{:02}", week.year(), week.week())
            }
            Unit::Month => format!("{year:04}-{month:02}"),
            Unit::Year => format!("{year:04}"),
        })
    }

    /// Reads what follows the colon of a name.
    pub fn parse_date(unit: Unit, text: &[u8]) -> Option<Self> {
        let text = std::str::from_utf8(text).ok()?;
        let part = |at: usize| text.get(at..at + 2).and_then(|digits| digits.parse::<i8>().ok());
        let year = text.get(..4)?.parse().ok()?;
        let date = match unit {
            Unit::Hour | Unit::Day => Date::new(year, part(5)?, part(8)?).ok()?,
            Unit::Week => ISOWeekDate::new(year, part(6)?, Weekday::Monday).ok()?.date(),
            Unit::Month => Date::new(year, part(5)?, 1).ok()?,
            Unit::Year => Date::new(year, 1, 1).ok()?,
        };
        let hour = if unit == Unit::Hour { part(11)? } else { 0 };
        let period = Self::of_civil(unit, date.into()).plus(hour.into());
        // Printing it again checks the separators, the length and the hour.
        (period.has_name() && period.date()?.eq_ignore_ascii_case(text)).then_some(period)
    }
}
