//! What the console keeps track of between requests: the connection, the list of boards, samples and alerts.

mod alerts;
mod catalog;
mod monitor;

pub use alerts::{Alert, Alerts};
pub use catalog::{Catalog, Entry, Listing, MAX_KEYS};
pub use monitor::{Monitor, Rates, Report, Sample};

use rankboard_client::redis::{self, FromRedisValue, Value};
use rankboard_client::{Call, Client, Error, Result};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

/// The server works through a pipeline without a break, and a board with many views takes a millisecond to describe.
pub const INFOS_AT_ONCE: usize = 8;
/// Someone is waiting for the page, which tries again by itself.
const RETRY: Duration = Duration::from_secs(1);

/// The way to the server, which need not be up when the console starts.
#[derive(Clone)]
pub struct Link {
    url: Arc<str>,
    client: Arc<OnceLock<Client>>,
    /// The server's address without the login and the options.
    pub name: String,
}

impl Link {
    pub fn new(url: &str) -> Self {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let place = rest.split('?').next().unwrap_or_default().rsplit('@').next().unwrap_or_default();
        Self { url: url.into(), client: Arc::default(), name: place.into() }
    }

    pub async fn client(&self) -> Result<Client> {
        if let Some(client) = self.client.get() {
            return Ok(client.clone());
        }
        let client = Client::connect(&self.url).await?.default_retry(RETRY);
        Ok(self.client.get_or_init(|| client).clone())
    }
}

pub fn parse<T: FromRedisValue>(value: Value) -> Result<T> {
    T::from_redis_value(value).map_err(|error| Error::Reply(error.to_string()))
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How long to wait after a failure. A refusal fills the server's logs, and is not mended in a second.
fn pause_after(error: &Error) -> Duration {
    Duration::from_secs(if matches!(error, Error::Unreachable(_)) { 1 } else { 5 })
}

/// The `RANK.INFO` of each key, of which there should be at most [`INFOS_AT_ONCE`].
pub async fn infos(client: &Client, keys: &[Vec<u8>]) -> Vec<Result<Value>> {
    let calls: Vec<_> = keys.iter().map(|key| Call::new(key, redis::cmd("RANK.INFO").arg(key)).repeatable()).collect();
    client.pipeline(&calls).await
}
