//! JSON documents and workbooks.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use testkit::{json, repo_root};

use crate::support::{World, assert_has};

#[test]
fn rows_are_found_wherever_a_document_has_them() {
    let world = World::new();
    let list = r#"[{"team":"bo","score":1},{"team":"al","score":2}]"#;
    for (index, (document, flags)) in [
        (
            format!(r#"{{"name":"Cup","tags":["x"],"paging":{{"page":1,"of":1}},"data":{{"count":2,"rows":{list}}}}}"#),
            "",
        ),
        (format!(r#"{{"men":[{{"team":"x","score":9}}],"women":{list}}}"#), "--rows women"),
        (r#"{"bo":1,"al":2}"#.into(), ""),
        (r#"{"season":3,"title":"Cup","scores":{"bo":"1","al":"2"}}"#.into(), ""),
        (r#"{"bo":{"id":7,"score":1,"city":"Oslo"},"al":{"id":8,"score":2}}"#.into(), "--score score"),
        (
            r#"{"all":{"7":{"name":"bo","score":1,"days":{"1":{"t":5},"2":{"t":6}}},"8":{"name":"al","score":2}}}"#
                .into(),
            "",
        ),
        (r#"[["bo",1],["al",2]]"#.into(), "--columns member,score"),
        (r#"{"values":[["Player","Points"],["bo",1],["al",2]]}"#.into(), ""),
        ("[{\"name\":\"bo\",\"score\":1}]\n[{\"name\":\"al\",\"score\":2},]".into(), ""),
    ]
    .into_iter()
    .enumerate()
    {
        world.file("in", &document);
        world.ok(&format!("import lb{index} in {flags}"));
        assert_eq!(world.scores(&format!("lb{index}")), "al=2 bo=1", "{document}");
    }
    world.file("in", r#"{"player":"al","kills":2,"deaths":1}"#);
    world.ok("import one in");
    assert_eq!(world.scores("one"), "al=2/1");
}

#[test]
fn a_document_with_several_places_for_rows_names_them() {
    let world = World::new();
    for (document, cause) in [
        (
            r#"{"men":[{"name":"a","score":1}],"w":{"all":[{"name":"b","score":2}]}}"#,
            r#""men", "w.all"; choose with --rows"#,
        ),
        (r#"{"name":{"0":"a","1":"b"},"wins":{"0":1,"1":2}}"#, r#""name", "wins""#),
        (r#"[["a",1]]"#, "--columns"),
        (r#"[{"name":"a","score":1},7]"#, "expected a JSON object"),
        (r#"{"rows":[{"name":"a","score":1}],"#, "never closed"),
        (&format!(r#"[{{"name":"{}"}}]"#, "x".repeat(5 << 20)), "4 MiB"),
        (&"{\"a\":".repeat(9999), "depth"),
    ] {
        world.file("in", document);
        assert_has(&world.refused("import lb in"), cause);
    }
}

#[test]
fn a_sheet_is_read_as_it_is_shown() {
    let mut world = World::new();
    let mut book = Workbook::new();
    book.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Timed by hand").unwrap();
    let sheet = book.add_worksheet().set_name("Final").unwrap();
    sheet.write(0, 1, "Spring race").unwrap().write_row(2, 1, ["Name", "Lap", "Bonus", "Timestamp"]).unwrap();
    let [lap, day] = ["mm:ss.000", "dd/mm/yy hh:mm"].map(|code| Format::new().set_num_format(code));
    let when = ExcelDateTime::parse_from_str("2025-02-01 09:30:00").unwrap();
    for (row, name, seconds) in [(3, "007", 83.456), (5, "bo", 59.5)] {
        sheet.write(row, 1, name).unwrap().write_with_format(row, 2, seconds / 86_400.0, &lap).unwrap();
        sheet.write(row, 3, 0.1 + 0.2).unwrap().write_with_format(row, 4, &when, &day).unwrap();
    }
    world.file("race.XLSX", book.save_to_buffer().unwrap());
    world.ok("import lb race.XLSX --field lap --field bonus");
    assert_eq!(world.scores("lb"), "bo=59.500/0.3 007=83.456/0.3");
    assert_eq!(world.redis.ok("RANK.GET lb bo WITHTIME")[3], json!("2025-02-01T09:30:00.000000Z"));

    book.add_worksheet().set_name("Heat").unwrap().write_row_matrix(0, 0, [["Name", "Score"], ["cy", "x"]]).unwrap();
    world.file("race.xlsx", book.save_to_buffer().unwrap());
    assert_has(&world.refused("import new race.xlsx"), r#"--sheet: "Final", "Heat""#);
    assert_has(&world.refused("import new race.xlsx --sheet 3"), "line 2, column 2");
    assert_has(&world.refused("import new race.xlsx --sheet semi"), "there is no sheet");
    world.ok("import new race.xlsx --sheet final");
    world.file("text.xlsx", "member,score\n");
    assert_has(&world.refused("import new text.xlsx"), "cannot read this as a workbook");
}

/// Each has a title, a header and two runners with their times, as `xlwt` and `odfpy` wrote them.
#[test]
fn older_and_open_workbooks_are_read_too() {
    let world = World::new();
    for name in ["race.xls", "race.ods"] {
        world.file(name, std::fs::read(repo_root().join("rankctl/tests/jobs/workbooks").join(name)).unwrap());
        world.ok(&format!("import {name} {name}"));
        assert_eq!(world.scores(name), "Åsa=7777 bo=7802", "{name}");
    }
}
