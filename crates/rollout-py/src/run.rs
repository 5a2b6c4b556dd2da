//! Whole runs, and their folders.

use std::path::PathBuf;

use pyo3::prelude::*;
use rollout_core::{Ending, Error, Prices, RetryPolicy, RunEvent, RunFolder, RunOptions};
use serde_json::json;

use crate::cluster::start_nodes;
use crate::failure::Failure;
use crate::host::{Host, to_json};
use crate::job::Job;
use crate::options::{Maybe, Options, unblock};
use crate::{agent, benchmark};

/// Its value is why the run ended, and its summary.
#[pyfunction]
pub(crate) fn start_run(py: Python<'_>, options: &[u8]) -> PyResult<Job> {
    let options = Options::new(options)?;
    Job::start_graceful(py, |host| async move {
        let prepare = async {
            let profile = unblock(&options, agent::profile).await?;
            let run = run_options(&options, profile.prices, &host)?;
            let agent = agent::choose(&options, profile, &host).await?;
            let loaded = benchmark::load(&options, &host).await?;
            if options.flag("cluster")? {
                start_nodes(&host).await.map_err(Error::Stopped)?;
            }
            Ok::<_, Failure>((loaded, agent, run))
        };
        let (loaded, agent, run) = host.unless_cancelled(prepare).await?;
        let finished = loaded.run(agent, run).await?;
        let ending = match finished.ending {
            Ending::Complete => "complete",
            Ending::TokenCap => "token_cap",
            Ending::CostCap => "cost_cap",
            _ => "interrupted",
        };
        Ok((ending, to_json(&finished.summary)))
    })
}

fn run_options(
    options: &Options,
    prices: Option<Prices>,
    host: &Host,
) -> Result<RunOptions, Error> {
    let retry = RetryPolicy::default()
        .maybe(options.get("max_attempts")?, RetryPolicy::with_episode_attempts);
    let time = options.seconds("task_timeout")?.map(|limit| (!limit.is_zero()).then_some(limit));
    let reporter = host.clone();
    Ok(RunOptions::new(options.require::<PathBuf>("out")?)
        .maybe(options.get("samples")?, RunOptions::samples)
        .maybe(options.get("seed")?, RunOptions::seed)
        .maybe(options.get("concurrency")?, RunOptions::concurrency)
        .maybe(options.get("max_turns")?, RunOptions::max_turns)
        .maybe(time, RunOptions::working_time)
        .maybe(options.get("max_run_tokens")?, RunOptions::max_run_tokens)
        .maybe(options.get("max_cost")?, RunOptions::max_cost)
        .maybe(prices, RunOptions::prices)
        .retry(retry)
        .cancel_on(host.cancel.clone())
        .on_event(move |event| report(event, &reporter)))
}

fn report(event: RunEvent<'_>, host: &Host) {
    let progress = match event {
        RunEvent::Started { progress, .. } => progress,
        RunEvent::Settled { episode, outcome, progress, .. } => {
            if outcome.score().is_none() {
                tracing::warn!("{episode} is unscored: {}", outcome.fail_reason());
            }
            progress
        }
        RunEvent::Retrying { episode, fault, wait, .. } => {
            return tracing::info!("{episode} will be tried again in {wait:.1?}: {fault}");
        }
        _ => return,
    };
    let counts = json!([progress.planned, progress.done, progress.passed, progress.unscored]);
    host.tell("progress", "", &counts);
}

/// Its value is the summary of `out`.
#[pyfunction]
pub(crate) fn merge(py: Python<'_>, runs: Vec<PathBuf>, out: PathBuf) -> PyResult<Job> {
    summary_job(py, move || rollout_core::merge(&runs, out))
}

#[pyfunction]
pub(crate) fn read_summary(py: Python<'_>, folder: PathBuf) -> PyResult<Job> {
    summary_job(py, || RunFolder::open(folder)?.summary())
}

fn summary_job(
    py: Python<'_>,
    work: impl FnOnce() -> Result<rollout_core::Summary, Error> + Send + 'static,
) -> PyResult<Job> {
    Job::start(py, |_| async { Ok(to_json(&rollout_core::blocking(|| Ok(work())).await??)) })
}
