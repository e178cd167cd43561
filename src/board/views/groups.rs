//! A view's rows in the groups of one dimension.

use std::collections::VecDeque;

use super::STEP_ROWS;
use super::ordered::OrderedRows;
use crate::index::{Column, Id, Key, Names, Probe, Tie, heap_fields};

/// The best row that a cut removed. The lesser of two is the stricter.
#[derive(Clone, PartialEq, PartialOrd)]
pub(super) struct Threshold {
    pub(super) key: Key,
    pub(super) name: Vec<u8>,
}

/// The cuts that some group may not have had yet.
#[derive(Clone, Default)]
struct Cuts {
    /// Numbered, oldest first. Each is stricter than the next, as a cut replaces the milder ones before it.
    list: VecDeque<(u64, Threshold)>,
    latest: u64,
    /// The number of the last cut that each group has had.
    done: Column<u64>,
    /// The next group of the pass over all, and the latest cut when that began.
    next: u32,
    passing: u64,
}

heap_fields!(Cuts: done);

/// A tree for each group of one dimension.
///
/// Cutting the view takes a tail off every group, which is too many trees to visit at once. So a
/// cut is only noted here. Reads stop at it, and it is carried out on a group before the group's
/// next change, or else by `pass`.
#[derive(Clone)]
pub(super) struct GroupRows {
    ordered: OrderedRows,
    cuts: Option<Box<Cuts>>,
}

heap_fields!(GroupRows: ordered, cuts);

impl GroupRows {
    pub(super) fn new(ordered: OrderedRows) -> Self {
        Self { ordered, cuts: None }
    }

    #[inline(always)]
    pub(super) fn ordered(&self) -> &OrderedRows {
        &self.ordered
    }

    /// A cut goes within two passes, and each takes the pass a step on, which bounds how many can wait.
    pub(super) fn cut(&mut self, names: &Names, threshold: Threshold) {
        self.pass(names);
        let cuts = self.cuts.get_or_insert_default();
        cuts.list.truncate(cuts.list.partition_point(|cut| cut.1 < threshold));
        cuts.latest += 1;
        cuts.list.push_back((cuts.latest, threshold));
    }

    /// The strictest cut that the group has not had.
    #[inline]
    fn pending(&self, group: u32) -> Option<&Threshold> {
        let cuts = self.cuts.as_ref()?;
        let done = cuts.done.value(group);
        cuts.list.get(cuts.list.partition_point(|cut| cut.0 <= done)).map(|cut| &cut.1)
    }

    pub(super) fn len(&self, names: &Names, group: u32) -> usize {
        self.pending(group).map_or(self.ordered.rows().len(group), |cut| {
            self.ordered.rows().count_before(group, Probe { words: &cut.key, tie: Tie::Text(names, &cut.name) })
        })
    }

    /// The rows, with `group` ready to be changed.
    fn settled(&mut self, names: &Names, group: u32) -> &mut OrderedRows {
        if self.pending(group).is_some() {
            self.ordered.truncate(group, self.len(names, group));
            self.cuts.iter_mut().for_each(|cuts| _ = cuts.done.set(group, cuts.latest));
            // Even one row comes off as a node, and cleanup counts on nodes that are mostly full.
            self.ordered.sweep();
            self.ordered.sweep();
        }
        &mut self.ordered
    }

    pub(super) fn put(&mut self, names: &Names, group: u32, id: Id, key: &[u64]) {
        let ordered = self.settled(names, group);
        ordered.put(names, group, id, key, ordered.rows().locate(id));
    }

    pub(super) fn remove(&mut self, names: &Names, group: u32, id: Id) {
        let ordered = self.settled(names, group);
        if let Some(spot) = ordered.rows().locate(id) {
            ordered.remove(spot);
        }
    }

    pub(super) fn sweep(&mut self) -> bool {
        self.ordered.sweep()
    }

    /// Carries the cuts out on a few more groups. False if none waits.
    pub(super) fn pass(&mut self, names: &Names) -> bool {
        let Some(cuts) = &mut self.cuts else { return false };
        if cuts.next == 0 {
            cuts.passing = cuts.latest;
        }
        let (from, end) = (cuts.next, self.ordered.rows().trees_end());
        let to = end.min(from + STEP_ROWS as u32);
        cuts.next = if to < end { to } else { 0 };
        (from..to).for_each(|group| _ = self.settled(names, group));
        self.cuts.take_if(|cuts| {
            if to == end {
                cuts.list.retain(|cut| cut.0 > cuts.passing);
            }
            cuts.list.is_empty()
        });
        true
    }

    #[cfg(test)]
    pub(super) fn cuts_waiting(&self) -> usize {
        self.cuts.as_ref().map_or(0, |cuts| cuts.list.len())
    }
}
