//! A sparse copy-on-write vector.

use std::hint::cold_path;

use super::heap::Item;
use super::{Burst, Copies, Heap, Mover, Shared};

/// Entries in a page, and pages in a book. With two levels of tables, the first write after a clone
/// copies a few kilobytes however long the vector is.
const PAGE: usize = 64;
const BOOK: usize = 512;

type Book<T> = Shared<Shared<T>>;

#[derive(Clone, Default)]
pub struct Paged<T> {
    /// Entry 0 is inline, so a small board, which needs no other, allocates nothing here.
    first: T,
    /// So is the first book, which spares a board of up to a million members a step in every access.
    near: Book<T>,
    far: Option<Box<Shared<Book<T>>>>,
}

/// The page and the slot of an entry. The first has a page beyond all others.
#[inline(always)]
fn address(index: u32) -> (usize, usize) {
    (index.wrapping_sub(1) as usize / PAGE, index.wrapping_sub(1) as usize % PAGE)
}

impl<T> Paged<T> {
    #[inline(always)]
    fn far(&self) -> &[Book<T>] {
        self.far.as_deref().map_or(&[], |far| far)
    }

    #[inline(always)]
    fn book_of(&self, page: usize) -> Option<&Book<T>> {
        if page < BOOK { Some(&self.near) } else { self.far().get(page / BOOK - 1) }
    }

    /// The entry, or `None` (as good as the default) where nothing was ever written nearby.
    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&T> {
        let (page, slot) = address(index);
        match self.near.get(page) {
            Some(page) => page.get(slot),
            None => {
                cold_path();
                if index == 0 { Some(&self.first) } else { self.far_page(page)?.get(slot) }
            }
        }
    }

    /// An entry that is known to have been written.
    #[inline(always)]
    pub fn at(&self, index: u32) -> &T {
        let (page, slot) = address(index);
        match self.near.get(page) {
            Some(page) => &page[slot],
            None => {
                cold_path();
                if index == 0 { &self.first } else { &self.far_page(page).expect("a written entry")[slot] }
            }
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: u32, burst: &mut Burst) {
        if let Some(entry) = self.get(index) {
            burst.item(entry);
        }
    }

    #[inline(never)]
    fn far_page(&self, page: usize) -> Option<&Shared<T>> {
        self.book_of(page)?.get(page % BOOK)
    }

    /// One past the last index that can hold anything.
    pub fn end(&self) -> u32 {
        let number = self.far().iter().rposition(Shared::exists).map_or(0, |last| last + 1);
        let book = self.book_of(number * BOOK).expect("a book that exists");
        let page = book.iter().rposition(Shared::exists).unwrap_or(0);
        (1 + (number * BOOK + page) * PAGE + book.get(page).map_or(0, |page| page.len())) as u32
    }
}

impl<T: Clone + Default> Paged<T> {
    #[inline(always)]
    fn edit_page(&mut self, page: usize) -> &mut Shared<T> {
        if page < BOOK { self.near.reach(page, BOOK) } else { self.edit_far_page(page) }
    }

    #[cold]
    #[inline(never)]
    fn edit_far_page(&mut self, page: usize) -> &mut Shared<T> {
        self.far.get_or_insert_default().reach(page / BOOK - 1, usize::MAX).reach(page % BOOK, BOOK)
    }

    #[inline(always)]
    pub fn edit(&mut self, index: u32) -> &mut T {
        if index == 0 {
            cold_path();
            return &mut self.first;
        }
        let (page, slot) = address(index);
        self.edit_page(page).reach(slot, PAGE)
    }

