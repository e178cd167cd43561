//! Deciding all that a write will do, before any of it is done.

use arrayvec::ArrayVec;

use super::Editor;
use super::request::{Condition, FieldChange, Receipt, Status, Write};
use crate::board::apply::{MAX_VIEWS, Moves};
use crate::board::error::{Error, Quoted, Result, fail};
use crate::board::members::{Entry, Fingerprint, Topic};
use crate::board::views::{OpenId, RANKED};
use crate::index::{Id, MAX_KEY_WORDS, Spot};
use crate::score::{Field, MAX_FIELDS, Schema};

#[derive(Default)]
pub(super) struct Plan {
    /// Only the rows that change.
    pub(super) moves: Moves,
    /// The same rows, as the numbers of [`Scores`](crate::board::Scores).
    pub(super) numbers: ArrayVec<i64, { MAX_VIEWS * (MAX_FIELDS + 1) }>,
    /// The write's ID, and what it has then spent of each cap.
    pub(super) remembered: ArrayVec<(Topic, Entry), { 1 + MAX_FIELDS }>,
    /// The index of the member's ranked row in the route's first view.
    pub(super) old_index: Option<usize>,
}

#[cold]
fn overflow(field: &Field, member: &[u8]) -> Error {
    Error::new(format_args!("the increment would overflow field {} of member {}", Quoted(&field.name), Quoted(member)))
}

impl Plan {
    /// Adds the row that `changes` make of the one with the key `old`, unless its score stays, or with `BEST`
    /// gets no better.
    #[inline(always)]
    pub(super) fn add_move(
        &mut self,
        write: &Write,
        changes: &[FieldChange],
        (view, schema): (OpenId, &Schema),
        old: Option<(Spot, &[u64])>,
        mut time: i64,
    ) -> Result<()> {
        let (numbers, words, mut adds) = (self.numbers.len(), self.moves.words.len(), false);
        for (index, (change, field)) in changes.iter().zip(schema.fields()).enumerate() {
            let before = old.map_or(0, |old| schema.value(old.1, index));
            adds |= matches!(change, FieldChange::Add(_));
            self.numbers.push(match *change {
                FieldChange::Keep => before,
                FieldChange::Set(value) => value,
                FieldChange::Add(amount) => {
                    field.kind.add(before, amount).ok_or_else(|| overflow(field, write.member.name()))?
                }
            });
        }
        // A sum was reached only when the last of its parts had happened.
        if adds && write.route.at.is_some() {
            time = time.max(old.and_then(|old| schema.time(old.1)).unwrap_or(time));
        }
        if schema.spell_key(&self.numbers[numbers..], time, |word| self.moves.words.push(word)).is_none() {
            fail!("the weighted total of member {} would overflow 64 bits", Quoted(write.member.name()));
        }
        let score = &self.moves.words[words..][..schema.score_words()];
        let order = old.map(|old| score.iter().cmp(&old.1[..score.len()]));
        if order.is_none_or(|order| order.is_lt() || (order.is_gt() && !write.rules.best)) {
            self.numbers.push(if schema.key_words() > score.len() { time } else { 0 });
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
    /// Fills in the plan, and the receipt as it stands if nothing is written.
    #[inline(always)]
    pub(super) fn plan(
        &mut self,
        write: &Write,
        id: Option<Id>,
        plan: &mut Plan,
        receipt: &mut Receipt,
    ) -> Result<Status> {
        let (rules, mut room) = (write.rules, [0; MAX_KEY_WORDS]);
        let (views, mut status) = (&write.route.views, Status::Applied);
        let mut row = self.row(views[0], id, &mut room);
        if let Some((spot, key)) = row {
            receipt.key.extend(key.iter().copied());
            if spot.tree == RANKED {
                let ranking = &self.board.views.get(views[0]).expect("the row's view").ranking;
                receipt.previous = Some(ranking.rank_at(self.board.settings.ties, || spot, spot.index, key));
                (receipt.rank, plan.old_index) = (receipt.previous, Some(spot.index));
            }
        }
        if let Some(refusal) = self.refusal(write, id, row.map(|row| row.1), plan) {
            return Ok(refusal);
        }
        if write.changes.is_empty() {
            return Ok(status);
        }
        let (mut allowed, mut changes) = (ArrayVec::new(), write.changes);
        if self.board.settings.capped && self.cut_to_caps(write, &mut allowed, plan) {
            if rules.no_partial {
                return Ok(Status::Rejected);
            }
            let gained = |change: &FieldChange| if let FieldChange::Add(amount) = change { *amount } else { 0 };
            (status, receipt.added, changes) = (Status::Capped, Some(allowed.iter().map(gained).collect()), &allowed);
        }
        self.require_room(id)?;
        let time = write.route.at.unwrap_or_else(|| self.next_stamp());
        for (position, &view) in views.iter().enumerate() {
            if position > 0 {
                row = self.row(view, id, &mut room);
            }
            plan.add_move(write, changes, (view, self.schema_of(view)), row, time)?;
            row = None;
        }
        Ok(if rules.best && plan.moves.views.is_empty() { Status::Skipped } else { status })
    }

    /// The member's row in an open view, with its key read into `room`.
    #[inline(always)]
    pub(super) fn row<'k>(&self, view: OpenId, id: Option<Id>, room: &'k mut [u64]) -> Option<(Spot, &'k [u64])> {
        let rows = self.board.views.get(view)?.ranking.rows();
        let (spot, key) = (rows.locate(id?)?, &mut room[..rows.width()]);
        rows.read_key(spot, key);
        Some((spot, key))
    }

    #[inline(always)]
    fn refusal(&self, write: &Write, id: Option<Id>, key: Option<&[u64]>, plan: &mut Plan) -> Option<Status> {
        let (member, rules) = (write.member.name(), write.rules);
        if let Some(token) = rules.id {
            let key = Fingerprint::new(member, token);
            if self.recall(Topic::Id, key).is_some() {
                return Some(Status::Duplicate);
            }
            if self.board.settings.dedup > 0 {
                plan.remembered.push((Topic::Id, Entry { key, value: 0, until: self.dedup_end() }));
            }
        }
        if rules.version.is_some_and(|version| version <= self.stored_version(member, id)) {
            return Some(Status::Stale);
        }
        let holds = rules.condition != if key.is_some() { Condition::IfAbsent } else { Condition::IfPresent }
            && rules.if_equal.as_ref().is_none_or(|values| self.has_values(write.route.views[0], key, values))
            && (!write.changes.is_empty() || id.is_some_and(|id| self.exists(id)));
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
            let (kind, key) =
                (settings.fields[index].kind, Fingerprint::of_allowance(write.member.name(), index, period));
            let entry = self.board.members.map(Topic::Allowance).and_then(|map| map.get(key));
            let spent = entry.map(|entry| entry.value).filter(|&spent| kind.holds(spent)).unwrap_or(0);
            let remaining = kind.remaining(cap.amount, spent);
            is_cut |= *amount > remaining;
            *amount = remaining.min(*amount);
            if *amount > 0 {
                // Rounding must not leave a sliver of a float's allowance.
                let value = kind.add(spent, *amount).filter(|_| *amount < remaining).unwrap_or(cap.amount);
                plan.remembered.push((Topic::Allowance, Entry { key, value, until: span.to }));
            }
        }
        is_cut
    }
}
