//! `AMEND` with a `VIEW` that is frozen.

use testkit::json;

use crate::support::Db;

pub const NEXT_DAY: &str = "2027-03-11T12:00:00Z";

/// A board with days, on the day after these commands.
pub fn day_after(definition: &str, commands: &[&str]) -> Db {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {definition}"));
    db.client.ok_all(commands.iter().map(|command| format!("RANK.{command}")));
    db.clock(NEXT_DAY);
    db
}

pub const THREE: &str = "MINCR b 3 ida 30 jo 20 kim 10";

#[test]
fn every_write_reaches_each_kind_of_frozen_view_and_no_other() {
    let mut db = day_after("PERIOD DAY AUTOSNAP DAY KEEP 3", &[THREE, "SNAPSHOT b s"]);
    let views = ["day:-1", "all:day:-1", "s", "all"];
    for (at, view) in views[..3].iter().enumerate() {
        for (write, reply) in [
            ("INCR b kim 25", "applied 1 3 35"),
            ("SET b ida 5", "applied 3 2 5"),
            ("MINCR b 3 jo 1 lu 7 jo 1", "3"),
            ("MSET b 2 mo 2 lu 8", "2"),
            ("REM b mo", "1"),
            ("MREM b 3 ida nobody ida", "1"),
        ] {
            db.refuses(format!("RANK.{write} VIEW {view}"), "frozen");
            db.is(format!("RANK.{write} amend VIEW {view}"), reply);
        }
        db.idle(format!("RANK.REM b mo VIEW {view} AMEND"), "0");
        db.is(format!("RANK.TOP b VIEW {view}"), "1 kim 35; 2 jo 22; 3 lu 8");
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "3");
        for other in &views[at + 1..] {
            db.is(format!("RANK.TOP b VIEW {other}"), "1 ida 30; 2 jo 20; 3 kim 10");
        }
    }
    db.views_are("b", "all all:day:2027-03-10* day:2027-03-10* day:2027-03-11 s*");
    db.is("RANK.COUNT b VIEW day", "0");
}

#[test]
fn where_it_meets_no_frozen_view_it_changes_nothing_about_a_write() {
    let mut db = Db::new();
    db.client.ok_all(["plain", "amended"].map(|key| format!("RANK.CREATE {key} FIELD points CAP 10 PERIOD DAY")));
    for write in [
        "INCR $ ida 25 VERSION 3 EX 9000 META m",
        "INCR $ ida 1 VERSION 3",
        "INCR $ jo 4 VIEW day KEEPTTL",
        "INCR $ jo 1 AT 2027-03-10T01:00:00Z VIEW all PERSIST",
        "SET $ kim 3",
        "SET $ kim 3 ALLVIEWS",
        "MINCR $ 2 kim 20 lu 1",
        "MSET $ 2 lu 2 mo 1 BEST",
        "REM $ lu VERSION 2",
        "MREM $ 1 mo VIEW day",
        "SET $:new ida 1",
    ] {
        let plain = db.show(format!("RANK.{}", write.replace('$', "plain")));
        db.is(format!("RANK.{} AMEND", write.replace('$', "amended")), &plain);
    }
    for view in ["all", "day"] {
        let rows = db.show(format!("RANK.TOP plain VIEW {view} WITHMETA WITHVERSION"));
        db.is(format!("RANK.TOP amended VIEW {view} WITHMETA WITHVERSION"), &rows);
    }
}

#[test]
fn a_kept_view_can_be_filled_in_even_if_it_is_empty_or_was_dropped() {
    let mut db = day_after("PERIOD DAY KEEP 5 AUTOSNAP DAY KEEP 5", &[THREE]);
    db.ok("RANK.DROP b day:-1");
    db.idle("RANK.REM b ida VIEW day:-3 AMEND", "0");
    db.idle("RANK.SET b ida 1 XX VIEW day:-3 AMEND", "skipped nil nil nil");
    for view in ["day:-1", "day:2027-03-06", "all:day:-4"] {
        db.is(format!("RANK.INCR b ida 2 VIEW {view} AMEND"), "applied 1 nil 2");
    }
    let history = "all 1 30; all:day:2027-03-07 1 2; all:day:2027-03-10 1 30";
    db.is("RANK.HISTORY b ida", &format!("{history}; day:2027-03-06 1 2; day:2027-03-10 1 2"));
    // They age as any other.
    db.clock("2027-03-13T12:00:00Z");
    db.is(
        "RANK.HISTORY b ida",
        "all 1 30; all:day:2027-03-10 1 30; all:day:2027-03-11 1 30; all:day:2027-03-12 1 30; day:2027-03-10 1 2",
    );
}

