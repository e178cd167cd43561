//! A cluster of three primaries on loopback, and moving its slots.

use testkit::{Builder, Kind, Server, Value, wait_until};

const SLOT_RANGES: [&str; 3] = ["0 5460", "5461 10922", "10923 16383"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Migration {
    Classic,
    Atomic,
}

pub struct Cluster {
    /// The primaries, then the replica of each if there are any.
    pub nodes: Vec<Server>,
}

impl Cluster {
    pub fn start() -> Self {
        Self::of(vec![Server::builder(); 3])
    }

    /// Three setups give primaries only, and six a replica for each.
    pub fn of(setups: Vec<Builder>) -> Self {
        let start = |setup: Builder| setup.config("cluster-enabled yes").start();
        let cluster = Self { nodes: setups.into_iter().map(start).collect() };
        for (index, node) in cluster.nodes.iter().enumerate() {
            let mut admin = node.client();
            admin.ok(format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            if let Some(range) = SLOT_RANGES.get(index) {
                admin.ok(format!("CLUSTER ADDSLOTSRANGE {range}"));
            }
        }
        for (index, node) in cluster.nodes.iter().enumerate() {
            for earlier in &cluster.nodes[..index] {
                node.client().ok(format!("CLUSTER MEET 127.0.0.1 {}", meeting_port(earlier)));
            }
        }
        cluster.wait_whole();
        for (primary, replica) in cluster.nodes.iter().zip(&cluster.nodes[3..]) {
            replica.client().ok(format!("CLUSTER REPLICATE {}", id(primary)));
        }
        for (primary, replica) in cluster.nodes.iter().zip(&cluster.nodes[3..]) {
            replica.wait_synced(primary);
            // A replica gets votes only from primaries that know whose it is.
            for voter in &cluster.nodes[..3] {
                let replicas = || voter.client().ok(format!("CLUSTER REPLICAS {}", id(primary)));
                wait_until("news of a replica", || replicas().get(0).is_some());
            }
        }
        cluster
    }

    pub fn url(&self) -> String {
        self.nodes[0].url()
    }

    pub fn on_all(&self, line: &str) {
        self.nodes.iter().for_each(|node| _ = node.client().ok(line));
    }

    /// The keys that a node holds.
    pub fn keys_on(&self, node: usize) -> Vec<String> {
        serde_json::from_value(self.nodes[node].client().ok("KEYS *")).unwrap()
    }

    /// Redis has it from 8.4, and Valkey from 9.
    pub fn migrates_atomically(&self) -> bool {
        let node = &self.nodes[0];
        node.version() >= if node.kind() == Kind::Valkey { (9, 0) } else { (8, 4) }
    }

    /// Moves the slot of `key`. `pause` runs at each stage that clients can see.
    pub fn migrate(&self, how: Migration, key: &str, (from, to): (usize, usize), pause: impl Fn()) {
        let (mut source, mut target) = (self.nodes[from].client(), self.nodes[to].client());
        let (source_id, target_id) = (id(&self.nodes[from]), id(&self.nodes[to]));
        let slot = source.ok(format!("CLUSTER KEYSLOT {key}"));
        let port = self.nodes[to].port();
        match (how, self.nodes[from].kind()) {
            (Migration::Classic, _) => {
                target.ok(format!("CLUSTER SETSLOT {slot} IMPORTING {source_id}"));
                source.ok(format!("CLUSTER SETSLOT {slot} MIGRATING {target_id}"));
                pause();
                assert_eq!(source.ok(format!("MIGRATE 127.0.0.1 {port} {key} 0 100000")), "OK");
                pause();
                target.ok(format!("CLUSTER SETSLOT {slot} NODE {target_id}"));
                source.ok(format!("CLUSTER SETSLOT {slot} NODE {target_id}"));
            }
            (Migration::Atomic, Kind::Redis) => {
                target.ok(format!("CLUSTER MIGRATION IMPORT {slot} {slot}"));
            }
            (Migration::Atomic, Kind::Valkey) => {
                source.ok(format!("CLUSTER MIGRATESLOTS SLOTSRANGE {slot} {slot} NODE {target_id}"));
            }
        }
        for (_, node) in self.nodes.iter().enumerate().filter(|(index, _)| *index != to) {
            let (mut admin, moved) = (node.client(), format!("MOVED {slot} 127.0.0.1:{port}"));
            wait_until("the slot's new owner", || admin.run(format!("EXISTS {key}"))["error"] == *moved);
        }
        pause();
    }

    fn wait_whole(&self) {
        for node in &self.nodes {
            let mut admin = node.client();
            wait_until("the cluster to form", || {
                let known = text(admin.ok("CLUSTER NODES"));
                let met = known.lines().filter(|line| !line.contains("handshake")).count();
                // Without cluster-require-full-coverage, the state is ok before all slots are known.
                let info = text(admin.ok("CLUSTER INFO"));
                met == self.nodes.len() && info.contains("cluster_state:ok") && info.contains("slots_assigned:16384")
            });
        }
    }
}

fn text(reply: Value) -> String {
    reply.as_str().unwrap().to_owned()
}

fn id(node: &Server) -> String {
    text(node.client().ok("CLUSTER MYID"))
}

fn meeting_port(node: &Server) -> String {
    let mut config = node.client().ok("CONFIG GET tls-port port");
    let name = if config["tls-port"] == "0" { "port" } else { "tls-port" };
    text(config[name].take())
}
