//! `GROUP` and `IN`.

use crate::support::Db;

fn clubs() -> Db {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP club GROUP age PERIOD DAY TIES DENSE");
    db.ok("RANK.INCR b ann 9 IN age u18 IN club red");
    db.ok("RANK.INCR b bo 7 IN club blue IN age u18");
    db.ok("RANK.INCR b cy 5 IN club red");
    db.ok("RANK.INCR b di 3");
    db
}

#[test]
fn every_read_works_inside_a_group() {
    let mut db = clubs();
    for (read, expected) in [
        ("GET b cy", "2 cy 5"),
        ("GET b bo", "nil"),
        ("GET b ann WITHPERCENT", "1 ann 9 50.00"),
        ("TOP b VIEW day", "1 ann 9; 2 cy 5"),
        ("NEAR b cy", "1 ann 9; 2 cy 5"),
        ("AMONG b 2 bo cy", "2 cy 5"),
        ("BYSCORE b 0 8", "2 cy 5"),
        ("COUNT b", "2"),
        ("PLACE b 6", "2"),
    ] {
        db.is(format!("RANK.{read} IN club red"), expected);
    }
    db.part_is("RANK.PAGE b OF cy 1 IN club red", "page", "2");
    db.part_is("RANK.SCAN b 0 IN club blue", "1", "1 bo 7");
    db.is("RANK.SAMPLE b 9 IN club blue", "1 bo 7");
    db.is("RANK.TOP b IN club green", "");
    db.refuses("RANK.TOP b IN town x", "town");
    db.refuses("RANK.TOP b IN club red IN age u18", "IN");
}

#[test]
fn withgroups_follows_the_order_of_definition() {
    let mut db = clubs();
    db.part_is("RANK.GET b ann WITHGROUPS", "3", "club red 1; age u18 1");
    db.part_is("RANK.GET b bo WITHGROUPS", "3", "club blue 1; age u18 2");
    db.is("RANK.GET b di WITHGROUPS", "4 di 3 []");
}

#[test]
fn a_transfer_moves_the_score_in_the_open_views_only() {
    let mut db = clubs();
    db.ok("RANK.SNAPSHOT b before");
    db.ok("RANK.INCR b ann 1 IN club blue VIEW all");
    db.is("RANK.TOP b IN club blue", "1 ann 10; 2 bo 7");
    db.is("RANK.TOP b IN club blue VIEW day", "1 ann 9; 2 bo 7");
    db.is("RANK.TOP b IN club red VIEW before", "1 ann 9; 2 cy 5");
    db.ok("RANK.SET b ann IN club ''");
    db.is("RANK.GET b ann WITHGROUPS", "1 ann 10 [[age u18 1]]");
    db.refuses("RANK.SET b ann IN club x IN club y", "club");
}

#[test]
fn membership_outlasts_periods_and_resets() {
    let mut db = clubs();
    db.ok("RANK.SNAPSHOT b season RESET");
    db.clock("2027-03-12T12:00:00Z");
    db.ok("RANK.INCR b cy 1");
    db.is("RANK.TOP b IN club red", "1 cy 1");
    db.is("RANK.TOP b IN club red VIEW day", "1 cy 1");
    db.is("RANK.TOP b IN club red VIEW day:-2", "1 ann 9; 2 cy 5");
}

#[test]
fn an_added_group_starts_empty() {
    let mut db = clubs();
    db.ok("RANK.SNAPSHOT b before");
    db.ok("RANK.ALTER b GROUP town");
    db.is("RANK.COUNT b IN town hull", "0");
    db.ok("RANK.SET b di IN town hull");
    db.is("RANK.TOP b IN town hull VIEW day", "1 di 3");
    db.is("RANK.TOP b IN town hull VIEW before", "");
}

#[test]
fn three_dimensions_and_50_000_groups() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP x GROUP y GROUP z");
    db.client.ok_all((0..50_000).map(|n| format!("RANK.SET b m{n} {n} IN x {n} IN y {} IN z {}", n / 10, n % 2)));
    db.is("RANK.SNAPSHOT b s RESET", "50000");
    db.is("RANK.GET b m3 WITHGROUPS VIEW s", "49997 m3 3 [[x 3 1] [y 0 7] [z 1 24999]]");
}
