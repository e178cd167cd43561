//! A ranking is a list that is sorted afresh for every question.

use super::board::{Board, Profile, ViewId};
use super::order::Entry;
use super::settings::Ties;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub member: &'a str,
    pub entry: &'a Entry,
    pub profile: Option<&'a Profile>,
    pub open: bool,
}

impl<'a> Row<'a> {
    pub fn key(&self) -> (&'a str, &'a Entry) {
        (self.member, self.entry)
    }

    pub fn group(&self, name: &str) -> Option<&'a str> {
        self.entry.groups.as_ref().or(self.profile.map(|profile| &profile.groups))?.get(name).map(String::as_str)
    }
}

pub struct Ranking<'a> {
    pub rows: Vec<Row<'a>>,
    /// The shared and the dense rank of each row.
    ranks: Vec<(usize, usize)>,
}

impl<'a> Ranking<'a> {
    /// Numbers rows that are in order already.
    pub fn new(rows: Vec<Row<'a>>) -> Self {
        let runs = rows.chunk_by(|a, b| a.entry.score == b.entry.score);
        let mut ranks = Vec::new();
        for (before, run) in runs.enumerate() {
            ranks.extend(std::iter::repeat_n((ranks.len() + 1, before + 1), run.len()));
        }
        Self { rows, ranks }
    }

    pub fn of(board: &'a Board, view: &ViewId) -> Self {
        Self::merged(&[(board, view.clone())])
    }

    pub fn merged(sources: &[(&'a Board, ViewId)]) -> Self {
        let mut rows = Vec::new();
        for (board, id) in sources {
            let (people, open) = (board.people_of(id), board.is_open(id));
            let scores = board.views.get(id).into_iter().flat_map(|view| &view.scores);
            for (member, entry) in scores.filter(|(member, _)| !people.hidden.contains(*member)) {
                rows.push(Row { member, entry, profile: people.profiles.get(member), open });
            }
        }
        if let Some(order) = sources.first().map(|(board, id)| board.order_of(id)) {
            rows.sort_by(|a, b| order.rows(a.key(), b.key()));
        }
        Self::new(rows)
    }

    pub fn filter(&self, keep: impl FnMut(&Row<'a>) -> bool) -> Self {
        Self::new(self.rows.iter().copied().filter(keep).collect())
    }

    pub fn within(&self, group: &str, value: &str) -> Self {
        self.filter(|row| row.group(group) == Some(value))
    }

    pub fn find(&self, member: &str) -> Option<usize> {
        self.rows.iter().position(|row| row.member == member)
    }

    pub fn rank(&self, at: usize, ties: Ties) -> usize {
        match ties {
            Ties::Unique => at + 1,
            Ties::Shared => self.ranks[at].0,
            Ties::Dense => self.ranks[at].1,
        }
    }

    pub fn rank_of(&self, member: &str, ties: Ties) -> Option<usize> {
        self.find(member).map(|at| self.rank(at, ties))
    }
}
