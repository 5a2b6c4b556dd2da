//! How far a rollout has come.

use serde::{Deserialize, Serialize};

use super::trace::Termination;

/// A rollout's totals: the content of its `summary.json`. Its paths are where things lay when it
/// was written; nothing reads them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RolloutSummary {
    /// The name of the format.
    pub schema_version: String,
    /// The release's list of cases.
    pub benchmark: String,
    /// The release's name.
    pub release_id: String,
    /// Always true.
    pub training_prohibited: bool,
    /// Where the rollout stands.
    pub status: Status,
    /// How its cases ended.
    #[serde(flatten)]
    pub counts: Counts,
    /// The folder of merged traces.
    pub merged_dir: String,
    /// Its `run_manifest.json`.
    pub merged_manifest: String,
    /// The file with a row for each case.
    pub agent_results: String,
    /// The same as `merged_manifest`.
    pub retry_manifest: String,
}

/// Where a rollout stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Every case has a terminal success.
    Completed,
    /// Some cases have none, and will get no further attempt.
    CompletedWithErrors,
    /// It was stopped with attempts to go. A resume finishes it.
    Interrupted,
}

impl Status {
    pub(super) fn of(attempts_are_over: bool, counts: Counts) -> Self {
        match (attempts_are_over, counts.engineering_error_count) {
            (true, 0) => Self::Completed,
            (true, _) => Self::CompletedWithErrors,
            (false, _) => Self::Interrupted,
        }
    }
}

/// How a rollout's cases ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Counts {
    /// All of them.
    pub target_case_count: usize,
    /// Those with a terminal success.
    pub successful_case_count: usize,
    /// Those without one: the sum of the three counts below.
    pub engineering_error_count: usize,
    /// Those whose last attempt ended in a fault.
    pub infrastructure_error_count: usize,
    /// Those whose last attempt gave no well-formed output.
    pub agent_failure_count: usize,
    /// Those whose last attempt has not ended, or that have had none.
    pub unfinished_case_count: usize,
}

impl Counts {
    pub(super) fn add(&mut self, last: Termination) {
        self.target_case_count += 1;
        self.engineering_error_count += usize::from(last != Termination::Success);
        *match last {
            Termination::Success => &mut self.successful_case_count,
            Termination::InfrastructureError => &mut self.infrastructure_error_count,
            Termination::AgentFailure => &mut self.agent_failure_count,
            Termination::Interrupted => &mut self.unfinished_case_count,
        } += 1;
    }
}
