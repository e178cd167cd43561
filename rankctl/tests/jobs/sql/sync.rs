//! `sync`.

use testkit::json;

use super::{Engine, Sql, start};
use crate::support::{World, assert_has, text};

const SYNC: &str = "sync lb --query \"SELECT name, SUM(points) FROM games GROUP BY name ORDER BY name\"";

/// ann agrees, bob differs, cy is missing and gone is only on the board.
fn drifted() -> (World, Sql) {
    let (mut world, mut sql) = start();
    sql.run("CREATE TABLE games (name VARCHAR(20), points BIGINT)");
    sql.run("INSERT INTO games VALUES ('ann', 9007199254740992), ('ann', 1), ('bob', 20), ('cy', 10)");
    world.redis.ok_all(["RANK.CREATE lb PERIOD year", "RANK.MINCR lb 3 ann 9007199254740993 bob 25 gone 5"]);
    (world, sql)
}

#[test]
fn drift_is_reported_and_then_repaired() {
    let (mut world, _sql) = drifted();
    world.redis.ok("RANK.SET lb bob EX 1000");
    let before = world.state();
    let differences = json!([
        {"member": "bob", "board": "25", "database": "20"},
        {"member": "cy", "board": null, "database": "10"},
        {"member": "gone", "board": "5", "database": null},
    ]);
    let report = json!({"same": 1, "differing": 1, "missing": 1, "extra": 1, "retired": 0, "differences": differences});
    assert_eq!(world.json(&format!("{SYNC} --dry-run --prune")), report);
    assert_has(&world.refused(&format!("{SYNC} --prune --in city=Oslo")), "--in");
    assert_eq!(world.state(), before);

    assert_has(&world.ok(SYNC), "repaired 1, added 1, pruned 0");
    assert_eq!(world.scores("lb"), "ann=9007199254740993 bob=20 cy=10 gone=5");
    assert_has(&world.ok(&format!("{SYNC} --prune")), "repaired 0, added 0, pruned 1");
    assert_eq!(world.scores("lb"), "ann=9007199254740993 bob=20 cy=10");
    assert_eq!(world.scores("lb --view year"), "ann=9007199254740993 bob=25");
    assert!(world.redis.ok("RANK.GET lb bob WITHTTL")[3].as_i64().unwrap() > 0);
}

#[test]
fn a_write_after_the_snapshot_is_never_overwritten() {
    // Before the board is read, and between the comparison and the repairs.
    for marker in ["RANK.TOP", "IFEQ"] {
        let (world, _sql) = drifted();
        let live = [
            "RANK.REM lb bob",
            "RANK.INCR lb cy 11",
            "RANK.INCR lb gone 1",
            "RANK.INCR lb dee 2",
            "RANK.INCR lb ann 1",
        ];
        let output = world.interleaved(&format!("{SYNC} --prune"), marker, &live);
        assert_has(&text(&output.stdout), "repaired 0, added 0, pruned 0, left 3");
        assert_eq!(world.scores("lb"), "ann=9007199254740994 cy=11 gone=6 dee=2");
    }
}

#[test]
fn the_query_runs_after_the_snapshot() {
    let (world, mut sql) = drifted();
    let output = world.relayed(SYNC, |request| {
        if request.contains("RANK.SNAPSHOT") {
            sql.run("INSERT INTO games VALUES ('ann', 2)");
            world.server.client().ok("RANK.INCR lb ann 2");
        }
        crate::support::Step::Pass
    });
    assert!(output.status.success());
    assert_has(&world.scores("lb"), "ann=9007199254740995");
}

#[test]
fn prune_refuses_a_result_that_looks_like_a_mistake() {
    let (world, _sql) = drifted();
    let prune =
        |condition: &str| format!("sync lb --prune --query \"SELECT name, points FROM games WHERE {condition}\"");
    assert_has(&world.refused(&prune("1 = 0")), "--force");
    assert_has(&world.refused(&prune("name = 'bob'")), "--force");
    assert_has(&world.refused("sync lb --prune --query \"SELECT points, points + 0 FROM games\""), "--force");
    world.ok(&format!("{} --force", prune("name = 'bob'")));
    assert_eq!(world.scores("lb"), "bob=20");
}

#[test]
fn a_bad_query_changes_nothing_on_either_side() {
    let (world, mut sql) = drifted();
    for (query, cause) in [
        ("SELECT name, points FROM games", "are both \"ann\""),
        ("SELECT name, NULL FROM games", "row 1 of the query, column 2"),
        ("SELECT 'cy', 1.5", "INT field"),
        ("SELECT name FROM games", "it needs member, score"),
        ("SELECT points AS score, name AS who FROM games", "it needs member, score"),
        ("SELECT * FROM nowhere", "the database says"),
        ("DELETE FROM games", "the database says"),
    ] {
        assert_has(&world.refused(&format!("sync lb --query \"{query}\"")), cause);
    }
    assert_eq!(sql.count("games"), 4);
}

