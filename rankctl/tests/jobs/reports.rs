//! `diff`, `top --watch`, `metrics`, help and completion.

use testkit::{Server, json};

use crate::support::{Background, World, assert_has, rankctl, text};

#[test]
fn diff_ranks_the_common_members_among_themselves() {
    let mut world = World::new();
    world.redis.ok("RANK.MSET old 6 gone 99 a 5 b 4 c 3 d 2 e 1");
    world.sharded("new", 3, "", ["d 50", "a 40", "b 30", "fresh 25", "c 20", "e 10"].map(String::from));
    // The moves are 1, 1, 1, 3 and 0, so the correlation is 1 - 6 * 12 / (5 * 24).
    let movers = json!([{"member": "d", "from": 4, "to": 1}, {"member": "a", "from": 1, "to": 2}]);
    assert_eq!(
        world.json("diff old new --other-shards 3 --top 2 --movers 2"),
        json!({"common": 5, "only_key": 1, "only_other": 1, "top": 2, "overlap": 1, "spearman": 0.4, "movers": movers})
    );
    assert_has(&world.ok("diff new old --shards 3 --other-shards 0"), "rank correlation 0.4000");
    world.redis.ok_all(["RANK.SNAPSHOT old s", "RANK.MSET old 6 gone 0 a 1 b 2 c 3 d 4 e 5", "RANK.SET apart z 1"]);
    assert_eq!(world.json("diff old old --other-view s")["spearman"], -1.0);
    assert_eq!(world.json("diff old apart")["spearman"], json!(null));
    assert_eq!(world.view_names("old"), ["all", "s"]);
}

#[test]
fn watch_marks_who_moved() {
    let mut world = World::new();
    world.redis.ok("RANK.MSET lb 3 ann 30 bob 20 cy 10");
    let watch = Background::start(&world, "top lb --watch --interval 20ms");
    watch.wait_for("cy");
    world.redis.ok("RANK.MSET lb 2 cy 40 dee 1");
    let log = watch.wait_for("dee");
    let last: Vec<_> = log.trim_end().rsplit("\n\n").next().unwrap().split_whitespace().collect();
    assert_eq!(last.join(" "), "rank move member score 1 ▲2 cy 40 2 ▼1 ann 30 3 ▼1 bob 20 4 new dee 1");
}

#[test]
fn metrics_are_prometheus_text() {
    let mut world = World::new();
    world.redis.ok_all(["RANK.INCR lb ann 1", "RANK.INCR lb bob 1", "SET other 1"]);
    world.redis.call(&["RANK.SET", "a\"b\\\n", "ann", "1"]);
    let (metrics, node) = (world.ok("metrics"), format!("node=\"127.0.0.1:{}\"", world.server.port()));
    for part in [
        format!("# TYPE rankboard_writes_total counter\nrankboard_writes_total{{{node}}} 3\n"),
        format!("rankboard_boards{{{node}}} 2\n"),
        format!("rankboard_command_calls_total{{{node},command=\"rank.incr\"}} 2\n"),
        format!("rankboard_command_latency_seconds{{{node},command=\"rank.incr\",quantile=\"0.999\"}} "),
        "# TYPE rankboard_command_latency_seconds summary\n".to_owned(),
        format!("rankboard_board_memory_bytes{{board=\"lb\"}} {}\n", world.redis.ok("RANK.INFO lb")["memory"]),
        "rankboard_board_members{board=\"lb\"} 2\n".to_owned(),
        r#"rankboard_board_members{board="a\"b\\\\n"} 1"#.to_owned(),
    ] {
        assert_has(&metrics, &part);
    }
    let mut family = "";
    for line in metrics.lines().filter(|line| !line.starts_with("# HELP")) {
        match line.strip_prefix("# TYPE ") {
            Some(rest) => family = rest.split(' ').next().unwrap(),
            None => assert_eq!(line.split('{').next(), Some(family)),
        }
    }
    assert!(!world.ok("metrics --match a*").contains("board=\"lb\""));
    assert!(!world.ok("metrics --no-boards").contains("board="));
    let plain = World::on(Server::builder().without_module().start());
    assert_has(&plain.refused("metrics"), "does not have the Rankboard module");
}

#[test]
fn every_job_has_help_with_an_example_and_completion() {
    let printed = |line: &str| text(&rankctl(line).output().unwrap().stdout);
    let scripts = ["bash", "zsh", "fish"].map(|shell| printed(&format!("completions {shell}")));
    for job in ["import", "export", "archive", "history", "sync", "retire", "recall", "diff", "metrics", "top"] {
        assert_has(&printed(&format!("{job} --help")), "--in <GROUP=VALUE>");
        assert_has(&printed(&format!("{job} --help")), &format!("  rankctl {job} "));
        scripts.iter().for_each(|script| assert_has(script, job));
    }
}

#[test]
fn no_output_has_a_database_password() {
    let mut world = World::new();
    world.redis.ok("RANK.INCR lb ann 1");
    let folder = world.folder.path().display().to_string();
    for url in [
        format!("mysql://app:hunter2@localhost/game?socket={folder}/none"),
        format!("postgres://app@localhost/game?host={folder}&password=hunter2"),
        format!("postgres://app:12/hunter2@localhost/game?host={folder}"),
        "postgres://app:hunter2@[/game".to_owned(),
        "oracle://app:hunter2@localhost/game".to_owned(),
        "app:hunter2@localhost/game".to_owned(),
        "user=app password=hunter2".to_owned(),
    ] {
        world.db = Some(url);
        let (message, help) = (world.refused("archive lb"), world.ok("archive --help"));
        assert_has(&message, "cannot open the database");
        assert!(!(message + &help).contains("hunter2"), "{:?}", world.db);
    }
    assert_eq!(world.folder.path().read_dir().unwrap().count(), 0);
}
