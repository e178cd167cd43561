//! The columns that describe a member, which the archive and the retired members share.

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{Cells, Param};
use crate::Row;
use crate::cli::cell::{from_json, to_json};

pub const COLUMNS: &str = "member, score, reached_at, meta, member_groups";
pub const WIDTH: usize = 5;

/// Scores are text, since no number type is exact for every field in all three databases.
pub fn params(row: Row) -> [Param; WIDTH] {
    let groups: Map<_, _> = row.groups.into_iter().map(|(name, value)| (name, to_json(&value))).collect();
    [
        Param::Bytes(Some(row.member)),
        Param::text(row.score.join(" ")),
        Param::Text(row.time),
        Param::Bytes(row.meta),
        Param::Text((!groups.is_empty()).then(|| Value::from(groups).to_string())),
    ]
}

/// Reads a result that starts with [`COLUMNS`].
pub fn read(cells: &Cells) -> Result<Row> {
    const DAMAGED: &str = "a value of member_groups is damaged";
    let mut row = Row::default();
    row.member = cells.bytes(0).unwrap_or_default().to_vec();
    row.score = cells.text(1).split(' ').map(str::to_owned).collect();
    row.time = cells.optional(2);
    row.meta = cells.bytes(3).map(<[u8]>::to_vec);
    let groups: Map<_, _> = serde_json::from_slice(cells.bytes(4).unwrap_or(b"{}")).context(DAMAGED)?;
    for (name, value) in groups {
        row.groups.push((name, from_json(&value).context(DAMAGED)?));
    }
    Ok(row)
}
