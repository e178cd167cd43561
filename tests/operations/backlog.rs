//! The timer and its counters. The bounds on its queues are tested in `src/board/jobs/tests.rs`.

use std::thread;
use std::time::Duration;

use testkit::{Server, bytes_of, json, wait_until};

use crate::support::*;

#[test]
fn writers_remove_overdue_members_when_the_timer_gets_no_turn() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut commands: Vec<_> = (0..400).map(|n| format!("RANK.INCR b old{n} 1 PX 50")).collect();
    commands.push("DEBUG SLEEP 0.2".into());
    commands.extend((0..100).map(|n| format!("RANK.INCR b single{n} 1")));
    commands.push(format!("RANK.MINCR b 100 {}", (0..100).map(|n| format!("batch{n} 1 ")).collect::<String>()));
    commands.push("RANK.COUNT b".into());
    let replies = atomically(&mut primary.client(), &commands.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(replies.last(), Some(&json!(200)));
    assert_in_step(&primary, &replica);
}

#[test]
fn the_timer_rests_while_an_expired_key_cannot_be_deleted() {
    let server = Server::start();
    let mut client = server.client();
    atomically(&mut client, &["RANK.INCR b ann 1 PX 200", "PEXPIRE b 100", "CLIENT PAUSE 600000 WRITE"]);
    wait_until("the first visit", || counter(&mut client, "slices") > 1);
    let before = counter(&mut client, "slices");
    thread::sleep(Duration::from_millis(500));
    let slices = counter(&mut client, "slices") - before;
    assert!(slices <= 3, "{slices}");
    client.ok("CLIENT UNPAUSE");
    wait_until("the key to go", || counter(&mut client, "scheduled_boards") == 0);
}

#[test]
fn a_board_is_followed_after_its_key_seemed_expired_on_a_replica() {
    let primary = Server::start();
    let replica = primary.replica();
    let (mut client, mut reader) = (primary.client(), replica.client());
    shift_clock(&mut client, -HOUR_MS);
    client.ok_all(["RANK.INCR b stays 1".into(), format!("RANK.INCR b goes 2 PX {}", HOUR_MS + 700)]);
    replica.wait_synced(&primary);
    // The replica alone takes the key for expired, as it would with a clock that is ahead.
    reader.ok_all(["CONFIG SET replica-read-only no", "DEBUG SET-ACTIVE-EXPIRE 0", "PEXPIRE b 1"]);
    thread::sleep(Duration::from_millis(1_000));
    client.ok_all(["PEXPIRE b 600000", "RENAME b c"]);
    replica.wait_synced(&primary);
    reader.ok("REPLICAOF NO ONE");
    wait_until("the deadline", || counter(&mut reader, "expired_members") == 1);
    assert_eq!(reader.ok("RANK.TOP c"), json!([[1, "stays", "1"]]));
}

#[test]
fn only_the_calendar_counts_as_freezing_views() {
    let server = start_at(Server::builder(), NOON);
    let mut client = server.client();
    client.ok_all(["RANK.CREATE b PERIOD DAY AUTOSNAP DAY KEEP 2", "RANK.INCR b ann 1", "RANK.SNAPSHOT b s"]);
    assert_eq!(counter(&mut client, "frozen_views"), 0);
    set_clock(&mut client, "2026-03-03T12:00:00Z");
    assert_eq!(counter(&mut client, "frozen_views"), 2);
}

/// A replica gives up on a silent primary, and what is compressed away never reaches it.
#[test]
fn a_save_writes_about_a_byte_for_each_overdue_member_that_leaves_a_snapshot() {
    let server = Server::builder().config("rdbcompression yes").start();
    let mut client = server.client();
    let fill = format!("RANK.MINCR b 10000 {}", (0..10_000).map(|n| format!("{n} 1 ")).collect::<String>());
    let mut lines = vec!["RANK.CREATE b MEMBERTTL 1", &fill, "DEBUG SLEEP 1.1", "DUMP b"];
    lines.extend(["RANK.SNAPSHOT b s TOP 1", "RANK.SNAPSHOT b t TOP 1", "RANK.SNAPSHOT b u TOP 1", "DUMP b"]);
    let replies = atomically(&mut client, &lines);
    let (alone, with_snapshots) = (bytes_of(&replies[3]), bytes_of(&replies[7]));
    let added = with_snapshots.len() - alone.len();
    assert!((27_000..36_000).contains(&added), "{added} bytes");
    assert_eq!(restore(&mut client, "c", &with_snapshots), "OK");
    assert_eq!(client.ok("RANK.COUNT c VIEW u"), 0);
    assert_healthy(&mut client);
}
