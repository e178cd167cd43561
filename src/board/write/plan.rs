//! Deciding all that a write will do, before any of it is done.

use arrayvec::ArrayVec;

use super::Editor;
use super::request::{Condition, Deadline, FieldChange, Receipt, Status, Write};
use crate::board::apply::{MAX_VIEWS, Moves};
use crate::board::effect::Details;
use crate::board::error::{Error, Quoted, Result, fail};
use crate::board::members::{Entry, Fingerprint, Slot, Topic};
use crate::board::settings::limits;
use crate::board::views::{OpenId, Ranking, Row, ViewId};
use crate::calendar::SECOND;
use crate::index::{Id, KeyRoom, Spot, trickle};
use crate::score::{Field, MAX_FIELDS, Schema};

type Numbers = ArrayVec<i64, { MAX_VIEWS * (MAX_FIELDS + 1) }>;

#[derive(Default)]
pub(super) struct Plan<'a> {
    /// Only the rows that change.
    pub(super) moves: Moves,
    /// The same rows, as the numbers of [`Scores`](crate::board::Scores).
    pub(super) numbers: Numbers,
    /// For each window of the route, the member's sums in the write's unit, as the numbers of one score.
    pub(super) sums: ArrayVec<i64, { limits::WINDOWS * (MAX_FIELDS + 1) }>,
    /// The write's ID, and what it has then spent of each cap.
    pub(super) remembered: ArrayVec<(Topic, Entry, Option<Slot>), { 1 + MAX_FIELDS }>,
    /// Those that differ from the member's, and its new deadline, if any of that changes.
    pub(super) details: Option<(Details<'a>, Option<Option<i64>>)>,
    /// The member's row in the route's first view, if that is open.
    pub(super) old: Option<Spot>,
    /// The rows that change in frozen views.
    pub(super) amendments: Vec<(ViewId, Row)>,
}

#[cold]
fn overflow(field: &Field, member: &[u8]) -> Error {
    Error::new(format_args!("the increment would overflow field {} of member {}", Quoted(&field.name), Quoted(member)))
}

/// The member's row, with its key read into `key`.
#[inline(never)]
fn read_row(ranking: Option<&Ranking>, id: Option<Id>, seen: Option<u8>, key: &mut KeyRoom) -> Option<Spot> {
    let rows = ranking?.rows();
    rows.locate_at(id?, seen).inspect(|&spot| rows.read_key(spot, key))
}

/// Spells the key that `changes` make of `old`, and appends its values to `numbers`. Returns its tie time.
#[inline(always)]
pub(super) fn next_key(
    write: &Write,
    changes: &[FieldChange],
    schema: &Schema,
    old: Option<&[u64]>,
    (mut time, instant): (i64, i64),
    numbers: &mut Numbers,
    push: impl FnMut(u64),
) -> Result<i64> {
    let (start, mut adds) = (numbers.len(), false);
    for (index, (change, field)) in changes.iter().zip(schema.fields()).enumerate() {
        let before = old.map_or(0, |old| schema.value(old, index));
        adds |= matches!(change, FieldChange::Add(_));
        numbers.push(change.applied(field, before, instant).ok_or_else(|| overflow(field, write.member.name()))?);
    }
    // A sum was reached only when the last of its parts had happened.
    if adds && write.route.at.is_some() {
        time = time.max(old.and_then(|old| schema.time(old)).unwrap_or(time));
    }
    if schema.spell_key(&numbers[start..], time, push).is_none() {
        fail!("{} of member {} would overflow 64 bits", schema.computed_terms(), Quoted(write.member.name()));
    }
    Ok(time)
}

/// A row stays as it is if its score does, or with `BEST` gets no better.
#[inline(always)]
pub(super) fn is_taken(score: &[u64], old: Option<&[u64]>, best: bool) -> bool {
    old.map(|old| score.iter().cmp(&old[..score.len()])).is_none_or(|order| order.is_lt() || (order.is_gt() && !best))
}

impl Plan<'_> {
    /// Adds the row that `changes` make of the one with the key `old`, if that changes.
    #[inline(always)]
    fn add_move(
        &mut self,
        write: &Write,
        changes: &[FieldChange],
        (view, schema): (OpenId, &Schema),
        old: Option<(Spot, &[u64])>,
        times: (i64, i64),
    ) -> Result<()> {
        let (numbers, words, key) = (self.numbers.len(), self.moves.words.len(), old.map(|old| old.1));
        let time = next_key(write, changes, schema, key, times, &mut self.numbers, |word| self.moves.words.push(word))?;
        if is_taken(&self.moves.words[words..][..schema.score_words()], key, write.rules.best) {
            self.numbers.push(if schema.key_words() > schema.score_words() { time } else { 0 });
            self.moves.views.push(view);
            self.moves.old.push(old.map(|old| old.0));
        } else {
            self.numbers.truncate(numbers);
            self.moves.words.truncate(words);
        }
        Ok(())
    }
}

