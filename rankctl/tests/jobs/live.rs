//! Moving from a sorted set that is in use, as `docs/recipes.md` describes it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, thread};

use testkit::{Value, json, repo_root};

use crate::support::{World, assert_has, text};

/// The recipe's `rankctl` line that has `part`, without the program's name.
fn recipe(part: &str) -> String {
    let page = fs::read_to_string(repo_root().join("docs/recipes.md")).unwrap();
    let mut lines = page.lines().map(str::trim).filter_map(|line| line.strip_prefix("rankctl "));
    lines.find(|line| line.contains(part)).expect(part).to_owned()
}

fn differences(facts: &Value) -> Value {
    json!([facts["different"], facts["only_key"], facts["only_other"]])
}

#[test]
fn the_recipe_moves_a_set_while_scores_are_added_and_members_come_and_go() {
    let mut world = World::new();
    world.redis.ok_all((0..3000).map(|n| format!("ZADD points {} m{n}", n % 50 + 1)));
    world.redis.ok("RANK.CREATE board PERIOD DAY");
    let (stop, mut application) = (AtomicBool::new(false), world.server.client());
    let mut write = move |n: u64| {
        let member = format!("m{}", n * 7919 % 3500);
        let both = match n % 10 {
            0 => [format!("ZREM points {member}"), format!("RANK.REM board {member}")],
            _ => [format!("ZINCRBY points 5 {member}"), format!("RANK.INCR board {member} 5")],
        };
        application.ok_all(["MULTI", &both[0], &both[1], "EXEC"]);
    };
    (0..500).for_each(&mut write);
    let [import, diff] = thread::scope(|scope| {
        scope.spawn(|| (500..).take_while(|_| !stop.load(Ordering::Relaxed)).for_each(write));
        let outputs = [recipe("--live"), recipe("diff board points")].map(|line| world.run(&line));
        stop.store(true, Ordering::Relaxed);
        outputs
    });
    assert!(import.status.success(), "{import:?}");
    assert_has(&text(&import.stdout), "repaired");
    assert_has(&text(&diff.stdout), "0 only in board, 0 only in points");
    assert_has(&text(&diff.stdout), "; 0 scores differ");
    let rows = |key: &str| {
        let rows = world.server.client().ok(format!("RANK.TOP {key} 5000"));
        let mut rows: Vec<_> = rows.as_array().unwrap().iter().map(|row| format!("{} {}", row[1], row[2])).collect();
        rows.sort();
        rows
    };
    assert_eq!(rows("board"), rows("points"));
}

#[test]
fn a_live_import_keeps_what_the_board_has_and_says_what_differs() {
    let mut world = World::new();
    world.redis.ok_all(["ZADD z 10 up 10 down 3 a 3 b 3 c 7 banned", "RANK.MSET lb 4 up 99 down 1 extra 5 banned 7"]);
    world.redis.ok("RANK.HIDE lb banned");
    let output = world.run("import lb --zset z --live");
    assert_has(&text(&output.stdout), "imported 3 rows into lb; 3 were on the board already; 3 members differ");
    assert_has(&text(&output.stderr), "do not switch yet");
    assert_eq!(world.scores("lb"), "up=99 extra=5 c=3 b=3 a=3 down=1");
    let facts = world.json("diff lb z");
    assert_eq!(differences(&facts), json!([2, 1, 0]));
    assert_eq!(facts["differences"][0], json!({"member": "down", "key": "1", "other": "10"}));
    assert_eq!(world.json("import lb --zset z --live --repair")["repaired"], 3);
    assert_eq!(differences(&world.json("diff z lb")), json!([0, 0, 0]));

    world.ok("import many --zset z --live --shards 3");
    let facts = world.json("diff many z --shards 3");
    assert_eq!((differences(&facts), &facts["spearman"]), (json!([0, 0, 0]), &json!(1.0)));
}

#[test]
fn a_write_between_the_read_and_the_copy_wins() {
    let mut world = World::new();
    world.redis.ok_all(["ZADD z 1 moved 2 gone 3 still", "RANK.CREATE lb"]);
    let writes = ["ZADD z 0 moved", "RANK.SET lb moved 0", "ZREM z gone", "RANK.REM lb gone"];
    assert!(world.interleaved("import lb --zset z --live", "RANK.FEED", &writes).status.success());
    assert_eq!(world.scores("lb"), "still=3 moved=0");

    world.redis.ok("RANK.SET lb still 1");
    let writes = ["ZADD z 8 still", "RANK.SET lb still 8"];
    assert!(world.interleaved("import lb --zset z --live --repair", "IFEQ", &writes).status.success());
    assert_eq!(world.scores("lb"), "still=8 moved=0");
}

#[test]
fn old_daily_keys_fill_in_past_days() {
    let mut world = World::new();
    // Noon on 12 March 2027.
    world.redis.ok("RANK.DEBUG CLOCK 1804852800000");
    world.redis.ok_all([
        "RANK.CREATE board PERIOD DAY",
        "RANK.INCR board today 1",
        "ZADD points:2027-03-09 2 a 2 b 2 c 5 d",
    ]);
    for _ in 0..2 {
        assert_has(&world.ok(&recipe("--amend")), "imported 4 rows into board, and verified them");
        assert_eq!(world.scores("board --view day:2027-03-09"), "d=5 c=2 b=2 a=2");
    }
    world.redis.ok("RANK.SET board extra 9 VIEW day:2027-03-09 AMEND");
    assert_eq!(world.json(&recipe("--amend"))["others"], 1);

    world.file("in", "member,score\nz,1\ny,1\nx,1\n");
    world.ok("import board in --view day:-2 --amend");
    world.file("in", "member,score\nz,1\n");
    world.ok("import board in --view day:-2 --amend");
    assert_eq!(world.scores("board --view day:2027-03-10"), "z=1 y=1 x=1");
    assert_eq!(world.scores("board"), "today=1");

    world.file("in", "member,score,time\nlate,4,2027-03-08 10:00\n");
    assert_eq!(world.json("import board in --incr --amend")["missed"], 0);
    assert_eq!([world.scores("board --view day:-4"), world.scores("board")], ["late=4", "late=4 today=1"]);
}
