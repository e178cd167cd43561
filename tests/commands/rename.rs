//! `RANK.RENAME`.

use crate::amend::{THREE, day_after};
use crate::support::{Db, repeat};

#[test]
fn every_row_moves_with_its_tie_time_and_details() {
    let first = [
        "INCR b zed 20 META then IN city oslo VERSION 2",
        "INCR b bo 20 IN city oslo",
        "INCR b kim 5",
        "SNAPSHOT b s",
        "SNAPSHOT b podium TOP 2",
    ];
    let mut db = day_after("GROUP city TOTALS TIES DENSE PERIOD DAY AUTOSNAP DAY KEEP 2 ROLLING 2 DAY", &first);
    db.ok("RANK.INCR b zed 1 META now IN city rome VERSION 3");
    let reads = ["all", "day", "day:-1", "all:day:-1", "day:last2", "s", "podium"]
        .map(|view| format!("RANK.TOP b VIEW {view} WITHTIME WITHMETA WITHVERSION WITHGROUPS WITHPERCENT"));
    let before = reads.each_ref().map(|read| db.show(read));
    db.is("RANK.RENAME b zed zoe", "1");
    for (read, before) in reads.iter().zip(before) {
        db.is(read, &before.replace("zed", "zoe"));
    }
    db.is("RANK.TOP b VIEW s BY city", "1 oslo 40");
    db.is("RANK.HISTORY b zed WITHHIDDEN", "");
    db.idle("RANK.RENAME b zed zoe", "0");
    db.ok("RANK.INCR b zed 1");
    db.is("RANK.GET b zed WITHMETA WITHGROUPS", "4 zed 1 nil []");
}

#[test]
fn a_board_that_breaks_ties_by_name_orders_the_new_name() {
    let mut db = day_after("TIEBREAK MEMBER PERIOD DAY", &["MINCR b 3 a 1 m 1 z 1"]);
    db.is(r#"RANK.RENAME b z """#, "1");
    db.is("RANK.RENAME b a zz", "1");
    for view in ["all", "day:-1"] {
        db.is(format!("RANK.TOP b VIEW {view}"), "1  1; 2 m 1; 3 zz 1");
    }
}

#[test]
fn without_a_row_nothing_happens_and_a_row_anywhere_is_in_the_way() {
    let mut db = day_after("PERIOD DAY", &[THREE, "INCR b cheat 1", "HIDE b cheat"]);
    db.client.ok_all(["RANK.MREM b 2 jo cheat", "RANK.HIDE b unborn", "ZADD z 1 ida"]);
    for words in ["b nobody ida", "b nobody ida SUM", "b unborn new", "missing ida jo"] {
        db.idle(format!("RANK.RENAME {words}"), "0");
    }
    for taken in ["kim", "jo", "cheat"] {
        db.refuses(format!("RANK.RENAME b ida {taken}"), "SUM or BEST");
    }
    for words in ["b ida ida", "b ida ida SUM", "b nobody nobody", "missing a a"] {
        db.refuses(format!("RANK.RENAME {words}"), "same|equal|differ|itself");
    }
    db.refuses("RANK.RENAME b ida kim SUM BEST", "BEST|arguments");
    db.refuses(format!("RANK.RENAME b ida {}", "x".repeat(4097)), "4096|4 KiB");
    db.wrong_type("RANK.RENAME z ida jo", "sorted set");
    // History alone is enough to rename, and makes no member.
    db.is("RANK.RENAME b jo joe", "1");
    db.is("RANK.HISTORY b joe", "day:2027-03-10 2 20");
    db.idle("RANK.SET b joe META m", "skipped nil nil nil");
}

/// `old` and `new` both have a row in `both`, and one each in a snapshot of their own.
fn two_accounts(definition: &str) -> Db {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b FIELD laps FIELD time ASC {definition}"));
    db.client.ok_all([
        "RANK.INCR b old 1 10 AT 2027-03-10T01:00:00Z",
        "RANK.SNAPSHOT b olds RESET",
        "RANK.INCR b new 2 20 AT 2027-03-10T02:00:00Z",
        "RANK.SNAPSHOT b news RESET",
        "RANK.INCR b old 5 30 AT 2027-03-10T04:00:00Z",
        "RANK.INCR b new 5 40 AT 2027-03-10T03:00:00Z",
        "RANK.SNAPSHOT b both",
        "RANK.INCR b new 1 0 AT 2027-03-10T05:00:00Z",
    ]);
    db
}

#[track_caller]
fn assert_hours(db: &mut Db, hours: [(&str, u8); 4]) {
    for (view, hour) in hours {
        db.part_is(format!("RANK.GET b new VIEW {view} WITHTIME"), "3", &format!("2027-03-10T0{hour}:00:00.000000Z"));
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "1");
    }
}

