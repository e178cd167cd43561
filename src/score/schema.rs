//! A board's fields, and the keys that they make.
//!
//! *Fields* are what a write gives values for. *Terms* are what a score consists of: the fields, and what
//! is computed from them. A key is the terms and then the tie time (unless ties go by member), each as
//! one word that is smaller for the better row.

use super::{Bound, Kind, Text, Weight};
use crate::index::{Key, MAX_KEY_WORDS};

pub const MAX_FIELDS: usize = MAX_KEY_WORDS - 2;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Vec<u8>,
    pub kind: Kind,
    pub ascending: bool,
    pub weight: Option<Weight>,
}

impl Field {
    pub fn new(name: &[u8], kind: Kind) -> Self {
        Self { name: name.to_vec(), kind, ascending: false, weight: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TieBreak {
    #[default]
    First,
    Last,
    Member,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Field(u8),
    Total,
}

/// One word of a score.
#[derive(Clone, Copy, PartialEq)]
struct Term {
    source: Source,
    kind: Kind,
    /// All ones where higher is better.
    flip: u64,
}

#[derive(Clone, PartialEq)]
pub struct Schema {
    fields: Vec<Field>,
    tiebreak: TieBreak,
    terms: Vec<Term>,
    /// The term of each field.
    places: Vec<u8>,
    /// What a unit of each field adds to the total's digits. Empty without weights.
    factors: Vec<i128>,
}

impl Schema {
    pub fn new(fields: Vec<Field>, tiebreak: TieBreak) -> Result<Self, &'static str> {
        if !(1..=MAX_FIELDS).contains(&fields.len()) {
            return Err("the limit is 16 fields");
        }
        if fields.iter().any(|field| field.kind.decimals() > 9) {
            return Err("DECIMAL takes 0 to 9 digits");
        }
        let term = |(index, field): (u8, &Field)| Term {
            source: Source::Field(index),
            kind: field.kind,
            flip: if field.ascending { 0 } else { u64::MAX },
        };
        let mut terms: Vec<_> = (0..).zip(&fields).map(term).collect();
        let mut factors = Vec::new();
        if fields.iter().any(|field| field.weight.is_some()) {
            let weighted = |field: &Field| match field.weight {
                None => Err("WEIGHT must be on every field or on none; use WEIGHT 0 to leave one out"),
                Some(_) if field.kind == Kind::Float => Err("a FLOAT field takes no WEIGHT; use DECIMAL"),
                Some(weight) if weight.decimals > Weight::MAX_DECIMALS => Err("a WEIGHT has too many decimals"),
                Some(weight) => Ok((weight.digits, weight.decimals + field.kind.decimals())),
            };
            let weights = fields.iter().map(weighted).collect::<Result<Vec<_>, _>>()?;
            let decimals = weights.iter().map(|weight| weight.1).max().unwrap_or(0);
            let factor = |&(digits, own): &(i64, u8)| i128::from(digits) * 10_i128.pow(u32::from(decimals - own));
            factors = weights.iter().map(factor).collect();
            terms.insert(0, Term { source: Source::Total, kind: Kind::Decimal(decimals), flip: u64::MAX });
        }
        let places = (0..).zip(&terms).filter(|(_, term)| term.source != Source::Total).map(|(at, _)| at).collect();
        Ok(Self { fields, tiebreak, terms, places, factors })
    }

    #[inline(always)]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn tiebreak(&self) -> TieBreak {
        self.tiebreak
    }

    /// The words of a key that make up the score.
    #[inline(always)]
    pub fn score_words(&self) -> usize {
        self.terms.len()
    }

    #[inline(always)]
    pub fn key_words(&self) -> usize {
        self.terms.len() + usize::from(self.tiebreak != TieBreak::Member)
    }

    /// The name of each word of the score.
    pub fn term_names(&self) -> impl Iterator<Item = &[u8]> {
        self.terms.iter().map(|term| match term.source {
            Source::Field(index) => &self.fields[usize::from(index)].name[..],
            Source::Total => b"total",
        })
    }

    /// The type and the value of one word of a score.
    #[inline(always)]
    pub fn term(&self, index: usize, word: u64) -> (Kind, i64) {
        let term = self.terms[index];
        (term.kind, term.kind.value(word ^ term.flip))
    }

    /// One word of a score as text.
    #[inline(always)]
    pub fn print<'t>(&self, index: usize, word: u64, text: &'t mut Text) -> &'t [u8] {
        let (kind, value) = self.term(index, word);
        kind.print(value, text)
    }

    pub fn first_kind(&self) -> Kind {
        self.terms[0].kind
    }

    /// The key for one value per field. `None` if the total overflows.
    pub fn key(&self, values: &[i64], time: i64) -> Option<Key> {
        let mut key = Key::new();
        self.spell_key(values, time, |word| key.push(word)).map(|()| key)
    }

    /// As `key`, word by word.
    #[inline(always)]
    pub fn spell_key(&self, values: &[i64], time: i64, mut push: impl FnMut(u64)) -> Option<()> {
        for term in &self.terms {
            let value = match term.source {
                Source::Field(index) => values[usize::from(index)],
                Source::Total => self.total(values)?,
            };
            push(term.kind.word(value) ^ term.flip);
        }
        match self.tiebreak {
            TieBreak::First => push(Kind::Int.word(time)),
            TieBreak::Last => push(!Kind::Int.word(time)),
            TieBreak::Member => {}
        }
        Some(())
    }

    #[inline(never)]
    fn total(&self, values: &[i64]) -> Option<i64> {
        let add = |sum: i128, (factor, &value): (&i128, &i64)| sum.checked_add(factor.checked_mul(value.into())?);
        self.factors.iter().zip(values).try_fold(0, add)?.try_into().ok()
    }

    /// Whether these are one possible value for each field.
    #[inline]
    pub fn holds(&self, values: &[i64]) -> bool {
        values.len() == self.fields.len()
            && self.fields.iter().zip(values).all(|(field, &value)| field.kind.holds(value))
    }

    /// Whether fields of at most these magnitudes are sure to fit, and their total too.
    pub fn surely_holds(&self, magnitudes: &[f64]) -> bool {
        // Just under 2^63, by more than these sums can have been rounded.
        const SAFE: f64 = 9e18;
        let limit = |field: &Field| if field.kind == Kind::Float { 1e308 } else { SAFE };
        let total: f64 = self.factors.iter().zip(magnitudes).map(|(factor, size)| factor.abs() as f64 * size).sum();
        total < SAFE && self.fields.iter().zip(magnitudes).all(|(field, &size)| size < limit(field))
    }

    /// The value of one field in a key.
    #[inline(always)]
    pub fn value(&self, key: &[u64], field: usize) -> i64 {
        let term = usize::from(self.places[field]);
        self.term(term, key[term]).1
    }

    #[inline(always)]
    pub fn values(&self, key: &[u64]) -> impl Iterator<Item = i64> {
        (0..self.fields.len()).map(move |field| self.value(key, field))
    }

    #[inline]
    pub fn time(&self, key: &[u64]) -> Option<i64> {
        let word = *key.get(self.terms.len())?;
        Some(Kind::Int.value(if self.tiebreak == TieBreak::Last { !word } else { word }))
    }

    /// The best and the worst first word of the scores from `min` to `max`, if there are any.
    pub fn first_words(&self, min: Bound, max: Bound) -> Option<(u64, u64)> {
        let (low, high) = Bound::words(min, max)?;
        Some(if self.terms[0].flip == 0 { (low, high) } else { (!high, !low) })
    }

    /// Sixteen bits that differ, as a rule, between schemas whose keys do not compare.
    pub(super) fn signature(&self) -> u16 {
        let code = |term: &Term| {
            let kind = if term.kind == Kind::Float { 19 } else { u16::from(term.kind.decimals()) };
            kind * 2 + u16::from(term.flip == 0) + 1
        };
        self.terms.iter().fold(self.tiebreak as u16, |sum, term| sum.wrapping_mul(41).wrapping_add(code(term)))
    }
}
