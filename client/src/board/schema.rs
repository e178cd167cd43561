//! What `RANK.INFO` says about a board.

use crate::reply::{self, Map};
use crate::{Error, Result};
use redis::Value;
use std::str::FromStr;
use std::time::Duration;

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$variant_doc])* $variant,)+ }

        impl $name {
            /// The module's word for it, in lower case.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<Self> {
                match word.to_ascii_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(Error::Invalid(format!("'{word}' is none of {}", [$($word),+].join(", ")))),
                }
            }
        }
    };
}
pub(super) use keywords;

keywords! {
    /// How equal scores are numbered.
    Ties {
        /// 1 2 3 4
        Unique = "unique",
        /// 1 2 2 4
        Shared = "shared",
        /// 1 2 2 3. Across shards this can only be counted from the top.
        Dense = "dense",
    }
}

keywords! {
    /// How equal scores are ordered.
    TieBreak {
        /// Who reached the score first.
        First = "first",
        /// Who reached it last.
        Last = "last",
        /// By the member's bytes.
        Member = "member",
    }
}

keywords! {
    /// A calendar unit, shortest first.
    Unit {
        /// An hour.
        Hour = "hour",
        /// A day.
        Day = "day",
        /// A week.
        Week = "week",
        /// A month.
        Month = "month",
        /// A year.
        Year = "year",
    }
}

/// The numbers that a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FieldType {
    /// 64-bit integers.
    Int,
    /// 64-bit fixed point with this many decimals.
    Decimal(u8),
    /// Finite doubles.
    Float,
}

/// One value of a score.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: FieldType,
    /// Whether less is better.
    pub ascending: bool,
    /// Its weight in the total.
    pub weight: Option<String>,
    /// What increments may add per member and unit.
    pub cap: Option<(String, Unit)>,
    /// The names of its numerator and denominator, if it is a ratio. No write gives it a value.
    pub ratio: Option<(String, String)>,
    /// The denominator below which a ratio is nil.
    pub atleast: Option<String>,
    /// The time in which its value halves, if it fades.
    pub halflife: Option<Duration>,
}

impl Field {
    /// A field in which more is better, with no weight or cap.
    pub fn new(name: impl Into<String>, kind: FieldType) -> Self {
        Self {
            name: name.into(),
            kind,
            ascending: false,
            weight: None,
            cap: None,
            ratio: None,
            atleast: None,
            halflife: None,
        }
    }

    /// One field divided by another, to this many decimals.
    pub fn ratio(name: impl Into<String>, numerator: &str, denominator: &str, digits: u8) -> Self {
        Self { ratio: Some((numerator.into(), denominator.into())), ..Self::new(name, FieldType::Decimal(digits)) }
    }

    /// A field whose value halves in this time, which must be whole seconds.
    pub fn fading(name: impl Into<String>, halflife: Duration) -> Self {
        Self { halflife: Some(halflife), ..Self::new(name, FieldType::Float) }
    }

    /// Keeps a ratio nil while its denominator is below this.
    #[must_use]
    pub fn atleast(mut self, denominator: impl ToString) -> Self {
        self.atleast = Some(denominator.to_string());
        self
    }

    /// Makes less better.
    #[must_use]
    pub fn ascending(mut self) -> Self {
        self.ascending = true;
        self
    }

    /// Gives it a weight.
    #[must_use]
    pub fn weight(mut self, weight: impl ToString) -> Self {
        self.weight = Some(weight.to_string());
        self
    }

    /// Gives it a cap.
    #[must_use]
    pub fn cap(mut self, amount: impl ToString, per: Unit) -> Self {
        self.cap = Some((amount.to_string(), per));
        self
    }

    fn read(value: Value) -> Result<Self> {
        let mut map = Map::new(value)?;
        let kind = match map.get::<String>("type")?.as_str() {
            "int" => FieldType::Int,
            "decimal" => FieldType::Decimal(map.get("digits")?),
            "float" => FieldType::Float,
            other => return Err(Error::Reply(format!("the field type '{other}'"))),
        };
        let per = reply::optional(map.take("per"), keyword)?;
        Ok(Self {
            name: reply::text(map.take("name"))?,
            kind,
            ascending: map.get::<String>("order")? == "asc",
            weight: map.get("weight")?,
            cap: map.get::<Option<String>>("cap")?.zip(per),
            ratio: reply::optional(map.take("ratio"), |names| {
                let mut names = reply::Items::new(names)?;
                Ok((reply::text(names.take()?)?, reply::text(names.take()?)?))
            })?,
            atleast: map.get("atleast")?,
            halflife: map.get::<Option<u64>>("halflife")?.map(Duration::from_secs),
        })
    }
}

/// A `ROLLING` window of a board.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// How many units it spans.
    pub n: u64,
    /// The step by which it slides.
    pub unit: Unit,
}

impl Window {
    /// Its view's name, such as `day:last7`.
    pub fn name(&self) -> String {
        format!("{}:last{}", self.unit.as_str(), self.n)
    }

    fn read(value: Value) -> Result<Self> {
        let mut map = Map::new(value)?;
        Ok(Self { n: map.get("n")?, unit: keyword(map.take("unit"))? })
    }
}

/// A `PERIOD` or `AUTOSNAP` of a board.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Period {
    /// Its length.
    pub unit: Unit,
    /// How many past ones stay readable.
    pub keep: u64,
    /// To how many rows it is cut when frozen; 0 for all.
    pub top: u64,
}

