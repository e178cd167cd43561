//! Work on a whole board: copying it, and loading it.

use std::fs;

use crate::Job;
use crate::figure::{Figure, Row, Target, Unit};
use crate::measure::{Both, Side, interleave};
use crate::pair::{Pair, verify};
use crate::rig::Rig;

pub fn snapshot(job: &mut Job, Pair { rig, players, .. }: &mut Pair) {
    if !job.wants("snapshot") {
        return;
    }
    let _profiler = rig.announce(job.options, "snapshot");
    let samples = interleave(job.options, job.slow_runs, |side| {
        let (copy, discard) = match side {
            Side::Board => ("RANK.SNAPSHOT board copy", "RANK.DROP board copy"),
            Side::Zset => ("COPY zset copy", "UNLINK copy"),
        };
        if side == Side::Board {
            // A board in use may have more to do than one just copied. The scores end as they were.
            let names: Vec<_> = (0..10_000).map(|_| players.pick_name()).collect();
            for amount in [1, -1] {
                let write = |name| format!("RANK.INCR board {name} {amount}");
                rig.wire().stream(names.iter().map(write));
            }
        }
        let micros = rig.cpu_of(copy);
        assert_eq!(rig.control.ok(discard), 1, "{discard}");
        micros
    });
    let row = Row::new("snapshot", "Full `RANK.SNAPSHOT`", "`COPY`");
    let row = row.target(Target::Faster(500.0, 5000.0));
    job.add(Figure::new(row, Unit::Micros, samples));
}

/// A load replaces all keys, so a second server gets a file for each side, and loads them in turn.
pub fn load(job: &mut Job, pair: &mut Pair) {
    if !job.wants("load") {
        return;
    }
    let keys = Both { board: "board", zset: "zset" };
    let mut rig = Rig::start(job.options);
    let (port, dir) = (rig.server.port(), rig.server.dir().to_owned());
    let dump = dir.join("dump.rdb");
    for &side in &job.options.sides {
        let migrate = format!("MIGRATE 127.0.0.1 {port} {} 0 600000 COPY", keys[side]);
        pair.rig.control.ok(migrate);
        rig.control.ok_all(["SAVE", "FLUSHALL"]);
        fs::rename(&dump, dir.join(keys[side])).expect("keeping the RDB");
    }
    let _profiler = rig.announce(job.options, "load");
    let samples = interleave(job.options, job.slow_runs, |side| {
        fs::copy(dir.join(keys[side]), &dump).expect("placing the RDB");
        rig.control.ok("FLUSHALL");
        let micros = rig.cpu_of("DEBUG RELOAD NOSAVE");
        verify(&[side], &mut rig, &pair.players, "", "zset", 1);
        micros
    });
    let row = Row::new("load", "Loading an RDB", "a sorted set").target(Target::Faster(1.5, 4.0));
    job.add(Figure::new(row, Unit::Micros, samples));
}
