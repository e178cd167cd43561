//! `create`, `alter`, `snapshot`, `hide`, `unhide` and `inspect`.

use serde_json::json;

use crate::cluster::rig::Cluster;
use crate::support::{World, assert_has, text};

const PLAYERS: &str = "member,points,city,meta\nann,30,oslo,Ann\nbob,20,rome,\n=cy,10,oslo,\u{1b}[2J\n";

/// The jobs give the same answers whatever `flags` say of shards.
fn tour(world: &World, board: &str, flags: &str) {
    let line = |job: &str, rest: &str| format!("{job} {board} {flags} {rest}");
    let (ok, json) = (|job, rest| world.ok(&line(job, rest)), |job, rest| world.json(&line(job, rest)));
    let scores = |view: &str| world.scores(&format!("{board} {flags} --view {view}"));
    let failure = |job, rest| {
        let output = world.run(&line(job, rest));
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        text(&output.stderr)
    };
    assert_has(&ok("create", "-- FIELD points WEIGHT -1 GROUP city TZ -05:00"), "created");
    assert_has(&failure("create", "FIELD points"), "already exists");
    assert_has(&failure("create", "FIELD other IFNOTEXISTS"), "exists with another");
    assert_has(&ok("create", "-- FIELD points WEIGHT -1 GROUP city TZ -05:00 ifnotexists"), "found");
    ok("alter", "FIELD points WEIGHT 1 DEDUP 60");
    assert_has(&failure("alter", "TIES DENSE"), "ERR");
    testkit::wait_until("the rebuild", || world.run(&line("top", "")).status.success());
    world.file("players.csv", PLAYERS);
    ok("import", "players.csv");
    testkit::wait_until("the new weights", || scores("all").starts_with("ann"));

    assert_eq!(json("snapshot", "spring --expire 30d")["members"], 3);
    assert_has(&failure("snapshot", "spring --reset"), "already exists");
    assert_has(&failure("snapshot", "day"), "reserved");
    assert_eq!(json("hide", "ann")["changed"], true);
    assert_eq!(json("hide", "ann")["changed"], false);
    assert_eq!([scores("all"), scores("spring")], ["bob=20/20 '=cy=10/10", "ann=30/30 bob=20/20 '=cy=10/10"]);
    ok("snapshot", "summer");
    ok("archive", "--view summer --drop");
    ok("hide", "bob --view spring");
    assert_has(&failure("hide", "bob --view all"), "is open");

    let ann = json("inspect", "ann");
    assert_eq!([&ann["hidden"], &ann["meta"], &ann["groups"]], [&json!(true), &json!("Ann"), &json!({"city": "oslo"})]);
    let places = |list: &serde_json::Value| -> Vec<_> {
        list.as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row["view"], row["state"], row["rank"], row["score"]["points"]]))
            .collect()
    };
    assert_eq!(places(&ann["views"]), [json!(["all", "open", null, "30"]), json!(["spring", "frozen", 1, "30"])]);
    assert_eq!(places(&ann["archive"]), [json!(["summer", "archived", null, "30"])]);
    let cy = json("inspect", "=cy");
    assert_eq!(places(&cy["views"]), [json!(["all", "open", 2, "10"]), json!(["spring", "frozen", 2, "10"])]);
    assert_eq!(places(&cy["archive"]), [json!(["summer", "archived", 2, "10"])]);
    for format in ["=cy", "=cy --format csv"] {
        let shown = ok("inspect", format);
        assert!(shown.contains("city=oslo") && shown.contains("[2J") && !shown.contains('\u{1b}'), "{shown}");
    }

    ok("unhide", "ann");
    ok("unhide", "bob --all-views");
    assert_eq!(scores("all"), scores("spring"));
    ok("retire", "--below 2");
    assert_eq!(places(&json("inspect", "=cy")["retired"]), [json!(["all", "retired", null, "10"])]);
    assert_eq!(json("snapshot", "spring --replace --top 5")["members"], 2);
    ok("snapshot", "autumn --reset");
    assert_eq!([scores("all"), scores("autumn")], ["", "ann=30/30 bob=20/20"]);

    assert_has(&failure("inspect", "nobody"), "in no view");
    assert_has(&text(&world.run(&line("hide", "nobody")).stderr), "has no score");
    assert_eq!(json("inspect", "nobody")["hidden"], true);
    assert_has(&ok("inspect", "nobody --format csv"), "hidden");
}

