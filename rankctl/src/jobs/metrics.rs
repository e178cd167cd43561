//! `rankctl metrics`: Prometheus text for every primary and every board.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use redis::Value;

use super::server;
use crate::cli::options::Options;
use crate::cli::output::printable;
use crate::files::sorter::Sorter;
use crate::{Call, Client, Error};

/// Print Prometheus metrics: the module's counters, command calls and latency, and boards
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl metrics --match 'lb*' > rankboard.tmp && mv rankboard.tmp rankboard.prom")]
pub struct Args {
    /// List only the boards whose keys match this pattern
    #[arg(long = "match", value_name = "PATTERN", default_value = "*")]
    pattern: String,
    /// List no boards, which spares a scan of the keys
    #[arg(long, conflicts_with = "pattern")]
    no_boards: bool,
}

/// The sections of `INFO` that the metrics come from.
pub const SECTIONS: [&str; 3] = ["rank", "commandstats", "latencystats"];
/// The fields of `INFO rank` that only grow. Others, those of later modules too, are gauges.
const COUNTERS: [&str; 6] = ["writes", "expired_members", "frozen_views", "panics", "refused_records", "slices"];
/// Each field of `INFO commandstats`, its metric, and its units in one of the metric's.
const COMMAND_STATS: [(&str, &str, f64, &str); 4] = [
    ("calls", "command_calls_total", 1.0, "Calls of a command."),
    ("usec", "command_seconds_total", 1e6, "Time spent in a command."),
    ("failed_calls", "command_failed_calls_total", 1.0, "Calls that gave an error."),
    ("rejected_calls", "command_rejected_calls_total", 1.0, "Calls refused before they ran."),
];

/// The one metric with a `quantile` label, which only a summary may have.
const LATENCY: &str = "command_latency_seconds";

/// Samples by metric, since the format wants each metric's lines together.
pub struct Metrics {
    helps: BTreeMap<String, String>,
    samples: Sorter,
}

impl Metrics {
    pub fn new() -> Self {
        Self { helps: BTreeMap::new(), samples: Sorter::new() }
    }

    /// Adds what a node says in the [`SECTIONS`] of its `INFO`.
    pub fn add_node(&mut self, node: &str, info: &str) -> Result<()> {
        module(self, node, info)?;
        commands(self, node, info)
    }

    /// Adds what a key's `RANK.INFO` says.
    pub fn add_board(&mut self, key: &[u8], reply: crate::Result<Value>) -> Result<()> {
        // A key may go, or be closed to this user, without failing the whole scrape.
        if matches!(reply, Err(Error::Server(_))) {
            return Ok(());
        }
        let mut info: HashMap<String, Value> = server::parse(reply?)?;
        let mut number = |name| server::parse::<u64>(info.remove(name).unwrap_or(Value::Nil));
        let labels = [("board", &*printable(key))];
        self.add("board_members", "Members in a board's default view.", &labels, number("members")?)?;
        self.add("board_memory_bytes", "Memory that a board takes.", &labels, number("memory")?)
    }

    pub fn add(&mut self, name: &str, help: &str, labels: &[(&str, &str)], value: impl ToString) -> Result<()> {
        self.helps.entry(name.to_owned()).or_insert_with(|| help.to_owned());
        let label =
            |(name, value): &(&str, &str)| format!("{name}=\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""));
        let labels: Vec<_> = labels.iter().map(label).collect();
        self.samples.push(format!("{name}{{{}}}", labels.join(",")).as_bytes(), value.to_string().as_bytes())
    }

    pub fn write(mut self, out: impl Write) -> Result<()> {
        let (mut out, mut samples) = (BufWriter::new(out), self.samples.finish()?);
        while let Some((series, value)) = samples.next().transpose()? {
            // SCAN may give a key twice.
            samples.take_key(&series)?;
            let series = str::from_utf8(&series)?;
            if let Some((name, help)) = self.helps.remove_entry(series.split('{').next().unwrap_or_default()) {
                let kind = match () {
                    () if name.ends_with("_total") => "counter",
                    () if name == LATENCY => "summary",
                    () => "gauge",
                };
                writeln!(out, "# HELP rankboard_{name} {help}\n# TYPE rankboard_{name} {kind}")?;
            }
            writeln!(out, "rankboard_{series} {}", str::from_utf8(&value)?)?;
        }
        Ok(out.flush()?)
    }
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    let client = options.client()?;
    let mut metrics = Metrics::new();
    for node in client.primaries()? {
        let info: String = server::parse(client.ask(&node, redis::cmd("INFO").arg(&SECTIONS))?)?;
        metrics.add_node(&node, &info)?;
        if !args.no_boards {
            boards(&mut metrics, &client, &node, &args.pattern)?;
        }
    }
    metrics.write(io::stdout().lock())
}

fn module(metrics: &mut Metrics, node: &str, info: &str) -> Result<()> {
    let fields: Vec<_> = info.lines().filter_map(|line| line.strip_prefix("rank_")?.split_once(':')).collect();
    anyhow::ensure!(!fields.is_empty(), Error::NoModule);
    for (field, value) in fields {
        let Ok(number) = value.parse::<f64>() else {
            continue;
        };
        let (name, value) = match field.strip_suffix("_us") {
            Some(name) => (format!("{name}_seconds"), (number / 1e6).to_string()),
            None if COUNTERS.contains(&field) => (format!("{field}_total"), value.to_owned()),
            None => (field.to_owned(), value.to_owned()),
        };
        metrics.add(&name, &format!("rank_{field} of INFO rank."), &[("node", node)], value)?;
    }
    Ok(())
}

fn commands(metrics: &mut Metrics, node: &str, info: &str) -> Result<()> {
    for (name, fields) in info.lines().filter_map(|line| line.split_once(':')) {
        let name = name.to_ascii_lowercase();
        let Some(command) = name.find("_rank.").map(|at| &name[at + 1..]) else {
            continue;
        };
        for (field, value) in fields.split(',').filter_map(|pair| pair.split_once('=')) {
            let (labels, value) = ([("node", node), ("command", command)], value.parse::<f64>()?);
            if let Some((_, metric, units, help)) = COMMAND_STATS.iter().find(|stat| stat.0 == field) {
                metrics.add(metric, help, &labels, value / units)?;
            } else if let Some(percent) = field.strip_prefix('p').filter(|_| name.starts_with("latency_")) {
                // Moving the point in the text keeps 99.9 from becoming 0.9990000000000001.
                let quantile = format!("{percent}e-2").parse::<f64>()?.to_string();
                let labels = [labels[0], labels[1], ("quantile", &quantile)];
                metrics.add(LATENCY, "Percentiles of a command's time in the server.", &labels, value / 1e6)?;
            }
        }
    }
    Ok(())
}

fn boards(metrics: &mut Metrics, client: &Client, node: &str, pattern: &str) -> Result<()> {
    let mut cursor = 0_u64;
    loop {
        let mut scan = redis::cmd("SCAN");
        scan.arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(500).arg("TYPE").arg("rankboard");
        let (next, keys): (u64, Vec<Vec<u8>>) = server::parse(client.ask(node, &scan)?)?;
        let calls: Vec<_> =
            keys.iter().map(|key| Call::new(key, redis::cmd("RANK.INFO").arg(key)).repeatable()).collect();
        for (key, reply) in keys.iter().zip(client.pipeline(&calls)) {
            metrics.add_board(key, reply)?;
        }
        if next == 0 {
            return Ok(());
        }
        cursor = next;
    }
}
