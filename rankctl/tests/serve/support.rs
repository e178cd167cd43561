//! A running service, and its answers.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use tempfile::TempDir;
use testkit::{Client, PATIENCE, Server, Value, split_words, wait_for};
use ureq::http::HeaderMap;

/// The tool with these arguments, and none of the caller's settings.
pub fn rankctl(url: &str, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rankctl"));
    command.args(split_words(line).into_iter().map(|word| String::from_utf8(word).unwrap()));
    command.env_remove("RANKCTL_DB").env("RANKCTL_URL", url).stdin(Stdio::null());
    command
}

#[track_caller]
pub fn job(server: &Server, line: &str) {
    let output = rankctl(&server.url(), line).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
}

/// A server that has run these commands.
#[track_caller]
pub fn server_with(lines: &[&str]) -> (Server, Client) {
    let server = Server::start();
    let mut redis = server.client();
    redis.ok_all(lines);
    (server, redis)
}

/// How often a server has run a command.
pub fn calls(redis: &mut Client, command: &str) -> u64 {
    let stats = redis.info("commandstats", &format!("cmdstat_{command}"));
    stats.map_or(0, |stats| stats.split(['=', ',']).nth(1).unwrap().parse().unwrap())
}

pub fn signal(pid: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Rows as `rank:member=score`, with `<since` where they have that.
pub fn brief(rows: &Value) -> String {
    let row = |row: &Value| {
        let since = row.get("since").map(|since| format!("<{since}")).unwrap_or_default();
        format!("{}:{}={}{since}", row["rank"], row["member"], row["score"]).replace('"', "")
    };
    rows.as_array().unwrap().iter().map(row).collect::<Vec<_>>().join(" ")
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_slice(&self.body).unwrap()
    }
}

pub struct Service {
    child: Child,
    pub address: String,
    folder: TempDir,
    agent: ureq::Agent,
}

impl Service {
    /// Unless the line says otherwise, it caches nothing, and no busy machine makes it give up on Redis.
    pub fn start(server: &Server, line: &str) -> Self {
        Self::at(&server.url(), line)
    }

    pub fn at(url: &str, line: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = rankctl(url, &format!("serve --listen 127.0.0.1:0 {line}"));
        for (flag, value) in [("--cache", "0"), ("--timeout", "100s")] {
            if !line.contains(&format!("{flag} ")) {
                command.args([flag, value]);
            }
        }
        let log = File::create(folder.path().join("log")).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next().map(Result::unwrap).unwrap_or_default();
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(PATIENCE)).build().into();
        let service = Self { child, address: first.replace("Listening on http://", ""), folder, agent };
        assert!(first.starts_with("Listening on http://127.0.0.1:"), "{}", service.log());
        service
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    pub fn stop(&mut self, name: &str) -> ExitStatus {
        signal(self.child.id(), name);
        wait_for("the service to stop", || self.child.try_wait().unwrap())
    }

    /// A path without a slash in front is under `/v1/boards/`.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)]) -> Reply {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("http://{}{}", self.address, full(path)));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut body) = self.agent.run(request.body(()).unwrap()).unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, body: body.read_to_vec().unwrap() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[])
    }

    #[track_caller]
    pub fn ok(&self, path: &str) -> Value {
        let reply = self.get(path);
        assert_eq!(reply.status, 200, "{path}: {} {}", reply.text(), self.log());
        reply.json()
    }

    /// The `rows` or the `near` of an answer, as [`brief`] gives them.
    #[track_caller]
    pub fn rows(&self, path: &str) -> String {
        let page = self.ok(path);
        brief(page.get("rows").unwrap_or(&page["near"]))
    }

    /// The cause that a refusal gives.
    #[track_caller]
    pub fn refused(&self, path: &str, status: u16) -> String {
        let reply = self.get(path);
        assert_eq!((reply.status, reply.header("cache-control")), (status, "no-store"), "{path}: {}", reply.text());
        assert_eq!(reply.header("retry-after").is_empty(), status != 503);
        reply.json()["error"].as_str().unwrap().into()
    }

    /// Waits for an answer from Redis itself.
    pub fn fresh(&self, path: &str) -> Value {
        let is_fresh = |reply: &Reply| reply.status == 200 && reply.header("rankboard-delayed").is_empty();
        wait_for(path, || Some(self.get(path)).filter(is_fresh)).json()
    }

    #[track_caller]
    pub fn delayed(&self, path: &str) -> Value {
        let reply = self.get(path);
        assert_eq!((reply.status, reply.header("rankboard-delayed")), (200, "true"), "{path}: {}", self.log());
        let page = reply.json();
        assert!(page.is_array() || page["delayed"] == true, "{page}");
        page
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream
    }

    /// Sends a request whose answer has no chunks, and ends with the connection.
    pub fn begin(&self, path: &str) -> TcpStream {
        let mut stream = self.connect();
        stream.write_all(format!("GET {} HTTP/1.0\r\n\r\n", full(path)).as_bytes()).unwrap();
        stream
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.child.kill().and(self.child.wait()).ok();
    }
}

fn full(path: &str) -> String {
    if path.starts_with('/') { path.into() } else { format!("/v1/boards/{path}") }
}

/// All that comes until the connection is closed or reset.
#[track_caller]
pub fn rest(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A stream of server-sent events.
pub struct Events(BufReader<TcpStream>);

impl Events {
    #[track_caller]
    pub fn open(service: &Service, path: &str) -> Self {
        let mut stream = BufReader::new(service.begin(path));
        let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        assert_has(&head.join("\n"), "content-type: text/event-stream");
        Self(stream)
    }
}

impl Iterator for Events {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let data = |line: String| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap());
        (&mut self.0).lines().map(Result::unwrap).find_map(data)
    }
}
