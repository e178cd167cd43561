//! The generated parts of `docs/performance.md`.

use std::fs;
use std::ops::Range;

use testkit::repo_root;

const PAGE: &str = "docs/performance.md";
const CHART: &str = "docs/performance.svg";
/// The regions that the chart shows, and its heading for each.
pub const CHARTED: [(&str, &str); 2] =
    [("writes redis-8", "With an AOF and a replica"), ("main redis-8", "With neither")];

/// Fails before a section is measured, rather than after, if the page has no place for it.
pub fn check(region: &str) -> Result<(), String> {
    find(&read()?, region).map(drop)
}

pub fn replace(region: &str, text: &str) -> Result<(), String> {
    let mut page = read()?;
    page.replace_range(find(&page, region)?, &format!("\n\n{text}\n"));
    write(PAGE, &page)
}

pub fn write_chart(svg: &str) -> Result<(), String> {
    write(CHART, svg)
}

fn find(page: &str, region: &str) -> Result<Range<usize>, String> {
    let (open, close) = (format!("<!-- bench: {region} -->"), "<!-- /bench -->");
    let inside = page.find(&open).and_then(|at| {
        let start = at + open.len();
        Some(start..start + page[start..].find(close)?)
    });
    inside.ok_or(format!("{PAGE} has no region {open} … {close}: add one, or leave that section out"))
}

fn read() -> Result<String, String> {
    fs::read_to_string(repo_root().join(PAGE)).map_err(|error| format!("{PAGE}: {error}"))
}

fn write(path: &str, text: &str) -> Result<(), String> {
    fs::write(repo_root().join(path), text).map_err(|error| format!("{path}: {error}"))
}
