//! Random changes of formula.

use super::settings::WEIGHTS;
use super::{GROUPS, Generator, SHARDS, Target};
use crate::command::Command;
use crate::naive::Model;

impl Generator {
    /// A `RANK.ALTER` that may start a rebuild, after which only a `MULTI` has one right answer.
    pub fn formula_change(&mut self, model: &Model) -> Command {
        let key = self.key();
        self.on(key, model, Self::new_formula)
    }

    /// Changes a formula, most often on every shard, and goes on before the rebuild can.
    pub(super) fn rebuild(&mut self, model: &Model) -> Vec<Command> {
        let change = self.formula_change(model);
        let mut commands = vec![change.clone()];
        if SHARDS.contains(&change.0[1].as_str()) && self.percent(85) {
            commands = SHARDS.map(|key| Command::new("RANK.ALTER").arg(key).words(change.0[2..].join(" "))).into();
        }
        commands.extend(self.percent(50).then(|| Command::new("RANK.INFO").arg(&change.0[1])));
        let mut commands = self.burst(model, commands);
        if self.percent(25) {
            let at = self.rng.usize(1..=commands.len());
            commands.insert(at, self.formula_change(model));
        }
        commands
    }

    fn new_formula(&mut self, target: &Target) -> Command {
        let order = &target.board.settings.order;
        let mut options = Vec::new();
        if order.weighted() || self.percent(5) {
            // Naming every field brings shards that differ together again.
            let chance = self.pick(&[40, 100, 100]);
            for field in &order.all {
                if self.percent(chance) {
                    options.push(Command::new("FIELD").arg(&field.name).arg("WEIGHT").arg(self.pick(&WEIGHTS)));
                }
            }
        }
        if self.percent(if order.weighted() { 30 } else { 90 }) {
            let settings = &target.board.settings;
            let known = self.rng.choice(settings.groups.iter().map(String::as_str)).filter(|_| self.percent(85));
            let group = known.unwrap_or_else(|| self.pick(&GROUPS));
            // Mostly off again, since a board with totals takes no trim.
            let off = self.percent(if settings.totals.contains(group) { 85 } else { 25 });
            options.push(Command::new("GROUP").arg(group).words(if off { "TOTALS OFF" } else { "TOTALS" }));
        }
        if options.is_empty() || self.percent(15) {
            let which = self.rng.usize(0..5);
            options.push(self.setting(which));
        }
        self.finish(target.command("ALTER"), options)
    }
}
