//! Sorts more records than fit in memory, which lets jobs join and find repeats at any size.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

/// The memory that one sorter may fill before it writes a run to disk.
const RUN_BYTES: usize = 12 << 20;
/// A run up to this size stays in memory, so small jobs need no disk.
const SMALL_RUN_BYTES: usize = 256 << 10;
/// Runs are merged into one when there are this many, which bounds open files.
const MAX_RUNS: usize = 64;
const NO_ROOM: &str = "cannot use a temporary file (TMPDIR chooses the folder)";

/// A key and a value, ordered by their bytes in that order.
pub type Record = (Vec<u8>, Vec<u8>);

struct Entry {
    /// The key's first bytes, which settle most comparisons without a cache miss.
    prefix: u64,
    start: u32,
    middle: u32,
    end: u32,
}

pub struct Sorter {
    bytes: Vec<u8>,
    entries: Vec<Entry>,
    runs: Vec<SpooledTempFile>,
    run_bytes: usize,
}

impl Sorter {
    pub fn new() -> Self {
        Self { bytes: Vec::new(), entries: Vec::new(), runs: Vec::new(), run_bytes: RUN_BYTES }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let mut prefix = [0; 8];
        prefix.iter_mut().zip(key).for_each(|(to, from)| *to = *from);
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(key);
        let middle = self.bytes.len() as u32;
        self.bytes.extend_from_slice(value);
        let end = self.bytes.len() as u32;
        self.entries.push(Entry { prefix: u64::from_be_bytes(prefix), start, middle, end });
        if self.bytes.len() + self.entries.len() * size_of::<Entry>() >= self.run_bytes {
            self.spill().context(NO_ROOM)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted> {
        self.spill().and_then(|()| Sorted::new(self.runs)).context(NO_ROOM)
    }

    fn spill(&mut self) -> io::Result<()> {
        let parts = |entry: &Entry| {
            let [start, middle, end] = [entry.start, entry.middle, entry.end].map(|at| at as usize);
            (&self.bytes[start..middle], &self.bytes[middle..end])
        };
        self.entries.sort_unstable_by(|a, b| a.prefix.cmp(&b.prefix).then_with(|| parts(a).cmp(&parts(b))));
        let run = write_run(self.entries.iter().map(|entry| Ok(parts(entry))))?;
        self.runs.push(run);
        self.bytes.clear();
        self.entries.clear();
        if self.runs.len() == MAX_RUNS {
            let merged = Sorted::new(std::mem::take(&mut self.runs))?;
            self.runs.push(write_run(merged)?);
        }
        Ok(())
    }
}

fn write_run<B: AsRef<[u8]>>(records: impl Iterator<Item = io::Result<(B, B)>>) -> io::Result<SpooledTempFile> {
    let mut run = BufWriter::new(SpooledTempFile::new(SMALL_RUN_BYTES));
    for record in records {
        let (key, value) = record?;
        for part in [key.as_ref(), value.as_ref()] {
            run.write_all(&(part.len() as u32).to_le_bytes())?;
            run.write_all(part)?;
        }
    }
    let mut file = run.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// The records of a [`Sorter`], in order.
pub struct Sorted {
    runs: Vec<BufReader<SpooledTempFile>>,
    heads: BinaryHeap<Reverse<(Record, usize)>>,
}

impl Sorted {
    fn new(runs: Vec<SpooledTempFile>) -> io::Result<Self> {
        let runs = runs.into_iter().map(BufReader::new).collect();
        let mut sorted = Self { runs, heads: BinaryHeap::new() };
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run))?;
        Ok(sorted)
    }

    fn advance(&mut self, index: usize) -> io::Result<()> {
        let run = &mut self.runs[index];
        if run.fill_buf()?.is_empty() {
            return Ok(());
        }
        let mut part = || {
            let mut size = [0; 4];
            run.read_exact(&mut size)?;
            let mut bytes = vec![0; u32::from_le_bytes(size) as usize];
            run.read_exact(&mut bytes).map(|()| bytes)
        };
        self.heads.push(Reverse(((part()?, part()?), index)));
        Ok(())
    }

    /// The key of the record that comes next.
    pub fn peek(&self) -> Option<&[u8]> {
        self.heads.peek().map(|Reverse(((key, _), _))| &key[..])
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
        let Reverse((record, run)) = self.heads.pop()?;
        Some(self.advance(run).map(|()| record))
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
    fn many_small_runs_merge_into_order() {
        let record = |n: u32| (format!("member {}", n * 7919 % 1009).into_bytes(), vec![n as u8; n as usize % 3]);
        let mut records: Vec<Record> = (0..5000).map(record).collect();
        records.extend([(vec![], vec![]), (vec![0], vec![])]);
        let mut sorter = Sorter { run_bytes: 1000, ..Sorter::new() };
        records.iter().for_each(|(key, value)| sorter.push(key, value).unwrap());
        assert!(sorter.runs.len() < MAX_RUNS);
        records.sort();
        assert_eq!(sorter.finish().unwrap().map(Result::unwrap).collect::<Vec<_>>(), records);
    }
}
