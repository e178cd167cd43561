//! The archive and the fallback query. Each test has an empty database of its own.

use crate::support::{Service, assert_has, brief, job, server_with};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use std::sync::atomic::{AtomicU32, Ordering};
use tempfile::TempDir;
use testkit::{Client, Server, Value, json, wait_until};

/// Noon of 2031-03-05, and of the days after.
fn clock(days: u64) -> String {
    format!("RANK.DEBUG CLOCK {}", 1_930_478_400_000 + days * 86_400_000)
}

struct Database {
    url: String,
    /// `--db` and its value.
    flag: String,
    _folder: TempDir,
}

impl Database {
    fn new() -> Self {
        static DATABASES: AtomicU32 = AtomicU32::new(0);
        let folder = TempDir::new().unwrap();
        let Ok(template) = std::env::var("RANKCTL_TEST_DB") else {
            let url = format!("sqlite://{}/test.db?mode=rwc", folder.path().display());
            run(&url, "CREATE TABLE other (n INT)");
            return Self { flag: format!("--db '{url}'"), url, _folder: folder };
        };
        let name = format!("serve_{}_{}", std::process::id(), DATABASES.fetch_add(1, Ordering::Relaxed));
        let own = if template.starts_with("mysql") { "mysql" } else { "postgres" };
        run(&template.replacen("NAME", own, 1), &format!("CREATE DATABASE {name}"));
        let tool = std::env::var("RANKCTL_TEST_TOOL_DB").unwrap_or(template.clone()).replacen("NAME", &name, 1);
        Self { url: template.replacen("NAME", &name, 1), flag: format!("--db '{tool}'"), _folder: folder }
    }
}

#[track_caller]
fn run(url: &str, sql: &str) {
    sqlx::any::install_default_drivers();
    let sql = if url.starts_with("mysql") { format!("SET autocommit = 1; {sql}") } else { sql.into() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut connection = runtime.block_on(AnyConnection::connect(url)).unwrap();
    runtime.block_on(sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection)).unwrap();
}

/// A board with one frozen day, its `AUTOSNAP` and the snapshot `o'cup`, all with a hidden row.
fn a_day_later() -> (Server, Client) {
    server_with(&[
        &clock(0),
        "RANK.CREATE lb FIELD points FIELD laps DECIMAL 2 TIES DENSE GROUP city PERIOD DAY KEEP 2 AUTOSNAP DAY KEEP 2",
        "RANK.INCR lb cheat 9223372036854775807 0 IN city oslo",
        "RANK.INCR lb ann 9007199254740993 1.5 IN city oslo META private",
        "RANK.INCR lb bob 7 0 IN city bern",
        "RANK.INCR lb \"o'k?\" 7 0 IN city oslo",
        "RANK.INCR lb eve 5 0 IN city oslo",
        "RANK.HIDE lb cheat",
        "RANK.SNAPSHOT lb \"o'cup\"",
        &clock(1),
        "RANK.INCR lb eve 3 0",
        "RANK.INCR lb kim 1 0",
    ])
}

fn timeless(mut page: Value) -> Value {
    page.as_object_mut().map(|page| (page.remove("as_of"), page.remove("delayed")));
    page
}

