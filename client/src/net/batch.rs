//! Running many calls at once: one pipeline for each node, all at the same time.
//!
//! The `redis` crate's cluster connection is not used because it sends any command again after a
//! lost reply, cannot put `WAIT` on the connection that wrote, and needs `CLUSTER SLOTS`.

use super::call::{Call, Confirm};
use super::topology::{Deployment, NodeId};
use crate::{Error, Result};
use futures_util::future::{Either, join_all, select};
use redis::{ServerError, Value};
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::{Duration, Instant};

/// Redirects are followed at once for this many rounds; more means that the nodes disagree.
const EAGER_ROUNDS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
/// How often a client that reads from replicas looks for those that have come or come back.
const REPLICA_REFRESH: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    Primary,
    Replica,
    /// Where an `ASK` sent it, for one attempt.
    Asked(NodeId),
}

/// What came of one node's pipeline.
enum Attempt {
    Answered {
        replies: Vec<Value>,
        confirmed: Result<()>,
    },
    NotSent(Error),
    /// Any of its calls may have run.
    Lost(Error),
}

pub struct Batch<'a> {
    deployment: &'a Deployment,
    calls: &'a [Call],
    confirm: Option<Confirm>,
    started: Instant,
    /// The latest result of each call. For a pending one, why it is not done.
    results: Vec<Result<Value>>,
    /// The calls that may have run without our seeing the reply.
    in_doubt: Vec<bool>,
    pending: Vec<(usize, Route)>,
    troubled: bool,
    moved: bool,
}

impl<'a> Batch<'a> {
    pub fn new(deployment: &'a Deployment, calls: &'a [Call], confirm: Option<Confirm>) -> Self {
        let route = |call: &Call| if call.on_replica { Route::Replica } else { Route::Primary };
        Self {
            deployment,
            calls,
            confirm,
            started: Instant::now(),
            results: vec![Ok(Value::Nil); calls.len()],
            in_doubt: vec![false; calls.len()],
            pending: calls.iter().map(route).enumerate().collect(),
            troubled: false,
            moved: false,
        }
    }

    pub async fn run(mut self, retry: Duration) -> Vec<Result<Value>> {
        let mut pause = FIRST_PAUSE;
        for round in 1.. {
            if self.should_refresh() || (self.moved && round == 2) {
                self.deployment.refresh().await;
            }
            self.round().await;
            if self.pending.is_empty() {
                break;
            }
            if self.troubled || round >= EAGER_ROUNDS {
                if self.started.elapsed() >= retry {
                    break;
                }
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        }
        self.results
    }

    fn should_refresh(&self) -> bool {
        let topology = self.deployment.topology();
        let wants_replica = || self.pending.iter().any(|(_, route)| *route == Route::Replica);
        let has_choice = topology.fails_over() || self.deployment.settings.seeds.len() > 1;
        has_choice && (topology.suspect || (topology.refreshed.elapsed() > REPLICA_REFRESH && wants_replica()))
    }

    async fn round(&mut self) {
        (self.troubled, self.moved) = (false, false);
        let groups = self.group();
        let attempts = join_all(groups.iter().map(|(&target, group)| self.attempt(target, group))).await;
        for (((node, route), group), attempt) in groups.into_iter().zip(attempts) {
            match attempt {
                Attempt::Answered { replies, confirmed } => self.answered((node, route), &group, replies, confirmed),
                Attempt::NotSent(error) | Attempt::Lost(error) if route == Route::Replica => {
                    group.iter().for_each(|&index| self.leave_replica(node, index, error.clone()));
                }
                Attempt::NotSent(error) => group.iter().for_each(|&index| self.fail(index, error.clone())),
                Attempt::Lost(error) => self.lose(&group, &error),
            }
        }
    }

    /// Takes the pending calls, in order, by where they are to go.
    fn group(&mut self) -> BTreeMap<(NodeId, Route), Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let (topology, elapsed) = (self.deployment.topology(), self.started.elapsed());
        self.pending.sort_unstable();
        for (index, route) in self.pending.drain(..) {
            let call = &self.calls[index];
            if self.in_doubt[index] && elapsed >= call.repeatable_for {
                let result = &mut self.results[index];
                if let Err(Error::Unreachable(why)) = result {
                    *result = Err(Error::Uncertain(std::mem::take(why)));
                }
                continue;
            }
            let owner = topology.owners[call.slot];
            let target = match route {
                Route::Asked(node) => (node, route),
                Route::Replica if topology.readers.contains_key(&owner) => (topology.readers[&owner], route),
                _ => (owner, Route::Primary),
            };
            groups.entry(target).or_default().push(index);
        }
        groups
    }

