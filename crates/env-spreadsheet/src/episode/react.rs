//! The mode in which the agent has a shell and a folder.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use regex::Regex;
use rollout_core::{Episode, Fault, Observation, Opening, Step, Stop, Tool, ToolCall, Turn};
use rollout_sandbox::{Command, Error, Exit, Limit, Limits, Scratch};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::disturbance::seems_disturbed;
use super::finish::{Answer, MAX_SOLUTION_BYTES, SOLUTION};
use super::folder::{WHERE_TO_WRITE, refusal, take_workbook, was_denied};
use super::text::{shorten, stable};
use super::{EpisodeSetup, INPUT, OUTPUT, output_preview};
use crate::env::Rules;
use crate::workbook::one_line;
use crate::{SpreadsheetOutput, view};

const PREVIEW_CHARACTERS: usize = 4000;
/// Retries of disturbed calls are bounded, because each replays all earlier commands, and ordinary
/// output can look like a disturbance.
const MAX_RERUNS: u32 = 2;

static RUNS_SOLUTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bpython[\d.]*[ \t]+(-\S+[ \t]+)*(\S*/|['\x22])?solution\.py\b|(^|[;&|\n])\s*\./solution\.py\b")
        .expect("the pattern is valid")
});

/// An episode of `react`.
pub(crate) struct React {
    pub(super) setup: EpisodeSetup,
    pub(super) folder: Scratch,
    last_reply: Option<String>,
    /// The calls so far, which can be replayed to rebuild the folder.
    calls: Vec<ToolCall>,
    /// Whether the last call seemed to be disturbed from outside.
    was_disturbed: bool,
    reruns: u32,
}

#[derive(Deserialize)]
struct Bash {
    #[serde(alias = "command")]
    cmd: String,
}

#[derive(Deserialize)]
struct WriteFile {
    path: String,
    content: String,
}

/// A tool's answer, or what is wrong with the call.
type Outcome = Result<String, String>;

impl React {
    pub(super) fn bash_tool(rules: Rules) -> Tool {
        let seconds = rules.command_time.as_secs_f64();
        let characters = rules.deliverable.output_characters();
        Tool::new(
            "bash",
            format!(
                "Runs a command in a new shell in your folder, and returns up to \
                 {characters} characters of its output. It may take {seconds} s."
            ),
            json!({
                "type": "object",
                "properties": { "cmd": { "type": "string", "description": "The command line." } },
                "required": ["cmd"],
            }),
        )
    }

    pub(crate) fn tools(rules: Rules) -> Vec<Tool> {
        let write_file = Tool::new(
            "write_file",
            "Writes a text file in your folder, replacing any of that name.",
            json!({
                "type": "object",
                "properties": {
                    "path": { "type": "string", "description": "Such as solution.py." },
                    "content": { "type": "string", "description": "The whole text of the file." },
                },
                "required": ["path", "content"],
            }),
        );
        vec![Self::bash_tool(rules), write_file]
    }

    pub(crate) async fn new(setup: EpisodeSetup) -> Result<Self, Fault> {
        let folder = setup.folder_for(&setup.first).await?;
        Ok(Self {
            setup,
            folder,
            last_reply: None,
            calls: Vec::new(),
            was_disturbed: false,
            reruns: 0,
        })
    }

    fn is_view(&self, call: &ToolCall) -> bool {
        self.setup.shared.rules.view && call.name == view::NAME
    }

    pub(super) async fn view(&self, call: &ToolCall) -> Result<Observation, Fault> {
        let EpisodeSetup { shared, context, .. } = &self.setup;
        let options = shared.rules.deliverable.calculation();
        view::answer(call, &self.folder, options, &shared.cores, context).await
    }

    /// Runs a call. If something outside seems to have disturbed it, rebuilds the folder and runs
    /// the call again.
    pub(super) async fn call_with_retry(
        &mut self,
        call: &ToolCall,
        with_preview: bool,
    ) -> Result<Observation, Fault> {
        let context = self.setup.context.clone();
        let time_left = context.time_left().unwrap_or_default();
        let mut observation = self.call(call, with_preview).await?;
        if self.was_disturbed && self.reruns < MAX_RERUNS {
            self.reruns += 1;
            self.folder = context.wait(self.setup.folder_for(&self.setup.first)).await?;
            for earlier in self.calls.clone() {
                // The episode was already charged for this call, so the replay is free.
                context.set_time_left(Duration::MAX);
                self.call(&earlier, false).await?;
            }
            context.set_time_left(time_left);
            observation = self.call(call, with_preview).await?;
        }
        self.calls.push(call.clone());
        Ok(observation)
    }

    /// Runs a call. Previewing the output workbook changes no file, so a replay skips it.
    async fn call(&mut self, call: &ToolCall, with_preview: bool) -> Result<Observation, Fault> {
        self.was_disturbed = false;
        let (label, outcome) = match call.name.as_str() {
            "bash" => match arguments(call) {
                Ok(Bash { cmd }) => (cmd.clone(), self.bash(&cmd, with_preview).await?),
                Err(mistake) => (label(call), Err(mistake)),
            },
            "write_file" => match arguments::<WriteFile>(call) {
                Ok(file) => (format!("write_file {}", file.path), self.write_file(file).await?),
                Err(mistake) => (label(call), Err(mistake)),
            },
            name => {
                let name = one_line(name, 100);
                let view = if self.setup.shared.rules.view { ", `view`" } else { "" };
                let mistake =
                    format!("There is no tool `{name}`. Use `bash`{view} or `write_file`.");
                (label(call), Err(mistake))
            }
        };
        let observation = match outcome {
            Ok(text) => Observation::result(call, text),
            Err(text) => Observation::error(call, text),
        };
        Ok(observation.with_label(label))
    }

