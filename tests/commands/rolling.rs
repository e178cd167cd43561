//! `ROLLING` windows.

use testkit::json;

use crate::support::{Db, notation};

const LAST3: &str = "RANK.TOP b VIEW day:last3";

fn board(definition: &str) -> Db {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {definition}"));
    db
}

/// Moves to noon on a day of March.
fn day(db: &mut Db, day: u32) {
    db.clock(&format!("2027-03-{day:02}T12:00:00Z"));
}

#[track_caller]
fn spans(db: &mut Db, view: &str, from: &str, to: &str) {
    for (end, time) in [("0/from", from), ("0/to", to)] {
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), end, &format!("{time}:00:00.000000Z"));
    }
}

#[test]
fn a_window_sums_its_units_and_a_member_leaves_with_its_last_increment() {
    let mut db = board("ROLLING 3 DAY");
    db.ok("RANK.MINCR b 3 ida 10 gone 1 even 4");
    day(&mut db, 11);
    db.ok("RANK.MINCR b 3 ida 5 zero 0 even -4");
    day(&mut db, 12);
    db.ok("RANK.FEED b SOURCE s 0 1 1 3 INCR ida 2");
    db.is(LAST3, "1 ida 17; 2 gone 1; 3 zero 0; 4 even 0");
    for (date, rows) in [(13, "1 ida 7; 2 zero 0; 3 even -4"), (14, "1 ida 2"), (15, "")] {
        db.ok("DEBUG RELOAD");
        day(&mut db, date);
        db.is(LAST3, rows);
    }
    db.is("RANK.TOP b 2", "1 ida 17; 2 gone 1");
}

#[test]
fn an_increment_of_zero_keeps_a_member_in() {
    let mut db = board("ROLLING 3 DAY");
    db.ok("RANK.MINCR b 2 ida 5 jo 5");
    day(&mut db, 12);
    db.client.ok_all(["RANK.INCR b ida 0", "RANK.INCR b jo 3", "RANK.INCR b jo -3"]);
    day(&mut db, 13);
    db.is(LAST3, "1 ida 0; 2 jo 0");
}

#[test]
fn a_window_is_always_listed_with_the_span_in_force() {
    let mut db = board("ROLLING 24 HOUR ROLLING 2 WEEK ROLLING 3 MONTH ROLLING 2 YEAR");
    db.views_are("b", "all hour:last24 month:last3 week:last2 year:last2");
    spans(&mut db, "hour:last24", "2027-03-09T13", "2027-03-10T13");
    spans(&mut db, "week:last2", "2027-03-01T00", "2027-03-15T00");
    spans(&mut db, "month:last3", "2027-01-01T00", "2027-04-01T00");
    spans(&mut db, "YEAR:last2", "2026-01-01T00", "2028-01-01T00");
    db.ok("RANK.INCR b ida 1");
    db.clock("2027-05-01T00:30:00Z");
    spans(&mut db, "hour:last24", "2027-04-30T01", "2027-05-01T01");
    db.is("RANK.HISTORY b ida", "all 1 1; month:last3 1 1; year:last2 1 1");
    for view in ["hour:last23", "day:last2", "hour:last", "hour", "hour:-1"] {
        db.refuses(format!("RANK.TOP b VIEW {view}"), "view|window|period|rolling");
    }
}

#[test]
fn units_follow_the_board_s_calendar() {
    let mut db = board("ROLLING 2 DAY TZ Europe/Berlin DAYSTART 05:00");
    day(&mut db, 28);
    spans(&mut db, "day:last2", "2027-03-27T04", "2027-03-29T03");
    db.client.ok_all(["RANK.INCR b out 1 AT 2027-03-27T03:59:59Z", "RANK.INCR b in 1 AT 2027-03-27T04:00:00Z"]);
    db.clock("2027-03-29T02:59:00Z");
    db.is("RANK.TOP b VIEW day:last2", "1 in 1");
    db.clock("2027-03-29T03:00:00Z");
    db.is("RANK.TOP b VIEW day:last2", "");
}

#[test]
fn a_late_increment_counts_whatever_late_is_and_an_older_one_is_not_missed() {
    let mut db = board("ROLLING 3 DAY LATE 0");
    db.is("RANK.INCR b ida 1 AT 2027-03-08T00:00:00Z", "applied 1 nil 1");
    db.is("RANK.INCR b ida 10 AT 2027-03-07T23:59:59Z", "applied 1 1 11");
    db.is("RANK.MINCR b 1 ida 100 AT 2027-03-01T00:00:00Z", "1");
    db.is("RANK.INCR b ida 2 VIEW day:last3", "applied 1 1 3");
    db.refuses("RANK.INCR b ida 2 VIEW day:last3 AT 2027-03-07T12:00:00Z", "view|window|day:last3");
    db.is("RANK.TOP b", "1 ida 111");
    day(&mut db, 11);
    db.is(LAST3, "1 ida 2");
}

