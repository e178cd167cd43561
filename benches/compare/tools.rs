//! End to end, by the wall clock, through the programs that a user would run.

use std::env;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;
use testkit::{repo_root, server_program};

use crate::commands::RANGE;
use crate::figure::{Figure, Row, Target, Unit};
use crate::job::Job;
use crate::measure::{Both, Samples, Side, interleave};
use crate::pair::{Pair, verify};
use crate::players::{Names, Players, Shape};
use crate::rig::Rig;

pub fn throughput(job: &mut Job) {
    let shape = Shape { names: Names::Padded, ..Shape::USUAL };
    let pairs = &mut Pair::each(job, shape, Pair::fill);
    let row = Row::new("incr", "`RANK.INCR`", "`ZINCRBY`");
    let commands = Both { board: "RANK.INCR board __rand_int__ 50", zset: "ZINCRBY zset 50 __rand_int__" };
    rate(job, pairs, row.target(Target::AtLeast(200e3)), commands);
    let row = Row::new("json", "Top 50 as `JSON`", RANGE);
    let commands = Both { board: "RANK.TOP board 50 JSON", zset: "ZREVRANGE zset 0 49 WITHSCORES" };
    rate(job, pairs, row.target(Target::AtLeast(100e3)), commands);
}

fn rate(job: &mut Job, pairs: &mut [Pair], row: Row, commands: Both<&str>) {
    let beside_server = server_program().with_file_name("redis-benchmark");
    let program = match beside_server.is_file() {
        true => beside_server,
        false => "redis-benchmark".into(),
    };
    let requests = 3 * job.options.ops;
    interleave(job, pairs, row, Unit::PerSecond, |pair, side| {
        let (port, members) = (pair.rig.server.port(), pair.scale.members);
        let flags = format!("-h 127.0.0.1 -p {port} -c 4 -P 50 -r {members} -n {requests} --csv");
        let words = flags.split(' ').chain(commands[side].split(' '));
        let csv = output(Command::new(&program).args(words));
        // The last line is "command","requests a second", then latencies.
        let rate = csv.lines().last().and_then(|line| line.split('"').nth(3));
        rate.and_then(|rate| rate.parse().ok())
            .filter(|rate: &f64| rate.is_finite())
            .unwrap_or_else(|| panic!("no rate from redis-benchmark (raise --ops?): {csv}"))
    });
}

pub fn import(job: &mut Job) {
    let program = env::var_os("RANKCTL").map_or_else(|| repo_root().join("target/release/rankctl"), PathBuf::from);
    let players = Players::new(Shape::USUAL, job.scale().members);
    let dir = TempDir::new().expect("a temporary folder");
    let file = dir.path().join("scores.csv");
    write_csv(&file, &players).expect("writing the CSV");
    let mut rig = Rig::start(job.options);
    let mut samples = Samples::default();
    let _measuring = rig.begin(job.options, "csv");
    for _ in 0..job.options.runs {
        rig.control.ok("FLUSHALL");
        rig.settle();
        let mut command = Command::new(&program);
        command.args(["import", "board"]).arg(&file);
        let start = Instant::now();
        output(command.args(["--url", &rig.server.url()]));
        let seconds = start.elapsed().as_secs_f64();
        samples.board.push(players.len() as f64 / seconds);
        verify(&[Side::Board], &mut rig, &players, "", "", 1);
    }
    let row = Row::new("csv", "`rankctl import`, rows of a CSV file", "");
    let row = row.target(Target::AtLeast(200e3));
    job.add(job.scale(), Figure::new(row, Unit::PerSecond, samples));
}

fn write_csv(path: &Path, players: &Players) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "member,score")?;
    for (id, score) in players.scores.iter().enumerate() {
        writeln!(file, "{},{score}", players.name(id))?;
    }
    file.flush()
}

/// Runs a program that must succeed.
fn output(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {complaint}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}
