//! Leaderboards as a native data type for Redis and Valkey.
//!
//! Each layer imports only from those below it.
//!
//! | Layer | Job |
//! |---|---|
//! | `commands` | The `RANK.*` commands: their metadata, arguments and replies. |
//! | `runtime` | Boards in the server: the data type, replication, the timer, settings and counters. |
//! | `codec` | The bytes of the RDB, the AOF and the replication stream. |
//! | `query` | Reading one view, or many as one. |
//! | `board` | Members, views, the board's time and cleanup, and the one way of a write. |
//! | `calendar` | Periods in a time zone, and their names. |
//! | `score` | Fields, exact numbers, and keys that sort in rank order. |
//! | `index` | Copy-on-write containers: counted B+trees, a name table, columns. |
//! | `host` | Safe wrappers of the module API. Only `commands` and `runtime` use it. |
//!
//! `docs/architecture.md` gives the reasons.

#![deny(unsafe_code)]

mod board;
mod calendar;
mod codec;
mod commands;
#[allow(unsafe_code)]
mod host;
#[allow(unsafe_code)]
mod index;
mod query;
mod runtime;
mod score;

#[cfg(fuzzing)]
pub use commands::fuzz;

host::module!(|setup: &host::Setup| runtime::start(setup, commands::ALL));
