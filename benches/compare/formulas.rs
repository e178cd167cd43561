//! Rolling windows, new weights, ratios, fading scores and totals.

use std::fmt::Write;
use std::slice;
use std::thread;
use std::time::{Duration, Instant};

use testkit::{Client, Value};

use crate::figure::{Figure, Row, Target, Unit};
use crate::job::Job;
use crate::measure::{Pace, Samples, Side, pipelined};
use crate::pair::{Pair, additions, batches, churn, fill_board, fill_scored, fill_zset, sample, verify, verify_scores};
use crate::players::{Players, Shape};
use crate::rig::{HOUR_MS, Rig, coming_midnight_ms};
use crate::watch::{Watch, wait_for_slices};

const DAY_MS: i64 = 24 * HOUR_MS;
const WINDOW: &str = "VIEW day:last7";
/// A slide or a rebuild takes seconds to set up, so it gets at most this many runs.
const LONG_RUNS: usize = 3;
const IN_TIME: Target = Target::AtMost(10e6, Some(2e6));

/// An empty pair, early in a day, and that day's start.
fn start(job: &Job, shape: Shape, definition: &str) -> (Pair, i64) {
    let (mut pair, midnight) = (Pair::each(job, shape, |_, _| {}).remove(0), coming_midnight_ms());
    if job.options.has(Side::Board) {
        pair.rig.set_clock(midnight + HOUR_MS);
        pair.rig.control.ok(format!("RANK.CREATE board {definition}"));
    }
    (pair, midnight)
}

/// Adds `gain` to each of these members of a board.
fn add(rig: &Rig, players: &Players, key: &str, ids: impl IntoIterator<Item = usize>, gain: impl Fn(usize) -> u64) {
    let item = |line: &mut String, id| write!(line, "{} {}", players.name(id), gain(id));
    rig.wire().stream(batches(ids, |count| format!("RANK.MINCR {key} {count}"), item));
}

/// What a member gains on a day: the usual scores, dealt out anew.
fn gain(players: &Players, id: usize, day: usize) -> u64 {
    players.scores[(id + day * 7919) % players.len()]
}

/// Microseconds from `since` until `is_done`, which is asked every 5 ms.
fn time_until(client: &mut Client, since: Instant, mut is_done: impl FnMut(&mut Client) -> bool) -> f64 {
    while !is_done(client) {
        assert!(since.elapsed() < Duration::from_secs(600), "the change does not end");
        thread::sleep(Duration::from_millis(5));
    }
    since.elapsed().as_secs_f64() * 1e6
}

pub fn window(job: &mut Job) {
    let (mut pair, _) = start(job, Shape::USUAL, "ROLLING 7 DAY");
    let Pair { rig, players, .. } = &mut pair;
    let members = players.len();
    if job.options.has(Side::Board) {
        fill_board(rig, players, "board", 0..members);
        churn(rig, players, "board", members);
    }
    if job.options.has(Side::Zset) {
        ["zset", "today"].into_iter().for_each(|key| fill_zset(rig, players, key, 0..members));
    }
    let row = Row::new("window", "A write to `all` and a 7-day window", "two `ZINCRBY`s");
    pipelined(job, slice::from_mut(&mut pair), row.target(Target::Faster(2.0, 3.5)), Pace::QUICK, |players, to| {
        let id = players.pick();
        let (name, amount) = (players.name(id), players.write(id));
        to.board.push(format_args!("RANK.INCR board {name} {amount}"));
        ["zset", "today"].into_iter().for_each(|key| to.zset.push(format_args!("ZINCRBY {key} {amount} {name}")));
    });
    pair.verify(job.options);
    verify(&job.options.sides, &mut pair.rig, &pair.players, WINDOW, "today", 1);
}

