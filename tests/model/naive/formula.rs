//! Changes of formula: asked for by `RANK.ALTER`, and made by the next move of the clock.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::args::Args;
use super::board::{Board, ViewId};
use super::calendar::Unit;
use super::number::Number;
use super::order::Order;
use super::{Answer, Refusal::Error, Refusal::Unspecified};
use crate::timeline::TICK;

/// What a view ranks by.
#[derive(Clone, Debug)]
pub struct Formula {
    pub order: Rc<Order>,
    /// The groups with `TOTALS`.
    pub totals: BTreeSet<String>,
}

/// The largest magnitude of each field and ratio.
#[derive(Clone, Default)]
pub struct Peaks([i128; 16]);

impl Peaks {
    pub fn note(&mut self, order: &Order, score: &[Number]) {
        for (peak, value) in self.0.iter_mut().zip(&score[usize::from(order.weighted())..]) {
            if let Number::Exact(units) = value {
                *peak = units.abs().max(*peak);
            }
        }
    }

    fn fit(&self, order: &Order) -> bool {
        order.factors().zip(self.0).map(|(factor, peak)| factor.abs() * peak).sum::<i128>() <= i64::MAX.into()
    }
}

impl Board {
    fn kept_formula(&self, id: &ViewId) -> Option<&Formula> {
        self.views.get(id)?.formula.as_ref()
    }

    pub fn formula_of(&self, id: &ViewId) -> Formula {
        self.kept_formula(id).cloned().unwrap_or_else(|| self.settings.formula())
    }

    pub fn order_of(&self, id: &ViewId) -> &Rc<Order> {
        self.kept_formula(id).map_or(&self.settings.order, |formula| &formula.order)
    }

    /// Whether the view has no rows but a formula of its own, which the module may or may not have kept.
    pub fn is_emptied(&self, id: &ViewId) -> bool {
        self.views.get(id).is_some_and(|view| view.formula.is_some() && view.scores.is_empty())
    }

    /// Whether either of two sets of weights might hold in this view.
    pub fn has_unsure_weights(&self, id: &ViewId) -> bool {
        self.settings.order.changes > 0 && (self.is_emptied(id) || (self.is_empty(id) && !self.is_open(id)))
    }

    pub fn alter(&mut self, args: &Args) -> Answer<()> {
        let settings = self.settings.altered(args)?;
        if let (None, Some(next)) = (&self.settings.next, &settings.next) {
            if next.order != settings.order {
                self.check_overflow(&next.order)?;
            }
            // The change may come before the next tick or after it, so no period must end there.
            if [Unit::Hour, Unit::Day].iter().any(|unit| self.current(*unit).end <= self.now + TICK) {
                return Err(Unspecified);
            }
        }
        for view in self.views.values_mut().filter(|view| view.people.is_none() && view.formula.is_some()) {
            let kept = Rc::make_mut(view).formula.as_mut().unwrap();
            kept.totals.retain(|group| settings.totals.contains(group));
        }
        self.settings = settings;
        self.advance(self.now);
        self.enforce_max_len(&self.open_views());
        Ok(())
    }

    /// A reload forgets the magnitudes that are no longer held, so they must not decide.
    fn check_overflow(&self, order: &Order) -> Answer<()> {
        let mut held = Peaks::default();
        for id in self.open_views() {
            self.views[&id].scores.values().for_each(|entry| held.note(order, &entry.score));
        }
        match (held.fit(order), self.peaks.fit(order)) {
            (false, _) => Err(Error),
            (true, false) => Err(Unspecified),
            (true, true) => Ok(()),
        }
    }

    pub fn finish_rebuild(&mut self) {
        let Some(next) = self.settings.next.take() else {
            return;
        };
        for id in self.open_views() {
            let has_ended = self.has_ended(&id);
            let view = Rc::make_mut(self.views.get_mut(&id).unwrap());
            if !has_ended {
                for entry in view.scores.values_mut() {
                    entry.score = next.order.stopped_score(&next.order.values(&entry.score)).0;
                }
            } else if !view.scores.is_empty() {
                view.formula.get_or_insert(self.settings.formula());
            }
        }
        (self.settings.order, self.settings.totals) = (next.order, next.totals);
    }
}
