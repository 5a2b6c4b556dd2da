//! The limits, the clock and the retries that an episode, its agent and its evaluator are given.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::sleep;

use super::clock::Clock;
use super::judging::JudgeJournal;
use crate::retry::{RequestKind, Traffic};
use crate::time::Instant;
use crate::{Fault, RetryPolicy, Wording};

/// An episode's limits and clock, and the means to send requests with retries. Clones share the
/// clock.
#[derive(Clone, Debug)]
pub struct Context {
    max_turns: u32,
    seed: Option<u64>,
    pub(crate) wording: Option<Arc<Wording>>,
    pub(crate) clock: Arc<Clock>,
    traffic: Arc<Traffic>,
    /// Whether the attempt has had a reply.
    pub(crate) replied: Arc<AtomicBool>,
    /// Only an evaluator's context has it, since a judge's replies may show gold.
    pub(super) judge_journal: Option<Arc<JudgeJournal>>,
    /// Whether it refuses to send anything, as in a dry run.
    offline: bool,
    gives_way: bool,
}

impl Context {
    /// A context for driving an episode by hand, with no time limit and the default retries.
    pub fn new(max_turns: u32) -> Self {
        let traffic = Arc::new(Traffic::new(RetryPolicy::default(), 64));
        Self::within(traffic, max_turns, None, None)
    }

    pub(crate) fn within(
        traffic: Arc<Traffic>,
        max_turns: u32,
        working_time: Option<Duration>,
        seed: Option<u64>,
    ) -> Self {
        let clock = Arc::new(Clock::new(working_time));
        let replied = Arc::default();
        Self {
            max_turns,
            seed,
            wording: None,
            clock,
            traffic,
            replied,
            judge_journal: None,
            offline: false,
            gives_way: false,
        }
    }

    pub(crate) fn offline(max_turns: u32, time: Option<Duration>, seed: Option<u64>) -> Self {
        Self { seed, offline: true, ..Self::new(max_turns).with_working_time(time) }
    }

    fn check_online(&self) -> Result<(), Fault> {
        match self.offline {
            true => Err(Fault::task("its opening needs a request, and a dry run makes none")),
            false => Ok(()),
        }
    }

    /// A context whose requests touch neither the agent's clock nor its throttle.
    pub(super) fn for_judge(&self) -> Self {
        let context = Self::within(self.traffic.of_judges(), self.max_turns, None, None);
        // The policy's rule for an attempt's first request must not apply to a judge's requests.
        context.replied.store(true, Relaxed);
        context
    }

    /// The most replies that the agent may give.
    pub fn max_turns(&self) -> u32 {
        self.max_turns
    }

    /// The sampling seed, if the run has one.
    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    /// The working time that is left, if it is limited.
    pub fn time_left(&self) -> Option<Duration> {
        self.clock.left()
    }

    /// Gives back working time that an outage took within a [`request`](Self::request) that
    /// succeeded, as when a command-line agent retried by itself.
    pub fn refund(&self, time: Duration) {
        self.clock.refund(time);
    }

    /// Adds working time that was measured elsewhere during a [`wait`](Self::wait), as the sandbox
    /// does for a script.
    pub fn charge(&self, time: Duration) {
        self.clock.charge(time);
    }

    /// Awaits something that is not the agent's work, such as a free core, with the clock stopped.
    pub async fn wait<T>(&self, queue: impl Future<Output = T>) -> T {
        let _pause = self.clock.pause();
        queue.await
    }

    /// Sends a request to the model, and again after transient faults.
    ///
    /// Only a try that succeeds counts as working time. So a request is never cut short by the
    /// time limit: until it ends, nobody knows whether it is the model's work or an outage.
    pub async fn request<T, F>(&self, mut send: impl FnMut() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        self.check_online()?;
        let _pause = self.clock.pause();
        for tries in 1.. {
            let permit = self.unless_draining(self.traffic.throttle.admit()).await?;
            let sent = Instant::now();
            let fault = match send().await {
                Ok(reply) => {
                    permit.succeeded();
                    self.traffic.budget.deposit();
                    self.clock.charge(sent.elapsed());
                    return Ok(reply);
                }
                Err(fault) => fault,
            };
            if fault.is_throttled() {
                permit.throttled()
            } else {
                drop(permit)
            }
            let kind =
                if self.replied.load(Relaxed) { RequestKind::Other } else { RequestKind::First };
            self.back_off(fault, kind, tries).await?;
        }
        Err(Fault::interrupted())
    }

    /// Calls a service of the env's, such as a search engine, and again after transient faults.
    /// The clock stands still meanwhile, since the service's speed is not the agent's doing.
    pub async fn retry<T, F>(&self, mut call: impl FnMut() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        self.check_online()?;
        let _pause = self.clock.pause();
        for tries in 1.. {
            match call().await {
                Ok(reply) => {
                    self.traffic.budget.deposit();
                    return Ok(reply);
                }
                Err(fault) => self.back_off(fault, RequestKind::Other, tries).await?,
            }
        }
        Err(Fault::interrupted())
    }

    /// Waits before the next try, or gives the fault back if there is to be none.
    async fn back_off(&self, fault: Fault, kind: RequestKind, tries: u32) -> Result<(), Fault> {
        if fault.kind() == crate::FaultKind::Fatal {
            // New requests are stopped here and now, since those of other episodes would fail too.
            self.traffic.draining.cancel();
        }
        let Some(wait) =
            self.traffic.policy.request_wait(&fault, kind, tries, &self.traffic.budget)
        else {
            return Err(fault);
        };
        tracing::debug!(%fault, tries, ?wait, "retrying a request");
        self.unless_draining(sleep(wait)).await
    }

    async fn unless_draining<T>(&self, wait: impl Future<Output = T>) -> Result<T, Fault> {
        tokio::select! {
            biased;
            () = self.traffic.draining.cancelled() => Err(Fault::interrupted()),
            done = wait => Ok(done),
        }
    }
}

/// For those who drive an episode by hand, or on behalf of a run in another process.
impl Context {
    /// Gives the context a new clock, with this limit on working time.
    #[must_use]
    pub fn with_working_time(mut self, limit: Option<Duration>) -> Self {
        self.clock = Arc::new(Clock::new(limit));
        self
    }

    /// The built-in prompts and tools that the run began with, which
    /// [`Prompts::of_run`](crate::Prompts::of_run) applies.
    pub fn wording(&self) -> Option<&Wording> {
        self.wording.as_deref()
    }

    /// Gives the context the [`wording`](Self::wording) of a run.
    #[must_use]
    pub fn with_wording(mut self, wording: Option<Wording>) -> Self {
        self.wording = wording.map(Arc::new);
        self
    }

    /// Has the episode's long scripts leave the cores to other episodes' short ones. That suits a
    /// caller who awaits each episode, but would lengthen a run, which ends with its slowest.
    #[must_use]
    pub fn giving_way(self) -> Self {
        Self { gives_way: true, ..self }
    }

    /// Whether it is [`giving_way`](Self::giving_way).
    pub fn gives_way(&self) -> bool {
        self.gives_way
    }

    /// Sets the clock so that this much working time is left. With no limit it does nothing.
    pub fn set_time_left(&self, left: Duration) {
        self.clock.set_left(left);
    }

    /// Runs `work` until it ends, or drops it and gives `None` once the working time is spent.
    pub async fn limit<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.clock.limit(work).await
    }
}
