//! A primary, its replica and a reloaded copy must agree, however far each has got with its cleanup.

use fastrand::Rng;

use super::*;
use crate::board::{
    Board, Clock, Deadline, Definition, Editor, Effect, FieldChange, Journal, Loader, Removal, Rules, Scores, Series,
    Settings, Snapshot, Ties, ViewName, Write, frozen_rows,
};
use crate::calendar::{DAY, HOUR, SECOND, Unit};
use crate::index::{Announced, ROWS_READ};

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

fn increment(editor: &mut Editor, member: &str, amount: i64, rules: &Rules) {
    let (member, route) = (Announced::new(member.as_bytes()), editor.default_route());
    let changes = [FieldChange::Add(amount)];
    let write = Write::new(editor.settings(), member, &changes, rules, &route);
    editor.write_next(&write, None).unwrap();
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
        increment(editor, &member, random.i64(-2..9), &rules);
    }
}

fn change(editor: &mut Editor, random: &mut Rng, has_details: bool) {
    let (member, name) = (random.u32(..MEMBERS).to_string(), [b'a' + random.u8(..4)]);
    let member = member.as_bytes();
    match random.u8(..16) {
        0 | 1 => _ = editor.trim(&ViewName::Default, random.u64(..600)).unwrap(),
        2 => _ = editor.remove(member, &Removal { version: Some(random.u64(1..1_000)), ..Removal::default() }).unwrap(),
        3 => _ = editor.purge(member),
        4 if has_details => _ = editor.hide(member, random.bool(), random.bool()).unwrap(),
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
            replay(record.bytes(), &mut Loader::new(Some(&mut replica))).unwrap();
            for board in [&mut primary, &mut replica] {
                (0..[0, 0, 20, 5_000][random.usize(..4)]).for_each(|_| _ = board.work());
            }
            if step % 9 == 0 {
                let reloaded = reload(&primary);
                assert!(frozen_rows(&reloaded) == frozen_rows(&primary), "seed {seed}, step {step}");
                for board in [&primary, &replica, &reloaded] {
                    assert_eq!((board.check(), digest(board)), (Ok(()), digest(&primary)), "seed {seed}, step {step}");
                }
            }
        }
    }
}

const NOW: Clock = Clock { now: 1_900_000_000 * SECOND, stamp: 0 };

fn edit(board: &mut Board, change: impl FnOnce(&mut Editor)) {
    change(&mut Editor::new(board, &mut |_: &Effect| {}, NOW));
    while board.work() {}
}

fn take_snapshot(board: &mut Board, number: usize, top: Option<u64>) {
    let name = number.to_string().into_bytes();
    edit(board, |editor| _ = editor.snapshot(&Snapshot { name: &name, top, ..Snapshot::default() }).unwrap());
}

/// A board of so many members with metadata and a group.
fn filled(members: i64) -> Board {
    let mut board =
        Board::new(Settings::new(Definition { groups: vec![b"g".to_vec()], ..Definition::default() }).unwrap());
    edit(&mut board, |editor| {
        for number in 0..members {
            let (name, mut rules) = (number.to_string(), Rules::default());
            rules.meta = Some(name.as_bytes());
            rules.groups.push((0, &name.as_bytes()[..1]));
            increment(editor, &name, number * 7_919 % 10_007, &rules);
        }
    });
    board
}

/// The rows that a save reads, the bytes that it writes, and the rows that a digest reads.
fn costs(board: &Board) -> [usize; 3] {
    let mut bytes = 0;
    ROWS_READ.set(0);
    save(board, |record| bytes += record.len());
    let saving = ROWS_READ.replace(0);
    digest(board);
    [saving, bytes, ROWS_READ.get()]
}

#[test]
fn equal_snapshots_add_next_to_nothing_to_a_save_or_a_digest() {
    let bare = filled(20_000);
    let alone = costs(&bare);
    // A digest reads the rows of the first cut view once more.
    for (top, most) in [(None, 1.05), (Some(500), 1.2), (Some(8_000), 2.0)] {
        let mut board = bare.clone();
        (0..200).for_each(|number| take_snapshot(&mut board, number, top));
        for costs in [costs(&board), costs(&reload(&board))] {
            let is_cheap = costs.iter().zip(alone).all(|(&cost, alone)| cost as f64 <= alone as f64 * most);
            assert!(is_cheap, "TOP {top:?}: {costs:?} against {alone:?}");
        }
    }
}

