//! Rankings, their distribution, and their download.

use crate::support::{Answer, Console, create, escaped, ladder, rankctl};
use rankctl::{Shards, Snapshot, Write};
use testkit::{Server, wait_until};

const LAYOUTS: [(&str, Shards); 2] = [("one", Shards::None), ("many", Shards::Count(3))];

/// How many the distribution's bars count together.
fn charted(page: &Answer) -> u64 {
    page.tips().iter().map(|tip| tip.rsplit(' ').next().unwrap().replace(',', "").parse::<u64>().unwrap()).sum()
}

#[test]
fn any_depth_is_a_page_and_the_chart_counts_everyone_without_reading_them() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    for (name, shards) in LAYOUTS {
        ladder(&server.url(), name, shards, 30_000);
        let sent = db.info_number("stats", "total_net_output_bytes");
        let page = console.page(&format!("/ranking?board={name}&from=20,001&count=2"));
        // Each sample of the counters is some kilobytes too. The rows alone would be about a megabyte.
        assert!(db.info_number("stats", "total_net_output_bytes") - sent < 400_000);
        assert_eq!(page.rows(), ["20,001 m10000 10000", "20,002 m9999 9999"]);
        page.says("Top 1% at row 300 29701 Top 10% at row 3,000 27001 Median at row 15,000 15001");
        assert_eq!(
            (charted(&page), &page.tips()[..2]),
            (30_000, &["Under 1000: 999", "1000 to under 2000: 1,000"].map(String::from)[..])
        );
        let pages = page
            .links("/ranking?")
            .into_iter()
            .filter_map(|link| Some(link.split_once("from=")?.1.split('&').next()?.to_owned()));
        assert_eq!(pages.collect::<Vec<_>>(), ["19999", "20003", "29999"]);
        assert_eq!(console.page(&format!("/ranking?board={name}&from=99999999")).rows()[24], "30,000 m1 1");
    }
    db.ok("CONFIG SET rank.max-rows 7");
    assert_eq!(console.page("/ranking?board=one").says("1–6 of 30,000").rows().len(), 6);
}

#[test]
fn views_groups_totals_and_movement() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    db.ok("RANK.DEBUG CLOCK 1804680000000");
    let boards = LAYOUTS.map(|(name, shards)| {
        create(&server.url(), name, shards, "TIES DENSE GROUP club TOTALS PERIOD DAY AUTOSNAP DAY KEEP 3")
    });
    let score = |member, points, club| {
        boards.iter().for_each(|board| _ = board.write(&Write::incr(member, [points]).group("club", club)).unwrap())
    };
    score("ann", 30, "owls");
    score("bo", 20, "a b&c");
    db.ok("RANK.DEBUG CLOCK 1804766400000");
    score("bo", 15, "a b&c");
    score("cy", 8, "owls");
    for (name, _) in LAYOUTS {
        let page = |rest: &str| console.page(&format!("/ranking?board={name}{rest}"));
        assert_eq!(page("").rows(), ["1 Up 1 bo a b&c 35", "2 Down 1 ann owls 30", "3 new cy owls 8"]);
        assert_eq!(page("&since=").rows(), ["1 bo a b&c 35", "2 ann owls 30", "3 cy owls 8"]);
        assert_eq!(page("&view=day").says("Today 2 members").rows(), ["1 Up 1 bo a b&c 15", "2 new cy owls 8"]);
        assert_eq!(page("&view=day:2027-03-10&since=all").rows(), ["1 Up 1 ann owls 30", "2 Down 1 bo a b&c 20"]);
        assert_eq!(page("&group=club&value=owls").rows(), ["1 ann owls 30", "2 new cy owls 8"]);
        let totals = page("&by=club");
        assert_eq!((totals.rows(), charted(&totals)), (vec!["1 owls 2 38".to_owned(), "2 a b&c 1 35".into()], 2));
        let link = totals.links("/ranking").into_iter().rfind(|link| link.contains("value=")).unwrap();
        assert_eq!(console.page(&link).rows(), ["1 bo a b&c 35"]);
        assert_eq!(
            console.page(&format!("/ranking.csv?board={name}&by=club")).body,
            "rank,club,score,members\n1,owls,38,2\n2,a b&c,35,1\n"
        );
    }
    let form =
        console.get(&format!("/ranking?keep={}&keep=view%3Dday&keep=&value=&from=2", escaped("board=one"))).is(303);
    assert_eq!(form.header("location"), "/ranking?board=one&from=2&view=day");
}

