//! Patterns as `KEYS` and `SCAN` take them: `*`, `?`, `[a-z]`, `[^a]` and `\` to escape.

/// Whether the first element of `pattern`, which is not `*`, accepts `byte`; and the rest.
fn step(pattern: &[u8], byte: u8) -> Option<(bool, &[u8])> {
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

/// Goes back only to the latest `*`, so no pattern takes exponential time.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            (pattern, retry) = (rest, Some((rest, text)));
            continue;
        }
        let Some((&byte, later)) = text.split_first() else { return pattern.is_empty() };
        (pattern, text) = match (step(pattern, byte), retry) {
            (Some((true, rest)), _) => (rest, later),
            (_, Some((after_star, [_, skipped @ ..]))) => *retry.insert((after_star, skipped)),
            _ => return false,
        };
    }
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
}
