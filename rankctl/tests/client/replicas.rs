//! Reads that go to replicas.

use crate::rig::{self, Cluster, SIXTEEN, Sentinel};
use rankctl::{Query, Snapshot};
use testkit::{PATIENCE, Server, map_of, wait_until};

/// Reads go to `replicas` only when asked to, and to `primaries` once those are gone.
fn exercise(url: &str, primaries: &[Server], replicas: &mut [Server]) {
    let board = rig::create(url, SIXTEEN, "").confirmed_by(1, PATIENCE);
    rig::add_members(&board, 200);
    board.snapshot(&Snapshot::new("now")).unwrap();
    let reads = |servers: &[Server]| servers.iter().map(|server| rig::calls(server, "rank.top")).sum::<u64>();
    let (query, expected) = (Query::new().view("now").from_replicas(), board.top(200, &Query::new()).unwrap());
    assert_eq!((reads(primaries), reads(replicas)), (16, 0));

    assert_eq!(board.top(200, &query).unwrap(), expected);
    assert_eq!((reads(primaries), reads(replicas)), (16, 16));
    assert_eq!(board.page(100, 3, &query).unwrap(), expected[100..103]);
    assert_eq!(crate::tool::printed(url, "top lb --shards 16 --view now --replicas").lines().count(), 11);
    assert_eq!(reads(primaries), 16);

    replicas.iter_mut().for_each(Server::kill);
    assert_eq!(board.top(200, &query).unwrap(), expected);
}

#[test]
fn in_a_cluster() {
    let mut cluster = Cluster::of(vec![Server::builder().config("cluster-node-timeout 4000"); 6]);
    rig::create(&cluster.url(), SIXTEEN, "");
    // A node lists a replica once it has heard that the replica holds data.
    let mut seed = cluster.nodes[0].client();
    wait_until("three replicas", || {
        seed.ok("CLUSTER SLOTS").as_array().unwrap().iter().all(|range| range.get(3).is_some())
    });
    let url = cluster.url();
    let (primaries, replicas) = cluster.nodes.split_at_mut(3);
    exercise(&url, primaries, replicas);
}

#[test]
fn under_sentinel() {
    let primary = Server::start();
    let replica = primary.replica();
    let sentinel = Sentinel::start(primary.port(), 2, "");
    wait_until("the Sentinel to meet the replica", || {
        sentinel.client().ok("SENTINEL REPLICAS main").get(0).is_some_and(|replica| {
            let replica = map_of(replica);
            replica["master-link-status"] == "ok" && replica["flags"] == "slave"
        })
    });
    exercise(&format!("redis+sentinel://{}/main", sentinel.address()), &[primary], &mut [replica]);
}
