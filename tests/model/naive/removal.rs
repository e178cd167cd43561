//! The ways out of a ranking: removal, trimming, hiding and purging.

use std::rc::Rc;

use super::Answer;
use super::args::Args;
use super::board::{Board, ViewId};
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
                self.trim(view, self.settings.max_len);
            }
        }
    }

    /// Whether the member was there, or `None` if a condition stopped the command.
    pub fn rem(&mut self, member: &str, args: &Args) -> Answer<Option<bool>> {
        let view = self.resolve_open(args.text("VIEW"))?;
        if !self.conditions_hold(&view, member, args)? || self.is_stale(member, args) {
            return Ok(None);
        }
        let present = if args.has("VIEW") {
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

    pub fn unhide(&mut self, member: &str) -> bool {
        let changed = self.people.hidden.remove(member);
        self.enforce_max_len(&self.open_views());
        changed
    }

    pub fn purge(&mut self, member: &str) -> Expect {
        let mut found = self.knows(member) | self.people.hidden.remove(member);
        self.people.profiles.remove(member);
        for view in self.views.values_mut().filter(|view| view.scores.contains_key(member)) {
            Rc::make_mut(view).scores.remove(member);
            found = true;
        }
        found |= self.departed.remove(member).is_some_and(|(_, until)| until > self.now);
        found |= self.ids.extract_if(.., |(owner, _), _| owner == member).count() > 0;
        found |= self.spent.extract_if(.., |(owner, ..), _| owner == member).count() > 0;
        // What has lapsed may be freed late, and then counts as something forgotten.
        if found { is(1) } else { Expect::Between(0, 1) }
    }
}
