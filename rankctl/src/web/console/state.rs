//! What all requests share, and one request for a page.

use super::address::Address;
use super::watch::{Alerts, Catalog, Link, Monitor};
use moka::sync::Cache;
use rankboard_client::{Board, Client, Result};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

/// Each download keeps the server busy with one slice after another.
pub const DOWNLOADS: usize = 2;
const MAX_OPENED: u64 = 256;
const OPENED_LASTS: Duration = Duration::from_secs(30);

pub struct Console {
    pub link: Link,
    pub catalog: Arc<Catalog>,
    pub monitor: Arc<Monitor>,
    pub alerts: Arc<Alerts>,
    /// The boards that pages have lately opened.
    pub opened: Cache<String, Board>,
    pub downloads: Arc<Semaphore>,
    pub writable: bool,
    pub has_token: bool,
}

impl Console {
    pub fn start(link: Link, pattern: &str, writable: bool, has_token: bool) -> Arc<Self> {
        Arc::new(Self {
            catalog: Catalog::new(link.clone(), pattern),
            monitor: Monitor::start(link.clone()),
            alerts: Alerts::start(link.clone(), pattern),
            opened: Cache::builder().max_capacity(MAX_OPENED).time_to_live(OPENED_LASTS).build(),
            downloads: Semaphore::new(DOWNLOADS).into(),
            link,
            writable,
            has_token,
        })
    }
}

/// Why a page is wanted. An open page asks for itself again, and takes only its live parts from the answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Visit,
    /// For all the live parts.
    Refresh,
    /// For those that are cheap to draw.
    Tick,
}

pub struct Visit {
    pub console: Arc<Console>,
    pub address: Address,
    pub purpose: Purpose,
}

impl Visit {
    pub async fn client(&self) -> Result<Client> {
        self.console.link.client().await
    }
}
