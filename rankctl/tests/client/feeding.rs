//! Batches of events, and following a log.

use crate::rig::{self, Proxy, SIXTEEN, lines};
use rankctl::{Board, Error, Feeder, Query, Shards, Status, Write};
use std::time::Duration;
use testkit::Server;

const MEMBERS: u64 = 10;

/// The log's events after `from`, each of which adds 1 to one of the members.
fn log(from: u64, to: u64) -> Vec<(u64, Write)> {
    (from + 1..=to).map(|offset| (offset, Write::incr(format!("m{}", offset % MEMBERS), [1]))).collect()
}

fn follow(feeder: &mut Feeder<u64>, end: u64) {
    while feeder.position() < end {
        let (from, to) = (feeder.position(), end.min(feeder.position() + 1_300));
        assert_eq!(feeder.send(from, to, &log(from, to)), Ok(Default::default()));
    }
}

#[track_caller]
fn check(board: &Board, end: u64) {
    let scores: Vec<_> = board.top(99, &Query::new()).unwrap().into_iter().flat_map(|row| row.score).collect();
    assert_eq!(scores, vec![(end / MEMBERS).to_string(); MEMBERS as usize]);
    assert!(board.positions("log").unwrap().iter().all(|position| *position == end.to_string()));
}

#[test]
fn a_feeder_resumes_each_shard_from_its_own_position() {
    let server = Server::start();
    let proxy = Proxy::to(server.port());
    let board = rig::create(&proxy.url(), Shards::Count(3), "");
    let (mut feeder, mut rival) = (board.feeder("log").unwrap(), board.feeder("log").unwrap());
    follow(&mut feeder, 500);
    server.client().ok("COPY lb:1 backup");
    proxy.lose_reply_to("RANK.FEED");
    follow(&mut feeder, 3_000);
    check(&board, 3_000);

    // One shard goes back, as after a failover, first under a running feeder and then before a new one.
    server.client().ok("COPY backup lb:1 REPLACE");
    feeder.send(3_000, 3_010, &log(3_000, 3_010)).unwrap();
    assert_eq!(feeder.position(), 500);
    feeder.send(3_010, 3_020, &log(3_010, 3_020)).unwrap();
    assert_eq!(board.positions("log").unwrap(), ["3020", "500", "3020"]);
    follow(&mut feeder, 3_100);
    check(&board, 3_100);
    server.client().ok("COPY backup lb:1 REPLACE");
    follow(&mut board.feeder("log").unwrap(), 3_200);
    follow(&mut rival, 3_300);
    check(&board, 3_300);
}

#[test]
fn a_feeder_reports_what_was_not_applied_and_refuses_disorder() {
    let server = Server::start();
    let board = rig::create(&server.url(), SIXTEEN, "");
    let mut feeder = board.feeder::<u64>("log").unwrap();
    let events = [(1, Write::incr("ann", [1])), (1, Write::incr("bo", ["lots"])), (4, Write::remove("cy"))];
    for (from, to) in [(1, 9), (0, 3), (9, 0)] {
        assert!(matches!(feeder.send(from, to, &events), Err(Error::Invalid(_))));
    }
    let report = feeder.send(0, 9, &events).unwrap();
    assert!(matches!(&report.others[..], [(1, Err(_)), (2, Ok(fed))] if fed.status == Status::Skipped), "{report:?}");

    server.client().ok("DEL lb:5");
    assert_eq!(feeder.send(9, 10, &[]).unwrap().failures, [Error::MissingShard("lb:5".into())]);
    assert_eq!(feeder.position(), 9);
    server.client().ok_all(["RANK.CREATE lb:5", "RANK.FEED lb:5 SOURCE log 0 17-2 0"]);
    assert!(matches!(feeder.refresh(), Err(Error::Invalid(why)) if why.contains("17-2")));
}

