//! A whole ranking in memory, for what no index of the database can answer.

use super::ask::{Scope, Window};
use super::problem::{Problem, Result};
use crate::cli::cell::quoted;
use crate::{Row, Ties};
use jiff::Timestamp;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

pub const MAX_ROWS: u64 = 100_000;
pub const MAX_BYTES: usize = 64 << 20;

pub struct Table {
    pub as_of: Timestamp,
    pub score_names: Vec<String>,
    pub groups: Vec<String>,
    ties: Ties,
    /// Best first. Each row's `rank` is its dense rank, from which any other numbering follows.
    rows: Vec<Row>,
    /// The `rank` that the last row came with.
    last_given: u64,
    pub bytes: usize,
}

impl Table {
    pub fn new(as_of: Timestamp, score_names: Vec<String>, groups: Vec<String>, ties: Ties) -> Self {
        Self { as_of, score_names, groups, ties, rows: Vec::new(), last_given: 0, bytes: 0 }
    }

    /// Adds the next row. One that comes with a shared or dense rank ties by that, since fading scores that print
    /// alike need not tie.
    pub fn push(&mut self, mut row: Row) -> anyhow::Result<()> {
        const ALLOCATION: usize = 48;
        let texts =
            row.score.iter().map(String::len).chain(row.groups.iter().flat_map(|own| [own.0.len(), own.1.len()]));
        let texts = texts.chain([row.member.len()]).chain(row.meta.as_ref().map(Vec::len));
        self.bytes += size_of::<Row>() + texts.map(|length| length + ALLOCATION).sum::<usize>();
        anyhow::ensure!(
            (self.rows.len() as u64) < MAX_ROWS && self.bytes <= MAX_BYTES,
            "it has over {MAX_ROWS} rows or {} MiB",
            MAX_BYTES >> 20
        );
        let same_rank = std::mem::replace(&mut self.last_given, row.rank) == row.rank || self.ties == Ties::Unique;
        row.rank = self.rows.last().map_or(1, |last| last.rank + u64::from(!same_rank || last.score != row.score));
        row.time = None;
        self.rows.push(row);
        Ok(())
    }

    /// The ranking that a scope asks for.
    pub fn select(self: Arc<Self>, scope: &Scope) -> Result<Selection> {
        if let Some((group, _)) = scope.group.as_ref().filter(|(group, _)| !self.groups.contains(group)) {
            return Err(Problem::Bad(format!("the view has no group {}", quoted(group))));
        }
        let is_within = |row: &Row| scope.group.as_ref().is_none_or(|group| row.groups.contains(group));
        let (ties, mut ranks) = (scope.ties.unwrap_or(self.ties), Vec::new());
        let (mut tier, mut rank) = (0, 0);
        for (index, row) in self.rows.iter().enumerate().filter(|(_, row)| is_within(row)) {
            rank = match ties {
                Ties::Shared | Ties::Dense if row.rank == tier => rank,
                Ties::Dense => rank + 1,
                _ => ranks.len() as u64 + 1,
            };
            tier = row.rank;
            ranks.push((index, rank));
        }
        Ok(Selection { table: self, ranks })
    }
}

pub struct Selection {
    pub table: Arc<Table>,
    /// The index and the rank of each row.
    ranks: Vec<(usize, u64)>,
}

impl Selection {
    /// The number of rows, and those in the window.
    pub fn window(&self, window: &Window) -> Result<(u64, Vec<Row>)> {
        let rows = &self.table.rows;
        let before = match window {
            Window::Near { member, .. } => {
                self.ranks.iter().position(|&(index, _)| rows[index].member == *member).ok_or(Problem::NoMember)?
            }
            Window::Top { .. } => 0,
        };
        let places = places(window, before as u64);
        let picked = self.ranks.iter().skip(places.start as usize).take(places.count());
        let row = |&(index, rank): &(usize, u64)| {
            let mut row = rows[index].clone();
            row.rank = rank;
            row
        };
        Ok((self.ranks.len() as u64, picked.map(row).collect()))
    }

    pub fn ranks_of(&self, members: &[Vec<u8>]) -> HashMap<Vec<u8>, u64> {
        let wanted: HashSet<_> = members.iter().collect();
        let all = self.ranks.iter().map(|&(index, rank)| (&self.table.rows[index].member, rank));
        all.filter(|(member, _)| wanted.contains(member)).map(|(member, rank)| (member.clone(), rank)).collect()
    }
}

/// The places of a window's rows, counted from 0, where `before` rows come before its member.
pub fn places(window: &Window, before: u64) -> Range<u64> {
    match *window {
        Window::Top { offset, count } => offset..offset + count,
        Window::Near { above, below, .. } => before.saturating_sub(above)..before + below + 1,
    }
}
