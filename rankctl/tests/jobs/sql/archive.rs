//! `archive` and `history`.

use testkit::json;

use super::start;
use crate::support::{Background, Step, assert_has, text};

#[test]
fn history_gives_back_exactly_what_was_frozen_with_redis_down() {
    let (mut world, mut sql) = start();
    world.redis.ok_all([
        "RANK.DEBUG CLOCK 1766577600000",
        "RANK.CREATE lb FIELD n FIELD cash DECIMAL 9 FIELD ratio FLOAT GROUP city PERIOD day TIES SHARED",
        "RANK.INCR lb ann 9223372036854775807 -9223372036.854775808 0.30000000000000004 IN city Oslo META hi",
        "RANK.INCR lb Ann 1 0.1 1e-300 IN city Rome VERSION 9007199254740993",
        "RANK.INCR lb cheat 5",
        "RANK.HIDE lb cheat",
    ]);
    let long: Vec<u8> = std::iter::repeat_with({
        let mut random = fastrand::Rng::with_seed(1);
        move || random.u8(..)
    })
    .take(4096)
    .collect();
    for member in [&b"ann "[..], b"'); DROP TABLE rankboard_rows; --?", "😀".as_bytes(), b"", &long] {
        let meta = member.repeat(16);
        world.redis.call(&[
            b"RANK.INCR",
            &b"lb"[..],
            member,
            b"1",
            b"0.1",
            b"1e-300",
            b"META",
            &meta,
            b"IN",
            b"city",
            member,
        ]);
    }
    world.redis.ok_all(["RANK.SNAPSHOT lb final", "RANK.DEBUG CLOCK 1766664000000", "RANK.INCR lb Ann 1"]);
    let asked = [
        "final --format csv",
        "DAY:2025-12-24 --format json",
        "final --in city=Rome --format csv",
        "final --ties unique --format table",
    ];
    let exports = asked.map(|view| world.ok(&format!("export lb --view {view}")));
    assert_eq!(
        world.ok("archive lb"),
        "day:2025-12-24: archived, 8 rows, revision 1\nfinal: archived, 8 rows, revision 1\n"
    );
    assert_eq!(world.ok("archive lb").matches("already archived").count(), 2);

    world.server.kill();
    assert_eq!(asked.map(|view| world.ok(&format!("history lb --view {view}"))), exports);
    let score = json!({"n": "9223372036854775807", "cash": "-9223372036.854775808", "ratio": "0.30000000000000004"});
    let row = |view| json!({"view": view, "revision": 1, "rank": 1, "member": "ann", "score": score});
    assert_eq!(world.json("history lb --member ann"), json!([row("day:2025-12-24"), row("final")]));
    assert_eq!(world.json("history lb --member cheat"), json!([]));
    assert_eq!(world.json("history lb --view final --count 2").as_array().unwrap().len(), 2);
    assert_eq!(world.json("history lb")[1]["members"], 7);
    assert_eq!(sql.count("rankboard_rows WHERE member = 'cheat' AND board_rank IS NULL"), 2);
    assert_eq!(sql.count("rankboard_rows WHERE member = 'Ann' AND version = 9007199254740993"), 2);
    assert_has(&text(&world.run("history lb --view day:-1").stderr), "by date");
    assert!(!world.run("history LB").status.success());
}

#[test]
fn a_replaced_snapshot_is_a_new_revision_and_top_can_be_widened() {
    let (mut world, mut sql) = start();
    world.redis.ok_all(["RANK.MSET lb 3 ann 3 bob 2 cy 1", "RANK.SNAPSHOT lb s"]);
    for (flags, outcome) in [
        ("--top 1", "archived, 1"),
        ("--top 2", "archived, 2"),
        ("", "archived, 3"),
        ("--top 1", "already archived, 3"),
    ] {
        assert_eq!(world.ok(&format!("archive lb {flags}")), format!("s: {outcome} rows, revision 1\n"));
    }
    world.redis.ok("RANK.SNAPSHOT lb s REPLACE");
    assert_has(&world.ok("archive lb"), "already archived");
    world.redis.ok_all(["RANK.SET lb cy 0", "RANK.SNAPSHOT lb s REPLACE"]);
    assert_eq!(world.ok("archive lb --drop"), "s: archived, 3 rows, revision 2, dropped\n");
    assert_eq!(world.view_names("lb"), ["all"]);
    assert_eq!(world.json("history lb --view s")[2]["score"], "0");
    assert_eq!(world.json("history lb --view s --revision 1")[2]["score"], "1");
    assert_eq!(sql.count("rankboard_rows"), 6);
}

