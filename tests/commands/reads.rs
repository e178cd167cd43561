//! The reads of one board.

use std::collections::BTreeSet;

use testkit::Value;

use crate::support::{Db, items, notation, repeat};

/// Seven members, with a run of three ties.
fn seven(definition: &str) -> Db {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {definition}"));
    db.ok("RANK.MSET b 7 a 90 b 80 c 50 d 50 e 50 f 20 g 10");
    db
}

fn members(rows: &Value) -> impl Iterator<Item = String> {
    items(rows).iter().map(|row| notation(&row[1]))
}

#[test]
fn top() {
    let mut db = seven("");
    db.is("RANK.TOP b 2", "1 a 90; 2 b 80");
    db.is("RANK.TOP b OFFSET 5 WITHSCORES", "6 f 20; 7 g 10");
    db.is("RANK.TOP b 0", "");
    db.is("RANK.TOP b 5 OFFSET 9223372036854775807", "");
    db.ok(format!("RANK.MSET b 9 {}", repeat(9, |n| format!("m{n} 0"))));
    assert_eq!(items(&db.ok("RANK.TOP b")).len(), 10);
    db.refuses("RANK.TOP b -1", "-1");
    db.refuses("RANK.TOP b 0 9", "9");
    db.refuses("RANK.TOP b OFFSET -1", "OFFSET");
    db.refuses("RANK.TOP b FILL", "FILL");
}

#[test]
fn the_three_numberings() {
    let mut db = seven("TIES DENSE");
    db.is("RANK.TOP b 3 OFFSET 3", "3 d 50; 3 e 50; 4 f 20");
    db.is("RANK.TOP b 3 OFFSET 3 TIES SHARED", "3 d 50; 3 e 50; 6 f 20");
    db.is("RANK.TOP b 3 OFFSET 3 TIES UNIQUE", "4 d 50; 5 e 50; 6 f 20");
    db.is("RANK.SET b g 20", "applied 4 5 20");
    db.ok("RANK.SET plain a 1");
    db.refuses("RANK.TOP plain TIES DENSE", "DENSE");
}

#[test]
fn near() {
    let mut db = seven("");
    assert_eq!(items(&db.ok("RANK.NEAR b d")).len(), 7);
    db.is("RANK.NEAR b d 0 1", "4 d 50; 5 e 50");
    db.is("RANK.NEAR b b 2 0", "1 a 90; 2 b 80");
    db.is("RANK.NEAR b b 2 0 FILL", "1 a 90; 2 b 80; 3 c 50");
    db.is("RANK.NEAR b g 1", "6 f 20; 7 g 10");
    db.is("RANK.NEAR b g 1 FILL TIES SHARED", "3 e 50; 6 f 20; 7 g 10");
    assert_eq!(db.ok("RANK.NEAR b a 50 FILL"), db.ok("RANK.TOP b"));
    db.is("RANK.NEAR b nobody FILL", "nil");
    db.refuses("RANK.NEAR b a -1", "-1");
    db.refuses("RANK.NEAR b a 1 2 3", "3");
}

#[test]
fn page() {
    let mut db = seven("");
    for (path, value) in [("total", "7"), ("page", "3"), ("pages", "3"), ("rows", "7 g 10")] {
        db.part_is("RANK.PAGE b 3 3", path, value);
    }
    db.part_is("RANK.PAGE b 9223372036854775807 3", "rows", "");
    db.part_is("RANK.PAGE b OF c 3", "page", "1");
    db.part_is("RANK.PAGE b OF d 3 TIES SHARED", "rows", "3 d 50; 3 e 50; 6 f 20");
    db.part_is("RANK.PAGE missing 1 3", "pages", "0");
    db.is("RANK.PAGE b OF nobody 3", "nil");
    db.refuses("RANK.PAGE b 0 3", "page");
    db.refuses("RANK.PAGE b 1 0", "size");
}