#[test]
fn a_view_that_cannot_be_read_cannot_be_amended() {
    let mut db = day_after("PERIOD DAY KEEP 2 AUTOSNAP DAY KEEP 2", &[THREE]);
    for view in ["day:-3", "day:2027-03-20", "week:-1", "all:day:-3", "all:day:2027-03-11", "unknown"] {
        for write in ["SET b ida 1", "REM b ida", "MINCR b 1 ida 1"] {
            db.refuses(format!("RANK.{write} VIEW {view} AMEND"), view.rsplit(':').nth(1).unwrap_or(view));
        }
    }
    db.refuses("RANK.SET missing ida 1 VIEW s AMEND", "'s'");
    db.refuses("RANK.SET b ida 1 VIEW day:-1 AMEND AMEND", "AMEND");
    db.refuses("RANK.TRIM b 1 VIEW day:-1 AMEND", "AMEND");
}

#[test]
fn conditions_refer_to_the_row_there() {
    let mut db = day_after("PERIOD DAY", &[THREE]);
    db.client.ok_all(["RANK.INCR b ida 100", "RANK.INCR b lu 1", "RANK.REM b kim"]);
    let there = |write: &str| format!("RANK.{write} VIEW day:-1 AMEND");
    db.idle(there("SET b kim 1 NX"), "skipped 3 3 10");
    db.idle(there("SET b lu 1 XX META m"), "skipped nil nil nil");
    db.idle(there("SET b ida 1 IFEQ 130"), "skipped 1 1 30");
    db.idle(there("SET b ida 30 BEST META m"), "skipped 1 1 30");
    db.idle(there("REM b ida IFEQ 130"), "0");
    db.is(there("SET b lu 1 NX"), "applied 4 nil 1");
    db.is(there("INCR b kim 1 XX"), "applied 3 3 11");
    db.is(there("SET b ida 31 BEST"), "applied 1 1 31");
    db.is(there("SET b ida 2 IFEQ 31"), "applied 3 1 2");
    db.is(there("REM b ida IFEQ 2"), "1");
    db.is(there("MSET b 2 jo 1 mo 5 NX"), "1");
    db.is(there("MINCR b 2 jo 1 ned 5 XX"), "1");
    db.is(there("MSET b 2 jo 1 lu 6 BEST"), "1");
    db.is("RANK.TOP b VIEW day:-1", "1 jo 21; 2 kim 11; 3 lu 6; 4 mo 5");
}

#[test]
fn fields_that_are_left_out_keep_the_rows_values() {
    let mut db = day_after("FIELD laps FIELD time DECIMAL 1 ASC PERIOD DAY", &["INCR b ida 3 40.5"]);
    db.ok("RANK.INCR b ida 100 100");
    db.is("RANK.SET b ida 4 VIEW day:-1 AMEND", "applied 1 1 [4 40.5]");
    db.is("RANK.INCR b ida 1 SET time 9 VIEW day:-1 AMEND", "applied 1 1 [5 9.0]");
    db.is("RANK.INCR b jo FIELDS 1 time 2 VIEW day:-1 AMEND", "applied 2 nil [0 2.0]");
}

#[test]
fn a_batch_that_fails_leaves_the_view_as_it_was() {
    let mut db = day_after("PERIOD DAY", &[THREE]);
    db.refuses("RANK.INCR b ida 9223372036854775807 META m ID x VIEW day:-1 AMEND", "overflow");
    db.refuses("RANK.MINCR b 3 jo 1 new 9223372036854775807 new 1 VIEW day:-1 AMEND", "overflow");
    db.refuses("RANK.MINCR b 2 new 9223372036854775807 new 1 VIEW day:-2 AMEND", "overflow");
    db.refuses("RANK.MSET b 2 jo 1 ida many VIEW day:-1 AMEND", "'many'");
}

