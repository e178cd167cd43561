//! What `RANK.CREATE` and `RANK.ALTER` set, and `RANK.INFO` tells.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::args::{Args, count};
use super::calendar::{Calendar, Unit};
use super::formula::Formula;
use super::number::{Kind, Number};
use super::order::{Field, Order, TieBreak};
use super::window::Window;
use super::{Answer, Refusal::Error, Refusal::Unspecified};
use crate::command::SOURCES;
use crate::expect::{Expect, NIL, is, map, unordered};
use crate::timeline::SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ties {
    Unique,
    Shared,
    Dense,
}

impl Ties {
    pub fn parse(word: &str) -> Self {
        match word {
            "UNIQUE" => Ties::Unique,
            "SHARED" => Ties::Shared,
            _ => Ties::Dense,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub keep: usize,
    pub top: Option<usize>,
}

/// Spans are in microseconds; 0 turns a setting off.
#[derive(Clone, Debug)]
pub struct Settings {
    pub order: Rc<Order>,
    /// What a rebuild that is under way will bring.
    pub next: Option<Formula>,
    pub ties: Ties,
    pub no_all: bool,
    pub calendar: Calendar,
    /// By field number.
    pub caps: BTreeMap<usize, (Number, Unit)>,
    pub groups: Vec<String>,
    /// The groups whose `TOTALS` are in force.
    pub totals: BTreeSet<String>,
    pub periods: BTreeMap<Unit, Retention>,
    /// In the order of their definition.
    pub windows: Vec<Window>,
    pub autosnaps: BTreeMap<Unit, Retention>,
    pub late: i64,
    pub member_ttl: i64,
    pub dedup: i64,
    pub max_len: usize,
    pub alert_top: usize,
    pub alert_jump: usize,
}

fn fields(args: &Args) -> Vec<Field> {
    let plain = |name: &str| Field {
        name: name.into(),
        kind: Kind::Int,
        ascending: false,
        weight: None,
        ratio: None,
        at_least: None,
    };
    let mut fields: Vec<Field> = Vec::new();
    for (keyword, values) in &args.options {
        match (keyword.as_str(), fields.last_mut()) {
            ("FIELD", _) => fields.push(plain(&values[0])),
            ("DECIMAL", Some(field)) => field.kind = Kind::Decimal(count(&values[0]) as u32),
            ("FLOAT", Some(field)) => field.kind = Kind::Float,
            ("RATIO", Some(field)) => {
                field.ratio = Some([values[0].clone(), values[1].clone()]);
                field.kind = Kind::Decimal(count(&values[2]) as u32);
            }
            ("ATLEAST", Some(field)) => field.at_least = Some(values[0].clone()),
            ("ASC", Some(field)) => field.ascending = true,
            ("WEIGHT", Some(field)) => field.weight = Some(values[0].clone()),
            _ => {}
        }
    }
    if fields.is_empty() { vec![plain("score")] } else { fields }
}

impl Settings {
    pub fn create(args: &Args) -> Answer<Self> {
        let tie_break = match args.text("TIEBREAK") {
            Some("LAST") => TieBreak::Last,
            Some("MEMBER") => TieBreak::Member,
            _ => TieBreak::First,
        };
        let (zone, day_start) = (args.text("TZ").unwrap_or("UTC"), args.text("DAYSTART").unwrap_or("00:00"));
        let defaults = Self {
            order: Rc::new(Order::new(fields(args), tie_break)),
            next: None,
            ties: args.text("TIES").map_or(Ties::Unique, Ties::parse),
            no_all: args.has("NOALL"),
            calendar: Calendar::new(zone, day_start, args.text("WEEKSTART") == Some("SUN")),
            caps: BTreeMap::new(),
            groups: Vec::new(),
            totals: BTreeSet::new(),
            periods: BTreeMap::new(),
            windows: Vec::new(),
            autosnaps: BTreeMap::new(),
            late: 600 * SECOND,
            member_ttl: 0,
            dedup: 600 * SECOND,
            max_len: 0,
            alert_top: 0,
            alert_jump: 0,
        };
        let mut settings = defaults.altered(args)?;
        settings.totals = settings.next.take().map(|next| next.totals).unwrap_or_default();
        Ok(settings)
    }

    pub fn plain() -> Self {
        Self::create(&Args::default()).unwrap()
    }

    pub fn sorted_set() -> Self {
        let score = Field { kind: Kind::Float, ..fields(&Args::default()).remove(0) };
        Self { order: Rc::new(Order::new(vec![score], TieBreak::SortedSet)), ..Self::plain() }
    }

    /// Whether the two agree on all that `RANK.ALTER` cannot change.
    pub fn same_kind(&self, other: &Self) -> bool {
        let fields = match self.order.changes {
            0 => self.order.agrees(&other.order),
            _ => self.order.agrees_but_for_weights(&other.order),
        };
        fields && (self.ties, self.no_all, &self.calendar) == (other.ties, other.no_all, &other.calendar)
    }

    pub fn formula(&self) -> Formula {
        Formula { order: self.order.clone(), totals: self.totals.clone() }
    }

    /// Whether any group has `TOTALS`, or is getting them.
    pub fn has_totals(&self) -> bool {
        !self.totals.is_empty() || self.next.as_ref().is_some_and(|next| !next.totals.is_empty())
    }

    pub fn has_float(&self) -> bool {
        self.order.fields.iter().any(|field| field.kind == Kind::Float)
    }

    /// Takes the options that change the formula.
    fn alter_formula(&mut self, args: &Args) -> Answer<()> {
        let (mut next, mut fields, mut name) = (self.formula(), self.order.all.clone(), "");
        for (at, (keyword, values)) in args.options.iter().enumerate() {
            match keyword.as_str() {
                "WEIGHT" | "TOTALS" if self.next.is_some() => return Err(Error),
                "FIELD" | "GROUP" => name = &values[0],
                "TOTALS" if args.is_off(at) => {
                    if !self.groups.iter().any(|group| group == name) {
                        return Err(Unspecified);
                    }
                    self.totals.remove(name);
                    next.totals.remove(name);
                }
                "TOTALS" => drop(next.totals.insert(name.into())),
                "WEIGHT" => {
                    let field = fields.iter_mut().find(|field| field.name == name).ok_or(Error)?;
                    field.weight.as_mut().ok_or(Error)?.clone_from(&values[0]);
                }
                _ => {}
            }
        }
        if fields != self.order.all {
            next.order = Rc::new(Order { changes: self.order.changes + 1, ..Order::new(fields, self.order.tie_break) });
        }
        if next.order != self.order || next.totals != self.totals {
            self.next = Some(next);
        }
        Ok(())
    }

    fn alter_windows(&mut self, args: &Args) -> Answer<()> {
        let mut named = BTreeSet::new();
        for (at, (_, values)) in args.options.iter().enumerate().filter(|(_, (keyword, _))| keyword == "ROLLING") {
            let window = Window { length: count(&values[0]), unit: Unit::parse(&values[1]).unwrap() };
            if !(2..=400).contains(&window.length) || !named.insert(window) {
                return Err(Error);
            }
            if args.is_off(at) {
                self.windows.retain(|other| *other != window);
            } else if !self.windows.contains(&window) {
                self.windows.push(window);
            }
        }
        if self.windows.len() > 4 { Err(Error) } else { Ok(()) }
    }

    pub fn altered(&self, args: &Args) -> Answer<Self> {
        let mut new = self.clone();
        new.alter_formula(args)?;
        new.alter_windows(args)?;
        let (mut name, mut retention) = ("", &mut Retention { keep: 0, top: None });
        for (keyword, values) in &args.options {
            let Some(value) = values.first() else {
                continue;
            };
            let unit = || Unit::parse(value).unwrap();
            let span = || count(value) as i64 * SECOND;
            let fresh = Retention { keep: 30, top: None };
            match keyword.as_str() {
                "FIELD" => name = value,
                "CAP" => {
                    let field = self.order.field(name)?;
                    let amount = self.order.fields[field].kind.parse(value).ok_or(Error)?;
                    new.caps.insert(field, (amount, Unit::Day));
                }
                "PER" => new.caps.get_mut(&self.order.field(name)?).unwrap().1 = unit(),
                "GROUP" if !new.groups.contains(value) => new.groups.push(value.clone()),
                "PERIOD" => retention = new.periods.entry(unit()).or_insert(fresh),
                "AUTOSNAP" => retention = new.autosnaps.entry(unit()).or_insert(fresh),
                "KEEP" => retention.keep = count(value),
                "TOP" => retention.top = Some(count(value)).filter(|top| *top > 0),
                "LATE" => new.late = span(),
                "MEMBERTTL" => new.member_ttl = span(),
                "DEDUP" => new.dedup = span(),
                "MAXLEN" => new.max_len = count(value),
                "ALERTTOP" => new.alert_top = count(value),
                "ALERTJUMP" => new.alert_jump = count(value),
                _ => {}
            }
        }
        new.caps.retain(|field, (amount, _)| *amount != self.order.fields[*field].kind.zero());
        new.autosnaps.retain(|_, retention| retention.keep > 0);
        if (new.has_totals() || !new.windows.is_empty()) && (new.has_float() || new.max_len > 0) {
            return Err(Error);
        }
        let no_source = new.no_all && ((new.periods.is_empty() && new.windows.is_empty()) || !new.autosnaps.is_empty());
        if no_source || (new.alert_jump > 0 && new.alert_top == 0) { Err(Error) } else { Ok(new) }
    }

    pub fn info(&self, members: usize, sources: &BTreeMap<String, String>) -> Expect {
        let lower = |value: &dyn std::fmt::Debug| is(format!("{value:?}").to_lowercase());
        let kept = |units: &BTreeMap<Unit, Retention>| {
            let one = |(unit, kept): (&Unit, &Retention)| {
                map([("unit", is(unit.word())), ("keep", is(kept.keep)), ("top", is(kept.top.unwrap_or(0)))])
            };
            unordered(units.iter().map(one).collect())
        };
        let fields = self.order.all.iter().map(|field| {
            let cap = self.order.field(&field.name).ok().and_then(|at| self.caps.get(&at));
            map([
                ("name", is(&*field.name)),
                ("order", is(if field.ascending { "asc" } else { "desc" })),
                ("weight", is(field.weight.clone())),
                ("ratio", is(field.ratio.clone().map(Vec::from))),
                ("cap", cap.map_or(NIL, |cap| field.kind.expect(cap.0))),
                ("per", is(cap.map(|cap| cap.1.word()))),
            ])
        });
        let windows =
            self.windows.iter().map(|window| map([("n", is(window.length)), ("unit", is(window.unit.word()))]));
        map([
            ("members", is(members)),
            ("fields", Expect::List(fields.collect())),
            ("tiebreak", lower(&self.order.tie_break)),
            ("ties", lower(&self.ties)),
            ("group", is(self.groups.clone())),
            ("totals", is(self.groups.iter().filter(|it| self.totals.contains(*it)).cloned().collect::<Vec<_>>())),
            ("period", kept(&self.periods)),
            ("rolling", Expect::List(windows.collect())),
            ("autosnap", kept(&self.autosnaps)),
            ("noall", is(u8::from(self.no_all))),
            ("tz", is(&*self.calendar.zone_name)),
            ("daystart", is(&*self.calendar.day_start)),
            ("weekstart", is(if self.calendar.sunday { "sun" } else { "mon" })),
            ("late", is(self.late / SECOND)),
            ("memberttl", is(self.member_ttl / SECOND)),
            ("dedup", is(self.dedup / SECOND)),
            ("maxlen", is(self.max_len)),
            ("alerttop", is(self.alert_top)),
            ("alertjump", is(self.alert_jump)),
            ("rebuilding", is(u8::from(self.next.is_some()))),
            ("sources", map(SOURCES.map(|name| (name, is(sources.get(name).cloned()))))),
        ])
    }
}