#[test]
fn among() {
    let mut db = seven("TIES DENSE");
    let friends = "RANK.AMONG b 5 g e nobody c e";
    db.is(friends, "3 c 50; 3 e 50; 5 g 10");
    db.is(format!("{friends} RELATIVE"), "1 c 50; 1 e 50; 2 g 10");
    db.is(format!("{friends} RELATIVE TIES SHARED"), "1 c 50; 1 e 50; 3 g 10");
    db.is(format!("{friends} RELATIVE TIES UNIQUE"), "1 c 50; 2 e 50; 3 g 10");
    db.is("RANK.AMONG b 1 g RELATIVE WITHPERCENT", "1 g 10 100.00");
    db.refuses("RANK.AMONG b 3 a b", "member");
}

#[test]
fn score_ranges() {
    let mut db = seven("");
    db.is("RANK.BYSCORE b (50 +inf", "1 a 90; 2 b 80");
    db.is("RANK.BYSCORE b -inf (50", "6 f 20; 7 g 10");
    db.is("RANK.BYSCORE b 20 80 LIMIT 3 5", "5 e 50; 6 f 20");
    db.is("RANK.BYSCORE b 20 80 LIMIT 9 5", "");
    for (range, count) in [
        ("", "7"),
        ("-inf inf", "7"),
        ("50 50", "3"),
        ("(50 50", "0"),
        ("(50 (50", "0"),
        ("49.5 80.5", "4"),
        ("(49.5 (50.5", "3"),
        ("-1e30 1e30", "7"),
        ("+inf +inf", "0"),
    ] {
        db.is(format!("RANK.COUNT b {range}"), count);
    }
    db.refuses("RANK.BYSCORE b 80 20", "min");
    db.refuses("RANK.COUNT b 80 20", "min");
    db.refuses("RANK.COUNT b 1", "max");
    db.refuses("RANK.COUNT b nan 1", "nan");
    db.refuses("RANK.BYSCORE b 1 2 LIMIT 1", "LIMIT");
    db.refuses("RANK.COUNT b WITHMETA", "WITHMETA");
}

#[test]
fn ranges_bound_the_first_value_whatever_its_direction() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD time DECIMAL 1 ASC FIELD coins");
    db.ok("RANK.MSET b 4 a 1 -5 b 2 -5 c 2 5 d 3 5");
    db.is("RANK.BYSCORE b (1 2", "2 c [2.0 5]; 3 b [2.0 -5]");
    db.is("RANK.COUNT b (2 +inf", "1");
}

#[test]
fn place() {
    let mut db = seven("TIES DENSE");
    for (rest, rank) in [
        ("50", "3"),
        ("30", "4"),
        ("0", "6"),
        ("50 TIES SHARED", "3"),
        ("30 TIES SHARED", "6"),
        ("50 TIES UNIQUE", "6"),
        ("99 TIES UNIQUE", "1"),
    ] {
        db.idle(format!("RANK.PLACE b {rest}"), rank);
    }
    db.ok("RANK.CREATE last TIEBREAK LAST");
    db.ok("RANK.MSET last 3 a 9 b 5 c 5");
    db.is("RANK.PLACE last 5", "2");
    db.ok("RANK.CREATE two FIELD x FIELD y");
    db.refuses("RANK.PLACE two 1", "field");
}

