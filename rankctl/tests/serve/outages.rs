//! A server that is down, that hangs, or that was never there.

use crate::support::{Reply, Service, assert_has, brief, calls, job, server_with, signal};
use testkit::{Server, json, wait_for, wait_until};

#[allow(dead_code)]
#[path = "../client/rig/cluster.rs"]
mod cluster;

const PATHS: [&str; 4] = ["lb/top", "lb/members/ann", "lb/members/ann/history", "lb/views"];

#[test]
fn the_last_good_pages_outlive_a_server_that_is_down_or_hangs() {
    for hangs in [false, true] {
        let (mut server, _redis) = server_with(&["RANK.MSET lb 2 ann 2 bob 1", "SAVE"]);
        let service = Service::start(&server, "lb --timeout 100ms");
        let good = PATHS.map(|path| service.fresh(path));
        if hangs {
            signal(server.pid(), "STOP")
        } else {
            server.kill()
        }

        for (path, good) in PATHS.into_iter().zip(good) {
            let (first, again) = (service.delayed(path), service.delayed(path));
            assert_eq!(first, again);
            assert!(first.is_object() || first == good);
            assert!(["view", "total", "rows", "row", "near"].iter().all(|name| first.get(name) == good.get(name)));
        }
        for never_read in ["lb/top?count=3", "lb/members/bob", "lb/live?count=3"] {
            assert!(!service.refused(never_read, 503).contains("127.0.0.1"));
        }
        service.refused("lb/top?count=x", 400);
        service.refused("other/top", 404);
        assert_eq!(service.get("/embed/lb").status, 200);
        assert_eq!(service.ok("/healthz"), json!({"status": "degraded", "redis": false}));
        assert_has(&service.log(), "rankctl: ");

        if hangs {
            signal(server.pid(), "CONT")
        } else {
            server.restart()
        }
        server.client().ok("RANK.SET lb bob 3");
        for path in ["lb/top", "lb/top?count=3"] {
            wait_until("the recovery", || brief(&service.fresh(path)["rows"]) == "1:bob=3 2:ann=2");
        }
        assert_eq!(service.fresh("lb/members/ann")["row"]["rank"], 2);
        wait_until("good health", || service.ok("/healthz") == json!({"status": "ok", "redis": true}));
    }
}

#[test]
fn it_starts_while_the_server_is_down_or_hangs() {
    for hangs in [false, true] {
        let (mut server, _redis) = server_with(&["RANK.SET lb ann 1", "RANK.SET league:1 bob 1", "SAVE"]);
        if hangs {
            signal(server.pid(), "STOP")
        } else {
            server.kill()
        }
        let service = Service::start(&server, "lb league:* --timeout 100ms");
        assert_has(&service.log(), "serving all the same");
        service.refused("lb/top", 503);
        service.refused("league:1/top", 503);
        if hangs {
            signal(server.pid(), "CONT")
        } else {
            server.restart()
        }
        assert_eq!(brief(&service.fresh("lb/top")["rows"]), "1:ann=1");
        assert_eq!(brief(&service.fresh("league:1/top")["rows"]), "1:bob=1");
    }
}

#[test]
fn a_read_that_hangs_is_not_joined_by_others_and_serves_when_it_ends() {
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --cache 1h --timeout 50ms");
    service.fresh("lb/views");
    signal(server.pid(), "STOP");
    (0..20).for_each(|_| drop(service.refused("lb/top", 503)));
    signal(server.pid(), "CONT");
    service.fresh("lb/top");
    assert_eq!(calls(&mut redis, "rank.top"), 1);
}