#[test]
fn sum_adds_the_fields_and_takes_the_later_time() {
    let mut db = two_accounts("");
    db.is("RANK.RENAME b old new sum", "1");
    db.is("RANK.HISTORY b new", "all 1 [11 70]; both 1 [10 70]; news 1 [2 20]; olds 1 [1 10]");
    assert_hours(&mut db, [("all", 5), ("both", 4), ("news", 2), ("olds", 1)]);
}

#[test]
fn best_keeps_the_better_row_in_each_view() {
    let mut db = two_accounts("");
    db.is("RANK.RENAME b old new BEST", "1");
    db.is("RANK.HISTORY b new", "all 1 [6 40]; both 1 [5 30]; news 1 [2 20]; olds 1 [1 10]");
    assert_hours(&mut db, [("all", 5), ("both", 4), ("news", 2), ("olds", 1)]);
}

#[test]
fn best_of_equal_scores_is_the_one_that_ranks_first() {
    let mut db = Db::new();
    for key in ["FIRST", "LAST"] {
        db.ok(format!("RANK.CREATE {key} TIEBREAK {key}"));
        db.ok(format!("RANK.MSET {key} 3 old 5 rival 5 new 5"));
        db.ok(format!("RANK.RENAME {key} old new BEST"));
        db.is(format!("RANK.TOP {key}"), "1 new 5; 2 rival 5");
    }
}

#[test]
fn new_keeps_its_details_and_takes_those_that_it_lacks() {
    for how in ["SUM", "BEST"] {
        let mut db = Db::new();
        db.client.ok_all([
            "RANK.CREATE b GROUP city GROUP team",
            "RANK.INCR b old 9 META Guest VERSION 8 IN city oslo IN team red",
            "RANK.SNAPSHOT b alone",
            "RANK.INCR b new 0 IN city rome",
            "RANK.SNAPSHOT b bare",
            "RANK.SET b new META Own VERSION 3 IN team blue",
        ]);
        db.is(format!("RANK.RENAME b old new {how}"), "1");
        let row = |view: &str| format!("RANK.TOP b VIEW {view} WITHMETA WITHVERSION WITHGROUPS");
        db.is(row("all"), "1 new 9 Own 3 [[city rome 1] [team blue 1]]");
        db.is(row("bare"), "1 new 9 Guest 8 [[city rome 1] [team red 1]]");
        db.is(row("alone"), "1 new 9 Guest 8 [[city oslo 1] [team red 1]]");
    }
}

#[test]
fn details_move_even_when_no_open_view_has_a_row() {
    let mut db = Db::new();
    db.client.ok_all(["RANK.CREATE b GROUP city", "RANK.INCR b old 1 META Guest IN city oslo"]);
    db.client.ok_all(["RANK.SNAPSHOT b s RESET", "RANK.RENAME b old new", "RANK.MINCR b 2 new 2 old 1"]);
    db.is("RANK.TOP b WITHMETA WITHGROUPS", "1 new 2 Guest [[city oslo 1]]; 2 old 1 nil []");
}

#[test]
fn a_member_that_exists_keeps_its_deadline_or_its_lack_of_one() {
    let mut db = Db::new();
    for (member, deadline) in [("a", "EX 600"), ("b", "EX 600"), ("c", ""), ("lasting", ""), ("later", "EX 7200")] {
        db.ok(format!("RANK.INCR b {member} 1 {deadline}"));
    }
    db.client.ok_all(["RANK.RENAME b a fresh", "RANK.RENAME b b lasting SUM", "RANK.RENAME b c later SUM"]);
    db.client.ok_all(["RANK.INCR b a 9", "RANK.INCR b b 8"]);
    db.clock("2027-03-10T13:00:00Z");
    db.is("RANK.TOP b", "1 a 9; 2 b 8; 3 lasting 2; 4 later 2");
    db.clock("2027-03-10T15:00:00Z");
    db.is("RANK.TOP b", "1 a 9; 2 b 8; 3 lasting 2");
}

#[test]
fn a_member_that_is_past_its_deadline_is_absent() {
    let mut db = Db::new();
    db.ok("RANK.INCR b ida 1");
    db.at_once(&[
        ("RANK.INCR b gone 5 PX 1", "applied 1 nil 5"),
        ("RANK.INCR b late 4 PX 1", "applied 2 nil 4"),
        ("DEBUG SLEEP 0.01", "OK"),
        ("RANK.RENAME b gone new", "0"),
        ("RANK.RENAME b ida late", "1"),
        ("RANK.GET b late WITHTTL | 3", "-1"),
    ]);
    db.catch_up();
    db.is("RANK.TOP b", "1 late 1");
}

