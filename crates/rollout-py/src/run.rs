//! Whole runs, and their folders.

use std::path::PathBuf;

use pyo3::prelude::*;
use rollout_core::{
    Ending, EpisodeRecord, Error, FaultKind, Outcome, RunEvent, RunFolder, RunInfo, Summary,
    unblock,
};
use serde_json::json;

use crate::failure::Failure;
use crate::host::{Host, to_json};
use crate::job::Job;
use crate::options::Call;

/// Its value is why the run ended, and its summary.
#[pyfunction]
pub(crate) fn start_run(py: Python<'_>, call: &[u8], data: PathBuf, out: PathBuf) -> PyResult<Job> {
    let mut call = Call::read(call)?;
    Job::start_graceful(py, |host| async move {
        let prepare = async {
            let (registry, config) = (call.registry(&host).await?, call.config("model", &host));
            let benchmark = registry.get(&call.benchmark)?;
            let moved_to = Some(&*data).filter(|data| !data.as_os_str().is_empty());
            Ok::<_, Failure>(match &call.rescore {
                // No benchmark is named, so it is the built-in one that the run names.
                Some(run) if call.benchmark.is_empty() => {
                    registry.rescore(run, moved_to, &out, config).await?
                }
                Some(run) => {
                    benchmark.rescore(run, &RunInfo::read(run)?, &data, &out, config).await?
                }
                None => benchmark.run(&data, &out, config).await?,
            })
        };
        let job = host.unless_cancelled(prepare).await?;
        let finished = job.start(host.cancel.clone(), move |event| report(event, &host)).await?;
        let ending = match finished.ending {
            Ending::Complete => "complete",
            Ending::TokenCap => "token_cap",
            Ending::CostCap => "cost_cap",
            _ => "interrupted",
        };
        Ok((ending, to_json(&finished.summary)))
    })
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

/// Its value has for each episode its task's id, its number of replies, its input and output
/// tokens, and whether it is unscored by a fault of the task, which no retry will mend.
#[pyfunction]
pub(crate) fn read_episodes(py: Python<'_>, folder: PathBuf) -> PyResult<Job> {
    let describe = |EpisodeRecord { id, conversation, usage, outcome, .. }| {
        let is_broken = matches!(outcome, Outcome::Unscored(it) if it.kind() == FaultKind::Task);
        let replies = conversation.exchanges.len();
        (id.task.to_string(), replies, usage.input_tokens, usage.output_tokens, is_broken)
    };
    let read = move || -> Result<Vec<_>, Error> {
        RunFolder::open(folder)?.episodes().map(|episode| episode.map(describe)).collect()
    };
    Job::start(py, |_| async { Ok(unblock(read).await?) })
}

fn summary_job(
    py: Python<'_>,
    work: impl FnOnce() -> Result<Summary, Error> + Send + 'static,
) -> PyResult<Job> {
    Job::start(py, |_| async { Ok(to_json(&unblock(work).await?)) })
}
