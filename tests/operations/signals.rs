//! A real change is replicated, notified and breaks `WATCH` and client caches; nothing else is.

use testkit::{Client, Server, Value, error_of, json};

use crate::support::*;

const BOARD: [&str; 8] = [
    "FLUSHALL",
    "SET text abc",
    "RANK.CREATE b FIELD points CAP 10 GROUP city PERIOD DAY",
    "RANK.INCR b ann 10 ID first VERSION 5 META note IN city oslo",
    "RANK.INCR b bob 3",
    "RANK.INCR b cat 1",
    "RANK.HIDE b cat",
    "RANK.SNAPSHOT b old",
];

const CHANGES: [(&str, &str); 31] = [
    ("RANK.CREATE new", "create"),
    ("RANK.INCR new ann 1", "incr"),
    ("RANK.ALTER b LATE 5", "alter"),
    ("RANK.INCR b bob 1", "incr"),
    ("RANK.INCR b ann 1 ID second", "incr"),
    ("RANK.MINCR b 2 bob 1 dan 1", "incr"),
    ("RANK.SET b bob 9 VIEW day", "set"),
    ("RANK.SET b bob META note", "set"),
    ("RANK.SET b bob EX 5000", "set"),
    ("RANK.MSET b 2 bob 1 dan 1 ALLVIEWS", "set"),
    ("RANK.REM b bob", "rem"),
    ("RANK.REM b absent VERSION 1", "rem"),
    ("RANK.MREM b 2 ann bob", "rem"),
    ("RANK.PURGE b ann", "purge"),
    ("RANK.HIDE b ann", "hide"),
    ("RANK.UNHIDE b cat", "unhide"),
    ("RANK.TRIM b 1", "trim"),
    ("RANK.SNAPSHOT b fresh", "snapshot"),
    ("RANK.DROP b old", "drop"),
    ("RANK.INCR b bob 1 VIEW old AMEND", "incr"),
    ("RANK.MINCR b 2 bob 1 dan 1 VIEW day:-1 AMEND", "incr"),
    ("RANK.SET b bob META note VIEW old AMEND", "set"),
    ("RANK.MSET b 1 bob 9 VIEW old AMEND", "set"),
    ("RANK.REM b bob VIEW old AMEND", "rem"),
    ("RANK.MREM b 2 ann bob VIEW old AMEND", "rem"),
    ("RANK.FEED b 1 5 REM bob VIEW old AMEND", "feed"),
    ("RANK.HIDE b ann VIEW old", "hide"),
    ("RANK.HIDE b ann ALLVIEWS", "hide"),
    ("RANK.UNHIDE b cat VIEW old", "unhide"),
    ("RANK.RENAME b ann anna", "rename"),
    ("RANK.RENAME b ann bob SUM", "rename"),
];

const NO_CHANGES: [&str; 44] = [
    "RANK.CREATE b FIELD points CAP 10 GROUP city PERIOD DAY IFNOTEXISTS",
    "RANK.ALTER b LATE 600",
    "RANK.INCR b ann 1 ID first",
    "RANK.INCR b ann 1 VERSION 5 META other",
    "RANK.INCR b ann 1 NOPARTIAL ID second",
    "RANK.INCR b ann 1",
    "RANK.INCR b bob 0",
    "RANK.INCR b bob 1 NX",
    "RANK.INCR b bob 1 IFEQ 99",
    "RANK.INCR new ann 1 XX",
    "RANK.SET b bob 2 BEST",
    "RANK.SET b bob 3 ALLVIEWS",
    "RANK.SET b ann META note IN city oslo",
    "RANK.SET b absent META note",
    "RANK.SET new ann META note",
    "RANK.MINCR b 1 absent 1 XX",
    "RANK.MINCR new 1 absent 1 XX",
    "RANK.MSET b 2 ann 1 bob 1 BEST",
    "RANK.REM b absent",
    "RANK.REM b ann VERSION 5",
    "RANK.REM b ann IFEQ 99",
    "RANK.REM new ann",
    "RANK.MREM b 1 absent",
    "RANK.PURGE b absent",
    "RANK.HIDE b cat",
    "RANK.UNHIDE b ann",
    "RANK.TRIM b 100",
    "RANK.TRIM new 1",
    "RANK.DROP b unknown",
    "RANK.INCR b bob 0 VIEW old AMEND",
    "RANK.INCR b ann 1 ID first VIEW old AMEND",
    "RANK.SET b bob 3 VIEW old AMEND",
    "RANK.SET b ann META note IN city oslo VIEW old AMEND",
    "RANK.MSET b 1 ann 1 XX VIEW day:-1 AMEND",
    "RANK.REM b ann VIEW day:-1 AMEND",
    "RANK.MREM b 1 absent VIEW old AMEND",
    "RANK.HIDE b absent VIEW old",
    "RANK.HIDE b cat ALLVIEWS",
    "RANK.UNHIDE b ann ALLVIEWS",
    "RANK.RENAME b absent ann",
    "RANK.RENAME new ann bob",
    "RANK.TOP b VIEW day",
    "RANK.VIEWS b",
    "RANK.SAMPLE b 2",
];

