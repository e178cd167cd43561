//! The figures of docs/scaling.md: `cargo bench -p rankctl --bench scaling -- [migrate|reshard|write|read]`.

#[allow(dead_code)]
#[path = "../tests/client/rig/cluster.rs"]
mod cluster;

use cluster::{Cluster, Migration};
use rankctl::{Board, Call, Client, Definition, Query, Shards, Write, redis};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};
use testkit::Server;

const BATCH: usize = 1_000;
/// How `write_all` kept from making a lost shard afresh before there was `NOMKBOARD`.
const GUARD: &str = "#!lua
if redis.call('EXISTS', KEYS[1]) == 0 then return false end
local replies, at = {}, 1
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  replies[#replies + 1] = redis.pcall(unpack(ARGV, at + 1, last))
  at = last + 1
end
return replies";

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let parts: [(&str, fn()); 4] = [("migrate", migrate), ("reshard", reshard), ("write", write), ("read", read)];
    for (name, part) in parts {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            part();
        }
    }
}

fn member(number: usize) -> String {
    format!("{number:08}")
}

/// A board of 8-byte members with heavy-tailed whole scores.
fn filled(url: &str, shards: u32, members: usize) -> Board {
    let client = Client::connect(&format!("{url}?timeout=600")).unwrap();
    let board = client.create("lb", Shards::Count(shards), &Definition::new()).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    for first in (0..members).step_by(5 * BATCH) {
        let mut rows = vec![Vec::new(); shards as usize];
        for member in (first..members.min(first + 5 * BATCH)).map(member) {
            rows[board.shard_of(&member)].push((member, 1_000_000 / random.u32(1..100_000)));
        }
        let batches = board.keys().iter().zip(rows).filter(|(_, rows)| !rows.is_empty());
        let calls =
            batches.map(|(key, rows)| Call::new(key, redis::cmd("RANK.MINCR").arg(key).arg(rows.len()).arg(rows)));
        for reply in client.pipeline(&calls.collect::<Vec<_>>()) {
            reply.unwrap();
        }
    }
    board
}

/// Seconds of processor time that the servers have used.
fn cpu(servers: &[Server]) -> f64 {
    let seconds = |server: &Server, field| server.client().info("cpu", field).unwrap().parse::<f64>().unwrap();
    servers.iter().map(|server| seconds(server, "used_cpu_user") + seconds(server, "used_cpu_sys")).sum()
}

fn median<T: Ord + Copy>(mut values: Vec<T>) -> T {
    values.sort();
    values[values.len() / 2]
}

/// The longest that a `PING` to either node waited while `work` ran.
fn longest_stall(nodes: &[Server], work: impl FnOnce()) -> Duration {
    let done = AtomicBool::new(false);
    let probe = |node: &Server| {
        let (mut client, mut longest) = (node.client(), Duration::ZERO);
        while !done.load(Ordering::SeqCst) {
            let sent = Instant::now();
            client.ok("PING");
            longest = longest.max(sent.elapsed());
            thread::sleep(Duration::from_millis(1));
        }
        longest
    };
    thread::scope(|scope| {
        let probes: Vec<_> = nodes.iter().map(|node| scope.spawn(|| probe(node))).collect();
        work();
        done.store(true, Ordering::SeqCst);
        probes.into_iter().map(|probe| probe.join().unwrap()).max().unwrap()
    })
}

