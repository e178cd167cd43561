//! Sorts more records than fit in memory, which lets jobs join and find repeats at any size.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io;

use anyhow::{Context, Result};
use grenad::{ChunkCreator, MergeFunction, MergerIter, SortAlgorithm};
use tempfile::SpooledTempFile;

/// The memory that one sorter may fill before it writes a run to disk.
const RUN_BYTES: usize = 10 << 20;
/// A run up to this size stays in memory, so small jobs need no disk.
const SMALL_RUN_BYTES: usize = 256 << 10;
const NO_ROOM: &str = "cannot use a temporary file (TMPDIR chooses the folder)";

/// A key and a value, ordered by their bytes in that order.
pub type Record = (Vec<u8>, Vec<u8>);

/// `grenad` orders by key alone, and merges equal keys. So its key is our whole record, in which two zeros end our key
/// and a zero within that is followed by a one. Its value counts the copies.
pub struct Sorter {
    sorter: grenad::Sorter<Copies, Runs>,
    record: Vec<u8>,
}

struct Copies;

impl MergeFunction for Copies {
    type Error = Infallible;

    fn merge<'a>(&self, _: &[u8], counts: &[Cow<'a, [u8]>]) -> Result<Cow<'a, [u8]>, Infallible> {
        Ok(match counts {
            [only] => only.clone(),
            _ => counts.iter().map(|count| copies(count)).sum::<u64>().to_be_bytes().to_vec().into(),
        })
    }
}

/// A record that came once has an empty count.
fn copies(count: &[u8]) -> u64 {
    split_number(count).0.max(1)
}

struct Runs;

impl ChunkCreator for Runs {
    type Chunk = SpooledTempFile;
    type Error = io::Error;

    fn create(&self) -> io::Result<SpooledTempFile> {
        Ok(SpooledTempFile::new(SMALL_RUN_BYTES))
    }
}

impl Sorter {
    pub fn new() -> Self {
        let mut builder = grenad::Sorter::builder(Copies).chunk_creator(Runs);
        builder.dump_threshold(RUN_BYTES).allow_realloc(false).sort_algorithm(SortAlgorithm::Unstable);
        // A flat index would grow in memory with the records.
        builder.max_nb_chunks(64).block_size(32 << 10).index_levels(3);
        Self { sorter: builder.build(), record: Vec::new() }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.record.clear();
        for part in key.split_inclusive(|&byte| byte == 0) {
            self.record.extend_from_slice(part);
            self.record.extend(part.ends_with(&[0]).then_some(1));
        }
        self.record.extend([0, 0]);
        self.record.extend_from_slice(value);
        self.sorter.insert(&self.record, []).context(NO_ROOM)
    }

    pub fn finish(self) -> Result<Sorted> {
        let mut sorted = Sorted { records: self.sorter.into_stream_merger_iter().context(NO_ROOM)?, head: None };
        sorted.advance().context(NO_ROOM)?;
        Ok(sorted)
    }
}

/// The records of a [`Sorter`], in order.
pub struct Sorted {
    records: MergerIter<SpooledTempFile, Copies>,
    /// The next record, and how many times it comes.
    head: Option<(Record, u64)>,
}

impl Sorted {
    fn advance(&mut self) -> io::Result<()> {
        self.head = self.records.next().map_err(io::Error::other)?.map(|(record, count)| {
            let end = record.windows(2).position(|pair| pair == [0, 0]).unwrap_or_default();
            let (mut key, mut after_zero) = (record[..end].to_vec(), false);
            key.retain(|&byte| !std::mem::replace(&mut after_zero, byte == 0));
            ((key, record[end + 2..].to_vec()), copies(count))
        });
        Ok(())
    }

    /// The key of the record that comes next.
    pub fn peek(&self) -> Option<&[u8]> {
        self.head.as_ref().map(|((key, _), _)| &key[..])
    }

    /// The values of the next records, as long as they have this key.
    pub fn take_key(&mut self, key: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut values = Vec::new();
        while self.peek() == Some(key) {
            values.extend(self.next().transpose()?.map(|(_, value)| value));
        }
        Ok(values)
    }
}

impl Iterator for Sorted {
    type Item = io::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        let (record, copies) = self.head.take()?;
        if copies > 1 {
            self.head = Some((record.clone(), copies - 1));
            return Some(Ok(record));
        }
        Some(self.advance().map(|()| record))
    }
}

/// Reads a number that was stored with `to_be_bytes`, so that it sorts, and what follows it.
pub fn split_number(bytes: &[u8]) -> (u64, &[u8]) {
    let (number, rest) = bytes.split_first_chunk().unwrap_or((&[0; 8], &[]));
    (u64::from_be_bytes(*number), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_several_runs_come_in_order_with_their_zeros_and_copies() {
        let key = |n: usize| (0..n % 5).map(|place| [0, 1, 255][(n >> place) % 3]).collect();
        let mut records: Vec<Record> =
            (0..9000).map(|n| (key(n * 7919 % 1009), vec![n as u8 % 3; n % 7 * 1000])).collect();
        let mut sorter = Sorter::new();
        records.iter().for_each(|(key, value)| sorter.push(key, value).unwrap());
        records.sort();
        assert!(sorter.finish().unwrap().map(Result::unwrap).eq(records));
    }
}
