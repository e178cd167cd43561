//! Walking a whole ranking in slices.

use super::Row;
use super::merge::{Merge, Numbering, position, sort, top_command};
use crate::{Error, Result};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};

/// Rows fetched in a round, over all shards: about a millisecond of a server's time.
const SLICE: usize = 1_000;
const SMALLEST_FETCH: usize = 16;

/// A walk through all rows, from [`Board::rows`](crate::Board::rows). It ends after an error.
pub struct Rows<'a> {
    merge: Merge<'a>,
    numbering: Numbering,
    shards: Vec<Cursor>,
    fetch: usize,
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
        }
    }

    async fn fetch(&mut self) -> Result<Vec<Row>> {
        let (shards, fetch) = (&self.shards, self.fetch);
        let replies = self
            .merge
            .round(|shard, key, query| {
                let cursor = &shards[shard];
                let side = cursor.last.as_deref().map(|last| ("AFTER", last));
                let wanted = !cursor.ended && cursor.held.len() < fetch;
                Vec::from_iter(wanted.then(|| top_command(key, fetch, side, query)))
            })
            .await?;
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
        ready.iter_mut().for_each(|row| self.numbering.assign(row));
        self.merge.finish(ready, true).await
    }

    /// The next rows, at least one, or `None` at the end.
    pub async fn next_slice(&mut self) -> Option<Result<Vec<Row>>> {
        while self.shards.iter().any(|cursor| !cursor.ended) {
            match self.fetch().await {
                Ok(rows) if rows.is_empty() => {}
                Ok(rows) => return Some(Ok(rows)),
                // The server may be set to allow fewer rows than a slice has.
                Err(Error::Server(why)) if self.fetch > 1 && why.contains("rank.max-rows") => self.fetch /= 2,
                Err(error) => {
                    self.shards.clear();
                    return Some(Err(error));
                }
            }
        }
        None
    }

    /// The same rows as a stream, one at a time.
    pub fn into_stream(self) -> impl Stream<Item = Result<Row>> + Send + Unpin + 'a {
        let slices = stream::unfold(self, |mut rows| async { Some((rows.next_slice().await?, rows)) });
        Box::pin(slices.map_ok(|rows| stream::iter(rows).map(Ok)).try_flatten())
    }
}
