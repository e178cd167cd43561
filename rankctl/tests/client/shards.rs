//! Which keys make a board, and what happens when they are not the ones expected.

use crate::rig::{self, Cluster, SIXTEEN};
use rankctl::{Client, Definition, Error, Query, Shards, Snapshot, Write};
use testkit::Server;

#[test]
fn a_member_lives_in_shard_crc32_mod_n() {
    let server = Server::start();
    let board = rig::create(&server.url(), Shards::Count(10), "");
    assert_eq!(server.client().ok("DBSIZE"), 10);
    // The check value of CRC-32 is 3421780262.
    board.write(&Write::incr("123456789", [7])).unwrap();
    assert_eq!(server.client().ok("RANK.GET lb:2 123456789")[2], "7");
}

#[test]
fn a_wrong_shard_count_is_an_error_and_creates_nothing() {
    let server = Server::start();
    let client = rig::create(&server.url(), SIXTEEN, "").client().clone();
    server.client().ok("RANK.CREATE single");
    let digest = server.digest();
    for (name, shards, expected) in [
        ("lb", Shards::Count(8), "more than 8 shards"),
        ("lb", Shards::Count(15), "more than 15 shards"),
        ("lb", Shards::Count(17), "'lb:16' is missing"),
        ("lb", Shards::None, "is sharded"),
        ("lb", Shards::Count(0), "1 to 16384"),
        ("lb", Shards::Count(u32::MAX), "1 to 16384"),
        ("single", SIXTEEN, "is not sharded"),
    ] {
        for result in [client.open(name, shards), client.create(name, shards, &Definition::new())] {
            let error = result.unwrap_err().to_string();
            assert!(error.contains(expected), "{shards:?}: {error}");
        }
    }
    assert_eq!(server.digest(), digest);
    assert_eq!(client.open("other", SIXTEEN).unwrap_err(), Error::NoBoard("other".into()));

    server.client().ok("DEL lb:8");
    assert!(matches!(client.open("lb", Shards::Count(8)), Err(Error::ShardMismatch(_))));
}

#[test]
fn creating_again_completes_an_interrupted_creation_but_hides_no_loss() {
    let server = Server::start();
    let client = Client::connect(&server.url()).unwrap();
    server.client().ok_all(["RANK.CREATE lb:3", "RANK.CREATE lb:15"]);
    assert!(matches!(client.open("lb", SIXTEEN), Err(Error::MissingShard(_))));
    let board = client.create("lb", SIXTEEN, &Definition::new()).unwrap();
    rig::add_members(&board, 100);
    assert_eq!(rig::create(&server.url(), SIXTEEN, "").count(&Query::new()), Ok(100));

    let different = client.create("lb", SIXTEEN, &Definition::new().words(["TIES", "SHARED"]));
    assert!(matches!(different, Err(Error::Server(_))), "{different:?}");
    server.client().ok("DEL lb:0");
    let again = client.create("lb", SIXTEEN, &Definition::new());
    assert_eq!(again.unwrap_err(), Error::MissingShard("lb:0".into()));
}

#[test]
fn a_lost_shard_fails_every_read_and_no_write_brings_it_back() {
    let server = Server::start();
    let board = rig::create(&server.url(), SIXTEEN, "");
    rig::add_members(&board, 300);
    let key = &board.keys()[board.shard_of("ann")];
    server.client().ok(format!("DEL {key}"));

    let (query, missing) = (Query::new(), Some(Error::MissingShard(key.clone())));
    assert_eq!(board.write(&Write::incr("ann", [1])).err(), missing);
    assert_eq!(board.write(&Write::remove("ann").version(2)).err(), missing);
    assert_eq!(board.feed(&[Write::incr("ann", [1])]).remove(0).err(), missing);
    assert_eq!(board.write_bulk(&rankctl::Bulk::incr([("ann", [1])])).into_iter().find_map(Result::err), missing);
    assert_eq!(board.feeder::<u64>("log").err(), missing);
    assert_eq!(board.purge("ann").err(), missing);
    assert_eq!(board.trim(1, None).err(), missing);
    assert_eq!(board.count(&query).err(), missing);
    assert_eq!(board.top(3, &query).err(), missing);
    assert_eq!(board.page(100, 3, &query).err(), missing);
    assert_eq!(board.get("ann", &query).err(), missing);
    assert_eq!(board.near("m1", 1, 1, &query).err(), missing);
    assert_eq!(board.rows(&query).map(Result::err).collect::<Vec<_>>(), std::slice::from_ref(&missing));
    assert_eq!(board.info().err(), missing);
    assert_eq!(board.snapshot(&Snapshot::new("s")).err(), missing);
    assert_eq!(server.client().ok("DBSIZE"), 15);
}

#[test]
fn shards_that_do_not_belong_together_are_refused() {
    let server = Server::start();
    let board = rig::create(&server.url(), Shards::Count(10), "");
    server.client().ok("RANK.INCR lb:3 123456789 1");
    let error = board.top(3, &Query::new()).unwrap_err().to_string();
    assert!(error.contains("is in 'lb:3'") && error.contains("belongs in 'lb:2'"), "{error}");

    let open = || board.client().open("lb", Shards::Count(10)).unwrap_err().to_string();
    server.client().ok_all(["DEL lb:3", "RANK.CREATE lb:3 FIELD score ASC"]);
    assert!(open().contains("'lb:3' differs"), "{}", open());
    server.client().ok("SET lb:3 text");
    assert_eq!(open(), "'lb:3' holds a string, not a board");
}

#[test]
fn an_unreachable_shard_is_an_error_not_a_shorter_list() {
    let mut cluster = Cluster::of(vec![Server::builder().config("cluster-require-full-coverage no"); 3]);
    let board = rig::create(&format!("{}?retry=0.2", cluster.url()), SIXTEEN, "");
    rig::add_members(&board, 100);
    assert_eq!(board.client().primaries().unwrap().len(), 3);
    cluster.nodes[1].kill();
    let error = board.top(100, &Query::new()).unwrap_err();
    let port = cluster.nodes[1].port().to_string();
    assert!(matches!(&error, Error::Unreachable(why) if why.contains(&port)), "{error}");
}
