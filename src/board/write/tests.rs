//! Batches against single writes, and the primary against a replay of its effects.

use fastrand::Rng;

use super::*;
use crate::board::{Cap, Loader, Series, Ties, ViewName, export, frozen_rows};
use crate::calendar::{HOUR, Unit};
use crate::index::Announced;
use crate::score::{Field, Kind};

fn settings(random: &mut Rng) -> Arc<Settings> {
    let units = &[Unit::Hour, Unit::Day][..random.usize(..3)];
    let kind = [Kind::Int, Kind::Decimal(2), Kind::Float][random.usize(..3)];
    let definition = Definition {
        fields: vec![Field { ascending: random.bool(), ..Field::new(b"score", kind) }],
        periods: units.iter().map(|&unit| Series { unit, keep: 2, top: None }).collect(),
        has_all: units.is_empty() || random.bool(),
        groups: vec![b"city".to_vec()],
        ..Definition::default()
    };
    Settings::new(definition).unwrap()
}

/// Makes one random change.
fn change(board: &mut Board, clock: Clock, mut random: Rng, journal: &mut dyn Journal) {
    let (member, kind) = (random.u8(..150).to_string().into_bytes(), board.settings.fields[0].kind);
    let value = match random.u8(..20) {
        0 if kind == Kind::Float => Kind::float_value(f64::MAX),
        0 => i64::MAX,
        _ => kind.parse(random.i8(-2..4).to_string().as_bytes()).unwrap(),
    };
    let changes = &[if random.bool() { FieldChange::Add(value) } else { FieldChange::Set(value) }];
    let (mut editor, token) = (Editor::new(board, journal, clock), [random.u8(..4)]);
    editor.catch_up();
    let (route, mut rules) = (editor.default_route(), Rules::default());
    match random.u8(..40) {
        0 => _ = editor.hide(&member, random.bool(), random.bool()),
        1 => _ = editor.trim(&ViewName::Default, 60),
        2 => while editor.expire_one() {},
        3..6 => rules.groups.push((0, &token)),
        6..9 => rules.deadline = Deadline::After(600 * SECOND),
        9..15 => rules.id = Some(&token),
        _ => {}
    }
    let mut write = Write::new(editor.settings(), Announced::new(&member), changes, &rules, &route);
    _ = editor.write(&mut write, &mut Receipt::default());
    editor.finish();
}

fn contents(board: &Board) -> Vec<String> {
    assert_eq!(board.check(), Ok(()));
    let mut effects = frozen_rows(board);
    // How a frozen view is told depends on how far the cleanup has got.
    export(board, &mut |effect: &Effect| {
        if !matches!(effect, Effect::Restore { .. } | Effect::FrozenRows { .. }) {
            effects.push(format!("{effect:?}"));
        }
    });
    effects.sort();
    effects
}

#[test]
fn what_the_primary_commits_is_what_its_effects_do() {
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let mut definition = Definition::clone(&settings(&mut random));
        let amount = definition.fields[0].kind.parse(b"7").unwrap();
        definition.caps[0] = random.bool().then_some(Cap { amount, per: Unit::Hour });
        (definition.ties, definition.max_len) = ([Ties::Shared, Ties::Dense][random.usize(..2)], random.u64(..2) * 90);
        let mut primary = Board::new(Settings::new(definition).unwrap());
        let (mut replica, mut now) = (primary.clone(), 1_900_000_000 * SECOND);
        for step in 0..1_500 {
            now += random.i64(-1..30) * SECOND - if step == 1_200 { 30 * HOUR } else { 0 };
            let clock = Clock { now, stamp: [0, now + 5, now + 2 * HOUR][random.usize(..3)] };
            let mut replay = |effect: &Effect| Loader::new(Some(&mut replica)).apply(effect).unwrap();
            change(&mut primary, clock, random.fork(), &mut replay);
        }
        assert_eq!(contents(&primary), contents(&replica), "seed {seed}");
    }
}

#[test]
fn a_batch_is_its_single_writes_or_if_one_overflows_nothing() {
    let (mut applied, mut refused) = (0, 0);
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let mut board = Board::new(settings(&mut random));
        let kind = board.settings.fields[0].kind;
        let huge =
            |sign: i64| if kind == Kind::Float { Kind::float_value(sign as f64 * 1.7e308) } else { sign * i64::MAX };
        for step in 0..150 {
            let clock = Clock { now: 1_900_000_000 * SECOND + step * 100 * SECOND, stamp: 0 };
            // Among other things, this leaves members hidden, or cut off but not yet freed.
            (0..8).for_each(|_| change(&mut board, clock, random.fork(), &mut |_: &Effect| {}));
            let names: Vec<_> = (0..random.usize(1..80)).map(|_| random.u8(..150).to_string()).collect();
            let members: Vec<_> = names.iter().map(String::as_bytes).collect();
            let amount = |_| match random.u8(..100) {
                0 => huge(-1),
                1 => huge(1) / 2,
                _ => kind.parse(random.i8(-9..9).to_string().as_bytes()).unwrap(),
            };
            let changes: Vec<_> = members.iter().map(amount).map(FieldChange::Add).collect();
            let edit = |board: &mut Board, change: &dyn Fn(&mut Editor, &Route) -> Result<()>| {
                let mut journal = |_: &Effect| {};
                let mut editor = Editor::new(board, &mut journal, clock);
                let route = editor.default_route();
                change(&mut editor, &route).map(|()| _ = editor.finish()).is_ok()
            };
            let (rules, mut singly) = (&Rules::default(), board.clone());
            let fits = edit(&mut singly, &|editor, route| {
                let mut writes = members.iter().zip(changes.chunks(1));
                writes.try_for_each(|(member, changes)| {
                    let write = Write::new(editor.settings(), Announced::new(member), changes, rules, route);
                    editor.write_next(&write, None).map(drop)
                })
            });
            let expected = contents(if fits { &singly } else { &board });
            let done = edit(&mut board, &|editor, route| editor.write_all(&members, &changes, rules, route).map(drop));
            assert_eq!((done, contents(&board)), (fits, expected), "seed {seed}, step {step}");
            (applied, refused) = (applied + usize::from(fits), refused + usize::from(!fits));
            if !fits {
                edit(&mut board, &|editor, _| editor.remove_all(&members, &Removal::default()).map(drop));
            }
        }
    }
    assert!(applied > 200 && refused > 200, "{applied} and {refused}");
}
