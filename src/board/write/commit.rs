//! Recording a write's plan, carrying it out, and completing its receipt.

use super::plan::Plan;
use super::prefetch::Places;
use super::request::{Receipt, Status, Write};
use super::{Editor, Log};
use crate::board::apply::Moves;
use crate::board::effect::{Effect, Scores};
use crate::board::views::{OpenId, RANKED};
use crate::index::{Burst, Id, Need, trickle};

impl Log<'_> {
    #[inline(always)]
    pub(super) fn record_plan(&mut self, write: &Write, plan: &Plan) {
        let (member, moves, before) = (write.member.name(), &plan.moves, self.summary.effects);
        if !moves.views.is_empty() {
            let scores = Scores { fields: write.changes.len(), numbers: plan.numbers[..].into() };
            self.record_borrowed(Effect::Scores { member, views: moves.views[..].into(), scores });
        }
        if !plan.sums.is_empty() {
            for ((window, unit), numbers) in write.route.windows().zip(plan.sums.chunks(write.changes.len() + 1)) {
                let scores = Scores { fields: write.changes.len(), numbers: numbers.into() };
                self.record_borrowed(Effect::Sums { member, window, unit, scores });
            }
        }
        if let Some((details, deadline)) = plan.details.clone() {
            self.record(&Effect::Details { member, details, deadline });
        }
        for &(topic, entry, _) in &plan.remembered {
            self.record_borrowed(Effect::Remember { topic, entry });
        }
        self.summary.changed |= self.summary.effects > before;
    }
}

