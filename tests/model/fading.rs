//! Fading scores, against a model that multiplies every value whenever time passes.
//!
//! Their digits depend on the clock, which the main model knows only roughly. So this one has a board of its own,
//! whose half-life is long enough that the clock's running on stays within the tolerance.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::{Timestamp, civil::date, tz::Offset};
use testkit::{Client, Server, Value};

use crate::seeds;
use crate::session::{check_counters, compare_digests, finish_rewrite, start_rewrite};

const MONTH_MS: i64 = 30 * 86_400_000;
const HALF_LIFE_MS: i64 = 24 * MONTH_MS;
/// Half of the sixth digit, and a minute of the clock.
const TOLERANCE: f64 = 7e-6;

struct View {
    /// Each member's value, and the largest amount behind it, by which a deduction's error is judged.
    rows: BTreeMap<String, (f64, f64)>,
    /// It is read at this instant, or at the clock until then.
    until: i64,
}

impl View {
    fn new(until: i64) -> Self {
        Self { rows: BTreeMap::new(), until }
    }

    fn write(&mut self, verb: &str, member: &str, amount: f64, at: i64, now: i64) {
        let (old, scale) = self.rows.get(member).copied().filter(|_| verb == "INCR").unwrap_or_default();
        let value = (old + faded(amount, (now.min(self.until) - at).max(0))).max(0.0);
        self.rows.insert(member.into(), (value, scale.max(value).max(old)));
    }

    /// Tells whether `old` had a row.
    fn rename(&mut self, old: &str, new: &str, join: fn(f64, f64) -> f64) -> bool {
        let Some(from) = self.rows.remove(old) else { return false };
        let row = self.rows.get(new).map_or(from, |into| (join(from.0, into.0), from.1 + into.1));
        self.rows.insert(new.into(), row);
        true
    }
}

/// The name of the year that holds `time`, and its end.
fn year_of(time: i64) -> (String, i64) {
    let year = Offset::UTC.to_datetime(Timestamp::from_millisecond(time).unwrap()).year();
    let end = Offset::UTC.to_timestamp(date(year + 1, 1, 1).into()).unwrap();
    (format!("year:{year}"), end.as_millisecond())
}

fn faded(value: f64, ms: i64) -> f64 {
    value * (-(ms as f64) / HALF_LIFE_MS as f64).exp2()
}

fn number(value: &Value) -> f64 {
    value.as_str().and_then(|text| text.parse().ok()).unwrap_or_else(|| panic!("no number: {value}"))
}

#[track_caller]
fn assert_near(got: &Value, (value, scale): (f64, f64), context: &str) {
    assert!((number(got) - value).abs() <= TOLERANCE * scale, "{context}: {got}, not {value}");
}

fn audit(client: &mut Client, views: &BTreeMap<String, View>, is_ascending: bool, now: i64, seed: u64) {
    for (name, View { rows: view, until }) in views {
        let rows = client.ok(format!("RANK.TOP b 100 VIEW {name}"));
        let (rows, context) = (rows.as_array().unwrap(), format!("SEED={seed}, view {name}"));
        assert_eq!(rows.len(), view.len(), "{context}");
        rows.iter().for_each(|row| assert_near(&row[2], view[row[1].as_str().unwrap()], &context));
        let shown: Vec<_> = rows.iter().map(|row| number(&row[2])).collect();
        assert!(shown.is_sorted_by(|a, b| if is_ascending { a <= b } else { a >= b }), "{context}: {shown:?}");
        // Only a frozen view prints the same twice.
        for &bound in shown.iter().filter(|_| *until <= now) {
            let mut count = |range: String| client.ok(format!("RANK.COUNT b {range} VIEW {name}"));
            let counts =
                [format!("-inf ({bound}"), format!("{bound} {bound}"), format!("({bound} +inf")].map(&mut count);
            let sides = [f64::lt, f64::eq, f64::gt].map(|side| shown.iter().filter(|it| side(it, &bound)).count());
            assert_eq!(counts, sides, "{context}: {bound}");
        }
    }
    client.ok("RANK.DEBUG CHECK b");
}

