//! Deployments to test against, and ways to disturb them.

mod cluster;
mod load;
mod proxy;
mod sentinel;

pub use cluster::{Cluster, Migration};
pub use load::Load;
pub use proxy::Proxy;
pub use sentinel::Sentinel;

use rankctl::{Board, Client, Definition, Row, Shards, Write};
use std::process::Command;
use testkit::Server;

pub const SIXTEEN: Shards = Shards::Count(16);
/// 2031-03-05T12:00:00Z, in milliseconds.
pub const NOON: u64 = 1_930_478_400_000;
pub const HOUR: u64 = 3_600_000;

/// Connects, and creates the board `lb` from the words of a `RANK.CREATE`.
pub fn create(url: &str, shards: Shards, words: &str) -> Board {
    let definition = Definition::new().words(words.split_whitespace());
    let client = Client::connect(url).unwrap();
    client.create("lb", shards, &definition).unwrap()
}

#[track_caller]
pub fn write_all(board: &Board, writes: &[Write]) {
    for result in board.write_all(writes) {
        result.unwrap();
    }
}

/// Adds 1 to each of the members `m0`, `m1` and so on.
pub fn add_members(board: &Board, count: usize) {
    let writes: Vec<_> = (0..count).map(|n| Write::incr(format!("m{n}"), [1])).collect();
    write_all(board, &writes);
}

/// Rows as `rank member score`.
pub fn lines(rows: &[Row]) -> Vec<String> {
    let line = |row: &Row| format!("{} {} {}", row.rank, row.member.escape_ascii(), row.score.join(" "));
    rows.iter().map(line).collect()
}

pub fn signal(pid: u32, name: &str) {
    let kill = format!("kill -{name} {pid}");
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// How often a server has run a command.
pub fn calls(server: &Server, command: &str) -> u64 {
    let stats = server.client().info("commandstats", &format!("cmdstat_{command}"));
    stats.map_or(0, |stats| stats.split(['=', ',']).nth(1).unwrap().parse().unwrap())
}

/// Waits until every shard has changed over to new weights or totals.
pub fn await_rebuild(board: &Board) {
    for key in board.keys() {
        let shard = board.client().open(key, Shards::None).unwrap();
        testkit::wait_until("the rebuild", || !shard.info().unwrap().rebuilding);
    }
}
