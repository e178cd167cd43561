//! `RANK.RENAME`.

use super::args::Args;
use super::board::{Board, Profile, ViewId};
use super::frozen::Record;
use super::order::Entry;
use super::{Answer, Refusal::Error};

impl Profile {
    /// Takes from `other` what this one lacks, the deadline apart.
    fn filled_from(self, other: Self) -> Self {
        Self {
            meta: self.meta.or(other.meta),
            groups: other.groups.into_iter().chain(self.groups).collect(),
            version: if self.version > 0 { self.version } else { other.version },
            deadline: self.deadline,
        }
    }
}

impl Board {
    /// Whether `old` had a row.
    pub fn rename(&mut self, old: &str, new: &str, args: &Args, stamp: i64) -> Answer<bool> {
        let mut moved = Vec::new();
        for id in self.views.keys() {
            if let Some(from) = self.record(id, old) {
                let record = match self.record(id, new) {
                    Some(into) => self.joined(id, from, into, args.has("BEST"))?,
                    None => from,
                };
                moved.push((id.clone(), record));
            }
        }
        if moved.is_empty() {
            return Ok(false);
        }
        if args.options.is_empty() && self.views.keys().any(|id| self.entry(id, new).is_some()) {
            return Err(Error);
        }

        let profile = |member| self.people.profiles.get(member).cloned().unwrap_or_default();
        let profile = if self.knows(new) { profile(new).filled_from(profile(old)) } else { profile(old) };
        self.people.profiles.insert(new.into(), profile);
        if self.people.hidden.contains(old) {
            self.people.hidden.insert(new.into());
        }
        self.remove(old, self.now);
        for (id, record) in moved {
            if self.is_open(&id) {
                self.peaks.note(&self.settings.order, &record.entry.score);
                let groups = self.has_ended(&id).then_some(record.profile.groups);
                self.scores_mut(&id).insert(new.into(), Entry { groups, ..record.entry });
            } else {
                self.revise(&id, new, Some(record), stamp);
                self.revise(&id, old, None, stamp);
            }
        }
        Ok(true)
    }

    fn joined(&self, id: &ViewId, from: Record, into: Record, best: bool) -> Answer<Record> {
        let (order, both) = (self.order_of(id), [from.entry, into.entry]);
        let entry = if best && !matches!(id, ViewId::Window(_)) {
            both.into_iter().min_by(|a, b| order.rows(("", a), ("", b))).unwrap()
        } else {
            let [ours, theirs] = both.each_ref().map(|entry| order.values(&entry.score));
            let score = order.score(ours.iter().zip(theirs).map(|(a, b)| a.plus(b)).collect())?;
            let mut sum = Entry { score, time: both[0].time.max(both[1].time), ..Entry::default() };
            if let ViewId::Window(window) = id {
                for (start, amounts) in both.iter().flat_map(|entry| &entry.units) {
                    window.add(order, &mut sum.units, *start, amounts)?;
                }
            }
            sum
        };
        Ok(Record { entry, profile: into.profile.filled_from(from.profile), hidden: from.hidden || into.hidden })
    }
}
