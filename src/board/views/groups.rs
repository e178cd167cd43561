//! A view's rows in the groups of one dimension.

use super::ordered::OrderedRows;
use crate::index::{Column, Id, Key, Names, Probe, Tie, heap_fields};

/// The best row that a cut removed.
#[derive(Clone)]
pub(super) struct Threshold {
    pub(super) key: Key,
    pub(super) name: Vec<u8>,
}

/// A tree for each group of one dimension.
///
/// Cutting the view takes a tail off every group, which is too many trees to visit at once. So a
/// cut is only noted here. Reads stop at it, and it is carried out on a group before the group's
/// next change, or else by `tidy`.
#[derive(Clone)]
pub(super) struct GroupRows {
    ordered: OrderedRows,
    cuts: Vec<Threshold>,
    /// How many of the cuts each group has had.
    cuts_done: Column<u32>,
    /// Groups below this have had them all.
    tidied: u32,
}

heap_fields!(GroupRows: ordered, cuts_done);

impl GroupRows {
    pub(super) fn new(ordered: OrderedRows) -> Self {
        Self { ordered, cuts: Vec::new(), cuts_done: Column::default(), tidied: 0 }
    }

    #[inline(always)]
    pub(super) fn ordered(&self) -> &OrderedRows {
        &self.ordered
    }

    pub(super) fn cut(&mut self, threshold: Threshold) {
        self.cuts.push(threshold);
        self.tidied = 0;
    }

    fn pending(&self, group: u32) -> &[Threshold] {
        if self.cuts.is_empty() { &[] } else { &self.cuts[self.cuts_done.value(group) as usize..] }
    }

    pub(super) fn len(&self, names: &Names, group: u32) -> usize {
        let strictest = self.pending(group).iter().min_by_key(|cut| (&cut.key, &cut.name));
        strictest.map_or(self.ordered.rows().len(group), |cut| {
            self.ordered.rows().count_before(group, Probe { words: &cut.key, tie: Tie::Text(names, &cut.name) })
        })
    }

    /// The rows, with `group` ready to be changed.
    fn settled(&mut self, names: &Names, group: u32) -> &mut OrderedRows {
        if !self.pending(group).is_empty() {
            self.ordered.truncate(group, self.len(names, group));
            self.cuts_done.set(group, self.cuts.len() as u32);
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

    pub(super) fn tidy(&mut self, names: &Names) -> bool {
        if self.cuts.is_empty() {
            return self.ordered.sweep();
        }
        if self.tidied < self.ordered.rows().trees_end() {
            self.settled(names, self.tidied);
            self.tidied += 1;
        } else {
            (self.cuts, self.cuts_done) = Default::default();
        }
        true
    }
}
