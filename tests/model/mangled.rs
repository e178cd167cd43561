//! Random commands, well formed and mangled, against a server under a memory cap.
//!
//! No model says what they should answer. The server must live, answer each once, change nothing
//! when it refuses one, keep every board sound and keep its replica equal.

use fastrand::Rng;
use testkit::{Client, Server, Value, bytes_of, error_of};

use crate::command::{COMMANDS, Command, from_bytes};
use crate::generate::{Generator, Size};
use crate::naive::Model;
use crate::seeds;
use crate::session::{Verdict, check_counters, compare_digests};
use crate::timeline::{DAY, HOUR, MINUTE};

const ROUNDS: usize = 40;
const ROUND: usize = 500;
/// The rounds that compare digests around each command. The clock goes far back only after them,
/// since any write, even one that is refused, brings a board back to the present.
const WATCHED: [usize; 2] = [3, 11];

const KEYWORDS: &str = "FIELD INT DECIMAL FLOAT DESC ASC WEIGHT CAP PER TIEBREAK FIRST LAST MEMBER TIES UNIQUE SHARED \
    DENSE GROUP PERIOD KEEP TOP NOALL AUTOSNAP TZ DAYSTART WEEKSTART SUN LATE MEMBERTTL DEDUP MAXLEN ALERTTOP ALERTJUMP \
    IFNOTEXISTS HOUR DAY WEEK MONTH YEAR SET NOPARTIAL BEST ALLVIEWS FIELDS NX XX IFEQ VERSION ID AT VIEW META IN EX PX \
    KEEPTTL PERSIST OFFSET AFTER BEFORE FILL OF RELATIVE LIMIT COUNT HIDDEN POSITION JSON WITHMETA WITHTIME WITHPERCENT \
    WITHVERSION WITHTTL WITHGROUPS WITHPOSITION WITHSCORES SINCE RESET REPLACE MATCH CHECK \
    RATIO ATLEAST HALFLIFE ROLLING TOTALS OFF BY WITHCOUNT AMEND WITHHIDDEN SUM total score f0 city b0 b1 z0 spare";

const NUMBERS: &str = "0 1 -1 2 9 10 16 17 1024 1025 9999 10000 10001 65536 31622400 2147483647 2147483648 4294967295 \
    4294967296 99999999999 100000000000 9223372036854 9223372036854775 9223372036854775807 9223372036854775808 \
    -9223372036854775808 18446744073709551615 18446744073709551616 1e18 1e19 1e308 -1.7e308 1e309 1e-400 1e2147483648 \
    0e99999999999 0.000000001 -0 . - + 1e ( (5 (inf -inf +inf nan 0x10 1_000";

const TIMES: &str = "0001-01-01T00:00:00Z 0000-01-01T00:00:00+23:59 9999-12-31T23:59:59Z 1969-12-31T23:59:59.9999999Z \
    2016-12-31T23:59:60Z 2027-02-30T00:00:00Z 2027-01-01T00:00:00 all: all:all all:day all:day:-1 day: day:0 day:1 day:-0 \
    hour:-9223372036854775808 year:-10000 month:-4294967297 week:-99999999 year:0000 year:9999 week:9999-W52 \
    week:2027-W53 day:9999-12-31 hour:2027-03-14T02 month:2027-13 24:00 23:59 02:30 +25:59 -00:00 Pacific/Apia \
    day:last7 hour:last2 day:last day:last0 day:last-1 day:last401 year:last4294967298 all:day:last7 \
    Antarctica/Troll America/Sao_Paulo * [ [^ \\ *a*a*a*a*a*a*a*a*b";

fn word_from(rng: &mut Rng, list: &str) -> String {
    rng.choice(list.split_whitespace().collect::<Vec<_>>()).unwrap().into()
}

