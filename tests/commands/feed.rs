//! `RANK.FEED`, `RANK.SOURCE`, `NOMKBOARD`, and the counters of outcomes.

use testkit::{Server, error_of, json};

use crate::support::{Db, items, repeat};

/// The command for these events.
pub fn feed(head: &str, events: &[&str]) -> String {
    let framed = repeat(events.len(), |at| format!("{} {}", events[at].split_whitespace().count(), events[at]));
    format!("RANK.FEED {head} {} {framed}", events.len())
}

#[test]
fn each_event_does_what_its_command_would() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD laps FIELD time ASC GROUP team PERIOD DAY");
    let events = [
        "INCR ida 3 40 IN team red META Ida",
        "incr jo FIELDS 1 laps 5 NOMKBOARD",
        "SET kim 9 1 VIEW day",
        "SET jo IN team red",
        "INCR ida 3 2",
        "INCR lu 1 1",
        "REM lu IFEQ 1 1",
    ];
    assert_eq!(db.ok(feed("b", &events)), json!({"status": "applied", "position": null, "written": 7, "others": []}));
    db.is("RANK.TOP b IN team red WITHMETA", "1 ida [6 42] Ida; 2 jo [5 0] nil");
    db.is("RANK.TOP b 1 VIEW day", "1 kim [9 1]");
    db.is("RANK.GET b lu", "nil");
}

#[test]
fn events_that_are_not_simply_applied_are_reported_and_counted() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD points CAP 10 PERIOD DAY");
    let events = [
        "INCR a 4 ID x VERSION 5",
        "INCR a 4 ID x",
        "INCR a 4 VERSION 5",
        "INCR a 4 NX",
        "INCR a 40 NOPARTIAL",
        "INCR a 40",
        "INCR b 1 AT 2027-03-09T10:00:00Z",
        "INCR c 1 XX AT 2027-03-09T10:00:00Z",
        "REM nobody",
    ];
    let reply = db.ok(feed("b", &events));
    let expected = json!([
        {"index": 1, "status": "duplicate"},
        {"index": 2, "status": "stale"},
        {"index": 3, "status": "skipped"},
        {"index": 4, "status": "rejected"},
        {"index": 5, "status": "capped"},
        {"index": 6, "status": "applied", "missed": ["day:2027-03-09"]},
        {"index": 7, "status": "skipped"},
        {"index": 8, "status": "skipped"},
    ]);
    assert_eq!((&reply["written"], &reply["others"]), (&json!(3), &expected));

    db.client.ok_all(events[1..8].iter().map(|event| format!("RANK.{}", event.replacen(' ', " b ", 1))));
    db.ok("RANK.MINCR b 1 nobody 1 XX");
    let counts = ["duplicate", "stale", "skipped", "rejected", "capped", "missed"];
    assert_eq!(counts.map(|name| db.client.info_number("rank", &format!("rank_writes_{name}"))), [2, 2, 4, 2, 2, 2]);
}

#[test]
fn a_bad_event_changes_nothing_and_blocks_nothing() {
    let mut db = Db::new();
    db.ok("RANK.SET b full 9223372036854775807");
    let bad = [
        ("", "INCR, SET or REM"),
        ("PURGE full", "'PURGE'"),
        ("INCR", "member is missing"),
        ("INCR a", "needs a value"),
        ("INCR a many", "'many'"),
        ("INCR full 1 META m", "overflow"),
        ("SET a 1 VIEW day", "day"),
        ("REM full VIEW nothing", "nothing"),
        ("INCR a 1 IN city x", "city"),
    ];
    // More than are fetched together, so that faults fall in every place of a group.
    let events: Vec<_> = (0..7).flat_map(|_| bad.iter().flat_map(|bad| [bad.0, "INCR good 1"])).collect();
    let reply = db.ok(feed("b SOURCE log 0 1", &events));
    assert_eq!((&reply["written"], &reply["position"], items(&reply["others"]).len()), (&json!(63), &json!("1"), 63));
    for (at, other) in items(&reply["others"]).iter().enumerate() {
        assert_eq!((&other["index"], &other["status"]), (&json!(2 * at), &json!("error")));
        let text = other["error"].as_str().unwrap();
        assert!(text.starts_with("ERR ") && text.contains(bad[at % bad.len()].1), "{other}");
    }
    db.is("RANK.TOP b WITHMETA", "1 full 9223372036854775807 nil; 2 good 63 nil");
    assert_eq!(db.client.info_number("rank", "rank_feed_errors"), 63);
}

