//! A job that is interrupted.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::World;

#[test]
fn an_interrupted_reshard_leaves_no_key() {
    let mut world = World::new();
    world.redis.ok_all((0..20_000).map(|n| format!("RANK.INCR lb m{n} {n}")));
    // Its first write waits, so that it cannot finish before it is seen.
    world.redis.ok("CLIENT PAUSE 600000 WRITE");
    let mut job = world.command("reshard lb new --into 64").spawn().unwrap();
    testkit::wait_until("its first write", || world.redis.info_number("clients", "blocked_clients") > 0);
    assert!(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", job.id())).status().unwrap().success());
    world.redis.ok("CLIENT UNPAUSE");
    assert_eq!(job.wait().unwrap().signal(), Some(15));
    assert_eq!(world.redis.ok("KEYS *"), serde_json::json!(["lb"]));
}

#[test]
fn an_interrupted_job_drops_its_snapshot() {
    let mut world = World::new();
    // More than a pipe holds, so that the export is still running.
    world.sharded("lb", 2, "", (0..500).map(|n| format!("m{n} {n} META {}", "x".repeat(1000))));
    for signal in [2, 15] {
        let mut job = world.command("export lb --shards 2").stdout(Stdio::piped()).spawn().unwrap();
        job.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        assert_eq!(world.view_names("lb:1").len(), 2);
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", job.id())).status().unwrap().success());
        assert_eq!(job.wait().unwrap().signal(), Some(signal));
        assert_eq!([world.view_names("lb:0"), world.view_names("lb:1")], [["all"]; 2]);
    }
}
