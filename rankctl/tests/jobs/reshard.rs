//! `reshard`: the new shards answer, and go on behaving, as the source does.

use rankctl::{Board, Client, Extra, Query, Shards, Write};
use testkit::{Server, Value};

use crate::cluster::rig::Cluster;
use crate::support::{Step, World, assert_has, text};

/// 2027-03-10T12:00:00Z, a Wednesday.
const NOON: u64 = 1_804_680_000_000;
const DAY: u64 = 86_400_000;
const RICH: &str = "FIELD points WEIGHT 2 CAP 1000 FIELD games DECIMAL 1 WEIGHT -1 FIELD rate RATIO points games 2 \
    ATLEAST 2 WEIGHT 1 GROUP city TOTALS PERIOD DAY KEEP 9 PERIOD HOUR KEEP 99 TOP 7 PERIOD WEEK PERIOD MONTH PERIOD YEAR \
    AUTOSNAP DAY KEEP 9 TOP 40 AUTOSNAP WEEK KEEP 2 ROLLING 3 DAY TZ Asia/Kolkata DAYSTART 05:00 DEDUP 900000 ALERTTOP 3";

fn clock(servers: &[&Server], time: u64) {
    servers.iter().for_each(|server| _ = server.client().ok(format!("RANK.DEBUG CLOCK {time}")));
}

fn home(board: &str, shards: u32, member: &str) -> String {
    if shards == 0 { board.to_owned() } else { format!("{board}:{}", crc32fast::hash(member.as_bytes()) % shards) }
}

fn open(world: &World, board: &str, shards: u32) -> Board {
    let shards = if shards == 0 { Shards::None } else { Shards::Count(shards) };
    Client::connect(&world.server.url()).unwrap().open(board, shards).unwrap()
}

/// Runs a command whose second word is a key on that key's node.
fn send(board: &Board, line: &str) -> rankctl::redis::Value {
    let words = testkit::split_words(line);
    let call = rankctl::Call::new(&words[1], rankctl::redis::Cmd::new().arg(&words));
    board.client().call(call).unwrap_or_else(|error| panic!("{line}: {error}"))
}

/// Runs `VERB member ...` on the member's shard.
fn write(board: &Board, line: &str) -> rankctl::redis::Value {
    let (verb, rest) = line.split_once(' ').unwrap();
    send(board, &format!("RANK.{verb} {} {rest}", board.keys()[board.shard_of(rest.split(' ').next().unwrap())]))
}

fn on_all(board: &Board, verb: &str, rest: &str) {
    board.keys().iter().for_each(|key| _ = send(board, &format!("RANK.{verb} {key} {rest}")));
}

/// Six days of a board that uses everything. It ends at `NOON + 5 * DAY`.
fn fill(world: &World, servers: &[&Server], flags: &str, shards: u32) -> Board {
    clock(servers, NOON);
    world.ok(&format!("create lb {flags} {RICH}"));
    let board = open(world, "lb", shards);
    for day in 0..6 {
        clock(servers, NOON + day * DAY);
        for n in (day * 10..day * 10 + 90).filter(|n| (n + day) % 7 > 0) {
            let details = format!("IN city c{} META d{day}-{n} ID e{day} VERSION {}", (n + day) % 4, day + 1);
            write(&board, &format!("INCR m{n} {} {} {details}", n * 37 % 11, n % 3));
        }
        match day {
            1 => {
                write(&board, "HIDE m20");
                write(&board, "INCR alumnus 900 1");
                on_all(&board, "SNAPSHOT", "season");
                on_all(&board, "SNAPSHOT", "podium TOP 3 EX 600000");
                write(&board, "REM alumnus VERSION 9");
            }
            3 => {
                write(&board, "SET m30 77 2 VIEW day:-2 AMEND");
                write(&board, "HIDE m31 VIEW season");
                on_all(&board, "ALTER", "FIELD points WEIGHT 3");
                clock(servers, NOON + day * DAY + 1000);
            }
            _ => {}
        }
    }
    for line in ["HIDE banned", "HIDE m60 ALLVIEWS", "INCR guest 5 1 EX 100000", "INCR greedy 990 1"] {
        write(&board, line);
    }
    on_all(&board, "FEED", "SOURCE orders 0 42 0");
    on_all(&board, "SNAPSHOT", "latest TOP 50");
    board
}

