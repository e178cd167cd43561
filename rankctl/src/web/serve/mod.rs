//! `rankctl serve`: the public, read-only query service. docs/serve.md is its manual.
//!
//! `routes` turns a request into an `ask`, and the `cache` gives its `page`. On a miss, the `answer` is `read` from
//! one of the `boards`, or during an outage is a `rescue` from the `store`. Either takes its rows from a `source`.

mod answer;
mod ask;
mod boards;
mod cache;
mod embed;
mod fallback;
mod hidden;
mod kept;
mod live;
mod matching;
mod page;
mod periods;
mod problem;
mod read;
mod rescue;
mod routes;
mod source;
mod store;
mod table;

use super::listener::{self, Limits, Listener};
use crate::Ties;
use crate::cli::{self, options::Options};
use crate::sql::OptionalTarget;
use anyhow::ensure;
use axum::http::HeaderValue;
use std::net::SocketAddr;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  rankctl serve lb
  rankctl serve 'league:*' --shards 16 --replicas --cors https://game.example
  rankctl serve lb --db postgres://app@db/game \\
    --fallback-query 'SELECT player, points FROM totals ORDER BY points DESC LIMIT 1000'";

/// Serve boards to the public over HTTP, read-only
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The boards to show, by name or by a pattern with *, ? or [...]
    #[arg(required = true, value_name = "BOARD")]
    boards: Vec<String>,
    /// The address and port to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8370")]
    listen: SocketAddr,
    /// For how long a page is served before it is read again; 0 reads it every time
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = duration_or_zero)]
    cache: Duration,
    /// How long to wait for Redis before giving the last good page
    #[arg(long, value_name = "TIME", default_value = "200ms", value_parser = super::duration)]
    timeout: Duration,
    /// Show members' metadata
    #[arg(long)]
    with_meta: bool,
    /// Read from replicas, under Sentinel and Cluster; they may be behind
    #[arg(long)]
    replicas: bool,
    /// Let scripts from this origin read the answers, or from any with '*'; may be repeated
    #[arg(long, value_name = "ORIGIN", num_args = 0..=1, default_missing_value = "*", value_parser = origin)]
    cors: Vec<HeaderValue>,
    #[command(flatten)]
    db: OptionalTarget,
    /// Gives a board's members and scores, best first, during an outage; may be repeated
    #[arg(long, value_name = "[BOARD=]SQL", requires = "db")]
    fallback_query: Vec<String>,
    /// The most memory for cached and last good pages, in MiB
    #[arg(long, value_name = "MIB", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    cache_memory: u32,
    #[command(flatten)]
    limits: Limits,
}

/// What all requests share. It lives as long as the process.
struct Service {
    boards: boards::Boards,
    store: Option<store::Store>,
    cache: cache::Cache,
    streams: live::Streams,
    timeout: Duration,
    with_meta: bool,
    ties: Option<Ties>,
}

pub fn run(args: &Args, options: &Options) -> cli::Result<()> {
    listener::block_on(async {
        ensure!(
            options.view.is_none() && options.group.is_none(),
            "serve takes no --view or --in: each request has its own, as ?view= and ?in="
        );
        let service: &'static Service = Box::leak(Box::new(Service {
            boards: boards::Boards::new(args, options)?,
            store: args.db.named().map(|target| store::Store::new(target, args.with_meta)),
            cache: cache::Cache::new(args.cache, u64::from(args.cache_memory) << 20, args.limits.max_connections),
            streams: live::Streams::default(),
            timeout: args.timeout,
            with_meta: args.with_meta,
            ties: options.ties,
        }));
        let listener = Listener::bind(args.listen)?;
        service.boards.start().await?;
        if let Some(store) = &service.store {
            tokio::spawn(store.check());
        }
        listener.serve(routes::router(service, &args.cors), args.limits).await
    })
}

fn duration_or_zero(text: &str) -> Result<Duration, &'static str> {
    if ["0", "0s", "0ms"].contains(&text) { Ok(Duration::ZERO) } else { super::duration(text) }
}

/// Browsers send an origin in lower case and without a path, and it is compared byte for byte.
fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    let text = text.trim_end_matches('/').to_ascii_lowercase();
    let is_origin = text.split_once("://").is_some_and(|(_, host)| !host.contains(['/', '*', ',', ' ']));
    let value = HeaderValue::try_from(&text).ok().filter(|_| is_origin || text == "*");
    value.ok_or("give one origin, such as https://game.example, or '*'")
}
