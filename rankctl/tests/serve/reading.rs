//! The routes give what the commands give.

use crate::support::{Service, assert_has, calls, job, rankctl, server_with};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use testkit::{Client, Server, Value, json};

#[allow(dead_code)]
#[path = "../client/rig/sentinel.rs"]
mod sentinel;

/// 2031-03-05T12:00:00Z.
const NOON: &str = "RANK.DEBUG CLOCK 1930478400000";
const NEXT_NOON: &str = "RANK.DEBUG CLOCK 1930564800000";
const DEFINITION: &str = "FIELD points WEIGHT 2 FIELD time DECIMAL 2 WEIGHT -1 TIES SHARED TIEBREAK MEMBER \
    GROUP city TOTALS PERIOD DAY";

fn command_json(redis: &mut Client, line: &str) -> Value {
    serde_json::from_str(redis.ok(format!("{line} JSON")).as_str().unwrap()).unwrap()
}

/// The same two days of scores in the key `one` and in the shards of `lb`.
fn two_days() -> (Server, Client) {
    let (server, mut redis) = server_with(&[NOON, &format!("RANK.CREATE one {DEFINITION}")]);
    job(&server, &format!("create lb --shards 3 -- {DEFINITION}"));
    for (day, clock) in [(0, NEXT_NOON), (1, "PING")] {
        let writes =
            (0..40).map(|n| format!("m{} {} 1.25 IN city c{} META about-{n}", n + day * 5, (n * 7 + day) % 11, n % 3));
        let shard = |write: &str| crc32fast::hash(write.split(' ').next().unwrap().as_bytes()) % 3;
        redis.ok_all(
            writes.flat_map(|own| [format!("RANK.INCR one {own}"), format!("RANK.INCR lb:{} {own}", shard(&own))]),
        );
        redis.ok(clock);
    }
    (server, redis)
}

#[test]
fn rows_are_the_commands_json_on_one_key_and_on_shards() {
    let (server, mut redis) = two_days();
    let services = [("one", ""), ("lb", "--shards 3")]
        .map(|(board, flags)| (board, Service::start(&server, &format!("{board} --with-meta {flags}"))));
    for (query, options, extras, member, view) in [
        ("view=&in=&by=&since=", "", "WITHMETA", "m9", "all"),
        ("view=day", "VIEW day", "WITHMETA", "m9", "day:2031-03-06"),
        ("view=DAY:-1&in=city:c0", "VIEW day:-1 IN city c0", "WITHMETA", "m9", "day:2031-03-05"),
        ("view=day&since=day:-1", "VIEW day", "WITHMETA SINCE day:-1", "m42", "day:2031-03-06"),
        ("ties=unique&in=city%3Ac1&since=day", "IN city c1", "TIES UNIQUE WITHMETA SINCE day", "m9", "all"),
        ("by=city&since=day:-1", "BY city", "WITHCOUNT SINCE day:-1", "c1", "all"),
    ] {
        let total = redis.ok(format!("RANK.COUNT one {options}"));
        let mut expected = |command: &str| command_json(&mut redis, &format!("{command} {options} {extras}"));
        let (top, page) = (expected("RANK.TOP one"), expected("RANK.TOP one 30 OFFSET 2"));
        let [row, near, lopsided] = [("GET", ""), ("NEAR", ""), ("NEAR", "1 5")]
            .map(|(verb, sides)| expected(&format!("RANK.{verb} one {member} {sides}")));
        for (board, service) in &services {
            let read = |path: &str| {
                let mut page = service.ok(&format!("{board}/{path}&{query}"));
                page.as_object_mut()
                    .unwrap()
                    .remove("as_of")
                    .unwrap()
                    .as_str()
                    .unwrap()
                    .parse::<jiff::Timestamp>()
                    .unwrap();
                page
            };
            let expected = json!({"view": view, "total": total, "rows": top, "delayed": false});
            assert_eq!(read("top?count=&offset="), expected, "{board} {query}");
            assert_eq!(read("top?count=30&offset=2")["rows"], page, "{board} {query}");
            let expected = json!({"view": view, "total": total, "row": row, "near": near, "delayed": false});
            assert_eq!(read(&format!("members/{member}?above=&below=")), expected, "{board} {query}");
            assert_eq!(read(&format!("members/{member}?above=1&below=5"))["near"], lopsided, "{board} {query}");
        }
    }
    for (board, service) in &services {
        assert_eq!(service.ok(&format!("{board}/views")), redis.ok("RANK.VIEWS one"));
        assert_eq!(service.ok(&format!("{board}/members/m9/history")), redis.ok("RANK.HISTORY one m9"));
        assert_eq!(
            service.ok(&format!("{board}/members/m9/history?match=day:*")),
            redis.ok("RANK.HISTORY one m9 MATCH day:*")
        );
        assert_eq!(service.ok(&format!("{board}/members/nobody/history")), json!([]));
        assert_eq!(service.refused(&format!("{board}/members/nobody"), 404), "no such member");
        for nothing in ["count=0", "offset=1000000000", "in=city:nowhere"] {
            assert_eq!(service.rows(&format!("{board}/top?{nothing}")), "");
        }
    }
}