/// A replica waits a minute for each next byte, in which a save can read tens of millions of rows.
#[test]
fn a_save_keeps_writing_while_it_compares_views_that_are_equal_but_share_nothing() {
    let mut board = filled(10_000);
    let mut effects = Record::default();
    let names: Vec<_> = (0..1_000).map(|number| number.to_string()).collect();
    for number in 0..20 {
        take_snapshot(&mut board, number, None);
        // This rewrites every leaf, and leaves each row as it was.
        for (member, hidden) in names.iter().flat_map(|name| [(name.as_bytes(), true), (name.as_bytes(), false)]) {
            effects.record(&Effect::Hide { member, hidden });
        }
        replay(effects.bytes(), &mut Loader::new(Some(&mut board))).unwrap();
        effects.clear();
    }
    let [read, bytes, _] = costs(&board);
    let [read_alone, bytes_alone, _] = costs(&filled(10_000));
    assert!(read > 30 * read_alone, "{read} rows");
    // At this rate a record fills within five million rows.
    assert!((bytes - bytes_alone) * 100 >= read - read_alone, "{} bytes for {read} rows", bytes - bytes_alone);
    assert_eq!(digest(&reload(&board)), digest(&board));
}

#[test]
fn a_write_keeps_its_bytes() {
    let (mut board, mut record) = (Board::new(Settings::standard().clone()), Record::default());
    let mut editor = Editor::new(&mut board, &mut record, Clock { now: 100, stamp: 0 });
    increment(&mut editor, "ann", -3, &Rules::default());
    editor.finish();
    record.set_events(Events::new(false, false, Some(Event::Incr)));
    assert_eq!(record.bytes(), [2, 3, 5, 3, b'a', b'n', b'n', 1, 0, 16, 5, 201, 2, 1, 1]);

    let mut replica = Board::new(Settings::standard().clone());
    let in_format_1 = [1, 3, 5, 3, b'a', b'n', b'n', 1, 0, 1, 5, 200, 2, 200, 0];
    replay(&in_format_1, &mut Loader::new(Some(&mut replica))).unwrap();
    assert_eq!(digest(&replica), digest(&board));
}

#[test]
fn purging_from_a_view_with_overdue_members_gives_one_result_whenever_they_leave() {
    for top in [None, Some(50)] {
        let mut board = Board::new(Settings::standard().clone());
        let (mut record, mut clock) = (Record::default(), Clock { now: 1_900_000_000 * SECOND, stamp: 0 });
        let mut editor = Editor::new(&mut board, &mut record, clock);
        for member in 0..900 {
            let deadline = if member % 3 == 0 { Deadline::Keep } else { Deadline::After(SECOND) };
            increment(&mut editor, &member.to_string(), member, &Rules { deadline, ..Rules::default() });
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
        let names: Vec<_> = (0..count).chain(repeated).map(|number| format!("m{number}")).collect();
        for (at, name) in (0..).zip(&names) {
            let scores = Scores { fields: 1, numbers: vec![-at, 1].into() };
            record.record(&Effect::Rows { view: crate::board::OpenId::All, members: vec![name.as_bytes()], scores });
        }
        let (mut existing, mut loader) = (Board::new(Settings::standard().clone()), Loader::new(None));
        replay(record.bytes(), &mut Loader::new(Some(&mut existing))).unwrap();
        loader.apply(&Effect::Create { definition: Box::default() }).unwrap();
        replay(record.bytes(), &mut loader).unwrap();
        let board = loader.finish().unwrap();
        assert_eq!((board.check(), digest(&board)), (Ok(()), digest(&existing)));
        let (_, rows) = board.all().unwrap();
        let last = rows.find(names.last().unwrap().as_bytes());
        assert_eq!((rows.len(), last.map(|row| row.1)), (count, Some(count - 1)));
    }
}

#[test]
fn numbers_and_times_of_every_length_read_back() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2_000 {
        let numbers: Vec<_> = (0..6).map(|_| random.i64(..) >> random.u32(..64)).collect();
        let mut out = wire::Writer::new(Vec::new(), &[]);
        for &number in &numbers {
            out.signed(number);
            out.time(number / 4);
        }
        let mut input = wire::Reader::new(&out.bytes);
        assert!(numbers.iter().all(|&number| (input.signed(), input.time()) == (Ok(number), Ok(number / 4))));
        assert!(input.is_at_end());
    }
}
