//! Each limit admits its own size, and names itself just past it.

use testkit::{Reply, Server};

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

const REPLY_BYTES: usize = 64 << 20;

/// What a reply took on the wire, in RESP2.
fn wire_bytes(reply: &Reply) -> usize {
    let line = |number: &dyn ToString| number.to_string().len() + 3;
    match reply {
        Reply::Nil => 5,
        Reply::Integer(number) => line(number),
        Reply::Bulk(text) => line(&text.len()) + text.len() + 2,
        Reply::Array(items) => line(&items.len()) + items.iter().map(wire_bytes).sum::<usize>(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_reply_may_take_64_mib_and_not_a_byte_more() {
    let server = Server::start();
    let mut client = server.client_resp2();
    client.ok("RANK.CREATE b FIELD x FIELD <y> DECIMAL 2 GROUP club");
    let meta = "x".repeat(65_000) + &"<\n\"é".repeat(10);
    client.pipeline((0..1_015).map(|n| {
        ["RANK.SET", "b", &format!("m{n}"), &n.to_string(), "-0.5", "META", &meta, "IN", "club", "\t"].map(String::from)
    }));
    client.ok_all(["RANK.SNAPSHOT b then", "RANK.SET b bare 1 1"]);
    client.ok_all((0..20).map(|n| format!("RANK.SET b pad{n} 0 0")));
    let extras = "WITHMETA WITHTIME WITHPERCENT WITHVERSION WITHTTL WITHGROUPS WITHPOSITION SINCE then";
    for read in ["TOP b 2000", "PAGE b 1 2000", "SCAN b 0 COUNT 2000", "PAGE b 1 2000 JSON"] {
        let read = testkit::split_words(&format!("RANK.{read} {extras}"));
        // Each pad has a length of five digits, so that only its text adds to the reply.
        let mut padded = |more: usize| {
            let pad = |n: usize| "x".repeat(10_000 + more.saturating_sub(n * 55_000).min(55_000));
            client.pipeline((0..20).map(|n| ["RANK.SET", "b", &format!("pad{n}"), "META", &pad(n)].map(String::from)));
            client.call_raw(&read)
        };
        let room = REPLY_BYTES - wire_bytes(&padded(0));
        assert_eq!(wire_bytes(&padded(room)), REPLY_BYTES);
        assert!(matches!(padded(room + 1), Reply::Error(text) if text.contains("64 MiB")));
    }
}

#[test]
fn a_reply_that_is_too_large_is_refused_before_it_is_built() {
    let server = Server::start();
    let mut client = server.client();
    let long = |n: usize| format!("{n:<<4096}");
    client.ok(format!("RANK.CREATE clubs {}", repeat(8, |n| format!("GROUP g{n}"))));
    let clubs = repeat(8, |n| format!("IN g{n} {}", long(n)));
    client.ok(format!("EVAL \"for n = 1, 2500 do redis.call('RANK.SET', 'clubs', n, 1, unpack(ARGV)) end\" 0 {clubs}"));
    client.ok(format!("RANK.CREATE fields {}", repeat(16, |n| format!("FIELD {n:<<256}"))));
    client.ok_all((0..3_000).map(|n| format!("RANK.SET fields m{n} 1")));
    client.pipeline((0..6_000).map(|n| ["RANK.SET", "names", &long(n), "1"].map(String::from)));
    client.pipeline((0..3_000).map(|n| ["ZADD", "zset", "1", &long(n)].map(String::from)));
    client.pipeline((0..12).map(|n| ["ZADD", "few", "1", &long(n).repeat(256)].map(String::from)));
    for read in [
        "TOP clubs 2500 WITHGROUPS JSON",
        "TOP clubs 2500 WITHGROUPS",
        "TOPSHARDS 2 clubs missing 2500 WITHGROUPS",
        "TOP fields 3000 JSON",
        "SAMPLE names 3000 JSON",
        "TOP names 6000 WITHPOSITION",
        "TOP zset 3000 JSON",
        "TOP few 12 JSON",
    ] {
        let reply = client.call_raw(&testkit::split_words(&format!("RANK.{read}")));
        let is_refusal = |text: &str| text.contains("64 MiB") && text.contains("rank.max-rows");
        assert!(matches!(reply, Reply::Error(text) if is_refusal(&text)), "{read}");
    }
    // The server's own peak misses what is freed within a command. That of the process does not.
    if cfg!(target_os = "linux") {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).expect("the status");
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        let peak = peak.expect("a peak").parse::<u64>().expect("a number") << 10;
        let more = peak.saturating_sub(client.info_number("memory", "used_memory"));
        assert!(more < REPLY_BYTES as u64, "{more} bytes");
    }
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
fn a_surplus_number_is_explained_for_its_command() {
    let mut db = Db::new();
    db.ok("RANK.SET b ann 1");
    for (command, hint) in [
        ("TOP b 0 9", "not a range"),
        ("TOP b 0 -1 WITHSCORES", "OFFSET"),
        ("TOPSHARDS 1 b 0 9", "not a range"),
        ("NEAR b ann 1 2 3", "above the member"),
        ("NEARSHARDS 1 b ann 1 2 3", "above the member"),
        ("COUNT b 1 2 3", "a min and a max"),
        ("BYSCORE b 1 2 0 10", "LIMIT"),
        ("TRIM b 0 -101", "to keep"),
        ("MREM b 1 1001 1002", "how many members"),
        ("AMONG b 1 1001 1002", "how many members"),
        ("MINCR b 1 ann 1 2", "how many members"),
        ("CREATE c PERIOD DAY 7", "KEEP"),
        ("ALTER b PERIOD DAY period WEEK 7", "KEEP"),
        ("CREATE c MAXLEN 5 7", "option's keyword"),
        ("GET b ann 1", "option's keyword"),
        ("TOP b 5 OFFSET 1 2", "option's keyword"),
        ("SNAPSHOT b s 10", "option's keyword"),
        ("INCR b ann 1 EX 5 6", "option's keyword"),
        ("INCR b ann 1 2", "fields"),
        ("PLACE b 1 2", "fields"),
        ("REM b ann IFEQ 1 2", "fields"),
    ] {
        db.refuses(format!("RANK.{command}"), "is one value too many");
        db.refuses(format!("RANK.{command}"), hint);
    }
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
