//! The top of shards that may hold the same members.
//!
//! Every row above the last one wanted must be looked at, since it may be a new member's. Where the
//! shards repeat each other, that is most of K times M rows, so each costs a lookup and no merging.

use super::{Merged, Ranked, Rows};
use crate::index::{Id, Key};

/// The best row so far of each member that may be wanted: its key, its shard and its id there.
type Found<'a> = foldhash::HashMap<&'a [u8], (Key, usize, Id)>;

impl<'a, S: Ranked<'a>> Merged<S> {
    /// The first `count` rows, leaving out each member's rows after its best.
    pub fn read_best(&self, count: usize, rows: &mut Rows<'a>) {
        let (mut found, mut block) = (Found::default(), Rows::new(self.shape));
        // No row after this one is wanted.
        let mut cutoff: Option<(Key, &[u8])> = None;
        let is_cut = |cutoff: &Option<(Key, &[u8])>, key: &[u64], member: &[u8]| {
            cutoff.as_ref().is_some_and(|cutoff| self.shape.compare((key, member), (&cutoff.0, cutoff.1)).is_gt())
        };
        // In rounds that go twice as deep each time, the shards that may have more, with their last rows.
        let mut open: Vec<_> = (0..self.shards.len()).map(|shard| (shard, Key::new(), &[][..])).collect();
        let (mut from, mut to) = (0, count / open.len().max(1) + 2);
        while from < count && !open.is_empty() {
            open.retain_mut(|(shard, last_key, last_member)| {
                let size = to.min(count).min(self.shards[*shard].len()).saturating_sub(from);
                let Some(last) = size.checked_sub(1) else { return false };
                block.read(&self.shards[*shard], from, size);
                for row in (0..size).take_while(|&row| !is_cut(&cutoff, block.key(row), block.member(row))) {
                    let (key, member) = (block.key(row), block.member(row));
                    if found.get(member).is_none_or(|best| (key, *shard) < (&best.0[..], best.1)) {
                        found.insert(member, (Key::from_slice(key), *shard, block.id(row)));
                    }
                }
                if found.len() / 2 > count {
                    cutoff = self.keep_best(&mut found, count);
                }
                (*last_key, *last_member) = (Key::from_slice(block.key(last)), block.member(last));
                true
            });
            cutoff = self.keep_best(&mut found, count);
            open.retain(|(_, key, member)| !is_cut(&cutoff, key, member));
            (from, to) = (to, 2 * to);
        }
        let mut best: Vec<_> = found.iter().collect();
        best.sort_unstable_by(|a, b| self.shape.compare((&a.1.0, a.0), (&b.1.0, b.0)));
        rows.reserve(best.len());
        for (index, (member, (key, shard, id))) in best.into_iter().enumerate() {
            rows.push(*shard, index, *id, key, member);
        }
    }

    /// Keeps the best `count`, and returns the last of them if there are that many.
    fn keep_best(&self, found: &mut Found<'a>, count: usize) -> Option<(Key, &'a [u8])> {
        let last = (found.len() >= count).then(|| count - 1)?;
        let mut all: Vec<_> = found.iter().map(|(member, row)| (&row.0[..], *member)).collect();
        let (key, member) = *all.select_nth_unstable_by(last, |a, b| self.shape.compare(*a, *b)).1;
        let key = Key::from_slice(key);
        found.retain(|other, row| self.shape.compare((&row.0, other), (&key, member)).is_le());
        Some((key, member))
    }
}
