//! What every subcommand shares of the command line: its options, and how it prints.

pub mod cell;
pub mod options;
pub mod output;
pub mod print;
pub mod progress;
pub mod secrets;

use std::io::Write;
use std::time::Duration;

/// Any error ends the tool with its message and status 1, or 3 for drift.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Writes to standard error, without passwords or control characters.
pub fn report(message: &str) {
    for line in secrets::hide(message).lines() {
        // With standard error closed there is nobody left to tell.
        let _ = writeln!(std::io::stderr(), "{}", output::printable(line.as_bytes()));
    }
}

/// Reads a length of time such as `30d`, in which a day has 24 hours.
pub fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let span = text.parse::<jiff::Span>().ok();
    let length = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let length = length.filter(|length| length.is_positive()).map(|length| length.unsigned_abs());
    length.ok_or("give a length with its unit, such as 90s, 15m, 12h, 30d or 4w")
}
