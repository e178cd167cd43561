//! Finds the header below any titles.

use anyhow::{Result, bail};
use csv::ByteRecord;

use super::number::is_number;
use super::{BAD_BYTES, Records};
use crate::cli::cell::{quoted, trim};
use crate::files::columns::Names;

/// How many rows may stand above the header.
const MAX_TITLE_ROWS: usize = 50;

/// One of a file's first rows.
#[derive(Clone, Default)]
pub struct Line {
    pub cells: Vec<String>,
    /// 0 for a header that is no line of the file.
    pub number: u64,
    /// How many records there are up to and including it.
    pub records: usize,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }
}

/// The first rows that hold anything.
pub fn first_lines(mut read: Records) -> Vec<Line> {
    let (mut record, mut lines, mut records) = (ByteRecord::new(), Vec::new(), 0);
    while let (Ok(Some(number)), true) = (read(&mut record), lines.len() < MAX_TITLE_ROWS) {
        records += 1;
        let cells = record.iter().map(|cell| trim(&String::from_utf8_lossy(cell)).to_owned()).collect();
        lines.extend(Some(Line { cells, number, records }).filter(|line| line.filled() > 0));
    }
    lines
}

/// The header in one of several readings of the same file, and which reading that is.
pub fn find(readings: &[Vec<Line>], names: &Names) -> Result<(usize, Line)> {
    let widest = |pick: &dyn Fn(&[Line]) -> Option<Line>| {
        let found = readings.iter().enumerate().filter_map(|(reading, lines)| Some((reading, pick(lines)?)));
        found.max_by_key(|(_, line)| line.filled())
    };
    let unnamed = || widest(&words_above_numbers).filter(|_| !names.gives_member());
    if let Some(found) = widest(&|lines| naming_member(lines, names)).or_else(unnamed) {
        return Ok(found);
    }
    let Some(first) = readings[0].first() else { bail!("the file is empty") };
    if let Some(line) = readings[0].iter().find(|line| line.cells.concat().contains(['\u{fffd}', '\0', '\u{3}'])) {
        bail!("line {}: {BAD_BYTES}; a workbook needs its extension, and an archive must be unpacked", line.number);
    }
    bail!(
        "line {}: found no header with a member column and a score column in {}; name the column with \
         --member COLUMN, or give a file without a header --columns member,score",
        first.number,
        quoted(first.cells.join(",")),
    )
}

/// The widest row that names a member column, before the first numbers below one.
fn naming_member(lines: &[Line], names: &Names) -> Option<Line> {
    let fits = |line: &&Line| line.filled() - line.numbers() >= 2 && line.cells.iter().any(|c| names.names_member(c));
    let mut lines = lines.iter();
    let first = lines.find(fits)?;
    let others = lines.take_while(|line| line.numbers() == 0).filter(fits);
    [first].into_iter().chain(others).max_by_key(|line| line.filled()).cloned()
}

/// The widest row of words above the first row of data, which has numbers and is as wide as any.
fn words_above_numbers(lines: &[Line]) -> Option<Line> {
    let mut header: Option<&Line> = None;
    let mut widest_numbers = 0;
    for line in lines {
        match header {
            Some(header) if line.numbers() > 0 && line.filled() * 2 > header.filled() => return Some(header.clone()),
            _ if line.numbers() > 0 => widest_numbers = widest_numbers.max(line.filled()),
            // Below data, a row of words is a member without a score.
            _ if line.filled() < 2 || line.filled() <= widest_numbers => {}
            Some(header) if line.filled() <= header.filled() => {}
            _ => header = Some(line),
        }
    }
    None
}
