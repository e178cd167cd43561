//! A running console, and reading its answers.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rankctl::{Board, Bulk, Definition, Shards};
use tempfile::NamedTempFile;
use testkit::{PATIENCE, Server, Value, wait_for};
use ureq::http::{HeaderMap, Request};

pub const TOKEN: &str = "correct-horse-battery";

/// The tool, with none of the caller's settings.
pub fn rankctl(url: &str, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rankctl"));
    command.args(args).env("RANKCTL_URL", url).env_remove("RANKCTL_TOKEN").stdin(Stdio::null());
    command
}

pub fn escaped(bytes: impl AsRef<[u8]>) -> String {
    percent_encode(bytes.as_ref(), NON_ALPHANUMERIC).to_string()
}

pub fn create(url: &str, name: &str, shards: Shards, words: &str) -> Board {
    let client = rankctl::Client::connect(url).unwrap();
    client.create(name, shards, &Definition::new().words(words.split_whitespace())).unwrap()
}

/// A board whose members are `m1` to `mN`, each with its number for a score.
pub fn ladder(url: &str, name: &str, shards: Shards, members: u64) -> Board {
    let board = create(url, name, shards, "");
    for first in (1..=members).step_by(5_000) {
        let rows = (first..=members.min(first + 4_999)).map(|number| (format!("m{number}"), [number]));
        board.write_bulk(&Bulk::set(rows)).into_iter().for_each(|written| _ = written.unwrap());
    }
    board
}

pub struct Console {
    child: Child,
    errors: NamedTempFile,
    pub url: String,
}

impl Console {
    pub fn on(server: &Server) -> Self {
        Self::start(&server.url(), &[])
    }

    pub fn writable(server: &Server) -> Self {
        Self::start(&server.url(), &["--allow-writes"])
    }

    pub fn start(url: &str, args: &[&str]) -> Self {
        let errors = NamedTempFile::new().unwrap();
        let mut command = rankctl(url, &["console", "--listen", "127.0.0.1:0"]);
        let mut child = command.args(args).stdout(Stdio::piped()).stderr(errors.reopen().unwrap()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let console = Self { child, errors, url: line.trim().trim_start_matches("Listening on ").into() };
        assert!(console.url.starts_with("http://"), "{}", console.errors());
        console
    }

    /// As Ctrl-C does.
    pub fn interrupt(&mut self) {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.child.id())]).status().unwrap().success());
        assert!(wait_for("the console to stop", || self.child.try_wait().unwrap()).success());
    }

    /// What it has written to standard error.
    pub fn errors(&self) -> String {
        fs::read_to_string(self.errors.path()).unwrap()
    }

    /// The log of changes.
    pub fn log(&self) -> Vec<Value> {
        self.errors().lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    pub fn begin(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> ureq::http::Response<ureq::Body> {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        match method {
            "POST" => agent.run(request.body(body).unwrap()),
            _ => agent.run(request.body(()).unwrap()),
        }
        .unwrap()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (head, mut body) = self.begin(method, path, headers, body).into_parts();
        let body = String::from_utf8(body.with_config().limit(u64::MAX).read_to_vec().unwrap()).expect("UTF-8");
        Answer { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], "")
    }

    /// As one of the console's own forms would.
    pub fn post(&self, path: &str, body: &str) -> Answer {
        self.send("POST", path, &[("origin", &self.url)], body)
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> Answer {
        self.get(path).is(200)
    }

    /// Asks until the page says this.
    #[track_caller]
    pub fn until(&self, path: &str, words: &str) -> Answer {
        wait_for(&format!("{words:?} in {path}"), || Some(self.get(path)).filter(|page| page.text().contains(words)))
    }

    /// Presses the button of a page that asks first.
    pub fn confirm(&self, asking: &Answer, reason: &str) -> Answer {
        let ticket = &asking.each(r#"name="ticket" value=""#, "\"")[0];
        self.post("/confirm", &format!("ticket={ticket}&reason={}", escaped(reason)))
    }

    #[track_caller]
    pub fn follow(&self, redirect: Answer) -> Answer {
        self.page(redirect.is(303).header("location"))
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

/// The words of some HTML, with one space wherever there is white space or a block's edge.
fn words(html: &str) -> String {
    let mut text = String::new();
    for (index, part) in html.split('<').enumerate() {
        let (tag, rest) = part.split_once('>').filter(|_| index > 0).unwrap_or(("span", part));
        let name = tag.trim_start_matches('/').split(' ').next().unwrap();
        text += if ["span", "bdi", "strong", "code", "a", "small", "time"].contains(&name) { "" } else { " " };
        text += rest;
    }
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).expect(name).to_str().unwrap()
    }

    pub fn text(&self) -> String {
        words(self.body.split_once("<main").map_or(&self.body, |(_, main)| main.split_once('>').unwrap().1))
    }

    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "{words:?} is not in {:?}", self.text());
        self
    }

    #[track_caller]
    pub fn lacks(&self, words: &str) -> &Self {
        assert!(!self.text().contains(words), "{words:?} is in {:?}", self.text());
        self
    }

    /// The words of each stretch between these two pieces of HTML.
    pub fn each(&self, start: &str, end: &str) -> Vec<String> {
        self.body.split(start).skip(1).map(|rest| words(rest.split(end).next().unwrap())).collect()
    }

    /// The words of each row of a ranking.
    pub fn rows(&self) -> Vec<String> {
        let row = |rest: &str| words(rest.split_once('>').unwrap().1.split("</tr>").next().unwrap());
        self.body.split(" data-id=").skip(1).map(row).collect()
    }

    /// Where each link that begins so leads.
    pub fn links(&self, start: &str) -> Vec<String> {
        self.each("href=\"", "\"").into_iter().filter(|link| link.starts_with(start)).collect()
    }

    /// What a chart's bars or points say when they are pointed at.
    pub fn tips(&self) -> Vec<String> {
        self.each("<title>", "</title>").split_off(1)
    }
}
