//! CSV and its relatives: finds the delimiter and the header, and reads rows with their lines.

use std::io::{self, Read};

use anyhow::{Result, bail};
use csv::ByteRecord;

use super::MAX_ROW_BYTES;
use super::number::{Mark, Number};
use super::text::{filter, retain};
use crate::cli::cell::{quoted, trim};

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
const MAX_TITLE_ROWS: usize = 50;
/// A row put after the text. It goes missing when a quote is left open, which `csv` lets pass.
const END: &[u8] = b"\n\0end\n";

#[derive(Clone)]
pub struct Layout {
    pub delimiter: u8,
    pub header: Vec<String>,
    /// 0 where the file has none.
    pub header_line: u64,
}

pub struct Rows<'a> {
    reader: csv::Reader<io::Take<Box<dyn Read + 'a>>>,
    ended: bool,
}

impl<'a> Rows<'a> {
    pub fn new(text: impl Read + 'a, delimiter: u8) -> Self {
        let text: Box<dyn Read> = Box::new(unpadded(text, delimiter).chain(END));
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Self { reader: builder.from_reader(text.take(0)), ended: false }
    }

    /// Reads a row and gives the line on which it starts.
    pub fn read(&mut self, row: &mut ByteRecord) -> Result<Option<u64>> {
        self.reader.get_mut().set_limit(MAX_ROW_BYTES as u64);
        if self.ended || !self.reader.read_byte_record(row)? {
            return Ok(None);
        }
        let inner_lines = row.as_slice().iter().filter(|&&byte| byte == b'\n').count();
        let line = self.reader.position().line() - inner_lines as u64;
        if row.as_slice().ends_with(END) || self.reader.get_ref().limit() == 0 {
            bail!("line {line}, column {}: a quote is never closed, or the row is over 4 MiB", row.len());
        }
        self.ended = row.as_slice() == END.trim_ascii();
        Ok((!self.ended).then_some(line - 1))
    }
}

/// Drops the spaces that begin a cell, behind which `csv` would not see an opening quote.
fn unpadded(text: impl Read, delimiter: u8) -> impl Read {
    #[derive(Clone, Copy)]
    enum State {
        Start,
        Bare,
        Quoted,
        Closed,
    }
    let mut state = State::Start;
    filter(text, move |piece| {
        // Without spaces and quotes nothing is dropped, and the last byte alone gives the state.
        let is_plain = !piece.contains(&b' ') && !piece.contains(&b'"');
        let unread = if is_plain { piece.len().saturating_sub(1) } else { 0 };
        unread
            + retain(&mut piece[unread..], |byte| {
                state = match (state, byte) {
                    (State::Quoted, b'"') => State::Closed,
                    (State::Quoted, _) | (State::Start | State::Closed, b'"') => State::Quoted,
                    _ if byte == delimiter || byte == b'\n' => State::Start,
                    (State::Start, b' ') => return None,
                    _ => State::Bare,
                };
                Some(byte)
            })
    })
}

/// The first rows that hold anything, with their lines.
fn first_rows(sample: &[u8], delimiter: u8) -> Vec<(u64, Vec<String>)> {
    let (mut reader, mut row, mut rows) = (Rows::new(sample, delimiter), ByteRecord::new(), Vec::new());
    while let (Ok(Some(line)), true) = (reader.read(&mut row), rows.len() < MAX_TITLE_ROWS) {
        let cells: Vec<String> = row.iter().map(|cell| trim(&String::from_utf8_lossy(cell)).to_owned()).collect();
        if filled(&cells) > 0 {
            rows.push((line, cells));
        }
    }
    rows
}

fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

fn numbers(cells: &[String]) -> usize {
    let is_number = |cell: &&String| [Mark::Point, Mark::Comma].iter().any(|&mark| Number::parse(cell, mark).is_some());
    cells.iter().filter(is_number).count()
}

/// The header is the widest row that names a member column, before the first numbers below one.
pub fn find_header(sample: &[u8], delimiter: Option<u8>, names_member: impl Fn(&str) -> bool) -> Result<Layout> {
    let mut best: Option<Layout> = None;
    for delimiter in delimiter.map_or(DELIMITERS.to_vec(), |given| vec![given]) {
        let mut found = false;
        for (header_line, header) in first_rows(sample, delimiter) {
            if found && numbers(&header) > 0 {
                break;
            }
            if filled(&header) - numbers(&header) >= 2 && header.iter().any(|cell| names_member(cell)) {
                found = true;
                if best.as_ref().is_none_or(|best| filled(&best.header) <= filled(&header)) {
                    best = Some(Layout { delimiter, header, header_line });
                }
            }
        }
    }
    let first = (1..).zip(sample.split(|&byte| byte == b'\n')).find(|(_, line)| !line.trim_ascii().is_empty());
    match (best, first) {
        (Some(layout), _) => Ok(layout),
        (None, None) => bail!("the file is empty"),
        (None, Some((line, text))) => bail!(
            "line {line}: found no header with a member column and a score column in {}; name the column with \
             --member COLUMN, or give a file without a header --columns member,score",
            quoted(text),
        ),
    }
}

/// The layout of a file that has no header of its own.
pub fn with_header(sample: &[u8], delimiter: Option<u8>, header: Vec<String>) -> Layout {
    // A comma is tried last, as it also occurs in the numbers of the other dialects.
    let fits =
        |&delimiter: &u8| first_rows(sample, delimiter).first().is_some_and(|(_, row)| row.len() >= header.len());
    let delimiter = delimiter.or_else(|| b"\t;|".iter().copied().find(fits)).unwrap_or(b',');
    Layout { delimiter, header, header_line: 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_goes_wherever_the_reads_end() {
        let (text, expected) = ("ab,  \"c, d\"\n  e f,gh,\"ij,k, l\"\"\", m", "ab,\"c, d\"\ne f,gh,\"ij,k, l\"\"\",m");
        for size in 1..text.len() {
            let (mut reader, mut piece, mut read) = (unpadded(text.as_bytes(), b','), vec![0; size], Vec::new());
            while let length @ 1.. = reader.read(&mut piece).unwrap() {
                read.extend_from_slice(&piece[..length]);
            }
            assert_eq!(String::from_utf8(read).unwrap(), expected, "{size} bytes at a time");
        }
    }
}
