//! Copying a view's rows, in steps, to contents that know no other members.

use super::contents::Contents;
use super::frozen::STEP_ROWS;
use super::ranking::{HIDDEN, RANKED};
use crate::index::{Id, heap_fields};

#[derive(Clone)]
pub(super) struct Rebuild {
    pub(super) contents: Contents,
    /// The first id that may still be a member which the source lacks.
    unchecked: Option<Id>,
    /// How many of the source's last rows are still to copy. Counted from the end, a removal skips none.
    left: usize,
}

heap_fields!(Rebuild: contents);

impl Rebuild {
    /// Whether `other` is of a size and a kind for a rebuild of `source` to start from.
    pub(super) fn fits(source: &Contents, other: &Contents) -> bool {
        let rows = source.ranking.rows().total();
        (rows / 2..=rows * 4).contains(&other.table.names().len())
            && !other.ranking.rows().needs_sweep()
            && other.ranking.formula() == source.ranking.formula()
    }

    /// It starts from `neighbour` if by a sample that has most of the members, and the result then shares
    /// whatever the two have in common.
    pub(super) fn new(source: &Contents, neighbour: Option<&Contents>) -> Self {
        let (rows, len) = (source.ranking.rows(), source.ranking.len());
        let samples = len.min(16);
        let sample =
            (0..samples).map(|step| source.table.names().get(rows.id(rows.spot_at(RANKED, step * len / samples))));
        let start = neighbour.filter(|other| sample.filter(|member| other.holds(member)).count() * 4 > samples * 3);
        let contents = start.cloned().unwrap_or_else(|| Contents::new(source.ranking.blank()));
        Self { contents, unchecked: Some(0), left: rows.total() }
    }

    /// Follows a change to one member in the source. A row that comes in may push another out of those left.
    pub(super) fn follow(&mut self, source: &Contents, member: &[u8]) {
        let row = source.row(member);
        self.left += usize::from(row.is_some());
        self.contents.set_row(member, row.as_ref());
    }

    /// False once it is complete.
    pub(super) fn step(&mut self, source: &Contents) -> bool {
        if let Some(from) = self.unchecked {
            let ids: Vec<_> = self.contents.table.names().ids_from(from).take(STEP_ROWS).collect();
            self.unchecked = ids.last().map(|last| last + 1);
            for id in ids {
                if !source.holds(self.contents.table.names().get(id)) {
                    self.contents.forget(id);
                }
            }
            return true;
        }
        let rows = source.ranking.rows();
        self.left = self.left.min(rows.total());
        let tree = if self.left > rows.len(HIDDEN) { RANKED } else { HIDDEN };
        let end = if tree == RANKED { rows.total() } else { rows.len(HIDDEN) };
        let next = rows.iter_from(tree, end - self.left).take(STEP_ROWS);
        let (rows, keys): (Vec<_>, Vec<_>) =
            next.map(|(id, key)| (source.table.frozen_row(id, tree == HIDDEN), key)).unzip();
        self.contents.put_rows(&rows, keys, |member, meta| source.table.meta_block(member, meta));
        self.left -= rows.len();
        self.left > 0
    }
}
