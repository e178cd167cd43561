//! Carrying out effects.
//!
//! Effects also come from files and other servers, so each is checked before it changes anything,
//! and no sequence of them can break an invariant.

mod builder;
mod members;
mod views;

pub use builder::Builder;

use super::effect::{Details, Label, Score};
use super::ledger::{Ledger, Topic};
use super::{Board, Effect, OpenId, Result, Settings, ViewId, ViewName, limits};
use crate::calendar::is_printable;
use crate::index::{Checked, Key, MAX_NAMES, Names, discard, ensure};
use crate::score::Schema;

impl Board {
    pub fn apply(&mut self, effect: &Effect) -> Result<()> {
        match effect {
            Effect::Create(_) => return Err("the board is defined twice".into()),
            Effect::Alter(definition) => {
                ensure(self.settings.can_become(definition), "a fixed setting changes")?;
                self.settings = Settings::new((**definition).clone())?;
                self.agenda.set(None);
            }
            &Effect::Clock { time, stamp_ahead } => {
                let stamp = time.saturating_add(stamp_ahead);
                ensure(time >= 0, "the clock is before 1970")?;
                check_times([time, stamp])?;
                self.set_clock(time, stamp);
            }
            &Effect::Guard { sealed, doubt, reached } => {
                check_times(doubt.iter().flat_map(|span| [span.from, span.to]).chain([sealed, reached]))?;
                (self.sealed, self.doubt, self.reached) = (sealed, doubt, reached);
                self.agenda.set(None);
            }
            Effect::Rewind => {
                self.finish_evictions();
                discard(self.ledgers.iter().map(Ledger::len).sum(), std::mem::take(&mut self.ledgers));
            }
            Effect::Scores { member, rows } => self.apply_scores(member, &rows.0)?,
            Effect::Details { member, details, deadline } => self.apply_details(member, details, *deadline)?,
            Effect::Leave { member, view } => self.leave(member, self.require_open(*view)?),
            Effect::Remove { member, version, until } => {
                check_times([*until])?;
                ensure(i64::try_from(*version).is_ok(), "a version is out of range")?;
                self.remove(member, *version, *until);
            }
            Effect::Hide { member, hidden } => self.hide(member, *hidden)?,
            Effect::Purge { member } => self.purge(member),
            Effect::Remember { topic, entry } => {
                ensure(is_printable(entry.until) && entry.value >= 0, "a remembered value is out of range")?;
                self.ledger_mut(*topic).put(*entry);
            }
            Effect::Forget { topic, through } => {
                check_times([*through])?;
                self.ledger_mut(*topic).forget(*through);
                self.busy = true;
            }
            Effect::Rows { view, rows } => self.apply_rows(*view, rows)?,
            _ => {
                self.apply_to_views(effect)?;
                self.agenda.set(None);
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn set_clock(&mut self, time: i64, stamp: i64) {
        if time < self.clock || self.agenda.get().is_some_and(|due| due <= time) {
            self.agenda.set(None);
        }
        (self.clock, self.stamp) = (time, stamp);
    }

    pub(super) fn ledger(&self, topic: Topic) -> Option<&Ledger> {
        self.ledgers.get(topic as usize)
    }

    pub(super) fn ledgers(&self) -> impl Iterator<Item = (Topic, &Ledger)> {
        Topic::ALL.into_iter().zip(&self.ledgers)
    }

    fn ledger_mut(&mut self, topic: Topic) -> &mut Ledger {
        if self.ledgers.is_empty() {
            self.ledgers = vec![Ledger::default(); Topic::ALL.len()];
        }
        &mut self.ledgers[topic as usize]
    }

    fn require_open(&self, view: OpenId) -> std::result::Result<usize, &'static str> {
        self.open_index(view).ok_or("a view is not open")
    }
}

fn check_times(times: impl IntoIterator<Item = i64>) -> Checked {
    ensure(times.into_iter().all(is_printable), "a time is out of range")
}

/// Whether `names` can take this member.
fn check_member(names: &Names, member: &[u8]) -> Checked {
    ensure(member.len() <= limits::MEMBER_BYTES, "a member is too long")?;
    ensure(names.len() < MAX_NAMES || names.find(member).is_some(), "there are too many members")
}

fn check_details(settings: &Settings, details: &Details) -> Checked {
    let group_fits = |(dimension, value): &(u8, &serde_bytes::Bytes)| {
        usize::from(*dimension) < settings.groups.len() && value.len() <= limits::MEMBER_BYTES
    };
    ensure(details.meta.is_none_or(|meta| meta.len() <= limits::META_BYTES), "metadata is too long")?;
    ensure(details.version.is_none_or(|version| i64::try_from(version).is_ok()), "a version is out of range")?;
    ensure(details.groups.iter().all(group_fits), "a group is unknown or too long")
}

fn check_frozen_id(settings: &Settings, view: &ViewId) -> Checked {
    let valid = match view {
        ViewId::All => false,
        ViewId::Period(period) => period.has_name() && settings.period(period.unit).is_some(),
        ViewId::Auto(period) => period.has_name(),
        ViewId::Named(name) => name.len() <= limits::NAME_BYTES && !ViewName::is_reserved(name),
    };
    ensure(valid, "a frozen view has an impossible name")
}

fn check_label(label: &Label) -> Checked {
    check_times([label.from, Some(label.to), label.expires].into_iter().flatten())
}

#[inline]
fn checked_key(schema: &Schema, score: &Score) -> std::result::Result<Key, &'static str> {
    ensure(schema.holds(&score.values.0) && is_printable(score.time), "a score does not fit the board")?;
    schema.key(&score.values.0, score.time).ok_or("a total overflows")
}