#[test]
fn members_and_boards_may_be_any_text_and_scores_stay_exact() {
    let (server, mut redis) = server_with(&["RANK.CREATE 'é/1 x' GROUP g"]);
    let service = Service::start(&server, "'é/1 x'");
    let members: [&[u8]; 11] = [
        b"a/b",
        b"100%",
        b"%2F",
        b"a+b c",
        b"?#&=",
        "李 🏆".as_bytes(),
        b"history",
        b"x/history",
        b"</script>\n\"\\",
        b"\xff\0",
        &[b'/'; 4096],
    ];
    for (member, score) in members.into_iter().zip((0..i64::MAX).rev().map(|score| score.to_string())) {
        redis.call(&[&b"RANK.SET"[..], "é/1 x".as_bytes(), member, score.as_bytes(), b"IN", b"g", member]);
        let escaped = percent_encode(member, NON_ALPHANUMERIC).to_string();
        let path = format!("%C3%A9%2F1%20x/members/{escaped}");
        let row = &service.ok(&path)["row"];
        assert_eq!((&row["member"], &row["score"]), (&json!(String::from_utf8_lossy(member)), &json!(score)));
        assert_eq!(service.ok(&format!("{path}/history")), json!([["all", row["rank"], score]]));
        assert_eq!(service.ok(&format!("%C3%A9%2F1%20x/top?in=g:{escaped}"))["rows"][0]["score"], score);
    }
    assert!(!service.get("%C3%A9%2F1%20x/top").text().contains('<'));
    for member in ["", ".."] {
        redis.call(&["RANK.SET", "é/1 x", member, "1"]);
        assert_eq!(service.ok(&format!("%C3%A9%2F1%20x/members/-?member={member}"))["row"]["member"], member);
    }
}

#[test]
fn a_board_that_comes_goes_or_is_made_anew_is_followed() {
    let (server, mut redis) = server_with(&[]);
    let service = Service::start(&server, "lb");
    assert_has(&service.log(), "there is no board named 'lb'");
    service.refused("lb/top", 404);
    redis.ok_all([NOON, "RANK.CREATE lb FIELD a FIELD b PERIOD DAY NOALL", "RANK.SET lb ann 1 2"]);
    assert_eq!(service.rows("lb/top"), "1:ann={a:1,b:2}");
    assert_eq!(service.ok("lb/top")["view"], "day:2031-03-05");
    redis.ok_all([
        "DEL lb",
        "RANK.CREATE lb FIELD won FIELD played FIELD rate RATIO won played 2",
        "RANK.SET lb bob 0 0",
    ]);
    assert_eq!(service.rows("lb/top"), "1:bob={played:0,rate:null,won:0}");
    redis.ok("DEL lb");
    service.refused("lb/members/bob", 404);
}

#[test]
fn bad_parameters_get_their_cause() {
    let (server, _redis) = server_with(&["RANK.CREATE lb GROUP city PERIOD DAY", "RANK.INCR lb ann 1"]);
    let service = Service::start(&server, "lb");
    for (path, cause) in [
        ("top?count=ten", "count must be a whole number from 0 to 1000, not \"ten\""),
        ("top?count=1001", "from 0 to 1000,"),
        ("top?offset=-1", "offset must be"),
        ("top?offset=99999999999999999999999", "offset must be"),
        ("top?count=1&count=2", "count is given twice"),
        ("top?veiw=day", "\"veiw\" is not a parameter"),
        ("top?above=1", "\"above\" is not a parameter"),
        ("top?view=autumn", "no snapshot 'autumn'"),
        ("top?view=week", "no week views"),
        ("top?view=%ff", "view must be UTF-8"),
        ("top?since=day:soon", "malformed"),
        ("top?in=oslo", "such as city:oslo"),
        ("top?in=club:rooks", "no group 'club'"),
        ("top?by=city", "TOTALS"),
        ("top?by=city&in=city:oslo", "cannot be used with in"),
        ("top?ties=some", "unique, shared, dense"),
        ("members/ann?below=101", "below must be a whole number from 0 to 100,"),
        (&format!("members/{}", "x".repeat(4097)), "at most 4096 bytes"),
        ("members/ann/history?view=day", "\"view\" is not a parameter"),
        ("live?count=x", "count must be"),
        ("live?view=autumn", "no snapshot"),
    ] {
        assert_has(&service.refused(&format!("lb/{path}"), 400), cause);
    }
    assert_has(&service.refused("/embed/lb?theme=pink", 400), "auto, light, dark, overlay");
    assert_has(&service.refused("/embed/lb?count=x", 400), "count must be");
    assert_has(&service.refused("/v1/boards", 404), "no such route");
    for method in ["POST", "PUT", "DELETE"] {
        let reply = service.send(method, "lb/members/ann", &[]);
        assert_eq!((reply.status, reply.header("allow")), (405, "GET,HEAD"));
    }
    assert_eq!(service.rows("lb/top?_=123&"), "1:ann=1");
}

