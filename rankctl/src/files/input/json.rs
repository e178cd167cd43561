//! JSON Lines, or one JSON array, as rows of named cells.

use std::fmt;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Result, anyhow, bail, ensure};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::MAX_ROW_BYTES;
use crate::cli::cell;

/// Whether the text starts as JSON rows do, and not as a title in brackets.
pub fn is_json(sample: &[u8]) -> bool {
    // Below a comment or a code fence, too, so that the error is about that line.
    let mut lines = sample.trim_ascii().split(|&byte| byte == b'\n');
    let remark = lines.next().is_some_and(|line| matches!(line, [b'/' | b'`' | b'#', ..]));
    if remark && lines.next().is_some_and(|line| line.starts_with(b"{\"")) {
        return true;
    }
    let mut marks = sample.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((marks.next(), marks.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']')))
}

/// Calls `visit` with the line and the cells of each object.
pub fn for_each(text: impl Read, mut visit: impl FnMut(u64, Vec<(String, String)>) -> Result<()>) -> Result<()> {
    let mut text = BufReader::new(text);
    let mut splitter = Splitter { line: 1, ..Splitter::default() };
    loop {
        let chunk = text.fill_buf()?;
        let size = chunk.len();
        if size == 0 {
            ensure!(splitter.depth == 0, "line {}: the object is never closed", splitter.start.0);
            ensure!(!splitter.in_array, "line {}: the array is never closed", splitter.line);
            return Ok(());
        }
        for &byte in chunk {
            if splitter.push(byte)? {
                visit(splitter.start.0, splitter.cells()?)?;
            }
        }
        text.consume(size);
    }
}

/// Cuts out one object at a time: `serde_json` cannot stream an array and tell each row's line.
#[derive(Default)]
struct Splitter {
    object: Vec<u8>,
    line: u64,
    column: usize,
    start: (u64, usize),
    depth: usize,
    in_array: bool,
    in_string: bool,
    escaped: bool,
}

impl Splitter {
    /// Whether this byte ends an object.
    fn push(&mut self, byte: u8) -> Result<bool> {
        (self.line, self.column) = if byte == b'\n' { (self.line + 1, 0) } else { (self.line, self.column + 1) };
        if self.depth == 0 {
            match (byte, self.in_array) {
                (b'{', _) => {
                    self.object.clear();
                    self.start = (self.line, self.column);
                }
                (b'[', false) | (b']', true) => self.in_array = !self.in_array,
                (b',' | b' ' | b'\t' | b'\n', _) => {}
                _ => bail!("line {}, column {}: expected a JSON object", self.line, self.column),
            }
            if byte != b'{' {
                return Ok(false);
            }
        }
        self.object.push(byte);
        ensure!(
            self.object.len() < MAX_ROW_BYTES,
            "line {}: the object is never closed, or is over 4 MiB",
            self.start.0
        );
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = self.in_string,
            b'"' => self.in_string = !self.in_string,
            b'{' if !self.in_string => self.depth += 1,
            b'}' if !self.in_string => self.depth -= 1,
            _ => {}
        }
        Ok(self.depth == 0)
    }

    fn cells(&self) -> Result<Vec<(String, String)>> {
        flatten(&self.object).map_err(|error| {
            let (line, column) = self.start;
            let column = error.column() + if error.line() == 1 { column - 1 } else { 0 };
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            let hint = if str::from_utf8(&self.object).is_ok() { "" } else { "; name the file's --encoding" };
            anyhow!("line {}, column {column}: {cause}{hint}", line + error.line().saturating_sub(1) as u64)
        })
    }
}

/// Spreads `score` and `groups`, as the module's JSON rows nest them, into cells of their own.
fn flatten(object: &[u8]) -> serde_json::Result<Vec<(String, String)>> {
    let mut cells = Vec::new();
    for (name, raw) in entries(object)? {
        let json = raw.get();
        match (name.as_str(), json.as_bytes().first()) {
            ("score" | "groups", Some(b'{')) => {
                let role = if name == "score" { "field" } else { "group" };
                for (name, raw) in entries(json.as_bytes())? {
                    let name = if role == "field" && name == "total" { name } else { format!("{role}:{name}") };
                    cells.push((name, cell_of(raw.get())?));
                }
            }
            ("groups", Some(b'[')) => {
                for group in serde_json::from_str::<Vec<Vec<&RawValue>>>(json)? {
                    if let [name, value, ..] = group[..] {
                        let name: String = serde_json::from_str(name.get())?;
                        cells.push((format!("group:{name}"), cell_of(value.get())?));
                    }
                }
            }
            _ => cells.push((name, cell_of(json)?)),
        }
    }
    Ok(cells)
}

/// Numbers keep their digits, and anything nested stays JSON text.
fn cell_of(json: &str) -> serde_json::Result<String> {
    Ok(match json.as_bytes().first() {
        Some(b'n') => String::new(),
        Some(b'"' | b'{') => match cell::from_json(&serde_json::from_str::<Value>(json)?) {
            Some(bytes) => cell::encode(&bytes),
            None => json.to_owned(),
        },
        _ => json.to_owned(),
    })
}

/// An object's entries in the order written, which becomes the order of a new board's fields.
fn entries(object: &[u8]) -> serde_json::Result<Vec<(String, &RawValue)>> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    serde_json::Deserializer::from_slice(object).deserialize_map(Entries)
}
