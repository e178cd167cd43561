//! Dividing one board's `DUMP` payload into those of its shards. `docs/formats.md` describes the bytes.
//!
//! Commands could not do this: none lists IDs, allowances or the members that are in no view, and none sets the
//! `total` of a view that was cut. The module checks each payload as it loads it.

mod effects;
mod owners;
mod payload;
mod split;
mod spool;
mod wire;

pub use split::{Census, Parts, Tally};
