//! Printing rows as a table, CSV or JSON.

use crate::{Row, Schema};
use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

/// Prints rows to standard output.
pub fn print_rows(format: Format, schema: &Schema, rows: &[Row]) -> io::Result<()> {
    let names = schema.score_names();
    let header = ["rank", "member"].iter().chain(&names);
    let header: Vec<_> = header.map(|name| name.to_string()).collect();
    let cells = |member: fn(&[u8]) -> String| {
        let line = |row: &Row| [vec![row.rank.to_string(), member(&row.member)], row.score.clone()].concat();
        rows.iter().map(line).collect::<Vec<_>>()
    };
    let mut out = io::stdout().lock();
    let text = match format {
        Format::Table => table(&header, &cells(printable), &[1]),
        Format::Csv if out.is_terminal() => {
            let text = csv_text(&header, &cells(|member| spreadsheet_text(&printable(member))))?;
            text.lines().map(|line| printable(line.as_bytes()) + "\n").collect()
        }
        Format::Csv => csv_text(&header, &cells(|member| spreadsheet_text(&String::from_utf8_lossy(member))))?,
        Format::Json => {
            let objects: Vec<_> = rows.iter().map(|row| json_row(&names, row)).collect();
            format!("[{}]\n", objects.join(","))
        }
    };
    out.write_all(text.as_bytes())?;
    out.flush()
}

/// Aligns cells under a header: to the left in `text_columns`, and otherwise to the right.
pub fn table(header: &[String], lines: &[Vec<String>], text_columns: &[usize]) -> String {
    let lines = std::iter::once(header).chain(lines.iter().map(Vec::as_slice));
    let lines: Vec<Vec<_>> = lines.map(|cells| cells.iter().map(|cell| printable(cell.as_bytes())).collect()).collect();
    let widest = |column: usize| lines.iter().filter_map(|cells| Some(cells.get(column)?.width())).max();
    let widths: Vec<_> = (0..header.len()).filter_map(widest).collect();
    let mut text = String::new();
    for cells in &lines {
        let pad = |(column, (cell, width)): (usize, (&String, &usize))| {
            let padding = " ".repeat(width - cell.width());
            if text_columns.contains(&column) { format!("{cell}{padding}") } else { padding + cell }
        };
        let cells: Vec<_> = cells.iter().zip(&widths).enumerate().map(pad).collect();
        text += cells.join("  ").trim_end();
        text.push('\n');
    }
    text
}

/// Spells out whatever could move a terminal's cursor or reorder its text, and bytes that are not UTF-8.
pub fn printable(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_control(character) {
                text.extend(character.escape_default());
            } else {
                text.push(character);
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    text
}

fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula. Text that begins
/// with an apostrophe gets one too, so taking one off always gives the text back.
pub fn spreadsheet_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r', '\n', '\'']) {
        return format!("'{text}");
    }
    text.into()
}

fn csv_text(header: &[String], lines: &[Vec<String>]) -> io::Result<String> {
    let mut text = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut text);
    writer.write_record(header.iter().map(|name| spreadsheet_text(name)))?;
    lines.iter().try_for_each(|cells| writer.write_record(cells))?;
    writer.flush()?;
    drop(writer);
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// A row as the module's `JSON` option gives it.
fn json_row(names: &[&str], row: &Row) -> String {
    let string = |text: &str| json_string(text.as_bytes());
    let score = match &row.score[..] {
        [value] => json_value(value),
        values => {
            let pair = |(name, value): (&&str, &String)| format!("{}:{}", string(name), json_value(value));
            format!("{{{}}}", names.iter().zip(values).map(pair).collect::<Vec<_>>().join(","))
        }
    };
    let (rank, member) = (row.rank, json_string(&row.member));
    format!(r#"{{"rank":{rank},"member":{member},"score":{score}}}"#)
}

/// One value of a score: a string, or `null` for a ratio that is nil.
pub fn json_value(value: &str) -> String {
    if value.is_empty() { "null".to_owned() } else { json_string(value.as_bytes()) }
}

/// A JSON string that is safe in a web page and on a terminal.
pub fn json_string(bytes: &[u8]) -> String {
    let mut text = String::new();
    for character in serde_json::Value::from(String::from_utf8_lossy(bytes)).to_string().chars() {
        if character == '<' || is_control(character) {
            let _ = write!(text, "\\u{:04x}", u32::from(character));
        } else {
            text.push(character);
        }
    }
    text
}
