//! The token, and what keeps other sites out.

use crate::support::{Console, TOKEN, escaped, rankctl};
use testkit::Server;

#[test]
fn it_refuses_to_start_where_it_would_be_open_or_useless() {
    let server = Server::start();
    let refusal = |url: &str, args: &[&str]| {
        let output = rankctl(url, &["console"]).args(args).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{args:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    for (args, cause) in [
        (&["--listen", "0.0.0.0:0"][..], "off loopback the console needs a token"),
        (&["--host", "ranks.test"], "with --host the console needs a token"),
        (&["--token", "hunter2"], "at least 16"),
        (&["--token", TOKEN, "--host", "ranks.test:80"], "without a scheme or a port"),
        (&["--shards", "4"], "no --shards"),
        (&["--view", "day"], "no --view"),
    ] {
        let said = refusal(&server.url(), args);
        assert!(said.contains(cause) && !said.contains("hunter2") && !said.contains(TOKEN), "{said}");
    }
    assert!(refusal("nonsense", &[]).contains("bad server URL"));
}

#[test]
fn only_its_own_host_names_and_pages_are_answered() {
    let server = Server::start();
    server.client().ok("RANK.INCR lb ann 5");
    let console = Console::writable(&server);
    let status = |method, path, headers: &[(&str, &str)]| console.send(method, path, headers, "").status;
    for host in ["localhost:9", "LOCALHOST", "127.0.0.1", "[::1]:8371"] {
        assert_eq!(status("GET", "/", &[("host", host)]), 200, "{host}");
    }
    for host in ["other.test", "localhost.other.test", "127.0.0.1.other.test", "192.0.2.1"] {
        for path in ["/", "/metrics", "/console.js", "/ranking.csv?board=lb"] {
            assert_eq!(status("GET", path, &[("host", host)]), 403, "{host} {path}");
        }
    }
    assert_eq!(status("GET", "/", &[("origin", "http://other.test")]), 403);
    assert_eq!(status("GET", "/", &[("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")]), 200);
    assert_eq!(status("GET", "/", &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "image")]), 403);

    let asking = console.page("/ban?board=lb&member=ann");
    let form = format!("ticket={}", asking.each(r#"name="ticket" value=""#, "\"")[0]);
    for headers in
        [&[][..], &[("origin", "null")], &[("origin", "http://other.test")], &[("origin", "http://127.0.0.1:1")]]
    {
        console.send("POST", "/confirm", headers, &form).is(403);
    }
    console.get(&format!("/confirm?{form}")).is(405);
    assert_eq!(server.client().ok("RANK.COUNT lb"), 1);
    console.post("/confirm", &form).is(303);
    assert_eq!(server.client().ok("RANK.COUNT lb"), 0);

    for path in ["/", "/nowhere", "/console.css"] {
        let answer = console.get(path);
        let policy = answer.header("content-security-policy");
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe") && answer.header("x-content-type-options") == "nosniff");
    }
}

#[test]
fn a_token_guards_everything_that_comes_from_the_server() {
    let server = Server::start();
    server.client().ok("RANK.INCR secret ann 5");
    let console = Console::start(&server.url(), &["--token", TOKEN, "--host", "ranks.test", "--allow-writes"]);
    for path in ["/", "/operations", "/metrics", "/log", "/ranking.csv?board=secret", "/nowhere"] {
        let answer = console.get(path).is(401);
        assert!(!answer.says("Sign in").body.contains(&server.port().to_string()));
        console.send("GET", path, &[("authorization", &format!("Bearer {TOKEN}x"))], "").is(401);
    }
    console.post("/confirm", "ticket=1").is(401);
    console.page("/healthz");
    let bearer = format!("Bearer {TOKEN}");
    console.send("GET", "/metrics", &[("authorization", &bearer), ("host", "ranks.test")], "").is(200);
    console.send("GET", "/metrics", &[("authorization", &bearer), ("host", "other.test")], "").is(403);

    let wrong = console.post("/sign-in", "token=wrong-horse-battery").is(401);
    assert!(!wrong.says("That is not the token").headers.contains_key("set-cookie"));
    let sign_in = |next: &str| console.post("/sign-in", &format!("token={TOKEN}&next={}", escaped(next))).is(303);
    for elsewhere in ["//other.test", "/\\other.test", "http://other.test", "/\t/other.test", "é", ""] {
        assert_eq!(sign_in(elsewhere).header("location"), "/");
    }
    let signed_in = sign_in("/ranking?board=secret");
    assert_eq!(signed_in.header("location"), "/ranking?board=secret");
    let (cookie, flags) = signed_in.header("set-cookie").split_once(';').unwrap();
    assert!(flags.contains("HttpOnly") && flags.contains("SameSite=Lax") && !cookie.contains(TOKEN));
    console.send("GET", "/", &[("cookie", &format!("a=b; {cookie}"))], "").is(200).says("secret");
    console.send("POST", "/sign-out", &[("cookie", cookie), ("origin", &console.url)], "").is(303);
    console.send("GET", "/", &[("cookie", cookie)], "").is(401);
    assert!(!console.errors().contains("horse"));
}
