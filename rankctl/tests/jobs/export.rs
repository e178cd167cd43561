//! `export`, and the way back.

use testkit::{Value, json};

use crate::support::{World, assert_has, text};

const AWKWARD: [&[u8]; 16] = [
    b"007",
    b"=1+1",
    b"+1",
    b"-2",
    b"@x",
    b"'=1",
    b"'%41",
    b"'tis",
    b" pad ",
    b"",
    b"a,\"b\";c",
    b"two\nlines",
    b"\r\t",
    b"\xff\x00",
    b"\x1b[2J",
    b"member",
];

fn everything(world: &mut World, key: &str) -> Value {
    world.redis.ok(format!("RANK.TOP {key} 100 WITHMETA WITHTIME WITHGROUPS"))
}

#[test]
fn importing_an_export_restores_everything() {
    let mut world = World::new();
    let boards = [
        ("", "-9223372036854775808"),
        ("FIELD points DECIMAL 3 ASC TIEBREAK LAST TIES SHARED", "1.234"),
        ("FIELD time FLOAT FIELD Rank FIELD member TIEBREAK MEMBER TIES DENSE", "1e-300 2 3"),
        ("FIELD a WEIGHT 1.5 FIELD A DECIMAL 2 WEIGHT -1 FIELD =b WEIGHT 0 GROUP a GROUP meta", "7 0.25 1"),
    ];
    for (index, (definition, values)) in boards.into_iter().enumerate() {
        let key = format!("lb{index}");
        world.redis.ok(format!("RANK.CREATE {key} {definition} GROUP city"));
        for (member, carried) in AWKWARD.into_iter().zip(AWKWARD.into_iter().rev()) {
            let mut command: Vec<&[u8]> = vec![b"RANK.SET", key.as_bytes(), member];
            command.extend(values.split(' ').map(str::as_bytes));
            command.extend([&b"META"[..], carried, b"IN", b"city", carried]);
            assert_eq!(world.redis.call(&command)["status"], "applied");
        }
        world.redis.ok(format!("RANK.SET {key} bare 5"));
        for format in ["csv", "json"] {
            world.file("copy", world.ok(&format!("export {key} --format {format}")));
            world.redis.ok_all(["DEL new made".to_owned(), format!("RANK.CREATE made {definition} GROUP city")]);
            for copy in ["new", "made"] {
                world.ok(&format!("import {copy} copy"));
                assert_eq!(
                    everything(&mut world, copy),
                    everything(&mut world, &key),
                    "{definition}, {format}, {copy}"
                );
            }
        }
    }
}

#[test]
fn no_text_is_a_live_formula() {
    let mut world = World::new();
    world
        .redis
        .ok_all(["RANK.CREATE lb FIELD =f GROUP g TIEBREAK MEMBER", "RANK.SET lb =1+1 -5 META @SUM(A1) IN g +x"]);
    let csv = world.ok("export lb");
    assert!(csv.starts_with("rank,member,'=f,g,meta,rankboard\n1,'=1+1,-5,'+x,'@SUM(A1),"), "{csv}");
}

#[test]
fn writes_during_an_export_do_not_show_and_the_snapshot_goes() {
    let mut world = World::new();
    world.redis.ok_all((0..2500).map(|n| format!("RANK.SET lb m{n} {n}")));
    let before = world.ok("export lb");
    let writes = ["RANK.INCR lb m0 9999", "RANK.SET lb m2499 -1", "RANK.REM lb m7"];
    assert_eq!(text(&world.interleaved("export lb", "AFTER", &writes).stdout), before);
    assert_eq!(world.view_names("lb"), ["all"]);

    assert!(world.killed_at("export lb", "AFTER", 0));
    assert_eq!(world.view_names("lb").len(), 2);
    world.redis.ok(format!("RANK.DEBUG CLOCK {}", jiff::Timestamp::now().as_millisecond() + 3_700_000));
    assert_eq!(world.view_names("lb"), ["all"]);
}

#[test]
fn a_view_or_a_group_is_exported_and_hidden_members_are_mentioned() {
    let mut world = World::new();
    world.redis.ok_all([
        "RANK.CREATE lb GROUP city",
        "RANK.SET lb ann 1 IN city Oslo AT 2025-01-01T00:00:00Z",
        "RANK.MSET lb 2 bob 2 cheat 3",
        "RANK.HIDE lb cheat",
        "RANK.SNAPSHOT lb s1 RESET",
    ]);
    assert_eq!(world.json("export lb"), json!([]));
    let rows = world.json("export lb --view s1 --in city=Oslo");
    assert_eq!(rows.as_array().unwrap().len(), 1);
    assert_eq!((&rows[0]["rank"], &rows[0]["time"]), (&json!(1), &json!("2025-01-01T00:00:00.000000Z")));
    assert_has(&text(&world.run("export lb --view s1").stderr), "hidden members left out: 1");
    assert_has(&world.refused("export lb --view s2"), "s2");
    assert_has(&world.refused("export nothing"), "no board");
}