    /// Resets the last entry in use, and frees its page if it was the first there.
    pub fn pop(&mut self, index: u32) -> T {
        let value = std::mem::take(self.edit(index));
        if index == 1 {
            (self.near, self.far) = Default::default();
        } else if let Some((page, 0)) = (index > 0).then(|| address(index)) {
            *self.edit_page(page) = Shared::default();
        }
        value
    }
}

impl<T: Item> Paged<T> {
    /// The indexes whose entries differ, ascending. No page that the two share is read.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = u32> {
        let pages = (0..=self.far().len().max(other.far().len())).flat_map(move |book| {
            let [ours, theirs] = [self, other].map(|paged| paged.book_of(book * BOOK).map_or(&[][..], |book| book));
            let len = if std::ptr::eq(ours, theirs) { 0 } else { ours.len().max(theirs.len()) };
            (0..len).filter(move |&page| ours.get(page) != theirs.get(page)).map(move |page| book * BOOK + page)
        });
        let (blank, indexes) = (T::default(), pages.flat_map(|page| page * PAGE + 1..=(page + 1) * PAGE));
        let differs = move |&index: &u32| self.get(index).unwrap_or(&blank) != other.get(index).unwrap_or(&blank);
        std::iter::once(0).chain(indexes.map(|index| index as u32)).filter(differs)
    }
}

impl<T: Item> Heap for Paged<T> {
    fn reshare(&mut self, before: &Self, copies: &mut Copies) {
        self.first.reshare(&before.first, copies);
        self.near.reshare(&before.near, copies);
        self.far.reshare(&before.far, copies);
    }

    fn weigh(&self, samples: usize) -> f64 {
        let entries = self.end() as usize - 1;
        let table = |book: &Book<T>| book.block_bytes() * book.share();
        let (far_block, far_share) = self.far.as_ref().map_or((0.0, 0.0), |far| (far.block_bytes(), far.share()));
        let far_tables = far_block + self.far().iter().map(table).sum::<f64>();
        let taken = entries.min(samples);
        // Entries that hold sampled tables themselves get what is left of the allowance.
        let inner = if taken < entries { 1 } else { samples / taken.max(1) };
        let mut sampled = 0.0;
        for step in 0..taken {
            let (from, to) = (step * entries / taken, (step + 1) * entries / taken);
            let index = from + step.wrapping_mul(2_654_435_761) % (to - from);
            let (page, slot) = address(index as u32 + 1);
            let book = self.book_of(page).expect("a book before the end");
            let share = book.share() * if page < BOOK { 1.0 } else { far_share };
            if let Some(page) = book.get(page % BOOK).filter(|page| slot < page.len()) {
                let bytes = page.block_bytes() / page.len() as f64 + page[slot].weigh(inner);
                sampled += bytes * page.share() * share * (to - from) as f64;
            }
        }
        self.first.weigh(samples) + table(&self.near) + far_tables * far_share + sampled
    }

    fn relocate(&mut self, mover: &mut Mover) {
        if mover.enter_page() {
            self.first.relocate(mover);
            self.far.iter_mut().for_each(|far| far.relocate_block(mover));
        }
        for book in std::iter::once(&mut self.near).chain(self.far.iter_mut().flat_map(|far| far.unshared())) {
            if mover.enter_page() {
                book.relocate_block(mover);
            }
            for page in book.unshared() {
                if mover.enter_page() {
                    page.relocate(mover);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_in_every_book_are_found_weighed_and_kept_from_clones() {
        const LEN: u32 = (3 * BOOK * PAGE + 2) as u32;
        let mut paged = Paged::<u32>::default();
        (0..LEN).for_each(|index| *paged.edit(index) = index);
        let (alone, copy) = (paged.weigh(usize::MAX), paged.clone());
        assert!((4.0..6.0).contains(&(alone / f64::from(LEN))), "{alone}");
        assert!((paged.weigh(usize::MAX) * 2.0 / alone - 1.0).abs() < 0.001);
        for index in (0..LEN).rev() {
            assert!(paged.end() > index);
            assert_eq!(paged.pop(index), index);
        }
        assert_eq!((paged.end(), paged.weigh(usize::MAX)), (1, 0.0));
        assert!((0..LEN).all(|index| *copy.at(index) == index));
    }
}
