//! The Python and Node examples, and `make cluster`.

use crate::rig::{self, Cluster, SIXTEEN};
use rankctl::{Query, Write};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;
use testkit::{PATIENCE, Port, Server, module_path, repo_root};

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&said));
}

/// Installs an example's dependencies, and prepares a command line in its folder.
fn in_example(language: &str, line: &str, server: &Server) -> Command {
    let examples = repo_root().join("examples");
    succeed(Command::new(examples.join("install.sh")).arg(language));
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(examples.join(language));
    command.env("TEST_SERVER_URL", server.url());
    command
}

/// The examples use the current day, which must not end while they run.
fn server_at_noon() -> Server {
    let server = Server::start();
    server.client().ok(format!("RANK.DEBUG CLOCK {}", rig::NOON));
    server
}

#[test]
fn python() {
    let (server, cluster) = (server_at_noon(), Cluster::start());
    let mut command = in_example("python", ".venv/bin/python -m unittest", &server);
    succeed(command.env("TEST_CLUSTER_URL", cluster.url()));

    // Both clients put a member in the same shard.
    let client = rankctl::Client::connect(&cluster.url()).unwrap();
    let board = client.open("example:sharded", SIXTEEN).unwrap();
    assert_eq!(board.get("player500", &Query::new()).unwrap().unwrap().rank, 996);
}

#[test]
fn node() {
    succeed(&mut in_example("node", "npm test", &server_at_noon()));
}

/// Stops the script as Ctrl-C would, however the test ends.
struct Script(Child);

impl Drop for Script {
    fn drop(&mut self) {
        rig::signal(self.0.id(), "TERM");
        let _ = self.0.wait();
    }
}

#[test]
fn the_cluster_script_starts_stops_and_resumes() {
    let (data, ports) = (TempDir::new().unwrap(), [(); 6].map(|()| Port::reserve()));
    let numbers = ports.each_ref().map(|port| port.number().to_string());
    for score in ["1", "2"] {
        let mut command = Command::new(repo_root().join("scripts/cluster.sh"));
        command.env("PORTS", numbers.join(" ")).env("DATA", data.path()).env("RANKBOARD_MODULE", module_path());
        let mut script = Script(command.stdout(Stdio::piped()).spawn().unwrap());
        let mut greeting = String::new();
        BufReader::new(script.0.stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        assert!(greeting.contains("ready"), "{greeting}");

        let board = rig::create(&format!("redis://127.0.0.1:{}", numbers[0]), SIXTEEN, "");
        assert_eq!(board.client().primaries().unwrap().len(), 3);
        let outcome = board.confirmed_by(1, PATIENCE).write(&Write::incr("ann", [1]));
        assert_eq!(outcome.unwrap().score, [score]);
        if score == "2" {
            // A node refuses the first request to stop while it writes a new AOF.
            let slow_aof = ["appendonly no", "rdb-key-save-delay 100000", "appendonly yes"];
            let mut node = testkit::Client::connect(ports[0].number()).unwrap();
            node.ok_all(slow_aof.map(|setting| format!("CONFIG SET {setting}")));
        }
        drop(script);
        assert!(ports.iter().all(|port| testkit::Client::connect(port.number()).is_err()));
    }
}
