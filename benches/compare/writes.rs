//! Writes as applications send them, to a server with an AOF and a replica.

use std::fmt::{self, Display, Write};

use testkit::{Client, wait_until};

use crate::fanout::{REGIONS, regions_of};
use crate::feed::Feeder;
use crate::figure::{Row, Target};
use crate::job::Job;
use crate::measure::{Both, Pace, Side, pipelined};
use crate::pair::{Pair, batches, churn, fill_scored, finish_rehash, sample, verify_scores};
use crate::players::{Players, Shape};
use crate::rig::{HOUR_MS, Rig, coming_midnight_ms};
use crate::wire::Requests;

/// What a write involves, on the board and in the commands that it replaces.
#[derive(Clone, Copy)]
struct Workload {
    /// The options of `RANK.CREATE`.
    schema: &'static str,
    score: Score,
    has_id: bool,
    has_groups: bool,
    /// A cap and a deadline.
    has_limits: bool,
    /// Whether the board gets its events in batches.
    is_fed: bool,
}

/// How the board's fields become the sorted set's one number.
#[derive(Clone, Copy, PartialEq)]
enum Score {
    Single,
    Packed,
    /// By the weights in the schema of [`RIDER`].
    Weighted,
}

impl Score {
    fn combine(self, [first, second]: [u64; 2]) -> u64 {
        match self {
            Score::Single => first,
            Score::Packed => first * 1000 + second,
            Score::Weighted => first * 10 + second * 3,
        }
    }

    fn on_board(self, fields: [u64; 2]) -> Vec<u64> {
        match self {
            Score::Single => vec![fields[0]],
            Score::Packed => fields.to_vec(),
            Score::Weighted => vec![self.combine(fields), fields[0], fields[1]],
        }
    }
}

const PLAIN: Workload =
    Workload { schema: "", score: Score::Single, has_id: false, has_groups: false, has_limits: false, is_fed: false };

const RIDER: Workload = Workload {
    schema: "FIELD trips WEIGHT 10 FIELD stars WEIGHT 3 GROUP city GROUP district",
    score: Score::Weighted,
    has_groups: true,
    ..PLAIN
};

pub fn floor(job: &mut Job) {
    let mut pair = Pair::durable(job, Shape::USUAL);
    let row = Row::new("floor", "The floor for any replicated command", "`HINCRBY` on one hot key");
    let mut sent = 0;
    pipelined(job, std::slice::from_mut(&mut pair), row, Pace::QUICK, |_, to| {
        to.zset.push("HINCRBY hot count 1");
        sent += 1;
    });
    for mut client in pair.rig.primary_and_replica() {
        assert_eq!(client.ok("HGET hot count"), sent.to_string());
    }
}

pub fn plain(job: &mut Job) {
    PLAIN.measure(job, Row::new("plain", "One field", "`ZINCRBY`").target(Target::Faster(2.3, 3.0)));
}

pub fn with_id(job: &mut Job) {
    let row = Row::new("id", "One field, with an `ID`", "`SET NX EX`, `ZINCRBY`");
    Workload { has_id: true, ..PLAIN }.measure(job, row.target(Target::Faster(2.4, 3.5)));
}

pub fn shared(job: &mut Job) {
    let schema = "FIELD points FIELD wins TIES SHARED";
    let row = Row::new("shared", "Two fields, `TIES SHARED`", "`ZINCRBY` of a packed score");
    Workload { schema, score: Score::Packed, ..PLAIN }.measure(job, row.target(Target::Faster(2.0, 2.8)));
}

pub fn shop(job: &mut Job) {
    let schema = "FIELD points CAP 1000000000000 PER DAY FIELD orders MEMBERTTL 86400";
    let row = Row::new("shop", "Shop: two fields, `CAP`, `MEMBERTTL`", "`HINCRBY`, `ZINCRBY`, `ZADD`");
    let workload = Workload { schema, score: Score::Packed, has_limits: true, ..PLAIN };
    workload.measure(job, row.target(Target::Faster(3.0, 4.5)));
}

