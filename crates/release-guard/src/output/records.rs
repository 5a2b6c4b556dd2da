//! What the output's files say. These types are the file formats.

use std::collections::BTreeMap;
use std::path::Path;

use rollout_core::{Digest, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::trace::{Termination, Trace};
use super::{CONFIG, MANIFEST, MERGED, RESULTS};
use crate::release::STAGE;
use crate::{Error, Release, RolloutOptions, files};

pub(super) const SCHEMA: &str = "ifv-agent-test-rollout-v1";

/// `run-config.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Config {
    schema_version: String,
    benchmark: String,
    pub(super) release_id: String,
    release_stage: String,
    pub(super) training_prohibited: bool,
    profile: Option<String>,
    pub(crate) concurrency: usize,
    pub(crate) base_seed: u64,
    timeout: f64,
    pub(crate) maximum_attempts: u32,
    target_case_count: usize,
    pub(crate) infrastructure_only: bool,
    env: String,
    release_sha256: Digest,
    pub(crate) gold_sha256: Option<Digest>,
}

impl Config {
    pub(crate) fn new(release: &Release, options: &RolloutOptions, default_attempts: u32) -> Self {
        Self {
            schema_version: SCHEMA.to_owned(),
            benchmark: release.cases_file.to_string_lossy().into_owned(),
            release_id: release.id().to_owned(),
            release_stage: STAGE.to_owned(),
            training_prohibited: true,
            profile: options.profile.clone(),
            concurrency: options.concurrency,
            base_seed: options.base_seed,
            timeout: options.timeout.as_secs_f64(),
            maximum_attempts: options.maximum_attempts.unwrap_or(default_attempts),
            target_case_count: release.case_ids().len(),
            infrastructure_only: options.infrastructure_only,
            env: release.env().to_owned(),
            release_sha256: release.digest,
            gold_sha256: release.manifest.seal.as_ref().map(|seal| seal.gold_sha256),
        }
    }

    pub(crate) fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(CONFIG);
        let config: Self = files::read_json(&path)?;
        if config.schema_version != SCHEMA {
            return Err(Error::input(path, format!("schema_version is not {SCHEMA}")));
        }
        Ok(config)
    }

    /// One line for each thing that a resume may not change, and `now` does.
    pub(crate) fn differences(&self, now: &Self) -> Vec<String> {
        let identity = |config: &Self| {
            [
                ("release_id", config.release_id.clone()),
                ("the release's hash", format!("{:.12}", config.release_sha256)),
                (
                    "the gold's hash",
                    config.gold_sha256.map_or("not set".into(), |gold| format!("{gold:.12}")),
                ),
                ("base_seed", config.base_seed.to_string()),
                ("timeout", config.timeout.to_string()),
                ("infrastructure_only", config.infrastructure_only.to_string()),
            ]
        };
        let pairs = identity(self).into_iter().zip(identity(now)).filter(|(was, now)| was != now);
        pairs.map(|((name, was), (_, now))| format!("{name} was {was}, and is now {now}")).collect()
    }

    pub(super) fn summary(&self, folder: &Path, status: Status, counts: Counts) -> RolloutSummary {
        let path = |name| folder.join(name).to_string_lossy().into_owned();
        RolloutSummary {
            schema_version: SCHEMA.to_owned(),
            benchmark: self.benchmark.clone(),
            release_id: self.release_id.clone(),
            training_prohibited: true,
            status,
            counts,
            merged_dir: path(MERGED),
            merged_manifest: path(MANIFEST),
            agent_results: path(RESULTS),
            retry_manifest: path(MANIFEST),
        }
    }
}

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

/// `run_manifest.json`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) schema_version: String,
    pub(super) release_id: String,
    pub(super) training_prohibited: bool,
    pub(super) status: Status,
    #[serde(flatten)]
    pub(super) counts: Counts,
    /// By their paths within the output.
    pub(super) files: BTreeMap<String, Digest>,
}

/// A row of `trace-provenance.jsonl`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Provenance {
    case_id: TaskId,
    source_attempt: u32,
    /// Relative to the output.
    source_trace: String,
    verdict: Value,
    sha256: Digest,
}

impl Provenance {
    pub(super) fn new(success: &Trace, name: &str, sha256: Digest) -> Self {
        Self {
            case_id: success.case_id.clone(),
            source_attempt: success.attempt,
            source_trace: super::attempt_trace(success.attempt, name),
            verdict: success.verdict(),
            sha256,
        }
    }
}

/// A row of `agent-results.jsonl`.
#[derive(Serialize)]
pub(super) struct Row {
    case_id: TaskId,
    #[serde(flatten)]
    result: CaseResult,
    training_prohibited: bool,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum CaseResult {
    Success {
        trace_path: String,
        #[serde(flatten)]
        answer: Map<String, Value>,
        termination: Termination,
        source_attempt: u32,
        source_trace: String,
    },
    Error {
        error: String,
    },
}

impl Row {
    /// The row of a case whose last attempt is `last`.
    pub(super) fn new(last: &Trace, name: &str) -> Self {
        let result = match &last.error {
            Some(error) => CaseResult::Error { error: error.clone() },
            None => CaseResult::Success {
                trace_path: format!("traces/{name}"),
                answer: last.answer(),
                termination: last.termination,
                source_attempt: last.attempt,
                source_trace: super::attempt_trace(last.attempt, name),
            },
        };
        Self { case_id: last.case_id.clone(), result, training_prohibited: true }
    }
}
