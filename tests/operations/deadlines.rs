//! Deadlines fire with no client's help, wherever their board has gone.
//!
//! No test touches the key while it waits, or sets the clock, which would do the work itself.

use std::thread;
use std::time::Duration;

use testkit::{Client, Server, json, wait_until};

use crate::files;
use crate::scenario::clock;
use crate::support::*;

/// Long enough for work that must not happen to have happened.
const A_WHILE: Duration = Duration::from_millis(500);

/// Gives a board a deadline, runs `steps` before it can fire, and expects it at each of `places`.
fn fires_after(steps: &[&str], places: &[(u8, &str)]) {
    let primary = Server::builder().config("notify-keyspace-events Ed").start();
    let replica = primary.replica();
    let mut listener = primary.client();
    listener.subscribe("PSUBSCRIBE __keyevent@*__:rank.expired");
    let mut client = primary.client();
    client.ok_all((0..2000).map(|n| format!("SET other{n} text")));
    client.ok("RANK.INCR b stays 1");
    atomically(&mut client, &[&["RANK.INCR b goes 2 PX 100"], steps].concat());

    let events: Vec<_> = places.iter().map(|_| listener.next_push()).collect();
    replica.wait_synced(&primary);
    let mut reader = replica.client();
    for (db, key) in places {
        let channel = format!("__keyevent@{db}__:rank.expired");
        let seen = |event: &testkit::Value| event[2] == channel && event[3] == *key;
        assert!(events.iter().any(seen), "{events:?}");
        reader.ok(format!("SELECT {db}"));
        let rows = reader.ok(format!("RANK.TOP {key}"));
        assert_eq!(rows, json!([[1, "stays", "1"]]));
    }
    assert_in_step(&primary, &replica);
}

#[test]
fn in_place() {
    fires_after(&[], &[(0, "b")]);
}

#[test]
fn after_rename() {
    fires_after(&["RENAME b c"], &[(0, "c")]);
    fires_after(&["RANK.INCR d x 1 EX 9999", "RENAME b c", "RENAME c d"], &[(0, "d")]);
    fires_after(&["RENAME b c", "RANK.INCR b other 1 EX 9999"], &[(0, "c")]);
}

#[test]
fn after_move() {
    fires_after(&["MOVE b 7"], &[(7, "b")]);
}

#[test]
fn after_swapdb() {
    fires_after(&["SWAPDB 0 4"], &[(4, "b")]);
    fires_after(&["RENAME b c", "SWAPDB 0 4", "FLUSHDB"], &[(4, "c")]);
}

#[test]
fn after_copy() {
    fires_after(&["COPY b c", "COPY b b DB 2"], &[(0, "b"), (0, "c"), (2, "b")]);
}

#[test]
fn after_restore() {
    let script = "redis.call('RESTORE', KEYS[2], 0, redis.call('DUMP', KEYS[1]), 'REPLACE')";
    let onto_itself = format!("EVAL \"{script}\" 2 b b");
    fires_after(&[&onto_itself], &[(0, "b")]);
    let elsewhere = format!("EVAL \"{script}\" 2 b c");
    fires_after(&[&elsewhere, "DEL b"], &[(0, "c")]);
}

#[test]
fn after_another_database_is_flushed() {
    fires_after(&["SELECT 1", "FLUSHDB ASYNC"], &[(0, "b")]);
}

/// Writes a deadline that is an hour off for this server, and `ms` off for any with a true clock.
fn write_deadline_for_others(client: &mut Client, ms: i64) {
    shift_clock(client, -HOUR_MS);
    client.ok_all(["SELECT 3", "RANK.INCR b stays 1"]);
    client.ok(format!("RANK.INCR b goes 2 PX {}", HOUR_MS + ms));
}

#[track_caller]
fn expect_it_to_fire(server: &Server) {
    let mut client = server.client();
    wait_until("the deadline", || counter(&mut client, "expired_members") == 1);
    client.ok("SELECT 3");
    assert_eq!(client.ok("RANK.TOP b"), json!([[1, "stays", "1"]]));
}

#[test]
fn after_a_restart_from_an_rdb() {
    for ms in [-1000, 700] {
        let mut server = Server::start();
        write_deadline_for_others(&mut server.client(), ms);
        server.client().ok("SAVE");
        server.restart();
        expect_it_to_fire(&server);
    }
}

#[test]
fn after_a_restart_from_an_aof() {
    for (preamble, rewrite) in [(false, false), (false, true), (true, true)] {
        let mut server = with_aof(preamble).start();
        write_deadline_for_others(&mut server.client(), 300);
        if rewrite {
            files::rewrite_aof(&mut server.client());
        }
        server.restart();
        expect_it_to_fire(&server);
    }
}

#[test]
fn after_promotion_and_not_before() {
    let primary = Server::start();
    let following = primary.replica();
    let mut client = primary.client();
    write_deadline_for_others(&mut client, 0);
    client.ok_all(["RENAME b c", "MOVE c 5", "SELECT 5", "RENAME c b", "SWAPDB 5 3"]);
    let diskless = primary.replica_with(Server::builder().config("repl-diskless-load swapdb"));
    let replicas = [following, diskless, primary.replica()];
    thread::sleep(A_WHILE);
    for replica in replicas {
        assert_in_step(&primary, &replica);
        replica.client().ok("REPLICAOF NO ONE");
        expect_it_to_fire(&replica);
    }
}

#[test]
fn not_while_clients_are_paused() {
    let primary = with_aof(true).config("repl-ping-replica-period 3600").start();
    let replica = primary.replica();
    let mut client = primary.client();
    set_clock(&mut client, NOON);
    client.ok_all(["RANK.CREATE daily PERIOD DAY LATE 0", "RANK.INCR daily ann 1"]);
    let almost_midnight = clock("2026-03-02T23:59:59.900Z");
    let pause = "CLIENT PAUSE 600000 WRITE";
    atomically(&mut client, &[&almost_midnight, "RANK.INCR b goes 1 PX 50", pause]);
    let offset = client.info_number("replication", "master_repl_offset");
    let digest = client.digest();
    thread::sleep(A_WHILE);
    client.ok_all(["RANK.TOP b", "RANK.TOP daily VIEW day"]);
    assert_eq!(client.info_number("replication", "master_repl_offset"), offset);
    assert_eq!(client.digest(), digest);

    client.ok("CLIENT UNPAUSE");
    wait_until("the work that waited", || {
        counter(&mut client, "expired_members") == 1 && counter(&mut client, "frozen_views") == 1
    });
    assert_in_step(&primary, &replica);
}

/// Gives the longest slice and the 99.9th percentile, in microseconds.
fn expire_together(members: u64) -> (u64, u64) {
    let mut server = Server::start();
    let mut client = server.client();
    shift_clock(&mut client, -2 * HOUR_MS);
    client.ok("RANK.CREATE b MEMBERTTL 3600");
    fill(&mut client, "b", 0..members);
    client.ok("SAVE");
    server.restart();
    let mut client = server.client();
    wait_until("every deadline", || counter(&mut client, "expired_members") == members);
    assert!(counter(&mut client, "slices") >= 5);
    assert_eq!(client.ok("RANK.COUNT b"), 0);
    (counter(&mut client, "slice_max_us"), counter(&mut client, "slice_p999_us"))
}

#[test]
fn many_at_once_go_in_slices() {
    expire_together(100_000);
}

#[test]
#[ignore = "long"]
fn soak_a_million_at_once() {
    let (longest, p999) = expire_together(1_000_000);
    println!("a million deadlines: longest slice {longest} us, 99.9% within {p999} us");
}
