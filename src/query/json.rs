//! The pieces of JSON replies and alerts.

use crate::board::Alert;
use crate::score::{Reading, Text};

/// Where text goes: into a buffer, or into a count of its bytes.
pub trait Sink {
    fn put(&mut self, bytes: &[u8]);
}

impl Sink for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl Sink for usize {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        *self += bytes.len();
    }
}

/// The most that one byte of a string becomes.
pub const ESCAPE_BYTES: usize = 6;

#[inline(always)]
fn needs_escape(byte: &u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'\\' | b'<')
}

/// A string that is safe inside an HTML script: `<` is escaped, and what is not UTF-8 replaced.
#[inline]
pub fn string(out: &mut impl Sink, bytes: &[u8]) {
    if bytes.iter().all(|byte| byte.is_ascii() && !needs_escape(byte)) {
        plain_string(out, bytes)
    } else {
        escaped_string(out, bytes)
    }
}

#[inline(never)]
fn escaped_string(out: &mut impl Sink, bytes: &[u8]) {
    let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
    out.put(b"\"");
    for chunk in bytes.utf8_chunks() {
        let mut rest = chunk.valid().as_bytes();
        while let Some(at) = rest.iter().position(needs_escape) {
            out.put(&rest[..at]);
            match rest[at] {
                byte @ (b'"' | b'\\') => out.put(&[b'\\', byte]),
                byte @ (8..=10 | 12 | 13) => out.put(&[b'\\', b"btn fr"[usize::from(byte - 8)]]),
                byte => out.put(&[b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 15)]),
            }
            rest = &rest[at + 1..];
        }
        out.put(rest);
        if !chunk.invalid().is_empty() {
            out.put("\u{fffd}".as_bytes());
        }
    }
    out.put(b"\"");
}

/// For text that needs no escapes.
#[inline(always)]
fn plain_string(out: &mut impl Sink, text: &[u8]) {
    out.put(b"\"");
    out.put(text);
    out.put(b"\"");
}

#[inline(always)]
pub fn number(out: &mut impl Sink, value: Option<impl itoa::Integer>) {
    match value {
        Some(value) => out.put(itoa::Buffer::new().format(value).as_bytes()),
        None => out.put(b"null"),
    }
}

#[inline(always)]
fn value(out: &mut impl Sink, text: Option<&[u8]>) {
    match text {
        Some(text) => plain_string(out, text),
        None => out.put(b"null"),
    }
}

/// A string, or an object of strings by field name.
#[inline]
pub fn score(out: &mut impl Sink, schema: Reading, key: Option<&[u64]>) {
    let Some(key) = key else { return out.put(b"null") };
    let mut text = Text::default();
    if schema.score_words() == 1 {
        return value(out, schema.print(0, key[0], &mut text));
    }
    for (index, name) in schema.term_names().enumerate() {
        out.put(if index == 0 { b"{" } else { b"," });
        string(out, name);
        out.put(b":");
        value(out, schema.print(index, key[index], &mut text));
    }
    out.put(b"}");
}

pub fn alert(schema: Reading, alert: &Alert) -> Vec<u8> {
    let mut out = format!(r#"{{"event":"{}","member":"#, alert.event).into_bytes();
    string(&mut out, &alert.member);
    out.extend_from_slice(br#","rank":"#);
    number(&mut out, alert.rank);
    out.extend_from_slice(br#","previous":"#);
    number(&mut out, alert.previous);
    out.extend_from_slice(br#","score":"#);
    score(&mut out, schema, alert.key.as_deref());
    out.push(b'}');
    out
}

#[test]
fn strings_are_escaped_as_serde_does_but_for_the_angle_bracket() {
    let pairs = (0..=u16::MAX).map(|pair| pair.to_le_bytes().to_vec());
    for bytes in pairs.chain([b"a\xf0\x9f\x98<\xf0\x9f\x98\x80\"b\xe2\x82".to_vec()]) {
        let expected = serde_json::to_string(&String::from_utf8_lossy(&bytes)).unwrap().replace('<', "\\u003c");
        let mut out = Vec::new();
        string(&mut out, &bytes);
        assert_eq!(out, expected.as_bytes());
        assert!(out.len() <= 2 + ESCAPE_BYTES * bytes.len());
    }
}
