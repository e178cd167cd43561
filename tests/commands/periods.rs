//! Periods, their calendar and `AUTOSNAP`.

use testkit::wait_until;

use crate::support::{Db, items, notation};

#[test]
fn one_write_feeds_every_unit() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD YEAR PERIOD HOUR PERIOD MONTH PERIOD DAY PERIOD WEEK");
    let names = "all day:2027-03-10 hour:2027-03-10T12 month:2027-03 week:2027-W10 year:2027";
    db.views_are("b", names);
    db.ok("RANK.INCR b ann 4");
    for view in names.split(' ').chain(["ALL", "hour", "Day:0", "WEEK:2027-W10", "year"]) {
        db.is(format!("RANK.TOP b VIEW {view}"), "1 ann 4");
    }
    db.clock("2027-04-01T00:30:00Z");
    db.is("RANK.INCR b ann 1", "applied 1 1 5");
    for (view, score) in [("year", "5"), ("month", "1"), ("month:-1", "4"), ("week:-3", "4")] {
        db.part_is(format!("RANK.GET b ann VIEW {view}"), "2", score);
    }
    db.is("RANK.TOP b VIEW day:-22", "1 ann 4");
}

#[test]
fn views_that_do_not_exist_are_errors() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY KEEP 3 PERIOD WEEK");
    db.is("RANK.TOP b VIEW day:-3", "");
    db.part_is("RANK.VIEWS b VIEW day:-3", "0/name", "day:2027-03-07");
    for (view, cause) in [
        ("day:-4", "keep"),
        ("day:2027-03-06", "keep"),
        ("day:2027-03-11", "day:2027-03-11"),
        ("day:-9223372036854775808", "keep"),
        ("day:1", "day:1"),
        ("day:", "day:"),
        ("day:2027-02-30", "2027-02-30"),
        ("day:2027-03", "2027-03"),
        ("week:2027-W53", "W53"),
        ("month", "PERIOD"),
        ("all:day:-1", "AUTOSNAP"),
    ] {
        db.refuses(format!("RANK.TOP b VIEW {view}"), cause);
        db.refuses(format!("RANK.VIEWS b VIEW {view}"), cause);
    }
}

#[test]
fn periods_follow_the_local_calendar() {
    let mut db = Db::new();
    // Definition, the time now, then the current period's name, start and end in UTC.
    let cases = "\
        DAY TZ Europe/Berlin | 2027-03-28T12:00Z | day:2027-03-28 2027-03-27T23:00 2027-03-28T22:00
        DAY TZ Europe/Berlin | 2027-10-31T12:00Z | day:2027-10-31 2027-10-30T22:00 2027-10-31T23:00
        HOUR TZ Europe/Berlin | 2027-10-31T01:30Z | hour:2027-10-31T02 2027-10-31T00:00 2027-10-31T02:00
        HOUR TZ Europe/Berlin | 2027-03-28T01:30Z | hour:2027-03-28T03 2027-03-28T01:00 2027-03-28T02:00
        DAY TZ America/Sao_Paulo | 2018-11-04T12:00Z | day:2018-11-04 2018-11-04T03:00 2018-11-05T02:00
        HOUR TZ Asia/Kathmandu | 2027-03-10T12:00Z | hour:2027-03-10T17 2027-03-10T11:15 2027-03-10T12:15
        DAY TZ -09:30 | 2027-03-10T09:00Z | day:2027-03-09 2027-03-09T09:30 2027-03-10T09:30
        MONTH DAYSTART 06:00 | 2028-03-01T05:00Z | month:2028-02 2028-02-01T06:00 2028-03-01T06:00
        YEAR TZ Pacific/Auckland | 2027-12-31T12:00Z | year:2028 2027-12-31T11:00 2028-12-31T11:00
        WEEK | 2027-01-02T12:00Z | week:2026-W53 2026-12-28T00:00 2027-01-04T00:00
        WEEK WEEKSTART SUN | 2027-01-03T12:00Z | week:2027-W01 2027-01-03T00:00 2027-01-10T00:00";
    for case in cases.lines() {
        let parts: Vec<_> = case.split(" | ").collect();
        db.ok("DEL b");
        db.clock(parts[1]);
        db.ok(format!("RANK.CREATE b NOALL PERIOD {}", parts[0]));
        let view = &db.ok("RANK.VIEWS b")[0];
        let got = ["name", "from", "to"].map(|part| notation(&view[part]));
        db.compare(case, &got.join(" ").replace(":00.000000Z", ""), parts[2]);
    }
}

