//! Pages that are fresh, reads that callers share, and what stands in for a read that fails.

use super::answer::Answer;
use super::ask::Ask;
use super::page::Page;
use super::problem::{Problem, Result};
use super::{Service, read, rescue, store};
use crate::cli::cell::quoted;
use futures_util::{StreamExt, future, stream};
use moka::policy::EvictionPolicy;
use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

/// However long pages are cached, Redis is tried again this soon after a failure.
const RETRY: Duration = Duration::from_secs(1);
/// A read goes on for this long after its callers have been answered. One that is only slow then serves the next
/// callers, and one that hangs is not joined by others of the same page. It is longer than the client's own
/// timeout, at which the client leaves a replica that hangs.
const LINGER: Duration = Duration::from_secs(12);
const MAX_LINGERING: usize = 256;
/// Reads beside one for each connection: the live pages', those that linger, and some whose callers have left.
const SPARE_READS: usize = 2_000;
const LARGE: usize = 8 << 10;

pub type Outcome = Result<Arc<Page>>;

#[derive(Clone)]
struct Entry {
    outcome: Outcome,
    stored: Instant,
}

/// Entries never expire, since a stale one is the last good page.
type Shelf = moka::sync::Cache<Arc<Ask>, Entry>;

pub struct Cache {
    pub lifetime: Duration,
    /// It admits by frequency, so a crawl through the offsets does not push out the first page.
    shared: Shelf,
    /// Answers about one member, which are kept only for an outage. They are many, so they have their own room.
    personal: Shelf,
    reads: Mutex<HashMap<Arc<Ask>, watch::Receiver<Option<Outcome>>>>,
    /// A caller who leaves frees its connection and not its read, so the limit on connections is none on reads.
    running: Semaphore,
    lingering: Semaphore,
}

impl Cache {
    pub fn new(lifetime: Duration, bytes: u64, connections: u32) -> Self {
        let shelf = |bytes, policy| {
            let weigh = |ask: &Arc<Ask>, entry: &Entry| {
                (ask.size() + entry.outcome.as_ref().map_or(0, |page| page.size())).try_into().unwrap_or(u32::MAX)
            };
            Shelf::builder().max_capacity(bytes).weigher(weigh).eviction_policy(policy).build()
        };
        Self {
            lifetime,
            shared: shelf(bytes - bytes / 4, EvictionPolicy::tiny_lfu()),
            personal: shelf(bytes / 4, EvictionPolicy::lru()),
            reads: Mutex::default(),
            running: Semaphore::new(connections as usize + SPARE_READS),
            lingering: Semaphore::new(MAX_LINGERING),
        }
    }

    fn shelf(&self, ask: &Ask) -> &Shelf {
        if ask.member().is_some() { &self.personal } else { &self.shared }
    }

    fn reads(&self) -> MutexGuard<'_, HashMap<Arc<Ask>, watch::Receiver<Option<Outcome>>>> {
        self.reads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fresh(&self, ask: &Ask, max_age: Duration) -> Option<Outcome> {
        let Entry { outcome, stored } = self.shared.get(ask)?;
        let is_good = outcome.as_ref().is_ok_and(|page| !page.answer.delayed);
        (stored.elapsed() < if is_good { max_age } else { max_age.min(RETRY) }).then_some(outcome)
    }

    fn store(&self, ask: &Arc<Ask>, answer: Result<Answer>) -> Outcome {
        let outcome = answer.and_then(|answer| {
            let lifetime = if answer.delayed { self.lifetime.min(RETRY) } else { self.lifetime };
            Page::new(answer, ask.member().is_none().then_some(lifetime)).map(Arc::new)
        });
        match &outcome {
            Err(Problem::Outage(_)) if ask.member().is_some() => {}
            Err(_) if ask.member().is_some() => self.personal.invalidate(ask),
            _ => self.shelf(ask).insert(ask.clone(), Entry { outcome: outcome.clone(), stored: Instant::now() }),
        }
        // Left to itself, the cache evicts only after some dozens of changes.
        if outcome.as_ref().is_ok_and(|page| page.size() > LARGE) {
            self.shelf(ask).run_pending_tasks();
        }
        outcome
    }
}

