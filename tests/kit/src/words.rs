//! Command lines, quoted as for `redis-cli`.

/// Splits a line at white space. `'...'` is literal; `"..."` takes `\n`, `\r`, `\t`, `\xHH`, and
/// a backslash before any other character for that character.
pub fn split_words(line: &str) -> Vec<Vec<u8>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut bytes = line.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' | b'\'' => read_quoted(&mut bytes, byte, word.get_or_insert_default())
                .unwrap_or_else(|| panic!("bad quoting in: {line}")),
            _ if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word);
    words
}

fn read_quoted(bytes: &mut impl Iterator<Item = u8>, quote: u8, word: &mut Vec<u8>) -> Option<()> {
    loop {
        word.push(match bytes.next()? {
            byte if byte == quote => return Some(()),
            b'\\' if quote == b'"' => match bytes.next()? {
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'x' => {
                    let digits = [bytes.next()?, bytes.next()?];
                    u8::from_str_radix(str::from_utf8(&digits).ok()?, 16).ok()?
                }
                other => other,
            },
            byte => byte,
        });
    }
}
