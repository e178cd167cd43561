//! The module under Valgrind's memcheck.
//!
//! The module allocates through the server. Memcheck follows those blocks when the server uses
//! libc's allocator or a shared jemalloc, as Debian's does. With jemalloc built in it would find
//! no overrun, use after free or leak, so the test refuses such a server.

use testkit::{Server, module_path};

use crate::files;
use crate::payload::Payload;
use crate::scenario;
use crate::support::*;

const MEMCHECK: [&str; 8] = [
    "valgrind",
    "--soname-synonyms=somalloc=*jemalloc*",
    "--leak-check=full",
    "--show-leak-kinds=all",
    "--keep-debuginfo=yes",
    "--num-callers=40",
    // Every frame names its object file, also in a module built with debug information.
    "--xml=yes",
    "--xml-fd=2",
];

fn work(server: &Server) {
    let mut client = server.client();
    scenario::build(&mut client);
    scenario::present(&mut client);
    client.ok_all(["DEBUG RELOAD", "DEBUG LOADAOF", "COPY large copy", "RENAME shop moved"]);
    client.ok_all(["RENAME moved shop", "MEMORY USAGE game", "DEBUG DIGEST"]);
    client.ok("RANK.TOPSHARDS 2 plain large 20 OFFSET 100 WITHPERCENT JSON");
    let payload = Payload::parse(&dump(&mut client, "game"));
    let body = payload.body();
    for length in (10..body.len()).step_by(97) {
        assert_ne!(restore(&mut client, "cut", &payload.seal(body[..length].to_vec())), "OK");
    }
    client.error("RANK.DEBUG PANIC copy");
    client.ok("UNLINK copy");
    scenario::future(&mut client);
    files::rewrite_aof(&mut client);
    client.ok_all(["DEBUG LOADAOF", "FLUSHALL ASYNC"]);
    used_memory(&mut client);
}

/// The reports in a part of the log that have the module on their stack, each with its kind.
fn reports(log: &str) -> Vec<(&str, &str)> {
    let module = format!("<obj>{}</obj>", module_path().display());
    let all = log.split("<error>").skip(1);
    let ours = all.filter(|report| report.contains(&module));
    ours.map(|report| (element(report, "kind"), report)).collect()
}

fn element<'a>(report: &'a str, name: &str) -> &'a str {
    let (_, rest) = report.split_once(&format!("<{name}>")).expect("that element");
    rest.split('<').next().expect("its text")
}

#[test]
#[ignore = "needs Valgrind"]
fn memcheck_finds_nothing_in_the_module() {
    let setup = with_aof(false).config("rdbcompression no");
    let mut server = setup.wrapper(MEMCHECK).start();
    work(&server);
    fill(&mut server.client(), "witness", 0..10_000);
    server.shutdown();
    let log = server.log();
    for (kind, report) in reports(&log) {
        assert!(kind.starts_with("Leak_"), "{report}");
    }

    // A forked child ends first, and "loses" whatever the other threads held.
    let ending = log.rsplit("</valgrindoutput>").nth(1).expect("a last report");
    let mut in_use = 0;
    for (kind, report) in reports(ending) {
        // "Possibly" is a pointer into a block, which is how a hash table holds its own.
        assert!(["Leak_StillReachable", "Leak_PossiblyLost"].contains(&kind), "{report}");
        in_use += element(report, "leakedbytes").parse::<u64>().expect("a size");
    }
    assert!(in_use > 300_000, "memcheck does not see the board that is left: {in_use} bytes");
}
