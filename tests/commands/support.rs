//! A server with a set clock, and checks in a short notation.
//!
//! | Reply | Written as |
//! |---|---|
//! | rows | `1 ann 50; 2 bo 40` |
//! | an inner array, nil | `1 ann [50 7] nil` |
//! | a write's map | `status rank previous score`, then any `added=` and `missed=` |
//!
//! The notation drops the difference between `1` and `"1"`; `protocol` checks the wire types.

use std::panic::Location;
use std::thread;

use testkit::{Builder, Client, Server, Value, bytes_of, error_of};

/// Where the clock starts: a Wednesday, in ISO week 10.
pub const START: &str = "2027-03-10T12:00:00Z";

/// A test's server. Failed checks are gathered and reported together when it is dropped, after
/// every board has been verified.
pub struct Db {
    pub client: Client,
    pub server: Server,
    failures: Vec<String>,
    /// What the clock was last set to.
    time: jiff::Timestamp,
}

impl Db {
    pub fn new() -> Db {
        Db::with(Server::builder())
    }

    pub fn with(setup: Builder) -> Db {
        let server = setup.start();
        let mut db = Db { client: server.client(), server, failures: Vec::new(), time: Default::default() };
        db.clock(START);
        db
    }

    /// Sets the module's clock to an RFC 3339 time.
    pub fn clock(&mut self, time: &str) {
        self.time = time.parse().expect("an RFC 3339 time");
        self.ok(format!("RANK.DEBUG CLOCK {}", self.time.as_millisecond()));
    }

    /// Lets a minute pass, which finishes the timer's work.
    pub fn catch_up(&mut self) {
        self.clock(&(self.time + jiff::SignedDuration::from_mins(1)).to_string());
    }

    /// Checks lines in one transaction, so that no timer comes between them. A line may end in
    /// `| path` as for [`Db::part_is`], and `ERR cause` expects an error.
    #[track_caller]
    pub fn at_once(&mut self, steps: &[(&str, &str)]) {
        let parts = |line: &'_ str| line.split(" | ").map(str::to_owned).collect::<Vec<_>>();
        self.ok("MULTI");
        self.client.ok_all(steps.iter().map(|(line, _)| parts(line).remove(0)));
        let replies = self.client.run("EXEC");
        for ((line, expected), reply) in steps.iter().zip(items(&replies)) {
            let part = parts(line).get(1).and_then(|path| reply.pointer(&format!("/{path}")));
            match (expected.strip_prefix("ERR "), error_of(reply)) {
                (Some(cause), Some(text)) if mentions(text, cause) => {}
                _ => self.compare(line, &notation(part.unwrap_or(reply)), expected),
            }
        }
    }

    #[track_caller]
    pub fn ok(&mut self, line: impl AsRef<str>) -> Value {
        self.client.ok(line)
    }

    /// The reply, in the notation.
    #[track_caller]
    pub fn show(&mut self, line: impl AsRef<str>) -> String {
        notation(&self.client.run(line))
    }

    #[track_caller]
    pub fn is(&mut self, line: impl AsRef<str>, expected: &str) {
        let got = self.show(&line);
        self.compare(line.as_ref(), &got, expected);
    }

    /// Checks the part of the reply at a path such as `fields/0/name`.
    #[track_caller]
    pub fn part_is(&mut self, line: impl AsRef<str>, path: &str, expected: &str) {
        let reply = self.client.run(&line);
        let got = match reply.pointer(&format!("/{path}")) {
            Some(part) => notation(part),
            None => format!("no such part in {reply}"),
        };
        self.compare(&format!("{path} of {}", line.as_ref()), &got, expected);
    }

    /// Checks the names that `RANK.VIEWS` lists, each frozen one with a `*`.
    #[track_caller]
    pub fn views_are(&mut self, key: &str, expected: &str) {
        let line = format!("RANK.VIEWS {key}");
        let views = self.ok(&line);
        let names = items(&views).iter().map(|view| {
            let mark = if view["state"] == "frozen" { "*" } else { "" };
            format!("{}{mark}", notation(&view["name"]))
        });
        self.compare(&line, &names.collect::<Vec<_>>().join(" "), expected);
    }