#[test]
fn drop_spares_a_view_that_was_replaced_or_whose_rows_are_not_all_there() {
    let (mut world, mut sql) = start();
    world.redis.ok_all(["RANK.MSET lb 2 ann 2 bob 1", "RANK.SNAPSHOT lb s"]);
    world.ok("archive lb");
    // Only the request that drops carries a stamp, which begins with the view's state.
    let output =
        world.interleaved("archive lb --drop", "\r\nfrozen ", &["RANK.SET lb bob 0", "RANK.SNAPSHOT lb s REPLACE"]);
    assert_has(&text(&output.stdout), "not dropped");
    let output =
        world.interleaved("archive lb --drop", "WITHVERSION", &["RANK.SET lb bob -1", "RANK.SNAPSHOT lb s REPLACE"]);
    assert_has(&text(&output.stderr), "changed while it was read");
    assert_eq!(sql.count("rankboard_views"), 1);

    world.ok("archive lb");
    sql.run("DELETE FROM rankboard_rows WHERE member = 'bob'");
    assert_has(&world.refused("archive lb --drop"), "1 of its 2 rows");
    sql.run("DELETE FROM rankboard_views WHERE revision = 2");
    assert_has(&world.ok("archive lb --drop"), "archived, 2 rows, revision 2, dropped");
}

#[test]
fn a_kill_at_any_point_loses_and_doubles_nothing() {
    let (mut world, mut sql) = start();
    // More rows than one INSERT takes, so that a kill can fall within the transaction.
    world.sharded("lb", 2, "", (0..260).map(|n| format!("m{n} {}", n % 9)));
    let mut point = 0;
    loop {
        world.redis.ok_all((0..2).map(|shard| format!("RANK.SNAPSHOT lb:{shard} s{point}")));
        let killed = world.killed_at("archive lb --shards 2 --drop", "WITHVERSION", point);
        assert_eq!(sql.count("rankboard_rows"), sql.count("rankboard_views") * 260, "point {point}");
        world.ok("archive lb --shards 2 --drop");
        point += 1;
        assert_eq!([sql.count("rankboard_views"), sql.count("rankboard_rows") / 260], [point as i64; 2]);
        assert_eq!([world.view_names("lb:0"), world.view_names("lb:1")], [["all"]; 2]);
        if !killed {
            break;
        }
    }
    assert!(point > 14);
    assert_eq!(world.ok("history lb --view s9 --format csv"), world.ok("export lb --shards 2"));
}

#[test]
fn a_view_that_only_some_shards_have_is_not_mistaken() {
    let (mut world, mut sql) = start();
    world.redis.ok("RANK.DEBUG CLOCK 1766577600000");
    world.sharded("lb", 3, "PERIOD day PERIOD hour TOP 4", (0..30).map(|n| format!("m{n} {n}")));
    world.redis.ok("RANK.DEBUG CLOCK 1766664000000");
    // Each shard kept its best four, so only the first four of the merge have their true ranks.
    assert_has(&world.ok("archive lb --shards 3"), "hour:2025-12-24T12: archived, 4 rows");
    world.redis.ok("RANK.DROP lb:0 day:2025-12-24");
    assert_has(
        &world.ok("archive lb --shards 3 --drop"),
        "day:2025-12-24: already archived, 30 rows, revision 1, dropped",
    );
    world.redis.ok("RANK.SNAPSHOT lb:1 half");
    assert_has(&world.refused("archive lb --shards 3 --drop"), "only some shards");
    assert_eq!(sql.count("rankboard_views"), 2);
}

#[test]
fn follow_archives_new_views_and_passes_over_temporary_ones() {
    let (mut world, mut sql) = start();
    world.redis.ok_all(["RANK.SET lb ann 1", "RANK.SNAPSHOT lb one"]);
    assert!(world.killed_at("export lb", "RANK.TOP", 0));
    let follow = Background::start(&world, "archive lb --follow --interval 20ms");
    follow.wait_for("one: archived");
    world.redis.ok_all(["RANK.SET lb ann 2", "RANK.SNAPSHOT lb one REPLACE"]);
    follow.wait_for("revision 2");
    world.server.restart();
    world.server.client().ok_all(["RANK.SET lb ann 3", "RANK.SNAPSHOT lb two"]);
    assert_eq!(follow.wait_for("two: archived").matches("archived,").count(), 3);
    assert_eq!(sql.count("rankboard_views"), 3);
}

