//! A primary is killed under load. Every write that `WAIT` confirmed is there once, in its place.

use crate::rig::{self, Cluster, Load, SIXTEEN, Sentinel};
use rankctl::{Board, Client, Extra, Query, Row};
use std::collections::HashSet;
use std::time::Duration;
use testkit::{Server, map_of, wait_until};

fn is_primary(server: &Server) -> bool {
    server.client().ok("ROLE")[0] == "master"
}

/// Runs `fail_over` under load. It has to leave the new primary with a replica.
fn survive(url: &str, fail_over: impl FnOnce()) {
    let url = format!("{url}?retry=120");
    let board = rig::create(&url, SIXTEEN, "");
    let load = Load::start(|| {
        let board = Client::connect(&url).unwrap().open("lb", SIXTEEN).unwrap();
        board.confirmed_by(1, Duration::from_millis(500))
    });
    (0..10).for_each(|_| load.advance());
    let confirmed = load.acknowledged().into_iter().map(String::into_bytes).collect();
    let before = places(&board, &confirmed);
    assert_eq!(before.len(), confirmed.len());

    fail_over();
    load.advance();
    load.finish().check(&board, &Query::new());
    assert_eq!(places(&board, &confirmed), before);
}

/// The rows of these members in order, with their tie times.
fn places(board: &Board, members: &HashSet<Vec<u8>>) -> Vec<Row> {
    let rows = board.rows(&Query::new().with(Extra::Time).with(Extra::Position));
    let mut rows: Vec<_> = rows.map(Result::unwrap).filter(|row| members.contains(&row.member)).collect();
    rows.iter_mut().for_each(|row| row.rank = 0);
    rows
}

#[test]
fn in_a_cluster() {
    let setup = Server::builder().config("cluster-node-timeout 2000\ncluster-replica-validity-factor 0");
    // A stall of a loaded machine must not start a failover of its own.
    let mut cluster = Cluster::of(vec![setup.config("cluster-replica-no-failover yes"); 6]);
    // The node that dies is the only one that the clients were given.
    survive(&cluster.url(), || {
        cluster.nodes[3].client().ok("CONFIG SET cluster-replica-no-failover no");
        cluster.nodes[0].kill();
        wait_until("the replica to take over", || is_primary(&cluster.nodes[3]));
        cluster.nodes[0].restart();
    });
}

#[test]
fn under_sentinel() {
    let mut primary = Server::start();
    let replica = primary.replica();
    let config = "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 5000";
    let mut sentinels: Vec<_> = (0..3).map(|_| Sentinel::start(primary.port(), 2, config)).collect();
    for sentinel in &sentinels {
        wait_until("the Sentinels to meet", || {
            let service = map_of(&sentinel.client().ok("SENTINEL MASTER main"));
            service["num-other-sentinels"] == "2" && service["num-slaves"] == "1"
        });
    }
    let hosts: Vec<_> = sentinels.iter().map(Sentinel::address).collect();
    survive(&format!("redis+sentinel://{}/main", hosts.join(",")), || {
        // The first Sentinel goes with it, as it would on the same machine.
        sentinels.remove(0);
        primary.kill();
        wait_until("the replica to take over", || is_primary(&replica));
        primary.reconfigure(|setup| setup.config(format!("replicaof 127.0.0.1 {}", replica.port())));
        primary.restart();
    });
}