#[test]
fn a_fed_batch_keeps_its_order_and_is_repeated_only_with_ids() {
    let server = Server::start();
    let proxy = Proxy::to(server.port());
    let board = rig::create(&proxy.url(), Shards::Count(2), "");
    let mut writes: Vec<_> = (0..1_000).map(|n| Write::incr(format!("m{}", n % 10), [1]).id(n.to_string())).collect();
    writes[700] = Write::incr("m0", ["lots"]);
    writes[901] = writes[1].clone();
    let results = board.feed(&writes);
    let odd = (0..1_000).filter(|&n| !results[n].as_ref().is_ok_and(|fed| fed.status == Status::Applied));
    assert_eq!(odd.collect::<Vec<_>>(), [700, 901]);

    proxy.lose_reply_to("RANK.FEED");
    assert_eq!(board.feed(&[Write::incr("m5", [1])]).remove(0).unwrap().status, Status::Duplicate);
    proxy.lose_reply_to("RANK.FEED");
    assert!(matches!(board.feed(&[Write::incr("m5", [1]).without_id()])[0], Err(Error::Uncertain(_))));
    assert_eq!(lines(&board.top(1, &Query::new()).unwrap()), ["1 m5 102"]);
    rig::add_members(&board, 10);
    assert_eq!(rig::calls(&server, "eval"), 0);
}

#[test]
fn a_set_is_not_repeated_over_the_increment_that_followed_it() {
    let server = Server::start();
    let proxy = Proxy::to(server.port());
    for (shards, command) in [(Shards::Count(1), "RANK.FEED"), (Shards::None, "RANK.INCR")] {
        server.client().ok("FLUSHALL");
        let board = rig::create(&proxy.url(), shards, "");
        proxy.lose_reply_to(command);
        let writes = [Write::set("ann", [10]), Write::incr("ann", [5]), Write::remove("bo"), Write::incr("bo", [7])];
        assert!(board.write_all(&writes).iter().all(|result| matches!(result, Err(Error::Uncertain(_)))));
        assert_eq!(lines(&board.top(5, &Query::new()).unwrap()), ["1 ann 15", "2 bo 7"]);
    }
}

/// Writes whose outcomes depend on their order, with an error and a repeat among them.
fn varied_writes(count: u64, is_mixed: bool) -> Vec<Write> {
    let write = |n: u64| match (format!("m{}", n % 37), n % 11) {
        (member, 0) if is_mixed && n < 100 => Write::set(member, [n]),
        (member, 1) if is_mixed && n < 100 => Write::remove(member),
        (member, _) => Write::incr(member, [n]),
    };
    let mut writes: Vec<_> = (0..count).map(write).collect();
    writes[170] = Write::incr("m0", ["lots"]);
    writes[180] = writes[2].clone();
    writes
}

#[test]
fn sharded_writes_are_fed_with_the_outcomes_of_single_ones_and_go_singly_where_a_batch_is_refused() {
    let cases = [
        ("PING", 900, false, true),
        ("PING", 250, true, true),
        ("CONFIG SET rank.max-rows 150", 900, false, false),
        ("ACL SETUSER default -rank.feed", 900, false, false),
        ("ACL SETUSER default -rank.rem", 250, true, false),
        ("ACL SETUSER default -rank.rem", 900, true, false),
    ];
    for (setting, count, is_mixed, is_fed) in cases {
        let writes = varied_writes(count, is_mixed);
        let run = |send: &dyn Fn(&Board) -> Vec<_>| {
            let server = Server::start();
            let board = rig::create(&server.url(), Shards::Count(2), "");
            server.client().ok(setting);
            (send(&board), rig::calls(&server, "rank.incr"))
        };
        let (expected, _) = run(&|board| writes.iter().map(|write| board.write(write)).collect());
        assert!(matches!(&expected[170], Err(Error::Server(why)) if why.contains("lots")));
        assert_eq!(expected[180].as_ref().unwrap().status, Status::Duplicate);
        let (outcomes, singles) = run(&|board| board.write_all(&writes));
        assert!(outcomes == expected, "{setting}, {count} writes");
        assert_eq!(singles == 0, is_fed, "{setting}, {count} writes");
    }
}

#[test]
fn writes_whose_confirmation_is_forbidden_are_not_sent_again() {
    let server = Server::start();
    let board = rig::create(&server.url(), Shards::Count(2), "").confirmed_by(1, Duration::from_millis(10));
    server.client().ok("ACL SETUSER default -wait");
    let outcomes = board.write_all(&vec![Write::incr("ann", [1]).without_id(); 3]);
    assert!(outcomes.iter().all(Result::is_err), "{outcomes:?}");
    assert_eq!(lines(&board.top(1, &Query::new()).unwrap()), ["1 ann 3"]);
}
