//! Bytes, as the server's allocator counts them.

use std::cmp::Reverse;
use std::fmt::Write;

use crate::figure::{Figure, Row, Target, Unit};
use crate::job::Job;
use crate::measure::{Samples, Side};
use crate::pair::{Pair, batches, finish_rehash};
use crate::players::{Players, Shape};
use crate::rig::Rig;
use crate::watch::wait_for_slices;

pub fn built_size(job: &mut Job, pairs: &[Pair], row: Row) {
    for pair in pairs {
        job.add(pair.scale, Figure::new(row.clone(), Unit::Bytes, pair.bytes.clone()));
    }
}

/// Removes a random 90%. What is left is what deleting the key then frees.
pub fn shrink(job: &mut Job, mut pair: Pair) {
    if !job.wants("shrink") {
        return;
    }
    let Pair { rig, players, .. } = &mut pair;
    let members = players.len();
    let mut leavers: Vec<_> = (0..members).collect();
    players.rng.shuffle(&mut leavers);
    leavers.truncate(members / 10 * 9);
    let left = members - leavers.len();
    let name = |line: &mut String, id: &usize| write!(line, "{}", players.name(*id));
    let mut samples = Samples::default();
    for &side in &job.options.sides {
        let (count, key) = match side {
            Side::Board => {
                let head = |count| format!("RANK.MREM board {count}");
                rig.wire().stream(batches(&leavers, head, name));
                wait_for_slices(rig);
                ("RANK.COUNT", "board")
            }
            Side::Zset => {
                // Quicker in this order, with the same outcome.
                leavers.sort_unstable_by_key(|&id| Reverse(players.scores[id]));
                let head = |_| "ZREM zset".to_owned();
                rig.wire().stream(batches(&leavers, head, name));
                finish_rehash(rig, "ZMSCORE zset", members);
                ("ZCARD", "zset")
            }
        };
        assert_eq!(rig.control.ok(format!("{count} {key}")), left);
        // A command's first use allocates its latency histogram.
        rig.control.ok("DEL nothing");
        let before = rig.used_memory();
        rig.control.ok(format!("DEL {key}"));
        samples[side].push((before - rig.used_memory()) / left as f64);
    }
    // "Follows them down" is taken to mean: no more than twice the full board's bytes per member.
    let limit = pair.bytes.board.first().map(|full| 2.0 * full);
    let row = Row::new("shrink", "Bytes per member after 90% left", "a sorted set");
    let row = row.target(limit.map_or(Target::None, |bytes| Target::AtMost(bytes, None)));
    job.add(pair.scale, Figure::new(row, Unit::Bytes, samples));
}

/// Boards of 20 members, filled one write at a time. The key and its name are counted.
pub fn small_boards(job: &mut Job) {
    const SIZE: usize = 20;
    let boards = (job.scale().members / SIZE).min(20_000);
    let players = Players::new(Shape::USUAL, boards * SIZE);
    let mut samples = Samples::default();
    for &side in &job.options.sides {
        let write = |id| {
            let (key, name, score) = (id % boards, players.name(id), players.scores[id]);
            match side {
                Side::Board => format!("RANK.INCR b:{key} {name} {score}"),
                Side::Zset => format!("ZINCRBY z:{key} {score} {name}"),
            }
        };
        let mut rig = Rig::start(job.options);
        let before = rig.used_memory();
        rig.wire().stream((0..players.len()).map(write));
        samples[side].push((rig.used_memory() - before) / boards as f64);
    }
    let row = Row::new("small", "A board of 20 members", "a sorted set");
    let row = row.target(Target::AtMost(800.0, Some(450.0)));
    job.add(job.scale(), Figure::new(row, Unit::Bytes, samples));
}