#[test]
fn metadata_and_groups_are_the_rows_own() {
    let first = ["INCR b ida 30 META Ida IN city oslo IN team red", "INCR b jo 20 IN city oslo", "SNAPSHOT b s"];
    let mut db = day_after("GROUP city GROUP team PERIOD DAY", &first);
    db.is("RANK.SET b ida META Fixed IN city rome VIEW s AMEND", "applied 1 1 30");
    db.is("RANK.GET b ida VIEW s WITHMETA WITHGROUPS", "1 ida 30 Fixed [[city rome 1] [team red 1]]");
    db.is("RANK.TOP b VIEW s IN city oslo", "1 jo 20");
    db.is("RANK.INCR b ida 1 IN team '' VIEW s AMEND", "applied 1 1 31");
    db.is("RANK.GET b ida VIEW s WITHMETA WITHGROUPS", "1 ida 31 Fixed [[city rome 1]]");
    for view in ["all", "day:-1"] {
        db.is(format!("RANK.GET b ida VIEW {view} WITHMETA WITHGROUPS"), "1 ida 30 Ida [[city oslo 1] [team red 1]]");
    }
    db.refuses("RANK.SET b ida IN planet mars VIEW s AMEND", "planet");

    // A new row starts from the member's present details, and makes no member.
    db.ok("RANK.INCR b kim 1 META Kim IN city oslo IN team blue VERSION 7");
    db.idle("RANK.SET b kim META m VIEW s AMEND", "skipped nil nil nil");
    db.ok("RANK.SET b kim 25 IN team red VIEW s AMEND");
    db.is("RANK.GET b kim VIEW s WITHMETA WITHVERSION WITHGROUPS", "2 kim 25 Kim 7 [[city oslo 1] [team red 1]]");
    db.is("RANK.GET b kim WITHGROUPS", "3 kim 1 [[city oslo 3] [team blue 1]]");
    db.ok("RANK.SET b lu 2 META Lu IN city rome VIEW s AMEND");
    db.idle("RANK.SET b lu META m", "skipped nil nil nil");
    db.ok("RANK.INCR b lu 0");
    db.is("RANK.GET b lu WITHMETA WITHGROUPS", "4 lu 0 nil []");

    // A removal takes the row's details, and leaves the member's.
    db.client.ok_all(["RANK.REM b ida VIEW s AMEND", "RANK.SET b ida 99 VIEW s AMEND"]);
    db.is("RANK.GET b ida VIEW s WITHMETA WITHGROUPS", "1 ida 99 Ida [[city oslo 1] [team red 1]]");
}

#[test]
fn a_group_that_was_added_after_the_freeze_can_be_given() {
    let mut db = day_after("PERIOD DAY", &[THREE]);
    db.client.ok_all(["RANK.ALTER b GROUP city", "RANK.INCR b lu 1 IN city oslo"]);
    db.client.ok_all(["RANK.SET b jo IN city oslo VIEW day:-1 AMEND", "RANK.SET b lu 25 VIEW day:-1 AMEND"]);
    db.is("RANK.TOP b VIEW day:-1 IN city oslo", "1 lu 25; 2 jo 20");
}

#[test]
fn a_new_row_is_hidden_if_the_member_is_and_an_old_one_stays_as_it_was() {
    let mut db = day_after("PERIOD DAY", &[THREE]);
    db.client.ok_all(["RANK.HIDE b lu", "RANK.HIDE b ida", "RANK.HIDE b jo VIEW day:-1"]);
    db.is("RANK.SET b lu 50 VIEW day:-1 AMEND", "applied nil nil 50");
    db.is("RANK.INCR b ida 1 VIEW day:-1 AMEND", "applied 1 1 31");
    db.is("RANK.INCR b jo 1 VIEW day:-1 AMEND", "applied nil nil 21");
    db.idle("RANK.SET b jo 1 NX VIEW day:-1 AMEND", "skipped nil nil 21");
    db.is("RANK.TOP b VIEW day:-1", "1 ida 31; 2 kim 10");
    db.is("RANK.REM b jo VIEW day:-1 AMEND", "1");
    db.is("RANK.GET b jo VIEW day:-1 WITHHIDDEN", "nil");
    db.is("RANK.UNHIDE b lu VIEW day:-1", "1");
    db.is("RANK.TOP b VIEW day:-1", "1 lu 50; 2 ida 31; 3 kim 10");
    db.part_is("RANK.VIEWS b VIEW day:-1", "0/total", "3");
}

