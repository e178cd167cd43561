//! Changing the weights of a live board.

use testkit::json;

use crate::support::{Db, notation};

const FIELDS: &str = "FIELD trips WEIGHT 1 FIELD stars WEIGHT 1";
const CHANGE: &str = "RANK.ALTER b FIELD stars WEIGHT 2.5";
const OLD: &str = "1 busy [11 10 1]; 2 kind [9 4 5]";
const NEW: &str = "1 kind [16.5 4 5]; 2 busy [12.5 10 1]";

fn riders(options: &str) -> Db {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {FIELDS} {options}"));
    db.ok("RANK.MINCR b 2 busy 10 1 kind 4 5");
    db
}

fn position(db: &mut Db, line: &str) -> String {
    notation(&db.ok(format!("RANK.GET {line} WITHPOSITION"))[3])
}

#[test]
fn everything_answers_by_the_old_formula_until_all_current_views_change() {
    let mut db = riders("PERIOD DAY PERIOD WEEK GROUP city");
    db.ok("RANK.SET b kind IN city oslo");
    let create = notation(&db.ok("RANK.INFO b")["create"]);
    db.at_once(&[
        ("RANK.INFO b | rebuilding", "0"),
        (CHANGE, "OK"),
        ("RANK.INFO b | rebuilding", "1"),
        ("RANK.INFO b | fields/1/weight", "1"),
        ("RANK.INFO b | create", &create),
        ("RANK.TOP b", OLD),
        ("RANK.TOP b VIEW day", OLD),
        ("RANK.PLACE b 0 8", "3"),
        ("RANK.SNAPSHOT b meanwhile", "2"),
    ]);
    db.catch_up();
    for view in ["all", "day", "week"] {
        db.is(format!("RANK.TOP b VIEW {view}"), NEW);
        db.is(format!("RANK.TOP b VIEW {view} IN city oslo"), "1 kind [16.5 4 5]");
    }
    db.is("RANK.TOP b VIEW meanwhile", OLD);
    db.is("RANK.PLACE b 0 8", "1");
    db.is("RANK.COUNT b 12.5 12.5", "1");
    db.part_is("RANK.INFO b", "rebuilding", "0");
    db.part_is("RANK.INFO b", "fields/0/weight", "1");
    db.part_is("RANK.INFO b", "fields/1/weight", "2.5");
    db.part_is("RANK.INFO b", "create", &create.replace("stars INT DESC WEIGHT 1", "stars INT DESC WEIGHT 2.5"));
}

#[test]
fn a_rebuild_does_not_wait_for_a_clock_that_stepped_back() {
    let mut db = riders("");
    db.clock("2031-05-05T12:00:00Z");
    let earlier: jiff::Timestamp = "2031-05-05T11:00:00Z".parse().unwrap();
    db.at_once(&[
        (CHANGE, "OK"),
        (&format!("RANK.DEBUG CLOCK {}", earlier.as_millisecond()), "OK"),
        ("RANK.INFO b | rebuilding", "0"),
        ("RANK.TOP b", NEW),
    ]);
}

#[test]
fn what_is_written_meanwhile_reaches_the_new_views() {
    let mut db = riders("GROUP city");
    db.client.ok_all(["RANK.MINCR b 3 gone 1 1 cheat 50 50 cleared 0 4", "RANK.HIDE b cleared"]);
    db.at_once(&[
        (CHANGE, "OK"),
        ("RANK.REM b gone", "1"),
        ("RANK.HIDE b cheat", "1"),
        ("RANK.UNHIDE b cleared", "1"),
        ("RANK.INCR b new 0 8 IN city oslo", "applied 3 nil [8 0 8]"),
        ("RANK.SET b busy 20 1 IN city oslo", "applied 1 1 [21 20 1]"),
    ]);
    db.catch_up();
    db.is("RANK.TOP b", "1 busy [22.5 20 1]; 2 new [20.0 0 8]; 3 kind [16.5 4 5]; 4 cleared [10.0 0 4]");
    db.is("RANK.COUNT b IN city oslo", "2");
    db.ok("RANK.UNHIDE b cheat");
    db.is("RANK.GET b cheat", "1 cheat [175.0 50 50]");
}

#[test]
fn a_trim_or_a_reset_meanwhile_goes_by_the_old_order() {
    for (line, reply, left) in [
        ("RANK.TRIM b 1", "1", "1 busy [12.5 10 1]"),
        ("RANK.ALTER b MAXLEN 1", "OK", "1 busy [12.5 10 1]"),
        ("RANK.SNAPSHOT b s RESET", "2", ""),
    ] {
        let mut db = riders("");
        db.at_once(&[(CHANGE, "OK"), (line, reply)]);
        db.catch_up();
        db.is("RANK.TOP b", left);
    }
}

