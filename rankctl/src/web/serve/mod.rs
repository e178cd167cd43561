//! `rankctl serve`

use super::listener::{self, Limits, Listener};
use crate::cli::Result;
use crate::cli::options::Options;
use axum::Router;
use axum::routing::get;
use std::net::SocketAddr;

/// Serve boards to the public over HTTP, read-only
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankctl serve --listen 127.0.0.1:8370")]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8370")]
    listen: SocketAddr,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: &Args, options: &Options) -> Result<()> {
    listener::block_on(async {
        rankboard_client::Client::connect(options.url()).await?;
        let router = Router::new().route("/healthz", get(|| async { "ok" }));
        Listener::bind(args.listen)?.serve(router, args.limits).await
    })
}
