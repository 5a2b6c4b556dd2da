//! An episode's row of `results.jsonl`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::reader::{episode, info_of};
use crate::journal::JournalReader;
use crate::{EpisodeId, EpisodeRecord, Error, Stop, Usage};

/// A settled episode's row of `results.jsonl`, in a [`RunEvent`](crate::RunEvent). It costs nothing
/// unless it is read.
#[derive(Clone, Copy)]
pub struct EpisodeRow<'a> {
    run: &'a Path,
    contents: &'a JournalReader,
    id: &'a EpisodeId,
}

impl<'a> EpisodeRow<'a> {
    pub(crate) fn new(run: &'a Path, contents: &'a JournalReader, id: &'a EpisodeId) -> Self {
        Self { run, contents, id }
    }

    /// Reads the row from the journal, as a JSON object. Blocks.
    ///
    /// In a run that only collects outputs, every row is unscored and has an empty `protocol`.
    pub fn read(&self) -> Result<Value, Error> {
        let episode = episode(self.run, self.contents, &self.id.task, self.id.sample)?;
        let scoring = info_of(self.contents)?.scoring.as_ref();
        let row = Row::new(&episode, scoring.map_or("", |scoring| &scoring.protocol));
        serde_json::to_value(row).map_err(|error| Error::input(self.run, error))
    }
}

impl fmt::Debug for EpisodeRow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("EpisodeRow").field(self.id).finish()
    }
}

#[derive(Serialize)]
pub(super) struct Row<'a> {
    id: &'a str,
    sample: u32,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    hard: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    soft: Option<f64>,
    fail_reason: String,
    protocol: &'a str,
    stop: Option<Stop>,
    attempts: u32,
    n_turns: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_seconds: Option<f64>,
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    judge_usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<&'a BTreeMap<String, f64>>,
    task_type: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    family: Option<&'a str>,
    task_description: &'a str,
    #[serde(flatten)]
    columns: BTreeMap<&'a str, &'a Value>,
    target_system_prompt: &'a str,
    target_user_prompt: &'a str,
}

const COMMON_KEYS: [&str; 16] = [
    "id",
    "sample",
    "status",
    "hard",
    "soft",
    "fail_reason",
    "protocol",
    "stop",
    "attempts",
    "n_turns",
    "usage",
    "metrics",
    "task_type",
    "task_description",
    "target_system_prompt",
    "target_user_prompt",
];

impl<'a> Row<'a> {
    pub(super) fn new(episode: &'a EpisodeRecord, protocol: &'a str) -> Self {
        let score = episode.outcome.score();
        let is_taken = |key: &str| {
            COMMON_KEYS.contains(&key)
                || (key == "judge_usage" && episode.judge_usage.is_some())
                || (key == "family" && episode.task.family.is_some())
        };
        Self {
            id: episode.id.task.as_str(),
            sample: episode.id.sample,
            status: if score.is_some() { "scored" } else { "unscored" },
            hard: score.map(|score| u8::from(score.hard)),
            soft: score.map(|score| score.soft),
            fail_reason: episode.outcome.fail_reason(),
            protocol,
            stop: episode.stop,
            attempts: episode.attempts,
            n_turns: episode.conversation.exchanges.len(),
            // A benchmark that had a key of this name before rows did keeps it.
            duration_seconds: (episode.columns.get("duration_seconds").is_none())
                .then_some(episode.working_time.as_millis() as f64 / 1000.0),
            usage: episode.usage,
            judge_usage: episode.judge_usage,
            metrics: score.map(|score| &score.metrics).filter(|metrics| !metrics.is_empty()),
            task_type: &episode.task.category,
            family: episode.task.family.as_deref(),
            task_description: &episode.task.description,
            columns: episode.columns.iter().filter(|(key, _)| !is_taken(key)).collect(),
            target_system_prompt: &episode.conversation.opening.system,
            target_user_prompt: &episode.conversation.opening.user,
        }
    }
}
