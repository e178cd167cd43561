//! Timing every command and background slice from an event until the server is quiet again.

use std::thread;
use std::time::{Duration, Instant};

use testkit::Value;

use crate::machine::give_way;
use crate::rig::{Rig, info_field};

/// With no slice for this long, the background work is taken to be over.
const QUIET: Duration = Duration::from_secs(1);
/// Work that is still going on after this long is a fault.
const PATIENCE: Duration = Duration::from_secs(600);

/// Microseconds.
#[derive(Clone, Copy)]
pub struct Tail {
    pub p999: f64,
    pub max: f64,
}

pub struct Pause {
    pub name: &'static str,
    pub situation: String,
    /// Of whichever command did worst.
    pub commands: Tail,
    pub slices: Option<Tail>,
    /// Microseconds: the longest that the client waited while the work went on.
    pub round_trip: f64,
    /// From the first background work seen to the last.
    pub background: Duration,
    pub freed_bytes: f64,
}

/// An observation in progress.
pub struct Watch {
    name: &'static str,
    used_before: f64,
    slices_before: u64,
}

impl Watch {
    pub fn start(rig: &mut Rig, name: &'static str) -> Watch {
        rig.control.ok_all(["CONFIG RESETSTAT", "RANK.DEBUG RESETSTATS"]);
        Watch { name, used_before: rig.used_memory(), slices_before: slices(rig) }
    }

    /// Sends a command from `traffic` every millisecond, for at least `lead`, until all is quiet.
    pub fn finish(self, rig: &mut Rig, situation: &str, lead: Duration, mut traffic: impl FnMut() -> String) -> Pause {
        let mut longest = Duration::ZERO;
        let background = follow(rig, lead, |rig| {
            // The progress reading rides along, so that no stall can hide behind it.
            let lines = [traffic(), "INFO rank memory".into()];
            let sent = Instant::now();
            let replies = rig.control.ok_all(lines);
            longest = longest.max(sent.elapsed());
            replies[1].clone()
        });
        let sliced = slices(rig) > self.slices_before;
        let mut number = |field| rig.control.info_number("rank", field) as f64;
        Pause {
            name: self.name,
            situation: situation.to_owned(),
            slices: sliced.then(|| Tail { p999: number("rank_slice_p999_us"), max: number("rank_slice_max_us") }),
            commands: command_tail(rig),
            round_trip: longest.as_secs_f64() * 1e6,
            background,
            freed_bytes: self.used_before - rig.used_memory(),
        }
    }
}

pub fn wait_for_slices(rig: &mut Rig) {
    follow(rig, Duration::ZERO, |rig| rig.control.ok("INFO rank memory"));
}

fn slices(rig: &mut Rig) -> u64 {
    rig.control.info_number("rank", "rank_slices")
}

/// Polls `read`, which gives `INFO`, until the background work is over. Gives how long it went on.
fn follow(rig: &mut Rig, lead: Duration, mut read: impl FnMut(&mut Rig) -> Value) -> Duration {
    let start = Instant::now();
    let (mut seen, mut busy) = (None, None);
    loop {
        let info = read(rig);
        let slices = info_field(&info, "rank_slices");
        let now = start.elapsed();
        if seen.replace(slices).is_some_and(|before| before != slices)
            || info_field(&info, "lazyfree_pending_objects") > 0.0
        {
            busy.get_or_insert((now, now)).1 = now;
        }
        let (first, last) = busy.unwrap_or_default();
        if now > last.max(lead) + QUIET {
            return last - first;
        }
        assert!(now < PATIENCE, "the background work does not end");
        thread::sleep(Duration::from_millis(1));
        give_way();
    }
}

/// Reads lines such as `latency_percentiles_usec_rank.incr:p99.9=4.015,p100=60.159`.
fn command_tail(rig: &mut Rig) -> Tail {
    let info = rig.control.ok("INFO latencystats");
    let text = info.as_str().expect("INFO latencystats").to_lowercase();
    let tail = |line: &str| {
        let line = line.strip_prefix("latency_percentiles_usec_")?;
        let (command, figures) = line.split_once(":p99.9=")?;
        let (p999, max) = figures.split_once(",p100=")?;
        let ours = command.starts_with("rank.") && !command.starts_with("rank.debug");
        (ours || command == "unlink").then_some(Tail { p999: p999.parse().ok()?, max: max.parse().ok()? })
    };
    let worse = |a: Tail, b: Tail| Tail { p999: a.p999.max(b.p999), max: a.max.max(b.max) };
    let tails = text.lines().filter_map(tail);
    tails.reduce(worse).expect("the latency of some command")
}
