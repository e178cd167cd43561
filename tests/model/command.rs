//! A command as words. Each `char` stands for one byte, so that any bytes fit a `String`.

use std::fmt;

use testkit::{Reply, Value};

/// The module's commands for clients, without their `RANK.`.
pub const COMMANDS: &str = "CREATE ALTER INFO INCR SET MINCR MSET REM MREM PURGE HIDE UNHIDE RENAME TRIM \
    GET TOP NEAR PAGE AMONG BYSCORE SAMPLE SCAN COUNT PLACE TOPSHARDS NEARSHARDS SNAPSHOT VIEWS \
    DROP HISTORY FEED SOURCE DEBUG";

/// The logs that feed boards.
pub const SOURCES: [&str; 3] = ["log0", "log1", "0"];

/// A command and its arguments.
#[derive(Clone, Debug, Default)]
pub struct Command(pub Vec<String>);

impl Command {
    /// Splits `text` at spaces.
    pub fn new(text: impl AsRef<str>) -> Self {
        Self::default().words(text)
    }

    /// Appends `text`, split at spaces.
    pub fn words(mut self, text: impl AsRef<str>) -> Self {
        self.0.extend(text.as_ref().split_whitespace().map(String::from));
        self
    }

    /// Appends one argument, whatever it holds.
    pub fn arg(mut self, word: impl ToString) -> Self {
        self.0.push(word.to_string());
        self
    }

    pub fn name(&self) -> &str {
        &self.0[0]
    }

    pub fn bytes(&self) -> Vec<Vec<u8>> {
        self.0.iter().map(|word| to_bytes(word)).collect()
    }
}

/// Prints a line that `redis-cli` takes.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = self.0.iter().map(|word| {
            let escaped = to_bytes(word).escape_ascii().to_string();
            let bare = escaped == *word && !word.is_empty() && !word.contains(' ');
            if bare { escaped } else { format!("\"{escaped}\"") }
        });
        f.write_str(&quoted.collect::<Vec<_>>().join(" "))
    }
}

pub fn to_bytes(word: &str) -> Vec<u8> {
    word.chars().map(|c| u8::try_from(c).expect("one byte for each char")).collect()
}

pub fn from_bytes(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

/// A reply as a JSON value whose strings, like a command's words, have one `char` for each byte.
pub fn value_of(reply: &Reply) -> Value {
    match reply {
        Reply::Bulk(bytes) => from_bytes(bytes).into(),
        Reply::Array(items) => items.iter().map(value_of).collect(),
        Reply::Map(pairs) => {
            let name = |name| value_of(name).as_str().expect("a name").to_owned();
            pairs.iter().map(|(key, value)| (name(key), value_of(value))).collect()
        }
        other => other.to_json(),
    }
}

/// Bytes as a JSON reply spells them.
pub fn in_json(word: &str) -> String {
    String::from_utf8_lossy(&to_bytes(word)).into_owned()
}
