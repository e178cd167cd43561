//! Which boards are served, and what is known of each, which has to last through an outage.

use super::Args;
use super::fallback::Fallback;
use super::hidden::Hidden;
use super::kept::Kept;
use super::problem::{Log, Problem, Result};
use crate::cli::cell::quoted;
use crate::cli::options::Options;
use crate::cli::print;
use anyhow::Context;
use futures_util::{StreamExt, future, stream};
use glob::Pattern;
use moka::policy::EvictionPolicy;
use rankboard_client::{Board, Call, Client, Error, Query, Shards};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{sleep, timeout};

/// How many boards that match a pattern are remembered.
const MAX_MATCHED: u64 = 10_000;
const MAX_NAME: usize = 1_024;
/// How long the start waits to find a mistake in the options.
const FIRST_LOOK: Duration = Duration::from_secs(2);
/// The least time between looks at the boards that nobody asks for.
const IDLE_LOOK: Duration = Duration::from_secs(5);
/// The rest after each command or key, so that a long list of hidden members or of boards is no load. It does not go
/// by the time that they took, or one stall of the server would keep the next bans unknown for long.
const REST: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_secs(60);
const RECONNECT: Duration = Duration::from_millis(100);
const HEALTH: Duration = Duration::from_secs(1);
/// A client mends its own connections.
const FOR_EVER: Duration = Duration::from_secs(100 * 365 * 86_400);

pub struct Boards {
    named: HashMap<String, Arc<Known>>,
    patterns: Vec<Pattern>,
    /// Only those that exist, so that no caller can crowd them out by guessing.
    matched: moka::sync::Cache<String, Arc<Known>>,
    url: String,
    shards: Shards,
    pub replicas: bool,
    timeout: Duration,
    fresh_for: Duration,
    client: Kept<Client>,
    answers: Kept<bool>,
    pub log: Log,
}

pub struct Known {
    pub name: String,
    pub board: Kept<Arc<Board>>,
    pub hidden: Kept<Arc<Hidden>>,
    pub fallback: Option<Fallback>,
}

impl Known {
    fn new(name: &str, fallback: Option<Fallback>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), board: Kept::default(), hidden: Kept::default(), fallback })
    }
}

impl Boards {
    pub fn new(args: &Args, options: &Options) -> anyhow::Result<Self> {
        let (patterns, names): (Vec<_>, Vec<_>) = args.boards.iter().partition(|name| name.contains(['*', '?', '[']));
        let pattern = |text: &String| Pattern::new(text).with_context(|| format!("{} is no pattern", quoted(text)));
        let mut fallbacks = Fallback::assign(&args.fallback_query, &names, patterns.is_empty())?;
        let mut named = HashMap::new();
        for name in names {
            named.entry(name.clone()).or_insert_with(|| Known::new(name, fallbacks.remove(name)));
        }
        Ok(Self {
            named,
            patterns: patterns.into_iter().map(pattern).collect::<anyhow::Result<_>>()?,
            matched: moka::sync::Cache::builder()
                .max_capacity(MAX_MATCHED)
                .eviction_policy(EvictionPolicy::lru())
                .build(),
            url: options.url().into(),
            shards: options.shards(),
            replicas: args.replicas,
            timeout: args.timeout,
            fresh_for: args.cache,
            client: Kept::default(),
            answers: Kept::default(),
            log: Log::default(),
        })
    }

    pub fn serves(&self, name: &str) -> bool {
        self.named.contains_key(name) || name.len() <= MAX_NAME && self.patterns.iter().any(|own| own.matches(name))
    }

    pub fn known(&self, name: &str) -> Option<Arc<Known>> {
        self.named.get(name).cloned().or_else(|| self.matched.get(name))
    }

    /// A read that goes where `--replicas` says.
    pub fn query(&self) -> Query {
        if self.replicas { Query::new().from_replicas() } else { Query::new() }
    }

    /// Fails on a URL or a login that waiting will not mend, and tells of other trouble. Then keeps looking.
    pub async fn start(&'static self) -> anyhow::Result<()> {
        let look = async {
            let client = match Client::connect(&self.url).await {
                Ok(client) => client.default_retry(self.timeout / 2),
                Err(error @ (Error::Url(_) | Error::Login(_))) => return Err(error),
                Err(error) => return Ok(vec![error.to_string()]),
            };
            self.client.get(Duration::ZERO, || future::ready((Ok(client.clone()), FOR_EVER))).await.ok();
            let troubles = future::join_all(self.named.values().map(|known| self.trouble(&client, known))).await;
            Ok(troubles.into_iter().flatten().collect())
        };
        for trouble in timeout(FIRST_LOOK, look).await.unwrap_or_else(|_| Ok(vec!["Redis does not answer".into()]))? {
            print::note(format!("rankctl: {trouble}; serving all the same"));
        }
        tokio::spawn(self.keep_looking());
        Ok(())
    }

