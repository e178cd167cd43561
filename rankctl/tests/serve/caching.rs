//! The cache, and what makes the service a CDN's origin.

use crate::support::{Service, assert_has, calls, rest, server_with, signal};
use std::io::Read;
use testkit::{Client, wait_until};

fn fill(redis: &mut Client, members: usize) {
    redis.ok_all((0..members).map(|n| format!("RANK.SET lb member-{n} {n}")));
}

#[test]
fn a_thousand_callers_who_miss_together_cause_one_read() {
    rlimit::increase_nofile_limit(4_096).unwrap();
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --cache 1h");
    signal(server.pid(), "STOP");
    let spellings = ["lb/top", "lb/top?count=10", "%6Cb/top?offset=0&view="];
    let mut callers: Vec<_> = spellings.iter().cycle().take(1_001).map(|path| service.begin(path)).collect();
    // The caller who began the read leaves. By the time that a later request is answered, the others are waiting.
    callers.remove(0);
    service.ok("/openapi.json");
    signal(server.pid(), "CONT");
    callers.into_iter().for_each(|caller| assert_has(&rest(caller), r#""member":"ann""#));
    assert_eq!(calls(&mut redis, "rank.top"), 1);
}

#[test]
fn pages_are_cached_for_a_while_and_a_member_never() {
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let (long, short) = (Service::start(&server, "lb --cache 1h"), Service::start(&server, "lb --cache 50ms"));
    let paths = ["lb/top", "lb/members/ann", "lb/members/ann/history"];
    let first = paths.map(|path| long.get(path));
    short.ok("lb/top");
    redis.ok("RANK.SET lb ann 2");
    assert_eq!(long.get("lb/top").body, first[0].body);
    assert_eq!(long.rows("lb/members/ann"), "1:ann=2");
    assert_eq!(long.ok("lb/members/ann/history")[0][2], "2");
    let public = "public, max-age=3600, stale-while-revalidate=3600, stale-if-error=86400";
    assert_eq!(first.each_ref().map(|reply| reply.header("cache-control")), [public, "no-store", "no-store"]);
    wait_until("the page to expire", || short.rows("lb/top") == "1:ann=2");
    wait_until("the page to tell its age", || !long.get("lb/top").header("age").is_empty());
}

#[test]
fn a_tag_holds_until_the_rows_change_and_on_every_instance() {
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let (service, other) = (Service::start(&server, "lb"), Service::start(&server, "lb"));
    let first = service.get("lb/top");
    let tag = first.header("etag");
    for given in [tag, &tag[2..], &format!("\"x\", {tag}"), "*"] {
        let reply = other.send("GET", "lb/top", &[("if-none-match", given)]);
        assert_eq!((reply.status, reply.text(), reply.header("etag")), (304, "", tag));
        assert_eq!(reply.header("cache-control"), first.header("cache-control"));
    }
    redis.ok("RANK.SET lb ann 2");
    let changed = service.send("GET", "lb/top", &[("if-none-match", tag)]);
    assert!(changed.status == 200 && changed.header("etag") != tag);
}

#[test]
fn a_page_is_compressed_for_those_who_take_that() {
    let (server, mut redis) = server_with(&[]);
    fill(&mut redis, 100);
    let service = Service::start(&server, "lb --cache 1h");
    (50..100).for_each(|count| drop(service.get(&format!("lb/top?count={count}"))));
    let plain = service.get("lb/top?count=100");
    for (accepted, compressed) in
        [("gzip", true), ("br, GZIP ;q=0.5", true), ("*", true), ("br", false), ("gzip;q=0, *", false)]
    {
        let reply = service.send("GET", "lb/top?count=100", &[("accept-encoding", accepted)]);
        assert_eq!((reply.header("content-encoding") == "gzip", reply.header("vary")), (compressed, "accept-encoding"));
        let mut body = reply.body.clone();
        if compressed {
            body.clear();
            flate2::read::GzDecoder::new(&reply.body[..]).read_to_end(&mut body).unwrap();
            assert!(reply.body.len() < body.len() / 4);
        }
        assert_eq!(body, plain.body);
    }
    let head = service.send("HEAD", "lb/top?count=100", &[]);
    assert_eq!((head.header("content-length"), head.text()), (&plain.body.len().to_string()[..], ""));
}

#[test]
fn other_origins_may_read_only_if_they_are_named() {
    let (server, _redis) = server_with(&["RANK.SET lb ann 1"]);
    let (game, other) = ("https://game.example", "https://other.example");
    for (flags, allowed) in [("", ["", ""]), ("--cors https://Game.example/", [game, ""]), ("--cors *", ["*", "*"])] {
        let service = Service::start(&server, &format!("lb {flags}"));
        for (origin, allowed) in [game, other].into_iter().zip(allowed) {
            for (method, path) in
                [("GET", "lb/top"), ("GET", "lb/members/nobody"), ("HEAD", "lb/live"), ("OPTIONS", "lb/top")]
            {
                let reply = service.send(method, path, &[("origin", origin), ("access-control-request-method", "GET")]);
                assert_eq!(reply.header("access-control-allow-origin"), allowed, "{flags}: {method} {path}");
            }
        }
        let varies =
            service.get("lb/top").headers.get_all("vary").iter().any(|on| on.to_str().unwrap().contains("origin"));
        assert!(varies || !flags.contains("https"));
    }
}

#[test]
fn the_cache_keeps_within_its_memory_and_keeps_what_is_asked_for_most() {
    const PAGES: u64 = 40;
    let (server, mut redis) = server_with(&[&format!("RANK.SET lb ann 1 META {}", "x".repeat(20_000))]);
    let service = Service::start(&server, "lb --with-meta --cache 1h --cache-memory 1");
    for count in 0..PAGES {
        service.fresh("lb/top");
        service.fresh(&format!("lb/top?count={}", 100 + count));
    }
    let before = calls(&mut redis, "rank.top");
    (0..PAGES).for_each(|count| drop(service.fresh(&format!("lb/top?count={}", 100 + count))));
    // Each page holds over 40,000 bytes, so at most 26 fit.
    assert!(calls(&mut redis, "rank.top") - before >= PAGES - 26);
    redis.ok("RANK.SET lb ann 2");
    assert_eq!(service.rows("lb/top"), "1:ann=1");
}
