//! `RANK.SNAPSHOT`, `RANK.VIEWS`, `RANK.DROP` and `RANK.HISTORY`.

use crate::support::Db;

fn three() -> Db {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP club");
    db.ok("RANK.SET b ann 9 META old VERSION 2 IN club red");
    db.ok("RANK.MSET b 2 bo 6 cy 3");
    db
}

#[test]
fn a_snapshot_keeps_scores_metadata_groups_and_versions() {
    let mut db = three();
    db.is("RANK.SNAPSHOT b s", "3");
    db.ok("RANK.SET b ann 1 META new VERSION 3 IN club blue");
    db.ok("RANK.REM b bo");
    db.ok("RANK.SET b di 7");
    db.is("RANK.TOP b VIEW s", "1 ann 9; 2 bo 6; 3 cy 3");
    db.is("RANK.GET b ann VIEW s WITHMETA WITHVERSION WITHGROUPS", "1 ann 9 old 2 [[club red 1]]");
    db.is("RANK.GET b di VIEW s", "nil");
    for write in ["INCR b ann 1", "SET b ann 1", "MSET b 1 ann 1", "MREM b 1 ann", "TRIM b 1"] {
        db.refuses(format!("RANK.{write} VIEW s"), "frozen");
    }
}

#[test]
fn top_cuts_the_copy_and_views_gives_the_total() {
    let mut db = three();
    db.ok("RANK.SET b cy IN club red");
    db.is("RANK.SNAPSHOT b podium TOP 2", "2");
    db.is("RANK.SNAPSHOT b winner VIEW podium TOP 1", "1");
    db.is("RANK.SNAPSHOT b roomy TOP 50", "3");
    db.is("RANK.GET b cy VIEW podium", "nil");
    db.is("RANK.TOP b VIEW podium IN club red", "1 ann 9");
    db.views_are("b", "all podium* roomy* winner*");
    for (path, value) in [("1/members", "2"), ("1/total", "3"), ("1/from", "nil"), ("0/to", "nil")] {
        db.part_is("RANK.VIEWS b", path, value);
    }
}

#[test]
fn reset_ends_a_season_and_a_retry_is_harmless() {
    let mut db = three();
    db.is("RANK.SNAPSHOT b one RESET TOP 2", "2");
    db.is("RANK.COUNT b", "0");
    db.is("RANK.INCR b ann 1", "applied 1 nil 1");
    db.is("RANK.GET b ann WITHMETA WITHVERSION", "1 ann 1 old 2");
    db.refuses("RANK.SNAPSHOT b one RESET", "REPLACE");
    db.refuses("RANK.SNAPSHOT b one RESET REPLACE", "RESET");
    db.refuses("RANK.SNAPSHOT b two VIEW one RESET", "frozen");
    db.is("RANK.SNAPSHOT b one REPLACE", "1");
    db.is("RANK.TOP b VIEW one", "1 ann 1");
}

#[test]
fn bad_snapshots() {
    let mut db = three();
    for name in ["all", "DAY", "Week:1", "year:2027", "hour:x", "month"] {
        db.refuses(format!("RANK.SNAPSHOT b {name}"), "name");
    }
    db.refuses("RANK.SNAPSHOT missing s", "key");
    db.refuses("RANK.SNAPSHOT b s TOP 0", "TOP");
    db.refuses("RANK.SNAPSHOT b s EX 0", "EX");
    db.refuses("RANK.SNAPSHOT b s VIEW other", "other");
    db.is("RANK.SNAPSHOT b daybreak:1", "3");
    db.refuses("RANK.TOP b VIEW Daybreak:1", "Daybreak:1");
}

#[test]
fn snapshots_go_by_drop_or_by_time() {
    let mut db = three();
    for name in ["dropped", "brief EX 3600", "renewed EX 3600", "renewed REPLACE"] {
        db.ok(format!("RANK.SNAPSHOT b {name}"));
    }
    db.is("RANK.DROP b dropped", "1");
    for absent in ["b dropped", "b day:-1", "missing s"] {
        db.idle(format!("RANK.DROP {absent}"), "0");
    }
    db.refuses("RANK.DROP b all", "open");
    db.clock("2027-03-10T12:50:00Z");
    db.views_are("b", "all brief* renewed*");
    db.clock("2027-03-10T13:10:00Z");
    db.views_are("b", "all renewed*");
    db.refuses("RANK.TOP b VIEW brief", "brief");
}

#[test]
fn history_sorts_by_name_and_matches_globs() {
    let mut db = three();
    db.ok("RANK.SNAPSHOT b s2");
    db.ok("RANK.SET b cy 7");
    db.ok("RANK.SNAPSHOT b s10");
    db.ok("RANK.SNAPSHOT b Best TOP 1");
    db.is("RANK.HISTORY b cy", "all 2 7; s10 2 7; s2 3 3");
    db.is("RANK.HISTORY b ann MATCH *[lt]", "Best 1 9; all 1 9");
    db.is("RANK.HISTORY b cy MATCH s?", "s2 3 3");
    db.is("RANK.HISTORY b cy MATCH s[^2]*", "s10 2 7");
    db.is(format!("RANK.HISTORY b cy MATCH {}x", "*".repeat(250)), "");
    db.refuses("RANK.HISTORY b cy MATCH", "MATCH");
}
