//! `RANK.TOPSHARDS` and `RANK.NEARSHARDS`.

use crate::support::Db;

/// The same 600 members on the board `whole` and spread unevenly over `s0` to `s3`.
fn split(definition: &str) -> Db {
    let mut db = Db::new();
    let mut random = fastrand::Rng::with_seed(2);
    for key in ["whole", "s0", "s1", "s2", "s3"] {
        db.ok(format!("RANK.CREATE {key} GROUP club PERIOD DAY {definition}"));
    }
    for day in ["2027-03-10", "2027-03-11"] {
        db.clock(&format!("{day}T12:00:00Z"));
        db.client.ok_all((0..600_u32).flat_map(|n| {
            let (score, second, club) = (random.u32(..20), random.u32(..60), n % 3);
            let write = format!("m{n} {score} AT {day}T11:00:{second:02}Z IN club {club} META x{n}");
            let shard = n.trailing_zeros().min(3);
            [format!("RANK.INCR whole {write}"), format!("RANK.INCR s{shard} {write}")]
        }));
    }
    db
}

const SHARDS: &str = "6 s2 s0 missing s3 s1 s0";

#[test]
fn shards_answer_as_one_board() {
    let extras = "WITHMETA WITHTIME WITHPERCENT WITHGROUPS WITHPOSITION SINCE day:-1";
    for definition in ["", "TIEBREAK LAST TIES SHARED", "FIELD x ASC FIELD y TIEBREAK MEMBER"] {
        let mut db = split(definition);
        for options in ["", "TIES SHARED", "VIEW day IN club 1", "VIEW day:-1 JSON"] {
            for window in ["7", "7 OFFSET 1", "30 OFFSET 185", "9 OFFSET 595", "5 OFFSET 600"] {
                let one = db.ok(format!("RANK.TOP whole {window} {options} {extras}"));
                let merged = format!("RANK.TOPSHARDS {SHARDS} {window} {options} {extras}");
                assert_eq!(db.ok(&merged), one, "{definition}: {merged}");
            }
            for window in ["m1", "m4 0", "m16 2 9", "m7 150 FILL", "m10 300 0 FILL", "nobody"] {
                let one = db.ok(format!("RANK.NEAR whole {window} {options} {extras}"));
                let merged = format!("RANK.NEARSHARDS {SHARDS} {window} {options} {extras}");
                assert_eq!(db.ok(&merged), one, "{definition}: {merged}");
            }
        }
    }
}

#[test]
fn group_ranks_over_shards_go_by_the_group_s_name() {
    let mut db = Db::new();
    db.client.ok_all(
        ["whole GROUP club GROUP city", "x GROUP club GROUP city", "y GROUP city GROUP club"]
            .map(|board| format!("RANK.CREATE {board} TIEBREAK MEMBER")),
    );
    db.client.ok_all((0..200).flat_map(|n| {
        let write = format!("m{n} {} IN club {} IN city {}", n * 7 % 31, n % 3, n % 7);
        ["whole", if n % 5 < 2 { "x" } else { "y" }].map(|key| format!("RANK.SET {key} {write}"))
    }));
    for options in ["", "TIES SHARED", "IN club 1", "IN city 1 TIES SHARED"] {
        let mut rows = db.ok(format!("RANK.TOPSHARDS 2 x y 40 OFFSET 9 WITHGROUPS {options}"));
        for row in rows.as_array_mut().expect("rows") {
            row[3].as_array_mut().expect("groups").sort_by_key(|group| group[0] == "city");
        }
        assert_eq!(rows, db.ok(format!("RANK.TOP whole 40 OFFSET 9 WITHGROUPS {options}")), "{options}");
    }
}

#[test]
fn dense_ranks_merge_only_from_the_top() {
    let mut db = split("TIES DENSE");
    let one = db.ok("RANK.TOP whole 50 OFFSET 300");
    assert_eq!(db.ok(format!("RANK.TOPSHARDS {SHARDS} 50 OFFSET 300")), one);
    db.refuses(format!("RANK.TOPSHARDS {SHARDS} 5 OFFSET 9996"), "max-rows");
    db.refuses(format!("RANK.NEARSHARDS {SHARDS} m1"), "DENSE");
    db.is(format!("RANK.TOPSHARDS {SHARDS} 5 OFFSET 9996 TIES SHARED"), "");
}

#[test]
fn ties_default_to_the_first_existing_key() {
    let mut db = Db::new();
    db.ok("RANK.CREATE shared TIES SHARED");
    db.ok("RANK.SET shared ann 5");
    db.ok("RANK.SET unique bo 5");
    db.is("RANK.TOPSHARDS 3 missing shared unique 5", "1 ann 5; 1 bo 5");
    db.is("RANK.TOPSHARDS 2 unique shared 5", "1 ann 5; 2 bo 5");
}

#[test]
fn a_member_in_two_shards_needs_best() {
    let mut db = Db::new();
    db.ok("RANK.MSET x 3 twice 9 ann 6 bo 2");
    db.ok("RANK.MSET y 2 twice 7 cy 4");
    db.is("RANK.TOPSHARDS 2 x y 1", "1 twice 9");
    db.refuses("RANK.TOPSHARDS 2 x y 2", "BEST");
    db.refuses("RANK.NEARSHARDS 2 x y twice 0", "twice");
    db.refuses("RANK.NEARSHARDS 2 x y ann 2", "twice");
    db.is("RANK.TOPSHARDS 2 x y 2 OFFSET 1 BEST", "2 ann 6; 3 cy 4");
    db.refuses("RANK.TOPSHARDS 2 x y 2 OFFSET 9999 BEST", "max-rows");
    for extra in ["WITHPERCENT", "WITHGROUPS", "SINCE all"] {
        db.refuses(format!("RANK.TOPSHARDS 2 x y 2 BEST {extra}"), "BEST");
    }
}

#[test]
fn unlike_keys_do_not_merge() {
    let mut db = Db::new();
    db.ok("RANK.SET b ann 1");
    db.ok("RANK.CREATE rising FIELD score ASC");
    db.ok("RANK.CREATE latest TIEBREAK LAST");
    db.ok("ZADD z 1 bo");
    db.ok("SET text x");
    db.refuses("RANK.TOPSHARDS 2 b rising 5", "field");
    db.refuses("RANK.NEARSHARDS 2 b latest ann", "tie");
    db.refuses("RANK.TOPSHARDS 2 b z 5", "sorted set");
    db.wrong_type("RANK.TOPSHARDS 2 b text 5", "");
    for keys in ["0 b", "-1 b", "many b", "9 b"] {
        db.refuses(format!("RANK.TOPSHARDS {keys} 5"), "numkeys");
        db.refuses(format!("RANK.NEARSHARDS {keys} ann"), "numkeys");
    }
}
