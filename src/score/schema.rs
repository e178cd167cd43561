//! A board's fields, and the keys that they make.
//!
//! *Fields* are what a write gives values for. *Terms* are what a score consists of: the fields, and what
//! is computed from them. A key is the terms and then the tie time (unless ties go by member), each as
//! one word that is smaller for the better row.

use arrayvec::ArrayVec;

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
    /// Whether its weights are not those that its board was created with.
    is_reweighted: bool,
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

/// Replaces the weights of the fields, and then of the ratios.
pub fn set_weights(fields: &mut [Field], ratios: &mut [Ratio], weights: &[Weight]) -> Result<(), &'static str> {
    let all = fields.iter_mut().chain(ratios.iter_mut().map(|ratio| &mut ratio.field));
    let old: Vec<_> = all.filter_map(|field| field.weight.as_mut()).collect();
    if old.len() != weights.len() {
        return Err("a formula does not have a weight for each field");
    }
    old.into_iter().zip(weights).for_each(|(old, new)| *old = *new);
    Ok(())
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
        Ok(Self {
            fields,
            ratios,
            tiebreak,
            fades,
            is_reweighted: false,
            terms,
            places,
            factors: factors.unwrap_or_default(),
        })
    }

    /// The same with a weight for each field and then each ratio, or none if it has none.
    pub fn with_weights(&self, weights: &[Weight], is_reweighted: bool) -> Result<Self, &'static str> {
        let (mut fields, mut ratios) = (self.fields.clone(), Vec::from_iter(self.ratios.iter().map(|it| it.0.clone())));
        set_weights(&mut fields, &mut ratios, weights)?;
        Ok(Self { is_reweighted, ..Self::new(fields, &ratios, self.tiebreak)? })
    }

    fn all_fields(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().chain(self.ratios.iter().map(|ratio| &ratio.0.field))
    }

    pub fn weights(&self) -> impl Iterator<Item = Weight> {
        self.all_fields().filter_map(|field| field.weight)
    }

    #[inline(always)]
    pub fn is_weighted(&self) -> bool {
        !self.factors.is_empty()
    }

    pub fn is_reweighted(&self) -> bool {
        self.is_reweighted
    }

    /// Whether new weights could make it the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other || self.with_weights(&Vec::from_iter(other.weights()), other.is_reweighted).as_ref() == Ok(other)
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
    pub fn spell_key(&self, values: &[i64], time: i64, push: impl FnMut(u64)) -> Option<()> {
        self.spell::<false>(values, time, push)
    }

    /// The key for a change that cannot fail. What would overflow stops at the end of its range.
    #[inline]
    pub fn clamped_key(&self, values: &[i64], time: i64) -> Key {
        let mut key = Key::new();
        self.spell::<true>(values, time, |word| key.push(word));
        key
    }

    #[inline(always)]
    fn spell<const CLAMPS: bool>(&self, values: &[i64], time: i64, mut push: impl FnMut(u64)) -> Option<()> {
        let mut ratios = ArrayVec::<_, MAX_FIELDS>::new();
        for (_, quotient) in &self.ratios {
            let ratio = quotient.of(values);
            let limited = ratio.map(|ratio| ratio.clamp(-Quotient::LIMIT, Quotient::LIMIT));
            ratios.push((CLAMPS || limited == ratio).then_some(limited)?);
        }
        for term in &self.terms {
            push(match term.source {
                Source::Field(index) | Source::Fading(index, _) => term.word(values[usize::from(index)]),
                Source::Ratio(index) => ratios[usize::from(index)].map_or(NIL, |ratio| term.word(ratio)),
                Source::Total => term.word(self.total(values, &ratios).map_or_else(|end| CLAMPS.then_some(end), Some)?),
            });
        }
        match self.tiebreak {
            TieBreak::First => push(Kind::Int.word(time)),
            TieBreak::Last => push(!Kind::Int.word(time)),
            TieBreak::Member => {}
        }
        Some(())
    }

    /// The error is the end of the range that it is past.
    #[inline(always)]
    fn total(&self, values: &[i64], ratios: &[Option<i64>]) -> Result<i64, i64> {
        let (of_fields, of_ratios) = self.factors.split_at(self.fields.len());
        let add =
            |sum: i64, (value, &factor): (i64, &i128)| sum.checked_add(value.checked_mul(factor.try_into().ok()?)?);
        let (fields, ratios) = (values.iter().copied(), ratios.iter().map(|ratio| ratio.unwrap_or(0)));
        let sum = fields.clone().zip(of_fields).try_fold(0, add);
        sum.and_then(|sum| ratios.clone().zip(of_ratios).try_fold(sum, add))
            .map_or_else(|| self.wide_total(fields.chain(ratios)), Ok)
    }

    /// The same where a part of it needs more than 64 bits.
    #[cold]
    fn wide_total(&self, values: impl Iterator<Item = i64> + Clone) -> Result<i64, i64> {
        let parts = values.zip(&self.factors);
        let exact =
            parts.clone().try_fold(0_i128, |sum, (value, factor)| sum.checked_add(factor.checked_mul(value.into())?));
        let rough = || parts.map(|(value, &factor)| value as f64 * factor as f64).sum::<f64>();
        let total = exact.unwrap_or_else(|| if rough() < 0.0 { i128::MIN } else { i128::MAX });
        total.try_into().map_err(|_| if total < 0 { i64::MIN } else { i64::MAX })
    }

    /// Raises the largest magnitude of each word of the score after the total.
    #[inline(never)]
    pub fn raise_peaks(&self, key: &[u64], peaks: &mut Vec<u64>) {
        if peaks.is_empty() {
            *peaks = vec![0; self.factors.len()];
        }
        for ((term, &word), peak) in self.terms[1..].iter().zip(&key[1..]).zip(peaks) {
            let size = term.stored(word).unsigned_abs();
            if size > *peak && (word != NIL || !matches!(term.source, Source::Ratio(_))) {
                *peak = size;
            }
        }
    }

    /// Whether the total fits even if every field and ratio were at such a peak.
    pub fn total_holds(&self, peaks: &[u64]) -> bool {
        let factor = |term: &Term| match term.source {
            Source::Field(index) | Source::Fading(index, _) => self.factors[usize::from(index)],
            Source::Ratio(index) => self.factors[self.fields.len() + usize::from(index)],
            Source::Total => 0,
        };
        let parts =
            self.terms.iter().skip(1).zip(peaks).map(|(term, &peak)| factor(term).abs().saturating_mul(peak.into()));
        parts.fold(0, i128::saturating_add) <= i64::MAX.into()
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

    /// Sixteen bits that differ, as a rule, between weights.
    pub(super) fn weights_signature(&self) -> u16 {
        let mix = |sum: u64, part: u64| (sum.rotate_left(29) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (self.weights().flat_map(|weight| [weight.digits as u64, weight.decimals.into()]).fold(1, mix) >> 48) as u16
    }

    /// Sixteen bits that differ, as a rule, between schemas whose keys do not compare.
    pub(super) fn signature(&self) -> u16 {
        self.terms.iter().fold(self.tiebreak as u16, |sum, term| sum.wrapping_mul(41).wrapping_add(term.code()))
    }
}
