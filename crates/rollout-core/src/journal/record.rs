//! What the journal's lines say. These types are the file format.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dead_end::DeadEnd;
use super::{Index, PromptDelta};
use crate::{
    Columns, Digest, Fault, FaultKind, Opening, RunInfo, Score, Scoring, Stage, Step, Stop, TaskId,
    TaskInfo, Timestamp, Turn, Usage,
};

/// One line of the journal. It is generic so that a borrowed event can be written without a copy.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record<E = Event> {
    /// Written whenever it changes; the last one holds.
    Run(Box<RunInfo>),
    /// Written whenever it changes; the last one holds.
    Task(Box<TaskInfo>),
    /// Written whenever it changes; the last one holds.
    Plan(Plan),
    Episode {
        task: TaskId,
        sample: u32,
        event: E,
    },
}

impl<E: Serialize> Record<E> {
    pub(crate) fn to_json(&self) -> Vec<u8> {
        // Records hold only text, numbers and maps with text keys, so this cannot fail.
        serde_json::to_vec(self).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) tasks: Vec<TaskId>,
    pub(crate) samples: u32,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    /// Begins a conversation, in place of any that this attempt had.
    Opened(Opening),
    Turn {
        n: u32,
        turn: Box<Turn>,
        worked_ms: u64,
        /// An estimate of the usage, which counts against the caps when the turn reports none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        estimate: Option<Usage>,
        /// Stands for the turn's `prompt_ids`. Its base is the latest earlier turn with tokens.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prompt: Option<Box<PromptDelta>>,
    },
    Step {
        n: u32,
        step: Step,
        worked_ms: u64,
    },
    /// A stop that cannot be worked out from the last step, such as the time limit.
    Stopped(Stop),
    /// The provider's message for the error that led to that stop.
    ProviderError(String),
    Output(StoredOutput),
    Judged(JudgeReply),
    Scored {
        scoring: Scoring,
        score: Score,
    },
    Failed(Failure),
    /// What follows is a new attempt from the start.
    Restarted,
}

/// A reply to an evaluator's request. It may show gold, and is no part of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct JudgeReply {
    /// A digest of the request and of the judge's settings.
    pub(crate) request: Digest,
    pub(crate) reply: Box<Turn>,
}

/// An output, with its paths made relative to the run folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredOutput {
    pub(crate) stop: Stop,
    pub(crate) value: Value,
    pub(crate) well_formed: bool,
    /// When the episode ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<Timestamp>,
    /// Its working time by then; `None` for an output that was made elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) worked_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<StoredFile>,
    #[serde(default, skip_serializing_if = "Columns::is_empty")]
    pub(crate) columns: Columns,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredFile {
    /// Relative to the run folder, with `/` between its parts.
    pub(crate) path: String,
    /// `None` if the output names a file that was never made.
    pub(crate) sha256: Option<Digest>,
}

impl StoredFile {
    /// `None` for a path that would leave the run folder, which may have come from anyone.
    pub(crate) fn path_in(&self, run: &Path) -> Option<PathBuf> {
        let path = Path::new(&self.path);
        path.components().all(|part| matches!(part, Component::Normal(_))).then(|| run.join(path))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) stage: Stage,
    pub(crate) fault: Fault,
    #[serde(default, skip_serializing_if = "Columns::is_empty")]
    pub(crate) columns: Columns,
}

/// The part of an event that the index keeps in memory.
#[derive(Debug)]
pub(crate) enum Effect {
    Progress,
    Turn { spent: Usage, estimated: bool, dead_end: Option<DeadEnd> },
    Output { well_formed: bool, stop: Stop, at: Option<Timestamp> },
    Judged,
    Scored { scoring: Scoring, hard: bool },
    Failed(FaultKind),
    Restarted,
}

impl Plan {
    /// The episodes that `index` has records of, but that are no longer planned.
    pub(crate) fn left_out<'a>(&self, index: &'a Index) -> Vec<(&'a TaskId, u32)> {
        let planned: HashSet<_> = self.tasks.iter().collect();
        let is_left_out = |&(id, sample): &(&TaskId, u32)| {
            (sample >= self.samples || !planned.contains(id))
                && index.slot(id, sample).has_results()
        };
        index.episodes().filter(is_left_out).collect()
    }
}

impl Event {
    pub(crate) fn effect(&self) -> Effect {
        match self {
            Self::Opened(_) | Self::Step { .. } | Self::Stopped(_) | Self::ProviderError(_) => {
                Effect::Progress
            }
            Self::Turn { turn, estimate, .. } => Effect::Turn {
                spent: turn.usage.or(*estimate).unwrap_or_default(),
                estimated: turn.usage.is_none(),
                dead_end: DeadEnd::after(turn),
            },
            Self::Output(StoredOutput { well_formed, stop, at, .. }) => {
                Effect::Output { well_formed: *well_formed, stop: *stop, at: at.clone() }
            }
            Self::Judged(_) => Effect::Judged,
            Self::Scored { scoring, score } => {
                Effect::Scored { scoring: scoring.clone(), hard: score.hard }
            }
            Self::Failed(failure) => Effect::Failed(failure.fault.kind()),
            Self::Restarted => Effect::Restarted,
        }
    }
}
