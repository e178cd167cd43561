//! Files as people save them, as a header and rows of text.

pub mod date;
mod delimited;
mod json;
pub mod number;
mod text;

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Error, Result, anyhow, bail, ensure};
use csv::ByteRecord;
use encoding_rs::Encoding;

use super::entry::Source;
use crate::cli::cell::{self, quoted};
use delimited::Layout;
use text::Text;

/// Far above any row that a board can hold; it bounds the memory that a broken file takes.
const MAX_ROW_BYTES: usize = 4 << 20;
const MAX_JSON_NAMES: usize = 1000;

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

pub struct Table {
    text: Text,
    pub header: Vec<String>,
    /// The line of the header; 0 where no line is one.
    pub header_line: u64,
    /// `None` for JSON.
    pub delimiter: Option<u8>,
}

impl Table {
    /// `names_member` recognises the header among the titles above it.
    pub fn open(path: &Path, dialect: &Dialect, names_member: impl Fn(&str) -> bool) -> Result<Self> {
        let text = Text::open(path, dialect.encoding)?;
        if json::is_json(&text.sample) {
            let header = json_names(&text)?;
            return Ok(Self { text, header, header_line: 0, delimiter: None });
        }
        let Layout { delimiter, header, header_line } = if dialect.columns.is_empty() {
            delimited::find_header(&text.sample, dialect.delimiter, names_member)?
        } else {
            delimited::with_header(&text.sample, dialect.delimiter, dialect.columns.clone())
        };
        if let Some(column) = header.iter().position(|name| name.contains('\u{fffd}')) {
            bail!("line {header_line}, column {}: {BAD_BYTES}", column + 1);
        }
        let header = header.iter().map(|name| String::from_utf8_lossy(&cell::decode(name)).into_owned()).collect();
        Ok(Self { text, header, header_line, delimiter: Some(delimiter) })
    }

    /// Calls `visit` with each row that holds anything, from the start of the file.
    pub fn for_each(&self, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut record = ByteRecord::new();
        let mut offer = |line, record: &ByteRecord| {
            let row = Row::new(self, line, record);
            if row.is_data()? { visit(&row) } else { Ok(()) }
        };
        let Some(delimiter) = self.delimiter else {
            return json::for_each(self.text.reader()?, |line, cells| {
                record.clear();
                for name in &self.header {
                    let cell = cells.iter().find(|(key, _)| key == name);
                    record.push_field(cell.map_or(b"", |(_, cell)| cell.as_bytes()));
                }
                offer(line, &record)
            });
        };
        let mut rows = delimited::Rows::new(self.text.reader()?, delimiter);
        while let Some(line) = rows.read(&mut record)? {
            if line > self.header_line {
                offer(line, &record)?;
            }
        }
        Ok(())
    }
}

/// Every name that any object has, in the order of appearance.
fn json_names(text: &Text) -> Result<Vec<String>> {
    let mut names = Vec::new();
    json::for_each(text.reader()?, |line, cells| {
        for (index, (name, _)) in cells.iter().enumerate() {
            ensure!(
                cells[..index].iter().all(|(other, _)| other != name),
                "line {line}: {} is given twice",
                quoted(name)
            );
            if !names.contains(name) {
                names.push(name.clone());
            }
            ensure!(
                names.len() <= MAX_JSON_NAMES,
                "line {line}: the objects have over {MAX_JSON_NAMES} different names"
            );
        }
        Ok(())
    })?;
    Ok(names)
}

const BAD_BYTES: &str =
    "the text is not in the expected encoding; name the file's, such as --encoding gbk or --encoding windows-1252";

pub struct Row<'a> {
    table: &'a Table,
    record: &'a ByteRecord,
    /// All cells run together, unless that is not sound text.
    joined: Option<&'a str>,
    pub line: u64,
}

impl<'a> Row<'a> {
    fn new(table: &'a Table, line: u64, record: &'a ByteRecord) -> Self {
        Self { table, record, joined: table.text.sound(record.as_slice()), line }
    }

    /// A cell as written, without its padding; empty where the row is short.
    pub fn text(&self, column: usize) -> Result<&str> {
        let range = self.record.range(column).unwrap_or_default();
        let text = self.joined.and_then(|joined| joined.get(range.clone()));
        let text = text.or_else(|| self.table.text.sound(&self.record.as_slice()[range]));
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
                let problem = "has no header; a value that holds the delimiter needs quotes";
                return Err(self.error(column, format_args!("{} {problem}", quoted(text))));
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