/// Everybody is active on every day, so that a slide moves every row.
pub fn slide(job: &mut Job) {
    const RUN_UP: Duration = Duration::from_millis(200);
    let (Pair { scale, mut rig, players, .. }, midnight) = start(job, Shape::USUAL, "NOALL ROLLING 7 DAY");
    let (options, members) = (job.options, players.len());
    let (mut pauses, mut times) = (Samples::default(), Samples::default());
    for day in 0..6 + options.runs.min(LONG_RUNS) {
        if options.has(Side::Board) {
            rig.set_clock(midnight + day as i64 * DAY_MS + HOUR_MS);
            add(&rig, &players, "board", 0..members, |id| gain(&players, id, day));
        }
        if options.has(Side::Zset) {
            fill_scored(&rig, &players, &format!("day:{day}"), 0..members, |id| gain(&players, id, day));
        }
        let Some(oldest) = day.checked_sub(6) else { continue };
        if options.has(Side::Board) {
            wait_for_slices(&mut rig);
            let _measuring = rig.begin(options, "slide");
            let from = |client: &mut Client| client.ok(format!("RANK.VIEWS board {WINDOW}"))[0]["from"].take();
            let (before, watch) = (from(&mut rig.control), Watch::start(&mut rig, "slide"));
            rig.set_clock(midnight + (day as i64 + 1) * DAY_MS - RUN_UP.as_millis() as i64);
            times.board.push(time_until(&mut rig.control, Instant::now() + RUN_UP, |client| from(client) != before));
            let pause = watch.finish(&mut rig, "", Duration::ZERO, || "RANK.TOP board".into());
            pauses.board.push(pause.commands.max.max(pause.slices.expect("slices").max));
        }
        if options.has(Side::Zset) {
            let _measuring = rig.begin(options, "union");
            let keys: String = (oldest..=day).map(|day| format!(" day:{day}")).collect();
            let micros = rig.cpu_of(&format!("ZUNIONSTORE zset 7{keys}"));
            pauses.zset.push(micros);
            times.zset.push(micros);
        }
        let sum = |side, id| {
            let first = oldest + usize::from(side == Side::Board);
            vec![(first..=day).map(|day| gain(&players, id, day)).sum()]
        };
        verify_scores(&options.sides, &mut rig.control, &players, WINDOW, "zset", 1, sum);
        rig.control.ok(format!("UNLINK zset day:{oldest}"));
    }
    let beside = "`ZUNIONSTORE` of seven days";
    let row = Row::new("slide-pause", "Longest pause when that window slides", beside);
    job.add(scale, Figure::new(row.target(Target::AtMost(10e3, Some(1.5e3))), Unit::Micros, pauses));
    let row = Row::new("slide-time", "Time for that slide", beside);
    job.add(scale, Figure::new(row.target(IN_TIME), Unit::Micros, times));
}

pub fn weights(job: &mut Job) {
    let definition = "FIELD trips WEIGHT 10 FIELD stars WEIGHT 3";
    let (Pair { scale, mut rig, mut players, .. }, _) = start(job, Shape { fields: 2, ..Shape::USUAL }, definition);
    let (options, members, mut times) = (job.options, players.len(), Samples::default());
    if options.has(Side::Board) {
        fill_board(&rig, &players, "board", 0..members);
        churn(&rig, &mut players, "board", members);
    }
    if options.has(Side::Zset) {
        for (field, key) in ["trips", "stars"].into_iter().enumerate() {
            fill_scored(&rig, &players, key, 0..members, |id| players.fields(id)[field]);
        }
    }
    // Each is far enough from the last to reorder most of the board.
    for weight in [500, 40, 900].into_iter().take(options.runs.min(LONG_RUNS)) {
        if options.has(Side::Board) {
            wait_for_slices(&mut rig);
            let (_measuring, since) = (rig.begin(options, "weights"), Instant::now());
            rig.control.ok(format!("RANK.ALTER board FIELD stars WEIGHT {weight}"));
            let is_done = |client: &mut Client| client.ok("RANK.INFO board")["rebuilding"] == 0;
            times.board.push(time_until(&mut rig.control, since, is_done));
            wait_for_slices(&mut rig);
        }
        if options.has(Side::Zset) {
            let _measuring = rig.begin(options, "union");
            times.zset.push(rig.cpu_of(&format!("ZUNIONSTORE zset 2 trips stars WEIGHTS 10 {weight}")));
        }
        let total = |_, id| vec![10 * players.fields(id)[0] + weight * players.fields(id)[1]];
        verify_scores(&options.sides, &mut rig.control, &players, "", "zset", 1, total);
        rig.control.ok("UNLINK zset");
    }
    let row = Row::new("weights", "Time for new weights", "`ZUNIONSTORE … WEIGHTS` of two fields");
    job.add(scale, Figure::new(row.target(IN_TIME), Unit::Micros, times));
}

