//! Waiting for the database: never silently for long, and never for ever.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tokio::runtime::Runtime;
use tokio::time::timeout;

use crate::cli::print;

/// A longer wait is mentioned.
const BRIEF: Duration = Duration::from_secs(2);

pub struct Waiter {
    runtime: Runtime,
    pub limit: Duration,
    /// Whether a long wait would be news: it is mentioned once, and the user's own query is expected to take time.
    pub mentions: bool,
    /// The connection is in the middle of a statement, and so of no more use.
    gave_up: bool,
}

impl Waiter {
    pub fn new(limit: Duration) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, limit, mentions: true, gave_up: false })
    }

    pub fn wait<T>(&mut self, answer: impl Future<Output = T>) -> Result<T> {
        ensure!(!self.gave_up, "the database has stopped answering");
        let (limit, mentions) = (self.limit, &mut self.mentions);
        let answer = self.runtime.block_on(async {
            let mut answer = pin!(answer);
            let patiently = async {
                if let Ok(answer) = timeout(BRIEF, &mut answer).await {
                    return answer;
                }
                if std::mem::take(mentions) {
                    print::note(format!("waiting up to {limit:?} for the database, which may be busy or locked"));
                }
                answer.await
            };
            timeout(limit, patiently).await
        });
        if let Ok(answer) = answer {
            return Ok(answer);
        }
        self.gave_up = true;
        bail!("the database did not answer in {limit:?}; it may be locked or overloaded, and --db-timeout waits longer")
    }
}
