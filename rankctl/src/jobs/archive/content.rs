//! What a frozen view holds.

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::stamps::{Stamp, Stamps, View};
use crate::cli::progress::Progress;
use crate::files::sorter::Sorter;
use crate::jobs::server;
use crate::{Board, Extra, Query, Row, Ties};

pub struct Content {
    /// A digest of the rows in each shard that has the view.
    pub digests: Vec<Option<String>>,
    /// Past this many rows, a shard that was cut by `TOP` may have lost members of the ranking.
    exact_rows: Option<u64>,
}

impl Content {
    /// `shards` has each key of the board as a board of its own.
    pub fn read(board: &Board, shards: &[Board], view: &View, stamps: &Stamps) -> Result<Self> {
        let progress = Progress::new("reading", Some(view.members));
        let mut content = Self { digests: Vec::new(), exact_rows: None };
        let is_cut = |stamp: &Stamp| shards.len() > 1 && stamp.members < stamp.total;
        let all_are_cut = stamps.iter().all(|stamp| stamp.is_some_and(is_cut));
        for (shard, stamp) in shards.iter().zip(stamps.iter()) {
            let Some(stamp) = stamp else {
                content.digests.push(None);
                continue;
            };
            let (digest, has_rows) = digest(shard, &view.name, &progress)?;
            content.digests.push((has_rows || !stamp.is_empty_period()).then_some(digest));
            if is_cut(stamp) {
                let rows = if all_are_cut { stamp.members } else { reach(board, shard, &view.name, stamp.members)? };
                content.exact_rows = Some(rows.min(content.exact_rows.unwrap_or(u64::MAX)));
            }
        }
        Ok(content)
    }

    pub fn is_gone(&self) -> bool {
        self.digests.iter().all(Option::is_none)
    }

    pub fn is_whole(&self) -> bool {
        self.digests.iter().all(Option::is_some)
    }

    /// Whether some shard that had the view when it was archived has it no more.
    pub fn lacks_shards_of(&self, archived: &[Option<String>]) -> bool {
        archived.len() == self.digests.len()
            && self.digests.iter().zip(archived).any(|(own, other)| own.is_none() && other.is_some())
    }

    /// A `--drop` that was killed between two shards leaves a part of an archived view, which
    /// must not pass for a new one.
    pub fn is_part_of(&self, archived: &[Option<String>]) -> bool {
        archived.len() == self.digests.len()
            && self.digests.iter().zip(archived).all(|(own, other)| own.is_none() || own == other)
    }

    /// The ranked rows, best first, and then the hidden members' unless `top` cuts the view.
    pub fn each_row(
        &self,
        board: &Board,
        view: &View,
        top: Option<u64>,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let limit = top.into_iter().chain(self.exact_rows).min().unwrap_or(u64::MAX);
        let progress = Progress::new("archiving", Some(view.members.min(limit)));
        for row in board.rows(&query(&view.name)).take(limit as usize) {
            visit(row?)?;
            progress.add(1);
        }
        for key in board.keys().iter().filter(|_| top.is_none()) {
            server::each_hidden(board, key, &view.name, &mut visit)?;
        }
        Ok(())
    }
}

/// The place of a shard's last row on the whole board. What was cut from the shard ranked behind it. This matters
/// after a reshard, which spreads the rows of one cut over many shards.
fn reach(board: &Board, shard: &Board, view: &str, members: u64) -> Result<u64> {
    let query = Query::new().view(view).ties(Ties::Unique);
    let last = shard.page(members.saturating_sub(1), 1, &query.clone().with(Extra::Position))?.pop();
    Ok(last.and_then(|row| row.position).map(|position| board.place_of(&position, &query)).transpose()?.unwrap_or(0))
}

fn query(view: &str) -> Query {
    server::whole_rows(Query::new().view(view)).with(Extra::Version)
}

/// The archive stores these digests, so what goes into one never changes. Also tells whether there were rows.
fn digest(shard: &Board, view: &str, progress: &Progress) -> Result<(String, bool)> {
    let (mut hash, mut has_rows) = (Sha256::new(), false);
    for row in shard.rows(&query(view)) {
        hash.update(encode(&row?));
        has_rows = true;
        progress.add(1);
    }
    // A scan's order differs from one start of the server to the next.
    let mut hidden = Sorter::new();
    server::each_hidden(shard, shard.name(), view, |row| hidden.push(&encode(&row), b""))?;
    let mut hidden = hidden.finish()?;
    while let Some((row, _)) = hidden.next().transpose()? {
        hidden.take_key(&row)?;
        hash.update(b"hidden");
        hash.update(row);
        has_rows = true;
    }
    Ok((hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect(), has_rows))
}

fn encode(row: &Row) -> Vec<u8> {
    let (score, version) = (row.score.join(" "), row.version.to_be_bytes());
    let groups = row.groups.iter().flat_map(|(name, value)| [Some(name.as_bytes()), Some(value)]);
    let parts = [
        Some(&row.member[..]),
        Some(score.as_bytes()),
        row.time.as_deref().map(str::as_bytes),
        row.meta.as_deref(),
        Some(&version),
    ];
    let mut bytes = vec![row.groups.len() as u8];
    for part in parts.into_iter().chain(groups) {
        bytes.extend(part.map_or(u32::MAX, |part| part.len() as u32).to_be_bytes());
        bytes.extend(part.unwrap_or_default());
    }
    bytes
}
