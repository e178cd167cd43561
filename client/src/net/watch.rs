//! Learning whether a key changes.

use super::node::Node;
use super::{Client, call};
use crate::{Call, Error, Result, reply};
use redis::Value;
use redis::aio::MultiplexedConnection;
use std::sync::Arc;
use std::time::Duration;

/// A `WATCH` of one key, on a connection of its own. Get one from [`Client::watch`].
pub struct Watch {
    node: Arc<Node>,
    primary: String,
    connection: MultiplexedConnection,
}

impl Watch {
    /// The address of the node that had the key.
    pub fn primary(&self) -> &str {
        &self.primary
    }

    async fn send(&mut self, commands: &redis::Pipeline) -> Result<Value> {
        let replies = self.node.send_on(&mut self.connection, commands, Duration::ZERO).await?;
        let replies: Result<Vec<_>> = replies.into_iter().map(reply::checked).collect();
        replies?.pop().ok_or_else(|| Error::Reply("there is none".into()))
    }
}

impl Client {
    /// Which of the [`primaries`](Self::primaries) holds a key.
    pub async fn primary_of(&self, key: &str) -> Result<String> {
        Ok(self.owner(key).await?.address.to_string())
    }

    async fn owner(&self, key: &str) -> Result<Arc<Node>> {
        // Any redirect corrects the map.
        self.call(Call::new(key, redis::cmd("EXISTS").arg(key)).repeatable()).await?;
        let owner = self.deployment.topology().owners[call::slot(key.as_bytes())];
        Ok(self.deployment.node(owner))
    }

    /// Starts to watch a key.
    pub async fn watch(&self, key: &str) -> Result<Watch> {
        let node = self.owner(key).await?;
        let connection = node.connect().await?;
        let mut watch = Watch { primary: node.address.to_string(), connection, node };
        watch.send(redis::pipe().cmd("WATCH").arg(key)).await?;
        Ok(watch)
    }

    /// Ends a watch, and tells whether anything has changed its key. It fails if the connection broke meanwhile.
    pub async fn has_changed(&self, mut watch: Watch) -> Result<bool> {
        Ok(watch.send(redis::pipe().cmd("MULTI").cmd("EXEC")).await? == Value::Nil)
    }
}
