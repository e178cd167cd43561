//! Rolling windows. A row keeps its sums for each unit, and a slide adds up those that are left.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::board::{Board, ViewId};
use super::calendar::Unit;
use super::number::Number;
use super::order::Order;
use super::{Answer, Refusal::Error, Refusal::Unspecified};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Window {
    pub length: usize,
    pub unit: Unit,
}

impl Window {
    /// Adds to a member's sums for the unit that begins at `start`.
    pub fn add(
        self,
        order: &Order,
        units: &mut BTreeMap<i64, Vec<Number>>,
        start: i64,
        amounts: &[Number],
    ) -> Answer<()> {
        let sums = order.sum(units.get(&start).into_iter().chain([&amounts.to_vec()]));
        let limit = ((1_u64 << 63) / (self.length as u64 + 2)) as i64;
        if sums.iter().any(|sum| sum.within(-limit, limit) != *sum) {
            return Err(Error);
        }
        units.insert(start, sums);
        Ok(())
    }
}

impl Board {
    /// The start of the window's oldest unit.
    pub fn window_start(&self, window: Window) -> i64 {
        self.settings.calendar.back_from(window.unit, self.now).nth(window.length - 1).unwrap().start
    }

    /// A member's sums for each unit, after it has added `amounts` at `time`.
    pub fn units_after(
        &self,
        window: Window,
        member: &str,
        time: i64,
        amounts: Vec<Number>,
    ) -> Answer<BTreeMap<i64, Vec<Number>>> {
        let start = self.settings.calendar.period(window.unit, time).start;
        // Where a clock change shortens an hour, a time may be two units ahead.
        if start > self.current(window.unit).end {
            return Err(Unspecified);
        }
        let mut units = self.entry(&ViewId::Window(window), member).map(|old| old.units.clone()).unwrap_or_default();
        window.add(&self.settings.order, &mut units, start, &amounts)?;
        Ok(units)
    }

    pub fn slide(&mut self) {
        for window in self.settings.windows.clone() {
            let (start, order) = (self.window_start(window), &self.settings.order);
            let Some(view) = self.views.get_mut(&ViewId::Window(window)) else {
                continue;
            };
            Rc::make_mut(view).scores.retain(|_, entry| {
                if entry.units.extract_if(..start, |_, _| true).count() > 0 {
                    entry.score = order.stopped_score(&order.sum(entry.units.values())).0;
                    self.peaks.note(order, &entry.score);
                }
                !entry.units.is_empty()
            });
        }
    }
}
