//! One episode, as read from a run folder.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::load_output;
use crate::journal::{History, StoredOutput};
use crate::{Columns, Conversation, EpisodeId, Fault, Output, Score, Stop, TaskInfo, Usage};

/// Where an episode stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// It has a score, right or wrong.
    Scored(Score),
    /// A fault kept it from a score. A resume tries it again.
    Unscored(Fault),
    /// It has not run to its end, or nothing has scored it yet.
    Pending,
}

impl Outcome {
    /// Its score, if it has one.
    pub fn score(&self) -> Option<&Score> {
        match self {
            Self::Scored(score) => Some(score),
            Self::Unscored(_) | Self::Pending => None,
        }
    }

    /// The `fail_reason` of its row: empty for a pass.
    pub fn fail_reason(&self) -> String {
        match self {
            Self::Scored(score) => score.fail_reason.clone(),
            Self::Unscored(fault) => format!("{}: {fault}", fault.reason()),
            Self::Pending => format!("{NOT_RUN}: the run has not finished this episode"),
        }
    }

    /// The stable word for why it has no score.
    pub fn unscored_cause(&self) -> Option<&str> {
        match self {
            Self::Scored(_) => None,
            Self::Unscored(fault) => Some(fault.reason()),
            Self::Pending => Some(NOT_RUN),
        }
    }
}

const NOT_RUN: &str = "not-run";

/// Everything that a run holds on one episode.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EpisodeRecord {
    /// Its task and sample.
    pub id: EpisodeId,
    /// Its task.
    pub task: TaskInfo,
    /// What the agent saw and said, and nothing else.
    pub conversation: Conversation,
    /// Whether a damaged journal has cost the conversation some of its turns.
    pub has_lost_turns: bool,
    /// Why it ended, once it has an output.
    pub stop: Option<Stop>,
    /// What it yielded.
    pub output: Option<RecordedOutput>,
    /// Where it stands.
    pub outcome: Outcome,
    /// The benchmark's own keys of its row.
    pub columns: Columns,
    /// How many attempts it has had.
    pub attempts: u32,
    /// The tokens of all of those attempts.
    pub usage: Usage,
    /// The tokens of a judge's replies, which `usage` leaves out; `None` if no judge was asked.
    pub judge_usage: Option<Usage>,
    /// The working time up to its output, or to its last step if it has none.
    pub working_time: Duration,
    /// The attempts before this one, oldest first, if attempts start afresh.
    pub earlier: Vec<EpisodeRecord>,
}

impl EpisodeRecord {
    pub(crate) fn new(run: &Path, task: TaskInfo, sample: u32, mut history: History) -> Self {
        let earlier = std::mem::take(&mut history.earlier);
        let earlier =
            earlier.into_iter().map(|one| Self::new(run, task.clone(), sample, one)).collect();
        let (attempts, working_time) = (history.attempts(), history.worked());
        let (judge_usage, has_lost_turns) = (history.judge_usage(), history.has_lost_turns());
        let conversation = history.take_conversation();
        let (outcome, last_columns) = match (history.score, history.failure) {
            (Some(mut score), _) => {
                if let Some(words) = history.provider_error.filter(|_| !score.hard) {
                    score.fail_reason += &format!(" ({words})");
                }
                let columns = score.columns.clone();
                (Outcome::Scored(score), columns)
            }
            (None, Some(failure)) => (Outcome::Unscored(failure.fault), failure.columns),
            (None, None) => (Outcome::Pending, Columns::default()),
        };
        let mut columns = task.columns.clone();
        if let Some(output) = &mut history.output {
            columns.0.extend(std::mem::take(&mut output.columns.0));
        }
        columns.0.extend(last_columns.0);
        Self {
            id: EpisodeId { task: task.id.clone(), sample },
            task,
            conversation,
            has_lost_turns,
            stop: history.output.as_ref().map(|output| output.stop),
            output: history.output.map(|stored| RecordedOutput { stored, run: run.to_owned() }),
            outcome,
            columns,
            attempts,
            usage: history.usage,
            judge_usage,
            working_time,
            earlier,
        }
    }
}

/// An episode's output, of whatever type.
#[derive(Clone, Debug)]
pub struct RecordedOutput {
    stored: StoredOutput,
    run: PathBuf,
}

impl RecordedOutput {
    /// The output as JSON. Its paths are relative to the run folder.
    pub fn json(&self) -> &Value {
        &self.stored.value
    }

    /// Whether it holds an answer at all.
    pub fn is_well_formed(&self) -> bool {
        self.stored.well_formed
    }

    /// The files that it names.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.stored.files.iter().filter_map(|file| file.path_in(&self.run))
    }

    /// Each file's path within the run folder, and its digest when it was made, if it was made.
    pub fn digests(&self) -> impl Iterator<Item = (&str, Option<crate::Digest>)> {
        self.stored.files.iter().map(|file| (file.path.as_str(), file.sha256))
    }

    /// The output as its own type. Refuses if one of its files has changed. Blocks.
    pub fn load<O: Output>(&self) -> Result<O, Fault> {
        load_output(&self.stored, &self.run)
    }
}
