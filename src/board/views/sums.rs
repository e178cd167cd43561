//! What each member of a rolling window has gained in each of its units.

use std::collections::BTreeMap;

use crate::calendar::Reach;
use crate::index::{Burst, Column, Heap, Id, Mover, size_class};
use crate::score::Values;

/// A column for each field. The first one's cells are one higher, so that a sum of 0 is told from none.
#[derive(Clone)]
struct UnitSums(Vec<Column<u64>>);

impl UnitSums {
    fn get(&self, id: Id) -> Option<impl Iterator<Item = i64>> {
        let cells =
            std::iter::once(self.0[0].get(id)? - 1).chain(self.0[1..].iter().map(move |column| column.value(id)));
        Some(cells.map(|cell| (cell >> 1) as i64 ^ -((cell & 1) as i64)))
    }
}

/// Only members that have a row in the window have sums.
#[derive(Clone)]
pub struct Sums {
    /// The one in force. Units outside it count too, until the window has slid.
    pub reach: Reach,
    /// By ordinal. None is empty.
    units: BTreeMap<i32, UnitSums>,
    /// At least the magnitude of every sum.
    peak: u64,
}

impl Sums {
    pub fn new(reach: Reach) -> Self {
        Self { reach, units: BTreeMap::new(), peak: 0 }
    }

    pub fn peak(&self) -> u64 {
        self.peak
    }

    /// A value for each field.
    pub fn get(&self, unit: i32, id: Id) -> Option<impl Iterator<Item = i64>> {
        self.units.get(&unit)?.get(id)
    }

    /// What a write in the newest unit will read.
    pub fn prefetch(&self, id: Id, burst: &mut Burst) {
        self.units.values().next_back().iter().flat_map(|unit| &unit.0).for_each(|column| column.prefetch(id, burst));
    }

    /// The values must be within the window's limit.
    pub(super) fn set(&mut self, unit: i32, id: Id, values: &[i64]) {
        let columns = self.units.entry(unit).or_insert_with(|| UnitSums(vec![Column::default(); values.len()]));
        for (field, (column, &value)) in columns.0.iter_mut().zip(values).enumerate() {
            column.set(id, (value << 1 ^ value >> 63) as u64 + u64::from(field == 0));
            self.peak = self.peak.max(value.unsigned_abs());
        }
    }

    pub(super) fn forget(&mut self, id: Id) {
        self.units.retain(|_, unit| {
            if unit.0[0].get(id).is_some() {
                unit.0.iter_mut().for_each(|column| _ = column.set(id, 0));
            }
            unit.0[0].len() > 0
        });
    }

    /// Each unit in which `from` has sums, with those of both members together.
    pub fn merged(&self, from: Id, to: Id) -> impl Iterator<Item = (i32, Values)> {
        self.units.iter().filter_map(move |(&ordinal, unit)| {
            let own = unit.get(to).into_iter().flatten().chain(std::iter::repeat(0));
            Some((ordinal, unit.get(from)?.zip(own).map(|(given, own)| given + own).collect()))
        })
    }

    /// Takes the member's sums before the unit `first` from its `values`. False if it has no later ones.
    pub(super) fn keep_from(&self, first: i32, id: Id, values: &mut Values) -> bool {
        for sums in self.units.range(..first).filter_map(|(_, unit)| unit.get(id)) {
            values.iter_mut().zip(sums).for_each(|(value, sum)| *value = value.wrapping_sub(sum));
        }
        self.units.range(first..).rev().any(|(_, unit)| unit.0[0].get(id).is_some())
    }

    /// For each unit before `first`, a column that has its members.
    pub(super) fn before(&self, first: i32) -> impl Iterator<Item = &Column<u64>> {
        self.units.range(..first).map(|(_, unit)| &unit.0[0])
    }

    /// Returns the units that have left.
    pub(super) fn slide(&mut self, reach: Reach) -> impl Send + use<> {
        self.reach = reach;
        let kept = self.units.split_off(&reach.first);
        std::mem::replace(&mut self.units, kept)
    }

    /// Every unit and member that has sums.
    pub fn entries(&self) -> impl Iterator<Item = (i32, Id)> {
        self.units.iter().flat_map(|(&ordinal, unit)| unit.0[0].ids_from(0).map(move |id| (ordinal, id)))
    }

    /// How many units and members that is.
    pub fn len(&self) -> usize {
        self.units.values().map(|unit| unit.0[0].len()).sum()
    }
}

impl Heap for Sums {
    fn weigh(&self, samples: usize) -> f64 {
        // A map's nodes are about half full, and have room for eleven.
        let map = size_class(size_of::<(i32, UnitSums)>() * (self.units.len() * 2).max(11));
        let samples = if samples == usize::MAX { samples } else { (samples * 8 / self.units.len().max(8)).max(2) };
        map as f64 + self.units.values().map(|unit| unit.0.weigh(samples)).sum::<f64>()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        self.units.values_mut().for_each(|unit| unit.0.relocate(mover));
    }
}
