//! Random commands that change a board.

use super::{Generator, SNAPSHOTS, Size, Target};
use crate::command::{Command, SOURCES};
use crate::naive::ViewId;
use crate::timeline::life;

impl Target<'_> {
    pub(super) fn command(&self, name: &str) -> Command {
        Command::new(format!("RANK.{name}")).arg(self.key)
    }
}

impl Generator {
    pub(super) fn change(&mut self, target: &Target) -> Command {
        match self.rng.u32(0..107) {
            0..22 => self.incr(target),
            22..29 => self.feed(target),
            29 => target.command("SOURCE").arg(self.pick(&SOURCES)),
            30..53 => self.set(target),
            53..59 => self.edit(target),
            59..67 => {
                let count = self.rng.usize(1..9);
                let (frozen, members) = self.subjects(target, count);
                self.batch(target, frozen.as_ref(), &members)
            }
            67..74 => self.rem(target),
            74..76 => self.mrem(target),
            76..78 => target.command("PURGE").arg(self.member(target)),
            78..82 => self.hiding(target, true),
            82..86 | 100..103 => self.hiding(target, false),
            103.. => self.rename(target),
            86..88 => self.trim(target),
            88..93 => self.snapshot(target),
            93..96 => target.command("DROP").arg(self.view(target)),
            _ => self.alter(target),
        }
    }

    fn feed(&mut self, target: &Target) -> Command {
        let mut command = target.command("FEED");
        if self.percent(70) {
            let name = self.pick(&SOURCES);
            let from = if self.percent(85) { target.board.position(name) } else { self.rng.u8(..3).to_string() };
            command = command.arg("SOURCE").arg(name).arg(from).arg(self.rng.u8(..9));
        }
        let count = self.pick(&[0, 1, 2, 5, 8, 40]);
        command = command.arg(count + usize::from(self.percent(3)));
        for _ in 0..count {
            let Command(words) = match self.rng.u32(0..40) {
                0..20 => self.incr(target),
                20..30 => self.set(target),
                30..33 => self.edit(target),
                33..39 => self.rem(target),
                _ => self.trim(target),
            };
            command = command.arg(words.len() - 1).arg(&words[0]["RANK.".len()..]);
            command.0.extend_from_slice(&words[2..]);
        }
        command
    }

    /// Plain values for the first fields, or `FIELDS` for any. Also gives the numbers of those left out.
    fn some_values(&mut self, target: &Target, command: Command, every: bool) -> (Command, Vec<usize>) {
        let fields = &target.board.settings.order.fields;
        let values = self.numbers(target);
        let given = if every || self.percent(50) { fields.len() } else { self.rng.usize(1..=fields.len()) };
        let mut order: Vec<_> = (0..fields.len()).collect();
        if self.percent(75) {
            return (command.words(values[..given].join(" ")), order.split_off(given));
        }
        self.rng.shuffle(&mut order);
        let pairs = order[..given].iter().map(|at| format!("{} {} ", fields[*at].name, values[*at]));
        (command.arg("FIELDS").arg(given).words(pairs.collect::<String>()), order.split_off(given))
    }

    fn incr(&mut self, target: &Target) -> Command {
        let (frozen, member) = self.subject(target);
        let (command, left_out) = self.some_values(target, target.command("INCR").arg(&member), false);
        let mut options = self.write_options(target, frozen.as_ref(), &member);
        options.extend(self.destination(target));
        self.amend(frozen.as_ref(), &mut options);
        // Without a field left out this sets one that is added to, which is an error.
        let set = self.rng.choice(left_out).or(self.percent(2).then_some(0));
        let confined = options.iter().any(|option| option.name() == "VIEW");
        let chance = if confined || target.board.settings.windows.is_empty() { 50 } else { 5 };
        if let Some(field) = set.filter(|_| self.percent(chance)).map(|at| &target.board.settings.order.fields[at]) {
            options.push(Command::new("SET").arg(&field.name).arg(self.number(field.kind)));
        }
        options.extend(self.percent(15).then(|| Command::new("NOPARTIAL")));
        self.finish(command, options)
    }

    fn set(&mut self, target: &Target) -> Command {
        let (frozen, member) = self.subject(target);
        let mut options = self.write_options(target, frozen.as_ref(), &member);
        options.extend(self.destination(target));
        self.amend(frozen.as_ref(), &mut options);
        if frozen.is_none() && !self.spare_windows(target, &mut options) {
            return self.incr(target);
        }
        let aim = self.aim(&options);
        let every = aim.as_ref().is_some_and(|aim| aim.name() == "BEST") && self.percent(95);
        let (command, _) = self.some_values(target, target.command("SET").arg(&member), every);
        options.extend(aim);
        self.finish(command, options)
    }

