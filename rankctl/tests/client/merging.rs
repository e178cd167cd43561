//! Sixteen shards on three primaries answer as one board that holds everything.

use crate::rig::{self, Cluster, Load, SIXTEEN, lines};
use rankctl::{Board, Client, Cursor, Error, Extra, Query, Row, Shards, Snapshot, Ties, Write};
use std::thread;
use testkit::{Server, wait_until};

const MEMBERS: usize = 2_500;
/// Before any clock that runs these tests.
const LONG_AGO: u64 = 1_700_000_000_000;

/// The same writes, in shards and in one key.
struct Twins {
    sharded: Board,
    whole: Board,
    random: fastrand::Rng,
}

impl Twins {
    fn new(cluster: &Cluster, server: &Server, definition: &str) -> Self {
        cluster.on_all("FLUSHALL");
        server.client().ok("FLUSHALL");
        let definition = format!("{definition} GROUP city");
        let mut twins = Self {
            sharded: rig::create(&cluster.url(), SIXTEEN, &definition),
            whole: rig::create(&server.url(), Shards::None, &definition),
            random: fastrand::Rng::with_seed(5),
        };
        twins.play();
        twins
    }

    /// Few scores and few times, so that runs of ties span every shard.
    fn play(&mut self) {
        let (random, fields) = (&mut self.random, self.whole.schema().fields.len());
        let mut write = |_| {
            let member = format!("m{}", random.usize(..MEMBERS));
            let values: Vec<_> = (0..fields).map(|_| random.i8(-1..3)).collect();
            let city = ["Oslo", "Lima", "Lima", ""][random.usize(..4)];
            match random.u8(..20) {
                0 => Write::remove(member),
                1 => Write::set(member, values).at(LONG_AGO + random.u64(..40)),
                _ => Write::incr(&member, values).at(LONG_AGO + random.u64(..40)).group("city", city).meta(member),
            }
        };
        let writes: Vec<_> = (0..MEMBERS * 2).map(&mut write).collect();
        rig::write_all(&self.sharded, &writes);
        rig::write_all(&self.whole, &writes);
    }

    #[track_caller]
    fn agree<T: PartialEq + std::fmt::Debug>(&self, what: String, read: impl Fn(&Board) -> rankctl::Result<T>) -> T {
        let expected = read(&self.whole).unwrap();
        assert_eq!(read(&self.sharded).unwrap(), expected, "{what}");
        expected
    }

    fn compare_pages(&mut self, query: &Query) -> Vec<Row> {
        let total = self.agree(format!("count {query:?}"), |board| board.count(query));
        assert!(total > 300, "{total}");
        let mut pages = vec![(0, 0), (0, 1), (0, 100), (64, 5), (65, 1), (200, 0), (total - 3, 10), (total, 5)];
        pages.extend((0..6).map(|_| (self.random.u64(..total), self.random.usize(1..30))));
        for (offset, count) in pages {
            self.agree(format!("page {offset} {count} {query:?}"), |board| board.page(offset, count, query));
        }
        let all = self.whole.top(MEMBERS, query).unwrap();
        assert_eq!(self.sharded.rows(query).collect::<Result<Vec<_>, _>>().unwrap(), all);
        all
    }

    fn compare(&mut self, query: &Query) {
        let all = self.compare_pages(query);
        // Windows that begin or end at the edge of a run of ties are the hard ones.
        let edges = (1..all.len()).filter(|&at| all[at].score != all[at - 1].score);
        let mut picks: Vec<_> = edges.take(4).flat_map(|at| [at - 1, at, at + 1]).collect();
        picks.extend([0, all.len() - 1]);
        picks.extend((0..12).map(|_| self.random.usize(..all.len())));
        for row in picks.into_iter().map(|at| &all[at]) {
            let (above, below) = (self.random.usize(..6), self.random.usize(..6));
            let what = format!("near {row:?} {above} {below} {query:?}");
            self.agree(what, |board| board.near(&row.member, above, below, query));
            assert_eq!(self.sharded.get(&row.member, query).unwrap().as_ref(), Some(row));
        }
        assert_eq!(self.sharded.near("nobody", 1, 1, query), Ok(None));
    }
}

