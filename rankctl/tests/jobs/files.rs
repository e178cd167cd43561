//! Files as people save them give the same board as a clean one; wrong ones give line and column.

use crate::support::{World, assert_has};

const CLEAN: &str = "member,score,time\n李雷,1234567.5,2025-03-14T09:30:00Z\n007,1234.25,2025-03-02T00:00:00Z\nann b,-3,2025-01-02T00:00:00Z\n";

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_board() {
    let world = World::new();
    world.file("clean", CLEAN);
    assert_has(&world.ok("import clean clean"), "FIELD score DECIMAL 2");
    assert_eq!(world.scores("clean"), "李雷=1234567.50 007=1234.25 ann b=-3.00");
    let expected = world.ok("export clean");
    let tabs = CLEAN.replace(',', "\t");
    let cases: Vec<(Vec<u8>, &str)> = vec![
        (format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(), ""),
        (CLEAN.replace('\n', "\r").trim_end().into(), ""),
        (utf16(&format!("\u{feff}{tabs}"), u16::to_le_bytes), ""),
        (utf16(&format!("\u{feff}{CLEAN}"), u16::to_be_bytes), ""),
        (utf16(CLEAN, u16::to_le_bytes), "--encoding utf-16le"),
        (encoding_rs::GBK.encode(CLEAN).0.into(), "--encoding gbk"),
        (format!("Player results, March,\nSeason,2025,\n,,\n\n{}", CLEAN.replace('\n', ",\n,,\n\n")).into(), ""),
        (CLEAN.replace("member,score,time", " MEMBER ,Score,  Time").replace(',', " , ").into(), ""),
        (CLEAN.replace("member,score,time\n", "").into(), "--columns member,score,time"),
        (CLEAN.replace("member,score,time", "Who Won,Pts,When").into(), "--member who_won --field score=pts --time 3"),
        (CLEAN.replace(",1234.25,", ", \"1,234.25\", ").into(), ""),
        (CLEAN.replace("007", "member,score,time\n007").into(), ""),
        ("sep=;\nPlayer;Score;Time\n李雷;1.234.567,5;14.03.2025 09:30\n007;1.234,25;02.03.2025\nann b;-3;2.1.2025\n".into(), ""),
        ("#,Name,Score,Time\n1,李雷,\"1,234,567.5\",3/14/25 9:30 AM\n2,007,\"1,234.25\",3/2/25\n3,ann b,(3),1/2/25\n".into(), ""),
        ("member|score|time\n李雷|1 234 567,5|14/03/2025 10:30\n007|1234,25|02/03/2025 01:00\nann b|−3|2 Jan 2025 1:00\n".into(), "--tz Europe/Paris"),
        (
            r#"{"member":"李雷","score":1234567.5,"time":1741944600000}

               {"time":"2025-03-02","score":"1234.25","member":"007","meta":null}
               {"member":"ann b","score":-3,"time":"2025-01-02"}"#
                .into(),
            "",
        ),
    ];
    for (index, (bytes, flags)) in cases.iter().enumerate() {
        world.file("saved", bytes);
        world.ok(&format!("import case{index} saved {flags}"));
        assert_eq!(world.ok(&format!("export case{index}")), expected, "case {index}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_names_its_place_and_writes_nothing() {
    let mut world = World::new();
    world.redis.ok_all(["RANK.INCR old ann 1", "RANK.CREATE weighted FIELD score WEIGHT 10"]);
    let long = format!("member,score\nann,1\n{},2\n", "x".repeat(4097));
    let cases: &[(&str, &[u8], &str, &str)] = &[
        (
            "new",
            b"member,score\r\n\r\nann,1\r\n\"b\r\nob\",2\r\ncy,12x\r\n",
            "line 6, column 2",
            "\"12x\" is not a number",
        ),
        ("new", b"member,score\nann,1\nbob,\n", "line 3, column 2", "missing"),
        ("new", b"member,score\nann,1\n,2\n", "line 3, column 1", "missing"),
        ("new", b"member,score\nann,1\nbob,1,234\n", "line 3, column 3", "needs quotes"),
        ("new", b"member,score,meta\nann,1,\"x\nbob,2,y\n", "line 2, column 3", "never closed"),
        ("new", b"member,score\nann,1\nbob,2\nann,3\n", "line 4, column 1", "also on line 2"),
        ("new", b"member;score\nann;1\nbob;1.234\n", "line 3, column 2", "--decimal"),
        ("new", b"member;score\nann;1,5\nbob;2,5\ncy;1.5\n", "line 4, column 2", "1234,5"),
        ("new", b"member,score\nann,9223372036854775808\n", "line 2, column 2", "too large"),
        ("new", b"member,score\nann,NaN\n", "line 2, column 2", "not a number"),
        ("new", b"member,score,time\nann,1,01/02/2025\n", "line 2, column 3", "--date-order"),
        ("new", b"member,score,time\nann,1,2025-01-01\nbob,1,2999-01-01\n", "line 3, column 3", "ahead"),
        ("new", b"member,score\nann,1\n\xc0\xee,2\n", "line 3, column 1", "--encoding"),
        ("new --encoding gbk", b"member,score\nann,1\n\x81 ,2\n", "line 3, column 1", "--encoding"),
        ("new", b"ann,1\nbob,2\n", "line 1", "--columns"),
        ("new", b"id,name,score\n1,ann,2\n", "line 1", "--member"),
        ("new", b"m\0e\0m\0b\0e\0r\0", "line 1", "utf-16le"),
        ("new", b"{\"member\":\"ann\",\"score\":1}\n{\"member\":bob}\n", "line 2, column 11", "not valid JSON"),
        ("new", b"[{\"member\":\"ann\",\"score\":1},\n", "line 2", "never closed"),
        ("new", b"member,score\nann,1\nbob,2\nTotal,3\n", "line 4, column 1", "totals"),
        ("new", b"```json\n{\"member\":\"a\"}", "line 1, column 1", "not valid JSON"),
        ("old --incr", b"member,score\nbob,1\nann,9223372036854775807\n", "line 3, column 2", "overflow"),
        ("new --incr", b"member,score\nann,9e18\nbob,1\nann,9e18\n", "line 4, column 2", "overflow"),
        ("weighted --incr", b"member,score\nann,9e17\nann,9e17\n", "line 3", "weighted total"),
        ("new --member 李", b"\xc0\xee,\xb7\xd6\nann,1\n", "line 1", "--encoding"),
        ("new", b"\xc0\xee,\xb7\xd6\nann,1\n", "line 1", "--encoding"),
        ("new", b"ann,1\nbob,DNF\ncy,2\n", "line 1", "--columns"),
        ("new", b"city,club,score\nOslo,Owls,2\n", "line 1", "\"city\" or \"club\""),
        ("new", "member,won\nann,$5\nbob,5 €\n".as_bytes(), "line 3, column 2", "earlier values are in $"),
        ("old", b"member,score\nann,5%\nbob,1:05\n", "line 3, column 2", "one unit"),
        ("new", "member,won\nann,€1.250\nbob,€900\n".as_bytes(), "line 2, column 2", "--decimal"),
        ("new --skip-unscored", b"member,lap\nann,1:05*\nbob,1:06\n", "line 2, column 2", "not a number"),
        ("new", b"", "bad", "empty"),
        ("new", b"PK\x03\x04", "bad", "workbook"),
        ("new", long.as_bytes(), "line 3, column 1", "4 KiB"),
        ("old", b"member,score\nbob,1\ncy,1.234\n", "line 3, column 2", "INT field"),
        ("old", b"member,scroe\nbob,1\n", "line 1", "--field score=COLUMN"),
        ("old", b"member,score,Score\nbob,1,2\n", "column 2", "column 3"),
        ("weighted", b"member,score\nann,1\nbob,1e18\n", "line 3, column 2", "total"),
    ];
    for (board, bytes, place, cause) in cases {
        world.file("bad", bytes);
        let message = world.refused(&format!("import {board} bad"));
        assert_has(&message, place);
        assert_has(&message, cause);
    }
}

#[test]
fn a_flag_or_the_field_settles_an_ambiguous_number() {
    let mut world = World::new();
    world.file("in", "member;score\nann;1.234\nbob;2.000\n");
    world.ok("import point in --decimal point");
    assert_eq!(world.scores("point"), "bob=2.000 ann=1.234");
    world.ok("import comma in --decimal comma");
    world.redis.ok("RANK.CREATE whole");
    world.ok("import whole in");
    assert_eq!([world.scores("comma"), world.scores("whole")], ["bob=2000 ann=1234"; 2]);
}