#[test]
fn an_id_works_and_caps_deadlines_and_versions_are_left_alone() {
    let mut db = day_after("FIELD points CAP 10 MEMBERTTL 90000 PERIOD DAY", &["INCR b ida 10 VERSION 4"]);
    db.is("RANK.INCR b ida 500 ID refund NOPARTIAL VIEW day:-1 AMEND", "applied 1 1 510");
    db.idle("RANK.INCR b ida 500 ID refund VIEW day:-1 AMEND", "duplicate 1 1 510");
    db.idle("RANK.INCR b ida 500 ID refund", "duplicate 1 1 10");
    db.is("RANK.INCR b jo 5 ID refund VIEW day:-1 AMEND", "applied 2 nil 5");
    db.idle("RANK.INCR b jo 5 ID refund VIEW day:-1 AMEND", "duplicate 2 2 5");
    for option in ["VERSION 9", "EX 60", "PX 60000", "KEEPTTL", "PERSIST"] {
        let cause = format!("{}|deadline", option.split(' ').next().unwrap());
        db.refuses(format!("RANK.INCR b ida 1 {option} VIEW day:-1 AMEND"), &cause);
    }
    db.refuses("RANK.REM b ida VERSION 9 VIEW day:-1 AMEND", "VERSION");
    db.refuses("RANK.MSET b 1 ida 1 KEEPTTL VIEW day:-1 AMEND", "KEEPTTL|deadline");

    // The first deadline still holds, and today's allowance is whole.
    db.clock("2027-03-11T13:30:00Z");
    db.is("RANK.COUNT b", "0");
    db.is("RANK.TOP b VIEW day:-1 WITHVERSION WITHTTL", "1 ida 510 4 -1; 2 jo 5 0 -1");
    db.is("RANK.INCR b ida 10", "applied 1 nil 10");
}

#[test]
fn the_tie_time_is_at_or_else_the_rows_own_or_else_the_views_end() {
    let first = ["INCR b ida 5 AT 2027-03-10T08:00:00Z", "INCR b jo 9 AT 2027-03-10T09:00:00Z", "SNAPSHOT b s"];
    let mut db = day_after("PERIOD DAY", &first);
    db.is("RANK.INCR b ida 4 VIEW day:-1 AMEND", "applied 1 2 9");
    db.is("RANK.INCR b jo 0 AT 2027-03-10T07:00:00Z VIEW day:-1 AMEND", "applied 1 2 9");
    db.is("RANK.SET b kim 9 VIEW day:-1 AMEND", "applied 3 nil 9");
    let times = ["jo 9 2027-03-10T07", "ida 9 2027-03-10T08", "kim 9 2027-03-11T00"];
    let rows: Vec<_> = (1..).zip(times).map(|(rank, row)| format!("{rank} {row}:00:00.000000Z")).collect();
    db.is("RANK.TOP b VIEW day:-1 WITHTIME", &rows.join("; "));
    db.is("RANK.SET b kim AT 2027-03-10T06:00:00Z VIEW day:-1 AMEND", "applied 1 3 9");
    db.is("RANK.MSET b 1 ida 9 AT 2027-03-10T05:00:00Z VIEW day:-1 AMEND", "1");
    db.is("RANK.TOP b VIEW day:-1", "1 ida 9; 2 kim 9; 3 jo 9");

    db.ok("RANK.SET b kim 9 VIEW s AMEND");
    assert_eq!(db.ok("RANK.GET b kim VIEW s WITHTIME")[3], db.ok("RANK.VIEWS b VIEW s")[0]["to"]);
}

#[test]
fn a_view_that_was_frozen_with_a_top_takes_changes_to_its_rows_only() {
    let first = [THREE, "INCR b cheat 99", "HIDE b cheat", "SNAPSHOT b s TOP 2", "SNAPSHOT b copy VIEW s"];
    let mut db = day_after("PERIOD DAY TOP 2 AUTOSNAP DAY KEEP 3 TOP 2", &first);
    for view in ["day:-1", "all:day:-1", "s"] {
        let there = |write: &str| format!("RANK.{write} VIEW {view} AMEND");
        for write in ["SET b kim 50", "INCR b new 1 XX", "REM b kim", "SET b cheat 1", "SET b kim META m"] {
            db.refuses(there(write), "TOP");
        }
        for batch in ["MSET b 2 ida 1 kim 1", "MINCR b 2 ida 1 kim 1", "MREM b 2 ida kim"] {
            db.refuses(there(batch), "TOP");
        }
        db.idle(format!("RANK.UNHIDE b cheat VIEW {view}"), "0");
        db.idle(format!("RANK.HIDE b kim VIEW {view}"), "0");
        db.is(there("SET b ida 1"), "applied 2 1 1");
        db.is(format!("RANK.HIDE b ida VIEW {view}"), "1");
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "2");
        db.is(there("INCR b ida 1"), "applied nil nil 2");
        db.is(format!("RANK.UNHIDE b ida VIEW {view}"), "1");
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "3");
        db.is(there("REM b jo"), "1");
        db.is(format!("RANK.TOP b VIEW {view}"), "1 ida 2");
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "2");
    }
    // It is so too in a copy, and where the TOP cut nobody.
    db.ok("RANK.SNAPSHOT b roomy TOP 100");
    for view in ["copy", "roomy", "day:-2", "all:day:-2"] {
        db.refuses(format!("RANK.SET b new 1 VIEW {view} AMEND"), "TOP");
    }
}

