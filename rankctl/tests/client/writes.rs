//! The typed definitions and writes reach the server as meant.

use crate::rig::{self, SIXTEEN, lines};
use rankctl::{Client, Definition, Error, Extra, Field, FieldType, Query, Shards, Status, TieBreak, Ties, Unit, Write};
use std::time::Duration;
use testkit::Server;

const NO_VALUES: [u8; 0] = [];

#[test]
fn a_definition_comes_back_as_the_schema() {
    let server = Server::start();
    let fields = [
        Field::new("wins", FieldType::Int).weight(3).cap(9, Unit::Week),
        Field::new("time", FieldType::Decimal(2)).ascending().weight("-0.5"),
    ];
    let definition = fields.iter().cloned().fold(Definition::new(), Definition::field);
    let definition = definition.tiebreak(TieBreak::Last).ties(Ties::Shared).group("city").period(Unit::Day, 7);
    let client = Client::connect(&server.url()).unwrap();
    let board = client.create("lb", SIXTEEN, &definition).unwrap();
    let schema = board.schema();
    assert_eq!(schema.fields, fields);
    assert_eq!(schema.score_names(), ["total", "wins", "time"]);
    assert_eq!((schema.tiebreak, schema.ties), (TieBreak::Last, Ties::Shared));
    assert_eq!(schema.groups, ["city"]);
    assert_eq!((schema.periods[0].unit, schema.periods[0].keep), (Unit::Day, 7));
    let copy = client.create("copy", Shards::None, &Definition::new().words(&schema.create));
    assert_eq!(copy.unwrap().schema(), schema);
}

#[test]
fn every_option_has_its_effect_on_one_key_and_on_shards() {
    use Status::*;
    for shards in [Shards::None, SIXTEEN] {
        let server = Server::start();
        let board = rig::create(&server.url(), shards, "FIELD a CAP 10 PER YEAR FIELD b GROUP city PERIOD YEAR");
        let hour = Duration::from_secs(3600);
        let steps = [
            (Write::incr("ann", [1]).if_present(), Skipped, ""),
            (Write::incr("ann", [1, 2]).id("x").if_absent(), Applied, "1 2"),
            (Write::incr("ann", [1, 2]).id("x"), Duplicate, "1 2"),
            (Write::incr_fields("ann", &[("b", "3")]).version(5), Applied, "1 5"),
            (Write::incr("ann", [1]).version(5), Stale, "1 5"),
            (Write::incr("ann", [20]).no_partial(), Rejected, "1 5"),
            (Write::incr("ann", [20]).also_set("b", 0), Capped, "10 0"),
            (Write::set("ann", [9, 9]).best(), Skipped, "10 0"),
            (Write::set("ann", [4, 4]).all_views().if_equal([10, 1]), Skipped, "10 0"),
            (Write::set("ann", [4, 4]).all_views().if_equal([10, 0]), Applied, "4 4"),
            (Write::set_fields("ann", &[("b", "6")]).view("year"), Applied, "4 6"),
            (Write::set("ann", NO_VALUES).meta(b"\xff").group("city", "Oslo").expire_after(hour), Applied, "4 4"),
            (Write::incr("ann", [0]).keep_ttl().without_id(), Applied, "4 4"),
            (Write::incr("bo", [1]).persist(), Applied, "1 0"),
            (Write::remove("bo"), Applied, ""),
            (Write::remove("bo"), Skipped, ""),
        ];
        for (write, status, score) in steps {
            let outcome = board.write(&write).unwrap();
            assert_eq!((outcome.status, outcome.score.join(" ")), (status, score.into()), "{write:?}");
            assert_eq!(outcome.added.join(" "), if status == Capped { "9 0" } else { "" });
        }
        let query = Query::new().with(Extra::Meta).with(Extra::Groups).with(Extra::Ttl).with(Extra::Version);
        let row = board.get("ann", &query).unwrap().unwrap();
        assert_eq!((row.meta, row.version), (Some(vec![0xff]), 5));
        assert_eq!(row.groups, [("city".to_owned(), b"Oslo".to_vec())]);
        assert!(row.ttl_ms.is_some_and(|left| left <= 3_600_000));
        assert_eq!(lines(&board.top(5, &Query::new().view("year")).unwrap()), ["1 ann 4 6"]);
    }
}

#[test]
fn a_bad_write_fails_alone_and_results_keep_their_order() {
    for shards in [Shards::None, SIXTEEN] {
        let server = Server::start();
        let board = rig::create(&server.url(), shards, "");
        let mut writes: Vec<_> = (0..2_000).map(|n| Write::incr([b'\0', 0xff, n as u8], [1])).collect();
        writes[1_999] = Write::incr("big", [i64::MAX]);
        writes.insert(0, Write::incr("ann", ["many"]));
        let mut results = board.write_all(&writes);
        assert!(matches!(results.remove(0), Err(Error::Server(why)) if why.contains("many")));
        assert_eq!(results.pop().unwrap().unwrap().score, [i64::MAX.to_string()]);
        for (n, result) in results.into_iter().enumerate() {
            assert_eq!(result.unwrap().score, [(n / 256 + 1).to_string()]);
        }
        assert_eq!(board.write_all(&[]), []);
    }
}

#[test]
fn a_full_server_refuses_increments_but_reads_and_lets_go() {
    let server = Server::start();
    let board = rig::create(&server.url(), SIXTEEN, "");
    rig::add_members(&board, 1);
    board.snapshot(&rankctl::Snapshot::new("old")).unwrap();
    server.client().ok("CONFIG SET maxmemory 1");
    assert_eq!(board.drop_view("old"), Ok(true));
    let refused = board.write(&Write::incr("m0", [1]));
    assert!(matches!(&refused, Err(Error::Server(why)) if why.starts_with("OOM")), "{refused:?}");
    assert_eq!(lines(&board.top(1, &Query::new()).unwrap()), ["1 m0 1"]);
    assert_eq!(board.write(&Write::remove("m0")).unwrap().status, Status::Applied);
}
