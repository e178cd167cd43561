//! `HALFLIFE` fields. The clock runs on while a test does, so most values are compared to four digits.

use serde_json::Value;

use crate::support::{Db, START, items};

const DAY: &str = "HALFLIFE 86400";

/// The members of some rows, each with its first value.
fn rough(rows: &Value) -> String {
    let value = |score: &Value| score.get(0).unwrap_or(score).as_str().unwrap().parse::<f64>().unwrap();
    let rows = items(rows).iter().map(|row| format!("{} {:.1}", row[1].as_str().unwrap(), value(&row[2])));
    rows.collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn shows(db: &mut Db, line: &str, expected: &str) {
    let got = rough(&db.ok(line));
    db.compare(line, &got, expected);
}

#[test]
fn time_passing_halves_every_value_and_writes_nothing() {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b FIELD heat {DAY} FIELD sales"));
    db.ok("RANK.MINCR b 2 old 16 3 older 8 1");
    let digest = db.client.digest();
    db.clock("2027-03-12T12:00:00Z");
    shows(&mut db, "RANK.TOP b", "old 4.0; older 2.0");
    assert_eq!(db.client.digest(), digest);
    db.ok("RANK.INCR b new 3");
    db.ok("RANK.INCR b older 4 1");
    shows(&mut db, "RANK.TOP b", "older 6.0; old 4.0; new 3.0");
    shows(&mut db, "RANK.BYSCORE b 3.5 5", "old 4.0");
    db.is("RANK.PLACE b 5 0", "2");
    db.clock("2327-03-12T12:00:00Z");
    db.is("RANK.TOP b", "1 older [0 2]; 2 old [0 3]; 3 new [0 0]");
    db.is("RANK.COUNT b 0 0", "3");
    db.is("RANK.INCR b new 2.5", "applied 1 3 [2.5 0]");
}

#[test]
fn an_amount_counts_from_the_earlier_of_its_time_and_now() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD heat HALFLIFE 31536000 CAP 150");
    db.is("RANK.INCR b late 100 AT 2026-03-10T12:00:00Z", "applied 1 nil 50");
    db.is("RANK.INCR b late 100", "capped 1 1 100 added=50");
    db.is("RANK.INCR b late -100 AT 2025-03-10T12:00:00Z", "applied 1 1 75");
    db.is("RANK.INCR b late -76", "applied 1 1 0");
    db.is("RANK.SET b early 1234.5678 AT 2027-03-10T12:59:00Z", "applied 1 nil 1234.57");
    db.is("RANK.SET b early 1234 BEST", "skipped 1 1 1234.57");
    db.is("RANK.SET b tiny 1.23456789e-9", "applied 2 nil 1.23457e-9");
}

#[test]
fn history_is_read_as_it_stood() {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b FIELD heat {DAY} PERIOD DAY AUTOSNAP DAY KEEP 9 DAYSTART 12:00"));
    db.ok(format!("RANK.INCR b a 64 AT {START}"));
    db.clock("2027-03-11T12:05:00Z");
    // The day has ended, but is still open.
    db.is("RANK.INCR b a 8 VIEW day:-1", "applied 1 1 40");
    db.clock("2027-03-12T12:00:00Z");
    db.client.ok_all(["RANK.SNAPSHOT b live", "RANK.SNAPSHOT b copied VIEW day:2027-03-10"]);
    db.clock("2027-03-15T12:00:00Z");
    db.client.ok_all(["RANK.SNAPSHOT b again VIEW live", "DEBUG RELOAD"]);
    for view in ["day:2027-03-10", "copied"] {
        db.is(format!("RANK.TOP b VIEW {view}"), "1 a 40");
        db.is(format!("RANK.COUNT b 40 40 VIEW {view}"), "1");
    }
    db.is("RANK.HISTORY b a MATCH all:day:2027-03-1[01]", "all:day:2027-03-10 1 32; all:day:2027-03-11 1 16");
    shows(&mut db, "RANK.TOP b VIEW again", "a 16.0");
    shows(&mut db, "RANK.TOP b", "a 2.0");
}

