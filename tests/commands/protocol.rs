//! Wire types, what the server is told about each command, and what other clients see.

use testkit::{Reply, json, map_of, split_words};

use crate::support::{Db, items, notation};

/// A valid use of every public command, and whether it may write.
const COMMANDS: [(&str, bool); 32] = [
    ("CREATE k IFNOTEXISTS", true),
    ("ALTER k LATE 5", true),
    ("INFO k", false),
    ("INCR k m 1", true),
    ("SET k m 1", true),
    ("MINCR k 1 m 1", true),
    ("MSET k 1 m 1", true),
    ("FEED k 1 3 INCR m 1", true),
    ("SOURCE k s", false),
    ("GET k m", false),
    ("TOP k", false),
    ("NEAR k m", false),
    ("PAGE k 1 1", false),
    ("AMONG k 1 m", false),
    ("BYSCORE k 0 1", false),
    ("SAMPLE k 1", false),
    ("SCAN k 0", false),
    ("COUNT k", false),
    ("PLACE k 1", false),
    ("TOPSHARDS 1 k 1", false),
    ("NEARSHARDS 1 k m", false),
    ("SNAPSHOT k s", true),
    ("VIEWS k", false),
    ("HISTORY k m", false),
    ("DROP k s", true),
    ("HIDE k m", true),
    ("UNHIDE k m", true),
    ("TRIM k 1", true),
    ("RENAME k m n", true),
    ("REM k m", true),
    ("MREM k 1 m", true),
    ("PURGE k m", true),
];

/// The full names of the public commands.
pub fn command_names() -> impl Iterator<Item = String> {
    COMMANDS.iter().map(|(usage, _)| name_in(usage))
}

fn name_in(usage: &str) -> String {
    format!("RANK.{}", usage.split(' ').next().unwrap())
}

#[test]
fn the_list_above_is_whole() {
    let mut db = Db::new();
    let listed = db.ok("COMMAND LIST FILTERBY MODULE rank");
    let listed = items(&listed).iter().map(|name| notation(name).to_uppercase());
    let mut listed: Vec<_> = listed.filter(|name| !name.contains('|')).collect();
    let internal = ["RANK.APPLY", "RANK.DEBUG"].map(String::from);
    let mut expected: Vec<_> = command_names().chain(internal).collect();
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
}

#[test]
fn every_command_has_docs_flags_and_keys() {
    let mut db = Db::new();
    for (usage, writes) in COMMANDS {
        let name = name_in(usage);
        let docs = db.ok(format!("COMMAND DOCS {name}"));
        let docs = docs.as_object().unwrap().values().next().expect(usage);
        for part in ["summary", "complexity", "since"] {
            assert!(docs[part].as_str().is_some_and(|text| !text.is_empty()), "{name}: {part}");
        }
        assert!(items(&docs["arguments"]).iter().any(|arg| arg["type"] == "key"), "{name}");

        let flags = db.ok(format!("COMMAND INFO {name}"))[0][2].clone();
        let (flag, access) = if writes { ("write", "RW") } else { ("readonly", "RO") };
        assert!(items(&flags).contains(&json!(flag)), "{name}: {flags}");
        db.is(format!("COMMAND GETKEYS RANK.{usage}"), "k");
        db.part_is(format!("COMMAND GETKEYSANDFLAGS RANK.{usage}"), "0/1/0", access);
    }
    db.is("COMMAND GETKEYS RANK.TOPSHARDS 3 x y z 10 VIEW day", "x y z");
    db.is("COMMAND GETKEYS RANK.NEARSHARDS 2 x y ann 1", "x y");
}

#[test]
fn too_few_or_stray_arguments_are_errors() {
    let mut db = Db::new();
    for (usage, _) in COMMANDS {
        db.refuses(name_in(usage), "wrong number of arguments");
        db.refuses(format!("RANK.{usage} STRAY"), "");
        db.ok(format!("RANK.{usage}"));
    }
}

/// The types in a reply: `$` for a bulk string, `:` for an integer, `+` for a status, `_` for nil.
fn shape(reply: &Reply) -> String {
    match reply {
        Reply::Bulk(_) => "$".into(),
        Reply::Integer(_) => ":".into(),
        Reply::Status(_) => "+".into(),
        Reply::Nil => "_".into(),
        Reply::Array(items) => format!("[{}]", items.iter().map(shape).collect::<String>()),
        Reply::Map(pairs) => {
            let values: String = pairs.iter().map(|(_, value)| shape(value)).collect();
            format!("{{{values}}}")
        }
        other => format!("{other:?}"),
    }
}

