//! `RANK.INCR`, `RANK.SET` and their batches.

use std::collections::BTreeMap;

use super::args::{Args, counted};
use super::board::{Board, Profile, ViewId};
use super::calendar::Period;
use super::frozen::Record;
use super::number::Number;
use super::order::Entry;
use super::ranking::Ranking;
use super::{Answer, Refusal::Error, Refusal::Unspecified};
use crate::expect::{Expect, NIL, is, map};
use crate::timeline::{HOUR, SECOND, parse_rfc3339};

#[derive(Clone, Copy)]
enum Change {
    Keep,
    Add(Number),
    Set(Number),
}

/// One write to one member.
pub struct Write<'a> {
    pub increment: bool,
    pub member: &'a str,
    pub values: &'a [String],
    pub args: &'a Args<'a>,
    /// The server's time for it.
    pub stamp: i64,
}

/// Where a write goes.
struct Route {
    at: Option<i64>,
    /// The first is the one that conditions and the reply refer to.
    views: Vec<ViewId>,
    missed: Vec<String>,
    /// Whether it goes to one frozen view, and leaves the member alone.
    retouches: bool,
}

struct Outcome {
    status: &'static str,
    added: Expect,
}

impl Outcome {
    fn written(&self) -> bool {
        matches!(self.status, "applied" | "capped")
    }
}

type Spending = Vec<((String, usize, Period), Number)>;

impl Profile {
    fn take_options(&mut self, args: &Args) {
        if let Some(meta) = args.text("META") {
            self.meta = Some(meta.into());
        }
        self.groups.extend(args.all("IN").map(|pair| (pair[0].clone(), pair[1].clone())));
        self.groups.retain(|_, value| !value.is_empty());
        self.version = args.int("VERSION").unwrap_or(self.version);
    }
}

impl Board {
    /// The reply, and whether anything was written.
    pub fn write(&mut self, write: &Write) -> Answer<(Expect, bool)> {
        let route = self.route(write.member, write.args)?;
        let view = &route.views[0];
        let rank = |board: &Board| is(Ranking::of(board, view).rank_of(write.member, board.settings.ties));
        let previous = rank(self);
        let outcome = self.attempt(write, &route)?;
        let written = outcome.written();
        let score = self.entry(view, write.member).map(|entry| &entry.score);
        let missed = match route.missed.is_empty() {
            true => NIL,
            false if written => is(route.missed.clone()),
            false => Expect::Any,
        };
        let reply = map([
            ("status", is(outcome.status)),
            ("rank", rank(self)),
            ("previous", previous),
            ("score", score.map_or(NIL, |score| self.order_of(view).expect(score, false))),
            ("added", outcome.added),
            ("missed", missed),
        ]);
        Ok((reply, written))
    }

    /// How many were written. After an error the caller throws the board away.
    pub fn write_batch(&mut self, increment: bool, words: &[String], stamps: &mut i64) -> Answer<usize> {
        let width = 1 + self.settings.order.fields.len();
        let (rows, options) = counted(words, width).ok_or(Error)?;
        let args = &Args::new(options);
        if !args.plain.is_empty() {
            return Err(Error);
        }
        let mut written = 0;
        for row in rows.chunks(width) {
            let route = Some(self.route(&row[0], args)?).filter(|route| route.missed.is_empty()).ok_or(Error)?;
            *stamps += 1;
            let write = Write { increment, member: &row[0], values: &row[1..], args, stamp: *stamps };
            written += usize::from(self.attempt(&write, &route)?.written());
        }
        Ok(written)
    }

    fn route(&self, member: &str, args: &Args) -> Answer<Route> {
        let time = |text: &str| match text.parse::<i64>() {
            Ok(millis) => (millis >= 100_000_000_000).then_some(millis * 1000),
            Err(_) => parse_rfc3339(text),
        };
        let at = args.text("AT").map(|text| time(text).filter(|at| *at <= self.now + HOUR).ok_or(Error));
        let mut route = Route { at: at.transpose()?, views: Vec::new(), missed: Vec::new(), retouches: false };
        let time = route.at.unwrap_or(self.now);
        let takes = |id: &ViewId| !matches!(id, ViewId::Window(window) if time < self.window_start(*window));
        if args.has("VIEW") {
            route.views.push(Some(self.resolve_writable(member, args)?).filter(takes).ok_or(Error)?);
            route.retouches = !self.is_open(&route.views[0]);
            return Ok(route);
        }
        route.views.extend((!self.settings.no_all).then_some(ViewId::All));
        for unit in self.settings.periods.keys() {
            let id = ViewId::Period(self.settings.calendar.period(*unit, time));
            let amends = args.has("AMEND") && self.keeps(&id) && !self.has_top(&id);
            if self.is_open(&id) || amends { route.views.push(id) } else { route.missed.push(id.name()) }
        }
        route.views.extend(self.settings.windows.iter().copied().map(ViewId::Window).filter(takes));
        if route.views.is_empty() { Err(Error) } else { Ok(route) }
    }

