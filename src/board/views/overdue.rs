//! Members whose deadlines came before a view was frozen, but that were still waiting their turn to be removed.
//!
//! They leave a second copy in steps. Whatever was done to the view meanwhile is then done to that copy, which
//! takes its place: only then is it known who is in the top.

use std::collections::VecDeque;

use super::frozen::{Contents, Frozen};
use crate::board::members::Deadlines;
use crate::index::{Column, Id, heap_fields};

#[derive(Clone)]
pub(super) struct Overdue {
    pub(super) view: Frozen,
    deadlines: Deadlines,
    /// The first so many deadlines are still to do.
    left: usize,
    later: VecDeque<Later>,
    /// The members that `later` purges.
    purged: Column<bool>,
}

heap_fields!(Overdue: view, purged);

#[derive(Clone)]
enum Later {
    Complete { top: Option<u64> },
    Purge(Id),
}

impl Overdue {
    pub(super) fn new(view: Frozen, deadlines: Deadlines, left: usize) -> Self {
        Self { view, deadlines, left, later: VecDeque::new(), purged: Column::default() }
    }

    pub(super) fn find(&self, member: &[u8]) -> Option<Id> {
        let Contents { table, ranking } = &self.view.contents;
        table.names().find(member).filter(|&id| ranking.holds(id) && !self.purged.value(id))
    }

    pub(super) fn complete_later(&mut self, top: Option<u64>) {
        self.later.push_back(Later::Complete { top });
    }

    pub(super) fn purge_later(&mut self, member: &[u8]) {
        if let Some(id) = self.find(member) {
            self.purged.set(id, true);
            self.later.push_back(Later::Purge(id));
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
            Some(Later::Purge(id)) => {
                let member = table.names().get(id).to_vec();
                self.view.purge(&member);
            }
            None => return false,
        }
        true
    }
}
