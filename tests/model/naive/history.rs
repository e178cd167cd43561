//! Snapshots, and the commands that list and drop views.

use std::collections::BTreeMap;

use super::args::Args;
use super::board::{Board, ViewId};
use super::ranking::Ranking;
use super::{Answer, Refusal::Error, Refusal::Unspecified};
use crate::expect::{Expect, NIL, is, map};
use crate::timeline::{SECOND, rfc3339};

impl Board {
    pub fn snapshot(&mut self, name: &str, args: &Args, stamp: i64) -> Answer<Expect> {
        let id = self.identify(name)?;
        let source = self.resolve(args.text("VIEW"))?;
        let taken = self.views.contains_key(&id) && !args.has("REPLACE");
        if !matches!(id, ViewId::Named(_)) || taken || (args.has("RESET") && !self.is_open(&source)) {
            return Err(Error);
        }
        let mut copy = self.frozen_copy(&source, args.count("TOP"));
        copy.taken = stamp;
        copy.expires = args.int("EX").map(|seconds| self.now + seconds * SECOND);
        self.views.insert(id.clone(), copy.into());
        if args.has("RESET") {
            self.scores_mut(&source).clear();
        }
        Ok(is(Ranking::of(self, &id).rows.len()))
    }

    pub fn drop_view(&mut self, name: &str) -> Answer<Expect> {
        let id = self.identify(name).map_err(|_| Unspecified)?;
        match self.resolve(Some(name)) {
            Ok(_) if self.is_open(&id) => Err(Error),
            Err(Unspecified) => Err(Unspecified),
            Err(_) if matches!(id, ViewId::Window(_)) => Err(Unspecified),
            _ => Ok(match self.views.remove(&id) {
                Some(view) if view.scores.is_empty() && !matches!(id, ViewId::Named(_)) => Expect::Between(0, 1),
                view => is(u8::from(view.is_some())),
            }),
        }
    }

    /// What `RANK.VIEWS` lists, by name.
    pub fn listed(&self) -> BTreeMap<String, ViewId> {
        let current = self.settings.periods.keys().map(|unit| ViewId::Period(self.current(*unit)));
        let held = self.views.iter().filter(|(id, view)| !view.scores.is_empty() || matches!(id, ViewId::Named(_)));
        let windows = self.settings.windows.iter().copied().map(ViewId::Window);
        let all = current.chain(windows).chain([self.default_view()]).chain(held.map(|(id, _)| id.clone()));
        all.map(|id| (id.name(), id)).collect()
    }

    pub fn describe_views(&self, only: Option<&str>) -> Answer<Expect> {
        let describe = |(name, id): (String, ViewId)| {
            let members = Ranking::of(self, &id).rows.len();
            let (from, to) = match &id {
                ViewId::All => (NIL, NIL),
                ViewId::Period(period) | ViewId::Auto(period) => (is(rfc3339(period.start)), is(rfc3339(period.end))),
                ViewId::Window(window) => {
                    (is(rfc3339(self.window_start(*window))), is(rfc3339(self.current(window.unit).end)))
                }
                ViewId::Named(_) => (NIL, Expect::Time(self.end_of(&id))),
            };
            map([
                ("name", is(name)),
                ("state", is(if self.is_open(&id) { "open" } else { "frozen" })),
                ("members", is(members)),
                ("total", is(members + self.views.get(&id).map_or(0, |view| view.cut))),
                ("from", from),
                ("to", to),
                ("revision", self.revision(&id)),
            ])
        };
        let only = only.map(|name| self.resolve(Some(name))).transpose()?;
        let views = only.map_or_else(|| self.listed(), |id| [(id.name(), id)].into());
        Ok(Expect::List(views.into_iter().map(describe).collect()))
    }

    /// A pattern is a name, or a prefix and `*`.
    pub fn history(&self, member: &str, args: &Args) -> Expect {
        let pattern = args.text("MATCH").unwrap_or("*");
        let matches = |name: &str| pattern.strip_suffix('*').map_or(name == pattern, |prefix| name.starts_with(prefix));
        let rows = self.listed().into_iter().filter(|(name, _)| matches(name)).filter_map(|(name, id)| {
            let score = self.order_of(&id).expect(&self.entry(&id, member)?.score, false);
            let rank = Ranking::of(self, &id).rank_of(member, self.settings.ties);
            (rank.is_some() || args.has("WITHHIDDEN")).then(|| Expect::List(vec![is(name), is(rank), score]))
        });
        Expect::List(rows.collect())
    }
}