    fn changes(&self, write: &Write, route: &Route) -> Answer<Vec<Change>> {
        let order = &self.settings.order;
        let mut given: Vec<_> = write.values.iter().enumerate().map(|(at, text)| (at, text, write.increment)).collect();
        for pair in write.args.all("FIELDS").flat_map(|words| words[1..].chunks(2)) {
            given.push((order.field(&pair[0])?, &pair[1], write.increment));
        }
        for pair in write.args.all("SET") {
            given.push((order.field(&pair[0])?, &pair[1], false));
        }
        let mut changes = vec![Change::Keep; order.fields.len()];
        for &(at, text, add) in &given {
            let Some(Change::Keep) = changes.get(at) else {
                return Err(Error);
            };
            let value = order.fields[at].kind.parse(text).ok_or(Error)?;
            changes[at] = if add { Change::Add(value) } else { Change::Set(value) };
        }
        let spares_windows = write.args.has("VIEW") && !matches!(route.views[0], ViewId::Window(_));
        if given.iter().any(|(.., add)| !add) && !self.settings.windows.is_empty() && !spares_windows {
            return Err(Error);
        }
        let kinds = usize::from(!self.settings.no_all) + self.settings.periods.len();
        let aimed = ["VIEW", "BEST", "ALLVIEWS"].iter().any(|option| write.args.has(option));
        let unaimed = !write.increment && !given.is_empty() && kinds > 1 && !aimed;
        let unknown_group = write.args.all("IN").any(|pair| !self.settings.groups.contains(&pair[0]));
        let partial_best = write.args.has("BEST") && given.len() < changes.len();
        if unaimed || unknown_group || partial_best { Err(Error) } else { Ok(changes) }
    }

    pub fn is_stale(&self, member: &str, args: &Args) -> bool {
        let stored = self.people.profiles.get(member).map_or(0, |profile| profile.version);
        let departed = self.departed.get(member).filter(|(_, until)| *until > self.now);
        args.int("VERSION").is_some_and(|version| version <= stored.max(departed.map_or(0, |gone| gone.0)))
    }

    pub fn conditions_hold(&self, view: &ViewId, member: &str, args: &Args) -> Answer<bool> {
        let order = &self.settings.order;
        let wanted = args.values("IFEQ").map(|words| order.parse(words)).transpose()?;
        let present = self.entry(view, member).map(|entry| order.values(&entry.score));
        let forbidden = args.has(if present.is_some() { "NX" } else { "XX" });
        Ok(!forbidden && wanted.is_none_or(|wanted| present == Some(wanted)))
    }

    fn attempt(&mut self, write: &Write, route: &Route) -> Answer<Outcome> {
        let Write { member, args, .. } = *write;
        let refused = |status| Ok(Outcome { status, added: NIL });
        let mut changes = self.changes(write, route)?;
        let scoring = changes.iter().any(|change| !matches!(change, Change::Keep));
        let holds = self.conditions_hold(&route.views[0], member, args)?;
        let id = args.text("ID").map(|id| (member.to_owned(), id.to_owned()));
        if id.as_ref().is_some_and(|id| self.ids.contains_key(id)) {
            return refused("duplicate");
        }
        if self.is_stale(member, args) {
            return refused("stale");
        }
        let has_row = route.views.iter().any(|view| self.entry(view, member).is_some());
        if !holds || !(scoring || has_row || (self.knows(member) && !route.retouches)) {
            return refused("skipped");
        }
        let (capped, spending) = match route.retouches {
            true => (false, Vec::new()),
            false => self.cap(member, route.at.unwrap_or(self.now), &mut changes),
        };
        if capped && args.has("NOPARTIAL") {
            return refused("rejected");
        }
        let mut entries = if scoring { self.new_entries(write, route, &changes)? } else { BTreeMap::new() };
        if scoring && entries.is_empty() {
            return refused("skipped");
        }
        self.spent.extend(spending);
        if let Some(id) = id.filter(|_| self.settings.dedup > 0) {
            self.ids.insert(id, self.now + self.settings.dedup);
        }
        if !route.retouches {
            self.update_profile(member, args, scoring);
        }
        for view in &route.views {
            if let Some(entry) = entries.remove(view).or_else(|| self.entry(view, member).cloned()) {
                self.store(write, route, view, entry);
            }
        }
        self.enforce_max_len(&route.views);
        Ok(if capped {
            Outcome { status: "capped", added: self.added(&changes) }
        } else {
            Outcome { status: "applied", added: NIL }
        })
    }

