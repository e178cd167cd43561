//! `retire` and `recall`.

use testkit::json;

use super::start;
use crate::support::{Background, World, assert_has, text};

const NOON: u64 = 1_766_577_600_000;
const DAY: u64 = 86_400_000;

fn set_day(world: &mut World, day: u64) {
    world.redis.ok(format!("RANK.DEBUG CLOCK {}", NOON + day * DAY));
}

#[test]
fn idle_members_leave_and_come_back_as_they_were() {
    let (mut world, mut sql) = start();
    set_day(&mut world, 0);
    world.redis.ok_all([
        "RANK.CREATE lb GROUP city",
        "RANK.INCR lb ann 5 META old IN city Oslo",
        "RANK.INCR lb bob 5 META old IN city Oslo",
        "RANK.INCR lb leaving 1 EX 99999999",
        "RANK.INCR lb cheat 1",
        "RANK.HIDE lb cheat",
    ]);
    set_day(&mut world, 40);
    world.redis.ok("RANK.INCR lb cy 5");
    let before = world.ok("export lb");
    assert_eq!(world.json("retire lb --idle 30d --dry-run"), json!({"chosen": 3}));
    assert_eq!(world.json("retire lb --idle 41d")["retired"], 0);
    assert_eq!(world.json("retire lb --idle 30d"), json!({"retired": 2, "spared": 1, "resumed": 0}));
    assert_eq!(world.scores("lb"), "cy=5 leaving=1");
    assert_eq!(sql.count("rankboard_retired WHERE member = 'ann' AND score = '5' AND recalled_at IS NULL"), 1);
    for (member, recalled) in [("bob", 1), ("ann", 1), ("ann", 0), ("nobody", 0)] {
        assert_eq!(world.json(&format!("recall lb {member}"))["recalled"], recalled);
    }
    assert_eq!(world.ok("export lb"), before);

    world.ok("retire lb --below 1");
    world.redis.ok("RANK.INCR lb bob -1 META new");
    world.ok("retire lb --below 1");
    world.redis.ok("RANK.INCR lb bob 10 IN city Rome");
    let time = world.redis.ok("RANK.GET lb bob WITHTIME")[3].clone();
    assert_eq!(world.json("recall lb bob")["recalled"], 2);
    assert_eq!(world.redis.ok("RANK.GET lb bob IN city Rome WITHMETA WITHTIME"), json!([1, "bob", "14", "new", time]));
}

#[test]
fn periods_and_caps_are_untouched() {
    let (mut world, _sql) = start();
    set_day(&mut world, 0);
    world.redis.ok_all([
        "RANK.CREATE lb FIELD score CAP 10 PERIOD day",
        "RANK.SET lb top 900 VIEW all",
        "RANK.SET lb ann 500 VIEW all",
    ]);
    world.redis.ok("RANK.INCR lb ann 3");
    world.ok("retire lb --below 1");
    assert_eq!([world.scores("lb"), world.scores("lb --view day")], ["top=900", "ann=3"]);
    world.redis.ok("RANK.INCR lb ann 2");
    world.ok("recall lb ann");
    assert_eq!([world.scores("lb"), world.scores("lb --view day")], ["top=900 ann=505", "ann=5"]);
    assert_eq!(world.redis.ok("RANK.INCR lb ann 99")["added"], "5");
}

