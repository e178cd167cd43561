//! Random schemas, and changes to their settings.

use std::collections::BTreeSet;

use super::{GROUPS, Generator, Size, Target};
use crate::command::Command;
use crate::timeline::life;

const UNITS: [&str; 8] = ["HOUR", "HOUR", "DAY", "DAY", "DAY", "WEEK", "MONTH", "YEAR"];
const ZONES: [&str; 7] =
    ["UTC", "America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "Asia/Kathmandu", "+08:00", "-03:30"];

/// None is as long as a leap of the clock that is undone.
const WINDOWS: [&str; 12] = [
    "2 HOUR", "2 HOUR", "3 HOUR", "5 HOUR", "24 HOUR", "400 HOUR", "2 DAY", "3 DAY", "7 DAY", "2 WEEK", "3 MONTH",
    "2 YEAR",
];
pub(super) const WEIGHTS: [&str; 7] = ["1", "2", "0.5", "-20", "0", "1.50", "-0.001"];

impl Generator {
    /// The arguments of a `RANK.CREATE`, after the key.
    pub(super) fn schema(&mut self) -> Command {
        let weighted = self.percent(35);
        let count = self.pick(&[0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 5, 14, 16]);
        let mut fields: Vec<_> =
            (0..count).map(|at| self.field(Command::new(format!("FIELD f{at}")), weighted)).collect();
        let exact: Vec<_> =
            fields.iter().filter(|it| !it.0.contains(&"FLOAT".into())).map(|it| it.0[1].clone()).collect();
        for number in (0..self.pick(&[0, 0, 1, 2]).min(16 - count)).filter(|_| !exact.is_empty()) {
            let ratio = self.ratio(Command::new(format!("FIELD r{number}")), &exact, weighted);
            fields.insert(self.rng.usize(..=fields.len()), ratio);
        }
        let schema = Command(fields.into_iter().flat_map(|field| field.0).collect());
        let mut options = Vec::new();
        for (chance, keyword, choices) in [
            (60, "TIEBREAK", &["FIRST", "LAST", "MEMBER"][..]),
            (75, "TIES", &["UNIQUE", "SHARED", "DENSE", "DENSE"]),
            (60, "TZ", &ZONES),
            (25, "DAYSTART", &["05:00", "12:30", "23:45"]),
            (30, "WEEKSTART", &["MON", "SUN"]),
        ] {
            if self.percent(chance) {
                options.push(Command::new(keyword).arg(self.pick(choices)));
            }
        }
        let groups = self.pick(&[0, 0, 1, 1, 2, 3]);
        let can_sum = !schema.0.contains(&"FLOAT".into());
        let mut sums = false;
        for group in &GROUPS[..groups] {
            let totals = can_sum && self.percent(30);
            options.push(Command::new("GROUP").arg(group).words(if totals { "TOTALS" } else { "" }));
            sums |= totals;
        }
        let periods = self.pick(&[0, 0, 1, 1, 2, 3]);
        options.extend(self.units(periods).into_iter().map(|unit| self.period(unit)));
        let windows = if can_sum { self.pick(&[0, 0, 0, 1, 2, 4]) } else { 0 };
        let windows: BTreeSet<_> = (0..windows).map(|_| self.pick(&WINDOWS)).collect();
        options.extend(windows.iter().map(|window| Command::new("ROLLING").words(window)));
        sums |= !windows.is_empty();
        if periods + windows.len() > 0 && self.percent(25) {
            options.push(Command::new("NOALL"));
        } else {
            let autosnaps = self.pick(&[0, 0, 1, 2]);
            options.extend(self.units(autosnaps).into_iter().map(|unit| self.autosnap(unit, 1)));
        }
        for (setting, chance) in [50, 20, 30, if sums { 0 } else { 30 }, 40].into_iter().enumerate() {
            if self.percent(chance) {
                options.push(self.setting(setting));
            }
        }
        self.finish(schema, options)
    }

    fn field(&mut self, field: Command, weighted: bool) -> Command {
        let kinds = ["", "INT", "DECIMAL 0", "DECIMAL 2", "DECIMAL 9", "FLOAT"];
        let field = field.words(self.pick(&kinds[..kinds.len() - usize::from(weighted)]));
        let mut field = self.direction_and_weight(field, weighted);
        if self.percent(25) {
            field = field.arg("CAP").arg(self.rng.i64(1..3 * self.spread));
            field = field.words(self.pick(&["", "PER HOUR", "PER DAY", "PER WEEK"]));
        }
        field
    }

    fn ratio(&mut self, field: Command, parts: &[String], weighted: bool) -> Command {
        let field = field.arg("RATIO").arg(self.pick(parts)).arg(self.pick(parts)).arg(self.pick(&[0, 1, 2, 9]));
        let field = if self.percent(40) { field.arg("ATLEAST").arg(self.rng.i64(0..self.spread)) } else { field };
        self.direction_and_weight(field, weighted)
    }

    fn direction_and_weight(&mut self, field: Command, weighted: bool) -> Command {
        let field = field.words(self.pick(&["", "DESC", "ASC"]));
        if weighted { field.arg("WEIGHT").arg(self.pick(&WEIGHTS)) } else { field }
    }

    fn units(&mut self, most: usize) -> Vec<&'static str> {
        let mut units: Vec<_> = (0..most).map(|_| self.pick(&UNITS)).collect();
        units.sort_unstable();
        units.dedup();
        units
    }

    /// A number of rows to keep.
    pub(super) fn cut_size(&mut self) -> usize {
        self.rng.usize(1..=self.members)
    }

    fn top(&mut self, command: Command) -> Command {
        if self.percent(35) { command.arg("TOP").arg(self.cut_size()) } else { command }
    }

    fn period(&mut self, unit: &str) -> Command {
        let keep = if self.size == Size::Small && self.percent(15) {
            String::new()
        } else {
            format!("KEEP {}", self.rng.u32(0..4))
        };
        self.top(Command::new(format!("PERIOD {unit} {keep}")))
    }

    fn autosnap(&mut self, unit: &str, least: u32) -> Command {
        let keep = self.rng.u32(least..4);
        let command = Command::new(format!("AUTOSNAP {unit} KEEP {keep}"));
        if keep > 0 { self.top(command) } else { command }
    }

    pub(super) fn setting(&mut self, which: usize) -> Command {
        Command::new(match which {
            0 => format!("LATE {}", self.pick(&[0, 300, 900, 1800, 7200, 90_000])),
            1 => format!("MEMBERTTL {}", life(self.pick(&[0, 2, 8, 200]))),
            2 => format!("DEDUP {}", self.pick(&[0, life(0), life(1), life(6), life(100)])),
            3 => format!("MAXLEN {}", self.cut_size().max(self.members * 2 / 3)),
            _ if self.percent(50) => format!("ALERTTOP {}", self.rng.u32(1..6)),
            _ => format!("ALERTTOP {} ALERTJUMP {}", self.rng.u32(1..9), self.rng.u32(1..4)),
        })
    }

    /// Adds a window or drops one. Boards are mostly left without, since one rules out other commands.
    fn rolling(&mut self, target: &Target) -> Command {
        let held =
            self.rng.choice(&target.board.settings.windows).map(|it| format!("{} {}", it.length, it.unit.word()));
        let any = self.pick(&WINDOWS);
        Command::new(match (self.rng.u32(0..20), held) {
            (0, _) => format!("ROLLING {any} ROLLING {any}"),
            (1, _) => format!("ROLLING {} DAY", self.pick(&[0, 1, 401])),
            (2..12, Some(held)) => format!("ROLLING {held} OFF"),
            (12, Some(held)) => format!("ROLLING {held}"),
            (2..15, _) => format!("ROLLING {any} OFF"),
            _ => format!("ROLLING {any}"),
        })
    }

    pub(super) fn alter(&mut self, target: &Target) -> Command {
        let unit = self.pick(&UNITS);
        let change = match self.rng.usize(0..17) {
            setting @ 0..5 => self.setting(setting),
            5..8 => Command::new(self.pick(&["MAXLEN 0", "MEMBERTTL 0", "ALERTTOP 0 ALERTJUMP 0"])),
            8 | 9 => self.period(unit),
            10 => self.autosnap(unit, 0),
            14.. => self.rolling(target),
            11 => Command::new("GROUP").arg(self.pick(&GROUPS)),
            _ => {
                let field = Command::new("FIELD").arg(self.pick(&target.board.settings.order.all).name);
                match self.percent(30) {
                    true => field.words("CAP 0"),
                    false => field.arg("CAP").arg(self.rng.i64(1..3 * self.spread)).arg("PER").arg(unit),
                }
            }
        };
        self.finish(Command::new("RANK.ALTER").arg(target.key), vec![change])
    }
}
