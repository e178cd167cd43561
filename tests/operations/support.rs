//! Steps that several topics share.

use std::env;
use std::time::Duration;

use jiff::Timestamp;
use testkit::{Builder, Client, Port, Server, Value, bytes_of, wait_until};

use crate::scenario::{self, Transcript};

/// A Monday noon, far from every boundary but the hour's.
pub const NOON: &str = "2026-03-02T12:20:00Z";

pub const HOUR_MS: i64 = 3_600_000;
pub const DAY_MS: i64 = 24 * HOUR_MS;

pub fn set_clock(client: &mut Client, time: &str) {
    client.ok(scenario::clock(time));
}

/// Sets the module's clock this far from the true time.
pub fn shift_clock(client: &mut Client, ms: i64) {
    let now = Timestamp::now().as_millisecond();
    client.ok(format!("RANK.DEBUG CLOCK {}", now + ms));
}

/// How long a timed soak test runs.
pub fn soak_time() -> Duration {
    let seconds = env::var("SOAK_SECONDS").map_or(60, |text| text.parse().expect("SOAK_SECONDS"));
    Duration::from_secs(seconds)
}

/// A server whose AOF is written before each reply.
pub fn with_aof(preamble: bool) -> Builder {
    let preamble = if preamble { "yes" } else { "no" };
    Server::builder()
        .config("appendonly yes")
        .config("appendfsync always")
        .config(format!("aof-use-rdb-preamble {preamble}"))
}

/// A server that will start from this AOF.
pub fn from_aof(bytes: impl Into<Vec<u8>>) -> Builder {
    let manifest = "file given.aof seq 1 type i\n";
    with_aof(false).file("appendonlydir/given.aof", bytes).file("appendonlydir/appendonly.aof.manifest", manifest)
}

/// A server that will start from this RDB file.
pub fn from_rdb(bytes: impl Into<Vec<u8>>) -> Builder {
    Server::builder().file("dump.rdb", bytes)
}

/// Starts a server whose clock shows `time` before it does any work on what it loaded. Until
/// then it is the replica of a port that is reserved and silent.
pub fn start_at(setup: Builder, time: &str) -> Server {
    let silent = Port::reserve();
    let server = replica_of(setup, &silent).start();
    promote_at(&server, time);
    server
}

/// As [`start_at`], after killing a server.
pub fn restart_at(server: &mut Server, time: &str) {
    let silent = Port::reserve();
    server.reconfigure(|setup| replica_of(setup, &silent));
    server.restart();
    promote_at(server, time);
}

/// A replica does no work of its own on what it loads.
pub fn replica_of(setup: Builder, port: &Port) -> Builder {
    setup.config(format!("replicaof 127.0.0.1 {}", port.number()))
}

pub fn promote_at(server: &Server, time: &str) {
    let mut client = server.client();
    set_clock(&mut client, time);
    client.ok("REPLICAOF NO ONE");
}

/// A server that holds the scenario's boards, with its clock at their present.
pub fn with_scenario(setup: Builder) -> Server {
    let server = setup.start();
    let mut client = server.client();
    scenario::build(&mut client);
    set_clock(&mut client, scenario::PRESENT);
    server
}

/// Proves `copy` equal to `original`, both holding the scenario: in digest, in every read, and in
/// how they go on. That changes both.
#[track_caller]
pub fn assert_same_scenario(original: &Server, copy: &Server) {
    let (mut original, mut copy) = (original.client(), copy.client());
    assert_answers(&mut copy, &scenario::present(&mut original));
    assert_eq!(copy.digest(), original.digest());
    assert_answers(&mut copy, &scenario::future(&mut original));
    assert_healthy(&mut copy);
}

#[track_caller]
pub fn assert_answers(client: &mut Client, transcript: &Transcript) {
    for (line, expected) in transcript {
        assert_eq!(&scenario::ask(client, line), expected, "{line}");
    }
}

/// Every board is sound, and the module has caught no panic and refused no record.
#[track_caller]
pub fn assert_healthy(client: &mut Client) {
    assert_boards_sound(client);
    assert_eq!(counter(client, "panics"), 0);
    assert_eq!(counter(client, "refused_records"), 0);
}

#[track_caller]
pub fn assert_boards_sound(client: &mut Client) {
    let keys = scenario::keys(client);
    let types = client.ok_all(keys.iter().map(|key| format!("TYPE {key}")));
    let boards = keys.iter().zip(types).filter(|(_, kind)| kind == "rankboard");
    client.ok_all(boards.map(|(key, _)| format!("RANK.DEBUG CHECK {key}")));
}

/// Waits for a replica, which must then hold what its primary holds.
#[track_caller]
pub fn assert_in_step(primary: &Server, replica: &Server) {
    replica.wait_synced(primary);
    assert_eq!(replica.digest(), primary.digest());
    assert_healthy(&mut replica.client());
}

/// A figure of `INFO rank`.
#[track_caller]
pub fn counter(client: &mut Client, name: &str) -> u64 {
    client.info_number("rank", &format!("rank_{name}"))
}

/// `used_memory`, once the server has freed what it was going to.
pub fn used_memory(client: &mut Client) -> u64 {
    wait_until("lazy freeing", || client.info_number("memory", "lazyfree_pending_objects") == 0);
    client.info_number("memory", "used_memory")
}

/// A server for measuring memory: no histogram is allocated at a command's first use, and the
/// slow log keeps no arguments.
pub fn measured() -> Builder {
    Server::builder().config("latency-tracking no").config("slowlog-log-slower-than -1")
}

/// The name of the member with this number: 8 bytes.
pub fn member(number: u64) -> String {
    format!("m{number:07}")
}

/// Adds a scattered amount to each of these members of a one-field board.
pub fn fill(client: &mut Client, key: &str, numbers: impl IntoIterator<Item = u64>) {
    let pairs: Vec<_> =
        numbers.into_iter().map(|number| format!("{} {}", member(number), 1 + number * 7919 % 100_003)).collect();
    for batch in pairs.chunks(500) {
        let (count, pairs) = (batch.len(), batch.join(" "));
        client.ok(format!("RANK.MINCR {key} {count} {pairs}"));
    }
}

/// Runs lines in one transaction, so that no timer comes between them, and gives their replies.
#[track_caller]
pub fn atomically(client: &mut Client, lines: &[&str]) -> Vec<Value> {
    client.ok("MULTI");
    client.ok_all(lines);
    let replies: Vec<Value> = serde_json::from_value(client.ok("EXEC")).expect("replies");
    let failed = replies.iter().find_map(testkit::error_of);
    assert_eq!(failed, None, "{lines:?}");
    replies
}

pub fn dump(client: &mut Client, key: &str) -> Vec<u8> {
    bytes_of(&client.call(&["DUMP", key]))
}

pub fn restore(client: &mut Client, key: &str, payload: &[u8]) -> Value {
    client.call(&[b"RESTORE", key.as_bytes(), b"0", payload, b"REPLACE"])
}

/// The digest of one key's value.
pub fn digest_of(client: &mut Client, key: &str) -> Value {
    client.ok(format!("DEBUG DIGEST-VALUE {key}"))[0].clone()
}

/// Waits for the `BGSAVE` in progress, which must succeed.
#[track_caller]
pub fn finish_bgsave(client: &mut Client) {
    wait_until("BGSAVE", || client.info_number("persistence", "rdb_bgsave_in_progress") == 0);
    let status = client.info("persistence", "rdb_last_bgsave_status");
    assert_eq!(status.as_deref(), Some("ok"));
}
