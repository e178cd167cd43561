//! A view that takes writes. Its rows change only here, so that a window's sums and any shadow follow.

use super::contents::Contents;
use super::name::OpenId;
use super::ranking::{HIDDEN, RANKED, Ranking};
use super::shadow::Shadow;
use super::sums::Sums;
use crate::board::members::{MemberTable, Transfer};
use crate::calendar::{Period, Reach, Span};
use crate::index::{Checked, Forest, Id, Key, Spot, discard, ensure, heap_fields};

const ALL_TIME: Span = Span { from: i64::MIN, to: i64::MAX };

/// What `all` mostly goes without. That view lies inside the board, so its size counts on every small one.
#[derive(Clone)]
struct Rare {
    span: Span,
    is_parked: bool,
    sums: Option<Box<Sums>>,
    shadow: Option<Box<Shadow>>,
}

impl Default for Rare {
    fn default() -> Self {
        Self { span: ALL_TIME, is_parked: false, sums: None, shadow: None }
    }
}

heap_fields!(Rare: sums, shadow);

#[derive(Clone)]
pub struct OpenView {
    pub id: OpenId,
    pub ranking: Ranking,
    rare: Option<Box<Rare>>,
}

heap_fields!(OpenView: ranking, rare);

impl OpenView {
    pub fn all(ranking: Ranking) -> Self {
        Self { id: OpenId::All, ranking, rare: None }
    }

    pub fn period(period: Period, span: Span, ranking: Ranking) -> Self {
        Self { id: OpenId::Period(period), ranking, rare: Some(Box::new(Rare { span, ..Rare::default() })) }
    }

    pub fn window(id: OpenId, reach: Reach, ranking: Ranking) -> Self {
        let rare = Rare { span: reach.span(), sums: Some(Box::new(Sums::new(reach))), ..Rare::default() };
        Self { id, ranking, rare: Some(Box::new(rare)) }
    }

    #[inline(always)]
    pub fn span(&self) -> Span {
        self.rare.as_ref().map_or(ALL_TIME, |rare| rare.span)
    }

    /// Ended by a leap of the clock that may be a mistake, and kept out of sight in case it is.
    #[inline(always)]
    pub fn is_parked(&self) -> bool {
        self.rare.as_ref().is_some_and(|rare| rare.is_parked)
    }

    /// For a period.
    pub fn set_parked(&mut self, is_parked: bool) {
        self.rare.get_or_insert_default().is_parked = is_parked;
    }

    /// A copy, with the board's `table`.
    pub fn contents(&self, table: &MemberTable) -> Contents {
        let (mut table, mut ranking) = (table.clone(), self.ranking.clone());
        ranking.unpin().into_iter().for_each(|groups| table.set_groups(groups));
        Contents { table, ranking }
    }

    /// `None` unless it is a window.
    #[inline(always)]
    pub fn sums(&self) -> Option<&Sums> {
        self.rare.as_ref()?.sums.as_deref()
    }

    fn shadow(&self) -> Option<&Shadow> {
        self.rare.as_ref()?.shadow.as_deref()
    }

    #[inline(always)]
    fn shadow_mut(&mut self) -> Option<&mut Shadow> {
        self.rare.as_mut()?.shadow.as_deref_mut()
    }

    #[inline(always)]
    fn refresh(&mut self, table: &MemberTable, id: Id) {
        if let Some(Rare { sums, shadow: Some(shadow), .. }) = self.rare.as_deref_mut() {
            shadow.refresh(table, &self.ranking, sums.as_deref(), id);
        }
    }

    /// As [`Ranking::put`].
    #[inline(always)]
    pub fn put(&mut self, table: &MemberTable, tree: u32, id: Id, key: &[u64], old: Option<Spot>) -> Spot {
        let spot = self.ranking.put(table, tree, id, key, old);
        self.refresh(table, id);
        spot
    }

    /// As [`Ranking::extend`].
    pub fn extend(&mut self, table: &MemberTable, rows: &[(u32, Id, Key)]) {
        self.ranking.extend(table, rows);
        rows.iter().for_each(|row| self.refresh(table, row.1));
    }

    /// For a member that has a row in this window.
    pub fn set_sums(&mut self, table: &MemberTable, unit: i32, id: Id, values: &[i64]) {
        self.rare.iter_mut().flat_map(|rare| &mut rare.sums).for_each(|sums| sums.set(unit, id, values));
        self.refresh(table, id);
    }

    #[inline]
    pub fn remove(&mut self, table: &MemberTable, id: Id) {
        if self.ranking.remove(table, id).is_some() {
            self.rare.iter_mut().flat_map(|rare| &mut rare.sums).for_each(|sums| sums.forget(id));
        }
        self.release(table, id);
    }