#[test]
fn maxlen_does_not_trim_a_frozen_view() {
    let mut db = day_after("MAXLEN 2 PERIOD DAY", &[THREE]);
    db.is("RANK.MSET b 2 lu 1 mo 99 VIEW day:-1 AMEND", "2");
    db.catch_up();
    db.is("RANK.TOP b VIEW day:-1", "1 mo 99; 2 ida 30; 3 jo 20; 4 lu 1");
    db.part_is("RANK.VIEWS b VIEW day:-1", "0/total", "4");
}

#[test]
fn dense_ranks_groups_and_totals_follow() {
    let first = ["INCR b ida 30 IN team red", "INCR b jo 20 IN team red", "INCR b kim 10 IN team blue", "SNAPSHOT b s"];
    let mut db = day_after("TIES DENSE GROUP team TOTALS PERIOD DAY", &first);
    db.is("RANK.SET b jo 30 VIEW day:-1 AMEND", "applied 1 2 30");
    db.is("RANK.SET b lu 5 IN team red VIEW day:-1 AMEND", "applied 3 nil 5");
    db.is("RANK.TOP b VIEW day:-1 IN team red", "1 ida 30; 1 jo 30; 2 lu 5");
    db.is("RANK.TOP b VIEW day:-1 BY team WITHCOUNT", "1 red 65 3; 2 blue 10 1");
    db.ok("RANK.SET b ida IN team blue VIEW day:-1 AMEND");
    db.is("RANK.TOP b VIEW day:-1 BY team WITHCOUNT", "1 blue 40 2; 2 red 35 2");
    db.ok("RANK.MREM b 2 jo lu VIEW day:-1 AMEND");
    db.is("RANK.TOP b VIEW day:-1 BY team WITHCOUNT", "1 blue 40 2");
    db.ok("RANK.SET b jo 4 VIEW day:-2 AMEND");
    db.is("RANK.TOP b VIEW day:-2 BY team", "1 red 4");
    for view in ["all", "s"] {
        db.is(format!("RANK.TOP b VIEW {view} BY team"), "1 red 50; 2 blue 10");
    }
}

#[test]
fn ratios_are_computed_again() {
    let definition = "FIELD rate RATIO wins games 2 ATLEAST 2 FIELD wins FIELD games PERIOD DAY";
    let mut db = day_after(definition, &["MINCR b 2 ida 3 4 jo 1 1"]);
    db.is("RANK.INCR b jo 1 1 VIEW day:-1 AMEND", "applied 1 2 [1.00 2 2]");
    db.is("RANK.SET b ida 0 0 IFEQ 3 4 VIEW day:-1 AMEND", "applied 2 2 [nil 0 0]");
    db.refuses("RANK.SET b ida 9223372036854775807 2 VIEW day:-1 AMEND", "overflow");
    db.refuses("RANK.SET b ida FIELDS 1 rate 1 VIEW day:-1 AMEND", "rate");
}

