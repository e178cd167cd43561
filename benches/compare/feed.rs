//! Events in batches, as the consumer of a log sends them.

use std::fmt::{Display, Write};
use std::time::Instant;

use crate::figure::{Row, Unit};
use crate::job::Job;
use crate::measure::{Both, Side, interleave};
use crate::pair::Pair;
use crate::players::Shape;
use crate::wire::Requests;

pub const BATCH: usize = 200;

/// Gathers events into `RANK.FEED` commands of one source.
#[derive(Default)]
pub struct Feeder {
    events: String,
    offset: usize,
}

impl Feeder {
    /// `arguments` are those of `RANK.INCR` after the key.
    pub fn push(&mut self, arguments: impl Display, to: &mut Requests) {
        let arguments = arguments.to_string();
        write!(self.events, " {} INCR {arguments}", 1 + arguments.split(' ').count()).expect("writing to memory");
        self.offset += 1;
        if self.offset.is_multiple_of(BATCH) {
            let (from, events) = (self.offset - BATCH, std::mem::take(&mut self.events));
            to.push(format_args!("RANK.FEED board SOURCE log {from} {} {BATCH}{events}", self.offset));
        }
    }
}

/// Events a second by the wall clock, from one connection.
pub fn throughput(job: &mut Job) {
    /// Batches in flight, as many as a consumer of several partitions would have.
    const DEPTH: usize = 4;
    let pairs = &mut Pair::each(job, Shape::USUAL, Pair::fill);
    let (events, mut feeder) = ((2 * job.options.ops).next_multiple_of(DEPTH * BATCH), Feeder::default());
    // The side that goes second in a run gets the same events.
    let (mut waiting, sides) = (Vec::new(), job.options.sides.len());
    let row = Row::new("feed", "`RANK.FEED`, events in batches of 200", "`ZINCRBY`");
    interleave(job, pairs, row, Unit::PerSecond, |pair, side: Side| {
        let (requests, turns) = waiting.pop().unwrap_or_else(|| {
            let mut to = Both::<Requests>::default();
            for event in 1..=events {
                let id = pair.players.pick();
                let (name, amount) = (pair.players.name(id), pair.players.write(id));
                feeder.push(format_args!("{name} {amount}"), &mut to.board);
                to.zset.push(format_args!("ZINCRBY zset {amount} {name}"));
                if event.is_multiple_of(DEPTH * BATCH) {
                    to.board.end_round();
                    to.zset.end_round();
                }
            }
            (to, sides)
        });
        let (mut wire, start) = (pair.rig.wire(), Instant::now());
        wire.run(&requests[side]);
        let rate = events as f64 / start.elapsed().as_secs_f64();
        waiting.extend((turns > 1).then_some((requests, turns - 1)));
        rate
    });
    pairs.iter_mut().for_each(|pair| pair.verify(job.options));
}
