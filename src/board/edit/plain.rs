//! The commonest write, by a short way: one value and no options, on a board without write policies.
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

/// What became of a plain write, in the first view of its route.
pub struct Placed {
    pub rank: Option<usize>,
    pub previous: Option<usize>,
    pub value: i64,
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
    /// For a board whose settings are `plain`, and that has no periods.
    #[inline(always)]
    pub fn write_plain(&mut self, member: &[u8], change: FieldChange) -> Result<Placed> {
        let (id, time) = self.begin_plain(member)?;
        let step = self.plan_step(member, id, change, None)?;
        Ok(self.take_steps(member, id, &[step], time))
    }

    /// For a board whose settings are `plain`, and a route for no given time.
    #[inline(never)]
    pub fn write_plain_along(&mut self, member: &[u8], change: FieldChange, route: &Route) -> Result<Placed> {
        if route.views[..] == [None] {
            return self.write_plain(member, change);
        }
        let (id, time) = self.begin_plain(member)?;
        let mut steps = SmallVec::<[Step; 6]>::new();
        for &view in &route.views {
            steps.push(self.plan_step(member, id, change, view)?);
        }
        Ok(self.take_steps(member, id, &steps, time))
    }

    /// The member's id, and the write's tie time.
    #[inline(always)]
    fn begin_plain(&mut self, member: &[u8]) -> Result<(Option<Id>, i64)> {
        let id = self.member(member);
        self.require_room(id).map(|()| (id, self.next_stamp()))
    }

    #[inline(always)]
    fn plan_step(&self, member: &[u8], id: Option<Id>, change: FieldChange, view: OpenId) -> Result<Step> {
        let schema = &self.board.settings.schema;
        let rows = self.board.open_view(view).map(|open| open.ranking.rows());
        let row = rows.zip(id).and_then(|(rows, id)| rows.locate_first_word(id, rows.home(id)?));
        let (old, before) = row.map(|(spot, word)| (spot, schema.term(0, word).1)).unzip();
        let field = &schema.fields()[0];
        let value = match change {
            FieldChange::Keep => before.unwrap_or(0),
            FieldChange::Set(value) => value,
            FieldChange::Add(amount) => {
                field.kind.add(before.unwrap_or(0), amount).ok_or_else(|| overflow(field, member))?
            }
        };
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
        let intact = |rank: Option<usize>| rank.map_or(usize::MAX, |rank| rank - 1);
        let intact_rows = if first.view.is_none() { intact(placed.rank).min(intact(previous)) } else { 0 };
        self.intact_rows = self.intact_rows.min(intact_rows);
        placed
    }

    #[inline(never)]
    fn record_steps(&mut self, member: &[u8], steps: &[Step], time: i64) {
        let mut rows = Few(SmallVec::new());
        for step in steps.iter().filter(|step| step.is_change) {
            rows.0.push((step.view, Score { values: Few(SmallVec::from_buf_and_len([step.value, 0, 0, 0], 1)), time }));
        }
        self.record(&Effect::Scores { member: Bytes::new(member), rows });
    }
}
