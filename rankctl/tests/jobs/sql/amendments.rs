//! `archive` on views that are amended after they froze.

use testkit::json;

use super::start;
use crate::support::{Background, Step, World, assert_has, text};

const DAY: &str = "day:2025-12-24";

/// Two shards whose day has closed.
fn close_day(world: &mut World) {
    world.redis.ok("RANK.DEBUG CLOCK 1766577600000");
    world.sharded("lb", 2, "PERIOD day GROUP city", (0..8).map(|n| format!("m{n} {}", 100 + n)));
    world.redis.ok("RANK.DEBUG CLOCK 1766664000000");
}

/// A write for a member, on its shard and in the closed day.
fn amend(verb: &str, member: &str, rest: &str) -> String {
    let amend = if verb.ends_with("HIDE") { "" } else { "AMEND" };
    format!("RANK.{verb} lb:{} {member} {rest} VIEW {DAY} {amend}", crc32fast::hash(member.as_bytes()) % 2)
}

#[test]
fn every_kind_of_amendment_is_a_new_revision() {
    let (mut world, mut sql) = start();
    close_day(&mut world);
    let export = |world: &World| world.ok(&format!("export lb --shards 2 --view {DAY}"));
    let mut exports = vec![export(&world)];
    let follow = Background::start(&world, "archive lb --shards 2 --follow --interval 10ms");
    follow.wait_for("revision 1");
    // None of the first three changes the view's size or its first row.
    for (verb, member, rest) in [
        ("INCR", "m0", "-1"),
        ("SET", "m1", "META fixed"),
        ("SET", "m1", "IN city Oslo"),
        ("HIDE", "m7", ""),
        ("UNHIDE", "m7", ""),
        ("REM", "m6", ""),
    ] {
        world.redis.ok(amend(verb, member, rest));
        exports.push(export(&world));
        follow.wait_for(&format!("revision {}", exports.len()));
    }
    drop(follow);
    for (export, number) in exports.iter().zip(1..) {
        assert_eq!(world.ok(&format!("history lb --view {DAY} --revision {number} --format csv")), *export);
    }
    assert_eq!(sql.count("rankboard_rows WHERE member = 'm7' AND board_rank IS NULL"), 1);

    // One shard loses its last row and then the other does, after which the board no longer lists the day.
    for (shard, outcome) in [(0, "revision 8"), (1, "archived, 0 rows, revision 9")] {
        world.redis.ok(format!("RANK.MREM lb:{shard} 8 m0 m1 m2 m3 m4 m5 m6 m7 VIEW {DAY} AMEND"));
        assert_has(&world.ok("archive lb --shards 2"), outcome);
    }
    assert_eq!(world.json(&format!("history lb --view {DAY}")), json!([]));
}

#[test]
fn drop_never_frees_an_amendment_whenever_it_comes() {
    let (mut world, _sql) = start();
    let mut spared = 0;
    for point in 1.. {
        world.redis.ok("FLUSHALL");
        close_day(&mut world);
        let (mut seen, mut amended) = (0, false);
        let output = world.relayed("archive lb --shards 2 --drop", |request| {
            seen += usize::from(seen > 0 || request.contains("EVAL"));
            if seen == point {
                world.server.client().ok(amend("SET", "m0", "7"));
                amended = true;
            }
            Step::Pass
        });
        if !amended {
            break;
        }
        spared += text(&output.stdout).matches("not dropped since it has changed").count();
        world.ok("archive lb --shards 2 --drop");
        let rows = world.json(&format!("history lb --view {DAY}"));
        assert_eq!([&rows[7]["member"], &rows[7]["score"]], ["m0", "7"], "point {point}");
        if spared > 0 {
            // That was the request that drops.
            break;
        }
    }
    assert_eq!(spared, 1);
}

#[test]
fn what_is_left_of_a_half_dropped_view_never_passes_for_the_whole() {
    let (mut world, mut sql) = start();
    close_day(&mut world);
    world.ok("archive lb --shards 2");
    let other = 1 - crc32fast::hash(b"m0") % 2;
    world.redis.ok_all([format!("RANK.DROP lb:{other} {DAY}"), amend("INCR", "m0", "1")]);
    assert_has(&world.refused("archive lb --shards 2 --drop"), "amended after some shards had dropped it");
    assert_eq!(sql.count("rankboard_views"), 1);
}
