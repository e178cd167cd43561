//! Binary searches with no branch that depends on the data, as those are mispredicted half the time.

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

/// Of the sorted keys at `from..to`, those that begin with `words`; where there are none, the place
/// for one. `column(i)` gives the function from an index to its key's word `i`.
#[inline(always)]
pub(super) fn equal_range<C: Fn(usize) -> u64>(
    mut from: usize,
    mut to: usize,
    words: &[u64],
    column: impl Fn(usize) -> C,
) -> (usize, usize) {
    for (index, &word) in words.iter().enumerate() {
        if from == to {
            break;
        }
        let value = column(index);
        to = if value(to - 1) <= word { to } else { partition(from, to - 1, |at| value(at) <= word) };
        // A new time mostly lands at the end of its run of equal scores, whose start then does not matter.
        if to == from
            || value(to - 1) != word
            || (index + 1 < words.len() && column(index + 1)(to - 1) < words[index + 1])
        {
            return (to, to);
        }
        from = if value(from) == word { from } else { partition(from, to - 1, |at| value(at) < word) };
    }
    (from, to)
}
