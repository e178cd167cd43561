//! The list of boards. A scan in the background makes it, and only when someone wants it.

use super::{Link, parse};
use rankboard_client::redis::{self, Value};
use rankboard_client::{Call, Client, Error, Result};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

pub const MAX_KEYS: usize = 1_000_000;
/// Keys that one `SCAN` looks at: about a millisecond of the server's time.
const SCAN_COUNT: usize = 1_000;
/// After a scan there is none for this many times as long as it took.
const REST: u32 = 20;
/// How long a page waits for a scan. If the last one took longer than `QUICK`, the page has that one's list at once.
const WAIT: Duration = Duration::from_millis(1_500);
const QUICK: Duration = Duration::from_millis(250);
/// Keys are taken for shards if the best rows of so many of them are where their names' checksums would put them.
const PROBED_KEYS: u32 = 16;
const PROBED_ROWS: usize = 8;
const PROBES_AT_ONCE: usize = 200;

pub struct Entry {
    pub name: Vec<u8>,
    pub shards: Option<u32>,
    folded: String,
}

impl Entry {
    fn new(name: Vec<u8>, shards: Option<u32>) -> Self {
        Self { folded: String::from_utf8_lossy(&name).to_lowercase(), name, shards }
    }

    pub fn keys(&self) -> Vec<Vec<u8>> {
        match self.shards {
            Some(count) => (0..count).map(|shard| shard_key(&self.name, shard)).collect(),
            None => vec![self.name.clone()],
        }
    }
}

#[derive(Default)]
pub struct Listing {
    /// In the order of their names' bytes.
    pub boards: Vec<Entry>,
    pub keys: usize,
    /// False while the first scan is still going.
    pub complete: bool,
}

impl Listing {
    /// The boards whose names hold all these words, in any letter case, or of which this is a shard's key.
    pub fn search(&self, words: &str) -> Vec<&Entry> {
        let (folded, owner) = (words.to_lowercase(), self.owner(words.as_bytes()));
        let words: Vec<_> = folded.split_whitespace().take(8).collect();
        let is_owner = |entry| owner.is_some_and(|owner| std::ptr::eq(owner, entry));
        self.boards
            .iter()
            .filter(|&entry| is_owner(entry) || words.iter().all(|word| entry.folded.contains(word)))
            .collect()
    }

    /// The board of which this key is a shard.
    pub fn owner(&self, key: &[u8]) -> Option<&Entry> {
        let (name, shard) = split(key)?;
        let from = self.boards.partition_point(|entry| &entry.name[..] < name);
        let mut named = self.boards[from..].iter().take_while(|entry| entry.name == name);
        named.find(|entry| entry.shards.is_some_and(|count| shard < count))
    }
}

#[derive(Default)]
struct State {
    listing: Arc<Listing>,
    failure: Option<Error>,
    scanning: bool,
    /// When the last whole scan ended, and how long it took.
    last: Option<(Instant, Duration)>,
}

pub struct Catalog {
    link: Link,
    pub pattern: String,
    state: watch::Sender<State>,
}

impl Catalog {
    pub fn new(link: Link, pattern: &str) -> Arc<Self> {
        Arc::new(Self { link, pattern: pattern.into(), state: watch::Sender::default() })
    }

    /// The boards. A list that is younger than `good_for` causes no scan.
    pub async fn listing(self: &Arc<Self>, good_for: Duration) -> Result<Arc<Listing>> {
        let mut changes = self.state.subscribe();
        let is_due = |state: &State| state.last.is_none_or(|(at, took)| at.elapsed() >= good_for.max(took * REST));
        if self.state.send_if_modified(|state| is_due(state) && !std::mem::replace(&mut state.scanning, true)) {
            tokio::spawn(self.clone().renew());
        }
        if changes.borrow().last.is_none_or(|(_, took)| took < QUICK) {
            let _ = tokio::time::timeout(WAIT, changes.wait_for(|state| !state.scanning)).await;
        }
        let state = changes.borrow();
        state.failure.clone().map_or_else(|| Ok(state.listing.clone()), Err)
    }

    async fn renew(self: Arc<Self>) {
        let started = Instant::now();
        let scanned = self.scan().await;
        self.state.send_modify(|state| {
            state.last = scanned.is_ok().then(|| (Instant::now(), started.elapsed()));
            state.failure = scanned.map(|listing| state.listing = listing.into()).err();
            state.scanning = false;
        });
    }

