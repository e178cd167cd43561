//! A board told as the effects that would rebuild it.

use std::borrow::Cow;
use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use super::Board;
use super::effect::{Effect, FrozenRow, Journal, Scores};
use super::members::{MemberTable, Members};
use super::settings::Definition;
use super::timeline::Guard;
use super::views::{HIDDEN, OpenView, RANKED, Ranking, ViewId};
use crate::calendar::Unit;
use crate::index::{Id, Key, freeing_in_place};

/// An effect ends at so many rows, which fill twenty leaves, or so many bytes.
const BATCH_ROWS: usize = 960;
const BATCH_BYTES: usize = 64 << 10;

/// The rows of a view, with the members that they refer to.
#[derive(Clone, Copy)]
struct Source<'a> {
    table: &'a MemberTable,
    ranking: &'a Ranking,
}

impl Source<'_> {
    fn len(&self) -> usize {
        self.ranking.rows().total()
    }

    fn key_of(&self, member: &[u8]) -> Option<Key> {
        let rows = self.ranking.rows();
        Some(rows.key(rows.locate(self.table.names().find(member)?)?))
    }

    /// How good a base `other` is, by a sample. `None` unless most members are in both.
    fn likeness(&self, other: &Self) -> Option<usize> {
        let (rows, len) = (self.ranking.rows(), self.ranking.len());
        if other.len() > self.len() * 2 || self.len() > other.len() * 2 {
            return None;
        }
        let (samples, mut shared, mut equal) = (len.min(64), 0, 0);
        for spot in (0..samples).map(|step| rows.spot_at(RANKED, step * len / samples)) {
            if let Some(key) = other.key_of(self.table.names().get(rows.id(spot))) {
                shared += 1;
                equal += usize::from(key == rows.key(spot));
            }
        }
        (shared * 2 > samples).then_some(shared + equal)
    }

    fn compare_names(&self, id: Id, other: &Self, other_id: Id) -> Ordering {
        let (ours, theirs) = (self.table.names(), other.table.names());
        if id == other_id && ours.shares(theirs, id) { Ordering::Equal } else { ours.get(id).cmp(theirs.get(other_id)) }
    }
}

/// Gathers the changes to one frozen view into effects of bounded size.
struct Batcher<'a, 'j> {
    view: &'a ViewId,
    gone: Vec<&'a [u8]>,
    rows: Vec<FrozenRow<'a>>,
    scores: Scores<'static>,
    bytes: usize,
    journal: &'j mut dyn Journal,
}

impl<'a> Batcher<'a, '_> {
    fn put(&mut self, view: Source<'a>, tree: u32, id: Id, key: &[u64]) {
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
        self.bytes += bytes;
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

    /// Walks both views in rank order, and passes on what makes `base` into `view`.
    fn difference(&mut self, view: Source<'a>, base: Option<Source<'a>>) {
        for tree in [RANKED, HIDDEN] {
            let mut new = view.ranking.rows().iter(tree).peekable();
            let mut old =
                base.into_iter().flat_map(|base| base.ranking.rows().iter(tree).map(move |row| (base, row))).peekable();
            loop {
                let order = match (new.peek(), old.peek()) {
                    (None, None) => break,
                    (Some(_), None) => Ordering::Less,
                    (None, Some(_)) => Ordering::Greater,
                    (Some(new), Some((base, old))) => {
                        new.1.cmp(&old.1).then_with(|| view.compare_names(new.0, base, old.0))
                    }
                };
                match (new.next_if(|_| order.is_le()), old.next_if(|_| order.is_ge())) {
                    (Some((id, _)), Some((base, (old_id, _))))
                        if view.table.details_of(id) == base.table.details_of(old_id) => {}
                    (Some((id, key)), _) => self.put(view, tree, id, &key),
                    (None, Some((base, (id, _)))) if view.key_of(base.table.names().get(id)).is_none() => {
                        self.remove(base.table.names().get(id));
                    }
                    (None, _) => {}
                }
            }
        }
        self.flush();
    }
}

/// Views that are likely to resemble each other: of one series, and of about one size.
fn family(id: &ViewId, source: Source) -> (bool, Option<Unit>, u32) {
    let size = (source.len() + 1).ilog2();
    match id {
        ViewId::Period(period) => (false, Some(period.unit), size),
        ViewId::Auto(period) => (true, Some(period.unit), size),
        ViewId::All => (false, None, size),
        ViewId::Named(_) => (true, None, size),
    }
}

