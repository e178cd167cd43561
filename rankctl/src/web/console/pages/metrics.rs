//! `/metrics`: what `rankctl metrics` prints.

use super::LISTING_LASTS;
use crate::cli::secrets;
use crate::jobs::metrics::{Metrics, SECTIONS};
use crate::web::console::state::Console;
use crate::web::console::watch::{self, parse};
use anyhow::Result;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use rankboard_client::redis;

/// With more keys than this, a scrape leaves out the series of each.
const MAX_BOARDS: usize = 10_000;

pub async fn text(console: &Console) -> Response {
    match gather(console).await {
        Ok(text) => ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Err(error) => (StatusCode::SERVICE_UNAVAILABLE, secrets::hide(&format!("{error:#}\n"))).into_response(),
    }
}

async fn gather(console: &Console) -> Result<Vec<u8>> {
    let (client, mut metrics) = (console.link.client().await?, Metrics::new());
    for node in client.primaries().await? {
        let info: String = parse(client.ask(&node, redis::cmd("INFO").arg(&SECTIONS)).await?)?;
        metrics.add_node(&node, &info)?;
    }
    let listing = console.catalog.listing(LISTING_LASTS).await?;
    let omitted = if listing.keys > MAX_BOARDS { listing.keys } else { 0 };
    metrics.add("boards_omitted", "Boards that have no series, because there are too many.", &[], omitted)?;
    let keys: Vec<_> = listing.boards.iter().filter(|_| omitted == 0).flat_map(|board| board.keys()).collect();
    for keys in keys.chunks(watch::INFOS_AT_ONCE) {
        for (key, reply) in keys.iter().zip(watch::infos(&client, keys).await) {
            metrics.add_board(key, reply)?;
        }
    }
    let mut text = Vec::new();
    metrics.write(&mut text)?;
    Ok(text)
}
