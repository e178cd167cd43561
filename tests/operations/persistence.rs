//! Every piece of state comes back from each kind of file.

use testkit::{Server, json};

use crate::files;
use crate::scenario::{self, PRESENT};
use crate::support::*;

#[test]
fn debug_reload_keeps_everything() {
    let server = with_scenario(Server::builder());
    let mut client = server.client();
    let (answers, digest) = (scenario::present(&mut client), client.digest());
    client.ok("DEBUG RELOAD");
    assert_answers(&mut client, &answers);
    assert_eq!(client.digest(), digest);
}

#[test]
fn an_rdb_keeps_everything_through_two_generations() {
    let original = with_scenario(Server::builder());
    let child = start_at(from_rdb(files::rdb(&original)), PRESENT);
    let grandchild = start_at(from_rdb(files::rdb(&child)), PRESENT);
    assert_same_scenario(&original, &grandchild);
}

#[test]
fn live_aof_records_keep_everything() {
    let original = with_scenario(with_aof(false));
    let copy = start_at(from_aof(files::aof(&original, "incr")), PRESENT);
    assert_same_scenario(&original, &copy);
}

#[test]
fn a_rewritten_aof_keeps_everything() {
    let original = with_scenario(with_aof(false));
    files::rewrite_aof(&mut original.client());
    let copy = start_at(from_aof(files::aof(&original, "base")), PRESENT);
    assert_same_scenario(&original, &copy);
}

#[test]
fn writes_after_a_rewrite_survive_a_kill_with_and_without_the_preamble() {
    for preamble in [true, false] {
        let mut server = with_scenario(with_aof(preamble));
        let mut client = server.client();
        files::rewrite_aof(&mut client);
        scenario::future(&mut client);
        let digest = client.digest();
        restart_at(&mut server, "2026-03-09T12:45:00Z");
        assert_eq!(server.digest(), digest, "preamble: {preamble}");
        assert_healthy(&mut server.client());
    }
}

#[test]
fn files_load_whatever_the_settings_are_now() {
    let mut server = with_aof(false).start();
    let mut client = server.client();
    fill(&mut client, "rewritten", 0..2000);
    files::rewrite_aof(&mut client);
    fill(&mut client, "live", 0..2000);
    let digest = client.digest();
    server.reconfigure(|setup| setup.config("rank.max-rows 10\nrank.auto-create no"));
    server.restart();
    assert_eq!(server.digest(), digest);
}

#[test]
fn the_largest_names_and_metadata_load_under_the_smallest_bulk_limit() {
    let mut server = with_aof(false).config("proto-max-bulk-len 1mb").start();
    let mut client = server.client();
    let meta = "x".repeat(64 * 1024);
    client.ok_all((0..100).map(|n| format!("RANK.INCR b {n:04096} {n} META {meta}")));
    let digest = client.digest();
    files::rewrite_aof(&mut client);
    server.restart();
    let mut client = server.client();
    assert_eq!(client.digest(), digest);
    client.ok("DEBUG RELOAD");
    assert_eq!(client.digest(), digest);
}

#[test]
fn a_key_keeps_its_expiry_and_database_through_a_rewrite() {
    let mut server = with_aof(false).start();
    let mut client = server.client();
    client.ok_all(["SELECT 5", "RANK.INCR b ann 1", "EXPIRE b 100000"]);
    client.ok_all(["RANK.INCR b bob 2", "RANK.SNAPSHOT b s RESET"]);
    let expiry = client.ok("PEXPIRETIME b");
    assert_ne!(expiry, -1);
    files::rewrite_aof(&mut client);
    server.restart();
    let mut client = server.client();
    client.ok("SELECT 5");
    assert_eq!(client.ok("PEXPIRETIME b"), expiry);
    assert_eq!(client.ok("RANK.COUNT b VIEW s"), 2);
}

#[test]
fn a_write_after_a_restart_comes_later_than_every_stored_one() {
    let mut server = Server::start();
    let mut client = server.client();
    shift_clock(&mut client, HOUR_MS / 2);
    client.ok_all(["RANK.INCR b zed 5", "SAVE"]);
    server.restart();
    let mut client = server.client();
    client.ok("RANK.INCR b ann 5");
    let rows = json!([[1, "zed", "5"], [2, "ann", "5"]]);
    assert_eq!(client.ok("RANK.TOP b"), rows);
}

#[test]
fn a_server_without_the_module_starts_only_once_the_boards_are_gone() {
    let server = Server::start();
    let mut client = server.client();
    client.ok_all(["RANK.INCR b ann 1", "SET other kept"]);
    let refused = from_rdb(files::rdb(&server)).without_module().try_start();
    assert!(refused.expect_err("a refusal").contains("rankboard"));

    assert_eq!(client.ok("SCAN 0 COUNT 1000 TYPE rankboard"), json!(["0", ["b"]]));
    client.ok("UNLINK b");
    let plain = from_rdb(files::rdb(&server)).without_module().start();
    assert_eq!(plain.client().ok("GET other"), "kept");
}
