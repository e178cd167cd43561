//! Sellers, fed exactly once from a log of orders, and products whose popularity fades.

use super::{Scene, create, luck, names, popular, send};
use anyhow::{Result, ensure};
use fastrand::Rng;
use rankctl::{Board, Client, Feeder, Shards, Write};

const PLACES: &str = "alder birch canal cedar cliff copper corner elm fern garden harbour hill lantern maple market \
    meadow mill oak orchard river stone willow";
const TRADES: &str =
    "bakery books candles ceramics cycles florist goods knits pantry prints records roasters studio supply tea";
const LOOKS: &str = "bamboo canvas classic compact copper folding linen mini travel walnut wireless wool";
const THINGS: &str = "backpack blanket bottle desk headphones kettle lamp mug notebook speaker stool umbrella";
const CITIES: [&str; 7] = ["Lisbon", "Oslo", "Kraków", "Lyon", "Turin", "Ghent", "Málaga"];

pub struct Shop {
    /// One for each partition of the log.
    feeders: Vec<Feeder<u64>>,
    trending: Board,
    sellers: Vec<String>,
    products: Vec<String>,
}

impl Shop {
    pub fn new(client: &Client, rng: &mut Rng) -> Result<Self> {
        let sellers = "FIELD revenue DECIMAL 2 FIELD orders GROUP city TOTALS PERIOD DAY KEEP 14 \
            PERIOD MONTH KEEP 12 ROLLING 7 DAY";
        let sellers = create(client, "shop:sellers", Shards::None, sellers)?;
        Ok(Self {
            feeders: (0..3)
                .map(|partition| sellers.feeder(&format!("orders-{partition}")))
                .collect::<Result<_, _>>()?,
            trending: create(client, "shop:trending", Shards::None, "FIELD heat HALFLIFE 600 ALERTTOP 20 ALERTJUMP 5")?,
            sellers: names(rng, PLACES, TRADES, 1_200),
            products: names(rng, LOOKS, THINGS, 144),
        })
    }

    fn sell(&mut self, rng: &mut Rng, orders: usize) -> Result<()> {
        let partition = rng.usize(..self.feeders.len());
        let from = self.feeders[partition].position();
        let order = |offset| {
            let seller = popular(rng, self.sellers.len() - 40) + rng.usize(..40);
            let write = Write::incr(&self.sellers[seller], [format!("{:.2}", 34.0 * luck(rng, 0.7)), "1".into()]);
            let meta = format!("Selling since {}", 2012 + seller % 13);
            (offset, write.group("city", CITIES[seller % CITIES.len()]).meta(meta))
        };
        let events: Vec<_> = (from + 1..).take(orders).map(order).collect();
        let report = self.feeders[partition].send(from, from + orders as u64, &events)?;
        ensure!(report.failures.is_empty(), "the orders were not applied: {:?}", report.failures);
        Ok(())
    }

    fn look(&self, rng: &mut Rng) -> Write {
        Write::incr(&self.products[popular(rng, self.products.len())], [format!("{:.1}", luck(rng, 1.2))]).without_id()
    }
}

impl Scene for Shop {
    fn day(&mut self, rng: &mut Rng, days_ago: u32) -> Result<()> {
        (0..6).try_for_each(|_| self.sell(rng, 200))?;
        send(&self.trending, &(0..if days_ago == 0 { 600 } else { 0 }).map(|_| self.look(rng)).collect::<Vec<_>>())
    }

    fn beat(&mut self, rng: &mut Rng, bustle: f64) -> Result<()> {
        self.sell(rng, (3.0 * bustle) as usize + 1)?;
        send(&self.trending, &[self.look(rng), self.look(rng)])
    }
}
