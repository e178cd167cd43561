//! Boards under the server's forks, freeing thread and defragmenter.

use testkit::{Server, wait_until};

use crate::files;
use crate::support::*;

#[test]
fn bgsave_stores_the_moment_of_its_fork_whatever_follows() {
    let mut server = start_at(Server::builder(), NOON);
    let mut client = server.client();
    for key in ["a", "b", "c"] {
        client.ok(format!("RANK.CREATE {key} PERIOD DAY"));
        fill(&mut client, key, 0..10_000);
        client.ok(format!("RANK.SNAPSHOT {key} s"));
    }
    let digest = client.digest();
    client.ok_all(["CONFIG SET rdb-key-save-delay 200000", "BGSAVE"]);
    for round in 0..10 {
        fill(&mut client, "a", (round..20_000).step_by(50));
        client.ok_all(["RANK.SNAPSHOT a s REPLACE", "COPY a c REPLACE"]);
        client.ok_all([&format!("RANK.SNAPSHOT b s{round} RESET"), "UNLINK c"]);
    }
    finish_bgsave(&mut client);
    assert_healthy(&mut client);
    restart_at(&mut server, NOON);
    assert_eq!(server.digest(), digest);
}

#[test]
fn a_fork_in_the_middle_of_sliced_work_saves_a_whole_board() {
    let primary = with_aof(false).start();
    let mut client = primary.client();
    fill(&mut client, "b", 0..60_000);
    client.ok_all(["RANK.SNAPSHOT b top TOP 10", "RANK.SNAPSHOT b all-of-it"]);
    // One packet, so that the fork comes before the memory has followed the cut.
    client.ok_all(["RANK.DROP b all-of-it", "RANK.TRIM b 100", "BGREWRITEAOF"]);
    fill(&mut client, "b", 0..1000);
    let replica = primary.replica();
    assert_in_step(&primary, &replica);
    let mut restarted = primary;
    restarted.restart();
    assert_eq!(restarted.digest(), replica.digest());
}

#[test]
fn flushall_async_frees_boards_while_their_copies_are_written() {
    let primary = start_at(Server::builder(), NOON);
    let replica = primary.replica();
    let mut client = primary.client();
    for _ in 0..5 {
        client.ok("RANK.CREATE b PERIOD DAY MEMBERTTL 3600");
        fill(&mut client, "b", 0..10_000);
        client.ok_all((0..20).map(|n| format!("COPY b copy{n} DB 1")));
        client.ok_all(["SELECT 1", "FLUSHDB ASYNC", "SELECT 0"]);
        fill(&mut client, "b", (0..10_000).step_by(7));
        assert_healthy(&mut client);
        client.ok("FLUSHALL ASYNC");
    }
    client.ok("RANK.INCR b ann 1");
    set_clock(&mut client, "2026-03-04T12:00:00Z");
    used_memory(&mut client);
    assert_eq!(counter(&mut client, "boards"), 1);
    assert_eq!(counter(&mut client, "scheduled_boards"), 0);
    assert_eq!(counter(&mut client, "expired_members"), 0);
    assert_in_step(&primary, &replica);
}

#[test]
#[ignore = "needs a server that was built with its own jemalloc: make test-defrag"]
fn active_defragmentation_compacts_boards_and_changes_nothing() {
    let server = with_scenario(measured());
    let mut client = server.client();
    client.ok_all(["CONFIG SET activedefrag yes", "CONFIG SET activedefrag no"]);
    for board in 0..2000 {
        fill(&mut client, &format!("small{board}"), 0..120);
    }
    client.ok("COPY large shares-pages");
    let doomed = (0..2000).filter(|board| board % 4 != 0);
    client.ok_all(doomed.map(|board| format!("DEL small{board}")));
    let digest = client.digest();
    let wasted = |client: &mut testkit::Client| client.info_number("memory", "allocator_frag_bytes");
    wait_until("fragmentation", || wasted(&mut client) > 3_000_000);
    let before = wasted(&mut client);

    client.ok("CONFIG SET active-defrag-ignore-bytes 1 active-defrag-threshold-lower 1");
    client.ok("CONFIG SET active-defrag-cycle-min 50 active-defrag-cycle-max 75");
    client.ok("CONFIG SET active-defrag-max-scan-fields 10 activedefrag yes");
    wait_until("a third of the waste to go", || wasted(&mut client) < before * 2 / 3);
    assert_eq!(client.digest(), digest);
    fill(&mut client, "large", 0..5000);
    assert_healthy(&mut client);
    start_at(from_rdb(files::rdb(&server)), crate::scenario::PRESENT);
}
