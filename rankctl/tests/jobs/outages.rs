//! An import that meets an outage either has written every row once, or fails.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Output, Stdio};
use std::{io, thread};

use testkit::json;

use crate::support::{World, assert_has, text};

const ROWS: u64 = 9000;
/// The write of a row in the second round.
const MIDDLE: &str = "m6000\r\n$3\r\n1.5";

fn world() -> World {
    let world = World::new();
    world.file("in", format!("member,score\n{}", (0..ROWS).map(|n| format!("m{n},1.5\n")).collect::<String>()));
    world
}

/// Runs the tool through a relay, which holds back the first request with `marker`, breaks the connection, and lets
/// `outage` happen before it accepts the next. So the slices before that request may be written and not confirmed.
fn interrupted(world: &mut World, line: &str, marker: &str, outage: impl FnOnce(&mut World)) -> Output {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut command = world.command(line);
    command.env("RANKCTL_URL", format!("redis://{}", listener.local_addr().unwrap()));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut outage = Some(outage);
    while let Some((tool, _)) = testkit::wait_for("the tool to connect or end", || match listener.accept() {
        Ok(connection) => Some(Some(connection)),
        Err(_) => child.try_wait().unwrap().map(|_| None),
    }) {
        let server = TcpStream::connect(("127.0.0.1", world.server.port())).unwrap();
        tool.set_nonblocking(false).and(tool.set_nodelay(true)).and(server.set_nodelay(true)).unwrap();
        let mut found = false;
        thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &server, &mut &tool));
            let (mut buffer, mut seen) = ([0; 4096], Vec::new());
            while let Ok(size @ 1..) = (&tool).read(&mut buffer) {
                seen = [&seen[seen.len().saturating_sub(marker.len())..], &buffer[..size]].concat();
                found = outage.is_some() && text(&seen).contains(marker);
                if found || (&server).write_all(&buffer[..size]).is_err() {
                    break;
                }
            }
            // The server finishes what it has, and then closes its side, which ends the copy.
            server.shutdown(Shutdown::Write).ok();
        });
        if let Some(outage) = outage.take_if(|_| found) {
            outage(world);
        }
    }
    assert!(outage.is_none(), "no request had {marker}");
    child.wait_with_output().unwrap()
}

fn restart(world: &mut World) {
    world.server.kill();
    world.server.restart();
    world.redis = world.server.client();
}

#[test]
fn a_server_that_comes_back_empty_fails_the_import_and_gets_no_default_board() {
    let mut world = world();
    let output = interrupted(&mut world, "import lb in", MIDDLE, restart);
    assert_eq!(output.status.code(), Some(1));
    assert_has(&text(&output.stderr), "the board is gone");
    assert_eq!(world.redis.ok("DBSIZE"), 0);
}

#[test]
fn a_server_that_comes_back_from_an_older_save_fails_the_import() {
    for (flags, marker, advice) in
        [("", MIDDLE, "import again"), ("--incr", MIDDLE, "restore"), ("", "RANK.SOURCE", "import again")]
    {
        let mut world = world();
        world.redis.ok_all(["RANK.CREATE lb FIELD score DECIMAL 1", "SAVE"]);
        let output = interrupted(&mut world, &format!("import lb in {flags}"), marker, restart);
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert_has(&text(&output.stderr), "has lost rows");
        assert_has(&text(&output.stderr), advice);
    }
}

#[test]
fn a_restart_that_loses_nothing_counts_each_increment_once() {
    let mut world = world();
    let output = interrupted(&mut world, "import lb in --incr", MIDDLE, |world| {
        world.redis.ok("SAVE");
        restart(world);
    });
    assert_has(&text(&output.stdout), "imported 9000 rows");
    assert_eq!(world.redis.ok("RANK.COUNT lb 1.5 1.5"), ROWS);
    assert_eq!(world.redis.ok("RANK.INFO lb")["sources"], json!({}));
}

#[test]
fn the_position_of_a_killed_import_is_forgotten_by_a_later_one() {
    let mut world = world();
    world.redis.ok("RANK.CREATE lb FIELD score DECIMAL 1");
    let running = format!("rankctl:import:{}:b", jiff::Timestamp::now().as_second());
    world
        .redis
        .ok_all(["rankctl:import:1700000000:a", &running].map(|name| format!("RANK.FEED lb SOURCE {name} 0 7 0")));
    world.ok("import lb in");
    assert_eq!(world.redis.ok("RANK.INFO lb")["sources"], json!({running: "7"}));
}
