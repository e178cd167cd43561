//! What one client may take, and stopping.

use crate::support::{Events, Service, assert_has, rest, server_with, signal};
use std::io::{Read, Write};
use testkit::wait_until;

#[test]
fn connections_past_the_limit_are_refused_until_one_ends() {
    let (server, _redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --max-connections 2");
    let mut held = vec![Events::open(&service, "lb/live"), Events::open(&service, "lb/live")];
    let refusal = rest(service.begin("lb/top"));
    assert_has(&refusal, "503 Service Unavailable\r\nretry-after: 1");
    let (head, body) = refusal.split_once("\r\n\r\n").unwrap();
    assert_has(head, &format!("content-length: {}", body.len()));
    assert_has(head, "cache-control: no-store");
    held.pop();
    wait_until("a free place", || rest(service.begin("lb/top")).contains("ann"));
}

#[test]
fn a_client_that_is_slow_to_ask_or_to_read_loses_its_place() {
    let (server, mut redis) = server_with(&[]);
    redis.ok_all((0..20).map(|n| format!("RANK.SET lb m{n} 1 META {}", "x".repeat(50_000))));
    let unread = "GET /v1/boards/lb/top?count=20 HTTP/1.1\r\nhost: x\r\n\r\n".repeat(200);
    for sent in ["", "GET /healthz HTTP/1.1\r\nhost:", &unread] {
        let service = Service::start(&server, "lb --with-meta --cache 1h --max-connections 1 --client-timeout 200ms");
        let mut slow = service.connect();
        slow.write_all(sent.as_bytes()).ok();
        wait_until("the slow client to be dropped", || rest(service.begin("/healthz")).contains("200 OK"));
        assert!(rest(slow).matches("200 OK").count() < 200);
    }
}

#[test]
fn a_request_or_an_answer_that_is_too_large_is_refused() {
    let (server, mut redis) = server_with(&[]);
    redis.ok_all((0..140).map(|n| format!("RANK.SET lb m{n} 1 META {}", "x".repeat(60_000))));
    let service = Service::start(&server, "lb --with-meta");
    assert_has(&service.refused("lb/top?count=140", 400), "over 8 MiB");
    assert_eq!(service.send("GET", "lb/top", &[("cookie", &"x".repeat(17_000))]).status, 431);
}

#[test]
fn a_signal_stops_it_cleanly_even_with_a_stream_open() {
    let (server, _redis) = server_with(&["RANK.SET lb ann 1"]);
    assert!(Service::start(&server, "lb").stop("INT").success());
    let mut service = Service::start(&server, "lb");
    let events = Events::open(&service, "lb/live");
    assert!(service.stop("TERM").success());
    assert_eq!((events.count(), service.log()), (1, String::new()));
}

#[test]
fn callers_who_leave_do_not_pile_up_reads_without_end() {
    let (server, _redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --max-connections 300");
    service.ok("lb/top");
    signal(server.pid(), "STOP");
    wait_until("the limit", || {
        let callers: Vec<_> = (0..100).map(|_| service.begin("lb/members/ann?view=none")).collect();
        service.get("/assets/embed.css");
        drop(callers);
        service.log().contains("too many reads")
    });
    assert_eq!(service.delayed("lb/top")["total"], 1);
    service.refused("lb/members/ann", 503);
    signal(server.pid(), "CONT");
    assert_eq!(service.fresh("lb/members/ann")["row"]["rank"], 1);
}

#[test]
fn a_live_page_past_the_limit_is_refused_until_another_ends() {
    rlimit::increase_nofile_limit(4_096).unwrap();
    let (server, _redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --cache 1h");
    let path = |offset| format!("lb/live?offset={offset}");
    let mut held: Vec<_> = (0..1_000).map(|offset| service.begin(&path(offset))).collect();
    for stream in &mut held {
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.0 200");
    }
    assert_has(&service.refused(&path(1_000), 503), "too many different pages");
    assert_eq!(Events::open(&service, &path(0)).next().unwrap()["total"], 1);
    held.pop();
    wait_until("a free place", || service.send("HEAD", &path(1_000), &[]).status == 200);
}
