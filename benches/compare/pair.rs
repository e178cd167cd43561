//! Filling boards and sorted sets with the same members, and checking that they still agree.

use std::fmt::Write;
use std::iter;

use testkit::Client;

use crate::job::{Job, Scale};
use crate::measure::{Both, Samples, Side};
use crate::options::Options;
use crate::players::{Players, Scores, Shape};
use crate::rig::Rig;

const BATCH: usize = 1000;

/// The keys `board` and `zset` in one server.
pub struct Pair {
    pub scale: Scale,
    pub rig: Rig,
    pub players: Players,
    /// What each took when it was built, per member.
    pub bytes: Samples,
}

impl Pair {
    /// One for each of the job's scales, filled by `fill`.
    pub fn each(job: &Job, shape: Shape, fill: impl Fn(&mut Pair, &Options)) -> Vec<Pair> {
        let build = |&scale: &Scale| {
            let (rig, players) = (Rig::start(job.options), Players::new(shape, scale.members));
            let mut pair = Pair { scale, rig, players, bytes: Samples::default() };
            fill(&mut pair, job.options);
            pair
        };
        job.scales.iter().map(build).collect()
    }

    /// An empty one, on a server with an AOF and a replica.
    pub fn durable(job: &Job, shape: Shape) -> Pair {
        let (scale, rig) = (job.scale(), Rig::durable(job.options));
        Pair { scale, rig, players: Players::new(shape, scale.members), bytes: Samples::default() }
    }

    /// The board gets as many random writes as it has members. The sorted set's size does not
    /// depend on its past, so it gets the resulting scores directly, which saves minutes.
    pub fn fill(&mut self, options: &Options) {
        let Pair { rig, players, bytes, .. } = self;
        let (shape, members) = (players.shape, players.len());
        let mut marks = vec![rig.used_memory()];
        if options.has(Side::Board) {
            if shape.fields == 3 {
                let fields = "FIELD points FIELD wins FIELD seconds ASC";
                rig.control.ok(format!("RANK.CREATE board {fields}"));
            }
            fill_board(rig, players, "board", 0..members);
            if shape.scores != Scores::Equal {
                churn(rig, players, "board", members);
            }
        }
        marks.push(rig.used_memory());
        if options.has(Side::Zset) {
            fill_zset(rig, players, "zset", 0..members);
        }
        marks.push(rig.used_memory());
        let taken = Both { board: marks[1] - marks[0], zset: marks[2] - marks[1] };
        for &side in &options.sides {
            bytes[side].push(taken[side] / members as f64);
        }
    }

    pub fn verify(&mut self, options: &Options) {
        verify(&options.sides, &mut self.rig, &self.players, "", "zset", 1);
    }
}

/// Commands that each take up to a thousand `items`: `head` of their number, then the items.
pub fn batches<T>(
    items: impl IntoIterator<Item = T>,
    head: impl Fn(usize) -> String,
    mut item: impl FnMut(&mut String, T) -> std::fmt::Result,
) -> impl Iterator<Item = String> {
    let mut items = items.into_iter();
    iter::from_fn(move || {
        let (mut tail, mut count) = (String::new(), 0);
        for next in items.by_ref().take(BATCH) {
            tail.push(' ');
            item(&mut tail, next).expect("writing to memory");
            count += 1;
        }
        (count > 0).then(|| head(count) + &tail)
    })
}

/// Commands that add members to every open view of a board.
pub fn additions(players: &Players, key: &str, ids: impl IntoIterator<Item = usize>) -> impl Iterator<Item = String> {
    batches(
        ids,
        move |count| format!("RANK.MINCR {key} {count}"),
        |line, id| {
            let values = players.values(players.scores[id]);
            write!(line, "{} {values}", players.name(id))
        },
    )
}

pub fn fill_board(rig: &Rig, players: &Players, key: &str, ids: impl IntoIterator<Item = usize>) {
    rig.wire().stream(additions(players, key, ids));
}

pub fn fill_zset(rig: &Rig, players: &Players, key: &str, ids: impl IntoIterator<Item = usize>) {
    fill_scored(rig, players, key, ids, |id| players.scores[id]);
}

/// The same, with other scores than the players' own.
pub fn fill_scored(
    rig: &Rig,
    players: &Players,
    key: &str,
    ids: impl IntoIterator<Item = usize>,
    score: impl Fn(usize) -> u64,
) {
    let mut wire = rig.wire();
    let mut count = 0;
    wire.stream(batches(
        ids.into_iter().inspect(|_| count += 1),
        |_| format!("ZADD {key}"),
        |line, id| write!(line, "{} {}", score(id), players.name(id)),
    ));
    finish_rehash(rig, &format!("ZMSCORE {key}"), count);
}

/// A key in mid-rehash would look larger and slower than it is. Each name given to `lookup` takes a step.
pub fn finish_rehash(rig: &Rig, lookup: &str, steps: usize) {
    let head = |_| lookup.to_owned();
    rig.wire().stream(batches(0..steps, head, |line, _| line.write_char('-')));
}

/// Writes to random members of a board.
pub fn churn(rig: &Rig, players: &mut Players, key: &str, writes: usize) {
    let command = match players.shape.scores {
        Scores::Rising => "RANK.MSET",
        _ => "RANK.MINCR",
    };
    let head = |count| format!("{command} {key} {count}");
    rig.wire().stream(batches(0..writes, head, |line, _| {
        let id = players.anyone();
        let amount = players.write(id);
        write!(line, "{} {}", players.name(id), players.values(amount))
    }));
}

/// Checks that both sides did the work: `board`, read with the options `within`, and `zset` hold
/// every `stride`th member, and a sample of them has the right scores.
pub fn verify(sides: &[Side], rig: &mut Rig, players: &Players, within: &str, zset: &str, stride: usize) {
    verify_scores(sides, &mut rig.control, players, within, zset, stride, |_, id| vec![players.scores[id]]);
}

/// The same, where a member's score on a side must begin with the `expected` values.
pub fn verify_scores(
    sides: &[Side],
    client: &mut Client,
    players: &Players,
    within: &str,
    zset: &str,
    stride: usize,
    expected: impl Fn(Side, usize) -> Vec<u64>,
) {
    let count = Both { board: format!("RANK.COUNT board {within}"), zset: format!("ZCARD {zset}") };
    for &side in sides {
        assert_eq!(client.ok(&count[side]), players.len().div_ceil(stride), "{}", count[side]);
        for id in sample(players, stride) {
            let name = players.name(id);
            let score = match side {
                Side::Zset => client.ok(format!("ZSCORE {zset} {name}")),
                Side::Board => client.ok(format!("RANK.GET board {name} {within}"))[2].take(),
            };
            for (n, expected) in expected(side, id).into_iter().enumerate() {
                let value = if n == 0 && !score.is_array() { &score } else { &score[n] };
                let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
                assert_eq!(number, Some(expected as f64), "score of {name}: {score}");
            }
        }
    }
}

/// Up to 200 members, spread over every `stride`th.
pub fn sample(players: &Players, stride: usize) -> impl Iterator<Item = usize> + use<> {
    let ids = (0..players.len()).step_by(stride);
    let step = ids.len().div_ceil(200);
    ids.step_by(step)
}
