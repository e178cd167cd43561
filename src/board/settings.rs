//! What a board was created with.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use lazy_static::lazy_static;

use super::error::{Quoted, Result, fail};
use crate::calendar::{Calendar, SECOND, Unit, Window};
use crate::score::{Field, Kind, Ratio, Schema, TieBreak, Weight, set_weights};

pub mod limits {
    /// Of a member, an ID or a group value.
    pub const MEMBER_BYTES: usize = 4 << 10;
    /// Of the name of a field, a group, a snapshot or a source, and of a source's position.
    pub const NAME_BYTES: usize = 256;
    pub const META_BYTES: usize = 64 << 10;
    pub const GROUPS: usize = 8;
    pub const WINDOWS: usize = 4;
    pub const SOURCES: usize = 10_000;
    /// Named snapshots, and `KEEP`.
    pub const VIEWS: u32 = 10_000;
    pub const LATE_SECONDS: u64 = 366 * 86_400;
    /// Of any other duration: 100 years.
    pub const SECONDS: u64 = 36_525 * 86_400;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ties {
    #[default]
    Unique,
    Shared,
    Dense,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Cap {
    pub amount: i64,
    pub per: Unit,
}

/// The part of a definition that a view keeps for life, and that only a rebuild gives to the open ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Formula {
    /// For each field and then each ratio, or none.
    pub weights: Vec<Weight>,
    pub is_changed: bool,
    pub totals: u8,
}

/// What one `FIELD` of `RANK.CREATE` says.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub field: &'a Field,
    pub cap: Option<Cap>,
    pub ratio: Option<&'a Ratio>,
}

/// A `PERIOD` or an `AUTOSNAP`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub struct Series {
    pub unit: Unit,
    pub keep: u32,
    pub top: Option<u64>,
}

/// Durations are in seconds, and 0 turns a limit off.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Definition {
    pub fields: Vec<Field>,
    /// In the order of their places.
    pub ratios: Vec<Ratio>,
    /// One for each field.
    pub caps: Vec<Option<Cap>>,
    pub tiebreak: TieBreak,
    pub ties: Ties,
    pub groups: Vec<Vec<u8>>,
    /// A bit for each group that has `TOTALS`.
    pub totals: u8,
    /// Whether its weights are no longer those that the board was created with.
    pub is_reweighted: bool,
    pub windows: Vec<Window>,
    pub has_all: bool,
    /// Both shortest first.
    pub periods: Vec<Series>,
    pub autosnaps: Vec<Series>,
    pub zone: String,
    pub day_start_minutes: u16,
    pub sunday_first: bool,
    pub late: u64,
    pub member_ttl: u64,
    pub dedup: u64,
    pub max_len: u64,
    pub alert_top: u64,
    pub alert_jump: u64,
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            fields: vec![Field::new(b"score", Kind::Int)],
            ratios: Vec::new(),
            caps: vec![None],
            tiebreak: TieBreak::First,
            ties: Ties::Unique,
            groups: Vec::new(),
            totals: 0,
            is_reweighted: false,
            windows: Vec::new(),
            has_all: true,
            periods: Vec::new(),
            autosnaps: Vec::new(),
            zone: "UTC".to_owned(),
            day_start_minutes: 0,
            sunday_first: false,
            late: 600,
            member_ttl: 0,
            dedup: 600,
            max_len: 0,
            alert_top: 0,
            alert_jump: 0,
        }
    }
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a Vec<u8>> + Clone) -> Result<()> {
    for (index, name) in names.clone().enumerate() {
        if !(1..=limits::NAME_BYTES).contains(&name.len()) {
            fail!("{what} name {} is empty or past the limit of 256 bytes", Quoted(name));
        }
        if names.clone().take(index).any(|earlier| earlier == name) {
            fail!("{what} {} is given twice", Quoted(name));
        }
    }
    Ok(())
}

impl Definition {
    pub fn formula(&self) -> Formula {
        let all = self.fields.iter().chain(self.ratios.iter().map(|ratio| &ratio.field));
        let weights = all.filter_map(|field| field.weight).collect();
        Formula { weights, is_changed: self.is_reweighted, totals: self.totals }
    }

    pub fn with_formula(&self, formula: &Formula) -> Result<Self> {
        let mut new = Self { totals: formula.totals, is_reweighted: formula.is_changed, ..self.clone() };
        set_weights(&mut new.fields, &mut new.ratios, &formula.weights)?;
        Ok(new)
    }

