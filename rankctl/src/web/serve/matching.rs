//! The patterns of `RANK.HISTORY … MATCH`, for the views in the archive.
//!
//! Redis's patterns are not those of files: they match bytes, negate with `^`, escape with `\`, and are never invalid.

use std::ops::RangeInclusive;

enum Piece {
    Star,
    Byte { among: Vec<RangeInclusive<u8>>, negated: bool },
}

pub struct Pattern(Vec<Piece>);

impl Pattern {
    pub fn new(text: &str) -> Self {
        let (mut pieces, mut rest) = (Vec::new(), text.as_bytes());
        loop {
            let piece;
            (piece, rest) = match rest {
                [] => return Self(pieces),
                [b'*', rest @ ..] => (Piece::Star, rest),
                [b'?', rest @ ..] => (Piece::Byte { among: Vec::new(), negated: true }, rest),
                [b'[', b'^', rest @ ..] => class(rest, true),
                [b'[', rest @ ..] => class(rest, false),
                [b'\\', byte, rest @ ..] | [byte, rest @ ..] => {
                    (Piece::Byte { among: vec![*byte..=*byte], negated: false }, rest)
                }
            };
            pieces.push(piece);
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        let (name, mut next, mut at) = (name.as_bytes(), 0, 0);
        // Only the latest star ever needs to take more, so the time is at most the product of the lengths.
        let mut star = None;
        while let Some(byte) = name.get(at) {
            match (self.0.get(next), &mut star) {
                (Some(Piece::Star), _) => (next, star) = (next + 1, Some((next + 1, at))),
                (Some(Piece::Byte { among, negated }), _) if among.iter().any(|own| own.contains(byte)) != *negated => {
                    (next, at) = (next + 1, at + 1);
                }
                (_, Some((after, taken_to))) => {
                    *taken_to += 1;
                    (next, at) = (*after, *taken_to);
                }
                (_, None) => return false,
            }
        }
        self.0[next..].iter().all(|piece| matches!(piece, Piece::Star))
    }
}

/// Reads up to `]` or the end, and gives what follows.
fn class(mut text: &[u8], negated: bool) -> (Piece, &[u8]) {
    let mut among = Vec::new();
    loop {
        let range;
        (range, text) = match text {
            [] | [b']', ..] => return (Piece::Byte { among, negated }, text.get(1..).unwrap_or_default()),
            [b'\\', byte, rest @ ..] => (*byte..=*byte, rest),
            [a, b'-', b, rest @ ..] => (*a.min(b)..=*a.max(b), rest),
            [byte, rest @ ..] => (*byte..=*byte, rest),
        };
        among.push(range);
    }
}
