//! How a board ranks: the part of its schema that exports and the archive carry with their rows.

use anyhow::{Context, Result, ensure};

use super::input::number::{Kind, Mark, Number};
use crate::cli::cell::quoted;
use crate::{Board, TieBreak, Ties};

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub ascending: bool,
    pub weight: Option<String>,
    /// In seconds.
    pub halflife: Option<String>,
    /// The names of the numerator and the denominator.
    ratio: Option<[String; 2]>,
    atleast: Option<String>,
}

impl Field {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.to_owned(), kind, ascending: false, weight: None, halflife: None, ratio: None, atleast: None }
    }

    /// The value as the field stores it, or a sentence that says why it cannot.
    pub fn fit(&self, text: &str, mark: Mark) -> Result<String, String> {
        if text.is_empty() {
            return Err("the value is missing".to_owned());
        }
        let (number, _) = Number::read(text, mark).ok_or_else(|| match mark {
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
    /// With the ratios; see [`Self::inputs`].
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

    pub fn from_words(words: &[String]) -> Result<Self> {
        let mut board = Self::new(Vec::new());
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().with_context(|| format!("the definition ends after {}", quoted(word)));
            match (word.to_ascii_uppercase().as_str(), board.fields.last_mut()) {
                ("FIELD", _) => board.fields.push(Field::new(value()?, Kind::Int)),
                ("INT" | "DESC", _) => {}
                (kind @ ("DECIMAL" | "RATIO"), Some(field)) => {
                    if kind == "RATIO" {
                        field.ratio = Some([value()?.clone(), value()?.clone()]);
                    }
                    let digits = value()?.parse().ok().filter(|&digits| digits <= 9);
                    field.kind = Kind::Decimal(digits.with_context(|| format!("{kind} takes 0 to 9 digits"))?);
                }
                ("ATLEAST", Some(field)) => field.atleast = Some(value()?.clone()),
                ("HALFLIFE", Some(field)) => (field.kind, field.halflife) = (Kind::Float, Some(value()?.clone())),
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
        ensure!(board.inputs().next().is_some(), "the definition has only ratios");
        Ok(board)
    }

    /// The words that make a board which ranks like this one, without its calendar and policies.
    pub fn ranking_words(&self) -> Vec<String> {
        let mut words = Vec::new();
        for field in &self.fields {
            words.extend(["FIELD".to_owned(), field.name.clone()]);
            match (field.ratio.clone(), field.kind, field.halflife.clone()) {
                (Some([above, below]), Kind::Decimal(digits), _) => {
                    words.extend(["RATIO".to_owned(), above, below, digits.to_string()])
                }
                (_, _, Some(seconds)) => words.extend(["HALFLIFE".to_owned(), seconds]),
                (_, kind, _) => words.extend(kind.to_string().split(' ').map(str::to_owned)),
            }
            words.extend(field.atleast.iter().flat_map(|least| ["ATLEAST".to_owned(), least.clone()]));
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

    /// The fields that a write takes: all but the ratios.
    pub fn inputs(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.ratio.is_none())
    }

    pub fn input_names(&self) -> Vec<String> {
        self.inputs().map(|field| field.name.clone()).collect()
    }

    /// Where each of the inputs is in a score.
    pub fn input_places(&self) -> impl Iterator<Item = usize> {
        let places = self.fields.iter().zip(usize::from(self.weighted())..);
        places.filter_map(|(field, place)| field.ratio.is_none().then_some(place))
    }

    pub fn is_ratio(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name == name && field.ratio.is_some())
    }

    pub fn fades(&self) -> bool {
        self.fields.iter().any(|field| field.halflife.is_some())
    }

    pub fn weighted(&self) -> bool {
        self.fields.iter().any(|field| field.weight.is_some())
    }

    /// The name of each value of a score.
    pub fn score_names(&self) -> Vec<String> {
        self.weighted().then(|| "total".to_owned()).into_iter().chain(self.field_names()).collect()
    }

    /// A score without the total and the ratios, which no write names.
    pub fn values(&self, score: &[String]) -> Vec<String> {
        self.input_places().filter_map(|place| score.get(place).cloned()).collect()
    }

    /// What would not fit 64 bits if a write gave the inputs these values.
    pub fn overflow(&self, values: &[String]) -> Option<&'static str> {
        if self.fields.iter().all(|field| field.weight.is_none() && field.ratio.is_none()) {
            return None;
        }
        let units: Vec<_> = self.fields.iter().map(|field| self.units(field, values).unwrap_or(0)).collect();
        if self.fields.iter().zip(&units).any(|(field, units)| field.ratio.is_some() && units.abs() >= i64::MAX.into())
        {
            return Some("ratio");
        }
        (!self.total_fits(&units)).then_some("weighted total")
    }

    /// An exact field's value in units of its last digit, unless it is nil.
    fn units(&self, field: &Field, values: &[String]) -> Option<i128> {
        let scaled = |text: &str, digits| Number::parse(text, Mark::Point)?.scaled(digits).map(i128::from);
        let input = |name: &String| {
            let (field, value) = self.inputs().zip(values).find(|(field, _)| field.name == *name)?;
            let digits = field.kind.digits()?;
            Some((scaled(value, digits)?, digits))
        };
        let Some([above, below]) = &field.ratio else {
            return Some(input(&field.name)?.0);
        };
        let ((above, above_digits), (below, below_digits)) = (input(above)?, input(below)?);
        if below < scaled(field.atleast.as_deref().unwrap_or("0"), below_digits)?.max(1) {
            return None;
        }
        let (above, below) =
            (above * 10_i128.pow(below_digits + field.kind.digits()?), below * 10_i128.pow(above_digits));
        Some((above + above.signum() * (below / 2)) / below)
    }

    fn total_fits(&self, units: &[i128]) -> bool {
        let term = |(field, units): (&Field, &i128)| {
            let (weight, digits) = (Number::parse(field.weight.as_ref()?, Mark::Point)?, field.kind.digits()?);
            Some((units * i128::from(weight.scaled(weight.decimals())?), digits + weight.decimals()))
        };
        let terms: Vec<_> = self.fields.iter().zip(units).filter_map(term).collect();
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
