//! The merged manifest, and the rows of the provenance and the results.

use std::collections::BTreeMap;

use rollout_core::{Digest, TaskId};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::trace::{Termination, Trace};
use super::{Counts, Status};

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
