//! The jobs on a cluster, where scripts and their receipts must share a slot.

// The client's tests use the rest of it.
#[allow(dead_code)]
#[path = "../client/rig/cluster.rs"]
pub mod rig;

use crate::support::{World, assert_has};

#[test]
fn every_job_works_across_nodes() {
    let mut cluster = rig::Cluster::start();
    let mut owner = cluster.nodes[1].client();
    // The slot of `z` is the second node's.
    owner.ok_all((0..200).map(|n| format!("ZADD z {} m{n}", n / 2)));
    let world = World::on(cluster.nodes.remove(0));
    for (index, board) in ["lb", "{tagged}lb", "a}b"].into_iter().enumerate() {
        let job = |job: &str, rest: &str| world.ok(&format!("{job} {board} --shards 6 {rest}"));
        job("import", "--zset z");
        let before = job("export", "");
        world.file("copy", &before);
        world.ok(&format!("import copy{index} copy"));
        assert_has(&job("diff", &format!("copy{index} --other-shards 0")), "200 members in both");

        assert_has(&job("retire", "--below 198"), "retired 2");
        assert_has(&job("recall", "m0"), "recalled");
        assert_has(&job("recall", "m1"), "recalled");
        assert_eq!(job("export", ""), before);

        let client = rankctl::Client::connect(&world.server.url()).unwrap();
        client.open(board, rankctl::Shards::Count(6)).unwrap().snapshot(&rankctl::Snapshot::new("s")).unwrap();
        assert_has(&job("archive", "--drop"), "200 rows, revision 1, dropped");
        assert_eq!(job("history", "--view s --format csv"), before);

        job("sync", "--prune --force --query \"SELECT 'm5', 7 UNION SELECT 'new', 8\"");
        assert_eq!(world.scores(&format!("{board} --shards 6")), "new=8 m5=7");
    }
    let metrics = world.ok("metrics");
    assert_eq!(
        [metrics.matches("\nrankboard_boards{").count(), metrics.matches("\nrankboard_board_members{").count()],
        [3, 21]
    );
}
