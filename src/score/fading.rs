//! Numbers that halve in a fixed time.
//!
//! What is stored is a *level*: log2(value) + time ÷ half-life, in unsigned fixed point, and 0 for the value 0.
//! A level stays as it is while time passes, so no row is rewritten and no order changes. Only a primary and
//! reads do the floating-point work; replay gets levels.

use std::io::Write;

use super::Kind;

/// In seconds, from 1 up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HalfLife(pub std::num::NonZeroU32);

/// Added to every logarithm, so that even the smallest double's is above 0.
const BIAS: i128 = 1_100;

impl HalfLife {
    /// So far below the largest double that no number of writes can add up to that.
    pub const MAX_AMOUNT: f64 = 1e100;

    /// A level's fraction has 30 bits at one second, and one more for each doubling, as its time then needs one
    /// less. That lasts until the year 2460 at least.
    fn fraction_bits(self) -> u32 {
        (30 + self.0.ilog2()).min(50)
    }

    /// The level of the value 1 at an instant, in microseconds.
    fn level_of_one(self, instant: i64) -> i128 {
        let bits = self.fraction_bits();
        (BIAS << bits) + (i128::from(instant) << bits).div_euclid(i128::from(self.0.get()) * 1_000_000)
    }

    /// The level after an amount, which is a float's bits, is added at `instant`. A deduction stops at 0.
    /// `None` for an instant past the end of the range.
    #[inline(never)]
    pub(super) fn add(self, level: i64, amount: i64, instant: i64) -> Option<i64> {
        let (amount, unit) = (f64::from_bits(amount as u64), (1_u64 << self.fraction_bits()) as f64);
        if amount == 0.0 {
            return Some(level);
        }
        let own = self.level_of_one(instant) + i128::from((amount.abs().log2() * unit).round() as i64);
        Some(self.combine(level, u64::try_from(own.max(0)).ok()? as i64, amount > 0.0))
    }

    /// The level of the sum of two levels' values, or of their difference.
    pub(super) fn combine(self, old: i64, own: i64, adds: bool) -> i64 {
        let (old, own, unit) = (old as u64, own as u64, (1_u64 << self.fraction_bits()) as f64);
        let smaller_share = (-(old.abs_diff(own) as f64) / unit).exp2();
        let levels = |share: f64| (share.ln_1p() * std::f64::consts::LOG2_E * unit).round() as i64;
        (match adds {
            true if old == 0 || own == 0 => old.max(own),
            true => old.max(own).saturating_add_signed(levels(smaller_share)),
            false if own >= old || smaller_share >= 1.0 => 0,
            false => old.saturating_add_signed(levels(-smaller_share)),
        }) as i64
    }

    /// Whether any amount can be added at this instant, or an earlier one.
    pub(super) fn lasts_until(self, instant: i64) -> bool {
        self.add(0, Kind::float_value(Self::MAX_AMOUNT), instant).is_some()
    }

    /// The bits of a level's value at `instant`, rounded to six significant digits.
    #[inline(never)]
    pub(super) fn shown(self, level: i64, instant: i64) -> i64 {
        if level == 0 {
            return 0;
        }
        let exponent = (i128::from(level as u64) - self.level_of_one(instant)) as f64;
        // Only a clock that was set far back finds a value that large.
        let value = (exponent / (1_u64 << self.fraction_bits()) as f64).exp2().min(f64::MAX);
        let mut text = [b' '; 16];
        write!(&mut text[..], "{value:.5e}").expect("twelve bytes fit");
        let rounded = str::from_utf8(&text).ok().and_then(|text| text.trim_end().parse().ok());
        Kind::float_value(rounded.expect("a number that was just printed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: i64 = 1_000_000;
    const YEAR_2460: i64 = 15_463_000_000 * SECOND;

    fn shown(half_life: HalfLife, level: i64, instant: i64) -> f64 {
        f64::from_bits(half_life.shown(level, instant) as u64)
    }

    #[test]
    fn sums_match_plain_arithmetic_for_every_half_life_and_for_centuries() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2_000 {
            let seconds = (random.u32(..3_155_760_000) >> random.u32(..32)).max(1);
            let (half_life, span) = (HalfLife(seconds.try_into().unwrap()), i64::from(seconds).min(1 << 24) * SECOND);
            let (end, mut level, mut sum) = (random.i64(1_000_000_000 * SECOND..YEAR_2460), 0, 0.0);
            assert!(half_life.lasts_until(YEAR_2460));
            for _ in 0..20 {
                let (amount, age) = (random.f64() * 1e6, random.i64(..).rem_euclid(5 * span));
                level = half_life.add(level, Kind::float_value(amount), end - age).unwrap();
                sum += amount * (-(age as f64) / (f64::from(seconds) * 1e6)).exp2();
            }
            assert!((shown(half_life, level, end) / sum - 1.0).abs() < 5.1e-6, "{seconds} s");
            // What is left of a deduction shows the digits that printing leaves out.
            let rest = half_life.add(level, Kind::float_value(-0.999 * sum), end).unwrap();
            assert!((shown(half_life, rest, end) / (0.001 * sum) - 1.0).abs() < 2e-5, "{seconds} s");
        }
    }

    #[test]
    fn the_ends_of_the_range() {
        let (half_life, now) = (HalfLife(1.try_into().unwrap()), 1_800_000_000 * SECOND);
        let add = |level, amount, instant| half_life.add(level, Kind::float_value(amount), instant);
        let five = add(0, 5.0, now).unwrap();
        assert_eq!([add(five, -5.0, now), add(0, -1.0, now), add(0, 9.0, -now)], [Some(0); 3]);
        assert_eq!([add(five, 0.0, now), add(five, 9.0, -now), add(five, -9.0, -now)], [Some(five); 3]);
        assert_eq!(add(five, 1.0, 2 * YEAR_2460), None);
        assert_eq!([now + 3_600 * SECOND, 0].map(|instant| shown(half_life, five, instant)), [0.0, 1.79769e308]);
    }
}
