//! Copy-on-write containers. Cloning any of them takes constant time, and a write after a clone
//! copies only the few small blocks that it touches. None grows by moving its old data.

mod bisect;
mod column;
mod copies;
mod forest;
mod heap;
mod lookup;
mod names;
mod packed;
mod paged;
mod prefetch;
mod reclaim;
mod shared;
mod texts;
pub mod trickle;

pub use column::Column;
pub use copies::Copies;
pub use forest::{Forest, Home, Leaf, Place, Probe, Runs, Spot, Tie};
#[cfg(test)]
pub use forest::{ROWS_READ, SEARCHES};
pub(crate) use heap::heap_fields;
pub use heap::{Heap, Mover, size_class};
pub use names::{Announced, Names, Sought};
pub use prefetch::{Burst, Need};
use prefetch::{WARM_LINES, keep_warm, prefetch, prefetch_once};
pub use reclaim::{discard, drain, freeing_in_place};
pub use shared::Shared;

/// The number that stands for a name in every other container.
pub type Id = u32;

/// Node links keep two bits for a tag, which bounds how many names a table can number.
pub const MAX_NAMES: usize = 1_000_000_000;

/// A sort key: words that compare in order, smallest first.
pub type Key = smallvec::SmallVec<[u64; 4]>;

/// Room for any key, for where it is filled in place and not moved.
pub type KeyRoom = arrayvec::ArrayVec<u64, MAX_KEY_WORDS>;

/// The most words in a [`Key`].
pub const MAX_KEY_WORDS: usize = 18;

/// The outcome of verifying invariants: the first one found broken.
pub type Checked = Result<(), &'static str>;

/// Fails a check with `fault` unless `holds`.
pub fn ensure(holds: bool, fault: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(fault) }
}
