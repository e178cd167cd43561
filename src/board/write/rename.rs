//! `RANK.RENAME`: giving one member's rows to another.

use super::Editor;
use super::amend::unsettled;
use crate::board::effect::Scores;
use crate::board::{Effect, Error, Quoted, Result, ViewId, fail};
use crate::index::{Id, Key};
use crate::score::{Schema, Values};

/// How two rows in one view become one.
#[derive(Clone, Copy, PartialEq)]
pub enum Join {
    Sum,
    Best,
}

impl Join {
    /// `None` on overflow.
    fn key(self, schema: &Schema, [old, new]: [Key; 2]) -> Option<Key> {
        if self == Self::Best {
            return Some(old.min(new));
        }
        let pairs = schema.fields().iter().zip(schema.values(&old).zip(schema.values(&new)));
        let values: Option<Values> = pairs.map(|(field, (old, new))| field.sum(old, new)).collect();
        schema.key(&values?, schema.time(&old).max(schema.time(&new)).unwrap_or(0))
    }
}

impl Editor<'_> {
    fn has_open_row(&self, id: Option<Id>) -> bool {
        id.is_some_and(|id| self.board.views.open().iter().any(|open| open.ranking.holds(id)))
    }

    /// For two different members. Returns whether `old` had a row.
    pub fn rename(&mut self, old: &[u8], new: &[u8], join: Option<Join>) -> Result<bool> {
        for member in [old, new] {
            if let Some((id, _)) = self.board.views.frozen().iter().find(|(_, view)| view.awaits(member)) {
                return Err(unsettled(id, member));
            }
        }
        let (from, to, changed) = (self.member(old), self.member(new), self.frozen_with(old, |_| true));
        if changed.is_empty() && !self.has_open_row(from) {
            return Ok(false);
        }
        if join.is_none() && (self.has_open_row(to) || !self.frozen_with(new, |_| true).is_empty()) {
            fail!("member {} has a score already; SUM or BEST says how to join the two", Quoted(new));
        }
        self.require_room(to)?;
        if !self.board.sums_can_merge(from, to) {
            fail!("joining the members would overflow the limit for one unit of a ROLLING window");
        }
        let (mut open, mut frozen, mut scores) = (Vec::new(), Vec::new(), Scores::default());
        let mut add = |view: ViewId, schema, keys| {
            let join = join.filter(|_| !matches!(view, ViewId::Window(_))).unwrap_or(Join::Sum);
            let overflow =
                || Error::new(format_args!("joining the members would overflow in view {}", Quoted(&view.name())));
            join.key(schema, keys).map(|key| scores.push_key(schema, &key)).ok_or_else(overflow)
        };
        for view in self.board.views.open() {
            if let [Some(old), Some(new)] = [from, to].map(|id| self.key_in(view.id, id)) {
                add(view.id.into(), view.ranking.schema(), [old, new])?;
                open.push(view.id);
            }
        }
        for (id, view) in changed.iter().filter_map(|id| Some((id, self.frozen(id)?))) {
            if let [Some(old), Some(new)] = [old, new].map(|member| view.possible_row(member)) {
                add(id.clone(), view.contents().ranking.schema(), [old.key, new.key])?;
                frozen.push(id.clone());
            }
        }
        if from.is_some()
            && from.into_iter().chain(to).any(|id| self.board.members.table().groups().numbers(id).next().is_some())
        {
            self.pin_ended();
        }
        self.commit(Effect::Merge { old, new, until: self.dedup_end(), open, frozen, scores });
        self.revise(changed);
        Ok(true)
    }
}
