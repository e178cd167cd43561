//! Noticing who enters and leaves the top rows.

use super::Editor;
use crate::board::views::{OpenId, RANKED, RankedRows, ViewName};
use crate::index::Key;

/// One cut reports at most so many members, so that it cannot stall the server.
const MAX_CUT_ALERTS: usize = 1_000;

pub struct Alert {
    pub event: &'static str,
    pub member: Vec<u8>,
    pub rank: Option<usize>,
    pub previous: Option<usize>,
    pub key: Option<Key>,
}

/// The default view just before one member changes.
pub(super) struct Watch {
    view: OpenId,
    /// The member's index and rank.
    own: Option<(usize, usize)>,
    /// The ranks of the last row inside the top and of the first outside.
    edge: [Option<usize>; 2],
}

impl Editor<'_> {
    /// The rows that alerts are about. `MAXLEN` leaves no others.
    fn top(&self) -> usize {
        let settings = &self.board.settings;
        let top = if settings.max_len > 0 { settings.alert_top.min(settings.max_len) } else { settings.alert_top };
        top.try_into().unwrap_or(usize::MAX)
    }

    fn default_view(&self) -> OpenId {
        self.board.identify(&ViewName::Default, self.now).open_id().expect("a default view that can be open")
    }

    fn ranked_rows(&self, view: OpenId) -> Option<RankedRows<'_>> {
        Some(RankedRows::whole(self.board.members.table(), &self.board.views.get(view)?.ranking))
    }

    fn rank(&self, view: OpenId, index: usize, key: &[u64]) -> Option<usize> {
        let ranking = &self.board.views.get(view)?.ranking;
        Some(ranking.rank_at(self.board.settings.ties, ranking.rows().spot_at(RANKED, index), key))
    }

    /// The name, key and rank of a row.
    fn ranked_row(&self, view: OpenId, index: usize) -> Option<(Vec<u8>, Key, usize)> {
        let (id, key) = self.ranked_rows(view)?.row(index)?;
        let rank = self.rank(view, index, &key)?;
        Some((self.board.members.names().get(id).to_vec(), key, rank))
    }

    fn place_of(&self, view: OpenId, member: &[u8]) -> Option<(usize, usize)> {
        let (_, index, key) = self.ranked_rows(view)?.find(member)?;
        Some((index, self.rank(view, index, &key)?))
    }

    #[inline(always)]
    pub(super) fn watch(&self, member: &[u8]) -> Option<Box<Watch>> {
        (self.board.settings.alert_top > 0).then(|| self.start_watch(member))
    }

    fn start_watch(&self, member: &[u8]) -> Box<Watch> {
        let (view, top) = (self.default_view(), self.top());
        let edge = [top - 1, top].map(|index| self.ranked_row(view, index).map(|row| row.2));
        Box::new(Watch { view, own: self.place_of(view, member), edge })
    }

    #[inline(always)]
    pub(super) fn report(&mut self, watch: Option<Box<Watch>>, member: &[u8]) {
        if let Some(watch) = watch {
            self.end_watch(&watch, member);
        }
    }

    fn end_watch(&mut self, watch: &Watch, member: &[u8]) {
        let (view, top, jump) = (watch.view, self.top(), self.board.settings.alert_jump);
        let (before, after) = (watch.own, self.place_of(view, member));
        let [was_in, is_in] = [before, after].map(|place| place.is_some_and(|place| place.0 < top));
        let gain = before.zip(after).map_or(0, |(before, after)| before.0.saturating_sub(after.0));
        let events = [
            ("enter", is_in && !was_in),
            ("leave", was_in && !is_in),
            ("jump", is_in && jump > 0 && gain as u64 >= jump),
        ];
        for (event, _) in events.into_iter().filter(|event| event.1) {
            let key = self.key_in(view, self.board.members.names().find(member));
            let [previous, rank] = [before, after].map(|place| place.map(|place| place.1));
            self.alerts.push(Alert { event, member: member.to_vec(), rank, previous, key });
        }
        let (event, index, previous) =
            if is_in { ("leave", top, watch.edge[0]) } else { ("enter", top - 1, watch.edge[1]) };
        if let Some((member, key, rank)) = self.ranked_row(view, index).filter(|_| was_in != is_in) {
            let stays = self.board.settings.max_len == 0 || (index as u64) < self.board.settings.max_len;
            self.alerts.push(Alert { event, member, rank: stays.then_some(rank), previous, key: stays.then_some(key) });
        }
    }

    /// Reports the top rows that cutting `view` to `keep` is about to remove.
    pub(super) fn report_cut(&mut self, view: OpenId, keep: u64) {
        if self.board.settings.alert_top == 0 || view != self.default_view() {
            return;
        }
        for index in (keep.try_into().unwrap_or(usize::MAX)..self.top()).take(MAX_CUT_ALERTS) {
            let Some((member, _, rank)) = self.ranked_row(view, index) else { break };
            self.alerts.push(Alert { event: "leave", member, rank: None, previous: Some(rank), key: None });
        }
    }
}
