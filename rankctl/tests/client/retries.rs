//! Lost replies, timeouts and confirmation by replicas.

use crate::rig::{self, Proxy, SIXTEEN, lines};
use rankctl::{Board, Error, Query, Shards, Snapshot, Status, Write};
use std::thread;
use std::time::Duration;
use testkit::{PATIENCE, Server};

fn top(board: &Board) -> Vec<String> {
    lines(&board.top(10, &Query::new()).unwrap())
}

#[test]
fn a_lost_reply_is_retried_only_where_that_counts_once() {
    for shards in [Shards::None, SIXTEEN] {
        let server = Server::start();
        let proxy = Proxy::to(server.port());
        let board = rig::create(&proxy.url(), shards, "");
        let lossy = |write: Write| {
            proxy.lose_reply_to("RANK.");
            board.write(&write).map(|outcome| outcome.status)
        };
        assert_eq!(lossy(Write::set("ann", [10])), Ok(Status::Applied));
        assert_eq!(lossy(Write::incr("ann", [1])), Ok(Status::Duplicate));
        assert!(matches!(lossy(Write::incr("ann", [1]).without_id()), Err(Error::Uncertain(_))));
        assert!(matches!(lossy(Write::set("bo", [1]).if_absent()), Err(Error::Uncertain(_))));
        proxy.lose_reply_to("RANK.TOP");
        assert_eq!(top(&board), ["1 ann 12", "2 bo 1"]);

        proxy.lose_reply_to("RANK.SNAPSHOT");
        assert_eq!(board.snapshot(&Snapshot::new("season").reset()).unwrap().members, 2);
        assert_eq!(board.count(&Query::new().view("season")), Ok(2));
    }
}

#[test]
fn a_board_that_remembers_no_ids_gets_no_retry() {
    let server = Server::start();
    let proxy = Proxy::to(server.port());
    let board = rig::create(&proxy.url(), SIXTEEN, "DEDUP 0");
    proxy.lose_reply_to("RANK.INCR");
    assert!(matches!(board.write(&Write::incr("ann", [1])), Err(Error::Uncertain(_))));
    assert_eq!(top(&board), ["1 ann 1"]);
}

#[test]
fn an_increment_that_timed_out_counts_once() {
    let server = Server::start();
    rig::create(&server.url(), SIXTEEN, "");
    let url = format!("{}?timeout=0.3&retry=120", server.url());
    let client = testkit::wait_for("a quick answer", || rankctl::Client::connect(&url).ok());
    let board = client.open("lb", SIXTEEN).unwrap();
    rig::signal(server.pid(), "STOP");
    thread::scope(|scope| {
        let write = scope.spawn(|| board.write(&Write::incr("ann", [1])));
        thread::sleep(Duration::from_secs(1));
        rig::signal(server.pid(), "CONT");
        assert_eq!(write.join().unwrap().unwrap().score, ["1"]);
    });
    assert_eq!(top(&board), ["1 ann 1"]);
}

#[test]
fn a_duplicate_is_confirmed_only_once_a_replica_has_the_original() {
    let primary = Server::start();
    let replica = primary.replica();
    let open = |timeout| rig::create(&primary.url(), SIXTEEN, "").confirmed_by(1, timeout);
    open(PATIENCE).write(&Write::incr("bo", [1])).unwrap();

    rig::signal(replica.pid(), "STOP");
    let write = Write::incr("ann", [2]);
    // The second connection has written nothing, so WAIT alone would be content.
    for _ in 0..2 {
        assert_eq!(open(Duration::from_millis(100)).write(&write), Err(Error::Unconfirmed));
    }
    rig::signal(replica.pid(), "CONT");
    assert_eq!(open(PATIENCE).write(&write).unwrap().status, Status::Duplicate);

    let copy = rankctl::Client::connect(&replica.url()).unwrap().open("lb", SIXTEEN).unwrap();
    assert_eq!(top(&copy), ["1 ann 2", "2 bo 1"]);
    assert!(matches!(copy.write(&write), Err(Error::Server(why)) if why.starts_with("READONLY")));
}

#[test]
fn a_repeat_that_changes_nothing_is_not_confirmed_before_the_original() {
    let primary = Server::start();
    let (replica, proxy) = (primary.replica(), Proxy::to(primary.port()));
    rig::add_members(&rig::create(&proxy.url(), SIXTEEN, ""), 1);
    let open = || rig::create(&proxy.url(), SIXTEEN, "").confirmed_by(1, Duration::from_millis(100));
    rig::signal(replica.pid(), "STOP");
    proxy.lose_reply_to("RANK.REM");
    assert_eq!(open().write(&Write::remove("m0")), Err(Error::Unconfirmed));
    for _ in 0..2 {
        assert_eq!(open().snapshot(&Snapshot::new("s")), Err(Error::Unconfirmed));
    }
}
