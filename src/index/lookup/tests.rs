#[path = "../../../tests/fixtures/colliding.rs"]
mod colliding;

use super::*;

const NAMES: u32 = 10_000;

#[test]
fn names_chosen_to_collide_probe_few_slots_and_fill_no_bucket() {
    for (family, name) in colliding::FAMILIES {
        let mut texts = Texts::default();
        (0..NAMES).for_each(|number| _ = texts.add(&name(number)));
        let lookup = Lookup::of(NAMES, &texts).expect("distinct names");
        let probes = (0..NAMES).map(|id| {
            let candidates = lookup.seek(hash(texts.get(id)));
            let (home, slots) = (candidates.at, candidates.slots.len());
            let (at, ()) = candidates.find(|found| (found == id).then_some(())).expect("an indexed name");
            1 + (at + slots - home) % slots
        });
        let probes: usize = probes.sum();
        assert!(probes <= 3 * NAMES as usize, "{family}: {probes} probes");
        let fullest = (0..=lookup.last_bucket).map(|bucket| u32::from(lookup.buckets.at(bucket).live)).max();
        assert!(fullest <= Some(2 * BUCKET_NAMES), "{family}: {fullest:?} names in a bucket");
    }
}
