//! Server-sent events.

use crate::support::{Events, Service, brief, calls, server_with, signal};
use std::time::{Duration, Instant};
use testkit::wait_until;

#[test]
fn listeners_get_the_top_at_once_and_then_only_when_it_changes() {
    let (server, mut redis) = server_with(&["RANK.MSET lb 2 ann 2 bob 1"]);
    let service = Service::start(&server, "lb");
    let mut events = Events::open(&service, "lb/live?count=1");
    assert_eq!(brief(&events.next().unwrap()["rows"]), "1:ann=2");
    redis.ok("RANK.SET lb bob 0");
    let before = calls(&mut redis, "rank.top");
    wait_until("more looks", || calls(&mut redis, "rank.top") > before + 2);
    redis.ok(r#"RANK.SET lb "two\n\ndata: lines" 3"#);
    let changed = events.find(|page| page["total"] == 3 && page["rows"][0]["score"] != "2").unwrap();
    assert_eq!(changed["rows"][0]["member"], "two\n\ndata: lines");
    redis.ok("RANK.SET lb bob -1");
    let before = calls(&mut redis, "rank.top");
    wait_until("more looks", || calls(&mut redis, "rank.top") > before + 3);
    redis.ok("RANK.SET lb ann 4");
    assert_eq!(brief(&events.next().unwrap()["rows"]), "1:ann=4");
    redis.ok("DEL lb");
    assert_eq!(events.next(), None);
}

#[test]
fn many_listeners_share_one_poller_which_ends_with_the_last() {
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let (service, began) = (Service::start(&server, "lb"), Instant::now());
    let mut listeners: Vec<_> = (0..200).map(|_| Events::open(&service, "lb/live")).collect();
    redis.ok("RANK.SET lb ann 2");
    assert!(listeners.iter_mut().all(|events| events.any(|page| brief(&page["rows"]) == "1:ann=2")));
    // One poller looks at most ten times a second.
    assert!(u128::from(calls(&mut redis, "rank.top")) <= 2 + began.elapsed().as_millis() / 100);
    drop(listeners);
    let mut last = (0, Instant::now());
    wait_until("the looks to stop", || {
        let looks = calls(&mut redis, "rank.top");
        last = if looks == last.0 { last } else { (looks, Instant::now()) };
        last.1.elapsed() > Duration::from_millis(600)
    });
}

#[test]
fn a_stream_tells_of_an_outage_and_of_its_end() {
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --timeout 200ms");
    service.fresh("lb/top");
    let mut events = Events::open(&service, "lb/live");
    signal(server.pid(), "STOP");
    assert_eq!(brief(&events.find(|page| page["delayed"] == true).unwrap()["rows"]), "1:ann=1");
    signal(server.pid(), "CONT");
    redis.ok("RANK.SET lb ann 2");
    assert!(events.any(|page| page["delayed"] == false && brief(&page["rows"]) == "1:ann=2"));
}
