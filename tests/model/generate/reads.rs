//! Random reads, with random options and extras.

use super::{GROUPS, Generator, SHARDS, SORTED_SETS, Target};
use crate::command::Command;
use crate::naive::{Kind, Ties};

const EXTRAS: [&str; 8] =
    ["WITHMETA", "WITHVERSION", "WITHTTL", "WITHTIME", "WITHPERCENT", "WITHGROUPS", "WITHPOSITION", "WITHSCORES"];
/// Those that mean something for a member without a rank.
const PROFILE_EXTRAS: usize = 3;

impl Generator {
    pub(super) fn read(&mut self, target: &Target) -> Command {
        if self.percent(if target.board.settings.has_totals() { 25 } else { 1 }) {
            return self.read_groups(target);
        }
        let mut options = self.read_options(target);
        options.extend((self.rng.u32(0..100) == 0).then(|| Command::new("BY").arg(self.pick(&GROUPS))));
        let member = self.member(target);
        let command = match self.rng.u32(0..100) {
            0..6 => return self.overview(target, &member),
            6..12 => {
                let bounds = if self.percent(60) { self.bounds(target) } else { String::new() };
                return self.finish(target.command("COUNT").words(bounds), options);
            }
            12..20 => {
                let position = self.position(target, "POSITION").filter(|_| self.percent(40));
                let place =
                    position.map_or_else(|| self.likely_values(target, None, &member), |words| words.0.join(" "));
                return self.finish(target.command("PLACE").words(place), options);
            }
            20..23 => return self.scan_hidden(target, options),
            23..26 => target.command("SCAN").words(format!("0 COUNT {}", self.pick(&[1, 10, 5000]))),
            26..29 => target.command("SAMPLE").arg(self.amount()),
            29..33 => return self.get_hidden(target, options),
            33..39 => target.command("GET").arg(member),
            39..54 => self.top_rows(target, &mut options),
            54..62 => self.window(target.command("NEAR").arg(member), &mut options),
            62..65 => target.command("PAGE").arg("OF").arg(member).arg(1 + self.amount()),
            65..68 => target.command("PAGE").arg(self.rng.u32(1..5)).arg(1 + self.amount()),
            68..74 => {
                options.extend(self.percent(50).then(|| Command::new("RELATIVE")));
                self.members(target, target.command("AMONG"), 8)
            }
            74..81 => {
                options.extend(self.percent(50).then(|| Command::new("LIMIT").arg(self.offset()).arg(self.amount())));
                target.command("BYSCORE").words(self.bounds(target))
            }
            81..91 => self.top_of_shards(target, &mut options),
            _ => {
                let command = self.shards(target, "RANK.NEARSHARDS").arg(member);
                self.window(command, &mut options)
            }
        };
        let chance = if target.board.is_sorted_set() { self.pick(&[0, 0, 10]) } else { self.pick(&[0, 15, 50]) };
        options.extend(EXTRAS.into_iter().filter(|_| self.percent(chance)).map(Command::new));
        options.extend(self.percent(chance).then(|| Command::new("SINCE").arg(self.view(target))));
        options.extend((self.rng.u32(0..200) == 0).then(|| Command::new("WITHCOUNT")));
        self.finish(command, options)
    }

    /// A read with `BY`.
    fn read_groups(&mut self, target: &Target) -> Command {
        let summed = self.rng.choice(target.board.settings.totals.iter().map(String::as_str));
        let group = summed.filter(|_| self.percent(95)).unwrap_or_else(|| self.pick(&GROUPS));
        let mut options = self.read_options(target);
        if self.percent(90) {
            options.retain(|option| option.name() != "IN" && !option.0.contains(&"DENSE".into()));
        }
        options.push(Command::new("BY").arg(group));
        let value = self.group_value(group);
        let command = match self.rng.u32(0..10) {
            0 => {
                let bounds = if self.percent(60) { self.bounds(target) } else { String::new() };
                return self.finish(target.command("COUNT").words(bounds), options);
            }
            1 => target.command("GET").arg(value).words(if self.percent(5) { "WITHHIDDEN" } else { "" }),
            2 => self.window(target.command("NEAR").arg(value), &mut options),
            3 => target.command("PAGE").arg("OF").arg(value).arg(self.rng.u32(1..4)),
            4 => target.command("PAGE").arg(self.rng.u32(1..3)).arg(self.rng.u32(1..4)),
            5 => {
                options.extend(self.percent(50).then(|| Command::new("RELATIVE")));
                target.command("AMONG").arg(2).arg(value).arg(self.group_value(group))
            }
            6 => {
                options.extend(self.percent(50).then(|| Command::new("LIMIT 1").arg(self.amount())));
                target.command("BYSCORE").words(self.bounds(target))
            }
            _ => {
                options.extend(self.percent(30).then(|| Command::new("OFFSET").arg(self.rng.u32(0..3))));
                target.command("TOP").arg(self.amount())
            }
        };
        options.extend(["WITHCOUNT", "WITHPERCENT"].into_iter().filter(|_| self.percent(50)).map(Command::new));
        options.extend(self.percent(25).then(|| Command::new("SINCE").arg(self.view(target))));
        self.finish(command, options)
    }