#[test]
fn views_that_were_archived_and_dropped_read_as_they_did() {
    let ((server, mut redis), database) = (a_day_later(), Database::new());
    let service = Service::start(&server, &format!("lb --with-meta {}", database.flag));
    assert_has(&service.refused("lb/top?view=autumn", 400), "no snapshot");
    let mut paths =
        vec!["lb/top?since=day:-1".into(), "lb/members/eve/history".into(), "lb/members/eve/history?match=day*".into()];
    for view in ["day:-1", "DAY:2031-03-05", "all:day:-1", "o%27cup"] {
        for options in ["", "in=city:oslo", "ties=unique", "ties=shared&since=all", "since=day:-1&in=city:oslo"] {
            let routes = ["top?", "top?offset=2&count=1&", "members/o%27k%3F?above=1&"];
            paths.extend(routes.map(|route| format!("lb/{route}view={view}&{options}")));
        }
    }
    let before: Vec<_> = paths.iter().map(|path| timeless(service.ok(path))).collect();
    let names = |views: Value| {
        views.as_array().unwrap().iter().map(|view| [view["name"].clone(), view["members"].clone()]).collect::<Vec<_>>()
    };
    let views = names(service.ok("lb/views"));

    job(&server, &format!("archive lb --drop {}", database.flag));
    assert_eq!(redis.ok("RANK.VIEWS lb").as_array().unwrap().len(), 2);
    for (path, before) in paths.iter().zip(before) {
        assert_eq!(timeless(service.ok(path)), before, "{path}");
    }
    assert_eq!(names(service.ok("lb/views")), views);
    let yesterday = service.ok("lb/top?view=day:-1");
    assert_eq!(yesterday["delayed"], false);
    for absent in ["cheat", "kim", "%27%20OR%201=1--", "%ff%00"] {
        service.refused(&format!("lb/members/{absent}?view=day:-1"), 404);
    }
    assert_has(&service.refused("lb/top?view=x%27+OR+%271%27=%271", 400), "no snapshot");
    assert_has(&service.refused("lb/top?view=day:-1&by=city", 400), "no totals");
    assert_has(&service.refused("lb/top?view=day:-1&in=club:x", 400), "no group");

    // Past KEEP, the module no longer says what day a relative name means.
    redis.ok(clock(40));
    assert_eq!(service.ok("lb/top?view=day:-40"), yesterday);
    assert_has(&service.refused("lb/top?view=day:-39", 400), "no longer kept");
    redis.ok("DEL lb");
    assert_eq!(service.ok("lb/top?view=day:2031-03-05"), yesterday);
    service.refused("lb/top", 404);
}

#[test]
fn a_pattern_picks_the_same_views_from_the_archive_as_from_the_board() {
    let ((server, mut redis), database) = (server_with(&["RANK.SET lb ann 1"]), Database::new());
    redis.ok_all(["a", "b", "ab", "abab", "a*", "a-", "a/b", "!", "é"].map(|name| format!("RANK.SNAPSHOT lb {name}")));
    let patterns = r"* ? ?? a* *b *ab a*b* a**b *a*a* [^a] [!a] [b-a] [a-b]? a[*-] a[\-] a\* \a a\ [ [^ [ab [] []a] A";
    let encoded = |pattern: &str| pattern.bytes().map(|byte| format!("%{byte:02x}")).collect::<String>();
    let service = Service::start(&server, &format!("lb {}", database.flag));
    let history = |pattern| (pattern, service.ok(&format!("lb/members/ann/history?match={}", encoded(pattern))));
    let before: Vec<_> = patterns.split(' ').map(history).collect();
    job(&server, &format!("archive lb --drop {}", database.flag));
    assert_eq!(redis.ok("RANK.VIEWS lb").as_array().unwrap().len(), 1);
    assert_eq!(patterns.split(' ').map(history).collect::<Vec<_>>(), before);
}

#[test]
fn relative_names_reach_the_archive_by_the_boards_own_calendar() {
    // The score comes on Saturday 8 March, and the clocks go forward there the next day.
    let calendar = "TZ America/New_York DAYSTART 06:30 WEEKSTART SUN";
    let units = ["hour", "day", "week", "month", "year"];
    let (server, mut redis) = server_with(&[&clock(3)]);
    for (board, keep) in [("lb", 400), ("kept", 10_000)] {
        let periods = units.map(|unit| format!("PERIOD {unit} KEEP {keep} ")).concat();
        redis.ok_all([format!("RANK.CREATE {board} {periods} {calendar}"), format!("RANK.INCR {board} ann 1")]);
    }
    let database = Database::new();
    for days in [5, 305] {
        redis.ok(clock(days));
        job(&server, &format!("archive lb --drop {}", database.flag));
    }
    redis.ok_all(units.map(|unit| format!("RANK.ALTER lb PERIOD {unit} KEEP 0")));
    let service = Service::start(&server, &format!("lb {}", database.flag));
    // 302 days have passed, with a skipped hour and a repeated one.
    for view in ["hour:-7247", "day:-302", "week:-44", "month:-10", "year:-1"] {
        let page = service.ok(&format!("lb/top?view={view}"));
        assert_eq!(page["view"], redis.ok(format!("RANK.VIEWS kept VIEW {view}"))[0]["name"]);
        assert_eq!(brief(&page["rows"]), "1:ann=1");
    }
}

