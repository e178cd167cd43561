//! Replicas hold what the primary holds, serve reads, and can take over.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use testkit::{MockPrimary, Server, json, wait_until};

use crate::files;
use crate::scenario::{self, PRESENT};
use crate::support::*;

#[test]
fn a_replica_that_followed_every_write_can_take_over() {
    let primary = Server::start();
    // Neither its clock, which is months off, nor its settings may matter.
    let setup = Server::builder().config("rank.max-rows 1\nrank.auto-create no");
    let replica = primary.replica_with(setup);
    scenario::build(&mut primary.client());
    assert_in_step(&primary, &replica);
    replica.client().ok("CONFIG SET rank.max-rows 10000");
    promote_at(&replica, PRESENT);
    assert_same_scenario(&primary, &replica);
}

#[test]
fn every_kind_of_full_sync_carries_everything() {
    for (diskless, load) in [("no", "disabled"), ("yes", "on-empty-db"), ("yes", "swapdb")] {
        let primary = Server::builder().config(format!("repl-diskless-sync {diskless}"));
        let primary = with_scenario(primary);
        let setup = Server::builder().config(format!("repl-diskless-load {load}"));
        let replica = primary.replica_with(setup);
        let through_disk = replica.dir().join("dump.rdb").exists();
        assert_eq!(through_disk, load == "disabled", "{load}");
        promote_at(&replica, PRESENT);
        assert_same_scenario(&primary, &replica);
    }
}

/// Killing a real primary need not break a sync off: on Redis 8 its saving child goes on sending.
#[test]
fn a_diskless_load_that_breaks_off_leaves_the_old_boards_working() {
    let source = Server::builder().config("rdbcompression no").start();
    (0..5).for_each(|board| fill(&mut source.client(), &format!("b{board}"), 0..10_000));
    let rdb = files::rdb(&source);
    let replica = Server::builder().config("repl-diskless-load swapdb").start();
    let mut local = replica.client();
    local.ok_all(["RANK.INCR own ann 1", "RANK.INCR own bob 1 EX 3600"]);
    let digest = local.digest();

    // Two whole boards, and half of the third.
    MockPrimary::full_sync(&replica, rdb.len()).send(&rdb[..rdb.len() / 2]);
    wait_until("the load to fail", || replica.log().contains("cannot load a board"));
    wait_until("the end of loading", || local.run("REPLICAOF NO ONE") == "OK");
    assert_eq!(local.digest(), digest);
    wait_until("the loaded boards to be freed", || counter(&mut local, "boards") == 1);
    shift_clock(&mut local, 2 * HOUR_MS);
    assert_eq!(counter(&mut local, "expired_members"), 1);
    assert_healthy(&mut local);
}

#[test]
fn a_partial_resync_and_a_chained_replica_stay_in_step() {
    let primary = with_scenario(Server::builder());
    let replica = primary.replica();
    let chained = replica.replica();
    let mut client = primary.client();
    client.ok("CLIENT KILL TYPE replica");
    scenario::future(&mut client);
    assert_in_step(&primary, &replica);
    assert_in_step(&replica, &chained);
    assert_eq!(client.info_number("stats", "sync_partial_ok"), 1);
}

#[test]
fn a_replica_answers_reads_as_its_primary_does_and_refuses_writes() {
    let primary = with_scenario(Server::builder());
    let replica = primary.replica();
    let mut client = replica.client();
    assert_answers(&mut client, &scenario::present(&mut primary.client()));
    assert!(client.error("RANK.INCR plain ann 1").starts_with("READONLY"));

    // Reading with everything overdue by its own clock changes nothing either.
    set_clock(&mut client, "2026-04-01T00:00:00Z");
    for key in scenario::keys(&mut client) {
        client.ok_all([format!("RANK.TOP {key}"), format!("RANK.VIEWS {key}")]);
    }
    assert_in_step(&primary, &replica);
}

#[test]
fn a_promoted_replica_remembers_ids_allowances_and_versions() {
    let primary = Server::start();
    let following = primary.replica();
    let mut client = primary.client();
    set_clock(&mut client, NOON);
    client.ok_all([
        "RANK.CREATE b FIELD points CAP 100 DEDUP 3600",
        "RANK.INCR b ann 70 ID order-1",
        "RANK.INCR b bob 1",
        "RANK.REM b bob VERSION 8",
    ]);
    following.wait_synced(&primary);
    for replica in [following, primary.replica()] {
        promote_at(&replica, NOON);
        let mut client = replica.client();
        let retry = client.ok("RANK.INCR b ann 70 ID order-1");
        assert_eq!(retry["status"], "duplicate");
        assert_eq!(client.ok("RANK.INCR b bob 1 VERSION 8")["status"], "stale");
        assert_eq!(client.ok("RANK.INCR b ann 70 ID order-2")["added"], "30");
        assert_eq!(client.ok("RANK.TOP b"), json!([[1, "ann", "100"]]));
    }
}

#[test]
fn a_promoted_replica_with_a_slow_clock_keeps_the_order_of_ties() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut client = primary.client();
    shift_clock(&mut client, HOUR_MS / 2);
    client.ok("RANK.INCR b zed 5");
    replica.wait_synced(&primary);
    let mut client = replica.client();
    client.ok("REPLICAOF NO ONE");
    assert_eq!(client.ok("RANK.INCR b ann 5")["rank"], 2);
}

/// Tie times, which the digest covers, would differ if any write reached a newcomer as it was typed.
#[test]
fn a_replica_or_an_aof_that_joins_a_lone_primary_under_load_misses_nothing() {
    for use_aof in [false, true] {
        let mut primary = Server::builder().config("aof-use-rdb-preamble no").start();
        let mut writer = primary.client();
        let (stop, mut client) = (AtomicBool::new(false), primary.client());
        let replica = std::thread::scope(|scope| {
            scope.spawn(|| {
                for _ in (0..50_000).take_while(|_| !stop.load(Relaxed)) {
                    writer.ok_all((0..20).map(|member| format!("RANK.INCR b m{member} 1")));
                    // Members that are written only once keep the tie time that would tell.
                    let count = writer.ok("RANK.COUNT b");
                    writer.ok(format!("RANK.INCR b new{count} 1"));
                }
            });
            wait_until("writes are under way", || client.ok("RANK.COUNT b") != json!(0));
            assert!(client.info_number("persistence", "rdb_changes_since_last_save") > 0);
            let replica = (!use_aof).then(|| primary.replica());
            if use_aof {
                client.ok("CONFIG SET appendonly yes");
                wait_until("the first rewrite ends", || {
                    client.info("persistence", "aof_base_size").is_some_and(|size| size != "0")
                });
            }
            let joined_at = client.ok("RANK.COUNT b");
            wait_until("writes after it has joined", || client.ok("RANK.COUNT b") != joined_at);
            stop.store(true, Relaxed);
            replica
        });
        if let Some(replica) = replica {
            assert_in_step(&primary, &replica);
        } else {
            let digest = primary.digest();
            primary.shutdown();
            primary.reconfigure(|setup| setup.config("appendonly yes"));
            primary.restart();
            assert_eq!(primary.digest(), digest);
        }
    }
}