#[test]
fn mistakes_in_the_options_stop_it_at_the_start() {
    let (server, _redis) = server_with(&["ACL SETUSER app on >secret"]);
    let service = Service::start(&server, "lb");
    let wrong_password = server.url().replace("//", "//app:hunter2@");
    for (url, line, cause) in [
        (server.url(), "", "<BOARD>"),
        (server.url(), "lb --view day", "?view="),
        (server.url(), "lb[", "is no pattern"),
        (server.url(), "lb --cors game.example", "such as https://game.example"),
        (server.url(), "lb --timeout 0s", "give a length"),
        (server.url(), "lb --fallback-query 'SELECT 1 ORDER BY 1'", "--db"),
        (server.url(), "lb --db x.db --fallback-query 'SELECT a, b FROM t'", "ORDER BY"),
        (server.url(), "a b --db x.db --fallback-query 'SELECT a, b FROM t ORDER BY b'", "BOARD=SQL"),
        (server.url(), "lb --db x.db --fallback-query 'bl=SELECT a, b FROM t ORDER BY b'", "BOARD=SQL"),
        (server.url(), &format!("lb --listen {}", service.address), "cannot listen on"),
        ("ftp://127.0.0.1".into(), "lb", "bad server URL"),
        (wrong_password, "lb", "cannot log in"),
    ] {
        let listen = if line.contains("--listen") { "" } else { "--listen 127.0.0.1:0" };
        let output = rankctl(&url, &format!("serve {listen} {line}")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_has(&message, cause);
        assert!(!output.status.success() && !message.contains("hunter2"));
    }
}

#[test]
fn the_description_names_routes_and_parameters_that_exist() {
    let (server, _redis) =
        server_with(&["RANK.CREATE lb TIES DENSE GROUP city TOTALS", "RANK.SET lb ann 1 IN city ann"]);
    let service = Service::start(&server, "lb");
    let description = service.ok("/openapi.json");
    let paths = description["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 8);
    for (path, item) in paths {
        let path = path.replace("{board}", "lb").replace("{member}", "ann");
        let parameters = item["get"]["parameters"].as_array().into_iter().flatten();
        let parameters = parameters.map(|own| description.pointer(&own["$ref"].as_str().unwrap()[1..]).unwrap());
        let mut queries = vec![(String::new(), 200)];
        for parameter in parameters.filter(|own| own["in"] == "query") {
            let (name, schema) = (parameter["name"].as_str().unwrap(), &parameter["schema"]);
            let words = schema["enum"].as_array().into_iter().flatten().map(|word| word.as_str().unwrap());
            queries.extend(words.map(|word| (format!("{name}={word}"), 200)));
            queries.extend(
                schema["maximum"]
                    .as_u64()
                    .into_iter()
                    .flat_map(|most| [(format!("{name}={most}"), 200), (format!("{name}={}", most + 1), 400)]),
            );
            queries.push((format!("{name}={}", if name == "member" { "ann" } else { "" }), 200));
        }
        for (query, status) in queries {
            assert_eq!(service.send("HEAD", &format!("{path}?{query}"), &[]).status, status, "{path}?{query}");
        }
    }
}

#[test]
fn replicas_take_the_reads_and_go_on_without_their_primary() {
    let (mut primary, mut redis) = server_with(&["RANK.SET lb ann 1"]);
    let replica = primary.replica();
    let sentinel = sentinel::Sentinel::start(primary.port(), 2, "");
    testkit::wait_until("the Sentinel to meet the replica", || {
        let replicas = sentinel.client().ok("SENTINEL REPLICAS main");
        replicas
            .get(0)
            .map(testkit::map_of)
            .is_some_and(|own| own["master-link-status"] == "ok" && own["flags"] == "slave")
    });
    let service = Service::at(&format!("redis+sentinel://{}/main", sentinel.address()), "lb --replicas --timeout 1s");
    for path in ["lb/top", "lb/members/ann", "lb/members/ann/history"] {
        service.fresh(path);
    }
    for command in ["rank.top", "rank.near", "rank.history"] {
        assert_eq!(calls(&mut redis, command), 0);
        assert_ne!(calls(&mut replica.client(), command), 0);
    }
    primary.kill();
    assert_eq!(service.fresh("lb/top?count=5")["rows"][0]["member"], "ann");
}
