//! The rows of JSON Lines or of a JSON document, as cells.

mod locate;

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufReader, Read};

use anyhow::{Error, Result, anyhow, bail, ensure};
use serde_json::value::RawValue;
use struson::reader::{JsonReader, JsonStreamReader, ReaderError, ReaderSettings, SyntaxErrorKind, ValueType};
use struson::writer::{JsonStreamWriter, JsonWriter};

use super::spool::{Spool, Spooled};
use super::text::Text;
use super::{BAD_BYTES, MAX_ROW_BYTES};
use crate::cli::cell::{self, quoted};
use crate::files::columns::{Names, loose};
use locate::Shape;

const MAX_NAMES: usize = 1000;

/// Whether the text starts as JSON does, and not as a title in brackets.
pub fn is_json(sample: &[u8]) -> bool {
    // Below a comment or a code fence, too, so that the error is about that line.
    let mut lines = sample.trim_ascii().split(|&byte| byte == b'\n');
    let remark = lines.next().is_some_and(|line| matches!(line, [b'/' | b'`' | b'#', ..]));
    if remark && lines.next().is_some_and(|line| line.starts_with(b"{") || line.trim_ascii() == b"[") {
        return true;
    }
    let mut marks = sample.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b'[' | b']')))
}

/// The rows, and their names in the order of appearance, unless the rows are arrays.
pub fn read(text: &Text, path: Option<&str>, names: &Names) -> Result<(Spooled, Option<Vec<String>>)> {
    let budget = Cell::new(MAX_ROW_BYTES);
    let mut rows = Rows { spool: Spool::new()?, columns: HashMap::new(), cells: Vec::new(), arrays: None };
    let mut read = || {
        let place = locate::rows(&mut Parser::new(text, &budget)?, path, names)?;
        rows.read(Parser::new(text, &budget)?, &place.path, place.shape).map(|()| place.shape)
    };
    let shape = read().map_err(explain)?;
    let mut header = vec![String::new(); rows.columns.len()];
    rows.columns.into_iter().for_each(|(name, column)| header[column] = name);
    // The keys of a map are its members, unless its rows have a name for them.
    let is_named = header.iter().any(|name| names.names_member(name) && loose(name) != "id");
    if shape == Shape::Map && !is_named && !header.is_empty() {
        header[0] = "member".to_owned();
    }
    Ok((rows.spool.finish()?, (rows.arrays != Some(true)).then_some(header)))
}

fn explain(error: Error) -> Error {
    let (location, cause) = match error.downcast_ref() {
        Some(ReaderError::SyntaxError(error)) if error.kind == SyntaxErrorKind::IncompleteDocument => {
            (&error.location, "the JSON is never closed".to_owned())
        }
        Some(ReaderError::SyntaxError(error)) => (&error.location, format!("this is not valid JSON ({})", error.kind)),
        Some(ReaderError::UnexpectedValueType { expected, location, .. }) => {
            (location, format!("expected a JSON {}", expected.to_string().to_lowercase()))
        }
        Some(ReaderError::IoError { error, location }) if error.kind() == io::ErrorKind::InvalidData => {
            (location, BAD_BYTES.to_owned())
        }
        Some(ReaderError::IoError { error, location }) => (location, error.to_string()),
        _ => return error,
    };
    let (line, column) = location.line_pos.map_or((0, 0), |at| (at.line + 1, at.column + 1));
    anyhow!("line {line}, column {column}: {cause}")
}

/// Stops a row that would not fit in memory.
struct Budgeted<'a>(Box<dyn Read + 'a>, &'a Cell<u64>);

impl Read for Budgeted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1.set(self.1.get().checked_sub(read as u64).ok_or_else(|| io::Error::other("the row is over 4 MiB"))?);
        Ok(read)
    }
}

struct Parser<'a> {
    json: JsonStreamReader<Budgeted<'a>>,
    budget: &'a Cell<u64>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a Text, budget: &'a Cell<u64>) -> Result<Self> {
        let settings = ReaderSettings {
            allow_comments: true,
            allow_trailing_comma: true,
            allow_multiple_top_level: true,
            track_path: false,
            restrict_number_values: false,
            ..ReaderSettings::default()
        };
        budget.set(MAX_ROW_BYTES);
        let text = Budgeted(Box::new(BufReader::new(text.reader()?)), budget);
        Ok(Self { json: JsonStreamReader::new_custom(text, settings), budget })
    }

    /// Whether another row follows, which then has a budget of its own.
    fn has_row(&mut self) -> Result<bool> {
        self.budget.set(MAX_ROW_BYTES);
        Ok(self.json.has_next()?)
    }

    /// Skipping keeps nothing, so a value of any size may be skipped.
    fn skip(&mut self) -> Result<()> {
        self.budget.set(u64::MAX);
        self.json.skip_value()?;
        self.budget.set(MAX_ROW_BYTES);
        Ok(())
    }

    fn line(&mut self) -> Result<u64> {
        self.json.peek()?;
        Ok(self.json.current_position(false).line_pos.map_or(0, |at| at.line + 1))
    }

    /// Numbers keep their digits, and anything nested stays JSON text.
    fn cell(&mut self) -> Result<String> {
        Ok(match self.json.peek()? {
            ValueType::Null => self.json.next_null().map(|()| String::new())?,
            ValueType::Number => self.json.next_number_as_string()?,
            ValueType::String => cell::encode(self.json.next_str()?.as_bytes()),
            _ => nested_cell(&self.nested()?)?,
        })
    }

    fn nested(&mut self) -> Result<String> {
        let mut text = Vec::new();
        let mut writer = JsonStreamWriter::new(&mut text);
        match self.json.transfer_to(&mut writer) {
            Err(struson::reader::TransferError::ReaderError(error)) => Err(error)?,
            result => result?,
        }
        writer.finish_document()?;
        Ok(String::from_utf8(text)?)
    }
}