    /// As [`Db::is`], and the command must change nothing.
    #[track_caller]
    pub fn idle(&mut self, line: impl AsRef<str>, expected: &str) {
        let got = notation(&self.run_unchanged(line.as_ref()));
        self.compare(line.as_ref(), &got, expected);
    }

    /// The command must change nothing, and fail with an `ERR` that mentions `cause`.
    #[track_caller]
    pub fn refuses(&mut self, line: impl AsRef<str>, cause: &str) {
        self.fails(line.as_ref(), "ERR ", cause);
    }

    /// As [`Db::refuses`], with `WRONGTYPE`.
    #[track_caller]
    pub fn wrong_type(&mut self, line: impl AsRef<str>, cause: &str) {
        self.fails(line.as_ref(), "WRONGTYPE ", cause);
    }

    #[track_caller]
    pub fn compare(&mut self, what: &str, got: &str, expected: &str) {
        if got != expected {
            self.fail(what, got, expected);
        }
    }

    #[track_caller]
    pub fn fail(&mut self, what: &str, got: &str, expected: &str) {
        let place = Location::caller();
        let failure = format!("{place}: {what:.200}\n  expected: {expected:.900}\n  got:      {got:.900}");
        self.failures.push(failure);
    }

    #[track_caller]
    fn fails(&mut self, line: &str, code: &str, cause: &str) {
        let reply = self.run_unchanged(line);
        let text = error_of(&reply).unwrap_or_default();
        if !text.starts_with(code) || !mentions(text, cause) {
            self.fail(line, &reply.to_string(), &format!("{code}with '{cause}'"));
        }
    }

    #[track_caller]
    fn run_unchanged(&mut self, line: &str) -> Value {
        let before = self.client.digest();
        let reply = self.client.run(line);
        if self.client.digest() != before {
            self.fail(line, "a change to the data", "no change");
        }
        reply
    }

    fn verify_boards(&mut self) {
        for key in items(&self.ok("KEYS *")) {
            let key = bytes_of(key);
            if self.client.call(&[b"TYPE", &key[..]]) == "rankboard" {
                let verdict = self.client.call(&[b"RANK.DEBUG", &b"CHECK"[..], &key]);
                self.compare(&format!("checking {}", key.escape_ascii()), &notation(&verdict), "OK");
            }
        }
        let panics = self.client.info_number("rank", "rank_panics");
        self.compare("rank_panics", &panics.to_string(), "0");
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.failures.join("\n"));
        } else {
            self.verify_boards();
            assert!(self.failures.is_empty(), "\n{}", self.failures.join("\n"));
        }
    }
}

/// Whether an error has one of the causes, which `|` separates.
fn mentions(text: &str, causes: &str) -> bool {
    causes.split('|').any(|cause| text.to_lowercase().contains(&cause.to_lowercase()))
}

#[track_caller]
pub fn items(reply: &Value) -> &[Value] {
    reply.as_array().unwrap_or_else(|| panic!("not an array: {reply}"))
}

/// `count` words or phrases, made from their numbers.
pub fn repeat(count: usize, word: impl Fn(usize) -> String) -> String {
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

/// Writes a reply as the table above says.
pub fn notation(reply: &Value) -> String {
    match reply {
        Value::Array(rows) if rows.iter().all(Value::is_array) => {
            rows.iter().map(|row| words(items(row))).collect::<Vec<_>>().join("; ")
        }
        Value::Array(row) => words(row),
        Value::Object(map) if map.contains_key("status") => {
            let usual = ["status", "rank", "previous", "score"];
            let others = map.iter().filter(|(name, _)| !usual.contains(&name.as_str()));
            let others: String = others.map(|(name, value)| format!(" {name}={}", word(value))).collect();
            words(&usual.map(|name| map[name].clone())) + &others
        }
        other => word(other),
    }
}

fn words(values: &[Value]) -> String {
    values.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn word(value: &Value) -> String {
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => text.clone(),
        Value::Array(values) => format!("[{}]", words(values)),
        other => other.to_string(),
    }
}