    #[inline(always)]
    pub fn has_totals(&self, dimension: usize) -> bool {
        self.totals >> dimension & 1 == 1
    }

    /// Whether a view of this board could rank these groups.
    pub fn admits_totals(&self, totals: u8) -> bool {
        totals == 0 || (usize::from(totals) >> self.groups.len() == 0 && self.is_exact())
    }

    fn is_exact(&self) -> bool {
        self.fields.iter().all(|field| field.kind != Kind::Float)
    }

    /// The keyword of the first difference that `RANK.ALTER` cannot make up.
    pub fn fixed_difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            ("FIELD", self.fields != other.fields || self.ratios != other.ratios),
            ("TIEBREAK", self.tiebreak != other.tiebreak),
            ("TIES", self.ties != other.ties),
            ("NOALL", self.has_all != other.has_all),
            ("TZ", self.zone != other.zone),
            ("DAYSTART", self.day_start_minutes != other.day_start_minutes),
            ("WEEKSTART", self.sunday_first != other.sunday_first),
        ];
        differences.into_iter().find(|difference| difference.1).map(|difference| difference.0)
    }

    /// Whether this can turn into `new` at once.
    pub fn can_become(&self, new: &Self) -> bool {
        self.fixed_difference(new).is_none()
            && new.groups.starts_with(&self.groups)
            && (new.totals & !self.totals, new.is_reweighted) == (0, self.is_reweighted)
            && self.periods.iter().all(|series| new.period(series.unit).is_some())
    }

    /// The fields and ratios in the order of a score. The ratios' places must be valid.
    pub fn clauses(&self) -> Vec<Clause<'_>> {
        let fields = self.fields.iter().zip(&self.caps).map(|(field, &cap)| Clause { field, cap, ratio: None });
        let mut clauses: Vec<_> = fields.collect();
        for ratio in &self.ratios {
            clauses.insert(ratio.place.into(), Clause { field: &ratio.field, cap: None, ratio: Some(ratio) });
        }
        clauses
    }

    /// The numerator and the denominator.
    pub fn parts_of(&self, ratio: &Ratio) -> [&Field; 2] {
        [ratio.numerator, ratio.denominator].map(|index| &self.fields[usize::from(index)])
    }

    pub fn period(&self, unit: Unit) -> Option<&Series> {
        self.periods.iter().find(|series| series.unit == unit)
    }

    pub fn autosnap(&self, unit: Unit) -> Option<&Series> {
        self.autosnaps.iter().find(|series| series.unit == unit)
    }

    pub fn group(&self, name: &[u8]) -> Result<usize> {
        match self.groups.iter().position(|group| group == name) {
            Some(index) => Ok(index),
            None => fail!("the board has no group {}; RANK.ALTER adds one with GROUP", Quoted(name)),
        }
    }

    fn check(&self) -> Result<()> {
        if self.groups.len() > limits::GROUPS {
            fail!("the limit is 8 groups");
        }
        check_names("GROUP", self.groups.iter())?;
        let cap_fits =
            |(field, cap): (&Field, &Option<Cap>)| cap.is_none_or(|cap| cap.amount > 0 && field.kind.holds(cap.amount));
        if self.caps.len() != self.fields.len() || !self.fields.iter().zip(&self.caps).all(cap_fits) {
            fail!("CAP must be above 0");
        }
        check_names("FIELD", self.clauses().into_iter().map(|clause| &clause.field.name))?;
        if self.ratios.iter().any(|ratio| i64::try_from(ratio.at_least).is_err()) {
            fail!("ATLEAST is out of range");
        }
        for list in [&self.periods, &self.autosnaps] {
            if !list.is_sorted_by(|a, b| a.unit < b.unit) || list.iter().any(|series| series.keep > limits::VIEWS) {
                fail!("a unit is given twice, or KEEP is past the limit of 10000");
            }
        }
        let is_repeated = |(index, window)| self.windows[..index].contains(window);
        if self.windows.len() > limits::WINDOWS || self.windows.iter().enumerate().any(is_repeated) {
            fail!("the limit is 4 different ROLLING windows");
        }
        if !self.windows.iter().all(|window| Window::LENS.contains(&window.len)) {
            fail!("ROLLING takes 2 to 400 units");
        }
        for (keyword, is_used) in [("ROLLING", !self.windows.is_empty()), ("TOTALS", self.totals != 0)] {
            if is_used && !self.is_exact() {
                fail!(
                    "a board with {keyword} takes no FLOAT or HALFLIFE field, as its sums must be exact; use DECIMAL"
                );
            }
            if is_used && self.max_len > 0 {
                fail!("a board with {keyword} takes no MAXLEN");
            }
        }
        if !self.admits_totals(self.totals) {
            fail!("TOTALS needs a GROUP");
        }
        if !self.has_all && self.periods.is_empty() && self.windows.is_empty() {
            fail!("NOALL needs a PERIOD or a ROLLING window, or the board would have no view");
        }
        if !self.has_all && !self.autosnaps.is_empty() {
            fail!("AUTOSNAP copies the all-time view, which NOALL leaves out");
        }
        if self.late > limits::LATE_SECONDS || self.member_ttl.max(self.dedup) > limits::SECONDS {
            fail!("LATE, MEMBERTTL or DEDUP is past its limit");
        }
        Ok(())
    }
}

