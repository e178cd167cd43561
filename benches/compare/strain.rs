//! Every command on the costliest schema, at a usual size and at ten times that.

use fastrand::Rng;

use crate::figure::{Unit, grouped, median, rounded};
use crate::job::Job;
use crate::options::Options;
use crate::rig::{HOUR_MS, Rig, coming_midnight_ms};

const FIELDS: usize = 16;
/// How many values each of the groups has.
const GROUPS: [usize; 8] = [2, 5, 10, 20, 50, 100, 200, 500];
const EXTRAS: &str = "WITHGROUPS WITHMETA";
/// The members of a batch, and the rows of a long read.
const MANY: usize = 100;
/// The commands that remove or hide take their members from the first so many.
const VICTIMS: usize = 3 * MANY;

/// A line of the table: what was measured, its value at each size, and the second over the first.
pub struct Strain {
    pub work: String,
    pub shown: [String; 2],
    pub growth: String,
}

impl Strain {
    fn new(work: &str, values: [f64; 2], show: impl Fn(f64) -> String) -> Self {
        Self { work: work.to_owned(), shown: values.map(show), growth: format!("{}×", rounded(values[1] / values[0])) }
    }
}

/// A command, a note on its arguments, its calls in a run, and the arguments of the nth call.
type Work = (&'static str, &'static str, usize, fn(&mut Load, usize) -> String);

/// A run does them in this order. Each command comes once, as the server accounts for time by command.
const WORKS: &[Work] = &[
    ("CREATE", "", 10, |_, n| format!("spare{n} {}", schema())),
    ("ALTER", "", 10, |_, n| format!("board LATE {}", 601 + n)),
    ("INFO", "", 10, |_, _| "board".into()),
    ("INCR", "", 100, |load, _| load.any_event()),
    ("SET", ", all views", 100, |load, _| format!("{} ALLVIEWS", load.any_event())),
    ("MINCR", ", 100 members", 2, |load, _| load.batch()),
    ("MSET", ", 100 members, all views", 2, |load, _| format!("{} ALLVIEWS", load.batch())),
    ("FEED", ", 100 events", 2, |load, _| format!("board {MANY} {}", joined(0..MANY, |_| load.fed_event()))),
    ("SOURCE", "", 100, |_, _| "board log".into()),
    ("GET", "", 100, |load, _| format!("board {} {EXTRAS}", load.member())),
    ("TOP", ", 100 rows", 10, |load, _| format!("board {MANY} OFFSET {} {EXTRAS}", load.depth())),
    ("NEAR", ", 5 each side", 50, |load, _| format!("board {} 5 {EXTRAS}", load.member())),
    ("PAGE", ", 100 rows", 10, |load, _| format!("board {} {MANY} {EXTRAS}", 1 + load.depth() / MANY)),
    ("AMONG", ", 100 members", 10, |load, _| format!("board {MANY} {} {EXTRAS}", joined(0..MANY, |_| load.member()))),
    ("BYSCORE", ", 100 rows", 10, |load, _| format!("board 0 +inf LIMIT {} {MANY} {EXTRAS}", load.depth())),
    ("SAMPLE", ", 100 rows", 10, |_, _| format!("board {MANY} {EXTRAS}")),
    ("SCAN", ", `COUNT 100`", 10, |_, _| format!("board 0 COUNT {MANY} {EXTRAS}")),
    ("COUNT", ", a range", 100, |load, _| format!("board {} +inf", load.rng.u32(..100_000))),
    ("PLACE", "", 100, |load, _| format!("board {}", load.values())),
    ("TOPSHARDS", ", top 100 of 2 keys", 10, |_, _| format!("2 board shard {MANY} TIES SHARED {EXTRAS}")),
    ("NEARSHARDS", ", 5 each side in 2 keys", 50, |load, _| {
        format!("2 board shard {} 5 TIES SHARED {EXTRAS}", load.member())
    }),
    ("HIDE", "", 20, |_, n| format!("board {}", name(n))),
    ("UNHIDE", "", 20, |_, n| format!("board {}", name(n))),
    ("REM", "", MANY / 2, |_, n| format!("board {}", name(n))),
    ("MREM", ", 100 members", 2, |_, n| format!("board {MANY} {}", joined(0..MANY, |at| name((n + 1) * MANY + at)))),
    ("SNAPSHOT", "", 10, |_, n| format!("board s{n}")),
    ("VIEWS", ", 16 views", 10, |_, _| "board".into()),
    ("HISTORY", ", 16 views", 50, |load, _| format!("board {}", name(load.rng.usize(VICTIMS..load.members)))),
    ("RENAME", ", 16 views, and back", 50, |_, n| {
        let names = [name(VICTIMS + n / 2), "alias".into()];
        format!("board {} {}", names[n % 2], names[1 - n % 2])
    }),
    ("PURGE", ", 16 views", MANY / 2, |_, n| format!("board {}", name(MANY / 2 + n))),
    ("DROP", "", 10, |_, n| format!("board s{n}")),
    ("TRIM", ", to half", 1, |load, _| format!("copy {}", load.members / 2)),
];

