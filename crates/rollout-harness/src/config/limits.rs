//! How many episodes run, and how much each may spend.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;
use std::time::Duration;

use release_guard::RolloutOptions;
use rollout_core::{Error, Parsed, RetryPolicy, RunOptions, Seconds};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentOptions, Config};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Label {
    /// A name for the run in reports and tables; it may be changed later
    #[schemars(title = "TEXT")]
    pub(crate) label: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct TurnLimit {
    /// The most replies in an episode [default: by mode]
    pub(crate) max_turns: Option<NonZeroU32>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Caps {
    /// A cap on tokens over the whole run, resumes included
    max_run_tokens: Option<u64>,
    /// A cap on cost over the whole run, by the profile's prices
    #[schemars(title = "USD")]
    max_cost: Option<Parsed<f64>>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ScheduleOptions {
    /// Independent episodes for each task [default: 1]
    #[schemars(title = "K")]
    samples: Option<NonZeroU32>,
    /// The base sampling seed; sample k uses N + k
    seed: Option<u64>,
    /// The most episodes in flight [default: 32; 64 for react; 8 for OfficeQA]
    concurrency: Option<NonZeroUsize>,
    /// An episode's most working time; 0 means none [default: 600 for spreadsheets, else 0]
    task_timeout: Option<Seconds>,
    /// An episode's attempts after transient faults, in this invocation [default: 4]
    max_attempts: Option<NonZeroU32>,
}

impl ScheduleOptions {
    pub(crate) fn read(config: &Config, out: &Path) -> Result<RunOptions, Error> {
        let (own, caps) = (config.read::<Self>()?, config.read::<Caps>()?);
        let max_turns = config.read::<TurnLimit>()?.max_turns;
        let attempts = own.max_attempts.map(u32::from).into_iter();
        let time = own.task_timeout.map(|Seconds(limit)| (!limit.is_zero()).then_some(limit));

        let mut run = RunOptions::new(out)
            .retry(attempts.fold(RetryPolicy::default(), RetryPolicy::with_episode_attempts));
        run = config.read::<Label>()?.label.into_iter().fold(run, RunOptions::label);
        run = own.samples.map(u32::from).into_iter().fold(run, RunOptions::samples);
        run = own.seed.into_iter().fold(run, RunOptions::seed);
        run = own.concurrency.map(usize::from).into_iter().fold(run, RunOptions::concurrency);
        run = time.into_iter().fold(run, RunOptions::working_time);
        run = max_turns.map(u32::from).into_iter().fold(run, RunOptions::max_turns);
        run = caps.max_run_tokens.into_iter().fold(run, RunOptions::max_run_tokens);
        Ok(caps.max_cost.map(|cap| cap.0).into_iter().fold(run, RunOptions::max_cost))
    }
}

/// These take any number, since a release refuses one that is out of range with its own error.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ReleaseOptions {
    /// Go on with the rollout that the output folder holds
    #[serde(default)]
    resume: bool,
    /// The most cases in flight [default: 10]
    concurrency: Option<i32>,
    /// Attempt n samples with this seed + n - 1 [default: 1729]
    base_seed: Option<u64>,
    /// An attempt's most working time [default: 1800]
    #[schemars(title = "SECONDS")]
    timeout: Option<Parsed<f64>>,
    /// The most attempts at a case, resumes included [default: 4, or as before]
    maximum_attempts: Option<i32>,
    /// Attempt a case again only after a fault; the agent's own failures are final
    #[serde(default)]
    infrastructure_only: bool,
}

impl ReleaseOptions {
    /// Also gives the agent's options, as they suit a rollout.
    pub(crate) fn read(
        config: &Config,
        out: &Path,
    ) -> Result<(RolloutOptions, AgentOptions), Error> {
        let (own, caps) = (config.read::<Self>()?, config.read::<Caps>()?);
        let max_turns = config.read::<TurnLimit>()?.max_turns;
        let timeout = Seconds::try_from(own.timeout.unwrap_or(Parsed(1800.0)));
        let timeout = timeout.map_or(Duration::ZERO, |seconds| seconds.0);
        let concurrency = own.concurrency.map(|cases| cases.try_into().unwrap_or(0));
        let attempts = own.maximum_attempts.map(|attempts| attempts.try_into().unwrap_or(0));

        let mut run = RolloutOptions::new(out)
            .resume(own.resume)
            .timeout(timeout)
            .infrastructure_only(own.infrastructure_only);
        run = concurrency.into_iter().fold(run, RolloutOptions::concurrency);
        run = own.base_seed.into_iter().fold(run, RolloutOptions::base_seed);
        run = attempts.into_iter().fold(run, RolloutOptions::maximum_attempts);
        run = max_turns.map(u32::from).into_iter().fold(run, RolloutOptions::max_turns);
        run = caps.max_run_tokens.into_iter().fold(run, RolloutOptions::max_run_tokens);
        run = caps.max_cost.map(|cap| cap.0).into_iter().fold(run, RolloutOptions::max_cost);

        let mut agent = config.read::<AgentOptions>()?;
        if !timeout.is_zero() {
            // No reply that takes longer than the whole attempt could count.
            agent.stall_timeout = Some(Seconds(agent.stall_timeout().min(timeout)));
        }
        Ok((agent.profile.iter().fold(run, RolloutOptions::profile), agent))
    }
}
