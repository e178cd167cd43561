//! Taking members out: removing, purging, hiding, trimming and expiring.

use smallvec::SmallVec;

use super::Editor;
use crate::board::effect::{Details, Scores};
use crate::board::fetch::GROUP;
use crate::board::views::RANKED;
use crate::board::{Effect, Fingerprint, OpenId, Result, ViewId, ViewName, fail};
use crate::calendar::MILLISECOND;
use crate::index::Id;

/// Up to so many rows are trimmed one by one, which leaves nothing to clean up.
const FEW_ROWS: usize = 64;

/// Writers step in once the timer is this far behind.
pub(super) const TIMER_LAG: i64 = 100 * MILLISECOND;
/// The overdue members that each write then removes: more than it can give a deadline.
const EXPIRY_SHARE: usize = 2;

/// The options of `RANK.REM`.
#[derive(Default)]
pub struct Removal {
    pub view: ViewName,
    pub version: Option<u64>,
    /// Not `Values`: the optimiser may branch on an absent one's length, which Valgrind reports.
    pub if_equal: Option<Vec<i64>>,
    pub amend: bool,
}

impl Editor<'_> {
    /// Returns whether the member was in the view, or with no view named, in any open one.
    pub fn remove(&mut self, member: &[u8], removal: &Removal) -> Result<bool> {
        if let Some(view) = self.amended(removal)? {
            return Ok(self.strike(view, &[member], removal)? > 0);
        }
        let view = self.open_id(&removal.view)?;
        let id = self.member(member);
        let row = self.key_in(view, id);
        if removal.version.is_some_and(|version| version <= self.stored_version(Fingerprint::new(member, &[]), id))
            || removal.if_equal.as_ref().is_some_and(|values| !self.has_values(row.as_deref(), values))
        {
            return Ok(false);
        }
        let (version, id) = (removal.version.unwrap_or(0), id.filter(|&id| self.exists(id)));
        let Some(id) = id else {
            if version > 0 {
                self.remove_everywhere(member, version);
            }
            return Ok(false);
        };
        if removal.view == ViewName::Default {
            let was_there = self.board.views.open().iter().any(|open| !open.is_parked() && open.ranking.holds(id));
            self.remove_everywhere(member, version);
            return Ok(was_there);
        }
        if version > 0 {
            let details = Details { version: removal.version, ..Details::default() };
            self.commit(Effect::Details { member, details, deadline: None });
            self.log.summary.intact_rows = 0;
        }
        if row.is_some() {
            let watch = self.watch(member);
            self.take_from(view, member, id);
            self.report(watch, member);
        }
        Ok(row.is_some())
    }

    /// The frozen view that it is for.
    fn amended(&self, removal: &Removal) -> Result<Option<ViewId>> {
        if removal.amend { self.frozen_id(&removal.view) } else { Ok(None) }
    }

    /// Returns how many of the members were there. After an error, nothing has changed.
    pub fn remove_all(&mut self, members: &[&[u8]], removal: &Removal) -> Result<usize> {
        if let Some(view) = self.amended(removal)? {
            return self.strike(view, members, removal);
        }
        let mut removed = 0;
        for members in members.chunks(GROUP) {
            if let Some(fetcher) = self.board.fetcher() {
                let mut members: Vec<_> =
                    members.iter().map(|member| self.board.members.names().seek(member)).collect();
                fetcher.leavers(members.iter_mut().filter_map(|member| member.peek()));
            }
            for member in members {
                removed += usize::from(self.remove(member, removal)?);
            }
        }
        Ok(removed)
    }

    /// Whether a `RANK.REM` with a version would have to store something new.
    pub fn is_unknown(&self, member: &[u8]) -> bool {
        self.board.members.names().find(member).is_none()
    }

    pub(super) fn remove_everywhere(&mut self, member: &[u8], version: u64) {
        let watch = self.watch(member);
        self.commit(Effect::Remove { member, version, until: self.dedup_end() });
        self.report(watch, member);
    }

    /// Takes a member from one view, and removes it if that was its last.
    fn take_from(&mut self, view: OpenId, member: &[u8], id: Id) {
        let mut parked = Vec::new();
        for open in self.board.views.open().iter().filter(|open| open.id != view && open.ranking.holds(id)) {
            if !open.is_parked() {
                return self.commit(Effect::Leave { member, view });
            }
            parked.push(open.id);
        }
        // Its rows in parked views are history, which must be there if the clock comes back.
        let row = |view| {
            let mut scores = Scores::default();
            scores.push_key(self.board.schema_of(view), &self.key_in(view, Some(id)).expect("a parked row"));
            Effect::Rows { view, members: vec![member], scores }
        };
        let rows: Vec<_> = parked.into_iter().map(row).collect();
        self.commit(Effect::Remove { member, version: 0, until: self.dedup_end() });
        rows.into_iter().for_each(|row| self.commit(row));
    }

    /// Returns whether there was anything to forget.
    pub fn purge(&mut self, member: &[u8]) -> bool {
        let id = self.member(member);
        let board = &self.board;
        let known = id.is_some_and(|id| self.exists(id) || board.members.table().is_hidden(id))
            || board.members.maps().any(|(topic, map)| map.knows(member, self.time - board.grace(topic)))
            || board.views.frozen().values().any(|view| view.holds(member));
        if known {
            let (watch, changed) = (self.watch(member), self.frozen_with(member, |_| true));
            self.commit(Effect::Purge { member });
            self.revise(changed);
            self.report(watch, member);
        }
        known
    }

    /// In the open views, or `everywhere`. Returns whether that changed anything.
    pub fn hide(&mut self, member: &[u8], hidden: bool, everywhere: bool) -> Result<bool> {
        let id = self.member(member);
        let changed = if everywhere { self.frozen_with(member, |row| row.hidden != hidden) } else { Vec::new() };
        // A row that is not shown yet may have been hidden or shown since.
        let is_unfinished = everywhere && self.board.views.frozen().values().any(|view| view.is_unfinished());
        let is_news = id.is_some_and(|id| self.board.members.table().is_hidden(id)) != hidden || !changed.is_empty();
        if !is_news && !is_unfinished {
            return Ok(false);
        }
        self.require_room(id)?;
        let watch = self.watch(member);
        self.commit(match everywhere {
            true => Effect::HideRows { member, hidden, view: None },
            false => Effect::Hide { member, hidden },
        });
        self.revise(changed);
        self.report(watch, member);
        self.open_ids().into_iter().for_each(|view| self.enforce_max_len(view));
        Ok(is_news)
    }

    pub(super) fn open_ids(&self) -> Vec<OpenId> {
        self.board.views.open().iter().map(|open| open.id).collect()
    }

    /// Returns how many members went.
    pub fn trim(&mut self, view: &ViewName, keep: u64) -> Result<usize> {
        let view = self.open_id(view)?;
        if view.window().is_some() {
            fail!("a ROLLING window takes no RANK.TRIM; RANK.SNAPSHOT with RESET empties it");
        }
        if self.board.settings.totals != 0 || self.board.target().is_some_and(|target| target.totals != 0) {
            fail!("a board with TOTALS takes no RANK.TRIM, as every row that goes changes a sum; use RANK.MREM");
        }
        self.report_cut(view, keep);
        Ok(self.cut(view, keep))
    }

    pub(super) fn enforce_max_len(&mut self, view: OpenId) {
        if self.board.settings.max_len > 0 {
            self.cut(view, self.board.settings.max_len);
        }
    }

    /// A parked view is history, and is left whole.
    pub(super) fn cut(&mut self, view: OpenId, keep: u64) -> usize {
        let Some(index) = self.board.views.index_of(view).filter(|&index| !self.board.views.open()[index].is_parked())
        else {
            return 0;
        };
        let len = self.board.views.open()[index].ranking.len();
        let excess = len.saturating_sub(keep.try_into().unwrap_or(usize::MAX));
        if excess > FEW_ROWS {
            self.cut_at_once(vec![view], keep);
            return excess;
        }
        for last in (len - excess..len).rev() {
            let rows = self.board.views.open()[index].ranking.rows();
            let id = rows.id(rows.spot_at(RANKED, last));
            let member = self.board.members.names().get(id).to_vec();
            self.take_from(view, &member, id);
        }
        excess
    }

    /// For views that are in order and not parked.
    pub(super) fn cut_at_once(&mut self, views: Vec<OpenId>, keep: u64) {
        let (until, in_doubt) = (self.dedup_end(), self.board.timeline.guard().doubt.is_some());
        match views[..] {
            [] => {}
            [view] if !in_doubt => self.commit(Effect::Trim { view, keep, until }),
            _ => self.commit(Effect::TrimEach { views, in_doubt, keep, until }),
        }
    }

    /// One write's share. It must come before the write, whose record may leave early.
    #[inline(always)]
    pub(super) fn share_expiry(&mut self) {
        if self.board.members.deadlines().first().is_some_and(|first| first <= self.now - TIMER_LAG) {
            (0..EXPIRY_SHARE).for_each(|_| _ = self.expire_one());
        }
    }

    /// Removes the member whose deadline is furthest past. False if none has passed.
    #[inline(never)]
    pub fn expire_one(&mut self) -> bool {
        let deadlines = self.board.members.deadlines();
        if deadlines.first().is_none_or(|first| first > self.now) {
            return false;
        }
        // Fetching a group would not pay for the share of one write.
        if let Some(fetcher) =
            self.board.fetcher().filter(|_| self.log.summary.expired as usize % GROUP == EXPIRY_SHARE)
        {
            fetcher.leavers(deadlines.due(self.now).take(GROUP));
        }
        let id = deadlines.id_at(0);
        let member = SmallVec::<[u8; 64]>::from_slice(self.board.members.names().get(id));
        // A trim may have claimed the member already, and then took its deadline with it.
        if self.board.settle(id).is_some_and(|id| self.board.members.deadlines().holds(id)) {
            self.expire(&member);
        }
        true
    }

    pub(super) fn expire(&mut self, member: &[u8]) {
        let changed = self.log.summary.changed;
        self.remove_everywhere(member, 0);
        self.log.summary.changed = changed;
        self.log.summary.expired += 1;
    }
}
