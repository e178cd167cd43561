//! The rows of frozen views, which only corrections and purges change.

use std::rc::Rc;

use super::args::Args;
use super::board::{Board, Profile, ViewId};
use super::order::Entry;
use super::{Answer, Refusal::Error};
use crate::expect::{Expect, is};

/// All that a frozen view holds of one member.
#[derive(Clone)]
pub struct Record {
    pub entry: Entry,
    pub profile: Profile,
    pub hidden: bool,
}

impl Board {
    pub fn frozen_views(&self) -> Vec<ViewId> {
        self.views.keys().filter(|id| !self.is_open(id)).cloned().collect()
    }

    pub fn is_empty(&self, id: &ViewId) -> bool {
        self.views.get(id).is_none_or(|view| view.scores.is_empty())
    }

    /// Whether it is a period or an `AUTOSNAP` that has had no row since it was frozen.
    pub fn is_blank(&self, id: &ViewId) -> bool {
        let is_revised = self.views.get(id).is_some_and(|view| view.revision.is_some());
        self.is_empty(id) && !is_revised && !matches!(id, ViewId::Named(_))
    }

    /// Whether the view was frozen with a `TOP`. A period or `AUTOSNAP` that never had a row goes by its series.
    pub fn has_top(&self, id: &ViewId) -> bool {
        let series = match id {
            ViewId::Period(period) if !self.is_open(id) => self.settings.periods.get(&period.unit),
            ViewId::Auto(period) => self.settings.autosnaps.get(&period.unit),
            _ => None,
        };
        match series {
            Some(series) if self.is_blank(id) => series.top.is_some(),
            _ => self.views.get(id).is_some_and(|view| view.has_top),
        }
    }

    /// A frozen view's `to`.
    pub fn end_of(&self, id: &ViewId) -> i64 {
        match id {
            ViewId::Period(period) | ViewId::Auto(period) => period.end,
            _ => self.views[id].taken,
        }
    }

    /// The view that a write or removal for `member` names, or the default one.
    pub fn resolve_writable(&self, member: &str, args: &Args) -> Answer<ViewId> {
        let id = self.resolve(args.text("VIEW"))?;
        let for_the_living = ["VERSION", "EX", "PX", "KEEPTTL", "PERSIST"].iter().any(|option| args.has(option));
        let outsider = self.has_top(&id) && self.entry(&id, member).is_none();
        if self.is_open(&id) || (args.has("AMEND") && !for_the_living && !outsider) { Ok(id) } else { Err(Error) }
    }

    /// The member's row in a view, with what that view knows of the member.
    pub fn record(&self, id: &ViewId, member: &str) -> Option<Record> {
        let (entry, people) = (self.entry(id, member)?, self.people_of(id));
        let mut profile = Profile { deadline: None, ..people.profiles.get(member).cloned().unwrap_or_default() };
        profile.groups = entry.groups.clone().unwrap_or(profile.groups);
        Some(Record { entry: entry.clone(), profile, hidden: people.hidden.contains(member) })
    }

    /// A new row of a frozen view.
    pub fn newcomer(&self, member: &str, entry: Entry) -> Record {
        let profile = Profile { deadline: None, ..self.people.profiles.get(member).cloned().unwrap_or_default() };
        Record { entry, profile, hidden: self.people.hidden.contains(member) }
    }

    /// Replaces or removes a row of a frozen view, as the change numbered `stamp`. Tells whether that changed anything.
    pub fn revise(&mut self, id: &ViewId, member: &str, record: Option<Record>, stamp: i64) -> bool {
        let timed = self.settings.order.timed();
        let shown = |it: Record| (it.entry.score, timed.then_some(it.entry.time), it.profile, it.hidden);
        if self.record(id, member).map(shown) == record.clone().map(shown) {
            return false;
        }
        let view = Rc::make_mut(self.views.entry(id.clone()).or_default());
        if view.scores.is_empty() {
            view.formula = Some(self.settings.formula());
        }
        let people = view.people.get_or_insert_default();
        view.scores.remove(member);
        people.profiles.remove(member);
        people.hidden.remove(member);
        if let Some(Record { entry, profile, hidden }) = record {
            view.scores.insert(member.into(), entry);
            people.profiles.insert(member.into(), profile);
            people.hidden.extend(hidden.then(|| member.to_owned()));
        }
        view.revision = Some(stamp);
        self.revisions.insert(stamp);
        true
    }

    pub fn revision(&self, id: &ViewId) -> Expect {
        match self.views.get(id).and_then(|view| view.revision) {
            Some(change) => Expect::Revision(change, self.revisions.range(..change).copied().collect()),
            None => is(0),
        }
    }
}
