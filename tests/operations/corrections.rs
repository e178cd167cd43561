//! Every correction reaches replicas, files and the digest.

use testkit::{Server, json};

use crate::files;
use crate::scenario;
use crate::support::*;

const BOARD: &str = "
clock 2026-03-01T12:00:00Z
RANK.CREATE b FIELD wins WEIGHT 1 FIELD games WEIGHT 0 FIELD rate RATIO wins games 2 WEIGHT 1 TIES DENSE GROUP team TOTALS PERIOD HOUR PERIOD DAY AUTOSNAP DAY KEEP 3 ROLLING 3 DAY LATE 7200
RANK.INCR b ann 3 4 META Ann IN team red VERSION 2
RANK.INCR b bob 1 4 IN team red EX 900000
RANK.INCR b cat 2 2 IN team blue
RANK.INCR b dan 9 9
RANK.HIDE b dan
RANK.SNAPSHOT b s
RANK.SNAPSHOT b twin
RANK.SNAPSHOT b podium TOP 2
clock 2026-03-02T03:20:00Z
RANK.ALTER b FIELD wins WEIGHT 2.5
RANK.INCR b cat 1 1
clock 2026-03-02T04:20:00Z";

/// Each changes the board in some way of its own.
const CORRECTIONS: [&str; 24] = [
    "RANK.INCR b ann 1 1 VIEW s AMEND",
    // Only the revision tells this board from the first.
    "RANK.INCR b ann -1 -1 VIEW s AMEND",
    "RANK.INCR b ann 0 0 ID once VIEW s AMEND",
    "RANK.SET b ann AT 2026-03-01T01:00:00Z VIEW s AMEND",
    "RANK.SET b bob META Bob VIEW s AMEND",
    "RANK.SET b bob IN team green VIEW all:day:-1 AMEND",
    "RANK.SET b stranger 1 1 META only-here IN team grey VIEW twin AMEND",
    "RANK.MSET b 2 ann 1 2 dan 3 4 VIEW day:-3 AMEND",
    "RANK.MINCR b 2 ann 1 1 eve 1 1 AT 2026-03-01T12:30:00Z AMEND",
    "RANK.INCR b cat 1 1 META Cat IN team red VERSION 7 AT 2026-03-01T23:30:00Z AMEND",
    "RANK.REM b cat VIEW podium AMEND",
    "RANK.MREM b 2 cat eve VIEW hour:2026-03-01T12 AMEND",
    "RANK.FEED b SOURCE log 0 2 2 7 INCR fay 1 1 VIEW day:-1 AMEND 5 REM cat VIEW twin AMEND",
    "RANK.HIDE b ann VIEW podium",
    "RANK.UNHIDE b dan VIEW twin",
    "RANK.HIDE b bob ALLVIEWS",
    "RANK.UNHIDE b dan ALLVIEWS",
    // The hour from 03:00 has ended, and is still open.
    "RANK.SET b cat IN team gold",
    "RANK.SET b cat IN team tin VIEW hour:-1",
    "RANK.SET b cat IN team gold",
    "RANK.RENAME b ann anna",
    "RANK.RENAME b bob eve SUM",
    "RANK.RENAME b dan anna BEST",
    "RANK.PURGE b fay",
];

fn corrected(server: &Server, mut after_each: impl FnMut(&str)) {
    let mut client = server.client();
    scenario::play(&mut client, BOARD);
    for line in CORRECTIONS {
        client.ok(line);
        after_each(line);
    }
}

#[test]
fn each_one_changes_the_digest_and_reaches_a_replica_and_a_dump() {
    let (primary, elsewhere) = (Server::start(), start_at(Server::builder(), scenario::PRESENT));
    let (replica, mut digests) = (primary.replica(), Vec::new());
    corrected(&primary, |line| {
        assert_in_step(&primary, &replica);
        let digest = digest_of(&mut primary.client(), "b");
        assert!(!digests.contains(&digest), "{line}");
        assert_eq!(restore(&mut elsewhere.client(), "b", &dump(&mut primary.client(), "b")), "OK", "{line}");
        assert_eq!(digest_of(&mut elsewhere.client(), "b"), digest, "{line}");
        digests.push(digest);
    });
    assert_answers(&mut replica.client(), &scenario::present(&mut primary.client()));
}

#[test]
fn a_board_from_any_file_reads_the_same_and_goes_on_alike() {
    let original = with_aof(false).start();
    corrected(&original, |_| {});
    let mut client = original.client();
    let mut setups = vec![from_rdb(files::rdb(&original)), from_aof(files::aof(&original, "incr"))];
    files::rewrite_aof(&mut client);
    setups.push(from_aof(files::aof(&original, "base")));
    let (present, digest) = (scenario::present(&mut client), client.digest());
    let future = "
RANK.INCR b ann 1 1 ID once
RANK.INCR b ann 1 1 VERSION 2
RANK.INCR b bob 1 1
RANK.UNHIDE b eve ALLVIEWS
RANK.UNHIDE b anna VIEW podium
RANK.SET b cat 5 5 VIEW day:-3 AMEND
clock 2026-03-04T12:00:00Z
look";
    let future = scenario::play(&mut client, future);
    for setup in setups {
        let copy = start_at(setup, scenario::PRESENT);
        let mut client = copy.client();
        assert_answers(&mut client, &present);
        assert_eq!(client.digest(), digest);
        assert!(client.error("RANK.SET b cat 1 1 VIEW podium AMEND").contains("TOP"));
        assert_answers(&mut client, &future);
        assert_healthy(&mut client);
    }
}

#[test]
fn a_correction_does_not_show_in_a_copy_of_the_key() {
    let server = Server::start();
    let mut client = server.client();
    scenario::play(&mut client, BOARD);
    for line in CORRECTIONS {
        client.ok("COPY b copy REPLACE");
        let digest = digest_of(&mut client, "copy");
        client.ok(line);
        assert_eq!(digest_of(&mut client, "copy"), digest, "{line}");
    }
    assert_healthy(&mut client);
}

#[test]
fn a_replica_forgets_the_page_that_it_kept_and_tells_its_clients() {
    let primary = Server::start();
    let replica = primary.replica_with(Server::builder().config("notify-keyspace-events Kd"));
    primary.client().ok_all(["RANK.MSET b 2 ann 2 bob 1", "RANK.SNAPSHOT b s"]);
    replica.wait_synced(&primary);
    let mut reader = replica.client();
    reader.ok("CLIENT TRACKING ON");
    reader.subscribe("SUBSCRIBE __keyspace@0__:b");
    for (line, event, leader) in [
        ("RANK.SET b bob 3 VIEW s AMEND", "rank.set", "bob"),
        ("RANK.RENAME b bob cat", "rank.rename", "cat"),
        ("RANK.HIDE b cat VIEW s", "rank.hide", "ann"),
    ] {
        let read = "RANK.TOP b 1 VIEW s JSON";
        assert!(!reader.ok_all([read, read])[1].to_string().contains(leader));
        primary.client().ok(line);
        replica.wait_synced(&primary);
        let pushes = reader.take_pushes();
        let expected = [json!(["invalidate", ["b"]]), json!(["message", "__keyspace@0__:b", event])];
        assert!(expected.iter().all(|push| pushes.contains(push)), "{line}: {pushes:?}");
        assert!(reader.ok(read).to_string().contains(leader), "{line}");
    }
}
