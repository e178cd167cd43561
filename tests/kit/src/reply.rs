//! RESP2 and RESP3 replies, exactly and as JSON values.

use std::io::{self, BufRead, ErrorKind};

use serde_json::{Map, Value, json};

/// A reply with its wire type, for tests of shapes. Most tests want [`Reply::to_json`].
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Nil,
    Status(String),
    Error(String),
    Integer(i64),
    Double(f64),
    Boolean(bool),
    Bulk(Vec<u8>),
    /// An array or a set.
    Array(Vec<Reply>),
    Map(Vec<(Reply, Reply)>),
    Push(Vec<Reply>),
}

impl Reply {
    /// Strings become strings, maps objects and nil null. An error becomes `{"error": text}`
    /// (see [`error_of`]), and a string that is not UTF-8 `{"bytes": [..]}` (see [`bytes_of`]).
    pub fn to_json(&self) -> Value {
        match self {
            Reply::Nil => Value::Null,
            Reply::Status(text) => json!(text),
            Reply::Error(text) => json!({ "error": text }),
            Reply::Integer(number) => json!(number),
            Reply::Double(number) => json!(number),
            Reply::Boolean(truth) => json!(truth),
            Reply::Bulk(bytes) => match str::from_utf8(bytes) {
                Ok(text) => json!(text),
                Err(_) => json!({ "bytes": bytes }),
            },
            Reply::Array(items) | Reply::Push(items) => items.iter().map(Reply::to_json).collect(),
            Reply::Map(pairs) => {
                pairs.iter().map(|(name, value)| (name_of(&name.to_json()), value.to_json())).collect()
            }
        }
    }

    pub(crate) fn read(input: &mut impl BufRead) -> io::Result<Reply> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line)?;
        let [kind, rest @ .., b'\r', b'\n'] = line.as_slice() else {
            return Err(ErrorKind::UnexpectedEof.into());
        };
        let text = String::from_utf8_lossy(rest);
        let malformed = || io::Error::other(format!("malformed reply: {}", line.escape_ascii()));
        let length = || text.parse::<usize>().map_err(|_| malformed());
        Ok(match kind {
            b'_' => Reply::Nil,
            b'$' | b'*' if text == "-1" => Reply::Nil,
            b'+' | b'(' => Reply::Status(text.to_string()),
            b'-' => Reply::Error(text.to_string()),
            b':' => Reply::Integer(text.parse().map_err(|_| malformed())?),
            b',' => Reply::Double(text.parse().map_err(|_| malformed())?),
            b'#' => Reply::Boolean(text == "t"),
            b'$' => Reply::Bulk(read_bulk(input, length()?)?),
            b'=' => Reply::Bulk(read_bulk(input, length()?)?.split_off("txt:".len())),
            b'*' | b'~' => Reply::Array(read_items(input, length()?)?),
            b'>' => Reply::Push(read_items(input, length()?)?),
            b'%' => Reply::Map(
                (0..length()?).map(|_| Ok((Reply::read(input)?, Reply::read(input)?))).collect::<io::Result<_>>()?,
            ),
            _ => return Err(malformed()),
        })
    }
}

fn read_bulk(input: &mut impl BufRead, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length + 2];
    input.read_exact(&mut bytes)?;
    bytes.truncate(length);
    Ok(bytes)
}

fn read_items(input: &mut impl BufRead, count: usize) -> io::Result<Vec<Reply>> {
    (0..count).map(|_| Reply::read(input)).collect()
}

fn name_of(name: &Value) -> String {
    name.as_str().map_or_else(|| name.to_string(), str::to_owned)
}

/// The text of an error reply, or `None` for any other reply.
pub fn error_of(reply: &Value) -> Option<&str> {
    // A map with other names beside this one is a reply, as in `RANK.FEED`.
    reply.as_object().filter(|map| map.len() == 1)?.get("error")?.as_str()
}

/// The bytes of a string reply, UTF-8 or not.
#[track_caller]
pub fn bytes_of(reply: &Value) -> Vec<u8> {
    match reply.as_str() {
        Some(text) => text.into(),
        None => serde_json::from_value(reply["bytes"].clone()).unwrap_or_else(|_| panic!("not a string: {reply}")),
    }
}

/// A map reply as an object, whether it came as a RESP3 map or as a flat RESP2 array.
#[track_caller]
pub fn map_of(reply: &Value) -> Value {
    match reply {
        Value::Object(_) => reply.clone(),
        Value::Array(items) if items.len() % 2 == 0 => {
            let pairs = items.chunks(2).map(|pair| (name_of(&pair[0]), pair[1].clone()));
            pairs.collect::<Map<_, _>>().into()
        }
        _ => panic!("not a map: {reply}"),
    }
}