impl Editor<'_> {
    /// Records the plan of a write that is alone, and unless more may follow, sends it on. Telling watchers
    /// and replicas takes about as long as its new places take to arrive, so the two take turns.
    #[inline(always)]
    pub(super) fn record_alone(&mut self, write: &Write, id: Option<Id>, plan: &mut Plan, reaches_back: bool) {
        let (mut places, burst) = (Places::new(), &mut Burst::alone());
        self.board.approach_moves(id, &plan.moves, &mut places, burst);
        burst.fire(Need::Soon);
        self.log.record_plan(write, plan);
        // What `MAXLEN` will evict is not known yet.
        let is_last = self.log.summary.changed && self.board.settings.max_len == 0 && !reaches_back;
        if is_last {
            self.log.stamp(self.time, self.stamp);
        }
        trickle::release();
        self.board.choose_leaves(&mut places, Need::Now, burst);
        burst.touch(Need::Soon);
        if is_last {
            self.log.journal.signal();
        }
        self.board.fetch_leaves(&places, burst);
        burst.fire(Need::Now);
        self.board.head_for(&places, &mut plan.moves);
        if is_last {
            self.log.close();
            trickle::release();
        }
    }

    /// A period or a window appears with its first write.
    #[inline(always)]
    pub(super) fn open_views_of(&mut self, moves: &Moves) {
        for (&view, old) in moves.views.iter().zip(&moves.old) {
            if old.is_none() && self.board.views.index_of(view).is_none() {
                self.open_view(view);
            }
        }
    }

    #[cold]
    fn open_view(&mut self, view: OpenId) {
        self.commit(match view {
            OpenId::All => unreachable!("`all` is always open"),
            OpenId::Period(period) => Effect::Open { period, span: self.board.span(period) },
            OpenId::Window(window) => Effect::OpenWindow { window, reach: self.board.reach_at(window, self.time) },
        });
    }

    /// Before a member changes groups: the periods that have ended are to keep the ones that it has.
    pub(super) fn pin_ended(&mut self) {
        let ended = self.board.views.open().iter().filter(|open| open.span().to <= self.time && !open.is_parked());
        let periods = ended.filter(|open| open.ranking.pinned().is_none()).filter_map(|open| open.id.period());
        periods.collect::<Vec<_>>().into_iter().for_each(|period| self.commit(Effect::Pin { period }));
    }

    /// For a write with `IN`. Returns whether it goes to a period that has groups of its own.
    #[inline(never)]
    pub(super) fn pin_for(&mut self, write: &Write, plan: &Plan) -> bool {
        if plan.details.as_ref().is_some_and(|(details, _)| !details.groups.is_empty()) {
            self.pin_ended();
        }
        let mut views = write.route.views.iter().filter_map(|&view| self.board.views.get(view));
        views.any(|open| open.ranking.pinned().is_some())
    }

    #[inline(never)]
    pub(super) fn regroup_pinned(&mut self, write: &Write, status: Status) {
        let member = write.member.name();
        let Some(id) = self.board.members.names().find(member).filter(|_| status.is_written()) else { return };
        for period in write.route.views.iter().filter_map(|view| view.period()) {
            let ranking = self.board.views.get(OpenId::Period(period)).map(|open| &open.ranking);
            let Some(pinned) = ranking.filter(|it| it.holds(id)).and_then(|it| it.pinned()) else { continue };
            let mut groups = write.rules.groups.to_vec();
            groups.retain(|&(dimension, value)| pinned.value(dimension.into(), id) != value);
            if !groups.is_empty() {
                self.commit(Effect::Regroup { member, period, groups });
            }
        }
    }

    /// Does what `record_plan` recorded, in the same order.
    #[inline(always)]
    pub(super) fn commit_plan(
        &mut self,
        write: &Write,
        mut id: Option<Id>,
        plan: &Plan,
        mut receipt: Option<&mut Receipt>,
    ) {
        let view = write.route.lead();
        // Details show in `all` too, where a write to another view does not know the member's place.
        self.touch_rows_from(if view == Some(OpenId::All) {
            plan.old.filter(|old| old.tree == RANKED).map_or(usize::MAX, |old| old.index)
        } else {
            0
        });
        if !plan.moves.views.is_empty() {
            id = Some(self.commit_moves(write, id, &plan.moves, receipt.as_deref_mut()));
        }
        if !plan.sums.is_empty() {
            self.commit_sums(write, id.expect("a member with a row"), &plan.sums);
        }
        if let Some((details, deadline)) = &plan.details {
            // A write that goes only to frozen periods gives its member no row.
            let id = id.unwrap_or_else(|| self.board.add(write.member.name()));
            self.board.set_details(id, details, *deadline);
        }
        for &(topic, entry, slot) in &plan.remembered {
            self.board.members.map_mut(topic).put(entry, slot);
        }
        if self.board.settings.max_len > 0 {
            plan.moves.views.iter().for_each(|&view| self.enforce_max_len(view));
            let is_evicted = |view| self.key_in(view, self.board.members.names().find(write.member.name())).is_none();
            if let Some(receipt) = receipt.filter(|_| view.is_some_and(is_evicted)) {
                receipt.rank = None;
                receipt.key.clear();
            }
        }
    }

    #[inline(never)]
    fn commit_sums(&mut self, write: &Write, id: Id, sums: &[i64]) {
        let fields = write.changes.len();
        for ((window, unit), numbers) in write.route.windows().zip(sums.chunks(fields + 1)) {
            let index = self.board.views.index_of(OpenId::Window(window)).expect("an open window");
            self.board.set_sums(index, unit, id, &numbers[..fields]);
        }
    }

    #[inline(always)]
    fn touch_rows_from(&mut self, index: usize) {
        self.log.summary.intact_rows = self.log.summary.intact_rows.min(index);
    }

    #[inline(always)]
    fn commit_moves(&mut self, write: &Write, id: Option<Id>, moves: &Moves, receipt: Option<&mut Receipt>) -> Id {
        let (member, watch) = (write.member.name(), self.watch(write.member.name()));
        let id = id.unwrap_or_else(|| self.board.add(member));
        let spot = self.board.move_rows(id, moves);
        let is_lead = Some(moves.views[0]) == write.route.lead();
        let is_ranked = is_lead && spot.tree == RANKED;
        if is_ranked {
            self.touch_rows_from(spot.index);
        }
        if let Some(receipt) = receipt.filter(|_| is_lead) {
            let ranking = &self.board.views.get(moves.views[0]).expect("an open view").ranking;
            let key = &moves.words[..ranking.rows().width()];
            receipt.key.clear();
            key.iter().for_each(|&word| receipt.key.push(word));
            receipt.rank = is_ranked.then(|| ranking.rank_at(self.board.settings.ties, spot, key));
        }
        self.report(watch, member);
        id
    }
}
