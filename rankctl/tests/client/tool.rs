//! `rankctl top`, `near` and `get`, and the options that all subcommands share.

use crate::rig::{self, Cluster, SIXTEEN};
use rankctl::{Shards, Write};
use std::process::{Command, Output};
use testkit::{Port, Server, Value};

/// Runs the tool with `url` in its environment.
fn run(url: &str, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rankctl"));
    command.env("RANKCTL_URL", url).args(line.split_whitespace());
    command.output().unwrap()
}

#[track_caller]
pub fn printed(url: &str, line: &str) -> String {
    let output = run(url, line);
    assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn complaint(url: &str, line: &str) -> String {
    let output = run(url, line);
    assert!(matches!(output.status.code(), Some(1 | 2)) && output.stdout.is_empty(), "{line}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn prints_tables_and_csv() {
    let server = Server::start();
    let url = server.url();
    server.client().ok_all([
        "RANK.MINCR lb 4 ann 1200 张伟 95 '=a,b' 7 -5 -3",
        r#"RANK.INCR lb "\x1b[2J\xff\n" -9"#,
        "ZADD plain 1.5 ann 2 bo",
    ]);
    let table = "rank  member  score\n   1  ann      1200\n   2  张伟       95\n";
    assert_eq!(printed(&url, "top lb --count 2"), table);
    assert_eq!(printed(&url, "near lb ann --below 1"), table);
    assert!(printed(&url, "top lb --offset 4").ends_with("5  \\u{1b}[2J\\xff\\n     -9\n"));
    assert_eq!(
        printed(&url, "--format csv near lb -5 --above 1 --below 0"),
        "rank,member,score\n3,\"'=a,b\",7\n4,'-5,-3\n"
    );
    assert_eq!(printed(&url, "get plain ann --format csv"), "rank,member,score\n2,ann,1.5\n");
}

#[test]
fn json_over_a_cluster_is_what_the_module_gives_for_one_board() {
    let (cluster, server) = (Cluster::start(), Server::start());
    for fields in ["", "FIELD a WEIGHT 1.5", "FIELD a DECIMAL 2 FIELD b"] {
        cluster.on_all("FLUSHALL");
        server.client().ok("FLUSHALL");
        let write = |n: u8| Write::incr([b'm', n], [n % 5]).group("city", ["x=y", "z"][usize::from(n % 2)]);
        for (url, shards) in [(cluster.url(), SIXTEEN), (server.url(), Shards::None)] {
            let board = rig::create(&url, shards, &format!("{fields} GROUP city TOTALS TIEBREAK MEMBER"));
            rig::write_all(&board, &(0..=255).map(write).collect::<Vec<_>>());
            board.snapshot(&rankctl::Snapshot::new("old")).unwrap();
            board.write(&Write::remove("mb")).unwrap();
        }
        for (line, command) in [
            ("top lb", "TOP lb"),
            ("top lb --count 300", "TOP lb 300"),
            ("top lb --count 0", "TOP lb 0"),
            ("--ties shared top lb --offset 200", "TOP lb 10 OFFSET 200 TIES SHARED"),
            ("near lb ma", "NEAR lb ma"),
            ("top lb --by city", "TOP lb BY city"),
            ("get lb z --by city --view old", "NEAR lb z 0 BY city VIEW old"),
            ("--view old get lb mb --in city=x=y", "NEAR lb mb 0 VIEW old IN city x=y"),
        ] {
            let expected = server.client().ok(format!("RANK.{command} JSON"));
            let expected: Value = serde_json::from_str(expected.as_str().unwrap()).unwrap();
            let over_shards = format!("--shards 16 {line} --format json --url {}", cluster.url());
            for text in [printed(&server.url(), &over_shards), printed(&server.url(), &format!("{line} --format json"))]
            {
                assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), expected, "{line}");
                assert!(!text.trim_end().contains(|c: char| c == '<' || c.is_control()));
            }
        }
    }
}

#[test]
fn says_what_is_wrong() {
    let (server, bare, closed) = (Server::start(), Server::builder().without_module().start(), Port::reserve());
    let url = server.url();
    rig::create(&url, SIXTEEN, "");
    for (url, line, expected) in [
        (&bare.url(), "top lb", "does not have the Rankboard module"),
        (&bare.url(), "get lb ann --shards 4", "does not have the Rankboard module"),
        (&format!("redis://127.0.0.1:{}", closed.number()), "top lb", "cannot reach 127.0.0.1:"),
        (&url, "top typo", "no board named 'typo'"),
        (&url, "top lb", "is sharded"),
        (&url, "top lb --shards 4", "more than 4 shards"),
        (&url, "top lb --shards 0", "--shards"),
        (&url, "get lb ann --shards 16", "'ann' has no rank"),
        (&url, "top lb --shards 16 --view nope", "nope"),
        (&url, "top lb --shards 16 --count 10001", "rank.max-rows"),
        (&url, "top lb --shards 16 --by guild", "guild"),
        (&url, "top lb --in city", "GROUP=VALUE"),
        (&url, "top lb --url localhost", "redis://"),
    ] {
        let message = complaint(url, line);
        assert!(message.contains(expected), "{line}: {message}");
    }
}

#[test]
fn never_shows_a_password() {
    let (server, closed) = (Server::start(), Port::reserve());
    for port in [server.port(), closed.number()] {
        for url in [
            format!("redis://ann:hunter2@127.0.0.1:{port}"),
            format!("redis://:hunter2@127.0.0.1:{port}"),
            format!("redis://127.0.0.1:{port}?password=hunter2"),
            format!("http://ann:hunter2@127.0.0.1:{port}"),
            format!("redis+sentinel://127.0.0.1:{port}/main?sentinel_password=hunter2"),
        ] {
            let shown = [
                complaint(&url, "top lb"),
                complaint(&url, &format!("top lb {url}")),
                complaint(&url, &format!("top lb --count {url}")),
                complaint(&server.url(), &format!("top {url}")),
                printed(&url, "top --help"),
            ];
            assert!(!shown.concat().contains("hunter2"), "{shown:?}");
        }
    }
}
