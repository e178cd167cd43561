//! Seeded workloads. The generator looks at the model, so that most commands hit something.

mod corrections;
mod formulas;
mod reads;
mod settings;
mod values;
mod writes;

use fastrand::Rng;

use crate::command::Command;
use crate::naive::{Board, Model, Settings, Unit};
use crate::timeline::{DAY, HOUR, TICK, parse_rfc3339, window_of};

/// Boards of one schema that mostly hold different members.
const SHARDS: [&str; 3] = ["b0", "b1", "b2"];
const SORTED_SETS: [&str; 2] = ["z0", "z1"];
const GROUPS: [&str; 3] = ["city", "team", "tier"];
const SNAPSHOTS: [&str; 4] = ["s1", "s2", "Season:3", "days"];
const DUMP_AND_RESTORE: &str = "local dump = redis.call('DUMP', KEYS[1]) \
    if dump then redis.call('RESTORE', KEYS[1], 0, dump, 'REPLACE') end";

/// Shortly before clock changes, a leap day, and weeks that span New Year.
const STARTS: [&str; 9] = [
    "2027-03-13T20:00:00Z",
    "2027-03-27T19:00:00Z",
    "2027-04-03T09:00:00Z",
    "2027-10-02T09:00:00Z",
    "2027-10-30T20:00:00Z",
    "2027-11-07T01:00:00Z",
    "2028-02-28T07:00:00Z",
    "2024-12-28T11:00:00Z",
    "2026-12-30T22:00:00Z",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    /// A few members, so that the rules meet each other often.
    Small,
    /// Enough for trees with many leaves, and for cuts that the module finishes later.
    Large,
}

pub struct Generator {
    pub rng: Rng,
    size: Size,
    /// How many members each shard draws from.
    members: usize,
    /// Values lie in about `0..spread`: the lower, the more ties.
    spread: i64,
    /// Whether a value may be too large or malformed. Off in bulk, where one would spoil the rest.
    wild: bool,
    /// What the shards are created with.
    schema: Command,
}

/// The board that a command is made for.
struct Target<'a> {
    key: &'static str,
    board: &'a Board,
    model: &'a Model,
}

impl Generator {
    pub fn new(seed: u64, size: Size) -> Self {
        let mut rng = Rng::with_seed(seed);
        let members = if size == Size::Large { rng.usize(700..1300) } else { rng.choice([3, 6, 12, 40]).unwrap() };
        let spread = rng.choice([3, 10, 50, 1000]).unwrap();
        let mut generator = Self { rng, size, members, spread, wild: true, schema: Command::default() };
        generator.schema = generator.schema();
        generator
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(0..100) < chance
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Appends options in a random order.
    fn finish(&mut self, mut command: Command, mut options: Vec<Command>) -> Command {
        self.rng.shuffle(&mut options);
        for Command(mut option) in options {
            if self.percent(5) {
                option[0].make_ascii_lowercase();
            }
            command.0.append(&mut option);
        }
        command
    }

    /// Sets the clock and creates the shards.
    pub fn opening(&mut self) -> Vec<Command> {
        let start = parse_rfc3339(self.pick(&STARTS)).unwrap();
        let boards = SHARDS.iter().map(|key| self.create(key));
        [set_clock(start)].into_iter().chain(boards).collect()
    }

    fn create(&self, key: &str) -> Command {
        let mut command = Command::new("RANK.CREATE").arg(key);
        command.0.extend(self.schema.0.clone());
        command
    }

    /// Creates the spare key with a schema of its own.
    pub fn fresh_board(&mut self) -> Command {
        Command::new("RANK.CREATE spare").words(self.schema().0.join(" "))
    }

    /// Moves the clock on by at least a tick, often to just before or after a boundary.
    pub fn clock(&mut self, model: &Model) -> Command {
        let unit = self.pick(&[Unit::Day, Unit::Day, Unit::Day, Unit::Week, Unit::Week, Unit::Month]);
        let boundary = model.boards.get(SHARDS[0]).map_or(model.now, |board| board.current(unit).end);
        let time = match self.rng.u32(0..100) {
            0..55 => model.now + TICK,
            55..75 => model.now + TICK * self.rng.i64(2..10),
            75..90 => boundary + TICK * self.rng.i64(-2..2),
            90..99 => model.now + HOUR * self.rng.i64(3..80),
            _ => model.now + DAY * self.rng.i64(4..25),
        };
        set_clock(time.max(model.now + TICK))
    }

    /// A leap of the clock, and the move that ends the module's doubt: back again, or on by over a day.
    pub fn leap(&mut self, model: &Model) -> [Command; 2] {
        if self.percent(50) {
            [set_clock(model.now + DAY * self.rng.i64(800..3000)), set_clock(model.now)]
        } else {
            let time = model.now + DAY * self.rng.i64(61..800);
            [set_clock(time), set_clock(time + 26 * HOUR)]
        }
    }

    fn key(&mut self) -> &'static str {
        match self.rng.u32(0..200) {
            _ if self.size == Size::Large && self.percent(70) => SHARDS[0],
            0..120 => SHARDS[0],
            120..180 => self.pick(&SHARDS[1..]),
            180..198 => "spare",
            _ => SORTED_SETS[0],
        }
    }

