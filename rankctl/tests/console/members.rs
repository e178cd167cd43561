//! A member's page, and finding it.

use crate::support::{Console, create, escaped, ladder};
use rankctl::{Reach, Shards, Snapshot, Write};
use testkit::Server;

#[test]
fn a_member_has_neighbours_groups_details_and_a_history() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    let mut day = |day: u64| db.ok(format!("RANK.DEBUG CLOCK {}", 1_804_680_000_000 + day * 86_400_000));
    day(0);
    let board = create(&server.url(), "lb", Shards::Count(3), "GROUP city PERIOD DAY AUTOSNAP DAY KEEP 9");
    let write = |write: Write| board.write(&write).unwrap();
    for number in 1..=20 {
        write(Write::incr(format!("m{number}"), [number * 10]).group("city", ["Oslo", "Rome"][number % 2]));
    }
    day(1);
    write(Write::incr("m1", [1]));
    board.snapshot(&Snapshot::new("half-time")).unwrap();
    day(2);
    write(Write::incr("m5", [55]).meta("Five").version(7));

    let page = console.page("/member?board=lb&member=m5");
    page.says("Rank 11 of 20 In the top 55.00% score 105").says("city Rome 6 of 10").says("Today 55 · rank 1");
    page.says("Hidden No").says("Version 7").says("Metadata Five").says(&format!("Key lb:{}", board.shard_of("m5")));
    assert_eq!(page.rows()[3..6], ["10 m11 110", "11 m5 Five 105", "12 m10 100"]);
    assert_eq!(
        page.tips(),
        ["2027-03-10: rank 16, score 50", "2027-03-11: rank 16, score 50", "Now: rank 11, score 105"]
    );
    let tips = |rest: &str| console.page(&format!("/member?board=lb&member=m5&{rest}")).tips();
    assert_eq!(
        tips("view=day"),
        ["2027-03-10: rank 16, score 50", "2027-03-11: no rank", "2027-03-12: rank 1, score 55"]
    );
    assert_eq!(tips("over=snapshots"), ["half-time: rank 16, score 50", "Now: rank 11, score 105"]);
    console.page("/member?board=lb&member=m7&view=day").says("no score in this view: Today");

    write(Write::remove("m7"));
    console.page("/member?board=lb&member=m7").says("no score in this view: All time").says("2027-03-10: rank 14");
    for member in ["m5", "ghost"] {
        board.hide(member, Reach::Open).unwrap();
        console
            .page(&format!("/member?board=lb&member={member}"))
            .says(&format!("{member} Banned"))
            .says("Hidden Yes, banned");
    }
    console.page("/member?board=lb&member=m5&view=day:-2").says("m5 Banned").says("Rank 16 of 20");
}

#[test]
fn an_exact_name_is_found_at_any_depth_and_a_part_near_the_top() {
    let server = Server::start();
    let console = Console::on(&server);
    let board = ladder(&server.url(), "lb", Shards::None, 12_000);
    board.write(&Write::set("m11990", [0; 0]).meta("The Duchess")).unwrap();
    console.page("/member?board=lb&member=m1").says("Rank 12,000 of 12,000").says("keeps no history");
    let search = |part: &str| console.get(&format!("/member?board=lb&member={part}")).is(404);
    assert_eq!(search("duch").says("Among the top 10,000").rows(), ["11 m11990 The Duchess 11990"]);
    assert_eq!(search("M2001").rows(), ["10,000 m2001 2001"]);
    search("M2000").says("There are none");
    assert_eq!(search("M").says("The best 25").rows().len(), 25);
}

#[test]
fn any_bytes_stay_text_and_lead_to_their_own_page() {
    let server = Server::start();
    let console = Console::writable(&server);
    let markup = "<x-tag a='\">";
    let board = create(&server.url(), markup, Shards::None, "FIELD <x-tag> GROUP <x-tag> TOTALS");
    let long = "é".repeat(2_048);
    let members: [(&[u8], &str); 8] = [
        (markup.as_bytes(), markup),
        (b"\xff\x00\n", "\\xff\\u{0}\\n"),
        (b"", "empty"),
        (b"..", ".."),
        (b"a+b &c=%41#/?", "a+b &c=%41#/?"),
        ("\u{202e}live".as_bytes(), "\\u{202e}live"),
        ("李".as_bytes(), "李"),
        (long.as_bytes(), &long),
    ];
    for (index, (member, _)) in members.iter().enumerate() {
        board.write(&Write::set(member, [100 - index]).meta(member).group("<x-tag>", markup)).unwrap();
    }
    board.snapshot(&Snapshot::new(markup)).unwrap();
    board.feeder::<u64>(markup).unwrap().send(0, 1, &[]).unwrap();
    let name = escaped(markup);
    let links = console.page(&format!("/ranking?board={name}")).links("/member");
    assert_eq!(links.len(), members.len());
    let mut paths = vec![
        "/".to_owned(),
        "/streams".into(),
        format!("/?q={name}x"),
        format!("/compare?a={name}&b={name}&b-view={name}"),
    ];
    for (index, (link, (_, shown))) in links.iter().zip(members).enumerate() {
        console.page(link).says(&format!("Rank {} of 8", index + 1)).says(&format!("Metadata {shown}"));
        paths.extend(["/member", "/ban", "/correct"].map(|path| link.replace("/member", path)));
    }
    for rest in [
        "",
        "&by=%3Cx-tag%3E",
        "&view=%3Cx-tag",
        "&member=%3Cx-tag&name=%3Cx-tag",
        &format!("&view={name}&group=%3Cx-tag%3E&value={name}"),
    ] {
        paths.extend(
            ["/ranking", "/rules", "/views", "/member", "/snapshot"].map(|path| format!("{path}?board={name}{rest}")),
        );
    }
    for path in paths {
        let body = console.get(&path).body;
        assert!(body.contains("</html>") && !body.contains("<x-tag") && !body.contains(['\0', '\u{202e}']), "{path}");
    }
}

#[test]
fn a_search_reads_little_of_long_metadata_and_keeps_shared_ranks() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    let meta = "7".repeat(64 << 10);
    db.ok_all((0..400).map(|number| format!("RANK.SET long m{number} 1 META {meta}")));
    console.get("/member?board=long&member=zebra").is(404).says("Among the top 250");

    let board = create(&server.url(), "tied", Shards::Count(3), "TIES SHARED");
    let writes: Vec<_> = (0..300).map(|number| Write::set(format!("m{number}x"), [number / 100])).collect();
    board.write_all(&writes).into_iter().for_each(|written| _ = written.unwrap());
    db.ok("CONFIG SET rank.max-rows 50");
    let rows = console.get("/member?board=tied&member=99x").is(404).rows();
    assert_eq!(rows, ["1 m299x 2", "101 m199x 1", "201 m99x 0"]);
}
