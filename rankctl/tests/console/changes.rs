//! Bans, corrections and snapshots.

use crate::support::{Console, create, escaped, ladder};
use rankctl::{Query, Shards};
use std::io::Write;
use std::net::TcpStream;
use testkit::{Server, json, wait_until};

#[test]
fn without_the_flag_nothing_is_offered_or_done() {
    let server = Server::start();
    server.client().ok("RANK.INCR lb ann 5");
    let console = Console::on(&server);
    console.page("/member?board=lb&member=ann").lacks("Ban").lacks("Correct");
    assert!(console.page("/ranking?board=lb").links("/snapshot").is_empty());
    for path in ["/ban", "/unban", "/correct", "/snapshot", "/log"] {
        console.get(&format!("{path}?board=lb&member=ann")).is(403).says("rankctl console --allow-writes");
    }
    console.post("/confirm", "ticket=1").is(403);
}

#[test]
fn a_ban_asks_first_happens_once_and_is_logged() {
    let server = Server::start();
    let (console, mut db) = (Console::writable(&server), server.client());
    let member = b"mal\xff\n\x1b[2J";
    db.call(&[&b"RANK.MSET"[..], b"lb", b"2", member, b"99", b"ann", b"5"]);
    db.ok("RANK.SNAPSHOT lb past");
    let mut counts = || [db.ok("RANK.COUNT lb"), db.ok("RANK.COUNT lb VIEW past")];
    let ask = |path: &str, rest: &str| console.page(&format!("{path}?board=lb&member={}{rest}", escaped(member)));

    let asking = ask("/ban", "");
    asking.says("rank 1, with 99").says("loses its rank in every open view").says("snapshots stay as they are");
    assert_eq!((counts(), console.log().len()), ([json!(2), json!(2)], 0));
    console
        .follow(console.confirm(&asking, "too\nfast"))
        .says("from the open views.")
        .says("Yes, banned")
        .says("Unban");
    assert_eq!(counts(), [1, 2]);
    console.follow(console.confirm(ask("/ban", "&reach=all").says("changes those results"), ""));
    assert_eq!(counts(), [1, 1]);
    console.follow(console.confirm(&ask("/unban", "&reach=all"), "")).says("Unbanned");
    console.confirm(&asking, "").is(409).says("used already");
    console.post("/confirm", "ticket=").is(409);
    assert_eq!(counts(), [2, 2]);

    let log = console.log();
    let told = log.iter().map(|line| json!([line["action"], line["all_views"], line["result"], line["reason"]]));
    let expected = json!([["ban", false, "done", "too\nfast"], ["ban", true, "done", ""], ["unban", true, "done", ""]]);
    assert_eq!(json!(told.collect::<Vec<_>>()), expected);
    assert_eq!((&log[0]["board"], &log[0]["member"]), (&json!("lb"), &json!({ "bytes": member })));
    assert!(!console.errors().contains('\x1b'));
    console.page("/log").says("Unbanned").says("too\\nfast");
}

#[test]
fn a_correction_changes_what_it_showed_and_nothing_else() {
    let server = Server::start();
    let (console, mut db) = (Console::writable(&server), server.client());
    db.ok("RANK.DEBUG CLOCK 1804680000000");
    db.ok(
        "RANK.CREATE lb FIELD cash DECIMAL 2 CAP 1000 FIELD rate RATIO cash jobs 1 FIELD jobs PERIOD DAY ROLLING 3 DAY",
    );
    db.ok_all(["RANK.INCR lb ann 900 9 EX 900000", "RANK.INCR lb bo 50 1", "RANK.DEBUG CLOCK 1804766400000"]);
    let review = |rest: &str| console.get(&format!("/correct?board=lb&member=ann&review=1&{rest}"));
    let score = |view: &str| server.client().ok(format!("RANK.GET lb ann VIEW {view}"))[2].clone();
    console.page("/correct?board=lb&member=ann").says("cash, which is now 900.00").lacks("rate");

    let asking = review("v0=10.5").is(200);
    asking.says("cash 900.00 10.5 jobs 9 9").says("from rank 1 to about rank 2");
    console.follow(console.confirm(&asking, "refund")).says("The score is now 10.50 / 1.2 / 9");
    assert_eq!([&score("all")[0], &score("day:-1")[0], &score("day:last3")[0]], ["10.50", "900.00", "900.00"]);
    assert!(db.ok("RANK.GET lb ann WITHTTL")[3].as_i64().unwrap() > 0);
    let line = &console.log()[0];
    assert_eq!([&line["was"], &line["set"]], [&json!({"cash": "900.00", "jobs": "9"}), &json!({"cash": "10.5"})]);

    let (stale, relative) = (review("v0=1"), review("how=add&v0=-0.25"));
    db.ok("RANK.INCR lb ann 5");
    console.confirm(&stale, "").is(409).says("has become 15.50");
    console.follow(console.confirm(&relative, ""));
    console.confirm(review("how=add&v0=5000").says("allowance"), "").is(409).says("cap");
    assert_eq!(score("all")[0], "15.25");

    console
        .follow(console.confirm(review("view=day:-1&v0=7").says("day:2027-03-10 and no other").says("is frozen"), ""));
    console.follow(console.confirm(&review("view=day:last3&v0=-5"), ""));
    assert_eq!([&score("all")[0], &score("day:-1")[0], &score("day:last3")[0]], ["15.25", "7.00", "900.00"]);

    for (bad, cause) in [
        ("v0=BEST", "must be a number"),
        ("v0=1,000", "must be a number"),
        ("v1=nan", "jobs must"),
        ("v0=0.001", "0.001"),
        ("v0=15.25", "leave the score as it is"),
    ] {
        review(bad).is(400).says(cause);
    }
    console.get("/correct?board=lb&member=nobody").is(400).says("none to correct");
    let results: Vec<_> = console.log().iter().map(|line| line["result"].clone()).collect();
    assert_eq!(results, ["done", "refused", "done", "refused", "done", "done"]);
}

