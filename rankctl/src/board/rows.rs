//! Walking a whole ranking in slices.

use super::Row;
use super::merge::{Merge, Numbering, position, sort, top_command};
use crate::{Error, Result};

/// Rows fetched in a round, over all shards: about a millisecond of a server's time.
const SLICE: usize = 1_000;
const SMALLEST_FETCH: usize = 16;

/// An iterator over all rows, from [`Board::rows`](crate::Board::rows). It ends after an error.
pub struct Rows<'a> {
    merge: Merge<'a>,
    numbering: Numbering,
    shards: Vec<Cursor>,
    fetch: usize,
    ready: std::vec::IntoIter<Row>,
}

#[derive(Clone, Default)]
struct Cursor {
    /// Fetched, but another shard may still have rows before them.
    held: Vec<Row>,
    last: Option<String>,
    ended: bool,
}

impl<'a> Rows<'a> {
    pub(super) fn new(merge: Merge<'a>) -> Self {
        let shards = merge.board.keys.len();
        Self {
            numbering: Numbering::from_top(merge.ties),
            merge,
            shards: vec![Cursor::default(); shards],
            fetch: SMALLEST_FETCH.max(SLICE / shards),
            ready: Vec::new().into_iter(),
        }
    }

    fn refill(&mut self) -> Result<()> {
        let (shards, fetch) = (&self.shards, self.fetch);
        let replies = self.merge.round(|shard, key, query| {
            let cursor = &shards[shard];
            let side = cursor.last.as_deref().map(|last| ("AFTER", last));
            let wanted = !cursor.ended && cursor.held.len() < fetch;
            Vec::from_iter(wanted.then(|| top_command(key, fetch, side, query)))
        })?;
        for (shard, mut replies) in replies {
            let rows = self.merge.read_rows(shard, replies.take()?)?;
            let cursor = &mut self.shards[shard];
            cursor.ended = rows.len() < fetch;
            cursor.last = rows.last().map(|row| position(row).to_owned());
            cursor.held.extend(rows);
        }
        let unfinished = self.shards.iter().filter(|cursor| !cursor.ended);
        let horizon = unfinished.filter_map(|cursor| cursor.last.clone()).min();
        let mut ready = Vec::new();
        for cursor in &mut self.shards {
            let safe = cursor.held.partition_point(|row| horizon.is_none() || row.position <= horizon);
            ready.extend(cursor.held.drain(..safe));
        }
        sort(&mut ready);
        self.ready = ready.into_iter();
        Ok(())
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(mut row) = self.ready.next() {
                self.numbering.assign(&mut row);
                return Some(Ok(self.merge.tidy(row)));
            }
            if self.shards.iter().all(|cursor| cursor.ended) {
                return None;
            }
            match self.refill() {
                Ok(()) => {}
                // The server may be set to allow fewer rows than a slice has.
                Err(Error::Server(why)) if self.fetch > 1 && why.contains("rank.max-rows") => self.fetch /= 2,
                Err(error) => {
                    self.shards.clear();
                    return Some(Err(error));
                }
            }
        }
    }
}
