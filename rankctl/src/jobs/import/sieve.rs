//! Tells, in fixed memory, most of the members that come only once, so that they need no sorting.

use std::hash::{BuildHasher, RandomState};

/// A Bloom filter that keeps an item's bits in one word, which makes one cache miss of them.
struct Filter(Vec<u64>);

impl Filter {
    fn place(&self, hash: u64) -> (usize, u64) {
        let bits = [0, 6, 12, 18].into_iter().fold(0, |bits, shift| bits | 1 << (hash >> shift & 63));
        ((hash >> 32) as usize % self.0.len(), bits)
    }

    /// Returns whether it may have been there before.
    fn insert(&mut self, hash: u64) -> bool {
        let (word, bits) = self.place(hash);
        let before = self.0[word];
        self.0[word] |= bits;
        before & bits == bits
    }
}

pub struct Sieve {
    hasher: RandomState,
    seen: Filter,
    again: Filter,
    /// Taken in together, so that their cache misses overlap.
    waiting: Vec<u64>,
}

impl Sieve {
    /// Sized for some ten million members. With far more, all are suspected, which only costs time.
    pub fn new() -> Self {
        Self::with_words(1 << 20)
    }

    fn with_words(words: usize) -> Self {
        let (seen, again) = (Filter(vec![0; words]), Filter(vec![0; words / 8]));
        Self { hasher: RandomState::new(), seen, again, waiting: Vec::new() }
    }

    pub fn see(&mut self, member: &[u8]) {
        self.waiting.push(self.hasher.hash_one(member));
        if self.waiting.len() == 256 {
            self.take_in();
        }
    }

    fn take_in(&mut self) {
        for hash in self.waiting.drain(..) {
            if self.seen.insert(hash) {
                self.again.insert(hash);
            }
        }
    }

    pub fn finish(mut self) -> Suspects {
        self.take_in();
        Suspects { hasher: self.hasher, again: self.again }
    }
}

/// Every member that was seen twice, and a few others.
pub struct Suspects {
    hasher: RandomState,
    again: Filter,
}

impl Suspects {
    pub fn contains(&self, member: &[u8]) -> bool {
        let (word, bits) = self.again.place(self.hasher.hash_one(member));
        self.again.0[word] & bits == bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_repeat_is_suspected_however_full_the_sieve_and_few_others_while_it_has_room() {
        for (words, most) in [(8, 10_000), (4096, 1_200)] {
            let mut sieve = Sieve::with_words(words);
            (0..10_000).chain((0..10_000).step_by(10)).for_each(|n: u32| sieve.see(&n.to_be_bytes()));
            let suspects = sieve.finish();
            let suspected = |n: &u32| suspects.contains(&n.to_be_bytes());
            assert!((0..10_000).step_by(10).all(|n| suspected(&n)));
            assert!((0..10_000).filter(suspected).count() <= most);
        }
    }
}
