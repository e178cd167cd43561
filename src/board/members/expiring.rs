//! What a board remembers about members for a while: IDs, spent allowances and last versions.

use std::hash::Hasher;

use siphasher::sip::SipHasher13;

use crate::calendar::{Period, SECOND};
use crate::index::{Checked, Forest, Probe, Spot, Tie, discard, heap_fields};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topic {
    Id,
    Allowance,
    Version,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Id, Self::Allowance, Self::Version];
}

/// 128 bits for a member and something about it. The first half depends on the member alone, so
/// that all of a member's entries lie together. The algorithm is part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint(pub [u64; 2]);

impl Fingerprint {
    /// The first half.
    pub fn of_member(member: &[u8]) -> u64 {
        SipHasher13::new_with_keys(0, 0).hash(member)
    }

    pub fn new(member: &[u8], detail: &[u8]) -> Self {
        Self::complete(Self::of_member(member), member, detail)
    }

    pub fn complete(first: u64, member: &[u8], detail: &[u8]) -> Self {
        let mut both = SipHasher13::new_with_keys(0, 1);
        both.write_u64((member.len() as u64).to_le());
        both.write(member);
        both.write(detail);
        Self([first, both.finish()])
    }

    /// The detail of an allowance.
    pub fn allowance(field: usize, period: Period) -> [u8; 6] {
        let [a, b, c, d] = period.ordinal.to_le_bytes();
        [field as u8, period.unit as u8, a, b, c, d]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub key: Fingerprint,
    pub value: i64,
    pub until: i64,
}

impl Entry {
    fn from_words(words: &[u64]) -> Self {
        Self { key: Fingerprint([words[0], words[1]]), value: words[2] as i64, until: words[3] as i64 }
    }
}

/// Where a fingerprint's entry is, or would go.
#[derive(Clone, Copy)]
pub struct Slot(Result<Spot, Option<Spot>>);

#[derive(Clone)]
struct Sweep {
    next: Fingerprint,
    /// Of the entries kept so far.
    earliest: i64,
    /// The next pass is due already, so each new entry takes this one a little further.
    is_late: bool,
}

/// Entries sorted by fingerprint. An index by time would double their size, so old ones are found
/// by a pass over all, about four times in an entry's life.
#[derive(Clone)]
pub struct ExpiringMap {
    entries: Forest,
    /// Entries that end by this time are forgotten, whether or not a pass has freed them.
    horizon: i64,
    /// Bounds on when the entries end.
    earliest: i64,
    latest: i64,
    sweep: Option<Sweep>,
}

heap_fields!(ExpiringMap: entries);

impl Default for ExpiringMap {
    fn default() -> Self {
        Self { entries: Forest::untracked(4), horizon: 0, earliest: i64::MAX, latest: 0, sweep: None }
    }
}

impl ExpiringMap {
    pub fn len(&self) -> usize {
        self.entries.total()
    }

    pub fn horizon(&self) -> i64 {
        self.horizon
    }

    /// For fetching ahead. The keys begin with fingerprints, in tree 0.
    #[inline(always)]
    pub fn entries(&self) -> &Forest {
        &self.entries
    }

    pub fn seek(&self, key: Fingerprint) -> Slot {
        Slot(self.entries.seek(0, &key.0))
    }

    fn at(&self, index: usize) -> Entry {
        Entry::from_words(&self.entries.key(self.entries.spot_at(0, index)))
    }

    fn remove_at(&mut self, index: usize) {
        self.entries.remove(self.entries.spot_at(0, index));
    }

    /// The entry, unless it has ended by `time`.
    pub fn get(&self, slot: Slot, time: i64) -> Option<Entry> {
        Some(Entry::from_words(&self.entries.key(slot.0.ok()?))).filter(|entry| entry.until > self.horizon.max(time))
    }

    /// The entries that are not forgotten.
    pub fn iter(&self) -> impl Iterator<Item = Entry> {
        self.entries.iter(0).map(|(_, key)| Entry::from_words(&key)).filter(|entry| entry.until > self.horizon)
    }

    /// `slot` spares a search, if the map has not changed since it was found.
    pub fn put(&mut self, entry: Entry, slot: Option<Slot>) {
        let Slot(found) = slot.unwrap_or_else(|| self.seek(entry.key));
        if entry.until <= self.horizon {
            return found.into_iter().for_each(|old| self.entries.remove(old));
        }
        self.entries.upsert(0, found, &[entry.key.0[0], entry.key.0[1], entry.value as u64, entry.until as u64]);
        self.earliest = self.earliest.min(entry.until);
        self.latest = self.latest.max(entry.until);
        if let Some(sweep) = &mut self.sweep {
            sweep.earliest = sweep.earliest.min(entry.until);
            if sweep.is_late {
                self.advance(16);
            }
        }
    }

    fn range_of(&self, member: &[u8]) -> std::ops::Range<usize> {
        let words = &[Fingerprint::of_member(member)];
        let [from, to] = [Tie::First, Tie::Last].map(|tie| self.entries.count_before(0, Probe { words, tie }));
        from..to
    }

    /// Whether anything about the member is still in force at `time`.
    pub fn knows(&self, member: &[u8], time: i64) -> bool {
        self.range_of(member).any(|index| self.at(index).until > self.horizon.max(time))
    }

    pub fn purge(&mut self, member: &[u8]) {
        self.range_of(member).rev().for_each(|index| self.remove_at(index));
    }

    /// When to forget some more.
    pub fn due(&self) -> Option<i64> {
        let next_pass = self.horizon + ((self.latest - self.horizon) / 4).max(SECOND);
        (self.len() > 0).then(|| self.earliest.max(next_pass).min(self.latest))
    }

    pub fn forget(&mut self, through: i64) {
        self.horizon = self.horizon.max(through);
        if self.horizon >= self.latest {
            let old = std::mem::replace(self, Self { horizon: self.horizon, ..Self::default() });
            discard(old.len(), old);
        } else if let Some(sweep) = &mut self.sweep {
            sweep.is_late = true;
        } else {
            self.sweep = Some(Sweep { next: Fingerprint([0; 2]), earliest: i64::MAX, is_late: false });
        }
    }

    /// One small step of freeing forgotten entries. False if there is nothing left to do.
    pub fn tidy(&mut self) -> bool {
        self.advance(64)
    }

    #[inline(never)]
    fn advance(&mut self, entries: usize) -> bool {
        let Some(mut sweep) = self.sweep.take() else { return false };
        let from = self.entries.count_before(0, Probe { words: &sweep.next.0, tie: Tie::First });
        let to = self.len().min(from + entries);
        let mut words = vec![0; (to - from) * 5];
        self.entries.read(0, from, &mut words);
        let next = (to < self.len()).then(|| self.at(to).key);
        for (index, row) in (from..to).zip(words.chunks(5)).rev() {
            match Entry::from_words(&row[1..]).until {
                until if until <= self.horizon => self.remove_at(index),
                until => sweep.earliest = sweep.earliest.min(until),
            }
        }
        match next {
            Some(next) => self.sweep = Some(Sweep { next, ..sweep }),
            None => self.earliest = sweep.earliest,
        }
        true
    }

    pub fn check(&self) -> Checked {
        self.entries.check(None)
    }
}
