//! A server, a scratch folder and the tool.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;
use testkit::{Client, PATIENCE, Server, Value, split_words};

pub const RANKCTL: &str = env!("CARGO_BIN_EXE_rankctl");

pub struct World {
    pub server: Server,
    pub redis: Client,
    pub folder: TempDir,
    /// The value of `RANKCTL_DB`.
    pub db: Option<String>,
}

/// What to do with a request on its way to the server.
#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Pass,
    /// `kill -9` the tool; the server never sees the request.
    KillBefore,
    /// `kill -9` the tool once the server has acted; the tool never sees the reply.
    KillAfter,
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// The tool with these arguments, and none of the caller's settings.
pub fn rankctl(line: &str) -> Command {
    let mut command = Command::new(RANKCTL);
    command.args(split_words(line).iter().map(|word| text(word)));
    command.env_remove("RANKCTL_DB").env_remove("RANKCTL_URL").stdin(Stdio::null());
    command
}

impl World {
    pub fn new() -> Self {
        Self::on(Server::start())
    }

    pub fn on(server: Server) -> Self {
        Self { redis: server.client(), server, folder: TempDir::new().unwrap(), db: None }
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = rankctl(line);
        command.current_dir(self.folder.path()).env("RANKCTL_URL", self.server.url());
        command.envs(self.db.iter().map(|url| ("RANKCTL_DB", url)));
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Standard output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    /// Standard error of a run that must fail and leave the server as it was.
    #[track_caller]
    pub fn refused(&self, line: &str) -> String {
        let before = self.state();
        let output = self.run(line);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{line}: {output:?}");
        assert_eq!(self.state(), before, "{line} changed something");
        text(&output.stderr)
    }

    /// All that reads can show. `DEBUG DIGEST` would also see that a snapshot came and went.
    pub fn state(&self) -> Vec<Value> {
        let mut redis = self.server.client();
        let mut keys: Vec<String> = serde_json::from_value(redis.ok("KEYS *")).unwrap();
        keys.sort();
        let mut state = vec![keys.clone().into()];
        for key in &keys {
            let views = redis.call(&["RANK.VIEWS", key]);
            for view in views.as_array().into_iter().flatten() {
                let name = view["name"].as_str().unwrap();
                state.push(redis.call(&["RANK.TOP", key, "100", "VIEW", name, "WITHMETA", "WITHTIME", "WITHGROUPS"]));
            }
            state.push(if views.is_array() { views } else { redis.call(&["DUMP", key]) });
        }
        state
    }

    /// `member=score` for each row of `top`, such as `"ann=3 bob=2/1.5"`.
    #[track_caller]
    pub fn scores(&self, board: &str) -> String {
        let csv = self.ok(&format!("top {board} --count 50 --format csv"));
        let row = |line: &str| line.split_once(',').unwrap().1.replacen(',', "=", 1).replace(',', "/");
        csv.lines().skip(1).map(row).collect::<Vec<_>>().join(" ")
    }

    pub fn view_names(&mut self, key: &str) -> Vec<String> {
        let views = self.redis.ok(format!("RANK.VIEWS {key}"));
        views.as_array().unwrap().iter().map(|view| view["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Creates `key:0` and so on, and sets members given as `name values...` in their shards.
    pub fn sharded(&mut self, key: &str, shards: u32, definition: &str, members: impl IntoIterator<Item = String>) {
        self.redis.ok_all((0..shards).map(|shard| format!("RANK.CREATE {key}:{shard} {definition}")));
        let shard = |line: &str| crc32fast::hash(line.split(' ').next().unwrap().as_bytes()) % shards;
        self.redis.ok_all(members.into_iter().map(|line| format!("RANK.INCR {key}:{} {line}", shard(&line))));
    }

    /// Runs the tool through a relay that shows `decide` each request before the server sees it,
    /// so that a test can act, or kill, at an exact point.
    pub fn relayed(&self, line: &str, mut decide: impl FnMut(&str) -> Step) -> Output {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("redis://{}", listener.local_addr().unwrap());
        let mut command = self.command(line);
        // A file, since nobody reads a pipe while the requests are relayed.
        let stdout = tempfile::NamedTempFile::new().unwrap();
        command.env("RANKCTL_URL", url).stdout(stdout.reopen().unwrap()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        listener.set_nonblocking(true).unwrap();
        let (tool, _) = testkit::wait_for("the tool to connect", || listener.accept().ok());
        let server = TcpStream::connect(("127.0.0.1", self.server.port())).unwrap();
        tool.set_nonblocking(false).and(tool.set_nodelay(true)).and(server.set_nodelay(true)).unwrap();
        let (muted, (swallowed, reply)) = (AtomicBool::new(false), mpsc::channel());
        let ended = AtomicBool::new(false);
        thread::scope(|scope| {
            // Ends the other threads even if `decide` panics.
            let _closer = Closer(&server, &ended);
            scope.spawn(|| {
                while !ended.load(Ordering::SeqCst) {
                    match listener.accept() {
                        Ok((other, _)) => pass_on(other, self.server.port()),
                        Err(_) => thread::sleep(Duration::from_millis(1)),
                    }
                }
            });
            scope.spawn(|| {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(size @ 1..) = (&server).read(&mut buffer) {
                    if muted.load(Ordering::SeqCst) {
                        swallowed.send(()).ok();
                    } else {
                        (&tool).write_all(&buffer[..size]).ok();
                    }
                }
            });
            let mut buffer = vec![0; 1 << 20];
            while let Ok(size @ 1..) = (&tool).read(&mut buffer) {
                let step = decide(&text(&buffer[..size]));
                muted.store(step != Step::Pass, Ordering::SeqCst);
                if step != Step::KillBefore {
                    (&server).write_all(&buffer[..size]).unwrap();
                }
                if step == Step::KillAfter {
                    reply.recv_timeout(PATIENCE).unwrap();
                }
                if step != Step::Pass {
                    return child.kill().unwrap();
                }
            }
        });
        let output = child.wait_with_output().unwrap();
        Output { stdout: fs::read(stdout).unwrap(), ..output }
    }

    /// Runs `lines` on the server just before the first request that has `marker`.
    #[track_caller]
    pub fn interleaved(&self, line: &str, marker: &str, lines: &[&str]) -> Output {
        let mut pending = Some(lines);
        let output = self.relayed(line, |request| {
            if let Some(lines) = pending.take_if(|_| request.contains(marker)) {
                self.server.client().ok_all(lines);
            }
            Step::Pass
        });
        assert!(pending.is_none(), "no request had {marker}: {output:?}");
        output
    }

    /// Kills the tool at the given one of all the points before and after its requests, counted
    /// from the first request that has `marker`. False if it finished first.
    pub fn killed_at(&self, line: &str, marker: &str, point: usize) -> bool {
        let mut seen = 0;
        let output = self.relayed(line, |request| {
            seen += usize::from(seen > 0 || request.contains(marker));
            if seen == point / 2 + 1 { [Step::KillBefore, Step::KillAfter][point % 2] } else { Step::Pass }
        });
        assert!(matches!(output.status.code(), None | Some(0)), "{output:?}");
        !output.status.success()
    }
}

/// Joins a further connection of the tool's to the server, unseen.
fn pass_on(tool: TcpStream, port: u16) {
    let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
    tool.set_nonblocking(false).unwrap();
    for (mut from, mut to) in [(tool.try_clone().unwrap(), server.try_clone().unwrap()), (server, tool)] {
        thread::spawn(move || std::io::copy(&mut from, &mut to).and(to.shutdown(Shutdown::Both)));
    }
}

struct Closer<'a>(&'a TcpStream, &'a AtomicBool);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.shutdown(Shutdown::Both).ok();
        self.1.store(true, Ordering::SeqCst);
    }
}

/// A job that runs until it is dropped, with its output in a file.
pub struct Background(std::process::Child, std::path::PathBuf);

impl Background {
    pub fn start(world: &World, line: &str) -> Self {
        let path = world.folder.path().join("background.log");
        let log = fs::File::create(&path).unwrap();
        Self(world.command(line).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap(), path)
    }

    /// Waits for `part`, and gives all the output so far.
    #[track_caller]
    pub fn wait_for(&self, part: &str) -> String {
        testkit::wait_for(part, || Some(text(&fs::read(&self.1).unwrap())).filter(|log| log.contains(part)))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().and(self.0.wait()).ok();
    }
}
