//! How a board ranks: the part of its schema that exports and the archive carry with their rows.

use anyhow::{Context, Result, ensure};
use rankctl::{Board, TieBreak, Ties};

use super::cell::quoted;
use super::input::number::{Kind, Mark, Number};

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub ascending: bool,
    pub weight: Option<String>,
}

impl Field {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.to_owned(), kind, ascending: false, weight: None }
    }

    /// The value as the field stores it, or a sentence that says why it cannot.
    pub fn fit(&self, text: &str, mark: Mark) -> Result<String, String> {
        if text.is_empty() {
            return Err("the value is missing".to_owned());
        }
        let number = Number::parse(text, mark).ok_or_else(|| match mark {
            Mark::Point => format!("{} is not a number like 1234.5", quoted(text)),
            Mark::Comma => format!("{} is not a number like 1234,5", quoted(text)),
        })?;
        number.spell(self.kind).ok_or_else(|| {
            format!(
                "{} is too large or has too many decimals for the {} field {}",
                quoted(text),
                self.kind,
                quoted(&self.name)
            )
        })
    }
}

#[derive(Clone, PartialEq)]
pub struct Definition {
    pub fields: Vec<Field>,
    pub tiebreak: TieBreak,
    pub ties: Ties,
    pub groups: Vec<String>,
}

impl Definition {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, tiebreak: TieBreak::First, ties: Ties::Unique, groups: Vec::new() }
    }

    pub fn of(board: &Board) -> Result<Self> {
        Self::from_words(&board.schema().create)
    }

    fn from_words(words: &[String]) -> Result<Self> {
        let mut board = Self::new(Vec::new());
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().with_context(|| format!("the definition ends after {}", quoted(word)));
            match (word.to_ascii_uppercase().as_str(), board.fields.last_mut()) {
                ("FIELD", _) => board.fields.push(Field::new(value()?, Kind::Int)),
                ("INT" | "DESC", _) => {}
                ("DECIMAL", Some(field)) => {
                    let digits = value()?.parse().ok().filter(|&digits| digits <= 9);
                    field.kind = Kind::Decimal(digits.context("DECIMAL takes 0 to 9 digits")?);
                }
                ("FLOAT", Some(field)) => field.kind = Kind::Float,
                ("ASC", Some(field)) => field.ascending = true,
                ("WEIGHT", Some(field)) => field.weight = Some(value()?.clone()),
                ("TIEBREAK", _) => board.tiebreak = value()?.parse()?,
                ("TIES", _) => board.ties = value()?.parse()?,
                ("GROUP", _) => board.groups.push(value()?.clone()),
                // The other settings, and their values, do not affect the ranking.
                _ => {}
            }
        }
        if board.fields.is_empty() {
            board.fields.push(Field::new("score", Kind::Int));
        }
        Ok(board)
    }

    /// The words that make a board which ranks like this one, without its calendar and policies.
    pub fn ranking_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for field in &self.fields {
            words.extend(["FIELD".to_owned(), field.name.clone()]);
            words.extend(field.kind.to_string().split(' ').map(str::to_owned));
            words.push(if field.ascending { "ASC" } else { "DESC" }.to_owned());
            words.extend(field.weight.iter().flat_map(|weight| ["WEIGHT".to_owned(), weight.clone()]));
        }
        words.extend(["TIEBREAK", self.tiebreak.as_str(), "TIES", self.ties.as_str()].map(str::to_uppercase));
        words.extend(self.groups.iter().flat_map(|group| ["GROUP".to_owned(), group.clone()]));
        words
    }

    /// [`Self::ranking_words`] as a JSON array, which is how files and the archive hold it.
    pub fn to_json(&self) -> String {
        serde_json::Value::from(self.ranking_words()).to_string()
    }

    pub fn from_json(json: &[u8]) -> Result<Self> {
        let words: Vec<String> =
            serde_json::from_slice(json).context("a definition is a JSON array of RANK.CREATE's words")?;
        Self::from_words(&words)
    }

    pub fn field_names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name.clone()).collect()
    }

    pub fn weighted(&self) -> bool {
        self.fields.iter().any(|field| field.weight.is_some())
    }

    /// The name of each value of a score.
    pub fn score_names(&self) -> Vec<String> {
        self.weighted().then(|| "total".to_owned()).into_iter().chain(self.field_names()).collect()
    }

    /// A score without the total, which no write names.
    pub fn values<'a>(&self, score: &'a [String]) -> &'a [String] {
        score.get(usize::from(self.weighted())..).unwrap_or_default()
    }

    /// Whether the weighted total of one value for each field fits 64 bits.
    pub fn total_fits(&self, values: &[String]) -> bool {
        let term = |(field, value): (&Field, &String)| {
            let (weight, digits) = (Number::parse(field.weight.as_ref()?, Mark::Point)?, field.kind.digits()?);
            let value = Number::parse(value, Mark::Point)?.scaled(digits)?;
            Some((i128::from(value) * i128::from(weight.scaled(weight.decimals())?), digits + weight.decimals()))
        };
        let terms: Vec<_> = self.fields.iter().zip(values).filter_map(term).collect();
        let most = terms.iter().map(|(_, digits)| *digits).max().unwrap_or(0);
        let add = |sum: i128, (term, digits): &(i128, u32)| {
            sum.checked_add(term.checked_mul(10_i128.checked_pow(most - digits)?)?)
        };
        terms.iter().try_fold(0, add).is_some_and(|total| i64::try_from(total).is_ok())
    }

    pub fn require_group(&self, name: &str) -> Result<()> {
        ensure!(self.groups.iter().any(|group| group == name), "the board has no group {}", quoted(name));
        Ok(())
    }
}

/// Numbers rows that come best first.
pub struct Ranker {
    ties: Ties,
    rows: u64,
    rank: u64,
    score: Vec<String>,
}

impl Ranker {
    pub fn new(ties: Ties) -> Self {
        Self { ties, rows: 0, rank: 0, score: Vec::new() }
    }

    pub fn next(&mut self, score: &[String]) -> u64 {
        self.rows += 1;
        if self.ties == Ties::Unique {
            return self.rows;
        }
        if self.score != score {
            self.rank = if self.ties == Ties::Dense { self.rank + 1 } else { self.rows };
            self.score = score.to_vec();
        }
        self.rank
    }
}
