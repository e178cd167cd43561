//! Reads with `BY`: ordinary reads of a board that is made for the question, whose members are the groups.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::args::Args;
use super::board::{Board, People, View, ViewId};
use super::formula::Formula;
use super::number::Number;
use super::order::{Entry, Order, TieBreak};
use super::ranking::Ranking;
use super::settings::Ties;
use super::{Answer, Refusal::Error, Refusal::Unspecified};

const READS: [&str; 7] = ["GET", "TOP", "NEAR", "PAGE", "AMONG", "BYSCORE", "COUNT"];
const FOR_MEMBERS: [&str; 10] = [
    "IN",
    "AFTER",
    "BEFORE",
    "WITHMETA",
    "WITHTIME",
    "WITHVERSION",
    "WITHTTL",
    "WITHGROUPS",
    "WITHPOSITION",
    "WITHHIDDEN",
];

/// What the read `name` looks at in place of `boards`, if it has a `BY`.
pub fn of_groups(name: &str, boards: &[&Board], args: &Args) -> Answer<Option<Board>> {
    let Some(group) = args.text("BY") else {
        return if args.has("WITHCOUNT") { Err(Error) } else { Ok(None) };
    };
    if !READS.contains(&name) || FOR_MEMBERS.iter().any(|word| args.has(word)) || args.text("TIES") == Some("DENSE") {
        return Err(Error);
    }
    let Some(board) = boards.first() else {
        return Ok(None);
    };
    let mut groups = Board::clone(board);
    if groups.settings.ties == Ties::Dense {
        groups.settings.ties = Ties::Shared;
    }
    for name in [args.text("VIEW")].into_iter().chain(args.text("SINCE").map(Some)) {
        let id = board.resolve(name)?;
        groups.views.insert(id.clone(), board.totals(&id, group)?.into());
    }
    groups.people = People::default();
    Ok(Some(groups))
}

impl Board {
    fn totals(&self, id: &ViewId, group: &str) -> Answer<View> {
        let Formula { order, totals } = self.formula_of(id);
        if self.is_emptied(id) && totals.contains(group) != self.settings.totals.contains(group) {
            return Err(Unspecified);
        }
        if !totals.contains(group) {
            return Err(Error);
        }
        let mut members = BTreeMap::<&str, Vec<Vec<Number>>>::new();
        for row in Ranking::of(self, id).rows {
            if let Some(value) = row.group(group) {
                members.entry(value).or_default().push(order.values(&row.entry.score));
            }
        }
        let mut view = View::default();
        for (value, rows) in members {
            let sums = order.sum(&rows);
            // The contract leaves open whether ratios and the total come from such a sum or from the range's end.
            let derives = order.weighted() || order.all.len() > order.fields.len();
            if derives && sums.iter().any(|sum| sum.checked().is_none()) {
                return Err(Unspecified);
            }
            view.scores.insert(value.into(), Entry { score: order.stopped_score(&sums).0, ..Entry::default() });
            view.counts.insert(value.into(), rows.len());
        }
        let order = Rc::new(Order { tie_break: TieBreak::Member, ..Order::clone(&order) });
        Ok(View { formula: Some(Formula { order, totals }), ..view })
    }
}
