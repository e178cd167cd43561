//! What a score is: fields, exact numbers, and keys that sort in rank order.

mod number;
mod position;
mod schema;

pub use number::{Bound, Kind, Text, Weight};
pub use position::Position;
pub use schema::{Field, MAX_FIELDS, Schema, TieBreak};

/// One value for each field: an integer, a decimal's digits, or the bits of a float.
pub type Values = smallvec::SmallVec<[i64; 4]>;
