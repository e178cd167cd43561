//! One server, and the connections to it.
//!
//! A request has a connection to itself until its last reply, so that `WAIT`, `ASKING` and
//! `READONLY` concern nobody else. One that fails or is cancelled takes its connection with it.

use super::url::{Address, Login, Settings};
use crate::{Error, Result, reply};
use redis::aio::{AsyncPushSender, MultiplexedConnection};
use redis::io::AsyncDNSResolver;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Cmd, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo};
use redis::{ErrorKind, ProtocolVersion, RedisError, RedisFuture, RedisResult, Value};
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

const MAX_CONNECTIONS: usize = 32;
/// A pipeline goes out in parts of this size, each with its own timeout, so that a long one is no outage.
const PART_COMMANDS: usize = 4_096;
const PART_BYTES: usize = 1 << 20;

/// What a subscribed connection gives its messages to.
pub type Listener = Arc<dyn AsyncPushSender>;

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Node {
    pub address: Address,
    /// The name that a cluster announces beside the address.
    pub hostname: Mutex<Option<String>>,
    settings: Arc<Settings>,
    login: Login,
    idle: Mutex<Vec<MultiplexedConnection>>,
    permits: Semaphore,
}

/// A connection that one request has to itself.
pub struct Lease<'a> {
    node: &'a Node,
    connection: MultiplexedConnection,
    _permit: SemaphorePermit<'a>,
}

impl Node {
    pub fn new(address: Address, settings: &Arc<Settings>, login: &Login) -> Arc<Self> {
        Arc::new(Self {
            address,
            hostname: Mutex::default(),
            settings: settings.clone(),
            login: login.clone(),
            idle: Mutex::default(),
            permits: Semaphore::new(MAX_CONNECTIONS),
        })
    }

    pub fn is_connected(&self) -> bool {
        !lock(&self.idle).is_empty()
    }

    /// Closes the idle connections: what broke one has probably broken them all.
    pub fn disconnect(&self) {
        lock(&self.idle).clear();
    }

