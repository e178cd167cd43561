//! Getting a request to the right primary, whatever the deployment.

mod batch;
mod call;
mod nodes;
mod url;

pub use call::Call;
pub(crate) use call::Confirm;

use crate::reply::{self, Items};
use crate::{Error, Result};
use batch::Batch;
use nodes::Nodes;
use redis::{Cmd, Value};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Long enough for a failover with the cluster's default node timeout of 15 seconds.
const DEFAULT_RETRY: Duration = Duration::from_secs(30);
/// How often replicas report their offset when no `WAIT` asks for it, with a margin.
const REPLICA_REPORTS: Duration = Duration::from_millis(1_200);
const REPLICA_POLL: Duration = Duration::from_millis(20);

/// Blocking connections to a server, a Sentinel service or a cluster.
///
/// Clones share the connections and take turns. Connect once per thread for parallel work.
#[derive(Clone)]
pub struct Client {
    nodes: Arc<Mutex<Nodes>>,
    default_retry: Duration,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
    /// Connects, and detects a cluster. `docs/client.md` lists the URL's options.
    ///
    /// ```text
    /// redis://[user:password@]host[:port][,host...][/db]      rediss:// for TLS
    /// redis+sentinel://[user:password@]host[:port][,host...]/service[/db]
    /// unix:///path/to/socket
    /// ```
    pub fn connect(url: &str) -> Result<Self> {
        let nodes = Nodes::connect(url::Settings::parse(url)?)?;
        Ok(Self { nodes: Arc::new(Mutex::new(nodes)), default_retry: DEFAULT_RETRY })
    }

    /// Sets for how long a request is retried during an outage, unless the URL has `retry`.
    #[must_use]
    pub fn default_retry(mut self, time: Duration) -> Self {
        self.default_retry = time;
        self
    }

    /// Runs one raw call.
    pub fn call(&self, call: Call) -> Result<Value> {
        self.pipeline(&[call]).remove(0)
    }

    /// Runs raw calls, pipelined and in parallel across nodes, and gives a result for each.
    ///
    /// Calls on one key run in order, unless an outage ends in the middle of the batch.
    pub fn pipeline(&self, calls: &[Call]) -> Vec<Result<Value>> {
        self.run(calls, None)
    }

    /// The addresses of the current primaries, for [`ask`](Self::ask).
    pub fn primaries(&self) -> Result<Vec<String>> {
        let mut nodes = self.nodes();
        nodes.discover()?;
        let primaries = nodes.primaries().into_iter();
        Ok(primaries.map(|id| nodes.address(id).to_string()).collect())
    }

    /// Runs a command without a key, such as `INFO` or `SCAN`, on one of the
    /// [`primaries`](Self::primaries). It is not retried.
    pub fn ask(&self, primary: &str, command: &Cmd) -> Result<Value> {
        let mut nodes = self.nodes();
        let unknown = || Error::Invalid(format!("{primary} is not a known node"));
        let node = nodes.named(primary).ok_or_else(unknown)?;
        nodes.ask(node, command)
    }

    pub(crate) fn run(&self, calls: &[Call], confirm: Option<Confirm>) -> Vec<Result<Value>> {
        let mut nodes = self.nodes();
        let retry = nodes.settings.retry.unwrap_or(self.default_retry);
        Batch::new(&mut nodes, calls, confirm).run(retry)
    }

    /// Whether a broken connection may have left a write to `key` that no `WAIT` covers.
    pub(crate) fn is_unconfirmed(&self, key: &str) -> bool {
        self.nodes().unconfirmed.contains(&call::slot(key.as_bytes()))
    }

    /// Waits until replicas have all that the primary of `key` has now.
    ///
    /// `WAIT` covers only what its own connection wrote, so it says nothing about a write that
    /// an earlier connection made and this one found to be there already.
    pub(crate) fn await_replicas(&self, key: &str, confirm: Confirm) -> Result<()> {
        let started = Instant::now();
        let mut nodes = self.nodes();
        let slot = call::slot(key.as_bytes());
        let node = nodes.owner(slot);
        let mut goal = None;
        loop {
            let mut role = match nodes.ask(node, &redis::cmd("ROLE")) {
                Err(Error::Unreachable(_)) => return Err(Error::Unconfirmed),
                role => Items::new(role?)?,
            };
            if reply::text(role.take()?)? != "master" {
                return Err(Error::Unconfirmed);
            }
            let goal: i64 = *goal.get_or_insert(reply::parse(role.take()?)?);
            let offsets: Vec<i64> =
                reply::list_of(role.take()?, |replica| reply::parse(Items::new(replica)?.take_last()?))?;
            if offsets.iter().filter(|&&offset| offset >= goal).count() >= confirm.replicas {
                nodes.unconfirmed.remove(&slot);
                return Ok(());
            }
            if started.elapsed() >= confirm.timeout.max(REPLICA_REPORTS) {
                return Err(Error::Unconfirmed);
            }
            std::thread::sleep(REPLICA_POLL);
        }
    }

    fn nodes(&self) -> MutexGuard<'_, Nodes> {
        self.nodes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
