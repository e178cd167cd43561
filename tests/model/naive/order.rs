//! Scores, and the order of rows.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::number::{Kind, Number, decimals, scaled};
use super::{Answer, Refusal::Error};
use crate::expect::Expect;

/// One value for each field and ratio, after the total if there is one.
pub type Score = Vec<Number>;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub ascending: bool,
    pub weight: Option<String>,
    /// The names of a ratio's numerator and denominator.
    pub ratio: Option<[String; 2]>,
    pub at_least: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TieBreak {
    First,
    Last,
    Member,
    /// Member bytes descending.
    SortedSet,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub score: Score,
    pub time: i64,
    /// In a window: the sums of the increments in each unit, by its start. So they go when the row does.
    pub units: BTreeMap<i64, Vec<Number>>,
    /// In a period that has ended and is still open: the row's own groups.
    pub groups: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// Those that writes give values for.
    pub fields: Vec<Field>,
    /// Those and the ratios, as they were defined.
    pub all: Vec<Field>,
    pub tie_break: TieBreak,
    /// How often the weights have been changed.
    pub changes: usize,
}

/// What a position stands for.
#[derive(Clone, Debug)]
pub struct Place {
    pub order: Rc<Order>,
    pub member: String,
    pub entry: Entry,
}

impl Place {
    pub fn compare(&self, other: &Place) -> Ordering {
        self.order.rows((&self.member, &self.entry), (&other.member, &other.entry))
    }
}

impl Order {
    pub fn new(all: Vec<Field>, tie_break: TieBreak) -> Self {
        Self { fields: all.iter().filter(|field| field.ratio.is_none()).cloned().collect(), all, tie_break, changes: 0 }
    }

    /// Whether rows of the two compare, however each came by its weights.
    pub fn agrees(&self, other: &Self) -> bool {
        (&self.all, self.tie_break) == (&other.all, other.tie_break)
    }

    pub fn agrees_but_for_weights(&self, other: &Self) -> bool {
        let blank = |order: &Self| {
            let blank = |field: &Field| Field { weight: field.weight.as_ref().map(|_| String::new()), ..field.clone() };
            Self::new(order.all.iter().map(blank).collect(), order.tie_break)
        };
        blank(self) == blank(other)
    }

    pub fn signature(&self) -> String {
        format!("{self:?}")
    }

    pub fn weighted(&self) -> bool {
        self.fields[0].weight.is_some()
    }

    pub fn timed(&self) -> bool {
        matches!(self.tie_break, TieBreak::First | TieBreak::Last)
    }

    pub fn field(&self, name: &str) -> Answer<usize> {
        self.fields.iter().position(|field| field.name == name).ok_or(Error)
    }

    /// The name and kind of each value in a score.
    pub fn columns(&self) -> Vec<(&str, Kind)> {
        let total = self.weighted().then(|| ("total", Kind::Decimal(self.total_digits())));
        total.into_iter().chain(self.all.iter().map(|field| (&*field.name, field.kind))).collect()
    }

    fn total_digits(&self) -> u32 {
        let digits = |field: &Field| field.kind.digits() + field.weight.as_deref().map_or(0, decimals);
        self.all.iter().map(digits).max().unwrap()
    }

    /// A score without its total and its ratios.
    pub fn values(&self, score: &[Number]) -> Vec<Number> {
        let values = self.all.iter().zip(&score[usize::from(self.weighted())..]);
        values.filter(|(field, _)| field.ratio.is_none()).map(|(_, value)| *value).collect()
    }

    fn value_of(&self, field: &Field, values: &[Number]) -> Number {
        let Some(parts) = &field.ratio else { return values[self.field(&field.name).unwrap()] };
        // Both in billionths.
        let [above, below] = parts.each_ref().map(|name| {
            let at = self.field(name).unwrap();
            scaled(&self.fields[at].kind.print(values[at]), 9).unwrap()
        });
        if below <= 0 || field.at_least.as_ref().is_some_and(|least| below < scaled(least, 9).unwrap()) {
            return Number::Nil;
        }
        let size = above.abs() * 10_i128.pow(field.kind.digits());
        let size = size / below + i128::from(size % below * 2 >= below);
        Number::Exact(size * above.signum())
    }

