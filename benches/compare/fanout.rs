//! One command that replaces several: shards, periods and groups.

use std::fmt::{self, Display};

use crate::figure::{Row, Target};
use crate::job::Job;
use crate::measure::{Pace, Side, pipelined};
use crate::pair::{Pair, fill_board, fill_zset, verify};
use crate::players::{Players, Shape};
use crate::rig::{HOUR_MS, Rig, coming_midnight_ms};

const SHARDS: usize = 10;
const CITIES: usize = 100;
/// A multiple of the cities, so that each district lies in one city.
const DISTRICTS: usize = 1000;
/// Each kind of region, and how many there are.
pub const REGIONS: [(&str, usize); 3] = [("country", 1), ("city", CITIES), ("district", DISTRICTS)];

/// Spreads the members evenly over the sorted sets `prefix:0` and so on.
fn fill_zsets(rig: &Rig, players: &Players, prefix: &str, parts: usize) {
    for part in 0..parts {
        let ids = (part..players.len()).step_by(parts);
        fill_zset(rig, players, &format!("{prefix}:{part}"), ids);
    }
}

pub fn shards(job: &mut Job) {
    let keys: Vec<_> = (0..SHARDS).map(|n| format!("board:{n}")).collect();
    let merge = format!("RANK.TOPSHARDS {SHARDS} {} 100", keys.join(" "));
    let mut pairs = Pair::each(job, Shape::USUAL, |Pair { rig, players, .. }, options| {
        if options.has(Side::Board) {
            for (shard, key) in keys.iter().enumerate() {
                fill_board(rig, players, key, (shard..players.len()).step_by(SHARDS));
            }
            assert_eq!(rig.control.ok(&merge)[99][0], 100, "the last merged rank");
        }
        if options.has(Side::Zset) {
            for shard in 0..SHARDS {
                // Much quicker to fill in order, which also lays the rows that are read side by side.
                let mut ids: Vec<_> = (shard..players.len()).step_by(SHARDS).collect();
                ids.sort_unstable_by_key(|&id| players.scores[id]);
                fill_zset(rig, players, &format!("zset:{shard}"), ids);
            }
        }
    });
    let work = "`RANK.TOPSHARDS`, top 100 of 10";
    let row = Row::new("shards", work, "ten `ZREVRANGE`s alone").target(Target::Faster(3.0, 6.0));
    pipelined(job, &mut pairs, row, Pace::BULKY, |_, to| {
        to.board.push(&merge);
        for shard in 0..SHARDS {
            to.zset.push(format_args!("ZREVRANGE zset:{shard} 0 99 WITHSCORES"));
        }
    });
}

pub fn periods(job: &mut Job) {
    const VIEWS: [&str; 3] = ["all", "day", "week"];
    let mut pairs = Pair::each(job, Shape::USUAL, |Pair { rig, players, .. }, options| {
        if options.has(Side::Board) {
            // Early in a day, so that it does not turn while it is measured.
            rig.set_clock(coming_midnight_ms() + HOUR_MS);
            rig.control.ok("RANK.CREATE board PERIOD DAY PERIOD WEEK");
            fill_board(rig, players, "board", 0..players.len());
        }
        if options.has(Side::Zset) {
            fill_zset(rig, players, "all", 0..players.len());
            rig.control.ok_all(["COPY all day", "COPY all week"]);
        }
    });
    let work = "One write to all-time, day and week";
    let row = Row::new("periods", work, "three `ZINCRBY`s").target(Target::Faster(3.0, 6.0));
    pipelined(job, &mut pairs, row, Pace::SLOW, |players, to| {
        let id = players.pick();
        let (name, amount) = (players.name(id), players.write(id));
        to.board.push(format_args!("RANK.INCR board {name} {amount}"));
        for view in VIEWS {
            to.zset.push(format_args!("ZINCRBY {view} {amount} {name}"));
        }
    });
    for Pair { rig, players, .. } in &mut pairs {
        for view in VIEWS {
            verify(&job.options.sides, rig, players, &format!("VIEW {view}"), view, 1);
        }
    }
}

/// A write names its groups each time, although the board would remember them.
pub fn regions_of(id: usize) -> impl Display {
    fmt::from_fn(move |f| write!(f, "IN city {} IN district {}", id % CITIES, id % DISTRICTS))
}

fn group_write(players: &Players, id: usize, amount: u64) -> String {
    format!("RANK.INCR board {} {amount} {}", players.name(id), regions_of(id))
}

pub fn groups(job: &mut Job) {
    let mut pairs = Pair::each(job, Shape::USUAL, |Pair { rig, players, .. }, options| {
        if options.has(Side::Board) {
            rig.control.ok("RANK.CREATE board GROUP city GROUP district");
            let join = |id| group_write(players, id, players.scores[id]);
            rig.wire().stream((0..players.len()).map(join));
        }
        if options.has(Side::Zset) {
            for (group, count) in REGIONS {
                fill_zsets(rig, players, group, count);
            }
        }
    });
    let work = "One write to country, city and district";
    let row = Row::new("incr", work, "three `ZINCRBY`s");
    pipelined(job, &mut pairs, row, Pace::SLOW, |players, to| {
        let id = players.pick();
        let (name, amount) = (players.name(id), players.write(id));
        to.board.push(group_write(players, id, amount));
        for (group, count) in REGIONS {
            let part = id % count;
            to.zset.push(format_args!("ZINCRBY {group}:{part} {amount} {name}"));
        }
    });
    let Pair { rig, players, .. } = &mut pairs[0];
    verify(&job.options.sides, rig, players, "", "country:0", 1);
    for (group, count) in &REGIONS[1..] {
        let (within, zset) = (format!("IN {group} 0"), format!("{group}:0"));
        verify(&job.options.sides, rig, players, &within, &zset, *count);
    }
}
