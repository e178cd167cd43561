//! One module for each page or download. `distribution`, `history` and `lookalikes` are parts of pages.

pub mod alerts;
pub mod boards;
pub mod compare;
pub mod download;
pub mod hidden;
pub mod member;
pub mod metrics;
pub mod operations;
pub mod ranking;
pub mod rules;
pub mod streams;
pub mod views;

mod distribution;
mod history;
mod lookalikes;

use futures_util::future::try_join_all;
use std::time::Duration;

/// How old the list of boards may be, for a page that only looks something up in it.
const LISTING_LASTS: Duration = Duration::from_secs(60);
/// Reads that one page has under way at a time.
const AT_ONCE: usize = 8;

/// Runs reads a few at a time, and keeps their order.
async fn few_at_once<T, E>(mut reads: Vec<impl Future<Output = Result<T, E>>>) -> Result<Vec<T>, E> {
    let mut results = Vec::with_capacity(reads.len());
    while !reads.is_empty() {
        let next: Vec<_> = reads.drain(..reads.len().min(AT_ONCE)).collect();
        results.extend(try_join_all(next).await?);
    }
    Ok(results)
}
