//! `AMEND` without a `VIEW`: late events reach the periods that have frozen.

use testkit::json;

use crate::amend::{THREE, day_after};
use crate::feed::feed;

const LATE: &str = "AT 2027-03-10T23:00:00Z AMEND";

#[test]
fn frozen_periods_take_the_write_and_snapshots_do_not() {
    let mut db = day_after("PERIOD HOUR PERIOD DAY PERIOD WEEK AUTOSNAP DAY KEEP 2", &[THREE, "SNAPSHOT b s"]);
    db.is(format!("RANK.INCR b kim 15 {LATE}"), "applied 2 3 25");
    let periods = "day:2027-03-10 2 25; hour:2027-03-10T12 3 10; hour:2027-03-10T23 1 15";
    db.is("RANK.HISTORY b kim", &format!("all 2 25; all:day:2027-03-10 3 10; {periods}; s 3 10; week:2027-W10 2 25"));
    db.is(format!("RANK.MINCR b 3 lu 1 jo 20 lu 1 {LATE}"), "3");
    db.is("RANK.TOP b VIEW day:-1", "1 jo 40; 2 ida 30; 3 kim 25; 4 lu 2");
    db.is(format!("RANK.MSET b 1 lu 7 ALLVIEWS {LATE}"), "1");
    db.is("RANK.TOP b VIEW hour:2027-03-10T23", "1 jo 20; 2 kim 15; 3 lu 7");
    db.part_is("RANK.VIEWS b VIEW day:-1", "0/total", "4");
    db.refuses(format!("RANK.SET b lu 7 {LATE}"), "ALLVIEWS");
}

#[test]
fn periods_that_are_gone_or_cut_are_still_missed() {
    let mut db = day_after("PERIOD HOUR KEEP 2 PERIOD DAY TOP 5", &[THREE]);
    db.is(format!("RANK.INCR b ida 1 {LATE}"), "applied 1 1 31 missed=[hour:2027-03-10T23 day:2027-03-10]");
    db.is("RANK.INCR b ida 1 AT 2027-03-11T10:30:00Z AMEND", "applied 1 1 32");
    db.is("RANK.GET b ida VIEW day:-1", "1 ida 30");
    db.refuses(format!("RANK.MINCR b 1 ida 1 {LATE}"), "2027-03-10");
    assert_eq!(db.client.info_number("rank", "rank_writes_missed"), 1);
}

#[test]
fn the_reply_and_conditions_refer_to_the_first_view_even_if_it_is_frozen() {
    let mut db = day_after("NOALL PERIOD DAY KEEP 3 PERIOD WEEK KEEP 1", &[THREE]);
    db.client.ok_all(["RANK.INCR b kim 100", "RANK.INCR b lu 1"]);
    db.is(format!("RANK.INCR b kim 1 IFEQ 10 {LATE}"), "applied 3 3 11");
    db.idle(format!("RANK.INCR b lu 1 XX {LATE}"), "skipped nil nil nil");
    db.is("RANK.GET b kim VIEW week", "1 kim 111");
    // No open view is left for these.
    db.is("RANK.INCR b mo 4 AT 2027-03-03T12:00:00Z AMEND", "applied 1 nil 4 missed=[day:2027-03-03]");
    db.is("RANK.HISTORY b mo", "week:2027-W09 1 4");
    db.refuses("RANK.INCR b mo 4 AT 2027-02-01T12:00:00Z AMEND", "2027-02-01|no open view");
}

#[test]
fn the_rules_of_open_periods_hold() {
    let mut db = day_after("PERIOD DAY", &["INCR b ida 30 AT 2027-03-10T08:00:00Z"]);
    db.ok("RANK.INCR b ida 100");
    let row = "RANK.GET b ida VIEW day:-1 WITHTIME";
    db.ok("RANK.INCR b ida 1 AT 2027-03-10T07:00:00Z AMEND");
    db.ok("RANK.INCR b ida 0 AT 2027-03-10T09:00:00Z AMEND");
    db.is(row, "1 ida 31 2027-03-10T08:00:00.000000Z");
    db.idle(format!("RANK.SET b ida 31 BEST {LATE}"), "skipped 1 1 131");
    db.is(format!("RANK.SET b ida 40 BEST {LATE}"), "applied 1 1 131");
    db.is(row, "1 ida 40 2027-03-10T23:00:00.000000Z");
    db.is(format!("RANK.INCR b ida 1 VERSION 3 ID x EX 600 {LATE}"), "applied 1 1 132");
    db.idle(format!("RANK.INCR b ida 1 ID x {LATE}"), "duplicate 1 1 132");
    db.idle(format!("RANK.INCR b ida 1 VERSION 3 {LATE}"), "stale 1 1 132");
    db.clock("2027-03-11T13:00:00Z");
    db.is("RANK.HISTORY b ida", "day:2027-03-10 1 41");
}

