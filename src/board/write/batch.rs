//! `RANK.MINCR` and `RANK.MSET`: many writes, or after an error none.

use super::{Editor, FieldChange, Lookahead, Route, Rules};
use crate::board::views::{HIDDEN, OpenId, RANKED};
use crate::board::{Clock, Effect, Result, fail};
use crate::index::{Forest, Key, MAX_NAMES};

impl Editor<'_> {
    /// `changes` has one for each field of each member. Returns how many members were written.
    pub fn write_all(
        &mut self,
        members: &[&[u8]],
        changes: &[FieldChange],
        rules: &Rules,
        route: &Route,
    ) -> Result<usize> {
        if let Some(period) = route.missed.first() {
            fail!(
                "AT falls in '{}', which is frozen; name an open VIEW, give AMEND if it is kept whole, or write the members singly",
                period.name()
            );
        }
        if !self.surely_fits(members, changes, route) {
            // Whether a write overflows depends on those before it, so rehearse on a copy.
            let (mut copy, clock) = (self.board.clone(), Clock { now: self.now, stamp: self.stamp });
            Editor::new(&mut copy, &mut |_: &Effect| {}, clock).write_each(members, changes, rules, route)?;
        }
        Ok(self.write_each(members, changes, rules, route).expect("a batch that fits"))
    }

    fn write_each(
        &mut self,
        members: &[&[u8]],
        changes: &[FieldChange],
        rules: &Rules,
        route: &Route,
    ) -> Result<usize> {
        let (mut written, fields, mut ahead) = (0, self.board.settings.fields.len(), Lookahead::new(members.len()));
        let changes = |index: usize| &changes[index * fields..][..fields];
        while ahead.advance(self, |index| members[index]) {
            if let Some(index) = ahead.to_write() {
                let write = ahead.write(index, changes(index), rules, route);
                written += usize::from(self.write_next(&write, None)?.is_written());
            }
            if let Some(index) = ahead.to_aim() {
                ahead.aim(self, index, changes(index), rules, route);
            }
        }
        Ok(written)
    }

    /// Whether nothing would overflow even if the largest score got all the increments.
    fn surely_fits(&self, members: &[&[u8]], changes: &[FieldChange], route: &Route) -> bool {
        let (schema, names) = (&self.board.settings.schema, self.board.members.names());
        let fields = schema.fields();
        let (mut largest, mut added) = (vec![0.0_f64; fields.len()], vec![0.0; fields.len()]);
        for (change, field) in changes.iter().zip((0..fields.len()).cycle()) {
            match *change {
                FieldChange::Keep => {}
                FieldChange::Add(amount) => added[field] += fields[field].kind.magnitude(amount),
                FieldChange::Set(value) => largest[field] = largest[field].max(fields[field].kind.magnitude(value)),
            }
        }
        let fits_with = |keys: &mut dyn Iterator<Item = Key>| {
            let mut largest = largest.clone();
            for key in keys {
                for ((size, field), value) in largest.iter_mut().zip(fields).zip(schema.values(&key)) {
                    *size = size.max(field.kind.magnitude(value));
                }
            }
            largest.iter_mut().zip(&added).for_each(|(size, sum)| *size += sum);
            let open = route.views.iter().map(|&view| self.board.schema_of(view));
            let mut schemas = open.chain(route.frozen.iter().map(|view| &**self.frozen_schema(view)));
            schemas.all(|schema| schema.surely_holds(&largest, self.now))
        };
        let views = || route.views.iter().filter_map(|&view| Some(self.board.views.get(view)?.ranking.rows()));
        let own_keys = || {
            members.iter().take(256).for_each(|member| _ = names.seek(member));
            let ids = members.iter().filter_map(|member| names.find(member));
            ids.flat_map(|id| views().filter_map(move |rows| Some(rows.key(rows.locate(id)?))))
        };
        // With one field, the largest scores are at the ends, which saves looking every member up twice.
        let ends_tell = schema.score_words() == 1;
        let amended = route.frozen.iter().flat_map(|view| members.iter().map(|member| self.frozen_row(view, member)));
        let Ok(amended) = amended.map(|row| Ok(row?.map(|row| row.key))).collect::<Result<Vec<_>>>() else {
            return false;
        };
        let amended = || amended.iter().flatten().cloned();
        // Even an increment of 0 can fail, on a row whose total was stopped at the end of its range.
        let fits = if changes.iter().all(|change| matches!(change, FieldChange::Set(_))) {
            fits_with(&mut std::iter::empty())
        } else {
            (ends_tell && fits_with(&mut views().flat_map(keys_at_ends).chain(amended())))
                || fits_with(&mut own_keys().chain(amended()))
        };
        let most = added.iter().copied().fold(0.0, f64::max);
        let sums_fit = route.windows().all(|(window, _)| {
            let peak =
                self.board.views.get(OpenId::Window(window)).and_then(|open| open.sums()).map_or(0, |it| it.peak());
            peak as f64 + most < 0.99 * window.sum_limit() as f64
        });
        fits && sums_fit && names.len() + members.len() <= MAX_NAMES
    }
}

fn keys_at_ends(rows: &Forest) -> impl Iterator<Item = Key> {
    let trees = [RANKED, HIDDEN].into_iter().filter(|&tree| rows.len(tree) > 0);
    trees.flat_map(|tree| [0, rows.len(tree) - 1].map(|index| rows.key(rows.spot_at(tree, index))))
}
