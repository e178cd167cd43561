//! A period keeps the groups that its members had when it ended, though it stays open for `LATE`.

use crate::support::Db;

const LATE: &str = "AT 2027-03-10T23:50:00Z";

/// Five minutes into the next day.
fn just_ended() -> Db {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP league TOTALS GROUP land TIES DENSE PERIOD DAY LATE 3600");
    db.client.ok_all(["RANK.INCR b ida 30 IN league bronze IN land no", "RANK.INCR b jo 20 IN league bronze"]);
    db.clock("2027-03-11T00:05:00Z");
    db
}

/// Checks yesterday's bronze league and its totals: now, in a snapshot, after a reload, and once it is frozen.
#[track_caller]
fn assert_yesterday(db: &mut Db, bronze: &str, totals: &str) {
    db.ok("RANK.SNAPSHOT b copy VIEW day:-1");
    for step in ["PING", "DEBUG RELOAD", "RANK.DEBUG CLOCK 1804766400000"] {
        db.ok(step);
        db.ok("RANK.DEBUG CHECK b");
        for view in ["day:-1", "copy"] {
            db.is(format!("RANK.TOP b VIEW {view} IN league bronze"), bronze);
            db.is(format!("RANK.TOP b VIEW {view} BY league"), totals);
        }
    }
    db.part_is("RANK.VIEWS b VIEW day:2027-03-10", "0/state", "frozen");
}

#[test]
fn a_transfer_after_the_end_does_not_reach_it() {
    let mut db = just_ended();
    db.client.ok_all(["RANK.SET b ida IN league silver", "RANK.INCR b jo 1 IN league ''"]);
    db.is("RANK.TOP b IN league silver", "1 ida 30");
    db.is("RANK.GET b ida VIEW day:-1 WITHGROUPS", "1 ida 30 [[league bronze 1] [land no 1]]");
    assert_yesterday(&mut db, "1 ida 30; 2 jo 20", "1 bronze 50");
}

#[test]
fn a_late_write_keeps_the_rows_groups_and_a_new_row_takes_the_present_ones() {
    let mut db = just_ended();
    db.client.ok_all(["RANK.SET b jo IN league silver", "RANK.INCR b kim 1 IN league gold"]);
    db.ok(format!("RANK.MINCR b 2 jo 15 kim 4 {LATE}"));
    db.client.ok_all(["RANK.SET b kim IN league bronze", "RANK.HIDE b jo", "RANK.UNHIDE b jo"]);
    assert_yesterday(&mut db, "1 jo 35; 2 ida 30", "1 bronze 65; 2 gold 4");
}

#[test]
fn a_late_in_changes_the_groups_that_it_names_there_and_now() {
    let mut db = just_ended();
    db.ok("RANK.SET b ida IN league silver IN land se");
    db.ok(format!("RANK.INCR b ida 0 IN league silver {LATE}"));
    db.is("RANK.GET b ida VIEW day:-1 WITHGROUPS", "1 ida 30 [[league silver 1] [land no 1]]");
    db.ok("RANK.SET b jo IN league gold VIEW day:-1");
    db.is("RANK.TOP b IN league gold", "1 jo 20");
    assert_yesterday(&mut db, "", "1 silver 30; 2 gold 20");
}

#[test]
fn a_row_that_is_removed_and_written_again_is_new() {
    let mut db = just_ended();
    db.client.ok_all(["RANK.SET b ida IN league silver", "RANK.REM b ida VIEW day:-1"]);
    db.ok(format!("RANK.INCR b ida 1 {LATE}"));
    assert_yesterday(&mut db, "1 jo 20", "1 bronze 20; 2 silver 1");
}

#[test]
fn a_renamed_row_keeps_its_groups() {
    let mut db = just_ended();
    db.client.ok_all(["RANK.INCR b eve 1 IN league gold", "RANK.RENAME b ida eve SUM"]);
    db.is("RANK.TOP b IN league gold", "1 eve 31");
    assert_yesterday(&mut db, "1 eve 30; 2 jo 20", "1 bronze 50");
}

#[test]
fn several_ended_periods_each_keep_their_own() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP league PERIOD DAY LATE 864000");
    for (day, league) in [(10, "bronze"), (11, "silver"), (12, "gold")] {
        db.clock(&format!("2027-03-{day}T12:00:00Z"));
        db.ok(format!("RANK.INCR b ida 1 IN league {league}"));
    }
    db.ok("RANK.INCR b ida 1 AT 2027-03-11T13:00:00Z IN league tin");
    for (view, league) in [("day:-2", "bronze"), ("day:-1", "tin"), ("day", "tin"), ("all", "tin")] {
        db.part_is(format!("RANK.GET b ida VIEW {view} WITHGROUPS"), "3/0/1", league);
    }
}

#[test]
fn a_row_that_is_renamed_does_not_join_the_groups_of_its_new_member() {
    let mut db = just_ended();
    db.client.ok_all([&format!("RANK.INCR b guest 50 {LATE}"), "RANK.INCR b kim 1 IN league bronze"]);
    db.ok("RANK.RENAME b guest kim SUM");
    assert_yesterday(&mut db, "1 ida 30; 2 jo 20", "1 bronze 50");
}