/// All that reads show of a board, whatever its shards.
fn reading(board: &Board) -> Vec<String> {
    let mut lines = vec![format!("{:?}", board.info().unwrap().schema)];
    let extras = [Extra::Meta, Extra::Time, Extra::Version, Extra::Groups, Extra::Position, Extra::Percent];
    for view in board.views().unwrap() {
        lines.push(format!("{:?}", (&view.name, view.frozen, view.members, view.total, view.from, view.revision > 0)));
        let query = extras.into_iter().fold(Query::new().view(&view.name), Query::with);
        lines.extend(board.top(1000, &query).unwrap().iter().map(|row| format!("{row:?}")));
        let (mut hidden, mut next) = (Vec::new(), Some(Default::default()));
        while let Some(cursor) = next {
            let rows;
            (next, rows) = board.scan_hidden(cursor, 100, &Query::new().view(&view.name).with(Extra::Meta)).unwrap();
            hidden.extend(rows.iter().map(|row| format!("{row:?}")));
        }
        hidden.sort();
        lines.extend(hidden);
        // Over shards, the client adds up no groups under weights that have been changed since.
        if !board.schema().totals.is_empty() && (!view.frozen || view.name == "day:2027-03-14") {
            lines.push(format!("{:?}", board.top(9, &Query::new().view(&view.name).by("city")).unwrap()));
        }
    }
    lines
}

#[track_caller]
fn assert_alike(new: &Board, old: &Board) {
    let (new, old) = (reading(new), reading(old));
    assert_eq!(new.iter().zip(&old).find(|pair| pair.0 != pair.1), None);
    assert_eq!(new.len(), old.len());
}

fn keys(world: &World) -> Vec<String> {
    let mut keys: Vec<String> = serde_json::from_value(world.server.client().ok("KEYS *")).unwrap();
    keys.sort();
    keys
}

fn digest(world: &World, key: &str) -> Value {
    world.server.client().ok(format!("DEBUG DIGEST-VALUE {key}"))
}

fn small() -> World {
    let mut world = World::new();
    world.redis.ok_all((0..20).map(|n| format!("RANK.INCR lb m{n} {n}")));
    world
}

/// What no read shows has to be seen in what later writes and the clock do.
fn assert_kept(new: &Board, old: &Board, servers: &[&Server]) {
    assert_alike(new, old);
    new.keys().iter().for_each(|key| {
        let check = rankctl::redis::cmd("RANK.DEBUG").arg("CHECK").arg(key).take();
        new.client().call(rankctl::Call::new(key, &check)).unwrap();
    });
    assert_eq!(new.positions("orders").unwrap(), vec!["42"; new.keys().len()]);
    let at = NOON + 5 * DAY + 60_000;
    let cases = [
        ("m70 1 1 ID e5", "duplicate"),
        ("m70 1 1 VERSION 6", "stale"),
        ("alumnus 1 1 VERSION 9", "stale"),
        ("greedy 50 1", "capped"),
        ("banned 999 1", "applied"),
    ];
    for (words, status) in cases {
        for board in [new, old] {
            assert_has(&format!("{:?}", write(board, &format!("INCR {words} AT {at}"))), status);
        }
    }
    assert_eq!(new.get("banned", &Query::new()).unwrap(), None);
    assert!(new.get("guest", &Query::new().with(Extra::Ttl)).unwrap().unwrap().ttl_ms.is_some());
    // A window slides, a deadline passes and a snapshot expires. Each shard would apply a TOP by itself.
    for board in [new, old] {
        on_all(board, "ALTER", "PERIOD HOUR TOP 9999 AUTOSNAP DAY KEEP 9 TOP 9999");
    }
    clock(servers, NOON + 7 * DAY + DAY / 2);
    clock(servers, NOON + 7 * DAY + DAY / 2 + 1000);
    assert_eq!(new.get("guest", &Query::new()).unwrap(), None);
    assert_alike(new, old);
    clock(servers, NOON + 9 * DAY);
    assert!(new.views().unwrap().iter().all(|view| view.name != "podium"));
}