#[test]
fn an_overflow_in_one_view_stops_the_write_in_all() {
    let mut db = day_after("PERIOD DAY", &[THREE, "SET b jo 9223372036854775807 VIEW day"]);
    db.refuses(format!("RANK.INCR b jo 1 META m {LATE}"), "overflow");
    db.refuses(format!("RANK.MINCR b 2 ida 1 jo 1 {LATE}"), "overflow");
    db.ok("RANK.SET b kim 9223372036854775807 VIEW all");
    db.refuses(format!("RANK.MINCR b 2 ida 1 kim 1 {LATE}"), "overflow");
}

#[test]
fn details_go_to_the_member_and_to_the_row() {
    let first = ["INCR b ida 30 META old IN city oslo IN team red", "INCR b gone 1"];
    let mut db = day_after("GROUP city TOTALS GROUP team PERIOD DAY", &first);
    db.client.ok_all(["RANK.SET b ida META new IN team blue", "RANK.INCR b jo 1 META Jo IN city rome"]);
    let row = |view: &str| format!("RANK.GET b ida VIEW {view} WITHMETA WITHVERSION WITHGROUPS");
    db.ok(format!("RANK.INCR b ida 1 {LATE}"));
    db.is(row("day:-1"), "1 ida 31 old 0 [[city oslo 1] [team red 1]]");
    db.ok(format!("RANK.INCR b ida 1 META late IN city rome VERSION 2 {LATE}"));
    db.is(row("day:-1"), "1 ida 32 late 2 [[city rome 1] [team red 1]]");
    db.is(row("all"), "1 ida 32 late 2 [[city rome 1] [team blue 1]]");
    db.ok(format!("RANK.INCR b jo 5 {LATE}"));
    db.is("RANK.TOP b VIEW day:-1 IN city rome WITHMETA", "1 ida 32 late; 2 jo 5 Jo");
    db.is("RANK.TOP b VIEW day:-1 BY city", "1 rome 37");

    db.ok("RANK.REM b gone");
    db.idle(format!("RANK.SET b nobody META m {LATE}"), "skipped nil nil nil");
    db.part_is(format!("RANK.SET b gone META m {LATE}"), "status", "applied");
    db.is("RANK.GET b gone VIEW day:-1 WITHMETA", "3 gone 1 m");
}

#[test]
fn a_hidden_members_new_row_is_hidden() {
    let mut db = day_after("PERIOD DAY", &[THREE]);
    db.ok("RANK.HIDE b cheat");
    db.is(format!("RANK.INCR b cheat 99 {LATE}"), "applied nil nil 99");
    db.is("RANK.HISTORY b cheat WITHHIDDEN", "all nil 99; day:2027-03-10 nil 99");
}

#[test]
fn a_late_event_spends_todays_allowance() {
    let mut db = day_after("FIELD points CAP 10 PERIOD DAY", &["INCR b ida 10"]);
    db.is(format!("RANK.INCR b ida 7 {LATE}"), "applied 1 1 17");
    db.idle(format!("RANK.INCR b ida 7 NOPARTIAL {LATE}"), "rejected 1 1 17");
    db.is(format!("RANK.INCR b ida 7 {LATE}"), "capped 1 1 20 added=3");
    db.is("RANK.GET b ida VIEW day:-1", "1 ida 20");
    db.is("RANK.INCR b ida 1", "capped 1 1 20 added=0");
}

