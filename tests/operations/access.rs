//! ACL rules hold for every command, and the documented ones work.

use std::collections::BTreeSet;

use testkit::{Client, Kind, Server, error_of, json};

use crate::support::*;

const MANUAL: &str = include_str!("../../docs/operations.md");

/// Every command, with `$1` and `$2` for its keys. Each succeeds on the boards of [`reset`].
const READS: [&str; 16] = [
    "RANK.AMONG $1 1 ann",
    "RANK.BYSCORE $1 0 9",
    "RANK.COUNT $1",
    "RANK.GET $1 ann",
    "RANK.HISTORY $1 ann",
    "RANK.INFO $1",
    "RANK.NEAR $1 ann",
    "RANK.NEARSHARDS 2 $1 $2 ann",
    "RANK.PAGE $1 1 5",
    "RANK.PLACE $1 5",
    "RANK.SAMPLE $1 1",
    "RANK.SCAN $1 0",
    "RANK.SOURCE $1 log",
    "RANK.TOP $1",
    "RANK.TOPSHARDS 2 $1 $2 5",
    "RANK.VIEWS $1",
];
const WRITES: [&str; 16] = [
    "RANK.ALTER $1 LATE 5",
    "RANK.CREATE $1 IFNOTEXISTS",
    "RANK.DROP $1 old",
    "RANK.FEED $1 1 3 INCR ann 1",
    "RANK.HIDE $1 ann",
    "RANK.INCR $1 ann 1",
    "RANK.MINCR $1 1 ann 1",
    "RANK.MREM $1 1 ann",
    "RANK.MSET $1 1 ann 7",
    "RANK.PURGE $1 ann",
    "RANK.REM $1 ann",
    "RANK.RENAME $1 ann anna",
    "RANK.SET $1 ann 7",
    "RANK.SNAPSHOT $1 new",
    "RANK.TRIM $1 0",
    "RANK.UNHIDE $1 ann",
];
const INTERNAL: [&str; 3] = ["RANK.APPLY $1 x", "RANK.DEBUG CHECK $1", "RANK.DEBUG PANIC $1"];

fn reset(admin: &mut Client) {
    admin.ok_all(["FLUSHALL", "RANK.INCR board:1 ann 1", "RANK.SNAPSHOT board:1 old"]);
    admin.ok_all(["RANK.INCR board:2 bob 1", "RANK.INCR secret cat 1"]);
}

fn with_keys(line: &str, first: &str, second: &str) -> String {
    line.replace("$1", first).replace("$2", second)
}

fn name_of(line: &str) -> String {
    line.split(' ').next().expect("a name").to_lowercase()
}

fn log_in(server: &Server, user: &str, password: &str) -> Client {
    let mut client = server.client();
    client.ok(format!("AUTH {user} {password}"));
    client
}

fn user_with(server: &Server, rules: &str) -> Client {
    server.client().ok(format!("ACL SETUSER u reset on >pw {rules}"));
    log_in(server, "u", "pw")
}

#[track_caller]
fn assert_allowed(server: &Server, user: &mut Client, lines: &[&str]) {
    for line in lines {
        reset(&mut server.client());
        user.ok(with_keys(line, "board:1", "board:2"));
    }
}

#[track_caller]
fn assert_denied(server: &Server, user: &mut Client, lines: &[&str], keys: [&str; 2]) {
    reset(&mut server.client());
    let digest = server.digest();
    for line in lines {
        let refusal = user.error(with_keys(line, keys[0], keys[1]));
        assert!(refusal.starts_with("NOPERM"), "{line}: {refusal}");
    }
    assert_eq!(server.digest(), digest);
}

#[test]
fn these_tests_know_every_command() {
    let server = Server::start();
    let listed = server.client().ok("COMMAND LIST FILTERBY MODULE rank");
    let listed: Vec<String> = serde_json::from_value(listed).expect("names");
    let listed = listed.iter().map(|name| name.split('|').next().expect("a name"));
    let known = READS.iter().chain(&WRITES).chain(&INTERNAL);
    assert_eq!(listed.map(name_of).collect::<BTreeSet<_>>(), known.map(|line| name_of(line)).collect());
}

#[test]
fn every_command_declares_its_keys_and_documents_its_arguments() {
    let server = Server::start();
    let mut client = server.client();
    for line in READS.iter().chain(&WRITES) {
        let keys = client.ok(format!("COMMAND GETKEYS {}", with_keys(line, "a", "b")));
        let expected = if line.contains("$2") { json!(["a", "b"]) } else { json!(["a"]) };
        assert_eq!(keys, expected, "{line}");
        let docs = client.ok(format!("COMMAND DOCS {}", name_of(line)));
        let docs = docs.as_object().and_then(|map| map.values().next()).expect("docs");
        assert!(docs["summary"].is_string() && docs["arguments"].is_array(), "{line}");
    }
}