    async fn bash(&mut self, line: &str, with_preview: bool) -> Result<Outcome, Fault> {
        let EpisodeSetup { shared, context, .. } = &self.setup;
        let (folder, time) = (self.folder.path(), shared.rules.command_time);
        let command = Command::bash(line, folder)
            .global("INPUT_PATH", folder.join(INPUT))
            .global("OUTPUT_PATH", folder.join(OUTPUT))
            .limits(Limits::default().time(time));
        let slot = shared.runner.slot_for(context).await;
        let finished = match slot.run_command(command).await {
            Err(Error::Invalid(why)) => {
                return Ok(Err(format!("The command cannot be run: {why}")));
            }
            finished => finished?,
        };
        self.setup.check_disk_space(&finished).await?;
        self.was_disturbed = seems_disturbed(&finished);

        let ending = match finished.exit {
            Exit::Code(0) if finished.stdout.total() == 0 => "[no output]".to_owned(),
            Exit::Code(0) => String::new(),
            Exit::Limit(Limit::Time) => {
                format!("[the command timed out: it {} of {} s]", finished.exit, time.as_secs_f64())
            }
            exit => format!("[the command {exit}]"),
        };
        let printed = stable(finished.stdout.to_string().trim_end(), folder);
        let printed =
            shorten(&printed, shared.rules.deliverable.output_characters() - ending.len() - 1);
        let mut text = format!("{printed}\n{ending}").trim_matches('\n').to_owned();
        if was_denied(&printed) {
            text += &format!("\n[{WHERE_TO_WRITE}]");
        }
        if !finished.exit.success() {
            return Ok(Err(text));
        }
        if with_preview && RUNS_SOLUTION.is_match(line) {
            let seen = context.wait(self.describe_output()).await?;
            text += &format!("\n\n[a look at {OUTPUT}]\n{}", shorten(&seen, PREVIEW_CHARACTERS));
        }
        Ok(Ok(text))
    }

    async fn describe_output(&self) -> Result<String, Fault> {
        let private = self.setup.empty_folder().await?;
        let copy = private.path().join(OUTPUT);
        if let Err(failure) = take_workbook(&self.folder, &copy).await? {
            return Ok(failure.cause);
        }
        let EpisodeSetup { shared, task, .. } = &self.setup;
        let (position, rules) = (task.position.clone(), shared.rules);
        shared.cores.run(move || output_preview::describe(&copy, &position, rules)).await
    }

    async fn write_file(&self, WriteFile { path, content }: WriteFile) -> Result<Outcome, Fault> {
        let done = format!("Wrote {} bytes to {}.", content.len(), one_line(&path, 200));
        Ok(match self.folder.write(&path, content).await {
            Ok(()) => Ok(done),
            Err(error) => Err(format!("Nothing was written: {}.", shorten(&refusal(error)?, 400))),
        })
    }
}

fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    serde_json::from_str(&call.arguments).map_err(|error| {
        format!(
            "The arguments of `{}` are not valid: {}",
            call.name,
            one_line(&error.to_string(), 300)
        )
    })
}

pub(super) fn label(call: &ToolCall) -> String {
    one_line(&format!("{} {}", call.name, call.arguments), 400)
}

#[async_trait]
impl Episode for React {
    type Output = SpreadsheetOutput;

    fn opening(&self) -> Opening {
        self.setup.opening.clone()
    }

    async fn step(&mut self, turn: &Turn) -> Result<Step, Fault> {
        self.last_reply = Some(turn.text.clone());
        let mut observations = Vec::new();
        for call in &turn.tool_calls {
            observations.push(if self.is_view(call) {
                self.view(call).await?
            } else {
                self.call_with_retry(call, true).await?
            });
        }
        Ok(if observations.is_empty() { Step::Done } else { Step::Continue(observations) })
    }

    async fn replay(&mut self, turn: &Turn, _: &Step) -> Result<(), Fault> {
        self.last_reply = Some(turn.text.clone());
        for call in &turn.tool_calls {
            if !self.is_view(call) {
                self.call_with_retry(call, false).await?;
            }
        }
        Ok(())
    }

    async fn finish(&mut self, stop: Stop, folder: &Path) -> Result<SpreadsheetOutput, Fault> {
        let read = self.folder.read(SOLUTION, MAX_SOLUTION_BYTES).await;
        let code;
        let answer = match read {
            Ok(bytes) => {
                code = String::from_utf8_lossy(&bytes).into_owned();
                Answer::Script { name: SOLUTION, code: &code }
            }
            Err(error) => Answer::Folder { folder: &self.folder, why: refusal(error)? },
        };
        self.setup.finish(answer, self.last_reply.as_deref(), stop, folder).await
    }
}