const FAILURES: [&str; 18] = [
    "RANK.CREATE b",
    "RANK.CREATE new TZ Nowhere/Land",
    "RANK.ALTER b LATE 5 TIES DENSE",
    "RANK.INCR b bob five",
    "RANK.INCR b bob 1 META note IN planet mars",
    "RANK.INCR b bob 1 VIEW old",
    "RANK.INCR new ann 1.5",
    "RANK.INCR text ann 1",
    "RANK.SET b bob 1",
    "RANK.MINCR b 2 bob 1 dan five",
    "RANK.MINCR new 2 ann 9223372036854775807 ann 1",
    "RANK.HIDE new ann",
    "RANK.SNAPSHOT b old RESET",
    "RANK.DROP b all",
    "RANK.INCR b bob 1 VERSION 1 VIEW old AMEND",
    "RANK.MINCR b 2 bob 1 ann 9223372036854775807 VIEW old AMEND",
    "RANK.HIDE b ann VIEW day",
    "RANK.RENAME b ann bob",
];

/// What the rest of the world noticed of one command.
#[derive(Debug, Default, PartialEq)]
struct Noticed {
    replicated: bool,
    counted_for_saving: bool,
    watch_broken: bool,
    cache_invalidated: bool,
    events: Vec<Value>,
}

impl Noticed {
    fn change(events: &[&str]) -> Noticed {
        Noticed {
            replicated: true,
            counted_for_saving: true,
            watch_broken: true,
            cache_invalidated: true,
            events: events.iter().map(|name| json!(format!("rank.{name}"))).collect(),
        }
    }
}

struct Stage {
    primary: Server,
    replica: Server,
    client: Client,
}

impl Stage {
    fn new() -> Stage {
        let setup = Server::builder().config("notify-keyspace-events Kd").config("repl-ping-replica-period 3600");
        let primary = start_at(setup, NOON);
        Stage {
            replica: primary.replica_with(Server::builder().config("repl-timeout 3600")),
            client: primary.client(),
            primary,
        }
    }

    /// Runs a line while another client follows `key` in every way.
    fn observe(&mut self, key: &str, line: &str) -> (Value, Noticed) {
        let mut observer = self.primary.client();
        observer.ok_all(["CLIENT TRACKING ON", &format!("WATCH {key}")]);
        observer.run(format!("RANK.TOP {key}"));
        let mut listener = self.primary.client();
        listener.subscribe(&format!("SUBSCRIBE __keyspace@0__:{key}"));
        let before = self.progress();
        let reply = self.client.run(line);
        let after = self.progress();
        let events = listener.take_pushes();
        let noticed = Noticed {
            replicated: after.0 != before.0,
            counted_for_saving: after.1 != before.1,
            cache_invalidated: observer.take_pushes() == [json!(["invalidate", [key]])],
            watch_broken: observer.ok_all(["MULTI", "EXEC"])[1].is_null(),
            events: events.iter().map(|push| push[2].clone()).collect(),
        };
        (reply, noticed)
    }

    fn observe_on_a_fresh_board(&mut self, line: &str) -> (Value, Noticed) {
        self.client.ok_all(BOARD);
        self.observe(line.split(' ').nth(1).expect("a key"), line)
    }

    fn progress(&mut self) -> (u64, u64) {
        let client = &mut self.client;
        (
            client.info_number("replication", "master_repl_offset"),
            client.info_number("persistence", "rdb_changes_since_last_save"),
        )
    }
}

#[test]
fn a_change_is_signalled_in_every_way() {
    let mut stage = Stage::new();
    for (line, event) in CHANGES {
        let (reply, noticed) = stage.observe_on_a_fresh_board(line);
        assert_eq!(noticed, Noticed::change(&[event]), "{line}: {reply}");
        assert_in_step(&stage.primary, &stage.replica);
    }
}

