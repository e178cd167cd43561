//! The latest alerts that boards have published.

use super::{Link, lock, pause_after};
use rankboard_client::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

const CHANNEL: &str = "rank:";
/// Jumps are kept apart from the other events, whose flood would wash them away.
const KEPT: usize = 100;
/// More than the module sends for the longest member. Anyone may publish on these channels.
const MAX_MESSAGE: usize = 32 * 1024;

#[derive(Clone, Deserialize)]
pub struct Message {
    pub event: String,
    pub member: String,
    pub rank: Option<u64>,
    pub previous: Option<u64>,
    #[serde(default)]
    pub score: Value,
}

#[derive(Clone)]
pub struct Alert {
    pub number: u64,
    pub at: Instant,
    pub key: Vec<u8>,
    pub message: Message,
}

#[derive(Default)]
struct State {
    heard: u64,
    jumps: VecDeque<Alert>,
    others: VecDeque<Alert>,
    failure: Option<Error>,
}

#[derive(Default)]
pub struct Alerts(Mutex<State>);

impl Alerts {
    pub fn start(link: Link, pattern: &str) -> Arc<Self> {
        let alerts = Arc::<Self>::default();
        tokio::spawn(alerts.clone().follow(link, format!("{CHANNEL}{pattern}")));
        alerts
    }

    /// The newest first.
    pub fn latest(&self, only_jumps: bool) -> Result<Vec<Alert>> {
        let state = lock(&self.0);
        state.failure.clone().map_or(Ok(()), Err)?;
        let mut alerts: Vec<_> = state.jumps.iter().chain(state.others.iter().filter(|_| !only_jumps)).collect();
        alerts.sort_by_key(|alert| std::cmp::Reverse(alert.number));
        Ok(alerts.into_iter().take(KEPT).cloned().collect())
    }

    async fn follow(self: Arc<Self>, link: Link, pattern: String) {
        loop {
            let alerts = self.clone();
            let hear = move |channel: &[u8], text: &[u8]| alerts.hear(channel, text);
            let failure = match async { link.client().await?.subscribe(&pattern, hear).await }.await {
                Ok(subscription) => {
                    lock(&self.0).failure = None;
                    subscription.lost().await;
                    continue;
                }
                Err(failure) => failure,
            };
            let pause = pause_after(&failure);
            lock(&self.0).failure = Some(failure);
            tokio::time::sleep(pause).await;
        }
    }

    fn hear(&self, channel: &[u8], text: &[u8]) {
        let key = channel.strip_prefix(CHANNEL.as_bytes()).filter(|key| key.len() + text.len() <= MAX_MESSAGE);
        let Some(key) = key else { return };
        let Ok(message) = serde_json::from_slice::<Message>(text) else { return };
        let state = &mut *lock(&self.0);
        let list = match message.event.as_str() {
            "jump" => &mut state.jumps,
            "enter" | "leave" => &mut state.others,
            _ => return,
        };
        state.heard += 1;
        list.truncate(KEPT - 1);
        list.push_front(Alert { number: state.heard, at: Instant::now(), key: key.into(), message });
    }
}
