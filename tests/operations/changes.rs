//! Long changes, which are made in slices and appear in one step.
//!
//! The board `b` changes. Beside it, `old` and `new` were made as it is before and after, and never change.

use testkit::{Builder, Client, Port, Server, Value, error_of, json, wait_until};

use crate::files;
use crate::support::*;

const MEMBERS: u64 = 30_000;
/// The second day of writes. The first is that of [`NOON`].
const TODAY: &str = "2026-03-03T12:00:00Z";
/// When every change is due.
const LATER: &str = "2026-03-04T00:30:00Z";
const FIELDS: &str = "FIELD x WEIGHT 1 FIELD y WEIGHT 1";

struct Change {
    /// What `b`, `old` and `new` have besides [`FIELDS`], or instead if it begins with `FIELD`.
    definitions: [&'static str; 3],
    /// The command that leaves the change to the timer.
    start: &'static str,
    /// The keyspace events from then on.
    events: &'static [&'static str],
    /// Whether `new` has the first day's writes.
    keeps_first_day: bool,
    /// Options of one more read.
    read: &'static str,
}

const WEIGHTS: Change = Change {
    definitions: [
        "GROUP g PERIOD YEAR",
        "GROUP g PERIOD YEAR",
        "FIELD x WEIGHT -0.5 FIELD y WEIGHT 3 GROUP g PERIOD YEAR",
    ],
    start: "RANK.ALTER b FIELD x WEIGHT -0.5 FIELD y WEIGHT 3",
    events: &["rank.alter", "rank.turn"],
    keeps_first_day: true,
    read: "VIEW year",
};

const TOTALS: Change = Change {
    definitions: ["GROUP g PERIOD YEAR", "GROUP g PERIOD YEAR", "GROUP g TOTALS PERIOD YEAR"],
    start: "RANK.ALTER b GROUP g TOTALS",
    events: &["rank.alter", "rank.turn"],
    keeps_first_day: true,
    read: "50 BY g WITHCOUNT VIEW year",
};

const SLIDE: Change = Change {
    definitions: ["GROUP g TOTALS NOALL ROLLING 2 DAY", "GROUP g TOTALS", "GROUP g TOTALS"],
    // Half a second before the first day leaves, since this command itself would finish a slide that is due.
    start: "RANK.DEBUG CLOCK 1772582399500",
    // The end of the day, and then the slide.
    events: &["rank.turn", "rank.turn"],
    keeps_first_day: false,
    read: "50 BY g WITHCOUNT",
};

macro_rules! suite {
    ($name:ident, $change:ident) => {
        suite!($name, $change:
            old_and_new_are_never_mixed_and_a_replica_and_the_aof_follow
            only_the_last_step_is_signalled
            files_written_halfway_complete_after_a_restart
            copies_made_halfway_complete_on_their_own
            a_replica_that_joins_halfway_follows_or_takes_over
            memory_is_told_truly_and_comes_back
        );
    };
    ($name:ident, $change:ident: $($test:ident)*) => {
        mod $name {
            $(#[test]
            fn $test() {
                super::$test(&super::$change);
            })*
        }
    };
}

suite!(weights, WEIGHTS);
suite!(totals, TOTALS);
suite!(slide, SLIDE);

fn increment(key: &str, n: u64) -> String {
    format!("RANK.INCR {key} {} {} {} IN g {}", member(n), n * 7919 % 100_003, n * 31 % 1009, n % 50)
}

/// The nth of a series of writes of every kind, to all three boards.
fn traffic(n: u64) -> [String; 3] {
    let (id, name) = (n * 7919 % (MEMBERS + 1000), member(n * 7919 % MEMBERS));
    ["b", "old", "new"].map(|key| match n % 5 {
        0 => format!("RANK.REM {key} {name}"),
        1 => format!("RANK.HIDE {key} {name}"),
        2 => format!("RANK.INCR {key} {name} {n} 2000 IN g 7"),
        _ => increment(key, id),
    })
}

impl Change {
    fn stage(&self, setup: Builder) -> Server {
        let server = start_at(setup, NOON);
        let mut client = server.client();
        for (key, definition) in ["b", "old", "new"].into_iter().zip(self.definitions) {
            let fields = if definition.starts_with("FIELD") { "" } else { FIELDS };
            client.ok(format!("RANK.CREATE {key} {fields} {definition} TIEBREAK MEMBER"));
            if key != "new" || self.keeps_first_day {
                client.ok_all((0..MEMBERS).map(|n| increment(key, n)));
            }
        }
        set_clock(&mut client, TODAY);
        for key in ["b", "old", "new"] {
            client.ok_all((0..MEMBERS).step_by(3).map(|n| increment(key, n)));
        }
        assert!(!self.is_done(&mut client, "b"));
        server
    }

