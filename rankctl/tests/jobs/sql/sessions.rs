//! The session that a job has with the database: its settings, what it leaves behind, and its waits.

use std::net::TcpListener;

use testkit::json;

use super::{Engine, start};
use crate::support::{Background, assert_has, text};

#[test]
fn a_query_means_what_it_does_in_the_databases_own_client() {
    let (mut world, sql) = start();
    world.redis.ok("RANK.CREATE lb");
    // The servers are in Sydney, where 2025 began at 11:00 by UTC's midnight.
    let (query, scores) = match sql.engine() {
        Engine::MySql => ("'hour', HOUR(FROM_UNIXTIME(1735689600)) UNION SELECT 'or', 1 || 0", "hour=11 or=1"),
        Engine::Postgres => (
            "'hour', date_part('hour', to_timestamp(1735689600)) UNION SELECT 'month', date_part('month', '01/02/2025'::date)",
            "hour=11 month=2",
        ),
        Engine::Sqlite => ("'joined', 1 || 0", "joined=10"),
    };
    let sync = format!("sync lb --query \"SELECT {query}\"");
    world.ok(&sync);
    assert_eq!(world.scores("lb"), scores);

    // A zone that is asked for in the client's usual way still wins.
    let mut command = world.command(&sync);
    let scores = match sql.engine() {
        Engine::MySql => {
            let url = world.db.as_ref().unwrap();
            command.env("RANKCTL_DB", format!("{url}{}timezone=%2B08:00", if url.contains('?') { '&' } else { '?' }));
            "hour=8 or=1"
        }
        Engine::Postgres => {
            command.env("PGTZ", "Asia/Shanghai");
            "hour=8 month=2"
        }
        Engine::Sqlite => scores,
    };
    assert!(command.output().unwrap().status.success());
    assert_eq!(world.scores("lb"), scores);
}

#[test]
fn an_instant_stays_one_and_a_time_without_a_zone_is_in_the_boards() {
    let (mut world, mut sql) = start();
    let (local, instant, utc) = match sql.engine() {
        Engine::MySql => ("DATETIME(6)", "TIMESTAMP(6) NULL", ""),
        Engine::Postgres => ("TIMESTAMP", "TIMESTAMPTZ", ""),
        Engine::Sqlite => ("TEXT", "TEXT", "Z"),
    };
    sql.run(&format!("CREATE TABLE t (member VARCHAR(9), score INT, wall {local}, moment {instant})"));
    // Sydney's summer, the hours on either side of its change of clocks, and its winter.
    let times = ["2025-01-02 03:04:05", "2025-04-05 14:30:00", "2025-04-05 17:30:00", "2025-07-02 03:04:05"];
    for (index, time) in times.iter().enumerate() {
        sql.run(&format!("INSERT INTO t VALUES ('m{index}', 1, '{time}.25', '{time}.25{utc}')"));
    }
    let mut synced = |column: &str, flags: &str| {
        world.redis.ok_all(["DEL lb", "RANK.CREATE lb TZ Asia/Kolkata"]);
        world.ok(&format!("sync lb {flags} --query \"SELECT member, score, {column} AS time FROM t\""));
        [0, 1, 2, 3].map(|index| world.redis.ok(format!("RANK.GET lb m{index} WITHTIME"))[3].clone())
    };
    let exact = times.map(|time| json!(time.replace(' ', "T") + ".250000Z"));
    assert_eq!(synced("moment", ""), exact);
    assert_eq!(synced("wall", "--tz UTC"), exact);
    assert_eq!(synced("wall", "")[0], "2025-01-01T21:34:05.250000Z");

    // Sydney had 02:30 twice that night, and MySQL prints both alike.
    sql.run(&format!("INSERT INTO t VALUES ('twice', 1, NULL, '2025-04-05 16:30:00{utc}')"));
    let sync = "sync lb --query \"SELECT member, score, moment AS time FROM t\"";
    match sql.engine() {
        Engine::MySql => assert_has(&world.refused(sync), "2025-04-06 02:30:00 is repeated by daylight saving"),
        _ => assert_has(&world.ok(sync), "added 1"),
    }
}

#[test]
fn a_reader_changes_nothing_and_leaves_nothing_in_a_pooled_session() {
    let (mut world, mut sql) = start();
    sql.run("CREATE TABLE t (n INT)");
    world.redis.ok_all(["RANK.MSET lb 2 ann 2 bob 0", "RANK.SNAPSHOT lb s"]);
    world.ok("archive lb");
    world.ok("history lb --member ann");
    for query in ["DROP TABLE t", "INSERT INTO t VALUES (1)"] {
        assert_has(&world.refused(&format!("sync lb --query \"{query}\"")), "the database says");
    }
    assert_eq!(sql.count("t"), 0);
    let agrees =
        |query: &str| assert_has(&world.ok(&format!("sync lb --dry-run --query \"{query}\"")), "1 members agree");
    agrees("SELECT 'bob', 0");
    if sql.engine() == Engine::Postgres {
        agrees("SET search_path = nowhere; SELECT 'bob', 0");
        agrees("SELECT 'bob', (SELECT COUNT(*) FROM pg_prepared_statements) + COUNT(*) FROM t");
    }
    assert_eq!(world.json("retire lb --below 1")["retired"], 1);
    // MySQL now wants the password itself, which without TLS must go under the server's RSA key.
    if sql.engine() == Engine::MySql {
        sql.run("FLUSH PRIVILEGES");
    }
    assert_eq!(world.json("recall lb bob")["recalled"], 1);
    assert_eq!(sql.count("rankboard_retired WHERE recalled_at IS NOT NULL"), 1);
}

#[test]
fn a_wait_for_a_lock_is_mentioned_and_has_a_limit() {
    let (mut world, mut sql) = start();
    world.redis.ok("RANK.MSET lb 2 ann 2 bob 1");
    world.ok("retire lb --below 1");
    sql.run("BEGIN; UPDATE rankboard_retired SET retired_at = retired_at");
    let output = world.run("recall lb bob --db-timeout 1s");
    assert_eq!(output.status.code(), Some(1));
    assert_has(&text(&output.stderr), "did not answer in 1s");
    let recall = Background::start(&world, "recall lb bob");
    recall.wait_for("waiting up to 30s for the database");
    sql.run("COMMIT");
    recall.wait_for("bob");
    assert_eq!(world.scores("lb"), "ann=2 bob=1");
    assert_eq!(sql.count("rankboard_retired WHERE recalled_at IS NULL"), 0);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["mysql", "postgres"] {
        let history = format!("history lb --db {scheme}://u@{}/d --db-timeout 50ms", silent.local_addr().unwrap());
        assert_has(&world.refused(&history), "did not answer in 50ms");
    }
}