#[test]
fn fading_weighted_and_banned_scores_can_be_corrected() {
    let server = Server::start();
    let (console, mut db) = (Console::writable(&server), server.client());
    create(&server.url(), "fading", Shards::None, "FIELD heat HALFLIFE 999999999");
    create(&server.url(), "weighted", Shards::None, "FIELD a WEIGHT 2 FIELD b WEIGHT 3");
    db.ok_all(["RANK.INCR fading ann 80", "RANK.INCR weighted ann 1 1", "RANK.HIDE weighted ann"]);
    for (board, score) in [("fading", "4."), ("weighted", "11 / 4 / 1.")] {
        let asking = console.page(&format!("/correct?board={board}&member=ann&review=1&v0=4"));
        console.follow(console.confirm(&asking, "")).says(&format!("The score is now {score}"));
    }
}

#[test]
fn a_snapshot_takes_every_shard_and_replaces_nothing() {
    let server = Server::start();
    let (console, board) = (Console::writable(&server), ladder(&server.url(), "lb", Shards::Count(3), 40));
    let ask = |name: &str| console.get(&format!("/snapshot?board=lb&name={name}"));
    let (first, second) = (ask("final"), ask("final"));
    first.says("the view all, which now has 40 members").says("Nothing is reset");
    assert_eq!(board.views().unwrap().len(), 1);
    console.follow(console.confirm(&first, "")).says("Took the snapshot “final” of all, with 40 members");
    assert_eq!([Query::new().view("final"), Query::new()].map(|query| board.count(&query).unwrap()), [40, 40]);
    console.confirm(&second, "").is(409).says("Choose another name");
    ask("final").is(409);
    for name in ["all", "Day:1", "rankctl:tmp:1", "", &"n".repeat(257)] {
        ask(name).is(400);
    }
    assert_eq!(console.log().iter().map(|line| line["name"].clone()).collect::<Vec<_>>(), ["final", "final"]);
}

#[test]
fn a_write_to_a_server_that_has_gone_is_logged_as_unknown() {
    let mut server = Server::start();
    server.client().ok("RANK.INCR lb ann 5");
    let console = Console::writable(&server);
    let asking = console.page("/ban?board=lb&member=ann");
    server.kill();
    let answer = console.confirm(&asking, "").is(502);
    assert!(!answer.says("may or may not have been made").body.contains("data-retry"));
    assert_eq!(console.log()[0]["result"], "unknown");
}

#[test]
fn a_field_that_was_left_alone_keeps_what_it_gains_meanwhile() {
    let server = Server::start();
    let (console, mut db) = (Console::writable(&server), server.client());
    db.ok_all(["RANK.CREATE plain FIELD a FIELD b", "RANK.CREATE fading FIELD a HALFLIFE 999999999 FIELD b"]);
    // Only a fading board takes a correction after the score has changed under its review.
    for (board, late, score) in [("plain", 0, "4 / 8."), ("fading", 2, "4 / 10.")] {
        db.ok(format!("RANK.INCR {board} ann 80 5"));
        let form = console.page(&format!("/correct?board={board}&member=ann"));
        let kept = form.each(r#"name="keep" value=""#, "\"").pop().unwrap();
        db.ok(format!("RANK.INCR {board} ann 0 3"));
        let asking = console.follow(console.get(&format!("/correct?keep={}&v0=4&v1=5", escaped(kept))));
        db.ok(format!("RANK.INCR {board} ann 0 {late}"));
        console.follow(console.confirm(asking.says("b 8 8"), "")).says(&format!("The score is now {score}"));
    }
}

#[test]
fn a_snapshot_that_some_shards_refuse_is_not_called_refused() {
    let server = Server::start();
    ladder(&server.url(), "lb", Shards::Count(3), 40);
    let mut db = server.client();
    db.call(&["ACL", "SETUSER", "default", "-rank.snapshot", "(~lb:1 +rank.snapshot)"]);
    let console = Console::writable(&server);
    let take = || console.confirm(&console.page("/snapshot?board=lb&name=final"), "");
    take().is(409).says("on only 1 of 3 shards").says("NOPERM");
    take().is(403);
    db.ok("ACL SETUSER default +rank.snapshot");
    console.follow(take()).says("with 40 members");
    let results: Vec<_> = console.log().iter().map(|line| line["result"].clone()).collect();
    assert_eq!(results, ["partial", "refused", "done"]);
}

#[test]
fn a_write_that_is_under_way_at_a_stop_is_logged_as_unknown() {
    let server = Server::start();
    let (mut console, mut db) = (Console::writable(&server), server.client());
    db.ok("RANK.INCR lb ann 5");
    let ticket = console.page("/ban?board=lb&member=ann").each(r#"name="ticket" value=""#, "\"").remove(0);
    db.ok("CLIENT PAUSE 600000 WRITE");
    let (host, body) = (console.url.trim_start_matches("http://"), format!("ticket={ticket}"));
    let mut browser = TcpStream::connect(host).unwrap();
    let head = format!("POST /confirm HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}");
    write!(browser, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    wait_until("the write to wait", || db.info_number("clients", "blocked_clients") == 1);
    console.interrupt();
    let log = console.log();
    assert_eq!(json!([log.len(), log[0]["member"], log[0]["result"]]), json!([1, "ann", "unknown"]));
}
