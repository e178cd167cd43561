//! The ways out of a ranking: removal, trimming, hiding and purging.

use super::args::Args;
use super::board::{Board, ViewId};
use super::frozen::Record;
use super::{Answer, Refusal::Error};
use crate::expect::{Expect, is};

impl Board {
    /// Takes a member from one open view, and removes it if that was its last.
    fn take(&mut self, view: &ViewId, member: &str) -> bool {
        let present = self.entry(view, member).is_some();
        if present {
            self.scores_mut(view).remove(member);
            if !self.in_open_view(member) {
                self.remove(member, self.now);
            }
        }
        present
    }

    pub fn trim(&mut self, view: &ViewId, keep: usize) -> usize {
        self.beyond(view, keep).iter().filter(|member| self.take(view, member)).count()
    }

    pub fn enforce_max_len(&mut self, views: &[ViewId]) {
        if self.settings.max_len > 0 {
            for view in views {
                if self.is_open(view) {
                    self.trim(view, self.settings.max_len);
                }
            }
        }
    }

    /// Whether the member was there, or `None` if a condition stopped the command.
    pub fn rem(&mut self, member: &str, args: &Args, stamp: i64) -> Answer<Option<bool>> {
        let view = self.resolve_writable(member, args)?;
        if !self.conditions_hold(&view, member, args)? || self.is_stale(member, args) {
            return Ok(None);
        }
        let present = if !self.is_open(&view) {
            self.revise(&view, member, None, stamp)
        } else if args.has("VIEW") {
            self.take(&view, member)
        } else {
            let present = self.in_open_view(member);
            self.remove(member, self.now);
            present
        };
        match args.int("VERSION") {
            Some(version) if self.knows(member) => {
                self.people.profiles.entry(member.into()).or_default().version = version;
            }
            Some(version) => {
                self.departed.insert(member.into(), (version, self.now + self.settings.dedup));
            }
            None => {}
        }
        Ok(Some(present))
    }

    /// Hides or unhides, and tells whether that changed anything.
    pub fn hide(&mut self, member: &str, hidden: bool, args: &Args, stamp: i64) -> Answer<bool> {
        let (mut changed, mut frozen) = (false, Vec::new());
        if args.has("VIEW") {
            frozen.push(Some(self.resolve(args.text("VIEW"))?).filter(|id| !self.is_open(id)).ok_or(Error)?);
        } else if hidden {
            changed = self.people.hidden.insert(member.into());
        } else {
            changed = self.people.hidden.remove(member);
            self.enforce_max_len(&self.open_views());
        }
        if args.has("ALLVIEWS") {
            frozen = self.frozen_views();
        }
        for id in frozen {
            let record = self.record(&id, member).map(|record| Record { hidden, ..record });
            changed |= self.revise(&id, member, record, stamp);
        }
        Ok(changed)
    }

    pub fn purge(&mut self, member: &str, stamp: i64) -> Expect {
        let mut found = self.knows(member) | self.people.hidden.remove(member);
        self.people.profiles.remove(member);
        for id in self.open_views() {
            self.scores_mut(&id).remove(member);
        }
        for id in self.frozen_views() {
            found |= self.revise(&id, member, None, stamp);
        }
        found |= self.departed.remove(member).is_some_and(|(_, until)| until > self.now);
        found |= self.ids.extract_if(.., |(owner, _), _| owner == member).count() > 0;
        found |= self.spent.extract_if(.., |(owner, ..), _| owner == member).count() > 0;
        // What has lapsed may be freed late, and then counts as something forgotten.
        if found { is(1) } else { Expect::Between(0, 1) }
    }
}