#[test]
fn one_key_grows_to_sixteen_shards_with_everything() {
    let world = World::new();
    let replica = world.server.replica();
    let old = fill(&world, &[&world.server], "", 0);
    let before = digest(&world, "lb");
    let report = world.json("reshard lb new --into 16");
    assert_eq!(report["members"], old.count(&Query::new()).unwrap());
    assert_eq!((digest(&world, "lb"), keys(&world).len()), (before.clone(), 17));
    assert_eq!(world.server.client().ok("PTTL new:3"), -1);
    replica.wait_synced(&world.server);
    assert_eq!(replica.digest(), world.server.digest());

    // The digest covers what no read shows, so this is the whole format, read and written again.
    world.ok("reshard lb one --into 1");
    assert_eq!(digest(&world, "one:0"), before);
    assert_kept(&open(&world, "new", 16), &old, &[&world.server]);
}

#[test]
fn shards_grow_across_the_nodes_of_a_cluster() {
    let mut cluster = Cluster::start();
    let world = World::on(cluster.nodes.remove(0));
    let servers = [&world.server, &cluster.nodes[0], &cluster.nodes[1]];
    let old = fill(&world, &servers, "--shards 3", 3);
    world.ok("reshard lb new --shards 3 --into 12");
    let counts = servers.map(|server| server.client().ok("DBSIZE").as_u64().unwrap());
    assert!(counts.iter().sum::<u64>() == 15 && counts.iter().all(|&count| count > 1), "{counts:?}");
    for name in ["{tag}lb", "odd}name"] {
        world.ok(&format!("reshard new {name} --shards 12 --into 12"));
        assert_alike(&open(&world, name, 12), &old);
    }
    assert_kept(&open(&world, "new", 12), &old, &servers);
}

#[test]
fn other_kinds_of_board_keep_their_order() {
    let mut world = World::new();
    clock(&[&world.server], NOON);
    let kinds = [
        "FIELD heat HALFLIFE 999999999 GROUP city",
        "FIELD lap FLOAT ASC TIEBREAK LAST TIES SHARED MAXLEN 2500 MEMBERTTL 999999 GROUP city",
        "NOALL PERIOD DAY WEEKSTART SUN TIEBREAK MEMBER LATE 90000 GROUP city",
        "NOALL ROLLING 2 WEEK GROUP city",
    ];
    for (kind, words) in kinds.iter().enumerate() {
        world.redis.ok(format!("RANK.CREATE b{kind} {words}"));
        // Enough for several records, with metadata that the server compresses.
        let meta = "ab".repeat(40);
        world
            .redis
            .ok_all((0..3000).map(|n| format!("RANK.INCR b{kind} \"\\xff{n}\" {} META {meta}{n} IN city a", n % 50)));
        world.redis.ok_all([format!("RANK.SNAPSHOT b{kind} s"), format!("RANK.SNAPSHOT b{kind} cut VIEW s TOP 900")]);
        world.redis.ok(format!("RANK.INCR b{kind} \"\" 7"));
    }
    // Yesterday is still open, and keeps its groups.
    clock(&[&world.server], NOON + DAY);
    for kind in 0..kinds.len() {
        world.redis.ok(format!("RANK.INCR b{kind} \"\\xff49\" 1 IN city b"));
        world.ok(&format!("reshard b{kind} n{kind} --into 5"));
        world.ok(&format!("reshard b{kind} one{kind} --into 1"));
        assert_eq!(digest(&world, &format!("one{kind}:0")), digest(&world, &format!("b{kind}")));
        let (new, old) = (open(&world, &format!("n{kind}"), 5), open(&world, &format!("b{kind}"), 0));
        if kind > 0 {
            assert_alike(&new, &old);
        }
        let order = |board: &Board| -> Vec<_> {
            board.rows(&Query::new().with(Extra::Position)).map(|row| row.unwrap().position).collect()
        };
        assert_eq!(order(&new), order(&old));
    }
}

