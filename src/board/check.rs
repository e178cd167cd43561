//! Verifying a whole board.

use super::ranking::{HIDDEN, RANKED};
use super::{Board, Ledger, Ranking, Roster};
use crate::index::{Checked, ensure};

impl Board {
    pub fn check(&self) -> Checked {
        self.roster.check()?;
        ensure(self.open.is_sorted_by(|a, b| a.id < b.id), "open views are out of order")?;
        for open in &self.open {
            self.check_ranking(&self.roster, &open.ranking)?;
            for tree in [RANKED, HIDDEN] {
                let marked = |(id, _)| self.roster.is_hidden(id) == (tree == HIDDEN);
                ensure(open.ranking.rows().iter(tree).all(marked), "a row disagrees with its member's hidden mark")?;
            }
        }
        for view in self.frozen.values() {
            view.table.roster.check()?;
            self.check_ranking(&view.table.roster, &view.table.ranking)?;
        }
        if let Some(deadlines) = &self.deadlines {
            deadlines.check(None)?;
            ensure(deadlines.iter(0).all(|(id, _)| self.roster.names.holds(id)), "a deadline has no member")?;
        }
        let needed = |id| self.exists(id) || self.roster.is_hidden(id);
        ensure(self.busy || self.roster.names.ids().all(needed), "a member with nothing was not freed")?;
        self.ledgers.iter().try_for_each(Ledger::check)
    }

    fn check_ranking(&self, roster: &Roster, ranking: &Ranking) -> Checked {
        ranking.check(roster)?;
        let schema = &self.settings.schema;
        for (_, key) in [RANKED, HIDDEN].into_iter().flat_map(|tree| ranking.rows().iter(tree)) {
            let values = schema.values(&key);
            let again = schema.key(&values, schema.time(&key).unwrap_or(0));
            ensure(schema.holds(&values) && again == Some(key), "a key does not follow from its values")?;
        }
        Ok(())
    }
}