    fn on(&mut self, key: &'static str, model: &Model, make: impl FnOnce(&mut Self, &Target) -> Command) -> Command {
        let plain = Board::new(Settings::plain(), model.now);
        make(self, &Target { key, board: model.boards.get(key).unwrap_or(&plain), model })
    }

    /// Any command but a clock move.
    pub fn command(&mut self, model: &Model) -> Command {
        let key = self.key();
        if SORTED_SETS.contains(&key) && !model.boards.contains_key(key) {
            return Command::new("ZADD").arg(key).words("1 first");
        }
        if SHARDS.contains(&key) && !model.boards.contains_key(key) {
            return self.create(key);
        }
        match self.rng.u32(0..100) {
            0..56 => self.on(key, model, Self::change),
            56..58 => self.keyspace(key),
            58..60 => {
                let set = self.pick(&SORTED_SETS);
                self.on(set, model, Self::sorted_set)
            }
            _ => self.on(key, model, Self::read),
        }
    }

    /// The next commands, which run in one `MULTI` if there are several.
    pub fn step(&mut self, model: &Model) -> Vec<Command> {
        match self.rng.u32(0..100) {
            _ if model.is_rebuilding() => vec![next_tick(model)],
            0..3 => vec![self.clock(model)],
            3..6 if self.size == Size::Large => self.bulk(model),
            6 => self.burst(model, Vec::new()),
            7 => self.rebuild(model),
            _ => vec![self.command(model)],
        }
    }

    /// Refills the first shard if it is small, or else cuts it and goes on before any background work can run.
    fn bulk(&mut self, model: &Model) -> Vec<Command> {
        let key = SHARDS[0];
        let Some(board) = model.boards.get(key) else {
            return vec![self.create(key)];
        };
        let held = board.standings().len();
        if held < self.members / 2 {
            return self.fill(&Target { key, board, model });
        }
        let cut = self.on(key, model, |this, target| this.big_cut(target, held));
        self.burst(model, vec![cut])
    }

    fn burst(&mut self, model: &Model, mut commands: Vec<Command>) -> Vec<Command> {
        for _ in 0..self.rng.usize(2..25) {
            commands.push(match self.rng.u32(0..30) {
                0 => Command::new("DEBUG RELOAD"),
                1 => dump_and_restore(SHARDS[0]),
                2 => Command::new("RANK.DEBUG CHECK").arg(SHARDS[0]),
                3 => Command::new("COPY").arg(SHARDS[0]).words("spare REPLACE"),
                4 | 5 => self.on(SHARDS[0], model, Self::snapshot),
                6 => self.on(SHARDS[0], model, Self::trim),
                7 => self.on(SHARDS[0], model, Self::rename),
                _ => self.command(model),
            });
        }
        commands
    }