#[test]
fn one_key_and_shards_answer_alike() {
    let world = World::new();
    tour(&world, "one", "");
    tour(&world, "many", "--shards 5");
}

#[test]
fn they_work_across_nodes() {
    let mut cluster = Cluster::start();
    tour(&World::on(cluster.nodes.remove(0)), "lb", "--shards 6");
}

#[test]
fn inspect_shows_a_deadline_and_makes_no_database() {
    let mut world = World::new();
    world.redis.ok("RANK.INCR lb ann 5 EX 7200 VERSION 3");
    let ann = world.json("inspect lb ann");
    assert!((3_600_000..=7_200_000).contains(&ann["ttl"].as_u64().unwrap()));
    assert_eq!([&ann["version"], &ann["archive"]], [&json!(3), &json!(null)]);
    assert_has(&world.ok("inspect lb ann"), "deadline  in ");
    assert_has(&world.refused("inspect lb ann --db typo.db"), "no file typo.db");
    assert_eq!(std::fs::read_dir(world.folder.path()).unwrap().count(), 0);
}

#[test]
fn a_change_that_only_some_shards_take_is_accounted_for_and_can_be_finished() {
    let mut world = World::new();
    world.sharded("lb", 5, "FIELD a WEIGHT 1", (0..20).map(|n| format!("m{n} {n}")));
    world
        .redis
        .ok("ACL SETUSER ops on nopass +@all -rank.alter -rank.snapshot ~* (+rank.alter +rank.snapshot ~lb:[0124])");
    let url = world.server.url().replace("://", "://ops@");
    for (job, rest, finished) in
        [("snapshot", "s --reset", "4 shards had it already"), ("alter", "FIELD a WEIGHT 2", "on 5 shards")]
    {
        let output = world.run(&format!("{job} lb --shards 5 {rest} --url {url}"));
        assert_eq!(output.status.code(), Some(1));
        for part in ["only 4 of 5 shards", "shards 0-2, 4: done", "shard 3: NOPERM"] {
            assert_has(&text(&output.stderr), part);
        }
        testkit::wait_until("the rebuilds", || {
            (0..5).all(|n| world.redis.ok(format!("RANK.INFO lb:{n}"))["rebuilding"] == 0)
        });
        assert_has(&world.ok(&format!("{job} lb --shards 5 {rest}")), finished);
    }
    testkit::wait_until("the shards to agree", || world.run("top lb --shards 5").status.success());
    assert_has(&world.scores("lb --shards 5 --view s"), "m19=19/19 m18=18/18 m17=17/17");
    assert_eq!(world.scores("lb --shards 5"), "");
}

#[test]
fn a_creation_that_was_killed_is_completed_and_bad_input_changes_nothing() {
    let mut world = World::new();
    assert!(world.killed_at("create lb --shards 3 PERIOD DAY", "RANK.CREATE", 1));
    assert_has(&world.refused("top lb --shards 3"), "missing");
    world.ok("create lb --shards 3 PERIOD DAY");
    world.redis.ok("ZADD z 1 a");
    let cases = [
        ("create new --shards 3 PERIOD FORTNIGHT", "FORTNIGHT"),
        ("create lb --shards 2", "more than 2 shards"),
        ("create z", "sorted set"),
        ("alter lb DEDUP 5", "give its shard count"),
        ("alter lb --shards 4 DEDUP 5", "missing"),
        ("alter none DEDUP 5", "no board"),
        ("snapshot lb s --shards 3 --view nowhere", "nowhere"),
        ("snapshot lb s --shards 3 --in city=oslo", "no --in"),
        ("hide none ann", "no board"),
        ("hide lb ann --shards 3 --view day:-1 --all-views", "not both"),
    ];
    for (line, reason) in cases {
        assert_has(&world.refused(line), reason);
    }
}
