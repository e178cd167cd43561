//! `GROUP … TOTALS`, and reads `BY` a group.

use testkit::json;

use crate::support::{Db, notation};

const MAX: i64 = i64::MAX;
const GUILDS: &str = "1 red 90 2; 2 blue 70 1; 3 green 70 2; 4 grey 5 1";

fn guilds(definition: &str) -> Db {
    let mut db = Db::new();
    db.ok(format!("RANK.CREATE b {definition}"));
    for (member, score, guild) in [
        ("a", 50, "red"),
        ("b", 40, "red"),
        ("d", 60, "green"),
        ("e", 10, "green"),
        ("c", 70, "blue"),
        ("f", 5, "grey"),
    ] {
        db.ok(format!("RANK.INCR b {member} {score} IN guild {guild}"));
    }
    db.ok("RANK.INCR b loner 500");
    db
}

#[test]
fn seven_reads_take_by() {
    let mut db = guilds("GROUP guild TOTALS TIEBREAK LAST");
    db.is("RANK.TOP b BY guild WITHCOUNT", GUILDS);
    db.is("RANK.TOP b 2 OFFSET 1 by guild", "2 blue 70; 3 green 70");
    db.is("RANK.GET b green BY guild WITHPERCENT WITHCOUNT", "3 green 70 50.00 2");
    db.is("RANK.GET b green BY guild WITHCOUNT WITHPERCENT TIES SHARED", "2 green 70 2 50.00");
    db.is("RANK.GET b a BY guild", "nil");
    db.is("RANK.NEAR b grey 1 FILL BY guild", "2 blue 70; 3 green 70; 4 grey 5");
    db.is("RANK.NEAR b pink BY guild", "nil");
    let page = json!({"total": 4, "page": 2, "pages": 2, "rows": [[4, "grey", "5"]]});
    assert_eq!([db.ok("RANK.PAGE b 2 3 BY guild"), db.ok("RANK.PAGE b OF grey 3 BY guild")], [page.clone(), page]);
    db.is("RANK.AMONG b 3 grey pink blue BY guild", "2 blue 70; 4 grey 5");
    db.is("RANK.AMONG b 2 grey blue RELATIVE BY guild", "1 blue 70; 2 grey 5");
    db.is("RANK.BYSCORE b 5 (90 LIMIT 1 5 BY guild", "3 green 70; 4 grey 5");
    db.is("RANK.COUNT b BY guild", "4");
    db.is("RANK.COUNT b 70 +inf BY guild", "3");
    db.is("RANK.GET b red BY guild WITHCOUNT JSON", r#"{"rank":1,"member":"red","score":"90","count":2}"#);
    db.is("RANK.TOP b 1 JSON", r#"[{"rank":1,"member":"loner","score":"500"}]"#);
    db.is("RANK.TOP b 1 BY guild JSON", r#"[{"rank":1,"member":"red","score":"90"}]"#);
    db.is("RANK.TOP missing BY guild WITHCOUNT", "");
    db.is("RANK.COUNT missing BY guild", "0");
}

#[test]
fn a_dense_board_reads_as_shared() {
    let mut db = guilds("GROUP guild TOTALS TIES DENSE");
    db.is("RANK.TOP b BY guild", "1 red 90; 2 blue 70; 2 green 70; 4 grey 5");
    db.is("RANK.GET b green BY guild TIES UNIQUE", "3 green 70");
    db.refuses("RANK.TOP b BY guild TIES DENSE", "DENSE");
}

#[test]
fn totals_follow_every_change_in_the_same_step() {
    let mut db = guilds("GROUP guild TOTALS");
    for (line, expected) in [
        ("RANK.SET b a 20", "1 blue 70 1; 2 green 70 2; 3 red 60 2; 4 grey 5 1"),
        ("RANK.MINCR b 2 a 30 f -5", "1 red 90 2; 2 blue 70 1; 3 green 70 2; 4 grey 0 1"),
        ("RANK.SET b f IN guild ''", "1 red 90 2; 2 blue 70 1; 3 green 70 2"),
        ("RANK.SET b b IN guild blue", "1 blue 110 2; 2 green 70 2; 3 red 50 1"),
        ("RANK.HIDE b a", "1 blue 110 2; 2 green 70 2"),
        ("RANK.INCR b a 1 IN guild green", "1 blue 110 2; 2 green 70 2"),
        ("RANK.UNHIDE b a", "1 green 121 3; 2 blue 110 2"),
        ("RANK.REM b d", "1 blue 110 2; 2 green 61 2"),
        ("RANK.PURGE b c", "1 green 61 2; 2 blue 40 1"),
        ("RANK.FEED b SOURCE s 0 1 1 3 INCR b 2", "1 green 61 2; 2 blue 42 1"),
        ("RANK.SET b e EX 30", "1 green 61 2; 2 blue 42 1"),
    ] {
        db.ok(line);
        let got = db.show("RANK.TOP b BY guild WITHCOUNT");
        db.compare(line, &got, expected);
    }
    db.catch_up();
    db.is("RANK.TOP b BY guild WITHCOUNT", "1 green 51 1; 2 blue 42 1");
    db.ok("RANK.SNAPSHOT b s RESET");
    db.is("RANK.TOP b BY guild", "");
    db.ok("RANK.INCR b b 1");
    db.is("RANK.TOP b BY guild SINCE s", "1 blue 1 2");
}

#[test]
fn every_view_has_its_own_totals() {
    let mut db = guilds("GROUP city TOTALS GROUP guild TOTALS PERIOD DAY AUTOSNAP DAY KEEP 2");
    db.ok("RANK.SNAPSHOT b s");
    db.clock("2027-03-11T12:00:00Z");
    db.client.ok_all(["RANK.INCR b a 1 IN guild pink IN city oslo", "RANK.INCR b c 2 IN city oslo"]);
    for step in ["PING", "DEBUG RELOAD"] {
        db.ok(step);
        for view in ["s", "day:-1", "all:day:-1"] {
            db.is(format!("RANK.TOP b BY guild WITHCOUNT VIEW {view}"), GUILDS);
        }
        db.is("RANK.TOP b BY guild VIEW day SINCE day:-1", "1 blue 2 2; 2 pink 1 nil");
        db.is("RANK.TOP b BY city WITHCOUNT", "1 oslo 123 2");
        db.is("RANK.TOP b BY guild VIEW day:-5", "");
    }
    db.ok("RANK.PURGE b b");
    db.is("RANK.GET b red BY guild WITHCOUNT VIEW s", "3 red 50 1");
}

#[test]
fn ratios_and_the_total_come_from_the_sums() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b FIELD n WEIGHT 1 FIELD d WEIGHT 0 FIELD r RATIO n d 2 ATLEAST 4 WEIGHT 10 GROUP g TOTALS");
    db.client.ok_all(["RANK.INCR b a 1 1 IN g x", "RANK.INCR b b 0 3 IN g x", "RANK.INCR b c 3 3 IN g y"]);
    db.is("RANK.TOP b BY g", "1 x [3.50 1 4 0.25]; 2 y [3.00 3 3 nil]");
    db.ok("RANK.SNAPSHOT b s");
    db.ok("RANK.ALTER b FIELD n WEIGHT 2");
    db.catch_up();
    db.is("RANK.TOP b BY g SINCE s", "1 y [6.00 3 3 nil] 2; 2 x [4.50 1 4 0.25] 1");

    db.ok("RANK.CREATE laps FIELD time DECIMAL 1 ASC GROUP g TOTALS");
    db.client.ok_all(["RANK.SET laps a 1.5 IN g x", "RANK.SET laps b 1 IN g x", "RANK.SET laps c 2 IN g y"]);
    db.is("RANK.TOP laps BY g", "1 y 2.0; 2 x 2.5");
}

#[test]
fn a_sum_is_exact_and_shows_as_the_end_of_its_range() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP g TOTALS TIES SHARED");
    for (member, score, group) in [("a", MAX, "y"), ("b", MAX, "y"), ("c", MAX, "x"), ("d", -MAX, "z"), ("e", -9, "z")]
    {
        db.ok(format!("RANK.SET b {member} {score} IN g {group}"));
    }
    db.is("RANK.TOP b BY g", &format!("1 x {MAX}; 1 y {MAX}; 3 z {}", i64::MIN));
    db.client.ok_all(["RANK.SET b b 7", "DEBUG RELOAD", "RANK.MREM b 2 a d"]);
    db.is("RANK.TOP b 2 OFFSET 1 BY g", "2 y 7; 3 z -9");

    db.ok("RANK.CREATE r FIELD n FIELD d FIELD r RATIO n d 0 GROUP g TOTALS");
    db.client.ok_all(["RANK.SET r a 1 1 IN g x".into(), format!("RANK.SET r b {MAX} 0 IN g x")]);
    db.is("RANK.GET r x BY g", &format!("1 x [{MAX} 1 {}]", MAX - 1));
    db.ok("RANK.CREATE w FIELD n WEIGHT 2 GROUP g TOTALS");
    db.client.ok_all(["a", "b"].map(|member| format!("RANK.SET w {member} 4000000000000000000 IN g x")));
    db.is("RANK.GET w x BY g", &format!("1 x [{MAX} 8000000000000000000]"));
}

#[test]
fn what_by_refuses() {
    let mut db = guilds("GROUP guild TOTALS GROUP city PERIOD DAY TOP 3");
    let position = notation(&db.ok("RANK.GET b a WITHPOSITION")[3]);
    db.client.ok_all(["RANK.SNAPSHOT b cut TOP 3", "ZADD z 1 a"]);
    db.clock("2027-03-11T12:00:00Z");
    for extra in ["WITHMETA", "WITHTIME", "WITHVERSION", "WITHTTL", "WITHGROUPS", "WITHPOSITION"] {
        db.refuses(format!("RANK.TOP b BY guild {extra}"), "BY");
    }
    for (line, cause) in [
        ("TOP b BY", "BY"),
        ("TOP b BY guild BY guild", "BY"),
        ("TOP b BY nope", "nope"),
        ("TOP b BY city", "TOTALS"),
        ("TOP b BY city VIEW day:-5", "TOTALS"),
        ("TOP b BY guild IN guild red", "BY"),
        ("TOP b IN city oslo BY guild", "BY"),
        (&format!("TOP b BY guild AFTER {position}"), "BY"),
        (&format!("TOP b BY guild BEFORE {position}"), "BY"),
        ("TOP b WITHCOUNT", "WITHCOUNT"),
        ("TOP b BY guild VIEW cut", "TOTALS|TOP"),
        ("TOP b BY guild VIEW day:-1", "TOTALS|TOP"),
        ("TOP b BY guild SINCE cut", "TOTALS|TOP"),
        ("SAMPLE b 1 BY guild", "BY"),
        ("SCAN b 0 BY guild", "BY"),
        ("PLACE b 1 BY guild", "BY"),
        ("TOPSHARDS 1 b 5 BY guild", "BY"),
        ("NEARSHARDS 1 b red BY guild", "BY"),
    ] {
        db.refuses(format!("RANK.{line}"), cause);
    }
    assert!(db.client.error("RANK.TOP z BY guild").contains("sorted set"));
}

#[test]
fn what_a_board_with_totals_refuses() {
    let mut db = guilds("GROUP guild TOTALS");
    db.refuses("RANK.TRIM b 3", "TOTALS");
    db.refuses("RANK.ALTER b MAXLEN 3", "MAXLEN");
    db.idle("RANK.ALTER b MAXLEN 0", "OK");
    for (option, cause) in [("FIELD x FLOAT", "FLOAT"), ("FIELD x HALFLIFE 60", "HALFLIFE"), ("MAXLEN 9", "MAXLEN")] {
        db.refuses(format!("RANK.CREATE other {option} GROUP g TOTALS"), cause);
        db.client.ok_all(["DEL other", &format!("RANK.CREATE other {option} GROUP g")]);
        db.refuses("RANK.ALTER other GROUP g TOTALS", cause);
        db.ok("DEL other");
    }
    db.refuses("RANK.CREATE other TOTALS", "TOTALS");
    db.refuses("RANK.CREATE other GROUP g TOTALS OFF", "OFF");
}

#[test]
fn totals_are_added_by_a_rebuild() {
    let mut db = guilds("GROUP guild PERIOD DAY");
    db.ok("RANK.SNAPSHOT b before");
    db.at_once(&[
        ("RANK.ALTER b GROUP city TOTALS GROUP guild TOTALS", "OK"),
        ("RANK.INFO b | rebuilding", "1"),
        ("RANK.INFO b | group", "guild city"),
        ("RANK.INFO b | totals", ""),
        ("RANK.TOP b BY guild", "ERR TOTALS"),
        ("RANK.ALTER b GROUP guild TOTALS", "ERR rebuil"),
        ("RANK.ALTER b GROUP guild TOTALS OFF", "ERR rebuil"),
        ("RANK.ALTER b MAXLEN 3", "ERR MAXLEN"),
        ("RANK.TRIM b 3", "ERR TOTALS"),
        ("RANK.INCR b loner 1 IN city oslo", "applied 1 1 501"),
    ]);
    db.catch_up();
    db.part_is("RANK.INFO b", "rebuilding", "0");
    db.part_is("RANK.INFO b", "totals", "guild city");
    for view in ["all", "day"] {
        db.is(format!("RANK.TOP b BY guild WITHCOUNT VIEW {view}"), GUILDS);
        db.is(format!("RANK.TOP b BY city VIEW {view}"), "1 oslo 501");
    }
    db.refuses("RANK.TOP b BY guild VIEW before", "TOTALS");
    db.refuses("RANK.TOP b BY guild SINCE before", "TOTALS");
}

#[test]
fn totals_and_weights_wait_for_each_other_or_change_together() {
    let mut db = guilds("FIELD x WEIGHT 1 GROUP guild GROUP city");
    db.at_once(&[
        ("RANK.ALTER b FIELD x WEIGHT -1 GROUP guild TOTALS", "OK"),
        ("RANK.ALTER b GROUP city TOTALS", "ERR rebuil"),
    ]);
    db.catch_up();
    db.is("RANK.TOP b 1 BY guild", "1 grey [-5 5]");
    db.at_once(&[("RANK.ALTER b GROUP city TOTALS", "OK"), ("RANK.ALTER b FIELD x WEIGHT 2", "ERR rebuil")]);
}

#[test]
fn off_takes_effect_at_once_and_frozen_views_keep_their_totals() {
    let mut db = guilds("GROUP guild TOTALS PERIOD DAY");
    db.ok("RANK.SNAPSHOT b s");
    db.idle("RANK.ALTER b GROUP guild", "OK");
    db.idle("RANK.ALTER b GROUP guild TOTALS", "OK");
    db.at_once(&[
        ("RANK.ALTER b GROUP guild TOTALS OFF", "OK"),
        ("RANK.INFO b | rebuilding", "0"),
        ("RANK.INFO b | totals", ""),
        ("RANK.TOP b BY guild", "ERR TOTALS"),
        ("RANK.TOP b BY guild VIEW day", "ERR TOTALS"),
        ("RANK.COUNT b IN guild red", "2"),
        ("RANK.TRIM b 6", "1"),
    ]);
    db.ok("DEBUG RELOAD");
    db.is("RANK.TOP b BY guild WITHCOUNT VIEW s", GUILDS);
}

#[test]
fn a_definition_is_told_back_and_the_keywords_are_free_as_names() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b GROUP totals TOTALS GROUP off GROUP by totals");
    let info = db.ok("RANK.INFO b");
    assert_eq!((&info["group"], &info["totals"]), (&json!(["totals", "off", "by"]), &json!(["totals", "by"])));
    db.ok(format!("RANK.CREATE twin {}", notation(&info["create"])));
    db.part_is("RANK.INFO twin", "totals", "totals by");
    db.idle("RANK.CREATE b GROUP off TOTALS IFNOTEXISTS", "OK");
    db.ok("RANK.INCR b by 2 IN by by");
    db.is("RANK.GET b by BY by", "1 by 2");
}
