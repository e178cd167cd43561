//! A binary search with no branch that depends on the data, as those are mispredicted half the time.

/// The first index in `from..to` that is not `before`.
#[inline(always)]
pub(super) fn partition(mut from: usize, to: usize, before: impl Fn(usize) -> bool) -> usize {
    let mut len = to - from;
    while len > 1 {
        let half = len / 2;
        from = std::hint::select_unpredictable(before(from + half - 1), from + half, from);
        len -= half;
    }
    from + usize::from(len == 1 && before(from))
}
