//! What `import` does to a board.

use std::io::Write;
use std::process::Stdio;

use testkit::{Server, json};

use crate::support::{World, assert_has, text};

#[test]
fn a_missing_board_is_created_with_inferred_fields() {
    let mut world = World::new();
    world.file("in", "Rank,Player,Kills,Best Lap,Ratio,City,Note\n1,ann,9007199254740993,1.5,0.1234567891,Oslo,hi\n2,007,2,0.25,1,,\n");
    let output = world.run("import lb in --group city");
    assert_has(&text(&output.stdout), "FIELD kills INT DESC FIELD best_lap DECIMAL 2 DESC FIELD ratio FLOAT DESC");
    assert_has(&text(&output.stderr), "column 7 (\"Note\") is not imported");
    assert_eq!(world.scores("lb"), "ann=9007199254740993/1.50/0.1234567891 007=2/0.25/1");
    assert_eq!(world.redis.ok("RANK.COUNT lb IN city Oslo"), 1);
}

#[test]
fn columns_are_matched_to_an_existing_board_by_header() {
    let mut world = World::new();
    world.redis.ok("RANK.CREATE lb FIELD wins FIELD time DECIMAL 1 ASC GROUP home_city TZ +08:00");
    world.file(
        "in",
        "Home City\tTIME\tmember\tmeta\tWins\ttimestamp\nOslo\t61.5\tann\t{\"a\":1}\t3\t2025-01-02 08:00\n",
    );
    world.ok("import lb in");
    let row = json!([1, "ann", ["3", "61.5"], "{\"a\":1}", "2025-01-02T00:00:00.000000Z", [["home_city", "Oslo", 1]]]);
    assert_eq!(world.redis.ok("RANK.GET lb ann WITHMETA WITHTIME WITHGROUPS"), row);
    world.file("in", r#"{"member":"ann","score":{"WINS":3,"Time":1},"groups":{"Home City":"Bern"}}"#);
    world.ok("import lb in");
    assert_eq!(world.scores("lb --in home_city=Bern"), "ann=3/1.0");
    world.file("in", "member,time\nann,60\n");
    world.ok("import lb in --in home_city=Rome");
    assert_eq!(world.scores("lb --in home_city=Rome"), "ann=3/60.0");
}

#[test]
fn setting_leaves_periods_alone_and_adding_reaches_them() {
    let mut world = World::new();
    world.redis.ok("RANK.CREATE lb FIELD score CAP 10 PERIOD year");
    world.file("in", "member,score\nann,100\n");
    world.ok("import lb in");
    assert_eq!([world.scores("lb"), world.scores("lb --view year")], ["ann=100", ""]);
    world.file("in", "member,score\nann,6\nbob,1\nann,6\n");
    assert_eq!(world.json("import lb in --incr"), json!({"rows": 3, "capped": 1, "missed": 0, "created": null}));
    assert_eq!([world.scores("lb"), world.scores("lb --view year")], ["ann=110 bob=1", "ann=10 bob=1"]);
    world.file("in", "member,score\nann,7\nann,9\nann,8\n");
    for (flags, scores) in [("--incr", "ann=24"), ("--repeats last", "ann=8"), ("--repeats best", "ann=9")] {
        world.ok(&format!("import plain in {flags}"));
        assert_eq!(world.scores("plain"), scores);
    }
    world.redis.ok("RANK.CREATE days PERIOD day NOALL");
    assert_has(&world.refused("import days in --repeats last"), "--view");
    world.file("in", "member,score,time\nann,1,\nbob,1,2001-02-03\n");
    assert_has(&world.refused("import days in --incr"), "line 3, column 3");
    assert_has(&world.ok("import lb in --incr"), "1 fell in frozen periods");
}

#[test]
fn a_pipe_loads_in_the_servers_slices_and_ties_keep_the_files_order() {
    let world = World::on(Server::builder().config("rank.max-rows 100").start());
    let mut rows: Vec<_> = (0..9000).map(|n| format!("m{},{}", n * 7919 % 9001, n % 3)).collect();
    let file = format!("member,score\n{}\n", rows.join("\n"));
    rows.sort_by_key(|row| std::cmp::Reverse(row.chars().last()));
    for board in ["one", "many --shards 5"] {
        let mut child =
            world.command(&format!("import {board} -")).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(file.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
        let exported = world.ok(&format!("export {board}"));
        let found = exported.lines().skip(1).map(|line| line.split(',').skip(1).take(2).collect::<Vec<_>>().join(","));
        assert!(found.eq(rows.iter().cloned()), "{board}");
    }
    world.file("in", format!("{file}late,oops\n"));
    assert_has(&world.refused("import new in"), "line 9002, column 2");
    world.file("in", "member,score\nann,1\n");
    assert_has(&world.refused("import many in --shards 4"), "more than 4 shards");
    assert_has(&world.refused("import many in --shards 6"), "missing");
    assert_has(&world.refused("import many in"), "sharded");
}

#[test]
fn a_sorted_set_keeps_its_order() {
    let mut world = World::new();
    world.redis.ok_all((0..2100).map(|n| format!("ZADD z {} m{n}", n % 7 - 3)));
    world.redis.ok_all(["RANK.CREATE last TIEBREAK LAST", "RANK.CREATE low FIELD score ASC TIEBREAK MEMBER"]);
    for (board, range) in
        [("lb", "ZREVRANGE"), ("many --shards 3", "ZREVRANGE"), ("last", "ZREVRANGE"), ("low", "ZRANGE")]
    {
        assert_has(&world.ok(&format!("import {board} --zset z")), "imported 2100 rows");
        let rows = world.json(&format!("export {board}"));
        let members: Vec<_> = rows.as_array().unwrap().iter().map(|row| &row["member"]).collect();
        assert_eq!(json!(members), world.redis.ok(format!("{range} z 0 -1")), "{board}");
    }
    world.redis.ok("ZADD fine 0.1 a 1e300 b");
    assert_has(&world.ok("import floats --zset fine"), "FLOAT");
    assert_eq!(world.redis.ok("RANK.GET floats a")[2], "0.1");
}

#[test]
fn a_sorted_set_that_cannot_be_copied_or_changes_meanwhile_is_an_error() {
    let mut world = World::new();
    world.redis.ok_all(["ZADD z 1 a 2.5 b", "ZADD endless 1 a inf b", "RANK.INCR used a 1", "RANK.CREATE whole"]);
    world.redis.ok("RANK.CREATE named FIELD score FLOAT TIEBREAK MEMBER");
    for (line, cause) in [
        ("new --zset endless", "inf"),
        ("new --zset nothing", "not a sorted set"),
        ("z --zset z", "is a sorted set"),
        ("used --zset z", "has members"),
        ("whole --zset z", "INT field"),
        ("named --zset z", "TIEBREAK MEMBER"),
    ] {
        assert_has(&world.refused(&format!("import {line}")), cause);
    }
    let output = world.interleaved("import new --zset z", "RANK.FEED", &["ZINCRBY z 0.25 a"]);
    assert!(!output.status.success());
    assert_has(&text(&output.stderr), "the copy differs");
}

#[test]
fn times_fall_in_the_modules_day_whatever_zone_data_the_host_has() {
    let mut world = World::new();
    world.redis.ok("RANK.DEBUG CLOCK 1798185600000");
    world.redis.ok("RANK.CREATE lb PERIOD DAY LATE 172800 TZ America/Vancouver");
    // A zone file of version 1 that puts Vancouver on UTC.
    let zone = [&b"TZif"[..], &[0; 32], &[0, 0, 0, 1, 0, 0, 0, 4], &[0; 6], b"UTC\0"].concat();
    std::fs::create_dir(world.folder.path().join("America")).unwrap();
    world.file("America/Vancouver", zone);
    world.file("in", "member,score,time\nearly,2,2026-12-24 00:30\nlate,1,2026-12-24 23:30\n");
    let output = world.command("import lb in --incr").env("TZDIR", world.folder.path()).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(world.scores("lb --view day:2026-12-24"), "early=2 late=1");
}

#[test]
fn an_export_is_not_taken_for_a_copy_of_the_board() {
    let mut world = World::new();
    world.redis.ok_all(["RANK.CREATE lb FIELD score CAP 9 PERIOD DAY", "RANK.INCR lb ann 1", "RANK.INCR plain ann 1"]);
    assert_has(&text(&world.run("export lb").stderr), "leaves out the board's other views, calendar, caps");
    world.redis.ok("RANK.CREATE guilds GROUP guild TOTALS");
    assert_has(&text(&world.run("export guilds").stderr), "leaves out the board's TOTALS;");
    let export = world.run("export plain");
    assert_eq!(text(&export.stderr), "");
    world.file("rows", export.stdout);
    assert_has(&text(&world.run("import copy rows --shards 2").stderr), "rankctl reshard");
}

#[test]
fn a_frozen_view_is_refused_before_anything_is_written() {
    let mut world = World::new();
    world.redis.ok_all(["RANK.CREATE lb PERIOD DAY", "RANK.SNAPSHOT lb final", "ZADD z 1 ann"]);
    world.file("in", "member,score\nann,1\n");
    for rest in ["in --view final", "in --incr --view day:-3", "--zset z --view day:-3"] {
        assert_has(&world.refused(&format!("import lb {rest}")), "is frozen, so nothing was written; --amend");
    }
    assert_has(&world.refused("import lb in --amend"), "needs --view");
}
