//! Charts of the server, streams, alerts, canaries and metrics.

use crate::support::{Console, create, ladder, rankctl};
use rankctl::Shards;
use testkit::{Server, wait_until};

#[test]
fn the_charts_follow_what_the_server_does() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    db.ok("RANK.CREATE lb FIELD points CAP 5 PERIOD DAY");
    console.until("/operations", "Writes 0");
    db.ok_all([
        "RANK.INCR lb ann 1 ID a",
        "RANK.INCR lb ann 1 ID a",
        "RANK.INCR lb bo 9",
        "RANK.INCR lb cy 9",
        "RANK.TOP lb",
    ]);
    db.ok_all(["RANK.INCR lb di 1 AT 2020-01-01T00:00:00Z", "RANK.FEED lb 1 3 INCR ann lots"]);
    let page = console.until("/operations", "rank_feed_errors is 1");
    page.says("1 duplicate, 2 capped, and 1 that missed")
        .says(&format!("Replicas Board keys Memory 127.0.0.1:{}", server.port()));
    let tips = page.tips();
    for line in ["Writes", "Reads", "Duplicate", "Capped", "Missed", "Used"] {
        let values = tips
            .iter()
            .filter_map(|tip| tip.split_once(&format!("{line} "))?.1.split([' ', ',']).next()?.parse::<f64>().ok());
        assert!(values.fold(0.0, f64::max) > 0.0, "{line} in {tips:?}");
    }
    assert!(tips.iter().any(|tip| tip.contains("s, Reads ")), "no latency in {tips:?}");
    console.page("/operations?span=1h").says("1 hour ago");
}

#[test]
fn streams_show_each_shards_position() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    create(&server.url(), "lb", Shards::Count(4), "").feeder::<u64>("orders").unwrap().send(0, 40, &[]).unwrap();
    db.ok("RANK.INCR unfed ann 1");
    console.until("/streams", "lb orders 40").lacks("unfed");
    db.ok_all(["RANK.FEED lb:2 SOURCE orders 40 55 0", "RANK.FEED lb:3 SOURCE orders 40 0 0"]);
    console.page("/streams").says("lb orders shards 0-1 40 shard 2 55 none on 1 shard");
    console.page("/streams?q=unfed").says("No log feeds these boards");
}

#[test]
fn alerts_are_heard_again_after_a_restart_and_floods_do_not_bury_jumps() {
    let mut server = Server::start();
    let console = Console::on(&server);
    for member in ["<bo>", "cy"] {
        let mut db = server.client();
        wait_until("the subscription", || db.ok("PUBSUB NUMPAT") == 1);
        db.ok_all(["RANK.CREATE lb ALERTTOP 1 ALERTJUMP 2", &format!("RANK.MSET lb 3 a 9 b 8 {member} 1")]);
        db.ok_all([
            &format!("RANK.INCR lb {member} 20")[..],
            "PUBLISH rank:lb nonsense",
            "RANK.REM lb a",
            "RANK.REM lb b",
        ]);
        db.ok_all((0..150).map(|number| format!("RANK.SET lb {member}{number} {}", 100 + number)));
        assert_eq!(console.until("/alerts?events=all", &format!("{member}149 lb Entered")).rows().len(), 100);
        assert!(console.page("/alerts").rows()[0].ends_with(&format!("{member} lb Jumped Up 2 3 → 1 21")));
        server.restart();
    }
}

#[test]
fn a_canary_is_compared_with_its_board() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    ladder(&server.url(), "live", Shards::Count(2), 4);
    db.ok("RANK.MSET canary 5 m1 50 m4 40 m3 30 m2 20 fresh 10");
    console.page("/compare").says("Choose two boards");
    let page = console.page("/compare?a=live&b=canary");
    page.says("Top 5 overlap 4 Rank correlation -0.200 Moved in the top 5 4 Largest move there 4 → 1 m1");
    assert_eq!(
        page.rows()[3..],
        ["4 m1 1", "1 Up 3 m1 50", "2 Down 1 m4 40", "3 Down 1 m3 30", "4 Down 1 m2 20", "5 new fresh 10"]
    );
    ladder(&server.url(), "large", Shards::None, 900);
    console.page("/compare?a=large&b=large").says("Rank correlation 1.000 in a sample of 500");
    db.ok("RANK.CREATE empty");
    console.page("/compare?a=empty&b=empty").says("Rank correlation –");
    console.get("/compare?a=live&b=nothing").is(404);
}

#[test]
fn metrics_are_those_of_the_metrics_job() {
    let server = Server::start();
    ladder(&server.url(), "lb", Shards::Count(2), 10);
    let console = Console::on(&server);
    let scraped = console.until("/metrics", "board_members");
    assert!(scraped.header("content-type").starts_with("text/plain; version=0.0.4"));
    let printed = String::from_utf8(rankctl(&server.url(), &["metrics"]).output().unwrap().stdout).unwrap();
    let steady = printed.lines().filter(|line| !line.contains("command=") && !line.contains("slice"));
    assert!(printed.contains("rankboard_board_members{board=\"lb:1\"}"));
    steady.for_each(|line| assert!(scraped.body.lines().any(|own| own == line), "{line}"));
    scraped.says("rankboard_boards_omitted{} 0").says("command=\"rank.mset\"");

    server.client().ok_all((0..10_000).map(|number| format!("RANK.CREATE b{number}")));
    Console::on(&server).until("/metrics", "rankboard_boards_omitted{} 10002").lacks("board_members");
}
