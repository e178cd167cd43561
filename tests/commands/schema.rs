//! `RANK.CREATE`, `RANK.ALTER` and `RANK.INFO`.

use testkit::{Value, bytes_of, json};

use crate::support::{Db, items};

const EVERYTHING: &str = "FIELD wins WEIGHT 3 CAP 9 PER WEEK FIELD laps DECIMAL 2 ASC WEIGHT -0.5 \
    TIEBREAK LAST TIES DENSE GROUP club GROUP age PERIOD DAY KEEP 4 TOP 50 PERIOD MONTH \
    AUTOSNAP WEEK KEEP 3 TOP 7 TZ Europe/Oslo DAYSTART 04:30 WEEKSTART SUN LATE 30 \
    MEMBERTTL 90000 DEDUP 45 MAXLEN 800 ALERTTOP 20 ALERTJUMP 5";

/// `RANK.INFO` without what depends on the contents.
fn settings(db: &mut Db, key: &str) -> Value {
    let mut info = db.ok(format!("RANK.INFO {key}"));
    for name in ["members", "memory", "create"] {
        info.as_object_mut().unwrap().remove(name).expect(name);
    }
    info
}

#[test]
fn a_write_makes_the_default_board() {
    let mut db = Db::new();
    db.is("RANK.CREATE made", "OK");
    db.ok("RANK.INCR auto ann 1");
    let field = json!({"name": "score", "type": "int", "digits": 0, "order": "desc",
        "weight": null, "cap": null, "per": null, "ratio": null, "atleast": null, "halflife": null});
    let defaults = json!({"fields": [field], "tiebreak": "first", "ties": "unique", "group": [],
        "period": [], "autosnap": [], "noall": 0, "tz": "UTC", "daystart": "00:00",
        "weekstart": "mon", "late": 600, "memberttl": 0, "dedup": 600, "maxlen": 0,
        "alerttop": 0, "alertjump": 0, "sources": {},
        "rebuilding": 0, "totals": [], "rolling": []});
    assert_eq!(settings(&mut db, "made"), defaults);
    assert_eq!(settings(&mut db, "auto"), defaults);
    db.is("TYPE made", "rankboard");
    db.part_is("RANK.INFO made", "members", "0");
    db.part_is("RANK.INFO auto", "members", "1");
    assert!(db.ok("RANK.INFO auto")["memory"].as_u64() > Some(0));
}

#[test]
fn info_gives_every_setting() {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {EVERYTHING}"));
    let expected = json!({
        "fields": [
            {"name": "wins", "type": "int", "digits": 0, "order": "desc",
             "weight": "3", "cap": "9", "per": "week", "ratio": null, "atleast": null, "halflife": null},
            {"name": "laps", "type": "decimal", "digits": 2, "order": "asc",
             "weight": "-0.5", "cap": null, "per": null, "ratio": null, "atleast": null, "halflife": null}],
        "tiebreak": "last", "ties": "dense", "group": ["club", "age"],
        "period": [{"unit": "day", "keep": 4, "top": 50}, {"unit": "month", "keep": 30, "top": 0}],
        "autosnap": [{"unit": "week", "keep": 3, "top": 7}],
        "noall": 0, "tz": "Europe/Oslo", "daystart": "04:30", "weekstart": "sun", "late": 30,
        "memberttl": 90000, "dedup": 45, "maxlen": 800, "alerttop": 20, "alertjump": 5, "sources": {},
        "rebuilding": 0, "totals": [], "rolling": []});
    assert_eq!(settings(&mut db, "b"), expected);
}

#[test]
fn the_create_arguments_make_a_twin() {
    let mut db = Db::new();
    let odd = "FIELD 'a b' FLOAT ASC PERIOD HOUR KEEP 0 NOALL TZ -03:30 DEDUP 0 LATE 0";
    for definition in ["", EVERYTHING, odd, "FIELD x WEIGHT 1.50"] {
        db.ok("DEL b twin");
        db.ok(format!("RANK.CREATE b {definition}"));
        let mut command = vec![b"RANK.CREATE".to_vec(), b"twin".to_vec()];
        command.extend(items(&db.ok("RANK.INFO b")["create"]).iter().map(bytes_of));
        assert_eq!(db.client.call(&command), "OK");
        assert_eq!(settings(&mut db, "twin"), settings(&mut db, "b"));
    }
    db.is("RANK.INCR twin ann 1", "applied 1 nil [1.50 1]");
}

#[test]
fn keywords_ignore_case_and_names_do_not() {
    let mut db = Db::new();
    db.ok("rank.create b ties shared Field x asc decimal 1 field X group G period day");
    db.is("rank.incr b ann fields 2 X 2 x 1 in G one", "applied 1 nil [1.0 2]");
    db.is("Rank.Top b view DAY in G one", "1 ann [1.0 2]");
    db.is("RANK.GET b Ann", "nil");
    db.refuses("RANK.TOP b IN g one", "group");
}

