//! Names and their ids, both ways.

use super::lookup::{Candidates, Lookup, guess, hash};
use super::texts::Texts;
use super::{Burst, Checked, Id, MAX_NAMES, discard, ensure, heap_fields};

/// Up to so many names are searched one by one, which spares a small set its index.
const FEW: usize = 32;

/// As `==`, but with no call for the names of usual length.
#[inline(always)]
fn same(a: &[u8], b: &[u8]) -> bool {
    if (8..=16).contains(&a.len()) && a.len() == b.len() {
        a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk()
    } else {
        a == b
    }
}

/// A name that is about to be sought, in a set that is not known yet.
#[derive(Clone, Copy, Default)]
pub struct Announced<'a> {
    name: &'a [u8],
    hash: u64,
    /// The id that it probably has, once [`Names::guess`] has looked.
    pub guess: Option<Id>,
}

impl<'a> Announced<'a> {
    /// Starts fetching the name's slot in the set that the last few went to.
    #[inline(always)]
    pub fn new(name: &'a [u8]) -> Self {
        let hash = hash(name);
        guess::prefetch_slot(hash);
        Self { name, hash, guess: None }
    }

    #[inline(always)]
    pub fn name(self) -> &'a [u8] {
        self.name
    }
}

/// A name whose slot is on its way into the cache.
pub struct Sought<'a> {
    names: &'a Names,
    name: &'a [u8],
    /// `None` in a set without an index.
    candidates: Option<Candidates<'a>>,
}

impl Sought<'_> {
    #[inline(always)]
    pub fn find(self) -> Option<Id> {
        self.find_with(|id| id, |id| id)
    }

    /// The id that it probably has. Starts fetching what will confirm that.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<Id> {
        self.candidates.as_mut()?.peek().inspect(|&id| self.names.texts.fetch_block(id))
    }

    /// What `first` and `then` make of the name's id. Confirming an id takes two cache misses in a row,
    /// and one of them runs during each; so now and then they run for another id before.
    #[inline(always)]
    pub fn find_with<T, U>(self, first: impl Fn(Id) -> T, then: impl Fn(T) -> U) -> Option<U> {
        let (texts, Some(candidates)) = (&self.names.texts, self.candidates) else {
            return self.names.search(self.name).map(first).map(then);
        };
        let found = candidates.find(
            #[inline(always)]
            |id| {
                texts.fetch_block(id);
                let begun = first(id);
                let cell = texts.fetch(id);
                let done = then(begun);
                same(texts.read(id, cell), self.name).then_some(done)
            },
        );
        found.map(|found| found.1)
    }
}

/// A set of byte strings, each with a small id that is its own until it is removed.
#[derive(Clone, Default)]
pub struct Names {
    texts: Texts,
    lookup: Option<Box<Lookup>>,
}

heap_fields!(Names: texts, lookup);

impl Names {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// The name of an id that is in use.
    #[inline(always)]
    pub fn get(&self, id: Id) -> &[u8] {
        self.texts.get(id)
    }

    /// As `get` for each id, with their cache misses overlapped.
    #[inline(always)]
    pub fn get_many<'a>(&'a self, ids: impl Iterator<Item = Id> + Clone, into: &mut [&'a [u8]]) {
        self.texts.get_many(ids, into);
    }

    /// What `prefetch` will read.
    #[inline(always)]
    pub fn prefetch_block(&self, id: Id, burst: &mut Burst) {
        self.texts.prefetch_block(id, burst);
    }

    /// The name of an id, which may have been freed.
    #[inline(always)]
    pub fn prefetch(&self, id: Id, burst: &mut Burst) {
        self.texts.prefetch(id, burst);
    }

    /// Starts fetching all that `remove` will touch for each id.
    pub fn fetch_for_removal(&self, ids: &[Id]) {
        ids.iter().for_each(|&id| _ = self.texts.fetch(id));
        ids.iter().for_each(|&id| _ = self.seek(self.get(id)));
    }

    #[inline(always)]
    pub fn holds(&self, id: Id) -> bool {
        self.texts.holds(id)
    }

    /// Whether `id` is known to have the same name in `other`, without reading either.
    pub fn shares(&self, other: &Self, id: Id) -> bool {
        self.texts.shares(&other.texts, id)
    }

