//! `RANK.REM`, `RANK.MREM`, `RANK.PURGE`, hiding, `RANK.TRIM` and `MAXLEN`.

use crate::support::Db;

#[test]
fn removal_closes_the_gap_and_leaves_the_key() {
    let mut db = Db::new();
    db.ok("RANK.MSET b 4 ann 4 bo 3 cy 2 di 1");
    db.ok("RANK.SET b bo META m");
    db.is("RANK.REM b bo", "1");
    db.idle("RANK.REM b bo", "0");
    db.is("RANK.GET b cy", "2 cy 2");
    db.is("RANK.MREM b 5 ann ann cy di nobody", "3");
    db.is("EXISTS b", "1");
    db.ok("RANK.INCR b bo 1");
    db.is("RANK.TOP b WITHMETA", "1 bo 1 nil");
    db.refuses("RANK.MREM b 2 bo", "member");
    db.refuses("RANK.MREM b 1 bo extra", "extra");
    for command in ["REM none ann", "MREM none 1 ann", "PURGE none ann", "TRIM none 1"] {
        db.idle(format!("RANK.{command}"), "0");
    }
}

#[test]
fn leaving_the_last_open_view_removes_a_member() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY");
    db.ok("RANK.INCR b ann 5 META m");
    db.ok("RANK.SNAPSHOT b kept");
    db.is("RANK.REM b ann VIEW day", "1");
    db.is("RANK.GET b ann WITHMETA", "1 ann 5 m");
    db.is("RANK.MREM b 1 ann VIEW all", "1");
    db.ok("RANK.INCR b ann 1");
    db.is("RANK.GET b ann WITHMETA", "1 ann 1 nil");
    db.refuses("RANK.REM b ann VIEW kept", "frozen");
}

#[test]
fn purge_forgets_everything() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY AUTOSNAP DAY KEEP 3 DEDUP 200000");
    db.ok("RANK.INCR b ann 5 ID e VERSION 9 META m");
    db.ok("RANK.INCR b bo 1");
    db.ok("RANK.SNAPSHOT b kept");
    db.clock("2027-03-11T12:00:00Z");
    db.ok("RANK.HIDE b ann");
    db.is("RANK.PURGE b ann", "1");
    db.idle("RANK.PURGE b ann", "0");
    db.is("RANK.HISTORY b ann", "");
    for view in ["kept", "day:-1", "all:day:-1"] {
        db.is(format!("RANK.TOP b VIEW {view}"), "1 bo 1");
    }
    db.is("RANK.INCR b ann 2 ID e VERSION 1", "applied 1 nil 2");
}

#[test]
fn a_hidden_member_shows_in_no_read() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP club TIES DENSE");
    db.ok("RANK.SET b cheat 9 IN club red");
    db.ok("RANK.SET b ann 5 IN club red");
    db.is("RANK.HIDE b cheat", "1");
    db.idle("RANK.HIDE b cheat", "0");
    for read in ["TOP b", "TOP b IN club red", "NEAR b ann", "AMONG b 2 ann cheat", "SAMPLE b 5"] {
        db.is(format!("RANK.{read}"), "1 ann 5");
    }
    db.is("RANK.GET b cheat", "nil");
    db.is("RANK.COUNT b", "1");
    db.is("RANK.PLACE b 7", "1");
    db.is("RANK.HISTORY b cheat", "");
    db.part_is("RANK.SCAN b 0", "1", "1 ann 5");
    db.part_is("RANK.SCAN b 0 HIDDEN", "1", "nil cheat 9");
}

#[test]
fn unhiding_restores_the_place_among_ties() {
    let mut db = Db::new();
    db.refuses("RANK.HIDE b ann", "key");
    db.ok("RANK.SET b cy 5");
    db.is("RANK.HIDE b bo", "1");
    db.part_is("RANK.SCAN b 0 HIDDEN", "1", "nil bo nil");
    db.is("RANK.INCR b bo 5", "applied nil nil 5");
    db.is("RANK.SET b ann 5", "applied 2 nil 5");
    db.is("RANK.UNHIDE b bo", "1");
    db.idle("RANK.UNHIDE b bo", "0");
    db.is("RANK.TOP b", "1 cy 5; 2 bo 5; 3 ann 5");
}

