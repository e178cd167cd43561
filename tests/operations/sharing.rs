//! Views share memory, and go on doing so through purges, corrections, cuts and reloads.

use std::cell::Cell;

use fastrand::Rng;
use jiff::Timestamp;
use testkit::{Client, Server};

use crate::files;
use crate::support::*;

/// Finishes all cleanup. That is due at the time of the last change, so each call goes a little further past `time`.
fn tidy(client: &mut Client, time: &str) {
    thread_local!(static AHEAD_MS: Cell<i64> = const { Cell::new(0) });
    AHEAD_MS.set(AHEAD_MS.get() + 30_000);
    let time: Timestamp = time.parse().expect("a time");
    client.ok(format!("RANK.DEBUG CLOCK {}", time.as_millisecond() + AHEAD_MS.get()));
}

/// The bytes of the board `b`, once its cleanup is done.
fn size(client: &mut Client, time: &str) -> u64 {
    tidy(client, time);
    client.ok("MEMORY USAGE b SAMPLES 0").as_u64().expect("a size")
}

/// Scores these members. `rest` gives what follows the amount.
fn write(client: &mut Client, numbers: impl Iterator<Item = u64>, rest: impl Fn(u64) -> String) {
    client.ok_all(numbers.map(|n| format!("RANK.INCR b {} {} {}", member(n), 1 + n * 7919 % 100_003, rest(n))));
}

fn nothing(_: u64) -> String {
    String::new()
}

fn metadata(number: u64) -> String {
    format!("META {number:01000}")
}

const GROUPS: &str = "GROUP club GROUP city GROUP age TIES DENSE";

fn groups(number: u64) -> String {
    format!("IN club {} IN city {} IN age {}", number % 101, number % 11, number % 3)
}

fn board(options: &str) -> (Server, Client) {
    let server = start_at(measured(), NOON);
    let mut client = server.client();
    client.ok(format!("RANK.CREATE b {options}"));
    (server, client)
}

/// Noon, so many days after [`NOON`].
fn day(number: u64) -> String {
    format!("2026-03-{:02}T12:20:00Z", 2 + number)
}

/// Through an RDB, twice since a loaded board is laid out differently, and then through a rewritten AOF.
#[track_caller]
fn assert_reloads_as_small(server: &mut Server, time: &str, name: &str) {
    let (before, digest) = (size(&mut server.client(), time), digest_of(&mut server.client(), "b"));
    for how in ["RDB", "RDB again", "AOF"] {
        if how == "AOF" {
            server.client().ok("CONFIG SET aof-use-rdb-preamble no");
            files::rewrite_aof(&mut server.client());
            server.reconfigure(|setup| setup.config("appendonly yes"));
        } else {
            files::rdb(server);
        }
        restart_at(server, time);
        let after = size(&mut server.client(), time);
        println!("{name}: {before} bytes, {how} x{:.2}", after as f64 / before as f64);
        assert!(after * 10 <= before * 12, "{name}, {how}: {before} bytes became {after}");
        assert_eq!(digest_of(&mut server.client(), "b"), digest, "{name}, {how}");
        // A check reads every row of every view, which takes minutes in the long forms.
        if how == "RDB again" && before < 4_000_000 {
            server.client().ok("RANK.DEBUG CHECK b");
        }
    }
}

fn measure_purges(members: u64) {
    for (options, rest, changes) in
        [("", nothing as fn(u64) -> String, 0), ("", nothing, members / 10_000), (GROUPS, groups, 0)]
    {
        let ((mut server, mut client), mut random) = (board(options), Rng::with_seed(3));
        write(&mut client, 0..members, rest);
        for round in 0..30 {
            client.ok(format!("RANK.SNAPSHOT b s{round}"));
            write(&mut client, (0..changes).map(|_| random.u64(..members)), nothing);
        }
        let before = size(&mut client, NOON);
        client.ok_all((0..members).step_by(100).map(|n| format!("RANK.PURGE b {}", member(n))));
        let after = size(&mut client, NOON);
        let name = format!("1% purged of {members} with 30 snapshots, {changes} changes apart, {options:?}");
        println!("{name}: {before} bytes became {after}");
        assert!(after <= before * 2, "{name}: {before} bytes became {after}");
        assert_eq!(client.ok("RANK.COUNT b VIEW s7"), members - members / 100);
        assert_reloads_as_small(&mut server, NOON, &name);
    }
}

#[test]
fn purges_at_most_double_a_board_with_snapshots() {
    measure_purges(30_000);
}

#[test]
#[ignore = "long"]
fn soak_5_000_purges_of_half_a_million() {
    measure_purges(500_000);
}

fn measure_seasons(members: u64) {
    for (options, rest) in [("", nothing as fn(u64) -> String), ("", metadata), (GROUPS, groups)] {
        for seasons in [1, 4] {
            let (mut server, mut client) = board(options);
            write(&mut client, 0..members, rest);
            for season in 0..seasons {
                client.ok(format!("RANK.SNAPSHOT b s{season} RESET"));
                // The last season has only begun.
                let players = if season + 1 == seasons { members / 100 } else { members * (9 - 3 * season) / 10 };
                write(&mut client, (0..players).map(|n| (n * 7 + season) % members), nothing);
            }
            assert_reloads_as_small(&mut server, NOON, &format!("{seasons} seasons of {members}, {:.9}", rest(1)));
        }
    }
}

