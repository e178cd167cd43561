//! A board's state, the names of its views, and what time does to it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::calendar::{Period, Unit};
use super::formula::{Formula, Peaks};
use super::frozen::Record;
use super::number::Number;
use super::order::Entry;
use super::settings::Settings;
use super::window::Window;
use super::{Answer, Refusal::Error, Refusal::Unspecified};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViewId {
    All,
    Period(Period),
    Window(Window),
    Auto(Period),
    Named(String),
}

impl ViewId {
    pub fn name(&self) -> String {
        match self {
            ViewId::All => "all".into(),
            ViewId::Period(period) => period.name.clone(),
            ViewId::Window(window) => format!("{}:last{}", window.unit.word(), window.length),
            ViewId::Auto(period) => format!("all:{}", period.name),
            ViewId::Named(name) => name.clone(),
        }
    }
}

/// What belongs to a member, and not to one of its scores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub meta: Option<String>,
    pub groups: BTreeMap<String, String>,
    pub version: i64,
    pub deadline: Option<i64>,
}

#[derive(Clone, Default)]
pub struct People {
    pub profiles: BTreeMap<String, Profile>,
    pub hidden: BTreeSet<String>,
}

#[derive(Clone, Default)]
pub struct View {
    pub scores: BTreeMap<String, Entry>,
    /// Set when the view is frozen: the members as they were then.
    pub people: Option<People>,
    /// Set when the view no longer follows the board's.
    pub formula: Option<Formula>,
    /// How many rows a `TOP` took off.
    pub cut: usize,
    pub has_top: bool,
    /// When a named snapshot was taken.
    pub taken: i64,
    /// The last change to its rows since it was frozen.
    pub revision: Option<i64>,
    pub expires: Option<i64>,
    /// Where the rows stand for groups: how many members each has.
    pub counts: BTreeMap<String, usize>,
}

#[derive(Clone)]
pub struct Board {
    pub settings: Settings,
    pub now: i64,
    pub people: People,
    /// A view that never held anything may be missing.
    pub views: BTreeMap<ViewId, Rc<View>>,
    /// Calendar units that ended by this time take no more writes, even if `LATE` grows.
    pub closed: i64,
    /// Until when each member and ID is a duplicate.
    pub ids: BTreeMap<(String, String), i64>,
    /// The versions of removed members, and until when they count.
    pub departed: BTreeMap<String, (i64, i64)>,
    /// What a member has added to a field in a period.
    pub spent: BTreeMap<(String, usize, Period), Number>,
    pub sources: BTreeMap<String, String>,
    /// Of all that the open views ever held.
    pub peaks: Peaks,
    /// The changes to frozen views, by their stamps.
    pub revisions: BTreeSet<i64>,
}

enum Event {
    Expire(String),
    Freeze(Period),
    Copy(Period),
}

impl Board {
    pub fn new(settings: Settings, now: i64) -> Self {
        Self {
            closed: now - settings.late,
            settings,
            now,
            people: People::default(),
            views: BTreeMap::new(),
            ids: BTreeMap::new(),
            departed: BTreeMap::new(),
            spent: BTreeMap::new(),
            sources: BTreeMap::new(),
            peaks: Peaks::default(),
            revisions: BTreeSet::new(),
        }
    }

    pub fn current(&self, unit: Unit) -> Period {
        self.settings.calendar.period(unit, self.now)
    }

    pub fn default_view(&self) -> ViewId {
        match self.settings.periods.keys().next() {
            Some(unit) if self.settings.no_all => ViewId::Period(self.current(*unit)),
            None if self.settings.no_all => ViewId::Window(self.settings.windows[0]),
            _ => ViewId::All,
        }
    }

    pub fn is_open(&self, id: &ViewId) -> bool {
        match id {
            ViewId::All | ViewId::Window(_) => true,
            ViewId::Period(period) => period.end > self.closed,
            ViewId::Auto(_) | ViewId::Named(_) => false,
        }
    }

    pub fn has_ended(&self, id: &ViewId) -> bool {
        matches!(id, ViewId::Period(period) if period.end <= self.now)
    }

    pub fn open_views(&self) -> Vec<ViewId> {
        self.views.keys().filter(|id| self.is_open(id)).cloned().collect()
    }

    pub fn entry(&self, id: &ViewId, member: &str) -> Option<&Entry> {
        self.views.get(id)?.scores.get(member)
    }

