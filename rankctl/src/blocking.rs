//! The async client behind blocking calls. Each method is that of the same name in
//! [`rankboard_client`], which has the details.

use rankboard_client::redis::{Cmd, Value};
use rankboard_client::{self as client, *};
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::{Builder, Handle, Runtime};

/// The thread that moves one client's bytes and fires its timers.
struct Driver {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Driver {
    fn start() -> std::io::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("rankboard").enable_all().build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Unlike Tokio's `block_on`, this also works on a thread that is running another runtime's
    /// task, whose budget must then not make the future yield.
    fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        let _context = self.handle.enter();
        pollster::block_on(tokio::task::unconstrained(future))
    }
}

impl std::fmt::Debug for Driver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // A plain drop panics within another runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Methods that wait for their namesakes in the async type.
macro_rules! blocking {
    ($owner:ident: $(fn $name:ident($($arg:ident: $kind:ty),*) -> $result:ty;)+) => {$(
        #[doc = concat!("Waits for [`rankboard_client::", stringify!($owner), "::", stringify!($name), "`].")]
        pub fn $name(&self, $($arg: $kind),*) -> $result {
            self.driver().wait(self.inner.$name($($arg),*))
        }
    )+};
}

/// Blocking connections to a server, a Sentinel service or a cluster.
///
/// Clones share the connections, and threads do not wait for each other's requests.
#[derive(Clone, Debug)]
pub struct Client {
    inner: client::Client,
    driver: Arc<Driver>,
}

// A panic in a caller leaves no request half-made: its connection is dropped with it.
impl std::panic::UnwindSafe for Client {}
impl std::panic::RefUnwindSafe for Client {}
impl std::panic::UnwindSafe for Board {}
impl std::panic::RefUnwindSafe for Board {}

impl Client {
    /// Connects, and detects a cluster. `docs/client.md` lists the forms of the URL.
    pub fn connect(url: &str) -> Result<Self> {
        let driver = Driver::start().map_err(|why| Error::Unreachable(format!("any server: {why}")))?;
        Ok(Self { inner: driver.wait(client::Client::connect(url))?, driver: driver.into() })
    }

    /// Sets for how long a request is retried during an outage, unless the URL has `retry`.
    #[must_use]
    pub fn default_retry(self, time: Duration) -> Self {
        Self { inner: self.inner.default_retry(time), ..self }
    }

    /// Waits for [`rankboard_client::Client::open`].
    pub fn open(&self, name: &str, shards: Shards) -> Result<Board> {
        Ok(Board { inner: self.driver.wait(self.inner.open(name, shards))?, client: self.clone() })
    }

    /// Waits for [`rankboard_client::Client::create`].
    pub fn create(&self, name: &str, shards: Shards, definition: &Definition) -> Result<Board> {
        Ok(Board { inner: self.driver.wait(self.inner.create(name, shards, definition))?, client: self.clone() })
    }

    blocking! { Client:
        fn call(call: Call) -> Result<Value>;
        fn pipeline(calls: &[Call]) -> Vec<Result<Value>>;
        fn primaries() -> Result<Vec<String>>;
        fn primary_of(key: &str) -> Result<String>;
        fn watch(key: &str) -> Result<Watch>;
        fn has_changed(watch: Watch) -> Result<bool>;
        fn keys_of(name: &str, shards: Shards) -> Result<Vec<String>>;
        fn ask(primary: &str, command: &Cmd) -> Result<Value>;
        fn top_of_keys(keys: &[&str], offset: u64, count: usize, best: bool, query: &Query) -> Result<Vec<Row>>;
        fn near_in_keys(keys: &[&str], member: impl AsRef<[u8]>, sides: (usize, usize), fill: bool, query: &Query)
            -> Result<Option<Vec<Row>>>;
    }

    fn driver(&self) -> &Driver {
        &self.driver
    }
}

/// An open board. Get one from [`Client::open`] or [`Client::create`].
#[derive(Clone, Debug)]
pub struct Board {
    inner: client::Board,
    client: Client,
}

impl Board {
    /// The name that it was opened by.
    pub fn name(&self) -> &str {
        self.inner.name()
    }

    /// Its connections, for raw calls.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The key of each shard, in order; one key if it is not sharded.
    pub fn keys(&self) -> &[String] {
        self.inner.keys()
    }

    /// The index in [`keys`](Self::keys) of the shard that holds `member`.
    pub fn shard_of(&self, member: impl AsRef<[u8]>) -> usize {
        self.inner.shard_of(member)
    }

    /// The schema as it was when the board was opened.
    pub fn schema(&self) -> &Schema {
        self.inner.schema()
    }

    /// Makes writes wait for replicas, as [`rankboard_client::Board::confirmed_by`] does.
    #[must_use]
    pub fn confirmed_by(self, replicas: usize, timeout: Duration) -> Self {
        Self { inner: self.inner.confirmed_by(replicas, timeout), ..self }
    }

    /// Waits for [`rankboard_client::Board::feeder`].
    pub fn feeder<P: LogPosition>(&self, source: &str) -> Result<Feeder<P>> {
        Ok(Feeder { inner: self.driver().wait(self.inner.feeder(source))?, driver: self.client.driver.clone() })
    }