#[test]
fn an_increment_that_is_slightly_ahead_counts_at_once_and_leaves_with_its_unit() {
    let mut db = board("NOALL ROLLING 2 DAY");
    db.clock("2027-03-10T23:30:00Z");
    db.client.ok_all(["RANK.INCR b ida 1 AT 2027-03-09T12:00:00Z", "RANK.INCR b ida 10"]);
    db.is("RANK.INCR b ida 100 AT 2027-03-11T00:10:00Z", "applied 1 1 111");
    spans(&mut db, "day:last2", "2027-03-09T00", "2027-03-11T00");
    for (date, rows) in [(11, "1 ida 110"), (12, "1 ida 100"), (13, "")] {
        db.ok("DEBUG RELOAD");
        day(&mut db, date);
        db.is("RANK.TOP b", rows);
    }
}

#[test]
fn without_all_the_default_is_the_shortest_period_or_else_the_first_window() {
    let mut db = board("NOALL ROLLING 3 DAY ROLLING 2 HOUR");
    db.is("RANK.INCR b ida 5 AT 2027-03-09T12:00:00Z", "applied 1 nil 5");
    db.is("RANK.INCR b ida 1", "applied 1 1 6");
    db.is("RANK.TOP b", "1 ida 6");
    db.part_is("RANK.INFO b", "members", "1");
    db.refuses("RANK.INCR b ida 1 AT 2027-03-01T12:00:00Z", "view|window");
    db.ok("RANK.ALTER b PERIOD DAY");
    db.is("RANK.INCR b ida 2", "applied 1 nil 2");
    db.is("RANK.TOP b", "1 ida 2");
    db.is("RANK.INCR b ida 1 AT 2027-03-09T12:00:00Z", "applied 1 1 9 missed=[day:2027-03-09]");
}

#[test]
fn sliding_out_is_no_removal_and_changes_no_tie_time() {
    let mut db = board("NOALL ROLLING 2 DAY GROUP city");
    db.client.ok_all(["RANK.INCR b zed 9", "RANK.INCR b away 1 META kept IN city oslo EX 999999"]);
    day(&mut db, 11);
    db.client.ok_all(["RANK.INCR b zed 5", "RANK.INCR b abe 5"]);
    let time = db.ok("RANK.GET b zed WITHTIME")[3].take();
    day(&mut db, 12);
    db.is("RANK.TOP b", "1 zed 5; 2 abe 5");
    assert_eq!(db.ok("RANK.GET b zed WITHTIME")[3], time);
    db.ok("RANK.INCR b away 2 KEEPTTL");
    db.is("RANK.TOP b IN city oslo WITHMETA", "1 away 2 kept");
    assert!(db.ok("RANK.GET b away WITHTTL")[3].as_i64() > Some(0));
}

#[test]
fn ratios_weights_groups_totals_and_hiding_work_as_in_all() {
    let mut db = board("FIELD n WEIGHT 1 FIELD d WEIGHT 0 FIELD r RATIO n d 1 WEIGHT 10 GROUP g TOTALS ROLLING 3 DAY");
    db.client.ok_all(["RANK.INCR b ida 4 4 IN g x", "RANK.INCR b gone 1 1 IN g y", "RANK.INCR b cheat 9 9 IN g x"]);
    day(&mut db, 12);
    db.client.ok_all(["RANK.HIDE b cheat", "RANK.MINCR b 2 ida 1 2 cheat 3 0"]);
    day(&mut db, 13);
    db.is(LAST3, "1 ida [6.0 1 2 0.5]");
    db.is(format!("{LAST3} BY g WITHCOUNT"), "1 x [6.0 1 2 0.5] 1");
    db.client.ok_all(["RANK.UNHIDE b cheat", "RANK.SET b cheat IN g z"]);
    db.is(format!("{LAST3} IN g z"), "1 cheat [3.0 3 0 nil]");
    db.client.ok_all(["RANK.INCR b ida 1 0", "RANK.ALTER b FIELD n WEIGHT 2"]);
    day(&mut db, 14);
    db.is(format!("{LAST3} BY g"), "1 x [14.0 2 2 1.0]; 2 z [6.0 3 0 nil]");
    // A rebuild and a slide that are due together.
    let noon_on_the_15th = "RANK.DEBUG CLOCK 1805112000000";
    db.client.ok_all(["RANK.ALTER b FIELD n WEIGHT 3", noon_on_the_15th]);
    db.is(LAST3, "1 ida [3.0 1 0 nil]");
}