#[test]
fn scores_are_strings_and_ranks_integers() {
    let mut db = Db::new();
    for (command, expected) in [
        ("CREATE f FIELD x FLOAT CAP 2 GROUP g", "+"),
        ("CREATE two FIELD x FIELD y", "+"),
        ("INCR f ann 1.5 IN g v META m", "{$:_$}"),
        ("INCR f ann 1.5", "{$::$$}"),
        ("SET f bo 1 XX", "{$___}"),
        ("SET two ann 1 2", "{$:_[$$]}"),
        ("MINCR two 1 ann 1 2", ":"),
        ("GET f bo", "_"),
        ("NEAR f bo", "_"),
        ("TOP two", "[[:$[$$]]]"),
        ("GET f ann WITHMETA WITHTIME WITHPERCENT WITHPOSITION", "[:$$$$$$]"),
        ("GET f ann WITHVERSION WITHTTL SINCE all WITHGROUPS", "[:$$:::[[$$:]]]"),
        ("PAGE f 1 1", "{:::[[:$$]]}"),
        ("SCAN f 0", "[$[[:$$]]]"),
        ("COUNT f", ":"),
        ("PLACE f 1", ":"),
        ("COUNT f JSON", "$"),
        ("HISTORY f ann", "[[$:$]]"),
        ("VIEWS f", "[{$$::__:}]"),
        ("HIDE f ann", ":"),
        ("GET f ann WITHHIDDEN", "[_$$]"),
        ("HISTORY f ann WITHHIDDEN", "[[$_$]]"),
        ("RENAME f ann bo", ":"),
    ] {
        let reply = db.client.call_raw(&split_words(&format!("RANK.{command}")));
        db.compare(command, &shape(&reply), expected);
    }
}

#[test]
fn resp2_flattens_maps_and_changes_nothing_else() {
    let mut db = Db::new();
    let mut old = db.server.client_resp2();
    let reply = json!(["status", "applied", "rank", 1, "previous", null, "score", "5"]);
    assert_eq!(old.ok("RANK.INCR b ann 5"), reply);
    for read in ["TOP b WITHMETA", "GET b bo", "NEAR b bo", "SCAN b 0", "HISTORY b ann"] {
        assert_eq!(old.ok(format!("RANK.{read}")), db.ok(format!("RANK.{read}")));
    }
    assert_eq!(map_of(&old.ok("RANK.PAGE b 1 5")), db.ok("RANK.PAGE b 1 5"));
    assert_eq!(map_of(&old.ok("RANK.VIEWS b")[0]), db.ok("RANK.VIEWS b")[0]);
    let field = map_of(&map_of(&old.ok("RANK.INFO b"))["fields"][0]);
    assert_eq!(field, db.ok("RANK.INFO b")["fields"][0]);
}

#[test]
fn only_real_changes_are_announced() {
    let mut db = Db::new();
    db.ok("CONFIG SET notify-keyspace-events Kd");
    let (mut listener, mut watcher) = (db.server.client(), db.server.client());
    listener.subscribe("SUBSCRIBE __keyspace@0__:b");
    watcher.ok("CLIENT TRACKING ON");
    for (command, event) in [
        ("SET b ann 1 XX", ""),
        ("CREATE b", "rank.create"),
        ("CREATE b IFNOTEXISTS", ""),
        ("ALTER b LATE 5", "rank.alter"),
        ("INCR b ann 1 ID e", "rank.incr"),
        ("INCR b ann 1 ID e", ""),
        ("INCR b ann x", ""),
        ("MSET b 3 bo 2 cy 3 di 4", "rank.set"),
        ("SET b bo 1 BEST", ""),
        ("TOP b", ""),
        ("HIDE b ann", "rank.hide"),
        ("HIDE b ann", ""),
        ("UNHIDE b ann", "rank.unhide"),
        ("SNAPSHOT b s", "rank.snapshot"),
        ("DROP b s", "rank.drop"),
        ("DROP b s", ""),
        ("TRIM b 3", "rank.trim"),
        ("TRIM b 3", ""),
        ("REM b bo", "rank.rem"),
        ("REM b bo", ""),
        ("PURGE b cy", "rank.purge"),
        ("SET b di EX 600", "rank.set"),
        ("DEBUG CLOCK 1900000000000", "rank.expired"),
    ] {
        watcher.ok_all(["RANK.TOPSHARDS 2 other b 1", "WATCH b", "MULTI"]);
        db.client.run(format!("RANK.{command}"));
        let events: Vec<_> = listener.take_pushes().iter().map(|push| notation(&push[2])).collect();
        db.compare(command, &events.join(" "), event);
        let aborted = watcher.ok("EXEC").is_null();
        let invalidated = !watcher.take_pushes().is_empty();
        assert_eq!([aborted, invalidated], [!event.is_empty(); 2], "{command}");
    }
}