#[test]
fn a_sample_tells_by_its_exit_status() {
    let (mut world, mut sql) = start();
    let rows: Vec<_> = (0..300).map(|n| format!("('m{n}', {n})")).collect();
    sql.run(&format!("CREATE TABLE games (name VARCHAR(20), points INT); INSERT INTO games VALUES {}", rows.join(",")));
    world.sharded("lb", 3, "", (0..300).map(|n| format!("m{n} {n}")));
    let status = |flags: &str| world.run(&format!("{SYNC} --shards 3 {flags}")).status.code().unwrap();
    assert_eq!([status("--sample 10"), status("--sample 1000")], [0, 0]);
    sql.run("DELETE FROM games WHERE points >= 5");
    assert_eq!([status("--sample 30"), status("--sample 30 --prune")], [0, 3]);
    sql.run("UPDATE games SET points = -1");
    let before = world.state();
    assert_eq!(status("--sample 10"), 3);
    assert_eq!(world.state(), before);
    assert_eq!([status(""), status("--sample 10")], [0, 0]);
}

#[test]
fn named_columns_of_any_type_fill_fields_groups_and_metadata() {
    let (mut world, mut sql) = start();
    sql.run("CREATE TABLE t (id INT, wins SMALLINT, cash DECIMAL(12, 2), ratio DOUBLE PRECISION, city CHAR(8), seen TIMESTAMP NULL)");
    sql.run("INSERT INTO t VALUES (7, 3, 0.10, 0.30000000000000004, 'Oslo', '2025-01-02 03:04:05'), (8, 1, 2.5, 1e20, NULL, NULL)");
    world.redis.ok_all([
        "RANK.CREATE lb FIELD wins FIELD cash DECIMAL 2 FIELD ratio FLOAT GROUP city",
        "RANK.SET lb 8 1 2.5 1e20",
        "RANK.HIDE lb 8",
    ]);
    let report = world
        .json("sync lb --query \"SELECT ratio, cash, wins, id AS member, city, 'hi' AS meta, seen AS time FROM t\"");
    assert_eq!([&report["same"], &report["added"]], [1, 1]);
    let row = json!([1, "7", ["3", "0.10", "0.30000000000000004"], "hi", "2025-01-02T03:04:05.000000Z"]);
    assert_eq!(world.redis.ok("RANK.GET lb 7 IN city Oslo WITHMETA WITHTIME"), row);
    assert_has(&world.ok("sync lb --query \"SELECT id AS member, 9 AS cash FROM t\""), "repaired 2");
    assert_eq!(world.scores("lb"), "7=3/9.00/0.30000000000000004");
}

#[test]
fn a_retired_member_is_not_given_its_score_twice() {
    let (mut world, mut sql) = drifted();
    world.ok(&format!("{SYNC} --prune"));
    world.ok("retire lb --below 1");
    sql.run("INSERT INTO games VALUES ('cy', 1)");
    world.redis.ok("RANK.INCR lb cy 1");
    assert_has(&world.ok(&format!("{SYNC} --prune")), "2 are retired; repaired 0, added 0, pruned 0");
    world.ok("recall lb cy");
    assert_eq!(world.scores("lb"), "ann=9007199254740993 cy=11");
}

#[test]
fn names_that_the_database_merges_stop_it() {
    let (mut world, mut sql) = start();
    let (collation, exact) = match sql.engine() {
        Engine::MySql => ("", "CAST(name AS BINARY)"),
        Engine::Sqlite => ("COLLATE NOCASE", "name COLLATE BINARY"),
        Engine::Postgres => {
            sql.run("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)");
            ("COLLATE loose", "name COLLATE ucs_basic")
        }
    };
    sql.run(&format!("CREATE TABLE games (name VARCHAR(20) {collation}, points BIGINT)"));
    sql.run("INSERT INTO games VALUES ('Ann', 5), ('ann', 3), ('bob', 1)");
    world.redis.ok("RANK.MSET lb 3 Ann 5 ann 3 bob 1");
    for flags in ["", "--dry-run", "--prune --force", "--sample 5"] {
        assert_has(&world.refused(&format!("{SYNC} {flags}")), "differ only by case or accents");
    }
    let query = format!("SELECT {exact} AS member, SUM(points) AS score FROM games GROUP BY member");
    assert_has(&world.ok(&format!("sync lb --prune --query \"{query}\"")), "3 members agree");

    for (queried, other) in [("Zoë", "zoe"), ("Strasse", "Straße"), ("Søren", "soren"), ("cy", "cy "), ("a😀", "a😎")]
    {
        world.redis.ok("DEL two");
        world.redis.call(&["RANK.MSET", "two", "2", queried, "1", other, "1"]);
        let sync = format!("sync two --prune --query \"SELECT '{queried}', 2\"");
        assert_has(&world.refused(&sync), "--exact-members");
        assert_has(&world.ok(&format!("{sync} --exact-members")), "repaired 1, added 0, pruned 1");
    }
    world.redis.ok("RANK.MSET han 2 李 1 里 1");
    assert_has(&world.ok("sync han --query \"SELECT '李', 1\""), "1 are only on the board");
}