fn odd_word(rng: &mut Rng) -> String {
    match rng.u32(0..100) {
        0..35 => word_from(rng, KEYWORDS),
        35..70 => word_from(rng, NUMBERS),
        70..88 => word_from(rng, TIMES),
        88 => rng
            .choice(["9", "x", "\u{ff}"])
            .unwrap()
            .repeat(rng.choice([256, 257, 4096, 4097, 65_536, 65_537]).unwrap()),
        // U+0100 in UTF-8, and a line end, which must not reach an error's text as they are.
        89..92 => rng.choice(["\u{c4}\u{80}", "\r\n+OK", "%s%n"]).unwrap().into(),
        _ => (0..rng.usize(0..12)).map(|_| char::from(rng.u8(..))).collect(),
    }
}

fn mangle(rng: &mut Rng, Command(words): &mut Command, other: &Command) {
    let at = rng.usize(1..=words.len());
    let numbers: Vec<_> = (2..words.len()).filter(|at| words[*at].parse::<f64>().is_ok()).collect();
    match rng.u32(0..14) {
        0 => words[0] = format!("RANK.{}", word_from(rng, &format!("{COMMANDS} APPLY"))),
        1 => words.truncate(at),
        2 => words.insert(at, odd_word(rng)),
        3 => words.extend([word_from(rng, KEYWORDS), odd_word(rng)]),
        4 => words.extend_from_slice(&other.0[rng.usize(1..=other.0.len())..]),
        5..9 if !numbers.is_empty() => words[rng.choice(numbers).unwrap()] = word_from(rng, NUMBERS),
        _ if at == words.len() => words.push(word_from(rng, KEYWORDS)),
        9 => drop(words.remove(at)),
        10 => {
            let to = rng.usize(1..words.len());
            words.swap(at, to);
        }
        11 => {
            let mut bytes: Vec<_> = words[at].chars().collect();
            let spot = rng.usize(..=bytes.len());
            bytes.splice(
                spot..bytes.len().min(spot + rng.usize(0..3)),
                [rng.choice(['0', '9', 'f', '-', ':', '\0']).unwrap()],
            );
            words[at] = bytes.into_iter().collect();
        }
        _ => words[at] = odd_word(rng),
    }
}

struct Run {
    primary: Server,
    replica: Server,
    client: Client,
    generator: Generator,
    /// Sees the opening alone: enough for the generator to know the schema.
    model: Model,
    sent: Vec<Command>,
}

impl Run {
    fn send(&mut self, command: Command) -> Verdict<Value> {
        let reply = self.client.try_call(&command.bytes()).map_err(|error| format!("no reply: {error}"));
        self.sent.push(command);
        reply
    }

    /// Runs a command that must reply `OK`.
    fn demand(&mut self, command: Command) -> Verdict {
        let reply = self.send(command)?;
        if reply == "OK" { Ok(()) } else { Err(format!("it replied {reply}")) }
    }

    fn commands(&mut self) -> Vec<Command> {
        let mut commands: Vec<Command> = Vec::new();
        let top = self.client.run("RANK.TOP b0 WITHPOSITION");
        let position = top[0][3].as_str().unwrap_or("none");
        while commands.len() < ROUND {
            let mut command = match self.generator.rng.u32(0..40) {
                0 => {
                    commands.push(Command::new("UNLINK spare"));
                    self.generator.fresh_board()
                }
                1 => {
                    let reads = ["RANK.TOP b0 AFTER", "RANK.TOP b1 BEFORE", "RANK.PLACE spare POSITION"];
                    Command::new(self.generator.rng.choice(reads).unwrap()).arg(position)
                }
                2 => self.generator.formula_change(&self.model),
                _ => self.generator.command(&self.model),
            };
            let rng = &mut self.generator.rng;
            if let Some(other) = commands.last().filter(|_| command.name().starts_with("RANK.")) {
                (0..rng.choice([0, 0, 0, 1, 1, 1, 2, 4]).unwrap()).for_each(|_| mangle(rng, &mut command, other));
            }
            commands.push(command);
        }
        commands
    }

    /// Moves the clock by any amount, often onto a boundary.
    fn move_clock(&mut self, also_back: bool) -> Verdict {
        let rng = &mut self.generator.rng;
        let reach = rng.choice([MINUTE, HOUR, HOUR, DAY, 5 * DAY, 900 * DAY]).unwrap();
        let time = self.model.now + rng.i64(if also_back { -reach / 2 } else { 0 }..reach);
        self.model.now = if rng.bool() { time } else { time - time % HOUR - 2000 };
        self.demand(Command::new("RANK.DEBUG CLOCK").arg(self.model.now / 1000))
    }

