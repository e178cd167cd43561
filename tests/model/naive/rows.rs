//! What a read looks at, and how it shows a row with its extras.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::args::Args;
use super::board::{Board, Profile, ViewId};
use super::order::{Order, Place, TieBreak};
use super::ranking::{Ranking, Row};
use super::settings::{Settings, Ties};
use super::{Answer, Refusal::Error, Refusal::Unspecified};
use crate::command::in_json;
use crate::expect::{Expect, NIL, is};
use crate::timeline::DRIFT;

/// What a sorted set cannot answer.
const NEEDS_BOARD: [&str; 11] = [
    "VIEW",
    "IN",
    "AFTER",
    "BEFORE",
    "WITHMETA",
    "WITHTIME",
    "WITHVERSION",
    "WITHTTL",
    "WITHGROUPS",
    "WITHPOSITION",
    "SINCE",
];

pub struct Reader<'a> {
    pub args: &'a Args<'a>,
    /// Empty if every key is missing.
    pub sources: Vec<(&'a Board, ViewId)>,
    pub ties: Ties,
    /// The rows that the read is about: under `IN`, that group's.
    pub ranking: Ranking<'a>,
    whole: Ranking<'a>,
    since: Ranking<'a>,
    groups: RefCell<BTreeMap<(&'a str, &'a str), Ranking<'a>>>,
}

pub fn has_repeats(rows: &[Row]) -> bool {
    rows.iter().map(|row| row.member).collect::<BTreeSet<_>>().len() < rows.len()
}

/// Shards merge only where their views' weights agree.
fn check_weights(sources: &[(&Board, ViewId)], args: &Args) -> Answer<()> {
    let orders: Vec<_> = sources.iter().map(|(board, id)| board.order_of(id)).collect();
    if sources.len() > 1 && sources.iter().any(|(board, id)| board.has_unsure_weights(id)) {
        Err(Unspecified)
    } else if orders.iter().any(|order| !order.agrees(orders[0])) {
        Err(Error)
    } else if args.has("WITHPOSITION") && orders.iter().any(|order| *order != orders[0]) {
        Err(Unspecified)
    } else {
        Ok(())
    }
}

fn check_options(boards: &[&Board], args: &Args, ties: Ties) -> Answer<()> {
    for Board { settings, .. } in boards {
        let sorted_set = settings.order.tie_break == TieBreak::SortedSet;
        if !settings.order.agrees_but_for_weights(&boards[0].settings.order)
            || (ties == Ties::Dense && settings.ties != Ties::Dense)
            || args.text("IN").is_some_and(|group| !settings.groups.iter().any(|known| known == group))
            || (sorted_set && NEEDS_BOARD.iter().any(|option| args.has(option)))
        {
            return Err(Error);
        }
        if args.has("WITHGROUPS") && settings.groups != boards[0].settings.groups {
            return Err(Unspecified);
        }
    }
    Ok(())
}

impl<'a> Reader<'a> {
    pub fn new(boards: &[&'a Board], args: &'a Args<'a>) -> Answer<Self> {
        let own_ties = boards.first().map_or(Ties::Unique, |board| board.settings.ties);
        let ties = args.text("TIES").map_or(own_ties, Ties::parse);
        check_options(boards, args, ties)?;
        let views = |option| -> Answer<Vec<_>> {
            boards.iter().map(|board| Ok((*board, board.resolve(args.text(option))?))).collect()
        };
        let narrowed = |ranking: &Ranking<'a>| match args.values("IN") {
            Some(pair) => ranking.within(&pair[0], &pair[1]),
            None => ranking.filter(|_| true),
        };
        let sources = views("VIEW")?;
        let earlier = if args.has("SINCE") { views("SINCE")? } else { Vec::new() };
        check_weights(&sources, args)?;
        check_weights(&earlier, args).map_err(|_| Unspecified)?;
        let (whole, since) = (Ranking::merged(&sources), Ranking::merged(&earlier));
        // A member in two shards has no one rank in a group or in another view.
        if has_repeats(&since.rows) || (args.has("WITHGROUPS") && has_repeats(&whole.rows)) {
            return Err(Unspecified);
        }
        Ok(Self {
            args,
            sources,
            ties,
            ranking: narrowed(&whole),
            since: narrowed(&since),
            whole,
            groups: RefCell::default(),
        })
    }

