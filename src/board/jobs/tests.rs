//! With a timer that gets no time at all, writers alone must keep every backlog bounded.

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

#[test]
fn steady_trims_of_a_board_with_many_groups_keep_its_size() {
    const MEMBERS: i64 = 30_000;
    let (mut pair, mut random) = (Pair::new(with_clubs()), fastrand::Rng::with_seed(1));
    let mut add = |pair: &mut Pair, member| join(pair, member, member + random.i64(0..MEMBERS), member % 10_000);
    (0..MEMBERS).for_each(|member| add(&mut pair, member));
    let start = pair.most(|board| board.memory(true));
    for round in 0..600 {
        (0..100).for_each(|n| add(&mut pair, MEMBERS + round * 100 + n));
        pair.trim(MEMBERS as u64);
        assert!(pair.most(|board| board.jobs.len()) <= 5, "round {round}");
    }
    assert!(pair.most(|board| board.memory(true)) < 2 * start);
    pair.assert_agrees();
}

#[test]
fn cuts_that_are_each_milder_than_the_last_do_not_pile_up() {
    const GROUPS: i64 = 960;
    let mut pair = Pair::new(with_clubs());
    (0..GROUPS).for_each(|member| join(&mut pair, member, 1, member));
    let mut most = 0;
    for round in 0..200 {
        (0..70).for_each(|n| join(&mut pair, GROUPS + round * 70 + n, -round, n * 13));
        pair.trim(GROUPS as u64);
        most = most.max(pair.most(|board| board.views.open()[0].ranking.cuts_waiting()));
        assert_eq!(pair.boards[0].check(), Ok(()));
    }
    assert!((2..=GROUPS as usize / 24 + 2).contains(&most), "{most}");
    pair.assert_agrees();
}

#[test]
fn small_trims_do_not_wait_behind_a_large_one() {
    let mut pair = Pair::new(Definition::default());
    pair.batch(0..100_000);
    pair.trim(1_000);
    for round in 1_000..1_100 {
        pair.batch(round * 100..round * 100 + 100);
        pair.trim(1_000);
        assert!(pair.most(|board| board.jobs.len()) <= 6, "round {round}");
    }
    pair.assert_agrees();
}

#[test]
fn batches_pay_for_the_trims_of_every_view() {
    let periods = [Unit::Hour, Unit::Day, Unit::Week, Unit::Month, Unit::Year];
    let periods = periods.map(|unit| Series { unit, keep: 1, top: None }).to_vec();
    let mut pair = Pair::new(Definition { periods, ..Definition::default() });
    for round in 0..40 {
        pair.batch(round * 1_000..round * 1_000 + 1_000);
        for view in ["all", "hour", "day", "week", "month", "year"] {
            pair.edit(|editor| editor.trim(&ViewName::parse(view.as_bytes()).unwrap(), 10).unwrap());
        }
        assert!(pair.most(|board| board.jobs.len()) <= 10, "round {round}");
    }
    pair.assert_agrees();
}

#[test]
fn snapshots_that_keep_being_replaced_hold_up_no_other_job() {
    let mut pair = Pair::new(Definition::default());
    pair.batch(0..20_000);
    for _ in 0..100 {
        ["a", "b"].into_iter().for_each(|name| pair.snapshot(name, "all", Some(140)));
    }
    pair.snapshot("small", "all", Some(10));
    assert_eq!(pair.most(|board| board.jobs.len()), 3);
    for _ in 0..10 {
        ["a", "b"].into_iter().for_each(|name| pair.snapshot(name, "all", Some(140)));
        pair.boards.iter_mut().for_each(|board| _ = board.work());
    }
    assert_eq!(pair.most(|board| board.jobs.len()), 2);
}

#[test]
fn one_change_of_many_writes_pays_for_the_trims_of_eight_groups() {
    let groups = (0..8).map(|dimension| vec![b'a' + dimension]).collect();
    let mut pair = Pair::new(Definition { groups, ..Definition::default() });
    let mut start = 0;
    for round in 0..40 {
        pair.edit(|editor| {
            let route = editor.default_route();
            for member in round * 500..round * 500 + 500 {
                let (name, changes, mut rules) = (member.to_string(), [FieldChange::Add(member)], Rules::default());
                // From a few large groups to one for each member.
                let group = |dimension: u8| &name.as_bytes()[..name.len().min(1 + usize::from(dimension))];
                (0..8).for_each(|dimension| rules.groups.push((dimension, group(dimension))));
                let write = Write::new(editor.settings(), Announced::new(name.as_bytes()), &changes, &rules, &route);
                editor.write_next(&write, None).unwrap();
            }
        });
        pair.trim(1_000);
        assert!(pair.most(|board| board.jobs.len()) <= 6, "round {round}");
        if round == 10 {
            start = pair.most(|board| board.memory(true));
        }
    }
    assert!(pair.most(|board| board.memory(true)) < start * 3 / 2);
    pair.assert_agrees();
}

#[test]
fn writers_expire_members_as_fast_as_they_add_them() {
    for size in [1, 100, 10_000] {
        let mut pair = Pair::new(Definition { member_ttl: 1, ..Definition::default() });
        // Ten thousand members a second.
        for member in (0..50_000).step_by(size as usize) {
            pair.now += size * MILLISECOND / 10;
            if size == 1 {
                pair.write(member, 1, &Rules::default())
            } else {
                pair.batch(member..member + size)
            }
            let most = pair.most(|board| board.members.names().len());
            assert!(most <= 11_000.max(2 * size as usize), "{most} members, in batches of {size}");
        }
        pair.assert_agrees();
    }
}

