//! The list of boards, and their rules and views.

use crate::cluster::Cluster;
use crate::support::{Console, create, ladder};
use rankctl::{Shards, Write};
use testkit::Server;

#[test]
fn shards_are_one_board_and_numbered_boards_are_not() {
    let server = Server::start();
    ladder(&server.url(), "arena", Shards::Count(5), 200);
    let mut db = server.client();
    db.ok_all((0..3).map(|level| format!("RANK.MSET level:{level} 2 ann 1 bo 2")));
    db.ok_all(["RANK.INCR Solo ann 7", "SET plain text", "ZADD set 1 a"]);
    db.call(&[&b"RANK.INCR"[..], b"odd\xff", b"ann", b"1"]);
    let console = Console::on(&server);
    let list = console.until("/", "6 boards");
    assert_eq!(
        list.each("<h2>", "</h2>")[1..],
        ["Solo", "arena 5 shards", "level:0", "level:1", "level:2", "odd\\xff"]
    );
    list.says("Highest score 1 m200 200 2 m199 199 3 m198 198 200 members").says("not UTF-8");

    let found = |words: &str| console.page(&format!("/?q={words}")).links("/ranking");
    assert_eq!(found("sOL"), ["/ranking?board=Solo"]);
    assert_eq!(found("2+lev"), ["/ranking?board=level:2"]);
    assert_eq!(found("arena:3"), ["/ranking?board=arena:3", "/ranking?board=arena&shards=5"]);
    console.page("/?q=zebra").says("No board matches");
    console.page("/ranking?board=arena").says("arena 5 shards").says("200 members");
    console.get("/ranking?board=set").is(400).says("rankctl import NEWKEY --zset set");
    Console::start(&server.url(), &["--match", "level:*"]).until("/", "3 boards").lacks("arena");
}

#[test]
fn a_long_list_is_paged_and_costs_only_its_page() {
    let server = Server::start();
    let mut db = server.client();
    db.ok_all((0..3_000).map(|number| format!("RANK.INCR league-{number:04} ann 1")));
    let console = Console::on(&server);
    console.until("/", "3,000 boards");
    db.ok("CONFIG RESETSTAT");
    let last = console.page("/?from=2999");
    assert_eq!(
        last.says("2,999–3,000 of 3,000").links("/ranking"),
        ["/ranking?board=league-2998", "/ranking?board=league-2999"]
    );
    assert!(
        db.info("commandstats", "cmdstat_RANK.INFO")
            .or(db.info("commandstats", "cmdstat_rank.info"))
            .unwrap()
            .starts_with("calls=4,")
    );
    assert_eq!(db.info("commandstats", "cmdstat_keys"), None);
}

#[test]
fn rules_are_told_in_words() {
    let server = Server::start();
    let mut db = server.client();
    db.ok("RANK.CREATE fleet FIELD trips WEIGHT 2 CAP 1500 PER WEEK FIELD fines DECIMAL 2 ASC WEIGHT -0.5 \
        FIELD rate RATIO fines trips 1 ATLEAST 3 WEIGHT 0 TIEBREAK LAST TIES DENSE GROUP depot TOTALS \
        PERIOD DAY KEEP 7 TOP 50 ROLLING 3 WEEK AUTOSNAP MONTH KEEP 1 TZ Europe/Oslo DAYSTART 04:00 \
        LATE 7200 MEMBERTTL 259200 ALERTTOP 10 ALERTJUMP 5");
    db.ok("RANK.CREATE news FIELD heat HALFLIFE 3600 FIELD age FLOAT ASC MAXLEN 1000 PERIOD HOUR NOALL");
    let console = Console::on(&server);
    let rules = console.page("/rules?board=fleet");
    for sentence in [
        "The highest total ranks first. It is 2 × trips − 0.5 × fines + 0 × rate.",
        "the highest trips, then the lowest fines, then the highest rate.",
        "whoever got there last is ahead. They share a rank, and no rank is skipped.",
        "at most 1500 each week",
        "fines is exact, with 2 decimals.",
        "rate is fines divided by trips, to 1 decimal. It has no value until trips is at least 3.",
        "by the sum of their members’ scores",
        "A new ranking starts every day. The last 7 are kept, cut to the best 50 rows.",
        "in the last 3 weeks",
        "saved at the end of every month. The last one is kept.",
        "late scores for 2 hours",
        "Days begin at 04:00 in the zone Europe/Oslo",
        "does not score for 3 days is removed",
        "leaves the top 10, or ends there after rising 5 places",
    ] {
        rules.says(sentence);
    }
    let rules = console.page("/rules?board=news");
    rules.says("The highest heat ranks first. On a tie it is the lowest age.").says("half its value every 1 hour");
    rules.says("There is no all-time ranking").says("Only the best 1,000 are kept").lacks("Groups");
    console.page("/ranking?board=news").says("This hour 0 members");
}

#[test]
fn views_and_bans_are_listed() {
    let server = Server::start();
    let mut db = server.client();
    db.ok_all(["RANK.MSET lb 3 ann 3 bo 2 cy 1", "RANK.SNAPSHOT lb podium TOP 2", "RANK.SNAPSHOT lb rankctl:tmp:1"]);
    db.ok_all(["RANK.SET lb bo 9 VIEW podium AMEND", "RANK.HIDE lb cy", "RANK.HIDE lb ghost"]);
    let console = Console::on(&server);
    console.page("/views?board=lb").says("all Open 2 podium Snapshot Corrected").says("2 of 3").lacks("rankctl:tmp");
    console.page("/hidden?board=lb").says("2 members Member score cy 1 ghost –");
}

#[test]
fn a_cluster_is_one_server() {
    let cluster = Cluster::start();
    ladder(&cluster.url(), "arena", Shards::Count(8), 300);
    let boards = ["a", "b", "c"].map(|name| create(&cluster.url(), name, Shards::None, "ALERTTOP 1"));
    assert!((0..3).all(|node| cluster.keys_on(node).iter().any(|key| key.len() == 1)));
    let console = Console::start(&cluster.url(), &[]);
    console.until("/", "4 boards").says("arena 8 shards");
    assert_eq!(console.page("/ranking?board=arena&from=300").rows(), ["300 m1 1"]);
    let operations = console.page("/operations");
    cluster.nodes.iter().for_each(|node| _ = operations.says(&format!("127.0.0.1:{}", node.port())));

    let subscribers = || cluster.nodes.iter().filter(|node| node.client().ok("PUBSUB NUMPAT") == 1).count();
    testkit::wait_until("the subscription", || subscribers() == 1);
    for (board, member) in boards.iter().zip(["ann", "bo", "cy"]) {
        board.write(&Write::incr(member, [1])).unwrap();
        console.until("/alerts?events=all", &format!("{member} {}", board.name()));
    }
    assert_eq!(console.page("/alerts?events=all").rows().len(), 3);
}
