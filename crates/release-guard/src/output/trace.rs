//! One attempt at one case, as it is written out.

use std::collections::BTreeMap;

use rollout_core::{
    Conversation, Digest, EpisodeRecord, Fault, FaultKind, Outcome, RunFolder, Stop, TaskId,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Config, RUN};
use crate::{Error, verdict};

/// How an attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Termination {
    /// With a well-formed output, right or wrong.
    Success,
    AgentFailure,
    InfrastructureError,
    /// It has not ended: a resume goes on with it.
    Interrupted,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trace {
    pub(super) case_id: TaskId,
    pub(super) attempt: u32,
    seed: u64,
    pub(super) termination: Termination,
    stop: Option<Stop>,
    /// Set unless it is a success.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<String>,
    /// The verdict task's own keys.
    #[serde(flatten)]
    verdict: Map<String, Value>,
    training_prohibited: bool,
    output: Value,
    /// The output's files, by their paths within the rollout's folder.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) files: BTreeMap<String, Option<Digest>>,
    conversation: Conversation,
}

/// A case's attempts, as the journal has them.
pub(super) struct Attempts {
    earlier: Vec<Trace>,
    pub(super) last: Trace,
    last_has_begun: bool,
}

impl Attempts {
    pub(super) fn of(run: &RunFolder, case: &TaskId, config: &Config) -> Result<Self, Error> {
        let is_verdict = run.info().benchmark == verdict::NAME;
        let trace = |attempt, record| Trace::new(record, attempt, config.base_seed, is_verdict);
        let mut record = run.episode(case, 0)?;
        let earlier = std::mem::take(&mut record.earlier);
        let earlier: Vec<_> = (1..).zip(earlier).map(|(n, record)| trace(n, record)).collect();
        let last_has_begun = record.attempts as usize > earlier.len();
        Ok(Self { last: trace(earlier.len() as u32 + 1, record), earlier, last_has_begun })
    }

    /// Those that have begun, in order.
    pub(super) fn traces(&self) -> impl Iterator<Item = &Trace> {
        self.earlier.iter().chain(self.last_has_begun.then_some(&self.last))
    }

    /// Whether the case gets no further work.
    pub(super) fn are_over(&self, config: &Config) -> bool {
        match self.last.termination {
            Termination::Success => true,
            Termination::Interrupted => false,
            Termination::AgentFailure if config.infrastructure_only => true,
            _ => self.last.attempt >= config.maximum_attempts,
        }
    }
}

impl Trace {
    fn new(record: EpisodeRecord, attempt: u32, base_seed: u64, is_verdict: bool) -> Self {
        let described = |fault: &Fault| Some(format!("{}: {fault}", fault.reason()));
        let (termination, error) = match (&record.output, &record.outcome) {
            (Some(output), _) if output.is_well_formed() => (Termination::Success, None),
            (Some(_), _) => {
                let what = if is_verdict { "valid verdict" } else { "well-formed output" };
                let stop = record.stop.filter(|&stop| stop != Stop::Done);
                let why = stop.map(|stop| format!(" ({stop})")).unwrap_or_default();
                let error = format!("agent-error: the agent gave no {what}{why}");
                (Termination::AgentFailure, Some(error))
            }
            (None, Outcome::Unscored(fault)) if fault.kind() == FaultKind::Fatal => {
                (Termination::Interrupted, described(fault))
            }
            (None, Outcome::Unscored(fault)) => {
                (Termination::InfrastructureError, described(fault))
            }
            (None, _) => {
                let error = "not-run: the rollout has not finished this attempt";
                (Termination::Interrupted, Some(error.to_owned()))
            }
        };
        let output = record.output.as_ref().map_or(Value::Null, |output| output.json().clone());
        let files = record.output.iter().flat_map(|output| output.digests());
        let own_keys = ["verdict", "confidence"].into_iter().filter(|_| is_verdict);
        Self {
            case_id: record.id.task,
            attempt,
            seed: base_seed.wrapping_add(u64::from(attempt) - 1),
            termination,
            stop: record.stop,
            error,
            verdict: own_keys.map(|key| (key.to_owned(), output[key].clone())).collect(),
            training_prohibited: true,
            files: files.map(|(path, sha256)| (format!("{RUN}/{path}"), sha256)).collect(),
            output,
            conversation: record.conversation,
        }
    }

    /// Null for every env but the verdict task.
    pub(super) fn verdict(&self) -> Value {
        self.verdict.get("verdict").cloned().unwrap_or_default()
    }

    /// What stands for the output in the case's row.
    pub(super) fn answer(&self) -> Map<String, Value> {
        if self.verdict.is_empty() {
            Map::from_iter([("output".to_owned(), self.output.clone())])
        } else {
            self.verdict.clone()
        }
    }
}
