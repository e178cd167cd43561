//! Finding a depth in many shards at once, and merging on from there.

use std::ops::Range;

use super::{Merged, Place, Ranked, Rows};

/// The rows of one shard that are next in line.
struct Queue<'a> {
    rows: Rows<'a>,
    next: usize,
}

impl<'a, S: Ranked<'a>> Merged<S> {
    /// How many of the first `start` merged rows each shard has.
    ///
    /// This is quickselect over ranges: a random row is counted in every shard, and each range
    /// shrinks to the side that holds the answer. About 2 ln N rounds, however rows are spread.
    fn split_at(&self, start: usize) -> Vec<usize> {
        let mut ranges: Vec<Range<usize>> = self.shards.iter().map(|shard| 0..shard.len().min(start)).collect();
        let (mut random, mut pivot) = (fastrand::Rng::with_seed(start as u64), Rows::new(self.shape));
        while ranges.iter().map(|range| range.start).sum::<usize>() < start {
            let open_rows: usize = ranges.iter().map(Range::len).sum();
            let (mut own, mut offset) = (0, random.usize(..open_rows));
            while offset >= ranges[own].len() {
                offset -= ranges[own].len();
                own += 1;
            }
            pivot.read(&self.shards[own], ranges[own].start + offset, 1);
            let count = |(shard, range): (usize, &Range<usize>)| {
                if shard == own || range.is_empty() {
                    return range.start + if shard == own { offset } else { 0 };
                }
                let ranked = &self.shards[shard];
                // The same row in two shards is ordered by shard.
                let is_twin = || ranked.find(pivot.member(0)).is_some_and(|found| *found.2 == *pivot.key(0));
                let before = ranked.count_before(pivot.key(0), Place::Member(pivot.member(0)));
                (before + usize::from(shard < own && is_twin())).clamp(range.start, range.end)
            };
            let counts: Vec<_> = ranges.iter().enumerate().map(count).collect();
            if counts.iter().sum::<usize>() < start {
                ranges.iter_mut().zip(counts).for_each(|(range, count)| range.start = count);
                ranges[own].start += 1;
            } else {
                ranges.iter_mut().zip(counts).for_each(|(range, count)| range.end = count);
            }
        }
        ranges.into_iter().map(|range| range.start).collect()
    }

    /// Appends up to `count` rows, from the index `start` on.
    pub(super) fn merge_from(&self, start: usize, count: usize, rows: &mut Rows<'a>) {
        let fill = |queue: &mut Queue<'a>, shard: usize, from: usize, size: usize| {
            let size = size.min(self.shards[shard].len() - from);
            queue.next = 0;
            if size > 0 {
                queue.rows.read(&self.shards[shard], from, size);
            }
            size > 0
        };
        let mut queues: Vec<_> = self.shards.iter().map(|_| Queue { rows: Rows::new(self.shape), next: 0 }).collect();
        let fair_share = (count / queues.len().max(1) + 2).min(count);
        let starts = self.split_at(start);
        let mut heap: Vec<usize> =
            (0..queues.len()).filter(|&shard| fill(&mut queues[shard], shard, starts[shard], fair_share)).collect();
        (0..heap.len()).rev().for_each(|at| self.sift(&mut heap, at, &queues));
        rows.reserve(count);
        while let Some(&shard) = heap.first().filter(|_| rows.len() < count) {
            let queue = &mut queues[shard];
            rows.push_from(&queue.rows, queue.next, shard, start + rows.len());
            queue.next += 1;
            if queue.next == queue.rows.len() {
                let (from, size) = (queue.rows.index(queue.next), (queue.rows.len() * 2).min(count - rows.len() + 1));
                if !fill(queue, shard, from, size) {
                    heap.swap_remove(0);
                }
            }
            self.sift(&mut heap, 0, &queues);
        }
    }

    /// Restores a heap of shards, ordered by their next rows, below `at`.
    #[inline]
    fn sift(&self, heap: &mut [usize], mut at: usize, queues: &[Queue]) {
        let head =
            |shard: usize| (queues[shard].rows.key(queues[shard].next), queues[shard].rows.member(queues[shard].next));
        let precedes = |a: usize, b: usize| self.shape.compare(head(a), head(b)).then(a.cmp(&b)).is_lt();
        while 2 * at + 1 < heap.len() {
            let left = 2 * at + 1;
            let child = left + usize::from(left + 1 < heap.len() && precedes(heap[left + 1], heap[left]));
            if !precedes(heap[child], heap[at]) {
                break;
            }
            heap.swap(at, child);
            at = child;
        }
    }
}