#[test]
fn a_last_good_page_loses_those_who_were_hidden_or_removed_since() {
    let (mut server, mut redis) = server_with(&["RANK.MSET lb 3 cheat 3 ann 2 gone 1", "RANK.SNAPSHOT lb s"]);
    let service = Service::start(&server, "lb --timeout 100ms");
    for path in ["lb/top", "lb/members/cheat", "lb/members/cheat/history", "lb/members/gone"] {
        service.fresh(path);
    }
    redis.ok_all(["RANK.HIDE lb cheat", "RANK.REM lb gone"]);
    wait_until("the ban to be known", || service.fresh("lb/top?view=s")["rows"][0]["member"] == "ann");
    wait_until("the removal to be known", || service.get("lb/members/gone").status == 404);
    server.kill();
    assert_eq!(brief(&service.delayed("lb/top")["rows"]), "2:ann=2 3:gone=1");
    service.refused("lb/members/cheat", 404);
    assert_eq!(service.delayed("lb/members/cheat/history"), json!([]));
    service.refused("lb/members/gone", 503);
}

#[test]
fn a_board_that_the_module_has_put_aside_is_an_outage_and_not_the_callers_fault() {
    let (server, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb");
    service.ok("lb/top");
    redis.error("RANK.DEBUG PANIC lb");
    assert_eq!(brief(&service.delayed("lb/top")["rows"]), "1:ann=1");
}

#[test]
fn a_delayed_page_has_a_tag_of_its_own_and_is_not_kept_for_long() {
    let (mut server, _redis) = server_with(&["RANK.SET lb ann 1"]);
    let service = Service::start(&server, "lb --cache 2s --timeout 100ms");
    let is_delayed = |reply: &Reply| reply.header("rankboard-delayed") == "true";
    let good = wait_for("a page", || Some(service.get("lb/top")).filter(|reply| reply.status == 200));
    server.kill();
    let asked = || service.send("GET", "lb/top", &[("if-none-match", good.header("etag"))]);
    let delayed = wait_for("the page to expire", || Some(asked()).filter(is_delayed));
    assert_eq!(delayed.status, 200);
    assert_has(delayed.header("cache-control"), "max-age=1,");
}

#[test]
fn in_a_cluster_one_node_that_hangs_delays_the_page_and_does_not_shorten_it() {
    let cluster = cluster::Cluster::of(vec![Server::builder().config("cluster-node-timeout 60000"); 3]);
    job(&cluster.nodes[0], "create lb --shards 16");
    let board = rankctl::Client::connect(&cluster.url()).unwrap().open("lb", rankctl::Shards::Count(16)).unwrap();
    (0..100).for_each(|n| drop(board.write(&rankctl::Write::incr(format!("m{n}"), [n])).unwrap()));
    let service = Service::at(&cluster.url(), "lb --shards 16 --timeout 300ms");
    let good = service.fresh("lb/top?offset=70&count=2");
    assert_eq!((brief(&good["rows"]), &good["total"]), ("71:m29=29 72:m28=28".into(), &json!(100)));
    signal(cluster.nodes[1].pid(), "STOP");
    assert_eq!(service.delayed("lb/top?offset=70&count=2")["rows"], good["rows"]);
    signal(cluster.nodes[1].pid(), "CONT");
    assert_eq!(service.fresh("lb/members/m0")["row"]["rank"], 100);
}

#[test]
fn a_board_that_is_made_anew_with_more_shards_is_an_outage_and_not_half_a_board() {
    let (server, mut redis) = server_with(&[]);
    job(&server, "create lb --shards 2");
    let service = Service::start(&server, "lb --shards 2");
    let good = service.ok("lb/top");
    redis.ok("DEL lb:0 lb:1");
    job(&server, "create lb --shards 4");
    redis.ok_all((0..8).map(|n| format!("RANK.SET lb:{} m{n} {n}", crc32fast::hash(format!("m{n}").as_bytes()) % 4)));
    assert_eq!(service.delayed("lb/top")["rows"], good["rows"]);
    service.refused("lb/top?count=1", 503);
    redis.ok("DEL lb:0 lb:1 lb:2 lb:3");
    job(&server, "create lb --shards 2");
    assert_eq!(service.fresh("lb/top?count=1")["total"], 0);
}
