//! Random changes to frozen views, hiding and renames.

use super::{Generator, Target};
use crate::command::Command;
use crate::naive::ViewId;

/// What a write to a frozen view alone does not take.
const FOR_THE_LIVING: [&str; 5] = ["VERSION", "EX", "PX", "KEEPTTL", "PERSIST"];

impl Generator {
    /// A frozen view, most often one that has rows.
    fn frozen_view(&mut self, target: &Target) -> Option<ViewId> {
        let held = self.rng.choice(target.board.frozen_views()).filter(|_| self.percent(80));
        held.or_else(|| target.board.resolve(Some(&self.view(target))).ok().filter(|id| !target.board.is_open(id)))
    }

    /// Most often a member that has a row in the view.
    fn member_in(&mut self, target: &Target, id: &ViewId) -> String {
        let held = target.board.views.get(id).and_then(|view| self.rng.choice(view.scores.keys()));
        let chance = if target.board.has_top(id) { 90 } else { 50 };
        held.filter(|_| self.percent(chance)).cloned().unwrap_or_else(|| self.member(target))
    }

    /// Sometimes a frozen view to amend, and members to do it for.
    pub(super) fn subjects(&mut self, target: &Target, count: usize) -> (Option<ViewId>, Vec<String>) {
        let frozen = if self.percent(18) { self.frozen_view(target) } else { None };
        let members = (0..count).map(|_| match &frozen {
            Some(id) => self.member_in(target, id),
            None => self.member(target),
        });
        let members = members.collect();
        (frozen, members)
    }

    pub(super) fn subject(&mut self, target: &Target) -> (Option<ViewId>, String) {
        let (frozen, mut members) = self.subjects(target, 1);
        (frozen, members.remove(0))
    }

    /// Aims a write or a removal at the frozen view. Without one, it may get an `AMEND` all the same.
    pub(super) fn amend(&mut self, frozen: Option<&ViewId>, options: &mut Vec<Command>) {
        let is_late = options.iter().any(|option| option.name() == "AT");
        if let Some(id) = frozen {
            let tidy = self.percent(95);
            options.retain(|option| option.name() != "VIEW" && !(tidy && FOR_THE_LIVING.contains(&option.name())));
            options.push(Command::new("VIEW").arg(id.name()));
        }
        if frozen.is_some() || self.percent(if is_late { 50 } else { 4 }) {
            options.push(Command::new("AMEND"));
        }
    }

    /// `RANK.HIDE` or `RANK.UNHIDE`.
    pub(super) fn hiding(&mut self, target: &Target, hide: bool) -> Command {
        let (board, frozen) = (target.board, self.frozen_view(target).filter(|_| self.percent(50)));
        let people = frozen.as_ref().map_or(&board.people, |id| board.people_of(id));
        let member = match (self.rng.choice(&people.hidden), &frozen) {
            (Some(hidden), _) if !hide || self.percent(10) => hidden.clone(),
            (_, Some(id)) => self.member_in(target, id),
            _ => self.member(target),
        };
        let reach = match (self.rng.u32(0..20), frozen) {
            (0, _) => Some(Command::new("VIEW").arg(self.view(target))),
            (1..7, _) => Some(Command::new("ALLVIEWS")),
            (7..19, Some(id)) => Some(Command::new("VIEW").arg(id.name())),
            _ => None,
        };
        self.finish(target.command(if hide { "HIDE" } else { "UNHIDE" }).arg(member), reach.into_iter().collect())
    }

    pub(super) fn rename(&mut self, target: &Target) -> Command {
        // No write gives these a row, so one of them is often free.
        let [old, new] = [25, 30].map(|chance| {
            let spare = self.members + self.rng.usize(..3);
            if self.percent(chance) { self.own_member(target, spare) } else { self.member(target) }
        });
        let taken = target.board.views.keys().any(|id| target.board.entry(id, &new).is_some());
        let join = self.percent(if taken { 92 } else { 30 }).then(|| Command::new(self.pick(&["SUM", "BEST"])));
        self.finish(target.command("RENAME").arg(old).arg(new), join.into_iter().collect())
    }
}