    pub fn scores_mut(&mut self, id: &ViewId) -> &mut BTreeMap<String, Entry> {
        &mut Rc::make_mut(self.views.entry(id.clone()).or_default()).scores
    }

    pub fn people_of(&self, id: &ViewId) -> &People {
        self.views.get(id).and_then(|view| view.people.as_ref()).unwrap_or(&self.people)
    }

    pub fn in_open_view(&self, member: &str) -> bool {
        self.views.values().any(|view| view.people.is_none() && view.scores.contains_key(member))
    }

    pub fn knows(&self, member: &str) -> bool {
        let profile = self.people.profiles.get(member);
        self.in_open_view(member) || profile.is_some_and(|profile| *profile != Profile::default())
    }

    /// The view that `name` means, whether or not the board has it.
    pub fn identify(&self, name: &str) -> Answer<ViewId> {
        let (word, rest) = name.split_once(':').unwrap_or((name, ""));
        if word.eq_ignore_ascii_case("all") {
            return match (!rest.is_empty()).then(|| self.identify(rest)).transpose()? {
                None => Ok(ViewId::All),
                Some(ViewId::Period(period)) => Ok(ViewId::Auto(period)),
                Some(_) => Err(Error),
            };
        }
        let Some(unit) = Unit::parse(word) else {
            return Ok(ViewId::Named(name.into()));
        };
        if let Some(length) = rest.strip_prefix("last") {
            return Ok(ViewId::Window(Window { length: length.parse().unwrap(), unit }));
        }
        let calendar = &self.settings.calendar;
        let period = match rest.strip_prefix('-') {
            _ if rest.is_empty() => Some(self.current(unit)),
            Some(back) => calendar.back_from(unit, self.now).nth(back.parse().unwrap()),
            None => calendar.named(unit, &format!("{}:{rest}", unit.word()), self.now),
        };
        period.map(ViewId::Period).ok_or(Error)
    }

    /// The readable view of this name, or the default one.
    pub fn resolve(&self, name: Option<&str>) -> Answer<ViewId> {
        let id = name.map_or_else(|| Ok(self.default_view()), |name| self.identify(name))?;
        let readable = match &id {
            ViewId::All => !self.settings.no_all,
            ViewId::Named(_) => self.views.contains_key(&id),
            ViewId::Period(period) if period.start > self.now => match self.views.get(&id) {
                Some(opened_early) if opened_early.scores.is_empty() => return Err(Unspecified),
                view => view.is_some(),
            },
            ViewId::Auto(period) if period.end > self.now => false,
            ViewId::Period(_) | ViewId::Window(_) | ViewId::Auto(_) => self.keeps(&id),
        };
        if readable { Ok(id) } else { Err(Error) }
    }

    pub fn resolve_open(&self, name: Option<&str>) -> Answer<ViewId> {
        Some(self.resolve(name)?).filter(|id| self.is_open(id)).ok_or(Error)
    }

    pub fn keeps(&self, id: &ViewId) -> bool {
        let (period, retentions) = match id {
            ViewId::All => return true,
            ViewId::Window(window) => return self.settings.windows.contains(window),
            ViewId::Named(_) => return self.views[id].expires.is_none_or(|time| time > self.now),
            ViewId::Period(period) => (period, &self.settings.periods),
            ViewId::Auto(period) => (period, &self.settings.autosnaps),
        };
        retentions.get(&period.unit).is_some_and(|retention| {
            let mut kept = self.settings.calendar.back_from(period.unit, self.now).take(retention.keep + 1);
            self.is_open(id) || kept.any(|kept| kept == *period)
        })
    }

    /// The members after the best `keep`, hidden ones apart.
    pub fn beyond(&self, id: &ViewId, keep: usize) -> Vec<String> {
        let Some(view) = self.views.get(id).filter(|view| view.scores.len() > keep) else {
            return Vec::new();
        };
        let hidden = &self.people_of(id).hidden;
        let mut rows: Vec<_> = view.scores.iter().filter(|(name, _)| !hidden.contains(*name)).collect();
        if rows.len() > keep {
            let order = self.order_of(id);
            rows.select_nth_unstable_by(keep, |a, b| order.rows((a.0, a.1), (b.0, b.1)));
        }
        rows.iter().skip(keep).map(|(name, _)| (*name).clone()).collect()
    }

