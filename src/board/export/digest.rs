//! A number that is the same for any two boards with the same content, however they hold it.
//!
//! It is a sum of hashes, so order does not matter, and a frozen view's rows can be summed from those of its base.

use std::collections::BTreeMap;
use std::num::Wrapping;

use super::difference::{rows_in, runs};
use super::{
    each_frozen, export_changes, export_details, export_maps, export_open, export_start, restore, revise, settled,
};
use crate::board::Board;
use crate::board::effect::{Effect, Scores};
use crate::board::views::{Contents, HIDDEN, RANKED, ViewId};
use crate::index::{Runs, freeing_in_place};

type Sum = Wrapping<u128>;

/// `hash` takes an effect and a number.
pub fn digest(board: &Board, hash: &dyn Fn(&Effect, u128) -> u128) -> u128 {
    let sum_of = |view: &Contents, runs: &Runs| -> Sum {
        let rows = [RANKED, HIDDEN].into_iter().flat_map(|tree| rows_in(tree, view, runs).map(move |row| (tree, row)));
        let hashes = rows.map(|(tree, (id, key))| {
            let (rows, mut scores) = (vec![view.table.frozen_row(id, tree == HIDDEN)], Scores::default());
            scores.push_key(view.ranking.schema(), &key);
            Wrapping(hash(&Effect::FrozenRows { view: ViewId::All, gone: Vec::new(), rows, scores }, 0))
        });
        hashes.sum()
    };
    let whole =
        |view: &Contents| sum_of(view, &[RANKED, HIDDEN].map(|tree| (tree, 0..view.ranking.rows().len(tree))).into());
    let mut sum = Sum::default();
    freeing_in_place(|| {
        let mut add = |effect: &Effect, rows: Sum| sum += hash(effect, rows.0);
        let mut journal = |effect: &Effect| add(effect, Sum::default());
        let board = settled(board, |_| {});
        export_start(&board, &mut journal);
        export_details(&board.members, &mut journal);
        export_maps(&board, &mut journal);
        board.views.open().iter().for_each(|open| export_open(&board, open, &mut journal));
        export_changes(&board, &mut journal);
        let mut sums = BTreeMap::new();
        for open in board.views.open() {
            let rows = whole(&open.contents(board.members.table()));
            add(&Effect::Rows { view: open.id, members: Vec::new(), scores: Scores::default() }, rows);
            sums.insert(ViewId::from(open.id), rows);
        }
        each_frozen(&board, &mut |_: &Effect| {}, |id, view, base, _| {
            let len = |runs: &[Runs; 2]| runs.iter().flatten().map(|run| run.1.len()).sum::<usize>();
            let changes = base.map(|base| (base, runs(view.contents(), &base.1)));
            let rows = match changes.filter(|changes| len(&changes.1) < view.contents().ranking.rows().total()) {
                Some(((base_id, base), [new, old])) => {
                    sums.get(base_id).copied().unwrap_or_default() - sum_of(base, &old) + sum_of(view.contents(), &new)
                }
                None => whole(view.contents()),
            };
            add(&restore(id, view, None), rows);
            add(&revise(id, view), Sum::default());
            add(&Effect::Formula { view: id.clone(), formula: view.contents().ranking.formula() }, Sum::default());
            if board.views.writable(id).is_none() {
                sums.insert(id.clone(), rows);
            }
        });
    });
    sum.0
}
