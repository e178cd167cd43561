//! Where tests put instants, so that a running clock decides nothing.
//!
//! Time is cut into ticks of 15 minutes, on which every calendar boundary falls. The server's clock
//! is only ever set to a minute past a tick, and moved again within four minutes. That stretch of
//! each tick is its *window*: no boundary, deadline or `AT` lies in one.

pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const TICK: i64 = 15 * MINUTE;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
/// A longer move of the clock is one that the module takes for a possible mistake.
pub const LEAP: i64 = 60 * DAY;
/// How far the server's clock may run on from where it was set.
pub const DRIFT: i64 = 4 * MINUTE;

pub fn tick_of(time: i64) -> i64 {
    time - time.rem_euclid(TICK)
}

/// The clock setting that belongs to the tick of `time`.
pub fn window_of(time: i64) -> i64 {
    tick_of(time) + MINUTE
}

pub fn in_window(time: i64) -> bool {
    (0..DRIFT).contains(&(time - window_of(time)))
}

/// A life in seconds that ends clear of every window, as do two of them end to end.
pub fn life(ticks: i64) -> i64 {
    ticks * (TICK / SECOND) + 600
}

pub fn rfc3339(time: i64) -> String {
    format!("{:.6}", jiff::Timestamp::from_microsecond(time).unwrap())
}

pub fn parse_rfc3339(text: &str) -> Option<i64> {
    Some(text.parse::<jiff::Timestamp>().ok()?.as_microsecond())
}