    /// Puts the row into a view that the write goes to, once the member has taken the write's options.
    fn store(&mut self, write: &Write, route: &Route, view: &ViewId, mut entry: Entry) {
        let mut record = self.record(view, write.member).unwrap_or_else(|| self.newcomer(write.member, entry.clone()));
        record.profile.take_options(write.args);
        if self.is_open(view) {
            self.peaks.note(&self.settings.order, &entry.score);
            entry.groups = self.has_ended(view).then_some(record.profile.groups);
            self.scores_mut(view).insert(write.member.into(), entry);
            return;
        }
        if route.retouches {
            let own = self.entry(view, write.member).map(|old| old.time);
            entry.time = route.at.or(own).unwrap_or_else(|| self.end_of(view));
        }
        self.revise(view, write.member, Some(Record { entry, ..record }), write.stamp);
    }

    /// Cuts `changes` to the allowances. Tells whether that cut anything, and the new sums spent.
    fn cap(&self, member: &str, time: i64, changes: &mut [Change]) -> (bool, Spending) {
        let (mut capped, mut spending) = (false, Vec::new());
        for (&field, &(cap, unit)) in &self.settings.caps {
            let zero = self.settings.order.fields[field].kind.zero();
            let Change::Add(amount) = &mut changes[field] else {
                continue;
            };
            if *amount <= zero {
                continue;
            }
            let own = Some(self.settings.calendar.period(unit, time)).filter(|own| own.end > self.closed);
            let account = (member.to_owned(), field, own.unwrap_or_else(|| self.current(unit)));
            let spent = self.spent.get(&account).copied().unwrap_or(zero);
            let left = if spent < cap { cap.plus(spent.times(-1)) } else { zero };
            if *amount > left {
                (*amount, capped) = (left, true);
            }
            // An allowance that is used up stays so, however a float rounds.
            let used_up = *amount == left;
            if *amount > zero {
                spending.push((account, if used_up { cap } else { spent.plus(*amount) }));
            }
        }
        (capped, spending)
    }

    fn added(&self, changes: &[Change]) -> Expect {
        let gains = self.settings.order.fields.iter().zip(changes).map(|(field, change)| match change {
            Change::Add(amount) => field.kind.expect(*amount),
            Change::Keep | Change::Set(_) => field.kind.expect(field.kind.zero()),
        });
        let mut gains: Vec<_> = gains.collect();
        if gains.len() == 1 { gains.remove(0) } else { Expect::List(gains) }
    }

    fn new_entries<'r>(
        &self,
        write: &Write,
        route: &'r Route,
        changes: &[Change],
    ) -> Answer<BTreeMap<&'r ViewId, Entry>> {
        let zeros: Vec<_> = self.settings.order.fields.iter().map(|field| field.kind.zero()).collect();
        let mut entries = BTreeMap::new();
        for view in &route.views {
            if self.is_emptied(view) && self.is_open(view) {
                return Err(Unspecified);
            }
            let order = if self.is_empty(view) { &self.settings.order } else { self.order_of(view) };
            let old = self.entry(view, write.member);
            let before = old.map_or(zeros.clone(), |old| order.values(&old.score));
            let values = before.iter().zip(changes).map(|(value, change)| match *change {
                Change::Keep => *value,
                Change::Add(amount) => value.plus(amount),
                Change::Set(new) => new,
            });
            let score = order.score(values.collect())?;
            if write.args.has("BEST") && old.is_some_and(|old| order.scores(&score, &old.score).is_ge()) {
                continue;
            }
            let time = match (old, route.at) {
                (Some(old), _) if old.score == score => old.time,
                (Some(old), Some(at)) if write.increment => at.max(old.time),
                (_, at) => at.unwrap_or(write.stamp),
            };
            let mut entry = Entry { score, time, ..Entry::default() };
            if let ViewId::Window(window) = view {
                let amounts = changes.iter().map(|change| match *change {
                    Change::Add(amount) => amount,
                    Change::Keep | Change::Set(_) => Number::Exact(0),
                });
                entry.units =
                    self.units_after(*window, write.member, route.at.unwrap_or(self.now), amounts.collect())?;
            }
            entries.insert(view, entry);
        }
        Ok(entries)
    }

    fn update_profile(&mut self, member: &str, args: &Args, scoring: bool) {
        let profile = self.people.profiles.entry(member.into()).or_default();
        profile.take_options(args);
        let own = args.int("EX").map(|seconds| seconds * SECOND).or(args.int("PX").map(|millis| millis * 1000));
        let standard = Some(self.settings.member_ttl).filter(|ttl| *ttl > 0 && scoring && !args.has("KEEPTTL"));
        if args.has("PERSIST") {
            profile.deadline = None;
        } else if let Some(life) = own.or(standard) {
            profile.deadline = Some(self.now + life);
        }
    }
}
