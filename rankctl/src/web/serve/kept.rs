//! A value that is renewed by one task at a time, and that outlasts a failure to renew it.

use super::problem::{Problem, Result};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

pub struct Kept<T>(watch::Sender<State<T>>);

struct State<T> {
    good: Option<T>,
    /// Of the latest renewal.
    failure: Option<Problem>,
    due: Instant,
    renewing_since: Option<Instant>,
}

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(watch::Sender::new(State { good: None, failure: None, due: Instant::now(), renewing_since: None }))
    }
}

impl<T: Clone + Send + Sync + 'static> Kept<T> {
    /// The latest value that was had, however old.
    pub fn last(&self) -> Option<T> {
        self.0.borrow().good.clone()
    }

    /// The value, renewed if that is due. `renew` gives its result and how long to leave it at that. An old value
    /// serves once a renewal has taken `patience`, or has met an outage. To drop the future stops no renewal.
    pub async fn get<F>(&self, patience: Duration, renew: impl FnOnce() -> F) -> Result<T>
    where
        F: Future<Output = (Result<T>, Duration)> + Send + 'static,
    {
        let (now, mut starts, mut renewing_since) = (Instant::now(), false, None);
        self.0.send_if_modified(|state| {
            starts = state.renewing_since.is_none() && state.due <= now;
            state.renewing_since = state.renewing_since.or(starts.then_some(now));
            renewing_since = state.renewing_since;
            false
        });
        if starts {
            let (shared, renewal) = (self.0.clone(), renew());
            tokio::spawn(async move {
                let (result, rest) = renewal.await;
                shared.send_modify(|state| {
                    (state.due, state.renewing_since) = (Instant::now() + rest, None);
                    state.failure = result.map(|value| state.good = Some(value)).err();
                });
            });
        }
        if let Some(began) = renewing_since {
            let mut changes = self.0.subscribe();
            let renewed = async { changes.wait_for(|state| state.renewing_since != Some(began)).await.is_ok() };
            if self.latest().is_ok() {
                timeout_at(began + patience, renewed).await.ok();
            } else {
                renewed.await;
            }
        }
        self.latest()
    }

    fn latest(&self) -> Result<T> {
        let state = self.0.borrow();
        match (&state.good, &state.failure) {
            (Some(value), None | Some(Problem::Outage(_))) => Ok(value.clone()),
            (_, failure) => Err(failure.clone().unwrap_or_else(|| Problem::Outage("no answer yet".into()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::future::{pending, ready};

    const LONG: Duration = Duration::from_secs(3_600);

    #[tokio::test]
    async fn it_is_renewed_after_its_rest_and_not_before_even_if_that_failed() {
        let (kept, outage) = (Kept::default(), || Err(Problem::Outage("down".into())));
        assert_eq!(kept.get(LONG, || ready((outage(), Duration::ZERO))).await, outage());
        assert_eq!(kept.get(LONG, || ready((Ok(1), Duration::ZERO))).await, Ok(1));
        assert_eq!(kept.get(LONG, || ready((Ok(2), Duration::ZERO))).await, Ok(2));
        assert_eq!(kept.get(LONG, || ready((outage(), LONG))).await, Ok(2));
        assert_eq!(kept.get(LONG, || ready((Ok(3), Duration::ZERO))).await, Ok(2));
    }

    #[tokio::test]
    async fn the_old_value_serves_while_a_renewal_hangs_and_no_other_begins() {
        let kept = Kept::default();
        assert_eq!(kept.get(LONG, || ready((Ok(1), Duration::ZERO))).await, Ok(1));
        assert_eq!(kept.get(Duration::ZERO, pending).await, Ok(1));
        assert_eq!(kept.get(Duration::from_millis(10), || ready((Ok(2), LONG))).await, Ok(1));
    }
}