#[test]
fn a_malformed_batch_is_refused_whole_and_names_the_event() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b");
    db.refuses("RANK.FEED b SOURCE s 0 1 2 3 INCR a 1 9 INCR b 1", "event 1 is malformed: its length is 9");
    db.refuses("RANK.FEED b 2 2 INCR a 1.5 3 INCR b 1", "event 1 is malformed: its length '1.5'");
    db.refuses("RANK.FEED b 2 3 INCR a 1", "event 1 is malformed: its length is missing");
    db.refuses("RANK.FEED b 1 -3 INCR a 1", "event 0 is malformed");
    db.refuses("RANK.FEED b 1 9223372036854775807 INCR a 1", "event 0 is malformed");
    db.refuses("RANK.FEED b 1 3 INCR a 1 3 INCR b 1", "event 0 is the last, but 4 more words");
    db.refuses("RANK.FEED b 0 3 INCR a 1", "no events");
    db.refuses("RANK.FEED b SOURCE s 0", "missing");
    db.refuses("RANK.FEED b SOURCE s 0 0 1 3 INCR a 1", "another position");
    db.ok("ZADD z 1 a");
    db.wrong_type("RANK.FEED z 0", "sorted set");
    db.wrong_type("RANK.SOURCE z s", "sorted set");
}

#[test]
fn limits() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b");
    let (longest, long) = ("x".repeat(256), "x".repeat(257));
    db.refuses(format!("RANK.FEED b SOURCE {long} 0 1 0"), "limit of 256");
    db.refuses(format!("RANK.FEED b SOURCE s 0 {long} 0"), "limit of 256");
    db.refuses(format!("RANK.SOURCE b {long}"), "limit of 256");
    db.ok(format!("RANK.FEED b SOURCE {longest} 0 {longest} 0"));
    db.is(format!("RANK.SOURCE b {longest}"), &longest);

    db.part_is(feed("b", &["INCR a 1"; 10_000]), "written", "10000");
    db.refuses(feed("b", &["INCR a 1"; 10_001]), "rank.max-rows");
    db.ok("CONFIG SET rank.max-rows 20000");
    db.refuses(feed("b WITHREPLIES", &["INCR a 1"; 10_001]), "at most 10000 events");
    let meta = "m".repeat(64 << 10);
    let words = ["RANK.FEED", "b", "1024"].into_iter().chain(["4", "SET", "a", "META", &meta].repeat(1024));
    let refusal = db.client.call(&words.collect::<Vec<_>>()).to_string();
    assert!(refusal.contains("event 1023 takes the batch past the limit of 64 MiB"), "{refusal}");
    db.is("RANK.TOP b WITHMETA", "1 a 10000 nil");

    db.client.ok_all((1..10_000).map(|number| format!("RANK.FEED b SOURCE s{number} 0 1 0")));
    db.refuses("RANK.FEED b SOURCE extra 0 1 1 3 INCR a 1", "10000 sources");
    db.part_is("RANK.FEED b SOURCE s1 1 2 0", "position", "2");
    db.ok("RANK.FEED b SOURCE s1 2 0 0");
    db.part_is("RANK.FEED b SOURCE extra 0 1 0", "status", "applied");
}