#[test]
fn counting_back_passes_over_a_day_that_never_was() {
    let mut db = Db::new();
    db.clock("2011-12-29T12:00:00-10:00");
    db.ok("RANK.CREATE b PERIOD DAY TZ Pacific/Apia");
    db.ok("RANK.INCR b ann 1");
    db.clock("2011-12-31T12:00:00+14:00");
    db.views_are("b", "all day:2011-12-29* day:2011-12-31");
    db.is("RANK.TOP b VIEW day:-1", "1 ann 1");
}

#[test]
fn a_period_stays_open_for_late_events_and_then_freezes() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY TOP 2 PERIOD HOUR PERIOD WEEK LATE 1800");
    db.ok("RANK.MINCR b 3 ann 3 bo 2 cy 1");
    db.clock("2027-03-11T00:20:00Z");
    db.is("RANK.INCR b cy 9 META then AT 2027-03-10T23:59:59.999999Z", "applied 1 3 10");
    db.is("RANK.INCR b di 1 AT 2027-03-11T00:00:00Z", "applied 4 nil 1");
    db.is("RANK.COUNT b VIEW day:-1", "3");
    db.clock("2027-03-11T00:40:00Z");
    let late = "RANK.INCR b cy 1 META now AT 2027-03-10T23:30:00Z";
    db.is(late, "applied 1 1 11 missed=[hour:2027-03-10T23 day:2027-03-10]");
    db.is("RANK.TOP b VIEW day:-1 WITHMETA", "1 cy 10 then; 2 ann 3 nil");
    db.is("RANK.GET b cy VIEW week", "1 cy 11");
    db.is("RANK.TOP b VIEW day", "1 di 1");
    db.part_is("RANK.VIEWS b", "1/total", "3");
    db.refuses("RANK.MINCR b 1 cy 1 AT 2027-03-10T23:30:00Z", "frozen");
    db.refuses("RANK.INCR b cy 1 VIEW day:-1", "frozen");
}

#[test]
fn a_write_just_ahead_opens_its_period_early() {
    let mut db = Db::new();
    db.clock("2027-03-10T23:30:00Z");
    db.ok("RANK.CREATE b PERIOD DAY");
    db.ok("RANK.INCR b ann 1 AT 2027-03-11T00:10:00Z");
    db.is("RANK.TOP b VIEW day", "");
    db.is("RANK.TOP b VIEW day:2027-03-11", "1 ann 1");
    db.clock("2027-03-11T00:00:00Z");
    db.is("RANK.TOP b VIEW day", "1 ann 1");
}

#[test]
fn old_periods_go() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY KEEP 3");
    for day in 10..=15 {
        db.clock(&format!("2027-03-{day}T12:00:00Z"));
        db.ok(format!("RANK.INCR b ann {day}"));
    }
    db.views_are("b", "all day:2027-03-12* day:2027-03-13* day:2027-03-14* day:2027-03-15");
    db.is("RANK.DROP b day:-1", "1");
    db.is("RANK.TOP b VIEW day:-1", "");
    db.idle("RANK.DROP b day:-9", "0");
    db.refuses("RANK.DROP b day", "open");
    db.ok("RANK.ALTER b PERIOD DAY KEEP 2 LATE 900000");
    db.views_are("b", "all day:2027-03-13* day:2027-03-15");
    db.part_is("RANK.INCR b ann 1 AT 2027-03-13T12:00:00Z", "missed", "day:2027-03-13");
}

#[test]
fn set_must_say_which_views_it_means() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY");
    db.refuses("RANK.SET b ann 5", "ALLVIEWS");
    db.refuses("RANK.MSET b 1 ann 5", "ALLVIEWS");
    db.is("RANK.SET b ann 50 VIEW all", "applied 1 nil 50");
    db.idle("RANK.INCR b ann 1 XX VIEW day", "skipped nil nil nil");
    db.is("RANK.SET b ann 20 BEST", "applied 1 1 50");
    db.idle("RANK.SET b ann 10 BEST", "skipped 1 1 50");
    db.is("RANK.INCR b ann 1 IFEQ 20 VIEW day", "applied 1 1 21");
    db.is("RANK.MSET b 1 ann 7 ALLVIEWS", "1");
    db.is("RANK.HISTORY b ann", "all 1 7; day:2027-03-10 1 7");
}

