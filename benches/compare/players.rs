//! The data: seeded names, scores and writes, and what every score should now be.

use std::fmt::{self, Display};

use fastrand::Rng;

#[derive(Clone, Copy)]
pub enum Names {
    /// 8 bytes, unrelated to the order of insertion.
    Short,
    /// 36 bytes.
    Uuid,
    /// 12 digits, as `redis-benchmark` makes them.
    Padded,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scores {
    /// Pareto from 1,000 up, by the 80/20 rule. A write adds 1 to 100.
    HeavyTailed,
    /// All the same. A write adds 1, and so moves from one huge tie to another.
    Equal,
    /// A write sets a score above all others, as a timestamp would.
    Rising,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub names: Names,
    pub scores: Scores,
    /// One to three.
    pub fields: usize,
    /// Only 1% of the members are measured.
    pub hot: bool,
}

impl Shape {
    pub const USUAL: Shape = Shape { names: Names::Short, scores: Scores::HeavyTailed, fields: 1, hot: false };
}

pub struct Players {
    pub shape: Shape,
    pub scores: Vec<u64>,
    /// The second field, kept only where there are just two.
    second: Vec<u64>,
    pub rng: Rng,
    highest: u64,
}

impl Players {
    pub fn new(shape: Shape, count: usize) -> Players {
        let mut rng = Rng::with_seed(1);
        let score = |id| match shape.scores {
            Scores::HeavyTailed => (1000.0 / (1.0 - rng.f64()).powf(1.0 / 1.16)) as u64,
            Scores::Equal => 1000,
            Scores::Rising => id as u64,
        };
        let scores: Vec<_> = (0..count).map(score).collect();
        let second = scores.iter().filter(|_| shape.fields == 2).map(|&first| Players::second_value(first)).collect();
        Players { shape, scores, second, rng, highest: count as u64 }
    }

    pub fn len(&self) -> usize {
        self.scores.len()
    }

    pub fn name(&self, id: usize) -> Name {
        Name(self.shape.names, id as u64)
    }

    pub fn anyone(&mut self) -> usize {
        self.rng.usize(..self.scores.len())
    }

    /// The member that the next measured operation is about.
    pub fn pick(&mut self) -> usize {
        let id = self.anyone();
        if self.shape.hot { id - id % 100 } else { id }
    }

    pub fn pick_name(&mut self) -> Name {
        let id = self.pick();
        self.name(id)
    }

    /// Records a write to a member, and gives the number to send.
    pub fn write(&mut self, id: usize) -> u64 {
        let amount = match self.shape.scores {
            Scores::HeavyTailed => self.rng.u64(1..=100),
            Scores::Equal => 1,
            Scores::Rising => {
                self.highest += 1;
                self.scores[id] = 0;
                self.highest
            }
        };
        self.scores[id] += amount;
        if let Some(second) = self.second.get_mut(id) {
            *second += Players::second_value(amount);
        }
        amount
    }

    /// What goes with `first` in a write of two fields. It is never 0, so that both change.
    pub fn second_value(first: u64) -> u64 {
        1 + first % 7
    }

    /// A member's values on a board of one or two fields.
    pub fn fields(&self, id: usize) -> [u64; 2] {
        [self.scores[id], self.second.get(id).copied().unwrap_or_default()]
    }

    /// A number, followed by values for the board's other fields if it has any.
    pub fn values(&self, first: u64) -> impl Display + use<> {
        let fields = self.shape.fields;
        fmt::from_fn(move |f| match fields {
            1 => write!(f, "{first}"),
            2 => write!(f, "{first} {}", Players::second_value(first)),
            _ => write!(f, "{first} {} {}", first % 7, first % 61),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Name(Names, u64);

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // An odd factor permutes the numbers below any power of two, so names stay distinct.
        let mixed = (self.1 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        match self.0 {
            Names::Short => write!(f, "u{:07x}", mixed & 0xfff_ffff),
            Names::Padded => write!(f, "{:012}", self.1),
            Names::Uuid => {
                let rest = Rng::with_seed(mixed).u64(..);
                let (a, b, c) = (mixed >> 32, (mixed >> 16) as u16, mixed as u16);
                let (d, e) = (rest as u16, rest >> 16);
                write!(f, "{a:08x}-{b:04x}-{c:04x}-{d:04x}-{e:012x}")
            }
        }
    }
}