#[test]
fn a_position_is_compared_as_bytes_and_zero_forgets_it() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b");
    let bare = db.ok("MEMORY USAGE b SAMPLES 0");
    db.ok("RANK.FEED b SOURCE s 0 07 0");
    let before = db.client.digest();
    for from in ["0", "7", "7.0", "''"] {
        let reply = db.ok(format!("RANK.FEED b SOURCE s {from} 8 1 3 INCR a 1"));
        assert_eq!(reply, json!({"status": "mismatch", "position": "07", "written": 0, "others": []}));
    }
    db.part_is("RANK.FEED b SOURCE s 07 07 0", "status", "applied");
    assert_eq!(db.client.digest(), before);
    db.ok("RANK.FEED b SOURCE s 07 '' 0");
    assert_ne!(db.client.digest(), before);
    assert_eq!(db.ok("RANK.INFO b")["sources"], json!({"s": ""}));
    assert!(db.ok("MEMORY USAGE b SAMPLES 0").as_u64() > bare.as_u64());
    db.part_is("RANK.FEED b SOURCE s '' 0 0", "position", "0");
    assert_eq!((db.ok("RANK.INFO b")["sources"].take(), db.ok("MEMORY USAGE b SAMPLES 0")), (json!({}), bare));
}

#[test]
fn positions_outlast_resets_and_wrong_clocks_and_a_copy_has_its_own() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY");
    db.ok(feed("b SOURCE s 0 1", &["INCR a 1"]));
    db.client.ok_all(["RANK.SNAPSHOT b season RESET", "RANK.PURGE b a", "COPY b c", "RANK.FEED c SOURCE s 1 2 0"]);
    for time in ["2031-01-01T00:00:00Z", "2027-03-10T12:00:00Z", "2026-01-01T00:00:00Z"] {
        db.clock(time);
        db.ok("RANK.INCR b a 1");
        db.is("RANK.SOURCE b s", "1");
        db.is("RANK.SOURCE c s", "2");
    }
}

