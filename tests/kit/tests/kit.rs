//! The kit itself, on servers without the module.

use testkit::{Server, bytes_of, json, map_of};

#[test]
fn replies_are_values() {
    let server = Server::builder().without_module().start();
    let mut client = server.client();
    client.ok(r#"HSET h 'a b' "\xff\n""#);
    assert_eq!(bytes_of(&client.ok("HGETALL h")["a b"]), b"\xff\n");
    assert_eq!(map_of(&server.client_resp2().ok("HGETALL h")), client.ok("HGETALL h"));
    assert!(client.error("INCR h").starts_with("WRONGTYPE"));
    assert_eq!(client.ok_all(vec!["INCR n"; 2500])[2499], 2500);

    client.subscribe("SUBSCRIBE news");
    server.client().ok("PUBLISH news ''");
    assert_eq!(client.take_pushes(), [json!(["message", "news", ""])]);
}

#[test]
fn data_outlives_a_kill_and_reaches_a_replica() {
    let plain = Server::builder().without_module();
    let mut primary = plain.clone().config("appendonly yes").config("appendfsync always").start();
    primary.client().ok("SET k 1");
    primary.restart();
    let mut replica = primary.replica_with(plain);
    assert_eq!(primary.client().ok("INCR k"), 2);
    replica.wait_synced(&primary);
    assert_eq!(replica.digest(), primary.digest());
    assert!(replica.version() >= (7, 0));
    assert!(replica.shutdown().success());
}

#[test]
fn a_failed_start_gives_the_log() {
    let failed = Server::builder().without_module().file("dump.rdb", "not an RDB").try_start();
    assert!(failed.unwrap_err().contains("signature"));
}
