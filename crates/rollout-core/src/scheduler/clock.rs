//! An episode's working time.

use std::time::Duration;

use tokio::sync::watch;

use crate::time::{Instant, sleep};

/// Counts working time. It stands still during a suspension, and while anything holds a [`Pause`].
#[derive(Debug)]
pub(crate) struct Clock {
    limit: Option<Duration>,
    state: watch::Sender<State>,
}

#[derive(Clone, Copy, Debug)]
struct State {
    accumulated: Duration,
    since: Instant,
    pauses: usize,
}

impl State {
    fn worked(&self, now: Instant) -> Duration {
        self.accumulated + if self.pauses == 0 { now - self.since } else { Duration::ZERO }
    }
}

impl Clock {
    pub(crate) fn new(limit: Option<Duration>) -> Self {
        let state = State { accumulated: Duration::ZERO, since: Instant::now(), pauses: 0 };
        Self { limit, state: watch::Sender::new(state) }
    }

    pub(crate) fn worked(&self) -> Duration {
        self.state.borrow().worked(Instant::now())
    }

    pub(crate) fn left(&self) -> Option<Duration> {
        self.limit.map(|limit| limit.saturating_sub(self.worked()))
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.left() == Some(Duration::ZERO)
    }

    pub(crate) fn set(&self, worked: Duration) {
        self.change(|state| state.accumulated = worked);
    }

    pub(crate) fn set_left(&self, left: Duration) {
        if let Some(limit) = self.limit {
            self.set(limit.saturating_sub(left));
        }
    }

    pub(crate) fn charge(&self, time: Duration) {
        self.change(|state| state.accumulated += time);
    }

    pub(crate) fn refund(&self, time: Duration) {
        self.change(|state| state.accumulated = state.accumulated.saturating_sub(time));
    }

    pub(crate) fn pause(&self) -> Pause<'_> {
        self.change(|state| state.pauses += 1);
        Pause(self)
    }

    /// Runs `work` until it ends, or gives `None` once the time is spent.
    pub(crate) async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.spent() => None,
            done = work => Some(done),
        }
    }

    async fn spent(&self) {
        let Some(limit) = self.limit else { return std::future::pending().await };
        let mut changes = self.state.subscribe();
        loop {
            let state = *changes.borrow_and_update();
            let left = limit.saturating_sub(state.worked(Instant::now()));
            if left.is_zero() {
                return;
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep(left), if state.pauses == 0 => {}
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(|state| {
            let now = Instant::now();
            (state.accumulated, state.since) = (state.worked(now), now);
            change(state);
        });
    }
}

/// Stops the clock until it is dropped.
pub(crate) struct Pause<'a>(&'a Clock);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.pauses -= 1);
    }
}