/// Takes a hash and a sorted set for each view, then the member and its three amounts.
const RIDER_SCRIPT: &str = "for view = 1, 5, 2 do
    local orders = redis.call('HINCRBY', KEYS[view], 'orders', ARGV[2])
    local ontime = redis.call('HINCRBY', KEYS[view], 'ontime', ARGV[3])
    local complaints = redis.call('HINCRBY', KEYS[view], 'complaints', ARGV[4])
    local total = 10 * orders + math.floor(1000 * ontime / orders + 0.5) - 2 * math.floor(1000 * complaints / orders + 0.5)
    redis.call('ZADD', KEYS[view + 1], total, ARGV[1])
end
return 1";

pub fn ratios(job: &mut Job) {
    const VIEWS: [&str; 3] = ["all", "day", "week"];
    let definition = "FIELD orders WEIGHT 10 FIELD ontime WEIGHT 0 FIELD complaints WEIGHT 0 \
        FIELD punctuality RATIO ontime orders 3 WEIGHT 1000 FIELD trouble RATIO complaints orders 3 WEIGHT -2000 \
        PERIOD DAY PERIOD WEEK";
    let amounts = |orders: u64| [orders, orders - orders / 8, orders % 3];
    let total = |[orders, ontime, complaints]: [u64; 3]| {
        let rate = |count| (2000 * count + orders) / (2 * orders);
        10 * orders + rate(ontime) - 2 * rate(complaints)
    };
    let (mut pair, _) = start(job, Shape::USUAL, definition);
    let Pair { rig, players, .. } = &mut pair;
    let mut counts: Vec<_> = players.scores.iter().map(|&orders| amounts(orders)).collect();
    if job.options.has(Side::Board) {
        let item = |line: &mut String, (id, [orders, ontime, complaints]): (usize, &[u64; 3])| {
            write!(line, "{} {orders} {ontime} {complaints}", players.name(id))
        };
        rig.wire().stream(batches(counts.iter().enumerate(), |count| format!("RANK.MINCR board {count}"), item));
    }
    for view in VIEWS.iter().filter(|_| job.options.has(Side::Zset)) {
        rig.wire().stream(counts.iter().enumerate().map(|(id, [orders, ontime, complaints])| {
            format!("HSET {view}:{} orders {orders} ontime {ontime} complaints {complaints}", players.name(id))
        }));
        fill_scored(rig, players, view, 0..counts.len(), |id| total(counts[id]));
    }
    let script = rig.control.call(&["SCRIPT", "LOAD", RIDER_SCRIPT]);
    let script = script.as_str().expect("the script's hash");
    let row = Row::new("ratios", "A rider's write with two ratios, to all, day and week", "a Lua script");
    pipelined(job, slice::from_mut(&mut pair), row.target(Target::Faster(6.0, 12.0)), Pace::SLOW, |players, to| {
        let id = players.pick();
        let (name, added @ [orders, ontime, complaints]) = (players.name(id), amounts(players.write(id)));
        counts[id].iter_mut().zip(added).for_each(|(count, amount)| *count += amount);
        let event = format!("{name} {orders} {ontime} {complaints}");
        to.board.push(format_args!("RANK.INCR board {event}"));
        to.zset.push(format_args!("EVALSHA {script} 6 all:{name} all day:{name} day week:{name} week {event}"));
    });
    for view in VIEWS {
        let (client, within) = (&mut pair.rig.control, format!("VIEW {view}"));
        verify_scores(&job.options.sides, client, &pair.players, &within, view, 1, |_, id| vec![total(counts[id])]);
    }
}

/// Measures the same writes on `board`, which has an option, and on `plain`, which lacks it and takes the sorted
/// set's place. `join` gives what a member's first write has after its score.
fn overhead(job: &mut Job, row: Row, [with, without]: [&str; 2], join: fn(usize) -> String) -> Option<Pair> {
    if job.options.sides.len() < 2 {
        return None;
    }
    let (mut pair, _) = start(job, Shape::USUAL, with);
    let Pair { rig, players, .. } = &mut pair;
    rig.control.ok(format!("RANK.CREATE plain {without}"));
    let members = players.len();
    for key in ["board", "plain"] {
        // The same seed gives both the same churn.
        *players = Players::new(Shape::USUAL, members);
        let first = |id| format!("RANK.INCR {key} {} {} {}", players.name(id), players.scores[id], join(id));
        rig.wire().stream((0..members).map(first));
        churn(rig, players, key, members);
    }
    pipelined(job, slice::from_mut(&mut pair), row.target(Target::Overhead(1.3, 1.1)), Pace::QUICK, |players, to| {
        let id = players.pick();
        let (name, amount) = (players.name(id), players.write(id));
        to.board.push(format_args!("RANK.INCR board {name} {amount}"));
        to.zset.push(format_args!("RANK.INCR plain {name} {amount}"));
    });
    for id in sample(&pair.players, 1) {
        let (name, score) = (pair.players.name(id), pair.players.scores[id] as f64);
        assert_eq!(score_of(&pair.rig.control.ok(format!("RANK.GET plain {name}"))), score, "{name}");
    }
    Some(pair)
}

