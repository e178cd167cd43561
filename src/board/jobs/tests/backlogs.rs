//! With a timer that gets no time at all, writers alone must keep every backlog bounded.

use super::*;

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
