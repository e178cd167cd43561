//! Files as people save them, as a header and rows of text.

pub mod date;
mod delimited;
mod header;
mod json;
pub mod number;
mod spool;
mod text;
mod workbook;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail, ensure};
use csv::ByteRecord;
use encoding_rs::Encoding;

use super::columns::Names;
use super::entry::Source;
use crate::cli::cell::{self, quoted};
use header::{Line, first_lines};
use spool::Spooled;
use text::Text;

/// Far above any row that a board can hold; it bounds the memory that a broken file takes.
const MAX_ROW_BYTES: u64 = 4 << 20;
const DELIMITERS: [u8; 4] = *b",;\t|";
const BAD_BYTES: &str =
    "the text is not in the expected encoding; name the file's, such as --encoding gbk, windows-1252 or utf-16le";

/// Reads the next record, and gives the line on which it starts.
type Records<'a> = Box<dyn FnMut(&mut ByteRecord) -> Result<Option<u64>> + 'a>;

/// What a file cannot say about itself.
#[derive(clap::Args)]
#[command(next_help_heading = "Reading the file")]
pub struct Dialect {
    /// The file's encoding, such as gbk or windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// The character between cells, or "tab" [default: found from the header]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The header for a file that has none, such as member,score
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    columns: Vec<String>,
    /// A workbook's sheet, by name or by number from 1 [default: the only one with a table]
    #[arg(long)]
    sheet: Option<String>,
    /// Where a JSON document has its rows, such as data.standings [default: the only such place]
    #[arg(long, value_name = "PATH")]
    rows: Option<String>,
}

impl Dialect {
    /// The header that `--columns` gives, or else the one in these readings of a file.
    fn header(&self, readings: &[Vec<Line>], names: &Names) -> Result<(usize, Line)> {
        if self.columns.is_empty() {
            return header::find(readings, names);
        }
        // The first reading is tried last: its comma also occurs in the numbers of the other dialects.
        let fits =
            |&reading: &usize| readings[reading].first().is_some_and(|row| row.cells.len() >= self.columns.len());
        Ok(((1..readings.len()).find(fits).unwrap_or(0), Line { cells: self.columns.clone(), ..Line::default() }))
    }

    fn spooled_header(&self, rows: &Spooled, names: &Names) -> Result<Line> {
        Ok(self.header(&[first_lines(rows.records()?)], names)?.1)
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("unknown encoding; try gbk, shift_jis, windows-1252 or utf-16le")
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character, or \"tab\""),
    }
}

enum Body {
    Delimited(Text, u8),
    Sheet(Spooled),
    Json(Spooled),
}

pub struct Table {
    body: Body,
    pub header: Vec<String>,
    /// The line of the header; 0 where no line is one.
    pub header_line: u64,
    /// The records before the first row.
    preamble: usize,
    /// Whether a decoder stands between the file and us, which marks bad bytes with U+FFFD.
    transcoded: bool,
}

impl Table {
    /// `names` help to recognise the header among the titles above it.
    pub fn open(path: &Path, dialect: &Dialect, names: &Names) -> Result<Self> {
        let (body, header) = if workbook::is_workbook(path) {
            let has_table = |rows: &Spooled| dialect.spooled_header(rows, names).is_ok();
            let rows = workbook::read(path, dialect.sheet.as_deref(), has_table)?;
            let header = dialect.spooled_header(&rows, names)?;
            (Body::Sheet(rows), header)
        } else {
            Self::open_text(Text::open(path, dialect.encoding)?, dialect, names)?
        };
        ensure!(dialect.sheet.is_none() || matches!(body, Body::Sheet(_)), "--sheet is for .xlsx, .xls and .ods files");
        ensure!(dialect.rows.is_none() || matches!(body, Body::Json(_)), "--rows is for JSON");
        let Line { cells, number: header_line, records: preamble } = header;
        if let Some(column) = cells.iter().position(|name| name.contains('\u{fffd}')) {
            bail!("line {header_line}, column {}: {BAD_BYTES}", column + 1);
        }
        let header = cells.iter().map(|name| String::from_utf8_lossy(&cell::decode(name)).into_owned()).collect();
        let transcoded = dialect.encoding.is_some_and(|encoding| encoding != encoding_rs::UTF_8);
        Ok(Self { body, header, header_line, preamble, transcoded })
    }