impl Period {
    fn read(value: Value) -> Result<Self> {
        let mut map = Map::new(value)?;
        Ok(Self {
            unit: keyword(map.take("unit"))?,
            keep: map.get("keep")?,
            top: map.get::<Option<u64>>("top")?.unwrap_or(0),
        })
    }
}

/// A board's fields and settings.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Schema {
    /// The fields, with the ratios but without the total.
    pub fields: Vec<Field>,
    /// The order of equal scores.
    pub tiebreak: TieBreak,
    /// The default numbering of equal scores.
    pub ties: Ties,
    /// The names of the groups.
    pub groups: Vec<String>,
    /// The groups that are ranked themselves.
    pub totals: Vec<String>,
    /// The periods.
    pub periods: Vec<Period>,
    /// The automatic snapshots.
    pub autosnaps: Vec<Period>,
    /// The rolling windows.
    pub windows: Vec<Window>,
    /// Whether it lacks the all-time view.
    pub noall: bool,
    /// The time zone.
    pub tz: String,
    /// When days begin, as `hh:mm`.
    pub daystart: String,
    /// `mon` or `sun`.
    pub weekstart: String,
    /// For how long an ID is remembered.
    pub dedup: Duration,
    /// `MEMBERTTL`; zero if off.
    pub member_ttl: Duration,
    /// `MAXLEN`; 0 if off.
    pub maxlen: u64,
    /// The arguments of `RANK.CREATE`, after the key, that make an empty board like it.
    pub create: Vec<String>,
}

impl Schema {
    /// Whether scores begin with a computed total.
    pub fn weighted(&self) -> bool {
        self.fields.iter().any(|field| field.weight.is_some())
    }

    /// The fields that a write gives values to, in order: all but the ratios.
    pub fn inputs(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.ratio.is_none())
    }

    /// Whether a field fades, so that scores print differently as time passes.
    pub fn fades(&self) -> bool {
        self.fields.iter().any(|field| field.halflife.is_some())
    }

    /// The name of each value in a [`Row`](crate::Row)'s score.
    pub fn score_names(&self) -> Vec<&str> {
        let total = self.weighted().then_some("total");
        let fields = self.fields.iter().map(|field| field.name.as_str());
        total.into_iter().chain(fields).collect()
    }

    /// How a plain sorted set reads.
    pub(super) fn of_sorted_set() -> Self {
        Self {
            fields: vec![Field::new("score", FieldType::Float)],
            tiebreak: TieBreak::Member,
            ties: Ties::Unique,
            groups: Vec::new(),
            totals: Vec::new(),
            periods: Vec::new(),
            autosnaps: Vec::new(),
            windows: Vec::new(),
            noall: false,
            tz: "UTC".into(),
            daystart: "00:00".into(),
            weekstart: "mon".into(),
            dedup: Duration::ZERO,
            member_ttl: Duration::ZERO,
            maxlen: 0,
            create: Vec::new(),
        }
    }

    /// Whether two shards agree on the weights, and on all that `RANK.ALTER` cannot change.
    pub(super) fn merges_with(&self, other: &Self) -> bool {
        fn fixed(schema: &Schema) -> impl PartialEq {
            let fields = schema.fields.iter();
            let fields: Vec<_> =
                fields.map(|f| (&f.name, f.kind, f.ascending, &f.weight, &f.ratio, &f.atleast, f.halflife)).collect();
            let calendar = (&schema.tz, &schema.daystart, &schema.weekstart);
            (fields, schema.tiebreak, schema.ties, schema.noall, calendar)
        }
        fixed(self) == fixed(other)
    }
}

/// A board's size and schema.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Info {
    /// The members of the default view, over all shards.
    pub members: u64,
    /// Bytes of server memory, over all shards.
    pub memory: u64,
    /// The first shard's schema.
    pub schema: Schema,
    /// Whether any shard is still changing over to new weights or totals.
    pub rebuilding: bool,
    /// Whether the module knows sources, which came with `NOMKBOARD`.
    pub(super) feeds: bool,
}

impl Info {
    pub(super) fn read(value: Value) -> Result<Self> {
        let mut map = Map::new(value)?;
        let schema = Schema {
            fields: reply::list_of(map.take("fields"), Field::read)?,
            tiebreak: keyword(map.take("tiebreak"))?,
            ties: keyword(map.take("ties"))?,
            groups: reply::list_of(map.take("group"), reply::text)?,
            totals: reply::optional(map.take("totals"), |list| reply::list_of(list, reply::text))?.unwrap_or_default(),
            periods: reply::list_of(map.take("period"), Period::read)?,
            autosnaps: reply::list_of(map.take("autosnap"), Period::read)?,
            windows: reply::optional(map.take("rolling"), |list| reply::list_of(list, Window::read))?
                .unwrap_or_default(),
            noall: map.get("noall")?,
            tz: map.get("tz")?,
            daystart: map.get("daystart")?,
            weekstart: map.get("weekstart")?,
            dedup: Duration::from_secs(map.get("dedup")?),
            member_ttl: Duration::from_secs(map.get("memberttl")?),
            maxlen: map.get("maxlen")?,
            create: reply::list_of(map.take("create"), reply::text)?,
        };
        Ok(Self {
            members: map.get("members")?,
            memory: map.get("memory")?,
            schema,
            rebuilding: map.get::<Option<bool>>("rebuilding")?.unwrap_or(false),
            feeds: map.take("sources") != Value::Nil,
        })
    }
}

pub(super) fn keyword<T: FromStr<Err = Error>>(value: Value) -> Result<T> {
    reply::parse::<String>(value)?.parse()
}