    async fn trouble(&'static self, client: &Client, known: &Known) -> Option<String> {
        let read = async { client.open(&known.name, self.shards).await?.view_of(&Query::new()).await };
        match (read.await, self.look(known).await) {
            (Err(error), _) => Some(format!("{}: {error}", quoted(&known.name))),
            (_, Err(Problem::Outage(why))) => Some(format!("{}: {why}", quoted(&known.name))),
            _ => None,
        }
    }

    /// So that the bans are known at an outage, even on a board that nobody has read for a while.
    async fn keep_looking(&'static self) {
        let mut keys = 0;
        loop {
            sleep((REST * keys).clamp(IDLE_LOOK, LONGEST_REST)).await;
            let all: Vec<_> = self.named.values().cloned().chain(self.matched.iter().map(|(_, known)| known)).collect();
            keys = all.iter().map(|known| known.board.last().map_or(1, |board| board.keys().len() as u32)).sum();
            let look = |known: Arc<Known>| async move {
                if self.look(&known).await == Err(Problem::NoBoard) {
                    self.matched.invalidate(&known.name);
                }
            };
            stream::iter(all).for_each_concurrent(4, look).await;
        }
    }

    async fn look(&'static self, known: &Known) -> Result<()> {
        self.hidden(known, &self.reopen(known).await?).await.map(drop)
    }

    async fn client(&'static self) -> Result<Client> {
        let connect = || async {
            match Client::connect(&self.url).await {
                Ok(client) => (Ok(client.default_retry(self.timeout / 2)), FOR_EVER),
                Err(error) => (Err(Problem::Outage(error.to_string())), RECONNECT),
            }
        };
        self.client.get(Duration::ZERO, connect).await
    }

    /// A board that [`serves`](Self::serves) allows.
    pub async fn open(&'static self, name: &str) -> Result<(Arc<Known>, Arc<Board>)> {
        if let Some(known) = self.known(name) {
            return self.reopen(&known).await.map(|board| (known, board));
        }
        let board = match self.client().await?.open(name, self.shards).await {
            Ok(board) => Arc::new(board),
            // A pattern also matches single shards, keys of other types, and keys that the ACL forbids.
            Err(error @ (Error::ShardMismatch(_) | Error::Invalid(_) | Error::Server(_))) => {
                self.log.note(format_args!("{} is not served: {error}", quoted(name)));
                return Err(Problem::NoBoard);
            }
            Err(error) => return Err(error.into()),
        };
        let known = self.matched.get_with_by_ref(name, || Known::new(name, None));
        known.board.get(Duration::ZERO, || future::ready((Ok(board.clone()), self.fresh_for))).await?;
        tokio::spawn({
            let known = known.clone();
            async move { self.look(&known).await }
        });
        Ok((known, board))
    }

    /// A board may be made anew with other fields, so it is opened again as often as its pages are read.
    async fn reopen(&'static self, known: &Known) -> Result<Arc<Board>> {
        let open = || {
            let name = known.name.clone();
            async move {
                let opened = async {
                    self.client().await?.open(&name, self.shards).await.map_err(|error| match error {
                        Error::NoBoard(_) | Error::Invalid(_) => Problem::NoBoard,
                        // Not yet an outage, through which the old board would serve a part of the new one's shards.
                        Error::ShardMismatch(why) => Problem::Bad(why),
                        other => Problem::Outage(other.to_string()),
                    })
                };
                match opened.await {
                    Ok(board) => (Ok(Arc::new(board)), self.fresh_for),
                    Err(problem) => (Err(problem), Duration::ZERO),
                }
            }
        };
        known.board.get(self.timeout / 4, open).await.map_err(|problem| match problem {
            Problem::Bad(why) => Problem::Outage(why),
            other => other,
        })
    }

    pub async fn hidden(&'static self, known: &Known, board: &Arc<Board>) -> Result<Arc<Hidden>> {
        let read = || {
            let board = board.clone();
            async move {
                let mut commands = 0;
                let hidden = Hidden::read(&board, &mut commands).await.map(Arc::new);
                let least = if let Err(Problem::Outage(why)) = &hidden {
                    self.log.note(format_args!("{}: {why}", quoted(board.name())));
                    RECONNECT
                } else {
                    self.fresh_for.min(IDLE_LOOK)
                };
                (hidden, (REST * commands).clamp(least, LONGEST_REST))
            }
        };
        known.hidden.get(self.timeout / 4, read).await
    }

    /// Whether Redis answers. In a cluster, it is the node of a board that was named.
    pub async fn is_up(&'static self) -> bool {
        let ping = || async {
            let key = self.named.values().filter_map(|known| Some(known.board.last()?.keys().first()?.clone())).min();
            let ping = Call::new(key.unwrap_or_default(), &redis::cmd("PING")).repeatable();
            // A refusal, as by the ACL, is an answer too.
            let answers =
                async { Some(matches!(self.client().await.ok()?.call(ping).await, Ok(_) | Err(Error::Server(_)))) };
            (Ok(timeout(self.timeout, answers).await == Ok(Some(true))), self.fresh_for.min(HEALTH))
        };
        self.answers.get(self.timeout * 2, ping).await == Ok(true)
    }
}
