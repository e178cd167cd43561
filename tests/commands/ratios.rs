//! `RATIO` fields.

use testkit::json;

use crate::support::{Db, repeat};

const MAX: i64 = i64::MAX;

#[test]
fn a_ratio_takes_its_place_in_the_score_the_order_and_the_total() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD hits WEIGHT 0 FIELD aim RATIO hits shots 2 WEIGHT 10 FIELD shots DECIMAL 1 WEIGHT -0.1");
    db.is("RANK.INCR b ida 1 8", "applied 1 nil [0.50 1 0.13 8.0]");
    db.is("RANK.INCR b jo -1 8", "applied 2 nil [-2.10 -1 -0.13 8.0]");
    db.is("RANK.INCR b kim 4", "applied 2 nil [0.00 4 nil 0.0]");
    db.is("RANK.INCR b kim FIELDS 1 shots 0.5", "applied 1 2 [79.95 4 8.00 0.5]");
    db.is("RANK.SET b kim 1 2 IFEQ 4 0.5", "applied 1 1 [4.80 1 0.50 2.0]");
    db.is("RANK.PLACE b 1 4", "2");
}

#[test]
fn nil_ranks_last_in_either_direction_and_lies_in_no_range() {
    for (direction, order) in [("DESC", ["most", "least"]), ("ASC", ["least", "most"])] {
        let mut db = Db::new();
        db.ok(format!("RANK.CREATE b FIELD r RATIO n d 0 {direction} FIELD n FIELD d TIES DENSE"));
        db.ok(format!("RANK.MSET b 5 none 0 0 same 0 0 below 9 -1 most {} 1 least {} 1", MAX - 1, 1 - MAX));
        let rows = db.ok("RANK.TOP b");
        let ranks = [0, 1, 2, 3, 4].map(|at| format!("{} {}", rows[at][0], rows[at][1].as_str().unwrap()));
        assert_eq!(ranks.join(" "), format!("1 {} 2 {} 3 below 4 none 4 same", order[0], order[1]));
        db.is("RANK.COUNT b", "5");
        db.is("RANK.COUNT b -inf +inf", "2");
        db.is(format!("RANK.COUNT b {MAX} +inf"), "0");
        db.is(format!("RANK.BYSCORE b -inf -{MAX}"), "");
        db.is("RANK.GET b none JSON", r#"{"rank":4,"member":"none","score":{"r":null,"n":"0","d":"0"}}"#);
    }
}

#[test]
fn atleast_is_judged_in_each_view_apart() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD pace RATIO hours km 3 ATLEAST 2.5 ASC FIELD hours FIELD km DECIMAL 1 PERIOD DAY");
    db.is("RANK.INCR b ida 1 2.4", "applied 1 nil [nil 1 2.4]");
    db.clock("2027-03-11T12:00:00Z");
    db.is("RANK.INCR b ida 0 0.1", "applied 1 1 [0.400 1 2.5]");
    db.is("RANK.HISTORY b ida", "all 1 [0.400 1 2.5]; day:2027-03-10 1 [nil 1 2.4]; day:2027-03-11 1 [nil 0 0.1]");
}

#[test]
fn a_ratio_out_of_range_refuses_the_write_and_its_whole_batch() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD n FIELD d FIELD r RATIO n d 9");
    db.refuses("RANK.SET b a 9223372037 1", "a ratio of member 'a' would overflow");
    db.ok("RANK.SET b a 9223372037 2");
    db.refuses("RANK.MINCR b 2 fine 1 1 a 0 -1", "ratio");
    db.refuses("RANK.PLACE b 9223372037 1", "ratio");
    db.ok("RANK.CREATE whole FIELD n FIELD d FIELD r RATIO n d 0");
    db.refuses(format!("RANK.SET whole a {MAX} 1"), "ratio");
    db.ok("RANK.CREATE w FIELD n WEIGHT 0 FIELD d WEIGHT 0 FIELD r RATIO n d 0 WEIGHT 1000000000000");
    db.refuses("RANK.MINCR w 2 fine 1 1 a 10000000 1", "total");
}

#[test]
fn writes_never_name_a_ratio_or_count_it() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD r RATIO n d 1 FIELD n CAP 5 FIELD d");
    db.refuses("RANK.INCR b a FIELDS 1 r 1", "RATIO");
    db.refuses("RANK.INCR b a 1 SET r 1", "RATIO");
    db.refuses("RANK.INCR b a 1 2 3", "too many");
    db.refuses("RANK.ALTER b FIELD r CAP 1", "no CAP");
    db.is("RANK.INCR b a 9 2", "capped 1 nil [2.5 5 2] added=[5 2]");
    db.is("RANK.SET b a 9 9 BEST", "skipped 1 1 [2.5 5 2]");
    db.ok("RANK.ALTER b FIELD d CAP 1");
    db.part_is("RANK.INFO b", "fields/2/cap", "1");
}

#[test]
fn a_definition_is_checked_and_told_back() {
    let mut db = Db::new();
    for (fields, cause) in [
        ("FIELD r RATIO n d 2 FIELD n", "'d' to be an INT or DECIMAL field"),
        ("FIELD r RATIO r r 2", "'r' to be"),
        ("FIELD n FLOAT FIELD r RATIO n n 2", "'n' to be"),
        ("FIELD n HALFLIFE 5 FIELD r RATIO n n 2", "'n' to be"),
        ("FIELD n FIELD r RATIO n n 10", "digits"),
        ("FIELD n FIELD r RATIO n n 1 CAP 5", "no CAP"),
        ("FIELD n FIELD r RATIO n n 1 INT", "twice"),
        ("FIELD n FIELD n RATIO n n 1", "twice"),
        ("FIELD n FIELD r RATIO n n 1 ATLEAST 1.5", "ATLEAST '1.5'"),
        ("FIELD n FIELD r RATIO n n 1 ATLEAST -1", "negative"),
        ("FIELD n ATLEAST 1", "needs a RATIO"),
        ("FIELD n WEIGHT 1 FIELD r RATIO n n 1", "every field"),
    ] {
        db.refuses(format!("RANK.CREATE b {fields}"), cause);
    }
    db.refuses(format!("RANK.CREATE b FIELD n {}", repeat(16, |at| format!("FIELD r{at} RATIO n n 0"))), "16 fields");

    db.ok("RANK.CREATE b FIELD atleast RATIO ratio halflife 3 ATLEAST 2 ASC FIELD ratio FIELD halflife DECIMAL 1");
    let info = db.ok("RANK.INFO b");
    let expected = json!({"name": "atleast", "type": "decimal", "digits": 3, "order": "asc", "weight": null, "cap": null,
        "per": null, "ratio": ["ratio", "halflife"], "atleast": "2.0", "halflife": null});
    assert_eq!((&info["fields"][0], &info["fields"][1]["ratio"]), (&expected, &json!(null)));
    let create = crate::support::notation(&info["create"]);
    db.is(format!("RANK.CREATE b {create} IFNOTEXISTS"), "OK");
    db.refuses(format!("RANK.CREATE b {} IFNOTEXISTS", create.replace("2.0", "3")), "FIELD");
    db.ok(format!("RANK.CREATE other {}", create.replace("2.0", "3")));
    db.refuses("RANK.TOPSHARDS 2 b other 5", "other fields");
}
