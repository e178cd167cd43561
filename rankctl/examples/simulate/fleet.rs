//! Couriers ranked by a formula, beside a canary with other weights. Their phones send some events twice, or late.

use super::{DAY, Scene, create, luck, popular, send};
use anyhow::Result;
use fastrand::Rng;
use rankctl::{Board, Client, Shards, Write};
use std::time::SystemTime;

const COURIERS: usize = 600;
const DEPOTS: [&str; 5] = ["Airport", "Docks", "North", "Old Town", "Riverside"];

pub struct Fleet {
    boards: [Board; 2],
    /// Each courier's chance of being on time.
    punctuality: Vec<f64>,
}

impl Fleet {
    pub fn new(client: &Client, rng: &mut Rng) -> Result<Self> {
        let board = |name, rate: u32| {
            let words = format!(
                "FIELD trips WEIGHT 1 CAP 12 PER HOUR FIELD punctual WEIGHT 0 CAP 12 PER HOUR \
                FIELD rate RATIO punctual trips 2 ATLEAST 5 WEIGHT {rate} \
                GROUP depot TOTALS PERIOD DAY KEEP 14 AUTOSNAP DAY KEEP 14"
            );
            create(client, name, Shards::None, &words)
        };
        let punctuality = (0..COURIERS).map(|_| 1.0 - (0.16 * luck(rng, 0.6)).min(0.8)).collect();
        Ok(Self { boards: [board("fleet:couriers", 50)?, board("fleet:couriers-canary", 150)?], punctuality })
    }

    fn trips(&self, rng: &mut Rng, courier: usize, trips: usize) -> Write {
        let punctual = (0..trips).filter(|_| rng.f64() < self.punctuality[courier]).count();
        Write::incr(format!("courier-{}", 1_000 + courier * 7 % COURIERS), [trips, punctual])
            .group("depot", DEPOTS[courier % DEPOTS.len()])
    }
}

impl Scene for Fleet {
    fn day(&mut self, rng: &mut Rng, _: u32) -> Result<()> {
        let shift = |courier: usize| {
            let trips = rng.usize(1..=11 - courier * 7 / COURIERS);
            self.trips(rng, courier, trips)
        };
        let writes: Vec<_> = (0..COURIERS).map(shift).collect();
        self.boards.iter().try_for_each(|board| send(board, &writes))
    }

    fn beat(&mut self, rng: &mut Rng, _: f64) -> Result<()> {
        let courier = popular(rng, COURIERS);
        let mut write = self.trips(rng, courier, 1);
        if rng.f64() < 0.04 {
            write = write.at((SystemTime::now() - 2 * DAY).duration_since(SystemTime::UNIX_EPOCH)?.as_millis());
        }
        let writes = vec![write; if rng.f64() < 0.15 { 2 } else { 1 }];
        self.boards.iter().try_for_each(|board| send(board, &writes))
    }
}
