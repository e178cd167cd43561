//! Members chosen to collide cost what any others do.

use testkit::Client;

use crate::support::*;

const NAME_BYTES: usize = 40;

type Family = (&'static str, fn(u32) -> Vec<u8>);

/// Each family gives distinct names of one length. The first is harmless.
const FAMILIES: [Family; 6] = [
    ("random", |n| {
        let mut rng = fastrand::Rng::with_seed(n.into());
        (0..NAME_BYTES).map(|_| rng.u8(..)).collect()
    }),
    ("equal under times-31 hashes", |n| by_bits(n, b"Aa", b"BB")),
    ("equal under times-33 hashes", |n| by_bits(n, b"Ez", b"FY")),
    ("equal in every low bit", |n| by_bits(n, b"\0\0", b"\0\x80")),
    ("equal but for the middle", |n| among(0xff, n, 18)),
    ("zeros, which defeat multiplying", |n| among(0, n, 8)),
];

fn by_bits(number: u32, zero: &[u8; 2], one: &[u8; 2]) -> Vec<u8> {
    let pick = |bit| if number >> bit & 1 == 0 { *zero } else { *one };
    (0..NAME_BYTES / 2).flat_map(pick).collect()
}

fn among(filler: u8, number: u32, at: usize) -> Vec<u8> {
    let mut name = vec![filler; NAME_BYTES];
    name[at..at + 4].copy_from_slice(&number.to_le_bytes());
    name
}

/// Uses each name as a member, a group and an ID. Gives the bytes and microseconds that it took.
fn cost(client: &mut Client, count: u32, name: fn(u32) -> Vec<u8>) -> (u64, u64) {
    client.ok_all(["FLUSHALL", "RANK.CREATE b GROUP g", "CONFIG RESETSTAT"]);
    client.pipeline((0..count).map(|n| {
        let name = name(n);
        let words: [&[u8]; 9] = [b"RANK.INCR", b"b", &name, b"1", b"IN", b"g", &name, b"ID", &name];
        words.map(<[u8]>::to_vec)
    }));
    assert_eq!(client.ok("RANK.COUNT b"), count);
    assert_healthy(client);
    let stats = client.info("commandstats", "cmdstat_rank.incr").expect("figures");
    let micros = stats.split(',').find_map(|pair| pair.strip_prefix("usec="));
    (client.ok("MEMORY USAGE b SAMPLES 0").as_u64().expect("bytes"), micros.expect("a time").parse().expect("a number"))
}

/// An extendible hash answers collisions by growing, so memory shows them without a stopwatch.
#[test]
fn colliding_names_take_no_more_memory() {
    let server = measured().start();
    let mut client = server.client();
    let costs = FAMILIES.map(|(family, name)| (family, cost(&mut client, 10_000, name).0));
    for (family, bytes) in costs {
        assert!(bytes < costs[0].1 * 5 / 4, "{family}: {costs:?}");
    }
}

#[test]
#[ignore = "long"]
fn soak_colliding_names_take_no_more_time() {
    let server = measured().start();
    let mut client = server.client();
    let costs = FAMILIES.map(|(family, name)| (family, cost(&mut client, 300_000, name).1));
    println!("microseconds for 300,000 names: {costs:?}");
    // Real collisions would cost a thousand times more.
    assert!(costs.iter().all(|(_, micros)| *micros < costs[0].1 * 10));
}
