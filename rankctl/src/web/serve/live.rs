//! Server-sent events. Each live page has one poller, however many listen.

use super::Service;
use super::ask::Ask;
use super::page::Page;
use super::problem::{Problem, Result};
use axum::body::{Body, Bytes};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

const MAX_PAGES: usize = 1_000;
/// What the pollers' latest events may hold together, before another is refused.
const MAX_BYTES: usize = 64 << 20;
/// A page is looked at as often as it is cached, within these bounds.
const FASTEST: Duration = Duration::from_millis(100);
const SLOWEST: Duration = Duration::from_secs(1);
/// Proxies close a connection that is silent for long.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// Only the latest event of each page is kept, so a slow listener skips some and costs no more than a quick one.
#[derive(Default)]
pub struct Streams(Mutex<HashMap<Ask, watch::Sender<Bytes>>>);

impl Streams {
    fn lock(&self) -> MutexGuard<'_, HashMap<Ask, watch::Sender<Bytes>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn event(page: &Page) -> Bytes {
    [b"data: ", &page.body[..], b"\n\n"].concat().into()
}

impl Service {
    fn poll_interval(&self) -> Duration {
        self.cache.lifetime.clamp(FASTEST, SLOWEST)
    }

    pub async fn listen(&'static self, ask: Ask) -> Result<Response> {
        let running = self.streams.lock().get(&ask).map(watch::Sender::subscribe);
        let mut events = match running {
            Some(events) => events,
            None => self.begin(ask.clone(), self.page(ask, self.cache.lifetime.min(SLOWEST)).await?)?,
        };
        events.mark_changed();
        let events = stream::unfold(events, |mut events| async {
            let bytes = match timeout(HEARTBEAT, events.changed()).await {
                Ok(changed) => changed.ok().map(|()| events.borrow_and_update().clone())?,
                Err(_) => Bytes::from_static(b":\n\n"),
            };
            Some((Ok::<_, Infallible>(bytes), events))
        });
        let headers = [
            (header::CONTENT_TYPE, "text/event-stream"),
            (header::CACHE_CONTROL, "no-store"),
            // Or nginx holds events back until its buffer is full.
            (header::HeaderName::from_static("x-accel-buffering"), "no"),
        ];
        Ok((headers, Body::from_stream(events)).into_response())
    }

    fn begin(&'static self, ask: Ask, first: Arc<Page>) -> Result<watch::Receiver<Bytes>> {
        let mut streams = self.streams.lock();
        if let Some(running) = streams.get(&ask) {
            return Ok(running.subscribe());
        }
        if streams.len() >= MAX_PAGES || streams.values().map(|own| own.borrow().len()).sum::<usize>() >= MAX_BYTES {
            return Err(Problem::TooManyStreams);
        }
        let (listeners, events) = watch::channel(event(&first));
        streams.insert(ask.clone(), listeners.clone());
        let mut etag = first.etag.clone();
        tokio::spawn(async move {
            loop {
                sleep(self.poll_interval()).await;
                let outcome = self.page(ask.clone(), self.cache.lifetime.min(SLOWEST / 2)).await;
                // Under the lock, so that nobody joins a poller that is ending.
                let mut streams = self.streams.lock();
                match outcome {
                    _ if listeners.is_closed() => return drop(streams.remove(&ask)),
                    Ok(page) if page.etag != etag => {
                        etag = page.etag.clone();
                        listeners.send_replace(event(&page));
                    }
                    Ok(_) => {}
                    // The listeners come back, and then get the status that says why.
                    Err(_) => return drop(streams.remove(&ask)),
                }
            }
        });
        Ok(events)
    }
}
