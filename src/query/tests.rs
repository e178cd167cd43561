//! Reads of many shards: their answers beside a plain sort, and their work by count.

use std::cell::Cell;

use super::*;

thread_local! {
    pub(super) static COMPARISONS: Cell<usize> = const { Cell::new(0) };
    static ROWS_READ: Cell<usize> = const { Cell::new(0) };
    static SEARCHES: Cell<usize> = const { Cell::new(0) };
}

/// Keys of one word with their members, sorted.
struct Shard<'a>(Vec<(u64, &'a [u8])>);

impl<'a> Ranked<'a> for Shard<'a> {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn find(&self, member: &[u8]) -> Option<(Id, usize, Key)> {
        let index = self.0.iter().position(|row| row.1 == member)?;
        Some((0, index, Key::from_slice(&[self.0[index].0])))
    }

    fn read(&self, index: usize, words: &mut [u64], members: &mut [&'a [u8]]) {
        ROWS_READ.set(ROWS_READ.get() + members.len());
        for (row, member) in members.iter_mut().enumerate() {
            (words[2 * row + 1], *member) = self.0[index + row];
        }
    }

    fn count_before(&self, words: &[u64], place: Place) -> usize {
        SEARCHES.set(SEARCHES.get() + 1);
        self.0.partition_point(|row| match place {
            Place::First => row.0 < words[0],
            Place::Last => row.0 <= words[0],
            Place::Member(member) => *row < (words[0], member),
        })
    }

    fn scores_before(&self, score: &[u64]) -> usize {
        self.0[..self.count_before(score, Place::First)].chunk_by(|a, b| a.0 == b.0).count()
    }
}

fn names(count: usize) -> Vec<[u8; 4]> {
    (0..count as u32).map(u32::to_be_bytes).collect()
}

/// `key` says whether a shard has a member, and with what key.
fn shards(count: usize, names: &[[u8; 4]], mut key: impl FnMut(usize, usize) -> Option<usize>) -> Merged<Shard<'_>> {
    let shard = |shard| {
        let rows = names.iter().enumerate().filter_map(|(member, name)| Some((key(shard, member)? as u64, &name[..])));
        let mut rows: Vec<_> = rows.collect();
        rows.sort();
        Shard(rows)
    };
    let shape = Shape { score_words: 1, key_words: 1, members_descend: false };
    Merged { shards: PerShard::Many((0..count).map(shard).collect()), shape }
}

fn best<'a>(merged: &Merged<Shard<'a>>, count: usize) -> Vec<(u64, &'a [u8], usize)> {
    let mut rows = Rows::new(merged.shape);
    merged.read_best(count, &mut rows);
    (0..rows.len()).map(|row| (rows.key(row)[0], rows.member(row), rows.shard(row))).collect()
}

fn ranks(merged: &Merged<Shard>, rows: &[([u64; 1], &[u8])], ties: Ties) -> Vec<usize> {
    let mut ranks = vec![None; rows.len()];
    let mut wanted: Vec<_> = rows.iter().map(|(key, member)| (&key[..], *member)).zip(&mut ranks).collect();
    merged.rank_all(&mut wanted, ties);
    ranks.into_iter().flatten().collect()
}

#[test]
fn best_rows_and_ranks_equal_those_found_one_by_one() {
    let (mut random, names) = (fastrand::Rng::with_seed(5), names(60));
    for _ in 0..1_500 {
        let (density, keys, lean) = (random.f64(), random.usize(1..40), random.usize(..9));
        let merged = shards(random.usize(..9), &names, |shard, _| {
            (random.f64() < density).then(|| random.usize(..keys) + lean * (shard * 5 % 9))
        });
        let all = merged.shards.iter().enumerate().flat_map(|(at, shard)| shard.0.iter().map(move |r| (r.0, r.1, at)));
        let (mut all, mut seen) = (all.collect::<Vec<_>>(), foldhash::HashSet::default());
        all.sort();
        all.retain(|row| seen.insert(row.1));
        let count = random.usize(..70);
        assert_eq!(best(&merged, count), all[..count.min(all.len())]);

        let rows: Vec<_> = (0..count).map(|_| ([random.u64(..50)], &names[random.usize(..60)][..])).collect();
        for ties in [Ties::Unique, Ties::Shared, Ties::Dense] {
            let expected: Vec<_> = rows.iter().map(|(key, member)| merged.rank_of(key, member, ties)).collect();
            assert_eq!(ranks(&merged, &rows, ties), expected);
        }
    }
}

#[test]
fn best_reads_a_repeated_row_once_and_merges_none() {
    let names = names(1_000);
    let merged = shards(256, &names, |_, member| Some(member));
    assert_eq!(best(&merged, 500).len(), 500);
    assert!(COMPARISONS.get() <= 256 * 500, "{}", COMPARISONS.get());
    assert!(ROWS_READ.get() <= 256 * 500, "{}", ROWS_READ.get());
}

#[test]
fn best_reads_few_rows_of_shards_that_repeat_nothing() {
    let names = names(64 * 1_000);
    let homes: [fn(usize) -> usize; 3] = [|member| member % 64, |member| member / 1_000, |member| 63 - member / 1_000];
    for home in homes {
        let merged = shards(64, &names, |shard, member| (home(member) == shard).then_some(member));
        ROWS_READ.set(0);
        assert_eq!(best(&merged, 1_000).last().map(|row| row.0), Some(999));
        // Each round reads about as many rows as are wanted, and closes half of the shards or more.
        assert!(ROWS_READ.get() <= 1_000 * (1 + 64_usize.ilog2() as usize), "{}", ROWS_READ.get());
    }
}

#[test]
fn ranking_a_run_of_rows_does_not_search_every_shard_for_each() {
    let names = names(10_000);
    let merged = shards(128, &names, |shard, member| (member % 128 == shard).then_some(member));
    let rows: Vec<_> = (3_000..7_000).map(|member| ([member as u64], &names[member][..])).collect();
    assert_eq!(ranks(&merged, &rows, Ties::Unique), (3_001..=7_000).collect::<Vec<_>>());
    assert!(SEARCHES.get() <= 2 * 128 + rows.len() * 9, "{}", SEARCHES.get());
}