    fn keyspace(&mut self, key: &'static str) -> Command {
        let key = if SORTED_SETS.contains(&key) { "spare" } else { key };
        match self.rng.u32(0..12) {
            0 | 1 => Command::new("COPY").arg(key).words("spare REPLACE"),
            2 => Command::new("RENAME spare moved"),
            3 => Command::new("RENAME moved spare"),
            4 | 5 => Command::new(self.pick(&["DEL spare", "UNLINK spare", "UNLINK moved"])),
            6 => Command::new("EXISTS spare"),
            7 => self.create(key).arg("IFNOTEXISTS"),
            8 | 9 => self.fresh_board().words(self.pick(&["", "IFNOTEXISTS"])),
            _ => dump_and_restore(key),
        }
    }

    fn sorted_set(&mut self, target: &Target) -> Command {
        if self.percent(60) {
            return self.read(target);
        }
        let pairs = 0..self.rng.usize(1..6);
        pairs.fold(Command::new("ZADD").arg(target.key), |command, _| {
            command.arg(self.rng.i64(-2..self.spread) as f64 / 2.0).arg(self.member(target))
        })
    }
}

/// Sets the clock to the window of the tick that holds `time`.
pub fn set_clock(time: i64) -> Command {
    Command::new("RANK.DEBUG CLOCK").arg(window_of(time) / 1000)
}

/// The move of the clock that ends a rebuild.
pub fn next_tick(model: &Model) -> Command {
    set_clock(model.now + TICK)
}

fn dump_and_restore(key: &str) -> Command {
    Command::new("EVAL").arg(DUMP_AND_RESTORE).arg(1).arg(key)
}

/// Reads that between them show all that the model holds, and ask for one member's rank in every way.
pub fn audit(model: &Model) -> Vec<Command> {
    const EXTRAS: &str = "WITHMETA WITHTIME WITHVERSION WITHTTL WITHGROUPS WITHPERCENT";
    let mut reads = Vec::new();
    for (key, board) in model.boards.iter().filter(|(_, board)| !board.is_sorted_set()) {
        let read = |name: &str| Command::new(name).arg(key);
        reads.extend(["RANK.DEBUG CHECK", "RANK.VIEWS", "RANK.INFO"].map(read));
        // An emptied period is not listed, but has a revision.
        for id in board.frozen_views().iter().filter(|id| board.is_empty(id)) {
            reads.push(read("RANK.VIEWS").arg("VIEW").arg(id.name()));
        }
        for (view, id) in board.listed() {
            if let Some(member) = board.people_of(&id).hidden.first() {
                reads.push(read("RANK.GET").arg(member).words(format!("VIEW {view} WITHHIDDEN WITHMETA")));
            }
            reads.push(read("RANK.TOP").words(format!("10000 VIEW {view} {EXTRAS}")));
            reads.push(read("RANK.SCAN").words(format!("0 HIDDEN VIEW {view} WITHMETA WITHVERSION")));
            for group in &board.settings.groups {
                reads.push(read("RANK.TOP").words(format!("10000 VIEW {view} IN {group} v0")));
                reads.push(read("RANK.TOP").words(format!("10000 VIEW {view} BY {group} WITHCOUNT WITHPERCENT")));
            }
        }
        let standings = board.standings();
        let row = standings.len() * 2 / 3;
        if let Some((member, _)) = standings.get(row) {
            reads.extend([
                read("RANK.GET").arg(member),
                read("RANK.TOP").words(format!("1 OFFSET {row}")),
                read("RANK.NEAR").arg(member).arg(0),
                read("RANK.PAGE").arg("OF").arg(member).arg(1),
                read("RANK.AMONG").arg(1).arg(member),
                read("RANK.BYSCORE").words(format!("-inf +inf LIMIT {row} 1")),
                read("RANK.HISTORY").arg(member).arg("WITHHIDDEN"),
                read("RANK.TOPSHARDS 1").words(format!("1 OFFSET {row}")),
                read("RANK.NEARSHARDS 1").arg(member).arg(0),
            ]);
        }
    }
    reads
}