#[test]
fn boards_of_one_half_life_merge_whenever_they_were_made() {
    let mut db = Db::new();
    db.client.ok_all([&format!("RANK.CREATE one FIELD heat {DAY}"), "RANK.INCR one a 40", "RANK.SNAPSHOT one s"]);
    db.clock("2027-03-12T12:00:00Z");
    db.client.ok_all([
        &format!("RANK.CREATE two FIELD heat {DAY}"),
        "RANK.MINCR two 2 b 11 c 9",
        "RANK.SNAPSHOT two s",
    ]);
    shows(&mut db, "RANK.TOPSHARDS 2 one two 5", "b 11.0; a 10.0; c 9.0");
    shows(&mut db, "RANK.TOPSHARDS 2 one two 5 VIEW s", "b 11.0; a 10.0; c 9.0");
    let position = db.ok("RANK.GET one a WITHPOSITION")[3].as_str().unwrap().to_owned();
    shows(&mut db, &format!("RANK.TOP two AFTER {position}"), "c 9.0");
    db.ok("RANK.CREATE other FIELD heat HALFLIFE 86401");
    db.refuses("RANK.TOPSHARDS 2 one other 5", "other fields");
    db.refuses(format!("RANK.TOP other AFTER {position}"), "other fields");
}

#[test]
fn a_json_page_and_an_alert_show_the_present_value() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD heat HALFLIFE 31536000 ALERTTOP 1");
    db.ok(format!("RANK.MINCR b 300 {}", crate::support::repeat(300, |at| format!("m{at} {at}"))));
    let mut listener = db.server.client();
    listener.subscribe("SUBSCRIBE rank:b");
    assert!(db.show("RANK.TOP b JSON").starts_with(r#"[{"rank":1,"member":"m299","score":"299"}"#));
    db.clock("2028-03-09T12:00:00Z");
    assert!(db.show("RANK.TOP b JSON").starts_with(r#"[{"rank":1,"member":"m299","score":"149.5"}"#));
    db.ok("RANK.INCR b m2 199");
    assert!(listener.next_push()[2].as_str().unwrap().ends_with(r#""score":"200"}"#));
}

#[test]
fn what_a_fading_board_refuses() {
    let mut db = Db::new();
    for (fields, cause) in [
        ("FIELD h HALFLIFE 0", "at least 1"),
        ("FIELD h HALFLIFE 3155760001", "limit"),
        ("FIELD h HALFLIFE 5 FLOAT", "twice"),
        ("FIELD h HALFLIFE 5 WEIGHT 1", "HALFLIFE field takes no WEIGHT"),
        ("FIELD h HALFLIFE 5 FIELD n WEIGHT 1", "HALFLIFE field takes no WEIGHT"),
    ] {
        db.refuses(format!("RANK.CREATE b {fields}"), cause);
    }
    db.ok("RANK.CREATE b FIELD h HALFLIFE 1");
    db.part_is("RANK.INFO b", "fields/0/halflife", "1");
    for line in ["SET b a -1", "MSET b 2 a 1 c -1", "PLACE b -1"] {
        db.refuses(format!("RANK.{line}"), "cannot be negative");
    }
    db.refuses("RANK.MINCR b 2 a 1 c -2e100", "limit of 1e100");
    db.refuses("RANK.SET b a 1 IFEQ 0", "no IFEQ");
    db.refuses("RANK.REM b a IFEQ 0", "no IFEQ");
    db.refuses("RANK.ALTER b FIELD h HALFLIFE 2", "cannot change HALFLIFE");
    db.clock("2600-01-01T00:00:00Z");
    db.refuses("RANK.MINCR b 2 a 0 c 1", "overflow");
}