fn migrate() {
    println!("Moving one shard: the longest stall of any node, median of 3 (processor time of all)");
    for members in [100_000, 1_000_000, 4_000_000] {
        // No node may be taken for dead while it stalls.
        let cluster = Cluster::of(vec![Server::builder().config("cluster-node-timeout 120000"); 3]);
        filled(&cluster.url(), 1, members);
        let mut from = (0..3).find(|&node| !cluster.keys_on(node).is_empty()).unwrap();
        let dump = testkit::bytes_of(
            &cluster.nodes[from].client().ok("EVAL \"return tostring(#redis.call('DUMP', KEYS[1]))\" 1 lb:0"),
        );
        print!("  {members} members, payload {} bytes", dump.escape_ascii());
        let atomic = cluster.migrates_atomically().then_some(Migration::Atomic);
        for how in std::iter::once(Migration::Classic).chain(atomic) {
            let once = |_| {
                let route = (from, (from + 1) % 3);
                from = route.1;
                longest_stall(&cluster.nodes, || cluster.migrate(how, "lb:0", route, || ()))
            };
            let before = cpu(&cluster.nodes);
            let stall = median((0..3).map(once).collect()).as_millis();
            let used = (cpu(&cluster.nodes) - before) / 3.0 * 1e3;
            print!(", {how:?} {stall} ms ({used:.0} ms)");
        }
        println!();
    }
}

fn reshard() {
    println!("One key into 16 shards, on one server");
    for members in [1_000_000, 10_000_000] {
        let server = Server::start();
        filled(&server.url(), 1, members);
        let memory = |field| server.client().info_number("memory", field) / 1_000_000;
        let (before, started, mut tool_kb) = (memory("used_memory"), Instant::now(), 0);
        let stall = longest_stall(std::slice::from_ref(&server), || {
            let args = ["reshard", "lb", "new", "--shards", "1", "--into", "16", "--url", &server.url()];
            let mut job = std::process::Command::new(env!("CARGO_BIN_EXE_rankctl")).args(args).spawn().unwrap();
            while job.try_wait().unwrap().is_none() {
                let status = std::fs::read_to_string(format!("/proc/{}/status", job.id())).unwrap();
                let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
                tool_kb = peak.map_or(tool_kb, |peak| peak.parse().unwrap());
                thread::sleep(Duration::from_millis(20));
            }
            assert!(job.wait().unwrap().success());
        });
        let slow = server.client().ok("SLOWLOG GET 128");
        let restores = slow.as_array().unwrap().iter().filter(|entry| entry[3][0] == "RESTORE");
        let restore = restores.filter_map(|entry| entry[2].as_u64()).max().unwrap_or(0) / 1000;
        println!(
            "  {members} members: {:.0?}, longest stall {stall:.2?}, longest RESTORE {restore} ms, tool {} MB; \
             server {before} MB before, {} MB at most, {} MB after, and {} MB left in Lua",
            started.elapsed(),
            tool_kb / 1000,
            memory("used_memory_peak"),
            memory("used_memory"),
            memory("used_memory_vm_eval"),
        );
    }
}

