//! Members, scores, amounts and times as people read them.

use crate::cli::output::printable;
use maud::{Markup, Render, html};
use rankboard_client::Unit;
use std::time::Duration;

/// How many characters of a name or of metadata a list shows.
const BRIEF: usize = 100;

/// Any bytes as text. What cannot be seen, or would reorder the page, is spelled out and marked as such.
pub fn name(bytes: impl AsRef<[u8]>) -> Markup {
    spelled(bytes.as_ref(), usize::MAX)
}

/// As [`name`], but only the start of a long one.
pub fn brief(bytes: impl AsRef<[u8]>) -> Markup {
    spelled(bytes.as_ref(), BRIEF)
}

fn spelled(bytes: &[u8], most: usize) -> Markup {
    let mut units = bytes.utf8_chunks().flat_map(|chunk| {
        let characters = chunk.valid().split_inclusive(|_| true).map(str::as_bytes);
        characters.chain(chunk.invalid().chunks(1))
    });
    let shown = html! {
        @for unit in units.by_ref().take(most) {
            @match unit {
                [plain @ b' '..=b'~'] => (char::from(*plain)),
                _ => {
                    @let text = printable(unit);
                    @if text.as_bytes() == unit { (text) } @else { span.escape { (text) } }
                }
            }
        }
    };
    html! { bdi { (shown) @if bytes.is_empty() { span.escape { "empty" } } @if units.next().is_some() { "…" } } }
}

/// A disc with a member's initial, whose colour follows from the name.
pub fn badge(member: &[u8]) -> Markup {
    let start = String::from_utf8_lossy(&member[..member.len().min(16)]);
    let initial = start.chars().find(|c| c.is_alphanumeric()).unwrap_or('·');
    let initial = initial.to_uppercase().next().unwrap_or(initial);
    // The low bits choose the shard.
    let hue = crc32fast::hash(member) >> 29;
    html! { span class={ "badge hue" (hue) } aria-hidden="true" data-initial=(initial) {} }
}

fn thousands(digits: &str) -> impl Iterator<Item = &str> {
    digits.as_bytes().rchunks(3).rev().filter_map(|group| str::from_utf8(group).ok())
}

/// A score's exact text. The style sheet draws the commas, so they are not copied with it.
pub fn score(value: &str) -> Markup {
    let sign = usize::from(value.starts_with('-'));
    let end = value[sign..].find(|c: char| !c.is_ascii_digit()).map_or(value.len(), |at| sign + at);
    html! {
        @if value.is_empty() { span.muted title="No value" { "–" } } @else {
            span.number {
                (value[..sign])
                @for (index, group) in thousands(&value[sign..end]).enumerate() {
                    @if index == 0 { (group) } @else { span { (group) } }
                }
                (value[end..])
            }
        }
    }
}

pub fn count(number: u64) -> String {
    thousands(&number.to_string()).collect::<Vec<_>>().join(",")
}

pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Three digits or so, without zeros at the end.
fn rounded(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) };
    let text = format!("{value:.*}", decimals as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

fn scaled(value: f64, units: &[&str]) -> String {
    let steps = (1..units.len()).take_while(|&step| value.abs() >= 0.9995 * 1e3_f64.powi(step as i32)).count();
    format!("{}{}", rounded(value / 1e3_f64.powi(steps as i32)), units[steps])
}

/// A rough amount, such as `1.25M`.
pub fn amount(value: f64) -> String {
    let extreme = value != 0.0 && !(1e-6..1e15).contains(&value.abs());
    if extreme { format!("{value:.2e}") } else { scaled(value, &["", "k", "M", "B", "T"]) }
}

pub fn bytes(value: f64) -> String {
    scaled(value, &[" B", " kB", " MB", " GB", " TB"])
}

pub fn microseconds(value: f64) -> String {
    scaled(value, &[" µs", " ms", " s"])
}

const UNITS: [(u64, &str); 4] = [(86_400, "day"), (3_600, "hour"), (60, "minute"), (1, "second")];

/// Whole seconds, exactly, in the largest unit that divides them.
pub fn length(time: Duration) -> String {
    let seconds = time.as_secs();
    let (size, unit) =
        UNITS.into_iter().find(|(size, _)| seconds >= *size && seconds.is_multiple_of(*size)).unwrap_or(UNITS[3]);
    counted(seconds / size, unit)
}

pub fn rough_length(time: Duration) -> String {
    let (size, unit) = UNITS.into_iter().find(|(size, _)| time.as_secs() >= 2 * size).unwrap_or(UNITS[3]);
    counted(time.as_secs() / size, unit)
}

pub fn ago(time: Duration) -> String {
    if time.as_secs() == 0 { "Just now".into() } else { rough_length(time) + " ago" }
}

/// An RFC 3339 time, to the minute.
pub fn time(exact: &str) -> Markup {
    let short = exact.parse::<jiff::Timestamp>().map(|time| time.strftime("%-d %b %Y, %H:%M UTC").to_string());
    html! { time datetime=(exact) title=(exact) { (short.as_deref().unwrap_or(exact)) } }
}

/// A view's name in words, where it has some.
pub fn view(name: &str) -> String {
    let (standings, period) = name.strip_prefix("all:").map_or((false, name), |period| (true, period));
    let (unit, which) = period.split_once(':').unwrap_or((period, ""));
    let Ok(unit) = unit.parse::<Unit>().map(Unit::as_str) else {
        return if name == "all" { "All time".into() } else { printable(name.as_bytes()) };
    };
    match (standings, unit, which) {
        (false, "day", "") => "Today".into(),
        (false, _, "") => format!("This {unit}"),
        (false, "day", "-1") => "Yesterday".into(),
        (false, _, "-1") => format!("Last {unit}"),
        (true, "day", "-1") => "End of yesterday".into(),
        (true, _, "-1") => format!("End of last {unit}"),
        (false, _, which) if which.starts_with("last") => format!("Last {} {unit}s", printable(&which.as_bytes()[4..])),
        _ => printable(name.as_bytes()),
    }
}

/// `a, b and c`
pub fn list(items: impl IntoIterator<Item = impl Render>) -> Markup {
    let items: Vec<_> = items.into_iter().collect();
    html! {
        @for (index, item) in items.iter().enumerate() {
            @if index > 0 { @if index + 1 == items.len() { " and " } @else { ", " } }
            (item)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_well() {
        let amounts = [0.0, 0.25, 12.345, 999.7, 1_250_000.0, -40_000.0, 1e300].map(amount);
        assert_eq!(amounts, ["0", "0.25", "12.3", "1k", "1.25M", "-40k", "1.00e300"]);
        assert_eq!([0, 999, 1_000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        assert_eq!(
            [0, 90, 7_200].map(|seconds| length(Duration::from_secs(seconds))),
            ["0 seconds", "90 seconds", "2 hours"]
        );
        assert_eq!(score("-1234.5678").0, r#"<span class="number">-1<span>234</span>.5678</span>"#);
    }
}
