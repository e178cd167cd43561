//! What jobs print: rows as they stream, and summaries.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anyhow::Result;
use serde_json::Value;

use super::cell;
use crate::cli::output::{self, Format, json_string, json_value, printable};

/// A table is aligned this many rows at a time.
const PAGE: usize = 1000;

/// A line on standard error.
pub fn note(message: impl AsRef<str>) {
    crate::cli::report(message.as_ref());
}

/// What a job did, as a sentence or as named facts. A closed output does not stop the job.
pub fn summary(format: Format, sentence: &str, facts: &[(&str, Value)]) {
    let lines = match format {
        Format::Table => vec![printable(sentence.as_bytes())],
        Format::Json => vec![object(facts.iter().map(|(name, value)| (*name, json(value))))],
        Format::Csv => {
            let cell = |value: &Value| match value {
                Value::String(text) => {
                    format!("\"{}\"", printable(cell::encode(text.as_bytes()).as_bytes()).replace('"', "\"\""))
                }
                Value::Null => String::new(),
                other => other.to_string(),
            };
            let plain = facts.iter().filter(|(_, value)| !value.is_array());
            let (names, cells): (Vec<_>, Vec<_>) = plain.map(|(name, value)| (*name, cell(value))).unzip();
            vec![names.join(","), cells.join(",")]
        }
    };
    say(&(lines.join("\n") + "\n"));
}

pub fn say(text: &str) {
    io::stdout().write_all(text.as_bytes()).ok();
}

/// JSON text whose strings are safe on a terminal.
pub fn json(value: &Value) -> String {
    match value {
        Value::String(text) => json_string(text.as_bytes()),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(","))
        }
        Value::Object(map) => object(map.iter().map(|(name, value)| (name.as_str(), json(value)))),
        other => other.to_string(),
    }
}

/// An object of JSON texts, in the order given.
pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entry = |(name, json): (&str, String)| format!("{}:{json}", json_string(name.as_bytes()));
    format!("{{{}}}", entries.into_iter().map(entry).collect::<Vec<_>>().join(","))
}

/// A score as the module's JSON has it: a string, or an object of strings.
pub fn json_score(names: &[String], score: &[String]) -> String {
    match score {
        [value] => json_value(value),
        _ => object(names.iter().zip(score).map(|(name, value)| (name.as_str(), json_value(value)))),
    }
}

pub enum Cell<'a> {
    Text(Option<&'a [u8]>),
    /// A number or a time, which no spreadsheet runs.
    Plain(String),
}

enum Sink {
    Table(Vec<Vec<String>>),
    Csv(Box<csv::Writer<StdoutLock<'static>>>),
    Json,
}

/// Rows on standard output, in constant memory. JSON is an array with one row a line.
pub struct Rows {
    sink: Sink,
    out: BufWriter<StdoutLock<'static>>,
    header: Vec<String>,
    text_columns: Vec<usize>,
    terminal: bool,
    count: usize,
}

impl Rows {
    pub fn new(format: Format, header: Vec<String>) -> Result<Self> {
        let sink = match format {
            Format::Table => Sink::Table(Vec::new()),
            Format::Csv => Sink::Csv(Box::new(csv::Writer::from_writer(io::stdout().lock()))),
            Format::Json => Sink::Json,
        };
        let (out, terminal) = (BufWriter::new(io::stdout().lock()), io::stdout().is_terminal());
        let mut rows = Self { sink, out, header: header.clone(), text_columns: Vec::new(), terminal, count: 0 };
        if format == Format::Csv {
            rows.push(|| header.iter().map(|name| Cell::Text(Some(name.as_bytes()))).collect(), String::new)?;
        }
        Ok(rows)
    }

    pub fn push<'a>(&mut self, cells: impl FnOnce() -> Vec<Cell<'a>>, json: impl FnOnce() -> String) -> Result<()> {
        self.count += 1;
        match &mut self.sink {
            Sink::Json => write!(self.out, "{}\n{}", if self.count == 1 { "[" } else { "," }, json())?,
            Sink::Csv(writer) => {
                let text = |cell| match cell {
                    Cell::Text(Some(bytes)) if self.terminal => printable(cell::encode(bytes).as_bytes()),
                    Cell::Text(bytes) => bytes.map(cell::encode).unwrap_or_default(),
                    Cell::Plain(text) => text,
                };
                writer.write_record(cells().into_iter().map(text)).map_err(io_error)?;
            }
            Sink::Table(lines) => {
                let cells = cells();
                self.text_columns = (0..cells.len()).filter(|&column| matches!(cells[column], Cell::Text(_))).collect();
                let text = |cell| match cell {
                    Cell::Text(bytes) => printable(bytes.unwrap_or_default()),
                    Cell::Plain(text) => text,
                };
                lines.push(cells.into_iter().map(text).collect());
                if lines.len() == PAGE {
                    self.out.write_all(
                        output::table(&self.header, &std::mem::take(lines), &self.text_columns).as_bytes(),
                    )?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        match &mut self.sink {
            Sink::Json => self.out.write_all(if self.count == 0 { b"[]\n" } else { b"\n]\n" })?,
            Sink::Csv(writer) => writer.flush()?,
            Sink::Table(lines) if lines.is_empty() && self.count > 0 => {}
            Sink::Table(lines) => {
                self.out.write_all(output::table(&self.header, lines, &self.text_columns).as_bytes())?
            }
        }
        Ok(self.out.flush()?)
    }
}

/// Keeps the kind of error, which tells a reader that has left from a failure.
fn io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error.to_string()),
        _ => error.into(),
    }
}
