//! What a write gives a value for, and what is computed from two of those.

use super::{HalfLife, Kind, Weight};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Vec<u8>,
    /// That of the amounts which writes give. A field that fades stores levels instead.
    pub kind: Kind,
    pub ascending: bool,
    pub weight: Option<Weight>,
    pub half_life: Option<HalfLife>,
}

impl Field {
    pub fn new(name: &[u8], kind: Kind) -> Self {
        Self { name: name.to_vec(), kind, ..Self::default() }
    }

    /// What is stored for a value that is set at `instant`. `None` if that is out of range.
    #[inline(always)]
    pub fn stored(&self, value: i64, instant: i64) -> Option<i64> {
        self.half_life.map_or(Some(value), |half_life| half_life.add(0, value, instant))
    }

    /// The same for an amount that is added to what was stored.
    #[inline(always)]
    pub fn add(&self, stored: i64, amount: i64, instant: i64) -> Option<i64> {
        match self.half_life {
            None => self.kind.add(stored, amount),
            Some(half_life) => half_life.add(stored, amount, instant),
        }
    }

    /// The sum of two stored values.
    pub fn sum(&self, left: i64, right: i64) -> Option<i64> {
        self.half_life
            .map_or_else(|| self.kind.add(left, right), |half_life| Some(half_life.combine(left, right, true)))
    }

    /// Whether it can store this.
    #[inline(always)]
    pub fn holds(&self, stored: i64) -> bool {
        self.half_life.is_some() || self.kind.holds(stored)
    }
}

/// A `RATIO`, which each view computes from its own values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ratio {
    /// Its name, digits, direction and weight.
    pub field: Field,
    /// How many fields and ratios come before it in a score, apart from the total.
    pub place: u8,
    /// Indexes of fields.
    pub numerator: u8,
    pub denominator: u8,
    /// In the denominator's units.
    pub at_least: u64,
}

/// A ratio, ready to be computed.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Quotient {
    numerator: usize,
    denominator: usize,
    least: u64,
    /// What to multiply each by, so that the quotient is in the ratio's units.
    scales: [u64; 2],
}

impl Quotient {
    /// The words beyond this are left for nil, whatever the direction.
    pub(super) const LIMIT: i64 = i64::MAX - 1;

    pub(super) fn new(ratio: &Ratio, fields: &[Field]) -> Result<Self, &'static str> {
        let (numerator, denominator) = (usize::from(ratio.numerator), usize::from(ratio.denominator));
        let decimals = |index: usize| match fields.get(index).map(|field| field.kind) {
            None | Some(Kind::Float) => Err("a RATIO needs two INT or DECIMAL fields"),
            Some(kind) => Ok(u32::from(kind.decimals())),
        };
        let (Kind::Decimal(digits), None) = (ratio.field.kind, ratio.field.half_life) else {
            return Err("a RATIO is a DECIMAL");
        };
        let (up, down) = (u32::from(digits) + decimals(denominator)?, decimals(numerator)?);
        let scales = [up.saturating_sub(down), down.saturating_sub(up)].map(|power| 10_u64.pow(power));
        Ok(Self { numerator, denominator, least: ratio.at_least.max(1), scales })
    }

    /// Rounded half away from zero, and at most one past the limit. `None` stands for nil.
    #[inline(always)]
    pub(super) fn of(&self, values: &[i64]) -> Option<i64> {
        let (numerator, denominator) = (values[self.numerator], values[self.denominator]);
        u64::try_from(denominator).ok().filter(|&denominator| denominator >= self.least)?;
        let scaled = |value: i64, scale: u64| u128::from(value.unsigned_abs()) * u128::from(scale);
        let (above, below) = (scaled(numerator, self.scales[0]), scaled(denominator, self.scales[1]));
        let size = i64::try_from((2 * above + below) / (2 * below)).unwrap_or(i64::MAX);
        Some(if numerator < 0 { -size } else { size })
    }

    /// The most that it can be, if fields have at most these magnitudes.
    pub(super) fn bound(&self, magnitudes: &[f64]) -> f64 {
        1.0 + magnitudes[self.numerator] * self.scales[0] as f64 / (self.scales[1] as f64 * self.least as f64)
    }
}

#[test]
fn a_quotient_is_rounded_half_away_from_zero_in_any_mix_of_decimals() {
    let quotient = |kinds: [Kind; 2], digits, values: [i64; 2]| {
        let ratio = Ratio { field: Field::new(b"r", Kind::Decimal(digits)), denominator: 1, ..Ratio::default() };
        Quotient::new(&ratio, &kinds.map(|kind| Field::new(b"f", kind))).unwrap().of(&values)
    };
    let whole = [[1, 8], [-1, 8], [1, 3], [0, 5], [5, 0], [5, -1]].map(|values| quotient([Kind::Int; 2], 2, values));
    assert_eq!(whole, [Some(13), Some(-13), Some(33), Some(0), None, None]);
    assert_eq!(quotient([Kind::Decimal(9), Kind::Int], 0, [7_500_000_000, 3]), Some(3));
    assert_eq!(quotient([Kind::Int, Kind::Decimal(9)], 9, [i64::MIN, 1]), Some(-Quotient::LIMIT - 1));
    assert_eq!(quotient([Kind::Int, Kind::Decimal(9)], 9, [i64::MIN, i64::MAX]), Some(-10_i64.pow(18)));
}
