//! Charts of what the servers are doing.

use crate::web::console::address::Address;
use crate::web::console::state::Visit;
use crate::web::console::trouble::{self, Result, Trouble};
use crate::web::console::ui::chart::{Axis, Column, Lines};
use crate::web::console::ui::{self, Page, text};
use crate::web::console::watch::{Rates, Report, Sample};
use maud::{Markup, html};
use std::time::Duration;

/// Each with its name in an address, its label and its seconds.
const SPANS: [(&str, &str, u64); 3] = [("2m", "2 minutes", 120), ("10m", "10 minutes", 600), ("1h", "1 hour", 3_600)];
const COLUMNS: u64 = 120;
/// Counters of `INFO rank` that should be 0.
const FAULTS: [(&str, &str); 3] = [
    ("rank_panics", "Faults that the module caught in itself. The server’s log has them."),
    ("rank_refused_records", "Records that could not be applied, so this server’s data is not its primary’s."),
    ("rank_feed_errors", "Events of RANK.FEED that were errors, and did not count."),
];

type Read = fn(&Sample) -> Option<f64>;

struct Chart<'a> {
    title: &'a str,
    note: String,
    /// Each line's name, and its value in a sample.
    lines: &'a [(&'a str, Read)],
    format: fn(f64) -> String,
    /// Whether a column shows the highest of its samples, in place of their mean.
    peaks: bool,
}

fn rate(sample: &Sample, pick: fn(Rates) -> f64) -> Option<f64> {
    sample.rates.map(pick)
}

pub async fn page(visit: Visit) -> Result<Page> {
    let asked = visit.address.text("span")?.unwrap_or(SPANS[0].0);
    let span = SPANS.iter().find(|(id, ..)| *id == asked);
    let &(_, span_name, seconds) = span.ok_or_else(|| Trouble::Request("“span” must be 2m, 10m or 1h.".into()))?;
    let report = visit.console.monitor.report(Duration::from_secs(seconds)).await?;
    let so_far = |name: &str| text::count(report.sum(&format!("rank_writes_{name}")));
    let limit = Some(report.sum("maxmemory")).filter(|_| report.nodes.iter().all(|node| node.number("maxmemory") > 0));
    let plain = |title, note, lines| Chart { title, note, lines, format: text::amount, peaks: false };
    let charts = [
        plain("Writes a second", "Commands, of which a batch is one.".into(), &[("Writes", |s| rate(s, |r| r.writes))]),
        plain("Reads a second", "Those of this console count too.".into(), &[("Reads", |s| rate(s, |r| r.reads))]),
        Chart {
            title: "P99 latency",
            note: "Time inside the server, to within a factor of two.".into(),
            lines: &[("Writes", |s| s.rates?.p99[0]), ("Reads", |s| s.rates?.p99[1])],
            format: text::microseconds,
            peaks: true,
        },
        Chart {
            title: "Memory",
            note: limit.map_or("All that the server uses. It has no limit.".into(), |limit| {
                format!("All that the server uses. Its limit is {}.", text::bytes(limit as f64))
            }),
            lines: &[("Used", |s| s.memory.map(|bytes| bytes as f64))],
            format: text::bytes,
            peaks: true,
        },
        plain(
            "Writes that did not fully count, a second",
            format!(
                "Since the server started: {} duplicate, {} capped, and {} that missed a frozen period.",
                so_far("duplicate"),
                so_far("capped"),
                so_far("missed")
            ),
            &[
                ("Duplicate", |s| rate(s, |r| r.duplicate)),
                ("Capped", |s| rate(s, |r| r.capped)),
                ("Missed", |s| rate(s, |r| r.missed)),
            ],
        ),
    ];
    let choices = SPANS.map(|(id, label, _)| (label, Address::new("/operations").with("span", id), id == asked));
    let about = html! {
        "What the boards ask of " (text::name(&visit.console.link.name)) ". Prometheus can scrape " a href="/metrics" {
            "/metrics"
        }
        "."
    };
    Ok(Page::new(
        "Operations",
        html! {
            (ui::heading("Operations", about, html! { div.actions { (ui::pulse()) (ui::segments("Span", choices)) } }))
            div #faults data-live {
                @for (name, meaning) in FAULTS.iter().filter(|(name, _)| report.sum(name) > 0) {
                    p.notice.bad { code { (name) } " is " (text::count(report.sum(name))) ". " (meaning) }
                }
                @if let Some(refusal) = report.latency_refusal() {
                    p.notice {
                        "There are no latencies without " code { "LATENCY HISTOGRAM" }
                        ", which the ACL rule " code { "+latency|histogram" }
                        " allows. The server said: " (trouble::words(refusal))
                    }
                }
            }
            div.charts #charts data-live {
                @for chart in &charts { (chart.card(&report.samples, seconds, span_name)) }
                (nodes(&report))
            }
        },
    ))
}

