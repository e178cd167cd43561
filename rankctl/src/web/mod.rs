//! The two HTTP services: `serve` for the public and `console` for operators. They share the `listener`.

pub mod console;
pub mod serve;

mod listener;

use std::time::Duration;

/// Reads a length of time that a timer can hold.
fn duration(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(365 * 86_400);
    Some(crate::cli::duration(text)?).filter(|length| *length <= YEAR).ok_or("give a length of at most 365d")
}
