//! Members whose deadlines came before a view was frozen, but that were still waiting their turn to be removed.
//!
//! They leave a second copy in steps. Whatever was done to the view meanwhile is then done to that copy, which
//! takes its place: only then is it known who is in the top.

use std::collections::{BTreeSet, VecDeque};

use super::contents::{Contents, Correction, Row};
use super::frozen::Frozen;
use crate::board::members::Deadlines;
use crate::index::heap_fields;

#[derive(Clone)]
pub(super) struct Overdue {
    pub(super) view: Frozen,
    deadlines: Deadlines,
    /// When the view was frozen.
    at: i64,
    /// The first so many deadlines are still to do.
    left: usize,
    later: VecDeque<Later>,
    /// The members whose rows `later` replaces or removes.
    corrected: BTreeSet<Vec<u8>>,
    /// Those of them that a rename gave, or joined with, a row that may or may not be in the top.
    awaited: BTreeSet<Vec<u8>>,
}

heap_fields!(Overdue: view);

#[derive(Clone)]
enum Later {
    Complete { top: Option<u64> },
    Correct(Vec<u8>, Correction),
}

impl Overdue {
    pub(super) fn new(view: Frozen, deadlines: Deadlines, at: i64, left: usize) -> Self {
        Self { view, deadlines, at, left, later: VecDeque::new(), corrected: BTreeSet::new(), awaited: BTreeSet::new() }
    }

    /// Whether any row that the view shows for the member is one that leaves.
    pub(super) fn drops(&self, member: &[u8]) -> bool {
        let id = self.view.contents.table.names().find(member);
        id.is_some_and(|id| self.deadlines.is_overdue(id, self.at)) && !self.corrected.contains(member)
    }

    /// The member's row before the cut, if it stays.
    pub(super) fn row(&self, member: &[u8]) -> Option<Row> {
        self.view.contents.row(member).filter(|_| !self.drops(member) && !self.corrected.contains(member))
    }

    pub(super) fn complete_later(&mut self, top: Option<u64>) {
        self.later.push_back(Later::Complete { top });
    }

    pub(super) fn awaits(&self, member: &[u8]) -> bool {
        self.awaited.contains(member)
    }

    /// `is_in_doubt` if the correction touches a row that may or may not be in the top.
    pub(super) fn correct_later(&mut self, member: &[u8], correction: &Correction, is_in_doubt: bool) {
        match correction {
            Correction::Rename { to, .. } if is_in_doubt => _ = self.awaited.insert(to.clone()),
            Correction::Remove => _ = self.awaited.remove(member),
            _ => {}
        }
        let is_known = self.corrected.contains(member) || self.view.contents.holds(member);
        if is_known || matches!(correction, Correction::Put(_)) {
            if !matches!(correction, Correction::Hide(_)) {
                self.corrected.extend(correction.members(member).map(<[u8]>::to_vec));
            }
            self.later.push_back(Later::Correct(member.to_vec(), correction.clone()));
        }
    }

    /// Does one thing. False if none is left.
    pub(super) fn advance(&mut self) -> bool {
        let Contents { table, ranking } = &mut self.view.contents;
        if self.left > 0 {
            self.left -= 1;
            ranking.remove(table, self.deadlines.id_at(self.left));
            return true;
        }
        match self.later.pop_front() {
            Some(Later::Complete { top }) => self.view.complete(None, 0, top),
            Some(Later::Correct(member, correction)) => self.view.correct(&member, &correction),
            None => return false,
        }
        true
    }
}