fn joined<T>(items: impl IntoIterator<Item = T>, word: impl FnMut(T) -> String) -> String {
    items.into_iter().map(word).collect::<Vec<_>>().join(" ")
}

fn schema() -> String {
    let fields = joined(0..FIELDS, |n| format!("FIELD f{n} WEIGHT {} CAP 1000000000", n + 1));
    let groups = joined(0..GROUPS.len(), |n| format!("GROUP g{n}"));
    let periods = joined(["HOUR", "DAY", "WEEK", "MONTH", "YEAR"], |unit| format!("PERIOD {unit}"));
    format!("{fields} TIES DENSE {groups} {periods} MEMBERTTL 86400 DEDUP 86400")
}

fn name(number: usize) -> String {
    format!("m{number:07}")
}

/// Makes the arguments for a board of so many members.
struct Load {
    members: usize,
    rng: Rng,
}

impl Load {
    fn member(&mut self) -> String {
        name(self.rng.usize(..self.members))
    }

    fn depth(&mut self) -> usize {
        self.rng.usize(..self.members - MANY)
    }

    fn values(&mut self) -> String {
        joined(0..FIELDS, |_| self.rng.u32(1..=1_000).to_string())
    }

    /// A member keeps its groups, and gets new metadata each time.
    fn event(&mut self, key: &str, number: usize) -> String {
        let (mut homes, id) = (Rng::with_seed(number as u64), self.rng.u64(..));
        let groups = joined(GROUPS.iter().enumerate(), |(n, &values)| format!("IN g{n} {}", homes.usize(..values)));
        format!("{key} {} {} ID {id:016x} META {id:0100} {groups}", name(number), self.values())
    }

    fn any_event(&mut self) -> String {
        let number = self.rng.usize(..self.members);
        self.event("board", number)
    }

    /// The verb takes the key's place, after the number of words.
    fn fed_event(&mut self) -> String {
        let number = self.rng.usize(..self.members);
        let event = self.event("INCR", number);
        format!("{} {event}", event.split(' ').count())
    }

    fn batch(&mut self) -> String {
        format!("board {MANY} {}", joined(0..MANY, |_| format!("{} {}", self.member(), self.values())))
    }
}

/// A server with one such board, and what has been measured on it.
struct Subject {
    rig: Rig,
    load: Load,
    bytes: f64,
    /// For each work, the mean time of a call in each run.
    micros: Vec<Vec<f64>>,
}