pub fn rider(job: &mut Job) {
    let row = Row::new("rider", "Rider: two weighted fields, two groups, `ID`", "`SET NX EX`, three `ZINCRBY`s");
    Workload { has_id: true, ..RIDER }.measure(job, row.target(Target::Faster(3.3, 5.0)));
}

pub fn fed_plain(job: &mut Job) {
    let row = Row::new("feed-plain", "`RANK.FEED`: one field", "`ZINCRBY`");
    Workload { is_fed: true, ..PLAIN }.measure(job, row.target(Target::Faster(4.0, 6.0)));
}

pub fn fed_rider(job: &mut Job) {
    let row = Row::new("feed-rider", "`RANK.FEED`: the rider, without an `ID`", "three `ZINCRBY`s");
    Workload { is_fed: true, ..RIDER }.measure(job, row.target(Target::Faster(5.0, 8.0)));
}

impl Workload {
    fn measure(self, job: &mut Job, row: Row) {
        let fields = if self.score == Score::Single { 1 } else { 2 };
        let mut pair = Pair::durable(job, Shape { fields, ..Shape::USUAL });
        let Pair { rig, players, .. } = &mut pair;
        if job.options.has(Side::Board) {
            self.fill_board(rig, players);
        }
        if job.options.has(Side::Zset) {
            self.fill_peer(rig, players);
        }
        // Filling was the first event of each member.
        let (mut event, mut latest) = (players.len(), 0);
        let (pace, mut feeder) =
            if self.is_fed { (Pace::BATCHED, Some(Feeder::default())) } else { (Pace::QUICK, None) };
        pipelined(job, std::slice::from_mut(&mut pair), row, pace, |players, to| {
            (event, latest) = (event + 1, players.pick());
            self.send(players, latest, event, feeder.as_mut(), to);
        });
        for mut client in pair.rig.primary_and_replica() {
            self.verify(&job.options.sides, &mut client, &pair.players, latest, event);
        }
        if self.has_id && job.options.has(Side::Board) {
            let retry = self.board_write(&pair.players, latest, 1, Some(event)).to_string();
            assert_eq!(pair.rig.control.ok(retry)["status"], "duplicate");
        }
    }