/// With `differences`, a frozen view is told as changes to a view like it, and so will share
/// memory with it again. Without, equal boards give the same effects, in some order.
pub fn export(board: &Board, differences: bool, journal: &mut dyn Journal) {
    // Saving runs in a forked child.
    freeing_in_place(|| {
        let (timeline, guard) = (&board.timeline, board.timeline.guard());
        journal.record(&Effect::Create { definition: Box::new(Definition::clone(&board.settings)) });
        journal.record(&Effect::Clock { time: timeline.clock(), stamp: timeline.stamp() });
        if guard != Guard::default() {
            journal.record(&Effect::Guard { guard });
        }
        let board = settled(board);
        export_details(&board.members, journal);
        board.views.open().iter().for_each(|open| export_open(open, board.members.table(), journal));
        for (topic, map) in board.members.maps() {
            if map.horizon() != 0 {
                journal.record(&Effect::Forget { topic, through: map.horizon() });
            }
            map.iter().for_each(|entry| journal.record(&Effect::Remember { topic, entry }));
        }
        board.sources.iter().for_each(|(name, position)| journal.record(&Effect::Source { name, position }));
        export_frozen(&board, differences, journal);
    });
}

/// The board as it logically is, with no removal still waiting.
fn settled(board: &Board) -> Cow<'_, Board> {
    if !board.jobs.has_evictions() && !board.views.frozen().values().any(|view| view.is_unfinished()) {
        return Cow::Borrowed(board);
    }
    let mut board = board.clone();
    board.jobs.finish_evictions(&mut board.members, &mut board.views);
    board.views.all_frozen_mut().for_each(|view| view.finish());
    Cow::Owned(board)
}

fn export_details(members: &Members, journal: &mut dyn Journal) {
    let table = members.table();
    for id in table.names().ids().take_while(|_| members.may_outlast_rows()) {
        let (member, deadline) = (table.names().get(id), members.deadlines().get(id).map(Some));
        if table.has_details(id) || deadline.is_some() {
            journal.record(&Effect::Details { member, details: table.details_of(id), deadline });
        }
        if table.is_hidden(id) {
            journal.record(&Effect::Hide { member, hidden: true });
        }
    }
}

fn export_open(open: &OpenView, table: &MemberTable, journal: &mut dyn Journal) {
    if let Some(period) = open.id {
        journal.record(&Effect::Open { period, span: open.span });
        if open.parked {
            journal.record(&Effect::Park { period, parked: true });
        }
    }
    let mut source = open.ranking.iter().peekable();
    while source.peek().is_some() {
        let (mut members, mut scores, mut bytes) = (Vec::new(), Scores::default(), 0);
        for (id, key) in source.by_ref().take(BATCH_ROWS) {
            members.push(table.names().get(id));
            scores.push_key(open.ranking.schema(), &key);
            bytes += table.names().get(id).len();
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        journal.record(&Effect::Rows { view: open.id, members, scores });
    }
}

/// Newest first, as each view is most like its neighbour in time, and the newest like the open one.
fn export_frozen(board: &Board, differences: bool, journal: &mut dyn Journal) {
    let mut bases = BTreeMap::new();
    for open in board.views.open().iter().filter(|open| !open.parked) {
        let (id, source) = (ViewId::from(open.id), Source { table: board.members.table(), ranking: &open.ranking });
        bases.insert(family(&id, source), (id, source));
    }
    let mut views: Vec<_> = board.views.frozen().iter().collect();
    views.sort_by_key(|(_, view)| Reverse(view.label().to));
    for (id, view) in views {
        let source = Source { table: &view.contents().table, ranking: &view.contents().ranking };
        let own_family = family(id, source);
        let rated = bases.iter().filter(|_| differences).filter_map(|(family, base): (_, &(ViewId, Source))| {
            // A sample cannot tell close neighbours apart; the latest of the same series is closest.
            Some((
                source.likeness(&base.1)? + 8 * usize::from((family.0, family.1) == (own_family.0, own_family.1)),
                base,
            ))
        });
        let base = rated.max_by_key(|rated| rated.0).map(|rated| rated.1.clone());
        let (base_id, base) = base.unzip();
        journal.record(&Effect::Restore {
            target: id.clone(),
            base: base_id,
            label: view.label(),
            total: view.total(),
        });
        let mut batcher =
            Batcher { view: id, gone: Vec::new(), rows: Vec::new(), scores: Scores::default(), bytes: 0, journal };
        batcher.difference(source, base);
        // As a base, that name would mean the open view.
        if board.views.writable(id).is_none() {
            bases.insert(own_family, (id.clone(), source));
        }
    }
}
