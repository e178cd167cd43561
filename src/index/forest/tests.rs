//! The forest against a sorted list.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::index::{Burst, Heap};

const MEMBERS: usize = 12_000;

#[derive(Clone)]
struct Pair {
    forest: Forest,
    /// Keys and ids in order. Names are the ids in big-endian, so they sort alike.
    list: Vec<(Vec<u64>, Id)>,
    keys: Vec<Option<Vec<u64>>>,
}

impl Pair {
    fn set(&mut self, names: &Names, id: Id, key: Option<Vec<u64>>) {
        let old = std::mem::replace(&mut self.keys[id as usize], key.clone());
        let index = old.map(|old| self.list.binary_search(&(old, id)).unwrap());
        let spot = self.forest.locate(id);
        assert_eq!(spot.map(|spot| spot.index), index);
        if let Some(index) = index {
            assert_eq!(self.forest.key(spot.unwrap())[..], self.list.remove(index).0);
        }
        let Some(key) = key else {
            return spot.into_iter().for_each(|spot| self.forest.remove(spot));
        };
        let probe = Probe { words: &key, tie: Tie::Name(names, id) };
        let spot = match spot {
            Some(mut spot) => {
                // No leaf, the right one, a neighbour's or any other must all lead to the same row.
                let near = self.list.partition_point(|row| row.0 < key).saturating_sub(id as usize % 3 * 40);
                let other = |index: usize| self.list.get(index).map_or(&key, |row| &row.0);
                let (sought, burst) = ([&key, &key, other(near), other(id as usize)], &mut Burst::default());
                if let Some(words) = sought.get((id as usize + spot.index) % 5) {
                    let mut place = self.forest.approach(1, words, burst);
                    self.forest.choose_leaf(&mut place, burst);
                    spot.head_for(place);
                }
                self.forest.relocate_row(spot, id, probe)
            }
            None => self.forest.insert(1, id, probe),
        };
        assert_eq!((self.list.binary_search(&(key.clone(), id)), self.forest.id(spot)), (Err(spot.index), id));
        self.list.insert(spot.index, (key.clone(), id));
        let words = &key[..1 + id as usize % key.len()];
        assert_eq!(self.forest.count_before_tie(spot, words), self.list.partition_point(|row| row.0[..] < *words));
    }

    fn truncate(&mut self, keep: usize) {
        self.forest.truncate(1, keep);
        self.list.drain(keep..).for_each(|(_, id)| self.keys[id as usize] = None);
    }

    fn verify(&self, names: &Names) {
        assert_eq!(self.forest.check(Some(names)), Ok(()));
        let mut words = vec![0; self.forest.len(1) * (self.forest.width() + 1)];
        self.forest.read(1, 0, &mut words);
        let rows = words.chunks(self.forest.width() + 1).map(|row| (row[1..].to_vec(), row[0] as Id));
        assert!(rows.eq(self.list.iter().cloned()));
        for (key, _) in self.list.iter().step_by(97) {
            for (len, nudge) in (1..=key.len()).flat_map(|len| [0, 1, 300, 1 << 63, u64::MAX].map(|by| (len, by))) {
                let words = [&key[..len - 1], &[key[len - 1].wrapping_add(nudge)]].concat();
                let count = |tie| self.forest.count_before(1, Probe { words: &words, tie });
                assert_eq!(count(Tie::First), self.list.partition_point(|row| row.0[..len] < *words));
                assert_eq!(count(Tie::Last), self.list.partition_point(|row| row.0[..len] <= *words));
            }
        }
        let mut rebuilt = Forest::tracked(self.forest.width());
        words.chunks(1_000 * (rebuilt.width() + 1)).for_each(|rows| rebuilt.append(0, rows));
        assert_eq!((rebuilt.check(Some(names)), rebuilt.len(0)), (Ok(()), self.list.len()));
    }
}