#[test]
fn tops_pages_ranks_and_windows_match_with_heavy_ties() {
    let (cluster, server) = (Cluster::start(), Server::start());
    for definition in [
        "",
        "TIEBREAK LAST FIELD a FLOAT ASC FIELD b DECIMAL 2",
        "TIEBREAK MEMBER TIES SHARED FIELD a WEIGHT 2 FIELD b WEIGHT -0.5",
    ] {
        let mut twins = Twins::new(&cluster, &server, definition);
        assert!((0..3).all(|node| !cluster.keys_on(node).is_empty()));
        twins.compare(&Query::new());
        twins.compare(&Query::new().ties(Ties::Shared).within("city", "Oslo"));

        twins.agree("snapshot".into(), |board| board.snapshot(&Snapshot::new("then")));
        twins.play();
        let extras = [Extra::Position, Extra::Meta, Extra::Time, Extra::Groups, Extra::Version, Extra::Ttl];
        twins.compare(&extras.into_iter().fold(Query::new().view("then").ties(Ties::Unique), Query::with));
        twins.compare(&Query::new().ties(Ties::Shared));
        twins.agree("members".into(), |board| Ok(board.info()?.members));
        twins.agree("a large page".into(), |board| board.page(777, 10_000, &Query::new()));
        twins.agree("past the end".into(), |board| board.page(1 << 62, 10, &Query::new()));
    }
}

#[test]
fn every_other_read_matches_too() {
    let (cluster, server) = (Cluster::start(), Server::start());
    let mut twins = Twins::new(&cluster, &server, "FIELD a FIELD b ASC");
    twins.agree("snapshot".into(), |board| board.snapshot(&Snapshot::new("then")));
    twins.play();
    let dressed = Query::new().with(Extra::Percent).since("then").with(Extra::Position);
    for query in [dressed.clone(), dressed.ties(Ties::Shared).within("city", "Lima")] {
        let all = twins.agree("top".into(), |board| board.top(300, &query));
        assert!(all[0].percent.is_some() && all.iter().any(|row| row.since.is_some()));
        assert_eq!(twins.sharded.rows(&query).take(300).map(Result::unwrap).collect::<Vec<_>>(), all);
        let last = twins.whole.page(twins.whole.count(&query).unwrap() - 2, 1, &query).unwrap().remove(0);
        for row in [&all[1], &all[250], &last] {
            let (member, position) = (&row.member, row.position.as_deref().unwrap());
            twins.agree("after".into(), |board| board.after(position, 7, &query));
            twins.agree("before".into(), |board| board.before(position, 7, &query));
            twins.agree("filled".into(), |board| board.near_filled(member, 3, 4, &query));
            twins.agree("page of".into(), |board| board.page_of(member, 9, &query));
            twins.agree("place".into(), |board| board.place(&row.score, &query));
            twins.agree("place of".into(), |board| board.place_of(position, &query));
            assert!(!twins.agree("history".into(), |board| board.history(member, None)).is_empty());
        }
        let friends: Vec<_> = (0..60).map(|n| format!("m{}", n % 50)).collect();
        assert!(twins.agree("among".into(), |board| board.among(&friends, &query)).len() > 5);
        twins.agree("relative".into(), |board| board.among_relative(&friends, &query));
        twins.agree("nobody".into(), |board| board.among(&friends[..0], &query));
        twins.agree("numbered".into(), |board| board.numbered_page(12, 10, &query));
        twins.agree("past the end".into(), |board| board.numbered_page(9_999, 10, &query));
        assert!(twins.agree("between".into(), |board| board.count_between("(0", "2", &query)) > 50);
        twins.agree("by score".into(), |board| board.by_score("(0", "2", 30, 20, &query));

        let (next, scanned) = twins.sharded.scan(Cursor::default(), 10, &query).unwrap();
        let sample = twins.sharded.sample(40, &query).unwrap();
        assert!(next.is_some() && !scanned.is_empty());
        assert_eq!(sample.iter().map(|row| &row.member).collect::<std::collections::HashSet<_>>().len(), 40);
        for row in sample.into_iter().chain(scanned) {
            assert_eq!(twins.whole.get(&row.member, &query).unwrap(), Some(row));
        }
    }
    let (mut cursor, mut seen) = (Some(Cursor::default()), std::collections::HashSet::new());
    while let Some(at) = cursor {
        let rows;
        (cursor, rows) = twins.sharded.scan(at, 500, &Query::new()).unwrap();
        seen.extend(rows.into_iter().map(|row| row.member));
    }
    assert_eq!(Ok(seen.len() as u64), twins.whole.count(&Query::new()));
    assert!(matches!(twins.sharded.sample(usize::MAX, &Query::new()), Err(Error::Server(_))));
}

#[test]
fn the_server_merges_keys_in_one_slot_as_the_client_does() {
    let server = Server::start();
    let (board, query) = (rig::create(&server.url(), Shards::Count(2), ""), Query::new().with(Extra::Percent));
    rig::add_members(&board, 20);
    let (client, keys) = (board.client(), ["lb:0", "lb:1"]);
    assert_eq!(client.top_of_keys(&keys, 3, 5, false, &query).unwrap(), board.page(3, 5, &query).unwrap());
    assert_eq!(
        client.near_in_keys(&keys, "m0", (2, 2), true, &query).unwrap(),
        board.near_filled("m0", 2, 2, &query).unwrap()
    );
}

