//! A common write, by a short way: one value and no options, on a board without write policies.
//!
//! It does just what [`Editor::write`] does for such a write, which a test holds it to.

use serde_bytes::Bytes;
use smallvec::SmallVec;

use super::write::overflow;
use super::{Editor, FieldChange, Route};
use crate::board::effect::{Few, Score};
use crate::board::ranking::RANKED;
use crate::board::{Effect, OpenId, Result};
use crate::index::{Id, Spot};
use crate::score::Kind;

/// What became of a plain write, in the first view of its route.
pub struct Placed {
    pub rank: Option<usize>,
    pub previous: Option<usize>,
    pub value: i64,
}

impl Placed {
    /// So many rows at the top of the view are just as they were.
    #[inline(always)]
    pub fn intact_rows(&self) -> usize {
        let above = |rank: Option<usize>| rank.map_or(usize::MAX, |rank| rank - 1);
        above(self.rank).min(above(self.previous))
    }
}

impl FieldChange {
    /// `None` if it overflows.
    #[inline(always)]
    pub(in crate::board) fn applied(self, kind: Kind, before: i64) -> Option<i64> {
        match self {
            Self::Keep => Some(before),
            Self::Set(value) => Some(value),
            Self::Add(amount) => kind.add(before, amount),
        }
    }
}

/// A member's row in one view, before and after.
#[derive(Clone, Copy)]
struct Step {
    view: OpenId,
    old: Option<Spot>,
    value: i64,
    is_change: bool,
}

impl Editor<'_> {
    /// For a board whose settings are `plain`, and a route for no given time.
    #[inline(never)]
    pub fn write_plain(&mut self, member: &[u8], change: FieldChange, route: &Route) -> Result<Placed> {
        let id = self.member(member);
        self.require_room(id)?;
        let time = self.next_stamp();
        let mut steps = SmallVec::<[Step; 6]>::new();
        for &view in &route.views {
            steps.push(self.plan_step(member, id, change, view)?);
        }
        if steps.len() > 1 {
            self.board.fetch_places(steps.iter().map(|step| (step.view, step.value)));
        }
        Ok(self.take_steps(member, id, &steps, time))
    }

    #[inline(always)]
    fn plan_step(&self, member: &[u8], id: Option<Id>, change: FieldChange, view: OpenId) -> Result<Step> {
        let schema = &self.board.settings.schema;
        let rows = self.board.open_view(view).map(|open| open.ranking.rows());
        let row = rows.zip(id).and_then(|(rows, id)| rows.first_word_in(rows.home(id)?));
        let (old, before) = row.map(|(spot, word)| (spot, schema.term(0, word).1)).unzip();
        let field = &schema.fields()[0];
        let value = change.applied(field.kind, before.unwrap_or(0)).ok_or_else(|| overflow(field, member))?;
        Ok(Step { view, old, value, is_change: before != Some(value) })
    }

    #[inline(always)]
    fn take_steps(&mut self, member: &[u8], id: Option<Id>, steps: &[Step], time: i64) -> Placed {
        let first = steps[0];
        let previous = first.old.filter(|spot| spot.tree == RANKED).map(|spot| spot.index + 1);
        let mut placed = Placed { rank: previous, previous, value: first.value };
        if !steps.iter().any(|step| step.is_change) {
            return placed;
        }
        for step in steps {
            if step.view.is_some() && step.old.is_none() {
                self.ensure_open(step.view);
            }
        }
        if self.is_read {
            self.record_steps(member, steps, time);
        } else {
            self.note_change();
        }
        let id = id.unwrap_or_else(|| self.board.add(member));
        for step in steps {
            if !step.is_change {
                continue;
            }
            let (view, key) =
                (self.board.open_index(step.view), self.board.settings.schema.plain_key(step.value, time));
            let index = self.board.put(view.expect("an open view"), id, &key, step.old);
            if step.view == first.view && !self.board.roster.is_hidden(id) {
                placed.rank = Some(index + 1);
            }
        }
        let intact_rows = if first.view.is_none() { placed.intact_rows() } else { 0 };
        self.intact_rows = self.intact_rows.min(intact_rows);
        placed
    }

    #[inline(never)]
    fn record_steps(&mut self, member: &[u8], steps: &[Step], time: i64) {
        let changes = steps.iter().filter(|step| step.is_change);
        self.record(&scores(member, changes.map(|step| (step.view, step.value)), time));
    }
}

/// The effect of a plain write: a value for each view.
#[inline(always)]
pub(super) fn scores(member: &[u8], values: impl Iterator<Item = (OpenId, i64)>, time: i64) -> Effect<'_> {
    let mut rows = Few(SmallVec::new());
    for (view, value) in values {
        rows.0.push((view, Score { values: Few(SmallVec::from_buf_and_len([value, 0, 0, 0], 1)), time }));
    }
    Effect::Scores { member: Bytes::new(member), rows }
}