    fn settings(&self) -> &'a Settings {
        &self.sources[0].0.settings
    }

    pub fn order(&self) -> Option<&'a Rc<Order>> {
        self.sources.first().map(|(board, id)| board.order_of(id))
    }

    fn text(&self, bytes: &str) -> Expect {
        if self.args.has("JSON") { is(in_json(bytes)) } else { is(bytes) }
    }

    /// The rows at these offsets, as far as there are any.
    pub fn rows(&self, offsets: impl IntoIterator<Item = usize>) -> Vec<Expect> {
        let offsets = offsets.into_iter().filter(|at| *at < self.ranking.rows.len());
        offsets.map(|at| self.row(at, self.ranking.rank(at, self.ties))).collect()
    }

    pub fn row(&self, at: usize, rank: usize) -> Expect {
        let row = self.ranking.rows[at];
        let score = self.order().unwrap().expect(&row.entry.score, self.args.has("JSON"));
        self.shape(is(rank), row.member, score, |extra| {
            self.ranked_extra(extra, at).or_else(|| self.profile_extra(extra, row.profile, row.open))
        })
    }

    /// The rows of `RANK.SCAN … HIDDEN`.
    pub fn hidden_rows(&self) -> Vec<Expect> {
        let Some((board, view)) = self.sources.first() else {
            return Vec::new();
        };
        let hidden = board.people_of(view).hidden.iter();
        let listed = hidden.filter(|member| board.is_open(view) || board.entry(view, member).is_some());
        listed.map(|member| self.unranked(member)).collect()
    }

    /// What `WITHHIDDEN` shows of a member that has no rank.
    pub fn hidden_row(&self, member: &str) -> Option<Expect> {
        let (board, view) = self.sources.first().filter(|_| self.args.has("WITHHIDDEN"))?;
        let record = board.record(view, member).filter(|record| record.hidden)?;
        let is_within = self.args.values("IN").is_none_or(|pair| record.profile.groups.get(&pair[0]) == Some(&pair[1]));
        is_within.then(|| self.unranked(member))
    }

    fn unranked(&self, member: &str) -> Expect {
        let (board, view) = &self.sources[0];
        let (entry, profile) = (board.entry(view, member), board.people_of(view).profiles.get(member));
        let score = entry.map_or(NIL, |entry| board.order_of(view).expect(&entry.score, self.args.has("JSON")));
        self.shape(NIL, member, score, |extra| self.profile_extra(extra, profile, board.is_open(view)))
    }

    fn shape(&self, rank: Expect, member: &str, score: Expect, extra: impl Fn(&str) -> Option<Expect>) -> Expect {
        let mut cells = vec![("rank".into(), rank), ("member".into(), self.text(member)), ("score".into(), score)];
        for (keyword, _) in &self.args.options {
            cells.extend(extra(keyword).map(|value| (keyword.trim_start_matches("WITH").to_lowercase(), value)));
        }
        if self.args.has("JSON") {
            Expect::Map(cells)
        } else {
            Expect::List(cells.into_iter().map(|cell| cell.1).collect())
        }
    }

    fn profile_extra(&self, extra: &str, profile: Option<&Profile>, open: bool) -> Option<Expect> {
        Some(match extra {
            "WITHMETA" => profile.and_then(|profile| profile.meta.as_ref()).map_or(NIL, |meta| self.text(meta)),
            "WITHVERSION" => is(profile.map_or(0, |profile| profile.version)),
            "WITHTTL" => profile.and_then(|profile| profile.deadline).filter(|_| open).map_or(is(-1), |deadline| {
                let left = deadline - self.sources[0].0.now;
                Expect::Between((left - DRIFT) / 1000, (left + DRIFT) / 1000)
            }),
            _ => return None,
        })
    }

    fn ranked_extra(&self, extra: &str, at: usize) -> Option<Expect> {
        let (row, order) = (self.ranking.rows[at], self.order().unwrap());
        Some(match extra {
            "WITHTIME" if order.timed() => Expect::Time(row.entry.time),
            "WITHTIME" => NIL,
            "WITHPERCENT" => {
                let cuts = self.sources.iter().filter_map(|(board, id)| Some(board.views.get(id)?.cut));
                let total = self.ranking.rows.len() + if self.args.has("IN") { 0 } else { cuts.sum() };
                let hundredths = (10_000 * self.ranking.rank(at, Ties::Shared)).div_ceil(total);
                is(format!("{}.{:02}", hundredths / 100, hundredths % 100))
            }
            "WITHGROUPS" => {
                Expect::List(self.settings().groups.iter().filter_map(|name| self.group(&row, name)).collect())
            }
            "WITHPOSITION" => Expect::Position(Box::new(Place {
                order: order.clone(),
                member: row.member.into(),
                entry: row.entry.clone(),
            })),
            "WITHCOUNT" => {
                let (board, id) = &self.sources[0];
                is(board.views[id].counts[row.member])
            }
            "SINCE" => is(self.since.rank_of(row.member, self.ties)),
            _ => return None,
        })
    }

    fn group(&self, row: &Row<'a>, name: &'a str) -> Option<Expect> {
        let value = row.group(name)?;
        let mut groups = self.groups.borrow_mut();
        let ranking = groups.entry((name, value)).or_insert_with(|| self.whole.within(name, value));
        Some(Expect::List(vec![self.text(name), self.text(value), is(ranking.rank_of(row.member, self.ties))]))
    }
}