#[test]
fn hiding_outlasts_removal_expiry_and_reset() {
    let mut db = Db::new();
    db.ok("RANK.MSET b 2 cheat 9 ann 5");
    db.ok("RANK.SNAPSHOT b earlier");
    db.ok("RANK.HIDE b cheat");
    db.is("RANK.SNAPSHOT b season RESET", "1");
    db.is("RANK.INCR b cheat 1", "applied nil nil 1");
    db.is("RANK.REM b cheat", "1");
    db.is("RANK.INCR b cheat 2 EX 60", "applied nil nil 2");
    db.clock("2027-03-10T13:00:00Z");
    db.is("RANK.INCR b cheat 3", "applied nil nil 3");
    db.ok("RANK.UNHIDE b cheat");
    db.is("RANK.TOP b VIEW earlier", "1 cheat 9; 2 ann 5");
    db.is("RANK.TOP b VIEW season", "1 ann 5");
    db.part_is("RANK.SCAN b 0 HIDDEN VIEW season", "1", "nil cheat 9");
}

#[test]
fn trim_keeps_the_best_rows_and_the_hidden() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b TIES SHARED PERIOD DAY GROUP club");
    db.ok("RANK.MINCR b 4 ann 4 bo 3 cy 3 hid 1");
    db.ok("RANK.SET b cy IN club red");
    db.ok("RANK.HIDE b hid");
    db.idle("RANK.TRIM b 3", "0");
    db.is("RANK.TRIM b 2", "1");
    db.is("RANK.TOP b", "1 ann 4; 2 bo 3");
    db.is("RANK.COUNT b IN club red", "0");
    db.is("RANK.TRIM b 0 VIEW day", "3");
    db.ok("RANK.UNHIDE b hid");
    db.is("RANK.HISTORY b hid", "all 3 1; day:2027-03-10 1 1");
    db.refuses("RANK.TRIM b -1", "-1");
    db.refuses("RANK.TRIM b 1 VIEW day:-1", "frozen");
}

#[test]
fn a_member_trimmed_from_a_large_board_starts_afresh() {
    let mut db = Db::new();
    db.client.ok_all((0..20_000).map(|n| format!("RANK.SET b m{n} {n} META old")));
    let replies = db.client.ok_all(["RANK.TRIM b 2", "RANK.INCR b m9000 1", "RANK.COUNT b"]);
    assert_eq!((&replies[0], &replies[2]), (&19_998.into(), &3.into()));
    db.is("RANK.GET b m9000 WITHMETA", "3 m9000 1 nil");
}

#[test]
fn maxlen_evicts_in_each_view() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b MAXLEN 2 PERIOD DAY");
    db.ok("RANK.MINCR b 2 ann 30 bo 20");
    db.is("RANK.INCR b cy 20", "applied nil nil nil");
    db.is("RANK.INCR b cy 25", "applied 2 nil 25");
    db.is("RANK.HISTORY b bo", "");
    db.clock("2027-03-11T12:00:00Z");
    db.is("RANK.INCR b di 1", "applied nil nil nil");
    db.is("RANK.TOP b VIEW day", "1 di 1");
    db.ok("RANK.HIDE b cy");
    db.ok("RANK.INCR b ed 27");
    db.ok("RANK.UNHIDE b cy");
    db.is("RANK.TOP b", "1 ann 30; 2 ed 27");
    db.ok("RANK.ALTER b MAXLEN 1");
    db.is("RANK.TOP b", "1 ann 30");
}

#[test]
fn trims_that_outrun_the_timer_do_not_pile_up() {
    let mut db = Db::new();
    db.ok("RANK.SET b leader 999999 META m");
    // No timer runs inside a script.
    let script = "local sizes = {} for round = 1, 120 do local batch = {} \
        for at = 1, 1000 do batch[2 * at - 1] = round * 1000 + at batch[2 * at] = at end \
        redis.call('RANK.MINCR', 'b', 1000, unpack(batch)) redis.call('RANK.TRIM', 'b', 100) \
        sizes[round] = redis.call('MEMORY', 'USAGE', 'b', 'SAMPLES', 0) end \
        return {math.max(unpack(sizes, 1, 20)), sizes[120]}";
    let sizes = db.ok(format!("EVAL \"{script}\" 0"));
    assert!(sizes[1].as_u64().unwrap() < 2 * sizes[0].as_u64().unwrap(), "{sizes}");
}
