//! A board's fields, and the keys that they make.
//!
//! A key is the total (if the fields have weights), each field, and the tie time (unless ties go by
//! member), each as one word that is smaller for the better row.

use serde::{Deserialize, Serialize};

use super::{Bound, Kind, Text, Values, Weight};
use crate::index::{Key, MAX_KEY_WORDS};

pub const MAX_FIELDS: usize = MAX_KEY_WORDS - 2;

/// Stored: see `docs/formats.md` before changing it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

/// Stored: variants may only be appended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TieBreak {
    First,
    Last,
    Member,
}

/// One word of a score.
#[derive(Clone, Copy, PartialEq)]
struct Term {
    kind: Kind,
    /// All ones where higher is better.
    flip: u64,
}

#[derive(Clone, PartialEq)]
pub struct Schema {
    fields: Vec<Field>,
    tiebreak: TieBreak,
    terms: Vec<Term>,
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
        let term = |field: &Field| Term { kind: field.kind, flip: if field.ascending { 0 } else { u64::MAX } };
        let mut terms: Vec<_> = fields.iter().map(term).collect();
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
            terms.insert(0, Term { kind: Kind::Decimal(decimals), flip: u64::MAX });
        }
        Ok(Self { fields, tiebreak, terms, factors })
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
        let total = (!self.factors.is_empty()).then_some(&b"total"[..]);
        total.into_iter().chain(self.fields.iter().map(|field| &field.name[..]))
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
    #[inline(always)]
    pub fn key(&self, values: &[i64], time: i64) -> Option<Key> {
        // The usual board, for which the loops below cost more than the work.
        if self.is_plain() {
            let [score, time] = self.plain_key(values[0], time);
            return Some(Key::from_buf_and_len([score, time, 0, 0], 2));
        }
        self.any_key(values, time)
    }

    /// Whether it has one field, no weight, and ties that go to the first.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.terms.len() == 1 && self.tiebreak == TieBreak::First
    }

    /// As `key`, where `is_plain`.
    #[inline(always)]
    pub fn plain_key(&self, value: i64, time: i64) -> [u64; 2] {
        [self.terms[0].kind.word(value) ^ self.terms[0].flip, Kind::Int.word(time)]
    }

    fn any_key(&self, values: &[i64], time: i64) -> Option<Key> {
        let mut key = Key::new();
        if !self.factors.is_empty() {
            let add = |sum: i128, (factor, &value): (&i128, &i64)| sum.checked_add(factor.checked_mul(value.into())?);
            let total = self.factors.iter().zip(values).try_fold(0, add)?;
            key.push(!Kind::Int.word(total.try_into().ok()?));
        }
        for (term, &value) in self.terms[key.len()..].iter().zip(values) {
            key.push(term.kind.word(value) ^ term.flip);
        }
        match self.tiebreak {
            TieBreak::First => key.push(Kind::Int.word(time)),
            TieBreak::Last => key.push(!Kind::Int.word(time)),
            TieBreak::Member => {}
        }
        Some(key)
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

    #[inline(always)]
    pub fn values(&self, key: &[u64]) -> Values {
        let value = |index: usize| self.term(index, key[index]).1;
        match self.terms.len() {
            1 => Values::from_buf_and_len([value(0), 0, 0, 0], 1),
            terms => (terms - self.fields.len()..terms).map(value).collect(),
        }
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
