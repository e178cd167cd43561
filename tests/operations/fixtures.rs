//! Files of every released format open and answer as they did; a newer format is refused.

use std::fs;
use std::path::{Path, PathBuf};

use testkit::{Server, Value, error_of, repo_root};

use crate::files;
use crate::payload::{Payload, append_checksum, parse_aof, records, write_aof};
use crate::scenario::{self, PRESENT};
use crate::support::*;

fn formats() -> Vec<PathBuf> {
    let mut folders = list(&repo_root().join("tests/fixtures"));
    folders.retain(|folder| folder.join("answers.jsonl").exists());
    assert!(!folders.is_empty());
    folders
}

fn list(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).expect("a folder");
    entries.map(|entry| entry.expect("a file").path()).collect()
}

fn read(path: PathBuf) -> Vec<u8> {
    fs::read(path).expect("a fixture")
}

/// Equal, except that a map may have gained names.
fn agrees(reply: &Value, expected: &Value) -> bool {
    match (reply, expected) {
        (Value::Object(reply), Value::Object(expected)) => {
            expected.iter().all(|(name, value)| reply.get(name).is_some_and(|got| agrees(got, value)))
        }
        (Value::Array(reply), Value::Array(expected)) => {
            reply.len() == expected.len() && reply.iter().zip(expected).all(|(a, b)| agrees(a, b))
        }
        _ => reply == expected,
    }
}

#[track_caller]
fn assert_answers_of(folder: &Path, server: &Server) {
    let mut client = server.client();
    let answers = fs::read_to_string(folder.join("answers.jsonl")).expect("the answers");
    for pair in answers.lines() {
        let (line, expected): (String, Value) = serde_json::from_str(pair).expect("a pair");
        let reply = scenario::ask(&mut client, &line);
        assert!(agrees(&reply, &expected), "{line}\n     got {reply}\nexpected {expected}");
    }
    assert_healthy(&mut client);
}

#[test]
fn the_rdb_opens() {
    for folder in formats() {
        let setup = from_rdb(read(folder.join("boards.rdb")));
        assert_answers_of(&folder, &start_at(setup, PRESENT));
    }
}

#[test]
fn the_aofs_open() {
    for folder in formats() {
        for name in ["live.aof", "rewritten.aof"] {
            let setup = from_aof(read(folder.join(name)));
            assert_answers_of(&folder, &start_at(setup, PRESENT));
        }
    }
}

#[test]
fn the_payloads_open() {
    for folder in formats() {
        let server = start_at(Server::builder(), PRESENT);
        for path in list(&folder.join("payloads")) {
            let key = path.file_stem().and_then(|stem| stem.to_str()).expect("a key");
            assert_eq!(restore(&mut server.client(), key, &read(path.clone())), "OK");
        }
        assert_answers_of(&folder, &server);
    }
}

#[track_caller]
fn assert_says_newer(log: &str) {
    assert!(log.contains("newer") && !log.contains("BUG REPORT"), "{log}");
}

#[test]
fn a_newer_payload_or_rdb_is_refused_with_a_clear_message() {
    let server = Server::builder().config("rdbcompression no").start();
    let mut client = server.client();
    client.ok("RANK.INCR b ann 1");
    let mut payload = Payload::parse(&dump(&mut client, "b"));
    let id = payload.module_id;
    assert_eq!(id & 1023, formats().len() as u64, "each format needs its fixtures");
    payload.module_id += 1;
    assert!(error_of(&restore(&mut client, "b", &payload.to_bytes())).is_some());
    assert_says_newer(&server.log());
    assert_eq!(client.ok("RANK.COUNT b"), 1);

    let mut rdb = files::rdb(&server);
    let at = rdb.windows(8).position(|bytes| bytes == id.to_be_bytes());
    rdb[at.expect("the module's id") + 7] += 1;
    rdb.truncate(rdb.len() - 8);
    let refused = from_rdb(append_checksum(rdb)).try_start();
    assert_says_newer(&refused.expect_err("a refusal"));
}

#[test]
fn a_newer_record_is_refused_with_a_clear_message() {
    let source = with_aof(false).start();
    source.client().ok("RANK.INCR b ann 1");
    let mut commands = parse_aof(&files::aof(&source, "incr"));
    records(&mut commands).for_each(|record| record[0] += 1);
    // A server that went on without the record would lose it at its next rewrite.
    let refused = from_aof(write_aof(&commands)).try_start();
    assert_says_newer(&refused.expect_err("a refusal"));
}