#[test]
fn bad_definitions_make_no_key() {
    let mut db = Db::new();
    for (definition, cause) in [
        ("FIELD", "FIELD"),
        ("FIELD DESC", "DESC"),
        ("FIELD total", "total"),
        ("FIELD x FIELD x", "x"),
        ("FIELD x INT FLOAT", "type"),
        ("FIELD x ASC DESC", "direction"),
        ("FIELD x DECIMAL", "DECIMAL"),
        ("FIELD x DECIMAL 10", "DECIMAL"),
        ("FIELD x DECIMAL -1", "DECIMAL"),
        ("FIELD x FLOAT WEIGHT 1", "FLOAT"),
        ("FIELD x WEIGHT 1 FIELD y", "WEIGHT"),
        ("FIELD x WEIGHT heavy", "WEIGHT"),
        ("FIELD x WEIGHT 0.0000000001", "WEIGHT"),
        ("FIELD x CAP -1", "CAP"),
        ("FIELD x CAP 1.5", "CAP"),
        ("FIELD x CAP 1 PER DECADE", "DECADE"),
        ("FIELD x PER DAY", "PER"),
        ("TIEBREAK RANDOM", "RANDOM"),
        ("TIES SOME", "SOME"),
        ("TIES SHARED TIES DENSE", "TIES"),
        ("GROUP g GROUP g", "group"),
        ("PERIOD MINUTE", "MINUTE"),
        ("PERIOD DAY PERIOD DAY", "PERIOD"),
        ("PERIOD DAY KEEP -1", "KEEP"),
        ("NOALL", "PERIOD"),
        ("NOALL PERIOD DAY AUTOSNAP DAY KEEP 1", "AUTOSNAP"),
        ("AUTOSNAP DAY", "KEEP"),
        ("TZ Middle/Earth", "Middle/Earth"),
        ("TZ +99:00", "+99:00"),
        ("DAYSTART 24:00", "DAYSTART"),
        ("DAYSTART noon", "DAYSTART"),
        ("WEEKSTART TUE", "TUE"),
        ("LATE -1", "LATE"),
        ("MEMBERTTL 9223372036854775807", "MEMBERTTL"),
        ("DEDUP soon", "DEDUP"),
        ("MAXLEN -3", "MAXLEN"),
        ("ALERTJUMP 3", "ALERTTOP"),
        ("COLOUR red", "COLOUR"),
    ] {
        db.refuses(format!("RANK.CREATE b {definition}"), cause);
    }
}

#[test]
fn ifnotexists_compares_what_cannot_be_altered() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x PERIOD DAY MAXLEN 5");
    db.refuses("RANK.CREATE b FIELD x PERIOD DAY MAXLEN 5", "exists");
    db.idle("RANK.CREATE b FIELD x CAP 3 PERIOD DAY KEEP 1 GROUP g IFNOTEXISTS", "OK");
    for (rest, cause) in [
        ("FIELD y", "field"),
        ("FIELD x ASC", "field"),
        ("FIELD x FLOAT", "field"),
        ("FIELD x WEIGHT 2", "field"),
        ("FIELD x FIELD y", "field"),
        ("FIELD x TIES SHARED", "TIES"),
        ("FIELD x TIEBREAK LAST", "TIEBREAK"),
        ("FIELD x NOALL", "NOALL"),
        ("FIELD x TZ Asia/Tokyo", "TZ"),
        ("FIELD x DAYSTART 01:00", "DAYSTART"),
        ("FIELD x WEEKSTART SUN", "WEEKSTART"),
    ] {
        db.refuses(format!("RANK.CREATE b IFNOTEXISTS PERIOD DAY {rest}"), cause);
    }
    db.is("RANK.CREATE other IFNOTEXISTS", "OK");
    db.is("TYPE other", "rankboard");
}

#[test]
fn alter_changes_only_what_it_names() {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {EVERYTHING}"));
    let mut expected = settings(&mut db, "b");
    db.is("RANK.ALTER b LATE 5 DEDUP 6 PERIOD DAY KEEP 2 GROUP town", "OK");
    db.is("RANK.ALTER b MEMBERTTL 0 MAXLEN 0 ALERTTOP 0 ALERTJUMP 0", "OK");
    db.is("RANK.ALTER b FIELD wins CAP 0 FIELD laps CAP 2.5 PER HOUR", "OK");
    for (path, value) in [
        ("/late", json!(5)),
        ("/dedup", json!(6)),
        ("/period/0/keep", json!(2)),
        ("/group", json!(["club", "age", "town"])),
        ("/memberttl", json!(0)),
        ("/maxlen", json!(0)),
        ("/alerttop", json!(0)),
        ("/alertjump", json!(0)),
        ("/fields/0/cap", json!(null)),
        ("/fields/0/per", json!(null)),
        ("/fields/1/cap", json!("2.50")),
        ("/fields/1/per", json!("hour")),
    ] {
        *expected.pointer_mut(path).unwrap() = value;
    }
    assert_eq!(settings(&mut db, "b"), expected);
}

#[test]
fn alter_refuses_the_rest_whole() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x");
    for (change, cause) in [
        ("FIELD x FLOAT", "FLOAT"),
        ("FIELD x ASC CAP 1", "ASC"),
        ("FIELD x WEIGHT 2", "WEIGHT"),
        ("FIELD nope CAP 1", "nope"),
        ("TIEBREAK LAST", "TIEBREAK"),
        ("TIES SHARED", "TIES"),
        ("PERIOD DAY NOALL", "NOALL"),
        ("TZ Asia/Tokyo", "TZ"),
        ("DAYSTART 03:00", "DAYSTART"),
        ("WEEKSTART SUN", "WEEKSTART"),
        ("IFNOTEXISTS", "IFNOTEXISTS"),
    ] {
        db.refuses(format!("RANK.ALTER b LATE 1 {change}"), cause);
    }
    db.refuses("RANK.ALTER missing LATE 1", "key");
    db.refuses("RANK.INFO missing", "key");
}

#[test]
fn auto_creation_can_be_turned_off() {
    let mut db = Db::new();
    db.ok("CONFIG SET rank.auto-create no");
    for write in ["INCR b ann 1", "SET b ann 1", "MINCR b 1 ann 1", "MSET b 1 ann 1"] {
        db.refuses(format!("RANK.{write}"), "RANK.CREATE");
    }
    db.is("RANK.TOP b", "");
    db.ok("RANK.CREATE b");
    db.is("RANK.INCR b ann 1", "applied 1 nil 1");
}
