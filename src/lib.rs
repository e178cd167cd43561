//! Leaderboards as a native data type for Redis and Valkey.
//!
//! Each layer imports only from those below it, and only the first two know of the server.
//!
//! | Layer | Job |
//! |---|---|
//! | `commands` | The `RANK.*` commands: their metadata, arguments and replies. |
//! | `host` | The server: calls into it, the data type, replication, the timer, settings. |
//! | `codec` | The bytes of the RDB, the AOF and the replication stream. |
//! | `merge` | Many rankings read as one. |
//! | `board` | Members, views, groups, the rules of writes, expiry and history. |
//! | `calendar` | Periods in a time zone, and their names. |
//! | `score` | Fields, exact numbers, and keys that sort in rank order. |
//! | `index` | Copy-on-write containers: counted B+trees, a name table, columns. |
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
mod merge;
mod score;

#[cfg(fuzzing)]
pub use commands::fuzz;

host::module!(commands::ALL);
