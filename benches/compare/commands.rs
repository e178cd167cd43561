//! Single writes and reads on one board.

use crate::Job;
use crate::figure::{Row, Target};
use crate::measure::{Pace, pipelined};
use crate::pair::Pair;
use crate::players::Scores;

/// What an application runs for a member's neighbourhood on a sorted set.
const NEAR_SCRIPT: &str = "\
local rank = redis.call('ZREVRANK', KEYS[1], ARGV[1])
if not rank then return false end
return {rank, redis.call('ZREVRANGE', KEYS[1], math.max(0, rank - 5), rank + 5, 'WITHSCORES')}";

pub const RANGE: &str = "`ZREVRANGE … WITHSCORES`";

pub fn all(job: &mut Job, pair: &mut Pair) {
    let row = Row::new("incr", "`RANK.INCR`, with the rank", "`ZINCRBY` alone");
    write(job, pair, row.target(Target::Faster(2.5, 5.0)));
    let row = Row::new("get", "`RANK.GET`", "`ZREVRANK`");
    get(job, pair, row.target(Target::Faster(2.0, 3.0)));
    near(job, pair);
    page(job, pair);
    let row = Row::new("top", "Top 100 as rows", RANGE);
    top(job, pair, row.target(Target::Faster(0.6, 0.8)), "");
    let row = Row::new("json", "Top 100 as `JSON`, repeatedly", RANGE);
    top(job, pair, row.target(Target::Faster(2.0, 5.0)), "JSON");
}

pub fn write(job: &mut Job, pair: &mut Pair, row: Row) {
    if !job.wants(&row.name) {
        return;
    }
    let Pair { rig, players, .. } = pair;
    let (ours, theirs) = match players.shape.scores {
        Scores::Rising => ("RANK.SET", "ZADD"),
        _ => ("RANK.INCR", "ZINCRBY"),
    };
    pipelined(job, rig, row, Pace::QUICK, |to| {
        let id = players.pick();
        let (name, amount) = (players.name(id), players.write(id));
        let values = players.values(amount);
        to.board.push(format_args!("{ours} board {name} {values}"));
        to.zset.push(format_args!("{theirs} zset {amount} {name}"));
    });
    pair.verify(job.options);
}

pub fn get(job: &mut Job, Pair { rig, players, .. }: &mut Pair, row: Row) {
    if !job.wants(&row.name) {
        return;
    }
    pipelined(job, rig, row, Pace::QUICK, |to| {
        let name = players.pick_name();
        to.board.push(format_args!("RANK.GET board {name}"));
        to.zset.push(format_args!("ZREVRANK zset {name}"));
    });
}

fn near(job: &mut Job, Pair { rig, players, .. }: &mut Pair) {
    if !job.wants("near") {
        return;
    }
    let sha = rig.control.call(&["SCRIPT", "LOAD", NEAR_SCRIPT]);
    let sha = sha.as_str().expect("the script's digest");
    let beside = "Lua: `ZREVRANK` + `ZREVRANGE`";
    let row = Row::new("near", "`RANK.NEAR`, 5 each side", beside).target(Target::Faster(4.0, 6.0));
    pipelined(job, rig, row, Pace::SLOW, |to| {
        let name = players.pick_name();
        to.board.push(format_args!("RANK.NEAR board {name} 5"));
        to.zset.push(format_args!("EVALSHA {sha} 1 zset {name}"));
    });
}

fn page(job: &mut Job, Pair { rig, players, .. }: &mut Pair) {
    if !job.wants("page") {
        return;
    }
    let row = Row::new("page", "20 rows at a random depth", RANGE).target(Target::Faster(1.5, 2.2));
    pipelined(job, rig, row, Pace::SLOW, |to| {
        let last = players.rng.usize(19..players.scores.len());
        let first = last - 19;
        to.board.push(format_args!("RANK.TOP board 20 OFFSET {first}"));
        to.zset.push(format_args!("ZREVRANGE zset {first} {last} WITHSCORES"));
    });
}

fn top(job: &mut Job, pair: &mut Pair, row: Row, format: &str) {
    if !job.wants(&row.name) {
        return;
    }
    pipelined(job, &mut pair.rig, row, Pace::SLOW, |to| {
        to.board.push(format_args!("RANK.TOP board 100 {format}"));
        to.zset.push("ZREVRANGE zset 0 99 WITHSCORES");
    });
}
