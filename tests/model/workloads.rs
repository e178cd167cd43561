//! Random workloads hold a server, its reloads and its replica equal to the model.

use std::collections::BTreeMap;

use testkit::Value;

use crate::command::{COMMANDS, Command};
use crate::expect::Expect;
use crate::generate::{Generator, Size};
use crate::naive::{Board, Model, ViewId};
use crate::session::{Session, Step};
use crate::{report, seeds};

const CHECKS: [Step; 4] = [Step::Replica, Step::Replay, Step::Reload, Step::Rewrite];

fn run(seed: u64, size: Size) {
    let resp3 = seed.is_multiple_of(2);
    let mut session = Session::start(resp3, "no");
    let mut generator = Generator::new(seed, size);
    let mut steps = Vec::new();
    let mut perform = |session: &mut Session, step: Step| {
        let verdict = session.perform(&step);
        steps.push(step);
        if let Err(failure) = verdict {
            eprintln!("SEED={seed} failed; looking for a shorter workload");
            panic!("SEED={seed}: {}", report::shrunk(steps.clone(), failure, resp3));
        }
    };
    for command in generator.opening() {
        perform(&mut session, Step::Run(vec![command]));
    }
    for _ in 0..if size == Size::Large { 300 } else { 1500 } {
        let step = match generator.rng.usize(0..600) {
            _ if session.model.is_rebuilding() => Step::Run(generator.step(&session.model)),
            check @ 0..4 => CHECKS[check].clone(),
            4..9 => Step::Audit,
            9 => {
                let [leap, end] = generator.leap(&session.model);

                let check = generator.rng.choice(CHECKS).unwrap();
                for step in [Step::Run(vec![leap]), check, Step::Run(vec![end])] {
                    perform(&mut session, step);
                }
                Step::Audit
            }
            _ => Step::Run(generator.step(&session.model)),
        };
        perform(&mut session, step);
    }
    for check in CHECKS {
        perform(&mut session, check);
    }
}

#[test]
fn small_boards_follow_the_model() {
    seeds::fixed(0..12).for_each(|seed| run(seed, Size::Small));
}

#[test]
fn large_boards_follow_the_model() {
    seeds::fixed(0..3).for_each(|seed| run(seed, Size::Large));
}

#[test]
#[ignore = "runs for SOAK_SECONDS"]
fn soak_small_boards() {
    println!("{} seeds", seeds::soak().map(|seed| run(seed, Size::Small)).count());
}

#[test]
#[ignore = "runs for SOAK_SECONDS"]
fn soak_large_boards() {
    println!("{} seeds", seeds::soak().map(|seed| run(seed, Size::Large)).count());
}

/// What a command that was just carried out without an error has to do with formulas.
fn features(model: &Model, command: &Command) -> Vec<&'static str> {
    let Some(board) = command.0.get(1).and_then(|key| model.boards.get(key)) else {
        return Vec::new();
    };
    let (reads, writes) = (command.name() == "RANK.TOP", command.name() == "RANK.INCR");
    let named = command.0.windows(2).find(|pair| pair[0] == "VIEW").map(|pair| pair[1].as_str());
    let Some(id) = board.resolve(named).ok().filter(|id| board.views.get(id).is_some_and(|it| !it.scores.is_empty()))
    else {
        return Vec::new();
    };
    let (order, rebuilding) = (board.order_of(&id), board.settings.next.is_some());
    let has = |word: &str| command.0.iter().any(|it| it == word);
    let (window, rows) = (matches!(id, ViewId::Window(_)), &board.views[&id].scores);
    let found = [
        ("a write to a window", writes && window),
        ("a read of a window of several units", reads && window && rows.values().any(|row| row.units.len() > 1)),
        ("a read of a window's groups", window && has("BY")),
        ("a read of groups", reads && has("BY") && has("WITHCOUNT")),
        ("a read of frozen groups", has("BY") && !board.is_open(&id)),
        ("a rebuild of totals", board.settings.next.as_ref().is_some_and(|next| next.totals != board.settings.totals)),
        ("a write in a rebuild", writes && rebuilding),
        ("a read in a rebuild", reads && rebuilding),
        ("a read by new weights", reads && order.changes > 0),
        ("a read by kept weights", reads && *order != board.settings.order),
    ];
    found.into_iter().filter(|(_, found)| *found).map(|(feature, _)| feature).collect()
}

