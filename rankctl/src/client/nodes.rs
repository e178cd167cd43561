//! Connections, and which primary serves which slot.

use super::call::SLOTS;
use super::url::{Address, Login, Settings};
use crate::reply::{self, Items};
use crate::{Error, Result};
use redis::io::tcp::TcpSettings;
use redis::{Cmd, Connection, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo};
use redis::{ErrorKind, RedisError, Value};
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

/// An index into the addresses seen so far.
pub type NodeId = usize;

pub struct Nodes {
    pub settings: Settings,
    addresses: Vec<Address>,
    connections: HashMap<NodeId, Connection>,
    /// Outside a cluster, every slot has the same owner.
    owners: Vec<NodeId>,
    cluster: bool,
    /// Slots with a write that was to be confirmed when its connection broke.
    pub unconfirmed: BTreeSet<usize>,
}

impl Nodes {
    pub fn connect(settings: Settings) -> Result<Self> {
        let mut nodes = Self {
            settings,
            addresses: Vec::new(),
            connections: HashMap::new(),
            owners: vec![0; SLOTS],
            cluster: false,
            unconfirmed: BTreeSet::new(),
        };
        nodes.discover()?;
        Ok(nodes)
    }

    pub fn owner(&self, slot: usize) -> NodeId {
        self.owners[slot]
    }

    pub fn moved(&mut self, slot: usize, node: NodeId) {
        self.cluster = true;
        self.owners[slot] = node;
    }

    pub fn primaries(&self) -> BTreeSet<NodeId> {
        self.owners.iter().copied().collect()
    }

    /// Whether another node may take over from one that turned into a replica.
    pub fn fails_over(&self) -> bool {
        self.cluster || self.settings.sentinel.is_some()
    }

    pub fn address(&self, node: NodeId) -> &Address {
        &self.addresses[node]
    }

    pub fn named(&self, name: &str) -> Option<NodeId> {
        self.addresses.iter().position(|a| a.to_string() == name)
    }

    pub fn id(&mut self, address: Address) -> NodeId {
        let known = self.addresses.iter().position(|known| *known == address);
        known.unwrap_or_else(|| {
            self.addresses.push(address);
            self.addresses.len() - 1
        })
    }