#[test]
fn a_newer_schema_is_refused_by_every_job() {
    let (mut world, mut sql) = start();
    world.redis.ok_all(["RANK.MSET lb 2 ann 2 bob 1", "RANK.SNAPSHOT lb s"]);
    assert_has(&world.refused("history lb"), "no archive");
    world.ok("archive lb");
    sql.run("UPDATE rankboard_schema SET version = 2");
    for job in [
        "archive lb --drop",
        "history lb",
        "retire lb --below 1",
        "recall lb bob",
        "sync lb --query \"SELECT 'ann', 1\"",
    ] {
        assert_has(&world.refused(job), "schema version 2, newer than this rankctl's 1; upgrade rankctl");
    }
}

#[test]
fn the_list_of_views_is_asked_for_once_however_many_there_are() {
    let (mut world, _sql) = start();
    // The second shard has nothing in any period, and the snapshots are empty there.
    world.redis.ok_all([
        "RANK.DEBUG CLOCK 1766577600000",
        "RANK.CREATE lb:0 PERIOD hour",
        "RANK.CREATE lb:1 PERIOD hour",
    ]);
    for n in 1..=20_u64 {
        let clock = format!("RANK.DEBUG CLOCK {}", 1_766_577_600_000 + n * 3_600_000 + 900_000);
        world.redis.ok_all([
            "RANK.INCR lb:0 m 1",
            &format!("RANK.SNAPSHOT lb:0 s{n}"),
            &format!("RANK.SNAPSHOT lb:1 s{n}"),
            &clock,
        ]);
    }
    world.redis.ok_all(["CONFIG SET slowlog-log-slower-than 0", "CONFIG SET slowlog-max-len 9999"]);
    assert_eq!(world.ok("archive lb --shards 2 --drop").matches("archived, 1 rows, revision 1, dropped").count(), 40);
    let log = world.redis.ok("SLOWLOG GET -1");
    let lists = log.as_array().unwrap().iter().filter(|entry| entry[3][0] == "RANK.VIEWS" && entry[3][2].is_null());
    assert_eq!(lists.count(), 2);
}

#[test]
fn the_loser_of_two_runs_gives_way_wherever_it_is_overtaken() {
    let (mut world, mut sql) = start();
    world.redis.ok_all(["RANK.DEBUG CLOCK 1766577600000", "RANK.CREATE lb PERIOD day"]);
    let mut views = 0;
    for (rival, named) in [("archive lb", true), ("archive lb --drop", true), ("archive lb --drop", false)] {
        for point in 1.. {
            views += 1;
            let freeze = match named {
                true => format!("RANK.SNAPSHOT lb s{views}"),
                false => format!("RANK.DEBUG CLOCK {}", 1_766_577_600_000 + views * 86_400_000),
            };
            world.redis.ok_all(["RANK.INCR lb ann 1", &freeze]);
            let (mut seen, mut tops, mut ran) = (0, 0, false);
            let output = world.relayed("archive lb --drop", |request| {
                seen += usize::from(seen > 0 || request.contains("EVAL"));
                tops += usize::from(request.contains("RANK.TOP") && !request.contains("EVAL"));
                // From its second pass over the rows, the loser would hold the lock that the rival waits for.
                if seen == point && tops < 2 {
                    ran = !world.ok(rival).is_empty();
                }
                Step::Pass
            });
            assert!(output.status.success() && !text(&output.stdout).contains("not dropped"), "{point}: {output:?}");
            assert_eq!([sql.count("rankboard_views"), sql.count("rankboard_rows")], [views; 2]);
            assert_eq!(world.view_names("lb").len(), 2);
            if !ran {
                assert!(point > 3);
                break;
            }
        }
    }
    world.redis.ok("RANK.SNAPSHOT lb last");
    world.ok("archive lb");
    let output = world.interleaved("archive lb --drop", "\r\nfrozen ", &["RANK.DROP lb last"]);
    assert_eq!(text(&output.stdout), "last: already archived, 1 rows, revision 1, dropped\n");
}
