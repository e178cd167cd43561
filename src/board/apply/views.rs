//! The effects on whole views.

use serde_bytes::Bytes;

use super::{check_details, check_frozen_id, check_label, check_member, check_times, checked_key};
use crate::board::chores::{Chore, Release};
use crate::board::effect::{FrozenRow, Label};
use crate::board::frozen::{Frozen, Table};
use crate::board::{Board, Effect, Open, Ranking, ViewId};
use crate::calendar::{Period, Span};
use crate::index::{Checked, discard, ensure};

impl Board {
    pub(super) fn apply_to_views(&mut self, effect: &Effect) -> Checked {
        match effect {
            &Effect::Open { period, span } => self.open_period(period, span)?,
            &Effect::Park { period, parked } => {
                let index = self.require_open(Some(period))?;
                self.open[index].parked = parked;
            }
            &Effect::Trim { view, keep, until } => {
                check_times([until])?;
                self.trim(self.require_open(view)?, keep.try_into().unwrap_or(usize::MAX), until);
            }
            &Effect::Clear { view } => self.clear(self.require_open(view)?),
            Effect::Freeze { source, target, label, at, top } => {
                let mut view = self.copy_for(target, Some(source), label)?;
                let deadlines = self.deadlines.as_deref().filter(|_| self.writable(source).is_some());
                view.complete(deadlines, *at, *top);
                self.set_frozen(target, Some(view));
            }
            Effect::Restore { target, base, label, total } => {
                ensure(i64::try_from(*total).is_ok(), "a total is out of range")?;
                let mut view = self.copy_for(target, base.as_ref(), label)?;
                view.finish();
                self.set_frozen(target, Some(Frozen { total: *total, ..view }));
            }
            Effect::Drop { view } => self.set_frozen(view, None),
            Effect::Rename { view, to } => {
                check_frozen_id(&self.settings, to)?;
                let moved = self.frozen.remove(view).ok_or("a renamed view is missing")?;
                self.set_frozen(to, Some(*moved));
            }
            Effect::FrozenRows { view, gone, rows } => self.apply_frozen_rows(view, gone, rows)?,
            _ => unreachable!("`apply` takes the other effects"),
        }
        Ok(())
    }

    fn open_period(&mut self, period: Period, span: Span) -> Checked {
        check_frozen_id(&self.settings, &ViewId::Period(period))?;
        check_times([span.from, span.to])?;
        ensure(period.could_have(span), "a period's bounds do not fit its name")?;
        let Err(index) = self.open.binary_search_by_key(&Some(period), |open| open.id) else {
            return Err("a period is opened twice");
        };
        self.open.reserve_exact(1);
        self.open.insert(index, Open { id: Some(period), span, parked: false, ranking: Ranking::new(&self.settings) });
        Ok(())
    }

    /// The open view of this name, unless it is parked.
    pub(in crate::board) fn writable(&self, view: &ViewId) -> Option<&Open> {
        self.open_view(view.open_id()?).filter(|open| !open.parked)
    }

    /// A copy of `source`, to become `target`. A view that does not exist is empty.
    fn copy_for(&mut self, target: &ViewId, source: Option<&ViewId>, label: &Label) -> Result<Frozen, &'static str> {
        check_frozen_id(&self.settings, target)?;
        check_label(label)?;
        let table = if let Some(open) = source.and_then(|source| self.writable(source)) {
            Table { roster: self.roster.clone(), ranking: open.ranking.clone() }
        } else if let Some(frozen) = source.and_then(|source| self.frozen.get_mut(source)) {
            if frozen.pending_top().is_some() {
                frozen.finish();
            }
            return Ok(Frozen { overdue: frozen.overdue.clone(), ..Frozen::new(frozen.table.clone(), *label) });
        } else {
            Table::new(&self.settings)
        };
        Ok(Frozen::new(table, *label))
    }

    fn set_frozen(&mut self, id: &ViewId, view: Option<Frozen>) {
        let old = match view {
            Some(view) => {
                self.add_chore(Chore::Frozen(id.clone()));
                self.frozen.insert(id.clone(), Box::new(view))
            }
            None => self.frozen.remove(id),
        };
        if let Some(old) = old {
            discard(old.table.roster.names.len(), old);
        }
    }

    fn apply_frozen_rows(&mut self, id: &ViewId, gone: &[&Bytes], rows: &[FrozenRow]) -> Checked {
        let view = self.frozen.get_mut(id).ok_or("rows come before their view")?;
        let mut keys = Vec::with_capacity(rows.len());
        for row in rows {
            check_member(&view.table.roster.names, row.member)?;
            check_details(&self.settings, &row.details)?;
            keys.push(checked_key(&self.settings.schema, &row.score)?);
        }
        let table = view.edit();
        gone.iter().for_each(|member| _ = table.remove(member));
        table.put_rows(rows, keys);
        self.add_chore(Chore::Frozen(id.clone()));
        Ok(())
    }

    fn trim(&mut self, index: usize, keep: usize, until: i64) {
        if keep >= self.open[index].ranking.len() {
            return;
        }
        let mut release = Release::new(self.open[index].ranking.rows().clone(), keep);
        self.open[index].ranking.cut(&self.roster.names, keep);
        if self.roster.may_have_details() || self.deadlines.is_some() {
            release.evict(self.open.iter().map(|open| open.ranking.rows().clone()).collect(), until);
        }
        self.add_chore(Chore::Release(Box::new(release)));
    }

    fn clear(&mut self, index: usize) {
        let old = match self.open[index].id {
            None => std::mem::replace(&mut self.open[index].ranking, Ranking::new(&self.settings)),
            Some(_) => self.open.remove(index).ranking,
        };
        let nobody_stays = !self.roster.may_have_details()
            && self.deadlines.is_none()
            && self.open.iter().all(|open| open.ranking.rows().total() == 0);
        if nobody_stays {
            discard(self.roster.names.len(), std::mem::take(&mut self.roster));
        } else {
            self.add_chore(Chore::Release(Box::new(Release::new(old.rows().clone(), 0))));
        }
        // Rows that were cut off but not yet freed can make even an empty ranking large.
        discard(if old.rows().needs_sweep() { usize::MAX } else { old.rows().total() }, old);
    }
}