#[test]
fn a_batch_sends_one_keyspace_event_and_the_alerts_of_each_write() {
    let mut db = Db::with(Server::builder().config("notify-keyspace-events Kd"));
    db.ok("RANK.CREATE b ALERTTOP 1");
    let mut listener = db.server.client();
    listener.subscribe("SUBSCRIBE __keyspace@0__:b rank:b");
    let mut heard = |db: &mut Db, line: String| {
        db.ok(line);
        listener.take_pushes().iter().map(|push| push[2].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let messages = heard(&mut db, feed("b", &["INCR a 1", "SET b 2"]));
    assert_eq!((messages[0].as_str(), messages.len()), ("rank.feed", 4), "{messages:?}");
    assert_eq!(heard(&mut db, feed("b SOURCE s 0 1", &[])), ["rank.feed"]);
    for idle in [feed("b", &["REM c", "INCR a x"]), feed("b SOURCE s 0 1", &["INCR a 9"])] {
        assert_eq!(heard(&mut db, idle), [""; 0]);
    }
}

#[test]
fn nomkboard_makes_a_missing_key_an_error_whatever_fields_the_write_has() {
    let mut db = Db::new();
    let one = [
        "INCR b a 1",
        "SET b a 1",
        "SET b a",
        "REM b a",
        "REM b a VERSION 2",
        "MINCR b 1 a 1",
        "MSET b 1 a 1",
        "MREM b 1 a",
    ];
    let several = ["INCR b a 1 2 IN city x", "SET b a 1.5 VIEW day", "MINCR b 2 a 1 2 c 3 4", "REM b a IFEQ 1 2"];
    for line in one.iter().chain(&several) {
        db.refuses(format!("RANK.{line} nomkboard"), "ERR no such board");
    }
    db.refuses("RANK.FEED b 0", "ERR no such board");
    db.refuses("RANK.SOURCE b s", "ERR no such board");
    // It is an option only where an option can stand.
    db.is("RANK.SET b NOMKBOARD 1 META NOMKBOARD", "applied 1 nil 1");
    db.client.ok_all(one.map(|line| format!("RANK.{line} NOMKBOARD")));
}

#[test]
fn mset_nx_writes_only_members_that_are_absent() {
    let mut db = Db::new();
    db.ok("RANK.SET b ida 9");
    db.is("RANK.MSET b 3 ida 1 jo 2 jo 3 NX", "1");
    db.is("RANK.TOP b", "1 ida 9; 2 jo 2");
    db.refuses("RANK.MSET b 1 a 1 NX XX", "together");
    db.refuses("RANK.MINCR b 1 a 1 NX", "NX");
}

/// From 8,192 members on, the members of several events are looked up before the first is applied.
#[test]
fn events_that_were_fetched_ahead_see_what_the_events_before_them_did() {
    let mut db = Db::new();
    let replica = db.server.replica();
    db.ok("RANK.CREATE fed GROUP city MAXLEN 10000 TIEBREAK MEMBER");
    db.client.ok_all((0..10_000).map(|n| format!("RANK.INCR fed m{n} {} IN city c{} META {n}", 100 + n, n % 7)));
    db.ok("COPY fed single");
    // `$` is a member in the middle, `_` one at the bottom, and `+` a new one.
    let patterns = [
        "REM $, INCR + 500, INCR $ 700, INCR $ 1 IN city c1",
        "INCR + 900 IN city c2, INCR _ 800, INCR _ 1, INCR + 1",
        "INCR + 1, INCR + 1, INCR + 600 IN city c3, REM +, SET + 650",
        "SET $ 0, INCR + 400, INCR $ 300 XX, INCR $ 300 NX, REM $, REM $",
        "INCR $ 5 IN city c4, INCR $ 5 IN city c5, SET $ IN city c6, REM $, INCR + 999, SET $ META m",
    ];
    for round in 0..40 {
        let bottom = db.ok("RANK.TOP fed 1 OFFSET 9990")[0][1].take();
        let pattern = patterns[round % patterns.len()].replace('$', &format!("m{}", 5_000 + round));
        let pattern = pattern.replace('+', &format!("new{round}")).replace('_', bottom.as_str().unwrap());
        // Padding moves the pattern along the steps of fetching, and new members evict.
        let padding = (0..round % 8).map(|n| format!("INCR pad{round}-{n} 7000"));
        let events: Vec<_> = padding.chain(pattern.split(", ").map(str::to_owned)).collect();
        let report = db.ok(feed("fed", &events.iter().map(String::as_str).collect::<Vec<_>>()));
        let replies =
            db.client.ok_all(events.iter().map(|event| format!("RANK.{}", event.replacen(' ', " single ", 1))));
        let written = replies.iter().filter(|reply| **reply == 1 || reply["status"] == "applied").count();
        assert_eq!(report["written"], written, "{events:?}: {report}");
    }
    let rows = |key: &str| format!("RANK.TOP {key} 10000 WITHMETA WITHGROUPS");
    let expected = db.ok(rows("single"));
    assert!(items(&expected).len() > 9_990 && db.ok(rows("fed")) == expected);
    replica.wait_synced(&db.server);
    assert_eq!(replica.digest(), db.client.digest());
}

/// The ids, leaves and branches that were found for an event may all have been freed by its turn.
#[test]
fn a_batch_that_drains_a_large_board_does_what_single_commands_would() {
    const MEMBERS: usize = 12_000;
    let (mut db, mut random) = (Db::new(), fastrand::Rng::with_seed(1));
    db.ok("RANK.CREATE fed FIELD a FIELD b GROUP city TIES SHARED TIEBREAK MEMBER MEMBERTTL 9000");
    db.client.ok_all((0..MEMBERS).map(|n| format!("RANK.INCR fed m{n} {} {} IN city c{}", n / 300, n % 3, n / 200)));
    db.ok("COPY fed single");
    let mut events = Vec::new();
    for member in 0..MEMBERS {
        let near = (member + random.usize(..30)).saturating_sub(15);
        let options = ["XX", "XX IN city c59", &format!("XX ID {}", random.u8(..4))][random.usize(..3)].to_owned();
        events.extend([format!("REM m{member}"), format!("INCR m{near} {} 1 {options}", random.u8(..2))]);
    }
    while !events.is_empty() {
        let len = [1, 2, 9, 25, 1_500][random.usize(..5)].min(events.len());
        let batch: Vec<_> = events.drain(..len).collect();
        let report = db.ok(feed("fed WITHREPLIES", &batch.iter().map(String::as_str).collect::<Vec<_>>()));
        let replies =
            db.client.ok_all(batch.iter().map(|event| format!("RANK.{}", event.replacen(' ', " single ", 1))));
        assert!(*items(&report["replies"]) == replies, "with {} events left", events.len());
    }
    db.is("RANK.COUNT fed", "0");
}

#[test]
fn withreplies_gives_what_the_single_commands_would() {
    let definitions = [
        "TIEBREAK MEMBER",
        "TIES SHARED MAXLEN 9000",
        "FIELD score CAP 120 TIES DENSE PERIOD DAY ROLLING 3 DAY TIEBREAK MEMBER",
        "FIELD score FLOAT ASC PERIOD DAY NOALL TIEBREAK MEMBER",
    ];
    let kinds = [
        "INCR $ # IN city oslo",
        "INCR $ # ID same",
        "INCR $ # AT 2027-03-09T12:00:00Z",
        "INCR $ # AT 2027-03-09T12:00:00Z AMEND",
        "INCR $ # VIEW day",
        "INCR $ lots",
        "INCR +$ #",
        "SET $ # BEST",
        "SET $ # NX",
        "SET $ # VERSION #",
        "SET $ META m",
        "REM $",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for definition in definitions {
        let mut db = Db::new();
        db.ok(format!("RANK.CREATE fed {definition} GROUP city"));
        db.client.ok_all((0..9_000).map(|n| format!("RANK.INCR fed m{n} {}", 1 + n % 100)));
        db.client.ok_all(["RANK.HIDE fed m3", "COPY fed single"]);
        let mut event = |_| {
            let kind = kinds[random.usize(..kinds.len())];
            kind.replace('$', &format!("m{}", random.u8(..20))).replace('#', &random.u8(1..90).to_string())
        };
        let events: Vec<_> = (0..400).map(&mut event).collect();
        let report = db.ok(feed("fed WITHREPLIES", &events.iter().map(String::as_str).collect::<Vec<_>>()));
        assert_eq!(items(&report["replies"]).len(), events.len());
        for (event, fed) in events.iter().zip(items(&report["replies"])) {
            let single = db.client.run(format!("RANK.{}", event.replacen(' ', " single ", 1)));
            assert_eq!(*fed, if error_of(&single).is_some() { json!(null) } else { single }, "{definition}: {event}");
        }
    }
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD heat HALFLIFE 3600");
    db.part_is("RANK.FEED b WITHREPLIES 1 3 INCR a 5", "replies/0/score", "5");
    assert_eq!(db.ok("RANK.FEED b SOURCE s 1 2 WITHREPLIES 1 3 INCR a 1")["replies"], json!([]));
}

#[test]
fn an_event_may_name_a_period_that_an_earlier_one_opened_early() {
    let mut db = Db::new();
    db.clock("2027-03-10T23:30:00Z");
    let events = ["INCR a 1 AT 2027-03-11T00:10:00Z", "INCR c 1 VIEW day:2027-03-11"];
    db.client.ok_all(["RANK.CREATE fed PERIOD DAY", "RANK.CREATE single PERIOD DAY"]);
    db.client.ok_all(events.map(|event| format!("RANK.{}", event.replacen(' ', " single ", 1))));
    assert_eq!(db.ok(feed("fed", &events)), json!({"status": "applied", "position": null, "written": 2, "others": []}));
    for key in ["fed", "single"] {
        db.is(format!("RANK.TOP {key} VIEW day:2027-03-11"), "1 c 1; 2 a 1");
    }
}
