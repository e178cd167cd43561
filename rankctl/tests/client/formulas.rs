//! Boards whose scores are computed.

use crate::rig::{self, NOON, SIXTEEN, lines};
use rankctl::{Client, Definition, Field, FieldType, Query, Shards, Ties, Write};
use std::time::Duration;
use testkit::Server;

#[test]
fn a_ratio_is_in_the_schema_and_nil_is_empty() {
    let server = Server::start();
    let fields = [
        Field::ratio("rate", "ratio", "games", 2).atleast(3),
        Field::new("ratio", FieldType::Int),
        Field::new("games", FieldType::Int),
    ];
    let definition = fields.iter().cloned().fold(Definition::new(), Definition::field).ties(Ties::Shared);
    let board = Client::connect(&server.url()).unwrap().create("lb", SIXTEEN, &definition).unwrap();
    assert_eq!(board.schema().fields, fields);
    assert!(board.schema().inputs().eq(&fields[1..]));
    assert_eq!(board.write(&Write::incr("ann", [2, 2])).unwrap().score, ["", "2", "2"]);
    rig::write_all(&board, &[Write::incr("bob", [1, 4]), Write::incr("cy", [2, 2])]);
    assert_eq!(lines(&board.top(3, &Query::new()).unwrap()), ["1 bob 0.25 1 4", "2 ann  2 2", "2 cy  2 2"]);
}

#[test]
fn fading_rows_tie_by_position_and_not_by_print() {
    let server = Server::start();
    server.client().ok(format!("RANK.DEBUG CLOCK {NOON}"));
    let field = Field::fading("heat", Duration::from_secs(315_360_000));
    let definition = Definition::new().field(field.clone()).ties(Ties::Shared);
    for (name, shards) in [("one", Shards::None), ("many", SIXTEEN)] {
        let board = Client::connect(&server.url()).unwrap().create(name, shards, &definition).unwrap();
        assert_eq!(board.schema().fields, std::slice::from_ref(&field));
        let amounts = [("a", "100.0001"), ("b", "100"), ("c", "100"), ("d", "99.99999")];
        rig::write_all(&board, &amounts.map(|(member, amount)| Write::incr(member, [amount]).at(NOON)));
        let (query, expected) = (Query::new(), ["1 a 100", "2 b 100", "2 c 100", "4 d 100"]);
        assert_eq!(lines(&board.top(9, &query).unwrap()), expected);
        assert_eq!(lines(&board.rows(&query).map(Result::unwrap).collect::<Vec<_>>()), expected);
        assert_eq!(amounts.map(|(member, _)| board.get(member, &query).unwrap().unwrap().rank), [1, 2, 2, 4]);
    }
}

#[test]
fn shards_merge_only_under_the_same_weights() {
    let server = Server::start();
    let board = rig::create(&server.url(), Shards::Count(2), "FIELD a WEIGHT 1");
    rig::add_members(&board, 20);
    board.snapshot(&rankctl::Snapshot::new("old")).unwrap();
    let reweigh = |shard: u8, weight: u8| {
        server.client().ok(format!("RANK.ALTER lb:{shard} FIELD a WEIGHT {weight}"));
        rig::await_rebuild(&board);
    };
    let (query, old) = (Query::new(), Query::new().view("old"));
    for (shard, weight) in [(0, 2), (1, 3)] {
        reweigh(shard, weight);
        let errors = [
            board.top(3, &query).err(),
            board.get("m1", &query).err(),
            board.rows(&query).find_map(Result::err),
            board.client().open("lb", Shards::Count(2)).err(),
        ];
        for error in errors {
            assert!(matches!(&error, Some(rankctl::Error::ShardMismatch(why)) if why.contains("weights")), "{error:?}");
        }
    }
    reweigh(0, 3);
    assert_eq!(board.get("m1", &query).unwrap().unwrap().score, ["3", "1"]);
    assert_eq!(board.get("m1", &old).unwrap().unwrap().score, ["1", "1"]);
    assert!(board.rows(&query.ties(Ties::Shared)).map(|row| row.unwrap().rank).eq([1; 20]));
}