    /// Whether a board answers as `new` does. If not, it must answer as `old` does.
    #[track_caller]
    fn is_done(&self, client: &mut Client, key: &str) -> bool {
        let reads = ["20", "20 OFFSET 7000", "20 OFFSET 25000", "20 IN g 7", self.read];
        client.ok("MULTI");
        for key in [key, "old", "new"] {
            client.ok_all(reads.map(|read| format!("RANK.TOP {key} {read}")));
        }
        let replies: Vec<Value> = serde_json::from_value(client.run("EXEC")).expect("replies");
        let rows: Vec<_> = replies.iter().map(|reply| error_of(reply).is_none().then_some(reply)).collect();
        let [got, old, new] = [0, 1, 2].map(|at| &rows[at * reads.len()..][..reads.len()]);
        assert!(old != new && !new.contains(&None), "{new:?}");
        assert!(got == old || got == new, "{key} is {got:?}\nold is {old:?}\nnew is {new:?}");
        got == new
    }

    /// Waits for the timer to complete the change, and compares every row.
    #[track_caller]
    fn completes(&self, client: &mut Client, key: &str) {
        wait_until("the change", || self.is_done(client, key));
        for offset in (0..=MEMBERS).step_by(10_000) {
            let [got, new] = [key, "new"].map(|key| client.ok(format!("RANK.TOP {key} 10000 OFFSET {offset}")));
            assert!(got == new, "{key} differs from row {offset} on");
        }
        assert_eq!(client.ok(format!("RANK.INFO {key}"))["rebuilding"], 0);
        assert_healthy(client);
    }

    /// A server that has replayed half the records of the change, and stays there as the replica of `silent`.
    fn halfway(&self, silent: &Port) -> Server {
        let primary = self.stage(with_aof(false));
        let mut client = primary.client();
        let start = files::aof(&primary, "incr").len();
        client.ok(self.start);
        wait_until("the change", || self.is_done(&mut client, "b"));
        let aof = files::aof(&primary, "incr");
        let names = (start..aof.len()).filter(|&at| aof[at..].starts_with(b"RANK.APPLY"));
        let records: Vec<_> = names.filter_map(|at| aof[..at].iter().rposition(|&byte| byte == b'*')).collect();
        assert!(records.len() >= 3, "a beginning, some progress and an end");
        let server = replica_of(from_aof(&aof[..records[records.len().div_ceil(2)]]), silent).start();
        set_clock(&mut server.client(), LATER);
        assert!(!self.is_done(&mut server.client(), "b"), "a replica only follows");
        assert_healthy(&mut server.client());
        server
    }
}

fn old_and_new_are_never_mixed_and_a_replica_and_the_aof_follow(change: &Change) {
    let mut primary = change.stage(with_aof(false));
    let replica = primary.replica();
    let mut clients = [primary.client(), replica.client()];
    clients[0].ok(change.start);
    let (mut done, mut writes) = ([false; 2], 0..);
    wait_until("the change on both", || {
        let lines: Vec<_> = writes.by_ref().take(5).flat_map(traffic).collect();
        atomically(&mut clients[0], &lines.iter().map(String::as_str).collect::<Vec<_>>());
        for (client, done) in clients.iter_mut().zip(&mut done) {
            let was_done = std::mem::replace(done, change.is_done(client, "b"));
            assert!(*done || !was_done, "the old answers came back");
        }
        done == [true; 2]
    });
    change.completes(&mut clients[0], "b");
    assert_in_step(&primary, &replica);
    restart_at(&mut primary, LATER);
    change.completes(&mut primary.client(), "b");
    assert_eq!(primary.digest(), replica.digest());
}

