//! The console under Sentinel.

use crate::sentinel::Sentinel;
use crate::support::Console;
use testkit::{Server, json, repo_root, wait_until};

#[test]
fn pages_alerts_and_changes_follow_a_failover_with_the_manuals_rights() {
    let mut old = Server::start();
    old.client().ok_all(["RANK.CREATE lb ALERTTOP 5 ALERTJUMP 1", "RANK.MSET lb 2 ann 1 bo 2"]);
    let new = old.replica();
    let manual = std::fs::read_to_string(repo_root().join("docs/console.md")).unwrap();
    for server in [&old, &new] {
        let rights = manual.lines().filter(|line| line.starts_with("ACL SETUSER"));
        server.client().ok_all(rights.map(|line| line.replace("NAME", "ops on >secret")));
    }
    let sentinel = Sentinel::start(old.port(), 1, "");
    let console =
        Console::start(&format!("redis+sentinel://ops:secret@{}/main", sentinel.address()), &["--allow-writes"]);
    console.until("/", "1 board on");
    let asking = console.page("/ban?board=lb&member=bo");
    assert_eq!(old.client().ok("ACL LOG"), json!([]));

    let promoted = || sentinel.client().ok("SENTINEL GET-MASTER-ADDR-BY-NAME main")[1] == json!(new.port().to_string());
    wait_until("a replica that is fit", || {
        let replicas = sentinel.client().ok("SENTINEL REPLICAS main");
        replicas
            .get(0)
            .map(testkit::map_of)
            .is_some_and(|own| own["master-link-status"] == "ok" && own["flags"] == "slave")
    });
    sentinel.client().ok("SENTINEL FAILOVER main");
    wait_until("the failover", promoted);
    old.kill();

    let mut db = new.client();
    console.until("/operations", &format!("Memory 127.0.0.1:{} ", new.port()));
    wait_until("the subscription", || db.ok("PUBSUB NUMPAT") == 1);
    db.ok("RANK.INCR lb ann 5");
    console.until("/alerts", "ann lb Jumped");
    console.follow(console.confirm(&asking, "")).says("Banned “bo”");
    assert_eq!(db.ok("RANK.COUNT lb"), 1);
}
