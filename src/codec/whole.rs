//! A whole board as a series of records, and back.

use std::panic::{AssertUnwindSafe, catch_unwind};

use siphasher::sip128::SipHasher13;

use super::{Record, RecordReader};
use crate::board::{Board, Builder, Effect, Journal, Result, Settings, fail};

/// A record ends after the effect that takes it past this size.
const RECORD_BYTES: usize = 48 << 10;

/// Hands `write` the records that rebuild the board.
///
/// Should the board turn out to be broken, what was written up to then still loads, so that one
/// board can stop neither a save nor the next start.
pub fn save(board: &Board, mut write: impl FnMut(&[u8])) {
    let mut record = Record::default();
    let mut journal = |effect: &Effect| {
        record.record(effect);
        if record.bytes().len() >= RECORD_BYTES {
            write(record.bytes());
            record.clear();
        }
    };
    _ = catch_unwind(AssertUnwindSafe(|| board.export(true, &mut journal)));
    if !record.is_empty() {
        write(record.bytes());
    }
}

/// A sound board with as much as can still be read from one that was caught in mid-change.
pub fn salvage(board: &Board) -> Board {
    let mut sound = Board::new(board.settings().clone());
    _ = catch_unwind(AssertUnwindSafe(|| board.export(true, &mut |effect: &Effect| _ = sound.apply(effect))));
    sound
}

/// The same for any two boards with the same content, however they hold it.
pub fn digest(board: &Board) -> [u8; 16] {
    let (mut record, mut sum) = (Record::default(), 0_u128);
    board.export(false, &mut |effect: &Effect| {
        record.clear();
        record.record(effect);
        // A sum, because members' details come in the order of their ids. The version is left out.
        sum = sum.wrapping_add(SipHasher13::new().hash(&record.bytes()[1..]).as_u128());
    });
    sum.to_le_bytes()
}

/// Builds a board from the records that [`save`] gave. After an error it is of no use.
#[derive(Default)]
pub struct Restorer(Option<Builder>);

impl Restorer {
    pub fn apply(&mut self, record: &[u8]) -> Result<()> {
        let mut record = RecordReader::new(record)?;
        while let Some(effect) = record.next()? {
            match (effect, &mut self.0) {
                (effect, Some(builder)) => builder.apply(&effect)?,
                (Effect::Create(definition), None) => {
                    self.0 = Some(Builder::new(Board::new(Settings::new(*definition)?)))
                }
                (_, None) => fail!("the board has no definition"),
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Board> {
        Ok(self.0.ok_or("it has no records")?.finish())
    }
}

/// The board as it would be after a restart.
#[cfg(any(test, fuzzing))]
pub fn reload(board: &Board) -> Board {
    let mut restorer = Restorer::default();
    save(board, |record| restorer.apply(record).unwrap());
    restorer.finish().unwrap()
}

/// Applies records to a board, or builds the board that they begin with.
pub struct Loader<'a> {
    existing: Option<&'a mut Board>,
    pub created: Option<Board>,
    /// How many have been read.
    pub effects: usize,
}

impl<'a> Loader<'a> {
    pub fn new(existing: Option<&'a mut Board>) -> Self {
        Self { existing, created: None, effects: 0 }
    }

    pub fn apply(&mut self, mut record: RecordReader) -> Result<()> {
        while let Some(effect) = record.next()? {
            self.effects += 1;
            match (effect, self.created.as_mut()) {
                (effect, Some(board)) => board.apply(&effect)?,
                (Effect::Create(definition), None) => self.created = Some(Board::new(Settings::new(*definition)?)),
                (effect, None) => {
                    self.existing.as_mut().ok_or("the record is for a board that does not exist")?.apply(&effect)?
                }
            }
        }
        Ok(())
    }
}
