//! Random members, numbers, times and view names.

use jiff::Timestamp;
use jiff::tz::Offset;

use super::{GROUPS, Generator, SHARDS, SNAPSHOTS, Size, Target};
use crate::command::Command;
use crate::naive::{Kind, Number, Unit, ViewId};
use crate::timeline::{DAY, DRIFT, HOUR, MINUTE, TICK, in_window, rfc3339, tick_of};

/// Short and long names, shared prefixes, bytes that are not UTF-8, and words that look like syntax.
fn name(id: usize) -> String {
    match (id, id % 7) {
        (3, _) => String::new(),
        (6, _) => "VIEW".into(),
        (12, _) => "AMEND".into(),
        (_, 0) => format!("a-player-with-a-long-name-{id}"),
        (_, 1) => format!("\u{ff}{id}\0"),
        (_, 2) => format!("<\u{c3}\u{a9}\"{id}\\\n"),
        (_, 3) => format!("{id:0width$}", width = 6 + id % 20),
        _ => format!("m{id}"),
    }
}

impl Generator {
    /// The member of this number that belongs in the target's shard.
    pub(super) fn own_member(&self, target: &Target, number: usize) -> String {
        let shard = SHARDS.iter().position(|key| key[1..] == target.key[1..]).unwrap_or(0);
        name(number * SHARDS.len() + shard)
    }

    pub(super) fn member(&mut self, target: &Target) -> String {
        if self.rng.u32(0..300) == 0 {
            return name(self.rng.usize(..self.members * SHARDS.len()));
        }
        // On a large board a few members come up often, so that their IDs, caps and versions matter.
        let range = if self.size == Size::Large && self.percent(40) { 12 } else { self.members };
        let number = self.rng.usize(..range);
        self.own_member(target, number)
    }

    pub(super) fn number(&mut self, kind: Kind) -> String {
        let whole = self.rng.i64(-self.spread / 4 - 1..self.spread);
        match self.rng.u32(0..400) {
            0 | 1 if self.wild => self.extreme(kind),
            2 if self.wild => self.pick(&["nan", "inf", "1,000", "0.0000000001", "1e400", "-0", "0.5"]).into(),
            3..12 if whole >= 0 => {
                self.pick(&["+#", "#.0", "00#", "#0E-1", "#.000e0"]).replace('#', &whole.to_string())
            }
            12..100 if kind == Kind::Float => {
                format!("{whole}.{}", self.pick(&["5", "25", "1", "7"]))
            }
            12..100 if kind.digits() > 0 => {
                format!("{whole}.{}", self.pick(&["5", "25", "01", "10"]))
            }
            _ => whole.to_string(),
        }
    }

    fn extreme(&mut self, kind: Kind) -> String {
        if kind == Kind::Float {
            return self.pick(&["1.7e308", "-1.7e308", "5e-324", "1e17", "0.00001", "9007199254740993"]).into();
        }
        let units = self.pick(&[i64::MAX, i64::MIN, i64::MAX - 5, i64::MAX / 2, 1 << 53, 1 << 32, -(1 << 31)]);
        kind.print(Number::Exact(units.into()))
    }

    /// One value for each field.
    pub(super) fn numbers(&mut self, target: &Target) -> Vec<String> {
        target.board.settings.order.fields.iter().map(|field| self.number(field.kind)).collect()
    }

    /// Most often the member's present values in that view, or in the default one.
    pub(super) fn likely_values(&mut self, target: &Target, view: Option<&ViewId>, member: &str) -> String {
        let order = &target.board.settings.order;
        match target.board.entry(view.unwrap_or(&target.board.default_view()), member) {
            Some(entry) if self.percent(70) => {
                let values = order.fields.iter().zip(order.values(&entry.score));
                values.map(|(field, value)| field.kind.print(value)).collect()
            }
            _ => self.numbers(target),
        }
        .join(" ")
    }

