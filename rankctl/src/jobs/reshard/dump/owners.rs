//! Which part has the member that a fingerprint stands for.

use anyhow::Result;
use siphasher::sip::SipHasher13;

use super::spool::Spool;

/// Hashes are kept on disk by their first bits. Fingerprints come in order, so one bucket is needed at a time.
const BUCKET_BITS: u32 = 10;
const BLOCK_BYTES: usize = 2_000;
const ENTRY_BYTES: usize = 10;

pub struct Owners {
    spool: Spool,
    waiting: Vec<Vec<u8>>,
    bucket: Option<usize>,
    sorted: Vec<(u64, u16)>,
}

fn bucket_of(hash: u64) -> usize {
    (hash >> (64 - BUCKET_BITS)) as usize
}

impl Owners {
    pub fn new() -> Result<Self> {
        let waiting = vec![Vec::new(); 1 << BUCKET_BITS];
        Ok(Self { spool: Spool::new(waiting.len())?, waiting, bucket: None, sorted: Vec::new() })
    }

    pub fn add(&mut self, member: &[u8], part: usize) -> Result<()> {
        let hash = SipHasher13::new_with_keys(0, 0).hash(member);
        let waiting = &mut self.waiting[bucket_of(hash)];
        waiting.extend(hash.to_le_bytes());
        waiting.extend(u16::try_from(part)?.to_le_bytes());
        if waiting.len() >= BLOCK_BYTES {
            self.spool.push(bucket_of(hash), waiting)?;
            waiting.clear();
        }
        Ok(())
    }

    /// The parts with a member of this hash.
    pub fn of(&mut self, hash: u64) -> Result<Vec<usize>> {
        let bucket = bucket_of(hash);
        if self.bucket.replace(bucket) != Some(bucket) {
            self.sorted.clear();
            let mut load = |block: &[u8]| {
                for &[hash @ .., low, high] in block.as_chunks::<ENTRY_BYTES>().0 {
                    self.sorted.push((u64::from_le_bytes(hash), u16::from_le_bytes([low, high])));
                }
                Ok(())
            };
            self.spool.each(bucket, &mut load).and(load(&self.waiting[bucket]))?;
            self.sorted.sort_unstable();
            self.sorted.dedup();
        }
        let found = &self.sorted[self.sorted.partition_point(|entry| entry.0 < hash)..];
        Ok(found.iter().take_while(|entry| entry.0 == hash).map(|entry| entry.1.into()).collect())
    }
}