impl Subject {
    fn new(options: &Options, members: usize) -> Self {
        let (mut rig, load) = (Rig::start(options), Load { members, rng: Rng::with_seed(1) });
        // A month and a year can only turn with a day, and this is as far from any turn as an hour allows.
        rig.set_clock(coming_midnight_ms() + 12 * HOUR_MS);
        rig.control.ok_all(["board", "shard"].map(|key| format!("RANK.CREATE {key} {}", schema())));
        let mut subject = Self { bytes: -rig.used_memory(), rig, load, micros: vec![Vec::new(); WORKS.len()] };
        subject.fill("board", 0..members);
        subject.bytes += subject.rig.used_memory();
        subject.fill("shard", members..members + MANY);
        subject
    }

    fn fill(&mut self, key: &str, numbers: std::ops::Range<usize>) {
        self.rig.wire().stream(numbers.map(|number| format!("RANK.INCR {}", self.load.event(key, number))));
    }

    /// Times every work once, and puts the board back to its size.
    fn run(&mut self) {
        assert_eq!(self.rig.control.ok("RANK.COUNT board"), self.load.members);
        self.rig.control.ok("CONFIG RESETSTAT");
        for (&(command, _, calls, arguments), micros) in WORKS.iter().zip(&mut self.micros) {
            if command == "TRIM" {
                self.rig.control.ok("COPY board copy");
            }
            let lines: Vec<_> =
                (0..calls).map(|n| format!("RANK.{command} {}", arguments(&mut self.load, n))).collect();
            for (reply, line) in self.rig.control.ok_all(&lines).iter().zip(&lines) {
                let is_idle = reply.is_null() || reply.as_array().is_some_and(Vec::is_empty) || *reply == 0;
                assert!(!is_idle || command == "COUNT", "{line} found nothing to do");
            }
            micros.push(micros_per_call(&mut self.rig, command));
        }
        self.rig.control.ok(format!("DEL copy {}", joined(0..10, |n| format!("spare{n}"))));
        self.fill("board", 0..VICTIMS);
    }
}

/// Reads a line such as `cmdstat_rank.get:calls=2,usec=9,usec_per_call=4.50,…`.
fn micros_per_call(rig: &mut Rig, command: &str) -> f64 {
    let line = rig.control.info("commandstats", &format!("cmdstat_rank.{}", command.to_lowercase()));
    let figure = |line: String| line.split(',').find_map(|part| part.strip_prefix("usec_per_call=")?.parse().ok());
    line.and_then(figure).expect("the command's time")
}

fn assert_every_command_is_timed(rig: &mut Rig) {
    let listed = rig.control.ok("COMMAND LIST FILTERBY MODULE rank");
    for name in listed.as_array().expect("the commands") {
        let name = name.as_str().expect("a name").to_uppercase();
        let is_internal = name == "RANK.APPLY" || name.starts_with("RANK.DEBUG");
        assert!(
            is_internal || WORKS.iter().any(|work| name.strip_prefix("RANK.") == Some(work.0)),
            "{name} has no row"
        );
    }
}

pub fn all(job: &mut Job) {
    let options = job.options;
    let mut subjects = options.strain_sizes().map(|members| Subject::new(options, members));
    assert_every_command_is_timed(&mut subjects[0].rig);
    let _measuring = subjects[1].rig.begin(options, "strain");
    // The first run warms up.
    for _ in 0..=options.runs {
        subjects.iter_mut().for_each(Subject::run);
    }
    let both = |value: &dyn Fn(&Subject) -> f64| subjects.each_ref().map(value);
    job.strains.extend([
        Strain::new("Members", both(&|it| it.load.members as f64), grouped),
        Strain::new("Memory", both(&|it| it.bytes / 1e6), |megabytes| format!("{} MB", rounded(megabytes))),
        Strain::new("Bytes per member", both(&|it| it.bytes / it.load.members as f64), |it| Unit::Bytes.show(it)),
    ]);
    for (index, (command, note, ..)) in WORKS.iter().enumerate() {
        let micros = both(&|it| median(&it.micros[index][1..]).expect("a run"));
        job.strains.push(Strain::new(&format!("`RANK.{command}`{note}"), micros, |it| Unit::Micros.show(it)));
    }
}
