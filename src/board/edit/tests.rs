//! The short ways of a plain write against the general one.

use fastrand::Rng;

use super::*;
use crate::board::{Series, ViewName};
use crate::calendar::Unit;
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

#[derive(Clone, Copy, PartialEq)]
enum Way {
    General,
    Plain,
    /// And plain where that is declined.
    Shift,
}

/// Makes one random change, and tells all that can be seen of it, and whether it was a shift.
fn change(board: &mut Board, clock: Clock, mut random: Rng, way: Way) -> (String, bool) {
    let mut effects = Vec::new();
    let mut journal = |effect: &Effect| effects.push(format!("{effect:?}"));
    let settings = board.settings.clone();
    let (member, kind) = (random.u8(..150).to_string().into_bytes(), settings.fields[0].kind);
    let value = match random.u8(..20) {
        0 if kind == Kind::Float => Kind::float_value(f64::MAX),
        0 => i64::MAX,
        _ => kind.parse(random.i8(-2..4).to_string().as_bytes()).unwrap(),
    };
    let change = if random.bool() { FieldChange::Add(value) } else { FieldChange::Set(value) };
    let choice = random.u8(..40);
    let show =
        |placed: Result<Placed>| format!("{:?}", placed.map(|it| (Status::Applied, it.rank, it.previous, it.value)));
    let shift = board.begin_shift(Announced::new(&member)).and_then(|shifting| shifting.plan(change, clock));
    if let Some(shift) = shift.filter(|_| way == Way::Shift && choice > 3) {
        let placed = board.shift(shift, &|| {});
        shift.record(&member, &mut journal);
        let intact_rows = Some(placed.intact_rows());
        return (format!("{} {} {intact_rows:?} {effects:?}", show(Ok(placed)), shift.stamp), true);
    }
    let mut editor = Editor::new(board, &mut journal, clock);
    editor.catch_up();
    let route = editor.route(&ViewName::Default, None).unwrap();
    let write = |rules| Write { member: &member, changes: std::slice::from_ref(&change), rules };
    // Deadlines rule out shifts, so they come only now and then.
    let deadline = if clock.now / HOUR % 4 == 0 { Deadline::After(60 * SECOND) } else { Deadline::Keep };
    let (none, some) = (Rules::default(), Rules { groups: vec![(0, b"x")], deadline, ..Rules::default() });
    let seen = match choice {
        0 => format!("{:?}", editor.hide(&member, random.bool())),
        1 => format!("{:?}", editor.trim(&ViewName::Default, 60)),
        2 => format!("{:?}", editor.write(write(&some), &route).is_ok()),
        3 => format!("{}", std::iter::from_fn(|| editor.expire_one().then_some(())).count()),
        _ if way != Way::General => show(editor.write_plain(&member, change, &route)),
        _ => {
            let outcome = editor.write(write(&none), &route);
            let value = |key: &[u64]| settings.schema.values(key)[0];
            format!("{:?}", outcome.map(|it| (it.status, it.rank, it.previous, value(&it.key.unwrap()))))
        }
    };
    let (stamp, changed) = (editor.finish(), editor.changed);
    // Without a change, nobody asks what is intact.
    let intact_rows = changed.then_some(editor.intact_rows);
    while choice == 3 && board.work() {}
    (format!("{seen} {stamp} {intact_rows:?} {effects:?}"), false)
}

/// Returns how many of the writes were shifts.
fn hold_to_the_general_way(way: Way) -> usize {
    let mut shifts = 0;
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let mut short = Board::new(settings(&mut random));
        assert!(short.settings.plain);
        let (mut general, mut now) = (short.clone(), 1_900_000_000 * SECOND);
        for step in 0..1_500 {
            now += random.i64(-1..30) * SECOND - if step == 1_200 { 30 * HOUR } else { 0 };
            let stamp = [0, now + 5, now + 2 * HOUR][random.usize(..3)];
            let (clock, random) = (Clock { now, stamp }, random.fork());
            let (expected, _) = change(&mut general, clock, random.clone(), Way::General);
            let (seen, is_shift) = change(&mut short, clock, random, way);
            assert_eq!(seen, expected, "seed {seed}, step {step}");
            shifts += usize::from(is_shift);
        }
        let contents = [&short, &general].map(|board| {
            let mut effects = Vec::new();
            board.export(false, &mut |effect: &Effect| effects.push(format!("{effect:?}")));
            (board.check(), effects)
        });
        assert_eq!((contents[0].0, &contents[0].1), (Ok(()), &contents[1].1), "seed {seed}");
    }
    shifts
}

#[test]
fn a_plain_write_has_the_outcome_and_effects_of_the_general_one() {
    assert_eq!(hold_to_the_general_way(Way::Plain), 0);
}

#[test]
fn so_has_a_shift() {
    let shifts = hold_to_the_general_way(Way::Shift);
    assert!(shifts > 1_000, "{shifts}");
}
