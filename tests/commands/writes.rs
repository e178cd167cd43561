//! `RANK.INCR`, `RANK.SET`, their batches, and the order of ties.

use testkit::bytes_of;

use crate::support::Db;

#[test]
fn a_write_reports_the_move() {
    let mut db = Db::new();
    db.is("RANK.INCR b ann 8", "applied 1 nil 8");
    db.is("RANK.INCR b bo 3", "applied 2 nil 3");
    db.is("RANK.INCR b bo 6", "applied 1 2 9");
    db.is("RANK.INCR b bo -20", "applied 2 1 -11");
    db.is("RANK.SET b ann -12", "applied 2 1 -12");
    db.is("RANK.INCR b cy 0", "applied 1 nil 0");
}

#[test]
fn fields_left_out_keep_their_value() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x FIELD y FIELD z");
    db.part_is("RANK.SET b ann 1 2", "score", "1 2 0");
    db.part_is("RANK.SET b ann FIELDS 2 z 7 x 3", "score", "3 2 7");
    db.part_is("RANK.INCR b ann 1", "score", "4 2 7");
    db.part_is("RANK.INCR b ann FIELDS 1 y 5 SET x 0 SET z 1", "score", "0 7 1");
}

#[test]
fn bad_writes_change_nothing() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD goals FIELD saves");
    db.ok("RANK.SET b ann 1 1");
    for (write, cause) in [
        ("INCR b ann 1 2 3", "too many"),
        ("INCR b ann META x", "value"),
        ("INCR b ann 1 SET goals 2", "goals"),
        ("INCR b ann 1 SET saves 2 SET saves 3", "saves"),
        ("INCR b ann 1 SET fouls 2", "fouls"),
        ("INCR b ann FIELDS 1 fouls 2", "fouls"),
        ("INCR b ann FIELDS 2 goals 1 goals 2", "goals"),
        ("INCR b ann FIELDS 2 goals 1", "missing"),
        ("INCR b ann 1 NX XX", "XX"),
        ("INCR b ann 1 BEST", "BEST"),
        ("INCR b ann 1 META", "META"),
        ("INCR b ann 1 META x META y", "META"),
        ("INCR b ann 1 META x ŁĀ", "ŁĀ"),
        ("INCR b ann 1 VIEW nowhere", "nowhere"),
        ("SET b ann 1 BEST", "BEST"),
        ("SET b ann 1 1 BEST ALLVIEWS", "ALLVIEWS"),
        ("SET b ann 1 NOPARTIAL", "NOPARTIAL"),
        ("SET b ann 1 SET saves 2", "SET"),
        ("INCR new 5 ann", "ann"),
        ("INCR new ann 1 2", "too many"),
        ("INCR new ann 1 IN club x", "club"),
        ("INCR new ann 1 VIEW day", "day"),
    ] {
        db.refuses(format!("RANK.{write}"), cause);
    }
}

