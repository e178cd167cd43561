//! Patterns as `KEYS` and `SCAN` take them: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.

use std::array;

use crate::board::{Result, fail, limits};

/// Whether the first element of `pattern`, which is not `*`, accepts `byte`; and the rest.
fn step(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
    #[cfg(test)]
    tests::STEPS.set(tests::STEPS.get() + 1);
    let mut class = match pattern {
        [] => return None,
        [b'?', rest @ ..] => return Some((true, rest)),
        [b'[', rest @ ..] => rest,
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => return Some((*literal == byte, rest)),
    };
    let negated = class.first() == Some(&b'^');
    class = &class[usize::from(negated)..];
    let mut found = false;
    loop {
        let (low, high, rest) = match class {
            [] => return Some((found != negated, class)),
            [b']', rest @ ..] => return Some((found != negated, rest)),
            [b'\\', one, rest @ ..] => (one, one, rest),
            [from, b'-', to, rest @ ..] => (from.min(to), from.max(to), rest),
            [one, rest @ ..] => (one, one, rest),
        };
        found |= (*low..=*high).contains(&byte);
        class = rest;
    }
}

/// A bit for each number of elements that can have been matched.
type States = [u64; WORDS];
const WORDS: usize = limits::NAME_BYTES / 64 + 1;

fn set(states: &mut States, at: usize, on: bool) {
    states[at / 64] |= u64::from(on) << (at % 64);
}

/// Follows all ways of matching at once, so each byte of a text costs the same whatever the pattern.
pub struct Glob<'a> {
    /// The pattern from each element on, but for the stars.
    elements: Vec<&'a [u8]>,
    /// The states that are at a star.
    stars: States,
    /// For each byte that has come up, the states whose next element accepts it.
    accepting: Vec<Option<States>>,
}

impl<'a> Glob<'a> {
    pub fn new(mut pattern: &'a [u8]) -> Result<Self> {
        if pattern.len() > limits::NAME_BYTES {
            fail!("the pattern after MATCH is past the limit of 256 bytes");
        }
        let mut glob = Self { elements: Vec::new(), stars: [0; WORDS], accepting: vec![None; 256] };
        while let Some((_, rest)) = step(pattern, 0) {
            if pattern[0] == b'*' {
                set(&mut glob.stars, glob.elements.len(), true);
            } else {
                glob.elements.push(pattern);
            }
            pattern = rest;
        }
        Ok(glob)
    }

    pub fn matches(&mut self, text: &[u8]) -> bool {
        let mut states: States = array::from_fn(|word| u64::from(word == 0));
        for &byte in text {
            let accepting = self.accepting[usize::from(byte)].get_or_insert_with(|| {
                let mut accepting = [0; WORDS];
                for (at, element) in self.elements.iter().enumerate() {
                    set(&mut accepting, at, step(element, byte).is_some_and(|step| step.0));
                }
                accepting
            });
            let mut carry = 0;
            for word in 0..WORDS {
                let moving = states[word] & accepting[word];
                (states[word], carry) = (moving << 1 | carry | states[word] & self.stars[word], moving >> 63);
            }
        }
        states[self.elements.len() / 64] >> (self.elements.len() % 64) & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    thread_local!(pub(super) static STEPS: Cell<usize> = const { Cell::new(0) });

    fn matches(pattern: &[u8], text: &[u8]) -> bool {
        Glob::new(pattern).is_ok_and(|mut glob| glob.matches(text))
    }

    #[test]
    fn matches_as_the_server_does() {
        let cases = [
            ("day:*", "day:2030-01-31", true),
            ("*-0[1-3]-*1", "day:2030-01-31", true),
            ("*-0[^1]-*", "day:2030-01-31", false),
            ("s?ason\\*", "season*", true),
            ("a*a*b", "aaaaaa", false),
            ("", "a", false),
            ("**", "", true),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(matches(pattern.as_bytes(), text.as_bytes()), expected, "{pattern}");
        }
        for (len, text) in (0..=256).flat_map(|len| [(len, len), (len, len + 1), (len, len / 2)]) {
            assert_eq!(matches(&b"?".repeat(len), &b"a".repeat(text)), len == text, "{len} {text}");
        }
    }

    #[test]
    fn matches_as_backtracking_does() {
        fn naive(pattern: &[u8], text: &[u8]) -> bool {
            match (pattern, text) {
                ([b'*', rest @ ..], _) => (0..=text.len()).any(|skip| naive(rest, &text[skip..])),
                (_, []) => pattern.is_empty(),
                (_, [byte, later @ ..]) => step(pattern, *byte).is_some_and(|(fits, rest)| fits && naive(rest, later)),
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        let mut word =
            |bytes: &[u8]| Vec::from_iter((0..random.usize(..7)).map(|_| bytes[random.usize(..bytes.len())]));
        for _ in 0..100_000 {
            let (pattern, text) = (word(b"aab***?[]^-\\"), word(b"aaabb*\\"));
            assert_eq!(matches(&pattern, &text), naive(&pattern, &text), "{}", pattern.escape_ascii());
        }
    }

    #[test]
    fn the_pattern_is_read_once_for_each_different_byte() {
        let pattern = format!("*{}b", "a".repeat(127));
        let Ok(mut glob) = Glob::new(pattern.as_bytes()) else { panic!("a valid pattern") };
        assert!((0..1_000).all(|name| !glob.matches(format!("{}{name:03}", "a".repeat(253)).as_bytes())));
        assert!(STEPS.get() <= 12 * pattern.len(), "{}", STEPS.get());
    }
}