#[test]
fn whatever_removes_a_member_forgets_its_increments() {
    for removal in [
        "REM b ida",
        "REM b ida VIEW day:last3",
        "MREM b 1 ida",
        "PURGE b ida",
        "SET b ida EX 30",
        "SNAPSHOT b s VIEW day:last3 RESET",
    ] {
        let mut db = board("ROLLING 3 DAY");
        db.ok("RANK.INCR b ida 10");
        day(&mut db, 11);
        db.client.ok_all(["RANK.INCR b ida 20".into(), format!("RANK.{removal}")]);
        db.catch_up();
        db.is(LAST3, "");
        day(&mut db, 12);
        db.ok("RANK.INCR b ida 3");
        for date in [13, 14] {
            day(&mut db, date);
            let rows = db.show(LAST3);
            db.compare(removal, &rows, "1 ida 3");
        }
    }
}

#[test]
fn a_removal_from_another_view_leaves_the_window_alone_and_a_cap_reaches_it() {
    let mut db = board("FIELD x CAP 5 ROLLING 3 DAY");
    db.client.ok_all(["RANK.INCR b ida 9 ID a", "RANK.INCR b ida 9 ID a", "RANK.INCR b jo 1"]);
    day(&mut db, 11);
    db.client.ok_all(["RANK.MINCR b 2 ida 2 jo 1", "RANK.TRIM b 1", "RANK.REM b ida VIEW all"]);
    db.is(LAST3, "1 ida 7; 2 jo 2");
    day(&mut db, 13);
    db.is(LAST3, "1 ida 2; 2 jo 1");
}

#[test]
fn a_snapshot_of_a_window_does_not_slide() {
    let mut db = board("ROLLING 3 DAY");
    db.ok("RANK.MINCR b 2 ida 2 jo 1");
    db.is("RANK.SNAPSHOT b s VIEW day:last3", "2");
    db.is("RANK.SNAPSHOT b best VIEW day:last3 TOP 1", "1");
    day(&mut db, 20);
    db.ok("RANK.INCR b jo 1");
    db.is(format!("{LAST3} SINCE s"), "1 jo 1 2");
    db.is("RANK.TOP b VIEW best", "1 ida 2");
    db.is("RANK.TOP b VIEW s SINCE day:last3", "1 ida 2 nil; 2 jo 1 1");
}

#[test]
fn windows_merge_as_shards() {
    let mut db = board("ROLLING 3 DAY");
    db.client.ok_all(["RANK.CREATE c ROLLING 3 DAY", "RANK.INCR b ida 9"]);
    day(&mut db, 12);
    db.client.ok_all(["RANK.INCR b ida 1", "RANK.INCR c jo 2"]);
    day(&mut db, 13);
    db.is("RANK.TOPSHARDS 2 b c 5 VIEW day:last3", "1 jo 2; 2 ida 1");
    db.is("RANK.NEARSHARDS 2 b c ida 0 VIEW day:last3", "2 ida 1");
}

#[test]
fn only_increments_reach_a_window() {
    let mut db = board("FIELD x FIELD y ROLLING 3 DAY");
    db.ok("RANK.INCR b ida 1 1");
    for write in ["SET b ida 5 5", "MSET b 1 ida 5 5", "INCR b ida FIELDS 1 x 1 SET y 5"] {
        for view in ["", "VIEW day:last3"] {
            db.refuses(format!("RANK.{write} {view}"), "window|ROLLING|VIEW");
        }
        db.ok(format!("RANK.{write} VIEW all"));
    }
    for option in ["ALLVIEWS", "BEST"] {
        db.refuses(format!("RANK.SET b ida 9 9 {option}"), "window|ROLLING|VIEW");
    }
    db.client.ok_all(["RANK.SET b ida META one", "RANK.SET b ida META two VIEW day:last3"]);
    db.is(format!("{LAST3} WITHMETA"), "1 ida [1 1] two");
    db.refuses("RANK.TRIM b 0 VIEW day:last3", "window|ROLLING");
    db.refuses("RANK.DROP b day:last3", "open|window");
}

#[test]
fn a_unit_s_sum_is_limited_so_that_no_slide_overflows() {
    const LIMIT: i64 = 1 << 61;
    let mut db = board("NOALL ROLLING 2 DAY");
    db.ok(format!("RANK.MINCR b 2 high {} low {}", LIMIT - 1, 1 - LIMIT));
    db.refuses("RANK.INCR b high 2", "limit|overflow");
    db.refuses("RANK.MINCR b 2 fine 1 low -2", "limit|overflow");
    db.refuses(format!("RANK.MINCR b 2 new {} new 2", LIMIT - 1), "limit|overflow");
    day(&mut db, 11);
    db.is("RANK.INCR b high 2", &format!("applied 1 1 {}", LIMIT + 1));
}

