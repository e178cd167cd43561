//! Periods on servers whose clock is not the one that the writes saw.

use jiff::Timestamp;
use testkit::{Client, Port, Server, Value, json, wait_until};

use crate::files;
use crate::support::*;

const BOARD: &str = "RANK.CREATE b PERIOD DAY TOP 2 PERIOD WEEK AUTOSNAP DAY KEEP 9";

/// Ties whose order is not that of the names, on both sides of a midnight, and a late event.
fn play_over_midnight(client: &mut Client) {
    set_clock(client, "2026-03-02T23:30:00Z");
    client.ok_all([BOARD, "RANK.INCR b zed 5", "RANK.INCR b ann 5", "RANK.INCR b cat 1"]);
    set_clock(client, "2026-03-03T00:01:00Z");
    client.ok_all(["RANK.INCR b eve 5", "RANK.INCR b dan 5"]);
    client.ok("RANK.INCR b cat 1 AT 2026-03-02T23:59:00Z");
    set_clock(client, "2026-03-03T00:30:00Z");
}

#[track_caller]
fn assert_played_over_midnight(client: &mut Client) {
    for (view, rows) in [
        ("day:2026-03-02", json!([[1, "zed", "5"], [2, "ann", "5"]])),
        ("day:2026-03-03", json!([[1, "eve", "5"], [2, "dan", "5"]])),
        ("all:day:2026-03-02", json!([[1, "zed", "5"], [2, "ann", "5"], [3, "cat", "1"]])),
    ] {
        assert_eq!(client.ok(format!("RANK.TOP b VIEW {view}")), rows, "{view}");
    }
    let last = client.ok("RANK.GET b cat VIEW week:2026-W10");
    assert_eq!(last, json!([5, "cat", "2"]));
}

#[test]
fn a_replica_that_lags_over_midnight_ends_as_its_primary() {
    let primary = Server::start();
    let replica = primary.replica();
    let mut lagging = replica.client();
    set_clock(&mut lagging, "2026-03-03T00:30:00Z");
    lagging.ok("CLIENT PAUSE 600000 WRITE");
    let mut client = primary.client();
    play_over_midnight(&mut client);
    assert_eq!(lagging.ok("DBSIZE"), 0);
    lagging.ok("CLIENT UNPAUSE");
    assert_in_step(&primary, &replica);
    assert_played_over_midnight(&mut lagging);
    assert_eq!(lagging.ok("RANK.VIEWS b"), client.ok("RANK.VIEWS b"));
}

#[test]
fn a_replica_whose_clock_passes_midnight_first_shows_the_new_day() {
    let primary = start_at(Server::builder(), NOON);
    primary.client().ok_all([BOARD, "RANK.INCR b ann 5"]);
    let replica = primary.replica();
    let mut client = replica.client();
    set_clock(&mut client, "2026-03-03T00:00:01Z");
    assert_eq!(client.ok("RANK.TOP b VIEW day"), json!([]));
    for view in ["day:-1", "all:day:-1"] {
        let rows = client.ok(format!("RANK.TOP b VIEW {view}"));
        assert_eq!(rows, json!([[1, "ann", "5"]]), "{view}");
    }
    assert_in_step(&primary, &replica);
}

#[test]
fn an_aof_replayed_days_later_ends_as_the_server_that_kept_running() {
    const LATER: &str = "2026-03-07T12:00:00Z";
    let running = with_aof(false).start();
    let mut client = running.client();
    play_over_midnight(&mut client);
    let silent = Port::reserve();
    let replayed = replica_of(from_aof(files::aof(&running, "incr")), &silent).start();
    assert_eq!(replayed.digest(), client.digest());
    promote_at(&replayed, LATER);
    for day in 4..=7 {
        set_clock(&mut client, &format!("2026-03-0{day}T12:00:00Z"));
    }
    let mut late = replayed.client();
    set_clock(&mut late, LATER);
    assert_played_over_midnight(&mut late);
    assert_eq!(late.ok("RANK.VIEWS b"), client.ok("RANK.VIEWS b"));
}

/// A zone in which it is now about noon, so that no midnight passes during a test.
fn zone_at_noon() -> String {
    let hour = Timestamp::now().as_millisecond() % DAY_MS / HOUR_MS;
    format!("{:+03}:00", 12 - hour)
}

#[test]
fn a_server_that_was_down_over_several_boundaries_catches_up_in_order() {
    let mut server = with_aof(true).start();
    let mut client = server.client();
    shift_clock(&mut client, -4 * DAY_MS);
    client.ok(format!("{BOARD} TZ {}", zone_at_noon()));
    client.ok_all(["RANK.INCR b ann 3", "RANK.INCR b bob 2"]);
    client.ok(format!("RANK.INCR b two-days 1 PX {}", 2 * DAY_MS));
    server.restart();

    let mut client = server.client();
    wait_until("the deadline", || counter(&mut client, "expired_members") == 1);
    wait_until("the last midnight", || client.ok("RANK.COUNT b VIEW all:day:-1") == 2);
    let counts = |client: &mut Client, kind: &str| -> Vec<Value> {
        client.ok_all((1..=4).map(|back| format!("RANK.COUNT b VIEW {kind}:-{back}")))
    };
    assert_eq!(counts(&mut client, "all:day"), [2, 2, 3, 3]);
    assert_eq!(counts(&mut client, "day"), [0, 0, 0, 2]);

    // Catching up is itself in the AOF.
    shift_clock(&mut client, 0);
    let digest = client.digest();
    server.restart();
    assert_eq!(server.digest(), digest);
}

#[test]
fn a_restart_on_a_clock_years_ahead_destroys_no_history() {
    let mut server = with_aof(false).start();
    play_over_midnight(&mut server.client());
    restart_at(&mut server, "2031-01-01T12:00:00Z");
    let mut client = server.client();
    set_clock(&mut client, "2031-01-01T13:00:00Z");
    client.error("RANK.TOP b VIEW day:2026-03-02");
    files::rewrite_aof(&mut client);

    restart_at(&mut server, "2026-03-03T03:00:00Z");
    let mut client = server.client();
    set_clock(&mut client, "2026-03-03T03:01:00Z");
    assert_played_over_midnight(&mut client);
    assert_eq!(client.ok("RANK.INCR b dan 1 VIEW day")["score"], "6");
    assert_healthy(&mut client);
}