#[test]
fn what_a_member_has_outside_every_view_goes_to_its_shard_alone() {
    let mut world = World::new();
    world.redis.ok("RANK.CREATE lb GROUP city");
    world.redis.ok_all((0..40).map(|n| format!("RANK.INCR lb m{n} 1 META secret{n} IN city oslo VERSION 4 ID x")));
    world.redis.ok_all(["RANK.SNAPSHOT lb s RESET", "RANK.DROP lb s", "PEXPIREAT lb 99999999999999"]);
    world.ok("reshard lb new --into 4");
    for shard in 0..4 {
        let key = format!("new:{shard}");
        assert_eq!(world.redis.ok(format!("PEXPIRETIME {key}")), 99_999_999_999_999_u64);
        for member in (0..40).map(|n| format!("m{n}")).filter(|member| home("new", 4, member) != key) {
            assert_eq!(world.redis.ok(format!("RANK.PURGE {key} {member}")), 0);
        }
    }
    let key = home("new", 4, "m7");
    assert_eq!(world.redis.ok(format!("RANK.INCR {key} m7 1 VERSION 4"))["status"], "stale");
    world.redis.ok(format!("RANK.INCR {key} m7 1"));
    assert_eq!(world.redis.ok(format!("RANK.GET {key} m7 IN city oslo WITHMETA"))[3], "secret7");
}

#[test]
fn a_view_that_was_cut_is_archived_whole_from_the_new_shards() {
    let world = small();
    world.ok("snapshot lb best --top 12");
    world.ok("reshard lb new --into 4");
    world.ok("archive lb");
    assert_has(&world.ok("archive new --shards 4"), "12 rows");
    assert_eq!(world.ok("history new --view best --format csv"), world.ok("history lb --view best --format csv"));
    assert_eq!(world.json("history new")[0]["members"], 20);
}

#[test]
fn a_rebuild_that_is_under_way_completes_in_the_shards() {
    let mut world = World::new();
    world.redis.ok("RANK.CREATE lb FIELD a WEIGHT 1 FIELD b WEIGHT 1");
    world.redis.ok_all((0..3000).map(|n| format!("RANK.INCR lb m{n} {n} {}", n % 7)));
    // Begun in the working copy just before its DUMP, so that there is no time to finish it.
    let output = world.relayed("reshard lb new --into 3", |request| {
        if let Some(copy) =
            request.split("\r\n").find(|word| word.ends_with(":board")).filter(|_| request.contains("'DUMP'"))
        {
            world.server.client().ok(format!("RANK.ALTER {copy} FIELD b WEIGHT 900"));
        }
        Step::Pass
    });
    assert!(output.status.success(), "{output:?}");
    world.redis.ok("RANK.ALTER lb FIELD b WEIGHT 900");
    testkit::wait_until("the rebuild", || world.redis.ok("RANK.INFO lb")["rebuilding"] == 0);
    assert_alike(&open(&world, "new", 3), &open(&world, "lb", 0));
}

#[test]
fn it_may_be_killed_at_any_point_and_run_again() {
    let mut world = small();
    world.redis.ok("RANK.SNAPSHOT lb s TOP 5");
    let client = Client::connect(&world.server.url()).unwrap();
    for point in 0.. {
        let killed = world.killed_at("reshard lb new --into 2", "HMGET", point);
        match client.open("new", Shards::Count(2)) {
            Ok(board) => assert_alike(&board, &open(&world, "lb", 0)),
            // Nobody can have used what is there, so the next run may start from a later source.
            Err(_) => _ = world.redis.ok("RANK.INCR lb m1 1"),
        }
        world.ok("reshard lb new --into 2");
        assert_alike(&open(&world, "new", 2), &open(&world, "lb", 0));
        assert_eq!(keys(&world), ["lb", "new:0", "new:1"], "at point {point}");
        world.redis.ok("DEL new:0 new:1");
        if !killed {
            return assert!(point > 40, "{point}");
        }
    }
}

