//! A primary, its replica and a reloaded copy must agree, however far each has got with its chores.

use fastrand::Rng;

use super::*;
use crate::board::{
    Board, Clock, Deadline, Definition, Editor, Effect, Few, FieldChange, Journal, Removal, Rules, Score, Series,
    Settings, Snapshot, Ties, ViewName, Write,
};
use crate::calendar::{DAY, HOUR, SECOND, Unit};

const MEMBERS: u32 = 1_500;

fn definition(random: &mut Rng) -> Definition {
    let has_all = random.u8(..4) > 0;
    let mut series = |unit| Series { unit, keep: 3, top: random.bool().then(|| random.u64(1..900)) };
    let (periods, autosnap) = (vec![series(Unit::Hour), series(Unit::Day)], series(Unit::Hour));
    Definition {
        ties: if random.bool() { Ties::Dense } else { Ties::Unique },
        groups: vec![b"city".to_vec()],
        periods: periods[random.usize(..2 + usize::from(has_all))..].to_vec(),
        autosnaps: if has_all { vec![autosnap] } else { vec![] },
        has_all,
        ..Definition::default()
    }
}

fn write_many(editor: &mut Editor, random: &mut Rng, has_details: bool) {
    for _ in 0..random.usize(1..500) {
        let (member, text) = (random.u32(..MEMBERS).to_string(), random.u8(..20).to_string());
        let mut rules = Rules::default();
        match random.u8(..8) {
            _ if !has_details => {}
            0 => rules.meta = Some(text.as_bytes()),
            1 | 2 => rules.groups.push((0, text.as_bytes())),
            3 => rules.version = Some(random.u64(1..1_000)),
            4 => rules.id = Some(text.as_bytes()),
            5 => rules.deadline = Deadline::After(random.i64(1..HOUR)),
            _ => {}
        }
        let write = Write { member: member.as_bytes(), changes: &[FieldChange::Add(random.i64(-2..9))], rules: &rules };
        editor.write(write, &editor.route(&ViewName::Default, None).unwrap()).unwrap();
    }
}

fn change(editor: &mut Editor, random: &mut Rng, has_details: bool) {
    let (member, name) = (random.u32(..MEMBERS).to_string(), [b'a' + random.u8(..4)]);
    let member = member.as_bytes();
    match random.u8(..16) {
        0 | 1 => _ = editor.trim(&ViewName::Default, random.u64(..600)).unwrap(),
        2 => _ = editor.remove(member, &Removal { version: Some(random.u64(1..1_000)), ..Removal::default() }).unwrap(),
        3 => _ = editor.purge(member),
        4 if has_details => _ = editor.hide(member, random.bool()).unwrap(),
        5 | 6 => {
            let (top, reset) = (random.bool().then(|| random.u64(1..900)), random.u8(..4) == 0);
            editor.snapshot(&Snapshot { name: &name, top, reset, replace: true, ..Snapshot::default() }).unwrap();
        }
        7 => {
            editor.forget_old();
            (0..random.usize(..100)).for_each(|_| _ = editor.expire_one());
        }
        _ => write_many(editor, random, has_details),
    }
}

#[test]
fn replicas_and_reloads_agree_with_the_primary() {
    for seed in 0..8 {
        let (mut random, has_details) = (Rng::with_seed(seed), seed % 4 > 0);
        let mut primary = Board::new(Settings::new(definition(&mut random)).unwrap());
        let mut clock = Clock { now: 1_900_000_000 * SECOND, stamp: 0 };
        Editor::new(&mut primary, &mut Record::default(), clock).create();
        let mut replica = reload(&primary);
        for step in 0..120 {
            clock.now += match step {
                70 => 1_000 * DAY,
                76 => -1_000 * DAY,
                _ => random.i64(-60..1_200) * SECOND,
            };
            let mut record = Record::default();
            let mut editor = Editor::new(&mut primary, &mut record, clock);
            editor.catch_up();
            change(&mut editor, &mut random, has_details);
            clock.stamp = editor.finish();
            Loader::new(Some(&mut replica)).apply(RecordReader::new(record.bytes()).unwrap()).unwrap();
            for board in [&mut primary, &mut replica] {
                (0..[0, 0, 20, 5_000][random.usize(..4)]).for_each(|_| _ = board.work());
            }
            if step % 9 == 0 {
                let reloaded = reload(&primary);
                for board in [&primary, &replica, &reloaded] {
                    assert_eq!((board.check(), digest(board)), (Ok(()), digest(&primary)), "seed {seed}, step {step}");
                }
            }
        }
    }
}

