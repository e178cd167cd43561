//! Carrying out effects.
//!
//! Effects also come from files and other servers, so each is checked before it changes anything,
//! and no sequence of them can break an invariant.

mod changes;
mod checks;
mod corrections;
mod members;
mod views;

use checks::check_times;
pub(super) use members::rows;
pub use members::{MAX_VIEWS, Moves};

use super::effect::Effect;
use super::error::Result;
use super::members::Fingerprint;
use super::views::OpenId;
use super::{Board, presence};
use crate::calendar::is_printable;
use crate::index::ensure;

impl Board {
    pub(super) fn apply(&mut self, effect: &Effect) -> Result<()> {
        match effect {
            Effect::Create { .. } => return Err("the board is defined twice".into()),
            Effect::Sums { member, window, unit, scores } => changes::sums(self, member, *window, *unit, scores)?,
            Effect::Alter { .. }
            | Effect::Formula { .. }
            | Effect::OpenWindow { .. }
            | Effect::Target { .. }
            | Effect::Rebuild
            | Effect::Slide { .. }
            | Effect::Progress { .. }
            | Effect::Commit { .. } => {
                changes::apply(self, effect)?;
                self.timeline.forget_agenda();
            }
            &Effect::Clock { time, stamp } => {
                ensure(time >= 0, "the clock is before 1970")?;
                check_times([time, stamp])?;
                self.timeline.set_clock(time, stamp);
            }
            &Effect::Guard { guard } => {
                check_times(
                    guard.doubt.iter().flat_map(|span| [span.from, span.to]).chain([guard.sealed, guard.reached]),
                )?;
                self.timeline.set_guard(guard);
            }
            Effect::Rewind => {
                self.jobs.clear_evicted(&mut self.members, self.views.open_mut(), |_| {});
                self.members.forget_all();
            }
            Effect::Scores { member, views, scores } => members::scores(self, member, views, scores)?,
            Effect::Details { member, details, deadline } => members::details(self, member, details, *deadline)?,
            Effect::Leave { member, view } => members::leave(self, member, self.require_open(*view)?),
            &Effect::Remove { member, version, until } => {
                check_times([until])?;
                ensure(i64::try_from(version).is_ok(), "a version is out of range")?;
                match self.find(member) {
                    Some(id) => presence::remove(&mut self.members, &mut self.views, id, version, until),
                    None if version > 0 => {
                        presence::remember_version(&mut self.members, Fingerprint::new(member, &[]), version, until)
                    }
                    None => {}
                }
            }
            Effect::Hide { member, hidden } => members::hide(self, member, *hidden)?,
            Effect::Purge { .. }
            | Effect::Pin { .. }
            | Effect::Regroup { .. }
            | Effect::Amend { .. }
            | Effect::Strike { .. }
            | Effect::HideRows { .. }
            | Effect::Merge { .. }
            | Effect::Revise { .. } => corrections::apply(self, effect)?,
            &Effect::Remember { topic, entry } => {
                ensure(is_printable(entry.until) && entry.value >= 0, "a remembered value is out of range")?;
                self.members.map_mut(topic).put(entry, None);
            }
            &Effect::Forget { topic, through } => {
                check_times([through])?;
                self.members.map_mut(topic).forget(through);
                self.jobs.wake();
            }
            Effect::Source { name, position } => self.sources.set(name, position)?,
            Effect::Rows { view, members, scores } => rows(self, *view, members, scores, |board, at| {
                /// How many rows ahead it starts fetching.
                const LOOK_AHEAD: usize = 8;
                members.get(at + LOOK_AHEAD).map(|ahead| board.members.names().seek(ahead));
                Ok(board.intern(members[at]))
            })?,
            _ => {
                views::apply(self, effect)?;
                self.timeline.forget_agenda();
            }
        }
        Ok(())
    }

    fn require_open(&self, view: OpenId) -> std::result::Result<usize, &'static str> {
        self.views.index_of(view).ok_or("a view is not open")
    }
}
