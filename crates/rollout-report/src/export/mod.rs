//! Conversations as training data.
//!
//! The formats are built from the conversation and the score's numbers alone. A failure reason, a
//! row's keys and the verification entry can all show gold, so none is read here.

mod atif;
mod format;
mod hf;
mod rl;
mod sft;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::{fmt, fs};

use rollout_core::{Action, Conversation, EpisodeRecord, RunFolder, Score, Tool, ToolCall, layout};
use serde_json::{Map, Value, json};

pub use self::format::ExportFormat;
use crate::Error;
use crate::format::{counted, number};
use crate::output::{self, Sink};

/// Writes a run's finished conversations as training data.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Export {
    format: ExportFormat,
    passing_only: bool,
    reward: Option<fn(&Score) -> f64>,
}

/// What an [`Export`] did with the planned episodes. `Display` says it in a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Those that it wrote.
    pub written: u64,
    /// Those with no finished conversation.
    pub unfinished: u64,
    /// Those that did not pass, if only passing ones were asked for.
    pub not_passing: u64,
    /// Those that showed an image, which a run folder does not keep. `atif` has them.
    pub with_images: u64,
    /// Those that lost a turn to a damaged journal. `atif` has them.
    pub damaged: u64,
    /// Those left out of `rl` because they have no score.
    pub unscored: u64,
    /// Those left out of `rl` because a turn has no token ids.
    pub without_tokens: u64,
}

impl Export {
    /// An export of every episode whose conversation has ended.
    pub fn new(format: ExportFormat) -> Self {
        Self { format, passing_only: false, reward: None }
    }

    /// Keeps only the episodes that were scored as right.
    pub fn passing_only(self, passing_only: bool) -> Self {
        Self { passing_only, ..self }
    }

    /// Sets what an episode earns in the `rl` format, in place of 1 for a pass and else 0. The
    /// other formats refuse it, and `rl` refuses a run in which an episode earns no finite number.
    pub fn reward(self, reward: fn(&Score) -> f64) -> Self {
        Self { reward: Some(reward), ..self }
    }

    /// Writes the file or folder `out`. Refuses a training-prohibited run before writing anything.
    ///
    /// A folder that holds other `.json` files than the ones to be written is refused too, since
    /// a trainer would read them with the rest.
    pub fn write(self, run: &RunFolder, out: impl AsRef<Path>) -> Result<Exported, Error> {
        if is_prohibited(run) {
            return Err(Error::TrainingProhibited { folder: run.path().to_owned() });
        }
        if self.reward.is_some() && self.format != ExportFormat::Rl {
            return Err(rollout_core::Error::option("reward", "only the format rl has one").into());
        }
        match self.format {
            ExportFormat::Sft => output::replace(out.as_ref(), |sink| {
                self.each(run, |episode| sink.json_line(&sft::line(&episode.conversation)))
            }),
            ExportFormat::Hf => output::replace(out.as_ref(), |sink| {
                self.each(run, |episode| sink.json_line(&hf::line(&episode.conversation)))
            }),
            ExportFormat::Rl => output::replace(out.as_ref(), |sink| self.write_tokens(run, sink)),
            ExportFormat::Atif => self.write_trajectories(run, out.as_ref()),
        }
    }

    fn write_tokens(self, run: &RunFolder, sink: &mut Sink<'_>) -> Result<Exported, Error> {
        let exported = self.each(run, |episode| {
            let scored = rl::tokens(&episode.conversation).zip(episode.outcome.score());
            let Some((turns, score)) = scored else { return Ok(()) };
            let reward = self.reward.map_or(f64::from(score.hard), |reward| reward(score));
            if !reward.is_finite() {
                let problem = format!(
                    "the score of task `{}` lacks the metrics that this reward needs; choose the \
                     reward hard or soft",
                    episode.id.task
                );
                return Err(Error::input(run.path(), problem));
            }
            rl::lines(&episode.id, turns, score, reward).try_for_each(|line| sink.json_line(&line))
        })?;
        if exported.written == 0 && exported.without_tokens > 0 {
            let problem = "has no episode with token ids, which the rl format needs; make the run \
                           with --token-ids, or export it as hf";
            return Err(Error::input(run.path(), problem));
        }
        Ok(exported)
    }

