//! What a board with very many open views costs to change, clean up and save.

use super::*;

#[test]
fn after_a_leap_of_the_clock_a_trim_takes_the_details_and_leaves_the_history() {
    for members in [10, 500] {
        let periods = vec![Series { unit: Unit::Day, keep: 3, top: None }];
        let mut pair = Pair::new(Definition { periods, ..with_clubs() });
        (0..members).for_each(|member| join(&mut pair, member, member, 7));
        pair.now += 1_000 * DAY;
        pair.trim(2);
        pair.write(3, 1, &Rules::default());
        let sizes = |pair: &Pair, view: &[u8]| {
            let view = pair.boards[1].view(&ViewName::parse(view).unwrap(), pair.now).unwrap().unwrap();
            (view.whole().len(), view.group(0, b"7").unwrap().len())
        };
        assert_eq!(sizes(&pair, b"all"), (3, 2));
        pair.assert_agrees();
        pair.now -= 1_000 * DAY;
        pair.edit(|_| {});
        assert_eq!(sizes(&pair, b"day"), (members as usize, 2));
        pair.assert_agrees();
    }
}

#[test]
fn a_shorter_late_closes_its_periods_in_one_pass_and_leaves_the_cleanup_for_later() {
    for hours_left in [0, 200] {
        let periods = vec![Series { unit: Unit::Hour, keep: 1_000, top: None }];
        let definition = Definition { periods, late: 1_000 * 3_600, ..Definition::default() };
        let mut pair = Pair::new(definition.clone());
        for member in 0..500 {
            pair.write(member, 1, &Rules::default());
            pair.now += HOUR;
        }
        let ([primary, replica], mut passes) = (&mut pair.boards, 0);
        let mut journal = |effect: &Effect| {
            let before = replica.views.open().len();
            Loader::new(Some(replica)).apply(effect).unwrap();
            passes += usize::from(replica.views.open().len() < before);
        };
        let mut editor = Editor::new(primary, &mut journal, Clock { now: pair.now, stamp: 0 });
        editor.alter(&Settings::new(Definition { late: hours_left * 3_600, ..definition }).unwrap()).unwrap();
        editor.finish();
        let closed = 500 - hours_left as usize;
        assert_eq!((passes, primary.views.frozen().len(), primary.jobs.len()), (1, closed, 2 * closed));
        pair.assert_agrees();
    }
}

#[test]
fn a_lower_maxlen_takes_memory_in_proportion_to_the_open_views() {
    const HOURS: i64 = 200;
    let periods = vec![Series { unit: Unit::Hour, keep: 1_000, top: None }];
    let definition = Definition { periods, late: 1_000 * 3_600, ..with_clubs() };
    let settings = Settings::new(Definition { max_len: 2, ..definition.clone() }).unwrap();
    let run = |is_one_by_one: bool| {
        let (mut pair, mut random) = (Pair::new(definition.clone()), fastrand::Rng::with_seed(1));
        for _ in 0..HOURS {
            pair.now += HOUR;
            (0..10).for_each(|_| join(&mut pair, random.i64(..).rem_euclid(800), random.i64(0..99), 7));
        }
        let before = pair.most(|board| board.memory(true));
        for board in pair.boards.iter_mut().filter(|_| is_one_by_one) {
            let views: Vec<_> = board.views.open().iter().map(|open| open.id).collect();
            views.into_iter().for_each(|view| board.apply(&Effect::Trim { view, keep: 2, until: 0 }).unwrap());
        }
        pair.edit(|editor| editor.alter(&settings).unwrap());
        let after = pair.most(|board| board.memory(true));
        // Members come back, and new ones take ids, while only one of the boards cleans up.
        for member in (0..1_200).step_by(9) {
            (0..3).for_each(|_| _ = pair.boards[0].work());
            pair.write(member, 1_000 + member, &Rules::default());
        }
        (after as f64 / before as f64, pair.assert_agrees())
    };
    let (at_once, one_by_one) = (run(false), run(true));
    assert!(at_once.0 < 2.5 && at_once.1 == one_by_one.1, "{} times, against {}", at_once.0, one_by_one.0);
}

fn hourly(late_hours: i64) -> Definition {
    let periods = vec![Series { unit: Unit::Hour, keep: 10_000, top: None }];
    Definition { periods, has_all: false, late: late_hours as u64 * 3_600, ..Definition::default() }
}

