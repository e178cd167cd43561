//! A whole board as a series of records.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use siphasher::sip128::SipHasher13;

use super::record::Record;
use crate::board::{Board, Effect, Journal, Loader, export};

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
    _ = catch_unwind(AssertUnwindSafe(|| export(board, &mut journal)));
    if !record.is_empty() {
        write(record.bytes());
    }
}

/// A sound board with as much as can still be read from one that was caught in mid-change.
pub fn salvage(board: &Board) -> Board {
    let mut loader = Loader::new(None);
    _ = catch_unwind(AssertUnwindSafe(|| export(board, &mut |effect: &Effect| _ = loader.apply(effect))));
    loader.finish().unwrap_or_else(|| Board::new(board.settings().clone()))
}

/// The same for any two boards with the same content, however they hold it.
pub fn digest(board: &Board) -> [u8; 16] {
    let record = RefCell::new(Record::default());
    let sum = crate::board::digest(board, &|effect, number| {
        let mut record = record.borrow_mut();
        record.clear();
        record.record(effect);
        // The version is left out.
        SipHasher13::new_with_key(&number.to_le_bytes()).hash(&record.bytes()[1..]).as_u128()
    });
    sum.to_le_bytes()
}

/// The board as it would be after a restart.
#[cfg(any(test, fuzzing))]
pub fn reload(board: &Board) -> Board {
    let mut loader = Loader::new(None);
    save(board, |record| _ = super::replay(record, &mut loader).unwrap());
    loader.finish().unwrap()
}
