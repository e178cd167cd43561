//! Who is hidden on a board.
//!
//! The module leaves them out of open views. But a view that froze before the ban still has their rows, and so do the
//! archive, the fallback query and the last good pages. The service takes them out of those.

use super::problem::{Problem, Result};
use rankboard_client::{Board, Cursor, Error, Query};
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

const MAX_HIDDEN: usize = 1_000_000;
/// Rows in one command: under a millisecond of the server's time.
const SLICE: usize = 250;

/// A keyed hash that stands for a member, so that long names cost no more than short ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mark(u64);

impl Mark {
    pub fn of(member: &[u8]) -> Self {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        Self(KEYS.hash_one(member))
    }
}

#[derive(Default)]
pub struct Hidden(HashSet<Mark>);

impl Hidden {
    /// Counts the commands that it sends, even if it fails.
    pub async fn read(board: &Board, commands: &mut u32) -> Result<Self> {
        let (mut marks, mut next, mut slice) = (HashSet::new(), Some(Cursor::default()), SLICE);
        while let Some(cursor) = next {
            *commands += 1;
            match board.scan_hidden(cursor, slice, &Query::new()).await {
                Ok((after, rows)) => {
                    marks.extend(rows.iter().map(|row| Mark::of(&row.member)));
                    next = after;
                }
                Err(Error::Server(why)) if slice > 1 && why.contains("rank.max-rows") => slice /= 2,
                Err(error) => return Err(Problem::Outage(format!("cannot list the hidden members: {error}"))),
            }
            if marks.len() > MAX_HIDDEN {
                return Err(Problem::Outage(format!("it has more than {MAX_HIDDEN} hidden members")));
            }
        }
        Ok(Self(marks))
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.0.contains(&mark)
    }
}
