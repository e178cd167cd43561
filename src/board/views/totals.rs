//! A view's ranking of the groups of one dimension, by the sums of their ranked members' scores.

use super::ordered::OrderedRows;
use super::ranking::RANKED;
use crate::index::{Column, Key, Names, heap_fields};
use crate::score::{Schema, Values};

#[derive(Clone)]
pub(super) struct Totals {
    pub(super) dimension: usize,
    /// A row for each group that has a ranked member, whose id is the group's number and whose key is a score.
    rows: OrderedRows,
    counts: Column<u32>,
    /// For each field, the low and then the high word of a 128-bit sum. The low one is signed, so the high
    /// one is mostly 0 and takes no room.
    sums: Vec<[Column<u64>; 2]>,
}

heap_fields!(Totals: rows, counts, sums);

impl Totals {
    pub(super) fn new(dimension: usize, schema: &Schema) -> Self {
        let (rows, sums) =
            (OrderedRows::new(schema.score_words(), None), vec![Default::default(); schema.fields().len()]);
        Self { dimension, rows, counts: Column::default(), sums }
    }

    pub(super) fn ordered(&self) -> &OrderedRows {
        &self.rows
    }

    pub(super) fn count(&self, group: u32) -> u32 {
        self.counts.value(group)
    }

    /// Follows one member of `group` from the key `old` to `new`. `names` are those of the groups.
    pub(super) fn change(
        &mut self,
        schema: &Schema,
        names: &Names,
        group: u32,
        old: Option<&[u64]>,
        new: Option<&[u64]>,
    ) {
        let count = self.count(group) + u32::from(new.is_some()) - u32::from(old.is_some());
        if old.is_some() != new.is_some() {
            self.counts.set(group, count);
        }
        let mut shown = Values::new();
        for (field, [low, high]) in self.sums.iter_mut().enumerate() {
            let value = |key: Option<&[u64]>| i128::from(key.map_or(0, |key| schema.value(key, field)));
            let before = (i128::from(high.value(group) as i64) << 64) + i128::from(low.value(group) as i64);
            let sum = before + value(new) - value(old);
            low.set(group, sum as u64);
            high.set(group, ((sum - i128::from(sum as i64)) >> 64) as u64);
            shown.push(sum.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        }
        let spot = self.rows.rows().locate(group);
        if count > 0 {
            self.rows.put(names, RANKED, group, &schema.clamped_key(&shown, 0)[..schema.score_words()], spot);
        } else {
            spot.into_iter().for_each(|spot| self.rows.remove(spot));
        }
    }

    /// Each group's number, count and key, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, u32, Key)> {
        self.rows.rows().iter(RANKED).map(|(group, key)| (group, self.count(group), key))
    }
}
