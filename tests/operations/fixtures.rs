//! Files of every released format open and answer as they did; a newer format is refused.

use std::fs;
use std::path::{Path, PathBuf};

use testkit::{Client, MockPrimary, Server, Value, error_of, json, repo_root, wait_until};

use crate::files;
use crate::payload::{Payload, append_checksum, parse_aof, records, write_aof};
use crate::scenario::{self, PRESENT};
use crate::support::*;

fn formats() -> Vec<PathBuf> {
    let mut folders = list(&repo_root().join("tests/fixtures"));
    folders.retain(|folder| folder.join("boards.rdb").exists());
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

fn answers(folder: &Path) -> scenario::Transcript {
    let lines = fs::read_to_string(folder.join("answers.jsonl")).expect("the answers");
    lines.lines().map(|pair| serde_json::from_str(pair).expect("a pair")).collect()
}

#[track_caller]
fn assert_agreement(client: &mut Client, answers: &[(String, Value)]) {
    for (line, expected) in answers {
        let reply = scenario::ask(client, line);
        assert!(agrees(&reply, expected), "{line}\n     got {reply}\nexpected {expected}");
    }
    assert_healthy(client);
}

#[track_caller]
fn assert_answers_of(folder: &Path, server: &Server) {
    assert_agreement(&mut server.client(), &answers(folder));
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

#[test]
fn a_replica_follows_a_primary_of_the_first_release_and_takes_over() {
    let folder = repo_root().join("tests/fixtures/stream-1");
    let (rdb, stream, answers) = (read(folder.join("sync.rdb")), read(folder.join("stream.resp")), answers(&folder));
    assert_eq!(records(&mut parse_aof(&stream)).map(|record| record[0]).max(), Some(1), "the records' format");
    let first_write = answers.iter().position(|pair| pair.0.starts_with("RANK.INCR")).expect("a write");
    for load in ["disabled", "swapdb"] {
        let replica = Server::builder().config(format!("repl-diskless-load {load}")).start();
        let (mut primary, mut client) = (MockPrimary::full_sync(&replica, rdb.len()), replica.client());
        primary.send(&rdb);
        wait_until("the full sync", || client.info("replication", "master_link_status").as_deref() == Some("up"));
        assert_eq!(client.ok("RANK.COUNT riders"), 6);
        primary.send(&stream);
        wait_until("the stream", || client.info_number("replication", "slave_repl_offset") == stream.len() as u64);
        assert_agreement(&mut client, &answers[..first_write]);
        promote_at(&replica, PRESENT);
        assert_agreement(&mut client, &answers);
    }
}

#[test]
fn positions_that_were_given_out_keep_their_places() {
    for folder in formats() {
        let server = start_at(from_rdb(read(folder.join("boards.rdb"))), PRESENT);
        let (mut client, mut used) = (server.client(), 0);
        for (line, rows) in answers(&folder).iter().filter(|pair| pair.0.ends_with("WITHPOSITION")) {
            let words: Vec<_> = line.split(' ').collect();
            let ["RANK.TOP", key, _, "OFFSET", offset, "VIEW", view, ref extras @ ..] = words[..] else {
                panic!("{line}")
            };
            let (rows, offset) = (rows.as_array().expect("rows"), offset.parse::<usize>().expect("an offset"));
            for (at, row) in rows.iter().enumerate() {
                let position = row[2 + extras.len()].as_str().expect("a position");
                for (side, expected) in [("BEFORE", &rows[..at]), ("AFTER", &rows[at + 1..])] {
                    let (count, extras) = (expected.len(), extras.join(" "));
                    let read = format!("RANK.TOP {key} {count} {side} {position} VIEW {view} {extras}");
                    assert_eq!(client.ok(&read), json!(expected), "{read}");
                }
                assert_eq!(client.ok(format!("RANK.PLACE {key} POSITION {position} VIEW {view}")), offset + at + 1);
                used += 1;
            }
        }
        assert!(used > 200, "{used} positions");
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