#[test]
fn positions_page_through_a_moving_board() {
    let mut db = seven("TIES SHARED");
    let rows = db.ok("RANK.TOP b WITHPOSITION");
    let positions: Vec<_> = items(&rows).iter().map(|row| notation(&row[3])).collect();
    assert!(positions.is_sorted_by(|a, b| a < b));
    assert!(positions.concat().bytes().all(|byte| byte.is_ascii_graphic()));
    let of_d = &positions[3];
    db.is(format!("RANK.TOP b 2 AFTER {of_d}"), "3 e 50; 6 f 20");
    db.is(format!("RANK.TOP b 2 BEFORE {of_d}"), "2 b 80; 3 c 50");
    db.is(format!("RANK.PLACE b POSITION {of_d}"), "4");
    db.ok("RANK.REM b d");
    db.ok("RANK.SET b g 100");
    db.is(format!("RANK.TOP b AFTER {of_d}"), "4 e 50; 6 f 20");
    db.is(format!("RANK.TOP b BEFORE {of_d}"), "1 g 100; 2 a 90; 3 b 80; 4 c 50");
    db.is(format!("RANK.PLACE b POSITION {of_d}"), "5");
    db.refuses(format!("RANK.TOP b AFTER {of_d} OFFSET 1"), "OFFSET");
    db.refuses("RANK.TOP b AFTER 'not one'", "position");
    db.refuses("RANK.PLACE b POSITION ''", "position");
    db.ok("RANK.CREATE wide FIELD x FIELD y FIELD z");
    db.refuses(format!("RANK.TOP wide AFTER {of_d}"), "position");
}

#[test]
fn sample_gives_distinct_true_rows_and_reaches_them_all() {
    let mut db = seven("");
    let all = db.ok("RANK.TOP b");
    let mut seen = BTreeSet::new();
    for rows in db.client.ok_all(["RANK.SAMPLE b 3"; 100]) {
        assert_eq!(members(&rows).collect::<BTreeSet<_>>().len(), 3);
        assert!(items(&rows).iter().all(|row| items(&all).contains(row)));
        seen.extend(members(&rows));
    }
    assert_eq!(seen.len(), 7);
    assert_eq!(items(&db.ok("RANK.SAMPLE b 99")).len(), 7);
    db.is("RANK.SAMPLE b 0", "");
    db.refuses("RANK.SAMPLE b -2", "-2");
}

#[test]
fn scan_finds_every_member_that_stays() {
    let mut db = Db::new();
    let mut random = fastrand::Rng::with_seed(1);
    db.client.ok_all((0..1500).map(|n| format!("RANK.MSET b 2 stays{n} {n} goes{n} {n}")));
    let (mut cursor, mut seen) = ("0".to_owned(), BTreeSet::new());
    for round in 0..5000 {
        let reply = db.ok(format!("RANK.SCAN b {cursor} COUNT 50"));
        seen.extend(members(&reply[1]).filter(|member| member.starts_with("stays")));
        cursor = notation(&reply[0]);
        if cursor == "0" {
            break;
        }
        for n in 0..10 {
            let (any, score) = (random.u32(..1500), random.u32(..3000));
            db.ok(format!("RANK.MSET b 2 stays{any} {score} new{round}-{n} {score}"));
            db.ok(format!("RANK.REM b goes{any}"));
        }
    }
    assert_eq!((cursor.as_str(), seen.len()), ("0", 1500));
    db.refuses("RANK.SCAN b start", "cursor");
    db.refuses("RANK.SCAN b 0 COUNT 0", "COUNT");
}

#[test]
fn a_missing_key_reads_as_empty_in_any_view_or_group() {
    let mut db = Db::new();
    for (read, empty) in [
        ("GET b a", "nil"),
        ("TOP b", ""),
        ("NEAR b a", "nil"),
        ("PAGE b OF a 5", "nil"),
        ("AMONG b 1 a", ""),
        ("BYSCORE b 0 1", ""),
        ("SAMPLE b 1", ""),
        ("SCAN b 0", "0 []"),
        ("COUNT b", "0"),
        ("PLACE b 1.5 2", "1"),
        ("TOPSHARDS 1 b 5", ""),
        ("NEARSHARDS 1 b a", "nil"),
    ] {
        db.idle(format!("RANK.{read} VIEW week:-3 IN club red"), empty);
    }
    db.idle("RANK.HISTORY b a", "");
    db.idle("RANK.TOP b TIES DENSE", "");
    db.views_are("b", "all");
}
