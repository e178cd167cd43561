//! One write to one member, and what came of it.

use super::schema::{keyword, keywords};
use crate::net::words;
use crate::reply::{self, Map};
use crate::{Error, Result};
use redis::{Cmd, Value};
use std::collections::{HashMap, HashSet};
use std::str::FromStr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

keywords! {
    /// What a write did.
    Status {
        /// It was written.
        Applied = "applied",
        /// It was written, but cut by a cap.
        Capped = "capped",
        /// Its ID had been seen: an earlier attempt counted, and this one did not.
        Duplicate = "duplicate",
        /// Its version was not above the stored one.
        Stale = "stale",
        /// A condition did not hold, or there was nothing to remove.
        Skipped = "skipped",
        /// A cap would have cut it, and it was all or nothing.
        Rejected = "rejected",
    }
}

impl Status {
    /// Whether an earlier attempt may be what it met.
    pub(super) fn is_repeat(self) -> bool {
        matches!(self, Self::Duplicate | Self::Stale)
    }
}

/// The reply to a write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// What it did.
    pub status: Status,
    /// The member's score now; empty if it is absent, and after a removal.
    pub score: Vec<String>,
    /// The member's rank within its own key. For the rank over all shards, use
    /// [`Board::get`](crate::Board::get).
    pub shard_rank: Option<u64>,
    /// What each field gained, if it was capped.
    pub added: Vec<String>,
    /// The frozen periods that the write came too late for.
    pub missed: Vec<String>,
}

impl Outcome {
    pub(super) fn read(value: Value) -> Result<Self> {
        let mut outcome = Self {
            status: Status::Skipped,
            score: Vec::new(),
            shard_rank: None,
            added: Vec::new(),
            missed: Vec::new(),
        };
        match value {
            Value::Int(0) => {}
            Value::Int(_) => outcome.status = Status::Applied,
            value => {
                let mut map = Map::new(value)?;
                outcome.status = keyword(map.take("status"))?;
                outcome.score = reply::score(map.take("score"))?;
                outcome.shard_rank = map.get("rank")?;
                outcome.added = reply::score(map.take("added"))?;
                outcome.missed = reply::score(map.take("missed"))?;
            }
        }
        Ok(outcome)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verb {
    Incr,
    Set,
    Remove,
}

impl Verb {
    fn command(self) -> &'static str {
        match self {
            Self::Incr => "RANK.INCR",
            Self::Set => "RANK.SET",
            Self::Remove => "RANK.REM",
        }
    }
}

/// A write for [`Board::write`](crate::Board::write). The server checks its values and options.
#[derive(Clone, Debug)]
#[must_use]
pub struct Write {
    verb: Verb,
    pub(super) member: Vec<u8>,
    /// The values and options.
    args: Cmd,
    id: Option<Vec<u8>>,
    /// Whether the caller gave the ID.
    own_id: bool,
    /// Whether a second attempt would be judged against the result of the first.
    conditional: bool,
    versioned: bool,
    needs_member: bool,
    amends: bool,
}

impl Write {
    /// Adds to the schema's [`inputs`](crate::Schema::inputs), from the first on.
    ///
    /// It gets an ID of its own, so this value counts once however often it is sent within the
    /// board's `DEDUP` time. Make a new one for each event.
    pub fn incr(member: impl AsRef<[u8]>, values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::new(Verb::Incr, member).values(values).with_fresh_id()
    }

    /// Adds to the named fields. It gets an ID as [`incr`](Self::incr) does.
    pub fn incr_fields(member: impl AsRef<[u8]>, fields: &[(&str, &str)]) -> Self {
        Self::new(Verb::Incr, member).fields(fields).with_fresh_id()
    }

    /// Replaces the fields, from the first on. With no values it changes only what the options name.
    pub fn set(member: impl AsRef<[u8]>, values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self::new(Verb::Set, member).values(values)
    }

