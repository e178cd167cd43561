//! `RANK.INCR` and `RANK.SET`.

use serde_bytes::Bytes;
use smallvec::SmallVec;

use super::{Editor, Route};
use crate::board::effect::{Details, Few, Score};
use crate::board::ledger::{Entry, Fingerprint, Topic};
use crate::board::ranking::RANKED;
use crate::board::{Effect, Error, OpenId, Quoted, Result, Standing, Ties, fail};
use crate::calendar::SECOND;
use crate::index::{Id, Key, Spot};
use crate::score::{Field, Values};

#[derive(Clone, Copy, PartialEq)]
pub enum FieldChange {
    Keep,
    Add(i64),
    Set(i64),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Condition {
    #[default]
    Always,
    IfAbsent,
    IfPresent,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Deadline {
    /// A write with values restarts `MEMBERTTL`.
    #[default]
    Default,
    Keep,
    Persist,
    /// In microseconds.
    After(i64),
}

/// The options of a write. The defaults change nothing.
#[derive(Default, PartialEq)]
pub struct Rules<'a> {
    pub condition: Condition,
    pub if_equal: Option<Values>,
    pub version: Option<u64>,
    pub id: Option<&'a [u8]>,
    pub meta: Option<&'a [u8]>,
    /// A dimension's index and a value, which is empty to leave the group.
    pub groups: Vec<(usize, &'a [u8])>,
    pub deadline: Deadline,
    pub no_partial: bool,
    pub best: bool,
}

#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub member: &'a [u8],
    /// One for each field; none for a write that changes only details.
    pub changes: &'a [FieldChange],
    pub rules: &'a Rules<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Duplicate,
    Stale,
    Skipped,
    Rejected,
    Capped,
    Applied,
}

/// What became of a write, in the first view of its route.
pub struct Outcome {
    pub status: Status,
    pub rank: Option<usize>,
    pub previous: Option<usize>,
    pub key: Option<Key>,
    /// For a capped write, what each field gained.
    pub added: Option<Values>,
}

/// A member's row in one view.
type Row = Option<(Spot, Key)>;

/// A row that changes.
struct Move {
    view: OpenId,
    old: Option<Spot>,
    key: Key,
}

/// What a write takes from its caps.
#[derive(Default)]
struct Allowance {
    changes: Vec<FieldChange>,
    is_cut: bool,
    spent: Vec<Entry>,
}

#[cold]
pub(super) fn overflow(field: &Field, member: &[u8]) -> Error {
    Error::new(format_args!("the increment would overflow field {} of member {}", Quoted(&field.name), Quoted(member)))
}

impl Editor<'_> {
    #[inline(always)]
    pub(super) fn row(&self, view: OpenId, id: Option<Id>) -> Row {
        let rows = self.board.open_view(view)?.ranking.rows();
        rows.locate(id?).map(|spot| (spot, rows.key(spot)))
    }

    /// The rank of the ranked row at `index`, as the board numbers ties.
    #[inline(always)]
    pub(super) fn rank(&self, view: OpenId, index: usize, key: &[u64]) -> Option<usize> {
        let settings = &self.board.settings;
        if settings.ties == Ties::Unique {
            return Some(index + 1);
        }
        let standing = Standing::whole(&self.board.roster, &self.board.open_view(view)?.ranking);
        Some(standing.rank(settings.ties, index, &key[..settings.schema.score_words()]))
    }

