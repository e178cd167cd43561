//! Each limit admits its own size, and names itself just past it.

use testkit::Server;

use crate::support::{Db, items, repeat};

#[test]
fn lengths() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP club");
    for (command, limit, named) in [
        ("SET b _ 1", 4096, "4 KiB"),
        ("MINCR b 1 _ 1", 4096, "4 KiB"),
        ("HIDE b _", 4096, "4 KiB"),
        ("SET b ann 1 ID _", 4096, "4 KiB"),
        ("SET b ann 1 IN club _", 4096, "4 KiB"),
        ("SET b ann 1 META _", 65_536, "64 KiB"),
        ("SNAPSHOT b _", 256, "256"),
        ("ALTER b GROUP _", 256, "256"),
        ("HISTORY b ann MATCH _", 256, "256"),
        ("CREATE other FIELD _", 256, "256"),
    ] {
        let sized = |length| format!("RANK.{}", command.replace('_', &"x".repeat(length)));
        db.refuses(sized(limit + 1), named);
        db.ok(sized(limit));
    }
}

#[test]
fn counts() {
    let mut db = Db::new();
    let mut check = |limit: usize, command: fn(usize) -> String| {
        db.refuses(command(limit + 1), &limit.to_string());
        db.ok(command(limit));
    };
    check(16, |n| format!("RANK.CREATE f {}", repeat(n, |i| format!("FIELD f{i}"))));
    check(8, |n| format!("RANK.CREATE g {}", repeat(n, |i| format!("GROUP g{i}"))));
    check(1024, |n| format!("RANK.TOPSHARDS {n} {} 5", repeat(n, |i| format!("k{i}"))));
    check(10_000, |n| format!("RANK.CREATE p PERIOD DAY KEEP {n}"));
    check(10_000, |n| format!("RANK.CREATE a AUTOSNAP DAY KEEP {n}"));
    check(10_000, |n| format!("RANK.TOP b {n}"));
    check(366 * 86_400, |n| format!("RANK.CREATE l LATE {n}"));
    db.refuses("RANK.ALTER g GROUP ninth", "8");
    let sixteen = repeat(16, |n| n.to_string());
    db.part_is(format!("RANK.INCR f ann {sixteen}"), "score", &sixteen);
}

#[test]
fn max_rows_bounds_what_is_asked_for() {
    let mut db = Db::new();
    db.ok("RANK.MSET b 4 a 4 b 3 c 2 d 1");
    db.ok("ZADD z 4 a 3 b 2 c 1 d");
    db.ok("CONFIG SET rank.max-rows 3");
    for (at_limit, past_it) in [
        ("TOP b 3", "TOP b 4"),
        ("NEAR b a 1", "NEAR b a 1 2"),
        ("NEAR b a 2 0", "NEAR b a 9223372036854775807"),
        ("PAGE b 1 3", "PAGE b 1 4"),
        ("AMONG b 3 a b c", "AMONG b 4 a b c d"),
        ("SAMPLE b 3", "SAMPLE b 4"),
        ("SCAN b 0 COUNT 3", "SCAN b 0 COUNT 4"),
        ("BYSCORE b 2 99", "BYSCORE b 1 99"),
        ("BYSCORE z 1 99 LIMIT 1 50", "BYSCORE z 1 99"),
        ("TOPSHARDS 1 b 3 OFFSET 50", "TOPSHARDS 1 b 4"),
        ("NEARSHARDS 1 b a 1", "NEARSHARDS 1 b a 2"),
        ("MSET b 3 a 4 b 3 c 2", "MSET b 4 a 1 b 1 c 1 d 1"),
        ("MINCR b 3 a 1 b 1 c 1", "MINCR b 4 a 1 b 1 c 1 d 1"),
        ("MREM b 3 a b c", "MREM b 4 a b c d"),
    ] {
        db.refuses(format!("RANK.{past_it}"), "rank.max-rows");
        db.ok(format!("RANK.{at_limit}"));
    }
    db.client.error("CONFIG SET rank.max-rows 0");
}

#[test]
fn metadata_in_one_reply() {
    let mut db = Db::new();
    let meta = "x".repeat(65_536);
    for n in 0..1025 {
        db.client.call(&["RANK.SET", "b", &n.to_string(), "1", "META", &meta]);
    }
    for read in ["TOP b 1025", "TOP b 1025 JSON", "TOPSHARDS 1 b 1025"] {
        let error = db.client.error(format!("RANK.{read} WITHMETA"));
        assert!(error.contains("64 MiB"), "{error}");
    }
    assert_eq!(items(&db.ok("RANK.TOP b 1024 WITHMETA")).len(), 1024);
}

#[test]
fn searches_in_a_shard_read() {
    let mut db = Db::new();
    db.client.ok_all((0..1001).map(|n| format!("RANK.SET k{} m{n} {n}", n % 1000)));
    let merge = format!("RANK.TOPSHARDS 1000 {}", repeat(1000, |n| format!("k{n}")));
    db.refuses(format!("{merge} 1001 SINCE all"), "1000000");
    assert_eq!(items(&db.ok(format!("{merge} 1000 SINCE all"))).len(), 1000);
}

#[test]
fn named_snapshots() {
    let mut db = Db::new();
    db.ok("RANK.SET b ann 1");
    db.client.ok_all((0..10_000).map(|n| format!("RANK.SNAPSHOT b s{n}")));
    db.refuses("RANK.SNAPSHOT b more RESET", "10000");
    db.is("RANK.SNAPSHOT b s7 REPLACE", "1");
}

#[test]
fn an_error_does_not_echo_a_huge_argument() {
    let mut db = Db::new();
    let error = db.client.error(format!("RANK.TOP b 1 {}", "é".repeat(100_000)));
    assert!(error.len() < 1000, "{} bytes", error.len());
}

#[test]
fn debug_commands_are_off_unless_asked_for_at_start_up() {
    let server = Server::builder().without_debug_commands().start();
    let mut client = server.client();
    client.error("CONFIG SET rank.debug-commands yes");
    let error = client.error("RANK.DEBUG CLOCK 1900000000000");
    assert!(error.contains("rank.debug-commands"), "{error}");
}
