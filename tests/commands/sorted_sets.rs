//! Reads of ordinary sorted sets.

use crate::support::{Db, items};

fn five() -> Db {
    let mut db = Db::new();
    db.ok("ZADD z 40 ann 12.5 bo 12.5 cy 12.5 di -3 ed");
    db
}

#[test]
fn the_reads_follow_zrevrange() {
    let mut db = five();
    for (read, expected) in [
        ("GET z bo", "4 bo 12.5"),
        ("GET z bo TIES SHARED WITHPERCENT", "2 bo 12.5 40.00"),
        ("GET z nobody", "nil"),
        ("GET z ann JSON", r#"{"rank":1,"member":"ann","score":"40"}"#),
        ("TOP z 2", "1 ann 40; 2 di 12.5"),
        ("TOP z OFFSET 3 TIES SHARED", "2 bo 12.5; 5 ed -3"),
        ("TOP z 0", ""),
        ("NEAR z ed 1 FILL", "3 cy 12.5; 4 bo 12.5; 5 ed -3"),
        ("AMONG z 3 ed ann x RELATIVE", "1 ann 40; 2 ed -3"),
        ("BYSCORE z (-3 12.5 LIMIT 1 1", "3 cy 12.5"),
        ("COUNT z", "5"),
        ("COUNT z -inf (12.5", "1"),
    ] {
        db.idle(format!("RANK.{read}"), expected);
    }
    db.part_is("RANK.PAGE z OF bo 3", "rows", "4 bo 12.5; 5 ed -3");
}

#[test]
fn infinite_scores_are_read() {
    let mut db = Db::new();
    db.ok("ZADD z inf top 0 mid -inf low");
    db.is("RANK.TOP z TIES SHARED", "1 top inf; 2 mid 0; 3 low -inf");
    db.is("RANK.COUNT z -inf +inf", "3");
    db.is("RANK.COUNT z (-inf (+inf", "1");
}

#[test]
fn sharded_sets_answer_as_their_union() {
    let mut db = Db::new();
    let mut random = fastrand::Rng::with_seed(3);
    // One set stays small, so that both of the server's encodings take part.
    let shard = |n: u32| if n < 20 { 2 } else { n % 2 };
    db.client.ok_all((0..700).map(|n| format!("ZADD z{} {} m{n}", shard(n), random.i32(-4..4))));
    db.ok("ZUNIONSTORE whole 3 z0 z1 z2");
    for offset in [0, 1, 333, 695] {
        let rows = db.ok(format!("RANK.TOPSHARDS 3 z0 z1 z2 9 OFFSET {offset}"));
        let members: Vec<_> = items(&rows).iter().map(|row| row[1].clone()).collect();
        assert_eq!(members, items(&db.ok(format!("ZREVRANGE whole {offset} {}", offset + 8))));
    }
    for window in ["m3 0", "m400 4 TIES SHARED WITHPERCENT", "m77 300 FILL"] {
        let one = db.ok(format!("RANK.NEAR whole {window}"));
        assert_eq!(db.ok(format!("RANK.NEARSHARDS 3 z0 z1 z2 {window}")), one);
    }
}

#[test]
fn what_needs_a_board_is_refused() {
    let mut db = five();
    db.ok("RANK.SET b ann 1");
    let position = db.ok("RANK.GET b ann WITHPOSITION")[3].clone();
    let others = "VIEW all,IN club red,TIES DENSE,WITHMETA,WITHTIME,WITHVERSION,WITHTTL,\
        WITHGROUPS,WITHPOSITION,SINCE all";
    for option in others.split(',').chain([format!("AFTER {position}").as_str()]) {
        db.refuses(format!("RANK.TOP z {option}"), "sorted set");
    }
}

#[test]
fn other_commands_point_to_the_import() {
    let mut db = five();
    db.ok("LPUSH list x");
    for command in [
        "INCR _ ann 1",
        "SET _ ann 1",
        "MINCR _ 1 ann 1",
        "MSET _ 1 ann 1",
        "REM _ ann",
        "MREM _ 1 ann",
        "PURGE _ ann",
        "HIDE _ ann",
        "UNHIDE _ ann",
        "TRIM _ 1",
        "SAMPLE _ 1",
        "SCAN _ 0",
        "PLACE _ 1",
        "SNAPSHOT _ s",
        "VIEWS _",
        "DROP _ s",
        "HISTORY _ ann",
        "INFO _",
        "ALTER _ LATE 1",
        "CREATE _ IFNOTEXISTS",
    ] {
        db.wrong_type(format!("RANK.{}", command.replace('_', "z")), "rankctl import --zset");
        db.wrong_type(format!("RANK.{}", command.replace('_', "list")), "");
    }
    db.wrong_type("RANK.TOP list", "");
    db.ok("RANK.SET b ann 1");
    db.wrong_type("ZCARD b", "");
}