fn only_the_last_step_is_signalled(change: &Change) {
    let server = change.stage(Server::builder().config("notify-keyspace-events Kd"));
    let [mut starter, mut watcher, mut listener] = [(); 3].map(|()| server.client());
    listener.subscribe("SUBSCRIBE __keyspace@0__:b");
    starter.ok_all([change.start, "CLIENT TRACKING ON", "RANK.TOP b", "WATCH b"]);
    let (mut invalidations, mut early) = (Vec::new(), change.events[0] == "rank.turn");
    let is_announced = early;
    wait_until("the change", || {
        watcher.ok("WATCH b");
        let was_done = change.is_done(&mut listener, "b");
        invalidations.extend(starter.take_pushes());
        let is_disturbed =
            watcher.ok_all(["MULTI", "EXEC"])[1].is_null() || !(is_announced || invalidations.is_empty());
        let is_quiet = !is_disturbed || change.is_done(&mut listener, "b") || std::mem::take(&mut early);
        assert!(is_quiet, "progress was signalled");
        was_done
    });
    assert_eq!(invalidations, [json!(["invalidate", ["b"]])]);
    assert!(starter.ok_all(["MULTI", "EXEC"])[1].is_null(), "the WATCH held");
    let events: Vec<_> = listener.take_pushes().iter().map(|push| push[2].clone()).collect();
    assert_eq!(events, change.events);
}

fn files_written_halfway_complete_after_a_restart(change: &Change) {
    let silent = Port::reserve();
    let mut server = change.halfway(&silent);
    let digest = server.digest();
    let from_file = replica_of(from_rdb(files::rdb(&server)), &silent).start();
    files::rewrite_aof(&mut server.client());
    server.restart();
    for server in [server, from_file] {
        let mut client = server.client();
        assert_eq!(client.digest(), digest);
        assert!(!change.is_done(&mut client, "b"));
        set_clock(&mut client, LATER);
        // One packet, so that the writes come before the rest of the change.
        client.ok_all(["REPLICAOF NO ONE".to_owned()].into_iter().chain((0..50).flat_map(traffic)));
        change.completes(&mut client, "b");
    }
}

fn copies_made_halfway_complete_on_their_own(change: &Change) {
    let silent = Port::reserve();
    let server = change.halfway(&silent);
    let mut client = server.client();
    client.ok_all(["CONFIG SET replica-read-only no", "COPY b copied"]);
    let payload = dump(&mut client, "b");
    assert_eq!(restore(&mut client, "restored", &payload), "OK");
    for key in ["copied", "restored"] {
        assert_eq!(digest_of(&mut client, key), digest_of(&mut client, "b"), "{key}");
    }
    client.ok_all(["REPLICAOF NO ONE", "COPY b doomed", "RENAME b renamed", "UNLINK doomed"]);
    for key in ["copied", "restored", "renamed"] {
        change.completes(&mut client, key);
    }
}

fn a_replica_that_joins_halfway_follows_or_takes_over(change: &Change) {
    let silent = Port::reserve();
    let primary = change.halfway(&silent);
    let mut client = primary.client();
    // The timer writes nothing while clients may not.
    client.ok_all(["REPLICAOF NO ONE", "CLIENT PAUSE 600000 WRITE"]);
    let (follower, heir) = (primary.replica(), primary.replica());
    assert!(!change.is_done(&mut heir.client(), "b"));
    promote_at(&heir, LATER);
    change.completes(&mut heir.client(), "b");

    client.ok_all(["CLIENT UNPAUSE".to_owned()].into_iter().chain((0..50).flat_map(traffic)));
    change.completes(&mut client, "b");
    assert_in_step(&primary, &follower);
    change.completes(&mut follower.client(), "b");
}

fn memory_is_told_truly_and_comes_back(change: &Change) {
    /// What the server's own buffers may vary by.
    const SLACK: u64 = 150_000;
    let silent = Port::reserve();
    let payload = dump(&mut change.halfway(&silent).client(), "b");
    let server = replica_of(measured().config("replica-read-only no\nrepl-backlog-size 16kb"), &silent).start();
    let mut client = server.client();
    let start = used_memory(&mut client);
    for completes in [false, true] {
        // On a connection of its own, whose buffer goes with it.
        assert_eq!(restore(&mut server.client(), "b", &payload), "OK");
        if completes {
            promote_at(&server, LATER);
            set_clock(&mut client, LATER);
            assert_eq!(client.ok("RANK.INFO b")["rebuilding"], 0);
        }
        wait_until(&format!("MEMORY USAGE to be within a tenth (completed: {completes})"), || {
            let truth = used_memory(&mut client) - start;
            let told = client.ok_all(["MEMORY USAGE b", "MEMORY USAGE b SAMPLES 0"]);
            told.iter().all(|told| told.as_u64().expect("a size").abs_diff(truth) * 10 <= truth)
        });
        client.ok("DEL b");
        wait_until("the memory to come back", || used_memory(&mut client) <= start + SLACK);
    }
}
