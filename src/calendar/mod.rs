//! Calendar periods in a time zone, their names, and instants as text.
//!
//! Every time here is in microseconds since the Unix epoch.

mod instant;
mod name;
mod period;
#[cfg(test)]
mod tests;
mod window;

pub use instant::{is_printable, parse_instant, print_instant};
pub use period::{Calendar, Period, Span, Unit};
pub use window::{Reach, Window};

pub const MILLISECOND: i64 = 1_000;
pub const SECOND: i64 = 1_000 * MILLISECOND;
pub const HOUR: i64 = 3_600 * SECOND;
pub const DAY: i64 = 24 * HOUR;