    /// The sorted sets that each member is in: their prefix, and how many have it.
    fn regions(self) -> &'static [(&'static str, usize)] {
        if self.has_groups { &REGIONS } else { &[("zset", 1)] }
    }

    fn board_write(self, players: &Players, id: usize, amount: u64, event: Option<usize>) -> impl Display + use<> {
        let arguments = self.arguments(players, id, amount, event);
        fmt::from_fn(move |f| write!(f, "RANK.INCR board {arguments}"))
    }

    fn arguments(self, players: &Players, id: usize, amount: u64, event: Option<usize>) -> impl Display + use<> {
        let (name, values) = (players.name(id), players.values(amount));
        fmt::from_fn(move |f| {
            write!(f, "{name} {values}")?;
            if self.has_groups {
                write!(f, " {}", regions_of(id))?;
            }
            event.filter(|_| self.has_id).map_or(Ok(()), |event| write!(f, " ID {}", token(event)))
        })
    }

    fn send(
        self,
        players: &mut Players,
        id: usize,
        event: usize,
        feeder: Option<&mut Feeder>,
        to: &mut Both<Requests>,
    ) {
        let (name, amount) = (players.name(id), players.write(id));
        match feeder {
            Some(feeder) => feeder.push(self.arguments(players, id, amount, Some(event)), &mut to.board),
            None => to.board.push(self.board_write(players, id, amount, Some(event))),
        }
        if self.has_id {
            to.zset.push(claim(event));
        }
        if self.has_limits {
            to.zset.push(format_args!("HINCRBY spent {name} {amount}"));
        }
        let gain = self.score.combine([amount, Players::second_value(amount)]);
        for &region in self.regions() {
            to.zset.push(format_args!("ZINCRBY {} {gain} {name}", zset_of(region, id)));
        }
        if self.has_limits {
            to.zset.push(format_args!("ZADD deadlines {} {name}", deadline(event)));
        }
    }

    /// As in [`Pair::fill`], the board is churned, and its peer then gets the resulting scores.
    fn fill_board(self, rig: &mut Rig, players: &mut Players) {
        if self.has_limits {
            // Early in a day, so that the cap's unit does not turn while it is measured.
            rig.set_clock(coming_midnight_ms() + HOUR_MS);
        }
        rig.control.ok(format!("RANK.CREATE board {}", self.schema));
        let known = known_ids(players);
        let join = |id| self.board_write(players, id, players.scores[id], (id < known).then_some(id));
        rig.wire().stream((0..players.len()).map(join));
        churn(rig, players, "board", players.len());
    }

    fn fill_peer(self, rig: &mut Rig, players: &Players) {
        let members = players.len();
        if self.has_id {
            rig.wire().stream((0..known_ids(players)).map(claim));
        }
        for &region @ (_, parts) in self.regions() {
            for part in 0..parts {
                let (key, ids) = (zset_of(region, part).to_string(), (part..members).step_by(parts));
                fill_scored(rig, players, &key, ids, |id| self.score.combine(players.fields(id)));
            }
        }
        if self.has_limits {
            fill_scored(rig, players, "deadlines", 0..members, deadline);
            let spent = |line: &mut String, id| write!(line, "{} {}", players.name(id), players.scores[id]);
            rig.wire().stream(batches(0..members, |_| "HSET spent".to_owned(), spent));
            finish_rehash(rig, "HMGET spent", members);
        }
        wait_until("the keyspace's rehashing", || {
            !rig.control.ok("DEBUG HTSTATS 0").as_str().expect("statistics").contains("rehashing target")
        });
    }

    /// `event` was the last one, and went to the member `latest`.
    fn verify(self, sides: &[Side], client: &mut Client, players: &Players, latest: usize, event: usize) {
        let expected = |side, id| match side {
            Side::Board => self.score.on_board(players.fields(id)),
            Side::Zset => vec![self.score.combine(players.fields(id))],
        };
        for &region @ (group, parts) in self.regions() {
            let within = if parts == 1 { String::new() } else { format!("IN {group} 0") };
            verify_scores(sides, client, players, &within, &zset_of(region, 0).to_string(), parts, expected);
        }
        let name = players.name(latest);
        if self.has_limits && sides.contains(&Side::Board) {
            let row = client.ok(format!("RANK.GET board {name} WITHTTL"));
            assert!(row[3].as_u64().is_some_and(|left| left > 0), "no deadline in {row}");
        }
        if self.has_limits && sides.contains(&Side::Zset) {
            assert_eq!(client.ok_all(["HLEN spent", "ZCARD deadlines"]), [players.len(); 2]);
            assert_eq!(client.ok(format!("ZSCORE deadlines {name}")).as_f64(), Some(deadline(event) as f64));
            for id in sample(players, 1) {
                assert_eq!(client.ok(format!("HGET spent {}", players.name(id))), players.scores[id].to_string());
            }
        }
        if self.has_id && sides.contains(&Side::Zset) {
            assert_eq!(client.ok(format!("EXISTS {}", token(event))), 1, "the last ID");
        }
    }
}

fn zset_of((prefix, parts): (&str, usize), id: usize) -> impl Display {
    fmt::from_fn(move |f| if parts == 1 { f.write_str(prefix) } else { write!(f, "{prefix}:{}", id % parts) })
}

/// How many IDs both sides remember at the start. Just past a power of two, the keyspace's tables have
/// doubled, and the peer does not pay for their growth while it is measured.
fn known_ids(players: &Players) -> usize {
    (players.len().next_power_of_two() / 2 + 2).min(players.len())
}

/// 16 bytes, distinct for each event and in no order.
fn token(event: usize) -> impl Display {
    fmt::from_fn(move |f| write!(f, "{:016x}", (event as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)))
}

fn claim(event: usize) -> impl Display {
    fmt::from_fn(move |f| write!(f, "SET {} 1 NX EX 600", token(event)))
}

/// Unix milliseconds that rise with each event, which spares the sorted set from ordering ties by name.
fn deadline(event: usize) -> u64 {
    1_800_000_000_000 + event as u64
}
