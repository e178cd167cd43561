//! Members chosen to collide cost what any others do. `src/index/lookup/tests.rs` counts the slots
//! that they probe, and this times whole commands.

#[path = "../fixtures/colliding.rs"]
mod colliding;

use colliding::FAMILIES;
use testkit::Client;

use crate::support::*;

/// Uses each name as a member, a group and an ID. Gives the microseconds that it took.
fn cost(client: &mut Client, count: u32, name: fn(u32) -> Vec<u8>) -> u64 {
    client.ok_all(["FLUSHALL", "RANK.CREATE b GROUP g", "CONFIG RESETSTAT"]);
    client.pipeline((0..count).map(|n| {
        let name = name(n);
        let words: [&[u8]; 9] = [b"RANK.INCR", b"b", &name, b"1", b"IN", b"g", &name, b"ID", &name];
        words.map(<[u8]>::to_vec)
    }));
    assert_eq!(client.ok("RANK.COUNT b"), count);
    assert_healthy(client);
    let stats = client.info("commandstats", "cmdstat_rank.incr").expect("figures");
    stats.split(',').find_map(|pair| pair.strip_prefix("usec=")).expect("a time").parse().expect("a number")
}

#[test]
#[ignore = "long"]
fn soak_colliding_names_take_no_more_time() {
    let server = measured().start();
    let mut client = server.client();
    let costs = FAMILIES.map(|(family, name)| (family, cost(&mut client, 300_000, name)));
    println!("microseconds for 300,000 names: {costs:?}");
    // Real collisions would cost a thousand times more.
    assert!(costs.iter().all(|(_, micros)| *micros < costs[0].1 * 10));
}