#[test]
fn with_noall_the_shortest_period_is_the_default() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b NOALL PERIOD WEEK PERIOD DAY");
    db.ok("RANK.INCR b ann 5");
    db.clock("2027-03-11T12:00:00Z");
    db.is("RANK.INCR b ann 1", "applied 1 nil 1");
    db.is("RANK.INCR b ann 1 AT 2027-03-10T12:00:00Z", "applied 1 1 7 missed=[day:2027-03-10]");
    db.is("RANK.TOP b", "1 ann 1");
    db.refuses("RANK.INCR b ann 1 AT 2027-02-01T00:00:00Z", "open");
    db.refuses("RANK.TOP b VIEW all", "NOALL");
    db.ok("RANK.CREATE daily NOALL PERIOD DAY");
    db.is("RANK.SET daily ann 3", "applied 1 nil 3");
}

#[test]
fn an_added_period_starts_empty() {
    let mut db = Db::new();
    db.ok("RANK.INCR b ann 50");
    db.ok("RANK.ALTER b PERIOD WEEK");
    db.ok("RANK.INCR b ann 2");
    db.is("RANK.HISTORY b ann", "all 1 52; week:2027-W10 1 2");
    db.is("RANK.SNAPSHOT b midweek VIEW week RESET", "1");
    db.is("RANK.HISTORY b ann", "all 1 52; midweek 1 2");
}

#[test]
fn autosnap_catches_up_over_idle_boundaries() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b AUTOSNAP DAY KEEP 3 AUTOSNAP WEEK KEEP 1 TOP 1");
    db.ok("RANK.SET b ann 5");
    db.ok("RANK.SET b brief 9 EX 259200");
    db.clock("2027-03-15T12:00:00Z");
    db.ok("RANK.SET b ann 6");
    let kept = "all:day:2027-03-12* all:day:2027-03-13* all:day:2027-03-14* all:week:2027-W10*";
    db.views_are("b", &format!("all {kept}"));
    db.is("RANK.TOP b VIEW all:day:-3", "1 brief 9; 2 ann 5");
    db.is("RANK.TOP b VIEW all:day:-2", "1 ann 5");
    db.is("RANK.TOP b SINCE ALL:Week:-1", "1 ann 6 1");
    db.refuses("RANK.TOP b VIEW all:day:-4", "keep");
    db.refuses("RANK.TOP b VIEW all:day:2027-03-15", "2027-03-15");
    db.ok("RANK.ALTER b AUTOSNAP DAY KEEP 0");
    db.views_are("b", "all all:week:2027-W10*");
}

#[test]
fn autosnap_cuts_exactly_at_the_boundary() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b AUTOSNAP DAY KEEP 1");
    db.clock("2027-03-10T23:59:59.980Z");
    let mut times = Vec::new();
    // Writes stream across midnight, and each one's own time says on which side it fell.
    while times.last().is_none_or(|time: &String| time.as_str() < "2027-03-11") {
        let pair = ["RANK.INCR b ann 1", "RANK.GET b ann WITHTIME"];
        let replies = db.client.ok_all(pair.repeat(200));
        times.extend(replies.chunks(2).map(|pair| notation(&pair[1][3])));
    }
    let before = times.partition_point(|time| time.as_str() < "2027-03-11");
    let row = db.ok("RANK.GET b ann VIEW all:day:-1");
    assert_eq!(row[2].as_str().unwrap_or("0"), before.to_string());
}

#[test]
fn midnight_needs_no_client() {
    let mut db = Db::new();
    db.ok("RANK.CREATE b PERIOD DAY TOP 1 LATE 0");
    db.ok("RANK.MINCR b 2 ann 2 bo 1");
    db.clock("2027-03-10T23:59:59.900Z");
    wait_until("the day to freeze", || db.client.info_number("rank", "rank_frozen_views") == 1);
    assert_eq!(items(&db.ok("RANK.TOP b VIEW day:-1")).len(), 1);
}