fn nested_cell(json: &str) -> Result<String> {
    let is_text = json.starts_with('"') || json.starts_with("{\"bytes\"");
    let bytes = if is_text { cell::from_json(&serde_json::from_str(json)?) } else { None };
    Ok(bytes.map_or_else(|| json.to_owned(), |bytes| cell::encode(&bytes)))
}

struct Rows {
    spool: Spool,
    columns: HashMap<String, usize>,
    /// The row that is being read.
    cells: Vec<Option<String>>,
    /// Whether the rows are arrays, once there is one.
    arrays: Option<bool>,
}

impl Rows {
    fn read(&mut self, mut parser: Parser, path: &[String], shape: Shape) -> Result<()> {
        for step in path {
            parser.json.begin_object()?;
            while parser.json.next_name()? != step {
                parser.skip()?;
            }
        }
        if shape == Shape::Map {
            parser.json.begin_object()?;
            while parser.has_row()? {
                let key = cell::encode(parser.json.next_name()?.as_bytes());
                self.set("key", key)?;
                self.row(&mut parser, true)?;
            }
            return Ok(());
        }
        // At the top, one list may follow another, as in pages that were saved to one file.
        loop {
            if shape == Shape::List {
                parser.json.begin_array()?;
                while parser.has_row()? {
                    self.row(&mut parser, false)?;
                }
                parser.json.end_array()?;
            } else {
                self.row(&mut parser, false)?;
            }
            if !path.is_empty() || !parser.has_row()? {
                return Ok(());
            }
        }
    }

    fn row(&mut self, parser: &mut Parser, keyed: bool) -> Result<()> {
        let (line, kind) = (parser.line()?, parser.json.peek()?);
        let at_line = |error: Error| if error.is::<ReaderError>() { error } else { anyhow!("line {line}: {error}") };
        if keyed && kind != ValueType::Object {
            self.set("score", parser.cell()?)?;
        } else if *self.arrays.get_or_insert(kind == ValueType::Array) {
            parser.json.begin_array()?;
            while parser.json.has_next()? {
                self.cells.push(Some(parser.cell()?));
            }
            parser.json.end_array()?;
        } else {
            self.object(parser, "").map_err(at_line)?;
        }
        let cells: Vec<_> = self.cells.drain(..).map(Option::unwrap_or_default).collect();
        self.spool.push(line, &cells)
    }

    /// Spreads `score` and `groups`, as the module's JSON rows nest them, into cells of their own.
    fn object(&mut self, parser: &mut Parser, prefix: &str) -> Result<()> {
        parser.json.begin_object()?;
        while parser.json.has_next()? {
            let name = parser.json.next_name_owned()?;
            match (prefix, name.as_str(), parser.json.peek()?) {
                ("", "score", ValueType::Object) => self.object(parser, "field:")?,
                ("", "groups", ValueType::Object) => self.object(parser, "group:")?,
                ("", "groups", ValueType::Array) => {
                    let json = parser.nested()?;
                    for group in serde_json::from_str::<Vec<Vec<&RawValue>>>(&json).unwrap_or_default() {
                        if let [name, value, ..] = group[..] {
                            let value = if value.get() == "null" { String::new() } else { nested_cell(value.get())? };
                            self.set(&format!("group:{}", serde_json::from_str::<String>(name.get())?), value)?;
                        }
                    }
                }
                ("", ..) | ("field:", "total", _) => self.set(&name, parser.cell()?)?,
                _ => self.set(&format!("{prefix}{name}"), parser.cell()?)?,
            }
        }
        Ok(parser.json.end_object()?)
    }

    fn set(&mut self, name: &str, cell: String) -> Result<()> {
        let known = self.columns.len();
        let column = match self.columns.get(name) {
            Some(&column) => column,
            None if known == MAX_NAMES => bail!("the objects have over {MAX_NAMES} different names"),
            None => *self.columns.entry(name.to_owned()).or_insert(known),
        };
        self.cells.resize(self.cells.len().max(column + 1), None);
        ensure!(self.cells[column].replace(cell).is_none(), "{} is given twice", quoted(name));
        Ok(())
    }
}