impl Editor<'_> {
    /// Fills in the plan, and the receipt's key as it stands before the write.
    #[inline(always)]
    pub(super) fn plan<'w>(
        &mut self,
        write: &Write<'w>,
        id: Option<Id>,
        plan: &mut Plan<'w>,
        receipt: &mut Receipt,
    ) -> Result<Status> {
        let (rules, views, mut status) = (write.rules, &write.route.views, Status::Applied);
        let (lead, amends) = (write.route.lead(), !write.route.frozen.is_empty());
        let ranking = lead.and_then(|view| self.board.views.get(view)).map(|open| &open.ranking);
        plan.old = read_row(ranking, id, write.seen, &mut receipt.key);
        trickle::release();
        let has_row = if lead.is_some() { plan.old.is_some() } else { self.read_frozen_row(write, receipt)? };
        if let Some(refusal) = self.refusal(write, id, has_row.then(|| &receipt.key[..]), plan) {
            return Ok(refusal);
        }
        if !write.changes.is_empty() {
            let (mut allowed, mut changes, mut other) = (ArrayVec::new(), write.changes, KeyRoom::new());
            if self.board.settings.capped && !write.route.is_correction && self.cut_to_caps(write, &mut allowed, plan) {
                if rules.no_partial {
                    return Ok(Status::Rejected);
                }
                let gained = |change: &FieldChange| if let FieldChange::Add(amount) = change { *amount } else { 0 };
                (status, receipt.added, changes) =
                    (Status::Capped, Some(allowed.iter().map(gained).collect()), &allowed);
            }
            self.require_room(id)?;
            let time = write.route.at.unwrap_or_else(|| self.next_stamp());
            for (position, &view) in views.iter().enumerate() {
                let ranking = self.board.views.get(view).map(|open| &open.ranking);
                let old = match position {
                    0 if lead.is_some() => plan.old.map(|spot| (spot, &receipt.key[..])),
                    _ => read_row(ranking, id, None, &mut other).map(|spot| (spot, &other[..])),
                };
                plan.add_move(
                    write,
                    changes,
                    (view, ranking.map_or(&self.board.settings.schema, Ranking::schema)),
                    old,
                    (time, self.instant_of(write, view)),
                )?;
            }
            let is_amended = amends && self.plan_amendments(write, changes, id, plan)?;
            if rules.best && plan.moves.views.is_empty() && !is_amended {
                return Ok(Status::Skipped);
            }
            if !write.route.units.is_empty() {
                self.plan_sums(write, changes, id, plan)?;
            }
        } else if amends {
            self.require_room(id)?;
            self.plan_amendments(write, &[], id, plan)?;
        }
        if !write.route.is_correction {
            self.plan_details(write, id, plan);
        }
        Ok(status)
    }

    /// Even an increment of 0 is summed, as it keeps its member in the window.
    #[inline(never)]
    fn plan_sums(&self, write: &Write, changes: &[FieldChange], id: Option<Id>, plan: &mut Plan) -> Result<()> {
        for (window, unit) in write.route.windows() {
            let sums = self.board.views.get(OpenId::Window(window)).and_then(|open| open.sums()?.get(unit, id?));
            let before = sums.into_iter().flatten().chain(std::iter::repeat(0));
            for ((change, field), before) in changes.iter().zip(&self.board.settings.fields).zip(before) {
                let sum = change.applied(field, before, 0).filter(|sum| sum.unsigned_abs() <= window.sum_limit());
                let Some(sum) = sum else {
                    let (field, member) = (Quoted(&field.name), Quoted(write.member.name()));
                    let (unit, window) = (window.unit.name(), window.name());
                    fail!(
                        "the increment would overflow the limit of field {field} of member {member} for one {unit} of '{window}'"
                    );
                };
                plan.sums.push(sum);
            }
            plan.sums.push(0);
        }
        Ok(())
    }

    /// From when a write's amounts count in fading fields: the earliest of its own time, now, and the view's end.
    #[inline(always)]
    pub(super) fn instant_of(&self, write: &Write, view: OpenId) -> i64 {
        if self.board.settings.schema.fades() { self.read_at(view).min(write.route.at.unwrap_or(i64::MAX)) } else { 0 }
    }

    #[inline(never)]
    pub(super) fn read_at(&self, view: OpenId) -> i64 {
        self.board.instant_of(&view.into(), self.now)
    }

    #[inline(always)]
    fn plan_details<'w>(&self, write: &Write<'w>, id: Option<Id>, plan: &mut Plan<'w>) {
        let (rules, table, member_ttl) = (write.rules, self.board.members.table(), self.board.settings.member_ttl);
        let deadline = match rules.deadline {
            Deadline::Default if member_ttl > 0 && !write.changes.is_empty() => {
                Some(Some(self.now + member_ttl as i64 * SECOND))
            }
            Deadline::Default | Deadline::Keep => None,
            Deadline::Persist => id.filter(|&id| self.board.members.deadlines().holds(id)).map(|_| None),
            Deadline::After(duration) => Some(Some(self.now + duration)),
        };
        let is_new = |&(dimension, value): &(u8, &[u8])| {
            id.map_or(&[][..], |id| table.groups().value(dimension.into(), id)) != value
        };
        let meta = rules.meta.filter(|&meta| id.and_then(|id| table.meta(id)) != Some(meta));
        if deadline.is_some() || meta.is_some() || rules.version.is_some() || rules.groups.iter().any(is_new) {
            let groups = rules.groups.iter().copied().filter(is_new).collect();
            plan.details = Some((Details { meta, version: rules.version, groups }, deadline));
        }
    }

    #[inline(always)]
    fn refusal(&self, write: &Write, id: Option<Id>, key: Option<&[u64]>, plan: &mut Plan) -> Option<Status> {
        let rules = write.rules;
        if let Some(token) = rules.id {
            let key = write.fingerprint(token);
            let (slot, entry) = self.recall(Topic::Id, key, self.time);
            if entry.is_some() {
                return Some(Status::Duplicate);
            }
            if self.board.settings.dedup > 0 {
                plan.remembered.push((Topic::Id, Entry { key, value: 0, until: self.dedup_end() }, slot));
            }
        }
        if rules.version.is_some_and(|version| version <= self.stored_version(write.fingerprint(&[]), id)) {
            return Some(Status::Stale);
        }
        let holds = rules.condition != if key.is_some() { Condition::IfAbsent } else { Condition::IfPresent }
            && rules.if_equal.as_ref().is_none_or(|values| self.has_values(key, values))
            && (!write.changes.is_empty()
                || id.is_some_and(|id| !write.route.is_correction && self.exists(id))
                || self.has_frozen_row(write));
        (!holds).then_some(Status::Skipped)
    }

    /// Cuts each increment to what its cap still allows. Returns whether any was cut.
    fn cut_to_caps(&self, write: &Write, allowed: &mut ArrayVec<FieldChange, MAX_FIELDS>, plan: &mut Plan) -> bool {
        let (settings, mut is_cut) = (&self.board.settings, false);
        allowed.extend(write.changes.iter().copied());
        for (index, (change, cap)) in allowed.iter_mut().zip(&settings.caps).enumerate() {
            // A float's bits are positive, and ordered, just as the float is.
            let (FieldChange::Add(amount @ 1..), Some(cap)) = (change, cap) else { continue };
            let (mut period, mut span) = self.board.period_at(cap.per, write.route.at.unwrap_or(self.time));
            if self.board.is_over(span.to, self.time) {
                (period, span) = self.board.period_at(cap.per, self.time);
            }
            let (kind, key) = (settings.fields[index].kind, write.fingerprint(&Fingerprint::allowance(index, period)));
            let (slot, entry) = self.recall(Topic::Allowance, key, 0);
            let spent = entry.map(|entry| entry.value).filter(|&spent| kind.holds(spent)).unwrap_or(0);
            let remaining = kind.remaining(cap.amount, spent);
            is_cut |= *amount > remaining;
            *amount = remaining.min(*amount);
            if *amount > 0 {
                // Rounding must not leave a sliver of a float's allowance.
                let value = kind.add(spent, *amount).filter(|_| *amount < remaining).unwrap_or(cap.amount);
                // Putting one allowance can move the slot of the next.
                let is_first = plan.remembered.last().is_none_or(|last| last.0 != Topic::Allowance);
                plan.remembered.push((
                    Topic::Allowance,
                    Entry { key, value, until: span.to },
                    slot.filter(|_| is_first),
                ));
            }
        }
        is_cut
    }
}