/// What a command that led from `before` to `after` without an error has to do with corrections.
fn corrections(before: &Board, after: &Board, command: &Command) -> Vec<&'static str> {
    let has = |word: &str| command.0.iter().skip(3).any(|it| it.eq_ignore_ascii_case(word));
    let is = |name: &str| command.name() == format!("RANK.{name}");
    let member = command.0.get(2).map_or("", String::as_str);
    let revision = |board: &Board, id: &ViewId| board.views.get(id).and_then(|view| view.revision);
    let mut found = Vec::new();
    for id in after.views.keys() {
        let (revised, writes) = (revision(after, id) > revision(before, id), is("INCR") || is("SET"));
        let (old, new) = (before.record(id, member), after.record(id, member));
        let joined = is("RENAME") && old.is_some() && before.entry(id, &command.0[3]).is_some();
        let groups = |board: &Board| board.entry(id, member).and_then(|entry| entry.groups.clone());
        let present = after.people.profiles.get(member).map(|profile| profile.groups.clone());
        found.extend([
            ("an amended row", revised && writes && old.is_some()),
            ("an amended empty view", revised && writes && before.is_empty(id)),
            ("an amended TOP", revised && writes && after.has_top(id)),
            ("an amendment by kept weights", revised && writes && *after.order_of(id) != after.settings.order),
            ("a new hidden row", revised && writes && old.is_none() && new.is_some_and(|row| row.hidden)),
            ("catching up", revised && writes && !has("VIEW")),
            ("an amending batch", revised && (is("MINCR") || is("MSET"))),
            ("an amending feed", revised && is("FEED")),
            ("an amending removal", revised && is("REM")),
            ("hiding in one view", revised && is("HIDE") && has("VIEW")),
            ("unhiding in all views", revised && is("UNHIDE") && has("ALLVIEWS")),
            ("a plain rename", revised && is("RENAME") && command.0.len() == 4),
            ("a frozen sum", joined && revised && has("SUM")),
            ("a frozen best", joined && revised && has("BEST")),
            ("a join in a window", joined && matches!(id, ViewId::Window(_))),
            ("a join in an ended period", joined && groups(before).is_some()),
            ("a late IN", writes && groups(before).zip(groups(after)).is_some_and(|(old, new)| old != new)),
            ("groups left as they ended", writes && groups(after).is_some() && groups(after) != present),
        ]);
    }
    found.into_iter().filter(|(_, found)| *found).map(|(feature, _)| feature).collect()
}

fn units_in_windows(model: &Model) -> usize {
    let views = model.boards.values().flat_map(|board| &board.views).filter(|(id, _)| matches!(id, ViewId::Window(_)));
    views.flat_map(|(_, view)| view.scores.values()).map(|row| row.units.len()).sum()
}

/// A workload that mostly drew errors, or never reached a rule, would prove little.
#[test]
fn workloads_reach_every_command_and_status() {
    let mut seen = BTreeMap::<String, usize>::new();
    let (mut all, mut wasted) = (0, 0);
    for seed in 0..12 {
        let (mut model, mut generator) = (Model::default(), Generator::new(seed, Size::Small));
        let mut commands = generator.opening();
        for _ in 0..1500 {
            for command in &commands {
                all += 1;
                let units = units_in_windows(&model);
                let before = command.0.get(1).and_then(|key| model.boards.get(key)).cloned();
                let Some(reply) = model.apply(command).filter(|reply| !matches!(reply, Expect::Error(_))) else {
                    wasted += 1;
                    continue;
                };
                *seen.entry(command.name().into()).or_default() += 1;
                let slid = command.0[1] == "CLOCK" && (1..units).contains(&units_in_windows(&model));
                let boards = before.as_ref().and_then(|before| Some((before, model.boards.get(&command.0[1])?)));
                let corrected = boards.into_iter().flat_map(|(before, after)| corrections(before, after, command));
                for feature in features(&model, command).into_iter().chain(corrected).chain(slid.then_some("a slide")) {
                    *seen.entry(feature.into()).or_default() += 1;
                }
                if let Expect::Map(entries) = reply
                    && let (_, Expect::Is(Value::String(status))) = &entries[0]
                {
                    *seen.entry(status.clone()).or_default() += 1;
                }
            }
            commands = generator.step(&model);
        }
    }

    assert!(wasted * 4 < all, "{wasted} of {all} commands were errors or not sent");
    let commands = COMMANDS.split_whitespace().map(|name| format!("RANK.{name}"));
    let statuses = ["duplicate", "stale", "skipped", "rejected", "capped", "applied"];
    let features = [
        "a write to a window",
        "a read of a window of several units",
        "a read of a window's groups",
        "a slide",
        "a read of groups",
        "a read of frozen groups",
        "a rebuild of totals",
        "a write in a rebuild",
        "a read in a rebuild",
        "a read by new weights",
        "a read by kept weights",
        "an amended row",
        "an amended empty view",
        "an amended TOP",
        "an amendment by kept weights",
        "a new hidden row",
        "catching up",
        "an amending batch",
        "an amending feed",
        "an amending removal",
        "hiding in one view",
        "unhiding in all views",
        "a plain rename",
        "a frozen sum",
        "a frozen best",
        "a join in a window",
        "a join in an ended period",
        "a late IN",
        "groups left as they ended",
    ];
    for wanted in commands.chain(statuses.into_iter().chain(features).map(String::from)) {
        assert!(seen.contains_key(&wanted), "never {wanted}: {seen:?}");
    }
}
