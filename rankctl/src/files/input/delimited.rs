//! CSV and its relatives, as rows with their lines.

use std::io::{self, Read};

use anyhow::bail;
use csv::ByteRecord;

use super::{MAX_ROW_BYTES, Records};

/// A row put after the text. It goes missing when a quote is left open, which `csv` lets pass.
const END: &[u8] = b"\n\0end\n";

pub fn records<'a>(text: impl Read + 'a, delimiter: u8) -> Records<'a> {
    let text = Tidy { text, delimiter, state: State::Start, after_return: false }.chain(END).take(0);
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text);
    Box::new(move |row: &mut ByteRecord| {
        reader.get_mut().set_limit(MAX_ROW_BYTES);
        if !reader.read_byte_record(row)? || row.as_slice() == END.trim_ascii() {
            return Ok(None);
        }
        let inner_lines = row.as_slice().iter().filter(|&&byte| byte == b'\n').count();
        let line = reader.position().line() - inner_lines as u64;
        if row.as_slice().ends_with(END) || reader.get_ref().limit() == 0 {
            bail!("line {line}, column {}: a quote is never closed, or the row is over 4 MiB", row.len());
        }
        Ok(Some(line - 1))
    })
}

/// Makes up for two things that `csv` lacks. It sees no opening quote behind spaces, so those go, and it counts only
/// line feeds as lines, so every line ends with one.
struct Tidy<R> {
    text: R,
    delimiter: u8,
    state: State,
    after_return: bool,
}

#[derive(Clone, Copy)]
enum State {
    Start,
    Bare,
    Quoted,
    Closed,
}

impl<R> Tidy<R> {
    fn keep(&mut self, byte: u8) -> Option<u8> {
        if std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n' {
            return None;
        }
        let byte = if byte == b'\r' { b'\n' } else { byte };
        self.state = match (self.state, byte) {
            (State::Quoted, b'"') => State::Closed,
            (State::Quoted, _) | (State::Start | State::Closed, b'"') => State::Quoted,
            _ if byte == self.delimiter || byte == b'\n' => State::Start,
            (State::Start, b' ') => return None,
            _ => State::Bare,
        };
        Some(byte)
    }
}

impl<R: Read> Read for Tidy<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer)?;
            // Without these bytes nothing changes, and the last byte alone gives the state.
            let is_plain = !self.after_return && !b" \"\r".iter().any(|byte| buffer[..read].contains(byte));
            let unread = if is_plain { read.saturating_sub(1) } else { 0 };
            let mut kept = unread;
            for index in unread..read {
                if let Some(byte) = self.keep(buffer[index]) {
                    buffer[kept] = byte;
                    kept += 1;
                }
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_and_returns_go_wherever_the_reads_end() {
        let (text, expected) =
            ("ab,  \"c, d\"\r\n  e f,gh,\"ij,k, l\"\"\", m\r", "ab,\"c, d\"\ne f,gh,\"ij,k, l\"\"\",m\n");
        for size in 1..text.len() {
            let mut reader = Tidy { text: text.as_bytes(), delimiter: b',', state: State::Start, after_return: false };
            let (mut piece, mut read) = (vec![0; size], Vec::new());
            while let length @ 1.. = reader.read(&mut piece).unwrap() {
                read.extend_from_slice(&piece[..length]);
            }
            assert_eq!(String::from_utf8(read).unwrap(), expected, "{size} bytes at a time");
        }
    }
}
