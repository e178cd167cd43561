//! `ALERTTOP` and `ALERTJUMP`.

use testkit::{Client, Value, json};

use crate::support::{Db, notation};

struct Watched {
    db: Db,
    listener: Client,
}

impl Watched {
    /// A board of a to e, scoring 50 down to 10.
    fn new(definition: &str) -> Watched {
        let mut db = Db::new();
        db.ok(format!("RANK.CREATE b {definition}"));
        db.ok("RANK.MINCR b 5 a 50 b 40 c 30 d 20 e 10");
        let mut listener = db.server.client();
        listener.subscribe("SUBSCRIBE rank:b");
        Watched { db, listener }
    }

    fn alerts(&mut self) -> Vec<Value> {
        let pushes = self.listener.take_pushes();
        let payloads = pushes.iter().map(|push| push[2].as_str().unwrap());
        payloads.map(|text| serde_json::from_str(text).unwrap()).collect()
    }

    /// Checks a command's alerts, sorted, each as `event member rank previous`.
    #[track_caller]
    fn sends(&mut self, command: &str, expected: &str) {
        self.db.ok(format!("RANK.{command}"));
        let parts = ["event", "member", "rank", "previous"];
        let alerts = self.alerts().into_iter();
        let mut seen: Vec<_> = alerts.map(|alert| parts.map(|part| notation(&alert[part])).join(" ")).collect();
        seen.sort();
        self.db.compare(command, &seen.join("; "), expected);
    }
}

#[test]
fn both_sides_of_a_crossing_are_told() {
    let mut board = Watched::new("ALERTTOP 2");
    board.sends("INCR b e 15", "");
    board.sends("INCR b b 20", "");
    board.sends("INCR b c 25", "enter c 2 3; leave a 3 2");
    board.sends("SET b b 0", "enter a 2 3; leave b 5 1");
    board.sends("SET b new 99", "enter new 1 nil; leave a 3 2");
    board.sends("SET b e 100 NX", "");
    board.sends("MSET b 1 d 100", "enter d 1 5; leave c 3 2");
}

#[test]
fn removals_pull_the_next_member_in() {
    let mut board = Watched::new("ALERTTOP 2");
    board.sends("HIDE b a", "enter c 2 3; leave a nil 1");
    board.sends("UNHIDE b a", "enter a 1 nil; leave c 3 2");
    board.sends("REM b b", "enter c 2 3; leave b nil 2");
    board.sends("SET b a EX 600", "");
    board.sends("DEBUG CLOCK 1900000000000", "enter d 2 3; leave a nil 1");
    board.sends("PURGE b c", "enter e 2 3; leave c nil 1");
    board.sends("TRIM b 1", "leave e nil 2");
    board.sends("SNAPSHOT b season RESET", "");
}

#[test]
fn an_evicted_member_leaves() {
    let mut board = Watched::new("ALERTTOP 5 MAXLEN 5");
    board.sends("SET b new 35", "enter new 3 nil; leave e nil 5");
    board.sends("SET b weak 1", "");
}

#[test]
fn a_jump_is_a_long_climb_that_ends_in_the_top() {
    let mut board = Watched::new("ALERTTOP 3 ALERTJUMP 2");
    board.sends("SET b b 55", "");
    board.sends("SET b c 60", "jump c 1 3");
    board.sends("SET b e 51", "enter e 3 5; jump e 3 5; leave a 4 3");
    board.sends("ALTER b ALERTTOP 1", "");
    board.sends("SET b d 56", "");
    board.sends("ALTER b ALERTTOP 0 ALERTJUMP 0", "");
    board.sends("SET b a 99", "");
}

#[test]
fn only_the_default_view_alerts_and_the_payload_is_json() {
    let mut board = Watched::new("ALERTTOP 1 PERIOD DAY");
    board.sends("INCR b e 500 VIEW day", "");
    board.db.ok("RANK.REM b a");
    let alerts = board.alerts();
    let left = json!({"event": "leave", "member": "a", "rank": null, "previous": 1, "score": null});
    let came = json!({"event": "enter", "member": "b", "rank": 1, "previous": 2, "score": "40"});
    assert!(alerts.len() == 2 && alerts.contains(&left) && alerts.contains(&came), "{alerts:?}");
}

#[test]
fn the_edge_is_in_rows_and_the_ranks_follow_ties() {
    let mut board = Watched::new("ALERTTOP 2 TIES SHARED");
    board.sends("SET b e 40", "");
    board.sends("REM b a", "enter e 1 2; leave a nil 1");
}

#[test]
fn corrections_send_none_except_for_what_they_do_to_the_default_view() {
    let mut board = Watched::new("ALERTTOP 2 PERIOD DAY");
    board.db.clock("2027-03-11T12:00:00Z");
    board.sends("SET b e 99 VIEW day:-1 AMEND", "");
    board.sends("REM b a VIEW day:-1 AMEND", "");
    board.sends("HIDE b b VIEW day:-1", "");
    board.sends("HIDE b a ALLVIEWS", "enter c 2 3; leave a nil 1");
    board.sends("UNHIDE b a ALLVIEWS", "enter a 1 nil; leave c 3 2");
    board.sends("INCR b c 15 AT 2027-03-10T23:00:00Z AMEND", "enter c 2 3; leave b 3 2");
    board.sends("RENAME b a z", "");
    board.sends("RENAME b d b SUM", "");

    let mut board = Watched::new("ALERTTOP 2 PERIOD DAY NOALL");
    board.db.clock("2027-03-11T12:00:00Z");
    board.sends("INCR b e 99 AT 2027-03-10T23:00:00Z AMEND", "");
}