#[test]
fn it_is_hidden_wherever_either_was_and_a_ban_stays_on_the_old_name() {
    let mut db = Db::new();
    db.ok("RANK.MSET b 2 old 1 new 2");
    db.client.ok_all(["neither", "news", "olds"].map(|name| format!("RANK.SNAPSHOT b {name}")));
    db.client.ok_all(["RANK.HIDE b old VIEW olds", "RANK.HIDE b new VIEW news", "RANK.HIDE b old"]);
    db.is("RANK.RENAME b old new SUM", "1");
    db.is("RANK.HISTORY b new WITHHIDDEN", "all nil 3; neither 1 3; news nil 3; olds nil 3");
    for (view, total) in [("neither", "1"), ("news", "0"), ("olds", "0")] {
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", total);
    }
    db.is("RANK.INCR b old 1", "applied nil nil 1");

    // A name that was banned in advance hides the live rows that it gets, and no frozen one.
    db.client.ok_all(["RANK.SET c guest 5", "RANK.SNAPSHOT c s", "RANK.HIDE c banned", "RANK.RENAME c guest banned"]);
    db.is("RANK.HISTORY c banned WITHHIDDEN", "all nil 5; s 1 5");
    db.is("RANK.INCR c guest 1", "applied 1 nil 1");
}

#[test]
fn ids_allowances_and_the_old_version_stay_with_the_old_name() {
    let mut db = Db::new();
    db.client.ok_all(["RANK.CREATE b FIELD points CAP 10", "RANK.INCR b old 10 ID e1 VERSION 5", "RANK.INCR b own 6"]);
    db.ok("RANK.RENAME b old new");
    db.idle("RANK.INCR b old 1 ID e1", "duplicate nil nil nil");
    db.idle("RANK.INCR b old 1 VERSION 5", "stale nil nil nil");
    db.idle("RANK.INCR b old 1 NOPARTIAL", "rejected nil nil nil");
    db.idle("RANK.INCR b new 1 VERSION 5", "stale 1 1 10");
    db.is("RANK.INCR b new 10 ID e1", "applied 1 1 20");
    db.ok("RANK.RENAME b new own SUM");
    db.is("RANK.INCR b own 10", "capped 1 1 30 added=4");
    db.clock("2027-03-10T13:00:00Z");
    db.part_is("RANK.INCR b old 0 VERSION 5", "status", "applied");
}

#[test]
fn an_overflow_in_any_view_changes_none() {
    let mut db = Db::new();
    db.client.ok_all(["RANK.MSET b 2 old 1 new 2", "RANK.SNAPSHOT b a", "RANK.SNAPSHOT b m", "RANK.SNAPSHOT b z"]);
    for view in ["all", "m"] {
        db.ok(format!("RANK.SET b new 9223372036854775807 VIEW {view} AMEND"));
        db.refuses("RANK.RENAME b old new SUM", "overflow");
        db.ok(format!("RANK.SET b new 2 VIEW {view} AMEND"));
    }
    db.client
        .ok_all(["RANK.CREATE t FIELD x WEIGHT 2", "RANK.MSET t 2 old 3000000000000000000 new 3000000000000000000"]);
    db.refuses("RANK.RENAME t old new SUM", "total|overflow");
    // A window of two units takes a quarter of the range in each.
    db.client.ok_all(["RANK.CREATE w ROLLING 2 DAY", "RANK.MINCR w 2 old 2000000000000000000 new 2000000000000000000"]);
    db.refuses("RANK.RENAME w old new SUM", "window|overflow|last2");
    db.refuses("RANK.RENAME w old new BEST", "window|overflow|last2");
}

#[test]
fn a_window_always_adds_and_each_amount_leaves_with_its_own_unit() {
    for (how, all) in [("SUM", 1111), ("BEST", 1010)] {
        let mut db = Db::new();
        db.client.ok_all([
            "RANK.CREATE b ROLLING 3 DAY",
            "RANK.INCR b old 1 AT 2027-03-08T12:00:00Z",
            "RANK.INCR b new 10 AT 2027-03-09T12:00:00Z",
            "RANK.MINCR b 2 old 100 new 1000",
        ]);
        db.ok(format!("RANK.RENAME b old new {how}"));
        db.is("RANK.HISTORY b new", &format!("all 1 {all}; day:last3 1 1111"));
        db.ok("RANK.INCR b old 5");
        for (day, rows) in [(11, "1 new 1110; 2 old 5"), (12, "1 new 1100; 2 old 5"), (13, "")] {
            db.clock(&format!("2027-03-{day}T12:00:00Z"));
            db.is("RANK.TOP b VIEW day:last3", rows);
        }
    }
}

