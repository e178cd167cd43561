//! The `revision` of a view.

use std::collections::BTreeMap;

use crate::amend::{THREE, day_after};
use crate::support::{Db, items, notation};

fn revisions(db: &mut Db) -> BTreeMap<String, u64> {
    let views = db.ok("RANK.VIEWS b");
    items(&views).iter().map(|view| (notation(&view["name"]), view["revision"].as_u64().expect("a number"))).collect()
}

/// The command must raise the revisions of these views above `highest`, and leave the others.
#[track_caller]
fn assert_raises(db: &mut Db, highest: &mut u64, command: &str, expected: &str) {
    let before = revisions(db);
    db.ok(format!("RANK.{command}"));
    let mut changed = revisions(db);
    changed.retain(|name, revision| before.get(name).unwrap_or(&0) != revision);
    db.compare(command, &changed.keys().cloned().collect::<Vec<_>>().join(" "), expected);
    assert!(changed.values().all(|revision| revision > highest), "{command}: {changed:?} after {highest}");
    *highest = changed.into_values().fold(*highest, u64::max);
}

#[test]
fn it_rises_in_the_views_whose_rows_change_and_in_no_others() {
    const DAY: &str = "day:2027-03-10";
    let mut db = day_after("GROUP city PERIOD DAY", &[THREE, "SNAPSHOT b s", "SNAPSHOT b top TOP 1"]);
    assert_eq!(revisions(&mut db).into_values().max(), Some(0));
    let mut highest = 0;
    for (command, views) in [
        ("INCR b ida 1 META m AMEND", ""),
        ("HIDE b jo", ""),
        ("UNHIDE b jo", ""),
        ("INCR b jo 1 VIEW s AMEND", "s"),
        ("INCR b jo -1 VIEW s AMEND", "s"),
        ("INCR b jo 0 ID x VIEW s AMEND", ""),
        ("SET b jo 20 VIEW s AMEND", ""),
        ("MSET b 2 jo 20 kim 10 VIEW s AMEND", ""),
        ("SET b jo META m VIEW s AMEND", "s"),
        ("SET b jo META m VIEW s AMEND", ""),
        ("SET b jo IN city oslo VIEW s AMEND", "s"),
        ("SET b jo IN city oslo VIEW s AMEND", ""),
        ("SET b jo 20 AT 2027-03-10T01:00:00Z VIEW s AMEND", "s"),
        ("INCR b lu 1 AT 2027-03-10T23:00:00Z AMEND", DAY),
        ("INCR b lu 0 AT 2027-03-10T23:00:00Z AMEND", ""),
        ("MINCR b 2 lu 1 mo 1 VIEW day:-2 AMEND", "day:2027-03-09"),
        ("REM b lu VIEW day:-1 AMEND", DAY),
        ("REM b lu VIEW day:-1 AMEND", ""),
        ("HIDE b jo VIEW s", "s"),
        ("HIDE b jo ALLVIEWS", DAY),
        ("UNHIDE b jo ALLVIEWS", "day:2027-03-10 s"),
        ("RENAME b ida eve", "day:2027-03-10 s top"),
        ("RENAME b kim mo SUM", "day:2027-03-10 s"),
        ("PURGE b jo", "day:2027-03-10 s"),
        ("SNAPSHOT b copy VIEW s", ""),
        ("DROP b day:-1", ""),
        ("DROP b s", ""),
        ("HIDE b eve VIEW copy", "copy"),
    ] {
        assert_raises(&mut db, &mut highest, command, views);
    }
    db.ok("RANK.SNAPSHOT b copy REPLACE");
    db.part_is("RANK.VIEWS b VIEW copy", "0/revision", "0");
    // No view holds the highest number now, and the board still knows it.
    db.ok("DEBUG RELOAD");
    assert_raises(&mut db, &mut highest, "SET b eve 1 VIEW copy AMEND", "copy");
}

#[test]
fn a_period_that_loses_its_last_row_still_shows_that_it_changed() {
    for removal in ["REM b ida VIEW day:-1 AMEND", "PURGE b ida"] {
        let mut db = day_after("PERIOD DAY", &["INCR b ida 1"]);
        db.ok(format!("RANK.{removal}"));
        db.catch_up();
        db.ok("DEBUG RELOAD");
        let view = db.ok("RANK.VIEWS b VIEW day:-1")[0].take();
        assert!(view["members"] == 0 && view["revision"].as_u64() > Some(0), "{removal}: {view}");
    }
}

#[test]
fn a_view_that_was_corrected_while_it_was_open_freezes_with_0() {
    let mut db = day_after("PERIOD DAY", &[THREE, "SNAPSHOT b s", "RENAME b ida eve", "HIDE b jo ALLVIEWS"]);
    db.part_is("RANK.VIEWS b VIEW day:-1", "0/revision", "0");
}
