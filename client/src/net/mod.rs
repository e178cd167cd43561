//! Getting a request to the right primary, whatever the deployment.

mod batch;
mod call;
mod discovery;
mod node;
mod subscribe;
mod topology;
mod url;
mod watch;

pub use call::Call;
pub(crate) use call::{Confirm, words};
pub use subscribe::Subscription;
pub use watch::Watch;

use crate::reply::{self, Items, Map};
use crate::{Error, Result};
use batch::Batch;
use redis::{Cmd, Value};
use std::sync::Arc;
use std::time::{Duration, Instant};
use topology::Deployment;

/// Long enough for a failover with the cluster's default node timeout of 15 seconds.
const DEFAULT_RETRY: Duration = Duration::from_secs(30);
/// How often replicas report their offset when no `WAIT` asks for it, with a margin.
const REPLICA_REPORTS: Duration = Duration::from_millis(1_200);
const REPLICA_POLL: Duration = Duration::from_millis(20);

/// Connections to a server, a Sentinel service or a cluster.
///
/// Clones share the connections, and requests run side by side on up to 32 for each node.
#[derive(Clone)]
pub struct Client {
    deployment: Arc<Deployment>,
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
    pub async fn connect(url: &str) -> Result<Self> {
        let deployment = Arc::new(Deployment::new(url::Settings::parse(url)?));
        deployment.discover().await?;
        Ok(Self { deployment, default_retry: DEFAULT_RETRY })
    }

    /// Sets for how long a request is retried during an outage, unless the URL has `retry`.
    #[must_use]
    pub fn default_retry(mut self, time: Duration) -> Self {
        self.default_retry = time;
        self
    }

    /// Runs one raw call.
    pub async fn call(&self, call: Call) -> Result<Value> {
        self.pipeline(&[call]).await.remove(0)
    }

    /// Runs raw calls, pipelined and in parallel across nodes, and gives a result for each.
    ///
    /// Calls on one key run in order, unless an outage ends in the middle of the batch.
    pub async fn pipeline(&self, calls: &[Call]) -> Vec<Result<Value>> {
        self.run(calls, None).await
    }

    /// The addresses of all the current primaries, for [`ask`](Self::ask). In a cluster this needs
    /// the right to `CLUSTER SLOTS`.
    pub async fn primaries(&self) -> Result<Vec<String>> {
        if let Some(refusal) = self.deployment.discover().await?
            && self.is_cluster().await?
        {
            return Err(Error::Server(format!("{refusal}; without CLUSTER SLOTS, a cluster's primaries are unknown")));
        }
        let topology = self.deployment.topology();
        Ok(topology.primaries().into_iter().map(|id| topology.nodes[id].address.to_string()).collect())
    }

    /// Every user may send `HELLO`. A proxy may not know it, but then hides any cluster.
    async fn is_cluster(&self) -> Result<bool> {
        match self.call(Call::new("", &redis::cmd("HELLO")).repeatable()).await {
            Err(Error::Server(_)) => Ok(self.deployment.topology().cluster),
            hello => Ok(Map::new(hello?)?.get::<Option<String>>("mode")?.as_deref() == Some("cluster")),
        }
    }

    /// Runs a command without a key, such as `INFO` or `SCAN`, on one of the
    /// [`primaries`](Self::primaries). It is not retried.
    pub async fn ask(&self, primary: &str, command: &Cmd) -> Result<Value> {
        let node = self.deployment.topology().nodes.iter().find(|node| node.address.to_string() == primary).cloned();
        node.ok_or_else(|| Error::Invalid(format!("{primary} is not a known node")))?.ask(command).await
    }

    pub(crate) async fn run(&self, calls: &[Call], confirm: Option<Confirm>) -> Vec<Result<Value>> {
        let retry = self.deployment.settings.retry.unwrap_or(self.default_retry);
        Batch::new(&self.deployment, calls, confirm).run(retry).await
    }

    /// Whether an earlier request may have left a write to `key` that no `WAIT` covers.
    pub(crate) fn is_unconfirmed(&self, key: &str) -> bool {
        self.deployment.topology().unconfirmed.contains_key(&call::slot(key.as_bytes()))
    }

    /// Waits until replicas have all that the primary of `key` has now.
    ///
    /// `WAIT` covers only what its own connection wrote, so it says nothing about a write that
    /// an earlier connection made and this one found to be there already.
    pub(crate) async fn await_replicas(&self, key: &str, confirm: Confirm) -> Result<()> {
        let (started, slot) = (Instant::now(), call::slot(key.as_bytes()));
        let owner = self.deployment.topology().owners[slot];
        let (node, mut goal) = (self.deployment.node(owner), None);
        loop {
            let mut role = Items::new(node.ask(&redis::cmd("ROLE")).await.map_err(Confirm::failure)?)?;
            if reply::text(role.take()?)? != "master" {
                return Err(Error::Unconfirmed);
            }
            let goal: i64 = *goal.get_or_insert(reply::parse(role.take()?)?);
            let offsets: Vec<i64> =
                reply::list_of(role.take()?, |replica| reply::parse(Items::new(replica)?.take_last()?))?;
            if offsets.iter().filter(|&&offset| offset >= goal).count() >= confirm.replicas {
                self.deployment.topology().unconfirmed.retain(|&other, since| other != slot || *since >= started);
                return Ok(());
            }
            if started.elapsed() >= confirm.timeout.max(REPLICA_REPORTS) {
                return Err(Error::Unconfirmed);
            }
            tokio::time::sleep(REPLICA_POLL).await;
        }
    }
}