#[test]
fn seasons_reload_as_small_as_they_were() {
    measure_seasons(10_000);
}

#[test]
#[ignore = "long"]
fn soak_seasons_of_100_000() {
    measure_seasons(100_000);
}

#[test]
fn days_share_metadata_after_a_reload_even_if_it_has_changed_since() {
    const MEMBERS: u64 = 6_000;
    for (options, share) in [("", 3), ("", 8), ("NOALL", 3), ("NOALL", 8)] {
        let ((mut server, mut client), mut random) =
            (board(&format!("PERIOD DAY KEEP 9 {options}")), Rng::with_seed(2));
        write(&mut client, 0..MEMBERS, metadata);
        for number in 1..8 {
            set_clock(&mut client, &day(number));
            write(&mut client, (0..MEMBERS).filter(|_| random.u8(..10) < share), nothing);
        }
        write(&mut client, (0..MEMBERS).step_by(2), |_| "META new".into());
        assert_reloads_as_small(&mut server, &day(8), &format!("days of {share} in 10, {options:?}"));
    }
}

/// The board with ten snapshots, between which `changes` members change.
fn with_snapshots(members: u64, rest: fn(u64) -> String, changes: u64, option: &str) -> (Server, u64) {
    let ((server, mut client), mut random) = (board(GROUPS), Rng::with_seed(4));
    write(&mut client, 0..members, rest);
    for round in 0..10 {
        client.ok(format!("RANK.SNAPSHOT b s{round} {option}"));
        tidy(&mut client, NOON);
        write(&mut client, (0..changes).map(|_| random.u64(..members)), nothing);
    }
    let bytes = size(&mut client, NOON);
    (server, bytes)
}

fn measure_tops(members: u64, percents: &[u64]) {
    for (rest, changes) in [nothing, metadata, groups].into_iter().flat_map(|rest| [(rest, 0), (rest, members / 20)]) {
        let whole = with_snapshots(members, rest, changes, "").1;
        for percent in percents {
            let top = members * percent / 100;
            let (mut server, bytes) = with_snapshots(members, rest, changes, &format!("TOP {top}"));
            let name = format!("ten of TOP {top} of {members}, {changes} changes apart, {:.9}", rest(1));
            println!("{name}: {bytes} bytes, whole {whole}");
            // While nothing changes a whole snapshot is free. Equal cuts pay once for the blocks that they copy.
            let allowed = if changes == 0 { whole + (30_000 + 4 * members).min(300_000) } else { whole };
            assert!(bytes <= allowed, "{name}: {bytes} bytes against {whole}");
            assert_reloads_as_small(&mut server, NOON, &name);
        }
    }
}

#[test]
fn top_snapshots_cost_no_more_than_whole_ones() {
    measure_tops(8_000, &[5, 40]);
}

#[test]
#[ignore = "long"]
fn soak_top_snapshots_of_100_000() {
    measure_tops(100_000, &[1, 5, 10, 40]);
}

#[test]
fn periods_free_what_their_top_cuts_off() {
    const MEMBERS: u64 = 20_000;
    let sizes = ["", "TOP 8000", "TOP 2000", "TOP 200"].map(|top| {
        let (mut server, mut client) = board(&format!("PERIOD DAY KEEP 9 {top}"));
        write(&mut client, 0..MEMBERS, nothing);
        let open = size(&mut client, NOON);
        for number in 1..6 {
            set_clock(&mut client, &day(number));
            write(&mut client, 0..MEMBERS, nothing);
        }
        let frozen = size(&mut client, &day(5)).saturating_sub(open);
        assert_reloads_as_small(&mut server, &day(5), &format!("five days, {top:?}"));
        frozen
    });
    println!("five days, whole and cut to 40%, 10% and 1%: {sizes:?}");
    assert!(sizes[1] * 4 <= sizes[0] * 3 && sizes[2] * 3 <= sizes[0] && sizes[3] * 10 <= sizes[0], "{sizes:?}");
}

#[test]
fn equal_snapshots_of_a_sparse_view_share_one_copy() {
    let (mut server, mut client) = board("PERIOD DAY");
    fill(&mut client, "b", 0..30_000);
    set_clock(&mut client, &day(1));
    fill(&mut client, "b", 0..10_000);
    let before = size(&mut client, &day(1));
    client.ok_all((0..30).map(|n| format!("RANK.SNAPSHOT b s{n} VIEW day")));
    let after = size(&mut client, &day(1));
    assert!(after * 2 <= before * 3, "{before} bytes became {after}");
    assert_reloads_as_small(&mut server, &day(1), "30 snapshots of a day");
}

