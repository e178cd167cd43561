//! What boards cost in memory, and that the server is told the truth about it.

use std::time::Instant;

use fastrand::Rng;
use testkit::{Client, Server};

use crate::files;
use crate::support::*;

/// The growth of `used_memory` over `work`.
fn cost(client: &mut Client, work: impl FnOnce(&mut Client)) -> u64 {
    let before = used_memory(client);
    work(client);
    used_memory(client).saturating_sub(before)
}

fn usage(client: &mut Client, key: &str, options: &str) -> u64 {
    let bytes = client.ok(format!("MEMORY USAGE {key} {options}"));
    bytes.as_u64().expect("a size")
}

/// A name, the arguments of `RANK.CREATE`, and what follows the member in each write.
type Shape = (&'static str, &'static str, fn(u64) -> String);

const SHAPES: [Shape; 11] = [
    ("plain", "", |n| format!("{n}")),
    ("no tie time", "TIEBREAK MEMBER", |n| format!("{n}")),
    ("three fields", "FIELD a FIELD b FIELD c", |n| format!("{n} 1 2")),
    ("100 bytes of metadata", "", |n| format!("{n} META {n:0100}")),
    ("one of 1,000 groups", "GROUP g", |n| format!("{n} IN g {}", n % 1000)),
    ("groups of two, with totals", "GROUP g TOTALS", |n| format!("{n} IN g {}", n / 2)),
    ("version", "", |n| format!("{n} VERSION 1")),
    ("deadline", "MEMBERTTL 99999", |n| format!("{n}")),
    ("cap", "FIELD a CAP 9999999", |n| format!("{}", n + 1)),
    ("a window", "ROLLING 7 DAY", |n| format!("{n}")),
    ("day and week", "PERIOD DAY PERIOD WEEK", |n| format!("{n}")),
];

#[track_caller]
fn assert_usage_is_true(client: &mut Client, name: &str, truth: u64) {
    let info = client.ok("RANK.INFO b")["memory"].as_u64().expect("a size");
    for told in [usage(client, "b", ""), usage(client, "b", "SAMPLES 0"), info] {
        assert!(told.abs_diff(truth) * 10 <= truth, "{name}: told {told}, is {truth}");
    }
}

/// Measures one shape after another, while `go_on` allows.
fn measure_shapes(members: u64, go_on: impl Fn() -> bool) {
    for (name, schema, arguments) in SHAPES {
        let server = start_at(measured(), NOON);
        let mut client = server.client();
        let truth = cost(&mut client, |client| {
            client.ok(format!("RANK.CREATE b {schema}"));
            let write = |n| format!("RANK.INCR b {} {}", member(n), arguments(n * 7919 % 100_003));
            client.ok_all((0..members).map(write));
        });
        println!("{name}: {:.1} bytes a member", truth as f64 / members as f64);
        assert_usage_is_true(&mut client, name, truth);
        if !go_on() {
            return println!("SOAK_SECONDS is up");
        }
    }
}

#[test]
fn memory_usage_is_within_a_tenth_for_every_shape() {
    measure_shapes(30_000, || true);
}

#[test]
#[ignore = "long"]
fn soak_memory_usage_of_a_million_members() {
    let end = Instant::now() + soak_time();
    measure_shapes(1_000_000, || Instant::now() < end);
}

#[test]
fn memory_usage_counts_pages_that_snapshots_share_once() {
    let server = measured().start();
    let mut client = server.client();
    let truth = cost(&mut client, |client| {
        fill(client, "b", 0..50_000);
        for round in 0..10 {
            client.ok(format!("RANK.SNAPSHOT b s{round}"));
            fill(client, "b", round * 40..round * 40 + 40);
        }
    });
    assert_usage_is_true(&mut client, "snapshots", truth);
}

#[test]
fn memory_usage_is_within_a_tenth_for_small_boards() {
    const BOARDS: u64 = 3000;
    let server = measured().start();
    let mut client = server.client();
    let truth = cost(&mut client, |client| {
        (0..BOARDS).for_each(|n| fill(client, &format!("b{n}"), 0..20));
    });
    let told = usage(&mut client, "b1000", "") * BOARDS;
    println!("a board of 20 members: {} bytes", truth / BOARDS);
    assert!(told.abs_diff(truth) * 10 <= truth, "told {told}, is {truth}");
}

