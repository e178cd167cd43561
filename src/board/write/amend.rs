//! The part of a write or a removal that goes to frozen views.

use std::sync::Arc;

use super::plan::{Plan, is_taken, next_key};
use super::request::{Deadline, FieldChange, Receipt, Rules, Write};
use super::{Editor, Removal};
use crate::board::effect::{Details, Label, Scores};
use crate::board::views::{Frozen, RANKED, Row};
use crate::board::{Effect, Error, Quoted, Result, ViewId, ViewName, fail};
use crate::calendar::is_printable;
use crate::index::{Id, Key};
use crate::score::{Schema, Values};

/// For a change that depends on who moves up into a `TOP` once its overdue members have left.
pub(super) fn unsettled(view: &ViewId, member: &[u8]) -> Error {
    Error::new(format_args!(
        "view {} is still losing expired members, which decides the row of member {}; try again in a moment",
        Quoted(&view.name()),
        Quoted(member)
    ))
}

impl Editor<'_> {
    pub(super) fn frozen(&self, view: &ViewId) -> Option<&Frozen> {
        self.board.views.frozen().get(view).map(|view| &**view)
    }

    /// The view of this name, if that is frozen.
    pub(super) fn frozen_id(&self, name: &ViewName) -> Result<Option<ViewId>> {
        let id = self.board.identify(name, self.now);
        self.board.view_of(&id, self.time)?;
        if !self.can_be_stored(&id) {
            fail!("that view begins before the year 1, and cannot be changed");
        }
        Ok(Some(id).filter(|id| !self.is_open(id)))
    }

    /// A `KEEP` of many years reaches further back than names and times do.
    pub(super) fn can_be_stored(&self, view: &ViewId) -> bool {
        let (ViewId::Period(period) | ViewId::Auto(period)) = *view else { return true };
        period.has_name() && is_printable(self.board.span(period).from)
    }

    /// Whether it was frozen with a `TOP`, or would have been if it had had rows.
    pub(super) fn is_cut(&self, view: &ViewId) -> bool {
        let series = match view {
            ViewId::Period(period) => self.board.settings.period(period.unit),
            ViewId::Auto(period) => self.board.settings.autosnap(period.unit),
            _ => None,
        };
        self.frozen(view).map_or(series.is_some_and(|series| series.top.is_some()), Frozen::is_cut)
    }

    /// The member's row in a frozen view. One that was cut cannot tell that it has none.
    pub(super) fn frozen_row(&self, view: &ViewId, member: &[u8]) -> Result<Option<Row>> {
        if self.frozen(view).is_some_and(|view| view.awaits(member)) {
            return Err(unsettled(view, member));
        }
        let row = self.frozen(view).and_then(|view| view.row(member));
        if row.is_none() && self.is_cut(view) {
            let (view, member) = (view.name(), Quoted(member));
            fail!("view {} kept only its TOP, and member {member} is not among those rows", Quoted(&view));
        }
        Ok(row)
    }

    /// A view without rows takes the board's formula with its first.
    pub(super) fn frozen_schema(&self, view: &ViewId) -> &Arc<Schema> {
        let ranking = self.frozen(view).map(|view| &view.contents().ranking).filter(|it| it.rows().total() > 0);
        ranking.map_or(&self.board.settings.schema, |ranking| ranking.shared_schema())
    }

    fn label_of(&self, view: &ViewId) -> Label {
        match view {
            ViewId::Period(period) | ViewId::Auto(period) => self.board.span(*period).into(),
            _ => self.board.views.frozen()[view].label(),
        }
    }

    pub(super) fn refuse_live_options(rules: &Rules) -> Result<()> {
        if rules.version.is_some() || rules.deadline != Deadline::Default {
            fail!("a frozen view takes no VERSION, EX, PX, KEEPTTL or PERSIST, which are about the live member");
        }
        Ok(())
    }

    /// For a write whose conditions are about a frozen view. Fills in the receipt's key, and returns whether there
    /// is one.
    #[inline(never)]
    pub(super) fn read_frozen_row(&self, write: &Write, receipt: &mut Receipt) -> Result<bool> {
        let row = self.frozen_row(&write.route.frozen[0], write.member.name())?;
        receipt.key = row.iter().flat_map(|row| row.key.iter().copied()).collect();
        Ok(row.is_some())
    }

    pub(super) fn has_frozen_row(&self, write: &Write) -> bool {
        write.route.frozen.iter().filter_map(|view| self.frozen(view)?.row(write.member.name())).next().is_some()
    }

    /// Adds the frozen rows that change to the plan. Returns whether any score does.
    #[inline(never)]
    pub(super) fn plan_amendments(
        &self,
        write: &Write,
        changes: &[FieldChange],
        id: Option<Id>,
        plan: &mut Plan,
    ) -> Result<bool> {
        let (rules, route, table, mut is_moved) = (write.rules, write.route, self.board.members.table(), false);
        let given = Details { meta: rules.meta, version: rules.version, groups: rules.groups.to_vec() };
        for view in &route.frozen {
            let (old, schema) = (self.frozen_row(view, write.member.name())?, self.frozen_schema(view));
            let old_key = old.as_ref().map(|old| &old.key[..]);
            let own_time = old_key.map_or(Some(self.label_of(view).to), |key| schema.time(key));
            let time = route.at.or(own_time).unwrap_or(0);
            let instant = self.board.instant_of(view, self.now).min(self.now).min(route.at.unwrap_or(i64::MAX));
            let mut key = Key::new();
            let moves = !changes.is_empty()
                && next_key(write, changes, schema, old_key, (time, instant), &mut Default::default(), |word| {
                    key.push(word)
                })
                .map(|_| is_taken(&key[..schema.score_words()], old_key, rules.best))?;
            is_moved |= moves;
            let mut row = match (&old, id) {
                (Some(old), _) => old.clone(),
                (None, _) if !moves => continue,
                (None, Some(id)) => Row::new(Key::new(), table.is_hidden(id), &table.details_of(id)),
                (None, None) => Row::default(),
            };
            if moves {
                row.key = key;
            }
            if route.is_correction {
                row.key = schema.clamped_key(&schema.values(&row.key).collect::<Values>(), time);
            }
            row.update(&given);
            if old.as_ref() != Some(&row) {
                plan.amendments.push((view.clone(), row));
            }
        }
        Ok(is_moved)
    }

    /// Carries out what `plan_amendments` planned, and completes a receipt that is about a frozen view.
    #[inline(never)]
    pub(super) fn amend(&mut self, write: &Write, rows: &[(ViewId, Row)], receipt: &mut Receipt) {
        let (member, first) =
            (write.member.name(), write.route.frozen.first().filter(|_| write.route.is_led_by_frozen));
        let previous = first.and_then(|view| self.frozen_rank(view, member));
        for (view, row) in rows {
            self.ready_frozen(view);
            let mut scores = Scores::default();
            scores.push_key(self.frozen_schema(view), &row.key);
            self.commit(Effect::Amend { view: view.clone(), row: row.of(member), scores });
        }
        self.revise(rows.iter().map(|row| row.0.clone()).collect());
        if let Some(view) = first {
            (receipt.previous, receipt.rank) = (previous, self.frozen_rank(view, member));
            receipt.key =
                self.frozen(view).and_then(|view| view.row(member)).into_iter().flat_map(|row| row.key).collect();
            receipt.instant = self.board.instant_of(view, self.now);
            receipt.schema = Some(self.frozen_schema(view).clone());
        }
    }

    fn frozen_rank(&self, view: &ViewId, member: &[u8]) -> Option<usize> {
        let (view, ties) = (self.frozen(view)?, self.board.settings.ties);
        let (key, ranking) = (view.row(member)?.key, &view.contents().ranking);
        let spot = ranking.rows().locate(view.contents().table.names().find(member)?)?;
        (spot.tree == RANKED).then(|| ranking.rank_at(ties, spot, &key))
    }

    /// An empty period is stored with its first row.
    fn ready_frozen(&mut self, view: &ViewId) {
        let Some(ranking) = self.frozen(view).map(|view| &view.contents().ranking) else {
            let (target, label) = (view.clone(), self.label_of(view));
            return self.commit(Effect::Restore { target, base: None, label, total: 0, is_cut: false });
        };
        if ranking.rows().total() == 0 && ranking.formula() != self.board.settings.formula() {
            self.commit(Effect::Formula { view: view.clone(), formula: self.board.settings.formula() });
        }
    }

    /// After frozen views have changed.
    pub(super) fn revise(&mut self, views: Vec<ViewId>) {
        if !views.is_empty() {
            let revision = self.board.views.revision().saturating_add(1).min(i64::MAX as u64);
            self.commit(Effect::Revise { views, revision });
        }
    }

    /// The frozen views in which the member has a row that is `wanted`.
    pub(super) fn frozen_with(&self, member: &[u8], wanted: impl Fn(&Row) -> bool) -> Vec<ViewId> {
        let views = self.board.views.frozen().iter();
        let views = views.filter(|(_, view)| view.possible_row(member).as_ref().is_some_and(&wanted));
        views.map(|(id, _)| id.clone()).collect()
    }

    /// Removes members from a frozen view, all or after an error none. Returns how many were there.
    pub(super) fn strike(&mut self, view: ViewId, members: &[&[u8]], removal: &Removal) -> Result<usize> {
        Self::refuse_live_options(&Rules { version: removal.version, ..Rules::default() })?;
        members.iter().try_for_each(|member| self.frozen_row(&view, member).map(drop))?;
        let mut removed = 0;
        for &member in members {
            let Some(row) = self.frozen(&view).and_then(|view| view.row(member)) else { continue };
            if removal.if_equal.as_ref().is_none_or(|values| self.has_values(Some(&row.key), values)) {
                self.commit(Effect::Strike { view: view.clone(), member });
                removed += 1;
            }
        }
        self.revise(Vec::from_iter((removed > 0).then_some(view)));
        Ok(removed)
    }

    /// Hides or shows a member's row in one frozen view. Returns whether that changed anything.
    pub fn hide_in(&mut self, name: &ViewName, member: &[u8], hidden: bool) -> Result<bool> {
        let Some(view) = self.frozen_id(name)? else {
            let view = self.board.identify(name, self.now).name();
            fail!("view {} is open, and a member is hidden in all open views or none; leave VIEW out", Quoted(&view));
        };
        if self.frozen(&view).is_some_and(|view| view.awaits(member) || view.may_admit(member)) {
            return Err(unsettled(&view, member));
        }
        let changes = self.frozen(&view).and_then(|view| view.row(member)).is_some_and(|row| row.hidden != hidden);
        if changes {
            self.commit(Effect::HideRows { member, hidden, view: Some(view.clone()) });
            self.revise(vec![view]);
        }
        Ok(changes)
    }
}