fn names() -> Names {
    let mut names = Names::default();
    (0..MEMBERS as Id).for_each(|id| assert_eq!(names.add(&id.to_be_bytes()), id));
    names
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn equals_a_sorted_list(
        seed: u64,
        bits in prop::collection::vec(prop::sample::select(vec![0, 1, 4, 9, 30, 64]), 1..5),
    ) {
        let (mut random, names) = (Rng::with_seed(seed), names());
        let mut pair = Pair { forest: Forest::tracked(bits.len()), list: vec![], keys: vec![None; MEMBERS] };
        let mut snapshots = Vec::new();
        for (round, fill) in [1.0, 0.7, 0.9, 0.05, 0.0, 0.9].into_iter().enumerate() {
            for step in 0..2 * MEMBERS {
                let word = |&bits: &u32| random.u64(..).checked_shr(64 - bits).unwrap_or(0).wrapping_sub(3);
                let key: Vec<_> = bits.iter().map(word).collect();
                pair.set(&names, random.u32(..MEMBERS as Id), (random.f64() < fill).then_some(key));
                if step % 200 == 0 {
                    pair.forest.sweep();
                }
            }
            prop_assert!(round > 0 || pair.forest.levels(1) >= 3);
            snapshots.push(pair.clone());
            if round == 1 || round == 5 {
                pair.truncate(random.usize(..pair.list.len()));
            }
            pair.verify(&names);
        }
        snapshots.iter().for_each(|snapshot| snapshot.verify(&names));
        pair.truncate(0);
        while pair.forest.needs_sweep() {
            pair.forest.sweep();
        }
        prop_assert_eq!(pair.forest.weigh(usize::MAX), 0.0);
    }
}

/// A time above all others is placed by its score alone, and must mix with times that are not.
#[test]
fn equals_a_sorted_list_while_most_times_rise() {
    let names = names();
    for scores in [1, 40, 1 << 20, u64::MAX] {
        let (mut random, mut time) = (Rng::with_seed(scores), 1_000);
        let mut pair = Pair { forest: Forest::tracked(2), list: vec![], keys: vec![None; MEMBERS] };
        for fill in [1.0, 0.9, 0.1, 1.0] {
            for _ in 0..2 * MEMBERS {
                time += random.u64(..3);
                let score = u64::MAX - random.u64(..scores);
                let key = vec![score, if random.u8(..10) == 0 { random.u64(..time) } else { time }];
                pair.set(&names, random.u32(..MEMBERS as Id), (random.f64() < fill).then_some(key));
            }
            pair.verify(&names);
        }
    }
}

#[test]
fn a_single_leaf_needs_nothing_above_it_until_another_comes() {
    let (mut random, names) = (Rng::with_seed(5), names());
    for round in 0..40 {
        let (mut forest, mut keys) = (Forest::tracked(1), std::collections::BTreeMap::new());
        for _ in 0..600 {
            let (id, key) = (random.u32(..100), random.u64(..50));
            assert_eq!(forest.locate(id).map(|spot| forest.key(spot)[0]), keys.remove(&id));
            forest.locate(id).into_iter().for_each(|spot| forest.remove(spot));
            if random.u8(..4) > 0 {
                forest.insert(0, id, Probe { words: &[key], tie: Tie::Name(&names, id) });
                keys.insert(id, key);
            }
        }
        forest.iter_from(0, round).for_each(|(id, _)| _ = keys.remove(&id));
        forest.truncate(0, round);
        assert!(forest.upper.is_none() && forest.ids_from(0).eq(keys.keys().copied()));
        forest.insert(1, 100, Probe { words: &[0], tie: Tie::Last });
        assert_eq!((forest.check(Some(&names)), forest.ids_from(0).count()), (Ok(()), round + 1));
    }
}

#[test]
fn tied_scores_with_rising_times_pack_tightly() {
    let mut forest = Forest::tracked(2);
    for id in 0..100_000 {
        let words = [u64::from(id % 50), 1_700_000_000_000_000 + u64::from(id) * 1_000];
        forest.insert(0, id, Probe { words: &words, tie: Tie::Last });
    }
    let per_row = forest.weigh(usize::MAX) / 100_000.0;
    assert!(per_row < 14.0, "{per_row}");
    let estimate = forest.weigh(128) / 100_000.0;
    assert!((estimate / per_row - 1.0).abs() < 0.05, "{estimate} for {per_row}");
}

