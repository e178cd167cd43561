//! What `RANK.INCR` and `RANK.SET` ask for, and what they are told.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::route::Route;
use crate::board::members::Fingerprint;
use crate::board::settings::{Settings, limits};
use crate::board::views::OpenId;
use crate::index::{Announced, KeyRoom};
use crate::score::{Field, Schema, Values};

#[derive(Clone, Copy, PartialEq)]
pub enum FieldChange {
    Keep,
    Add(i64),
    Set(i64),
}

impl FieldChange {
    /// What the field then stores, or `None` on overflow. `instant` matters only to one that fades.
    #[inline(always)]
    pub(super) fn applied(self, field: &Field, before: i64, instant: i64) -> Option<i64> {
        match self {
            Self::Keep => Some(before),
            Self::Add(amount) => field.add(before, amount, instant),
            Self::Set(value) => field.stored(value, instant),
        }
    }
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
    pub amend: bool,
}

pub struct Write<'a> {
    pub(super) member: Announced<'a>,
    /// One for each field; none for a write that changes only details.
    pub(super) changes: &'a [FieldChange],
    pub(super) rules: &'a Rules<'a>,
    pub(super) route: &'a Route,
    /// The first half of the member's fingerprints, if the write will need any.
    pub(super) owner: u64,
    /// Where fetching ahead saw its row in the first view.
    pub(super) seen: Option<u8>,
}

impl<'a> Write<'a> {
    #[inline(always)]
    pub fn new(
        settings: &Settings,
        member: Announced<'a>,
        changes: &'a [FieldChange],
        rules: &'a Rules<'a>,
        route: &'a Route,
    ) -> Self {
        let is_remembered = settings.capped || rules.id.is_some() || rules.version.is_some();
        Self {
            member,
            changes,
            rules,
            route,
            owner: if is_remembered { Fingerprint::of_member(member.name()) } else { 0 },
            seen: None,
        }
    }

    pub fn member(&self) -> &'a [u8] {
        self.member.name()
    }

    pub(super) fn fingerprint(&self, detail: &[u8]) -> Fingerprint {
        Fingerprint::complete(self.owner, self.member.name(), detail)
    }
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

    pub fn name(self) -> &'static str {
        ["duplicate", "stale", "skipped", "rejected", "capped", "applied"][self as usize]
    }
}

/// Where a write left its member, in the first view of its route.
#[derive(Default)]
pub struct Receipt {
    pub rank: Option<usize>,
    pub previous: Option<usize>,
    /// The key of its row. Empty if it has none.
    pub key: KeyRoom,
    pub view: OpenId,
    /// In place of that, for a frozen view.
    pub schema: Option<Arc<Schema>>,
    /// When the key's fading fields are read.
    pub instant: i64,
    /// For a capped write, what each field gained.
    pub added: Option<Values>,
}