impl Chart<'_> {
    fn card(&self, samples: &[Sample], seconds: u64, span_name: &str) -> Markup {
        // Samples share a column by their numbers, so that a column keeps its value as it moves left.
        let together = seconds / COLUMNS;
        let columns = samples.chunk_by(|a, b| a.number / together == b.number / together);
        let columns: Vec<_> = columns.map(|samples| self.column(samples, seconds)).collect();
        let highest = columns.iter().flat_map(|column| column.values.iter().flatten()).fold(0.0_f64, |a, b| a.max(*b));
        let labels = [(0.0, format!("{span_name} ago")), (1.0, "Now".into())];
        let lines = Lines {
            description: self.title,
            axis: Axis::from_zero(highest, self.format),
            columns: &columns,
            labels: &labels,
            dotted: false,
        };
        html! {
            section.card {
                header { h2 { (self.title) } }
                dl.readings { @for (index, (name, read)) in self.lines.iter().enumerate() {
                    div {
                        dt.unseen[self.lines.len() == 1] { span class={ "swatch series" (index) } {} (name) }
                        dd { (samples.last().and_then(read).map_or("–".into(), self.format)) }
                    }
                } }
                (lines.draw())
                p.note { (self.note) }
            }
        }
    }

    fn column(&self, samples: &[Sample], seconds: u64) -> Column {
        let age = samples.last().map_or(Duration::ZERO, |sample| sample.at.elapsed());
        let value = |read: &Read| {
            let values: Vec<_> = samples.iter().filter_map(read).collect();
            let highest = values.iter().copied().reduce(f64::max)?;
            Some(if self.peaks { highest } else { values.iter().sum::<f64>() / values.len() as f64 })
        };
        let values: Vec<_> = self.lines.iter().map(|(_, read)| value(read)).collect();
        let told = self
            .lines
            .iter()
            .zip(&values)
            .map(|((name, _), value)| format!("{name} {}", value.map_or("–".into(), self.format)));
        let tip = format!("{}: {}", text::ago(age), told.collect::<Vec<_>>().join(", "));
        Column { x: (1.0 - age.as_secs_f64() / seconds as f64).max(0.0), values, tip }
    }
}

fn nodes(report: &Report) -> Markup {
    html! {
        section.card.flush {
            header { h2 { "Primaries" } }
            div.scroll { table {
                thead {
                    tr {
                        th { "Address" }
                        th.wide { "Up for" } th.end.wide { "Replicas" } th.end { "Board keys" } th.end { "Memory" }
                    }
                }
                tbody { @for node in &report.nodes { tr {
                    td.wrap {
                        (text::name(&node.node))
                        div.meta { @match node.field("valkey_version") {
                            Some(version) => { "Valkey " (version) },
                            None => { "Redis " (node.field("redis_version").unwrap_or_default()) },
                        } }
                    }
                    td.wide { (text::rough_length(Duration::from_secs(node.number("uptime_in_seconds")))) }
                    td.end.wide { (node.number("connected_slaves")) }
                    td.end { (text::count(node.number("rank_boards"))) }
                    td.end { (text::bytes(node.number("used_memory") as f64)) }
                } } }
            } }
        }
    }
}
