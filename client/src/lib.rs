//! An async client for Rankboard boards: one key or many shards, on a server, Sentinel or Cluster.
//! It runs on Tokio.
//!
//! ```no_run
//! use rankboard_client::{Client, Definition, Query, Shards, Write};
//!
//! # async fn example() -> rankboard_client::Result<()> {
//! let client = Client::connect("redis://127.0.0.1:7001").await?;
//! let board = client.create("lb", Shards::Count(16), &Definition::new()).await?;
//! board.write(&Write::incr("ann", [50])).await?;
//! for row in board.top(10, &Query::new()).await? {
//!     println!("{} {}", row.rank, String::from_utf8_lossy(&row.member));
//! }
//! # Ok(())
//! # }
//! ```
//!
//! `net` finds the node for a key, pipelines and retries. `board` knows the `RANK.*` commands
//! and merges shards. `docs/scaling.md` says what holds while writes are in flight.

#![warn(missing_docs)]

mod board;
mod error;
mod net;
mod reply;

pub use board::*;
pub use error::{Error, Result};
pub use net::{Call, Client, Subscription, Watch};
/// The crate whose commands and values a raw [`Call`] uses.
pub use redis;
