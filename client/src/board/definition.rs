//! The arguments of `RANK.CREATE` and `RANK.ALTER`.

use super::{Field, FieldType, TieBreak, Ties, Unit};

/// What a new board is to be like, or what is to change in one. The server checks it. With nothing added, the board has one
/// integer field named `score`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Definition {
    pub(super) words: Vec<String>,
}

impl Definition {
    /// The default board.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a field.
    pub fn field(mut self, field: Field) -> Self {
        self = self.words(["FIELD", &field.name]);
        self = match (field.kind, &field.ratio, field.halflife) {
            (FieldType::Decimal(digits), Some((above, below)), _) => {
                self.words(["RATIO", above, below, &digits.to_string()])
            }
            (_, _, Some(halflife)) => self.words(["HALFLIFE", &halflife.as_secs_f64().to_string()]),
            (FieldType::Int, ..) => self.words(["INT"]),
            (FieldType::Decimal(digits), ..) => self.words(["DECIMAL", &digits.to_string()]),
            (FieldType::Float, ..) => self.words(["FLOAT"]),
        };
        if let Some(least) = &field.atleast {
            self = self.words(["ATLEAST", least]);
        }
        self = self.words(field.ascending.then_some("ASC"));
        if let Some(weight) = &field.weight {
            self = self.words(["WEIGHT", weight]);
        }
        match &field.cap {
            Some((amount, unit)) => self.words(["CAP", amount, "PER", unit.as_str()]),
            None => self,
        }
    }

    /// Sets the order of equal scores.
    pub fn tiebreak(self, tiebreak: TieBreak) -> Self {
        self.words(["TIEBREAK", tiebreak.as_str()])
    }

    /// Sets the numbering of equal scores.
    pub fn ties(self, ties: Ties) -> Self {
        self.words(["TIES", ties.as_str()])
    }

    /// Adds a group.
    pub fn group(self, name: &str) -> Self {
        self.words(["GROUP", name])
    }

    /// Adds a group that is also ranked itself, for [`Query::by`](crate::Query::by).
    pub fn group_with_totals(self, name: &str) -> Self {
        self.words(["GROUP", name, "TOTALS"])
    }

    /// Adds a period, of which `keep` past ones stay readable.
    pub fn period(self, unit: Unit, keep: u32) -> Self {
        self.words(["PERIOD", unit.as_str(), "KEEP", &keep.to_string()])
    }

    /// Adds a rolling window over the last `n` units.
    pub fn rolling(self, n: u32, unit: Unit) -> Self {
        self.words(["ROLLING", &n.to_string(), unit.as_str()])
    }

    /// Adds any other arguments, such as `["TZ", "Europe/Paris"]` or a [`Schema`](crate::Schema)'s
    /// `create`.
    pub fn words(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }
}