    pub fn write(&mut self, write: Write, route: &Route) -> Result<Outcome> {
        let (id, view) = (self.member(write.member), route.views[0]);
        let row = self.row(view, id);
        let ranked = row.as_ref().filter(|row| row.0.tree == RANKED);
        let previous = ranked.and_then(|(spot, key)| self.rank(view, spot.index, key));
        let old_index = ranked.map_or(usize::MAX, |row| row.0.index);
        let mut outcome = Outcome { status: Status::Applied, rank: previous, previous, key: None, added: None };
        if let Some(status) = self.refusal(write, id, &row) {
            return Ok(Outcome { status, key: row.map(|row| row.1), ..outcome });
        }
        let allowance = self.board.settings.capped.then(|| self.allowance(write, route.at.unwrap_or(self.time)));
        let changes = allowance.as_ref().map_or(write.changes, |allowance| &allowance.changes);
        let is_cut = allowance.as_ref().is_some_and(|allowance| allowance.is_cut);
        let mut moves = SmallVec::<[Move; 3]>::new();
        if !(is_cut && write.rules.no_partial) {
            self.plan_moves(Write { changes, ..write }, route, id, &row, &mut moves)?;
        }
        outcome.key = row.map(|row| row.1);
        if is_cut && write.rules.no_partial {
            return Ok(Outcome { status: Status::Rejected, ..outcome });
        } else if write.rules.best && moves.is_empty() {
            return Ok(Outcome { status: Status::Skipped, ..outcome });
        } else if is_cut {
            let gained = |change: &FieldChange| if let FieldChange::Add(amount) = change { *amount } else { 0 };
            (outcome.status, outcome.added) = (Status::Capped, Some(changes.iter().map(gained).collect()));
        }

        // Details show in `all` too, where a write to another view does not know the member's place.
        self.intact_rows = if view.is_none() { self.intact_rows.min(old_index) } else { 0 };
        let id =
            if moves.is_empty() { id } else { Some(self.commit_moves(write.member, id, &moves, view, &mut outcome)) };
        if let Some(id) = id {
            self.commit_details(write, id);
        }
        if let Some(token) = write.rules.id.filter(|_| self.board.settings.dedup > 0) {
            let entry = Entry { key: Fingerprint::new(write.member, token), value: 0, until: self.dedup_end() };
            self.commit(Effect::Remember { topic: Topic::Id, entry });
        }
        for entry in allowance.into_iter().flat_map(|allowance| allowance.spent) {
            self.commit(Effect::Remember { topic: Topic::Allowance, entry });
        }
        if self.board.settings.max_len > 0 {
            moves.iter().for_each(|moved| self.enforce_max_len(moved.view));
            let id = self.board.roster.names.find(write.member);
            if self.row(view, id).is_none() {
                (outcome.rank, outcome.key) = (None, None);
            }
        }
        Ok(outcome)
    }

    #[inline(always)]
    fn refusal(&self, write: Write, id: Option<Id>, row: &Row) -> Option<Status> {
        let Write { member, rules, .. } = write;
        if rules.id.is_some_and(|token| self.recall(Topic::Id, Fingerprint::new(member, token)).is_some()) {
            return Some(Status::Duplicate);
        }
        if rules.version.is_some_and(|version| version <= self.stored_version(member, id)) {
            return Some(Status::Stale);
        }
        let holds = rules.condition != if row.is_some() { Condition::IfAbsent } else { Condition::IfPresent }
            && rules.if_equal.as_ref().is_none_or(|values| self.has_values(row, values))
            && (!write.changes.is_empty() || id.is_some_and(|id| self.board.exists(id)));
        (!holds).then_some(Status::Skipped)
    }

    pub(super) fn has_values(&self, row: &Row, values: &Values) -> bool {
        row.as_ref().is_some_and(|(_, key)| self.board.settings.schema.values(key) == *values)
    }

    /// Cuts each increment to what its cap still allows at `time`.
    fn allowance(&self, write: Write, time: i64) -> Allowance {
        let settings = &self.board.settings;
        let mut allowance = Allowance { changes: write.changes.to_vec(), ..Allowance::default() };
        for (index, (change, cap)) in allowance.changes.iter_mut().zip(&settings.caps).enumerate() {
            // A float's bits are positive, and ordered, just as the float is.
            let (FieldChange::Add(amount @ 1..), Some(cap)) = (change, cap) else { continue };
            let (mut period, mut span) = self.board.period_at(cap.per, time);
            if self.board.is_over(span.to, self.time) {
                (period, span) = self.board.period_at(cap.per, self.time);
            }
            let (kind, key) = (settings.fields[index].kind, Fingerprint::of_allowance(write.member, index, period));
            let entry = self.board.ledger(Topic::Allowance).and_then(|ledger| ledger.get(key));
            let spent = entry.map(|entry| entry.value).filter(|&spent| kind.holds(spent)).unwrap_or(0);
            let remaining = kind.remaining(cap.amount, spent);
            allowance.is_cut |= *amount > remaining;
            *amount = remaining.min(*amount);
            if *amount > 0 {
                // Rounding must not leave a sliver of a float's allowance.
                let value = kind.add(spent, *amount).filter(|_| *amount < remaining).unwrap_or(cap.amount);
                allowance.spent.push(Entry { key, value, until: span.to });
            }
        }
        allowance
    }

