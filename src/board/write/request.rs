//! What `RANK.INCR` and `RANK.SET` ask for, and what they are told.

use arrayvec::ArrayVec;

use super::route::Route;
use crate::board::settings::limits;
use crate::index::{Announced, Key};
use crate::score::Values;

#[derive(Clone, Copy, PartialEq)]
pub enum FieldChange {
    Keep,
    Add(i64),
    Set(i64),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Condition {
    #[default]
    Always,
    IfAbsent,
    IfPresent,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Deadline {
    /// A write with values restarts `MEMBERTTL`.
    #[default]
    Default,
    Keep,
    Persist,
    /// In microseconds.
    After(i64),
}

/// The options of a write. The defaults change nothing.
#[derive(Default)]
pub struct Rules<'a> {
    pub condition: Condition,
    pub if_equal: Option<Values>,
    pub version: Option<u64>,
    pub id: Option<&'a [u8]>,
    pub meta: Option<&'a [u8]>,
    /// A dimension's index and a value, which is empty to leave the group.
    pub groups: ArrayVec<(u8, &'a [u8]), { limits::GROUPS }>,
    pub deadline: Deadline,
    pub no_partial: bool,
    pub best: bool,
}

#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub member: Announced<'a>,
    /// One for each field; none for a write that changes only details.
    pub changes: &'a [FieldChange],
    pub rules: &'a Rules<'a>,
    pub route: &'a Route,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Duplicate,
    Stale,
    Skipped,
    Rejected,
    Capped,
    Applied,
}

impl Status {
    #[inline(always)]
    pub fn is_written(self) -> bool {
        matches!(self, Self::Capped | Self::Applied)
    }
}

/// Where a write left its member, in the first view of its route.
#[derive(Default)]
pub struct Receipt {
    pub rank: Option<usize>,
    pub previous: Option<usize>,
    /// The key of its row. Empty if it has none.
    pub key: Key,
    /// For a capped write, what each field gained.
    pub added: Option<Values>,
}