    fn write_trajectories(self, run: &RunFolder, out: &Path) -> Result<Exported, Error> {
        let mut spellings = HashMap::<_, u32>::new();
        for id in run.tasks() {
            *spellings.entry(id.file_name().to_ascii_lowercase()).or_default() += 1;
        }
        let name = |episode: &EpisodeRecord| {
            let mut name = episode.id.task.file_name();
            if spellings.get(&name.to_ascii_lowercase()) != Some(&1) {
                name = episode.id.task.caseless_file_name();
            }
            // An `@` in an id is escaped, so this name cannot collide with another task's.
            match episode.id.sample {
                0 => format!("{name}.json"),
                sample => format!("{name}@{sample}.json"),
            }
        };

        if out.is_file() {
            return Err(Error::input(out, "is a file, and an ATIF export is a folder"));
        }
        fs::create_dir_all(out).map_err(|error| Error::io(out, error))?;
        let mut others = json_files(out).map_err(|error| Error::io(out, error))?;
        if !others.is_empty() {
            self.each(run, |episode| {
                others.remove(&name(episode));
                Ok(())
            })?;
        }
        if let Some(other) = others.iter().min() {
            let problem =
                format!("holds {other}, which is no part of this export; use a new folder");
            return Err(Error::input(out, problem));
        }
        self.each(run, |episode| {
            let trajectory = atif::trajectory(run.info(), episode);
            output::replace(&out.join(name(episode)), |sink| sink.json_line(&trajectory))
        })
    }

    fn each(
        self,
        run: &RunFolder,
        mut write: impl FnMut(&EpisodeRecord) -> Result<(), Error>,
    ) -> Result<Exported, Error> {
        use ExportFormat::{Atif, Rl};

        let mut counts = Exported::default();
        // A trajectory is a record of what happened. The other formats must be fit to train on.
        let is_record = self.format == Atif;
        for episode in run.episodes() {
            let episode = episode?;
            let (conversation, score) = (&episode.conversation, episode.outcome.score());
            let (opening, silent) = (&conversation.opening, conversation.exchanges.is_empty());
            if episode.stop.is_none() || (silent && (!is_record || opening.user.is_empty())) {
                counts.unfinished += 1;
            } else if self.passing_only && !score.is_some_and(|score| score.hard) {
                counts.not_passing += 1;
            } else if !is_record && !opening.images.is_empty() {
                counts.with_images += 1;
            } else if !is_record && episode.has_lost_turns {
                counts.damaged += 1;
            } else if self.format == Rl && score.is_none() {
                counts.unscored += 1;
            } else if self.format == Rl && rl::tokens(conversation).is_none() {
                counts.without_tokens += 1;
            } else {
                write(&episode)?;
                counts.written += 1;
            }
        }
        Ok(counts)
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} exported", counted(self.written, "episode"))?;
        let left_out = [
            (self.not_passing, "that did not pass"),
            (self.unfinished, "with no finished conversation"),
            (self.with_images, "with images, which a run does not keep"),
            (self.damaged, "with turns lost to damage"),
            (self.unscored, "with no score"),
            (self.without_tokens, "without token ids"),
        ];
        for (count, why) in left_out.into_iter().filter(|&(count, _)| count > 0) {
            write!(f, "; left out {} {why}", number(count))?;
        }
        Ok(())
    }
}

/// Whether training is prohibited, by the journal or by any of the JSON files beside it.
fn is_prohibited(run: &RunFolder) -> bool {
    let says_so = |name| {
        let text = rollout_core::input::read_text(&run.path().join(name)).unwrap_or_default();
        serde_json::from_str::<Value>(&text).is_ok_and(|file| file["training_prohibited"] == true)
    };
    run.info().training_prohibited || [layout::RUN_INFO, layout::SUMMARY].into_iter().any(says_so)
}

fn json_files(folder: &Path) -> std::io::Result<HashSet<String>> {
    let names =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<HashSet<_>>>()?;
    names.retain(|name| name.ends_with(".json"));
    Ok(names)
}

/// The tools that were offered, and one for each kind of action that the agent took by itself.
fn definitions(conversation: &Conversation) -> Vec<Value> {
    let mut tools = conversation.opening.tools.clone();
    for action in conversation.exchanges.iter().flat_map(|exchange| &exchange.turn.actions) {
        if tools.iter().all(|tool| tool.name != action.name) {
            tools.push(Tool::new(&action.name, "", json!({"type": "object", "properties": {}})));
        }
    }
    tools.iter().map(definition).collect()
}

fn definition(tool: &Tool) -> Value {
    let Tool { name, description, parameters, .. } = tool;
    json!({
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    })
}

/// The JSON object that `text` is, or else one that holds `text` under `key`.
fn object_or(key: &str, text: &str) -> Map<String, Value> {
    serde_json::from_str(text).unwrap_or_else(|_| Map::from_iter([(key.to_owned(), text.into())]))
}

/// Something that the agent did by itself, in the form of a tool call.
fn as_call(action: &Action, turn: usize, at: usize) -> ToolCall {
    let arguments = Value::from(object_or("input", &action.input));
    ToolCall::new(format!("action_{turn}_{at}"), &action.name, arguments.to_string())
}