    /// Works out the member's new row in each view where its score changes.
    #[inline(always)]
    fn plan_moves(
        &mut self,
        write: Write,
        route: &Route,
        id: Option<Id>,
        first: &Row,
        moves: &mut SmallVec<[Move; 3]>,
    ) -> Result<()> {
        if write.changes.is_empty() {
            return Ok(());
        }
        self.require_room(id)?;
        let time = route.at.unwrap_or_else(|| self.next_stamp());
        for (position, &view) in route.views.iter().enumerate() {
            let looked_up;
            let row = if position == 0 {
                first
            } else {
                looked_up = self.row(view, id);
                &looked_up
            };
            let old = row.as_ref().map(|row| &row.1[..]);
            let key = self.new_key(write, old, time, route.at.is_some())?;
            let words = self.board.settings.schema.score_words();
            let order = old.map(|old| key[..words].cmp(&old[..words]));
            if order.is_none_or(|order| order.is_lt() || (order.is_gt() && !write.rules.best)) {
                moves.push(Move { view, old: row.as_ref().map(|row| row.0), key });
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn new_key(&self, write: Write, old: Option<&[u64]>, mut time: i64, is_given_time: bool) -> Result<Key> {
        let schema = &self.board.settings.schema;
        let mut values = old.map_or_else(|| Values::from_elem(0, write.changes.len()), |key| schema.values(key));
        let mut adds = false;
        for ((value, change), field) in values.iter_mut().zip(write.changes).zip(schema.fields()) {
            match *change {
                FieldChange::Keep => {}
                FieldChange::Set(new) => *value = new,
                FieldChange::Add(amount) => {
                    let sum = field.kind.add(*value, amount).ok_or_else(|| overflow(field, write.member))?;
                    (*value, adds) = (sum, true);
                }
            }
        }
        // A sum was reached only when the last of its parts had happened.
        if adds && is_given_time {
            time = time.max(old.and_then(|key| schema.time(key)).unwrap_or(time));
        }
        match schema.key(&values, time) {
            Some(key) => Ok(key),
            None => fail!("the weighted total of member {} would overflow 64 bits", Quoted(write.member)),
        }
    }

    /// A period appears with its first write.
    #[inline(never)]
    pub(super) fn ensure_open(&mut self, view: OpenId) {
        if let Some(period) = view.filter(|_| self.board.open_index(view).is_none()) {
            self.commit(Effect::Open { period, span: self.board.span(period) });
        }
    }

    #[inline(always)]
    fn commit_moves(
        &mut self,
        member: &[u8],
        id: Option<Id>,
        moves: &[Move],
        reported: OpenId,
        outcome: &mut Outcome,
    ) -> Id {
        let watch = self.watch(member);
        let mut rows = Few(SmallVec::new());
        for moved in moves {
            if moved.old.is_none() {
                self.ensure_open(moved.view);
            }
            if self.is_read {
                rows.0.push((moved.view, Score::of_key(&self.board.settings.schema, &moved.key)));
            }
        }
        self.record(&Effect::Scores { member: Bytes::new(member), rows });
        let id = id.unwrap_or_else(|| self.board.add(member));
        for moved in moves {
            let view = self.board.open_index(moved.view).expect("an open view");
            let index = self.board.put(view, id, &moved.key, moved.old);
            if moved.view == reported {
                outcome.key = Some(Key::from_slice(&moved.key));
                if !self.board.roster.is_hidden(id) {
                    outcome.rank = self.rank(reported, index, &moved.key);
                    self.intact_rows = self.intact_rows.min(index);
                }
            }
        }
        self.report(watch, member);
        id
    }

    /// Commits those of the write's details that differ from the member's.
    #[inline(always)]
    fn commit_details(&mut self, write: Write, id: Id) {
        let (rules, roster, member_ttl) = (write.rules, &self.board.roster, self.board.settings.member_ttl);
        let deadline = match rules.deadline {
            Deadline::Default if member_ttl > 0 && !write.changes.is_empty() => {
                Some(Some(self.now + member_ttl as i64 * SECOND))
            }
            Deadline::Default | Deadline::Keep => None,
            Deadline::Persist => self.board.deadline(id).map(|_| None),
            Deadline::After(duration) => Some(Some(self.now + duration)),
        };
        if deadline.is_none() && rules.meta.is_none() && rules.version.is_none() && rules.groups.is_empty() {
            return;
        }
        let changed_groups =
            rules.groups.iter().filter(|(dimension, value)| roster.group_value(*dimension, id) != *value);
        let details = Details {
            meta: rules.meta.filter(|&meta| roster.meta(id) != Some(meta)).map(Bytes::new),
            version: rules.version,
            groups: changed_groups.map(|&(dimension, value)| (dimension as u8, Bytes::new(value))).collect(),
        };
        if deadline.is_some() || details != Details::default() {
            self.commit(Effect::Details { member: Bytes::new(write.member), details, deadline });
        }
    }
}