#[test]
fn scores_stay_exact_and_any_of_them_can_be_charted() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    for (index, (fields, scores)) in [
        ("", &["9223372036854775807", "9007199254740993", "-9223372036854775808"][..]),
        ("", &["9223372036854775807", "9223372036854775806"]),
        ("", &["0", "0"]),
        ("FIELD time DECIMAL 9 ASC", &["-0.000000001", "0.100000000", "0.300000000"]),
        ("FIELD x FLOAT", &["1.7976931348623157e308", "5e-324", "-1.7976931348623157e308"]),
        ("FIELD x FLOAT", &["0.3", "0.2", "0.1"]),
    ]
    .into_iter()
    .enumerate()
    {
        db.ok(format!("RANK.CREATE b{index} {fields}"));
        db.ok_all(scores.iter().enumerate().map(|(member, score)| format!("RANK.SET b{index} m{member} {score}")));
        let (page, top) = (console.page(&format!("/ranking?board=b{index}")), db.ok(format!("RANK.TOP b{index}")));
        let exact =
            top.as_array().unwrap().iter().map(|row| format!("{} {} {}", row[0], row[1], row[2]).replace('"', ""));
        assert_eq!((page.rows(), charted(&page)), (exact.collect(), scores.len() as u64));
        assert!(!page.body.contains("NaN") && !page.body.contains("inf%"), "{fields} {scores:?}");
    }
    db.ok_all([
        "RANK.CREATE rates FIELD rate RATIO won games 2 FIELD won FIELD games",
        "RANK.MSET rates 2 ann 1 3 bo 0 0",
    ]);
    let page = console.page("/ranking?board=rates");
    assert_eq!((page.rows(), charted(&page)), (vec!["1 ann 0.33 1 3".to_owned(), "2 bo – 0 0".into()], 1));
}

#[test]
fn a_download_is_what_export_prints_but_writes_nothing() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    let board = ladder(&server.url(), "a\"b", Shards::Count(3), 2_500);
    for member in [&b"=cmd()"[..], b"\xff\r\n", b"", b"-1", b"a,\"b\""] {
        board.write(&Write::set(member, [-5]).meta([b"@", member].concat())).unwrap();
    }
    let exported = rankctl(&server.url(), &["export", "a\"b", "--shards", "3"]).output().unwrap().stdout;
    let writes = db.info_number("rank", "rank_writes");
    let file = console.page("/ranking.csv?board=a%22b");
    assert_eq!(file.body, String::from_utf8(exported).unwrap());
    assert!(file.body.contains("\n2501,'=cmd(),-5,'@=cmd(),") && file.body.lines().count() == 2_506);
    assert_eq!(file.header("content-disposition"), "attachment; filename=\"a-b-all.csv\"");
    assert_eq!(db.info_number("rank", "rank_writes"), writes);
    console.get("/ranking.csv?board=a%22b&view=nope").is(400).says("nope");
}

#[test]
fn downloads_are_few_at_a_time_and_one_that_fails_does_not_look_whole() {
    let server = Server::start();
    let (console, mut db) = (Console::on(&server), server.client());
    // Far more than the sockets' buffers hold.
    let meta = "x".repeat(4_000);
    db.ok_all((0..12_000).map(|number| format!("RANK.SET lb m{number} 1 META {meta}")));
    let begin = || console.begin("GET", "/ranking.csv?board=lb", &[], "");
    let (left, mut cut) = (begin(), begin());
    console.get("/ranking.csv?board=lb").is(429);
    drop(left);
    wait_until("a turn", || begin().status() == 200);
    db.ok("DEL lb");
    assert!(std::io::copy(&mut cut.body_mut().as_reader(), &mut std::io::sink()).is_err());
}

#[test]
fn a_view_that_was_cut_has_the_cut_offs_of_all_its_members() {
    let server = Server::start();
    let console = Console::on(&server);
    for (name, shards) in LAYOUTS {
        ladder(&server.url(), name, shards, 1_000).snapshot(&Snapshot::new("best").top(200)).unwrap();
        let page = console.page(&format!("/ranking?board={name}&view=best"));
        page.says("of its 1,000 members").says("Top 1% at row 10 991 Top 10% at row 100 901").lacks("Median");
        console.page(&format!("/member?board={name}&view=best&member=m901")).says("100 of 1,000 In the top 10.00%");
    }
}
