//! Single writes and reads on one board.

use crate::figure::{Row, Target};
use crate::job::Job;
use crate::measure::{Pace, pipelined};
use crate::pair::Pair;
use crate::players::{Scores, Shape};
use crate::{memory, whole};

/// What an application runs for a member's neighbourhood on a sorted set.
const NEAR_SCRIPT: &str = "\
local rank = redis.call('ZREVRANK', KEYS[1], ARGV[1])
if not rank then return false end
return {rank, redis.call('ZREVRANGE', KEYS[1], math.max(0, rank - 5), rank + 5, 'WITHSCORES')}";

pub const RANGE: &str = "`ZREVRANGE … WITHSCORES`";

/// Every row that the usual board and sorted set serve.
pub fn all(job: &mut Job) {
    let pairs = &mut Pair::each(job, Shape::USUAL, Pair::fill);
    let row = Row::new("bytes", "Bytes per member", "a sorted set");
    memory::built_size(job, pairs, row.target(Target::Share(0.75, 0.45)));
    let row = Row::new("incr", "`RANK.INCR`, with the rank", "`ZINCRBY` alone");
    write(job, pairs, row.target(Target::Faster(2.5, 5.0)));
    let row = Row::new("get", "`RANK.GET`", "`ZREVRANK`");
    get(job, pairs, row.target(Target::Faster(2.0, 3.0)));
    near(job, pairs);
    page(job, pairs);
    let row = Row::new("top", "Top 100 as rows", RANGE);
    top(job, pairs, row.target(Target::Faster(0.6, 0.8)), "");
    let row = Row::new("json", "Top 100 as `JSON`, repeatedly", RANGE);
    top(job, pairs, row.target(Target::Faster(2.0, 5.0)), "JSON");
    whole::snapshot(job, pairs);
    whole::amend(job, pairs.last_mut().expect("a pair"));
    whole::load(job, pairs);
    memory::shrink(job, pairs.pop().expect("a pair"));
}

pub fn write(job: &mut Job, pairs: &mut [Pair], row: Row) {
    pipelined(job, pairs, row, Pace::QUICK, |players, to| {
        let (ours, theirs) = match players.shape.scores {
            Scores::Rising => ("RANK.SET", "ZADD"),
            _ => ("RANK.INCR", "ZINCRBY"),
        };
        let id = players.pick();
        let (name, amount) = (players.name(id), players.write(id));
        let values = players.values(amount);
        to.board.push(format_args!("{ours} board {name} {values}"));
        to.zset.push(format_args!("{theirs} zset {amount} {name}"));
    });
    pairs.iter_mut().for_each(|pair| pair.verify(job.options));
}

pub fn get(job: &mut Job, pairs: &mut [Pair], row: Row) {
    pipelined(job, pairs, row, Pace::QUICK, |players, to| {
        let name = players.pick_name();
        to.board.push(format_args!("RANK.GET board {name}"));
        to.zset.push(format_args!("ZREVRANK zset {name}"));
    });
}

fn near(job: &mut Job, pairs: &mut [Pair]) {
    let digests: Vec<_> =
        pairs.iter_mut().map(|pair| pair.rig.control.call(&["SCRIPT", "LOAD", NEAR_SCRIPT])).collect();
    let sha = digests[0].as_str().expect("the script's digest");
    let beside = "Lua: `ZREVRANK` + `ZREVRANGE`";
    let row = Row::new("near", "`RANK.NEAR`, 5 each side", beside).target(Target::Faster(4.0, 6.0));
    pipelined(job, pairs, row, Pace::SLOW, |players, to| {
        let name = players.pick_name();
        to.board.push(format_args!("RANK.NEAR board {name} 5"));
        to.zset.push(format_args!("EVALSHA {sha} 1 zset {name}"));
    });
}

fn page(job: &mut Job, pairs: &mut [Pair]) {
    let row = Row::new("page", "20 rows at a random depth", RANGE).target(Target::Faster(1.5, 2.2));
    pipelined(job, pairs, row, Pace::SLOW, |players, to| {
        let last = players.rng.usize(19..players.scores.len());
        let first = last - 19;
        to.board.push(format_args!("RANK.TOP board 20 OFFSET {first}"));
        to.zset.push(format_args!("ZREVRANGE zset {first} {last} WITHSCORES"));
    });
}

fn top(job: &mut Job, pairs: &mut [Pair], row: Row, format: &str) {
    pipelined(job, pairs, row, Pace::SLOW, |_, to| {
        to.board.push(format_args!("RANK.TOP board 100 {format}"));
        to.zset.push("ZREVRANGE zset 0 99 WITHSCORES");
    });
}