/// The most bytes that an ID took, when they were spread over so many members.
fn measure_ids(step: u64, members: u64) -> f64 {
    let server = start_at(measured(), NOON);
    let mut client = server.client();
    client.ok("RANK.CREATE b DEDUP 36000");
    let write = |n: u64| format!("RANK.INCR b {} 1 ID order-{n:032}", member(n % members));
    fill(&mut client, "b", 0..members);
    client.ok_all((0..1000).map(write));
    let before = used_memory(&mut client);
    // At many sizes, since a table is at its emptiest just after it has grown.
    let worst = (1..=20).map(|round| {
        client.ok_all((0..step).map(|n| write(1000 + (round - 1) * step + n)));
        let bytes = used_memory(&mut client).saturating_sub(before);
        if round < 5 { 0.0 } else { bytes as f64 / (round * step) as f64 }
    });
    let worst = worst.fold(0.0, f64::max);
    println!("a remembered ID, with {members} members: at most {worst:.1} bytes");
    worst
}

fn assert_sizes_of_ids(step: u64) {
    for (members, documented) in [(100, 17.0), (20 * step, 24.0)] {
        let bytes = measure_ids(step, members);
        assert!((bytes - documented).abs() <= 2.0, "{bytes} bytes, where the docs say {documented}");
    }
}

#[test]
fn a_remembered_id_takes_what_the_docs_say() {
    assert_sizes_of_ids(3000);
}

#[test]
#[ignore = "long"]
fn soak_a_million_remembered_ids() {
    assert_sizes_of_ids(50_000);
}

fn measure_sparse_day(members: u64) {
    let server = start_at(measured(), NOON);
    let mut client = server.client();
    let players = || (0..members).step_by(100);
    fill(&mut client, "b", 0..members);
    fill(&mut client, "alone", players());
    let alone = usage(&mut client, "alone", "SAMPLES 0");
    let before = usage(&mut client, "b", "SAMPLES 0");
    client.ok("RANK.ALTER b PERIOD DAY");
    fill(&mut client, "b", players());
    let open = usage(&mut client, "b", "SAMPLES 0") - before;

    // The frozen day must not pin the pages of the members that it does not hold.
    set_clock(&mut client, "2026-03-03T12:00:00Z");
    assert_eq!(client.ok("RANK.COUNT b VIEW day:-1"), members / 100);
    client.ok("RANK.SNAPSHOT b gone RESET");
    client.ok("RANK.DROP b gone");
    set_clock(&mut client, "2026-03-03T13:00:00Z");
    let frozen = usage(&mut client, "b", "SAMPLES 0");
    println!("a day of 1% of {members}: open {open}, frozen {frozen}, a board of them {alone} bytes");
    assert!(open <= 2 * alone && frozen <= 2 * alone);
}

#[test]
fn a_sparse_day_costs_about_what_its_members_cost() {
    measure_sparse_day(200_000);
}

#[test]
#[ignore = "long"]
fn soak_a_sparse_day_of_ten_million() {
    measure_sparse_day(10_000_000);
}

#[test]
fn a_noall_board_keeps_the_metadata_of_members_that_left_unless_they_expire() {
    let [kept, expired] = ["", "MEMBERTTL 86400"].map(|option| {
        let server = start_at(measured(), NOON);
        let mut client = server.client();
        client.ok(format!("RANK.CREATE b PERIOD DAY KEEP 1 NOALL {option}"));
        client.ok_all((0..10_000).map(|n| format!("RANK.INCR b {} 1 META {n:0100}", member(n))));
        set_clock(&mut client, "2026-03-09T12:00:00Z");
        usage(&mut client, "b", "SAMPLES 0")
    });
    println!("NOALL, a week after 10,000 members with metadata played: {kept} bytes, with MEMBERTTL {expired}");
    assert!(kept > 1_000_000 && expired < 10_000);
}