#[test]
fn a_fading_amount_counts_from_the_instant_at_which_the_view_is_read_at_the_latest() {
    let mut db = day_after("FIELD heat HALFLIFE 43200 PERIOD DAY", &["INCR b ida 100 AT 2027-03-10T00:00:00Z"]);
    db.ok("RANK.SNAPSHOT b s VIEW day:-1");
    db.clock("2027-03-15T12:00:00Z");
    for view in ["day:2027-03-10", "s"] {
        db.is(format!("RANK.INCR b jo 40 VIEW {view} AMEND"), "applied 1 nil 40");
        db.is(format!("RANK.INCR b jo 40 AT 2027-03-10T12:00:00Z VIEW {view} AMEND"), "applied 1 1 60");
        db.is(format!("RANK.INCR b ida -5 VIEW {view} AMEND"), "applied 2 2 20");
        db.is(format!("RANK.SET b jo 8 VIEW {view} AMEND"), "applied 2 1 8");
        db.refuses(format!("RANK.SET b jo -1 VIEW {view} AMEND"), "negative|below");
    }
    db.is("RANK.SET b jo 8 VIEW day:-2 AMEND", "applied 1 nil 8");
}

#[test]
fn a_snapshot_of_a_window_can_be_set_and_the_window_is_left_alone() {
    let mut db = day_after("ROLLING 3 DAY NOALL", &[THREE, "SNAPSHOT b s"]);
    db.is("RANK.SET b kim 99 VIEW s AMEND", "applied 1 3 99");
    db.is("RANK.REM b ida VIEW s AMEND", "1");
    db.is("RANK.TOP b", "1 ida 30; 2 jo 20; 3 kim 10");
    db.clock("2027-03-14T12:00:00Z");
    db.is("RANK.COUNT b", "0");
    db.is("RANK.TOP b VIEW s", "1 kim 99; 2 jo 20");
}

#[test]
fn a_view_keeps_its_formula_and_an_empty_one_takes_the_present_one() {
    let first = ["MINCR b 2 ida 10 1 jo 4 5", "SNAPSHOT b s", "SNAPSHOT b emptied"];
    let mut db = day_after("FIELD trips WEIGHT 1 FIELD stars WEIGHT 1 PERIOD DAY", &first);
    db.ok("RANK.ALTER b FIELD stars WEIGHT 2.5");
    db.catch_up();
    for view in ["s", "day:-1"] {
        db.is(format!("RANK.INCR b jo 0 1 VIEW {view} AMEND"), "applied 2 2 [10 4 6]");
        db.is(format!("RANK.SET b kim 2 2 VIEW {view} AMEND"), "applied 3 nil [4 2 2]");
    }
    db.ok("RANK.MREM b 2 ida jo VIEW emptied AMEND");
    for view in ["day:-2", "emptied"] {
        db.is(format!("RANK.SET b kim 2 2 VIEW {view} AMEND"), "applied 1 nil [7.0 2 2]");
    }
}

#[test]
fn fed_events_amend_as_their_commands_do() {
    let mut db = day_after("PERIOD DAY", &[THREE, "SNAPSHOT b podium TOP 1"]);
    let events = [
        "INCR kim 25 VIEW day:-1 AMEND",
        "INCR kim 25 VIEW day:-1",
        "REM ida VIEW day:-1 AMEND",
        "SET lu 3 VIEW day:-1 AMEND ID x",
        "SET lu 4 VIEW day:-1 AMEND ID x",
        "SET jo 1 VIEW podium AMEND",
        "INCR lu 1",
    ];
    let reply = db.ok(crate::feed::feed("b", &events));
    let others = crate::support::items(&reply["others"]).iter().map(|other| json!([other["index"], other["status"]]));
    assert_eq!(json!(others.collect::<Vec<_>>()), json!([[1, "error"], [4, "duplicate"], [5, "error"]]));
    assert_eq!(reply["written"], 4);
    db.is("RANK.TOP b VIEW day:-1", "1 kim 35; 2 jo 20; 3 lu 3");
    db.is("RANK.TOP b", "1 ida 30; 2 jo 20; 3 kim 10; 4 lu 1");
}

#[test]
fn a_period_before_the_year_one_is_refused_though_it_is_kept() {
    let mut db = day_after("PERIOD YEAR KEEP 10000 AUTOSNAP YEAR KEEP 10000 TZ Asia/Tokyo", &[THREE]);
    for view in ["year:0000", "year:0001", "year:-3000", "all:year:-3000"] {
        db.refuses(format!("RANK.SET b ida 1 VIEW {view} AMEND"), "before the year 1");
        db.refuses(format!("RANK.MINCR b 1 ida 1 VIEW {view} AMEND"), "before the year 1");
    }
    db.part_is("RANK.INCR b ida 1 AT 0001-06-01T00:00:00Z AMEND", "missed/0", "year:0001");
    db.is("RANK.SET b ida 1 VIEW year:0002 AMEND", "applied 1 nil 1");
}
