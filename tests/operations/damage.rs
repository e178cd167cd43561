//! Damaged payloads, records and files are refused, or give a sound board.

use std::time::Instant;

use fastrand::Rng;
use testkit::{Builder, Client, Server, error_of};

use crate::files;
use crate::payload::{self, Item, Payload, parse_aof, records, write_aof};
use crate::scenario::{self, PRESENT};
use crate::support::*;

/// An allocation sized by a damaged length kills a server that has 2 GB of address space.
fn capped(setup: Builder) -> Builder {
    setup.wrapper(["sh", "-c", "ulimit -v 2000000; exec \"$@\"", "sh"])
}

fn damage_bytes(bytes: &mut Vec<u8>, rng: &mut Rng) {
    if bytes.is_empty() {
        return bytes.push(rng.u8(..));
    }
    let at = rng.usize(..bytes.len());
    let end = bytes.len().min(at + rng.usize(1..=16));
    match rng.u8(..9) {
        0 | 1 => bytes[at] ^= 1 << rng.u8(..8),
        2 => bytes[at] = rng.u8(..),
        3 => bytes[at] = bytes[at].wrapping_add([1, 255][rng.usize(..2)]),
        4 => bytes[at..end].fill([0, 0x7f, 0xff][rng.usize(..3)]),
        5 => bytes.truncate(at),
        6 => drop(bytes.drain(at..end)),
        7 => {
            let to = rng.usize(..=bytes.len() - (end - at));
            bytes.copy_within(at..end, to);
        }
        // A huge length, as a fixed or a variable-width integer.
        _ => drop(bytes.splice(at..=at, [0xfd, 0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0, 0])),
    }
}

fn damaged(sound: &[Payload], rng: &mut Rng) -> Vec<u8> {
    let mut payload = sound[rng.usize(..sound.len())].clone();
    let items = &mut payload.items;
    let (at, other) = (rng.usize(..items.len()), rng.usize(..items.len()));
    match (rng.u8(..20), &mut items[at]) {
        (0, _) => drop(items.remove(at)),
        (1, _) => items.insert(at, items[other].clone()),
        (2, _) => items.swap(at, other),
        (3, _) => {
            let donor = &sound[rng.usize(..sound.len())].items;
            items[at] = donor[at.min(donor.len() - 1)].clone();
        }
        (4, _) => {
            let mut body = payload.body();
            body.truncate(rng.usize(10..body.len()));
            return payload.seal(body);
        }
        (_, Item::Number(number)) => *number = rng.u64(..) >> rng.u8(..64),
        (_, Item::Bytes(bytes)) => (0..rng.u8(1..=2)).for_each(|_| damage_bytes(bytes, rng)),
    }
    payload.to_bytes()
}

/// A board that was let in must be sound, stay so in use, and load again.
fn exercise(client: &mut Client, key: &str, context: &str) {
    let check = format!("RANK.DEBUG CHECK {key}");
    assert_eq!(client.run(&check), "OK", "{context}");
    // Any of these may be an error on a board whose schema has changed.
    client.run_all([
        format!("RANK.INFO {key}"),
        format!("RANK.VIEWS {key}"),
        format!("RANK.TOP {key} WITHMETA WITHTIME WITHTTL WITHGROUPS WITHPERCENT JSON"),
        format!("RANK.HISTORY {key} ann"),
        format!("RANK.INCR {key} ann 1 ID again"),
        format!("RANK.REM {key} bob"),
        format!("RANK.UNHIDE {key} eve"),
        format!("RANK.SNAPSHOT {key} extra TOP 2"),
        format!("RANK.INCR {key} bob 1 VIEW extra AMEND"),
        format!("RANK.HIDE {key} bob ALLVIEWS"),
        format!("RANK.RENAME {key} ann cat SUM"),
        format!("RANK.PURGE {key} cat"),
        scenario::clock(PRESENT),
    ]);
    assert_eq!(client.run(&check), "OK", "{context}, after use");
    let again = dump(client, key);
    assert_eq!(restore(client, key, &again), "OK", "{context}, saved again");
    assert_eq!(counter(client, "panics"), 0, "{context}");
}

/// Restores damaged payloads while `go_on` allows, and gives how many were tried and accepted.
fn restore_damaged(seed: u64, go_on: impl Fn(u64) -> bool) -> (u64, u64) {
    let server = with_scenario(capped(Server::builder()).config("rdbcompression no"));
    let mut client = server.client();
    client.ok_all(["RANK.TRIM large 150", "RANK.DROP large first", "RANK.DROP large second"]);
    client.ok_all(["RANK.SNAPSHOT large near", "RANK.INCR large m1 1"]);
    let keys = scenario::keys(&mut client);
    let sound = keys.iter().map(|key| Payload::parse(&dump(&mut client, key)));
    let sound: Vec<_> = sound.collect();
    client.ok("FLUSHALL");
    assert_eq!(restore(&mut client, "k", &sound[0].to_bytes()), "OK");

    let mut rng = Rng::with_seed(seed);
    let (mut tried, mut accepted) = (0, 0);
    while go_on(tried) {
        let payload = damaged(&sound, &mut rng);
        let context = || format!("payload {tried}: \"{}\"", payload.escape_ascii());
        if let Some(refusal) = error_of(&restore(&mut client, "k", &payload)) {
            assert!(refusal.contains("Bad data format"), "{refusal}");
        } else {
            accepted += 1;
            exercise(&mut client, "k", &context());
        }
        tried += 1;
    }
    assert_eq!(counter(&mut client, "panics"), 0);
    assert!(client.info_number("memory", "used_memory_peak") < 64 << 20);
    assert!(0 < accepted && accepted < tried);
    (tried, accepted)
}

