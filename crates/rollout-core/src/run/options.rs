//! The options of a run that belong to neither its env nor its agent.

use std::path::PathBuf;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::journal::MAX_SAMPLES;
use crate::scheduler::{Controls, HangLimit};
use crate::{Error, Prices, RetryPolicy, RunEvent, Settings};

/// Where a run is kept, and its limits. What is not set comes from the env's
/// [`Defaults`](crate::Defaults).
#[derive(Debug)]
#[must_use]
pub struct RunOptions {
    pub(crate) folder: PathBuf,
    pub(crate) label: Option<String>,
    pub(crate) samples: u32,
    pub(crate) seed: Option<u64>,
    pub(crate) max_turns: Option<u32>,
    /// The outer `None` means the env's default.
    pub(crate) working_time: Option<Option<Duration>>,
    pub(crate) settings: Settings,
    pub(crate) training_prohibited: bool,
    pub(crate) controls: Controls,
}

impl RunOptions {
    /// Options for a run in `folder`. If the folder holds the same run already, it is resumed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            label: None,
            samples: 1,
            seed: None,
            max_turns: None,
            working_time: None,
            settings: Settings::new(),
            training_prohibited: false,
            controls: Controls::default(),
        }
    }

    /// Names the run in reports. A resume may change the label; without one it keeps the run's,
    /// and with an empty one it removes that.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    /// Sets how many independent episodes each task gets: from 1, the default, to 10,000.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// Sets the base sampling seed. Sample `k` uses `seed + k`.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Sets the most replies in an episode.
    pub fn max_turns(self, max_turns: u32) -> Self {
        Self { max_turns: Some(max_turns), ..self }
    }

    /// Sets an episode's most working time, which leaves out suspension, queueing, back-off and
    /// failed requests. `None` means no limit.
    pub fn working_time(self, limit: Option<Duration>) -> Self {
        Self { working_time: Some(limit), ..self }
    }

    /// Sets how long starting an episode, replaying a turn or scoring may take before that is a
    /// transient fault; 30 minutes by default. A replay also gets the working time that is left.
    pub fn hang_timeout(mut self, limit: Duration) -> Self {
        self.controls.hang_limit = HangLimit(limit);
        self
    }

    /// Sets the most episodes in flight.
    pub fn concurrency(mut self, episodes: usize) -> Self {
        self.controls.concurrency = Some(episodes);
        self
    }

    /// Sets how transient faults are retried.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.controls.retry = policy;
        self
    }

    /// Sets the model's prices, for the summary and the cost cap.
    pub fn prices(mut self, prices: Prices) -> Self {
        self.controls.caps.prices = Some(prices);
        self
    }

    /// Starts no request once the run, resumes included, has used this many tokens.
    pub fn max_run_tokens(mut self, tokens: u64) -> Self {
        self.controls.caps.tokens = Some(tokens);
        self
    }

    /// Starts no request once the run, resumes included, has cost this much. Needs prices.
    pub fn max_cost(mut self, dollars: f64) -> Self {
        self.controls.caps.cost_usd = Some(dollars);
        self
    }

    /// Records settings of the caller's own beside the env's and the agent's.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings: self.settings.merged(settings), ..self }
    }

    /// Bars the run, and every folder made from it, from training exports.
    pub fn prohibit_training(self) -> Self {
        Self { training_prohibited: true, ..self }
    }

    /// Stops the run at once when `token` is cancelled. Replies that have arrived are kept.
    pub fn cancel_on(mut self, token: CancellationToken) -> Self {
        self.controls.cancel = token;
        self
    }

    /// Calls `reporter` with each event, in order. The journal waits meanwhile, so keep it quick.
    pub fn on_event(mut self, reporter: impl FnMut(RunEvent<'_>) + Send + 'static) -> Self {
        self.controls.reporter = Some(Box::new(reporter));
        self
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Controls { concurrency, retry, caps, .. } = &self.controls;
        let problem = if !(1..=MAX_SAMPLES).contains(&self.samples) {
            "the number of samples must be from 1 to 10,000"
        } else if *concurrency == Some(0) {
            "the concurrency must be 1 or more"
        } else if self.max_turns == Some(0) {
            "the turn limit must be 1 or more"
        } else if retry.episode_attempts == 0 {
            "the number of attempts must be 1 or more"
        } else if self.working_time == Some(Some(Duration::ZERO)) {
            "the working time must be above 0"
        } else if caps.prices.is_some_and(|prices| !prices.is_valid()) {
            "prices must be numbers, 0 or more"
        } else if caps.cost_usd.is_some_and(|cap| cap.is_nan() || cap < 0.0) {
            "the cost cap must be a number, 0 or more"
        } else if caps.cost_usd.is_some() && caps.prices.is_none() {
            "a cost cap needs the model's prices: give `prices` in its profile"
        } else {
            return Ok(());
        };
        Err(Error::Invalid(problem.to_owned()))
    }
}
