//! Groups summed over shards rank as they do in one key.

use crate::rig::{self, lines};
use rankctl::{Board, Client, Definition, Error, Extra, Query, Shards, Snapshot, Ties, Write};
use testkit::Server;

fn twins(server: &Server, fields: &str) -> [Board; 2] {
    server.client().ok("FLUSHALL");
    let definition = Definition::new().words(fields.split(' ')).group_with_totals("club");
    let client = Client::connect(&server.url()).unwrap();
    [("one", Shards::None), ("many", Shards::Count(4))]
        .map(|(name, shards)| client.create(name, shards, &definition).unwrap())
}

fn play(boards: &[Board], seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut write = |n| {
        Write::incr(format!("m{n}"), [random.i8(-2..4), random.i8(0..3)]).group("club", format!("c{}", random.u8(..60)))
    };
    let writes: Vec<_> = (0..200).map(&mut write).collect();
    boards.iter().for_each(|board| rig::write_all(board, &writes));
}

#[track_caller]
fn agree<T: PartialEq + std::fmt::Debug>(boards: &[Board; 2], read: impl Fn(&Board) -> rankctl::Result<T>) {
    assert_eq!(read(&boards[1]).unwrap(), read(&boards[0]).unwrap());
}

#[test]
fn every_read_by_a_group_matches_one_key() {
    let server = Server::start();
    for fields in [
        "FIELD a DECIMAL 2 ASC FIELD b TIES DENSE",
        "FIELD rate RATIO a b 1 ATLEAST 3 ASC FIELD a FIELD b",
        "FIELD a WEIGHT 0.5 FIELD b WEIGHT -1 FIELD rate RATIO a b 2 ATLEAST 2 WEIGHT 2.5",
    ] {
        let boards = twins(&server, fields);
        play(&boards, 1);
        agree(&boards, |board| board.snapshot(&Snapshot::new("then")));
        play(&boards, 2);
        let by = Query::new().by("club");
        for query in [by.clone(), by.clone().ties(Ties::Shared).with(Extra::Percent).with(Extra::Count).since("then")] {
            agree(&boards, |board| board.top(99, &query));
            agree(&boards, |board| board.count(&query));
            agree(&boards, |board| board.near_filled("c7", 9, 2, &query));
            agree(&boards, |board| board.get("nobody", &query));
            agree(&boards, |board| board.page_of("c7", 5, &query));
            agree(&boards, |board| board.among_relative(&["c1", "c2", "c3", "c40", "c41", "c42"], &query));
            agree(&boards, |board| board.count_between("-inf", "1", &query));
            agree(&boards, |board| board.by_score("(0", "+inf", 2, 30, &query));
        }
        for wrong in [by.clone().ties(Ties::Dense), by.clone().with(Extra::Meta), by.clone().within("club", "c1")] {
            assert!(matches!(boards[1].top(1, &wrong), Err(Error::Server(_))), "{wrong:?}");
        }
        server.client().ok("CONFIG SET rank.max-rows 8");
        agree(&boards, |board| board.page(40, 8, &by));
        server.client().ok("CONFIG SET rank.max-rows 10000");
    }
}

#[test]
fn sums_that_cannot_be_exact_are_refused() {
    let server = Server::start();
    let (by, old) = (Query::new().by("club"), Query::new().by("club").view("old"));
    for (fields, old_is_readable) in [
        ("FIELD a WEIGHT 1 FIELD b WEIGHT 1", true),
        ("FIELD a WEIGHT 1 FIELD b WEIGHT 1 FIELD r RATIO a b 1 WEIGHT 1", false),
    ] {
        let boards = twins(&server, fields);
        play(&boards, 1);
        agree(&boards, |board| board.snapshot(&Snapshot::new("old")));
        let field = if old_is_readable { "a" } else { "r" };
        server.client().ok(format!("RANK.ALTER many:2 FIELD {field} WEIGHT 3"));
        rig::await_rebuild(&boards[1]);
        let mixed = boards[1].top(9, &by);
        assert!(matches!(mixed, Err(Error::ShardMismatch(_))), "{mixed:?}");
        agree(&boards, |board| board.alter(&Definition::new().words(["FIELD", field, "WEIGHT", "3"])));
        boards.iter().for_each(rig::await_rebuild);
        agree(&boards, |board| board.top(99, &by));
        match boards[1].top(99, &old) {
            Ok(rows) => assert!(old_is_readable && lines(&rows) == lines(&boards[0].top(99, &old).unwrap())),
            Err(error) => assert!(!old_is_readable && error.to_string().contains("weights"), "{error}"),
        }
    }
    let [_, board] = twins(&server, "FIELD a");
    rig::write_all(&board, &["ann", "bo", "cy"].map(|member| Write::set(member, [i64::MAX / 2]).group("club", "x")));
    assert!(matches!(board.top(1, &by), Err(Error::Invalid(why)) if why.contains("range")));
}
