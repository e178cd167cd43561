//! `RANK.MINCR` and `RANK.MSET`: many writes, or after an error none.

use super::{Clock, Editor, FieldChange, Route, Rules, Status, Write};
use crate::board::{Effect, Result, fail};
use crate::index::MAX_NAMES;

/// How many members ahead a batch starts fetching.
const LOOK_AHEAD: usize = 4;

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
            fail!("AT falls in '{}', which is frozen; name an open VIEW, or write the members singly", period.name());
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
        let mut written = 0;
        let is_plain = self.board.settings.plain && route.at.is_none() && *rules == Rules::default();
        for (at, changes) in changes.chunks(self.board.settings.fields.len()).enumerate() {
            if let Some(ahead) = members.get(at + LOOK_AHEAD) {
                self.board.roster.names.seek(ahead);
            }
            if is_plain {
                self.write_plain(members[at], changes[0], route)?;
                written += 1;
                continue;
            }
            let outcome = self.write(Write { member: members[at], changes, rules }, route)?;
            written += usize::from(matches!(outcome.status, Status::Applied | Status::Capped));
        }
        Ok(written)
    }

    /// Whether nothing would overflow even if the largest score got all the increments.
    fn surely_fits(&self, members: &[&[u8]], changes: &[FieldChange], route: &Route) -> bool {
        let (schema, names) = (&self.board.settings.schema, &self.board.roster.names);
        let fields = schema.fields();
        let (mut largest, mut added) = (vec![0.0_f64; fields.len()], vec![0.0; fields.len()]);
        for (change, field) in changes.iter().zip((0..fields.len()).cycle()) {
            match *change {
                FieldChange::Keep => {}
                FieldChange::Add(amount) => added[field] += fields[field].kind.magnitude(amount),
                FieldChange::Set(value) => largest[field] = largest[field].max(fields[field].kind.magnitude(value)),
            }
        }
        if added.iter().any(|&sum| sum > 0.0) {
            members.iter().take(256).for_each(|member| _ = names.seek(member));
            for id in members.iter().filter_map(|member| names.find(member)) {
                for (_, key) in route.views.iter().filter_map(|&view| self.row(view, Some(id))) {
                    for (field, value) in schema.values(&key).into_iter().enumerate() {
                        largest[field] = largest[field].max(fields[field].kind.magnitude(value));
                    }
                }
            }
        }
        largest.iter_mut().zip(added).for_each(|(size, sum)| *size += sum);
        names.len() + members.len() <= MAX_NAMES && schema.surely_holds(&largest)
    }
}