    /// For a member without a row, whose id is about to be freed. A shadow may not have followed a trim yet.
    #[inline(always)]
    pub fn release(&mut self, table: &MemberTable, id: Id) {
        self.ranking.release(table, id);
        self.shadow_mut().into_iter().for_each(|shadow| _ = shadow.ranking.remove(table, id));
    }

    pub fn regroup(&mut self, transfer: &Transfer) {
        self.ranking.regroup(transfer);
        self.shadow_mut().into_iter().for_each(|shadow| shadow.ranking.regroup(transfer));
    }

    /// Keeps the best `keep` of more ranked rows than that. Returns the rows as they were.
    pub fn cut(&mut self, table: &MemberTable, keep: usize) -> Forest {
        let before = self.ranking.rows().clone();
        self.ranking.cut(table.names(), keep);
        if let Some(Rare { shadow: Some(shadow), .. }) = self.rare.as_deref_mut() {
            shadow.follow_cut(table, &self.ranking, before.clone());
        }
        before
    }

    /// Returns the rows that it had.
    pub(super) fn clear(&mut self) -> Ranking {
        let blank = self.ranking.blank();
        if let Some(rare) = &mut self.rare {
            let shadow = rare.shadow.as_ref().map(|old| Box::new(Shadow::rebuilding(&blank, old.ranking.blank())));
            std::mem::replace(&mut rare.shadow, shadow).into_iter().for_each(|old| discard(usize::MAX, old));
            rare.sums.take().into_iter().for_each(|sums| discard(usize::MAX, sums));
        }
        std::mem::replace(&mut self.ranking, blank)
    }

    pub fn retain_totals(&mut self, totals: u8) {
        self.ranking.retain_totals(totals);
        self.shadow_mut().into_iter().for_each(|shadow| shadow.ranking.retain_totals(totals));
    }

    fn set_shadow(&mut self, shadow: Shadow) {
        self.rare.get_or_insert_default().shadow = Some(Box::new(shadow));
    }

    /// Starts to build its rows anew, in `empty`.
    pub fn begin_rebuild(&mut self, empty: Ranking) {
        self.set_shadow(Shadow::rebuilding(&self.ranking, empty));
    }

    pub fn begin_slide(&mut self, reach: Reach) {
        if let Some(shadow) = self.sums().map(|sums| Shadow::sliding(&self.ranking, sums, reach)) {
            self.set_shadow(shadow);
        }
    }

    /// Where it is sliding to, if it is.
    pub fn slide(&self) -> Option<Reach> {
        self.shadow()?.reach
    }

    /// How many members its shadow has yet to visit.
    pub fn left(&self) -> usize {
        self.shadow().map_or(0, Shadow::left)
    }

    /// Brings its shadow some tens of microseconds nearer.
    pub fn step(&mut self, table: &MemberTable) {
        if let Some(Rare { sums, shadow: Some(shadow), .. }) = self.rare.as_deref_mut() {
            shadow.step(table, &self.ranking, sums.as_deref());
        }
    }

    /// Completes its shadow, which then takes the place of its rows. Returns those.
    pub fn adopt_shadow(&mut self, table: &MemberTable) -> Option<Ranking> {
        while self.left() > 0 {
            self.step(table);
        }
        let shadow = self.shadow_mut()?;
        let (blank, reach) = (shadow.ranking.blank(), shadow.reach);
        let rows = std::mem::replace(&mut shadow.ranking, blank);
        self.drop_shadow();
        if let Some((reach, Rare { span, sums: Some(sums), .. })) = reach.zip(self.rare.as_deref_mut()) {
            *span = reach.span();
            discard(usize::MAX, sums.slide(reach));
        }
        Some(std::mem::replace(&mut self.ranking, rows))
    }

    pub fn drop_shadow(&mut self) {
        self.rare.iter_mut().filter_map(|rare| rare.shadow.take()).for_each(|shadow| discard(usize::MAX, shadow));
        self.rare.take_if(|_| self.id == OpenId::All);
    }

    pub(super) fn check(&self, table: &MemberTable) -> Checked {
        self.ranking.check(table)?;
        for tree in [RANKED, HIDDEN] {
            let marked = |(id, _)| table.is_hidden(id) == (tree == HIDDEN);
            ensure(self.ranking.rows().iter(tree).all(marked), "a row disagrees with its member's hidden mark")?;
        }
        let mut summed = self.sums().into_iter().flat_map(Sums::entries);
        ensure(summed.all(|(_, id)| self.ranking.holds(id)), "a window has sums for a member without a row")?;
        self.shadow().map_or(Ok(()), |shadow| shadow.ranking.check(table))
    }
}
