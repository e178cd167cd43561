//! Hiding in frozen views, and `WITHHIDDEN`.

use testkit::json;

use crate::amend::{THREE, day_after};
use crate::support::Db;

#[test]
fn a_row_is_hidden_in_one_frozen_view_and_comes_back_to_its_place_among_ties() {
    let first = ["MINCR b 3 zed 20 ida 20 kim 10", "SNAPSHOT b s"];
    let mut db = day_after("PERIOD DAY AUTOSNAP DAY KEEP 2", &first);
    let views = ["day:-1", "all:day:-1", "s"];
    for view in views {
        db.idle(format!("RANK.UNHIDE b zed VIEW {view}"), "0");
        db.idle(format!("RANK.HIDE b nobody VIEW {view}"), "0");
        db.is(format!("RANK.HIDE b zed VIEW {view}"), "1");
        db.idle(format!("RANK.HIDE b zed VIEW {view}"), "0");
        db.is(format!("RANK.TOP b VIEW {view} WITHPERCENT"), "1 ida 20 50.00; 2 kim 10 100.00");
        db.is(format!("RANK.SCAN b 0 HIDDEN VIEW {view}"), "0 [[nil zed 20]]");
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "2");
        for other in views.iter().chain(&["all"]).filter(|other| **other != view) {
            db.is(format!("RANK.GET b zed VIEW {other}"), "1 zed 20");
        }
        db.idle("RANK.UNHIDE b zed", "0");
        db.is(format!("RANK.UNHIDE b zed VIEW {view}"), "1");
        db.is(format!("RANK.TOP b VIEW {view}"), "1 zed 20; 2 ida 20; 3 kim 10");
        db.part_is(format!("RANK.VIEWS b VIEW {view}"), "0/total", "3");
    }
    db.idle("RANK.HIDE b zed VIEW day:-2", "0");
}

#[test]
fn the_view_must_be_frozen_and_the_key_must_exist() {
    let mut db = day_after("PERIOD DAY ROLLING 2 DAY LATE 86400", &[THREE, "SNAPSHOT b s"]);
    for command in ["RANK.HIDE", "RANK.UNHIDE"] {
        for view in ["all", "day", "day:-1", "day:last2"] {
            db.refuses(format!("{command} b ida VIEW {view}"), "open");
        }
        db.refuses(format!("{command} b ida VIEW unknown"), "unknown");
        db.refuses(format!("{command} b ida VIEW s ALLVIEWS"), "ALLVIEWS");
        db.refuses(format!("{command} b ida VIEW"), "VIEW");
        db.refuses(format!("{command} missing ida ALLVIEWS"), "");
    }
}

#[test]
fn allviews_hides_the_member_and_all_its_history() {
    let first = [THREE, "SNAPSHOT b s", "SNAPSHOT b podium TOP 2"];
    let mut db = day_after("PERIOD DAY AUTOSNAP DAY KEEP 2 ROLLING 2 DAY", &first);
    let history = db.show("RANK.HISTORY b ida");
    db.is("RANK.HIDE b ida allviews", "1");
    db.idle("RANK.HIDE b ida ALLVIEWS", "0");
    db.is("RANK.HISTORY b ida", "");
    db.is("RANK.HISTORY b ida WITHHIDDEN", &history.replace(" 1 30", " nil 30"));
    db.is("RANK.HISTORY b jo", &history.replace(" 1 30", " 1 20"));
    db.is("RANK.TOP b VIEW podium", "1 jo 20");
    db.is("RANK.UNHIDE b ida ALLVIEWS", "1");
    db.idle("RANK.UNHIDE b ida ALLVIEWS", "0");
    db.is("RANK.HISTORY b ida", &history);

    // Either half is a change.
    db.ok("RANK.HIDE b ida");
    db.is("RANK.HIDE b ida ALLVIEWS", "1");
    db.is("RANK.UNHIDE b ida", "1");
    db.is("RANK.HISTORY b ida", "all 1 30; day:last2 1 30");
    db.is("RANK.UNHIDE b ida ALLVIEWS", "1");
    db.is("RANK.HIDE b unborn ALLVIEWS", "1");
    db.is("RANK.INCR b unborn 1", "applied nil nil 1");
}

#[test]
fn a_row_that_was_hidden_when_its_view_froze_can_be_brought_back() {
    let first =
        ["INCR b ida 30 META Ida IN city oslo", "INCR b jo 20", "HIDE b ida", "SNAPSHOT b s", "SNAPSHOT b cut TOP 5"];
    let mut db = day_after("GROUP city PERIOD DAY", &first);
    db.is("RANK.UNHIDE b ida VIEW s", "1");
    db.is("RANK.HISTORY b ida", "s 1 30");
    db.is("RANK.TOP b VIEW s IN city oslo WITHMETA", "1 ida 30 Ida");
    db.is("RANK.UNHIDE b ida ALLVIEWS", "1");
    db.is("RANK.HISTORY b ida", "all 1 30; day:2027-03-10 1 30; s 1 30");
    db.part_is("RANK.VIEWS b VIEW day:-1", "0/total", "2");
}

