//! A fresh server, and its own accounts of CPU and memory.

use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use testkit::{Builder, Client, Server, Value, wait_until};

use crate::figure::grouped;
use crate::machine::{self, Alone};
use crate::measure::Side;
use crate::options::Options;
use crate::wire::Wire;

pub const HOUR_MS: i64 = 3_600_000;

pub struct Rig {
    pub server: Server,
    pub control: Client,
    replica: Option<Server>,
}

impl Rig {
    pub fn start(options: &Options) -> Rig {
        let server = builder(options).start();
        Rig { control: server.client(), server, replica: None }
    }

    /// With an AOF and a replica. Both begin while it is empty, so it never forks with data: the page
    /// faults that follow a fork would be billed to the writes.
    pub fn durable(options: &Options) -> Rig {
        let aof = ["appendonly yes", "appendfsync everysec", "auto-aof-rewrite-percentage 0"];
        let server = aof.into_iter().fold(builder(options), Builder::config).start();
        let replica = Some(server.replica_with(builder(options)));
        Rig { control: server.client(), server, replica }
    }

    /// A connection to each, once the replica has caught up.
    pub fn primary_and_replica(&mut self) -> [Client; 2] {
        self.settle();
        // Any but the replica's first sync would be a rewrite, a save or a broken link.
        assert_eq!(self.control.info_number("stats", "total_forks"), 1, "forks");
        assert_eq!(self.control.info_number("stats", "sync_partial_ok"), 0, "reconnections of the replica");
        [self.server.client(), self.replica.as_ref().expect("a replica").client()]
    }

    /// The length of the replication stream so far, if there is a replica.
    pub fn replicated_bytes(&mut self) -> Option<u64> {
        self.replica.is_some().then(|| self.control.info_number("replication", "master_repl_offset"))
    }

    pub fn wire(&self) -> Wire {
        Wire::connect(self.server.port())
    }

    /// Waits for the work that earlier commands left behind, so that it is not billed to the next.
    pub fn settle(&mut self) {
        if let Some(replica) = &self.replica {
            replica.wait_synced(&self.server);
        }
        wait_until("background freeing", || self.control.info_number("memory", "lazyfree_pending_objects") == 0);
    }

    /// Microseconds of CPU, user and system, that all the server's threads spend during `work`.
    pub fn cpu_during(&mut self, work: impl FnOnce()) -> f64 {
        self.settle();
        let before = self.control.ok("INFO cpu");
        work();
        cpu_micros(&self.control.ok("INFO cpu")) - cpu_micros(&before)
    }

    /// The same for one command. It travels with the readings, so no network time lies between.
    pub fn cpu_of(&mut self, command: &str) -> f64 {
        self.settle();
        let replies = self.control.ok_all(["INFO cpu", command, "INFO cpu"]);
        cpu_micros(&replies[2]) - cpu_micros(&replies[0])
    }

    /// Bytes allocated, once the buffers of every [`Wire`] are gone.
    pub fn used_memory(&mut self) -> f64 {
        self.settle();
        wait_until("other connections to close", || self.control.info_number("clients", "connected_clients") == 1);
        self.control.info_number("memory", "used_memory") as f64
    }

    /// Sets the module's clock, which runs on from there.
    pub fn set_clock(&mut self, unix_ms: i64) {
        self.control.ok(format!("RANK.DEBUG CLOCK {unix_ms}"));
    }

    /// Begins a measurement, and profiles this server during it if asked to.
    pub fn begin(&self, options: &Options, row: &str) -> Measuring {
        let (_alone, pid) = (machine::alone(), self.server.pid().to_string());
        eprintln!("measuring {row}, server pid {pid}");
        let perf = options.perf.as_ref().map(|file| {
            // perf records for as long as `cat` runs, and that is until its input is closed.
            let perf = Command::new("perf")
                .args(["record", "-g", "-p", &pid, "-o"])
                .arg(file)
                .args(["--", "cat"])
                .stdin(Stdio::piped())
                .spawn()
                .expect("--perf needs perf on the PATH");
            thread::sleep(Duration::from_secs(1));
            perf
        });
        Measuring { perf, _alone }
    }

    pub fn describe(&mut self) -> Setup {
        let mut info = |section, field| self.control.info(section, field);
        let (name, version) = match info("server", "valkey_version") {
            Some(version) => ("Valkey", version),
            None => ("Redis", info("server", "redis_version").expect("a version")),
        };
        let allocator = info("memory", "mem_allocator").expect("an allocator");
        let major = version.split('.').next().unwrap_or_default();
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Setup {
            family: format!("{}-{major}", name.to_lowercase()),
            text: format!(
                "Rankboard {} on {name} {version} ({allocator}); {}, {cores} cores, {}",
                env!("CARGO_PKG_VERSION"),
                processor(),
                env::consts::OS,
            ),
        }
    }
}

fn builder(options: &Options) -> Builder {
    // The slow log would keep arguments alive, and count as memory.
    let builder =
        Server::builder().config("slowlog-log-slower-than -1").config("latency-tracking-info-percentiles 99.9 100");
    match options.has(Side::Board) {
        true => builder,
        false => builder.without_module(),
    }
}

fn cpu_micros(info: &Value) -> f64 {
    (info_field(info, "used_cpu_user") + info_field(info, "used_cpu_sys")) * 1e6
}

/// A number in a reply to `INFO`.
pub fn info_field(info: &Value, field: &str) -> f64 {
    let mut lines = info.as_str().unwrap_or_default().lines();
    lines
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.parse().ok())
        .unwrap_or_else(|| panic!("INFO has no number {field}"))
}

fn processor() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    model.map_or(env::consts::ARCH, |(_, name)| name).replace("(R)", "")
}

/// A midnight, UTC, one to two days ahead: the module's clock then only ever moves forward.
pub fn coming_midnight_ms() -> i64 {
    let day = 24 * HOUR_MS;
    (jiff::Timestamp::now().as_millisecond() / day + 2) * day
}

/// The server and the machine.
pub struct Setup {
    /// Such as `redis-8`.
    pub family: String,
    text: String,
}

impl Setup {
    pub fn caption(&self, sizes: &[usize]) -> String {
        let sizes: Vec<_> = sizes.iter().map(|&members| grouped(members as f64)).collect();
        format!("{} members. {}.", sizes.join(" and "), self.text)
    }
}

pub struct Measuring {
    perf: Option<Child>,
    _alone: Alone,
}

impl Drop for Measuring {
    fn drop(&mut self) {
        // Waiting closes its input first. perf explains its own failures.
        if let Some(perf) = &mut self.perf {
            let _ = perf.wait();
        }
    }
}
