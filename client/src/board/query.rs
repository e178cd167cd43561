//! What a read asks for, and the rows that it gets.

use super::Ties;
use crate::Result;
use crate::reply::{self, Items};
use redis::{Cmd, Value};

/// Something to fetch with each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extra {
    /// [`Row::meta`]
    Meta,
    /// [`Row::time`]
    Time,
    /// [`Row::version`]
    Version,
    /// [`Row::ttl_ms`]
    Ttl,
    /// [`Row::groups`]
    Groups,
    /// [`Row::position`]
    Position,
    /// [`Row::percent`]
    Percent,
    /// [`Row::count`], in a query [`by`](Query::by) a group
    Count,
}

impl Extra {
    fn word(self) -> &'static str {
        match self {
            Self::Meta => "WITHMETA",
            Self::Time => "WITHTIME",
            Self::Version => "WITHVERSION",
            Self::Ttl => "WITHTTL",
            Self::Groups => "WITHGROUPS",
            Self::Position => "WITHPOSITION",
            Self::Percent => "WITHPERCENT",
            Self::Count => "WITHCOUNT",
        }
    }
}

/// One member's place. Extras that were not asked for are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Row {
    /// The rank on the whole board, from 1. A hidden member has 0.
    pub rank: u64,
    /// The member.
    pub member: Vec<u8>,
    /// Exact text, one for each of the schema's [`score_names`](crate::Schema::score_names). A ratio
    /// that is nil is empty. Fading values are rounded, so rows that print alike need not tie.
    pub score: Vec<String>,
    /// The metadata.
    pub meta: Option<Vec<u8>>,
    /// When the score was reached, in RFC 3339.
    pub time: Option<String>,
    /// The version; 0 if it never had one.
    pub version: u64,
    /// Milliseconds until the member expires.
    pub ttl_ms: Option<u64>,
    /// The groups that it is in, each with its value.
    pub groups: Vec<(String, Vec<u8>)>,
    /// A token that compares bytewise in rank order.
    pub position: Option<String>,
    /// The x of "in the top x%".
    pub percent: Option<String>,
    /// The rank in the view that [`Query::since`] names, if the member has one there.
    pub since: Option<u64>,
    /// How many ranked members the group has.
    pub count: Option<u64>,
}

/// Which ranking to read, and what to fetch with its rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Query {
    pub(super) view: Option<String>,
    pub(super) group: Option<(String, Vec<u8>)>,
    pub(super) by: Option<String>,
    pub(super) since: Option<String>,
    pub(super) ties: Option<Ties>,
    pub(super) extras: Vec<Extra>,
    pub(super) from_replicas: bool,
}

impl Query {
    /// The default view, numbered as the board says.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads this view, such as `day:-1` or a snapshot.
    pub fn view(mut self, view: impl Into<String>) -> Self {
        self.view = Some(view.into());
        self
    }

    /// Ranks only the members whose `group` has this value.
    pub fn within(mut self, group: impl Into<String>, value: impl AsRef<[u8]>) -> Self {
        self.group = Some((group.into(), value.as_ref().into()));
        self
    }

    /// Ranks the values of a group that has `TOTALS`, in place of the members. Over shards, every
    /// read fetches all the groups of every shard, of which there may be 100,000.
    pub fn by(mut self, group: impl Into<String>) -> Self {
        self.by = Some(group.into());
        self
    }

    /// Fetches each row's rank in another view too, as [`Row::since`].
    pub fn since(mut self, view: impl Into<String>) -> Self {
        self.since = Some(view.into());
        self
    }

    /// Numbers equal scores in this way.
    pub fn ties(mut self, ties: Ties) -> Self {
        self.ties = Some(ties);
        self
    }

    /// Fetches an extra too.
    pub fn with(mut self, extra: Extra) -> Self {
        if !self.extras.contains(&extra) {
            self.extras.push(extra);
        }
        self
    }

    /// Reads from replicas, under Sentinel and Cluster. They may be behind their primaries. Where
    /// none answers, the primary does.
    pub fn from_replicas(mut self) -> Self {
        self.from_replicas = true;
        self
    }

    /// The same ranking, with positions and nothing else.
    pub(super) fn bare(&self) -> Self {
        Self { extras: vec![Extra::Position], since: None, ..self.clone() }
    }

    /// Ends a command that has no rows.
    pub(super) fn scope(&self, command: &mut Cmd) -> Cmd {
        if let Some(view) = &self.view {
            command.arg("VIEW").arg(view);
        }
        if let Some((group, value)) = &self.group {
            command.arg("IN").arg(group).arg(value);
        }
        command.arg(self.by.as_ref().map(|group| ("BY", group))).take()
    }

    /// Ends a command that has rows.
    pub(super) fn finish(&self, command: &mut Cmd) -> Cmd {
        if let Some(ties) = self.ties {
            command.arg("TIES").arg(ties.as_str());
        }
        for extra in &self.extras {
            command.arg(extra.word());
        }
        self.scope(command.arg(self.since.as_ref().map(|view| ("SINCE", view))))
    }

    pub(super) fn read_rows(&self, value: Value) -> Result<Vec<Row>> {
        reply::list_of(value, |row| self.read_row(row))
    }

    pub(super) fn read_row(&self, value: Value) -> Result<Row> {
        let mut items = Items::new(value)?;
        let mut row = Row {
            rank: reply::parse::<Option<u64>>(items.take()?)?.unwrap_or(0),
            member: reply::parse(items.take()?)?,
            score: reply::score(items.take()?)?,
            ..Row::default()
        };
        for extra in &self.extras {
            let value = items.take()?;
            match extra {
                Extra::Meta => row.meta = reply::parse(value)?,
                Extra::Time => row.time = reply::parse(value)?,
                Extra::Version => row.version = reply::parse(value)?,
                Extra::Ttl => row.ttl_ms = reply::parse::<i64>(value)?.try_into().ok(),
                Extra::Groups => row.groups = reply::list_of(value, read_group)?,
                Extra::Position => row.position = reply::parse(value)?,
                Extra::Percent => row.percent = reply::parse(value)?,
                Extra::Count => row.count = reply::parse(value)?,
            }
        }
        if self.since.is_some() {
            row.since = reply::parse(items.take()?)?;
        }
        Ok(row)
    }
}

/// The rank in the group is left out, since it counts one shard only.
fn read_group(value: Value) -> Result<(String, Vec<u8>)> {
    let mut items = Items::new(value)?;
    Ok((reply::text(items.take()?)?, reply::parse(items.take()?)?))
}
