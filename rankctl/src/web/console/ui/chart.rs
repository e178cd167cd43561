//! Charts as SVG. Places are percentages, so a chart fits any width and its text keeps its size.

use maud::{Markup, html};
use std::fmt::Write;

/// The round number, of 1, 2 or 5 times a power of ten, that is `least` or just above, as its digit and exponent.
pub fn round_step(least: f64) -> (i64, i32) {
    let exponent = least.log10().floor() as i32;
    let digit = [1, 2, 5].into_iter().find(|&digit| digit as f64 * 10_f64.powi(exponent) >= least * (1.0 - 1e-9));
    digit.map_or((1, exponent + 1), |digit| (digit, exponent))
}

/// A vertical scale, with the values at its foot and head.
pub struct Axis {
    foot: f64,
    head: f64,
    ticks: Vec<(f64, String)>,
}

impl Axis {
    fn between(low: f64, high: f64, finest: f64, label: impl Fn(f64) -> String) -> Self {
        let (digit, exponent) = round_step(((high - low) / 4.0).max(finest));
        let step = digit as f64 * 10_f64.powi(exponent);
        let first = (low / step).floor() as i64;
        let last = ((high / step).ceil() as i64).max(first + 1);
        let ticks = (first..=last).map(|tick| (tick as f64 * step, label(tick as f64 * step))).collect();
        Self { foot: first as f64 * step, head: last as f64 * step, ticks }
    }

    pub fn from_zero(high: f64, label: impl Fn(f64) -> String) -> Self {
        Self::between(0.0, high, 1.0, label)
    }

    /// The best rank is at the head.
    pub fn of_ranks(best: u64, worst: u64, label: impl Fn(f64) -> String) -> Self {
        let Self { foot, head, mut ticks } = Self::between(best as f64, worst as f64, 1.0, &label);
        if foot == 0.0 {
            ticks[0] = (1.0, label(1.0));
        }
        Self { foot: head, head: foot.max(1.0), ticks }
    }

    /// From the top, of 100.
    fn y(&self, value: f64) -> f64 {
        100.0 * (self.head - value) / (self.head - self.foot)
    }

    fn grid(&self) -> Markup {
        html! {
            @for (value, label) in &self.ticks {
                @let y = percent(self.y(*value));
                line.grid x1="0" x2="100%" y1=(y) y2=(y) {}
                text x="-8" y=(y) dy="4" text-anchor="end" { (label) }
            }
        }
    }
}

fn percent(value: f64) -> String {
    format!("{value:.2}%")
}

/// Texts along the foot, each at its place from 0 to 1.
fn foot_labels(labels: &[(f64, String)]) -> Markup {
    let anchor = |x: f64| {
        if x < 0.04 {
            "start"
        } else if x > 0.96 {
            "end"
        } else {
            "middle"
        }
    };
    html! {
        @for (x, label) in labels { text x=(percent(x * 100.0)) y="100%" dy="20" text-anchor=(anchor(*x)) { (label) } }
    }
}

/// One moment of a line chart.
pub struct Column {
    /// From 0 to 1.
    pub x: f64,
    /// One for each line. A line has a gap where it has none.
    pub values: Vec<Option<f64>>,
    pub tip: String,
}

pub struct Lines<'a> {
    pub description: &'a str,
    pub axis: Axis,
    pub columns: &'a [Column],
    pub labels: &'a [(f64, String)],
    /// Whether each value has a dot and gaps are bridged faintly, in place of a shade under the line.
    pub dotted: bool,
}

impl Lines<'_> {
    pub fn draw(&self) -> Markup {
        let lines = self.columns.first().map_or(0, |column| column.values.len());
        let runs = |line: usize| {
            let runs = self.columns.split(move |column| column.values[line].is_none()).filter(|run| !run.is_empty());
            let point = move |column: &Column| (column.x * 100.0, self.axis.y(column.values[line].unwrap_or_default()));
            runs.map(move |run| run.iter().map(point).collect::<Vec<_>>())
        };
        let edge = |a: usize, b: usize| self.columns.get(b).map_or(100.0, |b| (self.columns[a].x + b.x) * 50.0);
        html! {
            figure.chart { svg role="img" aria-label=(self.description) {
                (self.axis.grid()) (foot_labels(self.labels))
                svg viewBox="0 0 100 100" preserveAspectRatio="none" {
                    @if self.dotted { path.line.bridge d=(path(&runs(0).flatten().collect::<Vec<_>>())) {} }
                    @for line in (0..lines).rev() { g class={ "series" (line) } { @for run in runs(line) {
                        @let path = path(&run);
                        @if lines == 1 && !self.dotted {
                            path.shade d={ (path) "V100H" (format!("{:.2}", run[0].0)) "z" } {}
                        }
                        path.line d=(path) {}
                    } } }
                }
                @if self.dotted {
                    @for (x, y) in runs(0).flatten() { circle.dot cx=(percent(x)) cy=(percent(y)) r="3.5" {} }
                }
                @for (index, column) in self.columns.iter().enumerate() {
                    @let left = index.checked_sub(1).map_or(column.x * 100.0, |before| edge(before, index));
                    @let width = percent((edge(index, index + 1) - left).max(0.0));
                    rect.hover x=(percent(left)) width=(width) y="0" height="100%" { title { (column.tip) } }
                }
            } }
        }
    }
}

/// The first point comes twice, so that one alone shows as a dot.
fn path(points: &[(f64, f64)]) -> String {
    let mut path = String::from("M");
    for (x, y) in points.iter().take(1).chain(points) {
        let _ = write!(path, " {x:.2},{y:.2}");
    }
    path
}

pub struct Bar {
    pub count: u64,
    /// How many of the marks it has reached, which sets its colour.
    pub tier: usize,
    pub tip: String,
}

/// A histogram, with upright `marks` at places from 0 to 1.
pub fn bars(description: &str, bars: &[Bar], marks: &[(f64, &str)], labels: &[(f64, String)]) -> Markup {
    let most = bars.iter().map(|bar| bar.count).max().unwrap_or(0);
    let (axis, width) = (Axis::from_zero(most as f64, super::text::amount), 100.0 / bars.len() as f64);
    html! {
        figure.chart.histogram { svg role="img" aria-label=(description) {
            (axis.grid()) (foot_labels(labels))
            @for (index, bar) in bars.iter().enumerate() {
                // However few it counts, a bar that counts any is seen.
                @let y = if bar.count == 0 { 100.0 } else { axis.y(bar.count as f64).min(98.5) };
                @let x = index as f64 * width;
                rect class={ "bar tier" (bar.tier) }
                x=(percent(x + width * 0.08)) width=(percent(width * 0.84)) y=(percent(y)) height=(percent(100.0 - y))
                    rx="1.5" {}
                rect.hover x=(percent(x)) width=(percent(width)) y="0" height="100%" { title { (bar.tip) } }
            }
            @for (index, (x, label)) in marks.iter().enumerate() {
                @let (at, top, leftwards) = (percent(x * 100.0), index as i32 * 15 - 30, *x > 0.7);
                line.mark x1=(at) x2=(at) y1=(top) y2="100%" {}
                text.marked x=(at) y=(top + 9) dx=(if leftwards {
                    -5
                } else {
                    5
                }) text-anchor=(if leftwards {
                    "end"
                } else {
                    "start"
                }) {
                    (label)
                }
            }
        } }
    }
}
