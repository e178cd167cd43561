//! A sparse copy-on-write vector.

use super::{Heap, Mover, Shared};

/// Pages in a book. With two levels of tables, the first write after a clone copies a few
/// kilobytes however long the vector is.
const BOOK_PAGES: usize = 128;

/// Entry 0 is inline, so a small board, which needs no other, allocates nothing here.
#[derive(Clone, Default)]
pub struct Paged<T> {
    first: T,
    books: Shared<Shared<Shared<T>>>,
}

impl<T> Paged<T> {
    /// Entries in a page, which with its reference count fills a 2 KiB allocation.
    const PAGE: usize = 2040 / size_of::<T>();

    #[inline(always)]
    fn address(index: u32) -> (usize, usize, usize) {
        let (page, slot) = (((index - 1) / Self::PAGE as u32) as usize, ((index - 1) % Self::PAGE as u32) as usize);
        (page / BOOK_PAGES, page % BOOK_PAGES, slot)
    }

    /// The entry, or `None` (as good as the default) where nothing was ever written nearby.
    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&T> {
        if index == 0 {
            return Some(&self.first);
        }
        let (book, page, slot) = Self::address(index);
        self.books.get(book)?.get(page)?.get(slot)
    }

    /// An entry that is known to have been written.
    #[inline(always)]
    pub fn at(&self, index: u32) -> &T {
        self.get(index).expect("a written entry")
    }

    /// One past the last index that can hold anything.
    pub fn end(&self) -> u32 {
        let Some(book) = self.books.iter().rposition(Shared::exists) else { return 1 };
        let page = self.books[book].iter().rposition(Shared::exists).unwrap_or(0);
        (1 + (book * BOOK_PAGES + page) * Self::PAGE + self.books[book][page].len()) as u32
    }
}

impl<T: Clone + Default> Paged<T> {
    #[inline(always)]
    pub fn edit(&mut self, index: u32) -> &mut T {
        if index == 0 {
            return &mut self.first;
        }
        let (book, page, slot) = Self::address(index);
        self.books.reach(book, usize::MAX).reach(page, BOOK_PAGES).reach(slot, Self::PAGE)
    }

    /// Resets the last entry in use, and frees its page if it was the first there.
    pub fn pop(&mut self, index: u32) -> T {
        let value = std::mem::take(self.edit(index));
        if index == 1 {
            self.books = Shared::default();
        } else if let Some((book, page, 0)) = (index > 0).then(|| Self::address(index)) {
            self.books.edit()[book].edit()[page] = Shared::default();
        }
        value
    }
}

impl<T: Heap> Heap for Paged<T> {
    fn weigh(&self, samples: usize) -> f64 {
        let entries = self.end() as usize - 1;
        let table = |book: &Shared<Shared<T>>| book.block_bytes() * book.share();
        let tables = self.books.block_bytes() + self.books.iter().map(table).sum::<f64>();
        let taken = entries.min(samples);
        // Entries that hold sampled tables themselves get what is left of the allowance.
        let inner = if taken < entries { 1 } else { samples / taken.max(1) };
        let mut sampled = 0.0;
        for step in 0..taken {
            let (from, to) = (step * entries / taken, (step + 1) * entries / taken);
            let index = from + step.wrapping_mul(2_654_435_761) % (to - from);
            let (book, page, slot) = Self::address(index as u32 + 1);
            let book = &self.books[book];
            if let Some(page) = book.get(page).filter(|page| slot < page.len()) {
                let bytes = page.block_bytes() / page.len() as f64 + page[slot].weigh(inner);
                sampled += bytes * page.share() * book.share() * (to - from) as f64;
            }
        }
        self.first.weigh(samples) + (tables + sampled) * self.books.share()
    }

    fn relocate(&mut self, mover: &mut Mover) {
        if mover.enter_page() {
            self.first.relocate(mover);
            self.books.relocate_block(mover);
        }
        for book in self.books.unshared() {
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