#[test]
fn of_two_runs_at_once_only_the_later_finishes() {
    let world = small();
    let mut second = None;
    let first = world.relayed("reshard lb new --into 2", |request| {
        if request.contains("RENAMENX") && request.contains("new:0") {
            world.server.client().ok("RANK.INCR lb late 1");
            second = Some(world.ok("reshard lb new --into 2"));
        }
        Step::Pass
    });
    assert_has(&text(&first.stderr), "another reshard");
    assert_has(&second.unwrap(), "21 members");
    assert_eq!(keys(&world), ["lb", "new:0", "new:1"]);
    assert_alike(&open(&world, "new", 2), &open(&world, "lb", 0));
}

#[test]
fn any_write_but_a_feed_with_positions_fails_it() {
    let fed = "RANK.FEED lb SOURCE log 0 1 1 3 INCR m1 5";
    let cases: [&[&str]; 10] = [
        &["RANK.INCR lb m1 1"],
        &["RANK.SET lb m1 META x"],
        &["RANK.REM lb nobody VERSION 3"],
        &["RANK.HIDE lb nobody"],
        &["RANK.ALTER lb DEDUP 5"],
        &["RANK.FEED lb 1 3 INCR m1 5"],
        &["COPY lb other", "RENAME other lb"],
        &["RANK.INCR lb brief 1 PX 1", "RANK.DEBUG CLOCK 4000000000000", "RANK.INCR lb m1 1"],
        &[fed, "RANK.INCR lb m2 1"],
        &["RANK.REM lb m2", fed],
    ];
    for lines in cases {
        let world = small();
        let output = world.interleaved("reshard lb new --into 2", "RESTORE", lines);
        assert_eq!(output.status.code(), Some(1), "{lines:?}");
        assert_has(&text(&output.stderr), "written to");
        assert_eq!(keys(&world), ["lb"]);
        world.ok("reshard lb new --into 2");
    }
}

#[test]
fn neither_time_nor_other_boards_are_taken_for_writers() {
    let mut world = World::new();
    clock(&[&world.server], NOON);
    world.redis.ok("RANK.CREATE lb PERIOD DAY TOP 3 PERIOD HOUR KEEP 1 ROLLING 2 DAY");
    world.redis.ok_all((0..20).map(|n| format!("RANK.INCR lb m{n} {n} EX {}", 10_000 * (n + 1))));
    world.redis.ok("RANK.SNAPSHOT lb s EX 100");
    for (day, marker) in [(1, "RANK.AMONG"), (2, "GETRANGE")] {
        let lines = [&format!("RANK.DEBUG CLOCK {}", NOON + day * DAY), "RANK.INCR other ann 1"];
        let output = world.interleaved(&format!("reshard lb new{day} --into 2"), marker, &lines);
        assert!(output.status.success(), "{output:?}");
        assert_eq!(world.scores(&format!("new{day} --shards 2")), world.scores("lb"));
    }
}

#[test]
fn a_feed_goes_on_and_then_resumes_in_the_new_shards() {
    let world = World::new();
    world.ok("create lb --shards 2 TIEBREAK MEMBER");
    let log: Vec<_> = (1..=90_u64).map(|offset| (offset, Write::incr(format!("m{}", offset % 13), [offset]))).collect();
    let feed = |board: &Board, to: u64| {
        let mut feeder = board.feeder::<u64>("log").unwrap();
        let from = feeder.position();
        assert_eq!(feeder.send(from, to, &log[from as usize..to as usize]).unwrap(), Default::default());
    };
    let (old, mut reached) = (open(&world, "lb", 2), 10);
    feed(&old, reached);
    let output = world.relayed("reshard lb new --shards 2 --into 6", |request| {
        if request.contains("EVAL") {
            reached += 1;
            feed(&old, reached);
        }
        Step::Pass
    });
    assert!(output.status.success(), "{output:?}");
    assert_has(&text(&output.stderr), "resumes from its own positions");
    let new = open(&world, "new", 6);
    assert!(new.count(&Query::new()).unwrap() > 0 && new.feeder::<u64>("log").unwrap().position() < reached);
    feed(&new, 90);
    feed(&old, 90);
    assert_alike(&new, &old);
}