    pub async fn lease(&self) -> Result<Lease<'_>> {
        let lease = async {
            let permit = self.permits.acquire().await.map_err(|_| self.silent())?;
            let idle = lock(&self.idle).pop();
            let connection = match idle {
                Some(connection) => connection,
                None => self.open(None).await?,
            };
            Ok(Lease { node: self, connection, _permit: permit })
        };
        timeout(self.settings.timeout, lease).await.unwrap_or_else(|_| Err(self.silent()))
    }

    /// Runs one command, once.
    pub async fn ask(&self, command: &Cmd) -> Result<Value> {
        let mut lease = self.lease().await?;
        let mut replies = lease.exchange(&[command], Duration::ZERO).await?;
        lease.release();
        reply::checked(replies.pop().unwrap_or_default())
    }

    /// A connection outside the pool.
    pub async fn connect(&self) -> Result<MultiplexedConnection> {
        timeout(self.settings.timeout, self.open(None)).await.unwrap_or_else(|_| Err(self.silent()))
    }

    /// A connection outside the pool, subscribed to the channels that match `pattern`.
    pub async fn subscribe(&self, pattern: &str, listener: Listener) -> Result<MultiplexedConnection> {
        let subscribe = async {
            let mut connection = self.open(Some(listener)).await?;
            match connection.psubscribe(pattern).await {
                Ok(()) => Ok(connection),
                Err(cause) => Err(match cause.code() {
                    Some(code) => Error::Server(format!("{code} {}", cause.detail().unwrap_or_default())),
                    None => self.failure(&cause),
                }),
            }
        };
        timeout(self.settings.timeout, subscribe).await.unwrap_or_else(|_| Err(self.silent()))
    }

    pub async fn send_on(
        &self,
        connection: &mut MultiplexedConnection,
        commands: &redis::Pipeline,
        blocking: Duration,
    ) -> Result<Vec<Value>> {
        let sending = connection.send_packed_commands(commands, 0, commands.len());
        let answered = timeout(self.settings.timeout.saturating_add(blocking), sending).await;
        answered.map_err(|_| self.silent())?.map_err(|why| self.failure(&why))
    }

    async fn open(&self, listener: Option<Listener>) -> Result<MultiplexedConnection> {
        let mut result = self.open_as(None, listener.clone()).await;
        for name in self.other_names() {
            if result.as_ref().is_err_and(is_about_certificate)
                && let Ok(connection) = self.open_as(Some(name), listener.clone()).await
            {
                result = Ok(connection);
            }
        }
        result.map_err(|cause| self.failure(&cause))
    }

    /// Clusters and Sentinels tell of nodes by IP address, which few certificates list. Such a
    /// node may prove instead the name that it announces, or one that the URL has.
    fn other_names(&self) -> Vec<String> {
        let seeds = self.settings.seeds.iter().filter_map(|seed| match seed {
            Address::Tcp(host, _) if seed.ip().is_none() => Some(host.clone()),
            _ => None,
        });
        let names = lock(&self.hostname).clone().into_iter().chain(seeds);
        names.filter(|_| self.address.ip().is_some()).collect()
    }

    async fn open_as(&self, name: Option<String>, listener: Option<Listener>) -> RedisResult<MultiplexedConnection> {
        let mut account = RedisConnectionInfo::default().set_db(self.login.db.into()).set_skip_set_lib_name();
        if let Some(user) = &self.login.user {
            // An ACL user without a password still has to be named in AUTH.
            account = account.set_username(user).set_password("");
        }
        if let Some(password) = &self.login.password {
            account = account.set_password(password);
        }
        let mut config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        if let Some(listener) = listener {
            account = account.set_protocol(ProtocolVersion::RESP3);
            config = config.set_push_sender(listener);
        }
        if let Some(ip) = self.address.ip() {
            config = config.set_dns_resolver(Resolved(ip));
        }
        let target = match (self.address.clone(), &self.settings.tls) {
            (Address::Unix(path), _) => ConnectionAddr::Unix(path.into()),
            (Address::Tcp(host, port), None) => ConnectionAddr::Tcp(host, port),
            (Address::Tcp(host, port), Some(_)) => {
                ConnectionAddr::TcpTls { host: name.unwrap_or(host), port, insecure: false, tls_params: None }
            }
        };
        let info = target.into_connection_info()?.set_redis_settings(account);
        let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let client = match &self.settings.tls {
            Some(certificates) => redis::Client::build_with_tls(info, certificates.clone())?,
            None => redis::Client::open(info)?,
        };
        client.get_multiplexed_async_connection_with_config(&config).await
    }

    /// Tells a refusal, which no retry will mend, from an outage.
    fn failure(&self, cause: &RedisError) -> Error {
        let text = format!("{}: {cause}", self.address);
        match cause.kind() {
            ErrorKind::Io if !is_about_certificate(cause) => Error::Unreachable(text),
            ErrorKind::Parse => Error::Unreachable(text),
            // The crate drops the code of a `BUSY` reply to `SELECT`.
            _ if text.contains(" is busy ") => Error::Unreachable(text),
            _ => Error::Login(text),
        }
    }

    fn silent(&self) -> Error {
        Error::Unreachable(format!("{}: no answer in time", self.address))
    }
}

impl Lease<'_> {
    /// Gives a reply for each command, errors included. The commands may block for `blocking`.
    pub async fn exchange(&mut self, commands: &[&Cmd], blocking: Duration) -> Result<Vec<Value>> {
        let (node, mut replies) = (self.node, Vec::with_capacity(commands.len()));
        while replies.len() < commands.len() {
            let (mut part, mut bytes) = (redis::pipe(), 0);
            for &command in commands[replies.len()..].iter().take(PART_COMMANDS) {
                part.add_command(command.clone());
                bytes += super::call::words(command).map(<[u8]>::len).sum::<usize>();
                if bytes >= PART_BYTES {
                    break;
                }
            }
            let answered = node.send_on(&mut self.connection, &part, blocking).await;
            replies.extend(answered.inspect_err(|_| node.disconnect())?);
        }
        Ok(replies)
    }

    /// Leaves the connection to the next request.
    pub fn release(self) {
        lock(&self.node.idle).push(self.connection);
    }
}

fn is_about_certificate(cause: &RedisError) -> bool {
    cause.to_string().to_lowercase().contains("certificate")
}

/// Connects to this address whatever name the certificate is checked against.
struct Resolved(IpAddr);

impl AsyncDNSResolver for Resolved {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        port: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        Box::pin(async move { Ok(Box::new(std::iter::once(SocketAddr::new(self.0, port))) as _) })
    }
}