#[test]
fn key_patterns_hold_for_every_key_of_every_command() {
    let server = Server::start();
    let mut user = user_with(&server, "+@all ~board:*");
    for lines in [&READS[..], &WRITES] {
        assert_allowed(&server, &mut user, lines);
        assert_denied(&server, &mut user, lines, ["secret", "board:2"]);
    }
    assert_denied(&server, &mut user, &INTERNAL, ["secret", ""]);
    let merges: Vec<_> = READS.into_iter().filter(|line| line.contains("$2")).collect();
    assert_denied(&server, &mut user, &merges, ["board:1", "secret"]);
}

#[test]
fn no_spelling_of_numkeys_slips_a_key_past_the_patterns() {
    let server = Server::start();
    reset(&mut server.client());
    let mut user = user_with(&server, "+@all ~board:*");
    for count in ["0", "-1", "3", "99", "+2", "02", "2.0", "2e0", "0.2e1", "4294967298", "' 2'"] {
        for (command, last) in [("TOPSHARDS", "5"), ("NEARSHARDS", "cat")] {
            user.error(format!("RANK.{command} {count} board:1 secret {last}"));
        }
    }
}

#[test]
fn a_user_with_read_only_keys_reads_everything_and_changes_nothing() {
    let server = Server::start();
    let mut user = user_with(&server, "+@all %R~board:*");
    assert_allowed(&server, &mut user, &READS);
    assert_denied(&server, &mut user, &WRITES, ["board:1", ""]);
    let script = "EVAL \"return redis.call('RANK.INCR', 'board:1', 'ann', 1)\" 0";
    user.error(script);
    user.error("RANK.DEBUG PANIC board:1");
    assert_eq!(user.ok("RANK.GET board:1 ann"), json!([1, "ann", "1"]));
}

#[test]
fn a_user_with_write_only_keys_learns_no_score() {
    let server = Server::start();
    let mut user = user_with(&server, "+@all %W~board:*");
    assert_denied(&server, &mut user, &READS, ["board:1", "board:2"]);
    let telling = ["RANK.INCR $1 ann 0", "RANK.SET $1 ann 0 NX", "RANK.FEED $1 1 5 SET ann 0 IFEQ 1"];
    assert_denied(&server, &mut user, &telling, ["board:1", ""]);
}

/// A command by itself, in a transaction and in a script.
fn forms(line: &str) -> [Vec<String>; 3] {
    let script = format!("EVAL 'return redis.call(unpack(ARGV))' 0 {line}");
    [vec![line.into()], vec!["MULTI".into(), line.into(), "EXEC".into()], vec![script]]
}

#[test]
fn changing_history_needs_the_right_to_purge() {
    let server = Server::start();
    let mut admin = server.client();
    let corrections = [
        "RANK.INCR board:1 ann 1 VIEW old AMEND",
        "RANK.INCR board:1 ann 1 amend",
        "RANK.INCR board:new ann 1 AMEND",
        "RANK.SET board:1 ann 7 AMEND VIEW old",
        "RANK.REM board:1 ann VIEW old AMEND",
        "RANK.MINCR board:1 1 ann 1 VIEW old AMEND",
        "RANK.MSET board:1 1 ann 7 VIEW old AMEND",
        "RANK.MREM board:1 1 ann VIEW old AMEND",
        "RANK.HIDE board:1 ann VIEW old",
        "RANK.HIDE board:1 ann ALLVIEWS",
        "RANK.UNHIDE board:1 ann VIEW old",
        "RANK.UNHIDE board:1 ann ALLVIEWS",
        "RANK.FEED board:1 SOURCE log 0 1 2 3 INCR ann 1 6 INCR ann 1 VIEW old AMEND",
        "RANK.FEED board:1 1 5 REM ann VIEW old AMEND",
    ];
    // The second has the right, but for other keys.
    for rules in ["~board:* +@all -rank.purge", "~board:* +@all -rank.purge (~secret +rank.purge)"] {
        let mut user = user_with(&server, rules);
        reset(&mut admin);
        let digest = admin.digest();
        for lines in corrections.into_iter().flat_map(forms) {
            let refusal = user.run_all(&lines).pop().unwrap().to_string();
            assert!(
                refusal.contains("NOPERM") && refusal.to_lowercase().contains("rank.purge"),
                "{lines:?}: {refusal}"
            );
            assert_eq!(admin.digest(), digest, "{lines:?}");
        }
        assert_denied(&server, &mut user, &corrections, ["", ""]);
    }
    let mut user = user_with(&server, "~board:* +@all");
    for lines in corrections.into_iter().flat_map(forms) {
        reset(&mut admin);
        let reply = user.ok_all(&lines).pop().unwrap();
        assert!(!reply.to_string().contains("error"), "{lines:?}: {reply}");
    }
}

#[test]
fn nothing_else_needs_the_right_to_purge() {
    let server = Server::start();
    let mut user = user_with(&server, "~board:* +@all -rank.purge");
    let spelled_alike = [
        "RANK.INCR $1 amend 1 META AMEND ID amend",
        "RANK.MSET $1 1 AMEND 1",
        "RANK.MREM $1 1 AMEND",
        "RANK.HIDE $1 ALLVIEWS",
        "RANK.FEED $1 2 5 SET AMEND 1 META amend 2 REM AMEND",
        "RANK.GET $1 ann WITHHIDDEN",
    ];
    let others = WRITES.into_iter().filter(|line| !line.contains("PURGE"));
    assert_allowed(&server, &mut user, &others.chain(spelled_alike).collect::<Vec<_>>());
}

