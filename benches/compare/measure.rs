//! The method: both sides in turn, run after run, on the same operations. Where a row is measured at two
//! sizes, those take turns as well.

use std::ops::{Index, IndexMut};

use crate::figure::{Figure, Row, Unit};
use crate::job::Job;
use crate::options::Options;
use crate::pair::Pair;
use crate::players::Players;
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
fn turns(options: &Options, run: usize) -> Vec<Side> {
    let mut sides = options.sides.clone();
    if run % 2 == 1 {
        sides.reverse();
    }
    sides
}

/// Adds a row of what `one` measures on a side of a pair, if it is wanted.
pub fn interleave(
    job: &mut Job,
    pairs: &mut [Pair],
    row: Row,
    unit: Unit,
    mut one: impl FnMut(&mut Pair, Side) -> f64,
) {
    if !job.wants(&row.name) {
        return;
    }
    let mut samples = vec![Samples::default(); pairs.len()];
    let _measuring = pairs[pairs.len() - 1].rig.begin(job.options, &row.name);
    for run in 0..job.options.runs {
        for (pair, samples) in pairs.iter_mut().zip(&mut samples) {
            for side in turns(job.options, run) {
                samples[side].push(one(pair, side));
                // The next may be on another server, which would not wait for this one.
                pair.rig.settle();
            }
        }
    }
    for (pair, samples) in pairs.iter().zip(samples) {
        job.add(pair.scale, Figure::new(row.clone(), unit, samples));
    }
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
    pub const BATCHED: Pace = Pace { slowness: 1, depth: crate::feed::BATCH };
    /// A thousand rows for each operation: more in flight would measure output buffers.
    pub const BULKY: Pace = Pace { slowness: 10, depth: 10 };
}

/// The sides change over so many times within a run. A shared machine's speed changes from one second
/// to the next, and whole runs in turn would give each side a different machine.
const STRETCHES: usize = 10;

/// Adds a row of server CPU per operation, if it is wanted. `operation` appends the same one to both sides;
/// a side that it gives nothing has no figure.
pub fn pipelined(
    job: &mut Job,
    pairs: &mut [Pair],
    row: Row,
    pace: Pace,
    mut operation: impl FnMut(&mut Players, &mut Both<Requests>),
) {
    if !job.wants(&row.name) {
        return;
    }
    let options = job.options;
    let rounds = options.ops / pace.slowness / pace.depth;
    let stretches = STRETCHES.min(rounds);
    let mut wires: Vec<_> = pairs.iter().map(|pair| pair.rig.wire()).collect();
    let mut samples = vec![Samples::default(); pairs.len()];
    let mut replicated = vec![Both::<Option<f64>>::default(); pairs.len()];
    let ops = (rounds * pace.depth) as f64;
    let _measuring = pairs[pairs.len() - 1].rig.begin(options, &row.name);
    // Run 0 warms up, and is not counted.
    for run in 0..=options.runs {
        let mut micros = vec![Both::<Option<f64>>::default(); pairs.len()];
        for stretch in 0..stretches {
            for (n, (pair, wire)) in pairs.iter_mut().zip(&mut wires).enumerate() {
                let mut requests = Both::<Requests>::default();
                for _ in rounds * stretch / stretches..rounds * (stretch + 1) / stretches {
                    (0..pace.depth).for_each(|_| operation(&mut pair.players, &mut requests));
                    requests.board.end_round();
                    requests.zset.end_round();
                }
                for side in turns(options, run + stretch).into_iter().filter(|&side| !requests[side].is_empty()) {
                    let before = pair.rig.replicated_bytes();
                    *micros[n][side].get_or_insert_default() += pair.rig.cpu_during(|| {
                        let nils = wire.run(&requests[side]);
                        assert_eq!(nils, 0, "{}: members were missing", row.name);
                    });
                    if let Some((before, after)) = before.zip(pair.rig.replicated_bytes()).filter(|_| run > 0) {
                        *replicated[n][side].get_or_insert_default() +=
                            (after - before) as f64 / ops / options.runs as f64;
                    }
                }
            }
        }
        for (samples, micros) in samples.iter_mut().zip(micros).filter(|_| run > 0) {
            options.sides.iter().for_each(|&side| samples[side].extend(micros[side].map(|sum| sum / ops)));
        }
    }
    for ((pair, samples), replicated) in pairs.iter().zip(samples).zip(replicated) {
        let mut figure = Figure::new(row.clone(), Unit::Micros, samples);
        figure.replicated = replicated;
        job.add(pair.scale, figure);
    }
}
