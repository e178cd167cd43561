//! The value of a key: a board, and what the server side keeps beside it.

use std::ffi::{CStr, c_int};

use super::pages::Pages;
use super::schedule::Ticket;
use super::{clock, stats};
use crate::board::{Board, Loader, Result, fail};
use crate::codec::{self, VERSION};
use crate::host::{DataType, Defrag, Loaded, MainThread, Place, Registration, warn};
use crate::index::{Mover, size_class};

pub struct Stored {
    board: Board,
    /// Set while the board changes, so still set if a panic left it half changed.
    is_broken: bool,
    pub(super) ticket: Ticket,
    pub pages: Pages,
}

impl Stored {
    pub(super) fn new(board: Board) -> Box<Self> {
        stats::BOARDS.add(1);
        Box::new(Self { board, is_broken: false, ticket: Ticket::default(), pages: Pages::default() })
    }

    /// A value that the server is about to put at `place`.
    fn arriving(board: Board, main: MainThread, place: Option<Place>) -> Box<Self> {
        let (stored, now) = (Self::new(board), clock::now());
        clock::observe_stamp(stored.board.stamp(), now);
        place.into_iter().for_each(|place| stored.ticket.update(main, &stored.board, now, || place));
        stored
    }

    #[inline(always)]
    pub fn board(&self) -> &Board {
        &self.board
    }

    #[inline(always)]
    pub(super) fn usable(&self) -> Result<()> {
        if self.is_broken {
            fail!(
                "an internal error interrupted a change to this board; DEL it, or restart the server to get back what can be salvaged"
            );
        }
        Ok(())
    }

    /// The only way to change the board, which must be usable.
    #[inline(always)]
    pub(super) fn change<T>(&mut self, change: impl FnOnce(&mut Board) -> T) -> T {
        self.is_broken = true;
        let result = change(&mut self.board);
        self.is_broken = false;
        result
    }

    /// Runs `work` on the board, or on what can be salvaged from a broken one.
    fn with_sound_board<T>(&self, work: impl FnOnce(&Board) -> T) -> T {
        if self.is_broken { work(&codec::salvage(&self.board)) } else { work(&self.board) }
    }
}

type Strings<'a> = &'a mut dyn Iterator<Item = std::result::Result<Loaded, &'static str>>;

fn read_board(version: c_int, records: Strings) -> Result<Board> {
    if version > VERSION.into() {
        fail!("it has format version {version}, from a newer release; this module reads up to {VERSION}: upgrade it");
    }
    let mut loader = Loader::new(None);
    for record in records {
        codec::replay(record?.bytes(), &mut loader)?;
    }
    Ok(loader.finish().ok_or("it has no records")?)
}

impl DataType for Stored {
    const NAME: &CStr = c"rankboard";
    const VERSION: u8 = VERSION;
    const COMMAND: &CStr = c"RANK.APPLY";

    #[inline(always)]
    fn registration() -> &'static Registration<Self> {
        static REGISTRATION: Registration<Stored> = Registration::new();
        &REGISTRATION
    }

    fn save(&self, write: &mut dyn FnMut(&[u8])) {
        self.with_sound_board(|board| codec::save(board, write));
    }

    fn load(main: MainThread, version: c_int, records: Strings, place: Option<Place>) -> Option<Box<Self>> {
        let board = read_board(version, records)
            .inspect_err(|error| warn(format_args!("cannot load a board: {}", error.cause())));
        Some(Self::arriving(board.ok()?, main, place))
    }

    fn copy(&self, main: MainThread, place: Option<Place>) -> Option<Box<Self>> {
        // A replica's copy of a broken board would be a different one.
        (!self.is_broken).then(|| Self::arriving(self.board.clone(), main, place))
    }

    fn digest(&self) -> [u8; 16] {
        self.with_sound_board(codec::digest)
    }

    fn memory(&self, exact: bool) -> usize {
        size_class(size_of::<Self>()) + self.ticket.bytes() + self.pages.bytes() + self.board.memory(exact)
    }

    fn free_effort(&self) -> usize {
        self.board.free_effort()
    }

    fn unlink(&self) {
        self.ticket.lose();
    }

    #[allow(unsafe_code)]
    fn defrag(&mut self, defrag: &Defrag) -> Option<u64> {
        // SAFETY: a mover offers only unshared blocks of the global allocator, aligned to a word, and
        // the server moves them within that allocator.
        let (mut relocate, mut should_stop) = (|block| unsafe { defrag.relocate(block) }, || defrag.should_stop());
        let mut mover = unsafe { Mover::new(defrag.cursor.unwrap_or(0), &mut relocate, &mut should_stop) };
        self.board.defragment(&mut mover);
        mover.unfinished()
    }
}

/// Runs on any thread.
impl Drop for Stored {
    fn drop(&mut self) {
        if stats::BOARDS.decrement() == 0 {
            // No tie time is left to come after.
            clock::set_stamp(0);
        }
    }
}
