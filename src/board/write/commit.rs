//! Carrying out a write's plan, and completing its receipt.

use super::Editor;
use super::plan::Plan;
use super::request::{Deadline, Receipt, Write};
use crate::board::effect::{Details, Effect, Scores};
use crate::board::views::RANKED;
use crate::calendar::SECOND;
use crate::index::Id;

impl Editor<'_> {
    #[inline(always)]
    pub(super) fn commit_plan(&mut self, write: &Write, mut id: Option<Id>, plan: &Plan, receipt: &mut Receipt) {
        let view = write.route.views[0];
        // Details show in `all` too, where a write to another view does not know the member's place.
        self.touch_rows_from(if view.is_none() { plan.old_index.unwrap_or(usize::MAX) } else { 0 });
        if !plan.moves.views.is_empty() {
            id = Some(self.commit_moves(write, id, plan, receipt));
        }
        if let Some(id) = id {
            self.commit_details(write, id);
        }
        for &(topic, entry) in &plan.remembered {
            self.record(&Effect::Remember { topic, entry });
            self.board.members.map_mut(topic).put(entry);
        }
        if self.board.settings.max_len > 0 {
            plan.moves.views.iter().for_each(|&view| self.enforce_max_len(view));
            if self.key_in(view, self.board.members.names().find(write.member.name())).is_none() {
                receipt.rank = None;
                receipt.key.clear();
            }
        }
    }

    #[inline(always)]
    fn touch_rows_from(&mut self, index: usize) {
        self.summary.intact_rows = self.summary.intact_rows.min(index);
    }

    #[inline(always)]
    fn commit_moves(&mut self, write: &Write, id: Option<Id>, plan: &Plan, receipt: &mut Receipt) -> Id {
        let (member, moves) = (write.member.name(), &plan.moves);
        let watch = self.watch(member);
        for (view, old) in moves.views.iter().zip(&moves.old) {
            // A period appears with its first write.
            if let Some(period) = view.filter(|_| old.is_none() && self.board.views.index_of(*view).is_none()) {
                self.commit(Effect::Open { period, span: self.board.span(period) });
            }
        }
        let scores = Scores { fields: write.changes.len(), numbers: plan.numbers[..].into() };
        self.record(&Effect::Scores { member, views: moves.views[..].into(), scores });
        let id = id.unwrap_or_else(|| self.board.add(member));
        let index = self.board.move_rows(id, moves);
        if moves.views[0] == write.route.views[0] {
            let ranking = &self.board.views.get(moves.views[0]).expect("an open view").ranking;
            let key = &moves.words[..ranking.rows().width()];
            receipt.key.clear();
            receipt.key.extend(key.iter().copied());
            if !self.board.members.table().is_hidden(id) {
                let spot = || ranking.rows().spot_at(RANKED, index);
                receipt.rank = Some(ranking.rank_at(self.board.settings.ties, spot, index, key));
                self.touch_rows_from(index);
            }
        }
        self.report(watch, member);
        id
    }

    /// Commits those of the write's details that differ from the member's.
    #[inline(always)]
    fn commit_details(&mut self, write: &Write, id: Id) {
        let (rules, table, member_ttl) = (write.rules, self.board.members.table(), self.board.settings.member_ttl);
        let deadline = match rules.deadline {
            Deadline::Default if member_ttl > 0 && !write.changes.is_empty() => {
                Some(Some(self.now + member_ttl as i64 * SECOND))
            }
            Deadline::Default | Deadline::Keep => None,
            Deadline::Persist => self.board.members.deadlines().holds(id).then_some(None),
            Deadline::After(duration) => Some(Some(self.now + duration)),
        };
        let is_new = |&(dimension, value): &(u8, &[u8])| table.group_value(dimension.into(), id) != value;
        let meta = rules.meta.filter(|&meta| table.meta(id) != Some(meta));
        if deadline.is_some() || meta.is_some() || rules.version.is_some() || rules.groups.iter().any(is_new) {
            let groups = rules.groups.iter().copied().filter(is_new).collect();
            let details = Details { meta, version: rules.version, groups };
            self.board.set_details(id, &details, deadline);
            self.record(&Effect::Details { member: write.member.name(), details, deadline });
        }
    }
}