#[test]
fn ten_thousand_damaged_payloads_with_a_correct_checksum() {
    restore_damaged(1, |tried| tried < 10_000);
}

#[test]
#[ignore = "long"]
fn soak_damaged_payloads() {
    let end = Instant::now() + soak_time();
    let (tried, accepted) = restore_damaged(2, |tried| tried < 1000 || Instant::now() < end);
    println!("damaged payloads: {tried} tried, {accepted} accepted and sound");
}

#[test]
fn damaged_records_in_an_aof_leave_sound_boards() {
    let source = with_scenario(with_aof(false));
    source.client().ok("DEL large");
    let live = files::aof(&source, "incr");
    files::rewrite_aof(&mut source.client());
    let mut rng = Rng::with_seed(3);
    for sound in [live, files::aof(&source, "base")] {
        let mut sound = parse_aof(&sound);
        sound.retain(|command| command[0].eq_ignore_ascii_case(b"RANK.APPLY") && command[1] != b"large");
        // Many copies of each board, under names of their own, damaged in different places.
        let mut commands = Vec::new();
        for copy in 0..100 {
            let mut own = sound.clone();
            own.iter_mut().for_each(|command| command[1].extend(format!(":{copy}").bytes()));
            for record in records(&mut own) {
                if rng.u8(..8) == 0 {
                    let version = record[0];
                    damage_bytes(record, &mut rng);
                    // A higher version would stop the server, as it should.
                    record.iter_mut().take(1).for_each(|first| *first = version.min(*first));
                }
            }
            commands.extend(own);
        }
        let server = start_at(capped(from_aof(write_aof(&commands))), PRESENT);
        let mut client = server.client();
        client.ok("CONFIG SET appendonly no");
        assert!(counter(&mut client, "refused_records") > 0);
        assert_eq!(counter(&mut client, "panics"), 0);
        for key in scenario::keys(&mut client) {
            exercise(&mut client, &key, &key);
            client.ok(format!("DEL {key}"));
        }
    }
}

#[test]
fn a_truncated_rdb_stops_the_server_without_a_crash() {
    let rdb = files::rdb(&with_scenario(Server::builder()));
    // The checker in Redis 7.0 and Valkey 9.1 never returns from a file that ends just before one of a
    // module value's opcodes, with or without the module.
    let is_safe = |&length: &usize| !matches!(rdb[length], payload::END | payload::STRING);
    for length in (1..20).map(|step| (rdb.len() * step / 20..).find(is_safe).expect("a cut")) {
        let log = from_rdb(&rdb[..length]).try_start().expect_err("a refusal");
        assert!(!log.contains("BUG REPORT") && !log.contains("panic"), "{log}");
    }
}

#[test]
fn a_truncated_aof_gives_sound_boards() {
    let source = with_scenario(with_aof(false));
    let live = files::aof(&source, "incr");
    files::rewrite_aof(&mut source.client());
    let mut rng = Rng::with_seed(4);
    for aof in [live, files::aof(&source, "base")] {
        let commands = parse_aof(&aof);
        for _ in 0..8 {
            let cut = write_aof(&commands[..rng.usize(2..commands.len())]);
            let server = start_at(from_aof(&cut[..cut.len() - 3]), PRESENT);
            assert_healthy(&mut server.client());
            server.client().ok("DEBUG RELOAD");
        }
    }
}

#[test]
fn a_client_cannot_send_a_record() {
    let server = with_aof(false).start();
    let mut client = server.client();
    client.ok("RANK.INCR b ann 1");
    let mut commands = parse_aof(&files::aof(&server, "incr"));
    let record = records(&mut commands).next().expect("a record").as_slice();
    client.ok("DEL b");

    let direct: [&[u8]; 3] = [b"RANK.APPLY", b"b", record];
    let script = b"return redis.call('RANK.APPLY', KEYS[1], ARGV[1])";
    assert!(error_of(&client.call(&direct)).is_some());
    assert!(error_of(&client.call(&[b"EVAL", &script[..], b"1", b"b", record])).is_some());
    client.ok("MULTI");
    client.call(&direct);
    client.run("EXEC");
    assert_eq!(client.ok("DBSIZE"), 0);

    let writable = server.replica_with(Server::builder().config("replica-read-only no"));
    assert!(error_of(&writable.client().call(&direct)).is_some());
}