#[test]
fn an_event_needs_the_right_to_its_command_in_a_transaction_and_a_script_too() {
    let server = Server::start();
    let mut user = user_with(&server, "~board:* +rank.feed +rank.incr +eval +multi +exec");
    let (allowed, forbidden) = ("board:1 1 3 INCR ann 1", "board:1 SOURCE log 0 1 2 3 INCR ann 1 2 REM ann");
    reset(&mut server.client());
    let forms = |words: &str| forms(&format!("RANK.FEED {words}"));
    for lines in forms(forbidden) {
        let refusal = user.run_all(&lines).pop().unwrap().to_string();
        assert!(refusal.contains("NOPERM") && refusal.contains("rank.rem"), "{lines:?}: {refusal}");
    }
    forms(allowed).into_iter().for_each(|lines| drop(user.ok_all(lines)));
    let mut admin = server.client();
    assert_eq!(admin.ok_all(["RANK.GET board:1 ann", "RANK.SOURCE board:1 log"]), [json!([1, "ann", "4"]), json!("0")]);
    assert_eq!(admin.ok("ACL LOG 1")[0]["object"], "rank.rem");
}

#[test]
fn events_from_an_aof_have_no_user_to_check() {
    let feed = "RANK.FEED b 1 3 INCR ann 1";
    let lines = ["RANK.CREATE b".into(), feed.into(), format!("EVAL 'return redis.call(unpack(ARGV))' 0 {feed}")];
    let commands: Vec<_> = lines.iter().map(|line: &String| testkit::split_words(line)).collect();
    let server = from_aof(crate::payload::write_aof(&commands)).start();
    assert_eq!(server.client().ok("RANK.GET b ann"), json!([1, "ann", "2"]));
}

#[test]
fn categories_cover_the_commands_except_on_redis_7_0() {
    let server = Server::start();
    let mut reader = user_with(&server, "+@read ~*");
    if (server.kind(), server.version()) == (Kind::Redis, (7, 0)) {
        // The manual warns of both.
        assert_denied(&server, &mut reader, &READS, ["board:1", "board:2"]);
        assert_allowed(&server, &mut user_with(&server, "+@all -@write ~*"), &WRITES);
        return;
    }
    assert_allowed(&server, &mut reader, &READS);
    assert_denied(&server, &mut reader, &WRITES, ["board:1", ""]);
    let mut user = user_with(&server, "+@all -@write ~*");
    assert_denied(&server, &mut user, &WRITES, ["board:1", ""]);
    assert_allowed(&server, &mut user_with(&server, "+@write ~*"), &WRITES);
}

#[test]
fn the_users_in_the_manual_work() {
    let users = MANUAL.lines().filter(|line| line.starts_with("user "));
    let server = users.fold(Server::builder(), |setup, line| setup.config(line)).start();

    let mut writer = log_in(&server, "writer", "change-me");
    assert_allowed(&server, &mut writer, &[&READS[..], &WRITES].concat());
    assert_denied(&server, &mut writer, &WRITES, ["secret", ""]);
    assert_denied(&server, &mut writer, &INTERNAL, ["board:1", ""]);
    for name in ["reader", "analyst"] {
        let mut reader = log_in(&server, name, "change-me");
        assert_allowed(&server, &mut reader, &READS);
        assert_denied(&server, &mut reader, &WRITES, ["board:1", ""]);
    }
}

#[test]
fn an_aof_loads_whole_with_the_default_user_off_as_the_manual_has_it() {
    let line = "user default off ~* &* +@all";
    assert!(MANUAL.contains(line));
    let mut server = with_aof(false).start();
    let mut client = server.client();
    client.ok_all(["RANK.INCR a ann 1 EX 60", "RANK.INCR b bob 1 EX 60"]);
    shift_clock(&mut client, HOUR_MS);
    let digest = client.digest();
    server.reconfigure(|setup| setup.config(line).config("user admin on >pw ~* +@all"));
    server.restart();
    let mut admin = server.client_resp2();
    assert!(admin.error("RANK.TOP a").starts_with("NOAUTH"));
    admin.ok("AUTH admin pw");
    assert_eq!(admin.digest(), digest);
}

#[test]
fn debug_commands_are_off_unless_enabled_at_start_up() {
    let server = Server::builder().without_debug_commands().start();
    let mut client = server.client();
    client.ok("RANK.INCR b ann 1");
    client.error("CONFIG SET rank.debug-commands yes");
    for line in ["RANK.DEBUG PANIC b", "RANK.DEBUG CLOCK 1800000000000"] {
        assert!(error_of(&client.run(line)).is_some(), "{line}");
    }
    assert_eq!(counter(&mut client, "panics"), 0);
}