    /// Reads one value for each field.
    pub fn parse(&self, words: &[String]) -> Answer<Vec<Number>> {
        if words.len() != self.fields.len() {
            return Err(Error);
        }
        self.fields.iter().zip(words).map(|(field, word)| field.kind.parse(word).ok_or(Error)).collect()
    }

    /// Adds up values of exact fields, field by field.
    pub fn sum<'a>(&self, rows: impl IntoIterator<Item = &'a Vec<Number>>) -> Vec<Number> {
        let add = |sums: Vec<Number>, row: &Vec<Number>| sums.iter().zip(row).map(|(a, b)| a.plus(*b)).collect();
        rows.into_iter().fold(vec![Number::Exact(0); self.fields.len()], add)
    }

    /// What one unit of each field and ratio adds to the total.
    pub fn factors(&self) -> impl Iterator<Item = i128> {
        let digits = self.total_digits();
        self.all.iter().map(move |field| scaled(field.weight.as_ref().unwrap(), digits - field.kind.digits()).unwrap())
    }

    /// Adds the ratios and the total, and refuses what overflows.
    pub fn score(&self, values: Vec<Number>) -> Answer<Score> {
        let given = values.into_iter().map(|value| value.checked().ok_or(Error)).collect::<Answer<Vec<_>>>()?;
        let (score, stopped) = self.stopped_score(&given);
        if stopped { Err(Error) } else { Ok(score) }
    }

    /// Adds the ratios and the total. Each stops at its range's end, and the flag tells whether one had to.
    pub fn stopped_score(&self, given: &[Number]) -> (Score, bool) {
        let mut stopped = false;
        let mut stop = |value: Number, low: i64, high: i64| {
            stopped |= value.within(low, high) != value;
            value.within(low, high)
        };
        let mut score = Score::new();
        for field in &self.all {
            let end = i64::MAX - 1;
            let (low, high) = if field.ratio.is_some() { (-end, end) } else { (i64::MIN, i64::MAX) };
            score.push(stop(self.value_of(field, given), low, high));
        }
        if self.weighted() {
            let terms = score.iter().zip(self.factors()).map(|(value, factor)| value.times(factor));
            let total = terms.fold(Number::Exact(0), Number::plus);
            score.insert(0, stop(total, i64::MIN, i64::MAX));
        }
        (score, stopped)
    }

    /// `Less` is better.
    pub fn scores(&self, a: &[Number], b: &[Number]) -> Ordering {
        let Some(at) = a.iter().zip(b).position(|(a, b)| a != b) else {
            return Ordering::Equal;
        };
        let field = at.checked_sub(usize::from(self.weighted()));
        let ascending = field.is_some_and(|field| self.all[field].ascending);
        if b[at] == Number::Nil || (a[at] != Number::Nil && (a[at] < b[at]) == ascending) {
            Ordering::Less
        } else {
            Ordering::Greater
        }
    }

    pub fn rows(&self, (a_name, a): (&str, &Entry), (b_name, b): (&str, &Entry)) -> Ordering {
        self.scores(&a.score, &b.score).then_with(|| match self.tie_break {
            TieBreak::First => (a.time, a_name).cmp(&(b.time, b_name)),
            TieBreak::Last => (b.time, a_name).cmp(&(a.time, b_name)),
            TieBreak::Member => a_name.cmp(b_name),
            TieBreak::SortedSet => b_name.cmp(a_name),
        })
    }

    pub fn expect(&self, score: &[Number], json: bool) -> Expect {
        let columns = self.columns().into_iter().zip(score);
        let mut values = columns.map(|((name, kind), value)| (name.to_owned(), kind.expect(*value)));
        match score.len() {
            1 => values.next().unwrap().1,
            _ if json => Expect::Map(values.collect()),
            _ => Expect::List(values.map(|(_, value)| value).collect()),
        }
    }
}
