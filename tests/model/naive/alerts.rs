//! The alerts that a write should publish: the difference between the top before and after it.

use std::collections::BTreeSet;

use super::board::Board;
use super::ranking::Ranking;
use crate::command::in_json;
use crate::expect::{Expect, NIL, is, map, unordered};

impl Board {
    /// The members of the default view, best first, with their ranks.
    pub fn standings(&self) -> Vec<(String, usize)> {
        let ranking = Ranking::of(self, &self.default_view());
        let rows = ranking.rows.iter().enumerate();
        rows.map(|(at, row)| (row.member.into(), ranking.rank(at, self.settings.ties))).collect()
    }

    /// The watched part of `standings`, with members as alerts spell them.
    pub fn watched(&self, standings: &[(String, usize)]) -> BTreeSet<String> {
        standings.iter().take(self.settings.alert_top).map(|(member, _)| in_json(member)).collect()
    }

    /// The alerts of one command. `lifted` is the member that it gave a score, if any.
    pub fn alerts(&self, before: &[(String, usize)], lifted: Option<&str>) -> Expect {
        let (after, top, jump) = (self.standings(), self.settings.alert_top, self.settings.alert_jump);
        let mut alerts = Vec::new();
        let watched = before.iter().take(top).chain(after.iter().take(top));
        for member in watched.map(|(member, _)| member).collect::<BTreeSet<_>>() {
            let row = |standings: &[(String, usize)]| standings.iter().position(|(other, _)| other == member);
            let (previous, rank) = (row(before), row(&after));
            let inside = |row: Option<usize>| row.is_some_and(|row| row < top);
            let rise = previous.zip(rank).map_or(0, |(previous, rank)| previous.saturating_sub(rank));
            let score = match self.entry(&self.default_view(), member) {
                Some(entry) if rank.is_some() => self.settings.order.expect(&entry.score, true),
                Some(_hidden) => Expect::Any,
                None => NIL,
            };
            let events = [
                ("enter", !inside(previous)),
                ("leave", !inside(rank)),
                ("jump", jump > 0 && rise >= jump && lifted == Some(member)),
            ];
            alerts.extend(events.iter().filter(|event| event.1).map(|(event, _)| {
                let member = is(in_json(member));
                map([
                    ("event", is(*event)),
                    ("member", member),
                    ("rank", is(rank.map(|at| after[at].1))),
                    ("previous", is(previous.map(|at| before[at].1))),
                    ("score", score.clone()),
                ])
            }));
        }
        unordered(alerts)
    }
}
