//! A panic in the middle of a change harms one board at most.

use testkit::{Builder, Server, json};

use crate::files;
use crate::support::*;

fn after_a_panic(setup: Builder) -> Server {
    let server = setup.start();
    let mut client = server.client();
    fill(&mut client, "hit", 0..1000);
    client.ok_all(["RANK.INCR spared ann 1", "SET text abc"]);
    assert!(client.error("RANK.DEBUG PANIC hit").starts_with("ERR"));
    server
}

#[track_caller]
fn assert_recovered(server: &Server) {
    let mut client = server.client();
    assert_eq!(client.ok("GET text"), "abc");
    assert_eq!(client.ok("RANK.TOP spared"), json!([[1, "ann", "1"]]));
    // The change in progress may have cost the member that it was about.
    let members = client.ok("RANK.COUNT hit").as_u64().expect("a count");
    assert!((999..=1001).contains(&members), "{members} members");
    assert_boards_sound(&mut client);
}

#[test]
fn a_panic_is_answered_logged_and_counted() {
    let server = after_a_panic(Server::builder());
    let mut client = server.client();
    assert_eq!(counter(&mut client, "panics"), 1);
    assert!(server.log().contains("panic"), "{}", server.log());
    assert_eq!(client.ok("RANK.INCR spared ann 1")["score"], "2");
}

#[test]
fn the_board_refuses_commands_until_it_is_deleted() {
    let server = after_a_panic(Server::builder());
    let mut client = server.client();
    for line in ["RANK.TOP hit", "RANK.INCR hit ann 1", "RANK.TOPSHARDS 2 spared hit 1"] {
        assert!(client.error(line).starts_with("ERR"), "{line}");
    }
    client.ok_all(["MEMORY USAGE hit", "DEBUG DIGEST", "DEL hit"]);
    assert_eq!(client.ok("RANK.INCR hit ann 1")["rank"], 1);
    assert_eq!(counter(&mut client, "panics"), 1);
}

#[test]
fn a_panic_inside_a_transaction_leaves_the_other_replies_in_place() {
    let server = Server::start();
    let mut client = server.client();
    client.ok_all(["RANK.INCR b ann 1", "MULTI", "RANK.DEBUG PANIC b", "ECHO next"]);
    assert_eq!(client.ok("EXEC")[1], "next");
}

#[test]
fn an_rdb_saved_afterwards_starts_the_server() {
    let mut server = after_a_panic(Server::builder());
    let mut client = server.client();
    client.ok("BGSAVE");
    finish_bgsave(&mut client);
    server.restart();
    assert_recovered(&server);
}

#[test]
fn an_aof_rewritten_afterwards_starts_the_server() {
    for preamble in [true, false] {
        let mut server = after_a_panic(with_aof(preamble));
        files::rewrite_aof(&mut server.client());
        server.restart();
        assert_recovered(&server);
    }
}

#[test]
fn replicas_old_and_new_are_sound() {
    let primary = after_a_panic(Server::builder());
    let replica = primary.replica();
    assert_recovered(&replica);
    primary.client().error("RANK.DEBUG PANIC spared");
    replica.wait_synced(&primary);
    assert_recovered(&replica);
}

#[test]
fn dump_and_restore_put_the_board_back_in_service() {
    let server = after_a_panic(Server::builder());
    let mut client = server.client();
    let payload = dump(&mut client, "hit");
    assert_eq!(restore(&mut client, "hit", &payload), "OK");
    assert_recovered(&server);
}

#[test]
fn background_work_passes_over_the_board() {
    let server = start_at(Server::builder(), NOON);
    let mut client = server.client();
    client.ok_all(["RANK.INCR hit ann 1 EX 3000", "RANK.INCR spared ann 1 EX 3600"]);
    client.error("RANK.DEBUG PANIC hit");
    set_clock(&mut client, "2026-03-02T15:00:00Z");
    assert_eq!(client.ok("RANK.COUNT spared"), 0);
    assert_eq!(counter(&mut client, "panics"), 1);
}