    pub fn connection(&mut self, node: NodeId) -> Result<&mut Connection> {
        Ok(match self.connections.entry(node) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let settings = &self.settings;
                entry.insert(open(settings, &self.addresses[node], &settings.login)?)
            }
        })
    }

    /// Drops a broken connection, whose late replies would be taken for those to later requests.
    pub fn lose(&mut self, node: NodeId, cause: &RedisError) -> String {
        self.connections.remove(&node);
        describe(&self.addresses[node], cause)
    }

    /// Runs one command on one node, once.
    pub fn ask(&mut self, node: NodeId, command: &Cmd) -> Result<Value> {
        match exchange(self.connection(node)?, command) {
            Ok(value) => reply::checked(value),
            Err(cause) => {
                self.connections.remove(&node);
                Err(failure(&self.addresses[node], &cause))
            }
        }
    }

    /// Learns the primaries afresh from the first server that can tell.
    pub fn discover(&mut self) -> Result<()> {
        let mut sources = self.settings.seeds.clone();
        if self.cluster {
            // Nodes with a live connection go first: they answer without a timeout.
            let mut known: Vec<_> = (0..self.addresses.len()).collect();
            known.sort_by_key(|node| !self.connections.contains_key(node));
            sources = known.iter().map(|&node| self.address(node).clone()).collect();
        }
        let mut first_error = None;
        for source in sources {
            let learned = match self.settings.sentinel {
                Some(_) => self.learn_from_sentinel(&source),
                None => self.learn_from_server(source),
            };
            match learned {
                Ok(()) => return Ok(()),
                Err(error) => first_error.get_or_insert(error),
            };
        }
        first_error.map_or(Ok(()), Err)
    }

    fn learn_from_server(&mut self, source: Address) -> Result<()> {
        let node = self.id(source.clone());
        let ranges = match self.ask(node, redis::cmd("CLUSTER").arg("SLOTS")) {
            Ok(ranges) => reply::list(ranges)?,
            Err(Error::Server(why)) if why.starts_with("NOAUTH") => {
                return Err(Error::Login(format!("{source}: it needs a password")));
            }
            Err(Error::Server(why)) if why.starts_with("DENIED") => {
                return Err(Error::Login(format!("{source}: {why}")));
            }
            // Not a cluster, or this user may not ask. In the latter case redirects will teach us.
            Err(Error::Server(_)) => Vec::new(),
            Err(error) => return Err(error),
        };
        if !self.cluster {
            self.owners.fill(node);
        }
        for range in ranges {
            let mut range = Items::new(range)?;
            let first: usize = reply::parse(range.take()?)?;
            let last: usize = reply::parse(range.take()?)?;
            let primary = self.read_node(&source, range.take()?)?;
            // Replicas are remembered as further sources, for when the primaries are gone.
            while let Ok(replica) = range.take() {
                self.read_node(&source, replica)?;
            }
            (first..=last.min(SLOTS - 1)).for_each(|slot| self.moved(slot, primary));
        }
        Ok(())
    }

    fn read_node(&mut self, source: &Address, node: Value) -> Result<NodeId> {
        let mut node = Items::new(node)?;
        let host: Option<String> = reply::parse(node.take()?)?;
        let port = reply::parse(node.take()?)?;
        Ok(self.id(source.peer(&host.unwrap_or_default(), port)))
    }

    fn learn_from_sentinel(&mut self, source: &Address) -> Result<()> {
        let Some(sentinel) = &self.settings.sentinel else {
            return Ok(());
        };
        let mut command = redis::cmd("SENTINEL");
        command.arg("GET-MASTER-ADDR-BY-NAME").arg(&sentinel.service);
        let mut connection = open(&self.settings, source, &sentinel.login)?;
        let found = exchange(&mut connection, &command).map_err(|cause| failure(source, &cause))?;
        if found == Value::Nil {
            let service = &sentinel.service;
            return Err(Error::Url(format!("Sentinel {source} knows no service '{service}'")));
        }
        let node = self.read_node(source, found)?;
        // A Sentinel that missed a failover still names the old primary.
        match self.ask(node, &redis::cmd("ROLE")) {
            Ok(role) => {
                if reply::text(Items::new(role)?.take()?)? != "master" {
                    let named = self.address(node);
                    return Err(Error::Unreachable(format!("a primary: {named} is a replica")));
                }
            }
            Err(Error::Server(_)) => {}
            Err(error) => return Err(error),
        }
        self.owners.fill(node);
        Ok(())
    }
}

fn exchange(connection: &mut Connection, command: &Cmd) -> redis::RedisResult<Value> {
    connection.send_packed_command(&command.get_packed_command())?;
    connection.recv_response()
}

fn open(settings: &Settings, address: &Address, login: &Login) -> Result<Connection> {
    let mut account = RedisConnectionInfo::default().set_db(login.db.into());
    if let Some(user) = &login.user {
        // An ACL user without a password still has to be named in AUTH.
        account = account.set_username(user).set_password("");
    }
    if let Some(password) = &login.password {
        account = account.set_password(password);
    }
    let target = match (address.clone(), &settings.tls) {
        (Address::Unix(path), _) => ConnectionAddr::Unix(path.into()),
        (Address::Tcp(host, port), None) => ConnectionAddr::Tcp(host, port),
        (Address::Tcp(host, port), Some(_)) => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
    };
    let connect = || {
        let info = target.into_connection_info()?.set_redis_settings(account);
        let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let client = match &settings.tls {
            Some(certificates) => redis::Client::build_with_tls(info, certificates.clone())?,
            None => redis::Client::open(info)?,
        };
        let connection = client.get_connection_with_timeout(settings.timeout)?;
        connection.set_read_timeout(Some(settings.timeout))?;
        connection.set_write_timeout(Some(settings.timeout))?;
        Ok(connection)
    };
    connect().map_err(|cause| failure(address, &cause))
}

/// Tells a refusal, which no retry will mend, from an outage.
fn failure(address: &Address, cause: &RedisError) -> Error {
    let text = describe(address, cause);
    match cause.kind() {
        ErrorKind::Io if !text.to_lowercase().contains("certificate") => Error::Unreachable(text),
        ErrorKind::Parse => Error::Unreachable(text),
        _ => Error::Login(text),
    }
}

fn describe(address: &Address, cause: &RedisError) -> String {
    if cause.is_timeout() {
        return format!("{address}: no answer in time");
    }
    format!("{address}: {cause}")
}