    /// The ids that have another name in `other`. No block that the two share is read.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Id> {
        self.texts.differences(&other.texts)
    }

    /// The ids in use, ascending.
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.ids_from(0)
    }

    pub fn ids_from(&self, from: Id) -> impl Iterator<Item = Id> {
        (from..self.texts.end()).filter(|&id| self.holds(id))
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Id> {
        self.seek(name).find()
    }

    #[inline(never)]
    fn search(&self, name: &[u8]) -> Option<Id> {
        self.ids().take(self.len()).find(|&id| same(self.get(id), name))
    }

    /// Begins to look for a name. Whatever is done before the result is used hides a cache miss.
    #[inline(always)]
    pub fn seek<'a>(&'a self, name: &'a [u8]) -> Sought<'a> {
        Sought { names: self, name, candidates: self.lookup.as_ref().map(|lookup| lookup.seek(hash(name))) }
    }

    /// As [`Announced::new`], where the set is known. It fetches what `prefetch_slot` will read.
    #[inline(always)]
    pub fn announce<'a>(&self, name: &'a [u8], burst: &mut Burst) -> Announced<'a> {
        let hash = hash(name);
        self.lookup.iter().for_each(|lookup| lookup.prefetch_bucket(hash, burst));
        Announced { name, hash, guess: None }
    }

    #[inline(always)]
    pub fn prefetch_slot(&self, name: &Announced, burst: &mut Burst) {
        self.lookup.iter().for_each(|lookup| lookup.prefetch_slot(name.hash, burst));
    }

    /// As `seek`, for a name that was announced.
    #[inline(always)]
    pub fn seek_announced<'a>(&'a self, Announced { name, hash, .. }: Announced<'a>) -> Sought<'a> {
        Sought { names: self, name, candidates: self.lookup.as_ref().map(|lookup| lookup.seek_announced(hash)) }
    }

    #[inline(always)]
    pub fn guess(&self, name: &mut Announced) {
        name.guess = self.lookup.as_ref().and_then(|lookup| lookup.seek_announced(name.hash).peek());
    }

    /// As `find`, but quicker where the guess is right.
    #[inline(always)]
    pub fn confirm(&self, name: &Announced) -> Option<Id> {
        #[inline(never)]
        fn find(names: &Names, name: &Announced) -> Option<Id> {
            names.seek_announced(*name).find()
        }
        let is_right = |&id: &Id| self.texts.get_if_held(id).is_some_and(|own| same(own, name.name));
        name.guess.filter(is_right).or_else(|| find(self, name))
    }

    pub fn intern(&mut self, name: &[u8]) -> Id {
        self.find(name).unwrap_or_else(|| self.add(name))
    }

    /// Adds a name that is not there.
    pub fn add(&mut self, name: &[u8]) -> Id {
        let id = self.texts.add(name);
        match &mut self.lookup {
            Some(lookup) => lookup.insert(hash(name), id, &self.texts),
            // Free ids are used lowest first, so a set that has never been this large has no gaps.
            None if self.texts.len() > FEW => _ = self.index_all(),
            None => {}
        }
        id
    }

    /// Adds a name to a set that has no indexed ones. Until `index_all`, only `get` and `ids` may be used.
    pub fn add_unindexed(&mut self, name: &[u8]) -> Result<Id, &'static str> {
        let id = self.texts.add(name);
        ensure((id as usize) < MAX_NAMES, "there are too many members").map(|()| id)
    }

    /// False, with none indexed, if two of the names are the same.
    pub fn index_all(&mut self) -> bool {
        if self.len() <= FEW {
            return self.ids().all(|id| self.search(self.get(id)) == Some(id));
        }
        self.lookup = Lookup::of(self.len() as u32, &self.texts).map(Box::new);
        self.lookup.is_some()
    }

    /// Frees an id that is in use.
    pub fn remove(&mut self, id: Id) {
        if self.len() == 1 {
            // The tables are still as long as they ever were.
            return discard(self.texts.end() as usize / 64, std::mem::take(self));
        }
        if let Some(lookup) = &mut self.lookup {
            lookup.remove(hash(self.texts.get(id)), id, &self.texts);
        }
        self.texts.remove(id);
    }

    pub fn check(&self) -> Checked {
        ensure(self.ids().count() == self.len(), "the name count is wrong")?;
        ensure(self.ids().all(|id| self.find(self.get(id)) == Some(id)), "a name is not found")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::index::Heap;

    #[test]
    fn equals_a_map_while_growing_and_shrinking() {
        let mut random = fastrand::Rng::with_seed(2);
        let (mut names, mut model) = (Names::default(), HashMap::new());
        for (fill, range) in [(0.4, 50), (0.9, 8_000), (0.5, 8_000), (0.02, 8_000), (0.9, 8_000), (0.0, 8_000)] {
            let (copy, copied) = (names.clone(), model.clone());
            for _ in 0..40_000 {
                let number = random.usize(..range);
                let name = number.to_string().repeat(number % 23).into_bytes();
                assert_eq!(names.find(&name), model.get(&name).copied());
                if random.f64() < fill {
                    let id = names.intern(&name);
                    assert_eq!(*model.entry(name).or_insert(id), id);
                } else if let Some(id) = model.remove(&name) {
                    names.remove(id);
                }
            }
            for (names, model) in [(&names, &model), (&copy, &copied)] {
                assert_eq!((names.check(), names.len()), (Ok(()), model.len()));
                assert!(model.iter().all(|(name, &id)| names.get(id) == name));
            }
        }
    }

    #[test]
    fn a_guess_that_is_out_of_date_changes_no_result() {
        let mut sets = [70_000_u32, 140_000].map(|len| {
            let mut names = Names::default();
            (0..len).for_each(|number| _ = names.add(&number.to_le_bytes()));
            names
        });
        for round in 0..4 {
            for number in (0..150_000_u32).step_by(7) {
                let (names, name) = (&sets[0], number.to_le_bytes());
                let expected = ((number as usize) < names.len()).then_some(number);
                assert_eq!(names.seek_announced(Announced::new(&name)).find(), expected);
            }
            // Another set now has the address from which the guesses came.
            sets.swap(0, 1);
            if round == 1 {
                sets[1] = Names::default();
            }
        }
    }

    #[test]
    fn a_rare_long_name_does_not_widen_the_others() {
        let mut names = Names::default();
        for number in 1..=100_000_u64 {
            names.add(&number.to_le_bytes().repeat(if number % 200 == 0 { 6 } else { 1 }));
        }
        assert!(names.weigh(usize::MAX) < 18.0 * 100_000.0, "{}", names.weigh(usize::MAX));
    }

    #[test]
    fn memory_follows_removals() {
        let mut names = Names::default();
        let ids: Vec<_> = (0..100_000_u64).map(|number| names.add(&number.to_le_bytes())).collect();
        let full = names.weigh(usize::MAX);
        assert!(full < 17.0 * 100_000.0, "{full}");
        ids.iter().filter(|&id| id % 10 != 0).for_each(|&id| names.remove(id));
        assert!(names.weigh(usize::MAX) < full / 4.0, "{}", names.weigh(usize::MAX));
    }
}
