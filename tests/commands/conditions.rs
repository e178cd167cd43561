//! `NX`, `XX`, `BEST`, `IFEQ`, `VERSION` and `ID`.

use crate::support::Db;

#[test]
fn nx_and_xx() {
    let mut db = Db::new();
    db.idle("RANK.INCR b ann 1 XX", "skipped nil nil nil");
    db.is("RANK.INCR b ann 1 NX", "applied 1 nil 1");
    db.idle("RANK.SET b ann 9 NX META m EX 5 ID i VERSION 4", "skipped 1 1 1");
    db.is("RANK.SET b ann 2 XX ID i VERSION 4", "applied 1 1 2");
    db.ok("RANK.HIDE b ann");
    db.idle("RANK.SET b ann 9 NX", "skipped nil nil 2");
}

#[test]
fn best_follows_the_boards_order() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD seconds DECIMAL 1 ASC FIELD coins");
    db.is("RANK.SET b ann 61.5 3 BEST", "applied 1 nil [61.5 3]");
    db.idle("RANK.SET b ann 61.6 99 BEST META x", "skipped 1 1 [61.5 3]");
    db.idle("RANK.SET b ann 61.5 3 BEST", "skipped 1 1 [61.5 3]");
    db.is("RANK.SET b ann 61.5 4 BEST", "applied 1 1 [61.5 4]");
    db.is("RANK.SET b ann FIELDS 2 coins 0 seconds 60 BEST", "applied 1 1 [60.0 0]");
}

#[test]
fn ifeq_compares_every_field() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x WEIGHT 2 FIELD y WEIGHT 1");
    db.idle("RANK.SET b ann 1 1 IFEQ 0 0", "skipped nil nil nil");
    db.ok("RANK.SET b ann 1 2");
    db.idle("RANK.INCR b ann 1 IFEQ 2 0", "skipped 1 1 [4 1 2]");
    db.is("RANK.INCR b ann 1 IFEQ 1 2.0", "applied 1 1 [6 2 2]");
    db.refuses("RANK.INCR b ann 1 IFEQ 2", "IFEQ");
    db.idle("RANK.REM b ann IFEQ 1 2", "0");
    db.is("RANK.REM b ann IFEQ 2 2", "1");
}

#[test]
fn versions_only_rise() {
    let mut db = Db::new();
    db.is("RANK.INCR b ann 1 VERSION 5", "applied 1 nil 1");
    db.idle("RANK.INCR b ann 1 VERSION 5", "stale 1 1 1");
    db.idle("RANK.SET b ann META x VERSION 4", "stale 1 1 1");
    db.ok("RANK.INCR b ann 1");
    db.is("RANK.GET b ann WITHVERSION", "1 ann 2 5");
    db.idle("RANK.REM b ann VERSION 5", "0");
    db.ok("RANK.INCR b ann 1 VERSION 9223372036854775807");
    db.is("RANK.GET b ann WITHVERSION", "1 ann 3 9223372036854775807");
    for version in ["0", "-1", "x", "99999999999999999999"] {
        db.refuses(format!("RANK.INCR b bo 1 VERSION {version}"), "VERSION");
    }
}

#[test]
fn a_removed_members_version_outlives_it_for_a_while() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b DEDUP 3600");
    db.ok("RANK.SET b removed 1 VERSION 7");
    db.ok("RANK.SET b expired 1 VERSION 7 EX 600");
    db.is("RANK.REM b removed", "1");
    db.is("RANK.REM b unseen VERSION 7", "0");
    let members = ["removed", "expired", "unseen"];
    db.clock("2027-03-10T12:50:00Z");
    for member in members {
        db.idle(format!("RANK.SET b {member} 1 VERSION 6"), "stale nil nil nil");
    }
    db.clock("2027-03-10T14:00:00Z");
    for member in members {
        db.part_is(format!("RANK.SET b {member} 1 VERSION 6"), "status", "applied");
    }
}

#[test]
fn an_id_counts_once_per_member_while_it_is_remembered() {
    let mut db = Db::new();
    db.is("RANK.INCR b ann 5 ID e1", "applied 1 nil 5");
    db.is("RANK.INCR b ann 5 ID e2", "applied 1 1 10");
    db.idle("RANK.INCR b ann 77 ID e1 META x", "duplicate 1 1 10");
    db.is("RANK.INCR b anne 1 ID 1", "applied 2 nil 1");
    db.is("RANK.INCR b bo 0 ID e1", "applied 3 nil 0");
    db.ok("RANK.REM b ann");
    db.clock("2027-03-10T12:08:00Z");
    db.idle("RANK.INCR b ann 5 ID e1", "duplicate nil nil nil");
    db.clock("2027-03-10T12:12:00Z");
    db.is("RANK.INCR b ann 5 ID e1", "applied 1 nil 5");
}

#[test]
fn dedup_0_remembers_nothing() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b DEDUP 0");
    db.ok("RANK.INCR b ann 1 ID e");
    db.is("RANK.INCR b ann 1 ID e", "applied 1 1 2");
}

#[test]
fn statuses_are_tested_in_order() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x CAP 10");
    db.ok("RANK.INCR b ann 8 ID old VERSION 3");
    db.idle("RANK.INCR b ann 5 NOPARTIAL NX VERSION 2 ID old", "duplicate 1 1 8");
    db.idle("RANK.INCR b ann 5 NOPARTIAL NX VERSION 2 ID new", "stale 1 1 8");
    db.idle("RANK.INCR b ann 5 NOPARTIAL NX VERSION 4 ID new", "skipped 1 1 8");
    db.idle("RANK.INCR b ann 5 NOPARTIAL VERSION 4 ID new", "rejected 1 1 8");
    db.is("RANK.INCR b ann 5 VERSION 4 ID new", "capped 1 1 10 added=2");
    db.idle("RANK.INCR b ann 5 ID new", "duplicate 1 1 10");
}
