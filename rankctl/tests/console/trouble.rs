//! Pages that say what to do.

use crate::support::{Console, ladder};
use rankctl::Shards;
use testkit::{Server, repo_root, wait_until};

#[test]
fn a_server_that_is_down_or_empty_is_explained_until_it_is_not() {
    let mut server = Server::start();
    server.kill();
    let console = Console::on(&server);
    for path in ["/", "/ranking?board=lb", "/operations", "/streams", "/compare"] {
        console
            .until(path, "The server is not answering")
            .is(503)
            .says(&format!("127.0.0.1:{}", server.port()))
            .says("--url");
    }
    console.until("/alerts", "The server is not answering");
    console.get("/metrics").is(503);
    server.restart();
    console.until("/", "There are no boards yet").is(200).says("RANK.INCR").says("rankctl import");
    server.client().ok("RANK.INCR lb ann 5");
    console.until("/", "1 board on");
    server.kill();
    console.get("/ranking?board=lb").is(503);
    console.until("/", "The server is not answering");
}

#[test]
fn a_missing_module_or_login_is_explained_without_the_password() {
    let server = Server::builder().without_module().start();
    let console = Console::on(&server);
    for path in ["/", "/ranking?board=lb", "/operations"] {
        console.until(path, "loadmodule").is(503);
    }
    server.client().ok("CONFIG SET requirepass right");
    for login in ["", "default:hunter2@"] {
        let console = Console::start(&format!("redis://{login}127.0.0.1:{}", server.port()), &[]);
        let page = console.until("/", "refused the login");
        assert!(!page.says("RANKCTL_URL=").body.contains("hunter2") && !console.errors().contains("hunter2"));
    }
}

#[test]
fn a_missing_permission_is_named_and_the_advice_is_enough() {
    let server = Server::start();
    ladder(&server.url(), "lb", Shards::Count(2), 50);
    let mut db = server.client();
    db.ok_all([
        "ACL SETUSER ops on >secret",
        "RANK.CREATE one GROUP g TOTALS PERIOD DAY",
        "RANK.INCR one ann 1 IN g x",
    ]);
    let start = || Console::start(&format!("redis://ops:secret@127.0.0.1:{}", server.port()), &["--allow-writes"]);
    let console = start();
    for path in ["/", "/operations", "/alerts"] {
        console.until(path, "A permission is missing").is(403).says("NOPERM");
    }
    let refusal = console.get("/ranking?board=one").is(403);
    assert!(!refusal.body.contains('\n'), "a command to copy is one line");
    let advice = refusal.each("<pre>", "</pre>");
    let manual = std::fs::read_to_string(repo_root().join("docs/console.md")).unwrap();
    assert!(advice.len() == 2 && advice.iter().all(|line| manual.contains(line)), "{advice:?}");

    db.ok(advice[0].replace("NAME", "ops"));
    db.ok("ACL LOG RESET");
    drop(console);
    let console = start();
    for board in ["lb&member=m7", "one&member=ann", "one&by=g&member=ann"] {
        for path in ["/ranking", "/ranking.csv", "/rules", "/views", "/hidden", "/member"] {
            console.page(&format!("{path}?board={board}"));
        }
    }
    for path in ["/", "/streams", "/metrics", "/compare?a=lb&b=one", "/alerts", "/operations"] {
        console.page(path).lacks("LATENCY");
    }
    console.get("/member?board=lb&member=nobody").is(404);
    wait_until("the subscription", || db.ok("PUBSUB NUMPAT") == 1);

    let changes = [
        "/ban?member=m7",
        "/unban?member=m7&reach=all",
        "/snapshot?name=s",
        "/correct?member=m7&review=1&v0=1&view=s",
        "/correct?member=m7&review=1&how=add",
    ];
    let change = |path: &str| console.confirm(&console.page(&format!("{path}&board=lb")), "");
    change(changes[0]).is(403).says("rank.hide");
    assert_eq!(console.log()[0]["result"], "refused");
    db.ok(advice[1].replace("NAME", "ops"));
    changes.into_iter().for_each(|path| _ = change(path).is(303));

    db.ok("ACL SETUSER ops -latency -rank.count");
    console.until("/operations", "+latency|histogram").is(200);
    console.get("/ranking?board=one").is(403).says("rank.count");
}

#[test]
fn a_bad_address_gets_its_cause() {
    let server = Server::start();
    ladder(&server.url(), "lb", Shards::Count(3), 9);
    let console = Console::on(&server);
    for (path, status, cause) in [
        ("/nowhere", 404, "no such page"),
        ("/ranking", 400, "needs “board”"),
        ("/ranking?board=%ff", 400, "UTF-8"),
        ("/ranking?board=gone", 404, "no board named “gone”"),
        ("/ranking?board=lb&shards=2", 409, "more than 2 shards"),
        ("/ranking?board=lb&shards=99999", 400, "from 1 to 16384"),
        ("/ranking?board=lb&from=0", 400, "“from” must"),
        ("/ranking?board=lb&from=99999999999999999999", 400, "“from” must"),
        ("/ranking?board=lb&count=201", 400, "from 1 to 200"),
        ("/ranking?board=lb&view=spring", 400, "spring"),
        ("/ranking?board=lb&since=spring", 400, "spring"),
        ("/ranking?board=lb&by=club", 400, "club"),
        ("/member?board=lb", 400, "needs “member”"),
        ("/member?board=lb&member=m1&over=day", 400, "no history by “day”"),
        ("/operations?span=1y", 400, "2m, 10m or 1h"),
    ] {
        console.get(path).is(status).says(cause);
    }
}