#[test]
fn a_removal_leaves_history_alone() {
    let mut db = day_after("PERIOD DAY", &[THREE, "SNAPSHOT b s"]);
    db.is("RANK.REM b ida AMEND", "1");
    db.is("RANK.MREM b 2 ida jo AMEND", "1");
    db.idle("RANK.REM b ida AMEND", "0");
    db.is("RANK.HISTORY b jo", "day:2027-03-10 2 20; s 2 20");
}

#[test]
fn maxlen_trims_only_the_open_views() {
    let mut db = day_after("MAXLEN 3 PERIOD DAY", &[THREE]);
    db.ok(format!("RANK.INCR b lu 1 META Lu {LATE}"));
    db.is("RANK.HISTORY b lu", "day:2027-03-10 4 1");
    db.is("RANK.GET b lu VIEW day:-1 WITHMETA", "4 lu 1 Lu");
}

#[test]
fn windows_ratios_and_older_formulas_take_it_each_in_their_way() {
    let fields = "FIELD wins WEIGHT 1 FIELD games WEIGHT 0 FIELD rate RATIO wins games 1 WEIGHT 10";
    let mut db = day_after(&format!("{fields} PERIOD DAY ROLLING 2 DAY"), &["INCR b ida 1 2"]);
    db.ok("RANK.ALTER b FIELD wins WEIGHT 100");
    db.catch_up();
    db.is(format!("RANK.INCR b ida 3 3 {LATE}"), "applied 1 1 [408.0 4 5 0.8]");
    db.is("RANK.HISTORY b ida MATCH day:*", "day:2027-03-10 1 [12.0 4 5 0.8]; day:last2 1 [408.0 4 5 0.8]");
    db.clock("2027-03-12T12:00:00Z");
    db.ok(format!("RANK.INCR b ida 1 0 {LATE}"));
    db.is("RANK.HISTORY b ida MATCH day:*", "day:2027-03-10 1 [15.0 5 5 1.0]");
}

#[test]
fn a_fading_amount_fades_to_the_periods_end() {
    let mut db = day_after("FIELD heat HALFLIFE 3600 PERIOD DAY", &[]);
    db.ok(format!("RANK.INCR b ida 100 {LATE}"));
    db.is("RANK.TOP b VIEW day:-1", "1 ida 50");
}

#[test]
fn a_fed_log_ends_as_if_it_had_been_on_time() {
    let definition = "GROUP team TOTALS TIES DENSE PERIOD HOUR PERIOD DAY";
    let event = |n: usize| {
        format!("INCR m{} {} IN team t{} AT 2027-03-10T{}:{:02}:00Z", n % 17, n % 5, n % 17 % 3, 11 + n / 50, n % 50)
    };
    let events: Vec<_> = (0..100).map(|n| event(n) + " AMEND").collect();
    let events: Vec<_> = events.iter().map(String::as_str).collect();
    let on_time = [format!("CREATE punctual {definition} LATE 7200"), feed("punctual", &events).replace("RANK.", "")];
    let mut db = day_after(definition, &[&on_time[0], &on_time[1]]);
    let reply = db.ok(feed("b SOURCE log 0 100", &events));
    assert_eq!(reply, json!({"status": "applied", "position": "100", "written": 100, "others": []}));
    for view in ["all", "day:-1", "hour:2027-03-10T11", "hour:2027-03-10T12"] {
        for extras in ["WITHTIME WITHGROUPS", "BY team WITHCOUNT"] {
            let expected = db.show(format!("RANK.TOP punctual 20 VIEW {view} {extras}"));
            db.is(format!("RANK.TOP b 20 VIEW {view} {extras}"), &expected);
        }
    }
}

#[test]
fn a_missed_period_is_repaired_with_a_view_and_a_new_id() {
    let mut db = day_after("PERIOD DAY", &[]);
    db.is("RANK.INCR b ida 5 ID e1 AT 2027-03-10T23:00:00Z", "applied 1 nil 5 missed=[day:2027-03-10]");
    db.idle(format!("RANK.INCR b ida 5 ID e1 {LATE}"), "duplicate 1 1 5");
    db.is(format!("RANK.INCR b ida 5 ID e1-repair VIEW day:-1 {LATE}"), "applied 1 nil 5");
    db.is("RANK.HISTORY b ida", "all 1 5; day:2027-03-10 1 5");
}