    /// Runs a command between two digests, in one transaction.
    fn send_watched(&mut self, command: Command) -> Verdict<Value> {
        // A refused write may still do work that has fallen due, so leave none for the next minute.
        let clocks = [MINUTE, 0].map(|ahead| format!("RANK.DEBUG CLOCK {}", (self.model.now + ahead) / 1000));
        self.client.ok_all([&clocks[0], &clocks[1], "MULTI", "DEBUG DIGEST"]);
        let queued = self.send(command)?;
        self.client.ok("DEBUG DIGEST");
        let replies = self.client.try_call(&["EXEC"]).map_err(|error| format!("no reply: {error}"))?;
        match error_of(&replies[1]) {
            Some(error) if replies[0] != replies[2] => Err(format!("it changed the data and replied {error}")),
            _ => Ok(if replies.is_array() { replies[1].clone() } else { queued }),
        }
    }

    /// Gives how many commands were refused for want of memory.
    fn round(&mut self, watched: bool) -> Verdict<usize> {
        let mut out_of_memory = 0;
        for command in self.commands() {
            let reply = if watched { self.send_watched(command) } else { self.send(command) }?;
            match error_of(&reply).and_then(|error| error.split(' ').next()) {
                Some("OOM") => out_of_memory += 1,
                None | Some("ERR" | "WRONGTYPE") => {}
                Some(_) => return Err(format!("it replied {reply}")),
            }
        }
        Ok(out_of_memory)
    }

    fn check(&mut self) -> Verdict {
        let echo = self.send(Command::new("ECHO in-step"))?;
        if echo != "in-step" {
            return Err(format!("a command had more than one reply: {echo}"));
        }
        for key in self.client.ok("KEYS *").as_array().unwrap().iter().map(bytes_of) {
            if self.client.call(&[b"TYPE", &key[..]]) == "rankboard" {
                self.demand(Command::new("RANK.DEBUG CHECK").arg(from_bytes(&key)))?;
            }
        }
        check_counters([&self.primary, &self.replica])
    }

    fn all_rounds(&mut self) -> Verdict {
        for command in self.generator.opening() {
            self.model.apply(&command);
            self.demand(command)?;
        }
        for round in 0..ROUNDS {
            // Some rounds run with no memory to spare.
            let starved = round % 10 == 7;
            self.demand(Command::new("CONFIG SET maxmemory").arg(if starved { "1" } else { "64mb" }))?;
            let refused = self.round(WATCHED.contains(&round))?;
            if starved && refused == 0 {
                return Err("no write was refused over maxmemory".into());
            }
            self.move_clock(round >= WATCHED[1])?;
            self.check()?;
            if round % 4 == 3 {
                compare_digests(&self.primary, &self.replica)?;
                self.demand(Command::new("DEBUG RELOAD"))?;
                compare_digests(&self.primary, &self.replica)?;
            }
        }
        self.check()
    }
}

fn run(seed: u64) {
    let primary = Server::builder().config("repl-diskless-sync no").start();
    let (replica, client) = (primary.replica(), primary.client());
    let generator = Generator::new(seed, if seed % 4 == 3 { Size::Large } else { Size::Small });
    let mut run = Run { primary, replica, client, generator, model: Model::default(), sent: Vec::new() };
    if let Err(failure) = run.all_rounds() {
        let lines: Vec<_> = run.sent.iter().map(ToString::to_string).collect();
        panic!("{}\nSEED={seed}: after the last of these commands, {failure}", lines.join("\n"));
    }
}

#[test]
fn random_commands_break_nothing() {
    seeds::fixed(2..4).for_each(run);
}

#[test]
#[ignore = "runs for SOAK_SECONDS"]
fn soak_random_commands() {
    println!("{} commands", seeds::soak().map(run).count() * ROUNDS * ROUND);
}
