//! All that is stored or replicated (`docs/formats.md`).
//!
//! It has one form, the record: a version, the events to announce, and effects. A write is one record. A
//! whole board, in an RDB or a rewritten AOF, is a series of them. Only the latest format is written.

mod events;
mod record;
#[cfg(test)]
mod tests;
mod v1;
mod v2;
mod whole;
mod wire;

pub use events::{Event, Events};
pub use record::{Record, VERSION, is_newer, replay};
#[cfg(any(test, fuzzing))]
pub use whole::reload;
pub use whole::{digest, salvage, save};