    async fn scan(&self) -> Result<Listing> {
        let (client, mut keys) = (self.link.client().await?, HashSet::new());
        let (started, mut show_at) = (Instant::now(), WAIT / 2);
        for node in client.primaries().await? {
            let mut cursor = 0_u64;
            while keys.len() < MAX_KEYS {
                let mut scan = redis::cmd("SCAN");
                scan.arg((cursor, "MATCH", &self.pattern, "COUNT", SCAN_COUNT, "TYPE", "rankboard"));
                let found: Vec<Vec<u8>>;
                (cursor, found) = match client.ask(&node, &scan).await {
                    Err(Error::Server(why)) if why.contains("unknown type name") => return Err(Error::NoModule),
                    reply => parse(reply?)?,
                };
                keys.extend(found);
                if cursor == 0 {
                    break;
                }
                // Among very many keys, show what there is so far.
                if started.elapsed() > show_at && !self.state.borrow().listing.complete {
                    let listing = list(&client, &keys).await?.into();
                    self.state.send_modify(|state| (state.listing, state.failure) = (listing, None));
                    show_at = started.elapsed() * 2;
                }
            }
        }
        if keys.is_empty() {
            // Valkey refuses to scan for a type that it lacks, but Redis only finds nothing.
            let probe = client.call(Call::new("", redis::cmd("RANK.COUNT").arg("")).repeatable()).await;
            probe.err().filter(|error| *error == Error::NoModule).map_or(Ok(()), Err)?;
        }
        Ok(Listing { complete: true, ..list(&client, &keys).await? })
    }
}

fn shard_key(name: &[u8], shard: u32) -> Vec<u8> {
    [name, format!(":{shard}").as_bytes()].concat()
}

fn split(key: &[u8]) -> Option<(&[u8], u32)> {
    let colon = key.iter().rposition(|&byte| byte == b':')?;
    let digits = str::from_utf8(&key[colon + 1..]).ok()?;
    let plain = digits == "0" || !digits.starts_with(['0', '+']);
    Some((&key[..colon], digits.parse().ok().filter(|_| plain)?))
}

async fn list(client: &Client, keys: &HashSet<Vec<u8>>) -> Result<Listing> {
    let mut families = HashMap::<&[u8], (u32, u32)>::new();
    for (name, shard) in keys.iter().filter_map(|key| split(key)) {
        let (count, last) = families.entry(name).or_default();
        (*count, *last) = (*count + 1, shard.max(*last));
    }
    families.retain(|_, (count, last)| *count - 1 == *last && (2..=16_384).contains(count));

    let mut probes = Vec::new();
    for (&name, &(count, _)) in &families {
        probes.extend((0..count).step_by(count.div_ceil(PROBED_KEYS) as usize).map(|shard| (name, shard, count)));
    }
    for probes in probes.chunks(PROBES_AT_ONCE) {
        let calls: Vec<_> = probes.iter().map(|&(name, shard, _)| probe(&shard_key(name, shard))).collect();
        for (&(name, shard, count), reply) in probes.iter().zip(client.pipeline(&calls).await) {
            let rows: Vec<(Value, Vec<u8>, Value)> = match reply {
                Err(Error::Server(_)) => continue,
                reply => parse::<Vec<Value>>(reply?)?.into_iter().map(parse).collect::<Result<_>>()?,
            };
            if rows.iter().any(|(_, member, _)| crc32fast::hash(member) % count != shard) {
                families.remove(name);
            }
        }
    }

    Ok(tokio::task::block_in_place(|| {
        let alone = keys.iter().filter(|key| split(key).is_none_or(|(name, _)| !families.contains_key(name)));
        let mut boards: Vec<_> = alone.map(|key| Entry::new(key.clone(), None)).collect();
        boards.extend(families.iter().map(|(name, (count, _))| Entry::new(name.to_vec(), Some(*count))));
        boards.sort_unstable_by(|a, b| a.name.cmp(&b.name).then(a.shards.cmp(&b.shards)));
        Listing { boards, keys: keys.len(), complete: false }
    }))
}

fn probe(key: &[u8]) -> Call {
    Call::new(key, redis::cmd("RANK.TOP").arg(key).arg(PROBED_ROWS)).repeatable()
}
