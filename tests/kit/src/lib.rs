//! Throwaway servers and a small client, for tests and benchmarks.
//!
//! ```no_run
//! # use testkit::{Server, json};
//! let server = Server::start();
//! let mut client = server.client();
//! client.ok("RANK.INCR board ann 5");
//! assert_eq!(client.run("RANK.TOP board"), json!([[1, "ann", "5"]]));
//! assert!(client.error("RANK.INCR board ann five").contains("five"));
//! ```
//!
//! `RANKBOARD_SERVER` names the server program (default `redis-server`), and `RANKBOARD_MODULE`
//! the module (default: the release build, which must be up to date).
//! Whatever goes wrong panics, since a test is the caller.

mod client;
mod module;
mod port;
mod primary;
mod reply;
mod server;
mod words;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

pub use client::Client;
pub use module::module_path;
pub use port::Port;
pub use primary::MockPrimary;
pub use reply::{Reply, bytes_of, error_of, map_of};
pub use serde_json::{Value, json};
pub use server::{Builder, Kind, Server};
pub use words::split_words;

/// How long anything may take. Generous, so that tests hold on a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// The top folder of the checkout.
pub fn repo_root() -> PathBuf {
    let kit = Path::new(env!("CARGO_MANIFEST_DIR"));
    kit.ancestors().nth(2).expect("tests/kit").to_owned()
}

/// The server program under test.
pub fn server_program() -> PathBuf {
    env::var_os("RANKBOARD_SERVER").map_or_else(|| "redis-server".into(), PathBuf::from)
}

/// Polls until `probe` gives a value; panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        let waited = start.elapsed();
        assert!(waited < PATIENCE, "gave up waiting for {what}");
        thread::sleep((waited / 4).clamp(Duration::from_millis(2), Duration::from_millis(50)));
    }
}

/// Polls until `holds` is true; panics, naming `what`, after [`PATIENCE`].
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