#[test]
fn dense_ranks_are_counted_from_the_top_or_refused() {
    let (cluster, server) = (Cluster::start(), Server::start());
    let mut twins = Twins::new(&cluster, &server, "TIES DENSE");
    twins.compare_pages(&Query::new());
    twins.compare(&Query::new().ties(Ties::Shared));
    let refusal = twins.sharded.get("m1", &Query::new()).unwrap_err();
    assert!(matches!(&refusal, Error::Invalid(why) if why.contains("dense")), "{refusal}");
}

#[test]
fn a_deep_page_is_found_when_the_shards_are_nothing_alike() {
    let server = Server::start();
    let board = rig::create(&server.url(), SIXTEEN, "");
    let write = |number: usize| {
        let member = format!("m{number}");
        Write::set(&member, [board.shard_of(&member) * 10_000 + number])
    };
    rig::write_all(&board, &(0..3_000).map(write).collect::<Vec<_>>());
    let all = board.top(3_000, &Query::new()).unwrap();
    for offset in (65..1_990).step_by(321) {
        for count in [3, 1_001] {
            assert_eq!(board.page(offset as u64, count, &Query::new()).unwrap(), all[offset..][..count]);
        }
    }
    let too_many = board.page(100, usize::MAX, &Query::new());
    assert!(matches!(too_many, Err(Error::Server(_))), "{too_many:?}");

    server.client().ok("CONFIG SET rank.max-rows 20");
    assert_eq!(board.rows(&Query::new()).map(Result::unwrap).collect::<Vec<_>>(), all);
}

#[test]
fn top_takes_one_round_and_a_window_two_on_all_nodes_at_once() {
    let cluster = Cluster::start();
    let board = rig::create(&cluster.url(), SIXTEEN, "PERIOD YEAR");
    rig::add_members(&board, 1_000);
    let requests = |read: &dyn Fn()| {
        cluster.on_all("CONFIG RESETSTAT");
        read();
        cluster.nodes.iter().map(|node| rig::calls(node, "exec")).sum::<u64>()
    };
    let query = Query::new().ties(Ties::Shared);
    assert_eq!(requests(&|| _ = board.top(10, &query).unwrap()), 16);
    assert_eq!(requests(&|| _ = board.top(10, &Query::new().view("year")).unwrap()), 16);
    assert_eq!(requests(&|| _ = board.get("m5", &query).unwrap()), 1 + 16);
    assert_eq!(requests(&|| _ = board.near("m5", 3, 3, &query).unwrap()), 1 + 16);

    // Whichever node stalls, the others have their requests already.
    let url = format!("{}?timeout=600", cluster.url());
    let board = Client::connect(&url).unwrap().open("lb", SIXTEEN).unwrap();
    for stalled in &cluster.nodes {
        cluster.on_all("CONFIG RESETSTAT");
        rig::signal(stalled.pid(), "STOP");
        let board = board.clone();
        let read = thread::spawn(move || board.top(10, &Query::new()));
        let others = cluster.nodes.iter().filter(|node| node.port() != stalled.port());
        others.for_each(|node| wait_until("a request", || rig::calls(node, "exec") > 0));
        rig::signal(stalled.pid(), "CONT");
        assert_eq!(read.join().unwrap().unwrap().len(), 10);
    }
}

#[test]
fn answers_stay_well_formed_while_members_move() {
    let cluster = Cluster::start();
    let open = || rig::create(&cluster.url(), SIXTEEN, "");
    let (board, query) = (open(), Query::new().with(Extra::Position));
    rig::add_members(&board, 500);
    let load = Load::start(open);
    load.advance();
    for turn in 0..60 {
        let member = format!("counter{turn}");
        let window = board.near(&member, 4, 4, &query).unwrap().unwrap();
        assert!(window.iter().any(|row| row.member == member.as_bytes()));
        let page = board.page(70 + turn, 9, &query).unwrap();
        assert_eq!(page.len(), 9);
        for rows in [window, page] {
            let in_order = |a: &Row, b: &Row| a.position < b.position && a.rank + 1 == b.rank;
            assert!(rows.is_sorted_by(in_order), "{:?}", lines(&rows));
            let members: std::collections::HashSet<_> = rows.iter().map(|row| &row.member).collect();
            assert_eq!(members.len(), rows.len());
        }
    }
    load.finish().check(&board, &Query::new());
}
