//! An arena on four shards, with clans and countries, and a time trial.

use super::{DAYS, Scene, create, luck, names, popular, send};
use anyhow::Result;
use fastrand::Rng;
use rankctl::{Board, Client, Query, Reach, Shards, Snapshot, Write};

const PLAYERS: usize = 20_000;
const REGULARS: usize = 80;
const MOODS: &str = "amber brave calm clever cosmic crimson dusty eager electric frosty gentle golden humble iron \
    jolly lucky lunar mellow misty nimble noble polar quiet rapid rusty silver solar stormy swift velvet wild";
const BEASTS: &str = "badger bison comet condor coyote dragon falcon ferret gecko heron ibis jackal koala kraken \
    lemur lynx mantis marten moose narwhal orca otter panda puffin raven sparrow tapir tiger viper walrus wombat yak";
const COUNTRIES: [&str; 10] =
    ["Brazil", "Japan", "Germany", "Canada", "India", "Korea", "Mexico", "Kenya", "Norway", "Chile"];
const CLANS: [&str; 8] =
    ["Night Owls", "Red Tide", "Moonrakers", "Last Stand", "Tin Crowns", "Overclocked", "Dune Riders", "Wanderers"];

pub struct Game {
    arena: Board,
    trial: Board,
    /// Each player's name and skill.
    players: Vec<(String, f64)>,
}

impl Game {
    pub fn new(client: &Client, rng: &mut Rng) -> Result<Self> {
        let arena = "FIELD points FIELD trophies GROUP country GROUP clan TOTALS PERIOD DAY KEEP 14 PERIOD WEEK KEEP 4 \
            AUTOSNAP DAY KEEP 14";
        let trial = "FIELD seconds DECIMAL 3 ASC TIES SHARED ALERTTOP 100 ALERTJUMP 20";
        Ok(Self {
            arena: create(client, "game:arena", Shards::Count(4), arena)?,
            trial: create(client, "game:time-trial", Shards::None, trial)?,
            players: names(rng, MOODS, BEASTS, PLAYERS).into_iter().map(|name| (name, luck(rng, 0.22))).collect(),
        })
    }

    fn rounds(&self, rng: &mut Rng, player: usize, rounds: f64) -> Write {
        let (name, skill) = &self.players[player];
        let points = rounds * 20.0 * skill * luck(rng, 0.3);
        Write::incr(name, [points as u64, (points / 70.0 + rng.f64()) as u64]).without_id()
    }

    /// Practice helps, so that records go on falling.
    fn lap(&self, rng: &mut Rng, practice: f64) -> Write {
        let (name, skill) = &self.players[rng.usize(..PLAYERS / 20)];
        Write::set(name, [format!("{:.3}", 41.0 + 24.0 * luck(rng, 0.2) / skill / practice)]).best()
    }
}

impl Scene for Game {
    fn day(&mut self, rng: &mut Rng, days_ago: u32) -> Result<()> {
        let play = |turn| match days_ago {
            DAYS => {
                let write = self.rounds(rng, turn, 220.0).group("country", COUNTRIES[popular(rng, COUNTRIES.len())]);
                write.group("clan", CLANS[rng.usize(..CLANS.len())])
            }
            _ => {
                let (player, rounds) =
                    (if turn < REGULARS { turn } else { rng.usize(..PLAYERS) }, 18.0 * luck(rng, 0.6));
                self.rounds(rng, player, rounds)
            }
        };
        send(&self.arena, &(0..if days_ago == DAYS { PLAYERS } else { PLAYERS / 8 }).map(play).collect::<Vec<_>>())?;
        send(&self.trial, &(0..150).map(|_| self.lap(rng, 1.0)).collect::<Vec<_>>())?;
        if days_ago == 7 {
            self.arena.snapshot(&Snapshot::new("qualifiers"))?;
        }
        if days_ago == 2 {
            self.arena.write(&Write::incr("aimbot-9000", [987_654, 999]).meta(r#"{"reports":212}"#))?;
            self.arena.hide("aimbot-9000", Reach::AllViews)?;
        }
        Ok(())
    }

    fn beat(&mut self, rng: &mut Rng, bustle: f64) -> Result<()> {
        for _ in 0..(25.0 * bustle) as usize {
            // A few dozen play all day.
            let player = if rng.f64() < 0.2 { rng.usize(..REGULARS) } else { rng.usize(..PLAYERS) };
            self.arena.write(&self.rounds(rng, player, 0.5))?;
            if rng.f64() < 0.3 {
                self.arena.near(&self.players[player].0, 2, 2, &Query::new())?;
            }
        }
        send(&self.trial, &[self.lap(rng, 1.1)])
    }
}
