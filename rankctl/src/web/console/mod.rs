//! `rankctl console`: pages for operators, drawn on the server. docs/console.md is its manual.
//!
//! Imports go down this list: `routes`; `access`, `pages` and `changes`; `scope`; `state`; `watch`; `trouble`;
//! `ui`; `address`.

mod access;
mod address;
mod changes;
mod pages;
mod routes;
mod scope;
mod state;
mod trouble;
mod ui;
mod watch;

use super::listener::{self, Limits, Listener};
use crate::cli::options::Options;
use crate::cli::{Result, print};
use access::Gate;
use anyhow::ensure;
use changes::Ledger;
use rankboard_client::{Error, Shards};
use state::Console;
use std::net::SocketAddr;
use std::time::Duration;
use watch::Link;

const EXAMPLES: &str = "\
Examples:
  rankctl console
  rankctl console --allow-writes 2>>changes.log
  RANKCTL_TOKEN=$(openssl rand -hex 16) rankctl console --listen 0.0.0.0:8371 --host ranks.example.com";
/// A bad URL fails at once. Anything slower is the server's trouble, which a page explains.
const FIRST_TRY: Duration = Duration::from_millis(500);

/// Look after boards in a browser
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The address and port to listen on; off loopback it needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8371")]
    listen: SocketAddr,
    /// Offer to ban and unban, correct scores and take snapshots; each is logged to standard error
    #[arg(long)]
    allow_writes: bool,
    /// The secret that visitors must give, of 16 characters or more
    #[arg(long, env = "RANKCTL_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A host name by which the console is reached, beside localhost and IP addresses; it needs a token
    #[arg(long = "host", value_name = "NAME")]
    hosts: Vec<String>,
    /// List, measure and hear alerts from only the boards whose keys match this pattern
    #[arg(long = "match", value_name = "PATTERN", default_value = "*")]
    pattern: String,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    listener::block_on(async {
        options.refuse_reading("console", "each page chooses its own")?;
        ensure!(options.shards() == Shards::None, "console takes no --shards: it finds each board's shards itself");
        let gate = Gate::new(args.listen.ip(), args.token.as_deref(), &args.hosts)?;
        let link = Link::new(options.url());
        match tokio::time::timeout(FIRST_TRY, link.client()).await {
            Ok(Err(error @ Error::Url(_))) => return Err(error.into()),
            Ok(Err(error)) => print::note(format!("rankctl: {error}; the console will keep trying")),
            _ => {}
        }
        let listener = Listener::bind(args.listen)?;
        let console = Console::start(link, &args.pattern, args.allow_writes, args.token.is_some());
        let ledger = Ledger::new();
        let router = routes::router(console, ledger.clone(), gate.on_port(listener.address.port()));
        let served = listener.serve(router, args.limits).await;
        ledger.close().await;
        served
    })
}
