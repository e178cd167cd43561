//! A cached top 100 beside nginx, which serves the same bytes as a file: `cargo bench -p rankctl --bench serve`.
//!
//! It needs `wrk` and `nginx`. Arguments are the number of rounds and the seconds of each.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;
use testkit::{Port, Server, wait_until};

const MEMBERS: usize = 100_000;
const CONNECTIONS: &str = "64";
const PATH: &str = "/v1/boards/lb/top?count=100";

/// A program that is asked to stop when this is dropped. To kill nginx would leave its workers.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status().and(self.0.wait()).ok();
    }
}

fn main() {
    let mut numbers = std::env::args().skip(1).filter_map(|argument| argument.parse::<usize>().ok());
    let (rounds, seconds) = (numbers.next().unwrap_or(7).max(1), numbers.next().unwrap_or(3).max(1));
    let server = Server::start();
    let mut random = fastrand::Rng::with_seed(1);
    let writes = (0..MEMBERS).map(|n| format!("RANK.SET lb {n:08} {}", 1_000_000_000 / random.u32(1..100_000)));
    server.client().ok_all(writes);

    let mut command = Command::new(env!("CARGO_BIN_EXE_rankctl"));
    command.args(["serve", "lb", "--listen", "127.0.0.1:0", "--url", &server.url()]).env_remove("RANKCTL_DB");
    let mut service = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let listening = BufReader::new(service.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let ours = listening.replace("Listening on ", "") + PATH;

    let (folder, port) = (TempDir::new().unwrap(), Port::reserve());
    let bodies = [("identity", "top"), ("gzip", "top.gz")].map(|(coding, file)| (coding, file, fetch(&ours, coding)));
    fs::create_dir_all(folder.path().join("v1/boards/lb")).unwrap();
    for (_, file, body) in &bodies {
        fs::write(folder.path().join("v1/boards/lb").join(file), body).unwrap();
    }
    let _nginx = nginx(folder.path(), port.number());
    let theirs = format!("http://127.0.0.1:{}{PATH}", port.number());

    println!("| Body | Bytes | `rankctl serve` | nginx | Ratio | Runs |\n|---|---|---|---|---|---|");
    for (coding, _, body) in &bodies {
        assert!(fetch(&theirs, coding) == *body, "nginx gives other bytes");
        let round = |number: usize| {
            let mut rates = [0.0; 2];
            for side in [number % 2, 1 - number % 2] {
                rates[side] = rate([&ours, &theirs][side], coding, seconds);
            }
            rates
        };
        let rates: Vec<_> = (0..rounds).map(round).collect();
        let ratios = sorted(rates.iter().map(|[ours, theirs]| ours / theirs));
        let [ours, theirs] = [0, 1].map(|side| sorted(rates.iter().map(|both| both[side]))[rounds / 2]);
        let (bytes, ratio, lowest, highest) = (body.len(), ratios[rounds / 2], ratios[0], ratios[rounds - 1]);
        println!(
            "| {coding} | {bytes} | {ours:.0}/s | {theirs:.0}/s | {ratio:.2}× | {rounds}: {lowest:.2}–{highest:.2}× |"
        );
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn fetch(url: &str, coding: &str) -> Vec<u8> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    agent.get(url).header("accept-encoding", coding).call().unwrap().body_mut().read_to_vec().unwrap()
}

/// Set up for a small hot file: no log, the file held open, and no end to a connection's requests.
/// At this size `sendfile` is no faster.
fn nginx(folder: &Path, port: u16) -> Running {
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;"));
    let (root, temporary) = (folder.display(), temporary.join(" "));
    let config = format!(
        "daemon off; worker_processes auto; pid nginx.pid; events {{ worker_connections 1024; }}
        http {{
            {temporary} access_log off; default_type application/json; keepalive_requests 1000000000;
            sendfile off; open_file_cache max=16; gzip_static on;
            server {{ listen 127.0.0.1:{port} reuseport; root \"{root}\"; }}
        }}"
    );
    fs::write(folder.join("nginx.conf"), config).unwrap();
    // Started by root, its workers are another user.
    assert!(Command::new("chmod").args(["-R", "a+rX"]).arg(folder).status().unwrap().success());
    let mut command = Command::new(if Path::new("/usr/sbin/nginx").exists() { "/usr/sbin/nginx" } else { "nginx" });
    let nginx = Running(command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder).spawn().expect("nginx"));
    wait_until("nginx", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    nginx
}

/// Requests a second, all of which must have succeeded.
fn rate(url: &str, coding: &str, seconds: usize) -> f64 {
    let (time, header) = (format!("{seconds}s"), format!("Accept-Encoding: {coding}"));
    let output = Command::new("wrk").args(["-t", "1", "-c", CONNECTIONS, "-d", &time, "-H", &header, url]).output();
    let report = String::from_utf8(output.expect("wrk").stdout).unwrap();
    assert!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
    let rate = report.lines().find_map(|line| line.strip_prefix("Requests/sec:"));
    rate.unwrap_or_else(|| panic!("{report}")).trim().parse().unwrap()
}
