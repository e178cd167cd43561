//! What a score is: fields, exact numbers, and keys that sort in rank order.

mod fading;
mod field;
mod number;
mod position;
mod reading;
mod schema;
mod term;

pub use fading::HalfLife;
pub use field::{Field, Ratio};
pub use number::{Bound, Kind, Text, Weight};
pub use position::Position;
pub use reading::Reading;
pub use schema::{MAX_FIELDS, Schema, TieBreak, set_weights};

/// One value for each field: an integer, a decimal's digits, the bits of a float, or a fading field's level.
pub type Values = smallvec::SmallVec<[i64; 4]>;