/// Two fields and a time. Most scores start just above `lowest`, and then rise a little. `visit` sees each key
/// before it is set.
fn churned(lowest: f64, mut visit: impl FnMut(&Forest, &[u64])) -> Forest {
    let (mut random, mut forest) = (Rng::with_seed(3), Forest::tracked(3));
    for time in 1..150_000 {
        let id = random.u32(..60_000);
        let (old, gain) = match forest.locate(id) {
            Some(spot) => (forest.key(spot), random.u64(1..=6)),
            None => ([u64::MAX; 2][..].into(), (lowest / (1.0 - random.f64())) as u64),
        };
        forest.locate(id).into_iter().for_each(|spot| forest.remove(spot));
        let words = [old[0] - gain, old[1] - gain % 7, time];
        visit(&forest, &words);
        forest.insert(0, id, Probe { words: &words, tie: Tie::Last });
    }
    forest
}

#[test]
fn a_tie_that_spans_leaves_mostly_begins_one() {
    let (forest, mut loaded) = (churned(60.0, |_, _| {}), Forest::tracked(3));
    let mut words = vec![0; forest.len(0) * 4];
    forest.read(0, 0, &mut words);
    words.chunks(960 * 4).for_each(|rows| loaded.append(0, rows));
    for forest in [forest, loaded] {
        let reads_another_leaf = |&index: &usize| {
            let spot = forest.spot_at(0, index);
            let first = forest.spot_at(0, forest.count_before_tie(spot, &forest.key(spot)[..2]));
            first.leaf != spot.leaf && first.row > 0
        };
        let share = (0..forest.len(0)).filter(reads_another_leaf).count() as f64 / forest.len(0) as f64;
        let per_row = forest.weigh(usize::MAX) / forest.len(0) as f64;
        assert!(share < 0.14 && per_row < 15.0, "{share}, {per_row}");
    }
}

#[test]
fn a_split_goes_back_to_a_ties_start_by_at_most_half_a_leaf() {
    for leaders in 1..LEAF_ROWS {
        let mut forest = Forest::tracked(2);
        for id in 0..LEAF_ROWS {
            let words = [if id < leaders { id as u64 } else { 1_000 }, 1 + id as u64];
            forest.insert(0, id as Id, Probe { words: &words, tie: Tie::Last });
        }
        let kept = forest.leaves.at(0).len();
        assert_eq!(kept, if (64..112).contains(&leaders) { leaders } else { 112 }, "{leaders}");
    }
}

#[test]
fn fetching_ahead_finds_the_leaf_of_a_key_with_two_fields() {
    for lowest in [60.0, 600.0] {
        churned(lowest, |forest, words| {
            let burst = &mut Burst::default();
            let mut place = forest.approach(0, words, burst);
            forest.choose_leaf(&mut place, burst);
            if let Err(Some(spot)) = forest.seek(0, words) {
                assert_eq!(place.node.leaf(), Some(spot.leaf), "{words:?}");
            }
        });
    }
}

#[test]
fn clones_agree_outside_their_differences() {
    let (mut random, mut names) = (Rng::with_seed(7), Names::default());
    (0..MEMBERS as Id).for_each(|id| _ = names.add(&id.to_be_bytes()));
    let mut pair = Pair { forest: Forest::tracked(1), list: Vec::new(), keys: vec![None; MEMBERS] };
    let mut clones = vec![pair.forest.clone()];
    for round in 0..120 {
        for _ in 0..if round % 20 == 1 { 2 * MEMBERS } else { random.usize(..30) } {
            let key = (random.u8(..8) > 0).then(|| vec![random.u64(..5_000)]);
            pair.set(&names, random.u32(..MEMBERS as Id), key);
        }
        match random.u8(..8) {
            0 => pair.truncate(random.usize(pair.list.len() / 3..=pair.list.len())),
            1 | 2 => (0..random.usize(..60)).for_each(|_| pair.forest.sweep()),
            _ => {}
        }
        let earlier = &clones[clones.len().saturating_sub(random.usize(1..4))];
        for forests in [[&pair.forest, earlier], [earlier, &pair.forest]] {
            let runs = forests[0].differences(forests[1], Vec::new);
            let [ours, theirs] = [0, 1].map(|side| {
                let is_listed = |index: &usize| runs[side].iter().any(|run| run.1.contains(index));
                forests[side].iter(1).enumerate().filter(|row| !is_listed(&row.0)).map(|row| row.1).collect::<Vec<_>>()
            });
            assert!(ours == theirs, "round {round}");
        }
        clones.push(pair.forest.clone());
    }
}
