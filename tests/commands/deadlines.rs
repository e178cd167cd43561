//! Member expiry.

use testkit::{Server, wait_until};

use crate::support::Db;

/// Minutes left, to the nearest since the clock runs on; `None` without a deadline.
fn minutes_left(db: &mut Db, member: &str) -> Option<u64> {
    let row = db.ok(format!("RANK.GET b {member} WITHTTL"));
    assert!(row[3] == -1 || row[3].is_u64(), "{row}");
    row[3].as_u64().map(|ms| (ms + 30_000) / 60_000)
}

#[test]
fn the_four_options() {
    let mut db = Db::new();
    for (write, left) in [
        ("SET b ann 1", None),
        ("INCR b ann 1 EX 600", Some(10)),
        ("INCR b ann 1", Some(10)),
        ("SET b ann PX 1200000", Some(20)),
        ("SET b ann 5 KEEPTTL", Some(20)),
        ("SET b ann 6 EX 300 AT 2020-01-01T00:00:00Z", Some(5)),
        ("SET b ann PERSIST", None),
    ] {
        db.ok(format!("RANK.{write}"));
        assert_eq!(minutes_left(&mut db, "ann"), left, "{write}");
    }
    db.refuses("RANK.SET b ann 1 EX 0", "EX");
    db.refuses("RANK.SET b ann 1 PX -5", "PX");
    db.refuses("RANK.SET b ann 1 EX 9223372036854775807", "EX");
    db.refuses("RANK.SET b ann 1 EX 5 PERSIST", "PERSIST");
}

#[test]
fn memberttl_restarts_with_values_only() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b MEMBERTTL 3600");
    db.ok("RANK.MSET b 7 a 1 b 1 c 1 d 1 e 1 f 1 g 1");
    db.clock("2027-03-10T12:40:00Z");
    for (member, write, left) in [
        ("a", "INCR b a 0", Some(60)),
        ("b", "SET b b META x", Some(20)),
        ("c", "INCR b c 1 KEEPTTL", Some(20)),
        ("d", "INCR b d 1 PERSIST", None),
        ("e", "MINCR b 1 e 1 KEEPTTL", Some(20)),
        ("f", "MSET b 1 f 2", Some(60)),
        ("g", "SET b g 0 BEST", Some(20)),
    ] {
        db.ok(format!("RANK.{write}"));
        assert_eq!(minutes_left(&mut db, member), left, "{write}");
    }
    db.ok("RANK.ALTER b MEMBERTTL 0");
    db.clock("2027-03-10T13:10:00Z");
    db.is("RANK.TOP b", "1 d 2; 2 f 2; 3 a 1");
}

#[test]
fn expiry_clears_the_open_views_and_spares_the_frozen() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY GROUP club");
    db.ok("RANK.INCR b ann 9 EX 600 META m IN club red");
    db.ok("RANK.SNAPSHOT b before");
    db.is("RANK.GET b ann VIEW before WITHTTL", "1 ann 9 -1");
    db.clock("2027-03-10T12:30:00Z");
    db.is("RANK.HISTORY b ann", "before 1 9");
    db.is("RANK.GET b ann VIEW before WITHMETA IN club red", "1 ann 9 m");
    db.is("RANK.INCR b ann 1", "applied 1 nil 1");
    db.is("RANK.GET b ann WITHMETA WITHGROUPS WITHTTL", "1 ann 1 nil [] -1");
}

#[test]
fn a_write_finds_an_overdue_member_absent() {
    let mut db = Db::new();
    // Nothing runs in the background during a transaction.
    let replies =
        db.client.ok_all(["MULTI", "RANK.SET b ann 50 PX 1", "DEBUG SLEEP 0.02", "RANK.INCR b ann 1 NX", "EXEC"]);
    assert_eq!(replies[4][2]["score"], "1");
    db.is("RANK.GET b ann WITHTTL", "1 ann 1 -1");
}

#[test]
fn members_expire_by_the_real_clock_with_no_help() {
    let server = Server::builder().without_debug_commands().start();
    let mut client = server.client();
    client.ok_all((0..3000).map(|n| format!("RANK.SET b m{n} {n} PX 30")));
    client.ok("RANK.SET b stays 0");
    wait_until("the members to expire", || client.info_number("rank", "rank_expired_members") == 3000);
    assert_eq!(client.ok("RANK.COUNT b"), 1);
}
