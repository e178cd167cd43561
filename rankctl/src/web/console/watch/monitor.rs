//! The last hour of the primaries' counters, as rates.

use super::{Link, lock, parse, pause_after};
use futures_util::future::try_join_all;
use rankboard_client::redis::{self, Value};
use rankboard_client::{Client, Error, Result};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_secs(1);
const KEPT: usize = 3_600;
/// Outside a cluster, asking for the primaries counts as an error in the server's statistics, so it is done seldom.
const PRIMARIES_LAST: Duration = Duration::from_secs(60);
const WRITES: [&str; 16] = [
    "incr", "set", "mincr", "mset", "feed", "rem", "mrem", "purge", "hide", "unhide", "rename", "trim", "snapshot",
    "drop", "create", "alter",
];
const READS: [&str; 16] = [
    "get",
    "top",
    "near",
    "page",
    "among",
    "byscore",
    "sample",
    "scan",
    "count",
    "place",
    "topshards",
    "nearshards",
    "info",
    "views",
    "history",
    "source",
];

/// How many calls took up to each number of microseconds, and over half of it.
type Histogram = BTreeMap<u64, u64>;

/// What one primary said of itself.
#[derive(Clone)]
pub struct Reading {
    pub node: String,
    info: HashMap<String, String>,
    /// Of the writes and of the reads.
    latency: Result<[Histogram; 2]>,
}

impl Reading {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.info.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> u64 {
        self.field(name).and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    fn calls(&self, commands: &[&str]) -> u64 {
        let calls = |command: &&str| {
            let stats = self.field(&format!("cmdstat_rank.{command}"))?;
            stats.strip_prefix("calls=")?.split(',').next()?.parse::<u64>().ok()
        };
        commands.iter().filter_map(calls).sum()
    }

    fn counters(&self) -> [u64; 5] {
        let outcome = |name| self.number(&format!("rank_writes_{name}"));
        [self.calls(&WRITES), self.calls(&READS), outcome("duplicate"), outcome("capped"), outcome("missed")]
    }
}

/// What happened between two readings, each second.
#[derive(Clone, Copy)]
pub struct Rates {
    pub writes: f64,
    pub reads: f64,
    pub duplicate: f64,
    pub capped: f64,
    pub missed: f64,
    /// In microseconds, of the writes and of the reads, if there were any.
    pub p99: [Option<f64>; 2],
}

/// It has nothing where the server did not answer, and no rates where its counters began again.
#[derive(Clone, Copy)]
pub struct Sample {
    pub number: u64,
    pub at: Instant,
    pub memory: Option<u64>,
    pub rates: Option<Rates>,
}

#[derive(Clone)]
pub struct Report {
    pub nodes: Vec<Reading>,
    pub samples: Vec<Sample>,
}

impl Report {
    pub fn sum(&self, name: &str) -> u64 {
        self.nodes.iter().map(|node| node.number(name)).sum()
    }

    /// Why there are no latencies.
    pub fn latency_refusal(&self) -> Option<&Error> {
        self.nodes.iter().find_map(|node| node.latency.as_ref().err())
    }
}

pub struct Monitor {
    samples: Mutex<VecDeque<Sample>>,
    latest: tokio::sync::watch::Sender<Option<Result<Vec<Reading>>>>,
}

impl Monitor {
    pub fn start(link: Link) -> Arc<Self> {
        let monitor = Arc::new(Self { samples: Mutex::default(), latest: Default::default() });
        tokio::spawn(monitor.clone().follow(link));
        monitor
    }

    pub async fn report(&self, span: Duration) -> Result<Report> {
        let latest = self.latest.subscribe().wait_for(Option::is_some).await.ok().and_then(|latest| latest.clone());
        let nodes = latest.unwrap_or(Ok(Vec::new()))?;
        let samples = lock(&self.samples).iter().filter(|sample| sample.at.elapsed() <= span).copied().collect();
        Ok(Report { nodes, samples })
    }