#[test]
fn ratios_totals_and_each_views_formula_apply_to_the_joined_row() {
    let fields = "FIELD wins WEIGHT 1 FIELD games WEIGHT 0 FIELD rate RATIO wins games 1 WEIGHT 0";
    let first = ["INCR b old 3 4 IN team red", "INCR b new 1 1 IN team blue", "INCR b jo 2 2 IN team red"];
    let mut db = day_after(&format!("{fields} GROUP team TOTALS PERIOD DAY"), &first);
    db.ok("RANK.ALTER b FIELD wins WEIGHT -1");
    db.catch_up();
    db.client.ok_all(["COPY b best", "RANK.RENAME b old new SUM", "RANK.RENAME best old new BEST"]);
    db.is("RANK.HISTORY b new", "all 2 [-4.0 4 5 0.8]; day:2027-03-10 1 [4.0 4 5 0.8]");
    db.is("RANK.TOP b VIEW day:-1 BY team WITHCOUNT", "1 blue [4.0 4 5 0.8] 1; 2 red [2.0 2 2 1.0] 1");
    db.is("RANK.TOP b BY team WITHCOUNT", "1 red [-2.0 2 2 1.0] 1; 2 blue [-4.0 4 5 0.8] 1");
    db.is("RANK.HISTORY best new", "all 1 [-1.0 1 1 1.0]; day:2027-03-10 1 [3.0 3 4 0.8]");
}

#[test]
fn a_rename_during_a_rebuild_is_in_its_result() {
    let mut db = Db::new();
    db.client.ok_all(["RANK.CREATE b FIELD x WEIGHT 1", "RANK.MSET b 3 old 1 new 2 jo 9"]);
    db.at_once(&[("RANK.ALTER b FIELD x WEIGHT 2", "OK"), ("RANK.RENAME b old new SUM", "1")]);
    db.catch_up();
    db.is("RANK.TOP b", "1 jo [18 9]; 2 new [6 3]");
}

#[test]
fn fading_and_float_values_add() {
    let first = ["INCR b old 100 AT 2027-03-10T00:00:00Z", "INCR b new 100 AT 2027-03-10T12:00:00Z"];
    let mut db = day_after("FIELD heat HALFLIFE 43200 PERIOD DAY", &first);
    db.ok("RANK.RENAME b old new SUM");
    db.is("RANK.TOP b VIEW day:-1", "1 new 75");
    db.client.ok_all([
        "RANK.SNAPSHOT b now",
        "RANK.CREATE f FIELD x FLOAT",
        "RANK.MSET f 4 a 0.5 b 0.25 c 1e308 d 1e308",
    ]);
    db.is("RANK.COUNT b 37 37.5", "1");
    db.ok("RANK.RENAME f a b SUM");
    db.is("RANK.GET f b", "3 b 0.75");
    db.refuses("RANK.RENAME f c d SUM", "overflow|finite");
}

#[test]
fn a_cut_view_counts_the_joined_rows_as_one() {
    let mut db = day_after("PERIOD DAY TOP 2", &[THREE]);
    db.ok("RANK.RENAME b jo ida SUM");
    db.is("RANK.TOP b VIEW day:-1", "1 ida 50");
    db.part_is("RANK.VIEWS b VIEW day:-1", "0/total", "2");
    // The row that was cut off is not there to be added.
    db.ok("RANK.RENAME b ida kim SUM");
    db.is("RANK.HISTORY b kim", "all 1 60; day:2027-03-10 1 50");
}

#[test]
fn a_change_that_depends_on_who_moves_up_into_a_top_waits_until_that_is_known() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b MEMBERTTL 1");
    db.client.ok_all(["ida 30", "jo 20", "kim 10", "lu 5"].map(|row| format!("RANK.SET b {row} PERSIST")));
    // These fill the top, and are too many to leave it within the transaction.
    db.at_once(&[
        (&format!("RANK.MSET b 300 {}", repeat(300, |at| format!("m{at} 99"))), "300"),
        ("DEBUG SLEEP 1.1", "OK"),
        ("RANK.SNAPSHOT b s TOP 3", "3"),
        ("RANK.HIDE b ida VIEW s", "ERR try again"),
        ("RANK.RENAME b ida jo SUM", "1"),
        ("RANK.RENAME b jo max", "ERR try again"),
        ("RANK.SET b jo 1 VIEW s AMEND", "ERR try again"),
        ("RANK.RENAME b kim erased", "1"),
        ("RANK.REM b erased", "1"),
        ("RANK.PURGE b erased", "1"),
    ]);
    db.catch_up();
    db.is("RANK.RENAME b jo max", "1");
    db.is("RANK.TOP b VIEW s", "1 max 50");
}