    fn open_text(text: Text, dialect: &Dialect, names: &Names) -> Result<(Body, Line)> {
        let sample = text.sample()?;
        if json::is_json(&sample) {
            let (rows, keys) = json::read(&text, dialect.rows.as_deref(), names)?;
            let header = match keys {
                Some(cells) => Line { cells, ..Line::default() },
                None => dialect.spooled_header(&rows, names)?,
            };
            return Ok((Body::Json(rows), header));
        }
        let delimiters = dialect.delimiter.map_or(DELIMITERS.to_vec(), |given| vec![given]);
        let read = |&delimiter: &u8| first_lines(delimited::records(&sample[..], delimiter));
        let (reading, header) = dialect.header(&delimiters.iter().map(read).collect::<Vec<_>>(), names)?;
        Ok((Body::Delimited(text, delimiters[reading]), header))
    }

    pub fn delimiter(&self) -> Option<u8> {
        match self.body {
            Body::Delimited(_, delimiter) => Some(delimiter),
            _ => None,
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(self.body, Body::Json(_))
    }

    /// Calls `visit` with each row that holds anything, from the start of the file.
    pub fn for_each(&self, visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        self.for_first(u64::MAX, visit)
    }

    pub fn for_first(&self, mut rows: u64, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut read = match &self.body {
            Body::Delimited(text, delimiter) => delimited::records(text.reader()?, *delimiter),
            Body::Sheet(rows) | Body::Json(rows) => rows.records()?,
        };
        let mut record = ByteRecord::new();
        for _ in 0..self.preamble {
            read(&mut record)?;
        }
        while rows > 0
            && let Some(line) = read(&mut record)?
        {
            let row = Row::new(self, line, &record);
            if row.is_data()? {
                rows -= 1;
                visit(&row)?;
            }
        }
        Ok(())
    }

    /// Bytes of a record as text, unless the file had bad ones there.
    fn sound<'b>(&self, bytes: &'b [u8]) -> Option<&'b str> {
        str::from_utf8(bytes).ok().filter(|text| !(self.transcoded && text.contains('\u{fffd}')))
    }
}

pub struct Row<'a> {
    table: &'a Table,
    record: &'a ByteRecord,
    /// All cells run together, unless that is not sound text.
    joined: Option<&'a str>,
    pub line: u64,
}

impl<'a> Row<'a> {
    fn new(table: &'a Table, line: u64, record: &'a ByteRecord) -> Self {
        Self { table, record, joined: table.sound(record.as_slice()), line }
    }

    /// A cell as written, without its padding; empty where the row is short.
    pub fn text(&self, column: usize) -> Result<&str> {
        let range = self.record.range(column).unwrap_or_default();
        let text = self.joined.and_then(|joined| joined.get(range.clone()));
        let text = text.or_else(|| self.table.sound(&self.record.as_slice()[range]));
        text.map(cell::trim).ok_or_else(|| self.error(column, BAD_BYTES))
    }

    /// False for an empty row and for the header again, as in files that were joined.
    fn is_data(&self) -> Result<bool> {
        let header = &self.table.header;
        let (mut blank, mut repeats) = (true, self.table.header_line > 0);
        for column in 0..self.record.len().max(header.len()) {
            let (text, name) = (self.text(column)?, header.get(column));
            blank &= text.is_empty();
            repeats &= name.map_or("", String::as_str) == text;
            // A cell past the last name is often half of a number that an unquoted comma split.
            if !text.is_empty() && header.iter().skip(column).all(String::is_empty) {
                let hint = self.table.delimiter().map_or("", |_| "; a value that holds the delimiter needs quotes");
                return Err(self.error(column, format_args!("{} has no header{hint}", quoted(text))));
            }
        }
        Ok(!blank && !repeats)
    }
}

impl Source for Row<'_> {
    fn bytes(&self, column: usize) -> Result<Option<Cow<'_, [u8]>>> {
        let text = self.text(column)?;
        Ok((!text.is_empty()).then(|| cell::decode(text)))
    }

    /// An apostrophe only kept a spreadsheet off it.
    fn value(&self, column: usize) -> Result<Cow<'_, str>> {
        let text = self.text(column)?;
        Ok(if text.starts_with("'%") {
            cell::trim(&String::from_utf8_lossy(&cell::decode(text))).to_owned().into()
        } else if text == "E" && self.table.header[column].to_lowercase().ends_with("par") {
            // Golfers' "even".
            "0".into()
        } else {
            text.strip_prefix('\'').unwrap_or(text).into()
        })
    }

    fn error(&self, column: usize, problem: impl std::fmt::Display) -> Error {
        let name = self.table.header.get(column).filter(|name| !name.is_empty());
        let name = name.map(|name| format!(" ({})", name.escape_debug())).unwrap_or_default();
        anyhow!("line {}, column {}{name}: {problem}", self.line, column + 1)
    }
}