#[test]
fn a_write_keeps_its_bytes() {
    let (mut board, mut record) = (Board::new(Settings::plain().clone()), Record::default());
    let mut editor = Editor::new(&mut board, &mut record, Clock { now: 100, stamp: 0 });
    let write = Write { member: b"ann", changes: &[FieldChange::Add(-3)], rules: &Rules::default() };
    editor.write(write, &editor.route(&ViewName::Default, None).unwrap()).unwrap();
    editor.finish();
    record.set_events(Events::new(false, false, Some(Event::Incr)));
    assert_eq!(record.bytes(), [1, 3, 5, 3, b'a', b'n', b'n', 1, 0, 1, 5, 200, 2, 200, 0]);
}

#[test]
fn purging_from_a_view_with_overdue_members_gives_one_result_whenever_they_leave() {
    for top in [None, Some(50)] {
        let mut board = Board::new(Settings::plain().clone());
        let (mut record, mut clock) = (Record::default(), Clock { now: 1_900_000_000 * SECOND, stamp: 0 });
        let mut editor = Editor::new(&mut board, &mut record, clock);
        for member in 0..900 {
            let deadline = if member % 3 == 0 { Deadline::Keep } else { Deadline::After(SECOND) };
            let (name, rules) = (member.to_string(), Rules { deadline, ..Rules::default() });
            let write = Write { member: name.as_bytes(), changes: &[FieldChange::Add(member)], rules: &rules };
            editor.write(write, &editor.route(&ViewName::Default, None).unwrap()).unwrap();
        }
        clock.now += HOUR;
        let snapshot = Snapshot { name: b"s", top, ..Snapshot::default() };
        Editor::new(&mut board, &mut record, clock).snapshot(&snapshot).unwrap();
        let mut boards = [reload(&board), board];
        for board in &mut boards {
            let mut editor = Editor::new(board, &mut record, clock);
            let view = ViewName::parse(b"s").unwrap();
            editor.snapshot(&Snapshot { name: b"t", view, top: Some(20), ..Snapshot::default() }).unwrap();
            assert!(editor.purge(b"897"));
            let sizes: Vec<_> = reload(board).views(clock.now).iter().map(|view| view.sizes().0).collect();
            assert_eq!(sizes[1..], [top.unwrap_or(300) as usize - 1, 19]);
        }
        assert_eq!(digest(&boards[0]), digest(&boards[1]));
    }
}

#[test]
fn a_saved_view_that_lists_a_member_twice_keeps_its_later_row() {
    for (count, repeated) in [(2, None), (2, Some(0)), (3_000, None), (3_000, Some(17))] {
        let mut record = Record::default();
        record.record(&Effect::Create(Box::default()));
        let names: Vec<_> = (0..count).chain(repeated).map(|number| format!("m{number}")).collect();
        for (at, name) in (0..).zip(&names) {
            let score = Score { values: Few(smallvec::smallvec![-at]), time: 1 };
            record.record(&Effect::Rows { view: None, rows: vec![(serde_bytes::Bytes::new(name.as_bytes()), score)] });
        }
        let (mut restorer, mut loader) = (Restorer::default(), Loader::new(None));
        let board = restorer.apply(record.bytes()).and_then(|()| restorer.finish()).unwrap();
        loader.apply(RecordReader::new(record.bytes()).unwrap()).unwrap();
        assert_eq!((board.check(), digest(&board)), (Ok(()), digest(&loader.created.unwrap())));
        let last = board.all().unwrap().find(names.last().unwrap().as_bytes());
        assert_eq!((board.all().unwrap().len(), last.map(|row| row.1)), (count, Some(count - 1)));
    }
}