    /// Every row, best first, as [`rankboard_client::Board::rows`] gives them.
    pub fn rows(&self, query: &Query) -> Rows<'_> {
        Rows { inner: self.inner.rows(query), driver: self.driver(), ready: Vec::new().into_iter() }
    }

    blocking! { Board:
        fn info() -> Result<Info>;
        fn write(write: &Write) -> Result<Outcome>;
        fn write_all(writes: &[Write]) -> Vec<Result<Outcome>>;
        fn write_bulk(bulk: &Bulk) -> Vec<Result<u64>>;
        fn feed(writes: &[Write]) -> Vec<Result<Fed>>;
        fn positions(source: &str) -> Result<Vec<String>>;
        fn count(query: &Query) -> Result<u64>;
        fn top(count: usize, query: &Query) -> Result<Vec<Row>>;
        fn page(offset: u64, count: usize, query: &Query) -> Result<Vec<Row>>;
        fn get(member: impl AsRef<[u8]>, query: &Query) -> Result<Option<Row>>;
        fn near(member: impl AsRef<[u8]>, above: usize, below: usize, query: &Query) -> Result<Option<Vec<Row>>>;
        fn near_filled(member: impl AsRef<[u8]>, above: usize, below: usize, query: &Query) -> Result<Option<Vec<Row>>>;
        fn get_with_hidden(member: impl AsRef<[u8]>, query: &Query) -> Result<Option<Row>>;
        fn numbered_page(page: u64, size: usize, query: &Query) -> Result<Page>;
        fn page_of(member: impl AsRef<[u8]>, size: usize, query: &Query) -> Result<Option<Page>>;
        fn after(position: &str, count: usize, query: &Query) -> Result<Vec<Row>>;
        fn before(position: &str, count: usize, query: &Query) -> Result<Vec<Row>>;
        fn among(members: &[impl AsRef<[u8]>], query: &Query) -> Result<Vec<Row>>;
        fn among_relative(members: &[impl AsRef<[u8]>], query: &Query) -> Result<Vec<Row>>;
        fn count_between(min: &str, max: &str, query: &Query) -> Result<u64>;
        fn by_score(min: &str, max: &str, offset: usize, count: usize, query: &Query) -> Result<Vec<Row>>;
        fn place(values: impl IntoIterator<Item = impl ToString>, query: &Query) -> Result<u64>;
        fn place_of(position: &str, query: &Query) -> Result<u64>;
        fn sample(count: usize, query: &Query) -> Result<Vec<Row>>;
        fn scan(cursor: Cursor, count: usize, query: &Query) -> Result<(Option<Cursor>, Vec<Row>)>;
        fn scan_hidden(cursor: Cursor, count: usize, query: &Query) -> Result<(Option<Cursor>, Vec<Row>)>;
        fn history(member: impl AsRef<[u8]>, pattern: Option<&str>) -> Result<Vec<Standing>>;
        fn history_with_hidden(member: impl AsRef<[u8]>, pattern: Option<&str>) -> Result<Vec<Standing>>;
        fn alter(settings: &Definition) -> Result<()>;
        fn trim(keep: u64, view: Option<&str>) -> Result<u64>;
        fn hide(member: impl AsRef<[u8]>, reach: Reach<'_>) -> Result<bool>;
        fn unhide(member: impl AsRef<[u8]>, reach: Reach<'_>) -> Result<bool>;
        fn purge(member: impl AsRef<[u8]>) -> Result<bool>;
        fn rename(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>, join: Option<Join>) -> Result<bool>;
        fn views() -> Result<Vec<View>>;
        fn resolve_view(view: Option<&str>) -> Result<String>;
        fn snapshot(snapshot: &Snapshot) -> Result<SnapshotReport>;
        fn drop_view(view: &str) -> Result<bool>;
    }

    fn driver(&self) -> &Driver {
        &self.client.driver
    }
}

/// Feeds a log into a board so that each event counts once, as [`rankboard_client::Feeder`] does.
#[derive(Debug)]
pub struct Feeder<P> {
    inner: client::Feeder<P>,
    driver: Arc<Driver>,
}

impl<P: LogPosition> Feeder<P> {
    /// Where to read on: the position of the shard that is furthest behind.
    pub fn position(&self) -> P {
        self.inner.position()
    }

    /// Waits for [`rankboard_client::Feeder::refresh`].
    pub fn refresh(&mut self) -> Result<()> {
        self.driver.wait(self.inner.refresh())
    }

    /// Waits for [`rankboard_client::Feeder::send`].
    pub fn send(&mut self, from: P, to: P, events: &[(P, Write)]) -> Result<FeedReport> {
        self.driver.wait(self.inner.send(from, to, events))
    }
}

/// An iterator over all rows, from [`Board::rows`]. It ends after an error.
pub struct Rows<'a> {
    inner: client::Rows<'a>,
    driver: &'a Driver,
    ready: std::vec::IntoIter<Row>,
}

impl Iterator for Rows<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.len() == 0 {
            match self.driver.wait(self.inner.next_slice())? {
                Ok(rows) => self.ready = rows.into_iter(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.ready.next().map(Ok)
    }
}
