//! A game, a shop and a fleet of couriers, for `make demo`.
//!
//! It fills an empty server with two weeks of history, prints `Ready`, and then plays on until it is stopped. To make
//! the history it turns the module's clock back, so the server needs `rank.debug-commands yes`.

mod fleet;
mod game;
mod shop;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rankctl::{Board, Call, Client, Definition, Shards, Write, redis};
use std::time::{Duration, Instant, SystemTime};

const DAYS: u32 = 14;
const DAY: Duration = Duration::from_secs(86_400);
const BEAT: Duration = Duration::from_millis(100);

trait Scene {
    /// A whole day's events, `days_ago`.
    fn day(&mut self, rng: &mut Rng, days_ago: u32) -> Result<()>;
    /// The events of one beat. `bustle` is about 1.
    fn beat(&mut self, rng: &mut Rng, bustle: f64) -> Result<()>;
}

fn main() -> Result<()> {
    let client = Client::connect(&std::env::args().nth(1).context("usage: simulate URL")?)?;
    let keys = client.call(Call::new("", &redis::cmd("DBSIZE")))?;
    ensure!(keys == redis::Value::Int(0), "the server must be empty, because this moves the clock of every board");
    let travel = |days_ago: u32| {
        let time = (SystemTime::now() - DAY * days_ago).duration_since(SystemTime::UNIX_EPOCH)?;
        anyhow::Ok(client.call(Call::new("", redis::cmd("RANK.DEBUG").arg("CLOCK").arg(time.as_millis() as u64)))?)
    };
    let rng = &mut Rng::with_seed(7);
    travel(DAYS)?;
    let mut scenes: [Box<dyn Scene>; 3] = [
        Box::new(game::Game::new(&client, rng)?),
        Box::new(shop::Shop::new(&client, rng)?),
        Box::new(fleet::Fleet::new(&client, rng)?),
    ];
    for days_ago in (0..=DAYS).rev() {
        travel(days_ago)?;
        scenes.iter_mut().try_for_each(|scene| scene.day(rng, days_ago))?;
    }
    println!("Ready");
    let started = Instant::now();
    loop {
        let time = started.elapsed().as_secs_f64();
        let bustle = 1.0 + 0.4 * (time / 11.0).sin() + 0.2 * (time / 3.0).sin();
        scenes.iter_mut().try_for_each(|scene| scene.beat(rng, bustle))?;
        std::thread::sleep(BEAT);
    }
}

fn create(client: &Client, name: &str, shards: Shards, words: &str) -> Result<Board> {
    Ok(client.create(name, shards, &Definition::new().words(words.split_whitespace()))?)
}

fn send(board: &Board, writes: &[Write]) -> Result<()> {
    Ok(board.feed(writes).into_iter().try_for_each(|fed| fed.map(drop))?)
}

/// Mostly near 1, and now and then far above.
fn luck(rng: &mut Rng, spread: f64) -> f64 {
    (((0..12).map(|_| rng.f64()).sum::<f64>() - 6.0) * spread).exp()
}

/// One of `count`, and the first ones more often.
fn popular(rng: &mut Rng, count: usize) -> usize {
    (rng.f64().powi(2) * count as f64) as usize
}

/// `count` different names, each made of a word from both lists and, once those run out, a number.
fn names(rng: &mut Rng, first: &str, second: &str, count: usize) -> Vec<String> {
    let pairs: Vec<_> = first.split(' ').flat_map(|a| second.split(' ').map(move |b| format!("{a}-{b}"))).collect();
    let name = |index: usize| match (&pairs[index % pairs.len()], index / pairs.len()) {
        (pair, 0) => pair.clone(),
        (pair, round) => format!("{pair}-{}", round + 1),
    };
    let mut names: Vec<_> = (0..count).map(name).collect();
    rng.shuffle(&mut names);
    names
}
