//! Whether to try again, and after how long. It never sees a score.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crate::{Fault, FaultKind};

const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);
/// A longer hint is cut to this, so that a run cannot go silent for hours.
const LONGEST_HINT: Duration = Duration::from_secs(300);

/// How transient faults are retried: first the request, then the episode.
///
/// A wait that the server asks for is honoured, up to five minutes. Otherwise waits double, less
/// up to a quarter of jitter, and are four times as long after a rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryPolicy {
    request_tries: u32,
    pub(crate) retries_first_request: bool,
    pub(crate) episode_attempts: u32,
    first_wait: Duration,
}

impl Default for RetryPolicy {
    /// 5 tries a request, 4 attempts an episode, and a first wait of 0.25 s.
    fn default() -> Self {
        Self {
            request_tries: 5,
            retries_first_request: true,
            episode_attempts: 4,
            first_wait: Duration::from_millis(250),
        }
    }
}

impl RetryPolicy {
    /// Sets how often one request is tried before its episode's attempt fails.
    #[must_use]
    pub fn with_request_tries(self, request_tries: u32) -> Self {
        Self { request_tries, ..self }
    }

    /// Sets whether a model request is retried before its attempt has had any reply; it is by
    /// default. If not, the attempt fails at once, which loses no work, unless the fault names a
    /// time to wait.
    #[must_use]
    pub fn with_first_request_retried(self, retries_first_request: bool) -> Self {
        Self { retries_first_request, ..self }
    }

    /// Sets how often an episode is attempted before it is left unscored.
    #[must_use]
    pub fn with_episode_attempts(self, episode_attempts: u32) -> Self {
        Self { episode_attempts, ..self }
    }

    /// Sets the wait before a request's first retry. An episode's is four times as long.
    #[must_use]
    pub fn with_first_wait(self, first_wait: Duration) -> Self {
        Self { first_wait, ..self }
    }

    /// The wait before a request that has failed `tries` times is sent again.
    pub(crate) fn request_wait(
        &self,
        fault: &Fault,
        tries: u32,
        budget: &Budget,
    ) -> Option<Duration> {
        // The first retry is free, so that tasks which always fail cannot starve the others.
        let again = fault.kind() == FaultKind::Transient
            && tries < self.request_tries
            && (tries == 1 || budget.withdraw());
        again.then(|| self.wait(fault, tries - 1))
    }

    /// The wait before an episode that has failed `attempts` times is attempted again.
    pub(crate) fn episode_wait(&self, fault: &Fault, attempts: u32) -> Option<Duration> {
        let again = fault.kind() == FaultKind::Transient && attempts < self.episode_attempts;
        again.then(|| self.wait(fault, attempts + 1))
    }

    fn wait(&self, fault: &Fault, doublings: u32) -> Duration {
        let jitter = fastrand::f64() / 4.0;
        if let Some(hint) = fault.retry_after() {
            return hint.min(LONGEST_HINT).mul_f64(1.0 + jitter);
        }
        let doublings = doublings.min(16) + if fault.is_throttled() { 2 } else { 0 };
        self.first_wait.saturating_mul(1 << doublings).min(LONGEST_BACK_OFF).mul_f64(1.0 - jitter)
    }
}

/// Retries that a run may still spend. Successes refill it, so an outage does not multiply the load.
#[derive(Debug)]
pub(crate) struct Budget {
    balance: AtomicUsize,
    most: usize,
}

impl Budget {
    pub(super) fn new(concurrency: usize) -> Self {
        let most = concurrency.saturating_mul(3).saturating_add(32);
        Self { balance: AtomicUsize::new(most), most }
    }

    pub(crate) fn deposit(&self) {
        let refill = |balance: usize| Some(balance.saturating_add(2).min(self.most));
        let _ = self.balance.fetch_update(Relaxed, Relaxed, refill);
    }

    fn withdraw(&self) -> bool {
        self.balance.fetch_update(Relaxed, Relaxed, |balance| balance.checked_sub(1)).is_ok()
    }
}
