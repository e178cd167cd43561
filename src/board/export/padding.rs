//! Output for the work of a save that has none of its own.
//!
//! A replica gives up after a minute without a byte. The server compresses what it is given, and holds up to 256 KiB
//! of the result back, which a module cannot flush. So only enough random bytes get through.

use crate::board::effect::{Effect, Journal};
use crate::board::views::ViewId;

/// No snapshot's name starts like this, so dropping one changes nothing.
const PREFIX: &[u8] = b"all:";
const BYTES: usize = 240;
/// A removal is worth a byte, and so are so many rows that are only read. The server's buffer then fills in seconds.
const READS: usize = 8;

pub struct Padding {
    reads: usize,
    random: fastrand::Rng,
}

impl Default for Padding {
    fn default() -> Self {
        Self { reads: 0, random: fastrand::Rng::with_seed(0) }
    }
}

impl Padding {
    pub fn after_reading(&mut self, rows: usize, journal: &mut dyn Journal) {
        self.reads += rows;
        while self.reads >= BYTES * READS {
            self.reads -= BYTES * READS;
            let name = PREFIX.iter().copied().chain((0..BYTES).map(|_| self.random.u8(..))).collect();
            journal.record(&Effect::Drop { view: ViewId::Named(name) });
        }
    }

    pub fn after_removing(&mut self, rows: usize, journal: &mut dyn Journal) {
        self.after_reading(rows * READS, journal);
    }
}