#[test]
fn the_archive_gives_the_latest_revision_without_metadata_or_those_hidden_since() {
    let (server, mut redis) = server_with(&["RANK.MSET lb 2 ann 1 bob 2", "RANK.SNAPSHOT lb s"]);
    let database = Database::new();
    job(&server, &format!("archive lb --drop {}", database.flag));
    redis.ok_all(["RANK.SET lb ann 3 META private", "RANK.SNAPSHOT lb s"]);
    job(&server, &format!("archive lb --drop {}", database.flag));
    redis.ok("RANK.HIDE lb bob ALLVIEWS");
    let service = Service::start(&server, &format!("lb {}", database.flag));
    for path in ["lb/top?view=s", "lb/top?view=s&ties=dense"] {
        assert_eq!(service.ok(path)["rows"], json!([{"rank": 1, "member": "ann", "score": "3"}]));
    }
    assert_eq!(service.ok("lb/members/ann/history"), json!([["all", 1, "3"], ["s", 1, "3"]]));
    assert_eq!(service.ok("lb/members/bob/history"), json!([]));
    service.refused("lb/members/bob?view=s", 404);
}

#[test]
fn in_an_outage_the_archive_stands_in_for_what_it_has() {
    let ((mut server, _redis), database) = (a_day_later(), Database::new());
    job(&server, &format!("archive lb {}", database.flag));
    let paths =
        ["lb/top?view=day:2031-03-05", "lb/members/eve?view=o%27cup&in=city:oslo", "lb/top?view=all:day:2031-03-05"];
    let healthy = Service::start(&server, "lb");
    let expected = paths.map(|path| timeless(healthy.ok(path)));
    server.kill();
    let service = Service::start(&server, &format!("lb --timeout 50ms {}", database.flag));
    for (path, expected) in paths.iter().zip(&expected) {
        assert_eq!(&timeless(service.delayed(path)), expected);
    }
    let all_time = service.delayed("lb/top");
    assert_eq!(all_time["as_of"], "2031-03-06T00:00:00.000Z");
    assert_eq!(timeless(all_time), expected[2]);
    assert_eq!(service.delayed("lb/views").as_array().unwrap().len(), 3);
    assert_eq!(service.delayed("lb/members/eve/history?match=o*"), json!([["o'cup", 3, ["5", "0.00"]]]));
    assert_eq!(service.delayed("lb/members/cheat/history"), json!([]));
    service.refused("lb/members/cheat?view=o%27cup", 404);
    for unknown in ["lb/members/kim", "lb/top?view=day", "lb/top?view=autumn", "lb/top?by=city"] {
        service.refused(unknown, 503);
    }
}

const TOTALS: &str = "CREATE TABLE totals (player VARCHAR(20), points BIGINT, city VARCHAR(20), about VARCHAR(20)); \
    INSERT INTO totals VALUES ('cheat', 9223372036854775807, 'oslo', NULL), ('ann', 9007199254740993, 'oslo', 'private'), \
    ('bob', 7, 'bern', NULL), ('eve', 7, 'oslo', NULL)";
const QUERY: &str = "SELECT player, points, city AS in_city, about AS meta FROM totals ORDER BY points DESC, player";