    pub fn frozen_copy(&self, id: &ViewId, top: Option<usize>) -> View {
        let beyond: BTreeSet<_> = top.into_iter().flat_map(|top| self.beyond(id, top)).collect();
        let (mut scores, mut people) = (BTreeMap::new(), People::default());
        for member in self.views.get(id).into_iter().flat_map(|view| view.scores.keys()) {
            let Record { entry, profile, hidden } = self.record(id, member).unwrap();
            if top.is_none() || !(hidden || beyond.contains(member)) {
                scores.insert(member.clone(), Entry { score: entry.score, time: entry.time, ..Entry::default() });
                people.profiles.insert(member.clone(), profile);
                people.hidden.extend(hidden.then(|| member.clone()));
            }
        }
        let mut formula = self.formula_of(id);
        if top.is_some() {
            formula.totals.clear();
        }
        let (cut, has_top) = (beyond.len(), top.is_some() || (self.has_top(id) && !self.is_blank(id)));
        View { scores, people: Some(people), formula: Some(formula), cut, has_top, ..View::default() }
    }

    /// Takes a member out of the open views at `time`, and forgets all but its version.
    pub fn remove(&mut self, member: &str, time: i64) {
        for view in self.views.values_mut().filter(|view| view.people.is_none()) {
            Rc::make_mut(view).scores.remove(member);
        }
        let version = self.people.profiles.remove(member).map_or(0, |profile| profile.version);
        if version > 0 {
            self.departed.insert(member.into(), (version, time + self.settings.dedup));
        }
    }

    fn events_until(&self, time: i64) -> Vec<(i64, Event)> {
        let mut events = Vec::new();
        for (member, profile) in &self.people.profiles {
            events.extend(profile.deadline.map(|due| (due, Event::Expire(member.clone()))));
        }
        for id in self.open_views() {
            if let ViewId::Period(period) = id {
                events.push((period.end + self.settings.late, Event::Freeze(period)));
            }
        }
        for (unit, retention) in &self.settings.autosnaps {
            let kept = self.settings.calendar.back_from(*unit, time).skip(1).take(retention.keep);
            events.extend(kept.take_while(|p| p.end > self.now).map(|p| (p.end, Event::Copy(p))));
        }
        events.retain(|(due, _)| *due <= time);
        events.sort_by_key(|(due, _)| *due);
        events
    }

    /// What stays of a leap to `time` that was undone: deadlines passed, windows slid empty, and all that was remembered lapsed.
    pub fn outlive_leap(&mut self, time: i64) {
        for (_, event) in self.events_until(time) {
            if let Event::Expire(member) = event {
                self.remove(&member, time);
            }
        }
        self.views.retain(|id, _| !matches!(id, ViewId::Window(_)));
        (self.ids, self.departed, self.spent) = Default::default();
    }

    /// Gives each row of the periods that end by `time` the groups that its member has now.
    fn end_periods(&mut self, time: i64) {
        for (id, view) in &mut self.views {
            if matches!(id, ViewId::Period(period) if period.end > self.now && period.end <= time) {
                for (member, entry) in &mut Rc::make_mut(view).scores {
                    entry.groups =
                        Some(self.people.profiles.get(member).map(|it| it.groups.clone()).unwrap_or_default());
                }
            }
        }
    }

    /// Does all that falls due up to `time`, in order.
    pub fn advance(&mut self, time: i64) {
        self.end_periods(time);
        for (_, event) in self.events_until(time) {
            match event {
                Event::Expire(member) => self.remove(&member, time),
                Event::Freeze(period) => {
                    let top = self.settings.periods[&period.unit].top;
                    let id = ViewId::Period(period);
                    self.views.insert(id.clone(), self.frozen_copy(&id, top).into());
                }
                Event::Copy(period) => {
                    let copy = self.frozen_copy(&ViewId::All, self.settings.autosnaps[&period.unit].top);
                    self.views.insert(ViewId::Auto(period), copy.into());
                }
            }
        }
        self.now = time;
        self.closed = self.closed.max(time - self.settings.late);
        let dropped: Vec<_> = self.views.keys().filter(|id| !self.keeps(id)).cloned().collect();
        self.views.retain(|id, _| !dropped.contains(id));
        self.slide();
        self.ids.retain(|_, until| *until > time);
        self.departed.retain(|_, (_, until)| *until > time);
        self.spent.retain(|(_, _, period), _| period.end > self.closed);
    }
}
