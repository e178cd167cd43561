//! A file's own rank column, and whether an order of fields agrees with it.

use std::cmp::Ordering;

use anyhow::Result;

use crate::files::entry::Source;
use crate::files::input::number::{Mark, Number};
use crate::files::input::{Row, Table};
use crate::files::sorter::{Sorter, split_number};

/// The rank of a row that has a word such as DNF for one: behind all others.
pub const OUT: u64 = u64::MAX;

/// Reads `2`, `T2`, `=2`, `2nd`, `2.`, `2-3` and the like. A blank or a dash says nothing.
pub fn read(text: &str) -> Option<u64> {
    if let Some(medal) = ["🥇", "🥈", "🥉"].iter().position(|medal| text.starts_with(medal)) {
        return Some(medal as u64 + 1);
    }
    let bare = text.trim_start_matches(['T', 't', 'P', '=', '#', '第', '(', '-', ' ']);
    let digits = &bare[..bare.find(|c: char| !c.is_ascii_digit()).unwrap_or(bare.len())];
    // Ranks past 999 may be grouped.
    let grouped =
        || [Mark::Point, Mark::Comma].iter().rev().filter_map(|&mark| Number::parse(bare, mark)?.scaled(0)).max();
    let whole = if digits.len() == bare.len() { None } else { grouped().and_then(|rank| u32::try_from(rank).ok()) };
    match whole.or_else(|| digits.parse().ok()) {
        Some(rank) => Some(rank.into()),
        None => text.contains(char::is_alphabetic).then_some(OUT),
    }
}

/// Whether these are 1, 2, 3 and so on, perhaps with ties.
pub fn is_numbering(ranks: &[u64]) -> bool {
    let ranks: Vec<_> = ranks.iter().copied().filter(|&rank| rank != OUT).collect();
    let follows = |(pair, row): (&[u64], u64)| pair[1] == pair[0] || pair[1] == row;
    let steps = ranks.windows(2).filter(|pair| pair[1] != pair[0]).count();
    ranks.first() == Some(&1) && ranks.windows(2).zip(2..).all(follows) && steps * 2 >= ranks.len()
}

/// A row that has a rank.
#[derive(Clone)]
pub struct Ranked {
    pub rank: u64,
    pub line: u64,
    /// One for each column that may be a field; NaN where there is no number.
    pub values: Vec<f64>,
}

/// An index into [`Ranked::values`], and whether lower is better.
pub type Key = (usize, bool);

/// Takes rows by rising rank, and finds any that the keys would put ahead of a better-ranked one.
struct Check<'a> {
    keys: &'a [Key],
    /// The worst row of the earlier ranks, and that of the present one.
    earlier: Option<Ranked>,
    present: Option<Ranked>,
    /// How many ranks the keys tell from the rank before.
    steps: usize,
}

impl<'a> Check<'a> {
    fn new(keys: &'a [Key]) -> Self {
        Self { keys, earlier: None, present: None, steps: 0 }
    }

    /// `Less` if `a` is better.
    fn compare(&self, a: &Ranked, b: &Ranked) -> Ordering {
        let by = |&(index, ascending): &Key| {
            let order = a.values[index].total_cmp(&b.values[index]);
            if ascending { order } else { order.reverse() }
        };
        self.keys.iter().map(by).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    fn see(&mut self, row: Ranked) -> Result<(), Box<[Ranked; 2]>> {
        if self.keys.iter().any(|&(index, _)| row.values[index].is_nan()) {
            return Ok(());
        }
        if let Some(earlier) = self.present.take_if(|present| present.rank != row.rank) {
            self.steps += usize::from(self.compare(&row, &earlier).is_ne());
            self.earlier = Some(earlier);
        }
        if let Some(earlier) = self.earlier.as_ref().filter(|earlier| self.compare(&row, earlier).is_lt()) {
            return Err(Box::new([earlier.clone(), row]));
        }
        if self.present.as_ref().is_none_or(|worst| self.compare(&row, worst).is_gt()) {
            self.present = Some(row);
        }
        Ok(())
    }
}

/// How many of the steps between ranks the keys explain, unless they contradict one. The rows come by rank.
pub fn agreement(rows: &[Ranked], keys: &[Key]) -> Option<usize> {
    let mut check = Check::new(keys);
    rows.iter().try_for_each(|row| check.see(row.clone())).ok().map(|()| check.steps)
}

/// Reads the ranks and the possible fields of a file.
pub struct Ranking<'a> {
    pub table: &'a Table,
    pub column: usize,
    pub candidates: Vec<usize>,
    pub mark: Mark,
    /// Whether rows that are [`OUT`] count.
    pub with_out: bool,
}

/// What a reading of the whole file found.
#[derive(Default)]
pub struct Verdict {
    /// Two rows that the keys put in the wrong order.
    pub clash: Option<Box<[Ranked; 2]>>,
    /// The worst rank, if the file is not in the order of its ranks.
    pub shuffled: Option<u64>,
}

impl Ranking<'_> {
    fn row(&self, row: &Row) -> Result<Option<Ranked>> {
        let Some(rank) = read(&row.value(self.column)?).filter(|&rank| self.with_out || rank != OUT) else {
            return Ok(None);
        };
        let value = |&column: &usize| {
            Ok(Number::read(&row.value(column)?, self.mark).map_or(f64::NAN, |(number, _)| number.roughly()))
        };
        Ok(Some(Ranked { rank, line: row.line, values: self.candidates.iter().map(value).collect::<Result<_>>()? }))
    }

    pub fn first(&self, count: u64) -> Result<Vec<Ranked>> {
        let mut rows = Vec::new();
        self.table.for_first(count, |row| self.row(row).map(|row| rows.extend(row)))?;
        Ok(rows)
    }

    /// Holds the keys to every row. Only a file that is not in the order of its ranks needs sorting.
    pub fn verify(&self, keys: &[Key]) -> Result<Verdict> {
        let (mut check, mut verdict) = (Check::new(keys), Verdict::default());
        let (mut last, mut worst, mut sorted) = (0, 0, true);
        self.table.for_each(|row| {
            let Some(row) = self.row(row)? else { return Ok(()) };
            sorted &= std::mem::replace(&mut last, row.rank) <= row.rank;
            worst = if row.rank == OUT { worst } else { worst.max(row.rank) };
            if sorted && verdict.clash.is_none() {
                verdict.clash = check.see(row).err();
            }
            Ok(())
        })?;
        if sorted || verdict.clash.is_some() {
            return Ok(verdict);
        }
        let mut sorter = Sorter::new();
        self.table.for_each(|row| {
            let Some(row) = self.row(row)? else { return Ok(()) };
            let words = [row.line].into_iter().chain(row.values.iter().map(|value| value.to_bits()));
            sorter.push(&row.rank.to_be_bytes(), &words.flat_map(u64::to_be_bytes).collect::<Vec<_>>())
        })?;
        let mut check = Check::new(keys);
        for record in sorter.finish()? {
            let (rank, rest) = record?;
            let (line, values) = split_number(&rest);
            let values = values.as_chunks().0.iter().map(|&bytes| f64::from_be_bytes(bytes)).collect();
            if let Err(clash) = check.see(Ranked { rank: split_number(&rank).0, line, values }) {
                return Ok(Verdict { clash: Some(clash), shuffled: Some(worst) });
            }
        }
        Ok(Verdict { clash: None, shuffled: Some(worst) })
    }
}
