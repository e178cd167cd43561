//! Numbers: exact ones in 128 bits, where nothing a test sends can overflow.

use crate::expect::{Expect, NIL, is};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    /// In units of the field's last digit.
    Exact(i128),
    Float(f64),
    /// A ratio without a value.
    Nil,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Int,
    Decimal(u32),
    Float,
}

impl Kind {
    pub fn digits(self) -> u32 {
        match self {
            Kind::Decimal(digits) => digits,
            Kind::Int | Kind::Float => 0,
        }
    }

    pub fn zero(self) -> Number {
        if self == Kind::Float { Number::Float(0.0) } else { Number::Exact(0) }
    }

    pub fn parse(self, text: &str) -> Option<Number> {
        match self {
            Kind::Float => Number::Float(text.parse().ok()?),
            _ => Number::Exact(scaled(text, self.digits())?),
        }
        .checked()
    }

    pub fn print(self, number: Number) -> String {
        match (number, self.digits() as usize) {
            (Number::Nil, _) => unreachable!("nil has no text"),
            (Number::Float(value), _) => value.to_string(),
            (Number::Exact(units), 0) => units.to_string(),
            (Number::Exact(units), digits) => {
                let padded = format!("{:0width$}", units.abs(), width = digits + 1);
                let (whole, fraction) = padded.split_at(padded.len() - digits);
                format!("{}{whole}.{fraction}", if units < 0 { "-" } else { "" })
            }
        }
    }

    pub fn expect(self, number: Number) -> Expect {
        match number {
            Number::Float(value) if value != 0.0 && !(1e-5..1e17).contains(&value.abs()) => Expect::Float(value),
            Number::Nil => NIL,
            _ => is(self.print(number)),
        }
    }
}

impl Number {
    /// The number, if a field can hold it. Adding 0.0 turns -0 into 0.
    pub fn checked(self) -> Option<Self> {
        match self {
            Number::Exact(units) => i64::try_from(units).is_ok().then_some(self),
            Number::Float(value) => value.is_finite().then_some(Number::Float(value + 0.0)),
            Number::Nil => Some(self),
        }
    }

    /// An exact number stopped at these ends.
    pub fn within(self, low: i64, high: i64) -> Self {
        match self {
            Number::Exact(units) => Number::Exact(units.clamp(low.into(), high.into())),
            Number::Float(_) | Number::Nil => self,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Number::Exact(a), Number::Exact(b)) => Number::Exact(a + b),
            (Number::Float(a), Number::Float(b)) => Number::Float(a + b),
            (_, Number::Nil) => self,
            _ => unreachable!("numbers of different fields"),
        }
    }

    pub fn times(self, factor: i128) -> Self {
        match self {
            Number::Exact(units) => Number::Exact(units * factor),
            Number::Float(value) => Number::Float(value * factor as f64),
            Number::Nil => self,
        }
    }
}

/// `text` times 10^`digits`, if that is a whole number.
pub fn scaled(text: &str, digits: u32) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let units: i128 = format!("{whole}{fraction}").parse().ok()?;
    let shift = exponent.parse::<i32>().ok()? + digits as i32 - fraction.len() as i32;
    let power = 10_i128.checked_pow(shift.unsigned_abs())?;
    if shift >= 0 { units.checked_mul(power) } else { (units % power == 0).then_some(units / power) }
}

/// How many decimals `text` is written with.
pub fn decimals(text: &str) -> u32 {
    text.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32)
}
