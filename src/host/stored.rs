//! The value of a key: a board, and what the server side keeps beside it.

use std::cell::{Cell, RefCell};

use super::{clock, schedule, stats};
use crate::board::{Board, Result, fail};
use crate::index::size_class;

/// A rendered page that is kept until a write touches it.
struct Page {
    request: Vec<u8>,
    /// It depends on no more than so many rows at the top of `all`; or with `None`, on anything.
    rows: Option<usize>,
    text: Box<[u8]>,
}

const MAX_PAGES: usize = 4;
const MAX_PAGE_BYTES: usize = 64 << 10;

pub struct Stored {
    pub(super) board: Board,
    /// Set while the board changes, so still set if a panic left it half changed.
    pub(super) broken: bool,
    pub(super) hint: Cell<schedule::State>,
    pages: RefCell<Vec<Page>>,
}

impl Stored {
    pub(super) fn new(board: Board) -> Box<Self> {
        stats::BOARDS.add(1);
        Box::new(Self { board, broken: false, hint: Cell::default(), pages: RefCell::default() })
    }

    #[inline(always)]
    pub fn board(&self) -> &Board {
        &self.board
    }

    #[inline(always)]
    pub(super) fn usable(&self) -> Result<()> {
        if self.broken {
            fail!(
                "an internal error interrupted a change to this board; DEL it, or restart the server to get back what can be salvaged"
            );
        }
        Ok(())
    }

    pub fn memory(&self, exact: bool) -> usize {
        let pages = self.pages.borrow();
        let text: usize = pages.iter().map(|page| size_class(page.text.len()) + page.request.capacity()).sum();
        size_class(size_of::<Self>()) + self.hint.get().bytes() + text + self.board.memory(exact)
    }

    /// Passes on the page that was kept for `request`. False if there is none.
    pub fn with_page(&self, request: &[u8], send: impl FnOnce(&[u8])) -> bool {
        self.pages.borrow().iter().find(|page| page.request == request).map(|page| send(&page.text)).is_some()
    }

    pub fn keep_page(&self, request: &[u8], rows: Option<usize>, text: &[u8]) {
        if text.len() <= MAX_PAGE_BYTES {
            let mut pages = self.pages.borrow_mut();
            pages.truncate(MAX_PAGES - 1);
            pages.insert(0, Page { request: request.to_vec(), rows, text: text.into() });
        }
    }

    /// After a change that left so many rows at the top of `all` as they were.
    #[inline(always)]
    pub(super) fn drop_pages_below(&mut self, intact_rows: usize) {
        let pages = self.pages.get_mut();
        if !pages.is_empty() {
            pages.retain(|page| page.rows.is_some_and(|rows| rows <= intact_rows));
        }
    }
}

/// Runs on any thread.
impl Drop for Stored {
    fn drop(&mut self) {
        schedule::forget(self);
        if stats::BOARDS.decrement() == 0 {
            // No tie time is left to come after.
            clock::set_stamp(0);
        }
    }
}
