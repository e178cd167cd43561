//! A system clock that is wrong for a time.

use crate::support::Db;

#[test]
fn a_small_step_back_reopens_nothing_and_loses_nothing() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY AUTOSNAP DAY KEEP 5 LATE 0 FIELD x CAP 10");
    db.ok("RANK.INCR b ann 3");
    db.clock("2027-03-11T00:01:00Z");
    db.ok("RANK.INCR b zed 10");
    db.clock("2027-03-10T23:55:00Z");
    db.is("RANK.INCR b bo 10", "applied 2 nil 10");
    db.part_is("RANK.INCR b zed 1", "added", "0");
    for now in ["2027-03-10T23:56:00Z", "2027-03-11T00:05:00Z"] {
        db.clock(now);
        db.views_are("b", "all all:day:2027-03-10* day:2027-03-10* day:2027-03-11");
        db.is("RANK.TOP b VIEW day:2027-03-10", "1 ann 3");
        db.is("RANK.TOP b VIEW all:day:2027-03-10", "1 ann 3");
        db.is("RANK.TOP b VIEW day:2027-03-11", "1 zed 10; 2 bo 10");
    }
}

/// A board with two days of history, whose clock has just leapt to 2035.
fn after_a_leap() -> Db {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY KEEP 3 TOP 1 AUTOSNAP DAY KEEP 3 FIELD x CAP 100");
    db.ok("RANK.INCR b ann 5");
    db.ok("RANK.SNAPSHOT b timed EX 2000000");
    db.clock("2027-03-11T12:00:00Z");
    db.ok("RANK.MINCR b 2 ann 2 bo 1");
    db.clock("2035-06-01T12:00:00Z");
    db
}

fn check_history_is_whole(db: &mut Db) {
    db.is("RANK.TOP b VIEW day:-1", "1 ann 5");
    db.is("RANK.TOP b VIEW all:day:-1", "1 ann 5");
    db.is("RANK.TOP b VIEW timed", "1 ann 5");
    db.is("RANK.TOP b VIEW day", "1 ann 2; 2 bo 1");
}

#[test]
fn a_leap_that_is_put_right_destroys_no_history() {
    let mut db = after_a_leap();
    db.is("RANK.INCR b cy 100 ID e", "applied 1 nil 100");
    db.clock("2035-06-02T08:00:00Z");
    db.clock("2027-03-11T18:00:00Z");
    check_history_is_whole(&mut db);
    db.is("RANK.TOP b VIEW misdated:day:2035-06-01", "1 cy 100");

    db.is("RANK.INCR b bo 9", "applied 2 3 10");
    db.part_is("RANK.INCR b cy 1", "status", "applied");
    let time = db.ok("RANK.GET b bo WITHTIME")[3].to_string();
    assert!(time.contains("2027-03-11T18:0"), "{time}");
    db.clock("2027-03-12T12:00:00Z");
    db.is("RANK.TOP b VIEW day:-1", "1 bo 10");
    db.is("RANK.TOP b VIEW all:day:-1", "1 cy 101; 2 bo 10; 3 ann 7");
}

#[test]
fn a_reload_during_the_leap_keeps_the_way_back() {
    let mut db = after_a_leap();
    db.ok("DEBUG RELOAD");
    db.clock("2027-03-11T18:00:00Z");
    check_history_is_whole(&mut db);
}

#[test]
fn a_purge_during_the_leap_is_not_undone() {
    let mut db = after_a_leap();
    db.is("RANK.PURGE b ann", "1");
    db.clock("2027-03-11T18:00:00Z");
    db.is("RANK.HISTORY b ann", "");
}

#[test]
fn a_leap_that_stays_is_the_new_time() {
    let mut db = after_a_leap();
    db.refuses("RANK.TOP b VIEW day:2027-03-10", "keep");
    db.clock("2035-06-04T12:00:00Z");
    db.ok("RANK.INCR b ann 1");
    db.is("RANK.HISTORY b ann MATCH day*", "day:2035-06-04 1 1");
}

#[test]
fn a_clock_that_keeps_falling_back_neither_destroys_nor_invents_history() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY AUTOSNAP DAY KEEP 30");
    for (member, next_day) in [("ann", 11), ("bo", 12)] {
        db.ok(format!("RANK.INCR b {member} 1"));
        db.clock(&format!("2027-03-{next_day}T12:00:00Z"));
    }
    db.ok("RANK.INCR b cy 1");
    db.is("RANK.DROP b all:day:2027-03-11", "1");
    for (minute, wrong) in [(10, "2020-01-01"), (20, "2020-01-01"), (30, "2027-03-05")] {
        db.clock(&format!("{wrong}T00:00:00Z"));
        db.clock(&format!("2027-03-12T12:{minute}:00Z"));
        db.views_are("b", "all all:day:2027-03-10* day:2027-03-10* day:2027-03-11* day:2027-03-12");
        db.is("RANK.TOP b VIEW all:day:2027-03-10", "1 ann 1");
        db.is("RANK.TOP b VIEW day", "1 cy 1");
    }
}