#[test]
fn the_fallback_query_runs_once_for_all_pages_that_have_no_last_good_one() {
    let (mut server, _redis) =
        server_with(&["RANK.CREATE lb TIES SHARED", "RANK.SET lb old 1", "RANK.HIDE lb cheat", "SAVE"]);
    let database = Database::new();
    run(&database.url, TOTALS);
    let service = Service::start(&server, &format!("lb --timeout 100ms {} --fallback-query '{QUERY}'", database.flag));
    service.fresh("lb/top?count=1");
    service.fresh("lb/members/nobody/history");
    server.kill();
    assert_eq!(brief(&service.delayed("lb/top?count=1")["rows"]), "1:old=1");
    let page = service.delayed("lb/top");
    assert_eq!(brief(&page["rows"]), "1:ann=9007199254740993 2:bob=7 2:eve=7");
    assert_eq!((&page["view"], &page["total"], page["rows"][0].get("meta")), (&json!("all"), &json!(3), None));

    run(&database.url, "DELETE FROM totals");
    assert_eq!(service.delayed("lb/top"), page);
    assert_eq!(service.rows("lb/top?view=all&offset=2&since=day"), "2:eve=7");
    assert_eq!(service.rows("lb/top?in=city:oslo"), "1:ann=9007199254740993 2:eve=7");
    assert_eq!(service.rows("lb/members/eve?above=1&ties=unique"), "2:bob=7 3:eve=7");
    for unknown in ["lb/members/cheat", "lb/top?view=day", "lb/top?by=city", "lb/top?in=club:x"] {
        service.refused(unknown, 503);
    }
    server.restart();
    assert_eq!(brief(&service.fresh("lb/top")["rows"]), "1:old=1");
}

#[test]
fn each_board_has_its_own_query_and_one_that_fails_is_not_run_again_at_once() {
    let ((mut server, _redis), database) = (server_with(&[]), Database::new());
    run(&database.url, TOTALS);
    server.kill();
    let failing = [
        ("words", "SELECT player, city FROM totals ORDER BY 2", "not a number"),
        ("twice", "SELECT city, points FROM totals ORDER BY 2", "twice"),
        ("typo", "SELECT player, points FROM later ORDER BY 2", "the database says"),
    ];
    let flags = failing.map(|(board, sql, _)| format!("{board} --fallback-query '{board}={sql}' ")).concat();
    let line = format!("lb none {flags} --with-meta --timeout 50ms {} --fallback-query 'lb={QUERY}'", database.flag);
    let service = Service::start(&server, &line);
    assert_eq!(service.delayed("lb/members/ann")["row"]["meta"], "private");
    service.refused("none/top", 503);
    for (board, _, cause) in failing {
        service.refused(&format!("{board}/top"), 503);
        assert_has(&service.log(), cause);
    }
    run(&database.url, "CREATE TABLE later AS SELECT * FROM totals");
    service.refused("typo/top?count=2", 503);
    assert_eq!(service.log().matches("the fallback query").count(), 3);
}

#[test]
fn a_fallback_query_past_the_limit_fails_and_is_not_cut_short() {
    let ((mut server, _redis), database) = (server_with(&[]), Database::new());
    let numbers = (0..317).map(|n| format!("({n})")).collect::<Vec<_>>().join(",");
    run(&database.url, &format!("CREATE TABLE numbers (n INT); INSERT INTO numbers VALUES {numbers}"));
    server.kill();
    let query = "SELECT a.n * 317 + b.n, a.n FROM numbers a, numbers b ORDER BY 2 DESC";
    let service = Service::start(&server, &format!("lb --timeout 50ms {} --fallback-query '{query}'", database.flag));
    service.refused("lb/top", 503);
    wait_until("the query to fail", || service.log().contains("over 100000 rows"));
    service.refused("lb/top?count=1", 503);
}

#[test]
fn a_database_that_is_missing_costs_only_what_it_might_hold() {
    let ((server, _redis), folder) = (a_day_later(), TempDir::new().unwrap());
    let flag = format!("--db '{}/later.db'", folder.path().display());
    let service = Service::start(&server, &format!("lb {flag}"));
    wait_until("a note", || service.log().contains("there is no file"));
    assert_eq!(service.ok("lb/top?view=day:-1")["total"], 4);
    service.refused("lb/top?view=day:-2", 503);
    assert_eq!(service.delayed("lb/views").as_array().unwrap().len(), 5);
    job(&server, &format!("archive lb --drop {flag}"));
    assert_eq!(service.ok("lb/top?view=day:-1")["total"], 4);
    assert_eq!(service.ok("lb/top?view=day:-2")["total"], 0);
}
