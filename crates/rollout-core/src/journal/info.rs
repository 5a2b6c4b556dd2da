//! What a run records about itself and its tasks.

use serde::{Deserialize, Serialize};

use crate::settings::SKILL_NAME;
use crate::{Columns, Digest, Prices, Scoring, Settings, Shard, Task, TaskId, Timestamp, Wording};

/// The version of the run folder's format.
pub(crate) const FORMAT: u32 = 1;

/// What a run is: the content of `run.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunInfo {
    /// The version of the folder's format.
    pub format: u32,
    /// The version of Rollout that last worked on it.
    pub rollout_version: String,
    /// The env's name.
    pub benchmark: String,
    /// The name that its user gave it, for reports. It is no part of the identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// When it was begun; `None` if the first release began it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    /// When its latest episode ended. Scoring it again does not change this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// One hash of the settings that change answers.
    pub identity: Digest,
    /// The settings of the env, the agent and the episodes.
    pub settings: Settings,
    /// The rules that its scores follow; `None` if it only collects outputs.
    pub scoring: Option<Scoring>,
    /// Whether it must be kept out of training. Once set, it stays.
    pub training_prohibited: bool,
    /// The model's prices.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prices: Option<Prices>,
    /// Where the dataset was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<String>,
    /// The part of the dataset that it covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// A digest of the ids that were divided into shards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) shard_of: Option<Digest>,
    /// The folder that its episodes were copied from, as long as it has none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) copied_from: Option<String>,
    /// The built-in prompts and tools that it began with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) wording: Option<Wording>,
    /// Whether settings of the same name from the env, the agent and the options all enter the
    /// identity. It is false in runs that the first release began.
    #[serde(default)]
    pub(crate) keeps_hidden_settings: bool,
}

impl RunInfo {
    pub(crate) fn new(benchmark: &str, settings: Settings, scoring: Option<Scoring>) -> Self {
        let settings = settings.with("benchmark", benchmark);
        Self {
            format: FORMAT,
            rollout_version: env!("CARGO_PKG_VERSION").to_owned(),
            benchmark: benchmark.to_owned(),
            label: None,
            started_at: Some(Timestamp::now()),
            ended_at: None,
            identity: settings.digest(),
            settings,
            scoring,
            training_prohibited: false,
            prices: None,
            data: None,
            shard: None,
            shard_of: None,
            copied_from: None,
            wording: None,
            keeps_hidden_settings: true,
        }
    }

    /// The name of its skill's folder or file; `None` without a skill, or for one given as text.
    pub fn skill_name(&self) -> Option<&str> {
        let Settings { identity, notes, .. } = &self.settings;
        identity.get(SKILL_NAME).or(notes.get(SKILL_NAME))?.as_str()
    }

    /// Takes the label that was `given`, or else the `earlier` one. A blank one means none.
    pub(crate) fn relabel(&mut self, given: Option<String>, earlier: Option<&String>) {
        let label = given.as_ref().or(earlier).map(|label| label.trim());
        self.label = label.filter(|label| !label.is_empty()).map(str::to_owned);
    }
}

/// What a run records about one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TaskInfo {
    /// Its id.
    pub id: TaskId,
    /// The question or instruction.
    pub description: String,
    /// The group that it is reported under.
    pub category: String,
    /// Its [family](Task::family).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub family: Option<String>,
    /// A digest of the task and its files.
    pub content: Digest,
    /// A digest of what else the env used for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Digest>,
    /// A digest of its gold; `None` if the run has not seen it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gold: Option<Digest>,
    pub(crate) folder: String,
    #[serde(default, skip_serializing_if = "Columns::is_empty")]
    pub(crate) columns: Columns,
}

impl TaskInfo {
    /// Describes a task as a run would. It reads the task's files for their digest, so it blocks.
    pub fn of(task: &impl Task) -> Self {
        Self { content: task.digest(), ..Self::without_digest(task) }
    }

    /// Describes a task without reading a file, for calling
    /// [`evaluate_with`](crate::Evaluator::evaluate_with) by hand. Its `content` is the digest of
    /// no bytes.
    pub fn without_digest(task: &impl Task) -> Self {
        Self {
            id: task.id().clone(),
            description: task.description().to_owned(),
            category: task.category().to_owned(),
            family: task.family().map(str::to_owned),
            content: Digest::of_bytes(""),
            fingerprint: None,
            gold: None,
            folder: task.id().file_name(),
            columns: task.columns(),
        }
    }

    /// The task's own keys of its rows; see [`Task::columns`].
    pub fn columns(&self) -> &Columns {
        &self.columns
    }

    /// Stands in for a record that was lost to damage.
    pub(crate) fn lost(id: &TaskId) -> Self {
        Self {
            id: id.clone(),
            description: String::new(),
            category: "unknown".to_owned(),
            family: None,
            content: Digest::of_bytes(""),
            fingerprint: None,
            gold: None,
            folder: id.file_name(),
            columns: Columns::default(),
        }
    }
}