#[test]
fn a_slide_stops_a_ratio_at_the_end_of_its_range() {
    let mut db = board("FIELD n FIELD d FIELD r RATIO n d 9 NOALL ROLLING 2 DAY");
    db.ok("RANK.INCR b ida 0 9");
    day(&mut db, 11);
    db.ok("RANK.INCR b ida 10000000000 1");
    day(&mut db, 12);
    db.ok("DEBUG RELOAD");
    db.is("RANK.TOP b", "1 ida [10000000000 1 9223372036.854775806]");
}

#[test]
fn a_wrong_leap_of_the_clock_empties_a_window_for_good() {
    let mut db = board("ROLLING 3 DAY");
    db.ok("RANK.INCR b ida 5");
    db.clock("2031-03-10T12:00:00Z");
    db.clock("2027-03-10T13:00:00Z");
    db.is(LAST3, "");
    db.is("RANK.INCR b ida 1", "applied 1 1 6");
    db.is(LAST3, "1 ida 1");
    spans(&mut db, "day:last3", "2027-03-08T00", "2027-03-11T00");
}

#[test]
fn alter_adds_an_empty_window_and_off_drops_one() {
    let mut db = board("");
    db.client.ok_all(["RANK.INCR b ida 5", "RANK.ALTER b ROLLING 3 DAY"]);
    db.part_is("RANK.INFO b", "rebuilding", "0");
    db.is(LAST3, "");
    db.ok("RANK.INCR b ida 1");
    db.idle("RANK.ALTER b ROLLING 3 DAY", "OK");
    db.idle("RANK.ALTER b ROLLING 4 DAY OFF", "OK");
    db.is(LAST3, "1 ida 1");
    db.ok("RANK.ALTER b ROLLING 3 DAY OFF");
    db.views_are("b", "all");
    db.is("RANK.SET b ida 2", "applied 1 1 2");
    db.ok("RANK.ALTER b ROLLING 3 DAY");
    db.is(LAST3, "");

    db.client.ok_all(["RANK.CREATE only NOALL ROLLING 2 DAY", "RANK.INCR only ida 1 META kept"]);
    db.refuses("RANK.ALTER only ROLLING 2 DAY OFF", "view");
    db.ok("RANK.ALTER only ROLLING 2 DAY OFF ROLLING 5 DAY");
    db.ok("RANK.INCR only ida 3");
    db.is("RANK.TOP only WITHMETA", "1 ida 3 kept");
}

#[test]
fn a_definition_is_checked_and_told_back() {
    let mut db = board("ROLLING 400 DAY rolling 2 hour ROLLING 7 DAY ROLLING 2 YEAR");
    let info = db.ok("RANK.INFO b");
    let windows = [(400, "day"), (2, "hour"), (7, "day"), (2, "year")].map(|(n, unit)| json!({"n": n, "unit": unit}));
    assert_eq!(info["rolling"], json!(windows));
    db.ok(format!("RANK.CREATE twin {}", notation(&info["create"])));
    assert_eq!(db.ok("RANK.INFO twin")["rolling"], info["rolling"]);
    db.idle("RANK.CREATE b ROLLING 9 WEEK IFNOTEXISTS", "OK");
    db.refuses("RANK.ALTER b ROLLING 9 WEEK", "4|four");
    db.refuses("RANK.ALTER b MAXLEN 9", "MAXLEN");
    for (definition, cause) in [
        ("ROLLING", "ROLLING"),
        ("ROLLING 7", "ROLLING|unit"),
        ("ROLLING 1 DAY", "ROLLING"),
        ("ROLLING 401 DAY", "400"),
        ("ROLLING DAY 7", "ROLLING"),
        ("ROLLING 7 MINUTE", "MINUTE"),
        ("ROLLING 7 DAY ROLLING 7 DAY", "twice"),
        ("ROLLING 7 DAY OFF", "OFF"),
        ("ROLLING 2 DAY ROLLING 3 DAY ROLLING 4 DAY ROLLING 5 DAY ROLLING 6 DAY", "4|four"),
    ] {
        db.refuses(format!("RANK.CREATE other {definition}"), cause);
    }
    for (option, cause) in [("FIELD x FLOAT", "FLOAT"), ("FIELD x HALFLIFE 60", "HALFLIFE"), ("MAXLEN 9", "MAXLEN")] {
        db.refuses(format!("RANK.CREATE other {option} ROLLING 7 DAY"), cause);
        db.ok(format!("RANK.CREATE other {option}"));
        db.refuses("RANK.ALTER other ROLLING 7 DAY", cause);
        db.ok("DEL other");
    }
}