impl Service {
    /// A page that was read within `max_age`, or for one member's a read of its own.
    pub async fn page(&'static self, ask: Ask, max_age: Duration) -> Outcome {
        let mut read = if ask.member().is_some() {
            self.start(Arc::new(ask))
        } else {
            if let Some(outcome) = self.cache.fresh(&ask, max_age) {
                return outcome;
            }
            let mut reads = self.cache.reads();
            // A read may have ended since the first look.
            match (reads.get(&ask), self.cache.fresh(&ask, max_age)) {
                (_, Some(outcome)) => return outcome,
                (Some(read), None) => read.clone(),
                (None, None) => {
                    let ask = Arc::new(ask);
                    reads.entry(ask.clone()).or_insert(self.start(ask)).clone()
                }
            }
        };
        let outcome = read.wait_for(Option::is_some).await.ok().and_then(|outcome| outcome.clone());
        outcome.unwrap_or_else(|| Err(Problem::Outage("the read failed".into())))
    }

    /// The read has a task of its own, so that a caller who leaves does not end it for the others.
    fn start(&'static self, ask: Arc<Ask>) -> watch::Receiver<Option<Outcome>> {
        let (callers, read) = watch::channel(None);
        tokio::spawn(async move {
            let _listed = Listed(&self.cache, &ask);
            let publish = |answer| drop(callers.send(Some(self.cache.store(&ask, answer))));
            if let Ok(_permit) = self.cache.running.try_acquire() {
                return self.fetch(&ask, publish).await;
            }
            self.boards.log.note(format_args!("too many reads are in progress"));
            publish(self.stand_in(&ask, false).await);
        });
        read
    }

    /// Publishes once or, if the board answers after something has stood in for it, twice.
    async fn fetch(&'static self, ask: &Ask, publish: impl Fn(Result<Answer>)) {
        let in_database = AtomicBool::new(false);
        let mut reading = Box::pin(read::answer(self, ask, &in_database));
        let mut result = timeout(self.timeout, &mut reading).await;
        if result.is_err() && in_database.load(Ordering::Relaxed) {
            result = timeout(self.timeout + store::PATIENCE, &mut reading).await;
        }
        let (why, unfinished) = match result {
            Ok(Err(Problem::Outage(why))) => (why, None),
            Ok(result) => return publish(result),
            Err(_) => (format!("no answer in {:?}", self.timeout), Some(reading)),
        };
        self.boards.log.note(format_args!("cannot read {}: {why}", quoted(&ask.board)));
        let late = async {
            let (reading, _permit) = (unfinished?, self.cache.lingering.try_acquire().ok()?);
            timeout(LINGER, reading).await.ok().filter(|result| !result.as_ref().is_err_and(Problem::is_outage))
        };
        let meanwhile = async {
            publish(self.stand_in(ask, !in_database.load(Ordering::Relaxed)).await);
            None
        };
        let both = stream::select(stream::once(late), stream::once(meanwhile));
        if let Some(result) = pin!(both.filter_map(future::ready)).next().await {
            publish(result);
        }
    }

    /// The last good page, or with none what the database has.
    async fn stand_in(&'static self, ask: &Ask, may_rescue: bool) -> Result<Answer> {
        let last = || Some(self.cache.shelf(ask).get(ask)?.outcome.ok()?.answer.clone());
        let answer = match last().filter(|last| !last.rescued) {
            Some(last) => last,
            None => {
                let rescued = if may_rescue { rescue::answer(self, ask).await } else { None };
                rescued
                    .or_else(|| last().map(Ok))
                    .unwrap_or_else(|| Err(Problem::Outage("nothing stands in".into())))?
            }
        };
        let hidden = self.boards.known(&ask.board).and_then(|known| known.hidden.last());
        Answer { delayed: true, ..answer }.without(&hidden.unwrap_or_default())
    }
}

/// Takes a read off the list when it ends, even by a panic.
struct Listed<'a>(&'a Cache, &'a Ask);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        if self.1.member().is_none() {
            self.0.reads().remove(self.1);
        }
    }
}
