//! Rendered pages, kept until a write touches them.

use std::cell::Cell;

use crate::index::size_class;

const MAX_PAGES: usize = 4;
const MAX_PAGE_BYTES: usize = 64 << 10;

struct Page {
    request: Vec<u8>,
    /// It depends on no more than so many rows at the top of `all`; or with `None`, on anything.
    rows: Option<usize>,
    text: Box<[u8]>,
}

#[derive(Default)]
struct List(Vec<Page>);

/// Reads add to it, so it is a cell. Most boards have no pages, so it is one word.
#[derive(Default)]
pub struct Pages(Cell<Option<Box<List>>>);

impl Pages {
    fn with<T>(&self, work: impl FnOnce(&[Page]) -> T) -> T {
        let list = self.0.take();
        let result = work(list.as_ref().map_or(&[], |list| &list.0));
        self.0.set(list);
        result
    }

    /// Passes on the page that was kept for `request`. False if there is none.
    pub fn send(&self, request: &[u8], send: impl FnOnce(&[u8])) -> bool {
        self.with(|pages| pages.iter().find(|page| page.request == request).map(|page| send(&page.text)).is_some())
    }

    pub fn keep(&self, request: &[u8], rows: Option<usize>, text: &[u8]) {
        if text.len() <= MAX_PAGE_BYTES {
            let mut list = self.0.take().unwrap_or_default();
            list.0.truncate(MAX_PAGES - 1);
            list.0.insert(0, Page { request: request.to_vec(), rows, text: text.into() });
            self.0.set(Some(list));
        }
    }

    /// After a change that left so many rows at the top of `all` as they were.
    #[inline(always)]
    pub(super) fn drop_below(&mut self, intact_rows: usize) {
        if let Some(list) = self.0.get_mut() {
            list.0.retain(|page| page.rows.is_some_and(|rows| rows <= intact_rows));
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.with(|pages| pages.iter().map(|page| size_class(page.text.len()) + page.request.capacity()).sum())
    }
}
