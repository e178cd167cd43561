//! Work on a whole board: copying it, amending a copy, and loading it.

use std::fs;

use crate::figure::{Figure, Row, Target, Unit};
use crate::job::Job;
use crate::machine::give_way;
use crate::measure::{Both, Samples, Side, interleave};
use crate::pair::{Pair, verify};
use crate::players::Shape;

pub fn snapshot(job: &mut Job, pairs: &mut [Pair]) {
    let row = Row::new("snapshot", "Full `RANK.SNAPSHOT`", "`COPY`").target(Target::Faster(500.0, 5000.0));
    interleave(job, pairs, row, Unit::Micros, |Pair { rig, players, .. }, side| {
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
}

/// One row in each of many new snapshots, since the first change to a snapshot has the most to copy.
pub fn amend(job: &mut Job, Pair { scale, rig, players, .. }: &mut Pair) {
    const COPIES: usize = 200;
    if !job.wants("amend") && !job.wants("amend-bytes") {
        return;
    }
    let (mut micros, mut bytes) = (Samples::default(), Samples::default());
    let _measuring = rig.begin(job.options, "amend");
    for _ in 0..job.options.runs {
        rig.control.ok_all((0..COPIES).map(|n| format!("RANK.SNAPSHOT board copy{n}")));
        let amend = |n| format!("RANK.INCR board {} {} VIEW copy{n} AMEND", players.pick_name(), 1 + n);
        let lines: Vec<_> = (0..COPIES).map(amend).collect();
        let before = rig.used_memory();
        let mut wire = rig.wire();
        micros.board.push(rig.cpu_during(move || wire.stream(lines)) / COPIES as f64);
        bytes.board.push((rig.used_memory() - before) / COPIES as f64);
        assert_ne!(rig.control.ok("RANK.VIEWS board VIEW copy0")[0]["revision"], 0, "nothing was amended");
        rig.control.ok_all((0..COPIES).map(|n| format!("RANK.DROP board copy{n}")));
    }
    job.add(*scale, Figure::new(Row::new("amend", "Amending one row of a snapshot", ""), Unit::Micros, micros));
    job.add(*scale, Figure::new(Row::new("amend-bytes", "Bytes that it takes", ""), Unit::Bytes, bytes));
}

/// A load replaces all keys, so a second server gets a file for each side, and loads them in turn.
pub fn load(job: &mut Job, pairs: &mut [Pair]) {
    const KEYS: Both<&str> = Both { board: "board", zset: "zset" };
    if !job.wants("load") {
        return;
    }
    let mut loaders = Pair::each(job, Shape::USUAL, |_, _| {});
    for (Pair { rig, players, .. }, source) in loaders.iter_mut().zip(pairs) {
        players.scores.clone_from(&source.players.scores);
        let (port, dir) = (rig.server.port(), rig.server.dir().to_owned());
        for &side in &job.options.sides {
            source.rig.control.ok(format!("MIGRATE 127.0.0.1 {port} {} 0 600000 COPY", KEYS[side]));
            give_way();
            rig.control.ok_all(["SAVE", "FLUSHALL SYNC", "MEMORY PURGE"]);
            fs::rename(dir.join("dump.rdb"), dir.join(KEYS[side])).expect("keeping the RDB");
        }
    }
    let row = Row::new("load", "Loading an RDB", "a sorted set").target(Target::Faster(1.5, 4.0));
    interleave(job, &mut loaders, row, Unit::Micros, |Pair { rig, players, .. }, side| {
        let dir = rig.server.dir();
        fs::copy(dir.join(KEYS[side]), dir.join("dump.rdb")).expect("placing the RDB");
        let micros = rig.cpu_of("DEBUG RELOAD NOSAVE");
        verify(&[side], rig, players, "", "zset", 1);
        // A server that starts has no freed pages to use again.
        rig.control.ok_all(["FLUSHALL SYNC", "MEMORY PURGE"]);
        micros
    });
}
