//! The short ways of a plain write, and batches, against the general way.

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

fn contents(board: &Board) -> Vec<String> {
    assert_eq!(board.check(), Ok(()));
    let mut effects = Vec::new();
    board.export(false, &mut |effect: &Effect| effects.push(format!("{effect:?}")));
    effects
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
        assert_eq!(contents(&short), contents(&general), "seed {seed}");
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
            (0..8).for_each(|_| _ = change(&mut board, clock, random.fork(), Way::General));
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
                let route = editor.route(&ViewName::Default, None).unwrap();
                change(&mut editor, &route).map(|()| _ = editor.finish()).is_ok()
            };
            let (rules, mut singly) = (&Rules::default(), board.clone());
            let fits = edit(&mut singly, &|editor, route| {
                let mut writes = members.iter().zip(changes.chunks(1));
                writes.try_for_each(|(member, changes)| editor.write(Write { member, changes, rules }, route).map(drop))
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
