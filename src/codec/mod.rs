//! The bytes that leave the server: JSON, and all that is stored or replicated (`docs/formats.md`).
//!
//! The latter has one form, the record: a version, the events to announce, and effects. A write is one
//! record. A whole board, in an RDB or a rewritten AOF, is a series of them.

pub mod json;
mod record;
#[cfg(test)]
mod tests;
mod whole;

pub use record::{Event, Events, Record, RecordReader, VERSION};
#[cfg(any(test, fuzzing))]
pub use whole::reload;
pub use whole::{Loader, Restorer, digest, salvage, save};
