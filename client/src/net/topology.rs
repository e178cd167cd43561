//! Which node serves which slot. The lock on this is never held while waiting.

use super::call::SLOTS;
use super::node::{Node, lock};
use super::url::{Address, Settings};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

/// An index into the nodes seen so far.
pub type NodeId = usize;

/// What all clones of a client share.
pub struct Deployment {
    pub settings: Arc<Settings>,
    pub sentinels: Vec<Arc<Node>>,
    /// Held by the request that refreshes the topology, so that the others need not.
    pub refreshing: tokio::sync::Mutex<()>,
    topology: Mutex<Topology>,
}

pub struct Topology {
    settings: Arc<Settings>,
    pub nodes: Vec<Arc<Node>>,
    /// Outside a cluster, every slot has the same owner.
    pub owners: Vec<NodeId>,
    /// For each primary, the replica that this client reads from.
    pub readers: HashMap<NodeId, NodeId>,
    pub cluster: bool,
    /// Whether something has happened since `refreshed` that a failover would explain.
    pub suspect: bool,
    pub refreshed: Instant,
    /// Slots that may have a write which no `WAIT` has confirmed, and since when.
    pub unconfirmed: HashMap<usize, Instant>,
    /// Picks among replicas, so that clients spread out and each stays with its choice.
    choice: usize,
}

impl Deployment {
    pub fn new(settings: Settings) -> Self {
        let settings = Arc::new(settings);
        let sentinels = settings.sentinel.iter().flat_map(|sentinel| {
            settings.seeds.iter().map(|address| Node::new(address.clone(), &settings, &sentinel.login))
        });
        let topology = Topology {
            settings: settings.clone(),
            nodes: Vec::new(),
            owners: vec![0; SLOTS],
            readers: HashMap::new(),
            cluster: false,
            suspect: false,
            refreshed: Instant::now(),
            unconfirmed: HashMap::new(),
            choice: fastrand::usize(..),
        };
        Self { sentinels: sentinels.collect(), settings, refreshing: Default::default(), topology: topology.into() }
    }

    pub fn topology(&self) -> MutexGuard<'_, Topology> {
        lock(&self.topology)
    }

    pub fn node(&self, id: NodeId) -> Arc<Node> {
        self.topology().nodes[id].clone()
    }
}

impl Topology {
    pub fn id(&mut self, address: Address) -> NodeId {
        let known = self.nodes.iter().position(|node| node.address == address);
        known.unwrap_or_else(|| {
            self.nodes.push(Node::new(address, &self.settings, &self.settings.login));
            self.nodes.len() - 1
        })
    }

    pub fn moved(&mut self, slot: usize, node: NodeId) {
        self.cluster = true;
        self.owners[slot] = node;
    }

    pub fn primaries(&self) -> BTreeSet<NodeId> {
        self.owners.iter().copied().collect()
    }

    /// Whether another node may take over from a primary.
    pub fn fails_over(&self) -> bool {
        self.cluster || self.settings.sentinel.is_some()
    }

    pub fn choose_reader(&mut self, primary: NodeId, mut replicas: Vec<NodeId>) {
        replicas.sort_unstable();
        if let Some(place) = self.choice.checked_rem(replicas.len()) {
            self.readers.insert(primary, replicas[place]);
        }
    }
}
