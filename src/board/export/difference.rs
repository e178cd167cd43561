//! A frozen view told as changes to another, in time that follows the blocks which they do not share.

use std::cmp::Ordering;

use super::{BATCH_BYTES, BATCH_ROWS};
use crate::board::effect::{Effect, FrozenRow, Journal, Scores};
use crate::board::views::{Contents, HIDDEN, RANKED, ViewId};
use crate::index::{Id, Key, Runs};

/// Views can be equal and share nothing. A replica that hears nothing for a minute gives up, so after
/// this many equal rows one is told anyway.
const QUIET_ROWS: usize = 1_024;

/// Records what makes `base`, or an empty view, into `view`.
pub fn export(id: &ViewId, view: &Contents, base: Option<&Contents>, journal: &mut dyn Journal) {
    let (gone, rows, scores) = Default::default();
    let mut batcher = Batcher { view: id, gone, rows, scores, bytes: 0, quiet: 0, journal };
    if let Some(base) = base {
        let [new, old] = runs(view, base);
        [RANKED, HIDDEN].into_iter().for_each(|tree| batcher.merge(tree, (view, &new), (base, &old)));
    } else {
        for tree in [RANKED, HIDDEN] {
            view.ranking.rows().iter(tree).for_each(|(id, key)| batcher.put(view, tree, id, &key));
        }
    }
    batcher.flush();
}

/// Some rows of each, such that the rest are the same in both.
pub fn runs(view: &Contents, base: &Contents) -> [Runs; 2] {
    view.ranking.rows().differences(base.ranking.rows(), || suspects(view, base))
}

/// The ids whose rows may differ although their leaves do not.
fn suspects(view: &Contents, base: &Contents) -> Vec<Id> {
    let (mut ids, groups) = view.table.differences(&base.table);
    if !groups.is_empty() {
        ids.extend(groups.into_iter().flat_map(|(dimension, group)| view.ranking.ids_in_group(dimension, group)));
        ids.extend(view.ranking.rows().iter(HIDDEN).map(|row| row.0));
    }
    ids
}

pub fn rows_in(tree: u32, view: &Contents, runs: &Runs) -> impl Iterator<Item = (Id, Key)> {
    let runs = runs.iter().filter(move |run| run.0 == tree);
    runs.flat_map(move |(_, run)| view.ranking.rows().iter_from(tree, run.start).take(run.len()))
}

/// Gathers the changes to one frozen view into effects of bounded size.
struct Batcher<'a, 'j> {
    view: &'a ViewId,
    gone: Vec<&'a [u8]>,
    rows: Vec<FrozenRow<'a>>,
    scores: Scores<'static>,
    bytes: usize,
    /// Rows found equal since the last one that was told.
    quiet: usize,
    journal: &'j mut dyn Journal,
}

impl<'a> Batcher<'a, '_> {
    fn put(&mut self, view: &'a Contents, tree: u32, id: Id, key: &[u64]) {
        let row = view.table.frozen_row(id, tree == HIDDEN);
        self.scores.push_key(view.ranking.schema(), key);
        let groups: usize = row.details.groups.iter().map(|group| group.1.len()).sum();
        let bytes = row.member.len() + row.details.meta.map_or(0, |meta| meta.len()) + groups;
        self.rows.push(row);
        self.grew(bytes);
    }

    fn remove(&mut self, member: &'a [u8]) {
        self.gone.push(member);
        self.grew(member.len());
    }

    fn grew(&mut self, bytes: usize) {
        (self.bytes, self.quiet) = (self.bytes + bytes, 0);
        if self.bytes >= BATCH_BYTES || self.rows.len() + self.gone.len() >= BATCH_ROWS {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (gone, rows) = (std::mem::take(&mut self.gone), std::mem::take(&mut self.rows));
        if gone.len() + rows.len() > 0 {
            self.journal.record(&Effect::FrozenRows {
                view: self.view.clone(),
                gone,
                rows,
                scores: std::mem::take(&mut self.scores),
            });
        }
        self.bytes = 0;
    }

    /// Walks some rows of both views in rank order, and passes on how they differ.
    fn merge(&mut self, tree: u32, (view, new): (&'a Contents, &Runs), (base, old): (&'a Contents, &Runs)) {
        let (mut new, mut old) = (rows_in(tree, view, new).peekable(), rows_in(tree, base, old).peekable());
        let (ours, theirs) = (view.table.names(), base.table.names());
        loop {
            let order = match (new.peek(), old.peek()) {
                (None, None) => return,
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (Some(new), Some(old)) => new.1.cmp(&old.1).then_with(|| {
                    let is_same = new.0 == old.0 && ours.shares(theirs, new.0);
                    if is_same { Ordering::Equal } else { ours.get(new.0).cmp(theirs.get(old.0)) }
                }),
            };
            match (new.next_if(|_| order.is_le()), old.next_if(|_| order.is_ge())) {
                (Some((id, _)), Some((old_id, _)))
                    if self.quiet < QUIET_ROWS && view.table.details_of(id) == base.table.details_of(old_id) =>
                {
                    self.quiet += 1
                }
                (Some((id, key)), _) => self.put(view, tree, id, &key),
                (None, Some((id, _))) if !view.holds(theirs.get(id)) => self.remove(theirs.get(id)),
                (None, _) => {}
            }
        }
    }
}
