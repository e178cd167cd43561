//! Running many calls at once: one pipeline per node, all sent before any is read.
//!
//! The `redis` crate's cluster pipeline is not used because it cannot put `WAIT` on the
//! connection that wrote, route a transaction, or be told which commands are safe to send twice.

use super::call::{Call, Confirm};
use super::nodes::{NodeId, Nodes};
use crate::{Error, Result, reply};
use redis::{RedisResult, ServerError, Value};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// Redirects are followed at once for this many rounds; more means that the nodes disagree.
const EAGER_ROUNDS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
struct Pending {
    index: usize,
    /// Where an `ASK` sent it, for one attempt.
    asked: Option<NodeId>,
}

pub struct Batch<'a> {
    nodes: &'a mut Nodes,
    calls: &'a [Call],
    confirm: Option<Confirm>,
    started: Instant,
    /// The latest result of each call. For a pending one, why it is not done.
    results: Vec<Result<Value>>,
    /// The calls that may have run without our seeing the reply.
    in_doubt: Vec<bool>,
    pending: Vec<Pending>,
    troubled: bool,
    moved: bool,
}

impl<'a> Batch<'a> {
    pub fn new(nodes: &'a mut Nodes, calls: &'a [Call], confirm: Option<Confirm>) -> Self {
        let pending = (0..calls.len()).map(|index| Pending { index, asked: None });
        Self {
            nodes,
            calls,
            confirm,
            started: Instant::now(),
            results: vec![Ok(Value::Nil); calls.len()],
            in_doubt: vec![false; calls.len()],
            pending: pending.collect(),
            troubled: false,
            moved: false,
        }
    }

    pub fn run(mut self, retry: Duration) -> Vec<Result<Value>> {
        let mut pause = FIRST_PAUSE;
        for round in 1.. {
            self.round();
            if self.pending.is_empty() {
                break;
            }
            let wait = self.troubled || round >= EAGER_ROUNDS;
            if wait && self.started.elapsed() >= retry {
                // Even with no retries, the next request should find the new primary.
                let _ = self.nodes.discover();
                break;
            }
            if wait {
                std::thread::sleep(pause);
                pause = LONGEST_PAUSE.min(pause * 2);
            }
            if self.troubled || (self.moved && round == 1) {
                // If this fails, the next round reports the node that matters.
                let _ = self.nodes.discover();
            }
        }
        self.results
    }

    fn round(&mut self) {
        (self.troubled, self.moved) = (false, false);
        let mut by_node = BTreeMap::<NodeId, Vec<Pending>>::new();
        let elapsed = self.started.elapsed();
        self.pending.sort_by_key(|pending| pending.index);
        for pending in self.pending.drain(..) {
            let call = &self.calls[pending.index];
            if self.in_doubt[pending.index] && elapsed >= call.repeatable_for {
                let result = &mut self.results[pending.index];
                if let Err(Error::Unreachable(why)) = result {
                    *result = Err(Error::Uncertain(std::mem::take(why)));
                }
                continue;
            }
            let node = pending.asked.unwrap_or(self.nodes.owner(call.slot));
            by_node.entry(node).or_default().push(pending);
        }
        by_node.retain(|&node, group| self.send(node, group));
        for (node, group) in by_node {
            if let Err(cause) = self.receive(node, &group) {
                self.lose(node, &group, &cause);
            }
        }
    }

    fn send(&mut self, node: NodeId, group: &[Pending]) -> bool {
        let mut packed = Vec::new();
        for pending in group {
            self.calls[pending.index].pack(pending.asked.is_some(), &mut packed);
        }
        if let Some(confirm) = self.confirm {
            confirm.command().write_packed_command(&mut packed);
        }
        match self.nodes.connection(node).map(|c| c.send_packed_command(&packed)) {
            Ok(Ok(())) => return true,
            Ok(Err(cause)) => self.lose(node, group, &cause),
            Err(error) => group.iter().for_each(|p| self.fail(p.index, error.clone())),
        }
        false
    }

    fn receive(&mut self, node: NodeId, group: &[Pending]) -> RedisResult<()> {
        let timeout = self.nodes.settings.timeout;
        let connection = self.nodes.connection(node).map_err(std::io::Error::other)?;
        let mut values = Vec::with_capacity(group.len());
        for pending in group {
            values.push(self.calls[pending.index].receive(pending.asked.is_some(), connection)?);
        }
        let mut confirmed = Ok(());
        if let Some(confirm) = self.confirm {
            connection.set_read_timeout(Some(timeout.saturating_add(confirm.timeout)))?;
            confirmed = confirm.check(connection.recv_response()?);
            connection.set_read_timeout(Some(timeout))?;
        }
        for (pending, value) in group.iter().zip(values) {
            match value {
                Value::ServerError(error) => self.refused(node, pending.index, error),
                value => self.results[pending.index] = confirmed.clone().and(reply::checked(value)),
            }
        }
        Ok(())
    }

    /// The connection broke, so any call of the group may have run.
    fn lose(&mut self, node: NodeId, group: &[Pending], cause: &redis::RedisError) {
        let why = self.nodes.lose(node, cause);
        for pending in group {
            self.in_doubt[pending.index] = true;
            if self.confirm.is_some() {
                self.nodes.unconfirmed.insert(self.calls[pending.index].slot);
            }
            if self.calls[pending.index].repeatable_for.is_zero() {
                self.results[pending.index] = Err(Error::Uncertain(why.clone()));
            } else {
                self.fail(pending.index, Error::Unreachable(why.clone()));
            }
        }
    }

    /// Records an error, and queues the call again if it is an outage.
    fn fail(&mut self, index: usize, error: Error) {
        if matches!(error, Error::Unreachable(_)) {
            self.troubled = true;
            self.pending.push(Pending { index, asked: None });
        }
        self.results[index] = Err(error);
    }

    /// The server answered with an error, so this attempt did not run.
    fn refused(&mut self, node: NodeId, index: usize, error: ServerError) {
        let address = self.nodes.address(node).clone();
        let details = error.details().unwrap_or_default();
        let outage = || Error::Unreachable(format!("{address}: {} {details}", error.code()));
        match (error.code(), redirect_target(details)) {
            (code @ ("MOVED" | "ASK"), Some((host, port))) => {
                let target = self.nodes.id(address.peer(host, port));
                if code == "MOVED" {
                    self.nodes.moved(self.calls[index].slot, target);
                    self.moved = true;
                }
                let asked = (code == "ASK").then_some(target);
                self.pending.push(Pending { index, asked });
                self.results[index] = Err(outage());
            }
            ("TRYAGAIN" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN", _) => self.fail(index, outage()),
            ("READONLY", _) if self.nodes.fails_over() => self.fail(index, outage()),
            _ => self.fail(index, error.into()),
        }
    }
}

/// Reads the `slot host:port` of a redirect.
fn redirect_target(details: &str) -> Option<(&str, u16)> {
    let (host, port) = details.split_once(' ')?.1.rsplit_once(':')?;
    Some((host, port.parse().ok()?))
}
