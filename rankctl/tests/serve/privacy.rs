//! What is never shown.

use crate::support::{Service, assert_has, calls, job, server_with};
use std::time::Instant;
use testkit::{json, wait_until};

const ROUTES: [&str; 6] = ["top", "top?count=x", "members/ann", "members/ann/history", "views", "live"];

#[test]
fn a_board_that_is_not_named_looks_like_one_that_does_not_exist() {
    let boards = ["lb", "secret", "lb2", "league:1", "xleague:1"].map(|key| format!("RANK.SET {key} ann 1"));
    let (server, mut redis) = server_with(&["ZADD league:set 1 ann", "SET league:text x"]);
    redis.ok_all(boards);
    let service = Service::start(&server, "lb league:*");
    assert_eq!((service.rows("lb/top"), service.rows("league:1/top")), ("1:ann=1".into(), "1:ann=1".into()));
    for board in ["secret", "lb2", "LB", "lb%00", "xleague:1", "*", "%ff", "lb%2F..%2Fsecret", "absent"] {
        for route in ROUTES {
            assert_eq!(service.refused(&format!("{board}/{route}"), 404), "no such board");
        }
        assert_eq!(service.refused(&format!("/embed/{board}"), 404), "no such board");
    }
    for board in ["league:set", "league:text", "league:2", "league:*"] {
        for route in ROUTES.iter().filter(|route| !route.contains('?')) {
            assert_eq!(service.refused(&format!("{board}/{route}"), 404), "no such board");
        }
    }
}

#[test]
fn a_pattern_shows_sharded_boards_whole_and_never_a_part() {
    let (server, mut redis) = server_with(&[]);
    job(&server, "create lb --shards 2 TIES DENSE");
    redis.ok_all(
        ["ann", "bob", "eve", "kim"]
            .map(|name| format!("RANK.SET lb:{} {name} 1", crc32fast::hash(name.as_bytes()) % 2)),
    );
    let service = Service::start(&server, "l* --shards 2 --ties shared");
    assert_eq!(service.ok("lb/members/kim")["total"], 4);
    service.refused("lb:0/top", 404);
    redis.ok("DEL lb:1");
    service.refused("lb/top", 503);
    assert_has(&service.delayed("lb/members/kim").to_string(), "ann");
}

#[test]
fn metadata_is_shown_only_when_asked_for() {
    let (server, _redis) = server_with(&["RANK.SET lb ann 2 META private", "RANK.SET lb bob 1", "RANK.SNAPSHOT lb s"]);
    let (without, with) = (Service::start(&server, "lb"), Service::start(&server, "lb --with-meta"));
    for path in ["lb/top", "lb/top?view=s", "lb/members/ann", "lb/members/bob"] {
        assert!(!without.ok(path).to_string().contains("meta"));
        assert_has(&with.ok(path).to_string(), r#""meta":"private""#);
    }
}

#[test]
fn a_hidden_member_is_in_no_answer_even_of_a_view_that_froze_before() {
    let (server, mut redis) = server_with(&["RANK.MSET lb 3 ann 3 cheat 2 bob 1", "RANK.SNAPSHOT lb s"]);
    let service = Service::start(&server, "lb");
    assert_eq!(service.rows("lb/top?view=s"), "1:ann=3 2:cheat=2 3:bob=1");
    // After the removal, only the list of the hidden has it.
    for change in ["RANK.HIDE lb cheat", "RANK.REM lb cheat"] {
        redis.ok(change);
        assert_eq!(service.rows("lb/top"), "1:ann=3 2:bob=1");
        assert_eq!(service.refused("lb/members/cheat", 404), service.refused("lb/members/nobody", 404));
        assert_eq!(service.ok("lb/members/cheat/history"), json!([]));
        service.refused("lb/members/cheat?view=s", 404);
        wait_until("the ban to be known", || service.rows("lb/top?view=s") == "1:ann=3 3:bob=1");
        assert_eq!(service.rows("lb/members/bob?view=s"), "1:ann=3 3:bob=1");
    }
    redis.ok("RANK.UNHIDE lb cheat");
    wait_until("the pardon to be known", || service.rows("lb/top?view=s") == "1:ann=3 2:cheat=2 3:bob=1");
}

#[test]
fn a_long_list_of_the_hidden_is_read_whole_and_not_for_every_request() {
    const SLICES: u64 = 8;
    let (server, mut redis) = server_with(&["RANK.SET lb ann 0"]);
    for verb in ["'RANK.SET','lb',n,n", "'RANK.HIDE','lb',n"] {
        redis.ok("RANK.SNAPSHOT lb s REPLACE");
        redis.ok(format!(r#"EVAL "for n = 1, {} do redis.call({verb}) end" 0"#, SLICES * 250));
    }
    let began = Instant::now();
    let service = Service::start(&server, "lb");
    assert_eq!(service.rows("lb/top?view=s&count=1000&offset=1001"), "2001:ann=0");
    (0..20).for_each(|page| assert_eq!(service.rows(&format!("lb/top?view=s&count=100&offset={}", page * 100)), ""));
    // Each command is followed by 10 ms of rest.
    assert!(u128::from(calls(&mut redis, "rank.scan")) <= u128::from(2 * SLICES) + began.elapsed().as_millis() / 10);
}

#[test]
fn the_snapshots_of_jobs_are_not_views() {
    let (server, _redis) = server_with(&["RANK.SET lb ann 1", "RANK.SNAPSHOT lb rankctl:tmp:1"]);
    let service = Service::start(&server, "lb");
    assert_eq!(service.ok("lb/views").as_array().unwrap().len(), 1);
    assert_eq!(service.ok("lb/members/ann/history"), json!([["all", 1, "1"]]));
    service.refused("lb/top?view=rankctl:tmp:1", 400);
}

#[test]
fn the_documented_acl_is_enough_and_a_missing_right_shows_nothing() {
    let manual = std::fs::read_to_string(testkit::repo_root().join("docs/serve.md")).unwrap();
    let rule = manual.lines().find(|line| line.starts_with("ACL SETUSER")).unwrap();
    let (server, mut redis) =
        server_with(&[rule, "RANK.CREATE lb GROUP city", "RANK.SET lb ann 1 IN city oslo", "RANK.SNAPSHOT lb s"]);
    let url = server.url().replace("//", "//public:secret@");
    let service = Service::at(&url, "lb");
    for path in ["top?view=s&since=all&in=city:oslo", "members/ann?view=s", "members/ann/history", "views"] {
        assert_ne!(service.ok(&format!("lb/{path}")).to_string().len(), 2);
    }
    assert_eq!((service.ok("/healthz")["redis"].clone(), service.log()), (json!(true), String::new()));

    redis.ok("ACL SETUSER public -rank.scan");
    let service = Service::at(&url, "lb");
    assert_eq!(service.rows("lb/top"), "1:ann=1");
    assert!(!service.refused("lb/top?view=s", 503).contains("NOPERM"));
    assert_has(&service.log(), "cannot list the hidden members: NOPERM");
}

#[test]
fn the_embed_holds_its_title_as_text_and_loads_only_from_here() {
    let (server, _redis) = server_with(&[]);
    let service = Service::start(&server, "*");
    for path in ["/embed/%3Cimg%20src=x%3E", "/embed/lb?title=%3Cimg+src%3Dx%3E&utm_source=mail"] {
        let reply = service.get(path);
        assert_has(reply.text(), "&lt;img src=x&gt;");
        assert!(!reply.text().contains("<img") && !reply.text().contains("//"));
        assert_has(reply.header("content-security-policy"), "default-src 'none'");
    }
}
