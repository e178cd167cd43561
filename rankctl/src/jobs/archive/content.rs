//! What a frozen view holds, and whether it is still the same one.

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::cli::progress::Progress;
use crate::files::sorter::Sorter;
use crate::jobs::server;
use crate::{Board, Call, Extra, Query, Row, Shards, View};

/// For each shard, a short text that changes whenever the view there is replaced or loses a
/// member; `None` where the shard does not have it.
#[derive(PartialEq)]
pub struct Stamps(Vec<Option<String>>);

impl Stamps {
    pub fn read(board: &Board, view: &str) -> Result<Self> {
        Self::script(board, |_| Some(vec![view])).map(Self)
    }

    pub fn is_gone(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// Drops the view if it has these stamps, and tells whether it had.
    pub fn drop_view(&self, board: &Board, view: &str) -> Result<bool> {
        // Each shard checks again as it drops; this look keeps a changed view whole on the others.
        if Self::read(board, view)? != *self {
            return Ok(false);
        }
        let left = Self::script(board, |shard| Some(vec![view, self.0[shard].as_deref()?]))?;
        Ok(left.iter().all(Option::is_none))
    }

    fn script<'a>(board: &Board, args: impl Fn(usize) -> Option<Vec<&'a str>>) -> Result<Vec<Option<String>>> {
        let call = |(shard, key): (usize, &String)| {
            Some(Call::script(include_str!("stamp.lua"), &[key], args(shard)?).repeatable())
        };
        let calls: Vec<_> = board.keys().iter().enumerate().filter_map(call).collect();
        board.client().pipeline(&calls).into_iter().map(|reply| server::parse(reply?)).collect()
    }
}

pub struct Content {
    /// A digest of the rows in each shard that has the view.
    pub digests: Vec<Option<String>>,
    /// Past this many rows, a shard that was cut by `TOP` may have lost members of the ranking.
    exact_rows: Option<u64>,
}

impl Content {
    pub fn read(board: &Board, view: &View, stamps: &Stamps) -> Result<Self> {
        let progress = Progress::new("reading", Some(view.members));
        let mut content = Self { digests: Vec::new(), exact_rows: None };
        for (key, stamp) in board.keys().iter().zip(&stamps.0) {
            if stamp.is_none() {
                content.digests.push(None);
                continue;
            }
            let shard = board.client().open(key, Shards::None)?;
            content.digests.push(Some(digest(&shard, &view.name, &progress)?));
            if board.keys().len() > 1 && view.members < view.total {
                let cut = shard.views()?.into_iter().find(|own| own.name == view.name && own.members < own.total);
                content.exact_rows = content.exact_rows.into_iter().chain(cut.map(|own| own.members)).min();
            }
        }
        Ok(content)
    }

    pub fn is_whole(&self) -> bool {
        self.digests.iter().all(Option::is_some)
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

fn query(view: &str) -> Query {
    server::whole_rows(Query::new().view(view)).with(Extra::Version)
}

/// The archive stores these digests, so what goes into one never changes.
fn digest(shard: &Board, view: &str, progress: &Progress) -> Result<String> {
    let mut hash = Sha256::new();
    for row in shard.rows(&query(view)) {
        hash.update(encode(&row?));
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
    }
    Ok(hash.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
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