#[test]
fn a_period_with_a_top_leaves_out_the_groups_below_it() {
    let server = start_at(measured(), NOON);
    let mut client = server.client();
    client.ok("RANK.CREATE b GROUP club PERIOD DAY TOP 2");
    client.ok_all(["ann 3 IN club big", "bob 2 IN club big", "cy 1 IN club small"].map(|w| format!("RANK.INCR b {w}")));
    set_clock(&mut client, "2026-03-03T12:00:00Z");
    let counts = client.ok_all(["big", "small"].map(|club| format!("RANK.COUNT b VIEW day:-1 IN club {club}")));
    assert_eq!(counts, [2, 0]);
}

/// Which 1% of the members changes between two snapshots.
#[derive(Clone, Copy, Debug)]
enum Changing {
    TheBest,
    TheSameSpreadOut,
    OthersEachTime,
}

const CHANGES: [Changing; 3] = [Changing::TheBest, Changing::TheSameSpreadOut, Changing::OthersEachTime];

fn measure_reloaded_snapshots(members: u64, changing: Changing) {
    let mut primary = measured().config("aof-use-rdb-preamble no").start();
    let mut client = primary.client();
    let empty = used_memory(&mut client);
    let mut rng = Rng::with_seed(5);
    let former = cost(&mut client, |client| {
        client.ok_all((0..members).map(|n| format!("RANK.SET b {} {n}", member(n))));
        for round in 0..30 {
            client.ok(format!("RANK.SNAPSHOT b s{round}"));
            let mut pick = |n| match changing {
                Changing::TheBest => members - 1 - n,
                Changing::TheSameSpreadOut => n * 100,
                Changing::OthersEachTime => rng.u64(..members),
            };
            fill(client, "b", (0..members / 100).map(&mut pick));
        }
    });
    let answers = |server: &Server| {
        let read = |round| format!("RANK.TOP b 50 OFFSET {} VIEW s{round} WITHTIME", round * 20);
        server.client().ok_all((0..30).map(read))
    };
    let expected = answers(&primary);
    let check = |server: &Server, how: &str| {
        let ratio = (used_memory(&mut server.client()) - empty) as f64 / former as f64;
        println!("30 snapshots of {members}, changing {changing:?}: {former} bytes, {how} x{ratio:.2}");
        assert!(ratio <= 1.2, "{how}: {ratio} times {former} bytes");
        assert!(answers(server) == expected, "{how}");
    };
    check(&primary.replica_with(measured()), "full sync");
    files::rdb(&primary);
    primary.restart();
    check(&primary, "RDB");
    files::rewrite_aof(&mut primary.client());
    primary.reconfigure(|setup| setup.config("appendonly yes"));
    primary.restart();
    check(&primary, "AOF");
}

#[test]
fn snapshots_share_their_memory_again_after_loading() {
    CHANGES.into_iter().for_each(|changing| measure_reloaded_snapshots(30_000, changing));
}

#[test]
#[ignore = "long"]
fn soak_snapshots_of_a_million_after_loading() {
    CHANGES.into_iter().for_each(|changing| measure_reloaded_snapshots(1_000_000, changing));
}

/// The server saves each key by itself, so nothing can tell a loader that two were once the same.
#[test]
fn copies_share_memory_until_a_reload_and_then_each_costs_a_whole_board() {
    const MEMBERS: u64 = 100_000;
    const COPIES: u64 = 20;
    let mut server = measured().start();
    let mut client = server.client();
    let empty = used_memory(&mut client);
    let one = cost(&mut client, |client| fill(client, "b", 0..MEMBERS));
    let shared = one + cost(&mut client, |client| _ = client.ok_all((0..COPIES).map(|n| format!("COPY b c{n}"))));
    files::rdb(&server);
    server.restart();
    let reloaded = used_memory(&mut server.client()) - empty;
    println!("a board of {MEMBERS}: {one} bytes, with {COPIES} copies {shared}, after a restart {reloaded}");
    assert!(shared * 10 <= one * 11, "{shared} bytes against {one}");
    let boards = reloaded as f64 / one as f64 / (COPIES + 1) as f64;
    assert!((0.8..=1.2).contains(&boards), "each key takes {boards} of a board");
}