#[test]
fn groups_are_compared_and_repaired_unless_they_changed_meanwhile() {
    let (mut world, mut sql) = start();
    sql.run("CREATE TABLE t (member VARCHAR(9), score INT, city VARCHAR(9))");
    sql.run("INSERT INTO t VALUES ('ann', 4, 'Oslo'), ('bob', 3, 'Oslo'), ('cy', 2, NULL), ('di', 1, 'Oslo')");
    world.redis.ok("RANK.CREATE lb GROUP city GROUP club");
    let rows = ["ann 4 IN city Oslo IN club red", "bob 3 IN city Rome IN club red", "cy 2 IN city Rome", "di 1"];
    world.redis.ok_all(rows.map(|row| format!("RANK.SET lb {row}")));
    let sync = "sync lb --query \"SELECT * FROM t\"";
    let report = world.json(&format!("{sync} --dry-run"));
    assert_eq!([&report["same"], &report["differing"]], [1, 3]);
    assert_eq!(report["differences"][0], json!({"member": "bob", "board": "3 city=Rome", "database": "3 city=Oslo"}));
    assert_eq!(world.run(&format!("{sync} --sample 3")).status.code(), Some(3));
    assert_has(&world.ok("sync lb --query \"SELECT member, score FROM t\""), "4 members agree");
    let oslo = "sync lb --in city=Oslo --dry-run --query \"SELECT member, score FROM t WHERE city = 'Oslo'\"";
    assert_has(&world.ok(oslo), "1 members agree, 2 differ, 0 are missing from the board, 0 are only");

    let time = world.redis.ok("RANK.GET lb bob WITHTIME");
    let output = world.interleaved(sync, "IFEQ", &["RANK.SET lb di IN city Lima"]);
    assert_has(&text(&output.stdout), "repaired 2, added 0, pruned 0, left 1");
    let groups =
        ["city=Oslo", "city=Rome", "city=Lima", "club=red"].map(|group| world.scores(&format!("lb --in {group}")));
    assert_eq!(groups, ["ann=4 bob=3", "", "di=1", "ann=4 bob=3"]);
    assert_eq!(world.redis.ok("RANK.GET lb bob WITHTIME"), time);
}

#[test]
fn no_add_leaves_out_the_members_that_expired() {
    let (mut world, _sql) = start();
    world.redis.ok_all(["RANK.CREATE lb MEMBERTTL 1000", "RANK.SET lb ann 1"]);
    let sync = "sync lb --query \"SELECT 'ann', 2 UNION SELECT 'bob', 1\"";
    assert_has(
        &world.ok(&format!("{sync} --no-add")),
        "1 are missing from the board, 0 are only on the board; repaired 1, added 0",
    );
    assert_eq!(world.scores("lb"), "ann=2");
    world.ok(&format!("{sync} --no-add --sample 5"));
    assert_has(&text(&world.run(sync).stderr), "--no-add");
    assert_eq!(world.scores("lb"), "ann=2 bob=1");
}

#[test]
fn a_frozen_view_is_compared_but_not_repaired() {
    let (mut world, _sql) = start();
    world.redis.ok_all([
        "RANK.DEBUG CLOCK 1766577600000",
        "RANK.CREATE lb PERIOD day",
        "RANK.INCR lb ann 1",
        "RANK.SNAPSHOT lb s",
    ]);
    let sync = |flags: &str| format!("sync lb --query \"SELECT 'ann', 2\" --view {flags}");
    let midway = text(&world.interleaved(&sync("day"), "IFEQ", &["RANK.DEBUG CLOCK 1766664000000"]).stderr);
    for message in [world.refused(&sync("s")), world.refused(&sync("day:-1")), midway] {
        assert_has(&message, "is frozen, so sync cannot repair it");
        assert!(!message.contains("safe"), "{message}");
    }
    assert_has(&world.ok(&sync("day:-1 --dry-run")), "1 differ");
}
