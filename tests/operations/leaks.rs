//! Memory comes back: after deletion, when its time is up, and under a steady load.

use std::time::Instant;

use fastrand::Rng;
use jiff::Timestamp;
use testkit::{Client, wait_until};

use crate::scenario;
use crate::support::*;

/// What the server's own buffers may vary by.
const SLACK: u64 = 150_000;

#[track_caller]
fn expect_memory_back(client: &mut Client, start: u64, what: &str) {
    wait_until(&format!("the memory of {what}"), || used_memory(client) <= start + SLACK);
}

#[test]
fn deleting_everything_returns_used_memory_to_its_start() {
    let server = measured().start();
    let mut client = server.client();
    let round = |client: &mut Client, way: &str| {
        scenario::build(client);
        client.ok("DEBUG RELOAD");
        scenario::future(client);
        // Enough boards with work pending for a leak of a few bytes each to show.
        client.ok_all((0..4000).map(|n| format!("RANK.INCR b{n}:{way} ann 1 EX 9999999 ID a")));
        // Redis 8 counts the garbage that the scenario's scripts leave in the Lua heap.
        client.ok("SCRIPT FLUSH SYNC");
        let keys = scenario::keys(client);
        match way {
            "FLUSHALL" => vec![client.ok("FLUSHALL ASYNC")],
            _ => client.ok_all(keys.iter().map(|key| format!("{way} {key}"))),
        };
    };
    // The script engine allocates at its first use.
    client.ok("EVAL \"return 1\" 0");
    let start = used_memory(&mut client);
    for way in ["DEL", "UNLINK", "FLUSHALL"] {
        round(&mut client, way);
        expect_memory_back(&mut client, start, way);
        assert_eq!(counter(&mut client, "boards"), 0);
    }
}

#[test]
fn what_a_board_remembers_is_freed_when_its_time_is_up() {
    let cases: [(&str, &str, &[&str]); 10] = [
        ("IDs", "", &["INCR b ann 1 ID $"]),
        ("allowances", "FIELD a CAP 5", &["INCR b $ 1", "REM b $"]),
        ("removed versions", "", &["REM b $ VERSION 1"]),
        ("expired members", "", &["INCR b $ 1 EX 900 VERSION 1 META $"]),
        ("groups", "GROUP g", &["INCR b $ 1 EX 900 IN g $"]),
        ("totals", "GROUP g TOTALS", &["INCR b $ 1 EX 900 IN g $"]),
        ("old periods", "PERIOD DAY KEEP 1 NOALL", &["INCR b $ 1"]),
        ("old units of a window", "ROLLING 3 DAY NOALL", &["INCR b $ 1"]),
        ("members that expired from a window", "ROLLING 30 DAY", &["INCR b $ 1 EX 900"]),
        ("evicted members", "MAXLEN 10", &["INCR b $ 1 VERSION 1"]),
    ];
    for (what, schema, writes) in cases {
        let primary = start_at(measured().config("repl-backlog-size 16kb"), NOON);
        let replica = primary.replica_with(measured().config("repl-backlog-size 16kb"));
        let mut clients = [primary.client(), replica.client()];
        clients[0].ok(format!("RANK.CREATE b {schema}"));
        let starts = clients.each_mut().map(used_memory);
        let lines = (0..25_000).flat_map(|n| {
            let line = move |write: &&str| format!("RANK.{}", write.replace('$', &member(n)));
            writes.iter().map(line)
        });
        clients[0].ok_all(lines);
        assert!(used_memory(&mut clients[0]) > starts[0] + 2 * SLACK, "{what}");
        set_clock(&mut clients[0], "2026-03-06T12:00:00Z");
        // The versions of members that have just expired are remembered in turn.
        set_clock(&mut clients[0], "2026-03-06T13:00:00Z");
        replica.wait_synced(&primary);
        for (client, start) in clients.iter_mut().zip(starts) {
            expect_memory_back(client, start, what);
        }
    }
}

#[test]
fn memory_follows_removals_down_by_itself() {
    let server = measured().start();
    let mut client = server.client();
    let start = used_memory(&mut client);
    for way in ["RANK.TRIM b 100", "RANK.SNAPSHOT b s TOP 100 RESET", "RANK.REM"] {
        fill(&mut client, "b", 0..50_000);
        if way == "RANK.REM" {
            let doomed = (0..50_000).filter(|n| n % 500 != 0);
            client.ok_all(doomed.map(|n| format!("RANK.REM b {}", member(n))));
        } else {
            client.ok(way);
        }
        expect_memory_back(&mut client, start, way);
        client.ok("DEL b");
    }
}

/// Plays days of the same load, with names, groups and IDs that never come again, while `go_on`
/// allows. Gives `used_memory` at the end of each day.
fn steady_load(writes_an_hour: u64, go_on: impl Fn(usize) -> bool) -> Vec<u64> {
    let server = start_at(measured(), NOON);
    let mut client = server.client();
    client.ok("RANK.CREATE b FIELD points CAP 50 GROUP room MEMBERTTL 20000 DEDUP 7200");
    client.ok("RANK.ALTER b PERIOD HOUR KEEP 3 PERIOD DAY KEEP 2 TOP 50 AUTOSNAP DAY KEEP 2");
    client.ok("RANK.ALTER b ROLLING 2 DAY ROLLING 5 HOUR");
    let start = NOON.parse::<Timestamp>().expect("a time").as_millisecond();
    let mut rng = Rng::with_seed(6);
    let mut days = Vec::new();
    while go_on(days.len()) {
        for hour in days.len() as u64 * 24..(days.len() as u64 + 1) * 24 {
            client.ok_all((0..writes_an_hour).map(|n| {
                let who = hour * writes_an_hour / 2 + rng.u64(..writes_an_hour);
                let (room, version) = (who / 20, hour * writes_an_hour + n + 1);
                match n % 10 {
                    0 => format!("RANK.REM b u{who} VERSION {version}"),
                    _ => format!("RANK.INCR b u{who} 20 ID {version} META m{who} IN room {room}"),
                }
            }));
            client.ok(format!("RANK.SNAPSHOT b s{hour} TOP 20 EX 7000"));
            client.ok(format!("RANK.INCR match{hour} ann 1 EX 9999999"));
            client.ok(format!("UNLINK match{}", hour.wrapping_sub(1)));
            client.ok(format!("RANK.DEBUG CLOCK {}", start + (hour as i64 + 1) * HOUR_MS));
        }
        days.push(used_memory(&mut client));
    }
    assert_healthy(&mut client);
    days
}

/// Once history is full, the later half of the days may peak no higher than the earlier half.
#[track_caller]
fn assert_flat(days: &[u64]) -> (u64, u64) {
    let full = &days[4..];
    let (early, late) = full.split_at(full.len() / 2);
    let [early, late] = [early, late].map(|days| *days.iter().max().expect("a day"));
    assert!(late <= early + early / 20, "{days:?}");
    (early, late)
}

#[test]
fn memory_stays_flat_under_a_steady_load() {
    assert_flat(&steady_load(400, |days| days < 14));
}

#[test]
#[ignore = "long"]
fn soak_steady_load() {
    let end = Instant::now() + soak_time();
    let days = steady_load(2000, |days| days < 14 || Instant::now() < end);
    let (early, late) = assert_flat(&days);
    let (days, writes) = (days.len(), days.len() * 24 * 2000);
    println!("{days} days, {writes} writes: peak {early} bytes early, {late} late");
}