#[test]
fn a_period_whose_only_row_is_hidden_keeps_it() {
    let mut db = day_after("PERIOD DAY", &["INCR b ida 1"]);
    db.ok("RANK.HIDE b ida VIEW day:-1");
    db.ok("RANK.SNAPSHOT b copy VIEW day:-1");
    db.catch_up();
    db.ok("DEBUG RELOAD");
    db.is("RANK.HISTORY b ida WITHHIDDEN", "all 1 1; copy nil 1; day:2027-03-10 nil 1");
    db.is("RANK.UNHIDE b ida VIEW day:-1", "1");
    db.is("RANK.HISTORY b ida", "all 1 1; day:2027-03-10 1 1");
    db.is("RANK.PURGE b ida", "1");
    db.is("RANK.HISTORY b ida WITHHIDDEN", "");
}

#[test]
fn dense_ranks_groups_ratios_and_totals_follow_under_the_views_own_formula() {
    let fields = "FIELD wins WEIGHT 1 FIELD games WEIGHT 0 FIELD rate RATIO wins games 1 WEIGHT 0";
    let first = ["INCR b ida 9 9 IN team red", "INCR b jo 1 2 IN team red", "INCR b kim 4 5 IN team blue"];
    let mut db = day_after(&format!("{fields} TIES DENSE GROUP team TOTALS PERIOD DAY"), &first);
    db.ok("RANK.ALTER b FIELD wins WEIGHT -1");
    db.catch_up();
    let reads = ["", "IN team red", "BY team WITHCOUNT"].map(|options| format!("RANK.TOP b VIEW day:-1 {options}"));
    let before = db.client.ok_all(&reads);
    db.ok("RANK.HIDE b ida ALLVIEWS");
    db.is(&reads[0], "1 kim [4.0 4 5 0.8]; 2 jo [1.0 1 2 0.5]");
    db.is(&reads[1], "1 jo [1.0 1 2 0.5]");
    db.is(&reads[2], "1 blue [4.0 4 5 0.8] 1; 2 red [1.0 1 2 0.5] 1");
    db.is("RANK.HISTORY b ida WITHHIDDEN", "all nil [-9.0 9 9 1.0]; day:2027-03-10 nil [9.0 9 9 1.0]");
    db.ok("RANK.UNHIDE b ida ALLVIEWS");
    assert_eq!(db.client.ok_all(&reads), before);
}

#[test]
fn a_hidden_fading_row_is_read_at_its_views_instant() {
    let mut db = day_after("FIELD heat HALFLIFE 43200 PERIOD DAY", &["INCR b ida 100 AT 2027-03-10T12:00:00Z"]);
    db.ok("RANK.HIDE b ida ALLVIEWS");
    db.is("RANK.GET b ida VIEW day:-1 WITHHIDDEN", "nil ida 50");
    db.is("RANK.HISTORY b ida WITHHIDDEN MATCH day:*", "day:2027-03-10 nil 50");
}

#[test]
fn withhidden_shows_a_hidden_row_and_changes_no_other_answer() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP city TOTALS");
    db.client.ok_all(["RANK.INCR b ida 30 META Ida VERSION 2 IN city oslo", "RANK.INCR b jo 20", "RANK.SNAPSHOT b s"]);
    db.client.ok_all(["RANK.HIDE b ida", "RANK.HIDE b unborn", "ZADD z 1 ida"]);
    db.is("RANK.GET b ida", "nil");
    db.is("RANK.GET b ida withhidden WITHMETA WITHVERSION SINCE s", "nil ida 30 Ida 2 1");
    let extras = "WITHTIME WITHPERCENT WITHTTL WITHGROUPS WITHPOSITION";
    let scanned = db.ok(format!("RANK.SCAN b 0 COUNT 100 HIDDEN {extras}"));
    assert!(scanned[1].as_array().unwrap().contains(&db.ok(format!("RANK.GET b ida WITHHIDDEN {extras}"))));
    let object = db.show("RANK.GET b ida WITHHIDDEN JSON");
    assert_eq!(object.parse::<testkit::Value>().unwrap(), json!({"rank": null, "member": "ida", "score": "30"}));
    db.is("RANK.GET b ida WITHHIDDEN IN city oslo", "nil ida 30");
    db.is("RANK.GET b ida WITHHIDDEN IN city rome", "nil");
    db.is("RANK.GET b ida WITHHIDDEN VIEW s", "1 ida 30");
    db.is("RANK.GET b jo WITHHIDDEN", "1 jo 20");
    db.is("RANK.GET z ida WITHHIDDEN", "1 ida 1");
    for absent in ["b unborn", "b nobody", "missing ida"] {
        db.is(format!("RANK.GET {absent} WITHHIDDEN"), "nil");
        db.is(format!("RANK.HISTORY {absent} WITHHIDDEN"), "");
    }
    db.is("RANK.HISTORY b ida WITHHIDDEN", "all nil 30; s 1 30");
    db.is("RANK.HISTORY b ida WITHHIDDEN MATCH a*", "all nil 30");
    db.is("RANK.HISTORY b ida MATCH a* WITHHIDDEN", "all nil 30");
    db.refuses("RANK.GET b oslo BY city WITHHIDDEN", "WITHHIDDEN");
    for read in ["TOP b", "NEAR b ida", "AMONG b 1 ida"] {
        db.refuses(format!("RANK.{read} WITHHIDDEN"), "WITHHIDDEN");
    }
}
