//! The effects on members.

use serde_bytes::Bytes;
use smallvec::SmallVec;

use super::{check_details, check_member, checked_key};
use crate::board::effect::{Details, Score};
use crate::board::ledger::{Entry, Fingerprint, Topic};
use crate::board::ranking::{HIDDEN, RANKED};
use crate::board::{Board, OpenId, fetch, limits};
use crate::calendar::is_printable;
use crate::index::{Checked, Forest, Home, Id, Probe, Sought, Spot, Tie, ensure};

/// How many rows ahead a bulk load starts fetching.
const LOOK_AHEAD: usize = 8;

impl Board {
    /// Looks a member up in order to change it.
    #[inline(never)]
    pub(in crate::board) fn find(&mut self, member: &[u8]) -> Option<Id> {
        let sought = self.roster.names.seek(member);
        let id = match &self.open[..] {
            [only] => sought.find_with(
                |id| (id, only.ranking.rows().home(id)),
                |(id, home)| {
                    home.map(Home::fetched);
                    id
                },
            )?,
            _ => self.find_for_views(sought)?,
        };
        if self.chores.is_empty() { Some(id) } else { self.settle(id) }
    }

    #[inline(never)]
    fn find_for_views(&self, sought: Sought) -> Option<Id> {
        let views = || self.fetched_views();
        let first = |id| {
            views().for_each(|rows| rows.prefetch(id));
            let mut homes = [None; fetch::VIEWS];
            views().zip(&mut homes).for_each(|(rows, home)| *home = rows.home(id));
            (id, homes)
        };
        sought.find_with(first, |(id, homes)| {
            for (rows, home) in views().zip(homes) {
                home.inspect(|home| rows.prefetch_parent(home.fetched()));
            }
            id
        })
    }

    pub(in crate::board) fn add(&mut self, member: &[u8]) -> Id {
        let id = self.roster.names.add(member);
        // An eviction in progress may list the id's former owner.
        self.chores.iter_mut().for_each(|chore| _ = chore.claim(id));
        id
    }

    #[inline]
    pub(super) fn intern(&mut self, member: &[u8]) -> Id {
        self.find(member).unwrap_or_else(|| self.add(member))
    }

    #[inline(always)]
    fn tree_for(&self, id: Id) -> u32 {
        if self.roster.is_hidden(id) { HIDDEN } else { RANKED }
    }

    /// Gives a member a row in the open view at `index`. Returns the row's index.
    #[inline(always)]
    pub(in crate::board) fn put(&mut self, index: usize, id: Id, key: &[u64], old: Option<Spot>) -> usize {
        let tree = self.tree_for(id);
        self.open[index].ranking.put(&self.roster, tree, id, key, old)
    }

    pub(super) fn apply_scores(&mut self, member: &[u8], rows: &[(OpenId, Score)]) -> Checked {
        check_member(&self.roster.names, member)?;
        ensure(!rows.is_empty(), "a write has no rows")?;
        let mut keys = SmallVec::<[_; 4]>::new();
        for (view, score) in rows {
            keys.push((self.require_open(*view)?, checked_key(&self.settings.schema, score)?));
        }
        let id = self.intern(member);
        for (index, key) in &keys {
            self.put(*index, id, key, self.open[*index].ranking.rows().locate(id));
        }
        Ok(())
    }

    pub(super) fn apply_rows(&mut self, view: OpenId, rows: &[(&Bytes, Score)]) -> Checked {
        let index = self.require_open(view)?;
        let mut placed = Vec::with_capacity(rows.len());
        for (member, score) in rows {
            check_member(&self.roster.names, member)?;
            placed.push((RANKED, 0, checked_key(&self.settings.schema, score)?));
        }
        for (at, row) in placed.iter_mut().enumerate() {
            if let Some((ahead, _)) = rows.get(at + LOOK_AHEAD) {
                self.roster.names.seek(ahead);
            }
            row.1 = self.intern(rows[at].0);
            row.0 = self.tree_for(row.1);
        }
        self.open[index].ranking.extend(&self.roster, &placed);
        Ok(())
    }

    pub(super) fn apply_details(&mut self, member: &[u8], details: &Details, deadline: Option<Option<i64>>) -> Checked {
        check_member(&self.roster.names, member)?;
        check_details(&self.settings, details)?;
        ensure(deadline.flatten().is_none_or(|time| time >= 0 && is_printable(time)), "a deadline is out of range")?;
        let id = self.intern(member);
        if let Some(meta) = details.meta {
            self.roster.set_meta(id, Some(meta));
        }
        if let Some(version) = details.version {
            self.roster.set_version(id, version);
        }
        for &(dimension, value) in &details.groups {
            self.set_group(id, dimension.into(), value);
        }
        if let Some(deadline) = deadline {
            self.set_deadline(id, deadline);
        }
        self.release_if_bare(id);
        Ok(())
    }

