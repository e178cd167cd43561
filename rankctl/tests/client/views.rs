//! Relative view names and snapshots over shards.

use crate::rig::{self, Cluster, HOUR, NOON, SIXTEEN};
use rankctl::{Client, Definition, Error, Query, Snapshot, Write};
use std::time::Duration;
use testkit::Server;

#[test]
fn a_relative_name_means_one_period_even_when_the_clocks_disagree() {
    let cluster = Cluster::start();
    cluster.on_all(&format!("RANK.DEBUG CLOCK {}", NOON - 24 * HOUR));
    let board = rig::create(&cluster.url(), SIXTEEN, "PERIOD DAY AUTOSNAP DAY KEEP 5");
    let daily = Definition::new().words(["NOALL", "PERIOD", "WEEK", "PERIOD", "DAY"]);
    let noall = board.client().create("noall", SIXTEEN, &daily).unwrap();
    rig::add_members(&board, 70);
    cluster.on_all(&format!("RANK.DEBUG CLOCK {NOON}"));
    rig::add_members(&board, 200);
    rig::add_members(&noall, 200);

    for ahead in 0..3 {
        assert_eq!(board.resolve_view(Some("day:-1")).unwrap(), "day:2031-03-04");
        assert_eq!(noall.resolve_view(None).unwrap(), "day:2031-03-05");
        for (board, query, members) in [
            (&board, Query::new().view("day"), 200),
            (&board, Query::new().view("DAY:-1"), 70),
            (&board, Query::new().view("all:day:-1"), 70),
            (&noall, Query::new(), 200),
        ] {
            let rows = board.top(500, &query).unwrap();
            assert_eq!((rows.len(), board.count(&query)), (members, Ok(members as u64)), "{query:?}");
            assert_eq!(board.page(66, 3, &query).unwrap(), rows[66..69]);
            assert_eq!(board.rows(&query).count(), members);
            for row in rows.iter().step_by(7) {
                assert_eq!(board.get(&row.member, &query).unwrap().as_ref(), Some(row));
            }
        }
        let copy = Snapshot::new(format!("copy{ahead}")).view("day");
        assert_eq!(board.snapshot(&copy).unwrap().members, 200);
        cluster.nodes[ahead].client().ok(format!("RANK.DEBUG CLOCK {}", NOON + 12 * HOUR));
    }
    assert_eq!(board.count(&Query::new().view("day")), Ok(0));
    assert_eq!(board.count(&Query::new().view("day:-1")), Ok(200));
}

#[test]
fn a_retried_reset_completes_the_other_shards_and_replaces_none() {
    let cluster = Cluster::start();
    let board = rig::create(&cluster.url(), SIXTEEN, "");
    rig::add_members(&board, 200);
    let (season, failing) = (Snapshot::new("season").reset(), cluster.keys_on(1));
    let admin = |line| cluster.nodes[1].client().ok(line);

    admin("ACL SETUSER default -rank.snapshot");
    assert!(matches!(board.snapshot(&season), Err(Error::Server(_))));
    let listed = |name| board.views().unwrap().into_iter().find(|view| view.name == name).unwrap();
    assert_eq!(listed("season").shards, 16 - failing.len());
    assert!(board.top(1, &Query::new().view("season")).is_err());

    let already_cut = |member: &String| !failing.contains(&board.keys()[board.shard_of(member)]);
    let early = (0..).map(|n| format!("new{n}")).find(already_cut).unwrap();
    board.write(&Write::incr(&early, [5])).unwrap();
    admin("ACL SETUSER default +@all");
    for existing in [16 - failing.len(), 16] {
        let report = board.snapshot(&season).unwrap();
        assert_eq!((report.members, report.existing), (200, existing));
        assert_eq!(rig::lines(&board.top(9, &Query::new()).unwrap()), [format!("1 {early} 5")]);
    }
    let view = listed("season");
    assert_eq!((view.members, view.shards, view.frozen), (200, 16, true));
}

#[test]
fn snapshots_expire_or_are_dropped_on_every_shard() {
    let server = Server::start();
    server.client().ok(format!("RANK.DEBUG CLOCK {NOON}"));
    let client = Client::connect(&server.url()).unwrap();
    let board = client.create("lb", SIXTEEN, &Definition::new()).unwrap();
    let names = || Vec::from_iter(board.views().unwrap().into_iter().map(|view| view.name));
    board.snapshot(&Snapshot::new("kept")).unwrap();
    board.snapshot(&Snapshot::new("brief").expire_after(Duration::from_secs(600))).unwrap();
    assert!(matches!(board.snapshot(&Snapshot::new("all")), Err(Error::Server(_))));
    assert_eq!(names(), ["all", "brief", "kept"]);

    server.client().ok(format!("RANK.DEBUG CLOCK {}", NOON + HOUR));
    assert_eq!((board.drop_view("kept"), board.drop_view("kept")), (Ok(true), Ok(false)));
    assert_eq!(names(), ["all"]);
}
