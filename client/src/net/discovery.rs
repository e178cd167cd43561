//! Learning the topology from a cluster's nodes or from Sentinels.

use super::call::SLOTS;
use super::node::{Node, lock};
use super::topology::{Deployment, NodeId};
use crate::reply::{self, Items, Map};
use crate::{Error, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use redis::Value;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

/// How long a source has to itself before the next is asked too, so that a hung one costs no timeout.
const HEAD_START: Duration = Duration::from_millis(100);
/// After this many head starts, all the remaining sources are asked.
const HEAD_STARTS: usize = 10;
/// After this much silence from a primary, we ask whether it has been replaced.
const SILENCE: Duration = Duration::from_secs(1);

struct Range {
    slots: RangeInclusive<usize>,
    primary: NodeId,
    replicas: Vec<NodeId>,
}

enum Learned {
    Ranges(Vec<Range>),
    /// A server that answers but gives no slots, with its refusal: it is in no cluster, or will not tell.
    Alone(NodeId, String),
}

impl Deployment {
    /// Learns the topology afresh. Gives the refusal if the server that answered told of no slots.
    pub async fn discover(&self) -> Result<Option<String>> {
        let learned = self.first_answer().await?;
        let mut topology = self.topology();
        match learned {
            Learned::Alone(node, refusal) => {
                // In a cluster, redirects will teach us.
                if !topology.cluster {
                    topology.owners.fill(node);
                }
                Ok(Some(refusal))
            }
            Learned::Ranges(ranges) => {
                topology.cluster = self.sentinels.is_empty();
                topology.readers.clear();
                for Range { slots, primary, replicas } in ranges {
                    slots.for_each(|slot| topology.owners[slot] = primary);
                    topology.choose_reader(primary, replicas);
                }
                Ok(None)
            }
        }
    }

    /// Discovers, or waits for the request that is doing so. If that fails, the next attempt
    /// reports the node that matters.
    pub async fn refresh(&self) {
        let Ok(_turn) = self.refreshing.try_lock() else {
            return drop(self.refreshing.lock().await);
        };
        let _ = self.discover().await;
        let mut topology = self.topology();
        (topology.suspect, topology.refreshed) = (false, Instant::now());
    }

    /// Ends when another node has taken over from this primary, which may hang and never say so.
    pub async fn replaced(&self, primary: NodeId) {
        sleep(SILENCE).await;
        if !self.topology().fails_over() {
            return std::future::pending().await;
        }
        while self.topology().owners.contains(&primary) {
            self.refresh().await;
            if self.topology().owners.contains(&primary) {
                sleep(SILENCE).await;
            }
        }
    }

    async fn first_answer(&self) -> Result<Learned> {
        let ask = |(turn, source): (usize, Arc<Node>)| async move {
            if turn > 0 {
                sleep(HEAD_START * turn.min(HEAD_STARTS) as u32).await;
            }
            let learned = match &self.settings.sentinel {
                Some(sentinel) => self.ask_sentinel(&source, &sentinel.service).await,
                None => self.ask_server(&source).await,
            };
            (turn, learned)
        };
        let mut asking: FuturesUnordered<_> = self.sources().into_iter().enumerate().map(ask).collect();
        let mut answers: Vec<_> = (0..asking.len()).map(|_| None).collect();
        while let Some((turn, learned)) = asking.next().await {
            if let Ok(Learned::Ranges(_)) = learned {
                return learned;
            }
            answers[turn] = Some(learned);
            // Servers that are in no cluster hold different data, so the URL's order decides, not speed.
            if let Some(first) = answers.iter_mut().find(|answer| !matches!(answer, Some(Err(_))))
                && let Some(learned) = first.take()
            {
                return learned;
            }
        }
        answers.into_iter().flatten().next().unwrap_or_else(|| Err(Error::Url("a host is missing".into())))
    }

    fn sources(&self) -> Vec<Arc<Node>> {
        let mut topology = self.topology();
        let mut sources = match (topology.cluster, self.sentinels.is_empty()) {
            (true, _) => topology.nodes.clone(),
            (_, false) => self.sentinels.clone(),
            _ => {
                let seeds: Vec<_> = self.settings.seeds.iter().map(|seed| topology.id(seed.clone())).collect();
                return seeds.into_iter().map(|id| topology.nodes[id].clone()).collect();
            }
        };
        // Those that answered last time go first.
        sources.sort_by_cached_key(|node| !node.is_connected());
        sources
    }

    async fn ask_server(&self, source: &Node) -> Result<Learned> {
        let address = &source.address;
        match ask_twice(source, redis::cmd("CLUSTER").arg("SLOTS")).await {
            Ok(ranges) => reply::list_of(ranges, |range| self.read_range(source, range)).map(Learned::Ranges),
            Err(Error::Server(why)) if why.starts_with("NOAUTH") => {
                Err(Error::Login(format!("{address}: it needs a password")))
            }
            Err(Error::Server(why)) if why.starts_with("DENIED") => Err(Error::Login(format!("{address}: {why}"))),
            Err(Error::Server(why)) => Ok(Learned::Alone(self.topology().id(address.clone()), why)),
            Err(error) => Err(error),
        }
    }

    fn read_range(&self, source: &Node, range: Value) -> Result<Range> {
        let mut range = Items::new(range)?;
        let first: usize = reply::parse(range.take()?)?;
        let last: usize = reply::parse(range.take()?)?;
        let primary = self.read_node(source, range.take()?)?;
        let replicas = std::iter::from_fn(|| range.take().ok()).map(|replica| self.read_node(source, replica));
        Ok(Range { slots: first..=last.min(SLOTS - 1), primary, replicas: replicas.collect::<Result<_>>()? })
    }

    /// Reads a host and a port, which in a cluster are followed by an ID and a map.
    fn read_node(&self, source: &Node, node: Value) -> Result<NodeId> {
        let mut node = Items::new(node)?;
        let host: Option<String> = reply::parse(node.take()?)?;
        let port = reply::parse(node.take()?)?;
        let id = self.topology().id(source.address.peer(&host.unwrap_or_default(), port));
        if let Ok(mut more) = node.take_last().and_then(Map::new) {
            *lock(&self.node(id).hostname) = more.get("hostname")?;
        }
        Ok(id)
    }

    async fn ask_sentinel(&self, source: &Node, service: &str) -> Result<Learned> {
        let about = |subcommand| redis::cmd("SENTINEL").arg(subcommand).arg(service).take();
        let found = ask_twice(source, &about("GET-MASTER-ADDR-BY-NAME")).await?;
        if found == Value::Nil {
            return Err(Error::Url(format!("Sentinel {} knows no service '{service}'", source.address)));
        }
        let primary = self.read_node(source, found)?;
        let node = self.node(primary);
        // A Sentinel that missed a failover still names the old primary.
        match timeout(SILENCE, ask_twice(&node, &redis::cmd("ROLE"))).await {
            Ok(Ok(role)) => {
                if reply::text(Items::new(role)?.take()?)? != "master" {
                    return Err(Error::Unreachable(format!("a primary: {} is a replica", node.address)));
                }
            }
            // If it hangs, the request that waits for it will see it replaced.
            Ok(Err(Error::Server(_))) | Err(_) => {}
            Ok(Err(error)) => return Err(error),
        }
        // Without the right to list replicas, reads go to the primary.
        let listed = source.ask(&about("REPLICAS")).await.and_then(|list| reply::list_of(list, Map::new));
        let mut replicas = Vec::new();
        for mut replica in listed.unwrap_or_default() {
            if reply::text(replica.take("flags"))? == "slave"
                && replica.get::<Option<String>>("master-link-status")?.as_deref() == Some("ok")
            {
                let address = source.address.peer(&replica.get::<String>("ip")?, replica.get("port")?);
                replicas.push(self.topology().id(address));
            }
        }
        Ok(Learned::Ranges(vec![Range { slots: 0..=SLOTS - 1, primary, replicas }]))
    }
}

/// The server may have closed a connection that lay idle since the last discovery.
async fn ask_twice(node: &Node, command: &redis::Cmd) -> Result<Value> {
    let was_connected = node.is_connected();
    match node.ask(command).await {
        Err(Error::Unreachable(_)) if was_connected => node.ask(command).await,
        result => result,
    }
}
