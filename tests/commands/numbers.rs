//! What each field type reads and prints, and how fields order a board.

use crate::support::Db;

fn check_type(kind: &str, read_as: &[(&str, &str)], refused: &[&str]) {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b FIELD amount {kind}"));
    for (input, printed) in read_as {
        db.part_is(format!("RANK.SET b ann {input}"), "score", printed);
    }
    let never = ["nan", "inf", "-inf", "1,000", "0x10", "1e", ".", "--1", "1_0", "''", "' 1'", "٣"];
    for input in refused.iter().chain(&never) {
        db.refuses(format!("RANK.SET b ann {input}"), "amount");
    }
}

#[test]
fn integers() {
    let read_as = [
        ("+12", "12"),
        ("0012", "12"),
        ("12.000", "12"),
        ("1.2E3", "1200"),
        ("1200e-2", "12"),
        ("-0", "0"),
        ("0e999999999", "0"),
        ("9223372036854775807", "9223372036854775807"),
        ("-9223372036854775808", "-9223372036854775808"),
    ];
    let refused = ["0.5", "1e-1", "1e19", "9223372036854775808", "1e99999999999999999999"];
    check_type("INT", &read_as, &refused);
}

#[test]
fn decimals() {
    let read_as = [
        ("7", "7.000"),
        (".25", "0.250"),
        ("-0.001", "-0.001"),
        ("1.23000000", "1.230"),
        ("5e-3", "0.005"),
        ("9223372036854775.807", "9223372036854775.807"),
    ];
    check_type("DECIMAL 3", &read_as, &["0.0001", "9223372036854775.808", "1e16"]);
}

#[test]
fn floats() {
    let read_as = [
        ("4.0", "4"),
        ("0.1", "0.1"),
        ("-0.0", "0"),
        ("1e-5", "0.00001"),
        ("1e16", "10000000000000000"),
        ("9007199254740993", "9007199254740992"),
    ];
    check_type("FLOAT", &read_as, &["1e309"]);
}

#[test]
fn extreme_floats_read_back_the_same() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x FLOAT");
    for value in [f64::MAX, f64::MIN, f64::MIN_POSITIVE, 5e-324, 1.5e-7, 2.5e21] {
        let reply = db.ok(format!("RANK.SET b ann {value:e}"));
        let printed = reply["score"].as_str().unwrap();
        assert!(printed.len() < 26, "{printed}");
        assert_eq!(printed.parse(), Ok(value));
    }
}

#[test]
fn sums_are_exact_or_refused() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD n FIELD d DECIMAL 1 FIELD f FLOAT");
    db.ok("RANK.INCR b ann 36028797018963968 0.1 0.1");
    db.part_is("RANK.INCR b ann 1 0.2 0.2", "score", "36028797018963969 0.3 0.30000000000000004");
    db.ok("RANK.SET b bo -9223372036854775808 922337203685477580.7 1e308");
    for values in ["-1", "1 0.1", "1 -1 1e308"] {
        db.refuses(format!("RANK.INCR b bo {values}"), "overflow");
    }
}

#[test]
fn each_type_sorts_across_zero_in_both_directions() {
    let mut db = Db::new();
    for kind in ["INT", "DECIMAL 0", "FLOAT"] {
        db.ok("DEL down up");
        db.ok(format!("RANK.CREATE down FIELD x {kind}"));
        db.ok(format!("RANK.CREATE up FIELD x {kind} ASC"));
        for key in ["down", "up"] {
            db.ok(format!("RANK.MSET {key} 5 z 0 p 2 n -2 P 300 N -300"));
        }
        db.is("RANK.TOP down", "1 P 300; 2 p 2; 3 z 0; 4 n -2; 5 N -300");
        db.is("RANK.TOP up", "1 N -300; 2 n -2; 3 z 0; 4 p 2; 5 P 300");
    }
}

#[test]
fn later_fields_settle_ties() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD solved FIELD minutes ASC FIELD style");
    db.ok("RANK.MSET b 4 ann 5 90 1 bo 5 80 1 cy 6 200 0 di 5 80 2");
    db.is("RANK.TOP b", "1 cy [6 200 0]; 2 di [5 80 2]; 3 bo [5 80 1]; 4 ann [5 90 1]");
}

#[test]
fn weights_give_an_exact_total() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD x ASC WEIGHT 0.25 FIELD y DECIMAL 1 WEIGHT -2 FIELD z WEIGHT 0");
    db.is("RANK.SET b ann 10 0.5 9", "applied 1 nil [1.50 10 0.5 9]");
    db.is("RANK.SET b bo 6", "applied 1 nil [1.50 6 0.0 0]");
    db.is("RANK.INCR b bo 0 1", "applied 2 1 [-0.50 6 1.0 0]");
    db.is("RANK.BYSCORE b 1.5 1.5", "1 ann [1.50 10 0.5 9]");
    db.refuses("RANK.SET b ann FIELDS 1 total 5", "total");
    db.refuses("RANK.SET b ann 9223372036854775807", "total");
}
