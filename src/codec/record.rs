//! Writing and reading one record.

use arrayvec::ArrayVec;

use super::events::Events;
use super::v1;
use super::wire::{Reader, Wire, Writer};
use crate::board::{Effect, GROUP, Journal, Loader, Result, fail};

/// Of the records that are written, and of the data type in an RDB.
pub const VERSION: u8 = 2;

const HEADER: [u8; 2] = [VERSION, 0];

/// A record being written.
pub struct Record(Writer);

impl Default for Record {
    fn default() -> Self {
        Self::reusing(Vec::new())
    }
}

impl Record {
    /// With what `into_buffer` gave, an ordinary write needs no allocation.
    #[inline(always)]
    pub fn reusing(buffer: Vec<u8>) -> Self {
        Self(Writer::new(buffer, &HEADER))
    }

    #[inline(always)]
    pub fn into_buffer(self) -> Vec<u8> {
        self.0.bytes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes().len() == HEADER.len()
    }

    pub(super) fn clear(&mut self) {
        *self = Self::reusing(std::mem::take(&mut self.0.bytes));
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    #[inline(always)]
    pub fn set_events(&mut self, events: Events) {
        self.0.bytes[1] = events.0;
    }
}

impl Journal for Record {
    #[inline(always)]
    fn record(&mut self, effect: &Effect) {
        effect.write(&mut self.0);
    }
}

pub fn is_newer(record: &[u8]) -> bool {
    record.first().is_some_and(|&version| version > VERSION)
}

/// Applies a record of any released format. Returns its events, and how many effects it had.
pub fn replay(record: &[u8], loader: &mut Loader) -> Result<(Events, usize)> {
    let (version, events, mut input) = match record {
        [version @ 1..=VERSION, events, effects @ ..] => (*version, Events(*events), Reader::new(effects)),
        [version, ..] if is_newer(record) => fail!(
            "the record has format version {version}, from a newer release; this module reads up to {VERSION}: upgrade it"
        ),
        _ => fail!("the record is damaged: it has no header"),
    };
    let (mut count, mut effects, mut damage) = (0, ArrayVec::<_, GROUP>::new(), None);
    while !input.is_at_end() && damage.is_none() {
        match if version == 1 { v1::effect(&mut input) } else { Effect::read(&mut input) } {
            Ok(effect) => effects.push(effect),
            Err(cause) => damage = Some(cause),
        }
        if effects.is_full() || input.is_at_end() || damage.is_some() {
            count += effects.len();
            loader.expect(&effects);
            effects.drain(..).try_for_each(|effect| loader.apply(&effect))?;
        }
    }
    damage.map_or(Ok((events, count)), |cause| fail!("the record is damaged: {cause}"))
}
