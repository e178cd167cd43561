//! A consumer that resumes from `RANK.SOURCE` ends with the board of one clean pass, whatever fails on the way.

use std::io::Write;
use std::net::TcpStream;
use std::{fs, thread};

use fastrand::Rng;
use testkit::{Builder, Client, Server, Value, split_words, wait_until};

use crate::support::*;

const LOG: usize = 6_000;
const CREATE: &str = "RANK.CREATE board FIELD points FIELD orders GROUP city";

/// Applying any of these twice, or out of order, shows in the board.
fn event(offset: usize) -> String {
    let mut rng = Rng::with_seed(offset as u64);
    let (member, at) = (member(rng.u64(..400)), 1_700_000_000_000 + offset);
    match rng.u8(..50) {
        0 => format!("REM {member}"),
        1 => format!("SET {member} {offset} 0 AT {at}"),
        2 => format!("INCR {member} garbled"),
        _ => format!("INCR {member} {} 1 AT {at} IN city c{} META {offset}", rng.u32(1..1000), rng.u8(..5)),
    }
}

fn batch(from: usize, size: usize) -> Vec<Vec<u8>> {
    let to = LOG.min(from + size);
    let events: String = (from..to).map(event).map(|event| format!(" {} {event}", event.split(' ').count())).collect();
    split_words(&format!("RANK.FEED board SOURCE log {from} {to} {}{events}", to - from))
}

fn number(position: &Value) -> usize {
    position.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| panic!("no position: {position}"))
}

fn position(server: &Server) -> usize {
    number(&server.client().ok("RANK.SOURCE board log"))
}

/// Goes on from where it believes the board to be, until `end` or until the server is gone.
fn consume(client: &mut Client, mut next: usize, end: usize, size: usize) {
    while next < end {
        let Ok(reply) = client.try_call(&batch(next, size)) else { return };
        next = number(&reply["position"]);
    }
}

fn start(setup: Builder) -> Server {
    let server = setup.start();
    server.client().ok(CREATE);
    server
}

fn resume(server: &Server, end: usize) {
    consume(&mut server.client(), position(server), end, 37);
}

fn rows(server: &Server) -> Value {
    server.client().ok("RANK.TOP board 1000 WITHTIME WITHMETA WITHGROUPS")
}

/// Finishes the log, and compares the board with one that got each event as a command of its own.
fn assert_ends_as_a_clean_pass(server: &Server) {
    resume(server, LOG);
    let clean = start(Server::builder());
    clean.client().run_all((0..LOG).map(|offset| format!("RANK.{}", event(offset).replacen(' ', " board ", 1))));
    assert!(rows(&clean).as_array().unwrap().len() > 300);
    assert_eq!((position(server), rows(server)), (LOG, rows(&clean)));
    assert_healthy(&mut server.client());
}

#[test]
fn through_kills_of_the_consumer() {
    let (server, mut rng) = (start(Server::builder()), Rng::with_seed(1));
    while position(&server) < LOG / 2 {
        let words = batch(position(&server), rng.usize(1..200));
        let mut bytes = format!("*{}\r\n", words.len()).into_bytes();
        words.iter().for_each(|word| bytes.extend([format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat()));
        // It dies in the middle of a request, or before the reply; and its successor does not wait for either.
        let sent = if rng.bool() { bytes.len() } else { rng.usize(..bytes.len()) };
        TcpStream::connect(("127.0.0.1", server.port())).unwrap().write_all(&bytes[..sent]).unwrap();
    }
    assert_ends_as_a_clean_pass(&server);
}

#[test]
fn through_kills_of_the_server() {
    let mut server = start(Server::builder().config("appendonly yes").config("appendfsync no"));
    for round in 1..=4 {
        let (mut client, from) = (server.client(), position(&server));
        thread::scope(|scope| {
            scope.spawn(|| consume(&mut client, from, round * 1_400, 3));
            wait_until("some progress", || position(&server) > from + 100 || position(&server) >= round * 1_400);
            server.kill();
        });
        server.restart();
    }
    assert_ends_as_a_clean_pass(&server);
}

#[test]
fn through_a_truncated_aof() {
    let (mut server, mut rng) = (start(with_aof(false)), Rng::with_seed(2));
    for end in [1_000, 2_500, 4_000, LOG] {
        resume(&server, end);
        server.kill();
        let aof = fs::File::options().write(true).open(server.dir().join("appendonlydir/appendonly.aof.1.incr.aof"));
        let aof = aof.expect("the AOF");
        aof.set_len(aof.metadata().unwrap().len() - rng.u64(3_000..20_000)).unwrap();
        server.restart();
        assert!((1..end).contains(&position(&server)), "no write was lost");
    }
    assert_ends_as_a_clean_pass(&server);
}

#[test]
fn through_a_failover_that_loses_the_last_writes() {
    let mut primary = start(Server::builder());
    let replica = primary.replica();
    resume(&primary, 2_000);
    assert_in_step(&primary, &replica);
    replica.client().ok("REPLICAOF NO ONE");
    resume(&primary, 3_000);
    let believed = position(&primary);
    primary.kill();
    assert!(position(&replica) < believed);
    // The consumer has not noticed, and learns of the loss from its next reply.
    consume(&mut replica.client(), believed, LOG, 50);
    assert_ends_as_a_clean_pass(&replica);
}

#[test]
fn through_a_restore_from_an_old_rdb() {
    let mut server = start(Server::builder());
    resume(&server, 1_500);
    let saved = position(&server);
    server.client().ok("SAVE");
    resume(&server, 5_000);
    server.restart();
    assert_eq!(position(&server), saved);
    assert_ends_as_a_clean_pass(&server);
}

#[test]
fn through_two_consumers_racing() {
    let server = start(Server::builder());
    let mut clients = [server.client(), server.client()];
    while position(&server) < LOG / 3 {
        let from = position(&server);
        clients.iter_mut().zip([23, 61]).for_each(|(client, size)| client.send(&batch(from, size)).unwrap());
        let mut statuses = clients.each_mut().map(|client| client.receive().unwrap().to_json()["status"].to_string());
        statuses.sort();
        assert_eq!(statuses, ["\"applied\"", "\"mismatch\""]);
    }
    thread::scope(|scope| {
        for (client, size) in clients.iter_mut().zip([7, 11]) {
            scope.spawn(move || consume(client, 0, LOG, size));
        }
    });
    assert_ends_as_a_clean_pass(&server);
}