#[test]
fn sums_are_exact_for_every_sign_and_size() {
    let (mut world, _sql) = start();
    let pairs: [(i64, i64); 12] = [
        (i64::MAX - 1, 1),
        (i64::MIN + 5, -5),
        (i64::MIN, i64::MAX),
        (999_999_999, 1),
        (-1_000_000_000, 1),
        (1_000_000_000, -1),
        (5, -5),
        (-3, 2),
        (0, 0),
        (-999_999_999, -1),
        (9_007_199_254_740_993, 2),
        (-5_000_000_001, 5_000_000_002),
    ];
    let values = |n: i64| format!("{n} {n}e-9 {n}e-2 0.1");
    for key in ["lb", "expected"] {
        world.redis.ok(format!(
            "RANK.CREATE {key} FIELD n FIELD nano DECIMAL 9 FIELD cent DECIMAL 2 FIELD f FLOAT TIEBREAK MEMBER"
        ));
        world.redis.ok(format!("RANK.SET {key} top {}", i64::MAX));
        world.redis.ok_all(
            pairs.iter().enumerate().map(|(index, (then, _))| format!("RANK.INCR {key} m{index} {}", values(*then))),
        );
        if key == "lb" {
            world.ok("retire lb --below 1");
        }
        world.redis.ok_all(
            pairs.iter().enumerate().map(|(index, (_, now))| format!("RANK.INCR {key} m{index} {}", values(*now))),
        );
    }
    world.redis.ok("RANK.HIDE lb m3");
    (0..pairs.len()).for_each(|index| _ = world.ok(&format!("recall lb m{index}")));
    world.redis.ok("RANK.UNHIDE lb m3");
    assert_eq!(world.scores("lb"), world.scores("expected"));
}

#[test]
fn a_sum_that_overflows_stays_retired() {
    let (mut world, _sql) = start();
    world.redis.ok_all(["RANK.CREATE lb FIELD a WEIGHT 2 FIELD b WEIGHT 1", "RANK.MSET lb 2 top 9 9 ann 3 1"]);
    world.ok("retire lb --below 1");
    world.redis.ok(format!("RANK.INCR lb ann 0 {}", i64::MAX));
    world.refused("recall lb ann");
    world.redis.ok("RANK.SET lb ann 1 1");
    world.ok("recall lb ann");
    assert_eq!(world.scores("lb"), "top=27/9/9 ann=10/4/2");
}

#[test]
fn a_member_that_scores_during_a_retire_stays() {
    let (mut world, _sql) = start();
    world.redis.ok("RANK.MSET lb 3 top 9 ann 2 bob 1");
    let output = world.interleaved("retire lb --below 1", "cmsgpack.pack", &["RANK.INCR lb ann 1"]);
    assert_has(&text(&output.stdout), "retired 1 members; spared 1");
    assert_eq!(world.scores("lb"), "top=9 ann=3");
}

#[test]
fn a_kill_at_any_point_and_a_rerun_days_later_neither_lose_nor_double() {
    let (mut world, mut sql) = start();
    set_day(&mut world, 0);
    world.sharded("lb", 2, "", ["top 1000000", "ann 100", "bob 100"].map(String::from));
    let ann = format!("RANK.INCR lb:{} ann 1", crc32fast::hash(b"ann") % 2);
    let (retire, recall) = ("retire lb --shards 2 --below 1", "recall lb ann --shards 2");
    let mut rounds = 0;
    for (job, marker) in [(retire, "cmsgpack.pack"), (recall, "HRANDFIELD")] {
        for point in 0.. {
            if job == recall {
                world.ok(retire);
            }
            let killed = world.killed_at(job, marker, point);
            rounds += 1;
            set_day(&mut world, rounds * 3);
            world.redis.ok(&ann);
            // Whichever job comes next finishes the move.
            if point % 4 < 2 {
                world.ok(retire);
            }
            world.ok(recall);
            world.ok("recall lb bob --shards 2");
            assert_eq!(
                world.scores("lb --shards 2"),
                format!("top=1000000 ann={} bob=100", 100 + rounds),
                "{job}, point {point}"
            );
            assert_eq!(sql.count("rankboard_retired WHERE recalled_at IS NULL"), 0);
            if !killed {
                break;
            }
        }
    }
    assert!(rounds > 16);
}