#[test]
fn tie_times_stay_and_a_ratio_can_be_weighted_anew() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD n WEIGHT 1 FIELD d WEIGHT 0 FIELD r RATIO n d 1 WEIGHT 0 TIES DENSE");
    db.client.ok_all(["RANK.INCR b zed 1 2", "RANK.INCR b abe 1 2", "RANK.INCR b none 9 0"]);
    let time = db.ok("RANK.GET b zed WITHTIME")[3].take();
    db.ok("RANK.ALTER b FIELD n WEIGHT -1 FIELD r WEIGHT 10");
    db.catch_up();
    db.is("RANK.TOP b", "1 zed [4.0 1 2 0.5]; 1 abe [4.0 1 2 0.5]; 2 none [-9.0 9 0 nil]");
    assert_eq!(db.ok("RANK.GET b zed WITHTIME")[3], time);
}

#[test]
fn the_past_keeps_its_formula_unless_it_was_empty() {
    let mut db = riders("PERIOD DAY AUTOSNAP DAY KEEP 30 LATE 259200");
    db.ok("RANK.SNAPSHOT b paid");
    db.clock("2027-03-12T12:00:00Z");
    db.ok(CHANGE);
    db.catch_up();
    db.is("RANK.TOP b SINCE paid", "1 kind [16.5 4 5] 2; 2 busy [12.5 10 1] 1");
    db.ok("RANK.SNAPSHOT b copied VIEW day:2027-03-10");
    db.client.ok_all(["RANK.INCR b late 0 2 AT 2027-03-10T13:00:00Z", "RANK.INCR b late 0 2 AT 2027-03-11T13:00:00Z"]);
    for step in ["PING", "DEBUG RELOAD"] {
        db.ok(step);
        for view in ["paid", "copied", "all:day:2027-03-10"] {
            db.is(format!("RANK.TOP b VIEW {view}"), OLD);
        }
        db.is("RANK.GET b late", "3 late [10.0 0 4]");
        db.is("RANK.HISTORY b late MATCH day:*", "day:2027-03-10 3 [2 0 2]; day:2027-03-11 1 [5.0 0 2]");
        db.is("RANK.BYSCORE b 9 10 VIEW paid", "2 kind [9 4 5]");
        db.is("RANK.PLACE b 0 8 VIEW paid", "3");
        db.clock("2027-03-20T12:00:00Z");
    }
    db.is("RANK.INCR b kind 0 2 VIEW day", "applied 1 nil [5.0 0 2]");
}

#[test]
fn one_change_at_a_time_and_other_settings_at_once() {
    let mut db = riders("");
    db.at_once(&[
        ("RANK.ALTER b FIELD stars WEIGHT 1", "OK"),
        ("RANK.INFO b | rebuilding", "0"),
        ("RANK.ALTER b FIELD stars WEIGHT 2.5 CAP 7 LATE 5", "OK"),
        ("RANK.INFO b | late", "5"),
        ("RANK.INFO b | fields/1/cap", "7"),
        ("RANK.ALTER b LATE 6 FIELD trips WEIGHT 3", "ERR rebuil"),
        (CHANGE, "ERR rebuil"),
        ("RANK.INFO b | late", "5"),
        ("RANK.ALTER b DEDUP 9", "OK"),
    ]);
    db.catch_up();
    db.is("RANK.TOP b", NEW);
    db.part_is("RANK.INFO b", "dedup", "9");
    db.idle(CHANGE, "OK");
    db.ok("RANK.ALTER b FIELD stars WEIGHT 1");
    db.catch_up();
    db.is("RANK.TOP b", OLD);
}

#[test]
fn bad_weights_are_refused_whole() {
    let mut db = riders("");
    for (change, cause) in [
        ("FIELD stars WEIGHT", "WEIGHT"),
        ("FIELD stars WEIGHT heavy", "WEIGHT"),
        ("FIELD stars WEIGHT 0.0000000001", "WEIGHT"),
        ("FIELD stars WEIGHT 2 WEIGHT 3", "twice"),
        ("FIELD stars WEIGHT 2 FIELD nope WEIGHT 3", "nope"),
        ("FIELD stars WEIGHT 2 TIES DENSE", "TIES"),
    ] {
        db.refuses(format!("RANK.ALTER b LATE 1 {change}"), cause);
    }
    db.ok("RANK.CREATE plain FIELD x");
    db.refuses("RANK.ALTER plain FIELD x WEIGHT 2", "weight");
}

#[test]
fn weights_are_judged_by_the_largest_magnitude_that_each_field_has_held() {
    let mut db = riders("");
    db.ok("RANK.MSET b 2 high 4000000000000000000 0 low 0 -1000000000000000000");
    db.ok("RANK.MREM b 2 high low");
    for weights in ["trips WEIGHT 3", "trips WEIGHT -3", "trips WEIGHT 0.5", "trips WEIGHT 2 FIELD stars WEIGHT 2"] {
        db.refuses(format!("RANK.ALTER b FIELD {weights}"), "overflow");
    }
    db.ok("RANK.ALTER b FIELD trips WEIGHT 2");
    db.catch_up();
    db.is("RANK.GET b busy", "1 busy [21 10 1]");
    db.refuses("RANK.SET b high 5000000000000000000 0", "total");
}

