//! The archive as its first schema version stored it.

use std::fs;

use testkit::{json, repo_root};

use crate::support::World;

fn read(name: &str) -> Vec<u8> {
    fs::read(repo_root().join("tests/fixtures/archive-1").join(name)).unwrap()
}

#[test]
fn it_gives_the_recorded_answers() {
    let mut world = World::new();
    world.server.kill();
    world.file("rankboard.db", read("archive.sqlite"));
    let answers = String::from_utf8(read("answers.txt")).unwrap();
    let cases: Vec<_> = answers.split("$ rankctl ").filter_map(|case| case.split_once('\n')).collect();
    assert!(cases.len() > 10);
    for (line, output) in cases {
        assert_eq!(world.ok(line), output, "{line}");
    }
}

#[test]
fn its_views_are_recognised_and_its_retired_member_comes_back() {
    let mut world = World::new();
    world.file("rankboard.db", read("archive.sqlite"));
    let steps = String::from_utf8(read("steps.txt")).unwrap();
    world.redis.ok_all(steps.lines().filter(|line| line.starts_with("RANK.")));
    for (board, views) in [("lb", 3), ("laps", 2), ("big --shards 2", 1)] {
        assert_eq!(world.ok(&format!("archive {board}")).matches("already archived").count(), views, "{board}");
    }
    world.redis.ok("RANK.REM big:1 ann");
    assert_eq!(world.json("recall big bob --shards 2")["recalled"], 0);
    assert_eq!(world.json("recall big ann --shards 2")["recalled"], 1);
    let row = json!([1, "ann", "9007199254740993", "hello", "2025-12-25T10:00:01.000000Z"]);
    assert_eq!(world.redis.ok("RANK.GET big:1 ann IN city Oslo WITHMETA WITHTIME"), row);
}
