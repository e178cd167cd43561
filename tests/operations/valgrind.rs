//! The module under Valgrind's memcheck.
//!
//! The module allocates through the server. Memcheck follows those blocks when the server uses
//! libc's allocator or a shared jemalloc, as Debian's does. With jemalloc built in it would find
//! no overrun, use after free or leak, so the test refuses such a server.

use std::fs;

use testkit::{Server, module_path};

use crate::files;
use crate::payload::Payload;
use crate::scenario;
use crate::support::*;

const MEMCHECK: [&str; 8] = [
    "valgrind",
    "--soname-synonyms=somalloc=*jemalloc*",
    "--leak-check=full",
    "--show-leak-kinds=definite,indirect",
    "--keep-debuginfo=yes",
    "--num-callers=40",
    // Every frame names its object file, also in a module built with debug information.
    "--xml=yes",
    "--xml-fd=2",
];

fn allocator_is_visible(server: &Server) -> bool {
    let maps = fs::read_to_string(format!("/proc/{}/maps", server.pid())).expect("its mappings");
    let allocator = server.client().info("memory", "mem_allocator");
    maps.contains("libjemalloc") || allocator.as_deref() == Some("libc")
}

fn work(server: &Server) {
    let mut client = server.client();
    scenario::build(&mut client);
    scenario::present(&mut client);
    client.ok_all([
        "DEBUG RELOAD",
        "DEBUG LOADAOF",
        "COPY large copy",
        "RENAME shop moved",
    ]);
    client.ok_all(["RENAME moved shop", "MEMORY USAGE game", "DEBUG DIGEST"]);
    client.ok("RANK.TOPSHARDS 2 plain large 20 OFFSET 100 WITHPERCENT JSON");
    let payload = Payload::parse(&dump(&mut client, "game"));
    let body = payload.body();
    for length in (10..body.len()).step_by(97) {
        assert_ne!(
            restore(&mut client, "cut", &payload.seal(body[..length].to_vec())),
            "OK"
        );
    }
    client.error("RANK.DEBUG PANIC copy");
    client.ok("UNLINK copy");
    scenario::future(&mut client);
    files::rewrite_aof(&mut client);
    client.ok_all(["DEBUG LOADAOF", "FLUSHALL ASYNC"]);
    used_memory(&mut client);
}

#[test]
#[ignore = "needs Valgrind"]
fn memcheck_finds_nothing_in_the_module() {
    let setup = with_aof(false)
        .config("rdbcompression no")
        .wrapper(MEMCHECK);
    let mut server = setup.start();
    assert!(
        allocator_is_visible(&server),
        "this server's allocator is built in, so memcheck would not see the heap"
    );
    work(&server);
    server.shutdown();
    let log = server.log();
    assert!(log.contains("</valgrindoutput>"));
    let module = format!("<obj>{}</obj>", module_path().display());
    let errors = log.split("<error>").skip(1);
    let ours: Vec<_> = errors.filter(|error| error.contains(&module)).collect();
    assert!(
        ours.is_empty(),
        "{} errors, the first: {}",
        ours.len(),
        ours[0]
    );
}
