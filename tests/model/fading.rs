//! Fading scores, against a model that multiplies every value whenever time passes.
//!
//! Their digits depend on the clock, which the main model knows only roughly. So this one has a board of its own,
//! whose half-life is long enough that the clock's running on stays within the tolerance.

use std::collections::BTreeMap;

use fastrand::Rng;
use testkit::{Client, Server, Value};

use crate::seeds;
use crate::session::{check_counters, compare_digests, finish_rewrite, start_rewrite};

const MONTH_MS: i64 = 30 * 86_400_000;
const HALF_LIFE_MS: i64 = 24 * MONTH_MS;
/// Half of the sixth digit, and a minute of the clock.
const TOLERANCE: f64 = 7e-6;

/// Each member's value, and the largest amount behind it, by which a deduction's error is judged.
type View = BTreeMap<String, (f64, f64)>;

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

fn audit(client: &mut Client, views: &BTreeMap<String, View>, is_ascending: bool, seed: u64) {
    for (name, view) in views {
        let rows = client.ok(format!("RANK.TOP b 100 VIEW {name}"));
        let (rows, context) = (rows.as_array().unwrap(), format!("SEED={seed}, view {name}"));
        assert_eq!(rows.len(), view.len(), "{context}");
        rows.iter().for_each(|row| assert_near(&row[2], view[row[1].as_str().unwrap()], &context));
        let shown: Vec<_> = rows.iter().map(|row| number(&row[2])).collect();
        assert!(shown.is_sorted_by(|a, b| if is_ascending { a <= b } else { a >= b }), "{context}: {shown:?}");
        // Only a frozen view prints the same twice.
        for &bound in shown.iter().filter(|_| name != "all") {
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
    client.ok(format!("RANK.CREATE b FIELD heat HALFLIFE {} {direction} TIES DENSE", HALF_LIFE_MS / 1000));
    let mut views = BTreeMap::from([("all".to_owned(), View::new())]);
    for _ in 0..500 {
        let (member, age) = (format!("m{}", rng.u8(..12)), rng.i64(0..40 * MONTH_MS) * i64::from(rng.bool()));
        let (amount, at) =
            (f64::from(rng.u32(..1000)) / 8.0, if age > 0 { format!("AT {}", now - age) } else { String::new() });
        let all = views.get_mut("all").unwrap();
        match rng.u8(..40) {
            kind @ ..30 => {
                let (verb, amount) =
                    [("SET", amount), ("INCR", -amount), ("INCR", amount)][usize::from(kind / 4).min(2)];
                let (old, scale) = all.get(&member).copied().filter(|_| verb == "INCR").unwrap_or_default();
                let value = (old + faded(amount, age)).max(0.0);
                all.insert(member.clone(), (value, scale.max(value).max(old)));
                match rng.u8(..3) {
                    0 => drop(client.ok(format!("RANK.M{verb} b 1 {member} {amount} {at}"))),
                    1 => drop(client.ok(format!("RANK.FEED b 1 {} {verb} {member} {amount} {at}", 3 + 2 * age.min(1)))),
                    _ => {
                        let reply = client.ok(format!("RANK.{verb} b {member} {amount} {at}"));
                        assert_near(&reply["score"], all[&member], &format!("SEED={seed}"));
                    }
                }
            }
            30 => assert_eq!(client.ok(format!("RANK.REM b {member}")), usize::from(all.remove(&member).is_some())),
            31..35 => {
                let step = rng.i64(60_000..MONTH_MS);
                all.values_mut().for_each(|value| *value = (faded(value.0, step), faded(value.1, step)));
                now += step;
                set_clock(now);
            }
            35 | 36 => {
                let (name, source) = (format!("s{}", rng.u8(..3)), rng.choice(views.keys()).unwrap().clone());
                client.ok(format!("RANK.SNAPSHOT b {name} VIEW {source} REPLACE"));
                views.insert(name, views[&source].clone());
            }
            37 => {
                let reload = rng.choice(["DEBUG RELOAD", "DEBUG LOADAOF"]).unwrap();
                rng.bool().then(|| start_rewrite(&mut client));
                finish_rewrite(&mut client);
                let replies = client.ok_all(["DEBUG DIGEST", reload, "DEBUG DIGEST"]);
                assert_eq!(replies[0], replies[2], "SEED={seed}");
            }
            _ => audit(&mut client, &views, is_ascending, seed),
        }
    }
    assert_eq!((compare_digests(&primary, &replica), check_counters([&primary, &replica])), (Ok(()), Ok(())));
    audit(&mut replica.client(), &views, is_ascending, seed);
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