/// A valid definition, with what follows from it. Boards with equal definitions share one.
pub struct Settings {
    definition: Definition,
    /// That of a view that is made now.
    pub schema: Arc<Schema>,
    pub calendar: Calendar,
    /// Whether any field has a cap.
    pub capped: bool,
    /// Its key in `IN_USE`, if it is there.
    listed_as: Option<u64>,
}

impl Deref for Settings {
    type Target = Definition;

    #[inline(always)]
    fn deref(&self) -> &Definition {
        &self.definition
    }
}

/// By the hash of their definitions.
static IN_USE: Mutex<BTreeMap<u64, Weak<Settings>>> = Mutex::new(BTreeMap::new());

lazy_static! {
    static ref HASHER: RandomState = RandomState::new();
    static ref STANDARD: Arc<Settings> = Settings::new(Definition::default()).expect("valid defaults");
}

impl Settings {
    /// Those of a board that a write created.
    pub fn standard() -> &'static Arc<Self> {
        &STANDARD
    }

    pub fn new(definition: Definition) -> Result<Arc<Self>> {
        // Sharing is optional, and a forked child must not wait for a thread that it does not have.
        let hash = HASHER.hash_one(&definition);
        let known = IN_USE.try_lock().ok().and_then(|in_use| in_use.get(&hash)?.upgrade());
        if let Some(known) = known.filter(|known| known.definition == definition) {
            return Ok(known);
        }
        let mut settings = Self::build(definition)?;
        let Ok(mut in_use) = IN_USE.try_lock() else { return Ok(Arc::new(settings)) };
        settings.listed_as = Some(hash);
        let settings = Arc::new(settings);
        in_use.insert(hash, Arc::downgrade(&settings));
        Ok(settings)
    }

    fn build(mut definition: Definition) -> Result<Self> {
        definition.fields.shrink_to_fit();
        definition.caps.shrink_to_fit();
        let mut schema = Schema::new(definition.fields.clone(), &definition.ratios, definition.tiebreak)?;
        if definition.is_reweighted {
            schema = schema.with_weights(&definition.formula().weights, true)?;
        }
        definition.check()?;
        let Some(calendar) = Calendar::new(&definition.zone, definition.day_start_minutes, definition.sunday_first)
        else {
            fail!("the time zone {} or its DAYSTART is unknown to this release", Quoted(definition.zone.as_bytes()));
        };
        let capped = definition.caps.iter().any(Option::is_some);
        Ok(Self { definition, schema: Arc::new(schema), calendar, capped, listed_as: None })
    }

    pub fn late_micros(&self) -> i64 {
        self.late as i64 * SECOND
    }

    /// Roughly what they take on the heap.
    pub fn bytes(&self) -> usize {
        let series = (self.periods.capacity() + self.autosnaps.capacity()) * size_of::<Series>();
        size_of::<(Self, Schema)>()
            + 128
            + self.fields.len() * 192
            + self.ratios.len() * 320
            + self.groups.capacity() * 32
            + series
    }
}

/// Runs on any thread.
impl Drop for Settings {
    fn drop(&mut self) {
        let Some(hash) = self.listed_as else { return };
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        if in_use.get(&hash).is_some_and(|listed| listed.strong_count() == 0) {
            in_use.remove(&hash);
        }
    }
}
