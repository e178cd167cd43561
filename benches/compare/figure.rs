//! A measured row, and how it stands against its target.

use crate::measure::{Both, Samples, Side};

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Micros,
    Bytes,
    PerSecond,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Unit::Micros if value >= 1e6 => format!("{} s", rounded(value / 1e6)),
            Unit::Micros if value >= 1e3 => format!("{} ms", rounded(value / 1e3)),
            Unit::Micros => format!("{} µs", rounded(value)),
            Unit::Bytes => format!("{} B", rounded(value)),
            Unit::PerSecond => format!("{}/s", grouped(value)),
        }
    }
}

/// What must be reached, and then what is aimed at.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// Times the sorted set's speed.
    Faster(f64, f64),
    /// A fraction of the sorted set's size.
    Share(f64, f64),
    /// Times the cost of a board without some option, which takes the sorted set's place.
    Overhead(f64, f64),
    AtMost(f64, Option<f64>),
    AtLeast(f64),
}

#[derive(Clone)]
pub struct Row {
    pub name: String,
    pub work: String,
    pub beside: &'static str,
    pub target: Target,
}

impl Row {
    pub fn new(name: &str, work: &str, beside: &'static str) -> Row {
        Row { name: name.to_owned(), work: work.to_owned(), beside, target: Target::None }
    }

    pub fn target(self, target: Target) -> Row {
        Row { target, ..self }
    }
}

/// Two servers with the same work differ by about this share.
const NOISE: f64 = 0.05;

/// How a row stands against the same one of the main table.
#[derive(Clone, Copy)]
pub struct Growth {
    /// Above 1 where it is better.
    pub share: f64,
    /// Whether a fall is small, and not there in every run. The sizes take turns, so their runs compare.
    pub is_noise: bool,
}

#[derive(Clone)]
pub struct Figure {
    pub row: Row,
    pub unit: Unit,
    samples: Samples,
    /// Bytes of replication stream for each operation, where there is a replica.
    pub replicated: Both<Option<f64>>,
    pub growth: Option<Growth>,
}

impl Figure {
    pub fn new(row: Row, unit: Unit, samples: Samples) -> Figure {
        Figure { row, unit, samples, replicated: Both::default(), growth: None }
    }

    pub fn median(&self, side: Side) -> Option<f64> {
        median(&self.samples[side])
    }

    pub fn shown(&self, side: Side) -> String {
        self.median(side).map_or_else(String::new, |value| self.unit.show(value))
    }

    pub fn runs(&self) -> usize {
        self.samples.board.len().max(self.samples.zset.len())
    }

    fn gain(&self, board: f64, zset: f64) -> f64 {
        match self.unit {
            Unit::PerSecond => board / zset,
            Unit::Micros | Unit::Bytes => zset / board,
        }
    }

    /// Above 1 where the board wins.
    pub fn advantage(&self) -> Option<f64> {
        Some(self.gain(self.median(Side::Board)?, self.median(Side::Zset)?))
    }

    pub fn ratio(&self) -> String {
        match self.advantage() {
            None => String::new(),
            Some(gain) if self.unit == Unit::Bytes => format!("{} the size", times(1.0 / gain)),
            Some(gain) if matches!(self.row.target, Target::Overhead(..)) => format!("{} the cost", times(1.0 / gain)),
            Some(gain) => times(gain),
        }
    }

    /// The advantage within each run.
    fn gains(&self) -> impl Iterator<Item = f64> {
        self.samples.board.iter().zip(&self.samples.zset).map(|(&board, &zset)| self.gain(board, zset))
    }

    /// The least and the greatest of those: a measure of the noise.
    pub fn spread(&self) -> Option<(f64, f64)> {
        let is_cost = matches!(self.row.target, Target::Overhead(..));
        let ratios = || self.gains().map(|gain| if is_cost { gain.recip() } else { gain });
        ratios().reduce(f64::min).zip(ratios().reduce(f64::max)).filter(|_| self.runs() > 1)
    }

    /// Ratios may not fall as the board grows, and its own bytes may not rise.
    pub fn compare_with(&mut self, smaller: &Figure) {
        let is_size = self.unit == Unit::Bytes;
        let merit = |it: &Figure| if is_size { it.median(Side::Board).map(f64::recip) } else { it.advantage() };
        let is_always_worse = is_size || self.gains().zip(smaller.gains()).all(|(now, was)| now < was);
        let growth = |share| Growth { share, is_noise: share > 1.0 - NOISE && !is_always_worse };
        self.growth = merit(self).zip(merit(smaller)).map(|(now, was)| growth(now / was));
    }

    pub fn goal(&self) -> String {
        let show = |value| self.unit.show(value);
        match self.row.target {
            Target::None => String::new(),
            Target::Faster(must, aim) => format!("{must}× (aim {aim}×)"),
            Target::Share(must, aim) | Target::Overhead(must, aim) => format!("≤ {must}× (aim {aim}×)"),
            Target::AtMost(must, Some(aim)) => format!("≤ {} (aim {})", show(must), show(aim)),
            Target::AtMost(must, None) => format!("≤ {}", show(must)),
            Target::AtLeast(must) => format!("≥ {}", show(must)),
        }
    }

    /// Whether the target and the aim are met, if there is a target and enough to judge it by.
    fn met(&self) -> Option<(bool, bool)> {
        let board = self.median(Side::Board)?;
        match self.row.target {
            Target::None => None,
            Target::Faster(must, aim) => self.advantage().map(|gain| (gain >= must, gain >= aim)),
            Target::Share(must, aim) | Target::Overhead(must, aim) => {
                let share = self.advantage()?.recip();
                Some((share <= must, share <= aim))
            }
            Target::AtMost(must, aim) => Some((board <= must, aim.is_some_and(|aim| board <= aim))),
            Target::AtLeast(must) => Some((board >= must, false)),
        }
    }

    pub fn verdict(&self) -> String {
        let target = self.met().map(|met| match met {
            (false, _) => "**missed**",
            (true, false) => "met",
            (true, true) => "aim met",
        });
        let winner = match self.advantage() {
            _ if matches!(self.row.target, Target::Overhead(..)) => None,
            Some(gain) if gain < 1.0 => Some("**sorted set wins**"),
            Some(_) if target.is_none() => Some("board wins"),
            _ => None,
        };
        let words: Vec<_> = target.into_iter().chain(winner).collect();
        words.join(", ")
    }

    pub fn summary(&self) -> String {
        let (board, zset) = (self.shown(Side::Board), self.shown(Side::Zset));
        let (name, ratio) = (&self.row.name, self.ratio());
        format!("{name}: board {board}, zset {zset}  {ratio}")
    }
}

fn times(ratio: f64) -> String {
    format!("{}×", rounded(ratio))
}

/// Two decimals below 10, one below 100, and none above.
pub fn rounded(value: f64) -> String {
    match value {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => grouped(value),
    }
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let upper = sorted.get(sorted.len() / 2)?;
    Some((sorted[(sorted.len() - 1) / 2] + upper) / 2.0)
}

/// A whole number with thousands separators.
pub fn grouped(value: f64) -> String {
    let mut text = format!("{value:.0}");
    for at in (1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(at, ',');
    }
    text
}
