//! The pieces of JSON replies and alerts.

use crate::board::Alert;
use crate::score::{Schema, Text};

/// A string that is safe inside an HTML script: `<` is escaped, and what is not UTF-8 replaced.
#[inline]
pub fn string(out: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.iter().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\' | b'<')) {
        return plain_string(out, bytes);
    }
    let quoted = serde_json::to_string(&String::from_utf8_lossy(bytes)).expect("a string");
    out.extend_from_slice(quoted.replace('<', "\\u003c").as_bytes());
}

/// For text that needs no escapes.
#[inline(always)]
fn plain_string(out: &mut Vec<u8>, text: &[u8]) {
    out.push(b'"');
    out.extend_from_slice(text);
    out.push(b'"');
}

#[inline(always)]
pub fn number(out: &mut Vec<u8>, value: Option<impl itoa::Integer>) {
    match value {
        Some(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
        None => out.extend_from_slice(b"null"),
    }
}

/// A string, or an object of strings by field name.
#[inline]
pub fn score(out: &mut Vec<u8>, schema: &Schema, key: Option<&[u64]>) {
    let Some(key) = key else { return out.extend_from_slice(b"null") };
    let mut text = Text::default();
    if schema.score_words() == 1 {
        return plain_string(out, schema.print(0, key[0], &mut text));
    }
    for (index, name) in schema.term_names().enumerate() {
        out.push(if index == 0 { b'{' } else { b',' });
        string(out, name);
        out.push(b':');
        plain_string(out, schema.print(index, key[index], &mut text));
    }
    out.push(b'}');
}

pub fn alert(schema: &Schema, alert: &Alert) -> Vec<u8> {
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
