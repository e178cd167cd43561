//! The jobs on boards whose scores are computed.

use testkit::json;

use super::start;
use crate::support::{Background, assert_has};

const NOON: u64 = 1_766_577_600_000;
/// Ten years, in milliseconds: no print changes in the time that a test takes.
const HALFLIFE: u64 = 315_360_000_000;
/// The ratio comes first, and the fields have the names of keywords.
const RATES: &str = "RANK.CREATE lb FIELD rate RATIO ratio atleast 2 ATLEAST 3 FIELD ratio FIELD atleast";

#[test]
fn a_nil_ratio_survives_export_import_and_the_archive() {
    let (mut world, _sql) = start();
    world.redis.ok_all([RATES, "RANK.MINCR lb 3 ann 2 2 bob 1 4 cy 0 1", "RANK.HIDE lb cy", "RANK.SNAPSHOT lb final"]);
    assert_eq!(world.scores("lb"), "bob=0.25/1/4 ann=/2/2");
    assert_eq!(world.json("get lb ann")[0]["score"], json!({"rate": null, "ratio": "2", "atleast": "2"}));
    world.ok("archive lb");
    for format in ["csv", "json"] {
        let export = world.ok(&format!("export lb --format {format}"));
        world.file("rows", &export);
        let import = world.run(&format!("import {format} rows"));
        assert!(import.status.success() && import.stderr.is_empty(), "{import:?}");
        assert_eq!(world.ok(&format!("export {format} --format {format}")), export);
        assert_eq!(world.ok(&format!("history lb --view final --format {format}")), export);
    }
    assert_eq!(world.json("history lb --member ann")[0]["score"]["rate"], json!(null));
    assert_eq!(world.json("diff lb csv")["overlap"], 2);

    world.file("more", "member,Rate,ratio,atleast\nann,n/a,1,2\n");
    world.ok("import lb more --incr");
    assert_eq!(world.scores("lb"), "ann=0.75/3/4 bob=0.25/1/4");
    assert_has(&world.refused("import lb more --field rate=Rate"), "is a ratio");
    world.file("huge", "member,ratio,atleast\ndi,1,1\ned,9000000000000000000,3\n");
    assert_has(&world.refused("import lb huge"), "the ratio is too large");
}

#[test]
fn sync_and_recall_write_only_a_ratios_inputs() {
    let (mut world, mut sql) = start();
    world.redis.ok_all([
        "RANK.CREATE lb FIELD wins WEIGHT 1 FIELD rate RATIO wins games 2 ATLEAST 3 WEIGHT 10 FIELD games WEIGHT 0",
        "RANK.MINCR lb 2 ann 2 2 bob 1 2",
    ]);
    sql.run("CREATE TABLE players (member VARCHAR(20), wins BIGINT, rate BIGINT, games BIGINT)");
    sql.run("INSERT INTO players VALUES ('ann', 2, NULL, 2), ('bob', 1, 7, 4)");
    assert_has(&world.ok("sync lb --query \"SELECT * FROM players\""), "1 members agree, 1 differ");
    assert_has(&world.ok("sync lb --query \"SELECT member, wins + 0, games + 0 FROM players\""), "2 members agree");
    assert_eq!(world.json("retire lb --below 1")["retired"], 1);
    world.redis.ok("RANK.INCR lb ann 0 2");
    world.ok("recall lb ann");
    assert_eq!(world.scores("lb"), "ann=7.00/2/0.50/4 bob=3.50/1/0.25/4");
}

#[test]
fn fading_scores_are_copied_and_archived_but_not_synced_or_retired() {
    let (mut world, _sql) = start();
    let halve = |times: u64| format!("RANK.DEBUG CLOCK {}", NOON + times * HALFLIFE);
    world.redis.ok_all([&halve(0), "RANK.CREATE lb FIELD heat HALFLIFE 315360000 TIES SHARED"]);
    world.file("rows", "member,heat\nann,100.00001\nbob,100\ncy,100\n");
    world.ok("import lb rows");
    world.redis.ok_all([&halve(1), "RANK.SNAPSHOT lb final"]);
    world.file("export", world.ok("export lb"));
    world.ok("import copy export");
    assert_eq!(world.scores("copy"), "ann=50 bob=50 cy=50");
    world.ok("archive lb");
    let watch = Background::start(&world, "top lb --watch --interval 10ms --format csv");
    watch.wait_for("2,cy,50");

    world.redis.ok(halve(2));
    assert_eq!(world.scores("copy"), "ann=25 bob=25 cy=25");
    assert_has(&world.ok("archive lb"), "already archived");
    let rows = world.json("history lb --view final --ties dense");
    assert_eq!([0, 1, 2].map(|row| rows[row]["rank"].clone()), [1, 2, 2]);
    world.redis.ok("RANK.INCR lb di 1");
    assert_eq!(watch.wait_for("4,di,1").matches("rank,member").count(), 2);
    drop(watch);

    for job in ["sync lb --query \"SELECT 'ann', 1\"", "retire lb --below 1", "recall lb ann"] {
        assert_has(&world.refused(job), "HALFLIFE");
    }
    world.file("rows", "member,heat\nann,1\nbob,-1\n");
    assert_has(&world.refused("import lb rows"), "line 3");
}

#[test]
fn a_window_is_read_and_added_to_but_never_set_or_archived() {
    let (mut world, _sql) = start();
    world.redis.ok_all(["RANK.CREATE lb ROLLING 7 DAY", "RANK.CREATE only NOALL ROLLING 2 DAY"]);
    world.file("rows", "member,score\nann,5\n");
    for job in
        ["import lb rows", "import lb rows --view DAY:last7", "sync lb --query \"SELECT 'ann', 1\"", "recall lb ann"]
    {
        assert_has(&world.refused(job), "only increments reach the window day:last7");
    }
    for job in ["lb rows --view all", "lb rows --incr", "lb rows --incr --view day:last7", "only rows --incr"] {
        world.ok(&format!("import {job}"));
    }
    assert_eq!([world.scores("lb"), world.scores("lb --view day:last7")], ["ann=10", "ann=10"]);
    assert_has(&world.ok("export lb --view day:last7"), "1,ann,10");
    assert_has(&world.ok("export only"), "1,ann,5");
    assert_has(&world.refused("archive lb --view day:last7"), "take a snapshot of it");
}