fn score_of(row: &Value) -> f64 {
    row[2].as_str().and_then(|text| text.parse().ok()).expect("a score")
}

pub fn halflife(job: &mut Job) {
    let row = Row::new("halflife", "A write to a `HALFLIFE` field", "a board with an `INT` field");
    let definitions = ["FIELD heat HALFLIFE 31536000", "FIELD heat"];
    let Some(Pair { mut rig, players, .. }) = overhead(job, row, definitions, |_| String::new()) else { return };
    for id in sample(&players, 1) {
        // An hour takes less than this from a value whose half-life is a year.
        let row = rig.control.ok(format!("RANK.GET board {}", players.name(id)));
        assert!((score_of(&row) / players.scores[id] as f64 - 1.0).abs() < 1e-4, "{row}");
    }
}

pub fn totals(job: &mut Job) {
    const GUILDS: usize = 1000;
    let row = Row::new("totals", "A write with `TOTALS` of 1,000 guilds", "a board with the `GROUP` alone");
    let (definitions, join) = (["GROUP guild TOTALS", "GROUP guild"], |id| format!("IN guild {}", id % GUILDS));
    let Some(Pair { mut rig, players, .. }) = overhead(job, row, definitions, join) else { return };
    verify(&[Side::Board], &mut rig, &players, "", "", 1);
    for guild in 0..GUILDS {
        let sum: u64 = players.scores[guild..].iter().step_by(GUILDS).sum();
        assert_eq!(rig.control.ok(format!("RANK.GET board {guild} BY guild"))[2], sum.to_string(), "guild {guild}");
    }
}

/// What one more day adds to a window that holds everybody, beyond what the same writes add to a plain board.
pub fn unit_bytes(job: &mut Job) {
    let (Pair { scale, mut rig, mut players, .. }, midnight) = start(job, Shape::USUAL, "NOALL ROLLING 7 DAY");
    let (options, mut sums) = (job.options, players.scores.clone());
    for key in ["board", "plain"].iter().filter(|_| options.has(Side::Board)) {
        rig.wire().stream(additions(&players, key, 0..players.len()));
    }
    for (day, name, one_in, who) in [(1, "bytes-tenth", 10, "10%"), (2, "bytes-all", 1, "all")] {
        let mut active: Vec<_> = (0..players.len()).collect();
        players.rng.shuffle(&mut active);
        active.truncate(players.len() / one_in);
        let gain = |id| gain(&players, id, day);
        active.iter().for_each(|&id| sums[id] += gain(id));
        let mut bytes = Samples::default();
        if options.has(Side::Board) {
            rig.set_clock(midnight + day as i64 * DAY_MS + HOUR_MS);
            let [window, plain] = ["board", "plain"].map(|key| {
                let before = rig.used_memory();
                add(&rig, &players, key, active.iter().copied(), gain);
                wait_for_slices(&mut rig);
                rig.used_memory() - before
            });
            bytes.board.push((window - plain) / active.len() as f64);
            verify_scores(&[Side::Board], &mut rig.control, &players, WINDOW, "", 1, |_, id| vec![sums[id]]);
        }
        if options.has(Side::Zset) {
            let before = rig.used_memory();
            fill_scored(&rig, &players, name, active.iter().copied(), gain);
            bytes.zset.push((rig.used_memory() - before) / active.len() as f64);
            assert_eq!(rig.control.ok(format!("ZCARD {name}")), active.len());
        }
        let work = format!("Bytes for each active member of a window's unit, with {who} active");
        let row = Row::new(name, &work, "that day's sorted set").target(Target::AtMost(24.0, Some(12.0)));
        job.add(scale, Figure::new(row, Unit::Bytes, bytes));
    }
}
