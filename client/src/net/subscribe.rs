//! Listening to Pub/Sub channels, such as those of a board's alerts.

use super::Client;
use super::node::{Listener, Node};
use super::topology::{Deployment, NodeId};
use crate::{Error, Result};
use redis::aio::MultiplexedConnection;
use std::sync::Arc;
use std::time::Duration;

/// How often a subscription makes sure that it would still hear a message.
const CHECK: Duration = Duration::from_secs(2);

/// A `PSUBSCRIBE` on a connection of its own, which lasts until this is dropped. Get one from [`Client::subscribe`].
pub struct Subscription {
    deployment: Arc<Deployment>,
    primary: NodeId,
    node: Arc<Node>,
    connection: MultiplexedConnection,
}

impl Subscription {
    /// Waits until the connection breaks or its node is no longer a primary, and tells which.
    pub async fn lost(mut self) -> Error {
        loop {
            tokio::time::sleep(CHECK).await;
            // A refusal of `PING` is an answer too.
            if let Err(error) = self.node.send_on(&mut self.connection, redis::pipe().cmd("PING"), Duration::ZERO).await
            {
                return error;
            }
            if self.deployment.topology().fails_over() {
                self.deployment.refresh().await;
            }
            if !self.deployment.topology().owners.contains(&self.primary) {
                return Error::Unreachable(format!("{}: it is no longer a primary", self.node.address));
            }
        }
    }
}

impl Client {
    /// Calls `hear`, which must not block, with the channel and the text of each message whose channel matches a
    /// glob pattern. It listens to one primary, since a cluster passes every message to all its nodes.
    pub async fn subscribe(
        &self,
        pattern: &str,
        hear: impl Fn(&[u8], &[u8]) + Send + Sync + 'static,
    ) -> Result<Subscription> {
        self.deployment.discover().await?;
        let primary = self.deployment.topology().owners[0];
        let node = self.deployment.node(primary);
        let listener: Listener = Arc::new(move |push| {
            if let Some(message) = redis::Msg::from_push_info(push)
                && let Ok(channel) = message.get_channel::<Vec<u8>>()
            {
                hear(&channel, message.get_payload_bytes());
            }
            Ok::<_, ()>(())
        });
        let connection = node.subscribe(pattern, listener).await?;
        Ok(Subscription { deployment: self.deployment.clone(), primary, node, connection })
    }
}