    async fn follow(self: Arc<Self>, link: Link) {
        let (mut primaries, mut before) = (None, None::<(Instant, Vec<Reading>)>);
        for number in 0.. {
            let readings = read_all(&link, &mut primaries).await;
            let (at, now) = (Instant::now(), readings.as_ref().ok());
            let rates = now.zip(before.as_ref()).and_then(|(now, (then, before))| rates(before, now, at - *then));
            let memory = now.map(|nodes| nodes.iter().map(|node| node.number("used_memory")).sum());
            before = now.map(|now| (at, now.clone()));
            {
                let mut samples = lock(&self.samples);
                samples.push_back(Sample { number, at, memory, rates });
                if samples.len() > KEPT {
                    samples.pop_front();
                }
            }
            let pause = readings.as_ref().err().map_or(EVERY, pause_after);
            self.latest.send_replace(Some(readings));
            tokio::time::sleep(pause).await;
        }
    }
}

/// The primaries stay known only while they all answer as primaries.
async fn read_all(link: &Link, known: &mut Option<(Instant, Vec<String>)>) -> Result<Vec<Reading>> {
    let client = link.client().await?;
    let (since, primaries) = match known.take().filter(|(since, _)| since.elapsed() < PRIMARIES_LAST) {
        Some(known) => known,
        None => (Instant::now(), client.primaries().await?),
    };
    let readings = try_join_all(primaries.iter().map(|node| read(&client, node)).collect::<Vec<_>>()).await?;
    if readings.iter().all(|reading| reading.field("role") == Some("master")) {
        *known = Some((since, primaries));
    }
    Ok(readings)
}

async fn read(client: &Client, node: &str) -> Result<Reading> {
    let sections = ("server", "replication", "memory", "commandstats", "rank");
    let text: Vec<u8> = parse(client.ask(node, redis::cmd("INFO").arg(sections)).await?)?;
    let text = String::from_utf8_lossy(&text);
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    let info: HashMap<_, _> = fields.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())).collect();
    if !info.contains_key("rank_boards") {
        return Err(Error::NoModule);
    }
    let commands: Vec<_> = WRITES.iter().chain(&READS).map(|command| format!("rank.{command}")).collect();
    let latency = client.ask(node, redis::cmd("LATENCY").arg("HISTOGRAM").arg(commands)).await.and_then(histograms);
    Ok(Reading { node: node.into(), info, latency })
}

/// `INFO` has percentiles only since the server's start, which hide the present. These counts can be subtracted.
fn histograms(reply: Value) -> Result<[Histogram; 2]> {
    let mut both = [Histogram::new(), Histogram::new()];
    for (command, mut facts) in parse::<HashMap<String, HashMap<String, Value>>>(reply)? {
        let reads = READS.iter().any(|read| command.eq_ignore_ascii_case(&format!("rank.{read}")));
        let mut below = 0;
        for (bound, so_far) in parse::<Histogram>(facts.remove("histogram_usec").unwrap_or(Value::Nil))? {
            *both[usize::from(reads)].entry(bound).or_default() += so_far.saturating_sub(below);
            below = so_far;
        }
    }
    Ok(both)
}

fn rates(before: &[Reading], now: &[Reading], time: Duration) -> Option<Rates> {
    let (mut gained, mut latency) = ([0; 5], [Histogram::new(), Histogram::new()]);
    for now in now {
        let before = before.iter().find(|before| before.field("run_id") == now.field("run_id"))?;
        for (gained, (now, before)) in gained.iter_mut().zip(now.counters().into_iter().zip(before.counters())) {
            *gained += now.checked_sub(before)?;
        }
        let (Ok(now), Ok(before)) = (&now.latency, &before.latency) else { continue };
        for (gained, (now, before)) in latency.iter_mut().zip(now.iter().zip(before)) {
            for (bound, calls) in now {
                *gained.entry(*bound).or_default() += calls.saturating_sub(before.get(bound).copied().unwrap_or(0));
            }
        }
    }
    let [writes, reads, duplicate, capped, missed] = gained.map(|count| count as f64 / time.as_secs_f64());
    Some(Rates { writes, reads, duplicate, capped, missed, p99: latency.each_ref().map(p99) })
}

/// Supposes that the calls are spread evenly within their bucket, as Prometheus does.
fn p99(histogram: &Histogram) -> Option<f64> {
    let mut left = histogram.values().sum::<u64>() as f64 * 0.99;
    for (&bound, &calls) in histogram.iter().filter(|(_, calls)| **calls > 0) {
        if left <= calls as f64 {
            return Some(bound as f64 / 2.0 * (1.0 + left / calls as f64));
        }
        left -= calls as f64;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(run: &str, writes: u64, latency: &[(u64, u64)]) -> Reading {
        let info = [("run_id", run.to_owned()), ("cmdstat_rank.incr", format!("calls={writes},usec=1"))];
        let info = info.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Reading { node: String::new(), info, latency: Ok([latency.iter().copied().collect(), Histogram::new()]) }
    }

    #[test]
    fn rates_are_of_the_interval_alone_and_stop_at_a_restart() {
        let (before, time) = ([reading("a", 1_000, &[(4, 500), (4_096, 500)])], Duration::from_secs(2));
        let found = rates(&before, &[reading("a", 1_100, &[(4, 598), (16, 2), (4_096, 500)])], time).unwrap();
        assert_eq!((found.writes, found.reads, found.p99), (50.0, 0.0, [Some(12.0), None]));
        assert!(rates(&before, &[reading("a", 7, &[])], time).is_none());
        assert!(rates(&before, &[reading("b", 2_000, &[])], time).is_none());
    }
}
