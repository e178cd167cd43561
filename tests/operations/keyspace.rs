//! Boards under the server's own key commands.

use std::collections::HashMap;

use testkit::{Server, json};

use crate::files;
use crate::scenario::{self, PRESENT};
use crate::support::*;

#[test]
fn dump_and_restore_carry_everything() {
    let original = with_scenario(Server::builder());
    let copy = start_at(Server::builder(), PRESENT);
    let (mut from, mut to) = (original.client(), copy.client());
    for key in scenario::keys(&mut from) {
        assert_eq!(restore(&mut to, &key, &dump(&mut from, &key)), "OK");
    }
    assert_same_scenario(&original, &copy);
}

#[test]
fn copies_carry_everything_and_go_their_own_way() {
    let server = with_scenario(Server::builder());
    let replica = server.replica();
    let mut client = server.client();
    let keys = scenario::keys(&mut client);
    let untouched = start_at(from_rdb(files::rdb(&server)), PRESENT);
    let present = scenario::present(&mut client);
    client.ok_all(keys.iter().map(|key| format!("COPY {key} {key} DB 1")));
    for key in &keys {
        client.ok(format!("RANK.PURGE {key} ann"));
        // A board with totals or a window takes no trim.
        client.run(format!("RANK.TRIM {key} 1"));
    }
    client.ok_all(["FLUSHDB", "SELECT 1"]);
    assert_answers(&mut client, &present);

    assert_answers(&mut client, &scenario::future(&mut untouched.client()));
    assert_in_step(&server, &replica);
}

#[test]
fn writes_to_a_copy_leave_its_source_alone() {
    let server = Server::start();
    let mut client = server.client();
    fill(&mut client, "source", 0..20_000);
    let digest = digest_of(&mut client, "source");
    client.ok("COPY source copy");
    fill(&mut client, "copy", (0..30_000).step_by(3));
    assert_eq!(digest_of(&mut client, "source"), digest);
    assert_ne!(digest_of(&mut client, "copy"), digest);
    assert_healthy(&mut client);
}

#[test]
fn rename_and_move_carry_everything_and_keep_the_caller_in_its_database() {
    let server = with_scenario(Server::builder());
    let replica = server.replica();
    let mut client = server.client();
    let present = scenario::present(&mut client);
    for key in scenario::keys(&mut client) {
        client.ok_all([format!("RENAME {key} away"), format!("RENAME away {key}")]);
        assert_eq!(client.ok(format!("MOVE {key} 3")), 1);
    }
    assert_eq!(client.ok("DBSIZE"), 0);
    client.ok("SELECT 3");
    assert_answers(&mut client, &present);
    assert_eq!(client.ok("TYPE plain"), "rankboard");
    assert_in_step(&server, &replica);
}

#[test]
fn the_digest_tells_apart_every_kind_of_state() {
    const AT: &str = "AT 2026-03-02T12:00:00Z";
    let changes = [
        "EXISTS k".to_owned(),
        format!("RANK.SET k ann 2 ALLVIEWS {AT}"),
        format!("RANK.SET k ann 2 VIEW day {AT}"),
        format!("RANK.SET k ann 2 VIEW all {AT}"),
        "RANK.SET k ann 2 VIEW all AT 2026-03-02T12:00:01Z".to_owned(),
        format!("RANK.SET k bob 1 ALLVIEWS {AT}"),
        format!("RANK.INCR k ann 1 {AT}"),
        format!("RANK.INCR k ann 1 {AT} ID a"),
        "RANK.SET k ann META a".to_owned(),
        "RANK.SET k ann META b".to_owned(),
        "RANK.SET k ann IN city oslo".to_owned(),
        "RANK.SET k ann IN city rome".to_owned(),
        "RANK.SET k ann VERSION 1".to_owned(),
        "RANK.SET k ann EX 1000".to_owned(),
        "RANK.SET k ann EX 2000".to_owned(),
        "RANK.REM k bob VERSION 1".to_owned(),
        "RANK.HIDE k ann".to_owned(),
        "RANK.HIDE k bob".to_owned(),
        "RANK.SNAPSHOT k s".to_owned(),
        "RANK.ALTER k LATE 5".to_owned(),
        "RANK.ALTER k ALERTTOP 5".to_owned(),
    ];
    let server = start_at(Server::builder(), NOON);
    let mut client = server.client();
    client.ok("RANK.CREATE base FIELD points CAP 9 GROUP city PERIOD DAY");
    client.ok("RANK.SET base ann 1 ALLVIEWS AT 2026-03-02T11:00:00Z");
    let mut seen = HashMap::new();
    for change in changes {
        client.ok_all(["COPY base k REPLACE", &change]);
        let same = seen.insert(digest_of(&mut client, "k").to_string(), change.clone());
        assert_eq!(same, None, "has the digest of {change}");
    }
}

#[test]
fn unlink_frees_a_large_board_off_the_main_thread() {
    let server = Server::start();
    let mut client = server.client();
    fill(&mut client, "members", 0..50_000);
    fill(&mut client, "history", 0..50_000);
    client.ok("RANK.SNAPSHOT history season RESET");
    assert_eq!(client.ok("UNLINK members history"), 2);
    used_memory(&mut client);
    assert_eq!(client.info_number("memory", "lazyfreed_objects"), 2);
    assert_eq!(counter(&mut client, "boards"), 0);
}

#[test]
fn a_key_that_expires_is_made_afresh_on_primary_and_replica_alike() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut client = primary.client();
    client.ok_all(["DEBUG SET-ACTIVE-EXPIRE 0", "RANK.CREATE b FIELD lap FLOAT"]);
    client.ok_all(["RANK.INCR b ann 1.5", "PEXPIRE b 1", "DEBUG SLEEP 0.01"]);
    client.ok("RANK.INCR b bob 2");
    assert_eq!(client.ok("RANK.TOP b"), json!([[1, "bob", "2"]]));
    assert_in_step(&primary, &replica);
}