#[test]
fn a_total_that_outgrows_the_new_weights_meanwhile_stops_at_the_end_of_its_range() {
    let mut db = riders("");
    let huge = "4000000000000000000";
    db.at_once(&[("RANK.ALTER b FIELD trips WEIGHT 3", "OK"), (&format!("RANK.MSET b 1 high {huge} 0"), "1")]);
    db.catch_up();
    db.ok("DEBUG RELOAD");
    db.is("RANK.GET b high", &format!("1 high [{} {huge} 0]", i64::MAX));
    db.refuses("RANK.MINCR b 2 busy 0 0 high 0 0", "overflow");
    db.is("RANK.REM b high", "1");
}

#[test]
fn earlier_positions_are_void_where_the_formula_changed() {
    let mut db = riders("");
    db.client.ok_all(["RANK.SNAPSHOT b paid", "COPY b twin"]);
    db.client.ok_all(["RANK.CREATE born FIELD trips WEIGHT 1 FIELD stars WEIGHT 2.5", "RANK.INCR born kind 4 5"]);
    let (old, foreign) = (position(&mut db, "b busy"), position(&mut db, "born kind"));
    db.client.ok_all([CHANGE, "RANK.ALTER twin FIELD stars WEIGHT 2.5"]);
    db.catch_up();
    for void in [&old, &foreign] {
        for read in ["TOP b AFTER", "TOP b BEFORE", "PLACE b POSITION"] {
            db.refuses(format!("RANK.{read} {void}"), "position");
        }
    }
    db.is(format!("RANK.TOP b AFTER {old} VIEW paid"), "2 kind [9 4 5]");
    let new = position(&mut db, "b kind");
    let (_, mark) = new.rsplit_once('.').expect("a mark");
    assert!(mark.len() == 4 && mark.bytes().all(|byte| byte.is_ascii_hexdigit()), "{new}");
    db.refuses(format!("RANK.TOP b AFTER {new} VIEW paid"), "position");
    db.ok("DEBUG RELOAD");
    for key in ["b", "twin"] {
        db.is(format!("RANK.TOP {key} AFTER {new}"), "2 busy [12.5 10 1]");
    }
}

#[test]
fn shards_merge_only_where_the_weights_of_the_view_agree() {
    let mut db = riders("");
    db.ok(format!("RANK.CREATE c {FIELDS}"));
    db.client.ok_all(["RANK.INCR c mid 8 2", "RANK.SNAPSHOT b s", "RANK.SNAPSHOT c s"]);
    db.at_once(&[(CHANGE, "OK"), ("RANK.NEARSHARDS 2 b c mid 0", "2 mid [10 8 2]")]);
    db.catch_up();
    db.refuses("RANK.TOPSHARDS 2 b c 5", "weight|fields");
    db.refuses("RANK.NEARSHARDS 2 c b mid", "weight|fields");
    db.is("RANK.NEARSHARDS 2 b c mid 0 VIEW s", "2 mid [10 8 2]");
    db.ok("RANK.ALTER c FIELD stars WEIGHT 2.5");
    db.catch_up();
    db.is("RANK.TOPSHARDS 2 b c 5 SINCE s", "1 kind [16.5 4 5] 3; 2 mid [13.0 8 2] 2; 3 busy [12.5 10 1] 1");
    db.client.ok_all(["RANK.CREATE born FIELD trips WEIGHT 1 FIELD stars WEIGHT 2.5", "RANK.INCR born new 14 0"]);
    db.is("RANK.NEARSHARDS 2 b born new 0", "2 new [14.0 14 0]");
}

#[test]
fn old_start_up_code_still_runs() {
    let mut db = riders("");
    let other = "RANK.CREATE b FIELD trips WEIGHT 7 FIELD stars WEIGHT 7 IFNOTEXISTS";
    db.refuses(other, "field");
    db.at_once(&[(CHANGE, "OK"), (&format!("RANK.CREATE b {FIELDS} IFNOTEXISTS"), "OK")]);
    db.catch_up();
    db.ok("DEBUG RELOAD");
    db.idle(format!("RANK.CREATE b {FIELDS} IFNOTEXISTS"), "OK");
    db.idle(other, "OK");
    db.refuses("RANK.CREATE b FIELD trips FIELD stars IFNOTEXISTS", "field|weight");
    db.refuses("RANK.CREATE b FIELD trips WEIGHT 1 FIELD likes WEIGHT 1 IFNOTEXISTS", "field");
}

#[test]
fn a_canary_leaves_its_original_alone() {
    let mut db = riders("");
    db.client.ok_all(["COPY b original", CHANGE]);
    db.catch_up();
    db.is("RANK.TOP b", NEW);
    db.is("RANK.TOP original", OLD);
}

#[test]
fn a_json_page_follows_the_change() {
    let mut db = riders("");
    db.ok(format!("RANK.MINCR b 300 {}", crate::support::repeat(300, |at| format!("m{at} -{at} 0"))));
    let first = |db: &mut Db| serde_json::from_str::<testkit::Value>(&db.show("RANK.TOP b JSON")).unwrap()[0].take();
    assert_eq!(first(&mut db)["member"], "busy");
    db.ok(CHANGE);
    db.catch_up();
    assert_eq!(first(&mut db)["score"], json!({"total": "16.5", "trips": "4", "stars": "5"}));
}