fn write() {
    const MEMBERS: usize = 8_000_000;
    const WRITES: usize = 300_000;
    let primary = Server::start();
    let used = || primary.client().info_number("memory", "used_memory") as f64;
    let empty = used();
    let board = filled(&primary.url(), 8, MEMBERS);
    println!("One node, 8 shards, {MEMBERS} members: {:.1} bytes a member", (used() - empty) / MEMBERS as f64);
    let _replica = primary.replica();

    let mut random = fastrand::Rng::with_seed(2);
    let mut measure = |what: &str, writes: usize, batch: usize, send: &dyn Fn(Vec<String>)| {
        let sent = || primary.client().info_number("replication", "master_repl_offset") as f64;
        let servers = std::slice::from_ref(&primary);
        let before = (cpu(servers), used(), sent());
        for _ in 0..writes / batch {
            send((0..batch).map(|_| member(random.usize(..MEMBERS))).collect());
        }
        let each = |amount: f64| amount / writes as f64;
        let micros = each(cpu(servers) - before.0) * 1e6;
        println!(
            "  {what}: {micros:.1} µs of the primary, {:.0} bytes kept, {:.0} bytes replicated",
            each(used() - before.1),
            each(sent() - before.2),
        );
        micros
    };
    let by_library = |members: Vec<String>| {
        let writes: Vec<_> = members.iter().map(|member| Write::incr(member, [1])).collect();
        board.write_all(&writes).into_iter().for_each(|result| _ = result.unwrap());
    };
    let by_script = |members: Vec<String>| {
        let mut shares = vec![Vec::new(); board.keys().len()];
        members.iter().for_each(|member| shares[board.shard_of(member)].push(member));
        let mut calls = Vec::new();
        for (key, share) in board.keys().iter().zip(shares) {
            let event = |member| (6, "RANK.INCR", key, member, 1, "ID", fastrand::u128(..).to_be_bytes().to_vec());
            calls.extend(
                share.chunks(64).map(|part| Call::script(GUARD, &[key], Vec::from_iter(part.iter().map(event)))),
            );
        }
        board.client().pipeline(&calls).into_iter().for_each(|result| _ = result.unwrap());
    };
    let by_feed = |members: Vec<String>| {
        let writes: Vec<_> = members.iter().map(|member| Write::incr(member, [1])).collect();
        board.feed(&writes).into_iter().for_each(|result| _ = result.unwrap());
    };
    let feeder = std::cell::RefCell::new(board.feeder::<u64>("log").unwrap());
    let by_feeder = |members: Vec<String>| {
        let from = feeder.borrow().position();
        let events: Vec<_> = (from + 1..).zip(members.iter().map(|member| Write::incr(member, [1]))).collect();
        assert_eq!(feeder.borrow_mut().send(from, from + events.len() as u64, &events), Ok(Default::default()));
    };
    let bare = |members: Vec<String>, with_id: bool| {
        let call = |member: &String| {
            let (key, id) = (&board.keys()[board.shard_of(member)], fastrand::u128(..).to_be_bytes());
            let mut command = redis::cmd("RANK.INCR");
            Call::new(key, command.arg(key).arg(member).arg(1).arg(with_id.then_some(("ID", &id[..]))))
        };
        let calls: Vec<_> = members.iter().map(call).collect();
        board.client().pipeline(&calls).into_iter().for_each(|result| _ = result.unwrap());
    };
    measure("warming up", WRITES, BATCH, &|members| bare(members, false));
    measure("RANK.INCR, batches of 1000", WRITES, BATCH, &|members| bare(members, false));
    measure("the same with an ID", WRITES, BATCH, &|members| bare(members, true));
    let script = measure("the same through a script", WRITES, BATCH, &by_script);
    let library = measure("write_all, batches of 1000", WRITES, BATCH, &by_library);
    println!("  write_all costs {:.0}% of the script", 100.0 * library / script);
    measure("feed, batches of 1000", WRITES, BATCH, &by_feed);
    measure("a feeder, batches of 1000", WRITES, BATCH, &by_feeder);
    measure("write, one at a time", WRITES / 10, 1, &by_library);
}

fn read() {
    const MEMBERS: usize = 4_000_000;
    const READS: usize = 100;
    for shards in [16, 256] {
        println!("Three nodes, {shards} shards, {MEMBERS} members: median time, and processor time of all nodes");
        let cluster = Cluster::start();
        let (board, query) = (filled(&cluster.url(), shards, MEMBERS), Query::new());
        let mut random = fastrand::Rng::with_seed(3);
        let mut measure = |what: &str, read: &dyn Fn(usize)| {
            let before = cpu(&cluster.nodes);
            let once = |_| {
                let started = Instant::now();
                read(random.usize(..MEMBERS));
                started.elapsed()
            };
            let time = median((0..READS).map(once).collect());
            let used = (cpu(&cluster.nodes) - before) / READS as f64;
            println!("  {what}: {time:.2?}, {:.2} ms", used * 1e3);
        };
        measure("top 10", &|_| _ = board.top(10, &query).unwrap());
        measure("rank", &|pick| _ = board.get(member(pick), &query).unwrap());
        measure("5 each side", &|pick| _ = board.near(member(pick), 5, 5, &query).unwrap());
        measure("20 rows at any depth", &|pick| _ = board.page(pick as u64, 20, &query).unwrap());
    }
}
