//! The method: both sides in turn, run after run, on the same operations.

use std::ops::{Index, IndexMut};

use crate::Job;
use crate::figure::{Figure, Row, Unit};
use crate::options::Options;
use crate::rig::Rig;
use crate::wire::Requests;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Board,
    Zset,
}

#[derive(Clone, Default)]
pub struct Both<T> {
    pub board: T,
    pub zset: T,
}

impl<T> Index<Side> for Both<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        match side {
            Side::Board => &self.board,
            Side::Zset => &self.zset,
        }
    }
}

impl<T> IndexMut<Side> for Both<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        match side {
            Side::Board => &mut self.board,
            Side::Zset => &mut self.zset,
        }
    }
}

/// One value per run. A side that is left out has none.
pub type Samples = Both<Vec<f64>>;

/// The sides take turns at going first.
pub fn turns(options: &Options, run: usize) -> Vec<Side> {
    let mut sides = options.sides.clone();
    if run % 2 == 1 {
        sides.reverse();
    }
    sides
}

pub fn interleave(options: &Options, runs: usize, mut one: impl FnMut(Side) -> f64) -> Samples {
    let mut samples = Samples::default();
    for run in 0..runs {
        for side in turns(options, run) {
            samples[side].push(one(side));
        }
    }
    samples
}

/// How a workload is sent. An operation is one command, or the several that it replaces.
#[derive(Clone, Copy)]
pub struct Pace {
    /// A run has `--ops` divided by this many operations.
    slowness: usize,
    /// Operations in flight.
    depth: usize,
}

impl Pace {
    pub const QUICK: Pace = Pace { slowness: 1, depth: 100 };
    pub const SLOW: Pace = Pace { slowness: 2, depth: 100 };
    /// A thousand rows for each operation: more in flight would measure output buffers.
    pub const BULKY: Pace = Pace { slowness: 10, depth: 10 };
}

/// The sides change over so many times within a run. A shared machine's speed changes from one second
/// to the next, and whole runs in turn would give each side a different machine.
const STRETCHES: usize = 10;

/// Adds a row of server CPU per operation. `operation` appends the same one to both sides.
pub fn pipelined(job: &mut Job, rig: &mut Rig, row: Row, pace: Pace, mut operation: impl FnMut(&mut Both<Requests>)) {
    let options = job.options;
    let rounds = options.ops / pace.slowness / pace.depth;
    let stretch_count = STRETCHES.min(rounds);
    let mut wire = rig.wire();
    let mut samples = Samples::default();
    let _profiler = rig.announce(options, &row.name);
    // Run 0 warms up, and is not counted.
    for run in 0..=options.runs {
        let mut stretches: Vec<_> = (0..stretch_count).map(|_| Both::<Requests>::default()).collect();
        for round in 0..rounds {
            let requests = &mut stretches[round * stretch_count / rounds];
            (0..pace.depth).for_each(|_| operation(requests));
            requests.board.end_round();
            requests.zset.end_round();
        }
        let mut micros = Both::<f64>::default();
        for (stretch, requests) in stretches.iter().enumerate() {
            for side in turns(options, run + stretch) {
                micros[side] += rig.cpu_during(|| {
                    let nils = wire.run(&requests[side]);
                    assert_eq!(nils, 0, "{}: members were missing", row.name);
                });
            }
        }
        for &side in options.sides.iter().filter(|_| run > 0) {
            samples[side].push(micros[side] / (rounds * pace.depth) as f64);
        }
    }
    job.add(Figure::new(row, Unit::Micros, samples));
}
