//! Scores, and the order of rows.

use std::cmp::Ordering;
use std::rc::Rc;

use super::number::{Kind, Number, decimals, scaled};
use super::{Answer, Refusal::Error};
use crate::expect::Expect;

/// One value for each field, after the total if there is one.
pub type Score = Vec<Number>;

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub ascending: bool,
    pub weight: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TieBreak {
    First,
    Last,
    Member,
    /// Member bytes descending.
    SortedSet,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub score: Score,
    pub time: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub fields: Vec<Field>,
    pub tie_break: TieBreak,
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
        total.into_iter().chain(self.fields.iter().map(|field| (&*field.name, field.kind))).collect()
    }

    fn total_digits(&self) -> u32 {
        let digits = |field: &Field| field.kind.digits() + field.weight.as_deref().map_or(0, decimals);
        self.fields.iter().map(digits).max().unwrap()
    }

    /// A score without its total.
    pub fn values<'a>(&self, score: &'a [Number]) -> &'a [Number] {
        &score[usize::from(self.weighted())..]
    }

    /// Reads one value for each field.
    pub fn parse(&self, words: &[String]) -> Answer<Vec<Number>> {
        if words.len() != self.fields.len() {
            return Err(Error);
        }
        self.fields.iter().zip(words).map(|(field, word)| field.kind.parse(word).ok_or(Error)).collect()
    }

    /// Adds the total, and refuses what overflows.
    pub fn score(&self, mut values: Vec<Number>) -> Answer<Score> {
        if self.weighted() {
            let terms = self.fields.iter().zip(&values).map(|(field, value)| {
                let digits = self.total_digits() - field.kind.digits();
                value.times(scaled(field.weight.as_ref().unwrap(), digits).unwrap())
            });
            values.insert(0, terms.fold(Number::Exact(0), Number::plus));
        }
        values.into_iter().map(|value| value.checked().ok_or(Error)).collect()
    }

    /// `Less` is better.
    pub fn scores(&self, a: &[Number], b: &[Number]) -> Ordering {
        let Some(at) = a.iter().zip(b).position(|(a, b)| a != b) else {
            return Ordering::Equal;
        };
        let field = at.checked_sub(usize::from(self.weighted()));
        let ascending = field.is_some_and(|field| self.fields[field].ascending);
        if (a[at] < b[at]) == ascending { Ordering::Less } else { Ordering::Greater }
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