/// Moving a member of a plain board takes a way of its own.
#[test]
fn a_plain_move_is_signalled_in_every_way() {
    let mut stage = Stage::new();
    stage.client.ok("RANK.MSET plain 2 ann 1 bob 2");
    for (line, event) in [("RANK.INCR plain ann 5", "incr"), ("RANK.SET plain bob 9", "set")] {
        assert_eq!(stage.observe("plain", line).1, Noticed::change(&[event]), "{line}");
        assert_in_step(&stage.primary, &stage.replica);
    }
    for line in ["RANK.INCR plain ann 0", "RANK.SET plain bob 9", "RANK.INCR plain ann 9223372036854775807"] {
        assert_eq!(stage.observe("plain", line).1, Noticed::default(), "{line}");
    }
}

#[test]
fn a_writer_that_follows_its_own_key_gets_its_reply_whole() {
    let server = Server::builder().config("notify-keyspace-events Kd").start();
    let mut client = server.client();
    client.ok_all(["RANK.MSET b 2 ann 1 bob 2", "CLIENT TRACKING ON"]);
    client.subscribe("SUBSCRIBE __keyspace@0__:b");
    for (line, rank, previous, score) in [("RANK.INCR b ann 5", 1, 2, "6"), ("RANK.SET b ann 0 META m", 2, 1, "0")] {
        client.ok("RANK.TOP b");
        let outcome = json!({"status": "applied", "rank": rank, "previous": previous, "score": score});
        assert_eq!(client.ok(line), outcome, "{line}");
        let pushes = client.take_pushes();
        assert!(pushes.len() == 2 && pushes.contains(&json!(["invalidate", ["b"]])), "{line}: {pushes:?}");
    }
}

#[test]
fn a_command_that_changes_nothing_signals_nothing() {
    let mut stage = Stage::new();
    let noisy = NO_CHANGES.iter().filter(|line| {
        let (reply, noticed) = stage.observe_on_a_fresh_board(line);
        assert_eq!(error_of(&reply), None, "{line}");
        noticed != Noticed::default()
    });
    assert_eq!(noisy.collect::<Vec<_>>(), [] as [&&str; 0]);
}

#[test]
fn a_command_that_fails_signals_nothing_and_changes_nothing() {
    let mut stage = Stage::new();
    stage.client.ok_all(BOARD);
    let digest = stage.client.digest();
    for line in FAILURES {
        let (reply, noticed) = stage.observe(line.split(' ').nth(1).expect("a key"), line);
        assert!(error_of(&reply).is_some(), "{line}: {reply}");
        assert_eq!(noticed, Noticed::default(), "{line}");
        assert_eq!(stage.client.digest(), digest, "{line}");
    }
}

#[test]
fn what_time_does_to_a_board_is_signalled_too() {
    let mut stage = Stage::new();
    stage.client.ok("RANK.INCR brief ann 1 EX 3600");
    let (_, noticed) = stage.observe("brief", &crate::scenario::clock("2026-03-02T14:00:00Z"));
    assert_eq!(noticed, Noticed::change(&["expired"]));

    stage.client.ok("RANK.CREATE daily PERIOD DAY NOALL");
    stage.client.ok("RANK.INCR daily ann 1");
    let (_, noticed) = stage.observe("daily", &crate::scenario::clock("2026-03-02T23:00:00Z"));
    assert_eq!(noticed, Noticed::default());
    let (_, noticed) = stage.observe("daily", &crate::scenario::clock("2026-03-03T00:01:00Z"));
    assert_eq!(noticed, Noticed::change(&["turn"]));
}

#[test]
fn a_replica_tells_its_own_clients() {
    let primary = Server::start();
    let replica = primary.replica_with(Server::builder().config("notify-keyspace-events Kd"));
    let mut observer = replica.client();
    observer.ok_all(["CLIENT TRACKING ON", "RANK.TOPSHARDS 2 a b 10"]);
    observer.subscribe("SUBSCRIBE __keyspace@0__:b");
    primary.client().ok("RANK.INCR b ann 1");
    replica.wait_synced(&primary);
    let pushes = observer.take_pushes();
    assert!(pushes.contains(&json!(["invalidate", ["b"]])), "{pushes:?}");
    let event = json!(["message", "__keyspace@0__:b", "rank.incr"]);
    assert!(pushes.contains(&event), "{pushes:?}");
}