    pub(super) fn meta(&mut self) -> String {
        match self.rng.u32(0..10) {
            0 => String::new(),
            1 => "x".repeat(self.pick(&[40, 300, 5000])),
            2 => "</script>\u{80}\0\"".into(),
            _ => format!("about {}", self.rng.u32(0..1000)),
        }
    }

    /// `IN group value`, where the board has groups, and rarely where it has not.
    pub(super) fn group(&mut self, target: &Target) -> Option<Command> {
        let groups = &target.board.settings.groups;
        let group = match self.wild && self.percent(2) {
            true => self.pick(&GROUPS).to_owned(),
            false => self.rng.choice(groups)?.clone(),
        };
        Some(Command::new("IN").arg(&group).arg(self.group_value(&group)))
    }

    pub(super) fn group_value(&mut self, group: &str) -> String {
        let values = if group == GROUPS[1] { 2 + self.members / 8 } else { 3 };
        match self.rng.usize(..values) {
            2 => "a group with a long name, <\u{fe}>".into(),
            number => format!("v{number}"),
        }
    }

    /// `AT time`: often on a boundary or a microsecond before it, and sometimes too far ahead.
    pub(super) fn at(&mut self, target: &Target) -> Command {
        let (now, windows) = (target.model.now, &target.board.settings.windows);
        let unit = self.pick(&Unit::ALL);
        let tick = match self.rng.u32(0..20) {
            0..11 => tick_of(now) + TICK * self.rng.i64(-4..2),
            11..14 => tick_of(now) + TICK * self.rng.i64(2..6),
            14 if !windows.is_empty() => target.board.window_start(self.pick(windows)),
            14..17 => target.board.current(unit).start,
            17 | 18 => tick_of(now - self.rng.i64(HOUR..3 * DAY)),
            _ => tick_of(now - self.rng.i64(DAY..900 * DAY)),
        };
        let anywhere = self.rng.i64(0..TICK);
        let time = tick + self.pick(&[0, 0, -1, -1000, 7 * MINUTE, anywhere]);
        let time = if in_window(time) { time + DRIFT } else { time };
        Command::new("AT").arg(match self.rng.u32(0..3) {
            0 => (time / 1000).to_string(),
            1 => rfc3339(time),
            _ => Timestamp::from_microsecond(time).unwrap().display_with_offset(Offset::constant(-7)).to_string(),
        })
    }

    /// The name of a view, most often one that exists.
    pub(super) fn view(&mut self, target: &Target) -> String {
        let settings = &target.board.settings;
        let any = self.pick(&Unit::ALL);
        let autosnap = self.percent(30);
        let units = if autosnap { &settings.autosnaps } else { &settings.periods };
        let unit = self.rng.choice(units.keys().copied()).or(self.percent(15).then_some(any));
        let prefix = if autosnap { "all:" } else { "" };
        match (self.rng.u32(0..20), unit) {
            (0..2, Some(unit)) => format!("{prefix}{}", unit.word()),
            (2, Some(unit)) => unit.word().to_uppercase(),
            (3..7, Some(unit)) => format!("{prefix}{}:-{}", unit.word(), self.pick(&[1, 1, 1, 2, 3, 4, 30, 31])),
            (7..9, Some(unit)) => {
                let time = target.model.now + self.pick(&[HOUR, -HOUR, -DAY, DAY, -8 * DAY]);
                format!("{prefix}{}", settings.calendar.name(unit, time))
            }
            (10, _) if self.percent(20) => self.pick(&["hour:last2", "day:last7", "day:last4"]).into(),
            (9, _) => self.pick(&SNAPSHOTS).into(),
            _ => self.rng.choice(target.board.listed().into_keys()).unwrap(),
        }
    }

    /// `VIEW name`, most often of an open view.
    pub(super) fn open_view(&mut self, target: &Target) -> Command {
        let open = self.rng.choice(target.board.open_views()).unwrap_or_else(|| target.board.default_view());
        Command::new("VIEW").arg(if self.wild && self.percent(25) { self.view(target) } else { open.name() })
    }
}
