//! A blocking client for Rankboard boards: one key or many shards, on a server, Sentinel or Cluster.
//!
//! ```no_run
//! use rankctl::{Client, Definition, Query, Shards, Write};
//!
//! let client = Client::connect("redis://127.0.0.1:7001")?;
//! let board = client.create("lb", Shards::Count(16), &Definition::new())?;
//! board.write(&Write::incr("ann", [50]))?;
//! for row in board.top(10, &Query::new())? {
//!     println!("{} {}", row.rank, String::from_utf8_lossy(&row.member));
//! }
//! # Ok::<(), rankctl::Error>(())
//! ```
//!
//! It is a thin layer on the async [`rankboard_client`], whose other types it shares.
//! `docs/scaling.md` says what holds while writes are in flight.
//!
//! The tool is [`run`]. Its layers import only downwards: `tool` picks a service of `web` or one of the `jobs`,
//! which use `sql` and `files`, and all of them take options and print through `cli`.

#![warn(missing_docs)]
// `Row` is non-exhaustive, so the jobs fill it in as any other user of the client must.
#![allow(clippy::field_reassign_with_default)]

mod blocking;

mod cli;
mod files;
mod jobs;
mod sql;
mod tool;
mod web;

pub use blocking::{Board, Client, Feeder, Rows};
pub use rankboard_client::*;
pub use tool::run;