/// `plain` is the most bytes that an amendment may take without groups. One of each board's may take `split` more.
fn measure_amendments(members: u64, plain: u64, split: u64) {
    for (options, rest, limit) in [("", nothing as fn(u64) -> String, plain), (GROUPS, groups, 4 * plain)] {
        let (_server, mut client) = board(options);
        write(&mut client, 0..members, rest);
        client.ok("RANK.SNAPSHOT b twin");
        let whole = |client: &mut Client, view: &str, name: &str| {
            let reads = ["NEAR b $ 200 WITHMETA WITHGROUPS", "TOP b 200", "GET b newcomer", "COUNT b"];
            client.ok_all(reads.map(|read| format!("RANK.{} VIEW {view}", read.replace('$', name))))
        };
        let amendments = [
            "INCR b $ 30000 AMEND",
            "SET b $ 999999 AMEND",
            "SET b $ META corrected AMEND",
            "SET b newcomer 50000 AMEND",
            "REM b $ AMEND",
            "HIDE b $",
        ];
        let mut allowance = split;
        for (at, amendment) in (1..).zip(amendments) {
            // Each is the first change to its snapshot, which costs the most.
            let (name, view) = (member(members * at / 7), format!("s{at}"));
            client.ok(format!("RANK.SNAPSHOT b {view}"));
            let (before, rows) = (size(&mut client, NOON), whole(&mut client, &view, &name));
            client.ok(format!("RANK.{} VIEW {view}", amendment.replace('$', &name)));
            let cost = size(&mut client, NOON).saturating_sub(before);
            println!("{amendment} in {members} members, {options:?}: {cost} bytes of {before}");
            let is_within = cost <= limit || cost <= limit + std::mem::take(&mut allowance);
            assert!(is_within, "{amendment}, {options:?}: {cost} bytes");
            assert!(whole(&mut client, &view, &name) != rows, "{amendment} changed nothing");
            for other in ["all", "twin"] {
                assert!(whole(&mut client, other, &name) == rows, "{amendment} shows in {other}");
            }
        }
    }
}

#[test]
fn amending_a_row_takes_a_few_kilobytes_and_shows_in_no_other_view() {
    measure_amendments(50_000, 32_000, 0);
}

#[test]
#[ignore = "long"]
fn soak_amending_a_row_of_two_million() {
    // The tables above the blocks have grown to their full size, and a first change copies those too. A leaf that
    // splits gives 64 members new homes, each in a block and a page of its own.
    measure_amendments(2_000_000, 64_000, 64 * 4_000);
}

#[test]
fn bans_and_renames_keep_views_sharing_as_purges_do() {
    const MEMBERS: u64 = 20_000;
    for (options, rest, changes) in [("", nothing as fn(u64) -> String, 0), ("", nothing, 3), (GROUPS, groups, 0)] {
        let ((mut server, mut client), mut random) = (board(options), Rng::with_seed(3));
        write(&mut client, 0..MEMBERS, rest);
        for round in 0..30 {
            client.ok(format!("RANK.SNAPSHOT b s{round}"));
            write(&mut client, (0..changes).map(|_| random.u64(..MEMBERS)), nothing);
        }
        let before = size(&mut client, NOON);
        // Together they touch 1% of the members. Views that each took their own copy would be thirty times the size.
        let lines: [fn(u64) -> String; 4] = [
            |n| format!("RANK.HIDE b {} ALLVIEWS", member(n)),
            |n| format!("RANK.RENAME b {} new{n}", member(n + 100)),
            |n| format!("RANK.RENAME b {} {} SUM", member(n + 200), member(n + 300)),
            |n| format!("RANK.UNHIDE b {} ALLVIEWS", member(n)),
        ];
        for line in lines {
            assert!(client.ok_all((0..MEMBERS).step_by(400).map(line)).iter().all(|reply| *reply == 1));
            let after = size(&mut client, NOON);
            println!("{}, {changes} changes apart, {options:?}: {before} bytes became {after}", line(0));
            assert!(after * 2 <= before * 5, "{}, {options:?}: {before} bytes became {after}", line(0));
        }
        assert_eq!(client.ok("RANK.COUNT b VIEW s7"), MEMBERS - MEMBERS / 400);
        assert_reloads_as_small(&mut server, NOON, &format!("renamed, {changes} changes apart, {options:?}"));
    }
}

#[test]
fn a_frozen_row_takes_its_name_and_metadata_with_it() {
    let (_server, mut client) = board("");
    write(&mut client, 0..100, nothing);
    client.ok("RANK.SNAPSHOT b s");
    let before = size(&mut client, NOON);
    for n in 0..900 {
        client.ok(format!("RANK.SET b a{n} 1 {} VIEW s AMEND", metadata(n)));
        match n % 3 {
            0 => client.ok_all([format!("RANK.REM b a{n} VIEW s AMEND")]),
            1 => client.ok_all([format!("RANK.PURGE b a{n}")]),
            _ => client.ok_all([format!("RANK.RENAME b a{n} b{n}"), format!("RANK.REM b b{n} VIEW s AMEND")]),
        };
    }
    let after = size(&mut client, NOON);
    assert!(after <= before + 20_000, "{before} bytes became {after}");
    assert_healthy(&mut client);
}