#[test]
fn recalls_at_once_add_once_and_many_members_move_in_slices() {
    let (mut world, mut sql) = start();
    world.redis.ok_all((0..1500).map(|n| format!("RANK.SET lb m{n} {n}")));
    assert_eq!(world.json("retire lb --below 100")["retired"], 1400);
    assert_eq!(sql.count("rankboard_retired"), 1400);
    assert_eq!(world.redis.ok("KEYS *"), json!(["lb"]));
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| world.ok("recall lb m7"))));
    assert_eq!(world.redis.ok("RANK.GET lb m7"), json!([101, "m7", "7"]));
}

#[test]
fn boards_where_adding_back_has_no_meaning_are_refused() {
    let (mut world, _sql) = start();
    for (definition, cause) in [
        ("PERIOD day NOALL", "NOALL"),
        ("MAXLEN 5", "MAXLEN"),
        ("MEMBERTTL 9999", "MEMBERTTL"),
        ("FIELD lap ASC", "ASC"),
    ] {
        world.redis.ok_all(["DEL lb", &format!("RANK.CREATE lb {definition}"), "RANK.MINCR lb 2 ann 1 bob 2"]);
        assert_has(&world.refused("retire lb --below 1"), cause);
        assert_has(&world.refused("recall lb ann"), cause);
    }
    world.redis.ok_all(["DEL lb", "RANK.CREATE lb TIEBREAK MEMBER", "RANK.MINCR lb 2 ann 1 bob 2"]);
    assert_has(&world.refused("retire lb --idle 1d"), "stores no times");
    assert_has(&world.refused("retire lb --idle 30"), "unit");
    assert_has(&world.refused("retire lb --below 1 --db :memory:"), "would be lost");
    assert_has(&world.refused("recall lb ann --db typo.db"), "no file typo.db");
}

#[test]
fn follow_retires_members_as_they_fall_idle_and_spares_one_just_recalled() {
    let (mut world, mut sql) = start();
    set_day(&mut world, 0);
    world.redis.ok("RANK.INCR lb ann 1");
    set_day(&mut world, 20);
    world.redis.ok("RANK.MINCR lb 2 bob 2 cy 3");
    assert_has(&world.refused("retire lb --idle 30d --follow --in city=Oslo"), "no group");
    let follow = Background::start(&world, "retire lb --idle 30d --follow --interval 10ms");
    follow.wait_for("retired 0 members");
    set_day(&mut world, 31);
    follow.wait_for("retired 1 members");
    drop(follow);
    world.ok("recall lb ann");

    let follow = Background::start(&world, "retire lb --idle 30d --follow --interval 10ms");
    follow.wait_for("retired 0 members");
    world.redis.ok("SAVE");
    world.server.restart();
    world.redis = world.server.client();
    world.redis.ok("RANK.DEBUG CLOCK 4000000000000");
    assert_eq!(follow.wait_for("retired 2 members").matches("retired ").count(), 2);
    assert_eq!(world.scores("lb"), "ann=1");
    assert_eq!(sql.count("rankboard_retired WHERE recalled_at IS NULL"), 2);
}

#[test]
fn data_gets_out_of_a_full_server() {
    let (mut world, mut sql) = start();
    world.redis.ok_all(["RANK.MSET lb 3 ann 3 bob 2 cy 1", "RANK.SNAPSHOT lb s"]);
    let export = world.ok("export lb");
    world.redis.ok("CONFIG SET maxmemory 1");
    assert_eq!(world.ok("export lb"), export);
    assert_has(&world.ok("diff lb lb"), "3 members in both");
    assert_has(&world.ok("sync lb --dry-run --query \"SELECT 'ann', 3\""), "1 members agree");
    assert_has(&world.ok("archive lb --drop"), "dropped");
    assert_eq!(world.json("retire lb --below 1")["retired"], 2);
    assert_eq!((sql.count("rankboard_retired"), world.view_names("lb")), (2, vec!["all".to_owned()]));
    for job in ["recall lb bob", "sync lb --query \"SELECT 'ann', 4\""] {
        assert_has(&world.refused(job), "The server is over its maxmemory");
    }
}