    /// Replaces the named fields.
    pub fn set_fields(member: impl AsRef<[u8]>, fields: &[(&str, &str)]) -> Self {
        Self::new(Verb::Set, member).fields(fields)
    }

    /// Removes the member from the open views. It takes `view`, `version`, `if_equal` and `amend`.
    pub fn remove(member: impl AsRef<[u8]>) -> Self {
        Self::new(Verb::Remove, member)
    }

    /// Uses the event's own ID, which also stops repeats from other processes.
    pub fn id(mut self, id: impl AsRef<[u8]>) -> Self {
        (self.id, self.own_id) = (Some(id.as_ref().into()), true);
        self
    }

    /// Sends no ID, which saves server memory. A lost reply is then [`Error::Uncertain`].
    pub fn without_id(mut self) -> Self {
        self.id = None;
        self
    }

    /// Dates it: RFC 3339, or Unix milliseconds.
    pub fn at(self, time: impl ToString) -> Self {
        self.option(("AT", time.to_string()))
    }

    /// Confines it to one view, which must be open unless it [`amend`](Self::amend)s.
    pub fn view(self, view: &str) -> Self {
        self.option(("VIEW", view))
    }

    /// Lets it change frozen views: the one that [`view`](Self::view) names, or else the periods
    /// that its time falls in.
    pub fn amend(self) -> Self {
        Self { amends: true, ..self }.option("AMEND")
    }

    /// Lets a `set` go to every open view.
    pub fn all_views(self) -> Self {
        self.option("ALLVIEWS")
    }

    /// Lets a `set` through only where it is better.
    pub fn best(self) -> Self {
        self.option("BEST")
    }

    /// Replaces one field while an `incr` adds to others.
    pub fn also_set(self, field: &str, value: impl ToString) -> Self {
        self.option(("SET", field, value.to_string()))
    }

    /// Refuses an `incr` that a cap would cut.
    pub fn no_partial(self) -> Self {
        self.option("NOPARTIAL")
    }

    /// Stores metadata.
    pub fn meta(self, meta: impl AsRef<[u8]>) -> Self {
        self.option(("META", meta.as_ref()))
    }

    /// Puts the member in a group; an empty value takes it out.
    pub fn group(self, group: &str, value: impl AsRef<[u8]>) -> Self {
        self.option(("IN", group, value.as_ref()))
    }

    /// Removes the member after this long.
    pub fn expire_after(self, time: Duration) -> Self {
        self.option(("PX", time.as_millis()))
    }

    /// Keeps the member's deadline.
    pub fn keep_ttl(self) -> Self {
        self.option("KEEPTTL")
    }

    /// Takes the member's deadline away.
    pub fn persist(self) -> Self {
        self.option("PERSIST")
    }

    /// Acts only if `version` is above the member's.
    pub fn version(self, version: u64) -> Self {
        Self { versioned: true, ..self }.option(("VERSION", version))
    }

    /// Acts only if the member is absent.
    pub fn if_absent(self) -> Self {
        self.condition("NX")
    }

    /// Acts only if the member is present.
    pub fn if_present(self) -> Self {
        Self { needs_member: true, ..self }.option("XX")
    }

    /// Acts only if the fields, without the total and the ratios, have these values.
    pub fn if_equal(self, values: impl IntoIterator<Item = impl ToString>) -> Self {
        self.condition("IFEQ").values(values)
    }

    fn new(verb: Verb, member: impl AsRef<[u8]>) -> Self {
        Self {
            verb,
            member: member.as_ref().into(),
            args: Cmd::new(),
            id: None,
            own_id: false,
            conditional: false,
            versioned: false,
            needs_member: false,
            amends: false,
        }
    }

    fn with_fresh_id(self) -> Self {
        Self { id: Some(fresh_id().into()), ..self }
    }

    fn values(self, values: impl IntoIterator<Item = impl ToString>) -> Self {
        values.into_iter().fold(self, |write, value| write.option(value.to_string()))
    }

    fn fields(self, fields: &[(&str, &str)]) -> Self {
        self.option(("FIELDS", fields.len(), fields))
    }