    /// Mostly aims a write that sets values away from a board's windows. `false` asks for an increment instead.
    fn spare_windows(&mut self, target: &Target, options: &mut Vec<Command>) -> bool {
        if target.board.settings.windows.is_empty() || (self.wild && self.percent(8)) {
            return true;
        }
        let mut others = target.board.open_views();
        others.retain(|id| !matches!(id, ViewId::Window(_)));
        let Some(view) = self.rng.choice(others).filter(|_| self.wild && self.percent(50)) else {
            return false;
        };
        options.retain(|option| option.name() != "VIEW");
        options.push(Command::new("VIEW").arg(view.name()));
        true
    }

    /// `BEST` or `ALLVIEWS`, which a `RANK.SET` without `VIEW` may need.
    fn aim(&mut self, options: &[Command]) -> Option<Command> {
        let confined = options.iter().any(|option| option.name() == "VIEW");
        match self.rng.u32(0..20) {
            0..7 => Some(Command::new("BEST")),
            7..10 if self.wild => None,
            _ => (!confined).then(|| Command::new("ALLVIEWS")),
        }
    }

    /// `RANK.SET` without values.
    fn edit(&mut self, target: &Target) -> Command {
        let (frozen, member) = self.subject(target);
        let mut options = self.write_options(target, frozen.as_ref(), &member);
        options.extend(self.destination(target));
        self.amend(frozen.as_ref(), &mut options);
        if !options.iter().any(|option| ["META", "IN", "EX", "PX", "PERSIST"].contains(&option.name())) {
            options.push(Command::new("META").arg(self.meta()));
        }
        self.finish(target.command("SET").arg(member), options)
    }

    fn destination(&mut self, target: &Target) -> Vec<Command> {
        let at = self.percent(25).then(|| self.at(target));
        at.into_iter().chain(self.percent(15).then(|| self.open_view(target))).collect()
    }

    fn version(&mut self, target: &Target, member: &str) -> Command {
        let stored = target.board.people.profiles.get(member).map_or(0, |profile| profile.version);
        let departed = target.board.departed.get(member).map_or(0, |(version, _)| *version);
        Command::new("VERSION").arg((stored.max(departed) + self.rng.i64(-1..4)).max(1))
    }

    fn write_options(&mut self, target: &Target, frozen: Option<&ViewId>, member: &str) -> Vec<Command> {
        let mut options = self.profile_options(target);
        match self.rng.u32(0..100) {
            0..5 => options.push(Command::new("NX")),
            5..11 => options.push(Command::new("XX")),
            11..18 => options.push(Command::new("IFEQ").words(self.likely_values(target, frozen, member))),
            _ => {}
        }
        options.extend(self.percent(18).then(|| self.version(target, member)));
        options.extend(self.percent(20).then(|| Command::new(format!("ID id{}", self.rng.u32(0..3)))));
        options.extend(self.percent(5).then(|| Command::new("NOMKBOARD")));
        options
    }

    fn profile_options(&mut self, target: &Target) -> Vec<Command> {
        let mut options: Vec<Command> = Vec::new();
        for _ in 0..self.pick(&[0, 0, 1, 1, 3]) {
            let Some(mut group) = self.group(target) else {
                break;
            };
            if self.percent(12) {
                group.0[2].clear();
            }
            options.retain(|other| other.0[1] != group.0[1]);
            options.push(group);
        }
        options.extend(self.percent(25).then(|| Command::new("META").arg(self.meta())));
        let seconds = life(self.pick(&[0, 0, 1, 3, 100]));
        options.extend(match self.rng.u32(0..100) {
            0..8 => Some(Command::new("EX").arg(seconds)),
            8..12 => Some(Command::new("PX").arg(seconds * 1000)),
            12..16 => Some(Command::new("KEEPTTL")),
            16..20 => Some(Command::new("PERSIST")),
            _ => None,
        });
        options
    }

    fn batch(&mut self, target: &Target, frozen: Option<&ViewId>, members: &[String]) -> Command {
        let mut options = if self.wild || self.percent(30) { self.destination(target) } else { Vec::new() };
        let name = if self.percent(50) && (frozen.is_some() || self.spare_windows(target, &mut options)) {
            "MSET"
        } else {
            "MINCR"
        };
        let mut command = target.command(name).arg(members.len());
        for member in members {
            command = command.arg(member).words(self.numbers(target).join(" "));
        }
        let condition = if name == "MSET" && self.wild { self.pick(&["XX", "NX"]) } else { "XX" };
        options.extend([condition, "KEEPTTL", "NOMKBOARD"].into_iter().filter(|_| self.percent(10)).map(Command::new));
        self.amend(frozen, &mut options);
        if name == "MSET" {
            options.extend(self.aim(&options));
        }
        self.finish(command, options)
    }

