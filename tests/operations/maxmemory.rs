//! A server at its memory limit.

use testkit::{Client, Server, error_of, json, wait_until};

use crate::support::*;

fn limit_to(client: &mut Client, bytes: u64, policy: &str) {
    client.ok(format!("CONFIG SET maxmemory-policy {policy} maxmemory {bytes}"));
}

#[test]
fn over_the_limit_growth_is_refused_and_reads_and_removals_work() {
    let server = Server::start();
    let mut client = server.client();
    fill(&mut client, "b", 0..100);
    client.ok("RANK.SNAPSHOT b old");
    let digest = client.digest();
    limit_to(&mut client, 1, "noeviction");
    for line in [
        "RANK.CREATE new",
        "RANK.INCR b ann 1",
        "RANK.SET b ann 1",
        "RANK.MINCR b 1 ann 1",
        "RANK.MSET b 1 ann 1",
        "RANK.HIDE b absent",
        "RANK.SNAPSHOT b new",
        "EVAL \"return redis.call('RANK.INCR', KEYS[1], 'ann', 1)\" 1 b",
    ] {
        assert!(client.error(line).contains("OOM"), "{line}");
    }
    assert_eq!(client.digest(), digest);
    // Lowering a limit is a way to make room.
    client.ok("RANK.ALTER b MAXLEN 100");
    for (line, expected) in [
        ("RANK.COUNT b", 100),
        ("RANK.REM b m0000001", 1),
        ("RANK.MREM b 2 m0000002 m0000003", 2),
        ("RANK.PURGE b m0000004", 1),
        ("RANK.TRIM b 90", 6),
        ("RANK.DROP b old", 1),
        ("DEL b", 1),
    ] {
        assert_eq!(client.ok(line), expected, "{line}");
    }
}

#[test]
fn a_removal_cannot_be_used_to_grow_past_the_limit() {
    let server = Server::start();
    let mut client = server.client();
    limit_to(&mut client, 1, "noeviction");
    client.run("RANK.REM new ann VERSION 1");
    assert_eq!(client.ok("DBSIZE"), 0);
}

#[test]
fn trimming_a_full_server_makes_room_again() {
    let server = Server::start();
    let mut client = server.client();
    fill(&mut client, "b", 0..100_000);
    let limit = used_memory(&mut client) - 1_000_000;
    limit_to(&mut client, limit, "noeviction");
    assert!(client.error("RANK.INCR b ann 1").starts_with("OOM"));
    client.ok("RANK.TRIM b 100");
    wait_until("room for a write", || error_of(&client.run("RANK.INCR b ann 1")).is_none());
}

#[test]
fn deadlines_and_replicas_go_on_over_the_limit() {
    let primary = Server::start();
    let replica = primary.replica_with(Server::builder().config("maxmemory 1"));
    let mut client = primary.client();
    client.ok("RANK.INCR b bob 1");
    atomically(&mut client, &["RANK.INCR b ann 1 PX 50", "CONFIG SET maxmemory 1"]);
    wait_until("the deadline", || counter(&mut client, "expired_members") == 1);
    assert_in_step(&primary, &replica);
    assert_eq!(replica.client().ok("RANK.TOP b"), json!([[1, "bob", "1"]]));
}

#[test]
fn every_policy_evicts_whole_boards_and_the_replica_follows() {
    for policy in [
        "allkeys-lru",
        "allkeys-lfu",
        "allkeys-random",
        "volatile-lru",
        "volatile-lfu",
        "volatile-random",
        "volatile-ttl",
    ] {
        let lazy = if policy.ends_with("random") { "yes" } else { "no" };
        let setup = measured().config(format!("lazyfree-lazy-eviction {lazy}"));
        let primary = start_at(setup.config("repl-backlog-size 16kb"), NOON);
        let replica = primary.replica();
        let mut client = primary.client();
        fill(&mut client, "lasting", 0..500);
        let limit = used_memory(&mut client) + 1_000_000;
        limit_to(&mut client, limit, policy);
        for board in 0..100 {
            // Scheduled work for boards that are evicted before it is due.
            client.ok(format!("RANK.CREATE b{board} PERIOD DAY MEMBERTTL 3600"));
            client.ok(format!("EXPIRE b{board} 100000"));
            fill(&mut client, &format!("b{board}"), 0..500);
        }
        assert!(client.info_number("stats", "evicted_keys") > 0, "{policy}");
        if policy.starts_with("volatile") {
            assert_eq!(client.ok("RANK.COUNT lasting"), 500, "{policy}");
        }
        client.ok("CONFIG SET maxmemory 0");
        set_clock(&mut client, "2026-03-03T12:00:00Z");
        assert_in_step(&primary, &replica);
        assert_healthy(&mut client);
    }
}

#[test]
fn reads_count_as_use_for_eviction_and_background_work_does_not() {
    let setup = Server::builder().config("maxmemory-policy allkeys-lfu\nlfu-log-factor 0");
    let server = start_at(setup.config("lfu-decay-time 0"), NOON);
    let mut client = server.client();
    client.ok_all(["RANK.CREATE b PERIOD DAY", "RANK.INCR b ann 1 EX 3600"]);
    let uses = client.ok("OBJECT FREQ b").as_u64().expect("a count");
    set_clock(&mut client, "2026-03-04T12:00:00Z");
    assert_eq!(client.ok("OBJECT FREQ b"), uses);
    client.ok("RANK.TOP b");
    assert_eq!(client.ok("OBJECT FREQ b"), uses + 1);
}