    fn condition(mut self, word: &str) -> Self {
        self.conditional = true;
        self.option(word)
    }

    fn option(mut self, words: impl redis::ToRedisArgs) -> Self {
        self.args.arg(words);
        self
    }

    /// The single command. With `guarded`, a missing key is an error.
    pub(super) fn command(&self, key: &str, guarded: bool) -> Cmd {
        let mut command = Cmd::with_capacity(16, 128);
        command.arg(self.verb.command());
        command.arg(key).arg(&self.member);
        words(&self.args).for_each(|word| _ = command.arg(word));
        command.arg(self.id.as_ref().map(|id| ("ID", id))).arg(guarded.then_some("NOMKBOARD"));
        command
    }

    /// Adds it to a `RANK.FEED`. Under a source's position, an ID that we made would only take memory.
    pub(super) fn add_event(&self, feed: &mut Cmd, positioned: bool) {
        let id = self.id.as_ref().filter(|_| self.own_id || !positioned);
        feed.arg(2 + self.args.args_iter().len() + 2 * usize::from(id.is_some()));
        feed.arg(self.verb.command().trim_start_matches("RANK.")).arg(&self.member);
        words(&self.args).for_each(|word| _ = feed.arg(word));
        feed.arg(id.map(|id| ("ID", id)));
    }

    pub(super) fn removes(&self) -> bool {
        self.verb == Verb::Remove
    }

    /// Whether an ACL that allows one allows the other.
    pub(super) fn needs_same_rights(&self, other: &Self) -> bool {
        (self.verb, self.amends) == (other.verb, other.amends)
    }

    /// What makes a repeat harmless, or `None` if its effect depends on the member's other writes.
    fn safeguard(&self) -> Option<Safeguard> {
        match (self.verb, self.versioned, &self.id) {
            _ if self.conditional || self.needs_member => None,
            (Verb::Incr, ..) | (_, false, Some(_)) => Some(Safeguard::Id),
            (_, true, _) => Some(Safeguard::Version),
            (_, false, None) => Some(Safeguard::SameResult),
        }
    }

    /// For how long it may be sent again after a lost reply, where IDs last for `dedup`.
    fn repeatable_for(&self, dedup: Duration) -> Duration {
        match (&self.id, self.verb, self.conditional) {
            (_, Verb::Set | Verb::Remove, false) => Duration::MAX,
            // The other half is for the last attempt to get there.
            (Some(_), ..) => dedup / 2,
            (None, ..) => Duration::ZERO,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Safeguard {
    Id,
    Version,
    SameResult,
}

/// For how long each of these writes may be sent again with the others. A member's writes must all be safe in one
/// way: a repeated set would wipe out the increment after it, which would then be dropped as a duplicate.
pub(super) fn repeat_times(writes: &[&Write], dedup: Duration) -> Vec<Duration> {
    let mut mixed = HashSet::new();
    if writes.windows(2).any(|pair| pair[0].safeguard().is_none() || pair[0].safeguard() != pair[1].safeguard()) {
        let mut seen = HashMap::new();
        for write in writes {
            let own = write.safeguard();
            if seen.insert(&write.member, own).is_some_and(|other| other != own || own.is_none()) {
                mixed.insert(&write.member);
            }
        }
    }
    let time =
        |write: &&Write| if mixed.contains(&write.member) { Duration::ZERO } else { write.repeatable_for(dedup) };
    writes.iter().map(time).collect()
}

/// Sixteen bytes that no other write has: a counter that starts at random in each process.
fn fresh_id() -> [u8; 16] {
    use std::hash::{BuildHasher, RandomState};
    static START: LazyLock<[u64; 2]> = LazyLock::new(|| [0, 1].map(|half| RandomState::new().hash_one(half)));
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let low = START[1].wrapping_add(COUNT.fetch_add(1, Ordering::Relaxed));
    (u128::from(START[0]) << 64 | u128::from(low)).to_be_bytes()
}
