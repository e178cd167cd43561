//! Slots that hold shards move to another node under load.

use crate::rig::{self, Cluster, HOUR, Load, Migration, NOON, SIXTEEN};
use rankctl::{Board, Query, Snapshot, Status, Write};
use std::time::Duration;
use testkit::wait_until;

const GUESTS: usize = 200;

#[test]
fn classic_migration_loses_and_doubles_nothing() {
    migrate_under_load(&Cluster::start(), Migration::Classic);
}

#[test]
fn atomic_migration_loses_and_doubles_nothing_where_the_server_has_it() {
    let cluster = Cluster::start();
    if cluster.migrates_atomically() {
        return migrate_under_load(&cluster, Migration::Atomic);
    }
    for subcommand in ["MIGRATION", "MIGRATESLOTS"] {
        let refusal = cluster.nodes[0].client().error(format!("CLUSTER {subcommand}"));
        assert!(refusal.contains("unknown subcommand"), "{refusal}");
    }
}

fn migrate_under_load(cluster: &Cluster, how: Migration) {
    cluster.on_all(&format!("RANK.DEBUG CLOCK {NOON}"));
    let open = || rig::create(&cluster.url(), SIXTEEN, "PERIOD DAY LATE 0");
    let board = open();
    let guest = |n| Write::incr(format!("guest{n}"), [-1]).expire_after(Duration::from_millis(HOUR));
    let guests: Vec<_> = (0..GUESTS).map(guest).collect();
    rig::write_all(&board, &guests);
    board.snapshot(&Snapshot::new("before")).unwrap();
    let before = Query::new().view("before");
    let frozen = board.top(GUESTS, &before).unwrap();

    let load = Load::start(open);
    let moving = cluster.keys_on(0);
    assert!(moving.len() > 2);
    for key in &moving {
        cluster.migrate(how, key, (0, 1), || {
            load.advance();
            assert_eq!(board.top(GUESTS, &before).unwrap(), frozen);
        });
    }
    let written = load.finish();
    written.check_with_skew(&board, &Query::new());
    for repeat in board.write_all(&guests) {
        assert_eq!(repeat.unwrap().status, Status::Duplicate);
    }
    for key in &moving {
        cluster.nodes[1].client().ok(format!("RANK.DEBUG CHECK {key}"));
    }

    check_timers(cluster, &board);
    written.check_with_skew(&board, &Query::new().view("day:-1"));
    wait_until("the old node to be empty", || cluster.nodes[0].client().ok("DBSIZE") == 0);
}

/// No command touches the boards here, so their new node has to have scheduled them by itself.
fn check_timers(cluster: &Cluster, board: &Board) {
    let members = board.count(&Query::new()).unwrap();
    let sum = |counter| -> u64 { cluster.nodes.iter().map(|node| node.client().info_number("rank", counter)).sum() };
    cluster.on_all(&format!("RANK.DEBUG CLOCK {}", NOON + HOUR - 100));
    wait_until("the guests to expire", || sum("rank_expired_members") == GUESTS as u64);

    let frozen = sum("rank_frozen_views");
    cluster.on_all(&format!("RANK.DEBUG CLOCK {}", NOON + 12 * HOUR - 100));
    wait_until("the day to freeze", || sum("rank_frozen_views") == frozen + 16);

    assert_eq!(board.count(&Query::new()), Ok(members - GUESTS as u64));
    rig::add_members(board, 100);
    assert_eq!(board.count(&Query::new().view("day:2031-03-06")), Ok(100));
}
