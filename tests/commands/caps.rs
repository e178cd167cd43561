//! `CAP` and `NOPARTIAL`.

use std::sync::Barrier;
use std::thread;

use crate::support::Db;

#[test]
fn a_cap_is_per_member_and_per_field() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x WEIGHT 1 CAP 10 FIELD y DECIMAL 1 WEIGHT 1 CAP 2.5 FIELD z WEIGHT 0");
    db.is("RANK.INCR b ann 10 1", "applied 1 nil [11.0 10 1.0 0]");
    db.is("RANK.INCR b ann 1 2 7", "capped 1 1 [12.5 10 2.5 7] added=[0 1.5 7]");
    db.is("RANK.INCR b ann 1 -1 SET z 3", "capped 1 1 [11.5 10 1.5 3] added=[0 -1.0 0]");
    db.is("RANK.INCR b bo 10 NOPARTIAL", "applied 2 nil [10.0 10 0.0 0]");
    db.idle("RANK.INCR b cy 1 2.6 NOPARTIAL", "rejected nil nil nil");
}

#[test]
fn float_fields_have_caps_too() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x FLOAT CAP 1.5");
    db.ok("RANK.INCR b ann 1.25");
    db.is("RANK.INCR b ann 1", "capped 1 1 1.5 added=0.25");
}

#[test]
fn only_purge_gives_allowance_back() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x CAP 10");
    db.ok("RANK.INCR b ann 10");
    db.is("RANK.INCR b ann -4", "applied 1 1 6");
    db.is("RANK.INCR b ann 4", "capped 1 1 6 added=0");
    db.is("RANK.SET b ann 500", "applied 1 1 500");
    db.ok("RANK.REM b ann");
    db.is("RANK.INCR b ann 4 EX 60", "capped 1 nil 0 added=0");
    db.clock("2027-03-10T13:00:00Z");
    db.is("RANK.INCR b ann 4", "capped 1 nil 0 added=0");
    db.ok("RANK.PURGE b ann");
    db.is("RANK.INCR b ann 4", "applied 1 nil 4");
}

#[test]
fn the_allowance_renews_by_the_boards_calendar() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD d CAP 5 FIELD w CAP 8 PER WEEK TZ Asia/Tokyo DAYSTART 04:00");
    db.ok("RANK.INCR b ann 5 5");
    db.clock("2027-03-11T03:50:00+09:00");
    db.part_is("RANK.INCR b ann 5 1", "added", "0 1");
    db.clock("2027-03-11T04:00:00+09:00");
    db.part_is("RANK.INCR b ann 5 5", "added", "5 2");
    db.clock("2027-03-15T04:00:00+09:00");
    db.part_is("RANK.INCR b ann 9 9", "added", "5 8");
}

#[test]
fn a_late_event_spends_its_own_day_until_that_closes() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x CAP 10");
    db.ok("RANK.INCR b ann 7");
    db.clock("2027-03-11T00:02:00Z");
    db.part_is("RANK.INCR b ann 7 AT 2027-03-10T23:59:00Z", "added", "3");
    db.part_is("RANK.INCR b ann 4", "status", "applied");
    db.clock("2027-03-11T00:30:00Z");
    db.part_is("RANK.INCR b ann 7 AT 2027-03-10T23:59:00Z", "added", "6");
}

#[test]
fn a_batch_shares_the_allowance() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x CAP 10");
    db.is("RANK.MINCR b 3 ann 6 ann 6 ann 6", "3");
    db.is("RANK.GET b ann", "1 ann 10");
    db.ok("RANK.ALTER b FIELD x CAP 15");
    db.is("RANK.INCR b ann 9", "capped 1 1 15 added=5");
    db.ok("RANK.ALTER b FIELD x CAP 3");
    db.is("RANK.INCR b ann 9", "capped 1 1 15 added=0");
    db.ok("RANK.ALTER b FIELD x CAP 0");
    db.is("RANK.INCR b ann 9", "applied 1 1 24");
}

#[test]
fn twenty_clients_at_once_fill_a_cap_exactly() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x CAP 100");
    let all_ready = &Barrier::new(20);
    let applied = thread::scope(|scope| {
        let clients = [(); 20].map(|()| {
            let mut client = db.server.client();
            scope.spawn(move || {
                all_ready.wait();
                client.ok("RANK.INCR b ann 10")["status"] == "applied"
            })
        });
        clients.map(|client| client.join().unwrap())
    });
    assert_eq!(applied.iter().filter(|&&whole| whole).count(), 10);
    db.is("RANK.GET b ann", "1 ann 100");
}