    /// Gives most members a score, and some of them a profile.
    pub(super) fn fill(&mut self, target: &Target) -> Vec<Command> {
        self.wild = false;
        let mut members: Vec<_> = (0..self.members).map(|number| self.own_member(target, number)).collect();
        self.rng.shuffle(&mut members);
        let mut commands = vec![target.command("ALTER").words("MAXLEN 0"), self.batch(target, None, &members)];
        for member in &members[..self.pick(&[0, 30, 150, 400])] {
            let mut options = self.profile_options(target);
            options.extend(self.percent(30).then(|| self.version(target, member)));
            let command = target.command("INCR").arg(member).words(self.numbers(target).join(" "));
            commands.push(self.finish(command, options));
        }
        self.wild = true;
        commands
    }

    fn rem(&mut self, target: &Target) -> Command {
        let (frozen, member) = self.subject(target);
        let options = [
            self.percent(35).then(|| self.open_view(target)),
            self.percent(30).then(|| self.version(target, &member)),
            self.percent(15).then(|| Command::new("IFEQ").words(self.likely_values(target, frozen.as_ref(), &member))),
        ];
        let mut options = options.into_iter().flatten().collect();
        self.amend(frozen.as_ref(), &mut options);
        self.finish(target.command("REM").arg(member), options)
    }

    /// `n member ...`, with up to `most` of them.
    pub(super) fn members(&mut self, target: &Target, command: Command, most: usize) -> Command {
        let count = self.rng.usize(1..=most);
        (0..count).fold(command.arg(count), |command, _| command.arg(self.member(target)))
    }

    fn mrem(&mut self, target: &Target) -> Command {
        let count = self.rng.usize(1..=2 + self.members / 3);
        let (frozen, members) = self.subjects(target, count);
        let mut options = Vec::from_iter(self.percent(35).then(|| self.open_view(target)));
        self.amend(frozen.as_ref(), &mut options);
        self.finish(members.iter().fold(target.command("MREM").arg(count), Command::arg), options)
    }

    fn maybe_in_view(&mut self, target: &Target, command: Command) -> Command {
        let view = self.percent(35).then(|| self.open_view(target));
        self.finish(command, view.into_iter().collect())
    }

    pub(super) fn trim(&mut self, target: &Target) -> Command {
        // Outside a burst a large board loses a little at a time.
        let held = target.board.standings().len();
        let slight = self.size == Size::Large && self.percent(60);
        let keep = if slight { held.saturating_sub(self.rng.usize(0..60)) } else { self.rng.usize(0..=held + 1) };
        self.maybe_in_view(target, target.command("TRIM").arg(keep))
    }

    /// Takes hundreds of rows from a board that holds `held`.
    pub(super) fn big_cut(&mut self, target: &Target, held: usize) -> Command {
        let keep = self.pick(&[1, 20, held / 10, held / 3, held / 2]).max(1);
        match self.rng.u32(0..10) {
            0 => self.maybe_in_view(target, target.command("TRIM").arg(0)),
            1 | 2 => target.command("ALTER").arg("MAXLEN").arg(keep),
            3 | 4 => {
                let name = self.pick(&SNAPSHOTS);
                let ending = self.pick(&["REPLACE", "RESET"]);
                target.command("SNAPSHOT").words(format!("{name} TOP {keep} {ending}"))
            }
            _ => self.maybe_in_view(target, target.command("TRIM").arg(keep)),
        }
    }

    pub(super) fn snapshot(&mut self, target: &Target) -> Command {
        let name = if self.percent(3) { self.pick(&["all", "Day", "week:-1"]) } else { self.pick(&SNAPSHOTS) };
        let options = [
            self.percent(40).then(|| Command::new("VIEW").arg(self.view(target))),
            self.percent(30).then(|| Command::new("TOP").arg(self.cut_size())),
            self.percent(30).then(|| Command::new("EX").arg(life(self.rng.i64(0..5)))),
            self.percent(75).then(|| Command::new(self.pick(&["RESET", "REPLACE"]))),
        ];
        self.finish(target.command("SNAPSHOT").arg(name), options.into_iter().flatten().collect())
    }
}
