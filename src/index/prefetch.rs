//! Asking the processor for memory before it is read.

use std::hint::cold_path;

use arrayvec::ArrayVec;

use super::trickle;

pub(super) const LINE_BYTES: usize = 64;
/// Enough for [`keep_warm`] to keep a table of some tens of kilobytes.
pub(super) const WARM_LINES: usize = 8;

/// When fetched rows will be read. Those for now need not displace anything from the outer caches, but those
/// of a batch would not all stay in the innermost.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Now,
    Soon,
}

impl Need {
    #[inline(always)]
    fn fetch(self, address: *const u8) {
        if self == Self::Now { prefetch_once(address) } else { prefetch(address) }
    }

    /// Two lines at a time, and so perhaps one too many.
    #[inline(always)]
    pub(super) fn fetch_lines(self, mut at: *const u8, end: *const u8) {
        while at < end {
            self.fetch(at);
            self.fetch(at.wrapping_add(LINE_BYTES));
            at = at.wrapping_add(2 * LINE_BYTES);
        }
    }
}

/// As `prefetch`, for a line that will not be needed again soon, and so should not push out those that will.
#[inline(always)]
pub(super) fn prefetch_once<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as for `prefetch`.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_NTA, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_NTA>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    prefetch(address);
}

/// Starts fetching the cache line at `address`, so that several misses overlap.
#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and is defined for any address.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}

/// Fetches the lines around an entry of a table, for the sake of later lookups. On a busy machine a line leaves the
/// cache within milliseconds, and each of a large table's lines is not used that often by itself.
#[inline(always)]
pub(super) fn keep_warm<T>(entry: *const T, lines: usize) {
    let start = entry.map_addr(|at| at - at % (lines * LINE_BYTES));
    (0..lines).for_each(|line| prefetch(start.wrapping_byte_add(line * LINE_BYTES)));
}

/// Some bytes in a row that are to be fetched.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    start: *const u8,
    end: *const u8,
}

impl Lines {
    #[inline(always)]
    pub(super) fn new<T>(start: *const T, bytes: usize) -> Self {
        Self { start: start.cast(), end: start.wrapping_byte_add(bytes).cast() }
    }

    #[inline(always)]
    pub(super) fn fetch(self, need: Need) {
        need.fetch_lines(self.start, self.end);
        need.fetch(self.end);
    }
}

/// Fetches that are to begin together.
///
/// A prefetch does not wait for its line, but it does wait for its page's address, which on a large board is a
/// cache miss as well. The processor looks several pages up at once only if their prefetches come close together.
/// Any that find no room here are left out.
#[derive(Default)]
pub struct Burst {
    lines: ArrayVec<*const u8, 128>,
    runs: ArrayVec<Lines, 64>,
    is_alone: bool,
}

impl Burst {
    /// For a command about one member, which has no others to fetch for while it waits for a table's entry.
    #[inline(always)]
    pub fn alone() -> Self {
        Self { is_alone: true, ..Self::default() }
    }

    /// Notes the entry of a table that an address came from.
    #[inline(always)]
    pub(super) fn came_from<T>(&self, entry: &T, lines: usize) {
        if self.is_alone {
            keep_warm(entry, lines);
        }
    }

    #[inline(always)]
    pub(super) fn line<T>(&mut self, address: *const T) {
        if self.lines.try_push(address.cast()).is_err() {
            cold_path();
        }
    }

    /// Adds something small, which may lie across two lines.
    #[inline(always)]
    pub(super) fn item<T>(&mut self, item: &T) {
        let start = std::ptr::from_ref(item).cast::<u8>();
        if self.lines.try_extend_from_slice(&[start, start.wrapping_add(size_of::<T>() - 1)]).is_err() {
            cold_path();
        }
    }

    #[inline(always)]
    pub(super) fn run(&mut self, lines: Lines) {
        if self.runs.try_push(lines).is_err() {
            cold_path();
        }
    }

    /// Starts fetching from every page, and leaves the middles of the runs to [`trickle`].
    #[inline(always)]
    pub fn touch(&mut self, need: Need) {
        for run in &self.runs {
            need.fetch(run.start);
            need.fetch(run.end);
        }
        self.lines.iter().for_each(|&line| prefetch(line));
        self.lines.clear();
        if !self.runs.is_empty() {
            trickle::add(self.runs.iter().map(|run| run.start.addr()..run.end.addr()), need);
            self.runs.clear();
        }
    }

    /// The same, and starts on those too.
    #[inline(always)]
    pub fn fire(&mut self, need: Need) {
        self.touch(need);
        trickle::release();
    }
}
