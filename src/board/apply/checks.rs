//! What the parts of an effect must satisfy.

use crate::board::effect::{Details, Label, Scores};
use crate::board::settings::{Settings, limits};
use crate::board::views::{ViewId, ViewName};
use crate::calendar::is_printable;
use crate::index::{Checked, Key, MAX_NAMES, Names, ensure};
use crate::score::Schema;

pub fn check_times(times: impl IntoIterator<Item = i64>) -> Checked {
    ensure(times.into_iter().all(is_printable), "a time is out of range")
}

/// Whether `names` can take this member.
#[inline]
pub fn check_member(names: &Names, member: &[u8]) -> Checked {
    ensure(member.len() <= limits::MEMBER_BYTES, "a member is too long")?;
    ensure(names.len() < MAX_NAMES || names.find(member).is_some(), "there are too many members")
}

pub fn check_details(settings: &Settings, details: &Details) -> Checked {
    let group_fits = |(dimension, value): &(u8, &[u8])| {
        usize::from(*dimension) < settings.groups.len() && value.len() <= limits::MEMBER_BYTES
    };
    ensure(details.meta.is_none_or(|meta| meta.len() <= limits::META_BYTES), "metadata is too long")?;
    ensure(details.version.is_none_or(|version| i64::try_from(version).is_ok()), "a version is out of range")?;
    ensure(details.groups.iter().all(group_fits), "a group is unknown or too long")
}

pub fn check_frozen_id(settings: &Settings, view: &ViewId) -> Checked {
    let valid = match view {
        ViewId::All | ViewId::Window(_) => false,
        ViewId::Period(period) => period.has_name() && settings.period(period.unit).is_some(),
        ViewId::Auto(period) => period.has_name(),
        ViewId::Named(name) => name.len() <= limits::NAME_BYTES && !ViewName::is_reserved(name),
    };
    ensure(valid, "a frozen view has an impossible name")
}

pub fn check_label(label: &Label) -> Checked {
    check_times([label.from, Some(label.to), label.expires, label.as_of].into_iter().flatten())
}

/// Whether there is one score for each of so many rows.
pub fn check_count(scores: &Scores, rows: usize) -> Checked {
    ensure(scores.iter().len() == rows, "rows and scores differ in number")
}

#[inline(always)]
pub fn checked_key(schema: &Schema, (values, time): (&[i64], i64)) -> Result<Key, &'static str> {
    ensure(schema.holds(values) && is_printable(time), "a score does not fit the board")?;
    Ok(schema.clamped_key(values, time))
}
