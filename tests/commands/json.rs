//! The `JSON` form of the reads.

use testkit::{Value, json};

use crate::support::Db;

fn parsed(db: &mut Db, read: &str) -> Value {
    let reply = db.ok(format!("RANK.{read} JSON"));
    serde_json::from_str(reply.as_str().expect("one UTF-8 string")).expect("valid JSON")
}

#[test]
fn every_read_has_a_json_form() {
    let mut db = Db::new();
    db.ok("RANK.SET b ann 9007199254740993");
    let row = json!({"rank": 1, "member": "ann", "score": "9007199254740993"});
    for (read, expected) in [
        ("GET b ann", row.clone()),
        ("GET b bo", json!(null)),
        ("TOP b", json!([row])),
        ("TOP missing", json!([])),
        ("NEAR b ann", json!([row])),
        ("NEAR b bo", json!(null)),
        ("PAGE b 1 5", json!({"total": 1, "page": 1, "pages": 1, "rows": [row]})),
        ("PAGE b OF bo 5", json!(null)),
        ("AMONG b 2 ann bo", json!([row])),
        ("BYSCORE b 0 +inf", json!([row])),
        ("SAMPLE b 2", json!([row])),
        ("SCAN b 0", json!(["0", [row]])),
        ("COUNT b", json!(1)),
        ("PLACE b 0", json!(2)),
        ("TOPSHARDS 2 b missing 5", json!([row])),
        ("NEARSHARDS 2 b missing ann", json!([row])),
    ] {
        assert_eq!(parsed(&mut db, read), expected, "{read}");
    }
}

#[test]
fn fields_and_extras_are_named() {
    let mut db = Db::new();
    db.ok(r#"RANK.CREATE b FIELD 'a"b' WEIGHT 2 FIELD km DECIMAL 1 WEIGHT 1 GROUP club"#);
    db.ok("RANK.SNAPSHOT b empty");
    db.ok("RANK.SET b ann 3 1.5 VERSION 4 IN club red AT 2027-01-02T03:04:05Z");
    let position = db.ok("RANK.GET b ann WITHPOSITION")[3].clone();
    let read = "GET b ann WITHMETA WITHTIME WITHPERCENT WITHVERSION WITHTTL WITHGROUPS \
        WITHPOSITION SINCE empty";
    let expected = json!({
        "rank": 1, "member": "ann", "score": {"total": "7.5", "a\"b": "3", "km": "1.5"},
        "meta": null, "time": "2027-01-02T03:04:05.000000Z", "percent": "100.00", "version": 4,
        "ttl": -1, "groups": [["club", "red", 1]], "position": position, "since": null});
    assert_eq!(parsed(&mut db, read), expected);
}

#[test]
fn any_bytes_are_safe_to_put_in_a_page() {
    let mut db = Db::new();
    db.ok(r#"RANK.SET b "</script>\"\\\n\x00é\xff" 1 META '{"a":"<b>"}'"#);
    let row = &parsed(&mut db, "TOP b WITHMETA")[0];
    assert_eq!(row["member"], "</script>\"\\\n\0é\u{fffd}");
    assert_eq!(row["meta"], r#"{"a":"<b>"}"#);
    assert!(!db.show("RANK.TOP b WITHMETA JSON").contains('<'));
}

/// The module may keep a rendered top page; no change may leave it stale.
#[test]
fn a_repeated_read_follows_every_change() {
    let mut db = Db::new();
    db.ok("RANK.MSET b 3 ann 3 bo 2 cy 1");
    for change in [
        "RANK.INCR b cy 5",
        "RANK.SET b ann META m",
        "RANK.HIDE b cy",
        "RANK.UNHIDE b cy",
        "RANK.REM b ann",
        "RANK.SET b di 99 EX 600",
        "RANK.DEBUG CLOCK 1900000000000",
        "RANK.TRIM b 1",
        "RANK.PURGE b cy",
        "RANK.MSET b 1 ed 1",
        "RANK.SNAPSHOT b old RESET",
    ] {
        let read = "TOP b 2 WITHMETA";
        assert_eq!(parsed(&mut db, read), parsed(&mut db, read));
        db.ok(change);
        let rows = db.ok(format!("RANK.{read}"));
        let objects = rows
            .as_array()
            .unwrap()
            .iter()
            .map(|row| json!({"rank": row[0], "member": row[1], "score": row[2], "meta": row[3]}));
        assert_eq!(parsed(&mut db, read), objects.collect::<Value>(), "{change}");
    }
}

#[test]
fn a_kept_page_follows_details_written_through_another_view() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY");
    let members = crate::support::repeat(300, |at| format!("m{at} {at}"));
    db.ok(format!("RANK.MSET b 300 {members} VIEW all"));
    for meta in ["old", "new"] {
        db.ok(format!("RANK.SET b m299 META {meta} VIEW day"));
        let page = db.ok("RANK.TOP b 5 WITHMETA JSON").to_string();
        assert!(page.contains(meta), "{page}");
    }
}

#[test]
fn a_kept_page_follows_every_correction() {
    let mut db = crate::amend::day_after("PERIOD DAY", &[crate::amend::THREE, "SNAPSHOT b s"]);
    // The page of `all` ends above the members that change, unless a rank elsewhere is part of it.
    let reads = ["TOP b 2 VIEW s", "TOP b 2 VIEW day:-1", "TOP b 1", "TOP b 1 SINCE s"];
    for change in [
        "SET b kim 99 VIEW s AMEND",
        "SET b kim META m VIEW s AMEND",
        "HIDE b kim VIEW s",
        "UNHIDE b kim VIEW s",
        "INCR b kim 15 AT 2027-03-10T23:00:00Z AMEND",
        "HIDE b kim ALLVIEWS",
        "UNHIDE b kim ALLVIEWS",
        "FEED b 1 5 REM kim VIEW s AMEND",
        "MSET b 1 lu 99 VIEW day:-1 AMEND",
        "RENAME b lu mo",
        "RENAME b ida eve",
        "RENAME b jo kim SUM",
    ] {
        let reads = reads.map(|read| format!("{read} WITHMETA"));
        reads.iter().for_each(|read| assert_eq!(parsed(&mut db, read), parsed(&mut db, read)));
        db.ok(format!("RANK.{change}"));
        // A restored board has kept no page.
        let payload = testkit::bytes_of(&db.ok("DUMP b"));
        assert_eq!(db.client.call(&[b"RESTORE", &b"fresh"[..], b"0", &payload, b"REPLACE"]), "OK");
        for read in &reads {
            assert_eq!(parsed(&mut db, read), parsed(&mut db, &read.replace(" b ", " fresh ")), "{change}: {read}");
        }
    }
}