    async fn attempt(&self, (id, route): (NodeId, Route), group: &[usize]) -> Attempt {
        let node = self.deployment.node(id);
        let mut replaced = pin!(async {
            match route {
                Route::Primary => self.deployment.replaced(id).await,
                _ => std::future::pending().await,
            }
            node.disconnect();
            Error::Unreachable(format!("{}: it fell silent and was replaced", node.address))
        });
        let mut lease = match select(pin!(node.lease()), &mut replaced).await {
            Either::Left((Ok(lease), _)) => lease,
            Either::Left((Err(error), _)) | Either::Right((error, _)) => return Attempt::NotSent(error),
        };

        let [asking, readonly, readwrite] = ["ASKING", "READONLY", "READWRITE"].map(redis::cmd);
        let wait = self.confirm.map(Confirm::command);
        let cluster_replica = route == Route::Replica && self.deployment.topology().cluster;
        let mut commands = Vec::from_iter(cluster_replica.then_some(&readonly));
        for &index in group {
            commands.extend(matches!(route, Route::Asked(_)).then_some(&asking));
            commands.extend(&self.calls[index].commands);
        }
        commands.extend(cluster_replica.then_some(&readwrite));
        commands.extend(&wait);

        let waits =
            group.iter().map(|&index| self.calls[index].slow).chain(self.confirm.map(|confirm| confirm.timeout));
        let blocking = waits.fold(Duration::ZERO, Duration::saturating_add);
        let mut replies = match select(pin!(lease.exchange(&commands, blocking)), replaced).await {
            Either::Left((Ok(replies), _)) => replies,
            Either::Left((Err(error), _)) | Either::Right((error, _)) => return Attempt::Lost(error),
        };
        let waited = self.confirm.map(|confirm| (confirm, replies.pop().unwrap_or_default()));
        match waited {
            // A primary that steps down ends a `WAIT` with an error, and closes the connection.
            Some((_, Value::ServerError(_))) => self.deployment.topology().suspect = true,
            _ => lease.release(),
        }
        replies.drain(..usize::from(cluster_replica));
        Attempt::Answered { replies, confirmed: waited.map_or(Ok(()), |(confirm, reply)| confirm.check(reply)) }
    }

    fn answered(&mut self, target: (NodeId, Route), group: &[usize], replies: Vec<Value>, confirmed: Result<()>) {
        let mut replies = replies.into_iter();
        for &index in group {
            let count = self.calls[index].commands.len() + usize::from(matches!(target.1, Route::Asked(_)));
            // The first error wins, since `EXECABORT` hides the cause.
            let decisive = |kept, next| if matches!(kept, Value::ServerError(_)) { kept } else { next };
            match replies.by_ref().take(count).reduce(decisive).unwrap_or_default() {
                Value::ServerError(error) => self.refused(target, index, error),
                value => self.results[index] = confirmed.clone().map(|()| value),
            }
        }
        if confirmed.is_err() {
            self.note_unconfirmed(group);
        }
    }

    fn lose(&mut self, group: &[usize], error: &Error) {
        self.deployment.topology().suspect = true;
        if self.confirm.is_some() {
            self.note_unconfirmed(group);
        }
        let why = match error {
            Error::Unreachable(why) | Error::Login(why) => why.clone(),
            error => error.to_string(),
        };
        for &index in group {
            self.in_doubt[index] = true;
            if self.calls[index].repeatable_for.is_zero() {
                self.results[index] = Err(Error::Uncertain(why.clone()));
            } else {
                self.fail(index, Error::Unreachable(why.clone()));
            }
        }
    }

    fn note_unconfirmed(&self, group: &[usize]) {
        let now = Instant::now();
        self.deployment.topology().unconfirmed.extend(group.iter().map(|&index| (self.calls[index].slot, now)));
    }

    /// Records an error, and queues the call again if it is an outage.
    fn fail(&mut self, index: usize, error: Error) {
        if matches!(error, Error::Unreachable(_)) {
            self.troubled = true;
            self.deployment.topology().suspect = true;
            self.pending.push((index, Route::Primary));
        }
        self.results[index] = Err(error);
    }

    /// Sends the call to the primary, and later ones too until the next refresh.
    fn leave_replica(&mut self, replica: NodeId, index: usize, error: Error) {
        self.deployment.topology().readers.retain(|_, reader| *reader != replica);
        self.pending.push((index, Route::Primary));
        self.results[index] = Err(error);
    }

    /// The server answered with an error, so this attempt did not run.
    fn refused(&mut self, (node, route): (NodeId, Route), index: usize, error: ServerError) {
        let address = self.deployment.node(node).address.clone();
        let text = format!("{} {}", error.code(), error.details().unwrap_or_default());
        let cause = text.strip_prefix("EXECABORT Transaction discarded because of: ").unwrap_or(&text);
        let (code, details) = cause.split_once(' ').unwrap_or((cause, ""));
        let outage = || Error::Unreachable(format!("{address}: {cause}"));
        let fails_over = self.deployment.topology().fails_over();
        match (code, redirect_target(details)) {
            ("MOVED" | "ASK", Some((host, port))) => {
                let mut topology = self.deployment.topology();
                let target = topology.id(address.peer(host, port));
                if code == "MOVED" {
                    topology.moved(self.calls[index].slot, target);
                    self.moved = true;
                }
                self.pending.push((index, if code == "ASK" { Route::Asked(target) } else { Route::Primary }));
                self.results[index] = Err(outage());
            }
            ("TRYAGAIN" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "BUSY", _) => match route {
                Route::Replica => self.leave_replica(node, index, outage()),
                _ => self.fail(index, outage()),
            },
            ("READONLY", _) if fails_over => self.fail(index, outage()),
            _ => self.fail(index, error.into()),
        }
    }
}

/// Reads the `slot host:port` of a redirect.
fn redirect_target(details: &str) -> Option<(&str, u16)> {
    let (host, port) = details.split_once(' ')?.1.rsplit_once(':')?;
    Some((host, port.parse().ok()?))
}