#[test]
fn a_shard_that_does_not_read_like_the_source_is_never_published() {
    let world = small();
    let output = world.relayed("reshard lb new --into 2", |request| {
        if let Some(key) =
            request.split("\r\n").find(|word| word.starts_with("{new:1}")).filter(|_| request.contains("RANK.SCAN"))
        {
            let stray = (0..).map(|n| format!("m{n}")).find(|member| home("new", 2, member) == "new:0").unwrap();
            world.server.client().ok(format!("RANK.INCR {key} {stray} 1"));
        }
        Step::Pass
    });
    assert_has(&text(&output.stderr), "could not be verified");
    assert_eq!((output.status.code(), keys(&world)), (Some(1), vec!["lb".into()]));
}

#[test]
fn it_refuses_what_it_cannot_do_right() {
    let mut world = small();
    world.ok("reshard lb four --into 4");
    assert_has(&world.ok("reshard lb four --into 4"), "already has");
    for change in ["RANK.SET {} m3 META x", "RANK.HIDE {} ghost", "RANK.REM {} m3", "RANK.SNAPSHOT {} s"] {
        world.ok("reshard lb used --into 2");
        world.redis.ok(change.replace("{}", &home("used", 2, "m3")));
        assert_has(&world.refused("reshard lb used --into 2"), "not the same as the source");
        world.redis.ok("DEL used:0 used:1");
    }
    world.redis.ok_all(["ZADD z 1 a", "SET text:2 x", "RANK.CREATE far:5"]);
    let cases = [
        ("four new --shards 4 --into 6", "multiple of the 4 shards"),
        ("four four --shards 4 --into 8", "a key of the source"),
        ("four new --into 8", "give its shard count"),
        ("lb four --into 8", "replaces nothing"),
        ("lb text --into 4", "\"text:2\" exists"),
        ("lb far --into 4", "\"far:5\" exists"),
        ("z new --into 4", "sorted set"),
        ("none new --into 4", "no board"),
        ("lb new --into 0", "1..=16384"),
        ("lb new --into 4 --view all", "takes no --view"),
    ];
    for (words, reason) in cases {
        assert_has(&world.refused(&format!("reshard {words}")), reason);
    }
    world.redis.ok("HSET {lb}:rankctl:retiring receipt row");
    assert_has(&world.refused("reshard lb new --into 2"), "a retire is under way");
    world.redis.ok("DEL {lb}:rankctl:retiring");

    world.redis.ok_all((0..200).map(|n| format!("RANK.SET lb big{n} 1 META {n}{}", "x".repeat(10_000))));
    let limit = world.redis.info_number("memory", "used_memory") + 2_000_000;
    world.redis.ok(format!("CONFIG SET maxmemory {limit} maxmemory-policy allkeys-random"));
    assert_has(&world.refused("reshard lb new --into 2"), "more memory");
}

#[test]
fn the_recipe_is_true() {
    let page = std::fs::read_to_string(testkit::repo_root().join("docs/recipes.md")).unwrap();
    let recipe = page.split("\n## ").find(|section| section.starts_with("From one key to sixteen shards")).unwrap();
    let (mut world, mut ran) = (World::new(), 0);
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    for block in recipe.split("```").filter_map(|block| block.strip_prefix("shell-session")) {
        for step in block.split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let printed = match line.strip_prefix("redis-cli ") {
                Some(command) => world.redis.ok(command).to_string(),
                None => world.ok(line.strip_prefix("rankctl ").unwrap()),
            };
            assert_eq!(squeezed(&printed), squeezed(shown), "{line}");
            ran += 1;
        }
    }
    assert!(ran > 4 && keys(&world).len() == 16);
}
