//! A board's fields, and the keys that they make.
//!
//! *Fields* are what a write gives values for. *Terms* are what a score consists of: the fields, and what
//! is computed from them. A key is the terms and then the tie time (unless ties go by member), each as
//! one word that is smaller for the better row.

use super::field::Quotient;
use super::term::{NIL, Source, Term};
use super::{Field, Kind, Ratio, Weight};
use crate::index::{Key, MAX_KEY_WORDS};

/// Fields and ratios together.
pub const MAX_FIELDS: usize = MAX_KEY_WORDS - 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TieBreak {
    #[default]
    First,
    Last,
    Member,
}

#[derive(Clone, PartialEq)]
pub struct Schema {
    fields: Vec<Field>,
    ratios: Vec<(Ratio, Quotient)>,
    tiebreak: TieBreak,
    fades: bool,
    terms: Vec<Term>,
    /// The term of each field.
    places: Vec<u8>,
    /// What a unit of each field, and then of each ratio, adds to the total's digits. Empty without weights.
    factors: Vec<i128>,
}

/// The total's decimals, and the factor of each of `all`. `None` without weights.
fn weigh<'a>(all: impl Iterator<Item = &'a Field> + Clone) -> Result<Option<(u8, Vec<i128>)>, &'static str> {
    if all.clone().all(|field| field.weight.is_none()) {
        return Ok(None);
    }
    if all.clone().any(|field| field.half_life.is_some()) {
        return Err("a board with a HALFLIFE field takes no WEIGHT");
    }
    let weighted = |field: &Field| match field.weight {
        None => Err("WEIGHT must be on every field or on none; use WEIGHT 0 to leave one out"),
        Some(_) if field.kind == Kind::Float => Err("a FLOAT field takes no WEIGHT; use DECIMAL"),
        Some(weight) if weight.decimals > Weight::MAX_DECIMALS => Err("a WEIGHT has too many decimals"),
        Some(weight) => Ok((weight.digits, weight.decimals + field.kind.decimals())),
    };
    let weights = all.map(weighted).collect::<Result<Vec<_>, _>>()?;
    let decimals = weights.iter().map(|weight| weight.1).max().unwrap_or(0);
    let factor = |&(digits, own): &(i64, u8)| i128::from(digits) * 10_i128.pow(u32::from(decimals - own));
    Ok(Some((decimals, weights.iter().map(factor).collect())))
}