/// So many open hours, with so many members of their own each.
fn open_hours(hours: i64, each: i64, rules: &Rules) -> Pair {
    let mut pair = Pair::new(hourly(hours));
    for hour in 0..hours {
        pair.now += HOUR;
        (hour * each..(hour + 1) * each).for_each(|member| pair.write(member, member, rules));
    }
    pair
}

fn alter(pair: &mut Pair, definition: Definition) {
    pair.edit(|editor| editor.alter(&Settings::new(definition).unwrap()).unwrap());
}

/// How often `work` looks for a member in a view, on each of the two boards.
fn searches(work: impl FnOnce()) -> usize {
    SEARCHES.set(0);
    work();
    SEARCHES.get() / 2
}

#[test]
fn a_writers_share_does_not_grow_with_the_open_views() {
    for hours in [64, 400] {
        let mut pair = open_hours(hours, 10, &Rules::default());
        alter(&mut pair, hourly(hours / 2));
        let before = pair.most(|board| board.members.names().len());
        let batch = searches(|| pair.batch(-200..0));
        let singles = searches(|| (0..20).for_each(|n| pair.write(-2_000 - n, 1, &Rules::default())));
        assert!(batch <= 200 * 130 && singles <= 20 * 3_200, "{hours} hours: {batch} and {singles}");
        assert!(pair.most(|board| board.members.names().len()) < before);
        pair.assert_agrees();
    }
}

#[test]
fn among_many_open_views_a_backlog_stays_within_the_size_of_the_board() {
    for meta in [None, Some(&b"evicts"[..])] {
        let mut pair = open_hours(300, 1, &Rules { meta, ..Rules::default() });
        pair.batch(0..5_000);
        for round in 50..80 {
            pair.batch(round * 100..round * 100 + 100);
            pair.trim(5_000);
            // The five that began it, as many as the open views are large, and the latest.
            assert!(pair.most(|board| board.jobs.len()) <= 5 + 4 + 1, "round {round}");
        }
        pair.assert_agrees();
    }
}

#[test]
fn a_save_finishes_evictions_without_searching_every_view_for_each_row() {
    const ROWS: usize = 60 * 100;
    let mut pair = open_hours(60, 100, &Rules { meta: Some(b"m"), version: Some(1), ..Rules::default() });
    let mut one_view = Pair { boards: pair.boards.clone(), now: pair.now };
    one_view.trim(10);
    alter(&mut pair, Definition { max_len: 10, ..hourly(60) });
    for (mut pair, kept) in [(pair, 60 * 10), (one_view, ROWS - 90)] {
        let (mut padding, mut details, mut loader) = (0, 0, Loader::new(None));
        export(&pair.boards[0], &mut |effect: &Effect| loader.apply(effect).unwrap());
        SEARCHES.set(0);
        ROWS_READ.set(0);
        export(&pair.boards[0], &mut |effect: &Effect| match effect {
            Effect::Drop { view } if details == 0 => padding += view.name().len(),
            Effect::Details { .. } => details += 1,
            _ => {}
        });
        let work = SEARCHES.get() + ROWS_READ.get();
        assert!(details == kept && work <= 2 * ROWS && padding >= ROWS / 16, "{details}, {work}, {padding}");
        pair.assert_agrees();
        pair.boards[1] = loader.finish().unwrap();
        pair.assert_agrees();
    }
}

#[test]
fn a_clock_that_steps_back_finishes_evictions_without_searching_every_view_for_each_row() {
    let mut pair = open_hours(60, 100, &Rules { meta: Some(b"m"), ..Rules::default() });
    alter(&mut pair, Definition { max_len: 10, ..hourly(60) });
    while pair.boards[0].work() {}
    pair.now -= 2 * DAY;
    let searches = searches(|| pair.edit(|_| {}));
    assert!(searches <= 60 * 100 && !pair.boards[1].jobs.has_evictions(), "{searches}");
    pair.assert_agrees();
}

#[test]
fn a_removal_looks_in_each_open_view_a_few_times_and_for_an_unknown_member_in_none() {
    const HOURS: usize = 8_760;
    let mut pair = open_hours(HOURS as i64, 1, &Rules::default());
    let names: Vec<_> = (0..HOURS).step_by(HOURS / 20).map(|member| member.to_string()).collect();
    let names: Vec<_> = names.iter().map(String::as_bytes).collect();
    let mut remove = |expected| {
        searches(|| assert_eq!(pair.edit(|editor| editor.remove_all(&names, &Removal::default())).unwrap(), expected))
    };
    let (known, unknown) = (remove(20), remove(0));
    assert!((20 * HOURS..=20 * HOURS * 2).contains(&known) && unknown == 0, "{known} and {unknown}");
}