    fn set_group(&mut self, id: Id, dimension: usize, value: &[u8]) {
        self.roster.set_group((dimension, value), id, self.open.iter_mut().map(|open| &mut open.ranking));
    }

    #[inline]
    pub(in crate::board) fn deadline(&self, id: Id) -> Option<i64> {
        let deadlines = self.deadlines.as_ref()?;
        Some(deadlines.key(deadlines.locate(id)?)[0] as i64)
    }

    /// The member that is due first, and when.
    pub(in crate::board) fn first_deadline(&self) -> Option<(Id, i64)> {
        let deadlines = self.deadlines.as_ref()?;
        let spot = deadlines.spot_at(0, 0);
        Some((deadlines.id(spot), deadlines.key(spot)[0] as i64))
    }

    fn set_deadline(&mut self, id: Id, deadline: Option<i64>) {
        if let Some(deadlines) = &mut self.deadlines
            && let Some(spot) = deadlines.locate(id)
        {
            deadlines.remove(spot);
        }
        if let Some(time) = deadline {
            let deadlines = self.deadlines.get_or_insert_with(|| Box::new(Forest::tracked(1)));
            deadlines.insert(0, id, Probe { words: &[time as u64], tie: Tie::Last });
        }
        self.deadlines.take_if(|deadlines| deadlines.total() == 0);
    }

    /// Whether the member has a row in an open view, or anything that stays without one.
    pub(in crate::board) fn exists(&self, id: Id) -> bool {
        self.roster.has_details(id)
            || self.open.iter().any(|open| open.ranking.holds(id))
            || self.deadlines.as_ref().is_some_and(|deadlines| deadlines.tree_of(id).is_some())
    }

    /// A member with nothing at all is the same as none, so its id can go at any time.
    pub(in crate::board) fn release_if_bare(&mut self, id: Id) {
        if !self.roster.is_hidden(id) && !self.exists(id) {
            self.roster.release(id);
        }
    }

    pub(super) fn leave(&mut self, member: &[u8], index: usize) {
        if let Some(id) = self.find(member) {
            self.open[index].ranking.remove(&self.roster, id);
            self.release_if_bare(id);
        }
    }

    pub(super) fn remove(&mut self, member: &[u8], version: u64, until: i64) {
        match self.find(member) {
            Some(id) => self.remove_id(id, version, until),
            None if version > 0 => self.remember_version(Fingerprint::new(member, &[]), version, until),
            None => {}
        }
    }

    fn remember_version(&mut self, key: Fingerprint, version: u64, until: i64) {
        self.ledger_mut(Topic::Version).put(Entry { key, value: version as i64, until });
    }

    pub(in crate::board) fn remove_id(&mut self, id: Id, version: u64, until: i64) {
        let version = version.max(self.roster.version(id));
        if version > 0 {
            self.remember_version(Fingerprint::new(self.roster.names.get(id), &[]), version, until);
        }
        for open in &mut self.open {
            open.ranking.remove(&self.roster, id);
        }
        if self.roster.may_have_details() {
            (0..limits::GROUPS).for_each(|dimension| self.set_group(id, dimension, &[]));
            self.roster.set_meta(id, None);
            self.roster.set_version(id, 0);
        }
        self.set_deadline(id, None);
        if !self.roster.is_hidden(id) {
            self.roster.release(id);
        }
    }

    pub(super) fn hide(&mut self, member: &[u8], hidden: bool) -> Checked {
        check_member(&self.roster.names, member)?;
        let id = self.intern(member);
        self.roster.set_hidden(id, hidden);
        for index in 0..self.open.len() {
            let rows = self.open[index].ranking.rows();
            if let Some(spot) = rows.locate(id) {
                self.put(index, id, &rows.key(spot), Some(spot));
            }
        }
        self.release_if_bare(id);
        Ok(())
    }

    pub(super) fn purge(&mut self, member: &[u8]) {
        if let Some(id) = self.find(member) {
            self.roster.set_hidden(id, false);
            self.roster.set_version(id, 0);
            self.remove_id(id, 0, 0);
        }
        self.ledgers.iter_mut().for_each(|ledger| ledger.purge(member));
        self.frozen.values_mut().for_each(|view| view.purge(member));
    }
}
