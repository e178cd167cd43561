//! The short way of a plain write against the general one.

use fastrand::Rng;

use super::*;
use crate::board::{Series, ViewName};
use crate::calendar::Unit;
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

/// Makes one random change, and tells all that can be seen of it.
fn change(board: &mut Board, clock: Clock, mut random: Rng, is_plain: bool) -> String {
    let mut effects = Vec::new();
    let mut journal = |effect: &Effect| effects.push(format!("{effect:?}"));
    let mut editor = Editor::new(board, &mut journal, clock);
    editor.catch_up();
    let (settings, route) = (editor.settings().clone(), editor.route(&ViewName::Default, None).unwrap());
    let (member, kind) = (random.u8(..150).to_string().into_bytes(), settings.fields[0].kind);
    let value = match random.u8(..20) {
        0 if kind == Kind::Float => Kind::float_value(f64::MAX),
        0 => i64::MAX,
        _ => kind.parse(random.i8(-2..4).to_string().as_bytes()).unwrap(),
    };
    let change = if random.bool() { FieldChange::Add(value) } else { FieldChange::Set(value) };
    let write = |rules| Write { member: &member, changes: std::slice::from_ref(&change), rules };
    let (none, some) =
        (Rules::default(), Rules { groups: vec![(0, b"x")], deadline: Deadline::After(HOUR), ..Rules::default() });
    let seen = match random.u8(..40) {
        0 => format!("{:?}", editor.hide(&member, random.bool())),
        1 => format!("{:?}", editor.trim(&ViewName::Default, 60)),
        2 => format!("{:?}", editor.write(write(&some), &route).is_ok()),
        _ if is_plain => {
            let placed = editor.write_plain(&member, change, &route);
            format!("{:?}", placed.map(|it| (Status::Applied, it.rank, it.previous, it.value)))
        }
        _ => {
            let outcome = editor.write(write(&none), &route);
            let value = |key: &[u64]| settings.schema.values(key)[0];
            format!("{:?}", outcome.map(|it| (it.status, it.rank, it.previous, value(&it.key.unwrap()))))
        }
    };
    let (stamp, changed) = (editor.finish(), editor.changed);
    // Without a change, nobody asks what is intact.
    let intact_rows = changed.then_some(editor.intact_rows);
    format!("{seen} {stamp} {intact_rows:?} {effects:?}")
}

#[test]
fn a_plain_write_has_the_outcome_and_effects_of_the_general_one() {
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let mut plain = Board::new(settings(&mut random));
        assert!(plain.settings.plain);
        let (mut general, mut now) = (plain.clone(), 1_900_000_000 * SECOND);
        for step in 0..1_500 {
            now += random.i64(0..30) * SECOND;
            let (clock, random) = (Clock { now, stamp: 0 }, random.fork());
            let expected = change(&mut general, clock, random.clone(), false);
            assert_eq!(change(&mut plain, clock, random, true), expected, "seed {seed}, step {step}");
        }
        let contents = [&plain, &general].map(|board| {
            let mut effects = Vec::new();
            board.export(false, &mut |effect: &Effect| effects.push(format!("{effect:?}")));
            (board.check(), effects)
        });
        assert_eq!((contents[0].0, &contents[0].1), (Ok(()), &contents[1].1), "seed {seed}");
    }
}