impl Schema {
    pub fn new(fields: Vec<Field>, ratios: &[Ratio], tiebreak: TieBreak) -> Result<Self, &'static str> {
        let all = fields.iter().chain(ratios.iter().map(|ratio| &ratio.field));
        if fields.is_empty() || all.clone().count() > MAX_FIELDS {
            return Err("the limit is 16 fields");
        }
        if all.clone().any(|field| field.kind.decimals() > 9) {
            return Err("DECIMAL takes 0 to 9 digits");
        }
        let mut terms = Vec::with_capacity(all.clone().count() + 1);
        for (index, field) in (0..).zip(&fields) {
            let source = match field.half_life {
                None => Source::Field(index),
                Some(half_life) if field.kind == Kind::Float => Source::Fading(index, half_life),
                Some(_) => return Err("a HALFLIFE field takes amounts as a FLOAT does"),
            };
            terms.push(Term::new(source, field));
        }
        for (index, ratio) in (0..).zip(ratios) {
            if usize::from(ratio.place) > terms.len() || !ratios.is_sorted_by(|a, b| a.place < b.place) {
                return Err("a RATIO is out of place");
            }
            terms.insert(ratio.place.into(), Term::new(Source::Ratio(index), &ratio.field));
        }
        let (decimals, factors) = weigh(all)?.unzip();
        if let Some(decimals) = decimals {
            terms.insert(0, Term::new(Source::Total, &Field::new(b"", Kind::Decimal(decimals))));
        }
        let is_field = |term: &Term| matches!(term.source, Source::Field(_) | Source::Fading(..));
        let places = (0..).zip(&terms).filter(|(_, term)| is_field(term)).map(|(at, _)| at).collect();
        let ratios = ratios.iter().map(|ratio| Quotient::new(ratio, &fields).map(|quotient| (ratio.clone(), quotient)));
        let (ratios, fades) = (ratios.collect::<Result<_, _>>()?, fields.iter().any(|field| field.half_life.is_some()));
        Ok(Self { fields, ratios, tiebreak, fades, terms, places, factors: factors.unwrap_or_default() })
    }

    #[inline(always)]
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    #[inline(always)]
    pub(super) fn terms(&self) -> &[Term] {
        &self.terms
    }

    pub fn tiebreak(&self) -> TieBreak {
        self.tiebreak
    }

    /// Whether what its keys show changes with time.
    #[inline(always)]
    pub fn fades(&self) -> bool {
        self.fades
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
            Source::Field(index) | Source::Fading(index, _) => &self.fields[usize::from(index)].name[..],
            Source::Ratio(index) => &self.ratios[usize::from(index)].0.field.name[..],
            Source::Total => b"total",
        })
    }

    /// What may be out of range when there is no key, for an error to name.
    pub fn computed_terms(&self) -> &'static str {
        match (self.ratios.is_empty(), self.factors.is_empty()) {
            (true, _) => "the weighted total",
            (false, true) => "a ratio",
            (false, false) => "a ratio or the weighted total",
        }
    }

    pub fn first_kind(&self) -> Kind {
        self.terms[0].shown_kind()
    }

    /// The key for what each field stores. `None` if the total or a ratio overflows.
    pub fn key(&self, values: &[i64], time: i64) -> Option<Key> {
        let mut key = Key::new();
        self.spell_key(values, time, |word| key.push(word)).map(|()| key)
    }

    /// As `key`, word by word.
    #[inline(always)]
    pub fn spell_key(&self, values: &[i64], time: i64, mut push: impl FnMut(u64)) -> Option<()> {
        for &term in &self.terms {
            push(match term.source {
                Source::Field(index) | Source::Fading(index, _) => term.word(values[usize::from(index)]),
                Source::Ratio(index) => self.ratio_word(term, index, values)?,
                Source::Total => term.word(self.total(values)?),
            });
        }
        match self.tiebreak {
            TieBreak::First => push(Kind::Int.word(time)),
            TieBreak::Last => push(!Kind::Int.word(time)),
            TieBreak::Member => {}
        }
        Some(())
    }

    #[inline(never)]
    fn ratio_word(&self, term: Term, index: u8, values: &[i64]) -> Option<u64> {
        let Some(ratio) = self.ratios[usize::from(index)].1.of(values) else { return Some(NIL) };
        (ratio.abs() <= Quotient::LIMIT).then(|| term.word(ratio as i64))
    }

    #[inline(never)]
    fn total(&self, values: &[i64]) -> Option<i64> {
        let ratios = self.ratios.iter().map(|ratio| ratio.1.of(values).unwrap_or(0));
        let mut parts = values.iter().map(|&value| i128::from(value)).chain(ratios).zip(&self.factors);
        parts.try_fold(0_i128, |sum, (value, factor)| sum.checked_add(factor.checked_mul(value)?))?.try_into().ok()
    }

    /// Whether these are one possible stored value for each field.
    #[inline]
    pub fn holds(&self, values: &[i64]) -> bool {
        values.len() == self.fields.len() && self.fields.iter().zip(values).all(|(field, &value)| field.holds(value))
    }

    /// Whether fields of at most these magnitudes are sure to fit until `instant`, and what is computed from
    /// them too. That of a field that fades makes no difference.
    pub fn surely_holds(&self, magnitudes: &[f64], instant: i64) -> bool {
        // Just under 2^63, by more than these sums can have been rounded.
        const SAFE: f64 = 9e18;
        let fits = |(field, &size): (&Field, &f64)| match field.half_life {
            Some(half_life) => half_life.lasts_until(instant),
            None => size < if field.kind == Kind::Float { 1e308 } else { SAFE },
        };
        let ratios = self.ratios.iter().map(|ratio| ratio.1.bound(magnitudes));
        let parts = magnitudes.iter().copied().chain(ratios.clone()).zip(&self.factors);
        let total: f64 = parts.map(|(size, factor)| factor.abs() as f64 * size).sum();
        ratios.chain([total]).all(|size| size < SAFE) && self.fields.iter().zip(magnitudes).all(fits)
    }

    /// What one field stores in a key.
    #[inline(always)]
    pub fn value(&self, key: &[u64], field: usize) -> i64 {
        let term = usize::from(self.places[field]);
        self.terms[term].stored(key[term])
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

    /// Sixteen bits that differ, as a rule, between schemas whose keys do not compare.
    pub(super) fn signature(&self) -> u16 {
        self.terms.iter().fold(self.tiebreak as u16, |sum, term| sum.wrapping_mul(41).wrapping_add(term.code()))
    }
}
