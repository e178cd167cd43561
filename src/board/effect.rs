//! The changes that can happen to a board, with every decision already made.
//!
//! These types, through `serde`, are the replication stream, the AOF and the RDB. Variants may only
//! be appended, and nothing here may be reordered, retyped or given a new meaning:
//! see `docs/formats.md`.

use std::marker::PhantomData;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::Bytes;
use smallvec::SmallVec;

use super::ledger::{Entry, Topic};
use super::{Definition, OpenId, ViewId};
use crate::calendar::{Period, Span};

/// Receives the effects of a change, in order.
pub trait Journal {
    fn record(&mut self, effect: &Effect);

    /// If not, effects need not be filled in before they are recorded.
    fn is_read(&self) -> bool {
        true
    }
}

impl<F: FnMut(&Effect)> Journal for F {
    fn record(&mut self, effect: &Effect) {
        self(effect);
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Effect<'a> {
    /// Starts an empty board.
    Create(Box<Definition>),
    Alter(Box<Definition>),
    /// The board's time, and how far beyond it the last tie time lies.
    Clock {
        time: i64,
        stamp_ahead: i64,
    },
    /// Sets the fields of the same names in the board.
    Guard {
        sealed: i64,
        doubt: Option<Span>,
        reached: i64,
    },
    /// Drops all that the ledgers hold, as their times are void.
    Rewind,
    /// Gives the member these rows.
    Scores {
        #[serde(borrow)]
        member: &'a Bytes,
        rows: Few<(OpenId, Score)>,
    },
    /// Changes what is given, and leaves the rest.
    Details {
        member: &'a Bytes,
        details: Details<'a>,
        deadline: Option<Option<i64>>,
    },
    /// Takes the member out of one open view.
    Leave {
        member: &'a Bytes,
        view: OpenId,
    },
    /// Takes the member out of all open views and clears its details. The higher of its version and
    /// this one is remembered until `until`.
    Remove {
        member: &'a Bytes,
        version: u64,
        until: i64,
    },
    Hide {
        member: &'a Bytes,
        hidden: bool,
    },
    Purge {
        member: &'a Bytes,
    },
    Remember {
        topic: Topic,
        entry: Entry,
    },
    /// Forgets the entries that end by `through`.
    Forget {
        topic: Topic,
        through: i64,
    },
    Open {
        period: Period,
        span: Span,
    },
    Park {
        period: Period,
        parked: bool,
    },
    /// Keeps the best rows of an open view. Members left in none are removed, as by `Remove`.
    Trim {
        view: OpenId,
        keep: u64,
        until: i64,
    },
    /// Empties `all`, or closes a period. Members keep their details.
    Clear {
        view: OpenId,
    },
    /// Makes or replaces `target`: a copy of `source` without the members whose deadlines had come
    /// by `at`, cut to its `top`.
    Freeze {
        source: ViewId,
        target: ViewId,
        label: Label,
        at: i64,
        top: Option<u64>,
    },
    Drop {
        view: ViewId,
    },
    Rename {
        view: ViewId,
        to: ViewId,
    },
    /// Many members' rows in one open view.
    Rows {
        view: OpenId,
        rows: Vec<(&'a Bytes, Score)>,
    },
    /// Makes or replaces a frozen view, empty or as an exact copy of `base`.
    Restore {
        target: ViewId,
        base: Option<ViewId>,
        label: Label,
        total: u64,
    },
    /// Takes members out of a frozen view, then puts rows in.
    FrozenRows {
        view: ViewId,
        gone: Vec<&'a Bytes>,
        rows: Vec<FrozenRow<'a>>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Score {
    /// One for each field.
    pub values: Few<i64>,
    /// 0 on a board that keeps no times.
    pub time: i64,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details<'a> {
    #[serde(borrow)]
    pub meta: Option<&'a Bytes>,
    pub version: Option<u64>,
    /// A dimension's index and a value, which is empty for no group.
    pub groups: Vec<(u8, &'a Bytes)>,
}

/// A member as a frozen view knows it. What its details leave out, it does not have.
#[derive(Debug, Serialize, Deserialize)]
pub struct FrozenRow<'a> {
    #[serde(borrow)]
    pub member: &'a Bytes,
    pub score: Score,
    pub hidden: bool,
    pub details: Details<'a>,
}

/// The times of a frozen view.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Label {
    pub from: Option<i64>,
    pub to: i64,
    pub expires: Option<i64>,
}

/// A short list that needs no allocation. Unlike `SmallVec`'s own `serde` support, it reserves
/// nothing for the length that the input claims.
#[derive(Debug)]
pub struct Few<T>(pub SmallVec<[T; 4]>);

impl<T: Serialize> Serialize for Few<T> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0[..].serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Few<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = Few<T>;

            fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str("a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Few<T>, A::Error> {
                let mut items = SmallVec::new();
                while let Some(item) = input.next_element()? {
                    items.push(item);
                }
                Ok(Few(items))
            }
        }
        deserializer.deserialize_seq(Items(PhantomData))
    }
}
