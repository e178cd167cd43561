//! Splits the well-formed commands that the generator makes into plain words and options.

/// The words after a command's fixed arguments.
#[derive(Default)]
pub struct Args<'a> {
    /// Those before the first keyword.
    pub plain: &'a [String],
    /// Each keyword, in capitals, with its arguments.
    pub options: Vec<(String, &'a [String])>,
}

fn is_keyword(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic()) && !["nan", "inf"].contains(&word)
}

fn until_keyword(words: &[String]) -> usize {
    words.iter().take_while(|word| !is_keyword(word)).count()
}

impl<'a> Args<'a> {
    pub fn new(words: &'a [String]) -> Self {
        let (plain, mut rest) = words.split_at(until_keyword(words));
        let mut options = Vec::new();
        while let Some((keyword, after)) = rest.split_first() {
            let keyword = keyword.to_ascii_uppercase();
            let count = match keyword.as_str() {
                "FIELDS" => 1 + 2 * after[0].parse::<usize>().unwrap(),
                "RATIO" => 3,
                "IN" | "ROLLING" | "SET" => 2,
                "AFTER" | "AUTOSNAP" | "BEFORE" | "BY" | "FIELD" | "GROUP" | "ID" | "MATCH" | "META" | "PER"
                | "PERIOD" | "POSITION" | "SINCE" | "TIEBREAK" | "TIES" | "TZ" | "VIEW" | "WEEKSTART" => 1,
                _ => until_keyword(after),
            };
            options.push((keyword, &after[..count]));
            rest = &after[count..];
        }
        Self { plain, options }
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a [String]> {
        self.options.iter().filter(move |(word, _)| word == keyword).map(|(_, values)| *values)
    }

    pub fn values(&self, keyword: &str) -> Option<&'a [String]> {
        self.all(keyword).next()
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.values(keyword).is_some()
    }

    /// Whether `OFF` follows the option of this number.
    pub fn is_off(&self, at: usize) -> bool {
        self.options.get(at + 1).is_some_and(|(word, _)| word == "OFF")
    }

    pub fn text(&self, keyword: &str) -> Option<&'a str> {
        self.values(keyword).map(|values| values[0].as_str())
    }

    pub fn int(&self, keyword: &str) -> Option<i64> {
        self.text(keyword).map(|text| text.parse().unwrap())
    }

    pub fn count(&self, keyword: &str) -> Option<usize> {
        self.text(keyword).map(count)
    }
}

pub fn count(text: &str) -> usize {
    text.parse().unwrap()
}

/// Splits `n item ...`, where an item is `width` words, from what follows.
pub fn counted(words: &[String], width: usize) -> Option<(&[String], &[String])> {
    words[1..].split_at_checked(count(&words[0]) * width)
}
