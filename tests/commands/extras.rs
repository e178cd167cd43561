//! What a row can carry after its score.

use crate::support::Db;

#[test]
fn extras_come_in_the_order_asked_for_on_every_read() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP club");
    db.ok("RANK.SET b ann 5 META m VERSION 3 IN club red AT 2027-01-02T03:04:05Z");
    db.ok("RANK.SNAPSHOT b then");
    let forwards = "WITHMETA WITHTIME WITHPERCENT WITHVERSION WITHTTL WITHGROUPS SINCE then";
    let row = "1 ann 5 m 2027-01-02T03:04:05.000000Z 100.00 3 -1 [[club red 1]] 1";
    for read in [
        "GET b ann",
        "TOP b",
        "NEAR b ann",
        "AMONG b 1 ann",
        "BYSCORE b 5 5",
        "SAMPLE b 1",
        "TOPSHARDS 1 b 1",
        "NEARSHARDS 1 b ann",
    ] {
        db.is(format!("RANK.{read} {forwards}"), row);
        db.is(format!("RANK.{read} WITHTTL WITHSCORES WITHMETA"), "1 ann 5 -1 m");
    }
    db.part_is(format!("RANK.PAGE b 1 1 {forwards}"), "rows", row);
    db.part_is(format!("RANK.SCAN b 0 {forwards}"), "1", row);
}

#[test]
fn percent_uses_the_shared_rank_and_rounds_up() {
    let mut db = Db::new();
    db.ok("RANK.MSET b 3 ann 2 bo 1 cy 1");
    db.is("RANK.TOP b WITHPERCENT", "1 ann 2 33.34; 2 bo 1 66.67; 3 cy 1 66.67");
    db.ok("RANK.SET b di 0");
    db.is("RANK.GET b ann WITHPERCENT", "1 ann 2 25.00");
}

#[test]
fn a_board_that_breaks_ties_by_member_has_no_times() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b TIEBREAK MEMBER");
    db.ok("RANK.SET b ann 1");
    db.is("RANK.GET b ann WITHTIME", "1 ann 1 nil");
}

#[test]
fn server_times_never_tie_and_at_takes_them_back() {
    let mut db = Db::new();
    db.client.ok_all((0..200).map(|n| format!("RANK.SET b{} m{n} 1", n % 2)));
    let rows = db.client.ok_all((0..200).map(|n| format!("RANK.GET b{} m{n} WITHTIME", n % 2)));
    let times: Vec<_> = rows.iter().map(|row| row[3].as_str().unwrap()).collect();
    assert!(times.is_sorted_by(|a, b| a < b), "{times:?}");
    db.ok(format!("RANK.SET copy ann 1 AT {}", times[7]));
    db.part_is("RANK.GET copy ann WITHTIME", "3", times[7]);
}

#[test]
fn since_uses_the_same_group_and_numbering() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP club");
    db.ok("RANK.SET b top 9");
    db.ok("RANK.SET b ann 5 IN club red");
    db.ok("RANK.SET b bo 5 IN club red");
    db.ok("RANK.SNAPSHOT b then");
    db.ok("RANK.SET b bo 7");
    db.ok("RANK.SET b top IN club red");
    db.ok("RANK.SET b new 1");
    db.is("RANK.TOP b SINCE then", "1 top 9 1; 2 bo 7 3; 3 ann 5 2; 4 new 1 nil");
    db.is("RANK.TOP b SINCE then IN club red", "1 top 9 nil; 2 bo 7 2; 3 ann 5 1");
    db.is("RANK.GET b bo SINCE then TIES SHARED", "2 bo 7 2");
    db.is("RANK.GET b bo VIEW then SINCE all", "3 bo 5 2");
    for read in ["TOP b", "TOP b 0", "GET b nobody", "NEAR b nobody", "PAGE b OF nobody 5"] {
        db.refuses(format!("RANK.{read} SINCE never"), "never");
    }
}

#[test]
fn a_percentage_in_a_cut_view_is_of_the_members_before_the_cut() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP city PERIOD DAY TOP 2");
    db.ok("RANK.MINCR b 5 a 50 b 40 c 30 d 20 e 10");
    db.client.ok_all(["a", "b", "e"].map(|member| format!("RANK.SET b {member} IN city oslo")));
    db.ok("RANK.SNAPSHOT b s TOP 2");
    db.client.ok_all(["RANK.MSET other 3 x 45 y 2 z 1", "RANK.SNAPSHOT other s TOP 1"]);
    db.clock("2027-03-11T12:00:00Z");
    for view in ["s", "day:-1"] {
        db.is(format!("RANK.TOP b VIEW {view} WITHPERCENT"), "1 a 50 20.00; 2 b 40 40.00");
        db.is(format!("RANK.TOP b VIEW {view} IN city oslo WITHPERCENT"), "1 a 50 50.00; 2 b 40 100.00");
    }
    db.is("RANK.AMONG b 1 b RELATIVE VIEW s WITHPERCENT", "1 b 40 40.00");
    assert!(db.show("RANK.GET b b VIEW s WITHPERCENT JSON").contains(r#""percent":"40.00""#));
    db.is("RANK.TOPSHARDS 2 b other 5 VIEW s WITHPERCENT", "1 a 50 12.50; 2 x 45 25.00; 3 b 40 37.50");
    db.is("RANK.NEARSHARDS 2 b other x 0 VIEW s WITHPERCENT", "2 x 45 25.00");
    db.ok("RANK.HIDE b a VIEW s");
    db.is("RANK.TOP b VIEW s WITHPERCENT", "1 b 40 25.00");
}
