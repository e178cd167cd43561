//! What a board knows of its long changes, apart from the shadows in its views.
//!
//! A long change is a window's slide, or the rebuilding of all open views under a new formula. A board makes one
//! at a time. Unlike cleanup it is replicated as it goes, or a replica would face all of it at the end.

use super::settings::Formula;
use crate::index::{Heap, size_class};
use crate::score::Schema;

#[derive(Clone, Default)]
struct State {
    /// The formula that the board is to get.
    target: Option<Formula>,
    /// Whether its views have their shadows for that.
    is_begun: bool,
    /// What the primary last said was left of the change under way.
    left: Option<u64>,
    /// On a weighted board, the largest magnitude of each field and ratio since the board was loaded.
    peaks: Vec<u64>,
}

impl Heap for State {
    fn weigh(&self, _samples: usize) -> f64 {
        size_class(size_of_val(&self.peaks[..])) as f64
    }
}

#[derive(Clone, Default)]
pub struct Changes(Option<Box<State>>);

crate::index::heap_fields!(Changes: 0);

impl Changes {
    #[inline(always)]
    pub fn target(&self) -> Option<&Formula> {
        self.0.as_ref()?.target.as_ref()
    }

    pub fn set_target(&mut self, target: Formula) {
        self.0.get_or_insert_default().target = Some(target);
    }

    /// The target, once the rebuild has begun.
    pub fn rebuild(&self) -> Option<&Formula> {
        self.0.as_ref().filter(|state| state.is_begun)?.target.as_ref()
    }

    pub fn begin_rebuild(&mut self) {
        self.0.get_or_insert_default().is_begun = true;
    }

    pub fn left(&self) -> Option<u64> {
        self.0.as_ref()?.left
    }

    pub fn set_left(&mut self, left: u64) {
        self.0.get_or_insert_default().left = Some(left);
    }

    /// The change that was under way is over. A target that had to wait for it stays.
    pub fn end(&mut self) {
        self.0.take_if(|state| {
            state.left = None;
            state.target.take_if(|_| std::mem::take(&mut state.is_begun));
            state.target.is_none() && state.peaks.is_empty()
        });
    }

    pub fn peaks(&self) -> &[u64] {
        self.0.as_ref().map_or(&[], |state| &state.peaks)
    }

    /// For each key that an open view gets.
    #[inline(always)]
    pub fn note_key(&mut self, schema: &Schema, key: &[u64]) {
        if schema.is_weighted() {
            schema.raise_peaks(key, &mut self.0.get_or_insert_default().peaks);
        }
    }
}