#[test]
fn members_and_metadata_are_any_bytes() {
    let mut db = Db::new();
    db.ok(r#"RANK.SET b "\x00\xff\r\n" 3 META "\xfe\x00""#);
    db.ok("RANK.SET b '' 2 META ''");
    db.ok("RANK.SET b VIEW 1");
    let rows = db.ok("RANK.TOP b WITHMETA");
    assert_eq!(bytes_of(&rows[0][1]), b"\x00\xff\r\n");
    assert_eq!(bytes_of(&rows[0][3]), b"\xfe\x00");
    assert_eq!((&rows[1][1], &rows[1][3]), (&"".into(), &"".into()));
    db.is("RANK.GET b VIEW", "3 VIEW 1");
    db.refuses(r#"RANK.INCR b ann "\x00\r\n\xff""#, "score");
    db.is("PING", "PONG");
}

#[test]
fn metadata_stays_until_it_is_replaced() {
    let mut db = Db::new();
    db.ok("RANK.INCR b ann 4 META one");
    db.ok("RANK.INCR b bo 4");
    db.ok("RANK.INCR b ann 0");
    db.is("RANK.GET b ann WITHMETA", "1 ann 4 one");
    db.is("RANK.SET b ann META two", "applied 1 1 4");
    db.is("RANK.TOP b WITHMETA", "1 ann 4 two; 2 bo 4 nil");
    db.idle("RANK.SET b nobody META x", "skipped nil nil nil");
    db.idle("RANK.SET missing nobody META x", "skipped nil nil nil");
}

#[test]
fn the_three_tiebreaks() {
    let mut db = Db::new();
    for (rule, order) in [
        ("FIRST", "1 cy 5; 2 ann 5; 3 bo 5"),
        ("LAST", "1 bo 5; 2 ann 5; 3 cy 5"),
        ("MEMBER", "1 ann 5; 2 bo 5; 3 cy 5"),
    ] {
        db.ok(format!("RANK.CREATE {rule} TIEBREAK {rule}"));
        db.ok(format!("RANK.MSET {rule} 3 bo 4 cy 5 ann 5"));
        db.ok(format!("RANK.INCR {rule} bo 1"));
        db.ok(format!("RANK.SET {rule} cy 5"));
        db.is(format!("RANK.TOP {rule}"), order);
    }
}

#[test]
fn at_sets_the_tie_time() {
    let mut db = Db::new();
    db.ok("RANK.SET b cy 5 AT 2027-03-01T08:00:00.1234569+02:00");
    db.ok("RANK.SET b bo 5 AT 1700000000123");
    db.ok("RANK.SET b ann 5 AT 2023-11-14T22:13:20.123Z");
    db.is("RANK.TOP b", "1 ann 5; 2 bo 5; 3 cy 5");
    let time = "RANK.GET b cy WITHTIME";
    db.part_is(time, "3", "2027-03-01T06:00:00.123456Z");
    db.ok("RANK.INCR b cy 1 AT 2020-01-01T00:00:00Z");
    db.part_is(time, "3", "2027-03-01T06:00:00.123456Z");
    db.ok("RANK.SET b cy 7 AT 1931-01-01T00:00:00Z");
    db.part_is(time, "3", "1931-01-01T00:00:00.000000Z");
    db.ok("RANK.SET b cy 7 AT 2027-01-01T00:00:00Z");
    db.part_is(time, "3", "1931-01-01T00:00:00.000000Z");
}

#[test]
fn at_refuses_likely_mistakes() {
    let mut db = Db::new();
    db.refuses("RANK.INCR b ann 1 AT 1700000000", "seconds");
    db.refuses("RANK.INCR b ann 1 AT 2027-03-10T13:30:00Z", "hour");
    for time in ["2027-03-10T11:00:00", "2027-03-10", "2027-02-30T00:00:00Z", "now", "1e99"] {
        db.refuses(format!("RANK.INCR b ann 1 AT {time}"), "AT");
    }
    db.refuses("RANK.INCR b ann 1 AT 9223372036854775807", "AT");
    db.is("RANK.INCR b ann 1 AT 2027-03-10T12:59:00Z", "applied 1 nil 1");
}

#[test]
fn a_batch_applies_in_order() {
    let mut db = Db::new();
    db.is("RANK.MINCR b 4 ann 2 bo 5 ann 3 cy 1", "4");
    db.is("RANK.TOP b", "1 bo 5; 2 ann 5; 3 cy 1");
    db.is("RANK.MINCR b 2 cy 1 di 1 XX", "1");
    db.is("RANK.MSET b 4 ann 4 bo 7 bo 6 di 0 BEST", "2");
    db.is("RANK.TOP b", "1 bo 7; 2 ann 5; 3 cy 2; 4 di 0");
    db.is("RANK.MSET b 1 ed 7 AT 2026-01-01T00:00:00Z", "1");
    db.is("RANK.TOP b 1", "1 ed 7");
    db.idle("RANK.MSET missing 1 ann 1 XX", "0");
}

#[test]
fn a_bad_batch_writes_nothing() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x FIELD y");
    db.refuses("RANK.MINCR b 2 ann 1 9223372036854775807 ann 1 1", "overflow");
    db.refuses("RANK.MINCR new 2 ann 9223372036854775807 ann 1", "overflow");
    db.refuses("RANK.MSET b 2 ann 1 1 bo 1 oops", "oops");
    db.refuses("RANK.MSET b 2 ann 1 bo 1", "member");
    db.refuses("RANK.MSET b 1 ann 1 1 bo 1 1", "bo");
    db.refuses("RANK.MSET b -1 ann 1 1", "-1");
    db.refuses("RANK.MINCR b 1 ann 1 1 BEST", "BEST");
    db.refuses("RANK.MINCR b 1 ann 1 1 ID x", "ID");
}