fn run(seed: u64) {
    let setup = Server::builder().config("appendonly yes\naof-use-rdb-preamble no");
    let (primary, mut rng) = (setup.clone().start(), Rng::with_seed(seed));
    let replica = primary.replica_with(setup);
    let (mut client, mut now, is_ascending) = (primary.client(), 1_800_000_000_000_i64, rng.bool());
    let set_clock = |now: i64| [&primary, &replica].map(|server| server.client().ok(format!("RANK.DEBUG CLOCK {now}")));
    set_clock(now);
    let direction = if is_ascending { "ASC" } else { "DESC" };
    client.ok(format!("RANK.CREATE b FIELD heat HALFLIFE {} {direction} TIES DENSE PERIOD YEAR", HALF_LIFE_MS / 1000));
    let mut views = BTreeMap::from([("all".to_owned(), View::new(i64::MAX))]);
    for _ in 0..500 {
        let (member, age) = (format!("m{}", rng.u8(..12)), rng.i64(0..40 * MONTH_MS) * i64::from(rng.bool()));
        let (amount, at) =
            (f64::from(rng.u32(..1000)) / 8.0, if age > 0 { format!("AT {}", now - age) } else { String::new() });
        let other = rng.choice(views.keys()).unwrap().clone();
        match rng.u8(..42) {
            kind @ ..30 => {
                let (verb, amount) =
                    [("SET", amount), ("INCR", -amount), ("INCR", amount)][usize::from(kind / 4).min(2)];
                let (year, end) = year_of(now - age);
                views.entry(year.clone()).or_insert(View::new(end));
                let (names, aim) = match rng.u8(..3) {
                    0 => (vec![other.clone()], format!("VIEW {other}")),
                    _ => (vec!["all".into(), year], if verb == "SET" { "ALLVIEWS" } else { "" }.into()),
                };
                for name in &names {
                    views.get_mut(name).unwrap().write(verb, &member, amount, now - age, now);
                }
                let words = format!("{member} {amount} {at} {aim} AMEND");
                match rng.u8(..3) {
                    0 => drop(client.ok(format!("RANK.M{verb} b 1 {words}"))),
                    1 => drop(
                        client.ok(format!("RANK.FEED b 1 {} {verb} {words}", 1 + words.split_whitespace().count())),
                    ),
                    _ => {
                        let reply = client.ok(format!("RANK.{verb} b {words}"));
                        assert_near(&reply["score"], views[&names[0]].rows[&member], &format!("SEED={seed}"));
                    }
                }
            }
            30 => {
                let found = views.get_mut(&other).unwrap().rows.remove(&member).is_some();
                assert_eq!(client.ok(format!("RANK.REM b {member} VIEW {other} AMEND")), usize::from(found));
            }
            31..35 => {
                let step = rng.i64(60_000..MONTH_MS);
                for View { rows, until } in views.values_mut() {
                    let passed = step.min(*until - now).max(0);
                    rows.values_mut().for_each(|value| *value = (faded(value.0, passed), faded(value.1, passed)));
                }
                now += step;
                set_clock(now);
            }
            35 | 36 => {
                let (name, source) = (format!("s{}", rng.u8(..3)), &views[&other]);
                client.ok(format!("RANK.SNAPSHOT b {name} VIEW {other} REPLACE"));
                views.insert(name, View { rows: source.rows.clone(), until: source.until.min(now) });
            }
            40.. => {
                let best = if is_ascending { f64::min } else { f64::max };
                let (word, join) = if rng.bool() { ("BEST", best) } else { ("SUM", (|a, b| a + b) as fn(_, _) -> _) };
                let new = format!("m{}", (member[1..].parse::<u8>().unwrap() + rng.u8(1..12)) % 12);
                let moved = views.values_mut().fold(false, |moved, view| view.rename(&member, &new, join) | moved);
                assert_eq!(client.ok(format!("RANK.RENAME b {member} {new} {word}")), usize::from(moved));
            }
            37 => {
                let reload = rng.choice(["DEBUG RELOAD", "DEBUG LOADAOF"]).unwrap();
                rng.bool().then(|| start_rewrite(&mut client));
                finish_rewrite(&mut client);
                let replies = client.ok_all(["DEBUG DIGEST", reload, "DEBUG DIGEST"]);
                assert_eq!(replies[0], replies[2], "SEED={seed}");
            }
            _ => audit(&mut client, &views, is_ascending, now, seed),
        }
    }
    assert_eq!((compare_digests(&primary, &replica), check_counters([&primary, &replica])), (Ok(()), Ok(())));
    audit(&mut replica.client(), &views, is_ascending, now, seed);
}

#[test]
fn fading_scores_follow_the_model() {
    seeds::fixed(0..3).for_each(run);
}

#[test]
#[ignore = "runs for SOAK_SECONDS"]
fn soak_fading_scores() {
    println!("{} seeds", seeds::soak().map(run).count());
}