#[test]
fn writers_free_forgotten_ids_as_fast_as_they_add_them() {
    let mut pair = Pair::new(Definition { dedup: 8, ..Definition::default() });
    // A thousand IDs a second.
    for n in 0..60_000 {
        let id = n.to_string();
        pair.now += MILLISECOND;
        pair.write(n % 100, 1, &Rules { id: Some(id.as_bytes()), ..Rules::default() });
        assert!(pair.most(|board| board.members.map(Topic::Id).unwrap().len()) < 2 * 8_000, "write {n}");
    }
    pair.assert_agrees();
}

#[test]
fn neither_a_purge_nor_a_copy_waits_for_the_overdue_members_of_a_snapshot() {
    let mut pair = Pair::new(with_clubs());
    for member in 0..4_000 {
        let mut rules = Rules::default();
        rules.groups.push((0, b"red"));
        rules.deadline = if member % 2 == 1 { Deadline::After(SECOND) } else { Deadline::Default };
        pair.write(member, member, &rules);
    }
    pair.now += SECOND;
    pair.snapshot("ten", "all", Some(10));
    // In the top as it shows, overdue, in the top once those have left, and just outside it.
    for member in ["3998", "3997", "3980", "3978"] {
        assert_eq!([(); 2].map(|()| pair.edit(|editor| editor.purge(member.as_bytes()))), [true, false]);
    }
    pair.snapshot("five", "ten", Some(5));
    pair.edit(|editor| editor.purge(b"3994"));
    assert_eq!([pair.unfinished("ten"), pair.unfinished("five")], [1, 1]);
    pair.assert_agrees();
    let rows = |name: &str| {
        let view = pair.boards[0].view(&ViewName::parse(name.as_bytes()).unwrap(), pair.now).unwrap().unwrap();
        let rows = view.group(0, b"red").unwrap();
        let name = |index| String::from_utf8_lossy(rows.names.get(rows.row(index).unwrap().0));
        (view.total, (0..rows.len()).map(name).collect::<Vec<_>>().join(" "))
    };
    assert_eq!(rows("ten"), (1_997, "3996 3992 3990 3988 3986 3984 3982".into()));
    assert_eq!(rows("five"), (7, "3996 3992 3990 3988".into()));
}

#[test]
fn a_save_keeps_writing_while_overdue_members_leave_each_snapshot() {
    let mut pair = Pair::new(Definition::default());
    let rules = Rules { deadline: Deadline::After(SECOND), ..Rules::default() };
    (0..3_000).for_each(|member| pair.write(member, member, &rules));
    pair.batch(3_000..3_020);
    pair.now += SECOND;
    ["a", "b", "c"].into_iter().for_each(|name| pair.snapshot(name, "all", Some(10)));
    let (mut loader, mut told, mut before_each) = (Loader::new(None), 0, Vec::new());
    export(&pair.boards[0], &mut |effect: &Effect| {
        loader.apply(effect).unwrap();
        match effect {
            Effect::Restore { .. } => before_each.push(std::mem::take(&mut told)),
            Effect::Drop { view } => told += view.name().len(),
            _ => {}
        }
    });
    assert!(before_each.len() == 3 && before_each.iter().all(|&told| told >= 2_500), "{before_each:?}");
    assert_eq!(frozen_rows(&loader.finish().unwrap()), frozen_rows(&pair.boards[0]));
}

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

/// Whether each of the snapshots has only its own members, once the cleanup is done.
fn are_rebuilt(board: &mut Board) -> Vec<bool> {
    while board.work() {}
    let cut = board.views.frozen().values().filter(|view| view.contents().ranking.len() < 4_000);
    cut.map(|view| view.contents().table.names().len() < 4_000).collect()
}

#[test]
fn any_number_of_small_cuts_share_the_board_until_it_leaves_them_behind() {
    let changes: [fn(&mut Pair); 4] = [
        |pair| (0..3_000).for_each(|n| pair.write(n * 7_919 % 50_000, 1, &Rules::default())),
        |pair| pair.trim(5),
        |pair| {
            _ = pair.edit(|editor| {
                editor.snapshot(&Snapshot { name: b"end", top: Some(1), reset: true, ..Snapshot::default() })
            })
        },
        |pair| {
            pair.snapshot("whole", "all", None);
            pair.trim(5);
            assert_eq!(are_rebuilt(&mut pair.boards[0]), [false; 9]);
            pair.edit(|editor| editor.drop_view(&ViewName::parse(b"whole").unwrap())).unwrap();
        },
    ];
    let mut pair = Pair::new(Definition::default());
    pair.batch(0..50_000);
    (0..9).for_each(|number| pair.snapshot(&number.to_string(), "all", Some(3_000)));
    let mut loader = Loader::new(None);
    export(&pair.boards[0], &mut |effect: &Effect| loader.apply(effect).unwrap());
    pair.boards[1] = loader.finish().unwrap();
    assert_eq!(pair.boards.each_mut().map(are_rebuilt), [[false; 9]; 2]);
    for change in changes {
        let mut pair = Pair { boards: pair.boards.clone(), now: pair.now };
        change(&mut pair);
        assert_eq!(pair.boards.each_mut().map(|board| are_rebuilt(board)[..9].to_vec()), [[true; 9]; 2]);
        pair.assert_agrees();
    }
}