    fn overview(&mut self, target: &Target, member: &str) -> Command {
        match self.rng.u32(0..5) {
            0 => target.command("INFO"),
            1 => target.command("VIEWS"),
            2 => target.command("VIEWS").arg("VIEW").arg(self.view(target)),
            _ => {
                let options =
                    [self.pick(&["", "", "MATCH day*", "MATCH all", "MATCH s*"]), self.pick(&["", "WITHHIDDEN"])];
                let options = options.into_iter().filter(|option| !option.is_empty()).map(Command::new);
                self.finish(target.command("HISTORY").arg(member), options.collect())
            }
        }
    }

    fn read_options(&mut self, target: &Target) -> Vec<Command> {
        let dense = target.board.settings.ties == Ties::Dense || self.percent(5);
        let ties = &["UNIQUE", "SHARED", "DENSE"][..2 + usize::from(dense)];
        let view_chance = if target.board.is_sorted_set() { 5 } else { 50 };
        let options = [
            self.percent(view_chance).then(|| Command::new("VIEW").arg(self.view(target))),
            self.group(target).filter(|_| self.percent(30)),
            self.percent(45).then(|| Command::new("TIES").arg(self.pick(ties))),
            self.percent(20).then(|| Command::new("JSON")),
        ];
        options.into_iter().flatten().collect()
    }

    fn amount(&mut self) -> usize {
        if self.percent(90) { self.rng.usize(0..8) } else { self.rng.usize(0..200) }
    }

    fn offset(&mut self) -> usize {
        let range = self.pick(&[3, self.members / 2, self.members * 2]);
        self.rng.usize(0..=range)
    }

    /// `keyword` and a position that the server gave some time ago.
    fn position(&mut self, target: &Target, keyword: &str) -> Option<Command> {
        let known = &target.model.positions;
        let range = self.pick(&[20, known.len()]);
        let (token, _) = self.rng.choice(&known[known.len().saturating_sub(range)..])?;
        Some(Command::new(keyword).arg(token))
    }

    fn top_rows(&mut self, target: &Target, options: &mut Vec<Command>) -> Command {
        options.extend(match self.pick(&["", "OFFSET", "AFTER", "BEFORE"]) {
            "" => None,
            "OFFSET" => Some(Command::new("OFFSET").arg(self.offset())),
            side => self.position(target, side),
        });
        if self.percent(25) { target.command("TOP") } else { target.command("TOP").arg(self.amount()) }
    }

    fn window(&mut self, command: Command, options: &mut Vec<Command>) -> Command {
        options.extend(self.percent(40).then(|| Command::new("FILL")));
        (0..self.rng.u32(0..3)).fold(command, |command, _| command.arg(self.amount()))
    }

    fn scan_hidden(&mut self, target: &Target, mut options: Vec<Command>) -> Command {
        options.retain(|option| option.name() != "IN");
        options.extend(EXTRAS[..PROFILE_EXTRAS].iter().filter(|_| self.percent(40)).map(Command::new));
        self.finish(target.command("SCAN").words("0 HIDDEN"), options)
    }

    fn get_hidden(&mut self, target: &Target, mut options: Vec<Command>) -> Command {
        let view = options.iter().find(|option| option.name() == "VIEW").map(|option| option.0[1].as_str());
        let hidden =
            target.board.resolve(view).ok().and_then(|id| self.rng.choice(&target.board.people_of(&id).hidden));
        let member = hidden.filter(|_| self.percent(80)).cloned().unwrap_or_else(|| self.member(target));
        options.extend(EXTRAS[..PROFILE_EXTRAS].iter().filter(|_| self.percent(40)).map(Command::new));
        options.push(Command::new("WITHHIDDEN"));
        self.finish(target.command("GET").arg(member), options)
    }

    /// `min max`, sometimes finer than the field, open, or the wrong way round.
    fn bounds(&mut self, target: &Target) -> String {
        let exact = target.board.settings.order.all[0].kind != Kind::Float;
        let mut ends = [(); 2].map(|()| self.rng.i64(-self.spread..2 * self.spread));
        if self.percent(95) {
            ends.sort_unstable();
        }
        let [min, max] = [(ends[0], "-inf"), (ends[1], "+inf")].map(|(end, infinite)| match self.rng.u32(0..10) {
            0 | 1 => infinite.to_owned(),
            2..5 => format!("({end}"),
            5 => format!("{end}.5"),
            6 if exact => format!("{end}.00000000001"),
            _ => end.to_string(),
        });
        format!("{min} {max}")
    }

    fn shards(&mut self, target: &Target, name: &str) -> Command {
        let mut keys = if target.board.is_sorted_set() { SORTED_SETS.to_vec() } else { SHARDS.to_vec() };
        self.rng.shuffle(&mut keys);
        keys.truncate(self.pick(&[1, 2, 3, 3, 3]));
        if self.percent(20) {
            keys.push(self.pick(&["missing", "missing", target.key]));
            self.rng.shuffle(&mut keys);
        }
        Command::new(name).arg(keys.len()).words(keys.join(" "))
    }

    fn top_of_shards(&mut self, target: &Target, options: &mut Vec<Command>) -> Command {
        options.extend(self.percent(60).then(|| Command::new("OFFSET").arg(self.offset())));
        options.extend(self.percent(25).then(|| Command::new("BEST")));
        self.shards(target, "RANK.TOPSHARDS").arg(self.amount())
    }
}
