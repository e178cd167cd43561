//! The checks that need all of a member's rows together.

use anyhow::{Result, bail};
use redis::Value;

use super::Destination;
use crate::Call;
use crate::cli::cell::quoted;
use crate::files::entry::{Entry, Reader};
use crate::files::input::number::{Kind, Mark, Number};
use crate::files::sorter::{Record, Sorter, split_number};
use crate::jobs::server;

const ROUND: usize = 1000;

/// A file's rows by member, and then by line.
pub struct Members {
    sorter: Sorter,
    /// Reused for each row.
    record: Vec<u8>,
}

impl Members {
    pub fn new() -> Self {
        Self { sorter: Sorter::new(), record: Vec::new() }
    }

    pub fn push(&mut self, entry: &Entry, line: u64) -> Result<()> {
        self.record.clear();
        self.record.extend(line.to_be_bytes());
        for value in &entry.values {
            self.record.extend_from_slice(value.as_bytes());
            self.record.push(b' ');
        }
        self.sorter.push(&entry.member, &self.record)
    }

    pub fn refuse_repeats(self, reader: &Reader) -> Result<()> {
        let mut members = self.sorter.finish()?;
        while let Some((member, first)) = members.next().transpose()? {
            if members.peek() == Some(&member) {
                let (_, again) = members.next().transpose()?.unwrap_or_default();
                bail!(
                    "line {}, column {}: {} is also on line {}; give --incr to add them up, or --repeats last or best",
                    split_number(&again).0,
                    reader.columns.member + 1,
                    quoted(&member),
                    split_number(&first).0,
                );
            }
        }
        Ok(())
    }

    /// Adds the rows up as the server will, since increments that stop part-way cannot be repeated.
    pub fn refuse_overflow(self, reader: &Reader, destination: &Destination) -> Result<()> {
        let mut members = self.sorter.finish()?;
        let (mut current, mut sums) = (None, Vec::new());
        while members.peek().is_some() {
            let records: Vec<Record> = members.by_ref().take(ROUND).collect::<Result<_, _>>()?;
            let rows: Vec<&[Record]> = records.chunk_by(|a, b| a.0 == b.0).collect();
            for (rows, start) in rows.iter().zip(present(&rows, reader, destination)?) {
                if current.as_ref() != Some(&rows[0].0) {
                    (current, sums) = (Some(rows[0].0.clone()), start);
                }
                for (_, record) in *rows {
                    add_row(&mut sums, record, reader)?;
                }
            }
        }
        Ok(())
    }
}

/// Each member's value of every field, as the board has it now.
fn present(rows: &[&[Record]], reader: &Reader, destination: &Destination) -> Result<Vec<Vec<String>>> {
    let mut scores = vec![vec!["0".to_owned(); reader.board.inputs().count()]; rows.len()];
    let Some(board) = &destination.board else {
        return Ok(scores);
    };
    let get = |rows: &&[Record]| {
        let member = &rows[0].0;
        let key = &board.keys()[board.shard_of(member)];
        let view = destination.view.as_ref().map(|view| ("VIEW", view));
        Call::new(key, redis::cmd("RANK.GET").arg(key).arg(member).arg(view)).repeatable()
    };
    let calls: Vec<_> = rows.iter().map(get).collect();
    for (score, reply) in scores.iter_mut().zip(board.client().pipeline(&calls)) {
        if let Some(row) = server::parse::<Option<Value>>(reply?)? {
            *score = reader.board.values(&server::read_row(row)?.score);
        }
    }
    Ok(scores)
}

fn add_row(sums: &mut [String], record: &[u8], reader: &Reader) -> Result<()> {
    let (line, values) = split_number(record);
    let mut values = str::from_utf8(values)?.split(' ');
    for (field, sum) in reader.board.inputs().zip(sums.iter_mut()) {
        let Some((_, column)) = reader.columns.fields.iter().find(|(name, _)| *name == field.name) else {
            continue;
        };
        match add(field.kind, sum, values.next().unwrap_or_default()) {
            Some(more) => *sum = more,
            None => bail!("line {line}, column {}: adding this would overflow the member's score", column + 1),
        }
    }
    if let Some(what) = reader.board.overflow(sums) {
        bail!("line {line}: adding this would overflow the member's {what}");
    }
    Ok(())
}

fn add(kind: Kind, a: &str, b: &str) -> Option<String> {
    let (a, b) = (Number::parse(a, Mark::Point)?, Number::parse(b, Mark::Point)?);
    match kind.digits() {
        Some(0) => Some(a.scaled(0)?.checked_add(b.scaled(0)?)?.to_string()),
        Some(digits) => Some(format!("{}e-{digits}", a.scaled(digits)?.checked_add(b.scaled(digits)?)?)),
        None => Some(a.float()? + b.float()?).filter(|sum| sum.is_finite()).map(|sum| format!("{sum:?}")),
    }
}
