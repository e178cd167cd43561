//! Any bytes as a cell of a file that a spreadsheet may open, and back.
//!
//! Text that would be a formula gets a leading apostrophe. Text that a file would not keep (empty,
//! spaces at an end, control characters, not UTF-8) is written `'%` and then percent-encoded.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode, percent_encode};
use serde_json::{Value, json};

use crate::cli::output::spreadsheet_text;

const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'"');
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

pub fn encode(bytes: &[u8]) -> String {
    let fragile = |c: char| c.is_control() && c != '\n' && c != '\t' || c == '\u{fffd}';
    match str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && trim(text) == text && !text.contains(fragile) => spreadsheet_text(text),
        _ => format!("'%{}", percent_encode(bytes, ESCAPED)),
    }
}

pub fn decode(text: &str) -> Cow<'_, [u8]> {
    match text.strip_prefix("'%") {
        Some(escaped) => percent_decode(escaped.as_bytes()).into(),
        None => text.as_bytes()[usize::from(is_guarded(text))..].into(),
    }
}

fn is_guarded(text: &str) -> bool {
    let rest = text.strip_prefix('\'');
    rest.is_some_and(|rest| rest.starts_with(FORMULA) || rest.starts_with(['\'', '%']))
}

/// Drops the padding round a cell, visible or not.
#[inline]
pub fn trim(text: &str) -> &str {
    if [text.as_bytes().first(), text.as_bytes().last()].iter().all(|end| end.is_some_and(u8::is_ascii_graphic)) {
        return text;
    }
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{200b}')
}

/// A JSON string or, for bytes that are not UTF-8, `{"bytes": [..]}`.
pub fn to_json(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| json!({ "bytes": bytes }), Value::from)
}

pub fn from_json(value: &Value) -> Option<Vec<u8>> {
    match value {
        Value::String(text) => Some(text.clone().into_bytes()),
        _ => serde_json::from_value(value.get("bytes")?.clone()).ok(),
    }
}

/// Bytes in quotes, safe and short enough for a message.
pub fn quoted(bytes: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(bytes.as_ref());
    let short: String = text.chars().take(60).collect();
    format!("{short:?}{}", if short.len() < text.len() { "..." } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_string_of_awkward_bytes_comes_back_and_is_no_formula() {
        let awkward = b"'%=-a \t\xff2";
        let mut strings = vec![Vec::new()];
        for index in 0..820 {
            let stem = strings[index].clone();
            strings.extend(awkward.map(|byte| [&stem[..], &[byte]].concat()));
        }
        for bytes in strings {
            let cell = encode(&bytes);
            assert!(!cell.starts_with(FORMULA), "{cell}");
            assert_eq!(decode(trim(&cell)), bytes, "{cell}");
            assert_eq!(from_json(&to_json(&bytes)), Some(bytes.clone()));
        }
        assert_eq!(encode("'tis 李".as_bytes()), "''tis 李");
        assert_eq!(decode("'tis"), &b"'tis"[..]);
    }
}
