//! Which seeds a test runs.

use std::env;
use std::ops::Range;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub fn variable(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// These seeds, or only `SEED`.
pub fn fixed(seeds: Range<u64>) -> Range<u64> {
    variable("SEED").map_or(seeds, |seed| seed..seed + 1)
}

/// New seeds, or those from `SEED` on, until `SOAK_SECONDS` (default 60) have passed. At least one.
pub fn soak() -> impl Iterator<Item = u64> {
    let end = Instant::now() + Duration::from_secs(variable("SOAK_SECONDS").unwrap_or(60));
    let first =
        variable("SEED").unwrap_or_else(|| SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() * 1000);
    (first..).take_while(move |seed| *seed == first || Instant::now() < end)
}
