//! Cleanup, on a primary and its replica that have no timer.

mod backlogs;
mod open_views;

use crate::board::{
    Board, Clock, Deadline, Definition, Editor, Effect, FieldChange, Loader, Receipt, Removal, Rules, Series, Settings,
    Snapshot, Topic, ViewId, ViewName, Write, export, frozen_rows,
};
use crate::calendar::{DAY, HOUR, MILLISECOND, SECOND, Unit};
use crate::index::{Announced, ROWS_READ, SEARCHES};

/// A primary and its replica.
struct Pair {
    boards: [Board; 2],
    now: i64,
}

impl Pair {
    fn new(definition: Definition) -> Self {
        let board = Board::new(Settings::new(definition).unwrap());
        Self { boards: [board.clone(), board], now: 1_900_000_000 * SECOND }
    }

    /// One command.
    fn edit<T>(&mut self, change: impl FnOnce(&mut Editor) -> T) -> T {
        let [primary, replica] = &mut self.boards;
        let mut journal = |effect: &Effect| Loader::new(Some(replica)).apply(effect).unwrap();
        let mut editor = Editor::new(primary, &mut journal, Clock { now: self.now, stamp: 0 });
        editor.catch_up();
        let result = change(&mut editor);
        editor.finish();
        let effects = editor.summary().effects;
        replica.keep_up(effects);
        result
    }

    fn write(&mut self, member: i64, score: i64, rules: &Rules) {
        self.edit(|editor| {
            let (name, changes) = (member.to_string(), [FieldChange::Add(score)]);
            let route = editor.default_route();
            let mut write = Write::new(editor.settings(), Announced::new(name.as_bytes()), &changes, rules, &route);
            editor.write(&mut write, &mut Receipt::default()).unwrap();
        });
    }

    /// Each member scores its own number.
    fn batch(&mut self, members: std::ops::Range<i64>) {
        let (names, changes): (Vec<_>, Vec<_>) = members.map(|n| (n.to_string(), FieldChange::Add(n))).unzip();
        let names: Vec<_> = names.iter().map(String::as_bytes).collect();
        self.edit(|editor| {
            let route = editor.default_route();
            editor.write_all(&names, &changes, &Rules::default(), &route).unwrap()
        });
    }

    fn trim(&mut self, keep: u64) {
        self.edit(|editor| editor.trim(&ViewName::Default, keep).unwrap());
    }

    fn snapshot(&mut self, name: &str, view: &str, top: Option<u64>) {
        let view = ViewName::parse(view.as_bytes()).unwrap();
        let request = Snapshot { name: name.as_bytes(), view, top, replace: true, ..Snapshot::default() };
        self.edit(|editor| editor.snapshot(&request).unwrap());
    }

    /// The larger of the two boards' figures.
    fn most(&self, figure: impl Fn(&Board) -> usize) -> usize {
        self.boards.iter().map(figure).max().unwrap()
    }

    fn unfinished(&self, name: &str) -> usize {
        self.most(|board| board.views.frozen()[&ViewId::Named(name.into())].is_unfinished().into())
    }

    /// Lets the primary alone finish its cleanup, which must make no difference. Returns what they hold.
    fn assert_agrees(&mut self) -> (Vec<String>, Vec<String>) {
        while self.boards[0].work() {}
        let [primary, replica] = self.boards.each_ref().map(|board| {
            assert_eq!(board.check(), Ok(()));
            let mut effects = Vec::new();
            // How a frozen view is told depends on what it shares.
            export(board, &mut |effect: &Effect| {
                if !matches!(
                    effect,
                    Effect::Drop { .. } | Effect::Freeze { .. } | Effect::Restore { .. } | Effect::FrozenRows { .. }
                ) {
                    effects.push(format!("{effect:?}"));
                }
            });
            effects.sort();
            (effects, frozen_rows(board))
        });
        assert!(primary == replica);
        primary
    }
}

fn with_clubs() -> Definition {
    Definition { groups: vec![b"club".to_vec()], ..Definition::default() }
}

fn join(pair: &mut Pair, member: i64, score: i64, club: i64) {
    let (club, mut rules) = (club.to_string(), Rules::default());
    rules.groups.push((0, club.as_bytes()));
    pair.write(member, score, &rules);
}
