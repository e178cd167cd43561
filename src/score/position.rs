//! Printable tokens for a place in the order.
//!
//! A token is `p`, then in lower-case hexadecimal the schema's signature, the key's words and the
//! member. Hexadecimal keeps the order of the bytes, so clients can compare tokens as strings.
//! Where the weights have been changed, a `.` and their signature follow, which leaves that order as it is.

use super::Schema;
use crate::index::Key;

#[derive(Debug, PartialEq)]
pub struct Position {
    pub key: Key,
    pub member: Vec<u8>,
}

fn ending(schema: &Schema) -> String {
    format!(".{:04x}", schema.weights_signature())
}

impl Position {
    pub fn print(schema: &Schema, key: &[u64], member: &[u8]) -> Vec<u8> {
        let words = key.iter().flat_map(|word| word.to_be_bytes());
        let bytes = schema.signature().to_be_bytes().into_iter().chain(words).chain(member.iter().copied());
        let mut token = Vec::with_capacity(5 + key.len() * 16 + member.len() * 2);
        token.push(b'p');
        token
            .extend(bytes.flat_map(|byte| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)])));
        if schema.is_reweighted() {
            token.extend(ending(schema).bytes());
        }
        token
    }

    /// The error says what is wrong with the token.
    pub fn parse(schema: &Schema, token: &[u8]) -> Result<Self, &'static str> {
        const MALFORMED: &str = "is not a token from WITHPOSITION";
        const MAX_BYTES: usize = 10_000;
        let digits = token.strip_prefix(b"p").filter(|digits| digits.len() < MAX_BYTES).ok_or(MALFORMED)?;
        let (digits, own_ending) =
            digits.split_at(digits.iter().position(|&byte| byte == b'.').unwrap_or(digits.len()));
        if (schema.is_reweighted() || !own_ending.is_empty()) && own_ending != ending(schema).as_bytes() {
            return Err("comes from other fields or weights than this view has; read the row again");
        }
        let digit = |byte: &u8| char::from(*byte).to_digit(16);
        let byte = |pair: &[u8]| Some((digit(pair.first()?)? << 4 | digit(pair.get(1)?)?) as u8);
        let bytes = digits.chunks(2).map(byte).collect::<Option<Vec<_>>>().ok_or(MALFORMED)?;
        let (signature, rest) = bytes.split_first_chunk().ok_or(MALFORMED)?;
        if u16::from_be_bytes(*signature) != schema.signature() {
            return Err("comes from a board with other fields or another tie-break");
        }
        let (words, member) = rest.split_at_checked(schema.key_words() * 8).ok_or(MALFORMED)?;
        let key = words.as_chunks().0.iter().map(|word| u64::from_be_bytes(*word)).collect();
        Ok(Self { key, member: member.to_vec() })
    }
}
